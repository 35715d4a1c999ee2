"""A file as the numbered lines that the memory tool shows.

The model can ask for nothing smaller than a line, and a view has a limit. So a line that would not fit is shown in
pieces, and each piece has a number of its own.
"""

from bisect import bisect_right
from collections.abc import Iterator

MAX_VIEW = 16_000  # characters
_MAX_PIECE = 14_000  # leaves room for a heading with the longest path, and for what is said below the lines
_ROOM_FOR_REMARKS = 400
_LONGEST_WORD = 200  # a piece ends after a space, if there is one this near its limit
_PIECES_REMARK = (
    "[A line of the file is too long for one view, so it goes on from line {number} to line {next}. "
    "The file has no line break there, so leave it out of old_str.]"
)


class Lines:
    """The lines of one text, counted from 1."""

    def __init__(self, content: str) -> None:
        self._content = content
        self._starts = list(_starts_in(content))

    def __len__(self) -> int:
        return len(self._starts)

    def number_at(self, offset: int) -> int:
        """Return the line that has the character at this offset."""
        return bisect_right(self._starts, offset)

    def whole_lines_to(self, number: int) -> int:
        """Return how many of the text's own lines have begun by the end of this one."""
        return self._content.count("\n", 0, self._starts[number - 1]) + 1 if number else 0

    def shown(self, heading: str, *, first: int = 1, last: int | None = None) -> str:
        """Return the heading and the lines from `first` to `last`, or as many as fit and how to get the rest."""
        numbers = range(1, len(self) + 1)[max(first, 1) - 1 : last]
        fitting = self._fitting(numbers, MAX_VIEW - len(heading))
        if len(fitting) < len(numbers) or any(map(self._goes_on, fitting)):
            fitting = self._fitting(numbers, MAX_VIEW - len(heading) - _ROOM_FOR_REMARKS) or numbers[:1]
        lines = [self._numbered(number) for number in fitting]
        lines += [_PIECES_REMARK.format(number=one, next=one + 1) for one in fitting if self._goes_on(one)]
        if len(fitting) < len(numbers):
            lines.append(f"[Cut here. Use view_range [{fitting[-1] + 1}, {numbers[-1]}] for the rest.]")
        return heading + "\n" + "\n".join(lines)

    def around(self, heading: str, number: int, *, each_side: int) -> str:
        """Return the heading and one line, with those beside it if they all fit."""
        numbers = range(max(number - each_side, 1), min(number + each_side, len(self)) + 1)
        if self._fitting(numbers, MAX_VIEW - len(heading) - _ROOM_FOR_REMARKS) != numbers:
            return self.shown(heading, first=number, last=number)
        return self.shown(heading, first=numbers.start, last=numbers.stop - 1)

    def _fitting(self, numbers: range, room: int) -> range:
        for count, number in enumerate(numbers):
            room -= len("\n" + self._numbered(number))
            if room < 0:
                return numbers[:count]
        return numbers

    def _text(self, number: int) -> str:
        end = self._starts[number] if number < len(self) else None
        return self._content[self._starts[number - 1] : end]

    def _numbered(self, number: int) -> str:
        return f"{number:6}\t" + self._text(number).removesuffix("\n")

    def _goes_on(self, number: int) -> bool:
        return number < len(self) and not self._text(number).endswith("\n")


def _starts_in(content: str) -> Iterator[int]:
    start = 0
    for line in content.split("\n"):
        end = start + len(line)
        yield start
        while end - start > _MAX_PIECE:
            limit = start + _MAX_PIECE
            space = content.rfind(" ", limit - _LONGEST_WORD, limit)
            start = limit if space < 0 else space + 1
            yield start
        start = end + 1
