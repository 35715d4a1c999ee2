"""Ranking is pure, so these tests give it a pool of their own, with no files and no model."""

from datetime import UTC, datetime

import numpy as np
import pytest

from notebook_memory.index.columns import CONFIRMED, OPENS_SECTION, QUESTION
from notebook_memory.index.words import in_wording, is_identifier, number_of, term_of, words_of
from notebook_memory.ranking import contrasts, signals, time_signals, weights
from notebook_memory.ranking.clues import clues, is_task
from notebook_memory.ranking.confidence import judge
from notebook_memory.ranking.evidence import DAY, Evidence
from notebook_memory.ranking.ordering import are_rivals, in_order, look_alike
from notebook_memory.ranking.periods import find_periods
from notebook_memory.ranking.pool import Pool
from notebook_memory.ranking.question import Question, Rarity
from notebook_memory.ranking.scoring import Fading, Score, Scores, reranked, score

NOW = datetime(2026, 6, 15, tzinfo=UTC)


def passage(text, **given):
    return {"text": text, **given}


def on(day):
    return datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp() + DAY / 2


def evidence_for(asked, *passages):
    """Each passage is a text, or a `passage` with columns of the pool. By default each is a section of its own day."""
    rows = [passage(one) if isinstance(one, str) else one for one in passages]
    own = [[term_of(word) for word in words_of(row["text"])] for row in rows]
    labels = [[term_of(word) for word in words_of(row.get("label", ""))] for row in rows]
    texts = [text + label for text, label in zip(own, labels, strict=True)]
    words = list(dict.fromkeys(words_of(asked)))
    terms = [term_of(word) for word in words]

    def column(name, default, dtype=None):
        return np.array(
            [row.get(name, default(n) if callable(default) else default) for n, row in enumerate(rows)], dtype
        )

    def counts_in(lists):
        return np.array([[one.count(term) for term in terms] for one in lists], np.float32)

    def rarity_of(some):
        holders = np.array([sum(term in text for text in texts) for term in some.tolist()], float)
        idf = np.log((len(rows) + 1) / (holders + 0.5)).astype(np.float32)
        length = np.mean([len(text) for text in texts])
        return Rarity(holders, idf, idf, passages=len(rows), passage_length=length, section_length=length)

    section, counts, size = column("section", lambda n: n), counts_in(texts), np.array([len(one) for one in texts])
    together = (section[:, None] == section).astype(np.float32)
    pool = Pool(
        part=column("part", 0),
        passage=column("passage", lambda n: n),
        section=section,
        note=section,
        named=column("named", 0),
        wording=np.array([number_of("".join(map(in_wording, row["text"].split()))) for row in rows], np.uint64),
        size=size,
        own_size=np.array([len(one) for one in own]),
        section_size=together @ size,
        time=column("time", lambda n: on("2020-01-01") - n * DAY),
        saved_at=column("saved_at", 0),
        flags=column("flags", 0),
        speaker=np.array([term_of(row["speaker"]) if "speaker" in row else 0 for row in rows], np.uint64),
        importance=column("importance", 3),
        own_project=column("own_project", False),
        cosine=column("cosine", 0, np.float32),
        contextual=column("contextual", 0, np.float32),
        counts=counts,
        section_counts=together @ counts,
        label_counts=counts_in(labels),
        likeness=np.maximum(counts > 0, column("likeness", [0] * len(terms), np.float32)),
        pairs=column("pairs", 0.0),
        terms=np.array([term for text in texts for term in text], np.uint64),
    )
    question = Question(
        text=asked,
        terms=np.array(terms, np.uint64),
        rarity=rarity_of(np.array(terms, np.uint64)),
        is_identifier=np.array([is_identifier(word) for word in words]),
        periods=find_periods(asked, NOW),
        meaning=None,
        plain_slots=tuple(slot for slot, word in enumerate(words) if word.isalpha() and word not in ("dec", "c")),
        serial_slots=tuple(slot for slot, word in enumerate(words) if word in ("dec-0054", "dec-0055")),
    )
    return Evidence(question, pool, rarity_of)


def test_bm25_has_the_textbook_value():
    # Twice in a passage of the usual length: 2 / (2 + 1.2), times the idf.
    assert signals.bm25(np.array([[2.0]]), np.array([10]), 10, np.array([3.0])) == pytest.approx([1.875])
    # Once in a passage of twice the length: 1 / (1 + 1.2 * (0.25 + 0.75 * 2)).
    assert signals.bm25(np.array([[1.0]]), np.array([20]), 10, np.array([1.0])) == pytest.approx([1 / 3.1])


# For each signal: a question, its passages, and the values that they must get.
CASES = {
    "note_words": ("kayak", [passage("kayak", section=0), passage("lake", section=0), passage("tea", section=1)], [1, 1, 0]),
    "phrases": ("red kayak", [passage("red kayak", pairs=99, section=0), passage("lake", section=0), "kayak, tea, red"], [1, 1, 0]),
    "quoted": ("red kayak", [passage("red kayak", pairs=99, section=0), passage("lake", section=0), "kayak, tea, red"], [1, 0, 0]),
    "meaning": ("boat", [passage("kayak", cosine=0.8), passage("lake", cosine=0.4), passage("tea", cosine=-0.2)], [1, 0.5, 0]),
    "contextual": ("boat", [passage("boat", contextual=0.8), passage("lake", contextual=0.4), passage("tea", contextual=-0.1)], [1, 0.5, 0]),
    "contextual_note": ("boat", [passage("boat", contextual=0.8, section=0), passage("yes", contextual=0.1, section=0), passage("lake", contextual=0.4, section=1)], [1, 1, 0.5]),
    "serial": ("scripts for S3 and DEC-0054", ["S3", "DEC-0054", "scripts"], [0, 1, 0]),
    "asked_for": ("which editor does she use for scripts?", ["editor", "scripts"], [1, 0]),
    "choice": ("the prod URL", ["staging URL", "production URL", "staging mirrors prod", "URL"], [-1, 1, 0, 0]),
    "similar_words": ("boat", ["boat", passage("kayak", likeness=[0.5]), "tea"], [1, 0.5, 0]),
    "similar_nearby": ("boat", [passage(text, section=0) for text in ("tea", "boat", "milk", "jam")], [1, 1, 1, 0]),
    "answers_match": ("boat", [passage("boat", flags=QUESTION, section=0), passage("red", section=0), passage("boat", section=2), passage("blue", section=2)], [0, 1, 0, 0]),
    "same_day": ("boat", [passage("boat", time=on("2026-01-05")), passage("tea", time=on("2026-01-05")), passage("milk", time=on("2026-01-06"))], [0, 1, 0]),
    "period": ("boat in May 2023", [passage("boat", time=on(day)) for day in ("2023-05-09", "2023-06-10", "2023-04-28")], [1, 0.9 * np.exp(-9.5 / 10), 0.9 * np.exp(-2.5 / 2)]),
    "tells_when": ("when did she row?", ["Rowed yesterday.", "Rowed hard.", "Baked yesterday."], [1, 0, 0]),
    "speaker": ("what did Anna tell Ben?", [passage("hi", speaker="ben"), passage("hi", speaker="anna"), "Anna"], [0, 1, 0]),
    "opens_note": ("boat", [passage("boat", flags=OPENS_SECTION), "boat"], [1, 0]),
    "title": ("red boat", [passage("tea", label="red boat"), passage("red", label="boat"), "red boat"], [1, 0.5, 0]),
    "identifier": ("DEC-0054 or 22.04 or C++", ["DEC-0054 in C++", "DEC-0054", "DEC-0055"], [2, 1, 0]),
    "confirmed": ("boat", [passage("boat", flags=CONFIRMED | QUESTION), passage("boat", flags=QUESTION)], [1, 0]),
    "own_project": ("boat", [passage("boat", own_project=True), "boat"], [1, 0]),
    "importance": ("boat", [passage("boat", importance=number) for number in (1, 3, 5)], [-1, 0, 1]),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_a_signal_measures_what_it_says(name):
    question, passages, wanted = CASES[name]
    signal = (vars(signals) | vars(time_signals) | vars(contrasts))[name]
    assert evidence_for(question, *passages)[signal] == pytest.approx(wanted, abs=1e-3)


def test_every_weighted_signal_has_a_case():
    assert {signal.__name__ for signal in weights.WEIGHTS} - CASES.keys() == {"feedback"}  # which has its own test


def test_feedback_finds_what_shares_the_words_of_the_best_passages():
    leaders = [f"boat paddle river trip{letter}" for letter in "abcde"]
    *_, related, unrelated = evidence_for("boat", *leaders, "paddle river", "green tea")[signals.feedback]
    assert related > unrelated == 0


def test_a_rare_word_counts_for_more_than_a_common_one():
    rare, common, *_ = evidence_for("red kayak", "blue kayak", "red car", "red hat", "red pen")[signals.words]
    assert rare == 1 > 2 * common > 0


def test_with_no_model_meaning_falls_back_on_the_words():
    assert evidence_for("boat", "boat", "tea")[signals.meaning] == pytest.approx([1, 0])


def test_a_passage_with_no_contextual_vector_goes_by_its_meaning_and_a_lone_vector_does_not_look_best():
    evidence = evidence_for("boat", passage("boat", cosine=0.9), passage("tea", cosine=0.1, contextual=0.11))
    assert evidence[signals.contextual] == pytest.approx([1, 0.2])


def test_a_question_that_names_two_choices_is_about_both():
    assert not evidence_for("is staging like production?", "staging", "production")[contrasts.choice].any()


def test_reranked_hits_change_places_and_stay_ahead_of_the_rest():
    evidence = evidence_for("red boat", "red boat", "boat, red", "red", "tea")
    before = score(evidence)
    after = reranked(evidence, before, np.array([0, 1]), np.array([-11.0, 9.0]))
    assert np.argsort(-after.relevance).tolist() == [1, 0, 2, 3]
    assert after.relevance == pytest.approx(sum(after.shares.values()))


@pytest.mark.parametrize(
    ("text", "wanted"),
    [("Book a table for Friday.", True), ("add a field to the form.", True), ("her blood type", False), ("Tell me her blood type.", False), ("Which shell does she use", False)],
)  # fmt: skip
def test_what_counts_as_a_task(text, wanted):
    assert is_task(text) == wanted


def test_a_neighbour_is_the_very_next_passage_of_the_same_section():
    evidence = evidence_for(
        "boat",
        passage("a", passage=0, section=0),
        passage("b", passage=1, section=0),
        passage("c", passage=3, section=0),  # the passage before it is no candidate
        passage("d", passage=4, section=1),
    )
    assert evidence.beside(np.array([10, 20, 30, 40]), -1).tolist() == [0, 10, 0, 0]
    assert evidence.beside(np.array([10, 20, 30, 40]), 1).tolist() == [20, 0, 0, 0]


def test_relevance_is_the_sum_of_its_shares_and_the_explanation_adds_up():
    scores = score(evidence_for("boat DEC-0054", "boat DEC-0054", "red boat", "tea"))
    assert scores.relevance == pytest.approx(sum(scores.shares.values()))
    assert scores.identifiers.tolist() == [1, 0, 0]
    assert sum(scores.explain(0).values()) == pytest.approx(Score(1, scores.relevance[0]).shown, abs=1e-3)


def test_fading_halves_what_can_fade_in_one_half_life():
    old = NOW.timestamp() - 100 * DAY
    evidence = evidence_for(
        "boat", passage("boat", time=old), passage("boat", time=old, flags=CONFIRMED), passage("boat", time=old, importance=4)
    )  # fmt: skip
    faded = score(evidence, Fading(NOW.timestamp(), np.full(3, 100)))
    assert faded.relevance / score(evidence).relevance == pytest.approx([0.75, 1, 0.5 + 0.5 * 0.5**0.5])


def order(evidence, relevance):
    """The rows with their scores, for relevances that the test chooses."""
    scores = Scores(evidence[signals.identifier], np.array(relevance, float), {})
    return [(ranked.row, ranked.score.relevance) for ranked in in_order(evidence, scores)]


def test_the_higher_score_leads_then_the_newer_and_the_unrelated_is_left_out():
    evidence = evidence_for(
        "boat",
        passage("boat with sails, oars and an old engine", time=1),
        passage("boat kept by the lake behind grandmother's barn", time=2),
        "boat insurance renews every spring with a discount",
        "green tea",
    )
    assert order(evidence, [5, 5, 9, 20]) == [(2, 9), (1, 5), (0, 5)]


@pytest.mark.parametrize("relevance", [0.5, -0.5])
def test_an_identifier_beats_any_relevance(relevance):
    evidence = evidence_for("decision DEC-0054", "decision DEC-0055", "DEC-0054", "DEC-0054")
    (first, second, last) = order(evidence, [500, relevance, relevance])
    assert (first, last) == ((1, relevance), (0, 500))
    assert second == (2, min(relevance, relevance / 4))  # a repeat steps back, but not out of its identifier's lead


def test_a_repeat_loses_three_quarters():
    evidence = evidence_for(
        "backup", "backup runs nightly", "backup runs nightly", "backup kept ninety days in cold storage"
    )
    assert order(evidence, [8, 8, 3]) == [(0, 8), (2, 3), (1, 2)]


def test_under_another_title_one_repeat_keeps_its_place():
    people = [passage("allergic to nuts", label=name) for name in ("Tom", "Mia", "Ida")]
    assert order(evidence_for("allergic", *people), [8, 5, 3]) == [(0, 8), (1, 5), (2, 0.75)]


def managers(question):
    return evidence_for(
        question,
        passage("Her manager is Dana.", time=1, flags=CONFIRMED),
        passage("Her manager is Priya.", time=2, flags=CONFIRMED),
        passage("Her manager is Omar.", time=3),
    )


def test_of_rivals_the_confirmed_and_then_the_newer_leads_and_scores_never_rise():
    assert order(managers("her manager"), [9, 8, 10]) == [(1, 10), (0, 10), (2, 10)]


def test_a_rival_that_is_far_behind_does_not_lead():
    assert [row for row, _ in order(managers("her manager"), [10, 7, 1])] == [0, 1, 2]


def test_a_question_that_names_a_time_has_no_rivals():
    assert [row for row, _ in order(managers("her manager in 2020"), [9, 8, 10])] == [2, 0, 1]


@pytest.mark.parametrize(
    ("one", "other", "alike", "rivals"),
    [
        ("abcd", "abcd", True, True),
        ("abc", "abcd", True, True),
        ("abc", "abd", False, True),
        ("ab", "ac", False, True),
        ("abc", "ade", False, False),
        ("abcdefgh", "abcdwxyz", False, False),
        ("a", "b", False, False),
    ],
)
def test_which_sets_of_terms_are_look_alikes_and_rivals(one, other, alike, rivals):
    assert (look_alike(frozenset(one), frozenset(other)), are_rivals(frozenset(one), frozenset(other))) == (alike, rivals)  # fmt: skip


def judged(question, *passages):
    evidence = evidence_for(question, *passages)
    scores = score(evidence)
    return judge(evidence, scores, first=max(range(len(passages)), key=lambda row: (scores.identifiers[row], scores.relevance[row])))  # fmt: skip


def test_confidence_rises_with_the_share_of_the_question_that_is_found():
    others = [f"note {word}" for word in ("one", "two", "three", "four", "five", "six")]
    found = [judged("sister birthday venue", text, *others) for text in ("tea", "sister", "sister birthday")]
    assert [one.match for one in found] == ["none", "weak", "strong"]
    assert found[0].confidence < found[1].confidence < found[2].confidence


def test_an_identifier_decides_the_match():
    assert judged("what is DEC-0054?", "DEC-0054", "tea").match == "strong"
    assert judged("DEC-0054 with many other unknown words", "DEC-0054", "tea").match != "strong"
    assert judged("DEC-0054", "DEC-0055", "tea").match == "none"
    assert judged("decision about DEC-0054", passage("decision DEC-0055", cosine=0.99), "tea").match == "weak"


def test_a_hit_from_another_time_than_the_one_asked_for_is_a_clue():
    def other_time(day):
        evidence = evidence_for("boat in May 2023", passage("boat", time=on(day)))
        return clues(evidence, score(evidence), first=0).other_time

    assert (other_time("2023-06-05"), other_time("2023-07-05")) == (0, 1)
