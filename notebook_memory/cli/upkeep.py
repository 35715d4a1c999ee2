"""Commands that set a drive up and keep it in order."""

from __future__ import annotations

import logging
import signal
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from notebook_memory.cli.command import Call, command, notebook_option
from notebook_memory.cli.output import count, progress_bars, warn

if TYPE_CHECKING:
    from notebook_memory.consolidate.runs import Run
    from notebook_memory.upkeep.status import Status

jobs_option = click.option("--jobs", type=click.IntRange(1), default=1, help="Notebooks to work on at once (1).")
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="A Dask cluster that mounts the drive.")


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn([record.getMessage()], "notice" if record.levelno >= logging.WARNING else "info")


def log_to_stderr() -> None:
    logger = logging.getLogger("notebook_memory")
    logger.addHandler(_ToStderr())
    logger.setLevel(logging.INFO)
    logger.propagate = False


def _exit_if_failed(failed: dict[str, str]) -> None:
    warn((f"{name}/ failed: {why}" for name, why in failed.items()), "error")
    if failed:
        raise click.exceptions.Exit(1)


@command("init memory")
@click.argument("folder", required=False, type=click.Path(readable=False))
@click.option("--notebook", is_flag=True, help="Make it one notebook, such as a vault that you already have.")
def init(call: Call, folder: str | None, notebook: bool) -> None:
    """Make a drive. What is in the folder stays."""
    from notebook_memory.drive import Drive

    drive = Drive.init(folder or call.folder or ".", notebook=notebook, owner=call.owner)
    kind, owner = ("notebook", "") if notebook else ("drive", f" --owner {call.owner or 'alice'}")
    call.tell(
        {"path": str(drive.path), "kind": kind},
        f"{drive.path} is a {kind}. Next:",
        f'  notebook-memory remember "Uses pnpm." --drive {folder or call.folder or "."}{owner}',
    )


def _status_lines(status: Status) -> Iterator[str]:
    yield f"{status.kind:9}{status.path}"
    yield f"model    {status.model or 'none: keywords only'}"
    yield f"watcher  {f'running ({status.watcher})' if status.watcher else 'not running; each search scans first'}"
    yield "index    " + (
        f"was behind by {count(status.lag, 'file')}, and has caught up" if status.lag else "up to date"
    )
    yield f"last run {f'{status.last_run:%Y-%m-%d %H:%M} UTC' if status.last_run else 'never'}"
    for one in status.notebooks:
        facts = [count(one.notes, "note"), f"{count(one.passages, 'passage')} ({one.confirmed} confirmed)"]
        facts += [f"{one.review} in review"] * bool(one.review) + ["read-only"] * (not one.writable)
        facts += [f"secrets in {', '.join(one.secrets[:5])}"] * bool(one.secrets)
        yield f"  {one.name or '.'}/  {', '.join(facts)}"


@command("status")
def status(call: Call) -> None:
    """Show counts, index lag, the model, the watcher and the last run."""
    with progress_bars() as progress:
        result = call.memory_or_all.status(progress=progress)
    call.tell(result, *_status_lines(result))


@command("sync --jobs 4")
@jobs_option
@scheduler_option
def sync(call: Call, **options: Any) -> None:
    """Bring every index, history and pack up to date."""
    with progress_bars() as progress:
        result = call.memory.sync(progress=progress) if call.owner else call.drive.sync(progress=progress, **options)
    totals = f"{count(result.notes, 'note')} in {count(result.notebooks, 'notebook')}"
    call.tell(result, f"{totals}: {result.indexed} indexed, {result.recorded} recorded in history")
    _exit_if_failed(result.failed)


@command("watch")
def watch(call: Call) -> None:
    """Keep everything up to date, and run the nightly pass, until stopped."""
    from notebook_memory.consolidate.llm import Llm

    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    log_to_stderr()
    llm = Llm.from_environment()
    with progress_bars() as progress, call.memory_or_all.watch(wait=False, llm=llm, progress=progress) as watcher:
        while not watcher.wait(0.05) and not stopping.is_set():
            pass
        warn([f"watching {call.drive.path}; Ctrl-C stops"], "info")
        while not stopping.wait(1) and watcher.running:
            pass
    call.tell({"stopped": True, "notices": watcher.notices})
    if not stopping.is_set():
        raise click.exceptions.Exit(1)


def _run_lines(run: Run) -> Iterator[str]:
    yield run.diff.rstrip("\n")
    for change in run.changes:
        yield f"{change.kind} {change.path}"
        yield from (f"  {'<-' if change.kind == 'merge' else 'in'} {source}" for source in change.sources)
    yield from (f"skipped {line}" for line in run.skipped)
    yield from (f"check {line}" for line in run.to_verify)
    if not run.changes:
        yield "Nothing to change."
    elif run.dry_run:
        yield f"{count(len(run.changes), 'change')} planned; nothing was written."
    else:
        yield f"{count(len(run.changes), 'change')}; `notebook-memory undo {run.id}` reverses them."


@command("consolidate --dry-run")
@click.option("--dry-run", is_flag=True, help="Print the diff and write nothing.")
@click.option("--if-due", is_flag=True, help="Only where a night has passed since the last run.")
@click.option("--log", is_flag=True, help="List past runs instead.")
@notebook_option
@jobs_option
@scheduler_option
def consolidate(call: Call, log: bool, notebook: str | None, jobs: int, scheduler: str | None, **options: Any) -> None:
    """Fold duplicates, merge stale notes, and send conflicts to review."""
    from notebook_memory.consolidate.llm import Llm

    if log:
        runs = call.memory_or_all.runs()
        lines = [f"{one.id}  {one.notebook or '.'}/.notebook/runs/  {count(one.changes, 'change')}" for one in runs]
        return call.tell({"runs": runs}, *lines or ["No runs yet."])
    with progress_bars() as progress:
        options |= {"llm": Llm.from_environment(), "progress": progress}
        if call.owner or notebook:
            run = call.memory_or_all.consolidate(notebook=notebook, **options)
        else:
            run = call.drive.consolidate(jobs=jobs, scheduler=scheduler, **options)
    call.tell(run, *_run_lines(run))
    return _exit_if_failed(run.failed)


@command("undo 20261104-030000-00a1b2")
@click.argument("run", required=False)
def undo(call: Call, run: str | None) -> None:
    """Reverse a run; by default the last one that changed something."""
    result = call.memory_or_all.undo(run)
    groups = {"restored": result.restored, "removed": result.removed, "skipped": result.skipped}
    call.tell(result, *[f"{verb} {line}" for verb, lines in groups.items() for line in lines] or ["Nothing to undo."])


@command("doctor --fix")
@click.option("--fix", is_flag=True, help="Make the safe changes, as a run that `undo` reverses.")
def doctor(call: Call, fix: bool) -> None:
    """Find broken headers, dead links, secrets and conflicts. Exits 1 on errors."""
    result = call.memory_or_all.doctor(fix=fix)
    fixed = f"Fixed {count(len(result.fixed), 'note')}; `notebook-memory undo {result.run}` reverses that."
    totals = f"{count(result.errors, 'error')}, {count(len(result.findings) - result.errors, 'warning')}."
    call.tell(result, result.diff.rstrip("\n"), *map(str, result.findings), fixed * bool(result.fixed), totals)
    if result.errors:
        raise click.exceptions.Exit(1)


@command("model --drive memory")
def model(call: Call) -> None:
    """Get the embedding model into the cache; with --drive, also copy it to that drive."""
    import os

    from notebook_memory.models.choice import prepare_model
    from notebook_memory.models.static import prepared_facts
    from notebook_memory.store.cache import cache_root

    copy = click.get_current_context().get_parameter_source("drive") == click.core.ParameterSource.COMMANDLINE
    if call.folder:
        folder = call.drive.prepare_model(copy=copy)
    else:
        folder = prepare_model(os.getcwd(), cache_root(), None, copy=False)
    facts = prepared_facts(folder)
    call.tell(
        {"name": facts["name"], "fingerprint": facts["fingerprint"], "path": folder}, f"{facts['name']} is in {folder}"
    )


@command("eval questions.yaml --threshold 0.9 --owner alice", "eval")
@click.argument("file", type=click.Path(readable=False))
@click.option("--threshold", "--min", type=click.FloatRange(0, 1), default=0.0, help="Exit 1 below this score.")
@click.option("--limit", type=click.IntRange(1, 100), default=5, help="How many notes count as found (5).")
def evaluate(call: Call, file: str, threshold: float, limit: int) -> None:
    """Score a drive against your own questions and the notes that should answer them."""
    from notebook_memory.exchange.questions import evaluate

    result = evaluate(lambda owner: call.drive.memory(owner) if owner else call.memory, file, limit)
    missed = (
        f"missed: {one.question}\n"
        f"  wanted {', '.join(one.expected) or 'nothing'}; got {', '.join(one.found) or 'nothing'}"
        for one in result.answers
        if one.score < 1
    )
    call.tell(result, *missed, f"score {result.score:.3f} over {count(len(result.answers), 'question')}")
    if result.score < threshold:
        warn([f"the score is below {threshold}"], "error")
        raise click.exceptions.Exit(1)


@click.command(epilog='\b\nExample:\n  eval "$(notebook-memory completion bash)"')
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands and options in your shell."""
    from click.shell_completion import get_completion_class

    kind, root = get_completion_class(shell), click.get_current_context().find_root().command
    for name in ("notebook-memory", "nbm") if kind else ():
        click.echo(kind and kind(root, {}, name, f"_{name.upper().replace('-', '_')}_COMPLETE").source())
