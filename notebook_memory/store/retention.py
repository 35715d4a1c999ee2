"""Decide which versions history keeps. This touches no file; `rewrites.prune` carries the decision out."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from notebook_memory.notes.digest import DIGEST_PATH
from notebook_memory.settings import Settings
from notebook_memory.store.records import Entry

_HANDOVER_VERBS = ("merge", "move")  # these remove a path, but its text lives on under another


class Rename(NamedTuple):
    """A note that a person gave another path, which history has as a removal and an arrival."""

    departure: Entry
    arrival: Entry


def entries_to_keep(
    recorded: dict[str, list[Entry]], settings: Settings, now: datetime, renames: Collection[Rename] = ()
) -> dict[str, list[Entry]]:
    """Given each path's entries, oldest first, return for each path those that the settings still keep."""
    renamed = {entry for rename in renames for entry in rename}
    keeping = {path: _worth_keeping(entries, settings, now, renamed) for path, entries in recorded.items()}
    # Dropping one path can orphan another that was moved or merged into it.
    while orphans := _orphans(keeping, renames):
        for path in orphans:
            keeping[path] = []
    return keeping


def _worth_keeping(entries: list[Entry], settings: Settings, now: datetime, renamed: set[Entry]) -> list[Entry]:
    last = entries[-1]
    is_deleted = last.after is None and last.verb not in _HANDOVER_VERBS and last not in renamed
    if is_deleted and now - last.time > timedelta(days=settings.deleted_days):
        return []
    days = settings.keep_days
    if last.path == DIGEST_PATH:
        # An old digest quotes notes that may be deleted, and must not outlast them.
        days = min(days, settings.deleted_days)
    first_by_age = _first_recent(entries, since=now - timedelta(days=days))
    first_by_count = len(entries) - settings.keep_versions
    # Whatever the limits, the last version stays. After a removal it is the entry before the last.
    last_version = len(entries) - 2 if last.after is None else len(entries) - 1
    first_kept = min(max(first_by_age, first_by_count), last_version)
    lineage = _lineage(entries, renamed)
    return [entry for position, entry in enumerate(entries) if position >= first_kept or position in lineage]


def _first_recent(entries: list[Entry], since: datetime) -> int:
    """Find the position of the oldest recent version. A version counts as recent while the one that replaced it is."""
    for position, successor in enumerate(entries[1:]):
        if successor.time > since:
            return position
    return len(entries) - 1


def _lineage(entries: list[Entry], renamed: set[Entry]) -> set[int]:
    """Find the positions that `why` stands on: each move, each merge, and the version that a merge took in."""
    positions = set()
    for position, entry in enumerate(entries):
        if (entry.verb in _HANDOVER_VERBS and not _updates_links(entry)) or entry in renamed:
            positions.add(position)
        if (entry.verb == "merge" or entry in renamed) and entry.after is None:
            positions.add(position - 1)
    return positions


def _updates_links(entry: Entry) -> bool:
    """Whether it is a move's change to another note, which is kept as long as any edit."""
    return entry.verb == "move" and bool(entry.before and entry.after)


def _orphans(keeping: dict[str, list[Entry]], renames: Collection[Rename]) -> list[str]:
    """Find the notes that were moved or merged away, where the note that they became has gone."""
    commits_with_a_version: set[str] = set()
    for entries in keeping.values():
        commits_with_a_version.update(entry.commit for entry in entries if entry.after and not _updates_links(entry))
    orphans = [
        departure.path
        for departure, arrival in renames
        if keeping.get(departure.path, [])[-1:] == [departure] and keeping.get(arrival.path) == []
    ]
    for path, entries in keeping.items():
        if not entries:
            continue
        last = entries[-1]
        was_handed_over = not last.after and last.verb in _HANDOVER_VERBS
        if was_handed_over and last.commit not in commits_with_a_version:
            orphans.append(path)
    return orphans
