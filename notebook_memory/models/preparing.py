"""Get a model into the cache: download it, or convert it from a folder. That is done once on each machine."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from notebook_memory.errors import ModelUnavailable
from notebook_memory.models.hub import fetch
from notebook_memory.models.static import CONFIG, FILES, TABLE, Model, fingerprint_of, prepared_facts, save_model
from notebook_memory.store.cache import destroy, private_folder, read_json, write_json
from notebook_memory.store.files import names_in
from notebook_memory.store.locks import locked

DEFAULT = "minishlab/potion-base-8M"
RETRY_SECONDS = 3600  # after a failure, so that not every search waits for the hub
_WAIT_SECONDS = 3600  # for another process that prepares the same model


class ModelCache:
    """The models in this machine's cache. Each method raises ModelUnavailable where one cannot be had.

    With `retry`, a model that failed within the last hour is tried again all the same.
    """

    def __init__(self, cache: str, *, retry: bool) -> None:
        self._folder = os.path.join(cache, "models")
        self._retry = retry

    def default(self) -> Model:
        """The default model or, where the hub refuses it, the one built from MiniLM."""
        return self._ready("default", _make_default, label=DEFAULT)

    def from_hub(self, name: str) -> Model:
        """The model that the hub has under this name."""
        return self._ready(name.replace("/", "--"), partial(_download, name), label=name)

    def from_folder(self, folder: str) -> Model:
        """The model in a folder. It is converted again whenever a file there changes."""
        try:
            files = [(name, os.stat(os.path.join(folder, name))) for name in names_in(folder)]
        except OSError as error:
            raise ModelUnavailable(f"the model in {folder} cannot be read ({error.strerror})") from error
        signature = repr([(name, info.st_size, info.st_mtime_ns) for name, info in files])
        key = "folder-" + hashlib.sha256(os.fsencode(signature)).hexdigest()[:16]
        return self._ready(key, partial(_convert, folder, os.path.basename(folder)), label=folder)

    def _ready(self, key: str, make: Callable[[str], None], *, label: str) -> Model:
        folder = os.path.join(self._folder, key)
        if model := _open(folder):
            return model
        failure = read_json(f"{folder}.failed")
        failed_lately = abs(time.time() - failure.get("at", 0)) < RETRY_SECONDS
        if failed_lately and not self._retry:
            raise ModelUnavailable(failure.get("why"))
        with locked(os.path.join(private_folder(self._folder), f"{key}.lock"), wait=_WAIT_SECONDS):
            if model := _open(folder):
                return model
            _make_in_place(folder, make, label)
        return _open(folder) or Model(folder)


def _make_in_place(folder: str, make: Callable[[str], None], label: str) -> None:
    draft = f"{folder}.draft"
    destroy(draft)
    try:
        make(private_folder(draft))
        Model(draft).encode(["é"])  # fails here, and not in a search, if it is no use
    except Exception as error:  # the hub, onnxruntime and tokenizers share no narrower base
        cause = (str(error) or repr(error)).splitlines()[0][:200]
        why = f"the model {label} could not be loaded ({cause})"
        write_json(f"{folder}.failed", {"at": time.time(), "why": why})
        destroy(draft)
        raise ModelUnavailable(why) from error
    destroy(folder)
    os.rename(draft, folder)


@lru_cache(maxsize=4)
def _load(folder: str, _changed: int) -> Model:
    return Model(folder)


def _open(folder: str) -> Model | None:
    try:
        return _load(folder, os.stat(os.path.join(folder, TABLE)).st_ctime_ns)
    except (OSError, ValueError, LookupError, TypeError):
        return None  # missing or damaged: it is made again


def _make_default(into: str) -> None:
    from notebook_memory.models.distill import distill  # needed once on a machine, so not at every start

    try:
        _download(DEFAULT, into)
    except OSError:
        distill(into)


def _download(name: str, into: str) -> None:
    import logging

    logging.getLogger("notebook_memory.model").warning("getting the embedding model; this is done once")
    paths = fetch(name, FILES)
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
        table=model.embedding.astype(np.float32),
        weights=np.ones(len(model.tokens), np.float32) if model.weights is None else model.weights,
        mapping=model.token_mapping,
    )
