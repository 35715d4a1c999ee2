"""Keep a readable report of each run in `.notebook/runs/`. The reports also tell when the last pass was."""

import os
import re
from datetime import datetime, timedelta
from typing import NamedTuple, get_args

from notebook_memory.consolidate.plan import Plan
from notebook_memory.consolidate.runs import RUN_ID_PATTERN, Report, Run, time_of
from notebook_memory.consolidate.steps import Step, Verb
from notebook_memory.notes.dates import format_time
from notebook_memory.reading.view import View
from notebook_memory.store.files import names_in, remove, replace_file, storage_errors
from notebook_memory.store.paths import STATE

_FOLDER = "runs"
_KEPT_REPORTS = 90
_CLOCK_TOLERANCE = timedelta(hours=1)
_REPORT_NAME = re.compile(rf"{RUN_ID_PATTERN}\.md")
_CHANGE_LINE = re.compile(f"(?m)^- (?:{'|'.join(get_args(Verb))})")
_STEP_LINE = re.compile(r"(?m)^ *- (\w+) `(.*)`$")


class ReportedStep(NamedTuple):
    """One line of a report, with the paths that are listed under it."""

    verb: str
    path: str
    sources: list[str]


def steps_in(report: Report) -> list[ReportedStep]:
    """Read back what a report says was done."""
    steps: list[ReportedStep] = []
    for verb, path in _STEP_LINE.findall(report.text):
        if verb in get_args(Verb):
            steps.append(ReportedStep(verb, path, []))
        elif verb in ("from", "in") and steps:
            steps[-1].sources.append(path)
    return steps


def reported_ids(view: View) -> list[str]:
    """The ids of the runs that have a report, oldest first."""
    names = names_in(view.notebook.state(_FOLDER))
    return [name.removesuffix(".md") for name in names if _REPORT_NAME.fullmatch(name)]


def last_run(view: View) -> datetime | None:
    """Return when the notebook last had a pass, or None if it never had one."""
    for run_id in reversed(reported_ids(view)):
        time = time_of(run_id)
        # A report from the future, by a machine with a wrong clock, must not hold back the nights until then.
        if time <= view.now + _CLOCK_TOLERANCE:
            return time
    return None


def read_reports(view: View) -> list[Report]:
    """Return the notebook's reports, oldest first."""
    return [read_report(view, run_id) for run_id in reported_ids(view)]


def read_report(view: View, run_id: str) -> Report:
    """Return the report of one of `reported_ids`."""
    data = view.notebook.bytes_at(f"{STATE}/{_FOLDER}/{run_id}.md") or b""
    text = data.decode(errors="replace")
    return Report(
        id=run_id,
        notebook=view.notebook.prefix.rstrip("/"),
        at=time_of(run_id),
        changes=len(_CHANGE_LINE.findall(text)),
        text=text,
    )


def write_report(view: View, run: Run, steps: list[Step], plan: Plan) -> None:
    """Write or replace the report of a run with these steps, and remove the oldest reports beyond the limit."""
    text = "".join(f"{line}\n" for line in _report_lines(view, run, steps, plan))
    with storage_errors(view.notebook.label):
        folder = view.notebook.state_folder(_FOLDER)
        replace_file(os.path.join(folder, f"{run.id}.md"), text.encode())
        for old_id in reported_ids(view)[:-_KEPT_REPORTS]:
            remove(os.path.join(folder, f"{old_id}.md"))


def _report_lines(view: View, run: Run, steps: list[Step], plan: Plan) -> list[str]:
    """Every reader of the notebook may read the report, so it leaves out whatever concerns a private note."""
    lines = [f"# Run {run.id}", "", f"At {format_time(view.now)}. `notebook-memory undo {run.id}` reverses it.", ""]
    public_steps = [step for step in steps if plan.private.isdisjoint([step.path, *step.sources])]
    for step in public_steps:
        lines += _step_lines(step)
    if not public_steps:
        lines.append("Nothing to change.")
    for note in plan.to_verify:
        if note.path not in plan.private:
            lines.append(f"- check `{note.path}`: it is stale, and says how to verify it")
    if run.skipped:
        lines.append(f"- skipped {len(run.skipped)} steps, since their notes changed meanwhile")
    return lines


def _step_lines(step: Step) -> list[str]:
    relation = "in" if step.about else "from"
    return [f"- {step.verb} `{step.path}`", *(f"  - {relation} `{path}`" for path in step.sources)]
