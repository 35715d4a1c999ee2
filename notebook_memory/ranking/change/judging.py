"""How likely it is that a later statement replaces an earlier one: a logistic model, and rules that overrule it."""

import math
import os
from functools import cache
from operator import mul
from typing import Literal, NamedTuple, get_args

from notebook_memory.ranking.change.clues import Clues, Pair, clues
from notebook_memory.ranking.change.nearness import Nearness

LIKELY = 0.35  # search says so, and puts the later one first
WORTH_ASKING = 0.45  # the nightly pass asks a person
POSSIBLE = 0.08  # search only brings the later one along
WORTH_SHOWING = 0.04  # `remember` shows the earlier one to its caller, who can tell at a glance
WORTH_ADDING = 0.01  # once it shows one, it adds the next likeliest down to this

# Which vectors the nearness is by. "words" is for where there is no model, or none for the script.
Stage = Literal["contextual", "static", "words"]
STAGES: tuple[Stage, ...] = get_args(Stage)
# A row for each clue, and for each stage a column for each of its `factors`. `benchmarks.fit_changes` writes it.
WEIGHTS_FILE = os.path.join(os.path.dirname(__file__), "weights.txt")
_OVERRULED = 0.07  # what a rule leaves of a chance, which is then below POSSIBLE
_MERELY_POSSIBLE = 0.3
_IMPLIED = 0.5  # the chance that a change needs if no word tells of it
_RELATED = 0.4  # a cosine
_LEAST_ODDS = 50  # as a logarithm; more would overflow
_MOST_NEARER = 4
_MOST_AS_NEAR = 10
_SERIES = 4  # so many more look-alikes make it a log or a table
_SAME_SENTENCE = 0.5  # the share of words that two forms of one sentence have in common


class Verdict(NamedTuple):
    """What is made of one pair."""

    chance: float  # from 0 to 1
    restates: bool = False  # the later one is the same sentence with another value, and has no word of change


def stands_out(nearness: Nearness) -> bool:
    """Whether a pair is worth reading from its files. One that is lost among its neighbours is hardly ever a change."""
    return nearness.nearer_before + nearness.nearer_after <= _MOST_NEARER and nearness.as_near <= _MOST_AS_NEAR


def judge_change(pair: Pair, stage: Stage) -> Verdict:
    """The chance is 0 where either side asserts nothing."""
    if not (pair.earlier.terms and pair.later.terms):
        return Verdict(0.0)
    found = clues(pair)
    weights, scales = _weights(stage), factors(found)
    odds = sum(value * sum(map(mul, weights[name], scales)) for name, value in found.items() if value)
    chance = 1 / (1 + math.exp(min(-odds, _LEAST_ODDS)))
    restates = found["same_sentence"] >= _SAME_SENTENCE and not (found["change"] or found["negation"])
    return Verdict(after_rules(chance, found), restates)


def after_rules(chance: float, found: Clues) -> float:
    """What the rules leave of the model's estimate."""
    if _both_hold(found):
        return chance * _OVERRULED
    if _is_plain_change(found):
        return max(chance, WORTH_ASKING)
    return chance if _shows_a_change(found, chance) else min(chance, _MERELY_POSSIBLE)


def _is_plain_change(found: Clues) -> bool:
    """The same sentence with another thing in the one place that it names, as in "The database is …"."""
    may_be_more = found["one_of_many"] or found["earlier_happened"] or found["earlier_event"] or found["other_matter"]
    return bool(found["other_filling"] and not may_be_more and not found["other_choice"])


def _shows_a_change(found: Clues, chance: float) -> bool:
    """To be each other's nearest is not enough: a reader who is shown the pair must see what it rests on."""
    if not (found["same_word"] or found["same_matter"] or found["cosine"] >= _RELATED):
        return False
    if found["change"] or found["negation"] or found["new"] or found["same_sentence"] >= _SAME_SENTENCE:
        return True
    return chance >= _IMPLIED and not found["nothing_new"]


def factors(found: Clues) -> tuple[float, float, float]:
    """A clue has a weight in any pair, one between two forms of a sentence, and one beside a word of change."""
    return 1.0, found["same_sentence"], found["change"]


def _both_hold(found: Clues) -> bool:
    """Whether the later one is plainly about someone or something else, or is one more of a kind."""
    if found["gives_up_its_name"]:
        return False
    is_same_sentence = found["same_sentence"] >= _SAME_SENTENCE
    if found["other_person"] or found["other_subject"]:
        return True
    has_other_place = found["other_place"] and not found["one_edit"]
    is_in_series = found["as_near"] >= math.log1p(_SERIES)
    if is_same_sentence and (found["other_owner"] or found["other_serial"] or has_other_place or is_in_series):
        return True
    if found["change"] or found["negation"]:
        return False
    is_one_more = found["both_of_many"] and not found["other_value"] and not found["only_one"]
    has_other_subject = found["other_serial"] or (is_same_sentence and found["subject_and_value"])
    return bool(found["addition"] or is_one_more or has_other_subject)


@cache
def _weights(stage: Stage) -> dict[str, list[float]]:
    with open(WEIGHTS_FILE, encoding="utf-8") as file:
        rows = [line.split("|") for line in file if not line.startswith("#")]
    return {name.strip(): list(map(float, columns[STAGES.index(stage)].split())) for name, *columns in rows}
