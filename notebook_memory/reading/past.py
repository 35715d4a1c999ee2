"""Earlier versions of notes, as far as the caller may see them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from heapq import merge
from itertools import islice
from typing import NamedTuple

from notebook_memory.errors import NotFound
from notebook_memory.notes.diffs import unified_diff
from notebook_memory.notes.fields import same_key
from notebook_memory.notes.zones import instant_of, is_bare_date
from notebook_memory.reading.local_timeline import timeline_for
from notebook_memory.reading.spellings import entries_of
from notebook_memory.reading.timeline import renames_by_hand, visible_document
from notebook_memory.reading.view import Loaded, View
from notebook_memory.results import Note
from notebook_memory.store.commits import SEEN
from notebook_memory.store.history import History, open_history
from notebook_memory.store.paths import STATE
from notebook_memory.store.records import DamagedRecord, Entry
from notebook_memory.store.scan import scan

_NOT_DELETIONS = ("merge", "move", "undo")  # verbs that remove a path without anybody deleting its note


@dataclass(frozen=True)
class Revision:
    """One step in a note's history.

    Attributes:
        path: The note's path at the time.
        version: The version that the step left, or None where it removed the note.
        at: When it was recorded.
        who: The owner who did it. None stands for an operator, the nightly pass or an edit by hand.
        verb: What was done, such as "remember", "edit" or "merge". An edit by hand is "seen".
        why: The source that was given for it, if any.
        commit: The step's id, which `Memory.undo` takes.
        run: The id of the pass or import that it was a part of.
    """

    path: str
    version: str | None
    at: datetime
    who: str | None
    verb: str
    why: str
    commit: str
    run: str | None


def _revision(view: View, entry: Entry, version: str | None) -> Revision:
    return Revision(
        path=view.shown(entry.path),
        version=version,
        at=entry.time,
        who=entry.who,
        verb=entry.verb,
        why=entry.why,
        commit=entry.commit,
        run=entry.run,
    )


def load_version(view: View, history: History, entry: Entry, version: str | None) -> Loaded | None:
    """A version at the entry's path, if there is one and the caller may see it."""
    if version is None:
        return None
    try:
        document = visible_document(view, history.content(entry.path, version))
    except DamagedRecord:
        return None  # `doctor` names a damaged record
    return Loaded(entry.path, document, entry.time) if document else None


def _is_closed(view: View, path: str) -> bool:
    """Whether the path is ignored, or holds a note that is withheld. Its history is then closed too."""
    return view.ignores(path) or (view.notebook.bytes_at(path) is not None and not view.find(path))


def _moves_in(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.verb == "move" and entry.after and not entry.before]


def trail(view: View, history: History, path: str) -> list[Entry]:
    """A note's entries, oldest first, with those under the names that it had before."""
    if _is_closed(view, path):
        return []
    entries = entries_of(view, history, path)
    arrivals = _moves_in(entries)
    while arrivals:
        departures = (entry for entry in history.in_commit(arrivals.pop().commit) if entry.after is None)
        for departure in departures:
            there = entries_of(view, history, departure.path)
            earlier = [one for one in there if one.seq < departure.seq and one not in entries]
            entries += earlier
            arrivals += _moves_in(earlier)
    return sorted(entries, key=lambda entry: entry.seq)


def revisions(view: View, path: str) -> list[Revision]:
    """A note's history, newest first. Raises NotFound where there is neither a note nor a history."""
    with open_history(view.notebook) as history:
        entries = trail(view, history, path)
        if view.caller:
            hidden = _withheld_commits(view, history, {entry.path for entry in entries})
            entries = [entry for entry in entries if entry.commit not in hidden]
    if not entries:
        view.load(path)
    return [_revision(view, entry, entry.after) for entry in reversed(entries)]


def last_spelling(view: View, path: str) -> str:
    """The path in the case and Unicode form in which history has it last. Folders that are there keep their own."""
    with open_history(view.notebook) as history:
        entries = entries_of(view, history, path)
    return view.notebook.spell(entries[-1].path) if entries else path


class Step(NamedTuple):
    """A revision, with the note as it was before it and after it. Either is None where there was no note."""

    revision: Revision
    before: Loaded | None
    after: Loaded | None


def steps(view: View, path: str, *, skipped: int, count: int) -> list[Step]:
    """A page of a note's history, newest first. Only the versions up to the page's end are read."""
    with open_history(view.notebook) as history:
        entries = trail(view, history, path)
        each = (_step(view, history, entry) for entry in reversed(entries))
        return list(islice(filter(None, each), skipped, skipped + count))


def _step(view: View, history: History, entry: Entry) -> Step | None:
    """None for one that the caller may not see, and for the half of a move that takes the note from its old path."""
    after = load_version(view, history, entry, entry.after)
    before = load_version(view, history, entry, entry.before)
    if not (after if entry.after else before) or (entry.verb == "move" and not after):
        return None
    return Step(_revision(view, entry, entry.after), before=before, after=after)


def times_remembered(view: View, path: str) -> int:
    """How often `remember` has stored or repeated the note at this path."""
    with open_history(view.notebook) as history:
        return sum(entry.verb == "remember" for entry in history.of(path))


def _withheld_commits(view: View, history: History, paths: set[str]) -> set[str]:
    """The commits that wrote, or removed, a version which the caller may not see."""
    hidden = set()
    for path in paths:
        is_visible = False
        for entry, data in history.versions(path):
            if data is not None:
                is_visible = visible_document(view, data) is not None
            if not is_visible:
                hidden.add(entry.commit)
    return hidden


def deleted(view: View) -> list[Revision]:
    """The last version of each deleted or expired note that can be restored."""
    found = []
    with open_history(view.notebook) as history:
        renamed = {rename.departure for rename in renames_by_hand(view, history)}
        for path, entries in history.by_path().items():
            last = entries[-1]
            was_deleted = last.after is None and last.verb not in _NOT_DELETIONS and last not in renamed
            if not was_deleted or path.startswith(STATE) or view.ignores(path):
                continue
            if view.notebook.bytes_at(path) is None and load_version(view, history, last, last.before):
                found.append(_revision(view, last, last.before))
    return found[::-1]


def moved_to(view: View, path: str) -> str | None:
    """Where `move` has taken the note that was last at this path, if the caller can read it there."""
    passed = {path}
    with open_history(view.notebook) as history:
        while (last := history.latest(path)) and last.verb == "move" and not last.after:
            arrivals = _moves_in(history.in_commit(last.commit))
            if not arrivals or arrivals[0].path in passed:
                return None
            path = arrivals[0].path
            passed.add(path)
    return path if len(passed) > 1 and view.find(path) else None


def last_deleted(view: View, count: int) -> list[Step]:
    """The latest few of `deleted`, each with its last version as `before`. Older ones are not looked at."""
    with open_history(view.notebook) as history:
        return list(islice(_deletions(view, history), count))


def _deletions(view: View, history: History) -> Iterator[Step]:
    by_verb = [history.removals(verb) for verb in history.removing_verbs() if verb not in _NOT_DELETIONS]
    timeline = cache(partial(timeline_for, view, history))
    passed = set()
    for entry in merge(*by_verb, key=lambda entry: entry.seq, reverse=True):
        path = entry.path
        if path in passed or path.startswith(STATE) or view.ignores(path) or history.latest(path) != entry:
            continue
        passed.add(path)
        was_renamed = entry.verb == SEEN and any(one.departure == entry for one in timeline().handovers_from(path))
        is_gone = not was_renamed and view.notebook.bytes_at(path) is None
        if is_gone and (last := load_version(view, history, entry, entry.before)):
            yield Step(_revision(view, entry, entry.before), before=last, after=None)


def note_at(view: View, path: str, version: str) -> Loaded:
    """One version of a note. Raises NotFound."""
    current = view.find(path)
    if current and current.document.version == version:
        return current
    with open_history(view.notebook) as history:
        entry = next((entry for entry in trail(view, history, path) if entry.after == version), None)
        if entry and (loaded := load_version(view, history, entry, version)):
            return loaded
    raise NotFound(f"{view.shown(path)}: no version {version[:40]} in its history; `history` lists the versions")


def diff(old: Note, new: Note) -> str:
    """Two versions of a note as a unified diff."""
    return unified_diff(old.text, new.text, f"{old.path}@{old.version}", f"{new.path}@{new.version}")


def note_as_of(view: View, path: str, moment: datetime) -> Loaded:
    """A note as it was at that moment. Raises NotFound."""
    with open_history(view.notebook) as history:
        if loaded := _as_of(view, history, path, trail(view, history, path), moment):
            return loaded
    raise NotFound(f"{view.shown(path)}: no such note at that time; `history` lists its versions")


def _as_of(view: View, history: History, path: str, entries: list[Entry], moment: datetime) -> Loaded | None:
    current = view.find(path)
    if current and _held_unrecorded(view, current, entries, moment):
        return current
    earlier = [entry for entry in entries if entry.time <= moment]
    if earlier:
        return load_version(view, history, earlier[-1], earlier[-1].after)
    if not entries or entries[0].verb != "seen" or entries[0].before:
        return None
    # A note that was only found on disk is as old as its header says.
    first = load_version(view, history, entries[0], entries[0].after)
    return first if first and _last_stated(view, first) <= moment else None


def _held_unrecorded(view: View, current: Loaded, entries: list[Entry], moment: datetime) -> bool:
    """Whether the file has a version that history lacks, and had it by that moment."""
    if not entries:
        return _last_stated(view, current) <= moment
    return entries[-1].after != current.document.version and current.file_time <= moment


def _last_stated(view: View, loaded: Loaded) -> datetime:
    """A date with no time of day counts from the start of the caller's day."""
    stated = loaded.document.last_stated(loaded.fallback_time)
    return instant_of(stated, view.zone) if is_bare_date(stated) else stated


def holders_as_of(view: View, key: str, moment: datetime) -> list[Loaded]:
    """The notes that had this key at that moment, as they were then."""
    holding_now = set(view.paths_with("key", same_key(key), patient=True))
    indexed = view.healing(lambda: view.snapshot().versions())
    present = scan(view.notebook).files
    found = []
    with open_history(view.notebook) as history:
        recorded = history.by_path()
        for path in sorted(holding_now | recorded.keys()):
            entries = recorded.get(path, [])
            never_changed = len(entries) == 1 and path in present and entries[0].after == indexed.get(path)
            never_had_key = never_changed and path not in holding_now
            if path.startswith(STATE) or never_had_key or _is_closed(view, path):
                continue
            loaded = _as_of(view, history, path, entries, moment)
            if loaded and loaded.document.fields.has_key(key):
                found.append(loaded)
    return found
