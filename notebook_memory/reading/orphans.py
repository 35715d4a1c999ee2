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

    def with_successors() -> set[str]:
        named = (snapshot or view.snapshot(patient=True)).values("successor")
        return {path for key, path in named if key != NOTHING}

    notes = view.readable(sorted(view.healing(with_successors)))
    return orphans_among(view, (one for loaded in notes if not view.expired(loaded) for one in _replaced_in(loaded)))


def orphans_among(view: View, candidates: Iterable[Orphan]) -> list[Orphan]:
    """Those whose successor is indeed gone."""
    found = []
    for candidate in candidates:
        following = successor(view, candidate.replaced_by)
        if following is None or following.place == candidate.statements[0].place:
            found.append(candidate)
    return found


def _replaced_in(loaded: Loaded) -> Iterator[Orphan]:
    replaced = [one for one in statements_in(loaded) if one.replaced_by and one.replaced_by.path != NOTHING]
    by_header = [one for one in replaced if not one.block.replaced_by]
    if by_header and loaded.document.header.replaced_by:
        yield Orphan(by_header, loaded.document.header.replaced_by)
    for one in replaced:
        if one.block.replaced_by:
            yield Orphan([one], one.block.replaced_by)
