"""A writer says that one fact replaces another."""

import os
from datetime import UTC, datetime

import pytest

from notebook_memory import Conflict, InvalidInput, NotFound
from notebook_memory.exchange import export, import_file
from tests.support import coffee, files, put, texts, topic_of

JEST, VITEST, BUN = "Tests run on Jest.", "Tests now run on Vitest instead of Jest.", "Tests run on Bun."
SPAN = "`@2026-01-01T00:00:00Z replaced by elsewhere.md`"


def successors(memory, path):
    """Each statement of a note, with the texts that came after it. None stands for one that holds."""
    return {one.text: [link.text for link in one.replaced_by] if one.until else None for one in memory.why(path)}


def test_a_whole_note_gets_one_header_line_in_one_commit(drive, alice):
    old = alice.remember(JEST, source="chat/1", updated="2026-01-05")
    before = files(drive)
    new = alice.remember(VITEST, source="chat/2", updated="2026-03-01", replaces=old.path)

    marked = alice.read(old.path)
    (added,) = set(marked.text.split("\n")) - set(old.text.split("\n"))
    assert added.startswith("replaced_by: " + new.path.removeprefix("alice/")) and "since 2026-03-01" in added
    assert marked.text.replace(added + "\n", "") == old.text
    assert (new.outcome, marked.outdated, marked.replaced_by) == ("created", "replaced", new.path)
    assert {one.path: one.replaced_by for one in alice.list()} == {old.path: new.path, new.path: None}

    assert alice.remember(VITEST, source="chat/2", replaces=old.path).outcome == "unchanged"
    assert alice.supersede(old.path, by=new.path).outcome == "unchanged"
    (commit,) = {alice.history(path)[0].commit for path in (old.path, new.path)}
    alice.undo(commit)
    assert files(drive) == before


@pytest.mark.parametrize(
    "body",
    [
        "- Uses Vim.\n- Tests run on Jest. ^id\n- Likes tea.\n",
        "Uses Vim.\r\n\r\nTests run on Jest.\r\n\r\nLikes tea.\r\n",
        "- Uses Vim.\n- Tests run on Jest.\n  - and on CI\n- Likes tea.\n",
        "Uses Vim.\n\n```\nJest\n```\n\nLikes tea.",
        "Uses Vim.\n\n| Jest |\n|---|\n| yes |\n\nLikes tea.\n",
        "Uses Vim.\n\n> Jest\n\nLikes tea.\n",
    ],
)
def test_one_statement_gets_a_span_and_an_answer_takes_it_out_again(drive, alice, body):
    file = put(drive, "alice/setup.md", body)
    os.utime(file, (1e9, 1e9))
    line = next(one.line for one in alice.why("alice/setup.md") if "Jest" in one.text)
    new = alice.remember(VITEST, replaces=f"alice/setup.md:{line}")

    statements = alice.why("alice/setup.md")
    assert [bool(one.replaced_by) for one in statements] == [False, True, False]
    assert {one.updated for one in statements} == {datetime.fromtimestamp(1e9, UTC)}
    assert alice.read("alice/setup.md").outdated is None and "inferred" not in file.read_text()

    assert "lost its successor" in alice.delete(new.path).notices[0]
    (item,) = alice.review()
    alice.accept(item.id)
    assert (file.read_bytes(), alice.review()) == (body.encode(), [])


def test_a_persons_own_field_of_that_name_is_kept(drive, alice):
    put(drive, "alice/a.md", "---\nreplaced_by: Bob\n---\nAnn chairs the club.\n")
    assert alice.read("alice/a.md").outdated is None
    alice.remember("Cy chairs the club.", replaces="alice/a.md")
    note = alice.read("alice/a.md")
    assert note.outdated == "replaced" and note.text.startswith("---\nreplaced_by: Bob\n---\n")


def test_taking_the_line_out_by_hand_undoes_it(drive, alice):
    old = alice.remember(JEST)
    new = alice.remember(VITEST, replaces=[old.path])
    put(drive, old.path, old.text)
    assert (alice.read(old.path).outdated, alice.why(new.path)[0].replaces) == (None, ())


def test_what_cannot_be_replaced_is_refused_before_anything_is_stored(drive, alice):
    old = alice.remember(JEST)
    shared = alice.remember("The team uses Jest.", notebook="shared")
    secret = drive.memory("bob").remember("Bob uses Mocha.")
    put(drive, "alice/table.md", "| a |\n|---|\n| b |\n")
    put(drive, "alice/both.md", "<<<<<<< ours\nA.\n=======\nB.\n>>>>>>> theirs\n")
    put(drive, "alice/long.md", "---\nconfirmed: true\n---\n" + "".join(f"- Fact {n}.\n" for n in range(21)))
    before = files(drive, state=True)
    refused = {
        InvalidInput: [shared.path, "alice/table.md:3", "alice/both.md", "alice/long.md", "", 7, [None]],
        NotFound: ["alice/none.md", f"{old.path}:1", f"{old.path}:0", secret.path],
    }
    for error, targets in refused.items():
        for target in targets:
            with pytest.raises(error):
                alice.remember(VITEST, replaces=[old.path, target])
    with pytest.raises(InvalidInput, match="itself"):
        alice.remember(JEST, source="chat/9", replaces=old.path)
    with pytest.raises(InvalidInput, match="itself"):
        alice.supersede(f"{old.path}:{old.body_line}", by=old.path)
    with pytest.raises(InvalidInput):
        alice.supersede([], by=old.path)
    with pytest.raises(Conflict):
        alice.supersede(old.path, by="alice/table.md", expect="0" * 16)
    assert files(drive, state=True) == before


def test_a_merged_note_stands_for_what_it_brought(drive, alice):
    black, beans, mill = coffee(drive)
    topic = topic_of(alice.consolidate())
    with pytest.raises(InvalidInput, match="topic"):
        alice.remember("Drinks tea.", confirmed=True, replaces=topic)
    alice.remember("Takes milk in it.", confirmed=True, replaces="alice/c1.md")
    alice.supersede("alice/c2.md:7", by="alice/c3.md")
    assert successors(alice, topic) == {black: ["Takes milk in it."], beans: [mill], mill: None}

    alice.append(topic, black, source="chat/9")
    assert [one.until is None for one in alice.why(topic) if one.text == black] == [False, True]


def test_the_link_outlasts_an_edit_a_move_and_a_merge_of_the_successor(drive, alice):
    black, _, _ = coffee(drive)
    old = alice.remember("Takes sugar.", merge=False, updated="2019-01-01")
    alice.supersede(old.path, by="alice/c1.md")
    topic = topic_of(alice.consolidate())
    assert successors(alice, old.path) == {"Takes sugar.": [black]}
    alice.edit(topic, "coffee black", "espresso neat")
    alice.move(topic, "alice/drinks.md")
    assert (alice.read(old.path).replaced_by, alice.review()) == ("alice/drinks.md", [])
    assert [link.text for link in alice.why("alice/drinks.md")[0].replaces] == ["Takes sugar."]


def test_a_successor_that_was_typed_and_reworded_by_hand_is_followed(drive, alice):
    old = alice.remember(JEST)
    put(drive, "alice/setup.md", "- Uses Vim.\n- Uses Vitest.\n")
    alice.supersede(old.path, by="alice/setup.md:2")
    put(drive, "alice/setup.md", "- Uses Vim.\n- Uses Vitest 3.\n")
    assert successors(alice, old.path) == {JEST: ["Uses Vitest 3."]}


def test_chains(alice):
    jest = alice.remember(JEST, source="chat/1", updated="2026-01-01")
    vitest = alice.remember(VITEST, source="chat/2", updated="2026-02-01", replaces=jest.path)
    bun = alice.remember(BUN, source="chat/3", updated="2026-03-01", replaces=vitest.path)
    mocha = alice.remember("Tests run on Mocha.", updated="2025-01-01")
    assert alice.supersede(mocha.path, by=jest.path).path == bun.path
    assert successors(alice, jest.path) == {JEST: [VITEST, BUN]}
    assert {(link.text, link.until.month) for link in alice.why(bun.path)[0].replaces} == {
        (VITEST, 3),
        ("Tests run on Mocha.", 3),
        (JEST, 2),
    }
    alice.delete(vitest.path)
    assert (successors(alice, jest.path), alice.review()) == ({JEST: [BUN]}, [])

    assert alice.supersede(bun.path, by=jest.path).outcome == "updated"
    assert (successors(alice, jest.path), successors(alice, bun.path)) == ({JEST: None}, {BUN: [JEST]})


def test_a_second_successor_waits_in_review(alice):
    jest = alice.remember(JEST)
    vitest = alice.remember(VITEST, replaces=jest.path)
    bun = alice.remember(BUN, replaces=jest.path)
    assert bun.outcome == "pending" and f'supersede(old="{vitest.path}:7", by="{bun.path}:7")' in bun.notices[0]
    assert successors(alice, jest.path) == {JEST: [VITEST]}
    assert [[side.text for side in item.sides] for item in alice.review()] == [[VITEST, BUN]]
    alice.supersede(f"{vitest.path}:7", by=f"{bun.path}:7")
    assert (successors(alice, jest.path), alice.review()) == ({JEST: [VITEST, BUN]}, [])


def test_a_fact_that_comes_back_is_a_new_note_and_a_replay_changes_nothing(drive, alice):
    def play():
        first = alice.remember(JEST, source="chat/1", updated="2026-01-01")
        second = alice.remember(VITEST, source="chat/2", updated="2026-02-01", replaces=first.path)
        return first, second, alice.remember(JEST, source="chat/3", updated="2026-03-01", replaces=second.path)

    first, _, third = play()
    assert third.path != first.path and successors(alice, first.path) == {JEST: [VITEST, JEST]}
    before = files(drive)
    again = play()
    assert ([note.outcome for note in again], files(drive)) == (["unchanged"] * 3, before)
    assert "dated no later" in again[0].notices[0]


def test_a_repeat_and_a_keyed_value_can_be_the_successor(alice):
    jest, mocha, vitest = (alice.remember(text, source="chat/1") for text in (JEST, "Uses Mocha.", VITEST))
    assert alice.remember(VITEST, source="chat/2", replaces=jest.path).path == vitest.path
    assert alice.history(jest.path)[0].commit == alice.history(vitest.path)[0].commit
    keyed = alice.remember("Uses Ava.", key="runner", replaces=mocha.path)
    assert alice.remember("Uses Tap.", key="runner", replaces=keyed.path).outdated is None
    assert successors(alice, mocha.path) == {"Uses Mocha.": ["Uses Tap."]}
    assert {(one.text, one.line) for one in alice.why(keyed.path)[0].replaces} == {
        ("Uses Ava.", None),
        ("Uses Mocha.", 8),
    }


def test_a_replaced_key_has_no_value_of_its_own(drive, alice, clock):
    paris = alice.remember("Lives in Paris.", key="city", confirmed=True)
    clock.advance(days=2)
    rome = alice.remember("Moved to Rome.", confirmed=True, replaces=paris.path)
    assert alice.get("city").path == rome.path and "was replaced by" in alice.get("city").notices[0]
    assert alice.get("city", as_of="2026-12-21").body == "Lives in Paris."
    assert alice.remember("Lives in Oslo.", key="city").outcome == "pending"
    assert alice.remember("Lives in Bern.", key="city", confirmed=True, updated="2026-12-21").outcome == "unchanged"

    back = alice.remember("Lives in Paris.", key="city", confirmed=True, replaces=rome.path)
    assert (back.path, back.outdated, alice.read(rome.path).replaced_by) == (paris.path, None, paris.path)
    put(drive, "alice/news.md", "- Has a cat.\n- Lives at sea.\n")
    alice.confirm("alice/news.md")
    alice.supersede(paris.path, by=f"alice/news.md:{alice.why('alice/news.md')[1].line}")
    assert alice.get("city") is None


def test_a_guess_waits_beside_a_confirmed_fact(drive, alice):
    old = alice.remember(JEST, confirmed=True)
    guess = alice.remember(VITEST, replaces=old.path)
    assert (guess.outcome, guess.body, alice.read(old.path).text) == ("pending", VITEST, old.text)
    assert alice.supersede(old.path, by=guess.path).outcome == "pending"
    (item,) = alice.review()
    assert (item.kind, [side.text for side in item.sides]) == ("replacement", [JEST, VITEST])
    assert item.id in guess.notices[0] and alice.status().notebooks[0].review == 1

    assert alice.accept(item.id).confirmed
    assert (successors(alice, old.path), alice.review()) == ({JEST: [VITEST]}, [])
    assert (drive.path / f"alice/.notebook/review/dismissed/{item.id[1:]}.md").exists()
    again = alice.remember(JEST, replaces=guess.path)
    assert again.outcome == "pending" and len(alice.review()) == 1


def test_a_guess_that_a_fact_changed_back_waits_too(alice):
    jest = alice.remember(JEST)
    vitest = alice.remember(VITEST, confirmed=True, replaces=jest.path)
    assert alice.supersede(vitest.path, by=jest.path).outcome == "pending"
    assert successors(alice, jest.path) == {JEST: [VITEST]}
    alice.accept(alice.review()[0].id)
    assert (successors(alice, jest.path), successors(alice, vitest.path)) == ({JEST: None}, {VITEST: [JEST]})


def test_a_claim_means_the_one_of_two_equal_statements_that_was_named(drive, alice):
    put(drive, "alice/ages.md", "---\nconfirmed: true\n---\n# Bob\n- Is 30.\n# Cy\n- Is 30.\n")
    alice.remember("Cy is 31.", replaces="alice/ages.md:7")
    alice.accept(alice.review()[0].id)
    assert [one.until is None for one in alice.why("alice/ages.md")] == [True, False]


def test_an_unconfirmed_change_neither_types_nor_removes_what_a_person_decided(alice):
    old = alice.remember(JEST, confirmed=True)
    assert "cannot mark" in alice.edit(old.path, JEST, f"{JEST} {SPAN}").notices[0]
    typed = old.text.replace("---\n", "---\nreplaced_by: x.md since 2026-01-01\n", 1)
    assert alice.write(old.path, typed, expect=old.version).text == old.text

    other = alice.remember(BUN, confirmed=True)
    assert alice.edit(other.path, BUN, f"{BUN} `@2026-01-01 inferred x` {SPAN}").outdated is None

    alice.remember(VITEST, confirmed=True, replaces=old.path)
    marked = alice.read(old.path)
    kept = alice.write(old.path, old.text, expect=marked.version)
    assert kept.outdated == "replaced" and "stays replaced" in kept.notices[0]
    assert alice.write(old.path, old.text, expect=kept.version, confirmed=True).outdated is None


def test_new_text_under_a_mark_gets_a_notice_and_an_added_statement_holds(alice):
    old = alice.remember(JEST, source="chat/1")
    alice.remember(VITEST, replaces=old.path)
    edited = alice.edit(old.path, "Jest", "Jest 29", source="chat/1")
    assert edited.outdated == "replaced" and "marked as replaced" in edited.notices[0]
    alice.write(old.path, edited.text + "\nLints with Biome.\n", expect=edited.version, source="chat/1")
    alice.append(old.path, "Formats with Prettier.")
    assert list(successors(alice, old.path).values()) == [[VITEST], None, None]


def test_text_that_looks_like_a_mark_stays_text(alice, tmp_path):
    value = "x.md since 2026-01-01"
    alice.remember(f"Writes {SPAN}")
    alice.remember("Has a field.", fields={"replaced_by": value})
    alice.append("alice/log.md", f"Logs {SPAN}")
    import_file(alice, put(tmp_path, "rows.csv", f"text,replaced_by\nRows {SPAN},{value}\n"))
    assert [note.outdated for note in alice.list()] == [None] * 4


def test_imports_and_exports(drive, alice, tmp_path):
    rows = put(tmp_path, "rows.csv", f"text\n{JEST}\n")
    (path,) = import_file(alice, rows).added
    alice.remember(VITEST, replaces=path)
    assert import_file(alice, rows).added == []

    export(alice, tmp_path / "alice.zip")
    carol = drive.memory("carol")
    import_file(carol, tmp_path / "alice.zip")
    assert successors(carol, path.replace("alice/", "carol/")) == {JEST: [VITEST]}
    report = import_file(drive.memory("bob"), drive.path / path)
    assert report.added == [] and "marked as replaced" in report.notices[0]


def test_a_replaced_statement_that_is_not_shown_does_not_vouch_for_the_first_hit(alice):
    alice.remember("The garage door squeaks and needs oil.", confirmed=True)
    old = alice.remember("The garage door code is 4411.", confirmed=True)
    alice.delete(alice.remember("It was changed to 9020.", confirmed=True, replaces=old.path).path)
    result = alice.search("garage door code")
    assert texts(result) == ["The garage door squeaks and needs oil."]
    assert result.match != "strong"
