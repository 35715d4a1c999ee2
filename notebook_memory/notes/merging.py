"""Join two people's changes to one text, line by line. Changes to the same lines are set side by side."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_MAX_COMPARED = 20_000  # items between the first change and the last; past it, all of them count as one change


class Hunk(NamedTuple):
    """New items for `old[start:end]`."""

    start: int
    end: int
    items: list[str]


class Overlap(NamedTuple):
    """Lines that both have changed, as each has left them."""

    mine: list[str]
    theirs: list[str]


def hunks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    """Return the changes that make `new` of `old`, in order. The items are lines, or words."""
    start, old_end, new_end = 0, len(old), len(new)
    while start < min(old_end, new_end) and old[start] == new[start]:
        start += 1
    while start < min(old_end, new_end) and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
    if max(old_end, new_end) - start > _MAX_COMPARED:
        return [Hunk(start, old_end, list(new[start:new_end]))]
    steps = SequenceMatcher(None, old[start:old_end], new[start:new_end]).get_opcodes()
    return [
        Hunk(start + old_first, start + old_after, list(new[start + new_first : start + new_after]))
        for tag, old_first, old_after, new_first, new_after in steps
        if tag != "equal"
    ]


def line_hunks(old: Sequence[str], new: Sequence[str]) -> Iterator[Hunk]:
    """As `hunks`, but where each of several lines became one other, each is a change by itself."""
    for hunk in hunks(old, new):
        if hunk.end - hunk.start != len(hunk.items):
            yield hunk
            continue
        for place, line in enumerate(hunk.items, hunk.start):
            if line != old[place]:
                yield Hunk(place, place + 1, [line])


def applied(old: Sequence[str], changes: Sequence[Hunk], start: int = 0, end: int | None = None) -> list[str]:
    """Return `old[start:end]` with the changes, which lie within it."""
    items: list[str] = []
    for hunk in changes:
        items += [*old[start : hunk.start], *hunk.items]
        start = hunk.end
    return [*items, *old[start:end]]


class _Tangle(NamedTuple):
    """Changes of either side that share lines, or that add lines at the same place."""

    start: int
    end: int
    mine: list[Hunk]
    theirs: list[Hunk]

    def takes(self, hunk: Hunk) -> bool:
        return hunk.start < self.end or hunk.end == self.start == self.end


def merge(base: list[str], *, mine: list[str], theirs: list[str]) -> list[str | Overlap]:
    """Return the lines of `base` with both sides' changes. What both add at one place is all kept, theirs first."""
    merged: list[str | Overlap] = []
    done = 0
    for tangle in _tangles(list(line_hunks(base, mine)), list(line_hunks(base, theirs))):
        merged += base[done : tangle.start]
        done = tangle.end
        my_lines = applied(base, tangle.mine, tangle.start, tangle.end)
        their_lines = applied(base, tangle.theirs, tangle.start, tangle.end)
        if not tangle.theirs or my_lines == their_lines:
            merged += my_lines
        elif not tangle.mine:
            merged += their_lines
        elif tangle.start == tangle.end:
            merged += their_lines + my_lines
        else:
            merged.append(Overlap(mine=my_lines, theirs=their_lines))
    return [*merged, *base[done:]]


def _tangles(mine: list[Hunk], theirs: list[Hunk]) -> list[_Tangle]:
    sided = [(hunk, True) for hunk in mine] + [(hunk, False) for hunk in theirs]
    tangles: list[_Tangle] = []
    for hunk, is_mine in sorted(sided, key=lambda one: (one[0].start, one[0].end)):
        if not tangles or not tangles[-1].takes(hunk):
            tangles.append(_Tangle(hunk.start, hunk.end, mine=[], theirs=[]))
        last = tangles[-1] = tangles[-1]._replace(end=max(tangles[-1].end, hunk.end))
        (last.mine if is_mine else last.theirs).append(hunk)
    return tangles
