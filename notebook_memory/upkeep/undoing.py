"""List the runs of a caller's notebooks, and reverse one in all of them."""

from collections.abc import Sequence

from notebook_memory.changes.undo import Undone, has_run, undo, was_undone
from notebook_memory.consolidate.runs import Report, reports
from notebook_memory.errors import NotFound
from notebook_memory.reading.view import View


def list_runs(views: Sequence[View]) -> list[Report]:
    """The reports of past passes, newest first."""
    found = [report for view in views for report in reports(view)]
    return sorted(found, key=lambda report: report.id, reverse=True)


def undo_run(views: Sequence[View], run: str | None) -> Undone:
    """Reverse a run or a commit; for None, the last pass that changed something and still stands."""
    reported = list_runs(views)
    run = run or _last_standing(views, reported)
    holding = [view for view in views if isinstance(run, str) and has_run(view, run)]
    is_known = bool(holding) or any(report.id == run for report in reported)
    if not run or not is_known:
        raise NotFound(f"no run {run or 'to undo'} is in history; `consolidate --log` lists the runs")

    outcome = Undone(run)
    # Where the caller may write to none of them, the first attempt says so.
    for view in [view for view in holding if view.writable] or holding:
        undo(view, run, outcome)
        outcome.notices.extend(view.told)
    return outcome


def _last_standing(views: Sequence[View], reported: list[Report]) -> str | None:
    for report in reported:
        if report.changes and not any(was_undone(view, report.id) for view in views):
            return report.id
    return None
