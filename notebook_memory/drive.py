"""`Drive`: a drive of notebooks, or any folder of Markdown."""

from __future__ import annotations

import os
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from notebook_memory import access
from notebook_memory.memory import Memory
from notebook_memory.notes.dates import utc_now
from notebook_memory.recall.mount import Mount

if TYPE_CHECKING:
    from notebook_memory.changes.undo import Undone
    from notebook_memory.consolidate.llm import Llm
    from notebook_memory.consolidate.runs import Report, Run
    from notebook_memory.index.index import Progress
    from notebook_memory.recall.results import Note
    from notebook_memory.upkeep.status import Status
    from notebook_memory.upkeep.sync import Synced
    from notebook_memory.upkeep.watch import Watcher


class Drive:
    """Opening one is cheap: it loads no model and scans nothing. It is safe to share between threads.

    `before_write` gets each note about to be written, and refuses it by returning False or a reason.
    `identity` is the age key file that opens sealed notes; by default `NOTEBOOK_IDENTITY`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        before_write: Callable[[Note], Any] | None = None,
        identity: str | os.PathLike[str] | None = None,
        clock: Callable[[], datetime] = utc_now,
    ) -> None:
        key_file = os.fspath(identity) if identity else os.environ.get("NOTEBOOK_IDENTITY")
        self._mount = Mount(path, clock, key_file, before_write)

    @classmethod
    def init(cls, path: str | os.PathLike[str], *, notebook: bool = False, owner: str | None = None) -> Drive:
        """Make a drive or, with `notebook`, turn a plain folder into a notebook. What is there stays."""
        from notebook_memory.upkeep.setup import init

        return cls(init(path, notebook=notebook, owner=owner))

    def __repr__(self) -> str:
        return f"Drive({self._mount.root!r})"

    @property
    def path(self) -> Path:
        return Path(self._mount.root)

    @property
    def is_drive(self) -> bool:
        """False for a plain folder or a notebook by itself."""
        return self._mount.is_drive

    def memory(self, owner: str | None = None) -> Memory:
        if owner is None:
            self._mount.refuse_if_drive()
        return Memory(self._mount, None if owner is None else access.check_owner(owner))

    def all_owners(self) -> Memory:
        """An operator's view of every notebook."""
        return Memory(self._mount, None, operator=True)

    def folder(self, owner: str) -> str:
        """The name of the owner's folder on a drive."""
        return access.folder_for(owner)

    def notebooks(self) -> list[str]:
        return self._mount.names(None)

    def sync(self, *, jobs: int = 1, scheduler: str | None = None, progress: Progress | None = None) -> Synced:
        """Bring every index, history and pack up to date. A notebook that fails is named in `failed`."""
        from notebook_memory.upkeep.fleet import for_each_notebook
        from notebook_memory.upkeep.sync import Synced, sync

        return for_each_notebook(self._mount, sync, Synced(), jobs, scheduler, progress)

    def consolidate(
        self,
        *,
        dry_run: bool = False,
        if_due: bool = False,
        llm: Llm | None = None,
        jobs: int = 1,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> Run:
        """The nightly pass, over every notebook. A notebook that fails is named in `failed`."""
        from functools import partial

        from notebook_memory.consolidate.runs import Run, new_run_id
        from notebook_memory.upkeep.fleet import for_each_notebook
        from notebook_memory.upkeep.nightly import nightly_pass

        run = Run(new_run_id(self._mount.clock()), dry_run)
        task = partial(nightly_pass, run_id=run.id, dry_run=dry_run, if_due=if_due, llm=llm)
        return for_each_notebook(self._mount, task, run, jobs, scheduler, progress)

    def watch(self, *, wait: bool = True, llm: Llm | None = None, progress: Progress | None = None) -> Watcher:
        """Keep everything up to date in the background, until the watcher is stopped or its `with` block ends."""
        return self.all_owners().watch(wait=wait, llm=llm, progress=progress)

    def undo(self, run: str | None = None) -> Undone:
        return self.all_owners().undo(run)

    def runs(self) -> list[Report]:
        return self.all_owners().runs()

    def status(self, *, progress: Progress | None = None) -> Status:
        return self.all_owners().status(progress=progress)

    def prepare_model(self, *, copy: bool = False) -> str:
        """Get the embedding model into the cache now and, with `copy`, onto the drive. Returns its folder."""
        from notebook_memory.index.models import prepare_model

        mount = self._mount
        settings = mount.settings()[0] if mount.is_drive else mount.view(None).settings
        return prepare_model(mount.root, mount.cache, settings.model, copy=copy)
