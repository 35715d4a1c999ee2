"""Get a static model into the cache: download it, or convert it from a folder."""

import hashlib
import os
import shutil
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from notebook_memory.errors import ModelUnavailable
from notebook_memory.models.catalogue import ENGLISH
from notebook_memory.models.hub import fetch
from notebook_memory.models.shelf import Recipe, Shelf
from notebook_memory.models.static import CONFIG, FILES, TABLE, Model, fingerprint_of, prepared_facts, save_model
from notebook_memory.results import Progress
from notebook_memory.store.files import names_in, refuse_if_exhausted

DEFAULT = ENGLISH.static
_SAMPLE_BYTES = 4096


class StaticModels:
    """The static models on a shelf. Each method raises ModelUnavailable where one cannot be had."""

    def __init__(self, shelf: Shelf, progress: Progress | None = None) -> None:
        self._shelf = shelf
        self._progress = progress

    def default(self) -> Model:
        """The default model or, where the hub refuses it, the one built from MiniLM."""
        return self._shelf.get(_recipe("default", DEFAULT, partial(_make_default, self._progress)))

    def from_hub(self, name: str) -> Model:
        """The model that the hub has under this name."""
        return self._shelf.get(_recipe(name.replace("/", "--"), name, partial(_download, name, self._progress)))

    def from_folder(self, folder: str) -> Model:
        """The model in a folder. It is converted again whenever a file there changes."""
        try:
            files = [(name, os.stat(os.path.join(folder, name))) for name in names_in(folder)]
            sample = _sample_of(os.path.join(folder, TABLE))
        except OSError as error:
            raise ModelUnavailable(f"the model in {folder} cannot be read ({error.strerror})") from error
        signature = repr([(name, info.st_size, info.st_mtime_ns) for name, info in files]) + sample
        key = "folder-" + hashlib.sha256(os.fsencode(signature)).hexdigest()[:16]
        recipe = _recipe(key, folder, partial(_convert, folder, os.path.basename(folder)))
        return self._shelf.get(recipe._replace(downloads=False))


def _sample_of(table: str) -> str:
    """Two models can have files of the same sizes and times, as in an image that is built reproducibly."""
    try:
        with open(table, "rb") as file:
            file.seek(os.fstat(file.fileno()).st_size // 2)
            return file.read(_SAMPLE_BYTES).hex()
    except FileNotFoundError:
        return ""  # converting the folder says what it lacks


def _recipe(key: str, label: str, make: Callable[[str], None]) -> Recipe[Model]:
    def make_and_try(into: str) -> None:
        make(into)
        Model(into).encode(["é"])  # fails here, and not in a search, if it is no use

    return Recipe(key, label, make_and_try, _open)


@lru_cache(maxsize=4)
def _load(folder: str, _changed: int) -> Model:
    return Model(folder)


def _open(folder: str) -> Model | None:
    try:
        return _load(folder, os.stat(os.path.join(folder, TABLE)).st_ctime_ns)
    except (OSError, ValueError, LookupError, TypeError) as error:
        refuse_if_exhausted(folder, error)
        return None  # missing or damaged: it is made again


def _make_default(progress: Progress | None, into: str) -> None:
    from notebook_memory.models.distill import distill  # needed once on a machine, so not at every start

    try:
        _download(DEFAULT, progress, into)
    except OSError:
        distill(into, progress)


def _download(name: str, progress: Progress | None, into: str) -> None:
    import logging

    logging.getLogger("notebook_memory.model").warning("getting the embedding model; this is done once")
    paths = fetch(name, FILES, progress=progress)
    _convert(os.path.dirname(paths[0]), name, into)


def _convert(folder: str, name: str, into: str) -> None:
    """Copy a model that is in our form already, and convert any other of model2vec's."""
    facts = prepared_facts(folder) if os.path.exists(os.path.join(folder, CONFIG)) else {}
    if facts:
        for file in FILES:
            shutil.copyfile(os.path.join(folder, file), os.path.join(into, file))
        if fingerprint_of(into) != facts.get("fingerprint"):
            raise ValueError("its files do not match their checksum")
        return

    from model2vec import StaticModel

    model = StaticModel.from_pretrained(folder, force_download=False)
    save_model(
        into,
        name=name,
        tokenizer=model.tokenizer.to_str(),
        table=model.embedding.astype(np.float32, copy=False),
        weights=np.ones(len(model.tokens), np.float32) if model.weights is None else model.weights,
        mapping=model.token_mapping,
    )
