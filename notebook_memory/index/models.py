"""Choose the embedding model and keep it ready in the cache."""

import hashlib
import os
import re
import shutil
import threading
import time
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from notebook_memory.errors import ModelUnavailable
from notebook_memory.index.hub import fetch
from notebook_memory.index.model import FILES, Model, fingerprint_of, prepared_facts, save_model
from notebook_memory.store.cache import destroy, private_folder, read_json, write_json
from notebook_memory.store.files import names_in, replace_file, storage_errors
from notebook_memory.store.locks import locked
from notebook_memory.store.paths import STATE

DEFAULT = "minishlab/potion-base-8M"
RETRY_SECONDS = 3600
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_choosing = threading.Lock()


class Choice(NamedTuple):
    model: Model | None
    notices: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> str:
        return self.model.fingerprint if self.model else "none"


def choose_model(root: str, cache: str, setting: str | None, *, retry: bool = False) -> Choice:
    """The named model, else the drive's copy, else the default. A named model is never swapped for another."""
    models = os.path.join(cache, "models")
    from_environment = os.environ.get("NOTEBOOK_MODEL")
    named = from_environment or setting
    notices = []
    with _choosing:
        try:
            if named and named.lower() == "none":
                return Choice(None, ('the model is set to "none", so search uses keywords only',))
            if named:
                return Choice(_named(models, named, os.getcwd() if from_environment else root, retry))
            if os.path.isdir(copy := os.path.join(root, STATE, "model")):
                try:
                    return Choice(_from_folder(models, copy, retry))
                except ModelUnavailable as error:
                    notices.append(f"{error}; `notebook-memory model --drive DIR` replaces the drive's copy")
            return Choice(_ready(models, "default", _default, DEFAULT, retry), tuple(notices))
        except ModelUnavailable as error:
            advice = "search uses keywords only; `notebook-memory model` tries again"
            return Choice(None, (*notices, f"{error}; {advice}"))


def _named(models: str, name: str, base: str, retry: bool) -> Model:
    folder = os.path.join(base, os.path.expanduser(name))
    if os.path.isdir(folder):
        return _from_folder(models, folder, retry)
    if not _HUB_NAME.fullmatch(name) or os.path.isdir(os.path.dirname(folder)):
        raise ModelUnavailable(f'the model "{name}" is neither a folder nor a hub name such as {DEFAULT}')
    return _ready(models, name.replace("/", "--"), lambda into: _download(name, into), name, retry)


def _from_folder(models: str, folder: str, retry: bool) -> Model:
    try:
        files = [(name, os.stat(os.path.join(folder, name))) for name in names_in(folder)]
    except OSError as error:
        raise ModelUnavailable(f"the model in {folder} cannot be read ({error.strerror})") from error
    signature = repr([(name, info.st_size, info.st_mtime_ns) for name, info in files])
    key = "folder-" + hashlib.sha256(os.fsencode(signature)).hexdigest()[:16]
    return _ready(models, key, lambda into: _convert(folder, os.path.basename(folder), into), folder, retry)


@lru_cache(maxsize=4)
def _load(folder: str, _changed: int) -> Model:
    return Model(folder)


def _open(folder: str) -> Model | None:
    try:
        return _load(folder, os.stat(os.path.join(folder, "model.safetensors")).st_ctime_ns)
    except (OSError, ValueError, LookupError, TypeError):
        return None  # missing or damaged: it is made again


def _ready(models: str, key: str, make: Callable[[str], None], label: str, retry: bool) -> Model:
    folder = os.path.join(models, key)
    if model := _open(folder):
        return model
    failure = read_json(failed := f"{folder}.failed")
    if not retry and abs(time.time() - failure.get("at", 0)) < RETRY_SECONDS:
        raise ModelUnavailable(failure.get("why"))
    with locked(os.path.join(private_folder(models), f"{key}.lock"), wait=3600):
        if model := _open(folder):
            return model
        destroy(draft := f"{folder}.draft")
        try:
            make(private_folder(draft))
            Model(draft).encode(["é"])  # fails here, and not in a search, if it is no use
        except Exception as error:  # the hub, onnxruntime and tokenizers share no narrower base
            why = f"the model {label} could not be loaded ({(str(error) or repr(error)).splitlines()[0][:200]})"
            write_json(failed, {"at": time.time(), "why": why})
            destroy(draft)
            raise ModelUnavailable(why) from error
        destroy(folder)
        os.rename(draft, folder)
    return _open(folder) or Model(folder)


def _default(into: str) -> None:
    try:
        _download(DEFAULT, into)
    except OSError:
        from notebook_memory.index.distill import distill

        distill(into)


def _download(name: str, into: str) -> None:
    import logging

    logging.getLogger("notebook_memory.model").warning("getting the embedding model; this is done once")
    paths = fetch(name, FILES)
    _convert(os.path.dirname(paths[0]), name, into)


def _convert(folder: str, name: str, into: str) -> None:
    if os.path.exists(os.path.join(folder, "config.json")) and (facts := prepared_facts(folder)):
        for file in FILES:
            shutil.copyfile(os.path.join(folder, file), os.path.join(into, file))
        if fingerprint_of(into) != facts.get("fingerprint"):
            raise ValueError("its files do not match their checksum")
        return
    from model2vec import StaticModel

    model = StaticModel.from_pretrained(folder, force_download=False)
    weights = np.ones(len(model.tokens), np.float32) if model.weights is None else model.weights
    save_model(into, name, model.tokenizer.to_str(), model.embedding.astype("f4"), weights, model.token_mapping)


def prepare_model(root: str, cache: str, setting: str | None, *, copy: bool) -> str:
    """Returns the model's folder: in the cache or, with `copy`, on the drive."""
    model, notices = choose_model(root, cache, setting, retry=True)
    if not model:
        raise ModelUnavailable(
            notices[-1].split("; search uses")[0] + "; check the network, or set NOTEBOOK_MODEL to a folder"
        )
    if not copy:
        return model.folder
    with storage_errors(folder := os.path.join(root, STATE, "model")):
        os.makedirs(folder, exist_ok=True)
        replace_file(os.path.join(folder, ".gitignore"), b"*\n")
        for name in reversed(FILES):
            with open(os.path.join(model.folder, name), "rb") as file:
                replace_file(os.path.join(folder, name), file.read())
    return folder
