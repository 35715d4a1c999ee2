"""Which piece of one version of a note became which piece of the next, as a diff's positions show it."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from itertools import product

from notebook_memory.notes.blocks import Block
from notebook_memory.notes.document import TABLE_HEAD_LINES, Document, rows_of
from notebook_memory.notes.names import name_words

_MAX_DIFF = 250_000  # pairs of pieces; past it, equal pieces are paired in their order
_MAX_COMPARED = 10_000  # pairs of changed pieces in one place
_LEAST_SHARED = 0.25  # of their words, for a changed piece to be told from its changed neighbours


def pieces_of(document: Document) -> list[Block]:
    """Return what can be followed from version to version: statements, headings, and each table's head and rows."""
    pieces = []
    for block in document.blocks:
        if block.kind == "table":
            head = "\n".join(block.text.split("\n")[:TABLE_HEAD_LINES])
            pieces += [block._replace(text=head, end_line=block.line + TABLE_HEAD_LINES - 1), *rows_of(block)]
        elif block.kind != "digest":
            pieces.append(block)
    return pieces


def shared_words(one: str, other: str) -> float:
    """Return from 0 to 1 how many of their words two texts have in common."""
    return _overlap(set(name_words(one)), set(name_words(other)))


def _overlap(one: set[str], other: set[str]) -> float:
    return 2 * len(one & other) / max(len(one) + len(other), 1)


def pair_up(old: Sequence[Block], new: Sequence[Block], *, stamps_stay: bool) -> dict[int, int]:
    """Return, for each new piece that continues an old one, the places of the two.

    Equal pieces pair first. A changed piece then pairs with one that stood between the same neighbours.
    `stamps_stay` is for an edit by hand, where a piece with wholly other stamps is another statement.
    """
    pairing = _Pairing(old, new, stamps_stay=stamps_stay)
    pairing.pair_unchanged()
    pairing.pair_equal(lambda piece: (piece.text, piece.stamps, piece.headings))
    pairing.pair_equal(lambda piece: (piece.text, piece.stamps))
    pairing.pair_equal(lambda piece: (piece.text, piece.headings))
    pairing.pair_by_position()
    if stamps_stay:  # reworded and moved at once
        pairing.pair_equal(lambda piece: piece.stamps or None, only_if_alike=True)
    return pairing.old_of


class _Pairing:
    def __init__(self, old: Sequence[Block], new: Sequence[Block], *, stamps_stay: bool) -> None:
        self._old = old
        self._new = new
        self._stamps_stay = stamps_stay
        self.old_of: dict[int, int] = {}

    def _unpaired_old(self) -> list[int]:
        paired = set(self.old_of.values())
        return [place for place in range(len(self._old)) if place not in paired]

    def _unpaired_new(self) -> list[int]:
        return [place for place in range(len(self._new)) if place not in self.old_of]

    def _may_pair(self, old_place: int, new_place: int) -> bool:
        old, new = self._old[old_place], self._new[new_place]
        if (old.kind == "heading") != (new.kind == "heading"):
            return False
        if not (self._stamps_stay and old.stamps and new.stamps):
            return True
        return any(one.at == other.at or one.source == other.source for one, other in product(old.stamps, new.stamps))

    def pair_unchanged(self) -> None:
        """Most changes touch one place, so what is equal at the start and the end needs no diff."""
        old, new = ([(piece.text, piece.stamps, piece.headings) for piece in side] for side in (self._old, self._new))
        start, old_end, new_end = 0, len(old), len(new)
        while start < min(old_end, new_end) and old[start] == new[start]:
            self.old_of[start] = start
            start += 1
        while start < min(old_end, new_end) and old[old_end - 1] == new[new_end - 1]:
            old_end, new_end = old_end - 1, new_end - 1
            self.old_of[new_end] = old_end
        if 0 < (old_end - start) * (new_end - start) <= _MAX_DIFF:
            diff = SequenceMatcher(None, old[start:old_end], new[start:new_end], autojunk=False)
            for old_first, new_first, count in diff.get_matching_blocks():
                self.old_of.update((start + new_first + step, start + old_first + step) for step in range(count))

    def pair_equal(self, key: Callable[[Block], Hashable], *, only_if_alike: bool = False) -> None:
        """Pair the pieces with equal keys, wherever they stand."""
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for place in self._unpaired_old():
            waiting[key(self._old[place])].append(place)
        waiting.pop(None, None)
        for place in self._unpaired_new():
            equal = waiting.get(key(self._new[place]))
            if not equal or not self._may_pair(equal[0], place):
                continue
            if not only_if_alike or shared_words(self._old[equal[0]].text, self._new[place].text) >= _LEAST_SHARED:
                self.old_of[place] = equal.popleft()

    def pair_by_position(self) -> None:
        """Pair the changed pieces that follow the same unchanged one."""
        old_gaps = _gaps(len(self._old), {place: place for place in self.old_of.values()})
        for neighbour, new_places in _gaps(len(self._new), self.old_of).items():
            old_places = old_gaps.get(neighbour, [])
            if 1 < len(old_places) * len(new_places) <= _MAX_COMPARED:
                self._pair_most_alike(old_places, new_places)
            taken = {self.old_of.get(place) for place in new_places}
            old_left = [place for place in old_places if place not in taken]
            new_left = [place for place in new_places if place not in self.old_of]
            if len(old_left) == len(new_left):
                in_order = zip(old_left, new_left, strict=True)
                self.old_of.update((new, old) for old, new in in_order if self._may_pair(old, new))

    def _pair_most_alike(self, old_places: list[int], new_places: list[int]) -> None:
        old_words = [set(name_words(self._old[place].text)) for place in old_places]
        new_words = [set(name_words(self._new[place].text)) for place in new_places]

        def closeness(pair: tuple[int, int]) -> tuple[float, int]:
            old, new = pair
            return _overlap(old_words[old], new_words[new]), -abs(old - new)

        taken = set()
        for old, new in sorted(product(range(len(old_places)), range(len(new_places))), key=closeness, reverse=True):
            if _overlap(old_words[old], new_words[new]) < _LEAST_SHARED:
                return
            is_free = old not in taken and new_places[new] not in self.old_of
            if is_free and self._may_pair(old_places[old], new_places[new]):
                self.old_of[new_places[new]] = old_places[old]
                taken.add(old)


def _gaps(count: int, old_of: dict[int, int]) -> dict[int | None, list[int]]:
    """The unpaired places of one side, by the old place of the paired piece before them. None stands for the top."""
    gaps: dict[int | None, list[int]] = defaultdict(list)
    neighbour = None
    for place in range(count):
        if place in old_of:
            neighbour = old_of[place]
        else:
            gaps[neighbour].append(place)
    return gaps
