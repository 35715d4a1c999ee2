"""Work out a notebook's files and history as they will be without some traces, and then put that on disk."""

import os
import posixpath
from contextlib import suppress
from enum import IntEnum, auto
from typing import NamedTuple

from notebook_memory.changes.conflicts import mark_of
from notebook_memory.changes.references import Successors, cleaned_run_reports, points_at_trace, without_references
from notebook_memory.changes.scrub import Scrubber, Spared
from notebook_memory.changes.traces import Inventory, Traces
from notebook_memory.errors import Conflict
from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.digest import DIGEST_PATH
from notebook_memory.notes.document import Document, version_of
from notebook_memory.notes.links import keys_for, link_key
from notebook_memory.notes.names import file_name, generated_words
from notebook_memory.notes.statements import movable_blocks
from notebook_memory.reading.view import REVIEW, View, parse
from notebook_memory.store.history import chain_of
from notebook_memory.store.paths import STATE
from notebook_memory.store.records import Entry
from notebook_memory.store.rewrites import erase
from notebook_memory.store.swaps import Change


class Loss(NamedTuple):
    """What an erasure does to the present file of one note."""

    path: str
    is_removed: bool
    statements: int  # how many it loses


class _Version(NamedTuple):
    entry: Entry
    data: bytes | None  # None where the entry is a removal


class _Past(NamedTuple):
    """What stays of one path's history."""

    versions: list[_Version]
    is_rewritten: bool  # whether that differs from what is recorded

    @property
    def last_data(self) -> bytes | None:
        """The newest bytes that it has, or None if it has none."""
        return next((version.data for version in reversed(self.versions) if version.data), None)

    def entries_at(self, path: str) -> list[Entry]:
        """Return the entries that store these versions as the history of `path`."""
        return chain_of((entry._replace(path=path), data) for entry, data in self.versions)


class _Turn(IntEnum):
    """The order in which paths are cleaned. A note's own fate comes before that of the files which mention it."""

    NOTE = auto()
    TOPIC = auto()
    DIGEST = auto()
    REVIEW = auto()


class Erasure:
    """The files and history of a notebook as they will be. Make it while the inventory's history is open.

    Nothing is written before `carry_out`, so a dry run can report the same.

    Attributes:
        losses: The notes whose files change.
        renamed: The new path for each old one whose name was made from forgotten text.
        versions: How many versions are dropped from history, or rewritten there.
        review_items: How many files in review change or go.
        out_of_reach: A sentence for each place in the notebook where the text, or a hint of it, is left.
    """

    def __init__(self, inventory: Inventory, traces: Traces) -> None:
        self.losses: list[Loss] = []
        self.renamed: dict[str, str] = {}
        self.versions = 0
        self.review_items = 0
        self.out_of_reach: list[str] = []
        self._view = inventory.view
        self._inventory = inventory
        self._traces = traces
        self._scrubber = Scrubber(traces)
        self._marks = {mark_of(statement) for statement in traces.statements}
        self._dead_links = {key for path in traces.files for key in keys_for(path)}
        self._successors = Successors()
        self._changes: list[Change] = []
        self._new_history: dict[str, list[Entry]] = {}  # by the path whose entries these replace

        for path in sorted(inventory.paths, key=self._turn_of):
            self._clean_path(path)
        self._changes += cleaned_run_reports(self._view.notebook, self._successors)

    def also_write(self, change: Change) -> None:
        """Make this change in the same step, before the others and in place of any other to its path."""
        others = [other for other in self._changes if other.path != change.path]
        self._changes = [change, *others]

    def carry_out(self) -> None:
        """Put it on disk, under `saving.changing`.

        Raises Conflict if an editor saved one of the notes in that moment. All else is erased even then.
        """
        view = self._view
        kept = [entry for entries in self._new_history.values() for entry in entries]
        missed = erase(
            view.notebook, self._changes, paths=self._new_history.keys(), kept=kept, sources=self._traces.sources
        )
        for folder in {posixpath.dirname(path) for path in self._successors.paths}:
            _remove_empty_folders(view, folder)
        if missed:
            raise Conflict(
                f"{view.shown(missed[0].path)} was saved in an editor just then and may hold the text; forget again"
            )

    def _turn_of(self, path: str) -> _Turn:
        if path.startswith(STATE):
            return _Turn.REVIEW
        if path == DIGEST_PATH:
            return _Turn.DIGEST
        if any(entry.verb == "merge" and entry.after for entry in self._inventory.recorded.get(path, ())):
            return _Turn.TOPIC
        current = self._inventory.current(path)
        return _Turn.TOPIC if current and current.fields.merged_from else _Turn.NOTE

    def _clean_path(self, path: str) -> None:
        """Decide what stays of one path's file, of its history and of its name. `data` is None if no file stays."""
        current = self._inventory.current(path)
        spared = self._spared(path, current)
        data = None
        if current and path not in self._traces.files:
            data = self._clean_version(path, current, spared, past=False)
        past = self._clean_history(path, spared)
        if current and data is None:
            past = _ended_by_deletion(past, self._view)

        new_path = self._new_path(path, current, data, past)
        home = new_path or path
        if past.is_rewritten or new_path != path:
            self._new_history[path] = past.entries_at(home)
            self._successors.paths[path] = new_path
        if current:
            if data != current.data:
                self._successors.paths[path] = new_path
            self._change_file(path, current, data, home)

    # The text

    def _spared(self, path: str, current: Document | None) -> Spared:
        """Equal words in another note of a person's, or under another heading, may be about something else."""
        traces = self._traces
        if path in traces.files or path.startswith(STATE) or traces.source:
            return Spared()
        present = _fingerprints(current) if current else set()
        if path in traces.scope:
            return Spared(present - traces.statements.keys(), self._under_other_headings(current))
        if path in traces.related or generated_words(path):
            return Spared(present)  # it keeps what it says today, and only its history is cleaned
        self._point_out_history(path, present)
        return Spared(traces.statements.keys())

    def _under_other_headings(self, current: Document | None) -> set[tuple[int, tuple[str, ...]]]:
        """Where one statement was named, those of its note that stand under other headings than it does."""
        chosen = self._traces.chosen
        if current is None or chosen is None:
            return set()
        others = [block for block in current.statements if block.headings != chosen.headings]
        return {(fingerprint(block.text), block.headings) for block in others}

    def _clean_version(self, path: str, document: Document, spared: Spared, *, past: bool) -> bytes | None:
        """The bytes that may stay of one version, or None if nothing may."""
        if path.startswith(REVIEW) and points_at_trace(document, self._successors, self._marks):
            return None
        data = self._scrubber.scrub(path, document, spared, past=past)
        if data is None:
            return None
        if self._successors.is_empty and not self._traces.statements:
            return data
        scrubbed = document if data is document.data else parse(data)
        return without_references(scrubbed, self._successors)

    # The history

    def _clean_history(self, path: str, spared: Spared) -> _Past:
        """Clean each version of a path. From the first entry that changes on, each is linked to the last one kept."""
        versions: list[_Version] = []
        is_rewritten = False
        for entry, data, document in self._inventory.earlier(path):
            is_dropped = (entry.commit, path) in self._traces.entries
            kept = None if is_dropped else data
            if document and not is_dropped:
                kept = self._clean_version(path, document, spared, past=True)
            cleaned = self._entry_for(entry, kept)
            if is_dropped or cleaned != entry:
                is_rewritten = True
                self._record_rewrite(path, _Version(entry, data), cleaned.after)

            is_emptied = data is not None and kept is None
            if is_dropped or is_emptied:
                continue
            if is_rewritten:
                _link(versions, _Version(cleaned, kept))
            else:
                versions.append(_Version(cleaned, kept))
        return _Past(versions, is_rewritten)

    def _entry_for(self, entry: Entry, kept: bytes | None) -> Entry:
        """The entry as it reads when it holds these bytes, and no longer names a forgotten source."""
        after = None if kept is None else version_of(kept)
        why = "" if self._traces.is_from_source(entry.why) else entry.why
        return entry._replace(after=after, why=why)

    def _record_rewrite(self, path: str, old: _Version, new_version: str | None) -> None:
        self._successors.versions[f"{path}@{old.entry.after}"] = new_version
        if old.data is not None and new_version != old.entry.after:
            self.versions += 1

    # The name

    def _new_path(self, path: str, current: Document | None, data: bytes | None, past: _Past) -> str | None:
        """The path, or a new one if its name was made from forgotten text. None if nothing of the note is left."""
        last = data or past.last_data
        if last is None:
            return None if past.is_rewritten or current else path
        is_untouched = not past.is_rewritten and current is not None and current.data == last
        words = generated_words(path)
        if is_untouched or not words:
            return path
        left = parse(last)
        if not self._scrubber.gives_away(" ".join(words), f"{left.fields.key} {left.body}"):
            return path
        return posixpath.join(posixpath.dirname(path), _name_for(left))

    # The file

    def _change_file(self, path: str, current: Document, data: bytes | None, home: str) -> None:
        """Plan the changes that leave `data` at `home`, or that remove the file if `data` is None."""
        is_note = not path.startswith(STATE)
        if is_note and data is not None:
            self._point_out_hints(path, parse(data), home)
        if data == current.data and home == path:
            return

        if data is not None and home != path:
            self._changes += [Change(home, None, data), Change(path, current.version, None)]
            self.renamed[path] = home
        else:
            self._changes.append(Change(path, current.version, data))
        if is_note:
            self.losses.append(_loss(path, current, data))
            self._point_out_editor_copies(path)
        else:
            self.review_items += 1

    # What is out of reach

    def _point_out_history(self, path: str, present: set[int]) -> None:
        """For a note that is left alone. `present` are the fingerprints of what it says today."""
        earlier: set[int] = set()
        for _, document in self._inventory.versions(path):
            earlier.update(fingerprint(block.text) for block in document.statements)
        if not self._traces.statements.keys().isdisjoint(earlier - present):
            self.out_of_reach.append(f"the history of {self._view.shown(path)} says the same; forget it too")

    def _point_out_hints(self, path: str, left: Document, home: str) -> None:
        shown = self._view.shown(home)
        if any(link_key(link, path) in self._dead_links for link in left.links):
            self.out_of_reach.append(f"{shown} links to a forgotten note by its name; edit that link")
        has_statement = any(fingerprint(block.text) in self._traces.statements for block in left.statements)
        if has_statement or self._scrubber.quotes(left.body):
            self.out_of_reach.append(f"{shown} says the same, from elsewhere; forget it there too")

    def _point_out_editor_copies(self, path: str) -> None:
        folder, name = os.path.split(self._view.notebook.locate(path))
        for copy in (f"{name}~", f".{name}.swp", f"#{name}#", f"{name}.bak", f"{name}.orig"):
            if os.path.lexists(os.path.join(folder, copy)):
                shown = self._view.shown(posixpath.join(posixpath.dirname(path), copy))
                self.out_of_reach.append(f"{shown} is an editor's copy; delete it")


def _fingerprints(document: Document) -> set[int]:
    """Those of every piece that the scrubber could remove."""
    return {fingerprint(block.text) for block in (*document.statements, *movable_blocks(document), *document.rows)}


def _link(versions: list[_Version], version: _Version) -> None:
    """Add a version as the step after the last one, unless cleaning has made the two the same."""
    previous = versions[-1].entry.after if versions else None
    if version.entry.after != previous:
        versions.append(_Version(version.entry._replace(before=previous), version.data))


def _ended_by_deletion(past: _Past, view: View) -> _Past:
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
    return _Past([*past.versions, _Version(deletion, data=None)], is_rewritten=True)


def _name_for(left: Document) -> str:
    first_statement = next((block.text for block in left.statements), "note")
    return file_name(left.fields.key or left.fields.title or first_statement)


def _loss(path: str, current: Document, data: bytes | None) -> Loss:
    left = len(parse(data).statements) if data else 0
    return Loss(path, is_removed=data is None, statements=len(current.statements) - left)


def _remove_empty_folders(view: View, folder: str) -> None:
    """Remove this folder and those above it, as far as they are empty. A folder's name may give the text away too."""
    while folder and not folder.startswith(STATE):
        with suppress(OSError):  # it holds something else
            os.rmdir(os.path.join(view.notebook.root, folder))
        folder = posixpath.dirname(folder)
