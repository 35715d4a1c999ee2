"""Find out which files the index is behind by."""

import hashlib
import os
from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from notebook_memory.index.damage import reading_index, writing_index
from notebook_memory.index.manifest import Folder
from notebook_memory.index.snapshot import Snapshot
from notebook_memory.index.states import matches_pack
from notebook_memory.store.cache import read_json, write_json
from notebook_memory.store.early_scan import Outline, take_early_scan
from notebook_memory.store.files import remove
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.scan import FileState, Skipped, scan

# Which files are read again although their state looks unchanged: none, those whose state came from a pack, or all.
Reread = Literal["none", "unpacked", "all"]


class Survey(NamedTuple):
    """The files that are there now."""

    files: dict[str, FileState]
    among: Collection[str] | None  # the paths that were looked at; None for the whole notebook
    reread: Reread


class Backlog(NamedTuple):
    """What the index must catch up on."""

    to_read: list[str]  # files that are new, or may have changed
    gone: list[str]

    @property
    def size(self) -> int:
        """How many files that is."""
        return len(self.to_read) + len(self.gone)


def scan_files(notebook: Notebook, folder: Folder) -> dict[str, FileState]:
    """Scan the notebook, and note what was skipped for the processes that rely on this one's scans."""
    files, skipped = scan(notebook)
    if skipped != last_skipped(folder):
        with writing_index(folder.path):
            write_json(_skipped_file(folder), {"skipped": skipped})
    if not files:
        notebook.identity()  # raises for an unmounted drive, whose empty scan must not count
    return files


def last_skipped(folder: Folder) -> list[Skipped]:
    """What the last scan left out. That scan may have been a watcher's, in another process."""
    with reading_index(folder.path):
        return [Skipped(path, why) for path, why in read_json(_skipped_file(folder)).get("skipped", ())]


def _skipped_file(folder: Folder) -> str:
    return f"{folder.path}{os.sep}skipped.json"


def ask_for_scan(folder: Folder) -> None:
    """Have each refresh look at the whole notebook, since the index lacks notes that no event will name."""
    with writing_index(folder.path):
        write_json(_ask_file(folder), {})


def is_scan_asked_for(folder: Folder) -> bool:
    """Whether `ask_for_scan` still holds."""
    return os.path.exists(_ask_file(folder))


def withdraw_ask_for_scan(folder: Folder) -> None:
    """Call it once the index has caught up with a scan."""
    with writing_index(folder.path):
        remove(_ask_file(folder))


def _ask_file(folder: Folder) -> str:
    return f"{folder.path}{os.sep}incomplete.json"


def backlog_of(folder: Folder, snapshot: Snapshot, survey: Survey) -> Backlog:
    """Like `compare`, but at once for a scan that equals an earlier one which found nothing to do."""
    if survey.among is not None or survey.reread != "none":
        return compare(snapshot, survey)
    clean_file = _clean_file(folder)
    summary = _summary(snapshot, Outline.of(survey.files))
    if summary == read_json(clean_file):
        return Backlog([], [])
    backlog = compare(snapshot, survey)
    if snapshot.exists and not backlog.size:
        with writing_index(folder.path):
            write_json(clean_file, summary)
    return backlog


def is_shown_current(notebook: Notebook, folder: Folder, snapshot: Snapshot) -> bool:
    """Whether a scan that was started early equals an earlier one which found nothing to do."""
    early = take_early_scan(notebook)
    if early is None or early.skipped != last_skipped(folder):
        return False
    return _summary(snapshot, early.outline) == read_json(_clean_file(folder))


def _clean_file(folder: Folder) -> str:
    return os.path.join(folder.path, "clean.json")


def _summary(snapshot: Snapshot, outline: Outline) -> dict[str, object]:
    return {"names": hashlib.sha256(outline.names + snapshot.manifest).hexdigest(), "states": outline.states}


def compare(snapshot: Snapshot, survey: Survey) -> Backlog:
    """Compare the files with the index, one by one."""
    recorded = _recorded_states(snapshot, survey.among)
    if survey.reread == "all":
        to_read = list(survey.files)
    elif recorded == survey.files:
        return Backlog([], [])
    else:
        to_read = [path for path, state in survey.files.items() if recorded.get(path) != state]
    if survey.reread == "none":
        to_read = [path for path in to_read if not _is_trusted(recorded.get(path), survey.files[path])]
    return Backlog(to_read, gone=[path for path in recorded if path not in survey.files])


def _recorded_states(snapshot: Snapshot, among: Collection[str] | None) -> Mapping[str, tuple[int, ...]]:
    if among is None:
        return snapshot.files()
    return {path: indexed.state for path in among if (indexed := snapshot.find(path))}


def _is_trusted(recorded: tuple[int, ...] | None, found: FileState) -> bool:
    return recorded is not None and matches_pack(FileState._make(recorded), found)
