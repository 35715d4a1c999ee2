"""The watcher's nightly passes, in a thread of their own so that edits stay searchable meanwhile."""

import threading
import time

from notebook_memory.consolidate.llm import Llm
from notebook_memory.consolidate.runs import new_run_id
from notebook_memory.reading.mount import Mount
from notebook_memory.reading.view import View
from notebook_memory.results import Progress
from notebook_memory.store.history import first_recorded
from notebook_memory.upkeep.nightly import nightly_pass, pass_is_due
from notebook_memory.upkeep.problems import Problems, Stopped, log

_RETRY_SECONDS = 600


class NightTimer:
    def __init__(
        self, mount: Mount, caller: str | None, llm: Llm | None, problems: Problems, progress: Progress
    ) -> None:
        self._mount, self._caller, self._llm, self._problems, self._progress = mount, caller, llm, problems, progress
        self._started = mount.clock()
        self._not_before: dict[str, float] = {}
        self._thread: threading.Thread | None = None

    def _is_due(self, name: str, view: View) -> bool:
        """A notebook that has never had a pass waits for its first night."""
        if time.monotonic() < self._not_before.get(name, 0) or not pass_is_due(view):
            return False
        return pass_is_due(view, min(self._started, first_recorded(view.notebook) or self._started))

    def start_if_due(self, name: str, view: View) -> None:
        if not (self._thread and self._thread.is_alive()) and self._is_due(name, view):
            self._thread = threading.Thread(target=self._run, name="notebook-night", daemon=True)
            self._thread.start()

    def join(self) -> None:
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        run_id = new_run_id(self._mount.clock())
        try:
            with self._problems.watching("the nightly pass"):
                for name in self._mount.names(self._caller):
                    if time.monotonic() >= self._not_before.get(name, 0):
                        with self._problems.watching(f"nightly pass: {name}/"):
                            self._pass(name, run_id)
        except Stopped:
            log.info("stopped in the middle of the nightly pass, which stays due")

    def _pass(self, name: str, run_id: str) -> None:
        view = self._mount.view(None, name)
        if self._is_due(name, view):
            self._not_before[name] = time.monotonic() + _RETRY_SECONDS
            run = nightly_pass(view, run_id, if_due=True, llm=self._llm, progress=self._progress)
            del self._not_before[name]
            log.info("nightly pass %s: %d changes in %s", run_id, len(run.changes), view.notebook.label)
