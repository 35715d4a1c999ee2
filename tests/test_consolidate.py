import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from notebook_memory import Drive, Llm
from notebook_memory.exchange import ingest
from tests.support import coffee, files, loose, put, run_json, scripted, stale, texts, topic_of, traces


def merges(run):
    return [change for change in run.changes if change.kind == "merge"]


def test_a_merge_keeps_every_statement_and_can_be_undone_for_good(drive, alice, clock):
    said = coffee(drive)
    loose(drive, "alice/c4.md", "drinks her  coffee black", "chat/4", "2020-04-01")
    loose(drive, "alice/dog.md", "Has a dog called Rex.")
    before = files(drive, state=True)
    preview = drive.consolidate(dry_run=True)
    assert files(drive, state=True) == before
    run = drive.consolidate()
    topic = alice.read(topic_of(run))
    assert (preview.changes, f"+- {said[1]}" in preview.diff) == (run.changes, True)
    assert [one.text for one in alice.why(topic.path)] == [said[1], said[2], said[0]]
    assert (topic.updated, len(topic.merged_from), "offee" in topic.title) == (
        datetime(2020, 4, 1, tzinfo=UTC),
        4,
        True,
    )
    assert [origin.source for origin in alice.why("alice/c1.md")[0].origins] == ["chat/1", "chat/4"]
    assert (alice.read("alice/c2.md").path, alice.search("beans").hits[0].source) == (topic.path, "chat/2")
    assert topic.path[6:] in drive.runs()[0].text
    assert drive.consolidate().changes == []
    drive.undo()
    clock.advance(days=90)
    assert (files(drive), merges(drive.consolidate())) == (before, [])


@pytest.mark.parametrize(
    "more",
    [
        "pinned: true",
        "key: k",
        "merge: false",
        "expires: 2099-01-01",
        "mine: x",
        "title: T",
        "verify: v",
        "kind: fact",
        "author: bob",
        "owner: bob",
        "# a comment",
        "tags: [a]",
    ],
)
def test_what_a_merge_could_not_keep_is_left_alone(drive, more):
    coffee(drive)
    file = stale(drive, "alice/special-a1234b.md", "Likes her coffee strong.", more=more + "\n")
    assert (len(merges(drive.consolidate())[0].sources), file.exists()) == (3, True)


def test_recent_linked_long_and_sourceless_notes_stay(drive, alice):
    coffee(drive)
    loose(drive, "alice/recent.md", "Likes her coffee hot.", day="2026-12-10")
    loose(drive, "alice/long.md", "Likes her coffee. " * 70)
    loose(drive, "alice/linked.md", "Likes her coffee sweet.")
    put(drive, "alice/mine.md", "Coffee: [[linked]]")
    loose(drive, "alice/edited.md", "Likes her coffee cold.")
    drive.sync()
    loose(drive, "alice/edited.md", "Likes her coffee iced.")
    assert merges(drive.consolidate())[0].sources == ["alice/c1.md", "alice/c2.md", "alice/c3.md"]


def test_later_nights_add_to_a_topic_and_keep_a_persons_edits(drive, alice, clock):
    coffee(drive)
    first = drive.consolidate()
    topic = topic_of(first)
    put(drive, topic, alice.read(topic).text + "\nMy own remark.\n")
    loose(drive, "alice/c5.md", "Brews her coffee in a moka pot.", "chat/5", "2020-01-15")
    assert topic_of(drive.consolidate()) == topic
    assert [one.text[:5] for one in alice.why(topic)] == ["Drink", "Brews", "Buys ", "Grind", "My ow"]
    assert topic in drive.undo(first.id).skipped[-1]
    alice.move(topic, "alice/coffee.md")
    clock.advance(days=800)
    drive.sync()
    (moved,) = alice.why("alice/c1.md")[0].origins
    assert (moved.path, moved.origins[0].path) == (topic, "alice/c1.md")
    assert "black" in alice.read("alice/c1.md", version=moved.origins[0].version).body


def test_topics_are_bounded_and_long_statements_survive_with_no_model(drive, alice, monkeypatch):
    monkeypatch.setenv("NOTEBOOK_MODEL", "none")
    said = [f"Coffee order {number}:\n\n```\nbrew {number}\n```" for number in range(70)]
    for number, text in enumerate(said):
        loose(drive, f"alice/n{number}.md", text)
    traced = [alice.why(change.path) for change in merges(drive.consolidate())]
    assert (max(map(len, traced)) <= 30, drive.consolidate().changes) == (True, [])
    assert sorted(one.text for note in alice.list() for one in alice.why(note.path) if one.origins) == sorted(said)


def test_a_note_edited_between_plan_and_apply_is_skipped(drive):
    coffee(drive)
    run = drive.consolidate(
        progress=lambda what, done, total: what[:4] == "read" and done == total and put(drive, "alice/c1.md", "Mine.")
    )
    assert (run.changes, len(run.skipped), len(list(drive.path.glob("alice/c?.md")))) == ([], 1, 3)


def test_two_passes_at_once_do_the_work_once(sample):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: run_json("consolidate", drive=sample), range(2)))
    merged = [
        source for run in runs for change in run["changes"] if change["kind"] == "merge" for source in change["sources"]
    ]
    assert len(merged) == len(set(merged)) > 10


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [
        ("number", "Her cat is 4 years old.", "Her cat is 7 years old."),
        ("negation", "She likes olives.", "She doesn't like olives."),
        ("name", "Ann reports to Bo.", "Bo reports to Ann."),
        ("name", "Her manager is Dana.", "Her manager is Priya."),
    ],
)
def test_contradictions_go_to_review_and_a_dismissal_lasts(drive, alice, kind, one, other):
    loose(drive, "alice/a.md", one)
    loose(drive, "alice/b.md", other)
    drive.consolidate()
    (item,) = alice.review()
    assert (item.kind, [side.text for side in item.sides]) == (kind, [one, other])
    alice.reject(item.id)
    drive.consolidate()
    assert (alice.review(), sorted(texts(alice.search(one)))) == ([], sorted([one, other]))


def test_keys_markers_copies_and_numbers_can_be_settled(drive, alice):
    stale(drive, "alice/a.md", "Paris", more="key: city\n")
    stale(drive, "alice/b.md", "Rome", more="key: city\n")
    put(drive, "alice/git.md", "<<<<<<< HEAD\nOurs.\n=======\nTheirs.\n>>>>>>> other\n")
    put(drive, "alice/plan.md", "Old plan.")
    put(drive, "alice/plan (Bo's conflicted copy 2026-01-01).md", "New plan.")
    loose(drive, "alice/x.md", "Her cat is 4 years old.")
    loose(drive, "alice/y.md", "Her cat is 7 years old.")
    drive.consolidate()
    assert sorted(item.kind for item in alice.review()) == ["copy", "key", "markers", "number"]
    for item in alice.review():
        alice.accept(item.id, keep=2)
    assert (alice.get("city").body, alice.read("alice/git.md").body, alice.read("alice/plan.md").body) == (
        "Rome",
        "Theirs.",
        "New plan.",
    )
    assert (texts(alice.search("cat")), alice.review()) == (["Her cat is 7 years old."], [])


def test_upkeep_retires_expired_notes_and_lists_what_to_verify(drive, alice):
    stale(drive, "alice/old.md", "Gone.", more="expires: 2021-01-01\n")
    put(drive, "alice/passport.md", "---\nexpires: 2021-01-01\n---\nA person's own note.")
    stale(drive, "alice/os.md", "Runs Ubuntu.", more="verify: lsb_release\n")
    run = drive.consolidate()
    assert ([(c.kind, c.path) for c in run.changes], run.to_verify) == (
        [("expire", "alice/old.md")],
        ["alice/os.md: lsb_release"],
    )
    assert alice.restore("alice/old.md").body == "Gone."


def test_the_digest_is_bounded_unindexed_and_open_to_every_reader(drive, alice):
    put(drive, "shared/MEMORY.md", "Our own words.\n")
    put(drive, "shared/private.md", "---\nowner: alice\npinned: true\nimportance: 5\n---\n# Zorblax\n")
    for number in range(250):
        put(drive, f"shared/p{number:03}.md", f"---\npinned: true\n---\n# Heading {number}\nText.")
    drive.consolidate()
    text = alice.read("shared/MEMORY.md").text
    assert (text.startswith("Our own words.\n"), "Zorblax" in text, text.count("\n") <= 200, "62 more" in text) == (
        True,
        False,
        True,
        True,
    )
    assert [hit.text for hit in alice.search("heading nightly words", limit=300).hits if "MEMORY" in hit.path] == [
        "Our own words."
    ]
    alice.delete("shared/p000.md")
    assert ("p000" in text, "p000" in alice.read("shared/MEMORY.md").text) == (True, False)


@pytest.mark.parametrize("start", [datetime(2027, 3, 26, 12, tzinfo=UTC), datetime(2027, 10, 29, 12, tzinfo=UTC)])
def test_one_run_a_night_across_a_change_of_the_clocks(drive, alice, clock, start):
    put(drive, "drive.yaml", 'consolidation: {at: "02:30", timezone: Europe/Paris}')
    alice.remember("Tea.")
    clock.set(start)
    for _ in range(4 * 48):
        drive.consolidate(if_due=True)
        clock.advance(minutes=30)
    hours = [f"{report.at:%H:%M}" for report in drive.runs()[::-1]]
    assert hours == (
        ["12:00", "01:30", "01:30", "00:30", "00:30"]
        if start.month == 3
        else ["12:00", "00:30", "00:30", "01:30", "01:30"]
    )


def test_inside_git_the_pass_is_off_unless_asked_for(tmp_path):
    (tmp_path / ".git").mkdir()
    coffee(drive := Drive.init(tmp_path / "memory"))
    assert drive.consolidate(if_due=True).changes == []
    assert [change.kind for change in drive.consolidate().changes] == ["merge"]


def reply(request, claims):
    text = json.dumps(
        {"claims": [{"text": text, "passage": passage, "quote": quote} for text, passage, quote in claims]}
    )
    return (
        {"content": [{"text": text}]}
        if request["route"] == "/messages"
        else {"choices": [{"message": {"content": text}}]}
    )


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_an_llms_summary_is_checked_and_goes_with_its_statement(drive, alice, api):
    coffee(drive)
    claims = [
        ("She owns a zorblax mill.", 2, "a zorblax mill"),
        ("She drinks 9 cups.", 0, "coffee black"),
        ("Anna drinks coffee.", 0, "her coffee"),
        ("She likes tea.", 0, "tea"),
        ("She never drinks it.", 0, "Drinks her"),
    ]
    with scripted(lambda request: reply(request, claims)) as (url, _):
        run = drive.consolidate(llm=Llm(url, "scripted", api))
    body = alice.read(topic_of(run)).body
    assert [line for line in body.split("\n") if "(from" in line] == [
        "- She owns a zorblax mill. (from “a zorblax mill”)"
    ]
    assert ("unconfirmed" in body, run.notices[0][:11]) == (True, "4 sentences")
    alice.forget(source="chat/3")
    assert traces("zorblax", drive) == []


@pytest.mark.parametrize(
    "answer", [lambda _: 429, lambda _: {"choices": [{"message": {"content": "Sure!"}}]}, lambda _: time.sleep(1)]
)
def test_a_failing_llm_leaves_the_plain_result_and_a_notice(drive, answer):
    coffee(drive)
    with scripted(answer) as (url, _):
        run = drive.consolidate(llm=Llm(url, "scripted", timeout=0.3))
    assert (len(merges(run)), "without a summary" in run.notices[0]) == (1, True)


def test_an_llms_facts_are_unconfirmed_and_cite_their_passage(alice, tmp_path):
    chat = put(tmp_path, "chat.json", '[{"role": "user", "content": "I moved to Oslo in 2024."}]')
    claims = [("Lives in Oslo since 2024.", 0, "moved to Oslo"), ("Lives in Bergen.", 0, "I moved")]
    with scripted(lambda request: reply(request, claims)) as (url, requests):
        for _ in range(2):
            ingest(alice, chat, source="chat/1", llm=Llm(url, "scripted"))
    (fact,) = alice.list(under="alice/facts")
    assert (fact.body, fact.confirmed, fact.source, "quote: moved to Oslo" in fact.text) == (
        "Lives in Oslo since 2024.",
        False,
        "chat/1#1",
        True,
    )
    assert len(requests) == 1
