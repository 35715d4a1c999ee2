"""Which embedding model a drive uses: the one that was named, else the drive's own copy, else the default."""

import os
import re
from typing import NamedTuple

from notebook_memory.errors import ModelUnavailable
from notebook_memory.models.preparing import DEFAULT, ModelCache
from notebook_memory.models.static import FILES, Model, fingerprint_of
from notebook_memory.store.files import replace_file, storage_errors
from notebook_memory.store.forks import Guard
from notebook_memory.store.paths import STATE

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_choosing = Guard()


class Choice(NamedTuple):
    """The model to use, or None for keywords only, and what callers should know about that."""

    model: Model | None
    notices: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> str:
        """What tells the indexes and packs of this choice from those of another."""
        return self.model.fingerprint if self.model else "none"

    @property
    def dim(self) -> int:
        """The length of the vectors in its indexes, which is 0 with no model."""
        return self.model.dim if self.model else 0


def choose_model(root: str, cache: str, setting: str | None) -> Choice:
    """The model for the folder `root`. One that cannot be had gives a notice, and is never swapped for another."""
    if _is_turned_off(setting):
        return Choice(None, ('the model is set to "none", so search uses keywords only',))
    notices: list[str] = []
    model = None
    try:
        model = _find(ModelCache(cache, retry=False), root, setting, notices)
    except ModelUnavailable as error:
        notices.append(f"{error}; search uses keywords only; `notebook-memory model` tries again")
    return Choice(model, tuple(notices))


def prepare_model(root: str, cache: str, setting: str | None, *, copy: bool) -> str:
    """Get the model now, and return its folder: in the cache or, with `copy`, on the drive."""
    advice = "check the network, or set NOTEBOOK_MODEL to a folder"
    if _is_turned_off(setting):
        raise ModelUnavailable(f'the model is set to "none", so search uses keywords only; {advice}')
    try:
        model = _find(ModelCache(cache, retry=True), root, setting, notices=[])
    except ModelUnavailable as error:
        raise ModelUnavailable(f"{error}; {advice}") from None
    return _copy_to_drive(model, root) if copy else model.folder


def _is_turned_off(setting: str | None) -> bool:
    named = os.environ.get("NOTEBOOK_MODEL") or setting or ""
    return named.lower() == "none"


def _find(models: ModelCache, root: str, setting: str | None, notices: list[str]) -> Model:
    with _choosing.held():
        if from_environment := os.environ.get("NOTEBOOK_MODEL"):
            return _named(models, from_environment, relative_to=os.getcwd())
        if setting:
            return _named(models, setting, relative_to=root)
        if os.path.isdir(_copy_on_drive(root)):
            try:
                return models.from_folder(_copy_on_drive(root))
            except ModelUnavailable as error:
                notices.append(f"{error}; `notebook-memory model --drive DIR` replaces the drive's copy")
        return models.default()


def _named(models: ModelCache, name: str, *, relative_to: str) -> Model:
    folder = os.path.join(relative_to, os.path.expanduser(name))
    if os.path.isdir(folder):
        return models.from_folder(folder)
    # "models/smal" has the shape of a hub name, but beside a folder "models" it is a slip of the hand.
    if not _HUB_NAME.fullmatch(name) or os.path.isdir(os.path.dirname(folder)):
        raise ModelUnavailable(f'the model "{name}" is neither a folder nor a hub name such as {DEFAULT}')
    return models.from_hub(name)


def _copy_on_drive(root: str) -> str:
    return os.path.join(root, STATE, "model")


def _copy_to_drive(model: Model, root: str) -> str:
    folder = _copy_on_drive(root)
    with storage_errors(folder):
        if fingerprint_of(model.folder) != model.fingerprint:
            raise ModelUnavailable(f"the cache's model in {model.folder} is damaged; remove that folder and try again")
        os.makedirs(folder, exist_ok=True)
        replace_file(os.path.join(folder, ".gitignore"), b"*\n")
        for name in reversed(FILES):  # the config, which holds the checksum, goes last
            with open(os.path.join(model.folder, name), "rb") as file:
                replace_file(os.path.join(folder, name), file.read())
    return folder
