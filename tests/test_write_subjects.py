"""A write changes only the fact that it names, and a guess never overrides a person."""

import pytest

from notebook_memory.agents.anthropic import MemoryTool
from tests.support import coffee, files, git, loose, needs, put, retype, run, run_json, stale, texts, topic_of

URL = "https://example.org/otters"
CLIPPED = f"---\nsource: {URL}\nconfirmed: true\nupdated: 2020-01-01\n---\n"
# Each has the word "mussels" once, in one of several statements.
BODIES = {
    "paragraphs": "Otters live in rivers.\n\nThey eat mussels.\n\nThey sleep in holts.\n",
    "wrapped": "Otters live in rivers.\n\nThey eat mussels\nand some fish.\n\nThey sleep in holts.\n",
    "bullets": "- Otters live in rivers.\n- They eat mussels.\n- They sleep in holts.\n",
    "numbered": "1. Otters live in rivers.\n2. They eat mussels.\n3. They sleep in holts.\n",
    "nested": "- Otters live in rivers.\n- They eat:\n  - mussels\n  - fish\n- They sleep in holts.\n",
    "headings": "# Otters\n\nOtters live in rivers.\n\n## Food\n\nThey eat mussels.\n\n## Rest\n\nThey sleep.\n",
    "table": "Otters live in rivers.\n\n| food | share |\n|---|---|\n| mussels | 40 |\n\nThey sleep in holts.\n",
    "code": "Otters live in rivers.\n\n```sh\nfeed mussels\n```\n\nThey sleep in holts.\n",
    "quote": "Otters live in rivers.\n\n> They eat mussels.\n\nThey sleep in holts.\n",
    "block id": "Otters live in rivers.\n\nThey eat mussels. ^food\n\nThey sleep in holts.\n",
}


def origins(memory, path):
    return {one.text: (one.source, one.confirmed) for one in memory.why(path)}


def found(memory, words):
    return next(hit for hit in memory.search(words, limit=20).hits if words in hit.text)


# Keys and scopes


@pytest.fixture
def commands(alice):
    for scope, command in (("web", "pnpm test"), ("api", "pytest -q")):
        alice.remember(command, key="test-command", applies_to=scope, confirmed=True, source=f"chat/{scope}")


def command_for(memory, scope, **options):
    note = memory.get("test-command", applies_to=scope, **options)
    return note and note.body


@pytest.mark.parametrize("notebook", [None, "shared"])
def test_a_key_has_one_value_for_each_scope(alice, notebook):
    for scope, command in (("web", "pnpm test"), ("api", "pytest -q"), ("web", "vitest run")):
        alice.remember(command, key="test-command", applies_to=scope, notebook=notebook)
    assert (command_for(alice, "web"), command_for(alice, "api")) == ("vitest run", "pytest -q")
    assert len(alice.list()) == 2


def test_the_command_line_keeps_a_value_for_each_scope(drive):
    where = {"drive": drive, "owner": "alice"}
    run("remember", "pnpm test", "--key", "test-command", "--applies-to", "web", **where)
    run("remember", "pytest -q", "--key", "test-command", "--applies-to", "api", **where)
    assert run_json("get", "test-command", "--applies-to", "web", **where)["body"].strip() == "pnpm test"


def test_a_scope_without_a_value_gets_only_the_general_one(alice, commands):
    assert command_for(alice, "docs") is None
    alice.remember("make test", key="test-command")
    assert [command_for(alice, scope) for scope in ("docs", None, "WEB")] == ["make test", "make test", "pnpm test"]


def test_get_without_a_scope_names_the_other_scopes(alice, commands):
    alice.remember("make test", key="test-command")
    notices = " ".join(alice.get("test-command").notices)
    assert "web" in notices and "api" in notices


def test_scopes_of_one_key_are_no_conflict_and_never_merge(drive, alice, clock, commands):
    clock.advance(days=40)
    drive.consolidate()
    assert (alice.review(), command_for(alice, "web"), command_for(alice, "api")) == ([], "pnpm test", "pytest -q")
    assert [finding for finding in alice.doctor().findings if "test-command" in str(finding)] == []


def test_a_proposal_waits_beside_its_own_scope(alice, commands):
    alice.remember("tox", key="test-command", applies_to="api")
    assert alice.get("test-command", applies_to="web").pending == ()
    alice.accept(alice.review()[0].id)
    assert (command_for(alice, "web"), command_for(alice, "api")) == ("pnpm test", "tox")


def test_a_scope_has_its_own_past(alice, clock, commands):
    then = clock()
    clock.advance(days=3)
    alice.remember("tox", key="test-command", applies_to="api", confirmed=True)
    assert [command_for(alice, scope, as_of=then) for scope in ("web", "api")] == ["pnpm test", "pytest -q"]


def test_a_deleted_value_is_restored_beside_another_scope(alice, commands):
    alice.restore(alice.delete(alice.get("test-command", applies_to="web").path).path)
    assert (command_for(alice, "web"), command_for(alice, "api")) == ("pnpm test", "pytest -q")


def test_a_value_moves_to_a_notebook_that_has_another_scope(alice, commands):
    for scope in ("web", "api"):
        alice.move(alice.get("test-command", applies_to=scope).path, f"shared/{scope}.md")
    assert (command_for(alice, "web"), command_for(alice, "api")) == ("pnpm test", "pytest -q")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"tags": "bob"}, {"tags": "carol"}),
        ({"tags": "bob"}, {}),
        ({}, {"tags": "carol"}),
        ({"fields": {"patient": "bob"}}, {"fields": {"patient": "carol"}}),
        ({"fields": {"patient": "bob"}}, {"fields": {"ward": "bob"}}),
        ({"applies_to": "web"}, {"applies_to": "api"}),
        ({"title": "Bob"}, {"title": "Carol"}),
    ],
    ids=str,
)
def test_equal_text_in_another_scope_is_another_fact(alice, first, second):
    earlier = alice.remember("Allergic to peanuts.", **first)
    assert alice.remember("Allergic to peanuts.", **second).outcome == "created"
    assert alice.read(earlier.path).text == earlier.text
    assert alice.remember("Allergic to peanuts.", **first).path == earlier.path


def test_the_order_of_tags_and_fields_makes_no_other_fact(alice):
    alice.remember("Allergic to peanuts.", tags="bob, food", fields={"ward": "3", "bed": "b"})
    again = alice.remember("Allergic to peanuts.", tags="food, bob", fields={"bed": "b", "ward": "3"})
    assert [note.path for note in alice.list()] == [again.path]


def test_a_fact_about_one_person_is_no_repeat_of_anothers(alice):
    bob = alice.append("alice/people/bob.md", "Allergic to peanuts.", source="chat/1")
    assert alice.remember("Allergic to peanuts.", source="chat/2", confirmed=True).outcome == "created"
    assert alice.read(bob.path).text == bob.text


# Guesses and confirmed facts


@pytest.mark.parametrize("options", [{}, {"key": "allergy"}, {"notebook": "shared"}], ids=str)
def test_a_guess_cannot_make_a_confirmed_fact_expire(drive, alice, clock, options):
    alice.remember("Allergic to peanuts.", confirmed=True, source="chat/1", **options)
    repeat = alice.remember("Allergic to peanuts.", expires="2026-12-22", source="chat/2", **options)
    assert any("expires" in notice for notice in repeat.notices)
    for days in (3, 35):
        clock.advance(days=days)
        drive.consolidate()
        assert found(alice, "peanuts").confirmed


def test_a_guess_cannot_make_a_merged_fact_expire(drive, alice, clock):
    said = coffee(drive)
    drive.consolidate()
    alice.remember(said[0], expires="2026-12-22")
    clock.advance(days=3)
    assert sorted(texts(alice.search("coffee"))) == sorted(said)


@pytest.mark.parametrize("key", [None, "allergy"])
@pytest.mark.parametrize("setting", [{"pinned": False}, {"importance": 1}, {"kind": "episode"}], ids=str)
def test_a_guess_changes_no_setting_of_a_confirmed_fact(alice, key, setting):
    note = alice.remember("Allergic to peanuts.", key=key, confirmed=True, pinned=True, importance=5)
    alice.remember("Allergic to peanuts.", key=key, **setting)
    assert alice.read(note.path).text == note.text


@pytest.mark.parametrize("key", [None, "allergy"])
@pytest.mark.parametrize("source", ["chat/1", "chat/2"])
def test_a_confirmed_repeat_does_not_inherit_a_guessed_expiry(alice, clock, key, source):
    alice.remember("Allergic to peanuts.", key=key, source="chat/1", expires="2026-12-22")
    alice.remember("Allergic to peanuts.", key=key, source=source, confirmed=True)
    clock.advance(days=3)
    assert found(alice, "peanuts").confirmed


def test_a_confirmed_value_does_not_inherit_the_expiry_of_the_guess_it_replaces(alice, clock):
    alice.remember("Lives in Oslo.", key="city", expires="2026-12-22")
    alice.remember("Lives in Graz.", key="city", confirmed=True)
    clock.advance(days=3)
    assert alice.get("city").body == "Lives in Graz."


def test_a_guess_cannot_expire_a_note_that_holds_a_confirmed_statement(alice, clock):
    note = alice.remember("Likes green tea.", key="drink")
    alice.append(note.path, "Allergic to peanuts.", confirmed=True)
    alice.remember("Likes green tea.", key="drink", expires="2026-12-22")
    clock.advance(days=3)
    assert found(alice, "peanuts").confirmed


def test_a_guess_cannot_replace_a_value_that_holds_a_confirmed_statement(alice):
    note = alice.remember("Likes green tea.", key="drink")
    alice.append(note.path, "Allergic to peanuts.", confirmed=True)
    alice.remember("Likes black coffee.", key="drink")
    assert found(alice, "peanuts").confirmed


def test_a_guess_appended_on_a_later_day_is_not_dropped_in_silence(alice, clock):
    alice.append("alice/log.md", "Took insulin.", source="chat/1", confirmed=True)
    clock.advance(days=1)
    note = alice.append("alice/log.md", "Took insulin.", source="chat/2")
    assert "chat/2" in note.text or note.notices


@pytest.fixture(params=["merge", "diff3"])
def git_merged(request, drive, alice, clock):
    """A key that was confirmed on one branch and guessed on another, after `git merge`."""
    note = alice.remember("Lives in Paris.", key="city", source="chat/1")
    git(drive.path, "init", "-b", "main")
    git(drive.path, "add", ".")
    git(drive.path, "commit", "-m", "Start")
    git(drive.path, "checkout", "-b", "agent")
    clock.advance(days=1)
    alice.remember("Lives in Oslo.", key="city", source="agent/7")
    git(drive.path, "commit", "-am", "Guess")
    git(drive.path, "checkout", "main")
    clock.advance(days=1)
    alice.remember("Lives in Graz.", key="city", source="chat/2", confirmed=True)
    git(drive.path, "commit", "-am", "State")
    git(drive.path, "-c", f"merge.conflictStyle={request.param}", "merge", "agent", check=False)
    assert b"<<<<<<<" in files(drive)[note.path]
    return note.path


@needs("git")
def test_a_guess_between_conflict_markers_does_not_read_as_confirmed(alice, git_merged):
    note = alice.get("city")
    assert not (note.confirmed and "Oslo" in note.body)
    assert not any("Oslo" in text for text in texts(alice.search("lives in Oslo", confirmed=True)))
    assert not any(one.confirmed and "Oslo" in one.text for one in alice.why(git_merged))
    assert any("conflict" in notice for notice in note.notices)


@needs("git")
def test_each_side_of_a_git_conflict_shows_its_own_source_and_state(drive, alice, git_merged):
    drive.consolidate()
    (item,) = alice.review()
    assert [(side.source, side.confirmed) for side in item.sides] == [("chat/2", True), ("agent/7", False)]


@needs("git")
def test_a_guess_cannot_overwrite_the_confirmed_side_of_a_git_conflict(drive, alice, git_merged):
    alice.remember("Lives in Rome.", key="city", source="agent/8")
    assert b"Graz" in files(drive)[git_merged]


@needs("git")
def test_the_kept_side_of_a_git_conflict_is_confirmed(drive, alice, git_merged):
    drive.consolidate()
    alice.accept(alice.review()[0].id, keep=2)
    note = alice.get("city")
    assert (note.body, note.source, note.confirmed) == ("Lives in Oslo.", "agent/7", True)


# Corrections


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("docker build", "docker build ."),
        ("Main", "main"),
        ("Use the main branch", "use the main branch"),
        ("Run make test.", "Run make test"),
        ("jobs:\n  test: x", "jobs:\n    test: x"),
        ("make all", "    make all"),
        ("all:\n    cc a.c", "all:\n\tcc a.c"),
        ("cut -d ' '", "cut -d '  '"),
        ("- one", "* one"),
        ("```\nls\n```", "```sh\nls\n```"),
    ],
)
def test_the_smallest_correction_of_a_key_is_taken(alice, old, new):
    alice.remember(old, key="value", confirmed=True)
    assert alice.remember(new, key="value", confirmed=True).outcome == "updated"
    assert alice.get("value").body == new
    assert alice.remember(new, key="value", confirmed=True).outcome == "unchanged"


def test_the_smallest_guessed_correction_waits_in_review(alice):
    for text, confirmed in (("docker build", True), ("docker build .", False), ("Docker build .", False)):
        alice.remember(text, key="build", confirmed=confirmed)
    assert sorted(item.text.strip() for item in alice.review()) == ["Docker build .", "docker build ."]


def test_line_ends_and_a_byte_order_mark_are_no_correction(drive, alice):
    put(drive, "alice/ci.md", "\ufeff---\r\nkey: ci\r\nconfirmed: true\r\n---\r\njobs:\r\n  test: x\r\n")
    assert alice.remember("jobs:\n  test: x", key="ci").outcome == "unchanged"


@pytest.mark.parametrize("confirmed", [True, False])
@pytest.mark.parametrize("updated", ["2025-03-01", "2026-12-20T09:00:00Z"])
def test_an_older_value_does_not_replace_a_newer_one(alice, confirmed, updated):
    newer = alice.remember("Lives in Graz.", key="city", confirmed=confirmed)
    older = alice.remember("Lives in Oslo.", key="city", confirmed=confirmed, updated=updated)
    assert (alice.get("city").text, older.outcome) == (newer.text, "unchanged")
    assert any("newer" in notice for notice in older.notices)


def test_an_older_repeat_does_not_turn_a_values_date_back(alice):
    alice.remember("Lives in Graz.", key="city", updated="2026-06-01")
    alice.remember("Lives in Graz.", key="city", updated="2024-01-01", confirmed=True)
    alice.remember("Lives in Oslo.", key="city", updated="2025-01-01", confirmed=True)
    assert "Graz" in alice.get("city").body or any("Graz" in item.text for item in alice.review())


def test_a_newer_guess_stays_in_sight_when_an_older_confirmed_value_arrives(alice):
    alice.remember("Lives in Graz.", key="city")
    alice.remember("Lives in Oslo.", key="city", confirmed=True, updated="2025-03-01")
    note = alice.get("city")
    assert (note.body, [one.text.strip() for one in note.pending]) == ("Lives in Oslo.", ["Lives in Graz."])


# Edits


@pytest.mark.parametrize("verb", ["edit", "write"])
@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_changing_one_word_stamps_only_its_statement(drive, alice, body, verb):
    put(drive, "alice/otters.md", CLIPPED + body)
    note, before = alice.read("alice/otters.md"), origins(alice, "alice/otters.md")
    if verb == "edit":
        alice.edit(note.path, "mussels", "crabs", source="chat/9")
    else:
        alice.write(note.path, note.text.replace("mussels", "crabs"), source="chat/9", expect=note.version)
    expected = {
        text.replace("mussels", "crabs"): ("chat/9", False) if "mussels" in text else origin
        for text, origin in before.items()
    }
    assert origins(alice, note.path) == expected
    assert alice.read(note.path).text.startswith(f"---\nsource: {URL}\nconfirmed: true\n")
    assert found(alice, "rivers").updated.year == 2020


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_edit_keeps_the_encoding_and_the_line_ends(drive, alice, encoding):
    put(drive, "alice/otters.md", (CLIPPED + BODIES["paragraphs"]).replace("\n", "\r\n").encode(encoding))
    alice.edit("alice/otters.md", "mussels", "crabs", source="chat/9")
    saved = files(drive)["alice/otters.md"]
    assert saved.startswith("".encode(encoding)) and "\n" not in saved.decode(encoding).replace("\r\n", "")
    assert [source for source, _ in origins(alice, "alice/otters.md").values()] == [URL, "chat/9", URL]


def test_a_block_id_stays_last_on_its_line(drive, alice):
    put(drive, "alice/otters.md", CLIPPED + BODIES["block id"])
    assert "` ^food\n" in alice.edit("alice/otters.md", "mussels", "crabs", source="chat/9").text


def test_a_confirmed_edit_confirms_no_other_statement(alice):
    alice.write("alice/otters.md", BODIES["paragraphs"], source="agent/1")
    alice.edit("alice/otters.md", "mussels", "crabs", source="chat/9", confirmed=True)
    assert [confirmed for _, confirmed in origins(alice, "alice/otters.md").values()] == [False, True, False]


def test_an_edit_leaves_the_date_of_a_note_without_a_header(drive, alice, clock):
    put(drive, "alice/otters.md", BODIES["paragraphs"])
    before = found(alice, "rivers")
    clock.advance(days=90)
    alice.edit("alice/otters.md", "mussels", "crabs", source="chat/9", confirmed=True)
    after = found(alice, "rivers")
    assert (after.source, after.confirmed, after.updated.date()) == (before.source, False, before.updated.date())


def test_an_edit_of_a_clipping_of_one_paragraph_keeps_its_source(drive, alice):
    put(drive, "alice/otters.md", CLIPPED + "They eat mussels.\n")
    assert alice.edit("alice/otters.md", "mussels", "crabs", source="chat/9").source == URL
    assert origins(alice, "alice/otters.md") == {"They eat crabs.": ("chat/9", False)}


def test_removing_or_reordering_statements_changes_no_source(drive, alice):
    put(drive, "alice/otters.md", CLIPPED + BODIES["bullets"])
    note = alice.edit("alice/otters.md", "- They eat mussels.\n", "", source="chat/9")
    body = "- They sleep in holts.\n- Otters live in rivers.\n"
    alice.write(note.path, body, body_only=True, source="chat/9", expect=note.version)
    assert list(origins(alice, note.path).values()) == [(URL, True)] * 2


def test_a_guess_that_changes_a_heading_does_not_move_confirmed_facts_to_another_person(drive, alice):
    put(drive, "alice/people.md", CLIPPED + "## Bob\n\n- Allergic to peanuts.\n\n## Dan\n\n- Likes jazz.\n")
    alice.edit("alice/people.md", "Bob", "Carol", source="agent/1")
    assert (found(alice, "peanuts").confirmed, found(alice, "jazz").confirmed) == (False, True)


def test_an_edit_of_one_of_two_equal_lines_leaves_the_other(drive, alice):
    put(drive, "alice/people.md", CLIPPED + "## Bob\n- Likes jazz.\n## Carol\n- Likes jazz.\n")
    alice.edit("alice/people.md", "Bob\n- Likes jazz.", "Bob\n- Likes folk.", source="chat/9")
    assert origins(alice, "alice/people.md") == {"Likes folk.": ("chat/9", False), "Likes jazz.": (URL, True)}


def test_an_edit_in_a_topic_leaves_the_other_sources(drive, alice):
    coffee(drive)
    topic = topic_of(drive.consolidate())
    alice.edit(topic, "black", "white", source="chat/9")
    assert sorted(origins(alice, topic).values()) == [("chat/2", True), ("chat/3", True), ("chat/9", False)]


def test_an_edit_in_a_shared_notebook_leaves_the_author_of_the_rest(drive, alice):
    alice.write("shared/otters.md", BODIES["paragraphs"], source=URL, confirmed=True)
    before = alice.read("shared/otters.md")
    after = drive.memory("bob").edit(before.path, "mussels", "crabs", source="chat/9")
    assert (after.author, after.source, after.confirmed) == (before.author, URL, True)


@pytest.mark.parametrize(
    "command",
    [
        {"command": "str_replace", "old_str": "Likes jazz.", "new_str": "Likes folk."},
        {"command": "insert", "insert_line": 1, "insert_text": "- Likes folk.\n"},
    ],
    ids=["str_replace", "insert"],
)
def test_the_memory_tool_changes_only_what_it_names_in_a_note_with_stamps(alice, command):
    alice.append("alice/bob.md", "Allergic to peanuts.", source="chat/1", confirmed=True)
    alice.append("alice/bob.md", "Likes jazz.", source="chat/2", confirmed=True)
    MemoryTool(alice, source="chat/9").call(command | {"path": "/memories/bob.md"})
    after = origins(alice, "alice/bob.md")
    assert (after["Allergic to peanuts."], after["Likes folk."]) == (("chat/1", True), ("chat/9", False))


def test_the_memory_tool_can_replace_several_lines_that_it_wrote_in_earlier_chats(alice):
    path = {"path": "/memories/plan.md"}
    MemoryTool(alice, source="chat/1").call(path | {"command": "create", "file_text": "- one\n- two\n- three\n"})
    for chat, old, new in (("chat/2", "- two", "- deux"), ("chat/3", "- deux\n- three", "- deux\n- trois")):
        MemoryTool(alice, source=chat).call(path | {"command": "str_replace", "old_str": old, "new_str": new})
    assert [source for source, _ in origins(alice, "alice/plan.md").values()] == ["chat/1", "chat/2", "chat/3"]


def test_the_memory_tool_reads_back_the_file_that_it_wrote(alice):
    path = {"path": "/memories/state.json"}
    MemoryTool(alice, source="chat/1").call(path | {"command": "create", "file_text": '{\n  "step": 1\n}\n'})
    tool = MemoryTool(alice, source="chat/2")
    tool.call(path | {"command": "str_replace", "old_str": "1", "new_str": "2"})
    assert "`@" not in tool.call(path | {"command": "view"})


# Review


def test_accept_takes_the_proposals_importance_pin_and_fields(alice):
    alice.remember("Lives in Oslo.", key="city", confirmed=True, importance=2, fields={"country": "norway"})
    alice.remember("Lives in Graz.", key="city", source="chat/2", importance=5, pinned=True, fields={"country": "at"})
    note = alice.accept(alice.review()[0].id)
    assert (note.importance, note.pinned, note.confirmed, note.source) == (5, True, True, "chat/2")
    assert "country: at" in note.text and "norway" not in note.text


def test_accept_can_unpin_and_retag(alice):
    alice.remember("Lives in Oslo.", key="city", confirmed=True, pinned=True, tags="norway")
    alice.remember("Lives in Graz.", key="city", pinned=False, tags="austria")
    note = alice.accept(alice.review()[0].id)
    assert (note.pinned, note.tags) == (False, ("austria",))


def test_accept_leaves_the_same_note_as_a_confirmed_correction(alice):
    for key in ("accepted", "stated"):
        alice.remember("Oslo", key=key, confirmed=True, importance=2, expires="2027-01-01", fields={"zip": "n150"})
        alice.remember("Graz", key=key, confirmed=key == "stated", verify="ask her")
    accepted, stated = alice.accept(alice.review()[0].id), alice.get("stated")
    settings = [(note.importance, note.expires, note.verify, "n150" in note.text) for note in (accepted, stated)]
    assert settings[0] == settings[1]


def guess(drive, path, body, more="merge: true\n"):
    put(drive, f"alice/{path}", f"---\nsource: agent/{len(body)}\nupdated: 2020-01-01\n{more}---\n{body}\n")


CONFLICTS = {
    "number": {"a.md": "Her cat is 4 years old.", "b.md": "Her cat is 17 years old."},
    "name": {"a.md": "Her manager is Dana.", "b.md": "Her manager is Priya."},
    "negation": {"a.md": "She eats meat.", "b.md": "She never eats meat."},
    "key": {"a.md": "Lives in Paris.", "b.md": "Lives in Rome."},
    "copy": {"plan.md": "Old plan for May.", "plan (Bo's conflicted copy 2026-01-01).md": "Newer plan for May."},
    "markers": {"a.md": "<<<<<<< HEAD\nMeets on Monday.\n=======\nMeets on Friday.\n>>>>>>> other"},
}


@pytest.mark.parametrize("keep", [1, 2])
@pytest.mark.parametrize("kind", CONFLICTS)
def test_the_side_that_a_person_keeps_is_confirmed(drive, alice, kind, keep):
    for path, body in CONFLICTS[kind].items():
        guess(drive, path, body, "key: city\n" if kind == "key" else "merge: true\n")
    drive.consolidate()
    (item,) = alice.review()
    side = item.sides[keep - 1]
    note = alice.accept(item.id, keep=keep)
    (kept,) = alice.why(note.path)
    assert (item.kind, kept.source, kept.confirmed) == (kind, side.source, True)
    assert kept.text in side.text


@pytest.mark.parametrize("kind", ["number", "markers"])
def test_keeping_a_side_confirms_no_bystander(drive, alice, kind):
    for path, body in CONFLICTS[kind].items():
        guess(drive, path, f"{body}\n\n- Plays the oboe. `@2020-01-01 inferred agent/2`")
    drive.consolidate()
    alice.accept(alice.review()[0].id, keep=1)
    assert [hit for hit in alice.search("oboe", confirmed=True).hits if "oboe" in hit.text] == []


# What history says


@pytest.mark.parametrize("syncs", [True, False])
def test_a_merge_does_not_give_text_rewritten_by_hand_the_old_source_and_date(drive, alice, clock, syncs):
    said = ["Drinks her coffee black.", "Buys light-roast coffee beans.", "Grinds her coffee with a mill."]
    notes = [alice.remember(text, source="chat/1", confirmed=True) for text in said]
    clock.advance(days=5)
    retype(drive, notes[0].path, said[0], "Takes oat milk in her coffee.")
    if syncs:
        drive.sync()
    for _ in range(2):  # an edit that is not yet recorded counts as new in the first pass
        clock.advance(days=60)
        drive.consolidate()
    hit = found(alice, "oat milk")
    assert hit.source != "chat/1" and hit.updated.date() > notes[0].updated.date()
    assert found(alice, "beans").source == "chat/1"


def test_a_merge_keeps_the_source_of_a_note_whose_header_was_edited_by_hand(drive, alice):
    coffee(drive)
    drive.sync()
    loose(drive, "alice/c1.md", "Drinks her coffee black.", "chat/1", more="importance: 4\n")
    drive.consolidate()
    assert found(alice, "black").source == "chat/1"


@pytest.mark.parametrize("syncs", [True, False])
@pytest.mark.parametrize("names", [["mine.md"], ["food/mine.md", "drinks.md"]], ids=["once", "twice"])
def test_why_follows_a_topic_that_was_renamed_by_hand(drive, alice, syncs, names):
    coffee(drive)
    path = topic_of(drive.consolidate())
    for name in names:
        put(drive, f"alice/{name}", files(drive)[path])
        (drive.path / path).unlink()
        path = f"alice/{name}"
        if syncs:
            drive.sync()
    traced = str([one.origins for one in alice.why(path)])
    assert all(f"alice/c{number}.md" in traced for number in (1, 2, 3))
    assert [(one.path, one.text) for one in alice.why("alice/c1.md")] == [(path, "Drinks her coffee black.")]


def test_why_follows_a_topic_that_was_renamed_and_then_edited_by_hand(drive, alice):
    coffee(drive)
    (drive.path / topic_of(drive.consolidate())).rename(drive.path / "alice/mine.md")
    drive.sync()
    retype(drive, "alice/mine.md", "zorblax", "hand")
    assert all(one.origins for one in alice.why("alice/mine.md"))


@pytest.mark.parametrize("settle", [None, "accept", "reject"])
def test_the_past_shows_no_later_proposal(alice, clock, settle):
    note = alice.remember("Lives in Oslo.", key="city", confirmed=True)
    clock.advance(days=3)
    alice.remember("Lives in Graz.", key="city")
    clock.advance(days=3)
    if settle:
        getattr(alice, settle)(alice.review()[0].id)
    assert alice.read(note.path, as_of="2026-12-21").pending == ()
    assert alice.get("city", as_of="2026-12-21").pending == ()


def test_an_earlier_version_shows_none_of_todays_proposals(drive, alice):
    stale(drive, "alice/city.md", "Lives in Paris.", more="key: city\n")
    first = alice.read("alice/city.md")
    alice.remember("Lives in Oslo.", key="city", confirmed=True)
    alice.remember("Lives in Graz.", key="city")
    assert alice.read(first.path, version=first.version).pending == ()


@pytest.mark.parametrize(
    "below",
    [
        "",
        "\n%% check this %%\n",
        "\n## Bills\n\n- Pays monthly. `@2021-01-01T00:00:00Z inferred chat/3`\n",
        "\nHas a balcony.\n",
        "- Has a lift.\n",
    ],
    ids=["nothing", "comment", "heading", "typed line", "typed item"],
)
def test_all_below_a_keys_value_outlasts_a_new_value_and_a_forget_of_the_key(drive, alice, below):
    path = alice.remember("Lives in Rome.", key="city", source="chat/1", confirmed=True, updated="2020-01-01").path
    alice.append(path, "## Flat\n- Her landlord is Bruno.", source="chat/2", confirmed=True)
    put(drive, path, (drive.path / path).read_text() + below)
    before = origins(alice, path)
    del before["Lives in Rome."]
    before |= {typed: ("edited by hand", True) for typed in ("Has a balcony.", "Has a lift.") if typed in below}
    assert [quote.text for quote in alice.forget(key="city", dry_run=True).quotes if "Rome" not in quote.text] == []

    note = alice.remember("Lives in Oslo.", key="city", source="chat/4", confirmed=True)
    assert origins(alice, path) == before | {"Lives in Oslo.": ("chat/4", True)}
    assert "## Flat" in note.body and below.strip().partition(".")[0] in note.body

    alice.forget(key="city")
    assert origins(alice, path) == before


@pytest.mark.parametrize("is_synced", [True, False])
@pytest.mark.parametrize("is_reviewed", [True, False])
def test_text_typed_below_a_keys_value_outlasts_its_next_values(drive, alice, is_synced, is_reviewed):
    path = alice.remember("Goes to PureGym.", key="gym", source="chat/1", confirmed=True).path
    put(drive, path, (drive.path / path).read_text() + "\n## Locker\n\nThe locker is number 12.\n")
    if is_synced:
        drive.sync()
    note = alice.remember("Goes to David Lloyd.", key="gym", source="chat/2", confirmed=not is_reviewed)
    if is_reviewed:
        note = alice.accept(note.pending[0].id)
    assert any("stays in" in notice for notice in note.notices)
    alice.remember("Swims instead.", key="gym", source="chat/3", confirmed=True)
    alice.forget(source="chat/1")
    assert origins(alice, path) == {
        "Swims instead.": ("chat/3", True),
        "The locker is number 12.": ("edited by hand", True),
    }
    assert "## Locker" in alice.read(path).body


def test_a_value_of_several_statements_goes_whole_and_says_so_if_a_person_wrote_it(drive, alice):
    alice.remember("Builds with make.\n\nDeploys with rsync.", key="release")
    note = alice.remember("Releases with one script.", key="release")
    assert (note.body, note.notices) == ("Releases with one script.", [])
    put(drive, "alice/gym.md", "---\nkey: gym\n---\nGoes to PureGym.\n\nThe locker is number 12.\n")
    note = alice.remember("Swims instead.", key="gym", confirmed=True)
    assert note.body == "Swims instead." and "replaces all 2 statements" in note.notices[0]


def test_a_new_value_that_repeats_the_typed_text_does_not_double_it(drive, alice):
    path = alice.remember("Goes to PureGym.", key="gym").path
    put(drive, path, (drive.path / path).read_text() + "\nThe locker is number 12.\n")
    both = "Goes to David Lloyd.\n\nThe locker is number 12."
    assert alice.remember(both, key="gym").body == both


def test_text_typed_below_a_value_that_has_a_stamp_stays_too(drive, alice):
    path = alice.remember("Goes to PureGym.", key="gym", source="chat/1").path
    stamped = "Goes to PureGym. `@2020-01-01T00:00:00Z inferred chat/9`"
    retype(drive, path, "Goes to PureGym.", f"{stamped}\n\nThe locker is number 12.")
    assert "The locker is number 12." in alice.remember("Swims instead.", key="gym").body
