"""Questions to a notebook's history, answered from a mirror of its records in the local cache.

The mirror mends itself, so DamagedRecord always means damage on the drive.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import cached_property
from itertools import count

from notebook_memory.notes.document import version_of
from notebook_memory.store import mirror_tables as tables
from notebook_memory.store.files import storage_errors
from notebook_memory.store.mirror import Mirror, without_erased
from notebook_memory.store.mirror import record_names as record_names
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.records import DamagedRecord, Entry, content_of, read_record, with_content
from notebook_memory.store.spelling import caseless

_REMOVALS_AT_ONCE = 200


def first_recorded(notebook: Notebook) -> datetime | None:
    """Return when the notebook's history begins, or None if it has none."""
    with open_history(notebook) as history:
        return history.first_time()


class History:
    """The entries of all finished records. Get one from `open_history`.

    Entries come oldest first, and without their content unless a method says otherwise.
    """

    def __init__(self, notebook: Notebook, mirror: Mirror) -> None:
        self._notebook = notebook
        self._mirror = mirror

    def of(self, path: str) -> list[Entry]:
        """Return the entries of one path, oldest first."""
        return self._mirror.ask(tables.of_path, path)

    def spellings_of(self, path: str) -> list[str]:
        """Return the paths that have entries, and that differ from this one at most in case or Unicode form."""
        return self._spellings.get(caseless(path), [])

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for path in self.latest_versions():
            spellings.setdefault(caseless(path), []).append(path)
        return spellings

    def in_commit(self, commit: str) -> list[Entry]:
        """Return an entry for each path that the commit with this id touched."""
        return [entry for entry in self.in_run(commit) if entry.commit == commit]

    def in_run(self, run: str) -> list[Entry]:
        """Return the entries of every commit of a run. The id of a single commit works too."""
        return self._mirror.ask(tables.of_run_or_commit, run)

    def in_records(self, names: Iterable[str]) -> list[Entry]:
        """Return the entries of these records, with their content, one record after another.

        They are read from the drive, since a rewrite copies them back there. Raises DamagedRecord if one cannot be.
        """
        entries: list[Entry] = []
        for name in names:
            entries += tables.unique(sorted(self._read_from_drive(name), key=lambda entry: (entry.seq, entry.at)))
        return entries

    def _read_from_drive(self, name: str) -> list[Entry]:
        with storage_errors(self._notebook.label):
            try:
                return without_erased(self._notebook, read_record(self._notebook.state("history", name)).entries)
            except FileNotFoundError:
                return []
            except DamagedRecord:
                self._mirror.drop()  # it has the record as it was, and so would keep the damage out of `problems`
                raise

    def records_of(self, paths: Iterable[str]) -> set[str]:
        """Return the names of the records that hold an entry for any of these paths."""
        names: set[str] = set()
        for path in paths:
            names |= self._mirror.ask(tables.records_of, path)
        return names

    def returned_records(self) -> set[str]:
        """Return the names of the records that still hold forgotten entries. No other method shows those entries."""
        return self._mirror.ask(tables.records_with_erased_entries).intersection(record_names(self._notebook))

    def by_path(self) -> dict[str, list[Entry]]:
        """Return all of history, as the entries of each path."""
        grouped: dict[str, list[Entry]] = {}
        for entry in self._mirror.ask(tables.everything):
            grouped.setdefault(entry.path, []).append(entry)
        return grouped

    def latest(self, path: str) -> Entry | None:
        """Return the newest entry of a path, or None if it has none."""
        return self._mirror.ask(tables.latest, path)

    def latest_versions(self) -> dict[str, str | None]:
        """Map each path in history to its newest version, or to None if it was removed."""
        return self._mirror.ask(tables.latest_versions)

    def paths_written_for(self, verb: str, start: str) -> list[str]:
        """Return the paths that a verb wrote for a reason which starts with `start`, the first written first."""
        return self._mirror.ask(tables.paths_written_for, verb, start)

    def removing_verbs(self) -> list[str]:
        """Return each verb that has removed a path."""
        return self._mirror.ask(tables.removing_verbs)

    def removals(self, verb: str) -> Iterator[Entry]:
        """Yield the entries by which a verb removed a path, the latest first. Only those that are taken are read."""
        for skipped in count(step=_REMOVALS_AT_ONCE):
            entries = self._mirror.ask(tables.removals, verb, skipped, _REMOVALS_AT_ONCE)
            yield from entries
            if len(entries) < _REMOVALS_AT_ONCE:
                return

    def found_by_writes(self) -> list[Entry]:
        """Return the entries of the new files that a write came upon before any scan did."""
        return self._mirror.ask(tables.found_by_writes)

    def has_undone(self, run: str) -> bool:
        """Tell whether an undo of this run is recorded."""
        return bool(self._mirror.ask(tables.undoing, run))

    def first_time(self) -> datetime | None:
        """Return the time of the entry that was mirrored first, or None if there is no entry."""
        first = self._mirror.ask(tables.first)
        return first.time if first else None

    def problems(self) -> list[str]:
        """Return a message for each damaged record."""
        return [problem for problem in self._mirror.ask(tables.problem_by_record).values() if problem]

    def content(self, path: str, version: str) -> bytes:
        """Return the bytes of one version of a path. Raises DamagedRecord if it is missing or damaged."""
        data = b""
        for entry in reversed(self._mirror.ask(tables.delta_chain, path, version)):
            data = content_of(entry, data)
        if version_of(data) != version:
            raise _damaged_version(self._notebook.prefix + path, version)
        return data

    def versions(self, path: str) -> Iterator[tuple[Entry, bytes | None]]:
        """Yield each entry of a path with its bytes, or None for a removal, oldest first, without holding them all.

        Raises DamagedRecord on reaching a version that is damaged.
        """
        for entry, data in self.readable_versions(path):
            if data is None and entry.after is not None:
                raise _damaged_version(self._notebook.prefix + path, entry.after)
            yield entry, data

    def readable_versions(self, path: str) -> Iterator[tuple[Entry, bytes | None]]:
        """Yield what `versions` does, but go on past a damaged version. It comes with None, and its `after` set."""
        last_version: str | None = None
        last_data = b""
        for entry in self._mirror.ask(tables.with_contents, path):
            data = None
            if entry.after is not None:
                base = last_data if entry.base in (None, last_version) else None
                data = self._decode(entry, entry.after, base)
            if data is not None:
                last_version = entry.after
                last_data = data
            yield entry, data

    def _decode(self, entry: Entry, version: str, base: bytes | None) -> bytes | None:
        """Return None for a damaged version. A `base` that is at hand spares the walk along the chain of deltas."""
        if base is not None:
            with suppress(DamagedRecord):
                data = content_of(entry, base)
                if version_of(data) == version:
                    return data
        try:
            return self.content(entry.path, version)
        except DamagedRecord:
            return None


def _damaged_version(path: str, version: str | None) -> DamagedRecord:
    return DamagedRecord(f"{path}: version {version} is missing from history or damaged; `doctor` names the record")


def chain_of(versions: Iterable[tuple[Entry, bytes | None]]) -> list[Entry]:
    """Store one path's versions afresh, so that each is whole or a delta on the one given before it.

    Raises DamagedRecord unless the bytes that come with each entry are the version in its `after`.
    """
    return list(chained(versions))


def chained(versions: Iterable[tuple[Entry, bytes | None]]) -> Iterator[Entry]:
    """Yield the entries of `chain_of` one by one."""
    previous = None
    previous_data = None
    for entry, data in versions:
        version = None if data is None else version_of(data)
        if version != entry.after:
            raise _damaged_version(entry.path, entry.after)
        previous = with_content(entry, data, previous, previous_data)
        previous_data = data
        yield previous


@contextmanager
def open_history(notebook: Notebook) -> Iterator[History]:
    """Bring the mirror up to date with the records on the drive, and yield it for questions.

    A mirror that is found damaged, now or by a question, is built again. If that fails too, StorageError is raised.
    """
    with closing(Mirror(notebook)) as mirror:
        mirror.update()
        yield History(notebook, mirror)
