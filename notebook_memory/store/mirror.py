"""The cache's copy of a notebook's history: keep it in step with the records on the drive, and mend it from them."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

from notebook_memory.errors import StorageError
from notebook_memory.store import mirror_tables as tables
from notebook_memory.store.epochs import Marks
from notebook_memory.store.files import names_in, remove, storage_errors
from notebook_memory.store.forks import no_fork
from notebook_memory.store.locks import locked
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.records import NAME, DamagedRecord, Entry, read_record

T = TypeVar("T")
_WAIT_SECONDS = 120
_CACHED_NOTEBOOKS = 4
# SQLite's message for a damaged schema quotes its bytes, which need not be text.
_SIGNS_OF_DAMAGE = (sqlite3.Error, UnicodeDecodeError)


def record_names(notebook: Notebook) -> list[str]:
    """List the finished records on the drive, oldest first."""
    return [name for name in names_in(notebook.state("history")) if NAME.fullmatch(name)]


class Mirror:
    """A connection to the mirror. Call `update` first, and `close` at the end.

    SQLite keeps a file's locks in memory too, where a forked child would find them held for ever. So every use of it
    is under `no_fork`, and leaves no transaction open.
    """

    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook
        self._db: sqlite3.Connection | None = None

    def update(self) -> None:
        """Bring it up to date with the records on the drive."""
        self.ask(lambda _: None)

    def ask(self, question: Callable[..., T], *arguments: object) -> T:
        """Call a function of `mirror_tables`. If that meets damage, build the mirror again and repeat the call.

        Raises StorageError if a new mirror fails too.
        """
        with suppress(*_SIGNS_OF_DAMAGE):
            return self._answer(question, arguments)
        self.close()
        file = self._file()
        # Processes that meet the same damage take turns, so that none removes the file which another is building.
        with storage_errors(file), locked(f"{file}.lock"):
            with suppress(*_SIGNS_OF_DAMAGE):
                return self._answer(question, arguments)
            self.drop()
            try:
                return self._answer(question, arguments)
            except _SIGNS_OF_DAMAGE as error:
                self.drop()
                raise StorageError(
                    f"{file}: the cache's copy of history failed ({error}) and was dropped; try again"
                ) from error

    def drop(self) -> None:
        """Remove the file, so that the next question reads every record again."""
        self.close()
        remove(self._file())

    def close(self) -> None:
        """Close the connection, if there is one."""
        if self._db is not None:
            with no_fork():
                self._db.close()
                self._db = None

    def _file(self) -> str:
        return os.path.join(self._notebook.cache_folder(), "history.sqlite")

    def _answer(self, question: Callable[..., T], arguments: tuple[object, ...]) -> T:
        with no_fork():
            if self._db is None:
                self._db = _connect(self._notebook, self._file())
            with self._db:
                self._db.execute("begin")  # rows and their tally must be read at one moment
                return question(self._db, *arguments)


def _connect(notebook: Notebook, file: str) -> sqlite3.Connection:
    db = sqlite3.connect(file, timeout=_WAIT_SECONDS, isolation_level=None)
    try:
        db.execute("pragma synchronous = off")
        db.execute("pragma secure_delete = on")  # or a pruned version would stay in the file's free pages
        with storage_errors(notebook.label):
            while not _update(notebook, db):
                pass
    except BaseException:
        db.close()
        raise
    return db


def _update(notebook: Notebook, db: sqlite3.Connection) -> bool:
    """Return False where a record was compacted away meanwhile, so that the listing must be read again."""
    if _is_up_to_date(notebook, db):
        return True
    with db:
        db.execute("begin immediate")
        if not tables.has_layout(db):
            tables.create(db)
        on_drive = set(record_names(notebook))
        mirrored = tables.problem_by_record(db)
        # Damaged records are read again each time, since someone may have restored them.
        current = {name for name, problem in mirrored.items() if problem is None and name in on_drive}
        for name in mirrored.keys() - current:
            tables.drop_record(db, name)
        for name in sorted(on_drive - current):
            try:
                _mirror_record(notebook, db, name)
            except FileNotFoundError:
                return False
    return True


def _is_up_to_date(notebook: Notebook, db: sqlite3.Connection) -> bool:
    """Tell whether the mirror has exactly the records on the drive, and none with a problem."""
    with db:
        db.execute("begin")
        if not tables.has_layout(db):
            return False
        mirrored = tables.problem_by_record(db)
    return mirrored == dict.fromkeys(record_names(notebook), None)


def _mirror_record(notebook: Notebook, db: sqlite3.Connection, name: str) -> None:
    entries: list[Entry] = []
    problem = None
    try:
        entries = read_record(notebook.state("history", name)).entries
    except DamagedRecord as error:
        problem = str(error)
    kept = without_erased(notebook, entries)
    tables.add_record(db, name, kept, problem, has_erased_entries=len(kept) < len(entries))


def without_erased(notebook: Notebook, entries: list[Entry]) -> list[Entry]:
    """Leave out what was forgotten, since a record from another machine can bring that back."""
    marks = _marks_in_epoch(notebook, notebook.epoch())
    return [entry for entry in entries if not marks.covers(entry)]


@lru_cache(maxsize=_CACHED_NOTEBOOKS)
def _marks_in_epoch(notebook: Notebook, epoch: str) -> Marks:
    """The epoch is only a part of the cache's key: the marks stay the same while it lasts."""
    return Marks(notebook)
