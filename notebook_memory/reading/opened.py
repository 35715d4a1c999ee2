"""What a process keeps open for a mount: the notebooks used last with their indexes, and the models."""

import os
import time
from collections import OrderedDict
from typing import NamedTuple

from notebook_memory.index.index import Index
from notebook_memory.models.choice import Choice, Wish, choose_static, choose_transformers
from notebook_memory.models.shelf import Patience, Shelf
from notebook_memory.models.transformers import Transformers
from notebook_memory.reading.added import AddedFolders
from notebook_memory.store.forks import Guard
from notebook_memory.store.notebook import Notebook

MAX_OPEN = 64  # notebooks
# How long it goes without a static model before it looks for one again. A download in the background may end any time.
_RECHOOSE_SECONDS: dict[Patience, float] = {"wait": 60, "go on": 1}


class OpenNotebook:
    """A notebook, and its index once a call has needed that."""

    def __init__(self, notebook: Notebook) -> None:
        self.notebook = notebook
        self.index: Index | None = None


class Models(NamedTuple):
    """The models that were chosen for a wish, and when, by the monotonic clock."""

    wish: Wish
    at: float
    choice: Choice
    transformers: Transformers


class OpenNotebooks:
    """Safe to share between threads. It decides nothing about access."""

    def __init__(self, root: str, cache: str, added: AddedFolders) -> None:
        self._root = root
        self._added = added
        self._cache = cache
        self._guard = Guard()
        self._by_name: OrderedDict[str, OpenNotebook] = OrderedDict()
        self._added_by_name: dict[str, OpenNotebook] = {}
        self._used: OrderedDict[str, None] = OrderedDict()
        self._choosing = Guard()
        self._models: Models | None = None
        self._patience: Patience = "wait"

    def __len__(self) -> int:
        return len(self._by_name)

    def get(self, name: str) -> OpenNotebook:
        """Open the notebook of that name, and close the one used longest ago if there are too many."""
        with self._guard.held():
            if name not in self._by_name:
                self._by_name[name] = OpenNotebook(self._notebook(name))
                if len(self._by_name) > MAX_OPEN:
                    self._by_name.popitem(last=False)
            self._by_name.move_to_end(name)
            return self._by_name[name]

    def get_added(self, name: str) -> OpenNotebook:
        """Open the added folder of that name. There are few, so they stay open."""
        with self._guard.held():
            if name not in self._added_by_name:
                _, root, writable = self._added.by_name[name]
                without = self._added.inside(root)
                notebook = Notebook(root, self._cache, added_as=name, read_only=not writable, without=without)
                self._added_by_name[name] = OpenNotebook(notebook)
            return self._added_by_name[name]

    def _notebook(self, name: str) -> Notebook:
        root = os.path.join(self._root, name) if name else self._root
        read_only = self._added.is_read_only(root) or self._added.is_read_only(self._root)
        return Notebook(root, self._cache, on_drive=bool(name), read_only=read_only, without=self._added.inside(root))

    def mark_used(self, name: str) -> None:
        """Note that an owner has used this notebook, as opposed to upkeep going through all of them."""
        with self._guard.held():
            self._used[name] = None
            self._used.move_to_end(name)
            if len(self._used) > MAX_OPEN:
                self._used.popitem(last=False)

    def used_lately(self) -> list[str]:
        """The names of the notebooks that owners used last, the latest at the end."""
        with self._guard.held():
            return list(self._used)

    def never_wait_for_downloads(self) -> None:
        """From now on, fetch missing models in the background, and do without them until they are there."""
        with self._choosing.held():
            if self._patience != "go on":
                self._patience = "go on"
                self._models = None

    def models(self, wish: Wish) -> Models:
        """The models for these settings."""
        with self._choosing.held():
            models = self._models
            if models is None or models.wish != wish or self._is_worth_another_try(models):
                shelf = Shelf(self._cache, self._patience)
                choice = choose_static(self._root, shelf, wish)
                models = Models(wish, time.monotonic(), choice, choose_transformers(self._root, shelf, wish))
                self._models = models
            return models

    def index(self, opened: OpenNotebook, wish: Wish) -> Index:
        """The notebook's index with those models."""
        models = self.models(wish)
        with self._guard.held():
            if opened.index is None or opened.index.choice.fingerprint != models.choice.fingerprint:
                opened.index = Index(opened.notebook, models.choice, models.transformers)
            opened.index.choice = models.choice
            opened.index.transformers = models.transformers
            return opened.index

    def _is_worth_another_try(self, models: Models) -> bool:
        return models.choice.model is None and time.monotonic() - models.at > _RECHOOSE_SECONDS[self._patience]
