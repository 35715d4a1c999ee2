"""Changing notes on the page: adding, correcting, editing beside an agent, review, undo, forget, export and import."""

# ruff: noqa: F811
import zipfile

import pytest
from playwright.sync_api import expect

from notebook_memory.agents import Tokens
from tests.browser import (  # noqa: F401
    chromium,
    has_no_terminal_advice,
    page,
    press,
    retype,
    said,
    sign_in,
    site,
    statement,
)
from tests.support import TOKEN, coffee, loose, needs, put, stale, topic_of, traces

pytestmark = needs("chromium")
PATH = "alice/a.md"


def states(memory, path=PATH):
    return [(one.text, one.source, one.confirmed) for one in memory.why(path)]


@pytest.fixture
def editing(page, drive):
    """The editor is open on an agent's note of 40 lines, and a word is changed in it."""
    put(drive, PATH, "---\nsource: chat/1\n---\n" + "".join(f"- Owns thing {number}.\n" for number in range(40)))
    drive.sync()
    page.goto(f"/edit?path={PATH}")
    retype(page, "thing 3.", "zorblax 3.")
    return page


def test_the_empty_page_leads_to_a_first_fact_and_a_note(page, alice):
    page.goto("/")
    press(page, "Add your first fact")
    page.locator("textarea").fill(f"My token is {TOKEN}")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("holds a secret")
    assert has_no_terminal_advice(page) and TOKEN in page.locator("textarea").input_value()
    for tool in ("Jest", "Vitest"):
        page.locator("textarea").fill(f"Tests run on {tool}.")
        press(page, "Save")
        expect(said(page)).to_contain_text("Added")
        if tool == "Jest":
            page.goto("/new")
    press(page, "It replaces this")
    assert [(hit.text, hit.source, hit.confirmed) for hit in alice.search("tests").hits] == [
        ("Tests run on Vitest.", "web page", True)
    ]
    page.goto("/new?what=note")
    page.get_by_label("Title").fill("Trip: Japan")
    page.get_by_label("The note").fill("- Tokyo\n- Kyoto")
    press(page, "Save")
    expect(page.locator("h1")).to_have_text("Trip: Japan")
    page.get_by_text("Rename or move").click()
    page.get_by_label("New folder and name").fill("trips/Japan")
    press(page, "Move")
    assert states(alice, "alice/trips/Japan.md") == [("Tokyo", "web page", True), ("Kyoto", "web page", True)]


def test_each_statement_is_confirmed_corrected_deleted_or_forgotten_in_its_place(page, drive, alice):
    alice.write(PATH, "Owns a kayak.\n\nOwns a bike.\n\nOwns a car.\n\nOwns a zorblax.\n", source="chat/1")
    page.goto(f"/note?path={PATH}")
    assert page.locator("main").inner_text().count("Owns a kayak") == 1
    alice.edit(PATH, "Owns a kayak.", "Rows.\n\nOwns a kayak.", source="chat/2")  # every line moves
    press(statement(page, "kayak"), "Confirm")
    expect(page.locator("#here")).to_contain_text("kayak")
    press(statement(page, "bike"), "Correct")
    expect(page.get_by_label("The statement")).to_be_focused()
    page.get_by_label("The statement").fill("Owns a tandem.")
    press(page, "Save")
    press(statement(page, "car"), "Delete")
    expect(statement(page, "car")).to_have_count(0)
    with page.expect_navigation():
        page.keyboard.press("Control+z")
    press(statement(page, "zorblax"), "Forget…")
    expect(page.locator(".quotes q")).to_have_text(["Owns a zorblax."])
    press(page, "Forget for good")
    assert page.reload().request.method == "GET"
    expect(page.get_by_role("status")).to_contain_text("removed 1 statement,")
    assert traces("zorblax", drive) == []
    assert states(alice) == [
        ("Rows.", "chat/2", False),
        ("Owns a kayak.", "chat/1", True),
        ("Owns a tandem.", "web page", True),
        ("Owns a car.", "chat/1", False),
    ]


def test_an_edit_keeps_an_agents_new_line_and_confirms_only_the_changed_word(editing, alice):
    alice.append(PATH, "Meanwhile.", source="chat/2")
    editing.get_by_role("button", name="Save").dblclick(delay=60)
    expect(said(editing)).to_contain_text("Saved")
    wanted = [(f"Owns thing {number}.", "chat/1", False) for number in range(40)] + [("Meanwhile.", "chat/2", False)]
    wanted[3] = ("Owns zorblax 3.", "web page", True)
    assert states(alice) == wanted
    press(editing, "Edit")
    assert "`@" not in editing.get_by_label("The note").input_value()
    expect(editing.get_by_text("had not saved")).to_have_count(0)
    retype(editing, "- Owns thing 7.\n", "")
    editing.get_by_text("Properties").click()
    editing.get_by_label("Properties").fill("source: chat/1\ntags: [boats")
    press(editing, "Save")
    expect(editing.get_by_role("alert")).to_contain_text("Not saved")
    editing.get_by_label("Properties").fill("source: chat/1\ntags: [boats]")
    press(editing, "Save")
    assert (states(alice), alice.read(PATH).tags) == (wanted[:7] + wanted[8:], ("boats",))


@pytest.mark.parametrize(("choice", "left"), [(None, ["canoe", "zorblax"]), ("Keep yours", ["zorblax"])])
def test_changes_to_the_same_line_are_shown_and_a_second_save_loses_neither(editing, alice, choice, left):
    alice.edit(PATH, "thing 3.", "canoe 3.", source="chat/2")
    alice.append(PATH, "Meanwhile.")
    press(editing, "Save")
    expect(editing.get_by_role("alert")).to_be_in_viewport()
    expect(editing.locator(".overlap mark")).to_have_text(["zorblax", "canoe"])
    if choice:
        editing.get_by_label(choice).check()
    press(editing, "Save")
    body = alice.read(PATH).body
    assert [word for word in ("canoe", "zorblax", "Meanwhile") if word in body] == [*left, "Meanwhile"]


def test_back_into_the_editor_and_save_undoes_nothing_that_came_between(editing, alice):
    press(editing, "Save")
    alice.append(PATH, "Meanwhile.")
    alice.forget(PATH, line=4)
    wanted = states(alice)
    editing.go_back()
    press(editing, "Save")
    assert states(alice) == wanted and "thing 0." not in alice.read(PATH).body


def test_words_typed_into_a_vault_note_leave_its_properties_alone(page, drive, alice):
    header = "---\nsource: https://example.com/book\nupdated: 2020-03-04\nrating: 5\n---\n"
    file = put(drive, PATH, header)
    page.goto(f"/edit?path={PATH}")
    page.get_by_label("The note", exact=True).fill("My thoughts.")
    press(page, "Save")
    assert file.read_text().startswith(header) and states(alice) == [("My thoughts.", "web page", True)]
    alice.forget(source="web page")
    assert file.read_text() == header


def test_typed_text_survives_a_restart_a_lost_sign_in_and_a_closed_page(editing, site, drive, alice):
    site.stop()
    site.start()
    press(editing, "Save")
    press(editing, "Edit")
    retype(editing, "thing 4.", "canoe 4.")
    Tokens(drive).revoke(Tokens(drive).list()[0].id)
    press(editing, "Save")
    editing.get_by_label("Token").fill(Tokens(drive).create("alice").secret)
    press(editing, "Sign in")
    press(editing, "Save")
    press(editing, "Edit")
    retype(editing, "thing 5.", "raft 5.")
    editing.goto("/")
    alice.append(PATH, "Meanwhile.")
    editing.get_by_text("You have text that is not saved").click()
    press(editing, "Go on with it")
    press(editing, "Save")
    assert all(word in alice.read(PATH).body for word in ("zorblax", "canoe", "raft", "Meanwhile"))
    assert editing.evaluate("localStorage.length") == 0


def test_typed_text_survives_its_note_being_deleted_or_merged(editing, drive, alice):
    alice.delete(PATH)
    press(editing, "Save")
    expect(editing.get_by_role("alert")).to_contain_text("was removed")
    press(editing, "Bring it back with my changes")
    assert states(alice)[2:4] == [("Owns thing 2.", "chat/1", False), ("Owns zorblax 3.", "web page", True)]
    coffee(drive)
    editing.goto("/edit?path=alice/c1.md")
    retype(editing, "black", "white")
    topic = topic_of(alice.consolidate())
    press(editing, "Save")
    expect(editing.get_by_role("alert")).to_contain_text("merged")
    assert "white" in editing.get_by_label("The note").input_value() and "black" in alice.read(topic).body


def test_an_edit_follows_its_note_to_a_new_name_and_brings_back_nothing_forgotten(editing, alice):
    alice.move(PATH, "alice/b.md")
    press(editing, "Save")
    assert [(note.path, "zorblax" in note.body) for note in alice.list()] == [("alice/b.md", True)]
    press(editing, "Edit")
    retype(editing, "thing 39.", "thing 39.\n- Rows.")
    alice.forget("alice/b.md")
    press(editing, "Save")
    press(editing, "Bring it back with my changes")
    assert alice.read("alice/b.md").body == "- Rows."


def test_an_edit_neither_opens_a_private_note_to_others_nor_swallows_a_statement(page, drive, alice):
    put(drive, "shared/a.md", "---\nowner: alice\ntags: [mine]\n---\nFirst.\n\nSecond.\n")
    page.goto("/edit?path=shared/a.md")
    retype(page, "First.", "---\ntitle: Pasted\n---\nFirst.")
    press(page, "Save")
    press(statement(page, "First"), "Correct")
    page.get_by_label("The statement").fill("```\nFirst.")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("never closed")
    note = alice.read("shared/a.md")
    assert (note.title, note.tags, note.body) == ("Pasted", ("mine",), "First.\n\nSecond.")
    alice.write(note.path, "All new, with no header.", expect=note.version)
    assert drive.memory("bob").list() == []


def test_a_pass_shows_its_merges_and_is_undone_in_one_notebook(page, drive):
    said_by_alice = coffee(drive)
    coffee(drive, "shared")
    drive.consolidate()
    page.goto("/changes")
    own = page.locator(".pass", has_text="· alice")
    expect(own).to_contain_text("3 notes went into Coffee")
    assert sorted(own.locator("li a").all_inner_texts()) == sorted(said_by_alice)
    press(own, "Undo this pass")
    assert page.reload().request.method == "GET"
    expect(said(page)).to_contain_text("3 notes restored")
    assert [(drive.path / name / "c1.md").exists() for name in ("alice", "shared")] == [True, False]
    assert (own.locator(".badge").inner_text(), own.get_by_role("button").count()) == ("undone", 0)
    press(page.locator(".pass", has_text="· shared"), said_by_alice[0])
    expect(statement(page, "black")).to_contain_text("Merged from shared/c1.md")


def test_restoring_from_a_stale_page_overwrites_nothing_and_history_shows_each_steps_own_change(page, alice):
    alice.write(PATH, "Owns a kayak.\n")
    alice.delete(PATH)
    page.goto("/changes")
    alice.write(PATH, "Owns a canoe.\n")
    press(page, "Restore")
    assert "canoe" in alice.read(PATH).body and has_no_terminal_advice(page)
    expect(page.get_by_role("alert")).to_contain_text("which this would overwrite")
    alice.append(PATH, "Rows.")
    page.goto(f"/history?path={PATH}")
    press(page, "Restore this version")
    press(page, "All versions")
    changes = [
        one.locator("del, ins").evaluate_all("all => all.map(one => one.tagName + ' ' + one.innerText)")
        for one in page.locator(".version").all()
    ]
    assert changes[:3] == [["DEL - Rows."], ["INS - Rows."], ["INS Owns a canoe."]]


def test_old_versions_deleted_notes_and_passes_can_all_be_reached(page, drive, alice, clock):
    for number in range(21):
        alice.append(PATH, f"Entry {number}.")
    for number in range(101):
        stale(drive, f"alice/gone/{number}.md", f"Gone {number}.", more="expires: 2021-01-01\n")
    for number in range(11):
        stale(drive, f"alice/night{number}.md", f"Night {number}.", more="expires: 2021-01-01\n")
        alice.consolidate()
        clock.advance(minutes=1)
    page.goto(f"/history?path={PATH}")
    press(page, "Older")
    expect(page.locator("ins")).to_have_text(["- Entry 0."])
    page.goto("/changes")
    for name in ["Older passes"] * 2 + ["Older deleted notes"] * 5:
        press(page, name)
    expect(page.locator(".pass")).to_contain_text("Removed 102 expired notes")
    expect(page.locator(".pager").last).to_contain_text("101–112 of 112 deleted notes")
    press(page, "See all that it did")
    expect(page.locator(".pager")).to_contain_text("1–20 of 102")


def test_review_shows_all_that_a_correction_changes_and_guards_a_newer_value(page, alice):
    alice.remember("Lives in Lisbon.", key="city", confirmed=True, applies_to="summer")
    alice.remember("Lives in Oslo.", key="city", applies_to="summer", expires="2027-03-01", fields={"floor": 3})
    page.goto("/review")
    expect(page.locator(".sides mark")).to_have_text(["Lisbon", "Oslo"])
    expect(page.locator(".side").last).to_contain_text("Applies to: summer")
    expect(page.locator(".question .notice li")).to_have_text(["floor: 3", "Expires: 2027-03-01"])
    alice.remember("Lives in Graz.", key="city", confirmed=True, applies_to="summer")
    press(page, "Accept")
    expect(page.get_by_role("alert")).to_contain_text("has changed since this was proposed")
    assert has_no_terminal_advice(page)
    press(page, "Back to review")
    expect(page.get_by_role("button", name="Accept")).to_have_count(0)
    assert "Graz" in alice.get("city").body
    page.get_by_text("Use the proposal all the same").click()
    press(page, "Replace the newer value")
    assert "Oslo" in alice.get("city").body
    press(page, "Undo")
    assert "Graz" in alice.get("city").body and len(alice.review()) == 1


def test_a_double_click_answers_one_question_and_a_form_sent_twice_acts_once(page, alice):
    for key in "abc":
        alice.remember(f"Has one {key}.", key=key, confirmed=True)
        alice.remember(f"Has two {key}.", key=key)
    page.goto("/review")
    press(page, "Accept")  # from here on a message stands above, so each question takes the last one's very place
    button = page.get_by_role("button", name="Accept").first
    box, form = button.bounding_box(), button.evaluate("one => Object.fromEntries(new FormData(one.form))")
    with page.expect_navigation():
        page.mouse.click(box["x"] + 9, box["y"] + 9)
    page.wait_for_load_state()
    assert button.bounding_box() == box
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.request.post("/accept", form=form).ok
    page.reload()
    assert len(alice.review()) == 1


def test_a_conflict_is_asked_in_plain_words_with_its_difference_marked(page, drive, alice):
    loose(drive, "alice/x.md", "The team has 12 people.", day="2026-12-01")
    loose(drive, "alice/y.md", "The team has 14 people.", day="2026-12-10")
    put(drive, "alice/z.md", "<<<<<<< ours\nRows on Sunday.\n=======\nRows on Monday.\n>>>>>>> theirs\n")
    alice.consolidate()
    page.goto("/review")
    assert sorted(page.locator("mark").all_inner_texts()) == ["12", "14", "Monday", "Sunday"]
    expect(page.locator(".question", has_text="Rows").locator("h2")).to_contain_text("changed in two places at once")
    press(page.locator(".question", has_text="different numbers"), "The newer replaces the older")
    assert alice.read("alice/x.md").replaced_by == "alice/y.md"


def test_a_person_exports_forgets_a_source_and_everything_and_imports(page, drive, alice, tmp_path):
    alice.remember("Owns a kayak.", source="chat/1")
    alice.remember("Owns a zorblax.", source="chat/2#4")
    page.goto("/export")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download a zip").press("Enter")
    assert download.value.suggested_filename == "alice-2026-12-20.zip"
    assert len([name for name in zipfile.ZipFile(download.value.path()).namelist() if name.endswith(".md")]) == 2
    press(page, "Choose what to forget…")
    page.get_by_label("Source").fill("chat/2")
    press(page, "Show what would go")
    expect(page.locator(".quotes q")).to_have_text(["Owns a zorblax."])
    alice.remember("Owns a bike.", source="chat/2#9")
    press(page, "Forget for good")
    expect(page.get_by_role("alert")).to_contain_text("Nothing is forgotten yet")
    press(page, "Forget for good")
    assert [note.body for note in alice.list()] == ["Owns a kayak."] and traces("zorblax", drive) == []

    page.goto("/export")
    page.get_by_label("File", exact=True).set_input_files(put(tmp_path, "mine.csv", "text\nRows on Sundays.\n"))
    page.get_by_label("Notes:").check()
    press(page, "Import")
    expect(said(page)).to_have_text("Imported 1 note.")
    page.goto("/forget")
    press(page, "Forget everything…")
    assert sorted(page.locator(".quotes q").all_inner_texts()) == ["Owns a kayak.", "Rows on Sundays."]
    page.get_by_label("I understand").check()
    press(page, "Forget for good")
    assert alice.list() == []

    sign_in(page, Tokens(drive).create("bob").secret)
    page.goto("/export")
    chat = put(tmp_path, "chat.json", '[{"role": "user", "content": "I keep bees."}]')
    page.get_by_label("File", exact=True).set_input_files(chat)
    page.get_by_label("Chats:").check()
    press(page, "Import")
    assert "bees" in drive.memory("bob").search("bees").hits[0].text
    press(page, "Undo")
    assert drive.memory("bob").list() == []
