"""How a drive is doing."""

import os
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import NamedTuple

from notebook_memory.changes.review import review
from notebook_memory.consolidate.reports import last_run
from notebook_memory.index.columns import CONFIRMED
from notebook_memory.index.snapshot import Snapshot
from notebook_memory.reading.mount import Mount
from notebook_memory.reading.notices import counted, notices_of
from notebook_memory.reading.view import View
from notebook_memory.reading.visibility import count_notes, visible_notes
from notebook_memory.results import Progress
from notebook_memory.store.commits import pending_names
from notebook_memory.store.heartbeat import watchers
from notebook_memory.store.scan import census
from notebook_memory.upkeep.hook_report import hook_notices

_MAX_SHOWN_FOLDERS = 3


@dataclass(frozen=True)
class NotebookStatus:
    """How one notebook is doing. Notes and passages that are withheld from the caller are not counted.

    Attributes:
        name: The name of its folder on the drive, or "" where there is no drive.
        owner: Whose notebook it is.
        writable: Whether the caller is allowed to write to it.
        notes: How many notes it holds.
        passages: How many passages of those notes are indexed.
        confirmed: How many of those passages are confirmed.
        review: How many items wait in review.
        secrets: The paths of the notes that hold a secret.
        lag: How many files the index was behind by, before `status` caught up.
        has_pack: Whether it has a copy of its index on the drive, for a new sandbox to start from.
        last_run: When it last had a nightly pass, or None if it never had one.
        without_vectors: How many of its passages still lack a contextual vector; None where those are turned off.
        folder: Where it is if it is an added folder, whose `name` starts with "@", and else None.
    """

    name: str
    owner: str
    writable: bool
    notes: int
    passages: int
    confirmed: int
    review: int
    secrets: list[str]
    lag: int
    has_pack: bool
    last_run: datetime | None
    without_vectors: int | None = None
    folder: str | None = None


@dataclass(frozen=True)
class Status:
    """How the caller's notebooks are doing, as `status` found them.

    Attributes:
        path: The folder that was opened.
        kind: "drive", "notebook" for a single one, or "folder" for notes that `init` has not made a notebook.
        model: The name of the embedding model, or None if searches go by keywords alone.
        watcher: "events" or "polling" while a watcher of the folder runs on this machine, and else None.
        notes: How many notes the notebooks hold in all.
        lag: How many files their indexes were behind by in all, before `status` caught up.
        last_run: When any of the opened folder's last had a nightly pass, or None if none ever had one.
        notebooks: The details for each notebook.
        notices: What the caller should know about the settings, the model, the notes, the mount and their hooks.
            An operator also gets the problems of the watcher.
    """

    path: str
    kind: str
    model: str | None
    watcher: str | None
    notes: int
    lag: int
    last_run: datetime | None
    notebooks: list[NotebookStatus]
    notices: list[str]


class _Passages(NamedTuple):
    total: int
    confirmed: int


def status(mount: Mount, caller: str | None, progress: Progress | None = None) -> Status:
    """Bring the indexes of the caller's notebooks up to date, and say how they are doing."""
    views = mount.views(caller)
    models = mount.models()
    choice = models.choice
    kind = _kind(mount, views)
    notices = [*mount.settings().notices, *choice.notices, *models.transformers.failures()]
    if not views:
        notices += mount.added_views(caller).notices
    notebooks = []
    while views:
        view = views.pop(0)  # so that its index can close
        notebooks.append(view.healing(partial(_notebook_status, view, notices, progress)))

    watching = watchers(mount.place)
    if caller is None:  # a watcher's problems may give away another owner's notebook
        for state in watching:
            notices.extend(state.get("problems", {}).values())
    notices += hook_notices(
        mount.root,
        caller,
        now=mount.clock(),
        zone=mount.overall_settings().zone,
        is_drive=mount.is_drive,
        known=notices,
    )
    return Status(
        path=mount.root,
        kind=kind,
        model=choice.model.name if choice.model else None,
        watcher=watching[0].get("mode") if watching else None,
        notes=sum(notebook.notes for notebook in notebooks),
        lag=sum(notebook.lag for notebook in notebooks),
        last_run=_latest_run([notebook for notebook in notebooks if notebook.folder is None]),
        notebooks=notebooks,
        notices=list(dict.fromkeys(notices)),
    )


def _kind(mount: Mount, views: list[View]) -> str:
    if mount.is_drive:
        return "drive"
    return "folder" if views[0].role == "guest" else "notebook"


def _latest_run(notebooks: list[NotebookStatus]) -> datetime | None:
    return max((notebook.last_run for notebook in notebooks if notebook.last_run), default=None)


def _notebook_status(view: View, notices: list[str], progress: Progress | None) -> NotebookStatus:
    """It adds the notebook's notices to `notices`."""
    notebook = view.notebook
    lag = view.index.lag()
    snapshot = view.refresh(patient=False, progress=progress)
    notices += [*notices_of(view, snapshot), *mount_limits(view), *_left_out(view)]
    if pending_names(notebook):
        notices.append(
            f"a change to {notebook.label} is under way or was cut short; the next write or `sync` finishes it"
        )
    passages = _count_passages(view, snapshot)
    return NotebookStatus(
        name=notebook.prefix.rstrip("/"),
        owner=view.owner,
        writable=view.writable,
        notes=count_notes(view, snapshot),
        passages=passages.total,
        confirmed=passages.confirmed,
        review=len(review(view, snapshot)),
        secrets=[view.shown(loaded.path) for loaded in view.readable(snapshot.having("flag", "secret"))],
        lag=lag,
        has_pack=os.path.exists(notebook.state("pack", "pack.json")),
        last_run=last_run(view),
        without_vectors=_without_vectors(view, snapshot),
        folder=notebook.root if notebook.is_added else None,
    )


def _left_out(view: View) -> list[str]:
    """What is left out although no `.notebookignore` says so."""
    found = census(view.notebook)
    remedy = f'a line such as "!folder/" in {view.shown(".notebookignore")} brings a folder back'
    notices = []
    for among, count in sorted(Counter(found.excluded.values()).items()):
        notes = counted(count)
        notices.append(f"search leaves out {notes} in {view.notebook.label}, for being among {among}; {remedy}")
    folders = [view.shown(folder) for folder in found.generated if not folder.endswith("__pycache__/")]
    if folders:
        named = ", ".join(folders[:_MAX_SHOWN_FOLDERS])
        if len(folders) > _MAX_SHOWN_FOLDERS:
            named += f" and {len(folders) - _MAX_SHOWN_FOLDERS} more"
        notices.append(f"Python environments and caches are left out ({named}); {remedy}")
    return notices


def _without_vectors(view: View, snapshot: Snapshot) -> int | None:
    store = view.index.vectors
    if store is None:
        return None
    vectors = store.load(view.told)
    count = 0
    for part in snapshot.parts:
        notes = part.segment.layout.note_of[vectors.locate(part).missing]
        count += int(visible_notes(view, part)[notes].sum())
    return count


def _count_passages(view: View, snapshot: Snapshot) -> _Passages:
    total = 0
    confirmed = 0
    for part in snapshot.parts:
        is_visible = visible_notes(view, part)[part.segment.layout.note_of]
        flags = part.segment.passages.flags[is_visible]
        total += len(flags)
        confirmed += len(flags[(flags & CONFIRMED) > 0])
    return _Passages(total, confirmed)


def mount_limits(view: View) -> list[str]:
    """Return a notice for each thing that the mount cannot do, as writes from this machine, or `doctor`, found them."""
    facts = view.notebook.place.facts()
    label = view.notebook.label
    limits = []
    if facts.get("no_flock"):
        limits.append(f"{label} is on a mount with no flock, so write to it from one machine at a time")
    if facts.get("no_rename"):
        limits.append(
            f"{label} is on a mount with no rename, so notes are written in place; "
            "after a crash the next write repairs them"
        )
    if not view.notebook.read_only and os.path.isdir(view.notebook.root) and not os.access(view.notebook.root, os.W_OK):
        limits.append(f"{label} is read-only here; search works, and writes are refused")
    return limits
