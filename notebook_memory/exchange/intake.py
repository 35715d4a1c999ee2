"""Add many notes at once: none twice, none that was forgotten, and a word on each that is refused."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from notebook_memory.changes import saving
from notebook_memory.changes.arguments import checked_fields, checked_statement, new_stamp
from notebook_memory.errors import InvalidInput, SecretRefused, WriteRefused
from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.fields import same_key
from notebook_memory.notes.header import compose
from notebook_memory.notes.names import file_name
from notebook_memory.reading.view import View
from notebook_memory.store.commits import Commit, commit_in_batches
from notebook_memory.store.history import open_history
from notebook_memory.store.rewrites import forgotten_sources
from notebook_memory.store.swaps import Change


@dataclass
class Imported:
    dry_run: bool
    added: list[str] = field(default_factory=list)
    known: int = 0  # there already, or taken in before and since changed, merged or deleted
    forgotten: int = 0  # from a source that was forgotten
    problems: list[str] = field(default_factory=list)  # each row that could not be taken, and why
    notices: list[str] = field(default_factory=list)
    run: str | None = None  # `undo` takes it


@dataclass(frozen=True)
class Row:
    where: str  # file and line
    text: str
    source: str
    updated: datetime
    confirmed: bool = False
    fields: dict[str, Any] = field(default_factory=dict)
    custom: dict[str, str] = field(default_factory=dict)


class Intake:
    def __init__(self, view: View, report: Imported, verb: str) -> None:
        self.view, self.report, self._verb = view, report, verb
        self.is_forgotten = forgotten_sources(view.notebook)
        view.healing(self._read_index)
        with open_history(view.notebook) as history:
            self._used.update(history.latest_versions())
        self._changes: list[Change] = []

    def _read_index(self) -> None:
        snapshot = self.view.snapshot(patient=True)
        self._keys = {key for key, _ in snapshot.values("key")}
        self._stated = snapshot.fingerprints()
        self._used = set(snapshot.files())

    def is_used(self, path: str) -> bool:
        return path in self._used

    def is_stated(self, text: str) -> bool:
        return fingerprint(text) in self._stated

    def add(self, row: Row, folder: str, path: str | None = None) -> bool:
        """A name comes from the row itself, so a second run finds it in history whatever became of the note."""
        try:
            text, fields = checked_statement(row.text), checked_fields(row.fields, row.custom)
            scope = [fields[name] for name in ("key", "title", "applies_to") if name in fields]
            seed = hashlib.sha256(f"{scope}{text}".encode()).digest()
            path = path or f"{folder}/{file_name(str(fields.get('key') or text), seed)}"
            key = same_key(str(fields.get("key") or ""))
            if self.is_forgotten(row.source):
                self.report.forgotten += 1
            elif self.is_used(path) or (self.is_stated(text) and not scope):
                self.report.known += 1
            elif key in self._keys:
                raise InvalidInput(f'the key "{key}" has a value already; use `remember` to replace it')
            else:
                saving.refuse_secrets(text, "the text")
                stamp = new_stamp(self.view, row.source, confirmed=row.confirmed)._replace(at=row.updated)
                data = compose(saving.provenance(self.view, stamp) | fields, text + "\n").encode()
                self.put(saving.screen(self.view, path, data))
                self._keys |= {key} - {""}
                self._stated.add(fingerprint(text))
                return True
        except (InvalidInput, SecretRefused, WriteRefused) as error:
            self.report.problems.append(f"{row.where}: {error}")
        return False

    def put(self, change: Change) -> None:
        self._used.add(change.path)
        self._changes.append(change)

    def finish(self, run_id: str) -> None:
        view, changes = self.view, self._changes
        if changes and not self.report.dry_run:
            commits = [Commit(self._verb, [change], view.caller, view.now, "", run_id) for change in changes]
            changes = [change for done in commit_in_batches(view.notebook, commits) for change in done]
            saving.reindex(view, [change.path for change in changes])
            self.report.run = run_id
        self.report.added += (view.shown(change.path) for change in changes)


@contextmanager
def taking_in(view: View, report: Imported, verb: str, run_id: str) -> Iterator[Intake]:
    with nullcontext() if report.dry_run else saving.changing(view):
        intake = Intake(view, report, verb)
        yield intake
        intake.finish(run_id)
    report.notices += [notice for notice in view.told if notice not in report.notices]
