"""Where a merged note went, and where each statement of a note came from."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from notebook_memory.notes.blocks import Block, fingerprint
from notebook_memory.notes.statements import movable_blocks
from notebook_memory.reading.past import load_version
from notebook_memory.reading.view import Loaded, View, parse
from notebook_memory.store.history import History, open_history
from notebook_memory.store.notebook import no_such_note
from notebook_memory.store.records import Entry

_CARRYING = ("merge", "move")  # the verbs that take statements from one path to another


@dataclass(frozen=True)
class Origin:
    """A note that a statement was in before.

    Attributes:
        path: That note's path.
        version: Its last version, which `Memory.read` takes.
        source: The statement's source there.
        updated: The statement's date there.
        via: How the statement left it: "merge" or "move".
        run: For a merge, the id of the pass.
        origins: The notes that it was in before that one.
    """

    path: str
    version: str
    source: str
    updated: datetime
    via: str
    run: str | None
    origins: tuple["Origin", ...]


@dataclass(frozen=True)
class Provenance:
    """One statement, and where it came from.

    Attributes:
        path: The note that it is in now.
        line: Its first line there.
        text: The statement.
        source: Its source.
        confirmed: Whether a person stated or checked it.
        updated: When it was made.
        version: The first version of this note that held it.
        origins: The notes that it was in before; none where it was written here.
    """

    path: str
    line: int
    text: str
    source: str
    confirmed: bool
    updated: datetime
    version: str
    origins: tuple[Origin, ...]


def merged_home(view: View, path: str) -> str | None:
    """The path of the topic that a note was merged into, through any later merges and moves. None if it was not."""
    with open_history(view.notebook) as history:
        last = history.latest(path)
        was_merged = last is not None and last.verb == "merge" and last.after is None
        if last is None or not was_merged or not load_version(view, history, last, last.before):
            return None
        home = _follow(history, path)
    if home == path:
        return None
    return home if view.find(home) else _topic_naming(view, path)


def _follow(history: History, path: str) -> str:
    passed = set()
    while path not in passed:
        passed.add(path)
        last = history.latest(path)
        if last and last.after is None and last.verb in _CARRYING:
            path = next((entry.path for entry in history.in_commit(last.commit) if entry.after), path)
    return path


def _topic_naming(view: View, path: str) -> str | None:
    """Finds a topic that was renamed by hand, which history cannot follow."""
    for topic in view.readable(view.paths_with("flag", "topic")):
        if any(origin.startswith(f"{path}@") for origin in topic.document.fields.merged_from):
            return topic.path
    return None


def why(view: View, path: str) -> list[Provenance]:
    """The provenance of each statement of a note. For a note that was merged, only of those that it brought."""
    home = path if view.find(path) else merged_home(view, path)
    if not home:
        raise no_such_note(view.shown(path))
    _, document, file_time = view.load(home)
    traced = []
    with open_history(view.notebook) as history:
        first_versions = _first_versions(view, history, home)
        entries = history.of(home)
        for block in document.statements:
            statement = fingerprint(block.text)
            origins = _origins(view, history, entries, statement)
            if home != path and not _passes_through(origins, view.shown(path)):
                continue
            stamp = document.stamp(block, file_time)
            provenance = Provenance(
                path=view.shown(home),
                line=block.line,
                text=block.text,
                source=stamp.source,
                confirmed=stamp.confirmed,
                updated=stamp.at,
                version=first_versions.get(statement, document.version),
                origins=origins,
            )
            traced.append(provenance)
    return traced


def _first_versions(view: View, history: History, path: str) -> dict[int, str]:
    """For each statement's fingerprint, the first version at this path that held it."""
    first: dict[int, str] = {}
    for _, data in history.versions(path):
        if data is None:
            continue
        document = parse(data)
        if view.sees(document):
            for block in document.statements:
                first.setdefault(fingerprint(block.text), document.version)
    return first


def _departures(history: History, entries: list[Entry]) -> Iterator[Entry]:
    """The removals of the notes that these entries of one path took in."""
    for arrival in entries:
        if arrival.after and arrival.verb in _CARRYING:
            yield from (entry for entry in history.in_commit(arrival.commit) if entry.after is None)


def _origins(view: View, history: History, entries: list[Entry], statement: int) -> tuple[Origin, ...]:
    """The notes with this statement that were taken in by these entries of one path."""
    origins = {}
    for left in _departures(history, entries):
        loaded = load_version(view, history, left, left.before)
        block = _block_with(loaded, statement) if loaded else None
        if loaded is None or block is None:
            continue
        stamp = loaded.document.stamp(block, loaded.file_time)
        before_it_left = [entry for entry in history.of(left.path) if entry.seq < left.seq]
        origins[left.path, loaded.document.version] = Origin(
            path=view.shown(left.path),
            version=loaded.document.version,
            source=stamp.source,
            updated=stamp.at,
            via=left.verb,
            run=left.run,
            origins=_origins(view, history, before_it_left, statement),
        )
    return tuple(origins.values())


def _block_with(loaded: Loaded, statement: int) -> Block | None:
    blocks = (*loaded.document.statements, *movable_blocks(loaded.document))
    return next((block for block in blocks if fingerprint(block.text) == statement), None)


def _passes_through(origins: tuple[Origin, ...], path: str) -> bool:
    return any(origin.path == path or _passes_through(origin.origins, path) for origin in origins)
