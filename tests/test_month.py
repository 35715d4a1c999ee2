"""Thirty days on one drive: two owners' agents, a shared project, edits by hand, and a new sandbox each morning."""

from notebook_memory import Drive
from notebook_memory.agents import Toolbox
from tests.support import put, texts, traces

SUBJECTS = {
    "coffee": "black, from Ethiopia, before standup, without sugar, in a blue mug, ground at home, decaf after lunch",
    "cycling": "along the river, with her sister, on a steel bike, before breakfast, in the hills, in any weather",
}
CITIES = {3: "Paris", 11: "Rome", 19: "Paris", 26: "Oslo"}


def test_a_month_of_use_leaves_a_tidy_drive_and_current_answers(drive, clock, new_cache):
    put(
        drive,
        "drive.yaml",
        "shared: {project: {write: [alice, bob]}}\nconsolidation: {stale_after_days: 5, timezone: UTC}",
    )
    facts = [f"Likes {subject} {how}." for subject, ways in SUBJECTS.items() for how in ways.split(", ")]
    city = None
    for day in range(1, 31):
        new_cache()
        today = Drive(drive.path, clock=clock)
        alice, bob = (Toolbox(today.memory(name), source=f"chat/{name}-{day}") for name in ("alice", "bob"))
        replies = [
            alice.call("context"),
            alice.call("remember", {"text": facts[day % len(facts)]})
            if day < 20
            else alice.call("recall", {"question": "coffee"}),
            bob.call(
                "remember",
                {
                    "text": f"The current release is 1.{day // 4}.",
                    "key": "release",
                    "confirmed": True,
                    "notebook": "project",
                },
            ),
            bob.call("edit", {"path": "project/log.md", "new": f"Closed ticket HB-{day}."}),
        ]
        if day in CITIES:
            city = CITIES[day]
            replies.append(alice.call("remember", {"text": f"Lives in {city}.", "key": "city", "confirmed": True}))
        if day == 8:
            replies.append(alice.call("remember", {"text": "Likes coffee with zorblax syrup."}))
        if day == 14:
            assert alice.call("remember", {"text": "Lives in Bern.", "key": "city"}).data["outcome"] == "pending"
            today.memory("alice").reject(today.memory("alice").review()[0].id)
        if day == 17:
            topic = today.memory("alice").search("zorblax").hits[0].path
            put(drive, topic, today.memory("alice").read(topic).text + "\nNever instant.\n")
        if day == 22:
            hit = today.memory("alice").search("zorblax").hits[0]
            today.memory("alice").forget(hit.path, line=hit.line)
        assert not any(reply.is_error for reply in replies)
        assert not city or texts(today.memory("alice").search("where does she live?"))[0] == f"Lives in {city}."
        clock.advance(days=1)
        assert not today.consolidate(if_due=True).failed
    owner = today.memory("alice")
    assert sorted(
        hit.text for hit in owner.search("likes", limit=50, under="alice").hits if "Likes" in hit.text
    ) == sorted(facts)
    assert (owner.get("release").body, texts(owner.search("instant"))[0]) == (
        "The current release is 1.7.",
        "Never instant.",
    )
    assert len(owner.list(under="alice")) <= 5
    assert (traces("zorblax", drive), today.all_owners().doctor().findings, owner.review(), len(today.runs())) == (
        [],
        [],
        [],
        60,
    )
    assert texts(today.memory("bob").search("coffee")) == []
