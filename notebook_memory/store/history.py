"""Questions to a notebook's history, answered from a mirror of its records in the local cache."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from typing import Any

from notebook_memory.errors import StorageError
from notebook_memory.notes.document import version_of
from notebook_memory.store.files import names_in, remove, storage_errors
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.records import MAX_DEPTH, NAME, DamagedRecord, Entry, content_of, read_record, with_content

_MAX_CHAIN = 4 * MAX_DEPTH  # ends the search for a whole version where damaged deltas lead in a circle
_WAIT_SECONDS = 120

# The columns are an entry's fields in their order, so that a row is an entry.
_COLUMNS = ", ".join(f'"{name}"' for name in Entry._fields)
_WITHOUT_CONTENT = _COLUMNS.removesuffix(', "content"')
_INSERT_ENTRY = f"insert into entries values (?{', ?' * len(Entry._fields)})"
_SCHEMA = f"""
pragma synchronous = off;
create table if not exists records (name primary key, problem);
create table if not exists entries (record, {_COLUMNS});
create index if not exists by_path on entries (path, seq);
create index if not exists by_commit on entries ("commit");
create index if not exists by_record on entries (record);
"""


def record_names(notebook: Notebook) -> list[str]:
    """List the finished records on the drive, oldest first."""
    return [name for name in names_in(notebook.state("history")) if NAME.fullmatch(name)]


def first_recorded(notebook: Notebook) -> datetime | None:
    """Return when the notebook's history begins, or None if it has none."""
    with open_history(notebook) as history:
        return history.first_time()


class History:
    """The entries of all finished records. Get one from `open_history`.

    Entries come oldest first, and without their content unless a method says otherwise.
    """

    def __init__(self, db: sqlite3.Connection, label: str) -> None:
        self._db = db
        self._label = label

    def _select(self, where: str, *values: Any, columns: str = _WITHOUT_CONTENT) -> list[Entry]:
        rows = self._db.execute(f"select {columns} from entries where {where} order by seq, at, rowid", values)
        # While records are compacted, a reader can meet the old ones beside the new.
        unique: dict[tuple[str, str], Entry] = {}
        for row in rows:
            entry = Entry(*row)
            unique[entry.commit, entry.path] = entry
        return list(unique.values())

    def of(self, path: str) -> list[Entry]:
        """Return the entries of one path, oldest first."""
        return self._select("path = ?", path)

    def in_commit(self, commit: str) -> list[Entry]:
        """Return an entry for each path that the commit with this id touched."""
        return self._select('"commit" = ?', commit)

    def in_run(self, run: str) -> list[Entry]:
        """Return the entries of every commit of a run. The id of a single commit works too."""
        return self._select('run = ?1 or "commit" = ?1', run)

    def in_records(self, names: Iterable[str]) -> list[Entry]:
        """Return the entries of these records, with their content, one record after another."""
        entries: list[Entry] = []
        for name in names:
            entries += self._select("record = ?", name, columns=_COLUMNS)
        return entries

    def records_of(self, paths: Iterable[str]) -> set[str]:
        """Return the names of the records that hold an entry for any of these paths."""
        names: set[str] = set()
        for path in paths:
            rows = self._db.execute("select distinct record from entries where path = ?", (path,))
            names.update(name for (name,) in rows)
        return names

    def by_path(self) -> dict[str, list[Entry]]:
        """Return all of history, as the entries of each path."""
        grouped: dict[str, list[Entry]] = {}
        for entry in self._select("1"):
            grouped.setdefault(entry.path, []).append(entry)
        return grouped

    def latest(self, path: str) -> Entry | None:
        """Return the newest entry of a path, or None if it has none."""
        query = f"select {_WITHOUT_CONTENT} from entries where path = ? order by seq desc, at desc limit 1"
        row = self._db.execute(query, (path,)).fetchone()
        return Entry(*row) if row else None

    def latest_versions(self) -> dict[str, str | None]:
        """Map each path in history to its newest version, or to None if it was removed."""
        return dict(self._db.execute("select path, after from entries order by seq, at"))

    def has_undone(self, run: str) -> bool:
        """Tell whether an undo of this run is recorded."""
        return bool(self._db.execute("select 1 from entries where verb = 'undo' and why = ?", (run,)).fetchone())

    def first_time(self) -> datetime | None:
        """Return the time of the entry that was mirrored first, or None if there is no entry."""
        row = self._db.execute("select at from entries order by rowid limit 1").fetchone()
        if not row:
            return None
        (at,) = row
        return datetime.fromisoformat(at)

    def problems(self) -> list[str]:
        """Return a message for each damaged record."""
        return [problem for (problem,) in self._db.execute("select problem from records where problem is not null")]

    def content(self, path: str, version: str) -> bytes:
        """Return the bytes of one version of a path. Raises DamagedRecord if it is missing or damaged."""
        data = b""
        for entry in reversed(self._delta_chain(path, version)):
            data = content_of(entry, data)
        if version_of(data) != version:
            raise DamagedRecord(
                f"{self._label}{path}: version {version} is missing from history or damaged; `doctor` names the record"
            )
        return data

    def _delta_chain(self, path: str, version: str) -> list[Entry]:
        """Find the entry of this version, then that of its base, and so on back to one that is stored whole."""
        chain: list[Entry] = []
        wanted: str | None = version
        while wanted and len(chain) <= _MAX_CHAIN:
            found = self._select("path = ? and after = ?", path, wanted, columns=_COLUMNS)
            if not found:
                break
            shallowest = min(found, key=lambda entry: entry.depth)
            chain.append(shallowest)
            wanted = shallowest.base
        return chain

    def versions(self, path: str) -> Iterator[tuple[Entry, bytes | None]]:
        """Yield each entry of a path with its bytes, or None for a removal, oldest first, without holding them all."""
        last_version: str | None = None
        data = b""
        for entry in self._select("path = ?", path, columns=_COLUMNS):
            if entry.after is None:
                yield entry, None
                continue
            has_base_at_hand = entry.base in (None, last_version)
            data = content_of(entry, data) if has_base_at_hand else self.content(path, entry.after)
            last_version = entry.after
            yield entry, data

    def readable_versions(self, path: str) -> Iterator[tuple[Entry, bytes | None]]:
        """Like `versions`, but a damaged version comes with no bytes."""
        for entry in self.of(path):
            try:
                yield entry, self.content(path, entry.after) if entry.after else None
            except DamagedRecord:
                yield entry, None


def chain_of(versions: Iterable[tuple[Entry, bytes | None]]) -> list[Entry]:
    """Store one path's versions afresh, so that each is whole or a delta on the one given before it."""
    entries: list[Entry] = []
    previous = None
    previous_data = None
    for entry, data in versions:
        previous = with_content(entry, data, previous, previous_data)
        previous_data = data
        entries.append(previous)
    return entries


@contextmanager
def open_history(notebook: Notebook) -> Iterator[History]:
    """Bring the mirror up to date with the records on the drive, and yield it for questions.

    A mirror that is found damaged is built again. One that fails in use is dropped, and StorageError is raised.
    """
    file = os.path.join(notebook.cache_folder(), "history.sqlite")
    try:
        with closing(_connect_or_rebuild(notebook, file)) as db:
            yield History(db, notebook.prefix)
    except sqlite3.Error as error:
        remove(file)
        raise StorageError(
            f"{file}: the cache's copy of history failed ({error}) and was dropped; try again"
        ) from error


def _connect_or_rebuild(notebook: Notebook, file: str) -> sqlite3.Connection:
    try:
        return _connect(notebook, file)
    except sqlite3.DatabaseError:
        remove(file)
        return _connect(notebook, file)


def _connect(notebook: Notebook, file: str) -> sqlite3.Connection:
    db = sqlite3.connect(file, timeout=_WAIT_SECONDS, isolation_level=None)
    try:
        db.executescript(_SCHEMA)
        with storage_errors(notebook.label):
            while not _update_mirror(notebook, db):
                pass
    except BaseException:
        db.close()
        raise
    return db


def _update_mirror(notebook: Notebook, db: sqlite3.Connection) -> bool:
    """Return False where a record was compacted away meanwhile, so that the listing must be read again."""
    if _is_up_to_date(notebook, db):
        return True
    with db:
        db.execute("begin immediate")
        on_drive = set(record_names(notebook))
        mirrored = {name for (name,) in db.execute("select name from records where problem is null")}
        # Damaged records are read again each time, since someone may have restored them.
        db.execute("delete from records where problem is not null")
        for name in mirrored - on_drive:
            db.execute("delete from records where name = ?", (name,))
            db.execute("delete from entries where record = ?", (name,))
        for name in sorted(on_drive - mirrored):
            try:
                _mirror_record(notebook, db, name)
            except FileNotFoundError:
                return False
    return True


def _is_up_to_date(notebook: Notebook, db: sqlite3.Connection) -> bool:
    """Tell whether the mirror has exactly the records on the drive, and none with a problem."""
    problem_by_name = dict(db.execute("select name, problem from records"))
    return problem_by_name == dict.fromkeys(record_names(notebook), None)


def _mirror_record(notebook: Notebook, db: sqlite3.Connection, name: str) -> None:
    entries: list[Entry] = []
    problem = None
    try:
        entries = read_record(notebook.state("history", name)).entries
    except DamagedRecord as error:
        problem = str(error)
    db.execute("insert into records values (?, ?)", (name, problem))
    db.executemany(_INSERT_ENTRY, ((name, *entry) for entry in entries))
