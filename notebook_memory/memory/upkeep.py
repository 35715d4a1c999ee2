"""The methods of `Memory` that look after whole notebooks."""

from __future__ import annotations

from notebook_memory import changes, upkeep
from notebook_memory import consolidate as consolidation
from notebook_memory.memory.base import MemoryBase
from notebook_memory.results import Progress


class UpkeepMethods(MemoryBase):
    """The nightly pass, undo, sync, the watcher and checks."""

    def consolidate(
        self,
        *,
        dry_run: bool = False,
        if_due: bool = False,
        notebook: str | None = None,
        llm: consolidation.llm.Llm | None = None,
        progress: Progress | None = None,
    ) -> consolidation.runs.Run:
        """Run the nightly pass on one notebook: merge stale notes, retire expired ones, and send conflicts to review.

        Args:
            dry_run: Write nothing, and give the `diff` instead.
            if_due: Do nothing unless the notebook's nightly hour has passed since its last run.
            notebook: A shared notebook, in place of the caller's own.
            llm: A language model that writes a summary above each topic. None is needed.
            progress: Hears how far it is.

        Returns:
            The run with its `changes`. `undo` takes its `id`.
        """
        view = self._view(notebook, project=None)
        run_id = consolidation.runs.new_run_id(view.now)
        return upkeep.nightly.nightly_pass(view, run_id, dry_run=dry_run, if_due=if_due, llm=llm, progress=progress)

    def runs(self) -> list[consolidation.runs.Report]:
        """List the past passes over the caller's notebooks.

        Returns:
            Their reports, newest first. A notebook keeps its last 90.
        """
        return upkeep.undoing.list_runs(self._views())

    def undo(self, run: str | None = None, *, notebook: str | None = None) -> changes.undo.Undone:
        """Reverse a pass, an import, a fix or a single commit. A note that has changed since is left as it is.

        Args:
            run: The id of a run, or a `Revision.commit`. By default the last pass that changed something.
            notebook: Reverse it only in this notebook. By default it is reversed in all that the caller may write to.

        Returns:
            The paths that were restored, removed and skipped.

        Raises:
            NotFound: History has no such run.
        """
        views = self._views() if notebook is None else [self._view(notebook)]
        return upkeep.undoing.undo_run(views, run)

    def sync(self, *, progress: Progress | None = None) -> upkeep.sync.Synced:
        """Bring the index, history and pack of the caller's notebooks up to date with their files.

        Searches need no `sync`. Call it to get edits by hand into history, and to leave a pack for the next sandbox.

        Args:
            progress: Hears how far it is.

        Returns:
            How many notes there are, and how many were indexed and recorded.
        """
        total = upkeep.sync.Synced()
        for view in self._views(project=None):
            total.include(upkeep.sync.sync(view, progress))
        return total

    def watch(
        self, *, wait: bool = True, llm: consolidation.llm.Llm | None = None, progress: Progress | None = None
    ) -> upkeep.watch.Watcher:
        """Keep the caller's notebooks in sync from a background thread, and run their nightly passes.

            with memory.watch():
                memory.search("no longer starts with a scan")

        Args:
            wait: Return only once each notebook has been scanned.
            llm: A language model for the nightly pass.
            progress: Hears about long work, on the watcher's thread.

        Returns:
            The watcher, which runs until its `stop` is called or its `with` block ends. Its problems are not raised,
            but shown in its `notices` and in those of searches.
        """
        watcher = upkeep.watch.Watcher(self.mount, self.owner, llm, progress)
        if wait:
            watcher.wait()
        return watcher

    def status(self, *, progress: Progress | None = None) -> upkeep.status.Status:
        """Say how the caller's notebooks are doing. It brings their indexes up to date, and writes nothing else.

        Args:
            progress: Hears about any indexing.

        Returns:
            Counts for each notebook, the model, the watcher, the last pass, and every notice.
        """
        return upkeep.status.status(self.mount, self.owner, progress)

    def doctor(self, *, fix: bool = False) -> upkeep.doctor.Checkup:
        """Look for broken headers, dead links, secrets, conflict copies and what the mount cannot do.

        Args:
            fix: Write the missing header fields, with the values that they count as having. `undo` reverses it.

        Returns:
            The `findings`, each with its path, line and next step.
        """
        return upkeep.doctor.check_up(self.mount, self.owner, fix)
