"""What a forget leaves of one path's history, as a chain in which each entry still follows from the one before."""

from typing import NamedTuple

from notebook_memory.reading.lineage import EMPTIED
from notebook_memory.reading.view import View
from notebook_memory.store.history import chain_of
from notebook_memory.store.records import Entry


class Kept(NamedTuple):
    """One entry that stays, with the bytes that it holds afterwards."""

    entry: Entry
    data: bytes | None  # None where the entry is a removal


class Past(NamedTuple):
    """What stays of one path's history."""

    versions: list[Kept]
    is_rewritten: bool  # whether that differs from what is recorded

    @property
    def last_data(self) -> bytes | None:
        """The newest bytes that it has, or None if it has none."""
        return next((version.data for version in reversed(self.versions) if version.data), None)

    def entries_at(self, path: str) -> list[Entry]:
        """Return the entries that store these versions as the history of `path`."""
        return chain_of((entry._replace(path=path), data) for entry, data in self.versions)


def link(versions: list[Kept], version: Kept, *, follows_gap: bool) -> None:
    """Add a version as the step after the last one, unless cleaning has made the two the same.

    After a version of which nothing stayed, it must not pass for an edit of the one before that.
    """
    previous = versions[-1].entry.after if versions else None
    if version.entry.after == previous:
        return
    starts_afresh = previous and version.entry.after and (follows_gap or version.entry.before == EMPTIED)
    versions.append(Kept(version.entry._replace(before=EMPTIED if starts_afresh else previous), version.data))


def ended_by_deletion(past: Past, view: View) -> Past:
    """For a file that goes. An earlier value from elsewhere stays restorable, as that of a deleted note."""
    if not past.versions or past.versions[-1].data is None:
        return past
    last = past.versions[-1].entry
    deletion = last._replace(
        commit=f"{last.commit}-x",
        seq=last.seq + 1,
        at=view.now.isoformat(),
        verb="delete",
        why="",
        run=None,
        before=last.after,
        after=None,
    )
    return Past([*past.versions, Kept(deletion, data=None)], is_rewritten=True)
