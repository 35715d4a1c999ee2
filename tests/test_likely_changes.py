"""Where no writer has said so, the product guesses which fact replaces which. A guess hides nothing."""

import json
import os
import re

import pytest

from notebook_memory import Llm
from notebook_memory.agents import Toolbox
from notebook_memory.exchange import ingest
from tests.support import labels, put, scripted, stale, texts

OLD, NEW = "Works at Harbourline as a data analyst.", "Left Harbourline and joined Tessellate."
WORK = "where does she work?"
OTHERS = [
    "Allergic to peanuts.",
    "Has a cat called Miso.",
    "The spare key is with the neighbour.",
    "Prefers short answers.",
]
CHANGES = [
    (OLD, NEW, WORK),
    ("Unit tests run with Jest.", "Moved from Jest to Vitest.", "How do I run the unit tests?"),
    ("The project uses Node 18.", "Upgraded to Node 22.", "Which Node does the project use?"),
    ("Node 20.18, see .nvmrc.", "Node 22.14, see .nvmrc.", "node version"),
    ("Lives in Leeds.", "Moved to York last month.", "where does she live?"),
    ("Package manager: yarn", "Package manager: pnpm", "package manager"),
    ("Uses ESLint for linting.", "Uses Biome for linting.", "how does she lint?"),
    ("The database is MySQL.", "The database is Postgres.", "which database?"),
    ("Dana is the team lead.", "Priya is the team lead.", "who leads the team?"),
    ("Is vegetarian.", "No longer vegetarian.", "is she vegetarian?"),
    ("Drives a Volvo.", "Sold the Volvo and bought a Tesla.", "what does she drive?"),
    ("Живёт в Москве.", "Переехала из Москвы в Казань.", "где живёт?"),
]
BOTH_HOLD = [
    ("Enjoys rock climbing.", "Enjoys pottery."),
    ("Plays the cello.", "Also plays the drums."),
    ("Speaks French.", "Speaks German."),
    ("Isla's swimming lesson is on Tuesdays.", "Theo's swimming lesson is on Saturdays."),
    ("Isla's swimming lesson is on Tuesdays.", "Theo's swimming lesson moved to Saturdays."),
    ("Mia has piano lessons on Monday at 4pm.", "Leo has piano lessons on Thursday at 5pm."),
    ("Bob lives in Leeds.", "Carol moved to York."),
    ("I work the early shift.", "My brother now works the late shift."),
    ("The api repo uses Node 18.", "The web repo uses Node 22."),
    ("The api repo uses Node 18.", "The web repo now uses Node 22."),
    ("Staging runs 2 replicas.", "Production runs 6 replicas."),
    ("WEB-74 is in review.", "WEB-79 is done."),
]


def is_guessed(memory, question):
    return any(hit.outdated for hit in memory.search(question).hits)


@pytest.fixture
def busy(alice):
    for text in OTHERS:
        alice.remember(text, updated="2026-01-01")
    return alice


@pytest.mark.parametrize(("old", "new", "question"), CHANGES)
def test_a_likely_successor_goes_first_and_the_older_fact_is_labelled(busy, old, new, question):
    first = busy.remember(old)
    second = busy.remember(new)
    assert (second.similar[0].path, second.similar[0].text, second.similar[0].line) == (
        first.path,
        old,
        first.body_line,
    )
    result = busy.search(question, trim=True)
    assert labels(result)[:2] == [(new, None), (old, "likely")]
    assert result.hits[1].replaced_by == second.path


@pytest.mark.parametrize(("earlier", "later"), BOTH_HOLD)
def test_facts_that_both_hold_are_left_alone(busy, earlier, later):
    busy.remember(earlier, source="chat/1")
    busy.remember(later, source="chat/2")
    assert labels(busy.search(earlier))[0] == (earlier, None)
    busy.consolidate()
    assert busy.review() == []


@pytest.mark.parametrize("setting", ["search: {contextual: false}", "model: none\nsearch: {contextual: false}"])
def test_it_guesses_with_lesser_models_too(drive, setting):
    put(drive, "drive.yaml", f"format: 1\n{setting}\n")
    memory = drive.memory("alice")
    for text in (*OTHERS, OLD, NEW):
        memory.remember(text)
    assert labels(memory.search(WORK))[:2] == [(NEW, None), (OLD, "likely")]


def test_it_guesses_in_a_notebook_too_large_to_compare_whole(drive, alice):
    put(drive, "alice/log.md", "".join(f"- Parcel {number} went out by van.\n" for number in range(400)))
    stale(drive, "alice/a.md", OLD, day="2026-01-01")
    stale(drive, "alice/b.md", NEW, day="2026-06-01")
    assert labels(alice.search("works as a data analyst"))[:2] == [(NEW, None), (OLD, "likely")]


def test_remember_is_quiet_about_what_is_unrelated_or_was_just_replaced(busy):
    old = busy.remember(OLD)
    assert old.similar == busy.remember("The deploy script is in bin/.").similar == ()
    assert busy.remember(NEW, replaces=old.path).similar == ()


def test_the_context_and_the_tool_say_that_it_is_a_guess(busy):
    busy.remember(OLD)
    new = busy.remember(NEW)
    for text in (busy.context(WORK).text, Toolbox(busy).call("recall", {"question": WORK}).text):
        assert text.index(NEW) < text.index(OLD) < text.index(f"likely outdated: see the later {new.path}")


def test_a_guess_follows_time(busy):
    busy.remember(OLD, updated="2026-01-05")
    busy.remember(NEW, updated="2026-06-01")
    assert labels(busy.search(WORK, as_of="2026-03-01"))[0] == (OLD, None)
    assert labels(busy.search("Where did she work before?"))[:2] == [(OLD, "likely"), (NEW, None)]
    assert labels(busy.search("Where was she before Tessellate?"))[:2] == [(OLD, "likely"), (NEW, None)]


@pytest.mark.parametrize("is_claimed", [False, True])
def test_an_unconfirmed_successor_never_pushes_a_confirmed_fact_out(busy, is_claimed):
    old = busy.remember(OLD, confirmed=True)
    new = busy.remember("Bakes bread for a living.", replaces=old.path) if is_claimed else busy.remember(NEW)
    assert labels(busy.search(WORK, limit=2)) == [(new.body, None), (OLD, "likely")]
    assert labels(busy.search(WORK, limit=1)) == [(OLD, "likely")]
    shown = [[hit.text for hit in busy.context(WORK, tokens=tokens).hits] for tokens in range(60, 260, 20)]
    assert [OLD] in shown and all(OLD in some for some in shown if some[:1] != [new.body] and some)
    assert any(some[:2] == [new.body, OLD] for some in shown)


@pytest.mark.parametrize("is_old_saved_last", [False, True])
def test_notes_typed_by_hand_are_covered_in_whatever_order_they_were_saved(drive, alice, is_old_saved_last):
    files = [put(drive, "alice/work.md", OLD + "\n"), put(drive, "alice/2026-06-01.md", NEW + "\n")]
    os.utime(files[is_old_saved_last], (1e9, 1e9))
    assert labels(alice.search(WORK)) == [(NEW, None), (OLD, "likely")]


def test_within_one_note_a_later_line_must_tell_of_a_change(drive, alice):
    put(drive, "alice/me.md", f"- {OLD}\n- Uses Node 18.\n- Uses Node 22.\n- {NEW}\n")
    assert labels(alice.search(WORK))[:2] == [(NEW, None), (OLD, "likely")]
    assert ("Uses Node 18.", None) in labels(alice.search("Node"))


@pytest.mark.parametrize(
    "places",
    [
        [("people/bob.md", ""), ("people/carol.md", "")],
        [("a.md", "title: Bob\n"), ("b.md", "title: Carol\n")],
        [("a.md", "applies_to: summer\n"), ("b.md", "applies_to: winter\n")],
        [("a.md", ""), ("b.md", "applies_to: winter\n")],
    ],
)
def test_another_subject_or_scope_is_no_change(drive, alice, places):
    for (path, more), text, day in zip(places, ("Lives in Leeds.", "Now lives in York."), ("01", "06"), strict=True):
        stale(drive, f"alice/{path}", text, day=f"2026-{day}-01", more=more)
    assert not is_guessed(alice, "lives")


def test_a_note_of_another_notebook_is_no_successor(alice):
    alice.remember(OLD)
    alice.remember(NEW, notebook="shared")
    assert not is_guessed(alice, WORK)


def chat(tmp_path, memory, *turns):
    messages = [{"role": role, "content": text} for role, text in turns]
    ingest(memory, put(tmp_path, "chat.json", json.dumps(messages)), source="chat/1")


def test_a_later_turn_of_a_chat_is_a_successor(tmp_path, alice):
    old, new = "I work at Harbourline as a data analyst.", "I left Harbourline and joined Tessellate. Any tips?"
    reply = ("assistant", "That sounds good.")
    chat(tmp_path, alice, ("user", old), reply, ("user", "I have a cat called Miso."), reply, ("user", new), reply)
    assert labels(alice.search("where do I work?"))[:2] == [(f"User: {new}", None), (f"User: {old}", "likely")]


@pytest.mark.parametrize(
    "later", [("assistant", "Many left Harbourline and joined Tessellate."), ("user", "Should I leave Harbourline?")]
)
def test_an_assistants_words_and_a_question_replace_nothing(tmp_path, alice, later):
    chat(tmp_path, alice, ("user", "I work at Harbourline as a data analyst."), ("assistant", "Noted."), later)
    assert not is_guessed(alice, "where do I work?")


def test_the_pass_asks_once_and_replaces_it_settles_search(busy, clock):
    busy.remember(OLD, source="chat/1")
    busy.remember(NEW, source="chat/2")
    busy.consolidate()
    (item,) = busy.review()
    assert (item.kind, [side.text for side in item.sides]) == ("change", [OLD, NEW])
    assert busy.consolidate().changes == []
    clock.advance(days=90)
    busy.consolidate()
    assert [one.id for one in busy.review()] == [item.id]
    busy.accept(item.id)
    busy.consolidate()
    assert busy.review() == [] and texts(busy.search(WORK, trim=True)) == [NEW]


def test_both_hold_ends_the_guess_for_good(busy, clock):
    busy.remember(OLD, source="chat/1")
    busy.remember(NEW, source="chat/2")
    busy.consolidate()
    busy.reject(busy.review()[0].id)
    clock.advance(days=90)
    busy.consolidate()
    assert busy.review() == [] and not is_guessed(busy, WORK)


def test_the_pass_keeps_a_waiting_claim_and_does_not_ask_beside_it(busy):
    busy.remember(NEW, replaces=busy.remember(OLD, confirmed=True).path)
    assert busy.consolidate().changes == []
    assert [item.kind for item in busy.review()] == ["replacement"]


@pytest.mark.parametrize("favoured", ["Harbourline", "Jest"])
def test_an_llm_ranks_the_pairs_and_drops_none(busy, favoured):
    def answer(request):
        pairs = json.loads(request["messages"][-1]["content"])
        chances = [float(favoured in pair["earlier"]) for pair in pairs]
        return {"choices": [{"message": {"content": json.dumps({"chances": chances})}}]}

    for old, new, _ in CHANGES[:2]:
        busy.remember(old)
        busy.remember(new)
    with scripted(answer) as (url, _):
        busy.consolidate(llm=Llm(url, "scripted"))
    assert [favoured in item.sides[0].text for item in busy.review()] == [True, False]


def test_a_failing_llm_leaves_the_pairs_and_a_notice(busy):
    busy.remember(OLD)
    busy.remember(NEW)
    with scripted(lambda _: {"choices": [{"message": {"content": '{"chances": [7]}'}}]}) as (url, _):
        done = busy.consolidate(llm=Llm(url, "scripted"))
    assert len(busy.review()) == 1 and any("ranked without it" in notice for notice in done.notices)


@pytest.mark.parametrize("musing", ["I might quit my job at Harbourline.", "I have not left Harbourline."])
def test_a_change_that_has_not_happened_replaces_nothing(tmp_path, busy, musing):
    busy.remember("Works at Harbourline.", updated="2026-01-01")
    chat(tmp_path, busy, ("user", musing), ("assistant", "Noted."))
    assert not is_guessed(busy, WORK)


def test_a_line_does_not_become_new_when_its_file_is_saved_again(drive, alice):
    alice.remember("Moved to York.", updated="2026-05-01")
    put(drive, "alice/me.md", "- Lives in Leeds.\n- Likes tea.\n")
    assert labels(alice.search("where does she live?"))[:2] == [("Moved to York.", None), ("Lives in Leeds.", "likely")]


@pytest.mark.parametrize("source", ["chat/1", "chat/3"])
def test_a_fact_that_is_said_again_has_changed_back(alice, source):
    low, high = "Takes 50 mg of sertraline every morning.", "Sertraline dose was raised to 100 mg."
    for text, said_in, month in ((low, "chat/1", 1), (high, "chat/2", 2), (low, source, 3)):
        alice.remember(text, source=said_in, updated=f"2026-0{month}-01")
    assert labels(alice.search("what dose of sertraline?")) == [(low, None), (high, "likely")]


@pytest.mark.parametrize("pinned", [False, True])
def test_the_overview_labels_a_guess_too(busy, pinned):
    busy.remember(OLD, importance=5, pinned=pinned)
    busy.remember(NEW)
    assert labels(busy.context())[:2] == [(NEW, None), (OLD, "likely")]


@pytest.mark.parametrize("days", [("01", "02"), ("02", "01")])
def test_accepting_another_number_lets_the_newer_replace_the_older(alice, days):
    rents = {day: f"The rent is {amount} a month." for day, amount in zip(days, (950, 1200), strict=True)}
    for day, text in rents.items():
        alice.remember(text, source="chat/1", updated=f"2026-12-{day}")
    alice.consolidate()
    (item,) = alice.review()
    alice.accept(item.id)
    assert labels(alice.search("rent", outdated=True)) == [(rents["02"], None), (rents["01"], "replaced")]


def test_an_offered_call_is_refused_once_its_line_may_be_another_statements(drive, alice):
    put(drive, "alice/me.md", f"---\nupdated: 2026-01-01\n---\n- Allergic to penicillin.\n- {OLD}\n")
    tools = Toolbox(alice, source="chat/1")
    call = tools.call("remember", {"text": NEW}).text.split("1. supersede")[1].split("\n")[0]
    arguments = dict(re.findall(r'(\w+)="([^"]+)"', call))
    put(drive, "alice/me.md", f"---\nupdated: 2026-01-01\n---\n- Rows.\n- Allergic to penicillin.\n- {OLD}\n")
    assert "has changed" in tools.call("supersede", arguments).text
    assert "replaced" not in (drive.path / "alice/me.md").read_text()


@pytest.mark.parametrize("keys", [("package-manager", "pm"), ("tooling", "packages-tool"), ("tool", "tool-js")])
def test_a_key_that_was_guessed_anew_does_not_hide_a_change(busy, keys):
    old = busy.remember("Uses pnpm as her package manager.", key=keys[0])
    assert busy.remember("Uses yarn as her package manager.", key=keys[1]).similar[0].path == old.path
    assert labels(busy.search("which package manager?"))[1] == (old.body, "likely")


@pytest.mark.parametrize("later", ["Lives in York, on Bishopthorpe Road.", "Now lives in York."])
def test_what_the_owner_does_replaces_nothing_that_a_relative_does(drive, alice, later):
    for number in range(20):
        put(drive, f"alice/r{number}.md", f"Receipt {number}: bought milk at Tesco.")
    alice.remember("His brother Callum lives in Aberdeen.", updated="2020-07-19")
    alice.remember(later, updated="2020-09-10")
    first = alice.search("where does Callum live?").hits[0]
    assert (first.text, first.outdated) == ("His brother Callum lives in Aberdeen.", None)
