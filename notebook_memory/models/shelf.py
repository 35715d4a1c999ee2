"""The folder of the cache that holds the models. Each is made once on a machine, by one process."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, Literal, NamedTuple, TypeVar

from notebook_memory.errors import ModelUnavailable, NotebookError
from notebook_memory.store.cache import destroy, private_folder, read_json, write_json
from notebook_memory.store.forks import Guard
from notebook_memory.store.locks import locked

T = TypeVar("T")

# What a caller does about a model that is not there yet. "insist" also tries one again that failed lately.
Patience = Literal["insist", "wait", "go on"]
ON_ITS_WAY = "is being downloaded"  # in every notice that says so
RETRY_SECONDS = 3600  # after a failure, so that not every search waits for the hub
_WAIT_SECONDS = 3600  # for another process that makes the same model
_MAX_CAUSE = 200  # characters

_threads: dict[str, threading.Thread] = {}  # by the folder that each is making
_starting = Guard()


class OnItsWay(ModelUnavailable):
    """The model is being fetched in the background."""


class Recipe(NamedTuple, Generic[T]):
    """How to get one model."""

    key: str  # the name of its folder
    label: str  # its name in messages
    make: Callable[[str], None]  # fills an empty folder, and raises unless the result works
    open: Callable[[str], T | None]  # None where the folder is missing or damaged
    downloads: bool = True


class Shelf:
    """The models in this machine's cache."""

    def __init__(self, cache: str, patience: Patience) -> None:
        self.cache = cache
        self._folder = os.path.join(cache, "models")
        self._patience = patience

    def get(self, recipe: Recipe[T]) -> T:
        """The model, made first if need be. Raises ModelUnavailable, or OnItsWay for a caller who will not wait."""
        folder = os.path.join(self._folder, recipe.key)
        if model := recipe.open(folder):
            return model
        if self._patience != "insist" and (why := _recent_failure(folder, recipe)):
            raise ModelUnavailable(why)
        if recipe.downloads and self._patience == "go on":
            self._make_in_background(folder, recipe)
            raise OnItsWay(f"the model {recipe.label} {ON_ITS_WAY}")
        self._make(folder, recipe)
        if model := recipe.open(folder):
            return model
        raise ModelUnavailable(f"the model in {folder} cannot be opened")

    def failure_of(self, key: str) -> str | None:
        """Why the last try to download that model failed, if it has not been made since. This tries nothing."""
        folder = os.path.join(self._folder, key)
        return None if os.path.isdir(folder) else read_json(_failure_file(folder, downloads=True)).get("why")

    def _make(self, folder: str, recipe: Recipe[T]) -> None:
        private_folder(self._folder)
        with locked(f"{folder}.lock", wait=_WAIT_SECONDS):
            if not recipe.open(folder):  # whoever held the lock before may have made it
                _make_in_place(folder, recipe)

    def _make_in_background(self, folder: str, recipe: Recipe[T]) -> None:
        def make() -> None:
            with suppress(NotebookError):  # the cause is in the file of failures, where the next call finds it
                self._make(folder, recipe)

        with _starting.held():
            if folder not in _threads or not _threads[folder].is_alive():
                _threads[folder] = threading.Thread(target=make, name="notebook-model", daemon=True)
                _threads[folder].start()


def wait_for_downloads() -> None:
    """Return once this process's downloads in the background have ended, for a process that is about to exit."""
    for thread in list(_threads.values()):
        thread.join()


def _failure_file(folder: str, *, downloads: bool) -> str:
    """A download that failed says nothing about a copy of the same model, nor the other way round."""
    return f"{folder}.failed" if downloads else f"{folder}.copy-failed"


def _recent_failure(folder: str, recipe: Recipe[T]) -> str | None:
    failure = read_json(_failure_file(folder, downloads=recipe.downloads))
    failed_lately = abs(time.time() - failure.get("at", 0)) < RETRY_SECONDS
    return failure.get("why") if failed_lately else None


def _make_in_place(folder: str, recipe: Recipe[T]) -> None:
    draft = f"{folder}.draft"
    destroy(draft)
    try:
        recipe.make(private_folder(draft))
    except Exception as error:  # the hub, onnxruntime and tokenizers share no narrower base
        cause = (str(error) or repr(error)).splitlines()[0][:_MAX_CAUSE]
        why = f"the model {recipe.label} could not be loaded ({cause})"
        write_json(_failure_file(folder, downloads=recipe.downloads), {"at": time.time(), "why": why})
        destroy(draft)
        raise ModelUnavailable(why) from error
    destroy(folder)
    os.rename(draft, folder)
