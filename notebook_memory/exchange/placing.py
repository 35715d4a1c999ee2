"""Decide where in a running chat the messages of one call stand, and which of them are new. It reads no file.

A caller may send the new turns, the whole history, or a window of the last few. In order, these decide:

1. `start`, the number of the first message.
2. A message that the chat knows by its id, its time or its place in a file.
3. The longest overlap of the messages' start with the chat's end.
4. A run of messages that the chat has elsewhere, as when an answer was regenerated or a message edited.

Where none applies, the messages follow the chat's end. So in doubt a turn is stored twice, and is not lost.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

Lines = tuple[str, ...]  # a turn as it is compared. That of a forgotten one is empty.

BY_ID, BY_TIME, BY_FILE = "i", "t", "f"  # a tag starts with one of these
EXCHANGE = 2  # so many messages may well be said again word for word
_TELLING_RUN = 3  # so many in a row are not
_TELLING_RUN_ANYWHERE = 4
_MAX_TRIED = 3  # of the places where one pair of messages stands


class Sent(NamedTuple):
    """One message of a call."""

    lines: Lines
    tag: str = ""  # a hash of what tells it from an equal message


class Placed(NamedTuple):
    """What a message is to the chat."""

    number: int
    is_new: bool


@dataclass
class Place:
    """All that has stood at one number. A regenerated answer or an edited message adds to it."""

    wordings: set[Lines] = field(default_factory=set)
    tags: set[str] = field(default_factory=set)


class Turns:
    """The turns that a chat has, as far as they were read.

    Attributes:
        places: What has stood at each number.
        end: The number of the turn that the next one follows.
        comes_in_pieces: Whether the last call sent at most one exchange, and nothing that the chat had.
    """

    def __init__(self) -> None:
        self.places: dict[int, Place] = {}
        self.end = 0
        self.comes_in_pieces = False
        self._numbers: dict[Lines, set[int]] = defaultdict(set)
        self._by_tag: dict[str, set[int]] = defaultdict(set)
        self._counted: set[int] = set()

    def count(self, number: int, tag: str, *, is_piece: bool) -> None:
        """Take note of a turn, in the order of their arrival. One at a number that was taken begins a branch."""
        self.end = number if number in self._counted else max(self.end, number)
        self.comes_in_pieces = is_piece
        self._counted.add(number)
        place = self.places.setdefault(number, Place())
        if tag:
            place.tags.add(tag)
            self._by_tag[tag].add(number)

    def add(self, number: int, lines: Lines) -> None:
        """Take note of what a turn says."""
        self.places.setdefault(number, Place()).wordings.add(lines)
        self._numbers[lines].add(number)

    def says(self, number: int, message: Sent) -> bool:
        """Whether the turn at this number has the message's words."""
        return number in self._numbers.get(message.lines, ())

    def fits(self, number: int, message: Sent) -> bool:
        """Whether the message can be the turn at this number. Another id or another time makes it another turn."""
        if not message.lines:
            return number <= self.end
        if not self.says(number, message):
            return False
        kind = message.tag[:1]
        rivals = [tag for tag in self.places[number].tags if kind in (BY_ID, BY_TIME) and tag.startswith(kind)]
        return not rivals or message.tag in rivals

    def numbers_fitting(self, message: Sent) -> list[int]:
        """Return the numbers at which the message fits, rising."""
        return sorted(number for number in self._numbers.get(message.lines, ()) if self.fits(number, message))

    def number_by_tag(self, message: Sent, near: int) -> int | None:
        """Return the number of the very message, if its tag is known. Only an id outlasts an edit of its text."""
        numbers = self._by_tag.get(message.tag, set())
        if len(numbers) > 1 and message.tag.startswith(BY_TIME):  # a coarse clock names no one message
            return None
        same = [number for number in numbers if not message.lines or self.says(number, message)]
        if not same and message.tag.startswith(BY_ID):
            same = list(numbers)
        return min(same, key=lambda number: (abs(number - near), number), default=None)


def place(turns: Turns, messages: Sequence[Sent], *, start: int | None, is_soon: bool) -> list[Placed]:
    """Give each message its number. `is_soon` says that the last turn is recent enough for this call to be a retry."""
    if start is not None:
        return [Placed(number, not turns.says(number, one)) for number, one in enumerate(messages, start)]
    for index, message in enumerate(messages):
        if (number := turns.number_by_tag(message, near=index + 1)) is not None:
            return _walk(turns, messages, number - index)

    first = _overlapping_the_end(turns, messages)
    if first is not None and (is_soon or not _may_be_said_again(turns, messages, first)):
        return _walk(turns, messages, first)
    if first is None and (placed := _elsewhere(turns, messages)):
        return placed
    return [Placed(number, is_new=True) for number in range(turns.end + 1, turns.end + 1 + len(messages))]


def _overlapping_the_end(turns: Turns, messages: Sequence[Sent]) -> int | None:
    """Return the lowest number from which on the chat has, up to its end, what the messages begin with."""
    for first in range(max(turns.end - len(messages), 0) + 1, turns.end + 1):
        if all(turns.fits(number, messages[number - first]) for number in range(first, turns.end + 1)):
            return first
    return None


def _may_be_said_again(turns: Turns, messages: Sequence[Sent], first: int) -> bool:
    """Whether the call only repeats the last exchange of a caller who sends nothing but new turns."""
    is_the_end = first + len(messages) - 1 == turns.end
    return turns.comes_in_pieces and is_the_end and len(messages) <= EXCHANGE and first > 1


def _elsewhere(turns: Turns, messages: Sequence[Sent]) -> list[Placed] | None:
    """Return the best reading of the messages as a changed or an earlier part of the chat, if one is likely."""
    readings = (_walk(turns, messages, first) for first in dict.fromkeys([1, *_likely_firsts(turns, messages)]))
    likely = [placed for placed in readings if _is_likely(turns, placed)]
    return min(likely, key=lambda placed: sum(one.is_new for one in placed), default=None)


def _likely_firsts(turns: Turns, messages: Sequence[Sent]) -> list[int]:
    """Return the numbers that the first message would have by the first pair, and by the last, that the chat has."""
    firsts: list[int] = []
    pairs = range(len(messages) - 1)
    for order in (pairs, reversed(pairs)):
        for index in order:
            if numbers := _numbers_of_pair(turns, messages, index):
                firsts += [number - index for number in reversed(numbers[-_MAX_TRIED:])]
                break
    return firsts


def _numbers_of_pair(turns: Turns, messages: Sequence[Sent], index: int) -> list[int]:
    following = messages[index + 1 : index + 2]
    numbers = turns.numbers_fitting(messages[index])
    return [number for number in numbers if following and turns.fits(number + 1, following[0])]


def _is_likely(turns: Turns, placed: list[Placed]) -> bool:
    """Judge a reading by its runs of messages that the chat has."""
    known_runs = [len(list(run)) for is_new, run in groupby(placed, key=lambda one: one.is_new) if not is_new]
    longest_run = max(known_runs, default=0)
    opening_run = 0 if placed[0].is_new else known_runs[0]
    is_from_the_start = placed[0].number == 1
    if len(placed) <= EXCHANGE:
        return opening_run == EXCHANGE and is_from_the_start and not turns.comes_in_pieces
    is_well_placed = is_from_the_start or placed[-1].number >= turns.end
    if opening_run == len(placed) or longest_run >= _TELLING_RUN_ANYWHERE:
        return True
    return is_well_placed and (opening_run >= EXCHANGE or longest_run >= _TELLING_RUN)


def _walk(turns: Turns, messages: Sequence[Sent], first: int) -> list[Placed]:
    """Number the messages from `first` on, and find the thread again where the caller has dropped or added some.

    What comes before all that the chat has shares the number 1.
    """
    placed = []
    expected = first
    last_known = 0
    for index, message in enumerate(messages):
        number = turns.number_by_tag(message, near=expected)
        if number is not None and (number > last_known or message.tag.startswith(BY_ID)):
            expected = number
        elif not turns.fits(max(expected, 1), message) and 0 < last_known < turns.end:
            expected = _found_again(turns, messages, index, after=last_known) or expected
        number = max(expected, 1)
        is_known = turns.fits(number, message)
        placed.append(Placed(number, is_new=not is_known))
        if is_known and message.lines:
            last_known = number
        expected += 1
    return placed


def _found_again(turns: Turns, messages: Sequence[Sent], index: int, *, after: int) -> int | None:
    """Return the next number at which a message stands with its successor, or at which it ends the chat."""
    numbers = [number for number in _numbers_of_pair(turns, messages, index) if number > after]
    if numbers:
        return numbers[0]
    is_next_but_one = turns.end - after <= EXCHANGE + 1
    return turns.end if is_next_but_one and turns.fits(turns.end, messages[index]) else None
