"""What a search tells a model or a person must not mislead: how sure it is, and what it shows beside the answer."""

import pyrage
import pytest

from notebook_memory.agents import Toolbox
from tests.support import put, run, run_json, texts

FACTS = [
    "Backups go to S3.",
    "Her editor is Neovim.",
    "The staging URL is https://staging.example.com.",
    "Her sister Maren lives in Bergen.",
    "Has a Volvo estate.",
    "PLAT-2291 was closed on Monday.",
    "Has a severe peanut allergy.",
    "Wants terse replies: no preamble, no closing recap.",
    "Plays the violin on Sundays.",
]
both_depths = pytest.mark.parametrize("deep", [False, True])


@pytest.fixture
def memory(drive, alice):
    for number, fact in enumerate(FACTS):
        put(drive, f"alice/{number}.md", f"---\nupdated: 2026-01-01\n---\n{fact}")
    return alice


@both_depths
@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Which editor does she use for the S3 scripts?", "Her editor is Neovim."),
        ("Which car does she drive?", "Has a Volvo estate."),
        ("Which instrument does she practise?", "Plays the violin on Sundays."),
        ("Is there any food that is dangerous for her?", "Has a severe peanut allergy."),
        ("status of PLAT-2291", "PLAT-2291 was closed on Monday."),
    ],
)
def test_a_fact_is_found_by_its_meaning_and_is_not_called_a_gap(memory, question, answer, deep):
    result = memory.search(question, deep=deep)
    assert (texts(result)[0], result.match != "none") == (answer, True)


@both_depths
@pytest.mark.parametrize(
    "question",
    [
        "What is the production URL?",
        "Where does her brother live?",
        "Which region is the S3 bucket in?",
        "Who reviewed the fix for PLAT-2291?",
        "When was PLAT-2292 closed?",
        "Does Tobias have a severe peanut allergy?",
        "What is Maren's phone number?",
    ],
)
def test_a_note_on_the_next_thing_over_is_never_strong(memory, question, deep):
    assert memory.search(question, deep=deep).match != "strong"


@both_depths
def test_the_right_one_of_two_choices_leads_in_any_wording(drive, memory, deep):
    put(drive, "alice/10.md", "Prod is served from https://shop.example.com.")
    assert texts(memory.search("What is the production URL?", deep=deep))[0].startswith("Prod is")


def test_the_tool_and_the_command_leave_out_what_is_far_behind(drive, memory):
    question = "Where does her sister live?"
    assert len(memory.search(question).hits) > 1
    reply = Toolbox(memory).call("recall", {"question": question})
    assert [hit["text"] for hit in reply.data["hits"]] == ["Her sister Maren lives in Bergen."]
    assert [len(run_json("search", question, *flags, drive=drive, owner="alice")["hits"]) > 1 for flags in ([], ["--all"])] == [False, True]  # fmt: skip


def test_a_later_note_on_the_subject_stays_in_sight(memory):
    memory.remember("Unit tests run with Jest.", updated="2026-02-01")
    memory.remember("Moved the test suite over to Vitest.", updated="2026-09-01")
    assert "Vitest" in Toolbox(memory).call("recall", {"question": "How do I run the unit tests?"}).text


def test_a_gap_shows_no_unrelated_note(memory):
    reply = Toolbox(memory).call("recall", {"question": "What is the capital of Mongolia?"})
    assert (reply.text, reply.data["hits"]) == ("Nothing is recorded about this.", [])


def test_in_a_context_the_remark_on_a_gap_stands_below_the_pinned_notes(sample):
    lines = sample.memory("alice").context("what is her blood type?").text.splitlines()
    remark = next(
        at for at, line in enumerate(lines) if line.startswith("The notes above are pinned. Nothing is recorded")
    )
    assert any("alice/about.md" in line for line in lines[:remark])
    assert not any("alice/about.md" in line for line in lines[remark:])


def test_the_tools_search_deeply_unless_the_transformers_are_turned_off(drive, memory):
    def scores(deep):
        return [hit.score for hit in memory.search("who lives in Bergen and has a Volvo?", deep=deep, trim=True).hits]

    def of_tool():
        return [
            hit["score"]
            for hit in Toolbox(memory).call("recall", {"question": "who lives in Bergen and has a Volvo?"}).data["hits"]
        ]

    assert of_tool() == scores(deep=True) != scores(deep=False)
    put(drive, "drive.yaml", "search: {contextual: false}")
    assert of_tool() == scores(deep=False) != scores(deep=True)


def test_a_context_warns_of_a_weak_match_as_the_tool_does(memory):
    assert "may or may not answer it.\n- The staging URL" in memory.context("What is the production URL?").text


def test_a_note_that_is_asked_for_by_name_is_shown_whole_and_under_its_headings(drive, memory):
    put(
        drive,
        "alice/priya.md",
        "# Priya Nair\n## Food\nVegetarian.\n## Contact\n- Phone: 555-0134\n- Birthday: 12 March",
    )
    hits = Toolbox(memory).call("recall", {"question": "Priya Nair"}).data["hits"]
    assert [hit["path"] for hit in hits] == ["alice/priya.md"] * 3
    assert "Priya Nair > Food\n  Vegetarian." in run("search", "vegetarian", drive=drive, owner="alice").stdout


def test_a_gap_says_that_sealed_notes_were_not_searched(drive, memory):
    put(drive, "drive.yaml", f"sealing: {{recipients: [{pyrage.x25519.Identity.generate().to_public()}]}}")
    memory.remember("Takes quetiapine at night.", sealed=True)
    notice = "the text of 1 sealed note in alice/ cannot be searched; `list` shows them"
    assert (memory.search("quetiapine").notices, memory.search("peanut allergy").notices) == ([notice], [])
