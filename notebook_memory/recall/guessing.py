"""Guess which statements of a notebook replace which, where no writer has said so."""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from notebook_memory import reading
from notebook_memory.index.arrays import Array
from notebook_memory.index.snapshot import Part
from notebook_memory.index.voices import ASSISTANT, NO_VOICE
from notebook_memory.models.static import SCALE
from notebook_memory.notes.passages import MAX_PASSAGE, Passage
from notebook_memory.notes.statements import wording
from notebook_memory.ranking.change.claims import Claim, read_claim
from notebook_memory.ranking.change.clues import Lexicon, Pair
from notebook_memory.ranking.change.judging import LIKELY, POSSIBLE, Verdict, judge_change, stands_out
from notebook_memory.ranking.change.whereabouts import Whereabouts, may_replace, names_what_it_replaces, whereabouts
from notebook_memory.reading.filters import Filters
from notebook_memory.reading.successors import Stated
from notebook_memory.reading.verdicts import has_changed_back, id_of, settled_ids
from notebook_memory.reading.view import View
from notebook_memory.reading.visibility import allowed_passages
from notebook_memory.recall.asking import rarity_of
from notebook_memory.recall.candidates import Searched, SearchedPart
from notebook_memory.recall.files import Files
from notebook_memory.recall.neighbours import Around, Member, around
from notebook_memory.store.files import names_in

MAX_LENGTH = 500  # characters; a longer statement, but for a turn of a chat, is prose and not one fact
_SUCCESSORS_TRIED = 4
_PREDECESSORS_TRIED = 14
_MOST_KNOWN = 10_000  # statements of one part
_LEAST_COSINE = 0.1


_Judged = tuple[Member, Verdict]


class Guess(NamedTuple):
    """A statement that may replace another, or be replaced by it."""

    stated: Stated
    passage: Passage
    member: Member
    chance: float
    restates: bool  # as in `Verdict`


@dataclass(frozen=True)
class _Read:
    """A neighbour, once it has been read from its file. Its wording is read only if a pair turns on it."""

    view: View
    stated: Stated
    passage: Passage
    member: Member

    @cached_property
    def claim(self) -> Claim:
        """What it asserts."""
        return read_claim(self.passage.text, self.member.voice != NO_VOICE)

    @cached_property
    def whereabouts(self) -> Whereabouts:
        """Where it stands."""
        (path, document, _), block = self.stated
        is_turn = self.member.voice != NO_VOICE
        return whereabouts(path, document, block, is_turn=is_turn, owner=self.view.owner, homes=self.view.homes.named)

    @property
    def is_undated(self) -> bool:
        """Whether only its file's time dates it, which an edit to any other line or a fresh clone moves."""
        return bool(np.isnan(self.member.part.segment.passages.time[self.member.row]))


class _Known(NamedTuple):
    """A verdict on another statement. It names that one's part, which it must not keep open."""

    part: str
    row: int
    verdict: Verdict


class Guesser:
    """Guesses within one notebook, for the length of one call. It leaves out the pairs that a person has settled.

    One `for_writer` gives the predecessors that a writer is shown, which may stand further from the new statement.
    """

    def __init__(
        self, searched: Searched, files: Files, filters: Filters | None = None, *, for_writer: bool = False
    ) -> None:
        self._view, self._snapshot, self._vectors, _ = searched
        self._files = files
        self._for_writer = for_writer
        self._filters = filters or Filters()
        self._read_before: dict[Member, _Read | None] = {}

    @cached_property
    def _allowed(self) -> dict[Part, Array]:
        only_time = Filters(as_of=self._filters.as_of, zone=self._filters.zone)
        return {part: allowed_passages(self._view, part, only_time) for part in self._snapshot.parts}

    @cached_property
    def _settled(self) -> frozenset[str]:
        return frozenset(settled_ids(self._view))

    def member_for(self, stated: Stated) -> Member | None:
        """Where a statement starts in the index. None if the index has another version of its note."""
        path, document, _ = stated.loaded
        indexed = self._snapshot.find(path)
        if indexed is None or indexed.version != document.version:
            return None
        passages = document.passages_at(path)
        place = bisect_left(passages, stated.block.line, key=lambda passage: passage.block.line)
        if place == len(passages) or passages[place].block != stated.block:
            return None
        first = int(indexed.part.segment.layout.note_start[indexed.note])
        return Member(indexed.part, first + place)

    def stated(self, member: Member) -> Stated | None:
        """The statement that a passage is of. None where that is no single fact."""
        read = self._read(member)
        return read.stated if read else None

    def successors(self, member: Member) -> list[Guess]:
        """Those of the nearest later statements that are possible successors of this one, the likeliest first."""
        return self._guesses("successors", member, self._find_successors)

    def predecessors(self, member: Member, tried: int = _PREDECESSORS_TRIED) -> list[Guess]:
        """Those of the nearest earlier statements that this one may replace, the likeliest first."""
        return self._guesses(f"{tried} predecessors", member, partial(self._find_predecessors, tried=tried))

    def _guesses(self, kind: str, member: Member, find: Callable[[Member], list[_Judged]]) -> list[Guess]:
        """Searches meet the same statements again, so verdicts are kept until what they rest on changes."""
        known: dict[int, list[_Known]] = member.part.latest(kind, self._state, dict)
        if len(known) > _MOST_KNOWN:
            known.clear()
        kept = known.get(member.row)
        if kept is None:
            kept = [_Known(other.part.name, other.row, verdict) for other, verdict in find(member)]
            kept.sort(key=lambda one: -one.verdict.chance)
            known[member.row] = kept
        parts = {part.name: part for part in self._snapshot.parts}
        others = [(self._read(Member(parts[one.part], one.row)), one.verdict) for one in kept]
        return [Guess(other.stated, other.passage, other.member, *verdict) for other, verdict in others if other]

    @cached_property
    def _state(self) -> Hashable:
        chunks = tuple(chunk.name for chunk in self._vectors.chunks) if self._vectors else None
        visible = tuple(int(np.count_nonzero(allowed)) for allowed in self._allowed.values())  # a note may expire
        asked = self._view.caller, self._view.project, self._filters.as_of, self._for_writer
        return self._snapshot.manifest, chunks, visible, asked, self._settled

    def _find_successors(self, member: Member) -> list[_Judged]:
        earlier = self._read(member)
        if earlier is None:
            return []
        near = around(member, self._allowed, self._vectors)
        found = self._successors_in(near)
        if earlier.is_undated and not earlier.claim.tells_of_change:
            any_time = self._successors_in(near.with_anchor_first())
            found += [pair for pair in any_time if self._is_later_by_wording(pair[0], earlier)]
        return found

    def _is_later_by_wording(self, member: Member, undated: _Read) -> bool:
        """A file's time says little about any one of several lines, and less than a statement's own words."""
        other = self._read(member)
        if other is None or undated.claim.tells_of_change or not other.claim.tells_of_change:
            return False
        is_one_of_several = len(undated.stated.loaded.document.statements) > 1
        in_other_note = other.stated.loaded.path != undated.stated.loaded.path
        return (is_one_of_several and in_other_note) or names_what_it_replaces(other.claim, undated.claim)

    def _successors_in(self, near: Around) -> list[_Judged]:
        nearest = near.neighbourhood.nearest_after(near.anchor, _SUCCESSORS_TRIED)
        hopeful = [number for number in nearest if stands_out(near.neighbourhood.nearness(near.anchor, number))]
        judged = [(near.member(number), self._judge(near, near.anchor, number)) for number in hopeful]
        return [pair for pair in judged if pair[1].chance >= POSSIBLE]

    def _find_predecessors(self, member: Member, *, tried: int) -> list[_Judged]:
        if self._read(member) is None:
            return []
        near = around(member, self._allowed, self._vectors)
        nearest = near.neighbourhood.nearest_before(near.anchor, tried)
        judged = [(near.member(number), self._judge(near, number, near.anchor)) for number in nearest]
        return [pair for pair in judged if pair[1].chance]

    def _judge(self, near: Around, first: int, second: int) -> Verdict:
        if near.neighbourhood.cosines(second)[first] < _LEAST_COSINE:
            return Verdict(0.0)
        earlier, later = self._read(near.member(first)), self._read(near.member(second))
        if earlier is None or later is None or not self._may_be_a_change(earlier, later):
            return Verdict(0.0)
        members = (earlier.member, later.member)
        are_turns = any(member.voice != NO_VOICE for member in members)
        nearness = near.neighbourhood.nearness(first, second)
        pair = Pair(earlier.claim, later.claim, nearness, self._lexicon(members), are_turns)
        verdict = judge_change(pair, near.stage)
        if verdict.chance < LIKELY and earlier.claim.tells_of_change and not later.claim.tells_of_change:
            reverse = judge_change(pair._replace(earlier=later.claim, later=earlier.claim), near.stage)
            if reverse.chance >= LIKELY and self._was_said_before(later, earlier):
                return Verdict(reverse.chance)  # it had been replaced, and has changed back
        return verdict

    def _was_said_before(self, repeated: _Read, other: _Read) -> bool:
        """A repeat from another source adds a stamp. One from the same source moves the date, so history must tell."""
        loaded, block = repeated.stated
        if block.stamps:
            return len(block.stamps) > 1 and repeated.stated.began <= other.stated.stamp.at
        if loaded.document.fields.key or repeated.is_undated or not names_in(self._view.notebook.state("history")):
            return False
        return reading.past.times_remembered(self._view, loaded.path) > 1

    def _may_be_a_change(self, earlier: _Read, later: _Read) -> bool:
        if earlier.stated.place == later.stated.place or wording(earlier.passage.text) == wording(later.passage.text):
            return False
        if later.is_undated and self._is_later_by_wording(earlier.member, later):
            return False  # it is the other way round
        if not may_replace(
            later.claim, later.whereabouts, earlier.claim, earlier.whereabouts, is_for_writer=self._for_writer
        ):
            return False
        is_settled = id_of(earlier.stated, later.stated) in self._settled
        return not is_settled or has_changed_back(self._view, earlier.stated, later.stated)

    def _read(self, member: Member) -> _Read | None:
        """None for a passage that is no single fact, or whose file is not as it was indexed."""
        if member not in self._read_before:
            self._read_before[member] = self._from_file(member) if member.voice != ASSISTANT else None
        return self._read_before[member]

    def _from_file(self, member: Member) -> _Read | None:
        located = self._files.locate(SearchedPart(self._view, member.part), member.row)
        if located is None:
            return None
        loaded, number = located
        passage = loaded.document.passages_at(loaded.path)[number]
        block, is_turn = passage.block, member.voice != NO_VOICE
        is_prose = len(passage.text) > MAX_PASSAGE if is_turn else len(block.text) > MAX_LENGTH
        if block.kind not in ("paragraph", "item") or is_prose or loaded.document.sides:
            return None
        return _Read(self._view, Stated(loaded, block), passage, member)

    def _lexicon(self, members: Sequence[Member]) -> Lexicon:
        terms = np.concatenate([member.terms for member in members])
        rarity = rarity_of(self._snapshot.parts, terms)
        model = self._view.index.choice.model
        vectors = np.concatenate([member.part.segment.vocabulary.vector[member.words] for member in members])
        return Lexicon(
            passages=rarity.passages,
            holders=dict(zip(terms.tolist(), rarity.holders.tolist(), strict=True)),
            vectors=dict(zip(terms.tolist(), vectors / np.float32(SCALE), strict=True)) if model else {},
            chance=model.chance if model else 0.0,
        )
