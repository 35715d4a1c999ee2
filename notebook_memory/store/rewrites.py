"""Replace history records by a new one: to compact, to prune, and to erase. All run under `writing`."""

import hashlib
import json
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from notebook_memory.notes.digest import DIGEST_PATH
from notebook_memory.settings import Settings
from notebook_memory.store import files
from notebook_memory.store.history import chain_of, open_history, record_names
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.paths import UNFINISHED
from notebook_memory.store.records import NAME, DamagedRecord, Entry, encode_record, read_record, record_name
from notebook_memory.store.swaps import Change, Staged, clear_staging

_SMALL_RECORD_BYTES = 64 * 1024


def compact(notebook: Notebook, at_least: int = 16) -> None:
    folder, names = notebook.state("history"), record_names(notebook)
    small = [name for name in names if os.lstat(os.path.join(folder, name)).st_size < _SMALL_RECORD_BYTES]
    if len(small) < at_least:
        return
    whole = {}
    for name in small:
        try:
            whole[name] = read_record(notebook.state("history", name))[1]
        except DamagedRecord:
            continue  # left where it is, for `doctor` to report
    if len(whole) > 1:
        _rewrite(notebook, whole.keys(), [entry for entries in whole.values() for entry in entries], {})


def _worth_keeping(entries: list[Entry], settings: Settings, now: datetime) -> list[Entry]:
    last = entries[-1]
    # A merge and the version that it took in are what `why` stands on.
    merges = {i for i, entry in enumerate(entries) if entry.verb == "merge" and entry.after is None}
    pinned = merges | {i - 1 for i in merges} | {i for i, e in enumerate(entries) if e.verb in ("merge", "move")}
    deleted = last.after is None and last.verb not in ("merge", "move")
    if deleted and now - last.time > timedelta(days=settings.deleted_days):
        return []
    # An old digest quotes notes that may be deleted, and must not outlast them.
    days = min(settings.keep_days, settings.deleted_days) if last.path == DIGEST_PATH else settings.keep_days
    oldest = now - timedelta(days=days)
    # A version counts as recent while the one that replaced it is.
    recent = next((i for i in range(len(entries) - 1) if entries[i + 1].time > oldest), len(entries) - 1)
    first = min(max(recent, len(entries) - settings.keep_versions), len(entries) - 1 - (last.after is None))
    return [entry for i, entry in enumerate(entries) if i >= first or i in pinned]


def _without_orphans(keeping: dict[str, list[Entry]]) -> dict[str, list[Entry]]:
    """A note that was moved or merged away goes when the note that it became has gone."""
    while True:
        arrivals = {entry.commit for entries in keeping.values() for entry in entries if entry.after}
        ends = (entries[-1] for entries in keeping.values() if entries)
        orphans = [e.path for e in ends if not e.after and e.verb in ("merge", "move") and e.commit not in arrivals]
        if not orphans:
            return keeping
        keeping |= {path: [] for path in orphans}


def prune(notebook: Notebook, settings: Settings, now: datetime) -> int:
    """Drop the versions that the settings no longer keep. Returns how many."""
    kept: list[Entry] = []
    paths, dropped = set(), 0
    with open_history(notebook) as history:
        recorded = history.by_path()
        keeping = _without_orphans({path: _worth_keeping(entries, settings, now) for path, entries in recorded.items()})
        for path, entries in recorded.items():
            keep = {entry.commit for entry in keeping[path]}
            if len(keep) < len(entries):
                try:
                    kept += chain_of(pair for pair in history.versions(path) if pair[0].commit in keep)
                except DamagedRecord:
                    continue
                paths.add(path)
                dropped += len(entries) - len(keep)
    if paths:
        _replace_paths(notebook, paths, kept, {})
    return dropped


def erase(
    notebook: Notebook, changes: Sequence[Change], paths: Collection[str], kept: list[Entry], sources: Iterable[str]
) -> list[Change]:
    """Change files with no record of what they held, replace the history of `paths`, and begin a new epoch.

    Returns the changes that an editor's save got in the way of.
    """
    salt = os.urandom(16).hex()
    intent = {
        "apply": _listed(changes),
        "forgotten": {"format": 1, "salt": salt, "sources": sorted({_salted(salt, source) for source in sources})},
    }
    with files.storage_errors(notebook.label):
        return _replace_paths(notebook, paths, kept, intent)


def adopt(notebook: Notebook, changes: Sequence[Change], entries: list[Entry]) -> list[Change]:
    """Write notes that bring their own history. Returns the changes that did not go in."""
    last = max((int(name[:12]) for name in record_names(notebook)), default=0)
    with files.storage_errors(notebook.label):
        return _rewrite(
            notebook, (), [entry._replace(seq=entry.seq + last) for entry in entries], {"apply": _listed(changes)}
        )


def _listed(changes: Sequence[Change]) -> list[list[str | None]]:
    return [[change.path, change.before, None if change.data is None else change.data.hex()] for change in changes]


def _salted(salt: str, source: str) -> str:
    return hashlib.sha256(f"{salt}{source}".encode(errors="replace")).hexdigest()[:32]


def forgotten_sources(notebook: Notebook) -> Callable[[str], bool]:
    """Whether a source, or the one that it is a `#` part of, was forgotten."""
    hashes = {}
    for name in files.names_in(notebook.state("forgotten")):
        if name.endswith(".json") and name[0] != ".":
            try:
                mark = json.loads(files.read_file(notebook.state("forgotten", name), 1 << 28)[0])
                hashes[mark["salt"]] = set(mark["sources"])
            except (ValueError, LookupError, TypeError):
                place = f"{notebook.prefix}.notebook/forgotten/{name}"
                raise DamagedRecord(
                    f"{place} is damaged, so forgotten text could return; restore or remove it"
                ) from None
    return lambda source: any(
        _salted(salt, form) in known for salt, known in hashes.items() for form in (source, source.rsplit("#", 1)[0])
    )


def _replace_paths(
    notebook: Notebook, paths: Collection[str], kept: list[Entry], intent: dict[str, Any]
) -> list[Change]:
    with open_history(notebook) as history:
        names = history.records_of(paths)
        others = [entry for entry in history.in_records(sorted(names)) if entry.path not in paths]
    return _rewrite(notebook, names, others + kept, intent)


def _rewrite(notebook: Notebook, names: Collection[str], entries: list[Entry], intent: dict[str, Any]) -> list[Change]:
    entries.sort(key=lambda entry: (entry.seq, entry.commit))
    name = record_name(max([0, *(int(name[:12]) for name in names), *(entry.seq for entry in entries)]))
    intent = {**intent, "supersedes": sorted(names)}
    pending = os.path.join(notebook.state_folder("history", "pending"), name)
    try:
        files.write_synced(pending, encode_record(entries, intent))
        files.sync_folder(os.path.dirname(pending))
        # Whatever needs room comes first, so that a full disk changes nothing.
        staged = _stage(notebook, name, intent, entries)
    except BaseException:
        files.remove(pending)
        clear_staging(notebook)
        raise
    return finish_rewrite(notebook, name, intent, entries, staged)


def _changes(intent: dict[str, Any]) -> list[Change]:
    return [Change(p, old, None if new is None else bytes.fromhex(new)) for p, old, new in intent.get("apply", ())]


def _stage(notebook: Notebook, name: str, intent: dict[str, Any], entries: list[Entry]) -> Staged:
    folder = notebook.state_folder("tmp")
    if entries:
        files.write_synced(os.path.join(folder, name), encode_record(entries))
    if "forgotten" in intent:
        notebook.state_folder("forgotten")
        files.write_synced(os.path.join(folder, "forgotten"), json.dumps(intent["forgotten"]).encode())
    return Staged(notebook, _changes(intent))


def finish_rewrite(
    notebook: Notebook,
    name: str,
    intent: dict[str, Any],
    entries: list[Entry],
    staged: Staged | None = None,
) -> list[Change]:
    """Each step can be repeated. With nothing staged, this is the recovery after a crash."""
    resuming = staged is None
    staged = staged or _stage(notebook, name, intent, entries)
    changes = _changes(intent)
    done = set(staged.apply(changes, resuming=resuming))
    staged.flush()
    history = notebook.state("history")
    if entries:
        files.move_into_place(notebook.state("tmp", name), os.path.join(history, name))
        files.sync_folder(history)
    for old in filter(NAME.fullmatch, intent["supersedes"]):
        files.remove(os.path.join(history, old))
    if "forgotten" in intent:
        _begin_epoch(notebook, name)
    files.sync_folder(history)
    files.remove(notebook.state("history", "pending", name))
    files.sync_folder(notebook.state("history", "pending"))
    clear_staging(notebook)
    return [change for change in changes if change not in done]


def _begin_epoch(notebook: Notebook, name: str) -> None:
    for folder in (notebook.state("pack"), notebook.state("history"), notebook.state("runs")):
        for file in files.names_in(folder):
            if folder.endswith("pack") or file.endswith(".tmp"):
                files.remove(os.path.join(folder, file))
        if os.path.isdir(folder):
            files.sync_folder(folder)
    files.remove(notebook.state(UNFINISHED))
    mark = notebook.state("forgotten", name.removesuffix(".jsonl.gz") + ".json")
    files.move_into_place(notebook.state("tmp", "forgotten"), mark)
    files.sync_folder(os.path.dirname(mark))
    identity = notebook.identity()
    notebook.place.purge_with_twins(identity.id if identity else "")
