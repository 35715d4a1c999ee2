"""Questions to a notebook's history, answered from a mirror of its records in the local cache."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from notebook_memory.errors import StorageError
from notebook_memory.notes.document import version_of
from notebook_memory.store.files import names_in, remove, storage_errors
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.records import MAX_DEPTH, NAME, DamagedRecord, Entry, content_of, read_record, with_content

_COLUMNS = ", ".join(f'"{name}"' for name in Entry._fields)
_WITHOUT_CONTENT = _COLUMNS.removesuffix(', "content"')
_SCHEMA = f"""
pragma synchronous = off;
create table if not exists records (name primary key, problem);
create table if not exists entries (record, {_COLUMNS});
create index if not exists by_path on entries (path, seq);
create index if not exists by_commit on entries ("commit");
create index if not exists by_record on entries (record);
"""


def record_names(notebook: Notebook) -> list[str]:
    return [name for name in names_in(notebook.state("history")) if NAME.fullmatch(name)]


def first_recorded(notebook: Notebook) -> datetime | None:
    with open_history(notebook) as history:
        return history.first_time()


class History:
    def __init__(self, db: sqlite3.Connection, label: str) -> None:
        self._db = db
        self._label = label

    def _select(self, where: str, *values: Any, columns: str = _WITHOUT_CONTENT) -> list[Entry]:
        rows = self._db.execute(f"select {columns} from entries where {where} order by seq, at, rowid", values)
        # While records are compacted, a reader can meet the old ones beside the new.
        return list({(entry.commit, entry.path): entry for entry in (Entry(*row) for row in rows)}.values())

    def of(self, path: str) -> list[Entry]:
        """Oldest first."""
        return self._select("path = ?", path)

    def in_commit(self, commit: str) -> list[Entry]:
        return self._select('"commit" = ?', commit)

    def in_run(self, run: str) -> list[Entry]:
        return self._select('run = ?1 or "commit" = ?1', run)

    def in_records(self, names: Iterable[str]) -> list[Entry]:
        return [entry for name in names for entry in self._select("record = ?", name, columns=_COLUMNS)]

    def records_of(self, paths: Iterable[str]) -> set[str]:
        query = "select distinct record from entries where path = ?"
        return {name for path in paths for (name,) in self._db.execute(query, (path,))}

    def by_path(self) -> dict[str, list[Entry]]:
        grouped: dict[str, list[Entry]] = {}
        for entry in self._select("1"):
            grouped.setdefault(entry.path, []).append(entry)
        return grouped

    def latest(self, path: str) -> Entry | None:
        query = f"select {_WITHOUT_CONTENT} from entries where path = ? order by seq desc, at desc limit 1"
        row = self._db.execute(query, (path,)).fetchone()
        return Entry(*row) if row else None

    def latest_versions(self) -> dict[str, str | None]:
        return dict(self._db.execute("select path, after from entries order by seq, at"))

    def has_undone(self, run: str) -> bool:
        return bool(self._db.execute("select 1 from entries where verb = 'undo' and why = ?", (run,)).fetchone())

    def first_time(self) -> datetime | None:
        row = self._db.execute("select at from entries order by rowid limit 1").fetchone()
        return datetime.fromisoformat(row[0]) if row else None

    def problems(self) -> list[str]:
        return [problem for (problem,) in self._db.execute("select problem from records where problem is not null")]

    def content(self, path: str, version: str) -> bytes:
        chain: list[Entry] = []
        wanted: str | None = version
        while wanted and len(chain) <= 4 * MAX_DEPTH:
            found = self._select("path = ? and after = ?", path, wanted, columns=_COLUMNS)
            if not found:
                break
            chain.append(min(found, key=lambda entry: entry.depth))
            wanted = chain[-1].base
        data = b""
        for entry in reversed(chain):
            data = content_of(entry, data)
        if version_of(data) != version:
            raise DamagedRecord(
                f"{self._label}{path}: version {version} is missing from history or damaged; `doctor` names the record"
            )
        return data

    def versions(self, path: str) -> Iterator[tuple[Entry, bytes | None]]:
        """Each entry with its bytes, oldest first, without holding them all."""
        last: tuple[str | None, bytes] = (None, b"")
        for entry in self._select("path = ?", path, columns=_COLUMNS):
            if entry.after is None:
                yield entry, None
                continue
            direct = entry.base in (None, last[0])
            last = entry.after, content_of(entry, last[1]) if direct else self.content(path, entry.after)
            yield entry, last[1]


def chain_of(versions: Iterable[tuple[Entry, bytes | None]]) -> list[Entry]:
    """One path's versions, stored afresh so that each leans only on those given."""
    entries: list[Entry] = []
    base = None
    for entry, data in versions:
        entries.append(with_content(entry, data, entries[-1] if entries else None, base))
        base = data
    return entries


@contextmanager
def open_history(notebook: Notebook) -> Iterator[History]:
    file = os.path.join(notebook.cache_folder(), "history.sqlite")
    try:
        try:
            db = _connect(notebook, file)
        except sqlite3.DatabaseError:
            remove(file)
            db = _connect(notebook, file)
        try:
            yield History(db, notebook.prefix)
        finally:
            db.close()
    except sqlite3.Error as error:
        remove(file)
        raise StorageError(
            f"{file}: the cache's copy of history failed ({error}) and was dropped; try again"
        ) from error


def _connect(notebook: Notebook, file: str) -> sqlite3.Connection:
    db = sqlite3.connect(file, timeout=120, isolation_level=None)
    try:
        db.executescript(_SCHEMA)
        with storage_errors(notebook.label):
            while not _mirror(notebook, db):
                pass
    except BaseException:
        db.close()
        raise
    return db


def _mirror(notebook: Notebook, db: sqlite3.Connection) -> bool:
    """False where a record was compacted away meanwhile, so that the listing must be read again."""
    query = "select name from records where problem is null"
    if dict(db.execute("select name, problem from records")) == dict.fromkeys(record_names(notebook)):
        return True
    with db:
        db.execute("begin immediate")
        present, known = set(record_names(notebook)), {name for (name,) in db.execute(query)}
        db.execute("delete from records where problem is not null")
        for name in known - present:
            db.execute("delete from records where name = ?", (name,))
            db.execute("delete from entries where record = ?", (name,))
        for name in sorted(present - known):
            entries, problem = [], None
            try:
                entries = read_record(notebook.state("history", name))[1]
            except FileNotFoundError:
                return False
            except DamagedRecord as error:
                problem = str(error)
            db.execute("insert into records values (?, ?)", (name, problem))
            marks = ", ?" * len(Entry._fields)
            db.executemany(f"insert into entries values (?{marks})", ((name, *entry) for entry in entries))
    return True
