"""What tells a replacement from two statements that both hold. `judging.py` weighs these clues."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.ranking.change.claims import Claim
from notebook_memory.ranking.change.nearness import Nearness
from notebook_memory.ranking.change.vocabulary import is_value
from notebook_memory.ranking.contrasts import exclude_each_other

Clues = dict[str, float]

_LEAST_SIZE = 40  # passages; in fewer, no word would seem rare
_FULL_SIZE = 60  # passages; in fewer, being the nearest says less
_OPENING = 3  # terms
_SAME_START = 5  # words
_MOST_HOLDERS = 20
_VERB_WITHIN = 4  # words, as in "His brother Callum lives"
_BEFORE_A_VERB = ("now", "also", "currently")
_SUBJECT_SHARE = 0.6  # of a sentence, from its start
_ON_SUBJECT = 0.45  # a cosine; a higher one is as often a look-alike as a successor


class _Edit(NamedTuple):
    """A run of the earlier statement's words that the later one has others for, lacks, or has more at."""

    is_swap: bool
    start: int
    end: int


class Lexicon(NamedTuple):
    """What a notebook's index knows about the terms of some statements."""

    passages: int
    holders: Mapping[int, int]  # by term, how many passages have it
    vectors: Mapping[int, Array]  # by term, a static unit vector; empty with no model
    chance: float  # the cosine that unrelated words reach

    def rarity(self, term: int) -> float:
        """From near 0 to near 1."""
        size = max(self.passages, _LEAST_SIZE) + 1
        return math.log(size / (self.holders.get(term, 1) + 0.5)) / math.log(size)

    def weight(self, terms: Iterable[int]) -> float:
        """The sum of their rarities."""
        return sum(map(self.rarity, terms))

    def recurrence(self, terms: Collection[int]) -> float:
        """How often the commonest of them comes up, as a logarithm. A subject recurs, and a value seldom does."""
        return math.log(min(max((self.holders.get(term, 1) for term in terms), default=1), _MOST_HOLDERS) or 1)

    def exclusiveness(self, terms: Collection[int]) -> float:
        """1 if one of them is in just two passages, and less the more have the rarest."""
        return max((1 / max(self.holders.get(term, 2) - 1, 1) for term in terms), default=0.0)


class Pair(NamedTuple):
    """All that is known about an earlier and a later statement."""

    earlier: Claim
    later: Claim
    nearness: Nearness
    lexicon: Lexicon
    are_turns: bool  # of chats


def clues(pair: Pair) -> Clues:
    """Measure a pair in which each side asserts something."""
    return {
        "bias": 1.0,
        "notebook_size": min(pair.lexicon.passages, _FULL_SIZE) / _FULL_SIZE,
        "turns": float(pair.are_turns),
        **_by_vectors(pair.nearness),
        **_by_shared_words(pair),
        **_by_like_words(pair),
        **_by_differences(pair),
        **_by_form(pair),
        **_by_cues(pair),
    }


def _by_vectors(nearness: Nearness) -> Clues:
    return nearness._asdict() | {
        "nearer_before": math.log1p(nearness.nearer_before),
        "nearer_after": math.log1p(nearness.nearer_after),
        "as_near": math.log1p(nearness.as_near),
        "is_newest": float(nearness.is_newest),
        "on_subject": min(nearness.cosine, _ON_SUBJECT),
    }


def _by_shared_words(pair: Pair) -> Clues:
    earlier, later, _, lexicon, _ = pair
    shared = set(earlier.terms).intersection(later.terms)
    names = earlier.names | later.names
    shared_weight = lexicon.weight(shared)
    return {
        "share_of_earlier": shared_weight / lexicon.weight(earlier.terms),
        "share_of_later": shared_weight / lexicon.weight(later.terms),
        "same_matter": float(bool(earlier.matters & later.matters)),
        "only_same_matter": float(bool(earlier.matters & later.matters) and shared <= names),
        "other_matter": float(bool(earlier.matters and later.matters) and not earlier.matters & later.matters),
        "same_word": float(bool(shared - earlier.values)),
        "rare_word": lexicon.exclusiveness(shared),
        "rare_name": lexicon.exclusiveness(shared & names),
        "same_name": float(bool(shared & names)),
        "same_value": float(bool(shared & earlier.values)),
        "gives_up_its_word": max(map(lexicon.rarity, shared & later.given_up), default=0.0),
        "gives_up_its_name": lexicon.exclusiveness(shared & later.given_up & (names | earlier.values)),
        "gives_up_another": float(bool(later.given_up) and not shared & later.given_up),
        "keeps_opening": _share_in(shared, earlier.terms[:_OPENING]),
        "opens_with_shared": _share_in(shared, later.terms[:_OPENING]),
        "keeps_first": float(earlier.terms[0] in shared),
        "keeps_last": float(earlier.terms[-1] in shared),
    }


def _share_in(shared: set[int], terms: tuple[int, ...]) -> float:
    return sum(term in shared for term in terms) / len(terms)


def _by_like_words(pair: Pair) -> Clues:
    """Words of one kind, as "Leeds" and "York" are, take each other's place."""
    earlier, later, _, lexicon, _ = pair
    is_same = np.array(earlier.terms, np.uint64)[:, None] == np.array(later.terms, np.uint64)
    likeness = is_same.astype(np.float32)
    rarities = [np.array(list(map(lexicon.rarity, claim.terms))) for claim in (earlier, later)]
    cosine = 0.0
    if lexicon.vectors:
        nothing = np.zeros_like(next(iter(lexicon.vectors.values())))
        one, other = (np.array([lexicon.vectors.get(term, nothing) for term in claim.terms]) for claim in pair[:2])
        likeness = np.maximum(likeness, (one @ other.T - lexicon.chance) / (1 - lexicon.chance))
        sums = rarities[0] @ one, rarities[1] @ other
        cosine = float(sums[0] @ sums[1]) / max(float(np.linalg.norm(sums[0]) * np.linalg.norm(sums[1])), 1e-9)
    differing = likeness[~is_same.any(axis=1)][:, ~is_same.any(axis=0)]
    return {
        "words_cosine": cosine,
        "like_earlier": float(likeness.max(axis=1) @ rarities[0] / rarities[0].sum()),
        "like_later": float(likeness.max(axis=0) @ rarities[1] / rarities[1].sum()),
        "like_difference": float(differing.max(initial=0)),
    }


def _by_differences(pair: Pair) -> Clues:
    earlier, later, _, lexicon, _ = pair
    lost, gained = set(earlier.terms).difference(later.terms), set(later.terms).difference(earlier.terms)
    names, values = earlier.names | later.names, earlier.values | later.values
    details = (names | values) - earlier.subject - later.subject
    has_other_detail = bool(lost & details and gained & details)
    return {
        "other_value": float(bool(lost & values and gained & values)),
        "only_other_value": float(_differ_in_values(earlier, later)),
        "loses_values": float(bool(earlier.values) and not later.values),
        "gains_values": float(bool(later.values) and not earlier.values),
        "other_name": float(bool(lost & names and gained & names)),
        "loses_name": float(bool(lost & names)),
        "gains_name": float(bool(gained & names)),
        "gains_known_name": lexicon.recurrence(gained & names),
        "other_known_name": min(lexicon.recurrence(lost & names), lexicon.recurrence(gained & names)),
        "other_known_word": min(lexicon.recurrence(lost - values), lexicon.recurrence(gained - values)),
        "other_subject": float(bool(lost & earlier.subject and gained & later.subject) and has_other_detail),
        "gains_subject": float(bool(gained & later.subject)),
        "other_owner": float(bool(lost & earlier.owners and gained & later.owners)),
        "other_person": float(_has_other_person(earlier, later)),
        "loses_person": float(bool(lost & (earlier.people | earlier.owners))),
        "nothing_new": float(not gained & (names | values)),
        "other_place": float(bool(lost & earlier.places and gained & later.places)),
        "other_choice": float(exclude_each_other(lost - values, gained - values)),
        "words_lost": math.log1p(len(lost - values - names)),
        "words_gained": math.log1p(len(gained - values - names)),
        "loses_nothing": float(not lost),
    }


def _has_other_person(earlier: Claim, later: Claim) -> bool:
    """Whether one is about someone whom the other is not about. "Lives in York" is about the notebook's owner."""
    if not later.people.issubset(earlier.terms):
        return True
    if earlier.people.issubset(later.terms):
        return False
    verb = next((token for token in later.tokens if token not in _BEFORE_A_VERB), "")
    says_it_of_the_owner = verb.endswith("s") and verb in earlier.tokens[1:_VERB_WITHIN]
    is_about_them = not earlier.people <= earlier.owners  # as "Her son's lessons are on Monday" is not
    return not later.owners.issubset(earlier.terms) or (says_it_of_the_owner and is_about_them)


def _differ_in_values(earlier: Claim, later: Claim) -> bool:
    """Whether each has a value that the other lacks, and they differ in nothing else."""
    lost, gained = set(earlier.terms).difference(later.terms), set(later.terms).difference(earlier.terms)
    return bool(lost and gained) and lost <= earlier.values and gained <= later.values


def _by_form(pair: Pair) -> Clues:
    """A sentence that differs at its end has another value, and one that differs at its start has another subject."""
    earlier, later = pair.earlier, pair.later
    matcher = SequenceMatcher(None, earlier.tokens, later.tokens, autojunk=False)
    edits = [_Edit(kind == "replace", start, end) for kind, start, end, *_ in matcher.get_opcodes() if kind != "equal"]
    swaps = [edit for edit in edits if edit.is_swap]
    length = max(len(earlier.tokens), 1)
    same_start = edits[0].start if edits else length
    has_other_first = earlier.terms[0] not in later.terms and later.terms[0] not in earlier.terms
    has_other_serial = bool(earlier.serials - later.serials and later.serials - earlier.serials)
    swaps_subject = len(swaps) > 1 and swaps[0].start < _SUBJECT_SHARE * length
    swaps_subject = swaps_subject and not is_value(earlier.tokens[swaps[0].start])
    return {
        "same_sentence": matcher.ratio(),
        "same_start": min(same_start, _SAME_START) / _SAME_START,
        "first_edit_at": same_start / length,
        "same_first": float(earlier.terms[0] == later.terms[0]),
        "other_first": float(has_other_first and earlier.terms[1:2] == later.terms[1:2]),
        "one_edit": float(len(edits) == 1 == len(swaps)),
        "one_other_value": float(len(edits) == 1 and _differ_in_values(earlier, later) and not has_other_serial),
        "other_filling": float(len(edits) == 1 == len(swaps) and _fills_a_role(earlier.tokens, swaps[0])),
        "edit_at_end": float(bool(swaps) and swaps[-1].end == length),
        "subject_and_value": float(swaps_subject and earlier.tokens[-1:] != later.tokens[-1:]),
        "other_serial": float(has_other_serial),
        "same_label": float(bool(earlier.label) and earlier.label == later.label),
        "other_label": float(bool(earlier.label and later.label) and earlier.label != later.label),
        "earlier_length": math.log1p(len(earlier.tokens)),
        "later_length": math.log1p(len(later.tokens)),
    }


def _fills_a_role(tokens: tuple[str, ...], swap: _Edit) -> bool:
    """Whether the rest of the sentence names a place for one thing. "Uses … as her editor" does, and "Uses …" not."""
    before, after = " ".join(tokens[: swap.start]), " ".join(tokens[swap.end :])
    if not before:
        return bool(re.match(r"is (?:the|our|my|her|his|their) ", after))
    if not after:
        return bool(re.search(r"\w (?:is|are|to|on|with)(?: (?:dr|mrs?|ms))?$", before))
    return bool(re.match(r"(?:as|for) ", after) and re.search(r"\buses?$", before))


def _by_cues(pair: Pair) -> Clues:
    earlier, later = pair.earlier.cues, pair.later.cues
    return {
        "change": float(pair.later.tells_of_change),
        "switch": float("switch" in later),
        "end": float("end" in later),
        "now": float("now" in later),
        "new": float("new" in later),
        "addition": float("addition" in later),
        "wish": float("wish" in later),
        "event": float("event" in later),
        "negation": float(("negation" in later) != ("negation" in earlier)),
        "earlier_change": float(pair.earlier.tells_of_change),
        "earlier_event": float("event" in earlier),
        "earlier_happened": float(pair.earlier.has_happened and not pair.earlier.tells_of_change),
        "later_happened": float(pair.later.has_happened),
        "one_of_many": float("one of many" in earlier),
        "both_of_many": float("one of many" in earlier & later),
        "only_one": float("only one" in earlier),
        "both_only_one": float("only one" in earlier & later),
    }
