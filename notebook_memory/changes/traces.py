"""Work out what a request to forget covers: which notes, versions and statements."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf

from notebook_memory.errors import InvalidInput, NotebookError
from notebook_memory.index.words import STOP_WORDS
from notebook_memory.notes.blocks import Block, canonical, fingerprint
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import UNKNOWN_SOURCE, same_key
from notebook_memory.notes.names import name_words
from notebook_memory.notes.statements import movable_blocks
from notebook_memory.reading.view import REVIEW, View, parse
from notebook_memory.store.files import names_in
from notebook_memory.store.history import History
from notebook_memory.store.notebook import no_such_note
from notebook_memory.store.records import DamagedRecord, Entry
from notebook_memory.store.scan import scan

MOVED_IN = "from another notebook"


@dataclass
class Traces:
    """All that one forget covers. The functions of this module fill it in, and an `Erasure` acts on it."""

    files: set[str] = field(default_factory=set)  # removed whole
    entries: set[tuple[str, str]] = field(default_factory=set)  # commit and path: dropped from history whole
    statements: dict[int, str] = field(default_factory=dict)  # by fingerprint; taken out of all history
    scope: set[str] = field(default_factory=set)  # the present notes that those are taken out of
    variants_in: set[str] = field(default_factory=set)  # paths whose history loses earlier wordings too
    related: set[str] = field(default_factory=set)  # paths that held the same statements, not merely equal ones
    chosen: Block | None = None  # where one statement was named
    source: str | None = None
    unstamped: dict[str, set[int]] = field(default_factory=dict)  # by path: text that came from `source`
    sources: set[str] = field(default_factory=set)  # never to be ingested again

    def add(self, document: Document, blocks: list[Block]) -> None:
        """Cover these statements of a document, and keep their sources from being ingested again."""
        for block in blocks:
            self.statements[fingerprint(block.text)] = canonical(block.text)
            self.sources.update([stamp.source for stamp in block.stamps] or [document.fields.source or ""])
        self.sources -= {"", UNKNOWN_SOURCE}

    def is_from_source(self, source: str | None) -> bool:
        """Tell whether this is the source that is being forgotten. `chat/42` covers `chat/42#3`."""
        return bool(self.source and source and (source == self.source or source.startswith(self.source + "#")))


class Inventory:
    """All that a notebook holds, now and in history, as far as the caller may see it.

    Attributes:
        recorded: The entries in history, by path and oldest first.
        present: The paths that have a file, those in review included.
        paths: Every path that is present or recorded, sorted.
        out_of_reach: A sentence for each thing that could not be read or traced. The same one may be there twice.
    """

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
        """Return the note at a path, or None. One that cannot be read is added to `out_of_reach`."""
        try:
            loaded = self.view.find(path) if path in self.present else None
        except NotebookError as error:
            self.out_of_reach.append(str(error))
            return None
        return loaded.document if loaded else None

    def earlier(self, path: str) -> Iterator[tuple[Entry, bytes | None, Document | None]]:
        """Yield a path's entries, oldest first, each with its bytes and, if the caller may see it, its document.

        A version that cannot be read cannot be shown to be clean, and comes with no bytes, as a removal does.
        """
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
        """Yield the versions of a path that the caller may see, oldest first. The present file comes with no entry."""
        yield from ((entry, document) for entry, _, document in self.earlier(path) if document)
        if current := self.current(path):
            yield None, current

    def lifetimes(self, path: str) -> list[list[Entry]]:
        """Return a path's entries, cut wherever its note was removed: what comes after is another note."""
        lifetimes: list[list[Entry]] = [[]]
        for entry in self.recorded.get(path, ()):
            lifetimes[-1].append(entry)
            if entry.after is None:
                lifetimes.append([])
        return [lifetime for lifetime in lifetimes if lifetime]

    def former_lifetimes(self, path: str, lifetime: list[Entry], *, merged: bool = False) -> Iterator[list[Entry]]:
        """Yield the same note's lifetimes under earlier names; with `merged`, also of the notes that went into it."""
        formers = []
        for entry in lifetime:
            if entry.after and (entry.verb == "move" or (merged and entry.verb == "merge")):
                left = (one.path for one in self.history.in_commit(entry.commit) if not one.after)
                formers += [old for name in left for old in self.lifetimes(name) if old[-1].commit == entry.commit]
        if not lifetime or lifetime[0].verb == "seen":
            formers += self._renamed_by_hand(path, lifetime[0].seq if lifetime else None)
        for former in formers:
            yield former
            yield from self.former_lifetimes(former[0].path, former, merged=merged)

    def _renamed_by_hand(self, path: str, seen_at: int | None) -> Iterator[list[Entry]]:
        """Notes that vanished as this one appeared, and whose statements are mostly in it."""
        first = next((_prints(document) for _, document in self.versions(path)), set())
        for other, (*_, last) in self.recorded.items():
            vanished = last.after is not None or (last.verb == "seen" and last.seq == seen_at)
            if (
                other not in self.present
                and other != path
                and vanished
                and self.lifetimes(other)[-1][0].seq < (seen_at or inf)
            ):
                old = [_prints(document) for _, document in self.versions(other)][-1:]
                if old and old[0] and 2 * len(old[0] & first) >= len(old[0]):
                    yield self.lifetimes(other)[-1]

    def later_homes(self, path: str) -> set[str]:
        """Return every path that this one's text went on to, through any number of moves and merges."""
        homes: set[str] = set()
        waiting = [path]
        while waiting:
            for entry in self.recorded.get(waiting.pop(), ()):
                if entry.after is None and entry.verb in ("move", "merge"):
                    found = {one.path for one in self.history.in_commit(entry.commit) if one.after} - homes
                    homes |= found
                    waiting += found
        topics = (
            name
            for name in self.present
            if name not in homes and (now := self.current(name)) and now.fields.merged_from
        )
        return homes | {name for name in topics if _merged_from(self.current(name), {path, *homes})}


def _merged_from(topic: Document | None, paths: set[str]) -> bool:
    return bool(topic and any(origin.rpartition("@")[0] in paths for origin in topic.fields.merged_from))


def _prints(document: Document) -> set[int]:
    return {fingerprint(block.text) for block in document.statements}


def _rewordings(old: Document, new: Document, traced: Container[int]) -> list[Block]:
    """The statements of `new` that took the place of a traced one of `old`, in mostly the same words."""
    before, after = _prints(old), _prints(new)
    gone = [
        set(name_words(block.text)) - STOP_WORDS
        for block in old.statements
        if (statement := fingerprint(block.text)) in traced and statement not in after
    ]
    come = (
        (b, set(name_words(b.text)) - STOP_WORDS) for b in new.statements if gone and fingerprint(b.text) not in before
    )
    return [
        block for block, words in come if any(2 * len(words & other) > len(words | other) - 1 for other in gone[:200])
    ]


def _every_block(document: Document) -> list[Block]:
    return [*document.statements, *movable_blocks(document)]


def by_path(inventory: Inventory, path: str, traces: Traces) -> None:
    """Cover a whole note with its history, also under the names that it had before.

    If the note was moved or merged away, its statements are covered where they went.
    Raises NotFound if the caller can see neither a file nor a version of it.
    """
    current, lifetimes = inventory.current(path), inventory.lifetimes(path)
    if path in inventory.present and not current:
        inventory.view.load(path)
    lives_on = not current and (not lifetimes or lifetimes[-1][-1].verb in ("move", "merge"))
    if not lives_on:
        # What once had this name and lives on elsewhere is another note, unless that step was undone.
        following = [*(lifetime[0].verb for lifetime in lifetimes[1:]), ""]
        lifetimes = [
            lifetime
            for lifetime, after in zip(lifetimes, following, strict=False)
            if lifetime[-1].after or lifetime[-1].verb not in ("move", "merge") or after in ("undo", "restore")
        ]
    if current:
        traces.files.add(path)
        traces.add(current, _every_block(current))
    if any(entry.why == MOVED_IN for lifetime in lifetimes for entry in lifetime):
        inventory.out_of_reach.append(
            f"{inventory.view.shown(path)} came {MOVED_IN}, whose history has it; forget its old path too"
        )
    lifetimes += [
        former
        for lifetime in lifetimes or [[]]
        for former in inventory.former_lifetimes(path, lifetime, merged=not lives_on)
    ]
    entries = {(entry.commit, entry.path) for lifetime in lifetimes for entry in lifetime}
    found = bool(current)
    for name in {name for _, name in entries}:
        for entry, data, document in inventory.earlier(name):
            if (entry.commit, name) in entries and (document or data is None):
                traces.entries.add((entry.commit, name))
                if document:
                    traces.add(document, _every_block(document))
                    found = True
    if not found:
        raise no_such_note(inventory.view.shown(path))
    traces.related |= {name for _, name in entries}
    if lives_on:
        traces.scope |= inventory.later_homes(path)
    traces.related |= (
        inventory.later_homes(path) if any(lifetime[-1].verb in ("merge", "move") for lifetime in lifetimes) else set()
    )
    for home in traces.scope:
        for (_, old), (_, new) in pairwise(inventory.versions(home)):
            traces.add(new, _rewordings(old, new, traces.statements))


def by_line(inventory: Inventory, path: str, document: Document, block: Block, traces: Traces) -> None:
    """Cover one statement of a note, and its earlier wordings in the history of every path that the note has had."""
    traces.add(document, [block])
    traces.scope.add(path)
    traces.chosen = block
    formers = (
        former
        for lifetime in inventory.lifetimes(path) or [[]]
        for former in inventory.former_lifetimes(path, lifetime, merged=True)
    )
    traces.variants_in |= {path, *inventory.later_homes(path), *(former[0].path for former in formers)}
    traces.related |= traces.variants_in


def by_key(key: str, inventory: Inventory, traces: Traces) -> None:
    """Cover every version that has this key. A note goes whole, unless its file is there and no longer has the key."""

    def has_key(document: Document | None) -> bool:
        return bool(document and same_key(document.fields.key or "") == same_key(key))

    for path in inventory.paths:
        if versions := [(entry, document) for entry, document in inventory.versions(path) if has_key(document)]:
            if path not in inventory.present or has_key(inventory.current(path)):
                by_path(inventory, path, traces)
            for entry, document in versions:
                traces.add(document, _every_block(document))
                traces.entries |= {(entry.commit, path)} if entry else set()


def by_source(source: str, inventory: Inventory, traces: Traces) -> None:
    """Cover every statement that came from a source, in all notes and versions.

    Unstamped text is from the source that the header named when that text first appeared.
    """
    traces.source = source
    inherited: list[tuple[str, int, bool]] = []  # text that came with a note from another path, and the header's word
    credited: dict[int, bool] = {}
    for path in inventory.paths:
        own: set[int] = set()
        old: Document | None = None
        for entry, new in inventory.versions(path):
            by_header, verb = traces.is_from_source(new.fields.source), entry.verb if entry else "seen"
            before = {fingerprint(block.text) for block in old.blocks} if old else set()
            reworded = _rewordings(old, new, own) if old and verb != "remember" else []
            is_other = old is not None and old.fields.source != new.fields.source
            relabelled = is_other and verb in ("seen", "remember", "accept")
            for block in new.blocks:
                statement = fingerprint(block.text)
                if any(traces.is_from_source(stamp.source) for stamp in block.stamps):
                    traces.statements[statement] = canonical(block.text)
                elif block.stamps or (statement in before and not relabelled):
                    continue
                elif verb in ("move", "undo", "restore") or (verb == "seen" and not old):
                    inherited.append((path, statement, by_header))
                    own |= {statement} if by_header and verb == "seen" else set()
                else:
                    typed_in = verb == "seen" and not relabelled
                    is_ours = (by_header and not typed_in) or block in reworded
                    credited[statement] = credited.get(statement, False) or is_ours
                    own |= {statement} if is_ours else set()
                    if typed_in and by_header and not is_ours:
                        inventory.out_of_reach.append(
                            f"text that was typed into {inventory.view.shown(path)} by hand, which stays"
                        )
            old = new
        traces.unstamped[path] = own
        if old and old.fields.sealed and path in inventory.present:
            if traces.is_from_source(old.fields.source):
                by_path(inventory, path, traces)
            else:
                inventory.out_of_reach.append(
                    f"{inventory.view.shown(path)} is sealed, so its statements' sources cannot be read"
                )
    for path, statement, by_header in inherited:
        (traces.unstamped[path].add if credited.get(statement, by_header) else traces.unstamped[path].discard)(
            statement
        )
    for path in (path for path, own in traces.unstamped.items() if own):
        blocks = (
            (fingerprint(block.text), block) for _, document in inventory.versions(path) for block in document.blocks
        )
        traces.statements |= {key: canonical(block.text) for key, block in blocks if key in traces.unstamped[path]}
    traces.sources = {source}


def everything(inventory: Inventory, traces: Traces) -> None:
    """Cover every file and version that the caller may see."""
    for path in inventory.paths:
        if inventory.current(path):
            traces.files.add(path)
        for entry, data, document in inventory.earlier(path):
            if document or data is None:
                traces.entries.add((entry.commit, path))
        for _, document in inventory.versions(path):
            traces.add(document, document.statements)
