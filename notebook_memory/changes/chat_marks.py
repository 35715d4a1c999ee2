"""What a forget leaves behind of a chat's episode, so that `ingest` can leave out those lines and take the rest.

Lines are marked under two labels: the chat's source, and the episode's time, which a fork of the chat shares.
"""

import json
from collections.abc import Iterable
from datetime import datetime

from notebook_memory.notes.blocks import Block
from notebook_memory.notes.dates import format_time
from notebook_memory.notes.document import Document
from notebook_memory.notes.stamps import split_stamps
from notebook_memory.store.epochs import Erased, Marks


def lines_of(lines: Iterable[str]) -> list[str]:
    """Return lines in the form in which those of a chat are compared: none blank, with no indent and no stamps."""
    bare = (split_stamps(" " + line)[0].strip() for line in lines)
    return [line for line in bare if line]


def split_source(source: str | None) -> tuple[str, int] | None:
    """Return the chat and the number of the turn that a source such as "chat/42#3" names."""
    chat, _, number = (source or "").rpartition("#")
    return (chat, int(number)) if chat and number.isdecimal() else None


def time_label(at: datetime) -> str:
    """Return the label for the lines of an episode that begins at this time."""
    return f"@{format_time(at)}"


def _clue(label: str, line: str = "") -> str:
    return json.dumps(["chat", label, line])


def mark_lines(erased: Erased, document: Document, blocks: list[Block]) -> None:
    """Add the lines of the blocks that one version loses, if it is an episode of a chat."""
    fields = document.fields
    turn = split_source(fields.source)
    if turn is None or fields.kind != "episode":
        return
    labels = [turn[0], time_label(fields.updated)] if fields.updated else [turn[0]]
    erased.clues.update(_clue(label) for label in (*labels, str(fields.source)))
    for block in blocks:
        for line in lines_of(document.raw_lines[block.line - 1 : block.end_line]):
            erased.clues.update(_clue(label, line) for label in labels)


def has_marked_lines(marks: Marks, label: str) -> bool:
    """Tell whether a forget has said which lines it took under a label, or from the episode with this source."""
    return marks.has(_clue(label))


def is_forgotten_line(marks: Marks, label: str, line: str) -> bool:
    """Tell whether a line was forgotten under a label."""
    return marks.has(_clue(label, line))


def bars_facts(marks: Marks, source: str) -> bool:
    """Tell whether no fact may be drawn from a turn, since a forget took one that was, or named the turn or its chat.

    A forget that took lines of the chat's episodes cites their turns too, and leaves the rest of those free.
    """
    return marks.names_source(source) or marks.cites_without(source, _clue(source.rpartition("#")[0]))
