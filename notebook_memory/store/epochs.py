"""The marks in `.notebook/forgotten/`. Each erase adds one, and so begins a new epoch: see `Notebook.epoch`."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, NotRequired, TypedDict

from notebook_memory.store import files
from notebook_memory.store.cache import destroy, leave_for_epoch
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.paths import UNFINISHED
from notebook_memory.store.records import RECORD_SUFFIX, DamagedRecord, Entry

_MARK_FORMAT = 1
_MAX_MARK_BYTES = 256 * 1024 * 1024
_SALT_BYTES = 16
_SALVAGE = "salvage-"
_STAGED_MARK = "forgotten"  # its name in `.notebook/tmp/`


class Mark(TypedDict):
    """What one erase leaves on the drive, as JSON. It lets what was forgotten be recognised without naming it.

    The first release wrote only the first three keys.
    """

    format: int
    salt: str
    sources: list[str]  # the hash of each source that lost a statement
    at: NotRequired[str]
    seq: NotRequired[int]  # the last of the notebook's history at that time
    clue_salt: NotRequired[str]  # taken over from earlier marks, so that a test needs one hash and not one a mark
    clues: NotRequired[list[str]]


@dataclass
class Erased:
    """What one erase takes, in plain text, before it is hashed.

    Attributes:
        at: When it happens.
        cited: The sources that lose a statement.
        clues: Texts by which what it takes can be told again, such as `version_clue` gives.
    """

    at: datetime
    cited: set[str] = field(default_factory=set)
    clues: set[str] = field(default_factory=set)


def source_clue(source: str) -> str:
    """Give the clue that bars all of a source."""
    return json.dumps(["source", source])


def version_clue(path: str, version: str | None) -> str:
    """Give the clue for one version at one path."""
    return json.dumps(["version", path, version])


def history_clues(path: str, former: Iterable[Entry], kept: Iterable[Entry]) -> set[str]:
    """Give the clues which say that a path's `former` entries were replaced by the `kept` ones."""
    kept = list(kept)
    clues = {_entry_clue("erased", entry) for entry in former} - {_entry_clue("erased", entry) for entry in kept}
    return {_path_clue(path), *clues, *(_entry_clue("kept", entry) for entry in kept)}


def _path_clue(path: str) -> str:
    return json.dumps(["path", path])


def _entry_clue(fate: str, entry: Entry) -> str:
    return json.dumps([fate, entry.commit, entry.path, entry.before, entry.after, entry.why])


def hash_source(salt: str, source: str) -> str:
    """Give a source, or a clue, in the form in which a mark with this salt lists it."""
    return hashlib.sha256(f"{salt}{source}".encode(errors="replace")).hexdigest()[:32]


class _Moment(NamedTuple):
    """When an erase happened."""

    at: datetime
    seq: int

    def follows(self, entry: Entry) -> bool:
        """Both must say so, since clocks can be wrong, and a clone or an emptied history counts from the start."""
        return entry.time < self.at and entry.seq <= self.seq


class Marks:
    """All marks of one notebook.

    Attributes:
        problems: A message for each mark that cannot be read.
    """

    def __init__(self, notebook: Notebook) -> None:
        self.problems: list[str] = []
        self._cited: dict[str, set[str]] = {}  # by salt, as are the next two
        self._barred: dict[str, set[str]] = {}  # of the marks that do not say which of their sources were named
        self._clues: dict[str, dict[str, _Moment]] = {}  # each with the last erase that left it
        self._listed: dict[str, tuple[str, list[str]]] = {}  # each mark's own clues, after their salt
        self._by_source: dict[str, list[_Moment | None]] = {}
        for name in files.names_in(notebook.state("forgotten")):
            if name.startswith(".") or not name.endswith(".json"):
                continue
            try:
                data, _ = files.read_file(notebook.state("forgotten", name), _MAX_MARK_BYTES)
                self._take_in(json.loads(data))
            except (ValueError, LookupError, TypeError):
                place = f"{notebook.prefix}.notebook/forgotten/{name}"
                self.problems.append(f"{place} is damaged, so forgotten text could return; restore or remove it")

    def _take_in(self, mark: Mark) -> None:
        self._cited[mark["salt"]] = set(mark["sources"])
        if "clues" not in mark:
            self._barred[mark["salt"]] = set(mark["sources"])
            return
        self._listed[mark["salt"]] = (mark["clue_salt"], mark["clues"])
        moment = _Moment(datetime.fromisoformat(mark["at"]).astimezone(), int(mark["seq"]))
        moments = self._clues.setdefault(mark["clue_salt"], {})
        for clue in mark["clues"]:
            moments[clue] = max(moment, moments.get(clue, moment))

    def new_mark(self, erased: Erased, last_seq: int) -> Mark:
        """Make the mark of one more erase."""
        salt = os.urandom(_SALT_BYTES).hex()
        clue_salt = min(self._clues, default=os.urandom(_SALT_BYTES).hex())
        return Mark(
            format=_MARK_FORMAT,
            salt=salt,
            sources=sorted(hash_source(salt, source) for source in erased.cited),
            at=erased.at.isoformat(),
            seq=last_seq,
            clue_salt=clue_salt,
            clues=sorted(hash_source(clue_salt, clue) for clue in erased.clues),
        )

    def _erased_at(self, clue: str) -> _Moment | None:
        latest = None
        for salt, hashes in self._clues.items():
            moment = hashes.get(hash_source(salt, clue))
            if moment and (latest is None or moment > latest):
                latest = moment
        return latest

    def has(self, clue: str) -> bool:
        """Tell whether any erase left this clue."""
        return self._erased_at(clue) is not None

    def covers(self, entry: Entry) -> bool:
        """Tell whether an entry of history was erased, or would have been if this copy of the drive had had it."""
        if not self._clues:
            return False
        if self.has(_entry_clue("erased", entry)):
            return True
        return self._predates_an_erase(entry) and not self.has(_entry_clue("kept", entry))

    def _predates_an_erase(self, entry: Entry) -> bool:
        # Another machine may have recorded the same version as its own.
        same_version = self._erased_at(version_clue(entry.path, entry.after or entry.before))
        if same_version and entry.time < same_version.at:
            return True
        # It may also have kept versions that were pruned here.
        moments = [self._erased_at(_path_clue(entry.path)), *self._source_erased_at(entry.why)]
        return any(moment.follows(entry) for moment in moments if moment)

    def _source_erased_at(self, source: str) -> list[_Moment | None]:
        """Every entry of history is tested, and many have the same source."""
        if source not in self._by_source:
            self._by_source[source] = [self._erased_at(source_clue(one)) for one in _with_whole(source)]
        return self._by_source[source]

    def cites(self, source: str) -> bool:
        """Tell whether anything was forgotten from a source, or from the one that it is a `#` part of."""
        return _lists(self._cited, source)

    def cites_without(self, source: str, clue: str) -> bool:
        """Tell whether an erase that did not leave this clue took anything from a source, as `cites` does."""
        for salt, hashes in self._cited.items():
            clue_salt, clues = self._listed.get(salt, ("", []))
            if _lists({salt: hashes}, source) and hash_source(clue_salt, clue) not in clues:
                return True
        return False

    def names_source(self, source: str) -> bool:
        """Tell whether all of a source was forgotten, or all of the one that it is a `#` part of."""
        return _lists(self._barred, source) or any(self._source_erased_at(source))


def _with_whole(source: str) -> set[str]:
    return {source, source.rsplit("#", 1)[0]}


def _lists(hashes_by_salt: dict[str, set[str]], source: str) -> bool:
    names = _with_whole(source)
    return any(hash_source(salt, name) in hashes for salt, hashes in hashes_by_salt.items() for name in names)


def intact_marks(notebook: Notebook) -> Marks:
    """Return the notebook's marks. Raises DamagedRecord if one cannot be read, since its text could then return."""
    marks = Marks(notebook)
    if marks.problems:
        raise DamagedRecord(marks.problems[0])
    return marks


def stage_mark(notebook: Notebook, staging: str, mark: Mark) -> None:
    """Write the mark into the staging folder and make the folder that it will go to, so that it needs no room later."""
    notebook.state_folder("forgotten")
    files.write_synced(os.path.join(staging, _STAGED_MARK), json.dumps(mark).encode())


def salvage_folder(notebook: Notebook, mark: Mark) -> str:
    """Return where to put the derived state that may outlast the erase with this mark.

    It is inside the present epoch's folder, so it goes with that if any other erase comes first.
    """
    name = hash_source(mark["salt"], "salvage")  # the mark may come from the drive, and must not choose a path
    return os.path.join(notebook.place.epoch_folder(notebook.epoch()), f"{_SALVAGE}{name}")


def drop_salvage(notebook: Notebook) -> None:
    """Remove what was salvaged for erases that never began. Call it under `writing`, when none is pending."""
    folder = notebook.place.epoch_folder(notebook.epoch())
    for name in files.names_in(folder):
        if name.startswith(_SALVAGE):
            destroy(os.path.join(folder, name))


def begin_epoch(notebook: Notebook, record_name: str, mark: Mark) -> None:
    """Remove what may still hold erased text, put the staged mark in place, and destroy this machine's caches.

    Only what is in the `salvage_folder` stays. The mark is named after the erase's record, so repeating this after a
    crash adds no second mark.
    """
    _remove_pack_and_temporary_files(notebook)
    files.remove(notebook.state(UNFINISHED))
    mark_name = record_name.removesuffix(RECORD_SUFFIX) + ".json"
    epoch = notebook.epoch(with_mark=mark_name)
    leave_for_epoch(salvage_folder(notebook, mark), epoch)
    mark_path = notebook.state("forgotten", mark_name)
    files.move_into_place(notebook.state("tmp", _STAGED_MARK), mark_path)
    files.sync_folder(os.path.dirname(mark_path))
    identity = notebook.identity()
    notebook.place.purge_with_twins(identity.id if identity else "", keep=epoch)


def _remove_pack_and_temporary_files(notebook: Notebook) -> None:
    pack = notebook.state("pack")
    for folder in (pack, notebook.state("history"), notebook.state("runs")):
        for name in files.names_in(folder):
            if folder == pack or name.endswith(".tmp"):
                files.remove(os.path.join(folder, name))
        if os.path.isdir(folder):
            files.sync_folder(folder)
