"""Which models a drive uses. The static one is that which was named, else the drive's own copy, else the default."""

import os
import re
from typing import NamedTuple

from notebook_memory.errors import ModelUnavailable
from notebook_memory.models.catalogue import ENGLISH, MULTILINGUAL
from notebook_memory.models.preparing import DEFAULT, StaticModels
from notebook_memory.models.shelf import OnItsWay, Shelf
from notebook_memory.models.static import Model
from notebook_memory.models.transformers import Transformers
from notebook_memory.results import Progress
from notebook_memory.settings import Settings
from notebook_memory.store.paths import STATE

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class Wish(NamedTuple):
    """What the settings say about models."""

    model: str | None = None
    contextual: bool = True
    multilingual: bool = False

    @classmethod
    def of(cls, settings: Settings) -> "Wish":
        """The wish in these settings."""
        return cls(model=settings.model, contextual=settings.contextual, multilingual=settings.multilingual)

    @property
    def keywords_only(self) -> bool:
        """Whether the setting, or the variable that overrides it, asks for a search with no model."""
        return (os.environ.get("NOTEBOOK_MODEL") or self.model or "").lower() == "none"


class Choice(NamedTuple):
    """The static model to use, or None for keywords only, and what callers should know about that."""

    model: Model | None
    notices: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> str:
        """What tells the indexes and packs of this choice from those of another."""
        return self.model.fingerprint if self.model else "none"

    @property
    def dim(self) -> int:
        """The length of the static vectors in its indexes, which is 0 with no model."""
        return self.model.dim if self.model else 0


def choose_static(root: str, shelf: Shelf, wish: Wish, progress: Progress | None = None) -> Choice:
    """The model for the folder `root`. One that cannot be had gives a notice, and a named one is never swapped."""
    if wish.keywords_only:
        return Choice(None, ('the model is set to "none", so search uses keywords only',))
    models = StaticModels(shelf, progress)
    named = _named(root, wish)
    notices: list[str] = []
    model = None
    try:
        model = _get_named(models, named) if named else _get_unnamed(models, root, wish, notices)
    except OnItsWay as error:
        notices.append(f"{error}; until then, search uses keywords only")
    except ModelUnavailable as error:
        notices.append(f"{error}; search uses keywords only; `notebook-memory model` tries again")
    return Choice(model, tuple(notices))


def choose_model(root: str, cache: str, setting: str | None) -> Choice:
    """The static model for this value of the `model` setting, downloaded now if need be."""
    return choose_static(root, Shelf(cache, "wait"), Wish(setting))


def choose_transformers(root: str, shelf: Shelf, wish: Wish) -> Transformers:
    """The transformers for the folder `root`. None of them is fetched or loaded yet."""
    named = _named(root, wish)
    return Transformers(
        MULTILINGUAL if wish.multilingual else ENGLISH,
        shelf,
        copies_in=[copy_on_drive(root), named.folder] if named else [copy_on_drive(root)],
        in_use=wish.contextual and not wish.keywords_only,
    )


def copy_on_drive(root: str) -> str:
    """The folder for a drive's copy of the static model. Each transformer has a folder inside it."""
    return os.path.join(root, STATE, "model")


class _Named(NamedTuple):
    name: str
    folder: str  # where it is, if it is no hub name


def _named(root: str, wish: Wish) -> _Named | None:
    if name := os.environ.get("NOTEBOOK_MODEL"):
        return _Named(name, os.path.join(os.getcwd(), os.path.expanduser(name)))
    if wish.model:
        return _Named(wish.model, os.path.join(root, os.path.expanduser(wish.model)))
    return None


def _get_named(models: StaticModels, named: _Named) -> Model:
    name, folder = named
    if os.path.isdir(folder):
        return models.from_folder(folder)
    # "models/smal" has the shape of a hub name, but beside a folder "models" it is a slip of the hand.
    if not _HUB_NAME.fullmatch(name) or os.path.isdir(os.path.dirname(folder)):
        raise ModelUnavailable(f'the model "{name}" is neither a folder nor a hub name such as {DEFAULT}')
    return models.from_hub(name)


def _get_unnamed(models: StaticModels, root: str, wish: Wish, notices: list[str]) -> Model:
    copy = None
    if os.path.isdir(copy_on_drive(root)):
        try:
            copy = models.from_folder(copy_on_drive(root))
        except ModelUnavailable as error:
            notices.append(f"{error}; `notebook-memory model --drive DIR` replaces the drive's copy")
    if wish.multilingual and not (copy and copy.name == MULTILINGUAL.static):
        try:
            return models.from_hub(MULTILINGUAL.static)
        except OnItsWay:
            raise
        except ModelUnavailable as error:
            notices.append(f"{error}, so only the transformers are multilingual; `notebook-memory model` tries again")
    return copy or models.default()
