"""What a process keeps open for a mount: the notebooks used last with their indexes, and the model."""

import os
import time
from collections import OrderedDict
from typing import NamedTuple

from notebook_memory.index.index import Index
from notebook_memory.models.choice import Choice, choose_model
from notebook_memory.store.forks import Guard
from notebook_memory.store.notebook import Notebook

MAX_OPEN = 64  # notebooks
_RECHOOSE_SECONDS = 60  # how long it goes without a model before it looks for one again


class OpenNotebook:
    """A notebook, and its index once a call has needed that."""

    def __init__(self, notebook: Notebook) -> None:
        self.notebook = notebook
        self.index: Index | None = None


class _Chosen(NamedTuple):
    setting: str | None
    at: float
    choice: Choice


class OpenNotebooks:
    """Safe to share between threads. It decides nothing about access."""

    def __init__(self, root: str, cache: str) -> None:
        self._root = root
        self._cache = cache
        self._guard = Guard()
        self._by_name: OrderedDict[str, OpenNotebook] = OrderedDict()
        self._used: OrderedDict[str, None] = OrderedDict()
        self._chosen: _Chosen | None = None

    def __len__(self) -> int:
        return len(self._by_name)

    def get(self, name: str) -> OpenNotebook:
        """Open the notebook of that name, and close the one used longest ago if there are too many."""
        with self._guard.held():
            if name not in self._by_name:
                root = os.path.join(self._root, name) if name else self._root
                self._by_name[name] = OpenNotebook(Notebook(root, self._cache, on_drive=bool(name)))
                if len(self._by_name) > MAX_OPEN:
                    self._by_name.popitem(last=False)
            self._by_name.move_to_end(name)
            return self._by_name[name]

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

    def choice(self, setting: str | None) -> Choice:
        """The model for this value of the `model` setting."""
        chosen = self._chosen
        if chosen is None or chosen.setting != setting or _is_worth_another_try(chosen):
            chosen = _Chosen(setting, time.monotonic(), choose_model(self._root, self._cache, setting))
            self._chosen = chosen
        return chosen.choice

    def index(self, opened: OpenNotebook, model_setting: str | None) -> Index:
        """The notebook's index with that model."""
        choice = self.choice(model_setting)
        with self._guard.held():
            if opened.index is None or opened.index.choice.fingerprint != choice.fingerprint:
                opened.index = Index(opened.notebook, choice)
            return opened.index


def _is_worth_another_try(chosen: _Chosen) -> bool:
    return chosen.choice.model is None and time.monotonic() - chosen.at > _RECHOOSE_SECONDS
