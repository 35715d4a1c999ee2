"""Results to stdout; notices, progress and errors to stderr."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import Any

import click

# What could move the cursor, recolour the terminal or reorder a line.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_QUIET_BELOW = 200


def harmless(text: str) -> str:
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def styled(text: object, **style: Any) -> str:
    """`click.echo` drops the colour again where there is no terminal."""
    return click.style(harmless(str(text)), **style)


def say(text: str) -> None:
    click.echo(harmless(text))


def warn(notices: Iterable[str], label: str = "notice") -> None:
    for notice in notices:
        click.echo(f"{styled(label + ':', fg='red' if label == 'error' else 'yellow')} {harmless(notice)}", err=True)


def plain_value(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return vars(value)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, default=plain_value))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.split("\n"))


def state(item: Any) -> str:
    """Source, date and state of anything that has them."""
    return f"{item.source}, {item.updated:%Y-%m-%d}, {'confirmed' if item.confirmed else 'unconfirmed'}"


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None] | None]:
    """Bars on a terminal, for work that is long enough to need them."""
    if not sys.stderr.isatty():
        yield None
        return
    with ExitStack() as stack:
        bars: list[Any] = []
        tasks: dict[str, Any] = {}

        def report(what: str, done: int, total: int) -> None:
            if total < _QUIET_BELOW:
                return
            if not bars:
                from rich import progress
                from rich.console import Console

                label = progress.TextColumn("{task.description}", markup=False)
                columns = (label, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
                bars.append(
                    stack.enter_context(progress.Progress(*columns, console=Console(stderr=True), transient=True))
                )
            if what not in tasks:
                tasks[what] = bars[0].add_task(harmless(what), total=total)
            bars[0].update(tasks[what], completed=done)
            if done >= total:
                bars[0].remove_task(tasks.pop(what))
            if not tasks:
                bars.clear()
                stack.close()

        yield report
