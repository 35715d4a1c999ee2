"""Commands that set a drive up and keep it in order."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from notebook_memory.cli.command import Call, command, is_on_command_line, notebook_option, warn_if_typed
from notebook_memory.cli.connecting import connection_line
from notebook_memory.cli.output import count, progress_bars, say, warn
from notebook_memory.cli.shutdown import Shutdown
from notebook_memory.cli.watching import watching
from notebook_memory.coding.repository import repository_at
from notebook_memory.errors import NotebookError
from notebook_memory.notes.zones import Zone, in_zone

if TYPE_CHECKING:
    from notebook_memory.consolidate.runs import Run
    from notebook_memory.exchange.questions import Answer
    from notebook_memory.memory import Memory
    from notebook_memory.upkeep.removing import Removed
    from notebook_memory.upkeep.status import NotebookStatus, Status

_MAX_SECRETS_NAMED = 5
# How often `watch` looks whether to stop: while the watcher starts, and from then on.
_STARTING_POLL_SECONDS = 0.05
_RUNNING_POLL_SECONDS = 1

jobs_option = click.option("--jobs", type=click.IntRange(1), default=1, help="Notebooks to work on at once (1).")
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="A Dask cluster that mounts the drive.")


def _exit_if_failed(failed: dict[str, str]) -> None:
    """Say why each of these notebooks failed, and exit with 1 if there is any."""
    if failed:
        warn([f"{name}/ failed: {why}" for name, why in failed.items()], "error")
        raise click.exceptions.Exit(1)


@command("init memory")
@click.argument("folder", required=False, type=click.Path(readable=False))
@click.option("--notebook", is_flag=True, help="Make it one notebook, such as a vault that you already have.")
def init(call: Call, folder: str | None, notebook: bool) -> None:
    """Make a drive. What is in the folder stays."""
    from notebook_memory import Drive

    folder = folder or call.folder or "."
    drive = Drive.init(folder, notebook=notebook, owner=call.named_owner)
    kind = "notebook" if notebook else "drive"
    example = f'notebook-memory remember "Uses pnpm." --drive {shlex.quote(folder)}'
    if not notebook:
        example += f" --owner {shlex.quote(call.named_owner or 'alice')}"
    call.tell({"path": str(drive.path), "kind": kind}, f"{drive.path} is a {kind}. Next:", f"  {example}")


def _status_lines(status: Status, zone: Zone) -> list[str]:
    watcher = f"running ({status.watcher})" if status.watcher else "not running; each search scans first"
    index = f"was behind by {count(status.lag, 'file')}, and has caught up" if status.lag else "up to date"
    last_run = f"{in_zone(status.last_run, zone):%Y-%m-%d %H:%M %Z}" if status.last_run else "never"
    return [
        f"{status.kind:9}{status.path}",
        f"model    {status.model or 'none: keywords only'}",
        f"watcher  {watcher}",
        f"index    {index}",
        f"last run {last_run}",
        *map(_notebook_line, status.notebooks),
    ]


def _notebook_line(notebook: NotebookStatus) -> str:
    facts = [count(notebook.notes, "note"), f"{count(notebook.passages, 'passage')} ({notebook.confirmed} confirmed)"]
    if notebook.without_vectors:
        facts.append(f"{notebook.without_vectors} still without a contextual vector")
    if notebook.review:
        facts.append(f"{notebook.review} in review")
    if not notebook.writable:
        facts.append("read-only")
    if notebook.secrets:
        facts.append(f"secrets in {', '.join(notebook.secrets[:_MAX_SECRETS_NAMED])}")
    if notebook.folder:
        facts.append(f"at {notebook.folder}")
    return f"  {notebook.name or '.'}/  {', '.join(facts)}"


@command("status")
def status(call: Call) -> None:
    """Show counts, index lag, the model, the watcher, the last run and what went wrong in hooks."""
    try:
        with progress_bars() as progress:
            result = call.memory_or_all.status(progress=progress)
    except NotebookError:
        from notebook_memory.upkeep.hook_report import notices_without_drive

        warn(notices_without_drive(call.folder, call.owner))
        raise
    call.tell(result, *_status_lines(result, call.zone))


@command("sync --jobs 4")
@jobs_option
@scheduler_option
def sync(call: Call, **options: Any) -> None:
    """Bring every index, history and pack up to date."""
    if call.owner:
        warn_if_typed(*options, when="for one owner; --all-owners syncs the whole drive")
    with progress_bars() as progress:
        result = call.memory.sync(progress=progress) if call.owner else call.drive.sync(progress=progress, **options)
    totals = f"{count(result.notes, 'note')} in {count(result.notebooks, 'notebook')}"
    vectors = f", {count(result.vectors, 'contextual vector')} computed" if result.vectors else ""
    call.tell(result, f"{totals}: {result.indexed} indexed, {result.recorded} recorded in history{vectors}")
    _exit_if_failed(result.failed)


@command("watch")
def watch(call: Call) -> None:
    """Keep everything up to date, and run the nightly pass, until stopped."""
    with Shutdown() as shutdown:
        with progress_bars() as progress, watching(call.memory_or_all, shutdown, progress) as watcher:
            while not watcher.wait(_STARTING_POLL_SECONDS) and not shutdown.asked.is_set():
                pass
            with suppress(OSError):  # nobody may be reading
                warn([f"watching {call.drive.path}; Ctrl-C stops"], "info")
            while not shutdown.asked.wait(_RUNNING_POLL_SECONDS) and watcher.running:
                pass
            has_ended_by_itself = not shutdown.asked.is_set()
        with suppress(OSError):
            call.tell({"stopped": True, "notices": watcher.notices})
        if has_ended_by_itself:
            raise click.exceptions.Exit(1)


def _run_lines(run: Run) -> Iterator[str]:
    yield run.diff.rstrip("\n")
    for change in run.changes:
        yield f"{change.kind} {change.path}"
        relation = "<-" if change.kind == "merge" else "in"
        yield from (f"  {relation} {source}" for source in change.sources)
    yield from (f"skipped {line}" for line in run.skipped)
    yield from (f"check {line}" for line in run.to_verify)
    yield _run_summary(run)


def _run_summary(run: Run) -> str:
    if not run.changes:
        return "Nothing to change."
    changes = count(len(run.changes), "change")
    if run.dry_run:
        return f"{changes} planned; nothing was written."
    return f"{changes}; `notebook-memory undo {run.id}` reverses them."


def _show_past_runs(call: Call) -> None:
    runs = call.memory_or_all.runs()
    lines = [f"{one.id}  {one.notebook or '.'}/.notebook/runs/  {count(one.changes, 'change')}" for one in runs]
    call.tell({"runs": runs}, *(lines or ["No runs yet."]))


@command("consolidate --dry-run")
@click.option("--dry-run", is_flag=True, help="Print the diff and write nothing.")
@click.option("--if-due", is_flag=True, help="Only where a night has passed since the last run.")
@click.option("--log", is_flag=True, help="List past runs instead.")
@notebook_option
@jobs_option
@scheduler_option
def consolidate(
    call: Call, *, log: bool, notebook: str | None, jobs: int, scheduler: str | None, **options: Any
) -> None:
    """Fold duplicates, merge stale notes, and send conflicts to review."""
    from notebook_memory import Llm

    if log:
        warn_if_typed("notebook", "jobs", "scheduler", *options, when="with --log, which lists every run")
        _show_past_runs(call)
        return
    with progress_bars() as progress:
        llm = Llm.from_environment()
        if call.owner or notebook:
            warn_if_typed("jobs", "scheduler", when="for one owner or notebook")
            run = call.memory_or_all.consolidate(notebook=notebook, llm=llm, progress=progress, **options)
        else:
            run = call.drive.consolidate(jobs=jobs, scheduler=scheduler, llm=llm, progress=progress, **options)
    call.tell(run, *_run_lines(run))
    _exit_if_failed(run.failed)


@command("undo 20261104-030000-00a1b2")
@click.argument("run", required=False)
@click.option("--notebook", metavar="NAME", help="Only in this notebook.")
def undo(call: Call, run: str | None, notebook: str | None) -> None:
    """Reverse a run; by default the last one that changed something."""
    result = call.memory_or_all.undo(run, notebook=notebook)
    lines = [
        *(f"restored {path}" for path in result.restored),
        *(f"removed {path}" for path in result.removed),
        *(f"skipped {line}" for line in result.skipped),
    ]
    call.tell(result, *(lines or ["Nothing to undo."]))


@command("doctor --fix")
@click.option("--fix", is_flag=True, help="Make the safe changes, as a run that `undo` reverses.")
def doctor(call: Call, fix: bool) -> None:
    """Find broken headers, dead links, secrets, conflicts and broken connections. Exits 1 on errors."""
    from notebook_memory.coding.connecting.checking import ConnectionCheck

    result = call.memory_or_all.doctor(fix=fix)
    check = ConnectionCheck(str(call.drive.path), repository_at(call.repository_folder or os.curdir))
    check.run()
    result.findings += check.findings
    lines = [result.diff.rstrip("\n"), *map(str, result.findings), *map(connection_line, check.connections)]
    if result.fixed:
        lines.append(f"Fixed {count(len(result.fixed), 'note')}; `notebook-memory undo {result.run}` reverses that.")
    warnings = len(result.findings) - result.errors
    lines.append(f"{count(result.errors, 'error')}, {count(warnings, 'warning')}.")
    call.tell(vars(result) | {"connections": check.connections}, *lines)
    if result.errors:
        raise click.exceptions.Exit(1)


@command("model --drive memory")
def model(call: Call) -> None:
    """Get all the models into the cache; with --drive, also copy them to that drive."""
    from notebook_memory.models.choice import Wish
    from notebook_memory.models.stocking import stock_models
    from notebook_memory.store.cache import cache_root

    root, wish = os.getcwd(), Wish()
    if call.folder:
        mount = call.drive.all_owners().mount
        root, wish = mount.root, Wish.of(mount.overall_settings())
    # A drive that only NOTEBOOK_DRIVE names says which models to get, but gets no copy.
    copy = is_on_command_line("drive")
    with progress_bars() as progress:
        stocked = stock_models(root, cache_root(), wish, copy=copy, progress=progress)
    folders = {stocked.name: stocked.path} | stocked.transformers
    lines = [f"{name} is in {folder}" for name, folder in folders.items()]
    call.tell(stocked._asdict(), *lines, notices=stocked.notices)


def _missed_lines(answer: Answer) -> list[str]:
    wanted = ", ".join(answer.expected) or "nothing"
    got = ", ".join(answer.found) or "nothing"
    return [f"missed: {answer.question}", f"  wanted {wanted}; got {got}"]


@command("eval questions.yaml --threshold 0.9 --owner alice", "eval")
@click.argument("file", type=click.Path(readable=False))
@click.option("--threshold", "--min", type=click.FloatRange(0, 1), default=0.0, help="Exit 1 below this score.")
@click.option("--limit", type=click.IntRange(1, 100), default=5, help="How many notes count as found (5).")
def evaluate(call: Call, file: str, threshold: float, limit: int) -> None:
    """Score a drive against your own questions and the notes that should answer them."""
    from notebook_memory.exchange import questions

    def memory_of(owner: str | None) -> Memory:
        return call.drive.memory(owner, project=call.project) if owner else call.memory

    result = questions.evaluate(memory_of, file, limit)
    lines = []
    for answer in result.answers:
        if answer.score < 1:
            lines += _missed_lines(answer)
    call.tell(result, *lines, f"score {result.score:.3f} over {count(len(result.answers), 'question')}")
    if result.score < threshold:
        warn([f"the score is below {threshold}"], "error")
        raise click.exceptions.Exit(1)


@click.command(epilog='\b\nExample:\n  eval "$(notebook-memory completion bash)"')
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands and options in your shell."""
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer  # click has one for each of the choices
    root = click.get_current_context().find_root().command
    for program in ("notebook-memory", "nbm"):
        variable = f"_{program.upper().replace('-', '_')}_COMPLETE"
        click.echo(completer(root, ctx_args={}, prog_name=program, complete_var=variable).source())


def _removed_lines(report: Removed) -> Iterator[str]:
    removed, revoked = ("would remove", "would revoke") if report.dry_run else ("removed", "revoked")
    if report.folder:
        held = f"{count(report.notes, 'note')} and {count(report.other_files, 'other file')}"
        yield f"{removed} {report.folder}/, with {held}"
    else:
        yield f'"{report.owner}" has no notebook here'
    yield f"{revoked} {count(report.tokens, 'token')}"
    yield from (f"out of reach: {line}" for line in report.out_of_reach)


@command("remove --owner alice --dry-run")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def remove(call: Call, *, dry_run: bool, yes: bool) -> None:
    """Remove an owner: their notebook, its cache and their tokens. It cannot be undone."""
    owner = call.named_owner
    if owner is None or not is_on_command_line("owner"):  # a default must never decide who goes
        raise click.UsageError("say whom to remove, with --owner NAME")
    if is_on_command_line("project"):
        raise click.UsageError("this removes the owner with all their projects; leave --project out")
    if not (dry_run or yes):
        if not sys.stdin.isatty() or call.as_json:
            raise click.UsageError("remove cannot be undone; add --yes, or look first with --dry-run")
        say("\n".join(_removed_lines(call.drive.remove(owner, dry_run=True))))
        click.confirm("Remove this owner for good?", abort=True, err=True)
    report = call.drive.remove(owner, dry_run=dry_run)
    call.tell(report, *_removed_lines(report))
