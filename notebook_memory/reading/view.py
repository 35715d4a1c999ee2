"""One caller's view of one notebook, for the length of one call. Every note passes its access check here."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

from notebook_memory.access import DEFAULT_OWNER, may_see
from notebook_memory.errors import InvalidInput, LeftToCaller, NotebookError, NotFound
from notebook_memory.index.columns import Facet
from notebook_memory.index.index import Index, Refreshed
from notebook_memory.index.scanning import Reread
from notebook_memory.index.snapshot import Snapshot
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import Fields, Slot, names_where, slot_of
from notebook_memory.notes.parsing import parse as parse
from notebook_memory.notes.passages import Passage
from notebook_memory.notes.sealing import unseal
from notebook_memory.notes.zones import as_stated
from notebook_memory.reading.healing import healing
from notebook_memory.results import Hit, Note, Pending, Progress
from notebook_memory.settings import Settings
from notebook_memory.store.cache import Place
from notebook_memory.store.exclusions import Exclusions
from notebook_memory.store.files import names_in
from notebook_memory.store.heartbeat import CAUGHT_UP_SECONDS, watchers
from notebook_memory.store.homes import Homes
from notebook_memory.store.notebook import Notebook, no_such_note
from notebook_memory.store.paths import STATE

T = TypeVar("T")
REVIEW = f"{STATE}/review/"
_IN_NOTES = names_where(lambda rule: rule.shown_in != "nothing")
_IN_HITS = names_where(lambda rule: rule.shown_in == "notes and hits")
_MOST_FOR_ANOTHER = 199  # files to index; for more, the caller shows its progress and waits as long as it takes
_MAX_IDENTITY_LENGTH = 1 << 20
# Later times would overflow `datetime`.
_LAST_FILE_TIME = 2e11
_LAST_STATED = datetime(9000, 1, 1, tzinfo=UTC)


def review_id(path: str) -> str:
    """The id of the review item at this path."""
    return path.removeprefix(REVIEW).removesuffix(".md")


class Loaded(NamedTuple):
    """A note that has passed its access check."""

    path: str  # inside the notebook
    document: Document
    file_time: datetime

    @property
    def fallback_time(self) -> datetime:
        """What dates it where it has no `updated`: its name or its properties, and else its file's time."""
        return self.document.implied_time(self.path) or self.file_time


class View:
    """What a `Mount` hands to one call for one notebook. Its methods take paths inside that notebook.

    Attributes:
        caller: None is an operator, who sees everything.
        owner: The notebook's owner.
        role: "owner", "shared" or "guest", as in `notebook.yaml`.
        homes: The folders for notes with generated names.
        now: The time of the call.
        zone: The time zone in which the call reads and shows dates. `Memory` sets it to that of the caller's notebook.
        settings_notices: What is wrong in the settings, which every call hears.
        told: The notices that this call has gathered. No other call sees this list.
        embedded: How many notes this call has embedded.
        identity_file: The key file that opens sealed notes.
        before_write: The application's check on each note that is about to be written.
        ancestry: What `heirs.py` has worked out from history during this call. A change to the notebook clears it.
        only_shows: Whether the call only shows notes to a person, so that no change rests on what it finds.
        project: The project that the call is bound to, if any. See `projects.py`.
        is_projects_own: Whether the whole notebook is that project's, as one that is checked in to its repository is.
            Whoever has the repository has its files, so no note in it is withheld for naming another owner.
        is_up_to_date: Is set only where the call stands in for another process's. See `Mount.stand_in`.
        wants_upkeep: Whether upkeep may write here. In an added folder, only a pass that names it does.
    """

    def __init__(
        self,
        *,
        notebook: Notebook,
        caller: str | None,
        owner: str,
        role: str,
        writable: bool,
        settings: Settings,
        settings_notices: list[str],
        now: datetime,
        open_index: Callable[[], Index],
        mount_place: Place,
        identity_file: str | None,
        before_write: Callable[[Note], Any] | None,
    ) -> None:
        self.notebook = notebook
        self.caller = caller
        self.owner = owner
        self.role = role
        self.writable = writable
        self.settings = settings
        self.settings_notices = settings_notices
        self.homes = Homes(notebook, settings.folder, role)
        self.now = now
        self.zone = settings.zone
        self.identity_file = identity_file
        self.before_write = before_write
        self.told: list[str] = []
        self.embedded = 0
        self.ancestry: object = None
        self.only_shows = False
        self.project: str | None = None
        self.is_projects_own = False
        self.wants_upkeep = not notebook.is_added
        self.is_up_to_date: Callable[[str], bool] | None = None
        self._open_index = open_index
        self._mount_place = mount_place

    @property
    def ownerless(self) -> bool:
        """Whether it is a plain folder that names no owner, so that every caller may write to it as themselves."""
        return self.owner == DEFAULT_OWNER and not self.notebook.drive

    @property
    def is_a_groups(self) -> bool:
        """Whether what a caller writes here is for all who have the folder, even if the folder names no owner."""
        return self.notebook.is_added or self.is_projects_own

    def bound_to(self, project: str | None) -> "View":
        """Bind the call to a project, or to none, and return this view."""
        self.project = project
        return self

    def shown(self, path: str) -> str:
        """A path as callers write it, which on a drive starts with the notebook's name."""
        return self.notebook.prefix + path

    # Notices

    def tell(self, *notices: str) -> None:
        """Add notices for the result of this call."""
        for notice in notices:
            if notice not in self.told:
                self.told.append(notice)

    @property
    def notices(self) -> list[str]:
        """Those about the settings, then those of this call."""
        return [*self.settings_notices, *self.told]

    @cached_property
    def _watchers(self) -> list[dict[str, Any]]:
        return watchers(self._mount_place, CAUGHT_UP_SECONDS)

    def watcher_notices(self) -> list[str]:
        """A watcher's problems with the drive or this notebook. Others would give away another owner's."""
        concerns = ("events", self.notebook.prefix.rstrip("/") + "/")
        notices = []
        for state in self._watchers:
            if self.notebook.is_added and self.notebook.root not in state.get("added", ()):
                continue  # its folder of this name is another
            for subject, problem in state.get("problems", {}).items():
                if subject.rpartition(": ")[2] in concerns:
                    notices.append(problem)
        return notices

    # The index

    @cached_property
    def index(self) -> Index:
        """The notebook's index. Opening it loads the model, so calls that need none never do."""
        return self._open_index()

    def healing(self, work: Callable[[], T]) -> T:
        """Return `work()`, and rebuild the index first if the work finds it damaged.

        A snapshot reads some of its files only when asked, so put questions to one inside `work`.
        """
        return healing([self], work)

    def record(self, refreshed: Refreshed) -> Snapshot:
        """Count what a refresh did as a part of this call, and return its snapshot."""
        self.embedded += refreshed.embedded
        self.tell(*refreshed.notices)
        return refreshed.snapshot

    def refresh(
        self,
        paths: Collection[str] | None = None,
        *,
        reread: Reread = "none",
        patient: bool = True,
        progress: Progress | None = None,
    ) -> Snapshot:
        """Index what has changed, as `Index.refresh` describes."""
        most = _MOST_FOR_ANOTHER if self.is_up_to_date else None
        refresh = partial(self.index.refresh, paths, reread=reread, patient=patient, progress=progress, most=most)
        return self.record(self.healing(refresh))

    def stored_snapshot(self) -> Snapshot:
        """The index as it is, without a look at the files."""
        return self.healing(lambda: self.index.folder.load())

    def snapshot(self, *, patient: bool = False, progress: Progress | None = None) -> Snapshot:
        """The index with every saved edit in it. It takes a scan, unless a watcher has caught up.

        Only a `patient` caller waits while another process does a large update. Any other gets the index as it is.
        """
        if self.is_watched() and (self.is_up_to_date is None or self.is_up_to_date(self.index.folder.path)):
            snapshot = self.stored_snapshot()
            if snapshot.exists:
                return snapshot
        return self.refresh(patient=patient, progress=progress)

    def is_watched(self) -> bool:
        """Whether a watcher on this machine keeps the index current."""
        return any(self.index.folder.path in state.get("current", ()) for state in self._watchers)

    def paths_with(self, facet: Facet, value: str, *, patient: bool = False) -> list[str]:
        """The paths that an up-to-date index has for this value. Pass them through `readable` before showing any."""
        return self.healing(lambda: self.snapshot(patient=patient).having(facet, value))

    # Notes

    def sees(self, document: Document) -> bool:
        """Whether the caller may see a note with this header."""
        return self.admits(document.fields.owners)

    @property
    def sight(self) -> tuple[str | None, str]:
        """All that `admits` goes by, as a key for what is cached."""
        return None if self.is_projects_own else self.caller, self.owner

    def admits(self, owners: Iterable[str]) -> bool:
        """Whether the caller may see a note that names these owners."""
        return may_see(owners, *self.sight)

    @cached_property
    def exclusions(self) -> Exclusions:
        """The rules for what is left out of the notebook."""
        return Exclusions(self.notebook)

    def ignores(self, path: str) -> bool:
        """Whether a `.notebookignore` lists this path, or it is in an environment or a cache."""
        return not path.startswith(STATE) and self.exclusions.ignores(path)

    def left_out_because(self, path: str) -> str | None:
        """Why search would not find a note at this path, in words that can follow the path. None if it would."""
        if path.startswith(STATE):
            return None
        if folder := self.exclusions.generated_folder_of(path):
            return f"is in {self.shown(folder)}, which is a Python environment or a cache"
        if self.ignores(path):
            return "is listed in .notebookignore"
        among = self.exclusions.excluded_as(path)
        return f"is among {among}" if among else None

    def load(self, path: str) -> Loaded:
        """Read a note. Raises NotFound also for one that is withheld or ignored, which must look the same."""
        data, info = self.notebook.read(path)
        try:
            document = parse(data)
        except InvalidInput as error:
            raise type(error)(f"{self.shown(path)}: {error}") from None
        if not self.sees(document) or self.ignores(path):
            raise no_such_note(self.shown(path))
        return Loaded(path, document, datetime.fromtimestamp(min(max(info.st_mtime, 0), _LAST_FILE_TIME), UTC))

    def find(self, path: str) -> Loaded | None:
        """Like `load`, but None where there is no such note."""
        try:
            return self.load(path)
        except NotFound:
            return None

    def readable(self, paths: Iterable[str]) -> Iterator[Loaded]:
        """Those of the notes that can be loaded. It is for paths from the index, since scans report the others."""
        for path in paths:
            try:
                yield self.load(path)
            except NotebookError:
                continue

    def expiry(self, loaded: Loaded) -> datetime | None:
        """When the note expires: by its own field, else by the retention of its kind unless it is pinned."""
        fields = loaded.document.fields
        days = self.settings.retention_days.get(fields.kind or "")
        if fields.expires or not days or fields.pinned:
            return fields.expires
        # By the file's time, since a date that is only implied must not make a note expire.
        return min(loaded.document.last_stated(loaded.file_time), _LAST_STATED) + timedelta(days)

    def expired(self, loaded: Loaded) -> bool:
        """Whether the note's expiry has passed."""
        expiry = self.expiry(loaded)
        return expiry is not None and expiry <= self.now

    # Review

    def review_files(self) -> list[Loaded]:
        """The proposals and conflicts that wait in review."""
        names = names_in(self.notebook.state("review"))
        return list(self.readable([REVIEW + name for name in names if name.endswith(".md")]))

    def slot_proposed(self, item: Document) -> Slot | None:
        """The slot that a file in review proposes a value for. None for a conflict."""
        fields = item.fields
        if not (fields.replaces and fields.key):
            return None
        # One that states no scope is for that of its note: drives of format 1 have such proposals.
        path = fields.replaces.rpartition("@")[0]
        if not fields.applies_to and not path.startswith("."):
            for holder in self.readable([path]):
                if holder.document.fields.has_key(fields.key):
                    return slot_of(holder.document.fields)
        return slot_of(fields)

    @cached_property
    def _proposals(self) -> dict[Slot | None, list[Loaded]]:
        by_slot: dict[Slot | None, list[Loaded]] = {}
        for item in self.review_files():
            by_slot.setdefault(self.slot_proposed(item.document), []).append(item)
        return by_slot

    def proposals(self, slot: Slot | None) -> list[Loaded]:
        """The files in review that propose a value for a slot."""
        return self._proposals.get(slot, []) if slot else []

    def reload_pending(self) -> None:
        """Call this after changing the review queue."""
        self.__dict__.pop("_proposals", None)

    def pending(self, fields: Fields) -> tuple[Pending, ...]:
        """The proposals for the note with this header, oldest first."""
        pending = []
        for path, document, file_time in self.proposals(slot_of(fields)):
            stamp = document.stamp(None, file_time)
            text = "(sealed)" if document.fields.sealed else document.body.strip()
            pending.append(Pending(id=review_id(path), text=text, source=stamp.source, updated=stamp.at))
        return tuple(sorted(pending, key=lambda one: one.updated))

    # Results

    def note(self, loaded: Loaded) -> Note:
        """The note as callers get it. `successors.note_of` also says what has replaced it."""
        path, document, _ = loaded
        notices = [f"{self.shown(path)}:{line}: {message}" for line, message in document.remarks]
        body = self._unsealed_body(loaded, notices) if document.fields.sealed else document.body
        fields = self._shown_fields(loaded, _IN_NOTES, passage=None)
        fields["expires"] = self.expiry(loaded)
        return Note(
            path=self.shown(path),
            version=document.version,
            text=document.text,
            body=body.strip("\n"),
            body_line=document.header.body + 1,
            pending=self.pending(document.fields),
            notices=notices,
            outdated="replaced" if document.replaced_by(None) else None,
            **fields,
        )

    def hit(self, loaded: Loaded, passage: Passage, score: float, signals: dict[str, float] | None = None) -> Hit:
        """One passage of the note as callers get it."""
        fields = self._shown_fields(loaded, _IN_HITS, passage)
        fields["updated"] = as_stated(fields["updated"], self.zone)
        return Hit(
            path=self.shown(loaded.path),
            line=passage.line,
            end_line=passage.end_line,
            text=passage.text,
            score=score,
            version=loaded.document.version,
            headings=passage.block.headings,
            pending=self.pending(loaded.document.fields),
            signals=signals or {},
            speaker=loaded.document.speaker_of(passage.block),
            also_from=tuple(
                source for source in loaded.document.sources_of(passage.block) if source != fields["source"]
            ),
            **fields,
        )

    def _shown_fields(self, loaded: Loaded, names: tuple[str, ...], passage: Passage | None) -> dict[str, Any]:
        """These header fields, with what counts in place of those that are absent or that a stamp overrides."""
        path, document, _ = loaded
        fields = document.fields
        block = passage.block if passage else None
        stamp = document.stamp(block, loaded.fallback_time)
        return {name: fields.value_of(name) for name in names} | {
            "owner": fields.owners[0] if fields.owners else self.owner,
            "source": stamp.source,
            "confirmed": stamp.confirmed,
            "updated": stamp.at,
            "title": document.title(path),
            "tags": document.tags(block),
            "fields": deepcopy(document.own_values) if document.own_values else {},
        }

    def _unsealed_body(self, loaded: Loaded, notices: list[str]) -> str:
        if self.is_up_to_date:
            raise LeftToCaller  # only the caller has its key
        why = "set NOTEBOOK_IDENTITY to your age key file to read it"
        if self.identity_file:
            try:
                with open(os.path.expanduser(self.identity_file), encoding="utf-8-sig", errors="replace") as file:
                    return unseal(loaded.document.body, file.read(_MAX_IDENTITY_LENGTH))
            except InvalidInput as error:
                why = str(error)
            except OSError as error:
                why = f"the identity file cannot be read ({error.strerror}); check NOTEBOOK_IDENTITY"
        notices.append(f"{self.shown(loaded.path)} is sealed; {why}")
        return ""
