"""Carry out a plan, or show it, and keep a readable report of each run."""

import os
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from notebook_memory.changes import saving
from notebook_memory.consolidate.plan import Plan, Step, digest_step
from notebook_memory.notes.dates import format_time
from notebook_memory.notes.diffs import unified_diff
from notebook_memory.notes.document import Document
from notebook_memory.reading.view import View, review_id
from notebook_memory.store.commits import Commit, commit_in_batches
from notebook_memory.store.files import names_in, remove, replace_file, storage_errors
from notebook_memory.store.paths import STATE

_KEPT_REPORTS = 90
_REPORT = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}\.md")


@dataclass(frozen=True)
class RunChange:
    kind: str  # merge, expire, summary, conflict, settle or digest
    path: str  # for a conflict, its id in review
    sources: list[str]  # the notes merged into it, or in conflict


@dataclass
class Run:
    id: str
    dry_run: bool
    changes: list[RunChange] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    to_verify: list[str] = field(default_factory=list)  # stale notes with a `verify` hint
    diff: str = ""  # for a dry run
    notices: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # notebook -> why

    def include(self, other: "Run") -> None:
        self.changes += other.changes
        self.skipped += other.skipped
        self.to_verify += other.to_verify
        self.diff += other.diff
        self.notices += (notice for notice in other.notices if notice not in self.notices)


@dataclass(frozen=True)
class Report:
    id: str
    notebook: str
    at: datetime
    changes: int
    text: str


def new_run_id(now: datetime) -> str:
    """Sorts by time, down to a 256th of a second."""
    now = now.astimezone(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond * 256 // 1_000_000:02x}{os.urandom(2).hex()}"


def _time_of(run_id: str) -> datetime:
    return datetime.fromisoformat(f"{run_id[:8]}T{run_id[9:15]}Z")


def _report_names(view: View) -> list[str]:
    return [name for name in names_in(view.notebook.state("runs")) if _REPORT.fullmatch(name)]


def last_run(view: View) -> datetime | None:
    """A report from the future, by a machine with a wrong clock, must not hold back the nights until then."""
    times = map(_time_of, reversed(_report_names(view)))
    return next((time for time in times if time <= view.now + timedelta(hours=1)), None)


def reports(view: View) -> list[Report]:
    found = []
    for name in _report_names(view):
        text = (view.notebook.bytes_at(f"{STATE}/runs/{name}") or b"").decode(errors="replace")
        changes = len(re.findall(r"(?m)^- (?:merge|expire|summary|conflict|settle|digest)", text))
        found.append(Report(name[:-3], view.notebook.prefix.rstrip("/"), _time_of(name), changes, text))
    return found


def _described(view: View, step: Step) -> RunChange:
    first, *rest = (change.path for change in step.changes)
    path = review_id(first) if first.startswith(STATE) else view.shown(first)
    return RunChange(step.verb, path, [view.shown(source) for source in (*rest, *step.about)])


def _has_digest(view: View) -> bool:
    return view.role != "guest" and view.settings.digest


def _begun(view: View, plan: Plan, run_id: str, dry_run: bool) -> Run:
    to_verify = [f"{view.shown(path)}: {hint}" for path, hint in plan.to_verify]
    return Run(run_id, dry_run, to_verify=to_verify, notices=[*view.notices, *view.index.choice.notices, *plan.notices])


def preview(view: View, plan: Plan, run_id: str) -> Run:
    run, steps = _begun(view, plan, run_id, True), list(plan.steps)
    if _has_digest(view) and (digest := digest_step(view, plan, (c for step in steps for c in step.changes))):
        steps.append(digest)
    run.changes = [_described(view, step) for step in steps]
    diffs = []
    for change in (change for step in steps for change in step.changes if not change.path.startswith(STATE)):
        old, new = view.notebook.bytes_at(change.path), change.data
        names = (view.shown(change.path) if data else "/dev/null" for data in (old, new))
        diffs.append(unified_diff(Document(old or b"").text, Document(new or b"").text, *names))
    run.diff = "".join(diffs)
    return run


def carry_out(view: View, plan: Plan, run_id: str) -> Run:
    """Under `changing`."""
    run = _begun(view, plan, run_id, False)
    if plan.steps:  # so that a run which is killed can still be found and undone
        _write_report(view, run, plan.steps, plan)
    done = _apply(view, plan.steps, run)
    if _has_digest(view) and (digest := digest_step(view, plan, (c for step in done for c in step.changes))):
        done += _apply(view, [digest], run)
    saving.reindex(view, [change.path for step in done for change in step.changes])
    _write_report(view, run, done, plan)
    return run


def _apply(view: View, steps: list[Step], run: Run) -> list[Step]:
    commits = [Commit(step.verb, step.changes, view.caller, view.now, "nightly pass", run.id) for step in steps]
    done = []
    for step, applied in zip(steps, commit_in_batches(view.notebook, commits), strict=True):
        if applied:
            done.append(Step(step.verb, applied, step.about))
            run.changes.append(_described(view, done[-1]))
        if len(applied) < len(step.changes):
            run.skipped.append(
                f"{step.verb} {_described(view, step).path}: a note of it changed after the plan was made"
            )
    return done


def _write_report(view: View, run: Run, steps: list[Step], plan: Plan) -> None:
    steps = [
        step for step in steps if plan.private.isdisjoint([*step.about, *(change.path for change in step.changes)])
    ]
    to_verify = [pair for pair in plan.to_verify if pair[0] not in plan.private]
    lines = [f"# Run {run.id}", "", f"At {format_time(view.now)}. `notebook-memory undo {run.id}` reverses it.", ""]
    for step in steps:
        first, *rest = (change.path for change in step.changes)
        lines += [
            f"- {step.verb} `{first}`",
            *(f"  - {'from' if rest else 'in'} `{path}`" for path in (*rest, *step.about)),
        ]
    lines += ["Nothing to change."] * (not steps)
    lines += [f"- check `{path}`: it is stale, and says how to verify it" for path, _ in to_verify]
    lines += [f"- skipped {len(run.skipped)} steps, since their notes changed meanwhile"] * bool(run.skipped)
    with storage_errors(view.notebook.label):
        folder = view.notebook.state_folder("runs")
        replace_file(os.path.join(folder, f"{run.id}.md"), "\n".join([*lines, ""]).encode())
        for name in _report_names(view)[:-_KEPT_REPORTS]:
            remove(os.path.join(folder, name))
