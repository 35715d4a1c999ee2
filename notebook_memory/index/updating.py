"""Work off a backlog: by this process alone or, when it is large, under a lock and with a helper."""

import os
from contextlib import ExitStack

from notebook_memory.index.damage import writing_index
from notebook_memory.index.helper import Job, run_helper, share_for_helper
from notebook_memory.index.manifest import Folder
from notebook_memory.index.merging import merge_after_update
from notebook_memory.index.publishing import index_backlog
from notebook_memory.index.scanning import Backlog, Survey, compare
from notebook_memory.index.snapshot import Snapshot
from notebook_memory.models.static import Model
from notebook_memory.results import Progress
from notebook_memory.store.locks import Busy, locked
from notebook_memory.store.notebook import Notebook

_LARGE = 500  # from this many files on, one process does the work for all
_VERY_LARGE = 5000
# How long a caller waits for another process's large update, in seconds.
_PATIENT_WAIT = 86_400
_IMPATIENT_WAIT = 3
_HOPELESS_WAIT = 0.1  # for a very large update, which three seconds would not see through


class Update:
    """One call's work on an index.

    Attributes:
        embedded: How many notes it has embedded, with those of its helper.
        notices: What its caller should hear about it.
        is_left_to_another: Whether it did nothing, since another process was at work.
    """

    def __init__(self, notebook: Notebook, model: Model | None, folder: Folder, progress: Progress | None) -> None:
        self._notebook = notebook
        self._model = model
        self._folder = folder
        self._progress = progress
        self.embedded = 0
        self.notices: list[str] = []
        self.is_left_to_another = False

    def run(self, snapshot: Snapshot, survey: Survey, backlog: Backlog, *, patient: bool) -> Snapshot:
        """Bring the index up to the survey, and return it. `backlog` is what `snapshot` is behind by."""
        if len(backlog.to_read) < _LARGE:
            return self._finish(backlog)
        with ExitStack() as stack:
            wait = _seconds_to_wait(backlog, patient=patient or not snapshot.parts)
            try:
                with writing_index(self._folder.path):
                    stack.enter_context(locked(os.path.join(self._folder.path, "bulk.lock"), wait))
            except Busy:
                self.is_left_to_another = True
                self.notices.append(
                    f"{len(backlog.to_read)} notes in {self._notebook.label} are being indexed, "
                    "so recent edits may be missing; ask again in a moment"
                )
                return snapshot
            # Whoever held the lock before may have done the work.
            backlog = compare(self._folder.load(), survey)
            return self._finish(self._share_with_helper(backlog))

    def _index(self, backlog: Backlog) -> None:
        self.embedded += index_backlog(self._notebook, self._model, self._folder, backlog, self._progress)

    def _finish(self, backlog: Backlog) -> Snapshot:
        snapshot = self._folder.load()
        if snapshot.exists and not backlog.size:
            return snapshot
        self._index(backlog)
        return merge_after_update(self._folder)

    def _share_with_helper(self, backlog: Backlog) -> Backlog:
        """Index the new files in two processes, where there are enough of them. Returns what is left to do."""
        before = self._folder.load()
        new = sorted(path for path in backlog.to_read if not before.find(path))
        share = share_for_helper(len(new))
        if not share:
            return backlog

        job = Job(
            root=self._notebook.root,
            on_drive=bool(self._notebook.drive),
            model_folder=self._model.folder if self._model else None,
            paths=new[:share],
        )
        failure = run_helper(job, self._folder, meanwhile=lambda: self._index(Backlog(new[share:], gone=[])))
        if failure:
            self.notices.append(
                f"the second process that indexes {self._notebook.label} failed ({failure}), so this one did its "
                "share too; nothing is missing, but please report it if it happens again"
            )
        after = self._folder.load()
        done = {path for path in new if after.find(path)}
        self.embedded += len(done.intersection(job.paths))
        return backlog._replace(to_read=[path for path in backlog.to_read if path not in done])


def _seconds_to_wait(backlog: Backlog, *, patient: bool) -> float:
    if patient:
        return _PATIENT_WAIT
    return _IMPATIENT_WAIT if len(backlog.to_read) < _VERY_LARGE else _HOPELESS_WAIT
