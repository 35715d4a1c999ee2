"""Search and context give the fact that holds, where a writer has said what replaces what."""

import json

import pytest

from notebook_memory import InvalidInput
from notebook_memory.agents import Toolbox
from tests.support import labels, put, run, run_json, texts

FIRST, SECOND, THIRD = "Works at Harbourline as a data analyst.", "Joined Tessellate.", "Heads data at Quillon."
WORK = "where does she work?"


@pytest.fixture
def jobs(alice):
    first = alice.remember(FIRST, updated="2026-01-05")
    second = alice.remember(SECOND, updated="2026-04-01", replaces=first.path)
    return first, second, alice.remember(THIRD, updated="2026-09-01", replaces=second.path)


@pytest.fixture
def cities(alice):
    alice.remember("Lives in Paris.", key="city", updated="2026-01-01")
    return alice.remember("Settled in Berlin.", key="city", updated="2026-05-01")


def test_a_question_in_the_old_words_gets_the_end_of_the_chain(alice, jobs):
    for deep in (False, True):
        result = alice.search("data analyst at Harbourline", deep=deep)
        assert (labels(result), result.match) == ([(THIRD, None)], "strong")
    assert [hit.text for hit in alice.context(WORK).hits] == [hit.text for hit in alice.context().hits] == [THIRD]
    assert alice.context().left_out == 0


def test_a_chain_counts_once_towards_the_limit(alice, jobs):
    alice.remember("Works from home on Fridays.")
    assert set(texts(alice.search("works at Harbourline, Tessellate or Quillon", limit=2))) == {
        THIRD,
        "Works from home on Fridays.",
    }


def test_outdated_gives_the_replaced_too_after_what_holds(alice, jobs):
    hits = alice.search("data analyst at Harbourline", outdated=True).hits
    assert [(hit.text, hit.outdated, hit.replaced_by) for hit in hits[:2]] == [
        (THIRD, None, None),
        (FIRST, "replaced", jobs[1].path),
    ]
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert alice.context(outdated=True).text.count("no longer holds") == 2
    with pytest.raises(InvalidInput, match="True or False"):
        alice.search(WORK, outdated="yes")


@pytest.mark.parametrize(
    ("day", "held"),
    [
        ("2026-01-04", []),
        ("2026-01-05", [FIRST]),
        ("2026-03-31", [FIRST]),
        ("2026-04-01", [SECOND]),
        ("2027-01-01", [THIRD]),
    ],
)
def test_as_of_gives_what_held_then(alice, jobs, day, held):
    assert texts(alice.search(WORK, as_of=day)) == held
    assert [hit.text for hit in alice.context(as_of=day).hits] == held


def test_as_of_counts_a_fact_from_when_it_was_first_said(alice):
    for source, day in (("chat/1", "2026-01-01"), ("chat/2", "2026-06-01")):
        alice.remember("Rows on Sundays.", source=source, updated=day)
        alice.remember("Lives in Oslo.", key="city", source=source, updated=day, confirmed=source == "chat/2")
    assert texts(alice.search("rows", as_of="2026-03-01"))[0] == "Rows on Sundays."
    assert labels(alice.search("Oslo", as_of="2026-03-01"))[0] == ("Lives in Oslo.", None)
    assert texts(alice.search("Oslo", outdated=True)).count("Lives in Oslo.") == 1


def test_as_of_gives_what_has_expired_since(alice):
    alice.remember("Parks on level three.", updated="2026-01-01", expires="2026-06-01")
    assert texts(alice.search("parks", as_of="2026-03-01")) == ["Parks on level three."]
    assert texts(alice.search("parks", as_of="2026-07-01")) == []


@pytest.mark.parametrize(
    "question", ["Where did I work before?", "Where did she use to work?", "her previous work", "work in February 2026"]
)
def test_a_question_about_the_past_finds_the_replaced_fact_labelled(alice, jobs, question):
    found = labels(alice.search(question))
    assert (FIRST, "replaced") in found[:2] and (THIRD, None) in found


@pytest.mark.parametrize("question", ["What must she do before work?", "Which tool is used to analyse data at work?"])
def test_other_questions_with_such_words_do_not_look_back(alice, jobs, question):
    assert labels(alice.search(question)) == [(THIRD, None)]


def test_a_question_that_names_the_successor_finds_what_came_before(alice, jobs):
    assert labels(alice.search("Where was she before Quillon?"))[0] == (SECOND, "replaced")


def test_a_keys_former_values_are_searched(alice, cities):
    assert labels(alice.search("Paris")) == [("Settled in Berlin.", None)]
    assert labels(alice.search("where does she live?", as_of="2026-02-01")) == [("Lives in Paris.", "replaced")]
    assert texts(alice.search("where does she live?", as_of="2026-06-01")) == ["Settled in Berlin."]
    former = alice.search("where did she live before?").hits[0]
    assert (former.text, former.outdated, former.replaced_by) == ("Lives in Paris.", "replaced", cities.path)
    assert alice.read(former.path, version=former.version).body == "Lives in Paris."


def test_former_values_follow_a_move_and_an_edit_by_hand(drive, alice, cities):
    alice.move(cities.path, "alice/home.md")
    file = drive.path / "alice/home.md"
    file.write_text(file.read_text().replace("Berlin", "Vienna"))
    assert set(texts(alice.search("city", outdated=True))) == {
        "Lives in Paris.",
        "Settled in Berlin.",
        "Settled in Vienna.",
    }


@pytest.mark.parametrize("verb", ["forget", "delete"])
def test_former_values_go_with_their_note(alice, cities, verb):
    assert texts(alice.search("Paris", outdated=True))
    getattr(alice, verb)(cities.path)
    assert texts(alice.search("Paris", outdated=True)) == texts(alice.search("Paris", as_of="2026-02-01")) == []


def test_a_former_value_that_was_withheld_stays_so(drive, alice):
    put(
        drive,
        "shared/door.md",
        "---\nowner: bob\nkey: door\nupdated: 2026-01-01\n---\nThe door code is on the zebra.\n",
    )
    drive.sync()
    put(drive, "shared/door.md", "---\nkey: door\nupdated: 2026-02-01\n---\nThe door is open.\n")
    assert len(drive.memory("bob").search("door", outdated=True).hits) == 2
    assert texts(alice.search("door", outdated=True)) == ["The door is open."]


def test_taking_the_mark_out_in_an_editor_brings_the_fact_back(drive, alice):
    old = alice.remember("Plays the cello.")
    before = (drive.path / old.path).read_bytes()
    alice.remember("Collects stamps.", replaces=old.path)
    assert texts(alice.search("cello")) == ["Collects stamps."]
    put(drive, old.path, before)
    assert labels(alice.search("cello"))[0] == ("Plays the cello.", None)


def test_a_fact_whose_successor_is_gone_stays_out_with_a_notice(alice, jobs):
    alice.delete(jobs[2].path)
    result = alice.search(WORK)
    assert (result.hits, result.match) == ([], "none")
    assert any("`review`" in notice for notice in result.notices)


def test_filters_hold_for_a_successor(alice):
    old = alice.remember("Tests run on Jest.", tags="web")
    alice.remember("Moved to Vitest.", replaces=old.path)
    result = alice.search("tests", tags="web")
    assert (result.hits, result.match) == ([], "none") and "the filters leave out" in result.notices[0]


def test_a_pinned_facts_successor_leads_the_context_and_the_digest_drops_it(drive, alice):
    old = alice.remember("Takes 5 mg of ramipril.", pinned=True)
    alice.remember("Hates phone calls.", pinned=True)
    alice.consolidate()
    assert "ramipril" in (drive.path / "alice/MEMORY.md").read_text()
    alice.remember("Is on losartan.", replaces=old.path)
    alice.consolidate()
    assert "ramipril" not in (drive.path / "alice/MEMORY.md").read_text()
    assert {hit.text for hit in alice.context("paint colours").hits} == {"Is on losartan.", "Hates phone calls."}


def test_it_all_holds_after_a_merge(alice, jobs, clock):
    clock.advance(days=90)
    assert [change.kind for change in alice.consolidate().changes].count("merge") == 1
    (hit,) = alice.search(WORK).hits
    assert (hit.text, hit.path.startswith("alice/topics/")) == (THIRD, True)
    assert texts(alice.search(WORK, as_of="2026-05-01")) == [SECOND]
    alice.remember("Is on a sabbatical.", replaces=jobs[2].path)
    assert texts(alice.search(WORK)) == ["Is on a sabbatical."]
    assert alice.review() == []


def test_the_command_line_and_the_tool_ask_about_the_past(drive, alice, jobs):
    found = run_json("search", WORK, "--as-of", "2026-02-01", drive=drive, owner="alice")["hits"]
    assert [(hit["text"], hit["outdated"]) for hit in found] == [(FIRST, "replaced")]
    assert "no longer holds: replaced by" in run("search", WORK, "--outdated", drive=drive, owner="alice").stdout
    reply = Toolbox(alice).call("recall", json.dumps({"question": WORK, "as_of": "2026-05-01"})).text
    assert SECOND in reply and THIRD not in reply


def test_a_successor_that_has_expired_leaves_a_notice(alice):
    alice.remember("Takes 20 mg.", expires="2026-01-01", replaces=alice.remember("Takes 5 mg of ramipril.").path)
    result = alice.search("ramipril")
    assert result.hits == [] and any("has expired" in notice for notice in result.notices)


def test_a_fact_that_changed_back_leaves_the_other_its_time(alice, jobs):
    alice.supersede(jobs[2].path, by=jobs[0].path)
    assert texts(alice.search("Quillon")) == [FIRST]
    assert texts(alice.search("Quillon", as_of="2026-10-01"))[0] == THIRD


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ({"text": "Lives in Leeds.\n\nAllergic to nuts."}, {}, "all 2 statements"),
        ({"text": "Lives in Leeds.", "applies_to": "summer"}, {"applies_to": "winter"}, 'not about "winter"'),
        ({"text": "Lives in Leeds."}, {"updated": "2020-01-01"}, "dated after its successor"),
    ],
)
def test_a_replacement_that_looks_like_a_slip_gets_a_notice(alice, old, new, said):
    note = alice.remember("Lives in York.", replaces=alice.remember(**old).path, **new)
    assert [said in notice for notice in note.notices] == [True]


def test_a_question_about_an_event_gets_the_replaced_fact_after_what_holds(alice, jobs):
    assert labels(alice.search("When did she work at Harbourline?"))[:2] == [(THIRD, None), (FIRST, "replaced")]
