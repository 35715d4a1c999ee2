"""The nightly pass over one notebook."""

from datetime import datetime

from notebook_memory.changes.saving import changing, check_writable
from notebook_memory.consolidate.llm import Llm
from notebook_memory.consolidate.plan import make_plan
from notebook_memory.consolidate.runs import Run, carry_out, last_run, preview
from notebook_memory.reading.view import View
from notebook_memory.results import Progress
from notebook_memory.upkeep.schedule import is_due
from notebook_memory.upkeep.sync import keeps_state, record_hand_edits, refresh_fully, tidy


def pass_is_due(view: View, never_run_since: datetime | None = None) -> bool:
    return view.role != "guest" and is_due(view.now, view.settings, last_run(view) or never_run_since)


def nightly_pass(
    view: View,
    run_id: str,
    *,
    dry_run: bool = False,
    if_due: bool = False,
    llm: Llm | None = None,
    progress: Progress | None = None,
) -> Run:
    if if_due and not pass_is_due(view):
        return Run(run_id, dry_run)
    if dry_run:
        return preview(view, make_plan(view, llm, progress), run_id)
    check_writable(view)
    refresh_fully(view, progress, reread="all")
    record_hand_edits(view)
    while True:
        # Planning takes no lock, so writers go on. Each step is checked against the files when it is applied.
        plan = make_plan(view, llm, progress)
        if not plan.steps and not keeps_state(view):
            return Run(run_id, False, notices=[*view.told, *plan.notices])
        with changing(view):
            if if_due and not pass_is_due(view):
                return Run(run_id, False)
            if plan.epoch == view.notebook.epoch():
                run = carry_out(view, plan, run_id)
                break
    tidy(view, check_pack=True)
    run.notices += [notice for notice in view.told if notice not in run.notices]
    return run
