"""Forget: remove every trace of notes or statements, in one step that a crash cannot leave half done."""

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial

from notebook_memory.access import same_name
from notebook_memory.changes import saving
from notebook_memory.changes.editing import statement_at
from notebook_memory.changes.scrub import Scrubber, Spared, without_references
from notebook_memory.changes.traces import Inventory, Traces, by_key, by_line, by_path, by_source, everything
from notebook_memory.errors import Conflict
from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.document import Document, version_of
from notebook_memory.notes.links import keys_for, link_key
from notebook_memory.notes.names import file_name, generated_words
from notebook_memory.notes.statements import movable_blocks
from notebook_memory.reading.lookup import list_notes
from notebook_memory.reading.view import REVIEW, View, parse
from notebook_memory.store.config import in_git
from notebook_memory.store.files import names_in
from notebook_memory.store.history import chain_of, open_history
from notebook_memory.store.paths import STATE
from notebook_memory.store.records import Entry
from notebook_memory.store.rewrites import erase
from notebook_memory.store.swaps import Change

Target = Callable[[Inventory, Traces], None]


@dataclass
class Forgotten:
    dry_run: bool
    removed: list[str] = field(default_factory=list)  # whole notes
    changed: list[str] = field(default_factory=list)  # notes that lost statements
    renamed: dict[str, str] = field(default_factory=dict)  # where the name was made from forgotten text
    statements: int = 0
    versions: int = 0  # dropped from history, or rewritten there
    review_items: int = 0
    out_of_reach: list[str] = field(default_factory=list)


class Erasure:
    """The files and history of a notebook as they will be."""

    def __init__(self, held: Inventory, doomed: Traces, report: Forgotten) -> None:
        self._held, self._doomed, self._report = held, doomed, report
        self._scrubber = Scrubber(doomed)
        self._moved: dict[str, str | None] = {}
        self._marks = {f"{statement:016x}" for statement in doomed.statements}
        self._dead_links = {key for path in doomed.files for key in keys_for(path)}
        self.changes: list[Change] = []
        self.history: dict[str, list[Entry]] = {}
        # A note's own fate comes before that of the files which mention it.
        for path in sorted(held.paths, key=self._mentions_others):
            self._take(path)
        self._clean_reports()

    def _mentions_others(self, path: str) -> int:
        if path.startswith(STATE) or path == "MEMORY.md":
            return 2 + path.startswith(STATE)
        return any(entry.verb == "merge" and entry.after for entry in self._held.recorded.get(path, ())) or bool(
            (current := self._held.current(path)) and current.fields.merged_from
        )

    def _clean(self, path: str, document: Document, spared: Spared, past: bool) -> bytes | None:
        if path.startswith(REVIEW):
            named = [document.fields.replaces or "", *document.text.split("\n")]
            if any(self._points_at_trace(line) for line in named):
                return None
        data = self._scrubber.scrub(path, document, spared, past=past)
        if data is None or not (self._moved or self._doomed.statements):
            return data
        return without_references(document if data is document.data else parse(data), self._moved)

    def _points_at_trace(self, line: str) -> bool:
        line = line.strip().removeprefix("- ").strip('"')
        return line[-16:] in self._marks or (len(line) > 17 and line[:-17] in self._moved)

    def _spared(self, path: str, current: Document | None) -> Spared:
        """Equal words in another note of a person's, or under another heading, may be about something else."""
        doomed = self._doomed
        if path in doomed.files or path.startswith(STATE) or doomed.source:
            return set()
        blocks = [*current.statements, *movable_blocks(current), *current.rows] if current else []
        own = {fingerprint(block.text) for block in blocks}
        if path in doomed.scope:
            chosen = doomed.chosen
            others = (b for b in current.statements if b.headings != chosen.headings) if current and chosen else ()
            return {*(own - doomed.statements.keys()), *((fingerprint(b.text), b.headings) for b in others)}
        if path in doomed.related or generated_words(path):
            return {*own}
        earlier = {fingerprint(block.text) for _, old in self._held.versions(path) for block in old.statements}
        if not doomed.statements.keys().isdisjoint(earlier - own):
            self._report.out_of_reach.append(
                f"the history of {self._held.view.shown(path)} says the same; forget it too"
            )
        return {*doomed.statements}

    def _take(self, path: str) -> None:
        doomed, current = self._doomed, self._held.current(path)
        spared = self._spared(path, current)
        data = None if not current or path in doomed.files else self._clean(path, current, spared, False)
        versions = list(self._versions(path, spared))
        if current and data is None and versions and versions[-1][1] is not None:
            # An earlier value from elsewhere stays restorable, as that of a deleted note.
            end = versions[-1][0]
            removal = end._replace(
                commit=f"{end.commit}-x", seq=end.seq + 1, verb="delete", before=end.after, after=None
            )
            versions.append((removal._replace(at=self._held.view.now.isoformat(), why="", run=None), None))
            self.history[path] = []
        last = data or next((kept for _, kept in reversed(versions) if kept), None)
        name = self._name(path, last)
        if name != path or path in self.history or (current and data != current.data):
            self._moved[path] = name
        if path in self.history or name != path:
            self.history[path] = chain_of((entry._replace(path=name or path), kept) for entry, kept in versions)
        if current:
            self._change_file(path, current, data, name or path)

    def _versions(self, path: str, spared: Spared) -> Iterator[tuple[Entry, bytes | None]]:
        previous = None
        for entry, data, document in self._held.earlier(path):
            dropped = (entry.commit, path) in self._doomed.entries
            kept = self._clean(path, document, spared, True) if document and not dropped else data
            after = None if kept is None or dropped else version_of(kept)
            why = "" if self._doomed.is_from_source(entry.why) else entry.why
            if dropped or after != entry.after or why != entry.why:
                self.history[path] = []
                self._report.versions += data is not None and after != entry.after
                self._moved[f"{path}@{entry.after}"] = after and f"{path}@{after}"
            emptied = data is not None and after is None
            if not (dropped or emptied or (after == previous and path in self.history)):
                yield (
                    entry._replace(before=previous if path in self.history else entry.before, after=after, why=why),
                    kept,
                )
                previous = after

    def _name(self, path: str, last: bytes | None) -> str | None:
        """None where nothing of the note is left."""
        if last is None:
            return None if path in self.history or self._held.current(path) else path
        words = generated_words(path)
        document = parse(last) if words else None
        if not document or not self._scrubber.gives_away(
            " ".join(words or ()), f"{document.fields.key} {document.body}"
        ):
            return path
        if path not in self.history and (current := self._held.current(path)) and current.data == last:
            return path
        rest = document.fields.key or document.fields.title or next((b.text for b in document.statements), "note")
        return posixpath.join(posixpath.dirname(path), file_name(rest))

    def _change_file(self, path: str, current: Document, data: bytes | None, name: str) -> None:
        view, report = self._held.view, self._report
        if data is not None and not path.startswith(STATE):
            left = parse(data)
            if any(link_key(link, path) in self._dead_links for link in left.links):
                report.out_of_reach.append(f"{view.shown(name)} links to a forgotten note by its name; edit that link")
            if self._scrubber.quotes(left.body) or any(
                fingerprint(b.text) in self._doomed.statements for b in left.statements
            ):
                report.out_of_reach.append(f"{view.shown(name)} says the same, from elsewhere; forget it there too")
        if data == current.data and name == path:
            return
        if data is not None and name != path:
            self.changes += [Change(name, None, data), Change(path, current.version, None)]
            report.renamed[view.shown(path)] = view.shown(name)
        else:
            self.changes.append(Change(path, current.version, data))
        if path.startswith(STATE):
            report.review_items += 1
            return
        (report.removed if data is None else report.changed).append(view.shown(path))
        report.statements += len(current.statements) - (len(parse(data).statements) if data else 0)
        folder, base = os.path.split(view.notebook.locate(path))
        copies = (copy for copy in (f"{base}~", f".{base}.swp", f"#{base}#", f"{base}.bak", f"{base}.orig"))
        for copy in filter(lambda copy: os.path.lexists(os.path.join(folder, copy)), copies):
            report.out_of_reach.append(
                f"{view.shown(posixpath.join(posixpath.dirname(path), copy))} is an editor's copy; delete it"
            )

    def _clean_reports(self) -> None:
        notebook = self._held.view.notebook
        for name in names_in(notebook.state("runs")):
            if name.endswith(".md") and (data := notebook.bytes_at(path := f"{STATE}/runs/{name}")):
                lines = data.decode(errors="replace").splitlines(keepends=True)
                kept = "".join(line for line in lines if self._moved.keys().isdisjoint(line.split("`"))).encode()
                self.changes += [Change(path, version_of(data), kept)] * (kept != data)

    def carry_out(self) -> None:
        view = self._held.view
        kept = [entry for entries in self.history.values() for entry in entries]
        missed = erase(view.notebook, self.changes, self.history.keys(), kept, self._doomed.sources)
        for folder in {posixpath.dirname(path) for path in self._moved}:
            while folder and not folder.startswith(STATE):
                with suppress(OSError):  # it holds something else
                    os.rmdir(os.path.join(view.notebook.root, folder))
                folder = posixpath.dirname(folder)
        if missed:
            raise Conflict(
                f"{view.shown(missed[0].path)} was saved in an editor just then and may hold the text; forget again"
            )


def _note_or_line(path: str, line: int | None, expect: str | None, held: Inventory, doomed: Traces) -> None:
    if line is None and expect is None:
        return by_path(held, path, doomed)
    loaded = saving.expecting(held.view, path, expect)
    if line is None:
        return by_path(held, path, doomed)
    return by_line(held, path, loaded.document, statement_at(held.view, loaded, line), doomed)


def forget_path(view: View, path: str, *, line: int | None, expect: str | None, dry_run: bool) -> Forgotten:
    """Forget a note, or the statement on one of its lines."""
    return _forget(view, partial(_note_or_line, path, line, expect), dry_run)


def forget_key(view: View, key: str, *, dry_run: bool) -> Forgotten:
    """Forget every value that a key has had."""
    return _forget(view, partial(by_key, key), dry_run)


def forget_source(view: View, source: str, *, others: Sequence[View], dry_run: bool) -> Forgotten:
    """Forget all that came from a source. What the caller's other notebooks have of it is only pointed out."""
    report = _forget(view, partial(by_source, source), dry_run)
    if view.caller:
        report.out_of_reach += _left_in_shared(others, view.caller, source)
    return report


def forget_everything(view: View, *, others: Sequence[View], dry_run: bool) -> Forgotten:
    """Forget a whole notebook. What the caller wrote in their other notebooks is only pointed out."""
    report = _forget(view, everything, dry_run)
    if view.caller:
        report.out_of_reach += _left_in_shared(others, view.caller, None)
    if not dry_run:
        report.out_of_reach += _other_files(view)
    return report


def _forget(view: View, target: Target, dry_run: bool) -> Forgotten:
    saving.check_writable(view)
    report = Forgotten(dry_run)
    with nullcontext() if report.dry_run else saving.changing(view):
        with open_history(view.notebook) as history:
            held, doomed = Inventory(view, history), Traces()
            target(held, doomed)
            erasure = Erasure(held, doomed, report)
        report.out_of_reach += dict.fromkeys(held.out_of_reach)
        if not report.dry_run:
            erasure.carry_out()
    if in_git(view.notebook.root):
        report.out_of_reach.append("git history, which keeps what was committed; rewrite it with git filter-repo")
    else:
        report.out_of_reach.append("git history, if these notes were ever committed elsewhere")
    report.out_of_reach.append("snapshots and backups of the drive; another machine's cache, until it is next used")
    return report


def _left_in_shared(views: Sequence[View], caller: str, source: str | None) -> list[str]:
    """What the owner wrote in shared notebooks belongs to the group, and is only pointed out."""
    doomed = Traces(source=source)
    return [
        f"{note.path} is in a shared notebook; forget it by its path"
        for note in list_notes(views, "")
        if (
            doomed.is_from_source(note.source) or f" {source}" in note.body
            if source
            else same_name(note.author or note.owner, caller)
        )
    ]


def _other_files(view: View) -> list[str]:
    """After everything was forgotten: what is in the folder and is not one of the caller's notes."""
    count = 0
    for _, folders, files in os.walk(view.notebook.root):
        folders[:] = [name for name in folders if name not in (STATE, ".git")]
        count += len(files)
    return [
        f"{count} other files in {view.notebook.label} (attachments, ignored or withheld notes); delete the folder"
    ] * bool(count)
