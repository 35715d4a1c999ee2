"""Get all of a drive's models ahead of their use, and copy them onto the drive for sandboxes with no network."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from notebook_memory.errors import ModelUnavailable
from notebook_memory.models import network, static
from notebook_memory.models.choice import Wish, choose_static, choose_transformers, copy_on_drive
from notebook_memory.models.converting import is_whole
from notebook_memory.models.shelf import Shelf
from notebook_memory.results import Progress
from notebook_memory.store.files import replace_file, storage_errors


class Stocked(NamedTuple):
    """The models that are ready, with their folders: in the cache or, after a copy, on the drive."""

    name: str  # of the static model
    fingerprint: str
    path: str
    transformers: dict[str, str]  # their folders, by name
    notices: list[str]  # about those that could not be had


def stock_models(root: str, cache: str, wish: Wish, *, copy: bool, progress: Progress | None = None) -> Stocked:
    """Get every model now. Raises ModelUnavailable for the static one; any other that fails gives a notice."""
    shelf = Shelf(cache, "insist")
    choice = choose_static(root, shelf, wish, progress)
    if choice.model is None:
        cause = choice.notices[-1].partition(";")[0]
        raise ModelUnavailable(f"{cause}; check the network, or set NOTEBOOK_MODEL to a folder")
    path = _copy_static(choice.model, root) if copy else choice.model.folder

    transformers = choose_transformers(root, shelf, wish)
    folders = {}
    notices = list(choice.notices)
    for checkpoint in transformers.family.checkpoints if transformers.in_use else []:
        try:
            model = transformers.get(checkpoint, progress)
            folders[checkpoint.name] = _copy_transformer(model, root) if copy else model.folder
        except ModelUnavailable as error:
            notices.append(str(error))
    return Stocked(choice.model.name, choice.model.fingerprint, path, folders, notices)


def prepare_model(root: str, cache: str, setting: str | None, *, copy: bool) -> str:
    """Get the models for this value of the `model` setting, and return the static one's folder."""
    return stock_models(root, cache, Wish(setting), copy=copy).path


def _copy_static(model: static.Model, root: str) -> str:
    folder = copy_on_drive(root)
    with storage_errors(folder):
        if static.fingerprint_of(model.folder) != model.fingerprint:
            raise _damaged(model.folder)
        _copy_files(model.folder, folder, static.FILES[::-1])
        replace_file(os.path.join(folder, ".gitignore"), b"*\n")
    return folder


def _copy_transformer(model: network.Network, root: str) -> str:
    folder = os.path.join(copy_on_drive(root), model.checkpoint.key)
    with storage_errors(folder):
        if not is_whole(model.folder):
            raise _damaged(model.folder)
        _copy_files(model.folder, folder, network.FILES)
    return folder


def _copy_files(source: str, target: str, names: Sequence[str]) -> None:
    """The file that holds the checksum must be named last."""
    os.makedirs(target, exist_ok=True)
    for name in names:
        with open(os.path.join(source, name), "rb") as file:
            replace_file(os.path.join(target, name), file.read())


def _damaged(folder: str) -> ModelUnavailable:
    return ModelUnavailable(f"the cache's model in {folder} is damaged; remove that folder and try again")
