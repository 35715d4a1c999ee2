"""Work out what a request to forget covers: which notes, versions and statements."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from notebook_memory.errors import InvalidInput, NotebookError
from notebook_memory.notes.blocks import Block, canonical, fingerprint
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import UNKNOWN_SOURCE, same_key
from notebook_memory.notes.statements import merge_units
from notebook_memory.recall.view import REVIEW, View, parse
from notebook_memory.store.files import names_in
from notebook_memory.store.history import History
from notebook_memory.store.notebook import no_such_note
from notebook_memory.store.records import DamagedRecord, Entry
from notebook_memory.store.scan import scan


@dataclass
class Doomed:
    files: set[str] = field(default_factory=set)  # removed whole
    entries: set[tuple[str, str]] = field(default_factory=set)  # commit and path: dropped from history whole
    statements: dict[int, str] = field(default_factory=dict)  # by fingerprint; taken out of all history
    scope: set[str] = field(default_factory=set)  # the present notes that those are taken out of
    variants_in: set[str] = field(default_factory=set)  # paths whose history loses earlier wordings too
    source: str | None = None
    unstamped: dict[str, set[int]] = field(default_factory=dict)  # by path: text that came from `source`
    sources: set[str] = field(default_factory=set)  # never to be ingested again

    def add(self, document: Document, blocks: list[Block]) -> None:
        for block in blocks:
            self.statements[fingerprint(block.text)] = canonical(block.text)
            self.sources.update([stamp.source for stamp in block.stamps] or [document.fields.source or ""])
        self.sources -= {"", UNKNOWN_SOURCE}

    def is_from_source(self, source: str | None) -> bool:
        """`chat/42` covers `chat/42#3`."""
        return bool(self.source and source and (source == self.source or source.startswith(self.source + "#")))


class Holdings:
    """All that a notebook holds, now and in history, as far as the caller may see it."""

    def __init__(self, view: View, history: History) -> None:
        self.view = view
        self.history = history
        self.recorded = history.by_path()
        self.out_of_reach = history.problems()
        files, skipped = scan(view.notebook)
        review = [REVIEW + name for name in names_in(view.notebook.state("review")) if name.endswith(".md")]
        review += [f"{REVIEW}dismissed/{name}" for name in names_in(view.notebook.state("review", "dismissed"))]
        self.present = {*files, *review}
        self.out_of_reach += [f"{view.shown(path)}: {why}" for path, why in skipped]
        self.paths = sorted(self.present | self.recorded.keys())

    def current(self, path: str) -> Document | None:
        try:
            loaded = self.view.find(path) if path in self.present else None
        except NotebookError as error:
            self.out_of_reach.append(str(error))
            return None
        return loaded.document if loaded else None

    def earlier(self, path: str) -> Iterator[tuple[Entry, bytes | None, Document | None]]:
        """A version that cannot be read cannot be shown to be clean, and comes with no bytes."""
        whole = 0
        try:
            for entry, data in self.history.versions(path):
                whole += 1
                yield entry, data, None if data is None else self._visible(data)
        except DamagedRecord:
            yield from ((entry._replace(after=None), None, None) for entry in self.recorded[path][whole:])

    def _visible(self, data: bytes) -> Document | None:
        try:
            document = parse(data)
        except InvalidInput:
            return None
        return document if self.view.sees(document) else None

    def versions(self, path: str) -> Iterator[tuple[Entry | None, Document]]:
        yield from ((entry, document) for entry, _, document in self.earlier(path) if document)
        if current := self.current(path):
            yield None, current

    def lives(self, path: str) -> list[list[Entry]]:
        """A path's entries, cut wherever its note was removed: what comes after is another note."""
        lives: list[list[Entry]] = [[]]
        for entry in self.recorded.get(path, ()):
            lives[-1].append(entry)
            if entry.after is None:
                lives.append([])
        return [life for life in lives if life]

    def former_lives(self, life: list[Entry], *, merged: bool = False) -> Iterator[list[Entry]]:
        """The same note under the names that it had before; with `merged`, also the notes that went into it."""
        left: list[tuple[str, str | None, str | None]]
        for entry in life:
            if entry.after and (entry.verb == "move" or (merged and entry.verb == "merge")):
                left = [(one.path, one.commit, None) for one in self.history.in_commit(entry.commit) if not one.after]
            elif entry.verb == "seen" and entry is life[0]:  # renamed by hand
                left = [(path, None, entry.after) for path in self.recorded if path != entry.path]
            else:
                continue
            for path, commit, version in left:
                if version and all(one.after != version for one in self.recorded[path]):
                    continue
                for former in self.lives(path):
                    last = former[-1]
                    by_hand = version and last.verb == "seen" and last.before == version and former[0].seq < entry.seq
                    if last.after is None and (last.commit == commit or by_hand):
                        yield former
                        yield from self.former_lives(former, merged=merged)

    def later_homes(self, path: str) -> set[str]:
        homes: set[str] = set()
        waiting = [path]
        while waiting:
            for entry in self.recorded.get(waiting.pop(), ()):
                if entry.after is None and entry.verb in ("move", "merge"):
                    found = {one.path for one in self.history.in_commit(entry.commit) if one.after} - homes
                    homes |= found
                    waiting += found
        return homes


def _every_block(document: Document) -> list[Block]:
    return [*document.statements, *merge_units(document)]


def by_path(held: Holdings, path: str, doomed: Doomed) -> None:
    current, lives = held.current(path), held.lives(path)
    if path in held.present and not current:
        held.view.load(path)
    if current:
        # What once had this name and lives on elsewhere is another note, unless that step was undone.
        following = [*(life[0].verb for life in lives[1:]), ""]
        lives = [
            life
            for life, after in zip(lives, following, strict=False)
            if life[-1].after or life[-1].verb not in ("move", "merge") or after in ("undo", "restore")
        ]
        doomed.files.add(path)
        doomed.add(current, _every_block(current))
    lives += [former for life in lives for former in held.former_lives(life, merged=bool(current))]
    entries = {(entry.commit, entry.path) for life in lives for entry in life}
    found = bool(current)
    for name in {name for _, name in entries}:
        for entry, data, document in held.earlier(name):
            if (entry.commit, name) in entries and (document or data is None):
                doomed.entries.add((entry.commit, name))
                if document:
                    doomed.add(document, _every_block(document))
                    found = True
    if not found:
        raise no_such_note(held.view.shown(path))
    if not current or any(life[-1].verb == "merge" and not life[-1].after for life in lives if life[0].path == path):
        doomed.scope |= held.later_homes(path)


def by_line(held: Holdings, path: str, document: Document, block: Block, doomed: Doomed) -> None:
    doomed.add(document, [block])
    doomed.scope.add(path)
    formers = (former for life in held.lives(path) for former in held.former_lives(life, merged=True))
    doomed.variants_in |= {path, *held.later_homes(path), *(former[0].path for former in formers)}


def by_key(key: str, held: Holdings, doomed: Doomed) -> None:
    def has_key(document: Document | None) -> bool:
        return bool(document and same_key(document.fields.key or "") == same_key(key))

    for path in held.paths:
        if versions := [(entry, document) for entry, document in held.versions(path) if has_key(document)]:
            if path not in held.present or has_key(held.current(path)):
                by_path(held, path, doomed)
            for entry, document in versions:
                doomed.add(document, _every_block(document))
                doomed.entries |= {(entry.commit, path)} if entry else set()


def by_source(source: str, held: Holdings, doomed: Doomed) -> None:
    doomed.source = source
    for path in held.paths:
        seen: set[int] = set()
        last = None
        for entry, document in held.versions(path):
            if document.version == last:
                continue
            last, by_header = document.version, doomed.is_from_source(document.fields.source)
            for block in document.blocks:
                statement = fingerprint(block.text)
                # An edit puts its source in the header, but brought only what was not there before.
                brought = statement not in seen or not entry or entry.verb not in ("edit", "write")
                if by_header and brought and not block.stamps:
                    doomed.unstamped.setdefault(path, set()).add(statement)
                if statement in doomed.unstamped.get(path, ()) or any(
                    doomed.is_from_source(s.source) for s in block.stamps
                ):
                    doomed.statements[statement] = canonical(block.text)
                seen.add(statement)
    doomed.sources = {source}


def everything(held: Holdings, doomed: Doomed) -> None:
    for path in held.paths:
        if held.current(path):
            doomed.files.add(path)
        for entry, data, document in held.earlier(path):
            if document or data is None:
                doomed.entries.add((entry.commit, path))
        for _, document in held.versions(path):
            doomed.add(document, document.statements)
