"""One caller's view of one notebook, for the length of one call. Every note passes its access check."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from notebook_memory.access import DEFAULT_OWNER, may_see
from notebook_memory.errors import InvalidInput, NotebookError, NotFound
from notebook_memory.index.index import Index, Progress
from notebook_memory.index.snapshot import Snapshot
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import same_key
from notebook_memory.notes.passages import Passage
from notebook_memory.recall.results import Hit, Note, Pending
from notebook_memory.settings import Settings
from notebook_memory.store.cache import Place
from notebook_memory.store.files import names_in
from notebook_memory.store.heartbeat import CAUGHT_UP_SECONDS, watchers
from notebook_memory.store.notebook import Notebook, no_such_note
from notebook_memory.store.paths import STATE

REVIEW = f"{STATE}/review/"
_parse_small, _parse_large = lru_cache(maxsize=256)(Document), lru_cache(maxsize=4)(Document)


def parse(data: bytes) -> Document:
    return _parse_small(data) if len(data) < 65_536 else _parse_large(data)


class Loaded(NamedTuple):
    path: str  # inside the notebook
    document: Document
    file_time: datetime


@dataclass
class View:
    notebook: Notebook
    caller: str | None  # None is an operator, who sees everything
    owner: str  # the notebook's
    role: str
    writable: bool
    settings: Settings
    now: datetime
    notices: list[str]
    open_index: Callable[[], Index]
    mount: Place  # of the folder that was opened, where its watchers report
    identity_file: str | None = None
    before_write: Callable[[Note], Any] | None = None
    progress: Progress | None = None

    @cached_property
    def index(self) -> Index:
        return self.open_index()

    @property
    def ownerless(self) -> bool:
        return self.owner == DEFAULT_OWNER and not self.notebook.drive

    def shown(self, path: str) -> str:
        """A path as callers write it."""
        return self.notebook.prefix + path

    @cached_property
    def _watchers(self) -> list[dict[str, Any]]:
        return watchers(self.mount, CAUGHT_UP_SECONDS)

    def watcher_notices(self) -> list[str]:
        """Only those about the drive or this notebook: others would give away another owner's."""
        own = ("events", self.notebook.prefix.rstrip("/") + "/")
        problems = (item for state in self._watchers for item in state.get("problems", {}).items())
        return [problem for subject, problem in problems if subject.rpartition(": ")[2] in own]

    def current(self, *, patient: bool = False) -> Snapshot:
        """The index, with every saved edit in it. Only a patient caller waits for another's large update."""
        watched = any(self.index.folder.path in state.get("current", ()) for state in self._watchers)
        if watched and (snapshot := self.index.folder.load()).manifest:
            return snapshot
        return self.index.refresh(patient=patient, progress=self.progress)

    def snapshot(self) -> Snapshot:
        return self.index.healing(self.current)

    def sees(self, document: Document) -> bool:
        return may_see(document.fields.owners, self.caller, self.owner)

    def load(self, path: str) -> Loaded:
        """A withheld or ignored note looks like one that is not there."""
        data, info = self.notebook.read(path)
        try:
            document = parse(data)
        except InvalidInput as error:
            raise type(error)(f"{self.shown(path)}: {error}") from None
        if not self.sees(document) or self.ignores(path):
            raise no_such_note(self.shown(path))
        return Loaded(path, document, datetime.fromtimestamp(min(max(info.st_mtime, 0), 2e11), UTC))

    @cached_property
    def _ignored(self) -> Callable[[str], bool] | None:
        return self.notebook.ignored()

    def ignores(self, path: str) -> bool:
        return bool(self._ignored and not path.startswith(STATE) and self._ignored(path))

    def find(self, path: str) -> Loaded | None:
        try:
            return self.load(path)
        except NotFound:
            return None

    def readable(self, paths: list[str]) -> Iterator[Loaded]:
        """For paths that the index gave: scans report the files that fail here."""
        for path in paths:
            try:
                yield self.load(path)
            except NotebookError:
                continue

    def expiry(self, loaded: Loaded) -> datetime | None:
        fields = loaded.document.fields
        days = self.settings.retention_days.get(fields.kind or "")
        if fields.expires or not days or fields.pinned:
            return fields.expires
        return min(loaded.document.last_stated(loaded.file_time), datetime(9000, 1, 1, tzinfo=UTC)) + timedelta(days)

    def expired(self, loaded: Loaded) -> bool:
        return (expiry := self.expiry(loaded)) is not None and expiry <= self.now

    def review_files(self) -> list[Loaded]:
        names = names_in(self.notebook.state("review"))
        return list(self.readable([REVIEW + name for name in names if name.endswith(".md")]))

    @cached_property
    def _pending(self) -> dict[str, list[Pending]]:
        waiting: dict[str, list[Pending]] = {}
        for path, document, file_time in self.review_files():
            if document.fields.replaces and document.fields.key:
                stamp = document.stamp(None, file_time)
                text = "(sealed)" if document.fields.sealed else document.body.strip()
                pending = Pending(review_id(path), text, stamp.source, stamp.at)
                waiting.setdefault(same_key(document.fields.key), []).append(pending)
        return waiting

    def reload_pending(self) -> None:
        """After this call has changed the review queue."""
        self.__dict__.pop("_pending", None)

    def pending(self, key: str | None) -> tuple[Pending, ...]:
        return tuple(sorted(self._pending.get(same_key(key), ()), key=lambda one: one.updated)) if key else ()

    def note(self, loaded: Loaded) -> Note:
        path, document, file_time = loaded
        fields, stamp = document.fields, document.stamp(None, file_time)
        notices = [f"{self.shown(path)}:{line}: {message}" for line, message in document.problems]
        body = self._opened(loaded, notices) if fields.sealed else document.body
        return Note(
            self.shown(path), document.version, document.text, body.strip("\n"), document.header.body + 1,
            fields.owners[0] if fields.owners else self.owner, stamp.source, stamp.confirmed, stamp.at,
            document.title(path), fields.author, fields.key, fields.kind, fields.tags, fields.applies_to,
            fields.importance, fields.pinned, self.expiry(loaded), fields.verify, fields.merged_from, fields.sealed,
            self.pending(fields.key), notices,
        )  # fmt: skip

    def _opened(self, loaded: Loaded, notices: list[str]) -> str:
        from notebook_memory.notes.sealing import unseal

        why = "set NOTEBOOK_IDENTITY to your age key file to read it"
        if self.identity_file:
            try:
                with open(os.path.expanduser(self.identity_file), encoding="utf-8-sig", errors="replace") as file:
                    return unseal(loaded.document.body, file.read(1 << 20))
            except InvalidInput as error:
                why = str(error)
            except OSError as error:
                why = f"the identity file cannot be read ({error.strerror}); check NOTEBOOK_IDENTITY"
        notices.append(f"{self.shown(loaded.path)} is sealed; {why}")
        return ""

    def hit(self, loaded: Loaded, passage: Passage, score: float, signals: dict[str, float] | None = None) -> Hit:
        path, document, file_time = loaded
        fields, stamp = document.fields, document.stamp(passage.block, file_time)
        return Hit(
            self.shown(path), passage.line, passage.end_line, passage.text, score,
            fields.owners[0] if fields.owners else self.owner, stamp.source, stamp.confirmed, stamp.at, fields.key,
            document.version, document.title(path), passage.block.headings, fields.kind, fields.tags,
            fields.applies_to, fields.verify, fields.sealed, self.pending(fields.key), signals or {},
        )  # fmt: skip


def review_id(path: str) -> str:
    return path.removeprefix(REVIEW).removesuffix(".md")
