"""Results to stdout; notices, progress and errors to stderr."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import click

from notebook_memory.cli import caller
from notebook_memory.cli.controls import harmless as harmless
from notebook_memory.json_form import to_json
from notebook_memory.notes.zones import Zone, day_of, in_zone

_MIN_STEPS_FOR_A_BAR = 200


def styled(text: object, **style: Any) -> str:
    """Harmless text in a style of `click.style`. `caller.echo` drops the colour again where there is no terminal."""
    return click.style(harmless(str(text)), **style)


def say(text: str) -> None:
    """Print text to stdout, made harmless."""
    caller.echo(harmless(text))


def warn(notices: Iterable[str], label: str = "notice") -> None:
    """Print each notice to stderr after the label, which is red for "error" and else yellow."""
    colour = "red" if label == "error" else "yellow"
    for notice in notices:
        caller.echo(f"{styled(label + ':', fg=colour)} {harmless(notice)}", err=True)


def print_json(value: object) -> None:
    """Print a result to stdout as one line of JSON."""
    caller.echo(to_json(value))


def count(number: int, noun: str) -> str:
    """A number with its noun, such as "1 note" or "2 notes"."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def indented(text: str) -> str:
    """The text with two spaces before each of its lines."""
    return "\n".join(f"  {line}" for line in text.split("\n"))


def clock_reading(moment: datetime, zone: Zone) -> str:
    """A time to the second. Outside UTC it has its offset, so that `--as-of` reads it back as the same instant."""
    return in_zone(moment, zone).isoformat(" ", "seconds").removesuffix("+00:00")


def state(item: Any, zone: Zone) -> str:
    """The source, date and state of anything that has them, such as "chat/42, 2026-11-03, confirmed"."""
    confirmed = "confirmed" if item.confirmed else "unconfirmed"
    return f"{item.source}, {day_of(item.updated, zone)}, {confirmed}"


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None] | None]:
    """Give a `progress` argument that draws bars for work that is long enough, or None where there is no terminal."""
    if caller.is_remote() or not sys.stderr.isatty():
        yield None
        return
    bars = _Bars()
    try:
        yield bars.report
    finally:
        bars.close()


class _Bars:
    """One bar for each piece of work under way."""

    def __init__(self) -> None:
        self._bars: dict[str, Any] = {}

    def report(self, what: str, done: int, total: int) -> None:
        """Move the bar for `what`. It appears with the first report, and goes when all is done."""
        if total < _MIN_STEPS_FOR_A_BAR:
            return
        if what not in self._bars:
            self._bars[what] = _new_bar(what, done, total)
        bar = self._bars[what]
        bar.update(done - bar.n)
        if done >= total:
            self._bars.pop(what).close()

    def close(self) -> None:
        """Take the bars that are left off the terminal."""
        while self._bars:
            self._bars.popitem()[1].close()


def _new_bar(what: str, done: int, total: int) -> Any:
    from shutil import get_terminal_size

    from tqdm import tqdm

    size = get_terminal_size()  # unlike tqdm's own look, it has a default for a terminal that gives no size
    return tqdm(
        desc=harmless(what),
        initial=done,
        total=total,
        bar_format="{desc} {bar} {n_fmt}/{total_fmt} {remaining}",
        ncols=size.columns - 1,
        nrows=size.lines,
        leave=False,
    )
