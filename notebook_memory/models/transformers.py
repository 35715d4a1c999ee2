"""The transformers of one drive. Each is fetched and loaded when it is first needed."""

import os
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import cast

from notebook_memory.errors import ModelUnavailable, StorageError
from notebook_memory.models.catalogue import Checkpoint, Family
from notebook_memory.models.jobs import FOR_JOB, CrossEncoder, Encoder, Reader
from notebook_memory.models.network import FACTS, Network
from notebook_memory.models.shelf import OnItsWay, Recipe, Shelf
from notebook_memory.results import Progress
from notebook_memory.store.files import refuse_if_exhausted
from notebook_memory.store.forks import Guard

# What search does without each kind of model.
_WITHOUT = {
    "encoder": "search finds fewer paraphrases",
    "cross-encoder": "deep search gives the usual ranking",
    "reader": "deep search is less sure of gaps",
}
_loading = Guard()


class Transformers:
    """Each method that returns a model raises ModelUnavailable where it cannot be had. The message is a whole notice.

    Attributes:
        in_use: False where the settings turn them off. A search that asks for `deep` gets its models all the same.
    """

    def __init__(self, family: Family, shelf: Shelf, *, copies_in: Sequence[str], in_use: bool) -> None:
        self.family = family
        self.in_use = in_use
        self._shelf = shelf
        self._copies_in = copies_in

    def without_waiting(self) -> "Transformers":
        """The same models, for a caller who gets OnItsWay while one is downloaded."""
        shelf = Shelf(self._shelf.cache, "go on")
        return Transformers(self.family, shelf, copies_in=self._copies_in, in_use=self.in_use)

    def encoder(self, progress: Progress | None = None) -> Encoder:
        """The model that gives passages and questions their contextual vectors."""
        return cast(Encoder, self.get(self.family.encoder, progress))

    def cross_encoder(self, progress: Progress | None = None) -> CrossEncoder:
        """The model that reranks a deep search."""
        return cast(CrossEncoder, self.get(self.family.cross_encoder, progress))

    def reader(self, progress: Progress | None = None) -> Reader | None:
        """The model that checks the best hit of a deep search; None for a family that has none."""
        return cast(Reader, self.get(self.family.reader, progress)) if self.family.reader else None

    def get(self, checkpoint: Checkpoint, progress: Progress | None = None) -> Network:
        """One of the family, from the cache, else from a copy that `nbm model --drive` made, else from the hub."""
        recipes = [_copy_recipe(checkpoint, folder) for folder in self._copies_of(checkpoint)]
        causes = []
        for recipe in (*recipes, _download_recipe(checkpoint, progress)):
            try:
                return self._shelf.get(recipe)
            except OnItsWay as error:
                raise OnItsWay(f"{error}; until then, {_WITHOUT[checkpoint.job]}") from None
            except (ModelUnavailable, StorageError) as error:
                causes.append(str(error))
        raise ModelUnavailable(_notice(checkpoint, causes[0]))

    def failures(self) -> list[str]:
        """A notice for each model that was tried and could not be had. This fetches and loads nothing."""
        notices = []
        for checkpoint in self.family.checkpoints if self.in_use else []:
            if why := self._shelf.failure_of(checkpoint.key):
                notices.append(_notice(checkpoint, why))
        return notices

    def _copies_of(self, checkpoint: Checkpoint) -> list[str]:
        folders = (os.path.join(parent, checkpoint.key) for parent in self._copies_in)
        return [folder for folder in folders if os.path.exists(os.path.join(folder, FACTS))]


def _notice(checkpoint: Checkpoint, why: str) -> str:
    return f"{why}; without it, {_WITHOUT[checkpoint.job]}; `notebook-memory model` tries again"


def _download_recipe(checkpoint: Checkpoint, progress: Progress | None) -> Recipe[Network]:
    def make(into: str) -> None:
        import logging

        from notebook_memory.models.converting import download  # needed once on a machine, so not at every start

        logging.getLogger("notebook_memory.model").warning("getting the model %s; this is done once", checkpoint.name)
        download(checkpoint, progress, into)

    return Recipe(checkpoint.key, checkpoint.name, make, partial(_open, checkpoint))


def _copy_recipe(checkpoint: Checkpoint, folder: str) -> Recipe[Network]:
    def make(into: str) -> None:
        from notebook_memory.models.converting import take_copy

        take_copy(checkpoint, folder, into)

    return Recipe(checkpoint.key, checkpoint.name, make, partial(_open, checkpoint), downloads=False)


def _open(checkpoint: Checkpoint, folder: str) -> Network | None:
    try:
        made = os.stat(os.path.join(folder, FACTS)).st_ctime_ns
        with _loading.held():
            return _load(checkpoint, os.path.realpath(folder), made)
    except Exception as error:  # onnxruntime and tokenizers share no narrower base
        refuse_if_exhausted(folder, error)
        return None  # missing or damaged: it is made again


@lru_cache(maxsize=5)
def _load(checkpoint: Checkpoint, folder: str, _made: int) -> Network:
    return FOR_JOB[checkpoint.job](folder, checkpoint)
