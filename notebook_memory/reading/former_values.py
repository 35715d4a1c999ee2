"""The values that a key had before its present one. Only history has them."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby, pairwise
from typing import NamedTuple

from notebook_memory.notes.fields import slot_of
from notebook_memory.notes.statements import exact_wording
from notebook_memory.notes.values import stamp_of_value, value_of
from notebook_memory.reading.past import trail
from notebook_memory.reading.timeline import visible_document
from notebook_memory.reading.view import Loaded, View
from notebook_memory.store.history import History, open_history


class FormerValue(NamedTuple):
    """One earlier version of a key's note, and when its value held by the dates that were stated."""

    loaded: Loaded  # under the path that the note has now
    since: datetime
    until: datetime
    still_holds: bool  # the note has the same value now, and only its date has moved on


def former_values(view: View, paths: Sequence[str]) -> list[FormerValue]:
    """Those of the notes with a key at these paths, each note's oldest first."""
    with open_history(view.notebook) as history:
        changed = [path for path in paths if _has_changed(view, history, path)]
        return [value for holder in view.readable(changed) for value in _of_holder(view, history, holder)]


def _has_changed(view: View, history: History, path: str) -> bool:
    last = history.latest(path)
    if last is None:
        return False
    return bool(last.before) or last.verb == "move" or last.after != view.stored_snapshot().version(path)


def _of_holder(view: View, history: History, holder: Loaded) -> Iterator[FormerValue]:
    if holder.document.fields.sealed:
        return
    versions: list[Loaded] = []
    before_moves: dict[str, str] = {}  # a value whose link was updated is still the same value

    def wording_of(version: Loaded) -> str:
        wording = exact_wording(value_of(version.document))
        return before_moves.get(wording, wording)

    for verb, version in _versions(view, history, holder):
        if verb == "move" and versions:
            before_moves[exact_wording(value_of(version.document))] = wording_of(versions[-1])
        versions.append(version)
    runs = groupby([*versions, holder], key=wording_of)
    firsts = [next(run) for _, run in runs]
    for first, following in pairwise(firsts):
        since, until = _stated(first), _stated(following)
        if until <= since:  # an edit by hand that left the date alone
            until = max(following.file_time, since)
        yield FormerValue(first, since, until, still_holds=False)
    if _stated(firsts[-1]) < _stated(holder):
        yield FormerValue(firsts[-1], _stated(firsts[-1]), _stated(holder), still_holds=True)


def _versions(view: View, history: History, holder: Loaded) -> Iterator[tuple[str, Loaded]]:
    """Those with the same key and scope that the caller may see, oldest first, each after the verb that made it."""
    slot = slot_of(holder.document.fields)
    entries = trail(view, history, holder.path)
    contents = {
        entry.after: data for path in {one.path for one in entries} for entry, data in history.readable_versions(path)
    }
    for entry in entries:
        document = visible_document(view, contents.get(entry.after))
        if document and slot_of(document.fields) == slot and document.statements:
            yield entry.verb, Loaded(holder.path, document, entry.time)


def _stated(version: Loaded) -> datetime:
    return stamp_of_value(version.document, version.fallback_time).at
