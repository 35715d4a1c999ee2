"""Judge what a killed writer left, against the notebook before its call and after the same call with no kill."""

import gzip
import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.fault_cases import FORGOTTEN_EARLIER, Case, open_memory
from notebook_memory import NotebookError, NotFound
from notebook_memory.index.words import number_of
from notebook_memory.store.history import open_history

FAULTS = ("lost", "doubled", "forgotten, and back", "torn", "half done", "stuck")
LOST, DOUBLED, BACK, TORN, HALF_DONE, STUCK = FAULTS
_WORD = re.compile(r"zq[a-z]+")
_RANDOM_SUFFIX = re.compile(r"-[a-f]\d[0-9a-f]{3}[a-f](?=\.md)")
_DIGEST = "MEMORY.md"  # a pass and an undo write it in a commit of its own, and it only repeats the notes
_NEXT = "next.md"


class State(NamedTuple):
    """All that a notebook holds, less the random part of names."""

    notes: Counter[tuple[str, str]]  # each path with its text
    versions: Counter[tuple[str, str]]  # the same, of each entry in history

    @property
    def words(self) -> Counter[str]:
        """How often the notes state each fact."""
        bodies = (text.partition("\n---\n")[2] for path, text in self.notes.elements() if path != _DIGEST)
        return Counter(word for body in bodies for word in _WORD.findall(re.sub(r"`@[^`]*`|(?m:^#.*)", "", body)))

    def without_digest(self) -> "State":
        """The part that a call must change wholly or not at all."""
        return State(*(Counter({key: n for key, n in one.items() if key[0] != _DIGEST}) for one in self))


def _plain(path: str, data: bytes | None) -> tuple[str, str]:
    return _RANDOM_SUFFIX.sub("", path), _RANDOM_SUFFIX.sub("", (data or b"").decode(errors="replace"))


def _notes_in(drive: Path) -> Counter[tuple[str, str]]:
    root = drive / "alice"
    found = (file for file in root.rglob("*.md") if ".notebook" not in file.parts and file.name != _NEXT)
    return Counter(_plain(str(file.relative_to(root)), file.read_bytes()) for file in found)


def state_of(drive: Path) -> State:
    """Read the notes as plain files, and every version from history."""
    with open_history(open_memory(drive).mount.view("alice").notebook) as history:
        paths = [path for path in history.by_path() if path != _NEXT]
        versions = Counter(_plain(path, data) for path in paths for _, data in history.versions(path))
    return State(_notes_in(drive), versions)


def is_in_commit(drive: Path) -> bool:
    """Whether a record is pending: from its first byte until all of it is carried out."""
    return any((drive / "alice/.notebook/history/pending").glob("*"))


def write_next(drive: Path) -> None:
    """Be the next writer, who finishes what a crash left."""
    open_memory(drive).append(f"alice/{_NEXT}", "Next.", source="next")


def _has_trace(words: list[str], drive: Path) -> bool:
    """Look in names and files, on the drive and in the cache: as text, in hexadecimal, and as an index's number."""
    forms = [form for word in words for form in (word.encode(), word.encode().hex().encode())]
    forms += [number_of(word).to_bytes(8, "little") for word in words]
    for file in (*drive.rglob("*"), *Path(os.environ["NOTEBOOK_CACHE"], "places").rglob("*")):
        data = file.read_bytes() if file.is_file() else b""
        if data.startswith(b"\x1f\x8b"):
            data = gzip.decompress(data)
        if any(form in data or form in file.name.encode() for form in forms):
            return True
    return False


class Judge(NamedTuple):
    """Each method returns the names of the faults that it finds."""

    drive: Path
    case: Case
    before: State
    after: State

    def as_left(self) -> set[str]:
        """Before any recovery, as an editor or a read-only mount would find it."""
        found = State(_notes_in(self.drive), Counter())
        faults = {
            TORN: any(note not in self.before.notes + self.after.notes for note in found.notes),
            LOST: (self.before.words & self.after.words) - found.words,
        }
        return {name for name, is_found in faults.items() if is_found}

    def recovered(self, *, had_returned: bool) -> set[str]:
        """After the next write, and again after the caller has repeated the call."""
        try:
            open_memory(self.drive).search("zqdawn")  # a reader may come first, and fill the cache
            write_next(self.drive)
            faults = self._settled([self.after] if had_returned else [self.before, self.after])
            faults |= self._unsearchable()
            with suppress(NotFound):  # as a forget says of what is gone
                self.case.call(open_memory(self.drive))
            return faults | self._settled([self.after])
        except NotebookError:
            return {STUCK}

    def _unsearchable(self) -> set[str]:
        words = State(_notes_in(self.drive), Counter()).words
        hits = open_memory(self.drive).search(" ".join(words), limit=100, outdated=True).hits
        return {LOST} if set(words) - {word for hit in hits for word in _WORD.findall(hit.text)} else set()

    def _settled(self, allowed: list[State]) -> set[str]:
        found = state_of(self.drive).without_digest()
        allowed = [state.without_digest() for state in allowed]
        first, last = allowed[0], allowed[-1]
        is_forgotten = self.case.verb == "forget" and found.notes != self.before.without_digest().notes
        lost_versions = (first.versions & last.versions) - found.versions
        faults = {
            LOST: (first.words & last.words) - found.words or lost_versions,
            DOUBLED: found.words - (first.words | last.words) or found.versions - (first.versions | last.versions),
            BACK: _has_trace([FORGOTTEN_EARLIER, *(self.case.takes.split() if is_forgotten else ())], self.drive),
            HALF_DONE: found not in allowed,
            STUCK: is_in_commit(self.drive),
        }
        return {name for name, is_found in faults.items() if is_found}
