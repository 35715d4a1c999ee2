"""Add many notes at once: none twice, none that was forgotten, and a word on each that is refused."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from notebook_memory.changes import saving
from notebook_memory.changes.arguments import checked_fields, checked_statement, new_stamp
from notebook_memory.changes.chat_marks import bars_facts
from notebook_memory.changes.marking import is_forgotten_fact
from notebook_memory.errors import InvalidInput, SecretRefused, WriteRefused
from notebook_memory.exchange.known_facts import KnownFacts
from notebook_memory.exchange.row_paths import RowPaths, seed_of
from notebook_memory.notes.header import compose
from notebook_memory.notes.names import file_name
from notebook_memory.notes.statements import Statement, whole_statement
from notebook_memory.reading.view import View, parse
from notebook_memory.store.commits import Commit, commit_in_batches
from notebook_memory.store.epochs import intact_marks
from notebook_memory.store.history import History, open_history
from notebook_memory.store.swaps import Change


@dataclass
class Imported:
    """What `import_file` or `ingest` took in, and what it did not.

    Attributes:
        dry_run: Whether nothing was written, so that the other fields say what would have happened.
        added: The paths of the new notes, and of the episodes that grew.
        known: How many notes were there already, or were taken in before and since changed, merged or deleted.
        forgotten: How many notes were left out because they, or their source, were forgotten.
        problems: Each row, line or message that could not be taken as it is, with its place and the reason.
        notices: What else the caller should know, such as that the LLM failed.
        run: What `undo` takes to reverse this. It is None where nothing was written, and after importing an export.
        next_start: After `ingest` has extended the chat of a `source`: the number of the turn that comes next.
    """

    dry_run: bool
    added: list[str] = field(default_factory=list)
    known: int = 0
    forgotten: int = 0
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    run: str | None = None
    next_start: int | None = None


@dataclass(frozen=True)
class Row:
    """What one new note is made from."""

    where: str  # its file and line, for messages
    text: str
    source: str
    updated: datetime
    confirmed: bool = False
    fields: dict[str, Any] = field(default_factory=dict)  # header fields of the product's table
    custom: dict[str, Any] = field(default_factory=dict)  # any others
    is_new: bool = False  # the caller has found it neither known nor forgotten, whatever else has its text or source
    also_from: Sequence[str] = ()  # other sources, from any of which it must not have been forgotten
    former_custom: dict[str, str] | None = None  # `custom` as earlier releases stored it, where that differs


class _New(NamedTuple):
    """The note for a row that is neither known nor forgotten."""

    path: str
    text: str
    data: bytes
    statement: Statement
    source: str


class _Gathered(NamedTuple):
    """A change that waits for its commit."""

    change: Change
    source: str


class Intake:
    """Gathers the notes of one import or ingest, and commits them at the end. Get one from `taking_in`.

    It knows the paths and facts of the notebook, and counts those that it has gathered among them.

    Attributes:
        facts: The notebook's statements, with those that were gathered.
        paths: Which paths are free for a new note.
    """

    def __init__(self, view: View, history: History, report: Imported, verb: str, *, scan: bool = True) -> None:
        self.view = view
        self.history = history
        self.report = report
        self.marks = intact_marks(view.notebook)
        self._verb = verb
        self._gathered: list[_Gathered] = []
        self.facts = KnownFacts(view, scan=scan)
        self.paths = RowPaths(view, history, verb, on_disk=self.facts.paths)

    def add(self, row: Row, folder: str, path: str | None = None) -> bool:
        """Gather a note for the row, and return whether it is new. If it is not taken, the report says why.

        The note goes to `path`, or else into `folder` under a name that comes from the row itself.
        So a second run finds it in history, whatever became of the note.
        """
        try:
            return self._add_if_new(row, folder, path)
        except (InvalidInput, SecretRefused, WriteRefused) as error:
            self.report.problems.append(f"{row.where}: {error}")
            return False

    def _add_if_new(self, row: Row, folder: str, path: str | None) -> bool:
        if row.former_custom and not self._if_new(replace(row, custom=row.former_custom), folder, path):
            return False
        new = self._if_new(row, folder, path)
        if new is None:
            return False
        free_path, text, data, statement, source = new
        if statement.slot and self.facts.is_filled(statement.slot):
            raise InvalidInput(f'the key "{statement.slot.key}" has a value already; use `remember` to replace it')

        saving.refuse_secrets(text, "the text")
        self.put(saving.screen(self.view, free_path, data), source)
        self.facts.add(statement)
        return True

    def _if_new(self, row: Row, folder: str, path: str | None) -> _New | None:
        """Return the row's note, or else count the row as known or forgotten."""
        text = checked_statement(row.text)
        fields = saving.default_project(self.view) | checked_fields(row.fields, row.custom)
        stamp = new_stamp(self.view, row.source, confirmed=row.confirmed)._replace(at=row.updated)
        data = compose(saving.provenance(self.view, stamp) | fields, text + "\n").encode()
        statement = _statement_in(folder, data)
        if not row.is_new and self._is_forgotten(statement, row):
            self.report.forgotten += 1
            return None

        if path:
            free_path = self.paths.if_free(path)
        else:
            free_path = self.paths.for_row(folder, seed_of(text, fields, statement.scope), stamp.source)
        if free_path is None:
            self.facts.add_past(statement)  # a row that repeated it then is still a repeat
        if free_path is None or (not row.is_new and self.facts.has(statement)):
            self.report.known += 1
            return None
        return _New(free_path, text, data, statement, stamp.source)

    def _is_forgotten(self, statement: Statement, row: Row) -> bool:
        # A conversation may say a forgotten fact in any words. A file's rows are statements, and can be told apart.
        if self._verb != "ingest":
            return is_forgotten_fact(self.marks, statement, row.source)
        if row.fields.get("kind") != "fact":
            return self.marks.cites(row.source)
        was_said_elsewhere = any(is_forgotten_fact(self.marks, statement, source) for source in row.also_from)
        return was_said_elsewhere or bars_facts(self.marks, row.source)

    def put(self, change: Change, source: str) -> None:
        """Gather a change that has been screened already. History gives `source` as its reason."""
        self.paths.take(change.path)
        self._gathered.append(_Gathered(change, source))

    @property
    def last_path(self) -> str | None:
        """The path of the change that will be committed last, or None if nothing was gathered."""
        return self._gathered[-1].change.path if self._gathered else None

    def finish(self, run_id: str) -> None:
        """Commit what was gathered, unless this is a dry run, and list it in the report."""
        added = [one.change for one in self._gathered]
        if added and not self.report.dry_run:
            added = self._commit(run_id)
            self.report.run = run_id
        self.report.added += [self.view.shown(change.path) for change in added]

    def _commit(self, run_id: str) -> list[Change]:
        """Give each change a commit of its own, index the notes, and return the changes that went in."""
        view = self.view
        commits = [
            Commit(verb=self._verb, changes=[change], who=view.caller, at=view.now, why=source, run=run_id)
            for change, source in self._gathered
        ]
        written: list[Change] = []
        for changes in commit_in_batches(view.notebook, commits):
            written += changes
        saving.reindex(view, [change.path for change in written])
        return written


def _statement_in(folder: str, data: bytes) -> Statement:
    """What a new note will say. Its name is not chosen yet, and any that the product makes gives the same subject."""
    return whole_statement(f"{folder}/{file_name('')}", parse(data))


def changing_unless_dry_run(view: View, report: Imported) -> AbstractContextManager[None]:
    """Check the right to write and hold the notebook's lock. A dry run needs neither, and must make no folder."""
    return nullcontext() if report.dry_run else saving.changing(view)


@contextmanager
def taking_in(view: View, report: Imported, verb: str, run_id: str, *, scan: bool = True) -> Iterator[Intake]:
    """Yield an intake under the notebook's lock, and commit what it gathered if the block ends without an error.

    History records the commits under `verb`, and `undo` finds them by `run_id`.
    A call that has had an intake already may do without another `scan` of the notebook's files.
    """
    with changing_unless_dry_run(view, report):
        with open_history(view.notebook) as history:
            intake = Intake(view, history, report, verb, scan=scan)
            yield intake
        intake.finish(run_id)
    pass_on_notices(view, report)


def pass_on_notices(view: View, report: Imported) -> None:
    """Add those of the view's notices that the report does not have yet."""
    report.notices += [notice for notice in view.told if notice not in report.notices]
