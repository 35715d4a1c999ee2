"""The tables of the history's mirror, and the checks on all that is read from them.

SQLite notices few changed bytes. So each row has a checksum, which shows a wrong value. And each set of rows that can
be asked for has a tally, the sum of their checksums and seqs, which shows a row that a damaged index hides or repeats.
Every function here runs inside a transaction, and raises a `sqlite3.Error` for damage. Entries come oldest first.
"""

import marshal
import sqlite3
import sys
from collections import defaultdict
from typing import NamedTuple
from zlib import crc32

from notebook_memory.store.records import FOUND_BY_A_WRITE, MAX_DEPTH, Entry

LAYOUT = 3  # the file's `user_version`; raise it with any change to the tables or to their checksums
_MARSHAL_VERSION = 2  # the last that gives equal values equal bytes
_MAX_CHAIN = 4 * MAX_DEPTH  # ends the search for a whole version where damaged deltas lead in a circle
_EVERYTHING = "everything"
_VERSIONS = "versions"  # this tally covers only the columns that `latest_versions` reads

# The fields of an entry in their order, so that a row is an entry. The content is last, and is read only if needed.
_FIELDS = ", ".join(f'"{name}"' for name in Entry._fields if name != "content")
_OLDEST_FIRST = "order by seq, at, rowid"
_FOUND_NEW = f"""before is null and "commit" glob '*{FOUND_BY_A_WRITE}'"""
_INSERT_ENTRY = f"insert into entries values (?, ?, ?, ?{', ?' * len(Entry._fields)})"
_ADD_TO_TALLY = "insert into tallies values (?, ?) on conflict (key) do update set total = total + excluded.total"
_SCHEMA = (
    "drop table if exists records",
    "drop table if exists entries",
    "drop table if exists tallies",
    "create table records (name primary key, problem, total, has_erased_entries)",
    f"create table entries (record, record_checksum, checksum, checksum_with_content, {_FIELDS}, content)",
    "create table tallies (key primary key, total) without rowid",
    "create index by_path on entries (path, seq, checksum, after)",
    'create index by_commit on entries ("commit")',
    "create index by_run on entries (run) where run is not null",
    "create index by_reason on entries (verb, why, path, seq)",
    "create index by_record on entries (record)",
    "create index removals on entries (verb, seq) where after is null",
    f"create index found_by_writes on entries (seq) where {_FOUND_NEW}",
    f"pragma user_version = {LAYOUT}",
)


class DamagedMirror(sqlite3.DatabaseError):
    """The mirror does not hold what was put into it."""


class _Selected(NamedTuple):
    entries: list[Entry]
    total: int  # what they add to a tally


def _require(is_whole: bool) -> None:
    if not is_whole:
        raise DamagedMirror("it does not match its checksums")


def _checksum(values: tuple[str | int | None, ...]) -> int:
    return crc32(marshal.dumps(values, _MARSHAL_VERSION))


def _check_tally(db: sqlite3.Connection, key: str, total: object) -> None:
    (tally,) = db.execute("select total from tallies where key = ?", (key,)).fetchone() or (0,)
    _require(total == tally)


def unique(entries: list[Entry]) -> list[Entry]:
    """Keep the last entry of each commit and path. While records are compacted, the old ones stand beside the new."""
    return list({(entry.commit, entry.path): entry for entry in entries}.values())


# Reading


def _select(db: sqlite3.Connection, where: str, *values: object) -> _Selected:
    """Read entries without their content. None can be trusted until the caller has checked their total."""
    entries = []
    total = 0
    for row in db.execute(f"select {_FIELDS} from entries where {where} {_OLDEST_FIRST}", values):
        entry = Entry(*row)
        _require(type(entry.seq) is int)
        entries.append(entry)
        total += _checksum(row) + entry.seq
    return _Selected(entries, total)


def _select_all_of(db: sqlite3.Connection, key: str, where: str, *values: object) -> list[Entry]:
    entries, total = _select(db, where, *values)
    _check_tally(db, key, total)
    return unique(entries)


def _select_some(db: sqlite3.Connection, clauses: str, *values: object, with_content: bool) -> list[Entry]:
    """Read entries that have no tally of their own. Each is checked, but one could be missing."""
    columns = f"checksum_with_content, {_FIELDS}, content" if with_content else f"checksum, {_FIELDS}"
    entries = []
    for row in db.execute(f"select {columns} from entries {clauses}", values):
        checksum, fields = row[0], row[1:]
        _require(_checksum(fields) == checksum)
        entries.append(Entry(*fields))
    return entries


def everything(db: sqlite3.Connection) -> list[Entry]:
    """Return every entry."""
    return _select_all_of(db, _EVERYTHING, "1")


def of_path(db: sqlite3.Connection, path: str) -> list[Entry]:
    """Return the entries of a path."""
    return _select_all_of(db, f"path {path}", "path = ?", path)


def of_run_or_commit(db: sqlite3.Connection, name: str) -> list[Entry]:
    """Return the entries of the run, or of the commit, that has this id."""
    return _select_all_of(db, f"id {name}", 'run = ?1 or "commit" = ?1', name)


def undoing(db: sqlite3.Connection, run: str) -> list[Entry]:
    """Return the entries of the commits that undid a run."""
    return _select_all_of(db, f"undo {run}", "verb = 'undo' and why = ?", run)


def with_contents(db: sqlite3.Connection, path: str) -> list[Entry]:
    """Return the entries of a path, with their content."""
    entries = _select_some(db, f"where path = ? {_OLDEST_FIRST}", path, with_content=True)
    _check_tally(db, f"path {path}", sum(_checksum(entry[:-1]) + entry.seq for entry in entries))
    return unique(entries)


def delta_chain(db: sqlite3.Connection, path: str, version: str) -> list[Entry]:
    """Find the entry of this version, then that of its base, and so on back to one that is stored whole."""
    chain: list[Entry] = []
    wanted: str | None = version
    while wanted and len(chain) <= _MAX_CHAIN:
        found = _holding(db, path, wanted)
        if not found:
            break
        shallowest = min(found, key=lambda entry: entry.depth)
        chain.append(shallowest)
        wanted = shallowest.base
    return chain


def _holding(db: sqlite3.Connection, path: str, version: str) -> list[Entry]:
    """Return entries, with their content, that left this version at the path. There is one if history has any."""
    entries = _select_some(db, f"where path = ? and after = ? {_OLDEST_FIRST}", path, version, with_content=True)
    if not entries:
        every_entry, total = _select(db, "path = ?", path)
        _check_tally(db, f"path {path}", total)
        _require(all(entry.after != version for entry in every_entry))
    return unique(entries)


def latest(db: sqlite3.Connection, path: str) -> Entry | None:
    """Return the newest entry of a path. Every write asks this, so the older entries are only added up in the index."""
    query = "select coalesce(sum(checksum + seq), 0), max(seq), count(*) from entries where path = ?"
    total, last_seq, count = db.execute(query, (path,)).fetchone()
    _check_tally(db, f"path {path}", total)
    if not count:
        return None
    newest = _select_some(db, f"where path = ? and seq = ? {_OLDEST_FIRST}", path, last_seq, with_content=False)
    _require(bool(newest))
    return newest[-1]


def first(db: sqlite3.Connection) -> Entry | None:
    """Return the entry that was mirrored first."""
    for entry in _select_some(db, "order by rowid limit 1", with_content=False):
        return entry
    _check_tally(db, _EVERYTHING, 0)
    return None


def latest_versions(db: sqlite3.Connection) -> dict[str, str | None]:
    """Map each path to its newest version, or to None if it was removed."""
    versions = {}
    total = 0
    for row in db.execute("select path, after, seq, at from entries order by seq, at"):
        path, after, _, _ = row
        versions[path] = after
        total += _checksum(row)
    _check_tally(db, _VERSIONS, total)
    return versions


def paths_written_for(db: sqlite3.Connection, verb: str, start: str) -> list[str]:
    """Return the paths that a verb wrote for a reason which starts so, by when it first did. They have no tally."""
    query = "select path from entries where verb = ? and why >= ? and why < ? group by path order by min(seq)"
    paths = [path for (path,) in db.execute(query, (verb, start, start + chr(sys.maxunicode)))]
    _require(all(type(path) is str for path in paths))
    return paths


def removals(db: sqlite3.Connection, verb: str, skipped: int, count: int) -> list[Entry]:
    """Return a page of the entries by which a verb removed a path, the latest first. They have no tally."""
    clauses = "indexed by removals where after is null and verb = ? order by seq desc, rowid desc limit ? offset ?"
    return _select_some(db, clauses, verb, count, skipped, with_content=False)


def removing_verbs(db: sqlite3.Connection) -> list[str]:
    """Return each verb that has removed a path."""
    query = "select min(verb) from entries indexed by removals where after is null and verb > ?"
    verbs = [""]
    while (following := db.execute(query, (verbs[-1],)).fetchone()[0]) is not None:
        _require(type(following) is str and following > verbs[-1])
        verbs.append(following)
    return verbs[1:]


def found_by_writes(db: sqlite3.Connection) -> list[Entry]:
    """Return the entries of the new files that a write came upon before any scan did. They have no tally."""
    return unique(_select_some(db, f"where {_FOUND_NEW} order by seq", with_content=False))


def records_of(db: sqlite3.Connection, path: str) -> set[str]:
    """Return the names of the records that hold an entry for a path."""
    of_path(db, path)  # shows that the index hides no row
    names = set()
    for name, checksum in db.execute("select record, record_checksum from entries where path = ?", (path,)):
        _require(_checksum((name,)) == checksum)
        names.add(name)
    return names


def problem_by_record(db: sqlite3.Connection) -> dict[str, str | None]:
    """Map the name of each mirrored record to the message for its damage, or to None if it could be read."""
    problems = dict(db.execute("select name, problem from records order by rowid"))
    (total,) = db.execute("select coalesce(sum(total), 0) from records").fetchone()
    _check_tally(db, _EVERYTHING, total)
    return problems


def records_with_erased_entries(db: sqlite3.Connection) -> set[str]:
    """Return the names of the records that hold more than is mirrored of them."""
    return {name for (name,) in db.execute("select name from records where has_erased_entries")}


# Writing


def has_layout(db: sqlite3.Connection) -> bool:
    """Tell whether the file has these tables. A new file has none, and another version of the library has its own."""
    (layout,) = db.execute("pragma user_version").fetchone()
    return bool(layout == LAYOUT)


def create(db: sqlite3.Connection) -> None:
    """Replace whatever the file holds by empty tables."""
    for statement in _SCHEMA:
        db.execute(statement)


def add_record(
    db: sqlite3.Connection, name: str, entries: list[Entry], problem: str | None, *, has_erased_entries: bool = False
) -> None:
    """Mirror a record's entries or, for a damaged one, its problem. Erased ones are not among the `entries`."""
    shares = _shares_of_tallies(entries)
    db.execute("insert into records values (?, ?, ?, ?)", (name, problem, shares[_EVERYTHING], has_erased_entries))
    name_checksum = _checksum((name,))
    rows = ((name, name_checksum, _checksum(entry[:-1]), _checksum(tuple(entry)), *entry) for entry in entries)
    db.executemany(_INSERT_ENTRY, rows)
    db.executemany(_ADD_TO_TALLY, shares.items())


def drop_record(db: sqlite3.Connection, name: str) -> None:
    """Take out all that `add_record` put in."""
    entries, total = _select(db, "record = ?", name)
    _require(db.execute("select total from records where name = ?", (name,)).fetchone() == (total,))
    shares = _shares_of_tallies(entries)
    db.execute("delete from records where name = ?", (name,))
    db.execute("delete from entries where record = ?", (name,))
    db.executemany(_ADD_TO_TALLY, ((key, -share) for key, share in shares.items()))
    db.executemany("delete from tallies where key = ? and total = 0", ((key,) for key in shares))


def _shares_of_tallies(entries: list[Entry]) -> defaultdict[str, int]:
    """Work out what these entries add to each tally."""
    shares: defaultdict[str, int] = defaultdict(int)
    for entry in entries:
        share = _checksum(entry[:-1]) + entry.seq
        shares[_EVERYTHING] += share
        shares[f"path {entry.path}"] += share
        shares[f"id {entry.commit}"] += share
        if entry.run not in (None, entry.commit):
            shares[f"id {entry.run}"] += share
        if entry.verb == "undo":
            shares[f"undo {entry.why}"] += share
        shares[_VERSIONS] += _checksum((entry.path, entry.after, entry.seq, entry.at))
    return shares
