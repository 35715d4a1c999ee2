"""Cut what `ingest` wrote into an episode into pieces for the LLM, each with the number of its turn."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from notebook_memory.changes.chat_marks import lines_of, split_source
from notebook_memory.consolidate.llm_pieces import Piece, cut
from notebook_memory.exchange.chats.messages import ASSISTANT, USER
from notebook_memory.exchange.episodes import Turn
from notebook_memory.exchange.stored_episodes import StoredEpisode
from notebook_memory.notes.blocks import Block
from notebook_memory.notes.document import Document
from notebook_memory.notes.stamps import split_stamps
from notebook_memory.store.drawn import key_of

_LABEL = re.compile(rf"(?:{USER}|{ASSISTANT}):")


class TurnPiece(NamedTuple):
    """A piece of a turn. Its `passage` is the turn's number."""

    piece: Piece
    line: str  # the one that it is from, as `lines_of` gives it
    at: datetime | None
    is_new: bool  # whether this run added it


class _Said(NamedTuple):
    """A turn, or what a note has left of it."""

    number: int
    text: str
    at: datetime | None
    speaker: str | None


class PassedTurns:
    """The turns of a chat that the caller passed. A note does not number its turns, so these help to."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self.by_number = {turn.number: turn for turn in turns}

    @cached_property
    def _numbers(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, turn in sorted(self.by_number.items()):
            for line in lines_of(turn.text.split("\n")):
                numbers[line].append(number)
        return numbers

    def next_with(self, line: str, after: int) -> Turn | None:
        """Return the first turn past a number that has this line. None is known unless the next turn was passed."""
        numbers = self._numbers.get(line, []) if after + 1 in self.by_number else []
        index = bisect_right(numbers, after)
        return self.by_number[numbers[index]] if index < len(numbers) else None


def pieces_of(episode: StoredEpisode, given: PassedTurns) -> list[TurnPiece]:
    """Return the pieces of the turns that the episode had, and then of those that this run added."""
    earlier = _earlier_turns(episode, episode.document, given) if episode.document else []
    added = [_Said(turn.number, turn.text, turn.at, turn.message.speaker) for turn in episode.added]
    pieces = []
    # A key does not depend on a turn's number or its other lines, both of which a forget can change.
    repeats: Counter[str] = Counter()
    for index, said in enumerate([*earlier, *added]):
        for line, text, is_opening in _cut_turn(said.text):
            repeats[text.strip()] += 1
            key = key_of(episode.chat, text.strip(), repeats[text.strip()])
            is_labelled = is_opening and _LABEL.match(text)
            lead_in = f"{said.speaker}: " if said.speaker and not is_labelled else ""
            pieces.append(TurnPiece(Piece(text, said.number, lead_in, key), line, said.at, index >= len(earlier)))
    return pieces


def _cut_turn(text: str) -> Iterator[tuple[str, str, bool]]:
    """Yield each piece's line, its text, and whether it is the turn's first."""
    is_opening = True
    for written in _lines_with_gaps(text):
        line = "".join(lines_of([written.rstrip()]))
        parts = list(cut(written.rstrip()))
        parts[-1] += written[len(written.rstrip()) :]
        for part in parts:
            yield line, part, is_opening
            is_opening = False


def _lines_with_gaps(text: str) -> list[str]:
    """Each line that is not blank, with its line break and the blank lines after it."""
    lines = text.split("\n")
    starts = [index for index, line in enumerate(lines) if line.strip()]
    return ["\n".join(lines[start:end]) + "\n" for start, end in pairwise([*starts, len(lines)])]


def _earlier_turns(episode: StoredEpisode, document: Document, given: PassedTurns) -> list[_Said]:
    """Split a note into its turns, without their stamps."""
    openings = list(_openings(episode, document, given))
    ends = [*(start for start, _ in openings[1:]), len(document.lines)]
    lines = [split_stamps(" " + line)[0][1:] for line in document.lines]
    return [said._replace(text="\n".join(lines[start:end])) for (start, said), end in zip(openings, ends, strict=False)]


def _openings(episode: StoredEpisode, document: Document, given: PassedTurns) -> Iterator[tuple[int, _Said]]:
    """Yield each turn after the index of its first line. With no stamp and no passed turn, labels are counted."""
    number = None
    unmet: Counter[str] = Counter()  # the lines of the present turn that are still to come
    for block in document.blocks:
        lines = lines_of(document.lines[block.line - 1 : block.end_line])
        label = _LABEL.match(document.lines[block.line - 1])
        speaker = label[0].rstrip(":") if label else None
        before = episode.number - 1 if number is None else number
        said = None
        if stamped := _stamped_number(episode, block):
            said = _Said(stamped, "", block.stamps[0].at, speaker) if stamped != number else None
        elif not lines or unmet[lines[0]] > 0:
            unmet.subtract(lines)
        elif turn := given.next_with(lines[0], after=before):
            said = _Said(turn.number, turn.text, turn.at, turn.message.speaker)
        elif label or number is None:
            said = _Said(before + 1, "", episode.at, speaker)
        if said:
            number = said.number
            unmet = Counter(lines_of(said.text.split("\n"))) - Counter(lines)
            yield block.line - 1, said


def _stamped_number(episode: StoredEpisode, block: Block) -> int | None:
    turn = split_source(block.stamps[0].source) if block.stamps else None
    return turn[1] if turn and turn[0] == episode.chat else None


def lines_that_hold(document: Document) -> set[str]:
    """Return a note's lines, as `lines_of` gives them, but for those of replaced statements."""
    lines = list(document.lines)
    for block in document.statements:
        if document.replaced_by(block):
            lines[block.line - 1 : block.end_line] = [""] * (block.end_line - block.line + 1)
    return set(lines_of(lines[document.header.body :]))
