"""Earlier versions: what history says of a note, and where each of its statements came from."""

import difflib
from dataclasses import dataclass
from datetime import datetime

from notebook_memory.errors import InvalidInput, NotFound
from notebook_memory.notes.blocks import Block, fingerprint
from notebook_memory.notes.fields import same_key
from notebook_memory.notes.statements import merge_units
from notebook_memory.recall.view import Loaded, View, parse
from notebook_memory.store.history import History, open_history
from notebook_memory.store.notebook import no_such_note
from notebook_memory.store.paths import STATE
from notebook_memory.store.records import DamagedRecord, Entry
from notebook_memory.store.scan import scan


@dataclass(frozen=True)
class Revision:
    path: str
    version: str | None  # None where the note was removed
    at: datetime
    who: str | None  # None for an operator, the nightly pass or an edit by hand
    verb: str
    why: str
    commit: str
    run: str | None


@dataclass(frozen=True)
class Origin:
    """A note that a statement was in before."""

    path: str
    version: str
    source: str
    updated: datetime
    via: str  # "merge" or "move"
    run: str | None
    origins: tuple["Origin", ...]


@dataclass(frozen=True)
class Provenance:
    path: str
    line: int
    text: str
    source: str
    confirmed: bool
    updated: datetime
    version: str  # the first version of this note that held it
    origins: tuple[Origin, ...]


def _loaded(view: View, history: History, entry: Entry, version: str | None = None) -> Loaded | None:
    """That version, if the caller may see it."""
    version = version or entry.after
    try:
        document = parse(history.content(entry.path, version)) if version else None
    except (InvalidInput, DamagedRecord):
        return None  # `doctor` names a damaged record
    return Loaded(entry.path, document, entry.time) if document and view.sees(document) else None


def _trail(view: View, history: History, path: str) -> list[Entry]:
    """A note's entries, oldest first, with those under the names that it had before."""
    if view.ignores(path) or (view.notebook.bytes_at(path) is not None and not view.find(path)):
        return []
    entries = history.of(path)
    arrivals = [entry for entry in entries if entry.verb == "move" and entry.after and not entry.before]
    while arrivals:
        arrival = arrivals.pop()
        for left in history.in_commit(arrival.commit):
            if left.after is None:
                earlier = [entry for entry in history.of(left.path) if entry.seq < left.seq and entry not in entries]
                entries += earlier
                arrivals += [entry for entry in earlier if entry.verb == "move" and entry.after and not entry.before]
    return sorted(entries, key=lambda entry: entry.seq)


def revisions(view: View, path: str) -> list[Revision]:
    """Newest first."""
    with open_history(view.notebook) as history:
        entries = _trail(view, history, path)
        hidden = set()
        for name in {entry.path for entry in entries} if view.caller else ():
            shown = False
            for entry, data in history.versions(name):
                shown = shown if data is None else view.sees(parse(data))
                hidden |= set() if shown else {entry.commit}
    entries = [entry for entry in entries if entry.commit not in hidden]
    if not entries:
        view.load(path)
    return [Revision(view.shown(e.path), e.after, e.time, e.who, e.verb, e.why, e.commit, e.run) for e in entries[::-1]]


def deleted(view: View) -> list[Revision]:
    with open_history(view.notebook) as history:
        ends = (entries[-1] for path, entries in history.by_path().items() if not path.startswith(STATE))
        gone = [
            end
            for end in ends
            if not end.after and end.verb not in ("merge", "move", "undo") and not view.ignores(end.path)
        ]
        shown = [e for e in gone if view.notebook.bytes_at(e.path) is None and _loaded(view, history, e, e.before)]
    return [Revision(view.shown(e.path), e.before, e.time, e.who, e.verb, e.why, e.commit, e.run) for e in shown[::-1]]


def note_at(view: View, path: str, version: str) -> Loaded:
    if (current := view.find(path)) and current.document.version == version:
        return current
    with open_history(view.notebook) as history:
        entry = next((entry for entry in _trail(view, history, path) if entry.after == version), None)
        if entry and (loaded := _loaded(view, history, entry)):
            return loaded
    raise NotFound(f"{view.shown(path)}: no version {version[:40]} in its history; `history` lists the versions")


def unified_diff(old: str, new: str, old_name: str, new_name: str) -> str:
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), old_name, new_name, lineterm="")
    return "".join(f"{line}\n" for line in lines)


def _as_of(view: View, history: History, path: str, entries: list[Entry], moment: datetime) -> Loaded | None:
    current = view.find(path)
    earlier = [entry for entry in entries if entry.time <= moment]
    recorded = current and entries and entries[-1].after == current.document.version
    if current and not recorded and (current.file_time if entries else _written(current)) <= moment:
        return current
    if earlier:
        return _loaded(view, history, earlier[-1])
    # A note that was only found on disk is as old as its header says.
    first = _loaded(view, history, entries[0]) if entries and entries[0].verb == "seen" else None
    return first if first and not entries[0].before and _written(first) <= moment else None


def _written(loaded: Loaded) -> datetime:
    return loaded.document.last_stated(loaded.file_time)


def note_as_of(view: View, path: str, moment: datetime) -> Loaded:
    with open_history(view.notebook) as history:
        if loaded := _as_of(view, history, path, _trail(view, history, path), moment):
            return loaded
    raise NotFound(f"{view.shown(path)}: no such note at that time; `history` lists its versions")


def holders_as_of(view: View, key: str, moment: datetime) -> list[Loaded]:
    now_holding = set(view.index.healing(lambda: view.current(patient=True).having("key", same_key(key))))
    found = []
    with open_history(view.notebook) as history:
        present, recorded, indexed = scan(view.notebook).files, history.by_path(), view.snapshot().versions()
        for path in sorted(now_holding | recorded.keys()):
            entries = recorded.get(path, [])
            never_changed = len(entries) == 1 and path in present and entries[0].after == indexed.get(path)
            if path.startswith(STATE) or (never_changed and path not in now_holding):
                continue
            loaded = (
                _as_of(view, history, path, entries, moment) if _trail(view, history, path) or not entries else None
            )
            if loaded and same_key(loaded.document.fields.key or "") == same_key(key):
                found.append(loaded)
    return found


def merged_home(view: View, path: str) -> str | None:
    """Where a note that was merged away went, through any later merges and moves."""
    home, seen = path, set()
    with open_history(view.notebook) as history:
        while home not in seen and (last := history.latest(home)) and last.after is None:
            seen.add(home)
            if last.verb not in ("merge", "move") or (home == path and not _merged_for(view, history, last)):
                break
            home = next((entry.path for entry in history.in_commit(last.commit) if entry.after), home)
    if home != path and not view.find(home):  # the topic was renamed by hand
        topics = view.readable(view.snapshot().having("flag", "topic"))
        return next(
            (one.path for one in topics if any(o.startswith(f"{path}@") for o in one.document.fields.merged_from)), None
        )
    return home if home != path else None


def _merged_for(view: View, history: History, last: Entry) -> bool:
    return last.verb == "merge" and bool(_loaded(view, history, last, last.before))


def _holding(loaded: Loaded, statement: int) -> Block | None:
    blocks = (*loaded.document.statements, *merge_units(loaded.document))
    return next((block for block in blocks if fingerprint(block.text) == statement), None)


def _origins(view: View, history: History, path: str, statement: int, before: float) -> tuple[Origin, ...]:
    origins = []
    for arrival in history.of(path):
        if arrival.after and arrival.verb in ("merge", "move") and arrival.seq < before:
            for left in history.in_commit(arrival.commit):
                loaded = _loaded(view, history, left, left.before) if left.after is None else None
                if loaded and (block := _holding(loaded, statement)):
                    stamp, version = loaded.document.stamp(block, loaded.file_time), loaded.document.version
                    earlier = _origins(view, history, left.path, statement, left.seq)
                    shown = view.shown(left.path)
                    origins.append(Origin(shown, version, stamp.source, stamp.at, left.verb, left.run, earlier))
    return tuple({(origin.path, origin.version): origin for origin in origins}.values())


def why(view: View, path: str) -> list[Provenance]:
    home = path if view.find(path) else merged_home(view, path)
    if not home:
        raise no_such_note(view.shown(path))
    _, document, file_time = view.load(home)
    first_held: dict[int, str] = {}
    traced = []
    with open_history(view.notebook) as history:
        for _, data in history.versions(home):
            if data is not None and view.sees(earlier := parse(data)):
                for block in earlier.statements:
                    first_held.setdefault(fingerprint(block.text), earlier.version)
        for block in document.statements:
            statement, stamp = fingerprint(block.text), document.stamp(block, file_time)
            origins = _origins(view, history, home, statement, float("inf"))
            if home == path or _passes_through(origins, view.shown(path)):
                version = first_held.get(statement, document.version)
                where = (view.shown(home), block.line, block.text)
                traced.append(Provenance(*where, stamp.source, stamp.confirmed, stamp.at, version, origins))
    return traced


def _passes_through(origins: tuple[Origin, ...], path: str) -> bool:
    return any(origin.path == path or _passes_through(origin.origins, path) for origin in origins)
