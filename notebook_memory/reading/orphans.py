"""Replaced statements whose successor is gone. They wait in review, though no file there stands for them."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from notebook_memory.index.snapshot import Snapshot
from notebook_memory.notes.replaced import NOTHING, ReplacedBy
from notebook_memory.reading.successors import Stated, statements_in, successor
from notebook_memory.reading.view import Loaded, View

ORPHAN = "o"  # opens the id of each in review
_ID_LENGTH = 10


class Orphan(NamedTuple):
    """One statement that has lost its successor, or all that a header speaks for."""

    statements: list[Stated]
    replaced_by: ReplacedBy

    @property
    def id(self) -> str:
        """Its id in review, which changes to the rest of its note leave as it is."""
        first = self.statements[0]
        identity = repr((first.loaded.path, first.tag, first.occurrence))
        return ORPHAN + hashlib.sha256(identity.encode()).hexdigest()[:_ID_LENGTH]


def orphans(view: View, snapshot: Snapshot | None = None) -> list[Orphan]:
    """Those of one notebook, by path. They are looked up in `snapshot`, or else in an up-to-date index."""

    def find() -> list[Orphan]:
        indexed = snapshot or view.snapshot(patient=True)
        paths = {path for key, path in indexed.values("successor") if key != NOTHING}
        return [orphan for path in sorted(paths) for orphan in _orphans_in(view, indexed, path)]

    return view.healing(find)


def _orphans_in(view: View, snapshot: Snapshot, path: str) -> list[Orphan]:
    """A note whose successors were all there is not read again, until it or one of their notes changes."""
    indexed = snapshot.find(path)
    assert indexed is not None
    settled: dict[object, dict[str, str]] = indexed.part.segment.derived("settled successions", dict)
    key = view.sight, path
    if key in settled and all(snapshot.version(one) == version for one, version in settled[key].items()):
        return []
    loaded = next(view.readable([path]), None)
    if loaded is None or view.expired(loaded):
        return []
    successors = [(candidate, _successor_of(view, candidate)) for candidate in _replaced_in(loaded)]
    found = [candidate for candidate, following in successors if following is None]
    if not found:
        notes = [loaded, *(following.loaded for _, following in successors if following)]
        settled[key] = {one.path: one.document.version for one in notes}
    return found


def orphans_among(view: View, candidates: Iterable[Orphan]) -> list[Orphan]:
    """Those whose successor is indeed gone."""
    return [candidate for candidate in candidates if _successor_of(view, candidate) is None]


def _successor_of(view: View, candidate: Orphan) -> Stated | None:
    following = successor(view, candidate.replaced_by)
    return None if following is None or following.place == candidate.statements[0].place else following


def _replaced_in(loaded: Loaded) -> Iterator[Orphan]:
    replaced = [one for one in statements_in(loaded) if one.replaced_by and one.replaced_by.path != NOTHING]
    by_header = [one for one in replaced if not one.block.replaced_by]
    if by_header and loaded.document.header.replaced_by:
        yield Orphan(by_header, loaded.document.header.replaced_by)
    for one in replaced:
        if one.block.replaced_by:
            yield Orphan([one], one.block.replaced_by)
