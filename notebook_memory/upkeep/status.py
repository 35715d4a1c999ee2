"""How a drive is doing."""

import os
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from notebook_memory.consolidate.runs import last_run
from notebook_memory.index.columns import CONFIRMED
from notebook_memory.reading.mount import Mount
from notebook_memory.reading.notices import notices_of
from notebook_memory.reading.view import View
from notebook_memory.reading.visibility import count_notes, visible_notes
from notebook_memory.results import Progress
from notebook_memory.store.commits import pending_names
from notebook_memory.store.heartbeat import watchers


@dataclass(frozen=True)
class NotebookStatus:
    name: str
    owner: str
    writable: bool
    notes: int
    passages: int
    confirmed: int  # passages
    review: int
    secrets: list[str]  # the notes that hold one
    lag: int  # files that the index was behind by; `status` catches up
    has_pack: bool
    last_run: datetime | None


@dataclass(frozen=True)
class Status:
    path: str
    kind: str  # drive, notebook or folder
    model: str | None
    watcher: str | None  # events or polling
    notes: int
    lag: int
    last_run: datetime | None
    notebooks: list[NotebookStatus]
    notices: list[str]


def mount_limits(view: View) -> list[str]:
    """As writes from this machine, or `doctor`, found them."""
    facts, label = view.notebook.place.facts(), view.notebook.label
    limits = {
        "no_flock": f"{label} is on a mount with no flock, so write to it from one machine at a time",
        "no_rename": f"{label} is on a mount with no rename, so notes are written in place; "
        "after a crash the next write repairs them",
    }
    found = [text for fact, text in limits.items() if facts.get(fact)]
    return found + [f"{label} is read-only here; search works, and writes are refused"] * (
        not os.access(view.notebook.root, os.W_OK)
    )


def _notebook_status(view: View, notices: list[str], progress: Progress | None) -> NotebookStatus:
    lag = view.index.lag()
    snapshot = view.refresh(patient=False, progress=progress)
    notices += [*notices_of(view, snapshot), *mount_limits(view)]
    if pending_names(view.notebook):
        notices.append(
            f"a change to {view.notebook.label} is under way or was cut short; the next write or `sync` finishes it"
        )
    flags = [
        part.segment.passages.flags[visible_notes(view, part)[part.segment.layout.note_of]] for part in snapshot.parts
    ]
    return NotebookStatus(
        view.notebook.prefix.rstrip("/"), view.owner, view.writable, count_notes(view, snapshot), sum(map(len, flags)),
        sum(int((some & CONFIRMED > 0).sum()) for some in flags), len(view.review_files()),
        [view.shown(one.path) for one in view.readable(snapshot.having("flag", "secret"))], lag,
        os.path.exists(view.notebook.state("pack", "pack.json")), last_run(view),
    )  # fmt: skip


def status(mount: Mount, caller: str | None, progress: Progress | None = None) -> Status:
    views, (settings, said) = mount.views(caller), mount.settings()
    choice = views[0].index.choice if views else mount.choice(settings.model)
    kind = "drive" if mount.is_drive else "folder" if views[0].role == "guest" else "notebook"
    notices, notebooks = [*said, *choice.notices], []
    while views:
        view = views.pop(0)  # so that its index can close
        notebooks.append(view.healing(partial(_notebook_status, view, notices, progress)))
    watching = watchers(mount.place)
    if caller is None:
        notices += (problem for state in watching for problem in state.get("problems", {}).values())
    return Status(
        mount.root, kind, choice.model.name if choice.model else None, watching[0].get("mode") if watching else None,
        sum(one.notes for one in notebooks), sum(one.lag for one in notebooks),
        max((one.last_run for one in notebooks if one.last_run), default=None), notebooks, list(dict.fromkeys(notices)),
    )  # fmt: skip
