"""The command that coding agents run on their events. `hook_guard.py` runs it in a worker, and keeps the deadline."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import click

from notebook_memory.cli import caller
from notebook_memory.cli.command import Call, command
from notebook_memory.cli.words import DEADLINE_SECONDS, MAX_DEADLINE_SECONDS
from notebook_memory.coding import conversations
from notebook_memory.coding.causes import cause_of, lesser_service
from notebook_memory.coding.events import AGENTS
from notebook_memory.coding.job import Job
from notebook_memory.coding.worker import Link

if TYPE_CHECKING:
    from notebook_memory.memory import Memory


@command("hook --capture < event.json")
@click.option("--agent", type=click.Choice(AGENTS), help="Which agent sends the event; else told from the event.")
@click.option("--capture", is_flag=True, help="Store the conversation's new turns when the agent stops.")
@click.option("--tokens", type=click.IntRange(1), default=400, help="The budget for one prompt's facts (400).")
@click.option("--start-tokens", type=click.IntRange(1), default=1000, help="The budget for the overview (1000).")
@click.option(
    "--deadline",
    type=click.FloatRange(0, MAX_DEADLINE_SECONDS, min_open=True),
    default=DEADLINE_SECONDS,
    metavar="SECONDS",
    help="Exit by then, with or without an answer (5).",
)
def hook(call: Call, *, capture: bool, tokens: int, start_tokens: int, **_read_by_the_guard: object) -> None:
    """Answer a coding agent's hook event, read from stdin, with what it should recall.

    It always exits with 0, and `status` shows what went wrong.
    """
    link = click.get_current_context().find_object(Link)
    if link is None:
        raise click.UsageError('"hook" must be the first word after the program\'s name')
    job = link.job
    conversation = conversations.Conversation(job.event.conversation or job.event.transcript or os.urandom(8).hex())
    # This comes before the drive is opened: a context is empty after a compaction, whether or not the drive is there.
    conversation.note(job.event, job.fired_at)
    if job.event.kind == "start":
        conversations.prune()

    if job.hook.work == "capture" and capture:
        from notebook_memory.coding import capturing

        link.succeed(capturing.capture(_open(call, link), job.event, conversation))
    elif _has_something_to_recall(job):
        from notebook_memory.coding.recalling import Budgets, recall

        budgets = Budgets(start=start_tokens, prompt=tokens)
        link.succeed(lesser_service(recall(_open(call, link), job.event, conversation, budgets, link.deliver)))
    else:
        link.succeed(None)


def work(link: Link) -> None:
    """What the worker does: run the command, and then see any download of a model through."""
    try:
        hook.main(link.job.words, prog_name="notebook-memory hook", standalone_mode=False, obj=link)
    except click.ClickException as error:
        link.fail(
            f"{error.format_message().rstrip('.')}; mend the hook's command, or run `notebook-memory setup` again"
        )
    except Exception as error:
        link.fail(cause_of(error, has_read_notes=link.hook.has_opened))
    if link.hook.has_opened:
        from notebook_memory.models.shelf import wait_for_downloads

        wait_for_downloads()


def _has_something_to_recall(job: Job) -> bool:
    return job.event.kind in ("start", "resume") or (job.event.kind == "prompt" and bool(job.event.prompt))


def _open(call: Call, link: Link) -> Memory:
    call.repository_folder = call.repository_folder or link.job.event.folder or caller.working_folder()
    memory = call.memory
    memory.mount.never_wait_for_downloads()
    link.opened(memory.mount.root, memory.owner)
    return memory
