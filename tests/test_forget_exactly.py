"""`forget` removes every trace of what it names, and nothing else."""

import shutil

import httpx2
import pytest

from notebook_memory import Drive, NotFound
from notebook_memory.exchange import export, import_file
from tests.support import coffee, files, git, loose, needs, put, retype, run, run_json, serving, texts, topic_of, traces

CLIPPED = "---\nsource: https://example.org/otters\nconfirmed: true\nupdated: 2020-01-01\n---\n"
COFFEE = ["Drinks her coffee black.", "Buys light-roast coffee beans.", "Grinds her coffee with a zorblax mill."]
BODIES = {
    "paragraphs": "Otters live in rivers.\n\nThey eat mussels every day.\n\nThey sleep in holts.\n",
    "one paragraph": "Otters live in rivers.\nThey eat mussels every day.\n",
    "bullets": "- Otters live in rivers.\n- They eat mussels every day.\n- They sleep in holts.\n",
    "nested": "- Otters live in rivers.\n- They eat:\n  - mussels\n  - fish\n",
    "heading": "# Otters\n\nOtters live in rivers.\n\n## About mussels\n\nThey eat them.\n",
    "table": "Otters live in rivers.\n\n| food | share |\n|---|---|\n| mussels | 40 |\n| fish | 60 |\n",
    "code": "Otters live in rivers.\n\n```sh\nfeed mussels\nsleep 1\n```\n",
    "block id": "Otters live in rivers.\n\nThey eat mussels every day. ^food\n",
}


def line_of(memory, path, words):
    return next(number for number, line in enumerate(memory.read(path).text.split("\n"), 1) if words in line)


def forget_line(memory, path, words, **options):
    return memory.forget(path, line=line_of(memory, path, words), **options)


def log(*sources):
    return "".join(f"- Took insulin. `@2026-11-0{day} confirmed {one}`\n" for day, one in enumerate(sources, 1))


def doses(memory, path):
    return [one for one in memory.why(path) if "insulin" in one.text]


def origins(memory, path):
    return [(one.text, one.source, one.confirmed) for one in memory.why(path)]


def versions(memory, path):
    return [memory.read(one.path, version=one.version).text for one in memory.history(path) if one.version]


# It takes no more than it names


@pytest.mark.parametrize("path", ["alice/log.md", "shared/log.md"])
@pytest.mark.parametrize("gone", [0, 1, 2])
def test_of_three_equal_lines_only_the_named_one_goes(drive, alice, path, gone):
    sources = ["mondaychat", "tuesdaychat", "fridaychat"]
    for source in sources:
        put(drive, path, log(*sources[: sources.index(source) + 1]))
        drive.sync()
    assert alice.forget(path, line=doses(alice, path)[gone].line).statements == 1
    forgotten = sources.pop(gone)
    assert [one.source for one in doses(alice, path)] == sources
    assert any(text.count("Took insulin.") == 1 for text in versions(alice, path))
    assert traces(forgotten, drive) == []


@pytest.mark.parametrize("syncs", [True, False])
@pytest.mark.parametrize(
    "day", ["## {}\n- Took insulin.\n", "\n{}:\n\nTook insulin.\n", "\n## {}\r\nTook insulin.\r\n"], ids=repr
)
def test_equal_lines_typed_by_hand_stay_with_their_history(drive, alice, day, syncs):
    days = [day.format(name) for name in ("Monday", "Tuesday", "Friday")]
    put(drive, "alice/log.md", days[0])
    drive.sync()
    put(drive, "alice/log.md", "".join(days))
    if syncs:
        drive.sync()
    alice.forget("alice/log.md", line=doses(alice, "alice/log.md")[1].line)
    assert alice.read("alice/log.md").text.count("insulin") == 2
    assert "insulin" in versions(alice, "alice/log.md")[-1]


def test_an_appended_line_goes_alone_among_equal_ones(alice, clock):
    for _ in range(3):
        alice.append("alice/log.md", "Took insulin.", source="pump")
        clock.advance(days=1)
    forget_line(alice, "alice/log.md", "@2026-12-21")
    assert [one.updated.day for one in alice.why("alice/log.md")] == [20, 22]
    assert not any("2026-12-21" in text for text in versions(alice, "alice/log.md"))


def test_one_row_of_a_table_goes_alone(drive, alice):
    table = "| day | dose |\n|---|---|\n| Monday | insulin |\n| Tuesday | zorblax |\n| Friday | insulin |\n"
    put(drive, "alice/log.md", table)
    drive.sync()
    alice.forget("alice/log.md", line=4)
    assert alice.read("alice/log.md").text == table.replace("| Tuesday | zorblax |\n", "")
    assert traces("zorblax", drive) == []


@pytest.mark.parametrize("by", ["path", "source"])
def test_an_equal_fact_about_another_person_stays(drive, alice, clock, by):
    alice.append("alice/people/bob.md", "Allergic to peanuts.", source="chat/1")
    carol = alice.append("alice/people/carol.md", "Allergic to peanuts.", source="chat/2")
    clock.advance(days=31)
    drive.consolidate()
    alice.forget(**{by: "alice/people/bob.md" if by == "path" else "chat/1"})
    assert (alice.read(carol.path).text, versions(alice, carol.path)) == (carol.text, [carol.text])


@pytest.mark.parametrize("syncs", [True, False])
@pytest.mark.parametrize("gone", ["new", "old"])
def test_a_similar_note_that_was_deleted_in_the_same_sync_keeps_its_history(drive, alice, gone, syncs):
    form = "# Visit\n\n- Checked blood pressure.\n- Checked weight.\n- Booked a follow-up.\n- {}\n"
    put(drive, "alice/old.md", form.format("Bob takes quuxol."))
    drive.sync()
    (drive.path / "alice/old.md").unlink()
    put(drive, "alice/new.md", form.format("Carol takes zorblax."))
    if syncs:
        drive.sync()
    alice.forget(f"alice/{gone}.md")
    drive.sync()
    if gone == "new":
        assert alice.restore("alice/old.md").text == form.format("Bob takes quuxol.")
    else:
        assert versions(alice, "alice/new.md") == [form.format("Carol takes zorblax.")]


def test_a_copy_made_by_hand_stays_and_is_named(drive, alice):
    for name in ("bob", "carol"):
        put(drive, f"alice/{name}.md", "- Allergic to peanuts.\n")
        drive.sync()
    assert alice.forget("alice/bob.md").resembling == ["alice/carol.md:1"]
    assert versions(alice, "alice/carol.md") == ["- Allergic to peanuts.\n"]


def test_another_file_of_the_same_name_still_imports(alice, tmp_path):
    first = put(tmp_path, "p1/CLAUDE.md", "- Deploy with zorblax.\n- Use tabs in Makefiles.\n")
    second = put(tmp_path, "p2/CLAUDE.md", "- Test with pytest.\n- Format with ruff.\n")
    import_file(alice, first)
    hit = alice.search("zorblax").hits[0]
    alice.forget(hit.path, line=hit.line)
    assert len(import_file(alice, second).added) == 2


def test_a_file_imports_what_is_new_but_not_its_forgotten_bullet(drive, alice, tmp_path):
    file = put(tmp_path, "p1/CLAUDE.md", "- Deploy with zorblax.\n- Use tabs in Makefiles.\n")
    import_file(alice, file)
    alice.forget(alice.search("zorblax").hits[0].path)
    file.write_text("- Format with ruff.\n" + file.read_text())
    report = import_file(alice, file)
    assert (len(report.added), report.forgotten, traces("zorblax", drive)) == (1, 1, [])


def test_an_import_that_was_undone_imports_again(alice, tmp_path):
    file = put(tmp_path, "CLAUDE.md", "- Test with pytest.\n- Format with ruff.\n")
    alice.undo(import_file(alice, file).run)
    assert len(import_file(alice, file).added) == 2


@pytest.mark.parametrize("word", ["black", "beans", "zorblax"])
def test_a_report_keeps_the_merge_that_lost_a_statement(drive, alice, word):
    coffee(drive)
    for number, text in enumerate(["Runs ten kilometres on Sundays.", "Runs in trail running shoes."], 1):
        loose(drive, f"alice/r{number}.md", text, f"run/{number}")
    merged = drive.consolidate()
    (before,) = alice.runs()
    forget_line(alice, alice.search(word).hits[0].path, word)
    (after,) = alice.runs()
    assert (after.id, after.changes) == (merged.id, before.changes)
    assert alice.read("alice/c2.md" if word == "black" else "alice/c1.md").path.removeprefix("alice/") in after.text
    assert traces(word, drive) == []


@pytest.mark.parametrize("gone", [0, 1, 2])
def test_a_pass_can_be_undone_after_one_of_its_statements_is_forgotten(drive, alice, clock, gone):
    notes = [alice.remember(text, source=f"chat/{number}") for number, text in enumerate(COFFEE)]
    clock.advance(days=40)
    forget_line(alice, topic_of(drive.consolidate()), notes.pop(gone).body)
    assert alice.undo().skipped == []
    left = {note.path: note.text for note in alice.list() if not note.path.endswith("MEMORY.md")}
    assert left == {note.path: note.text for note in notes}


@pytest.mark.parametrize("by", ["line", "source"])
def test_a_topics_header_does_not_keep_the_forgotten_source_and_state(drive, alice, clock, by):
    coffee(drive)
    topic = topic_of(drive.consolidate())
    alice.append(topic, "Takes pills.", source="quuxol")
    first = alice.remember("Likes her coffee beans from Kenya.", source="quuxol", confirmed=True)
    clock.advance(days=40)
    drive.consolidate()
    assert alice.read(first.path).path == topic
    if by == "line":
        for words in ("Takes pills.", "Likes her coffee"):
            forget_line(alice, topic, words)
    else:
        alice.forget(source="quuxol")
    assert (alice.read(topic).confirmed, traces("quuxol", drive)) == (True, [])


def test_a_header_does_not_keep_the_source_of_its_forgotten_first_statement(drive, alice):
    note = alice.remember("Takes pills.", source="zorblax", confirmed=True)
    alice.append(note.path, "Likes jazz.", source="chat/2")
    forget_line(alice, note.path, "Takes pills.")
    (left,) = alice.list()
    assert (left.confirmed, origins(alice, left.path)) == (False, [("Likes jazz.", "chat/2", False)])
    assert traces("zorblax", drive) == []


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_forgetting_the_source_of_an_edit_takes_back_only_the_edit(drive, alice, body):
    put(drive, "alice/otters.md", CLIPPED + body)
    before = origins(alice, "alice/otters.md")
    alice.edit("alice/otters.md", "mussels", "zorblax", source="chat/9")
    alice.forget(source="chat/9")
    assert (alice.read("alice/otters.md").body, origins(alice, "alice/otters.md")) == (body.strip(), before)
    assert traces("zorblax", drive) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_edit_is_taken_back_to_the_byte(drive, alice, encoding):
    saved = (CLIPPED + BODIES["paragraphs"]).replace("\n", "\r\n").encode(encoding)
    put(drive, "alice/otters.md", saved)
    alice.edit("alice/otters.md", "mussels", "zorblax", source="chat/9")
    alice.forget(source="chat/9")
    assert files(drive)["alice/otters.md"].replace(b"owner: alice\r\n", b"") == saved


@pytest.mark.parametrize("then", ["move", "rename", "edit nearby", "type nearby", "restore"])
def test_an_edit_is_taken_back_after_other_changes(drive, alice, then):
    path = "alice/otters.md"
    put(drive, path, CLIPPED + BODIES["paragraphs"])
    alice.edit(path, "mussels", "zorblax", source="chat/9")
    if then == "move":
        path = alice.move(path, "alice/zoo/otters.md").path
    elif then == "rename":
        (drive.path / path).rename(drive.path / "alice/lutra.md")
        path = "alice/lutra.md"
    elif then == "edit nearby":
        alice.edit(path, "holts", "dens", source="chat/10")
    elif then == "type nearby":
        retype(drive, path, "holts", "dens")
    else:
        alice.restore(alice.delete(path).path)
    alice.forget(source="chat/9")
    assert origins(alice, path)[1] == ("They eat mussels every day.", "https://example.org/otters", True)
    assert (len(alice.why(path)), traces("zorblax", drive)) == (3, [])


def test_an_edit_of_a_remembered_fact_is_taken_back(drive, alice):
    note = alice.remember("Eats mussels on Fridays.", source="chat/1", confirmed=True)
    alice.edit(note.path, "mussels", "zorblax", source="chat/9")
    alice.forget(source="chat/9")
    assert origins(alice, note.path) == [("Eats mussels on Fridays.", "chat/1", True)]
    assert traces("zorblax", drive) == []


def test_an_edit_is_taken_back_out_of_a_topic(drive, alice, clock):
    said = coffee(drive)
    alice.edit("alice/c1.md", "black", "with quuxol", source="chat/9")
    clock.advance(days=40)
    topic_of(drive.consolidate())
    alice.forget(source="chat/9")
    assert (said[0] in texts(alice.search("coffee")), traces("quuxol", drive)) == (True, [])


def test_a_later_edit_does_not_save_the_words_of_a_forgotten_one(drive, alice):
    put(drive, "alice/otters.md", CLIPPED + BODIES["paragraphs"])
    alice.edit("alice/otters.md", "mussels", "zorblax", source="chat/9")
    alice.edit("alice/otters.md", "every day", "at night", source="chat/10")
    alice.forget(source="chat/9")
    assert ("They eat mussels" in alice.read("alice/otters.md").body, traces("zorblax", drive)) == (True, [])


def test_a_fact_with_a_second_source_stays_with_that_source(drive, alice):
    for source in ("zorblax", "chat/2"):
        alice.remember("Plays the oboe.", source=source)
    alice.forget(source="zorblax")
    assert origins(alice, alice.search("oboe").hits[0].path) == [("Plays the oboe.", "chat/2", False)]
    assert traces("zorblax", drive) == []


def test_one_scope_of_a_key_goes_alone(drive, alice):
    for scope, command in (("web", "zorblax one"), ("web", "zorblax two"), ("api", "pytest")):
        alice.remember(command, key="test-command", applies_to=scope)
    alice.forget(key="test-command", applies_to="web")
    assert (alice.get("test-command", applies_to="api").body, traces("zorblax", drive)) == ("pytest", [])


def test_a_line_typed_where_another_was_deleted_earlier_is_not_its_rewording(drive, alice):
    for middle in ("- Owes Bob money.\n", "", "- Takes zorblax.\n"):
        put(drive, "alice/me.md", f"- Likes jazz.\n{middle}- Plays the oboe.\n")
        drive.sync()
    forget_line(alice, "alice/me.md", "zorblax")
    assert "Owes Bob money." in versions(alice, "alice/me.md")[-1]


# It takes all that it names


@pytest.mark.parametrize("how", ["edit", "write", "hand", "hand and sync"])
@pytest.mark.parametrize(
    "layout", ["- Likes jazz.\n- {}\n- Plays oboe.\n", "# Me\r\n\r\nLikes jazz.\r\n\r\n{}\r\n"], ids=["list", "prose"]
)
def test_an_earlier_wording_goes_with_its_line(drive, alice, how, layout):
    old, new = "Was treated for a fever in May.", "Was ill in May."
    put(drive, "alice/me.md", layout.format(old))
    drive.sync()
    note = alice.read("alice/me.md")
    if how == "edit":
        alice.edit(note.path, old, new)
    elif how == "write":
        alice.write(note.path, note.text.replace(old, new), expect=note.version)
    else:
        retype(drive, note.path, old, new)
    if how == "hand and sync":
        drive.sync()
    assert {quote.text for quote in forget_line(alice, note.path, new, dry_run=True).quotes} == {old, new}
    forget_line(alice, note.path, new)
    assert traces("fever", drive) == []
    assert all("Likes jazz." in text for text in versions(alice, note.path))


@pytest.mark.parametrize(
    "retyped",
    [
        "- Likes folk.\n- Was ill in May.\n- Plays oboe.\n",
        "- Likes jazz.\n- Has a cat.\n- Was ill in May.\n- Plays oboe.\n",
        "- Likes jazz.\n- Plays oboe.\n- Was ill in May.\n",
    ],
    ids=["with its neighbour", "below a new line", "and moved"],
)
def test_a_wording_from_before_a_larger_edit_goes_or_is_reported(drive, alice, retyped):
    for text in ("- Likes jazz.\n- Was treated for a fever in May.\n- Plays oboe.\n", retyped):
        put(drive, "alice/me.md", text)
        drive.sync()
    report = forget_line(alice, "alice/me.md", "May")
    assert traces("fever", drive) == [] or any("alice/me.md" in line for line in report.out_of_reach)
    assert "Likes jazz." in versions(alice, "alice/me.md")[-1]


def test_a_line_of_a_note_that_moved_to_a_shared_notebook_names_the_history_left_at_home(drive, alice):
    alice.write("alice/me.md", "- Likes jazz.\n- Takes zorblax.\n")
    alice.move("alice/me.md", "shared/me.md")
    report = forget_line(alice, "shared/me.md", "zorblax")
    assert traces("zorblax", drive) == [] or len(report.out_of_reach) > len(alice.forget(key="none").out_of_reach)


def test_an_earlier_wording_goes_from_a_table_row(drive, alice):
    alice.write("alice/me.md", "| month | health |\n|---|---|\n| April | fine |\n| May | fever |\n")
    alice.edit("alice/me.md", "fever", "ill")
    forget_line(alice, "alice/me.md", "May")
    assert ("April" in alice.read("alice/me.md").body, traces("fever", drive)) == (True, [])


def test_an_earlier_wording_goes_after_a_move_and_an_undo(drive, alice):
    alice.write("alice/me.md", "- Likes jazz.\n- Was ill in May.\n")
    alice.edit("alice/me.md", "ill", "treated for a fever")
    alice.undo(alice.history("alice/me.md")[0].commit)
    alice.move("alice/me.md", "alice/health.md")
    forget_line(alice, "alice/health.md", "May")
    assert traces("fever", drive) == []


@pytest.mark.parametrize("how", ["edit", "hand"])
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_source_takes_its_reworded_statement_out_of_a_topic(drive, alice, clock, how, when):
    for number, text in enumerate(["Drinks her coffee black.", "Buys light-roast coffee beans."]):
        alice.remember(text, source=f"chat/{number}")
    path = alice.remember("Grinds her coffee with a zorblax mill.", source="chat/9").path
    if when == "after":
        clock.advance(days=40)
        path = topic_of(drive.consolidate())
    if how == "edit":
        alice.edit(path, "Grinds her coffee with", "Makes her coffee in", source="chat/10")
    else:
        retype(drive, path, "Grinds her coffee with", "Makes her coffee in")
    drive.sync()
    clock.advance(days=40)
    drive.consolidate()
    assert alice.read(alice.search("zorblax").hits[0].path).merged_from
    alice.forget(source="chat/9")
    assert (len(alice.search("coffee").hits), traces("zorblax", drive)) == (2, [])


@pytest.mark.parametrize("folder", [".trash", "archive"])
@pytest.mark.parametrize("syncs", [True, False])
def test_a_hidden_note_of_the_source_is_reported(drive, alice, folder, syncs):
    note = alice.remember("Takes zorblax.", source="chat/9")
    put(drive, f"alice/{folder}/pills.md", note.text)
    (drive.path / note.path).unlink()
    put(drive, "alice/.notebookignore", "archive/\n")
    if syncs:
        drive.sync()
    assert any(f"{folder}/pills.md" in line for line in alice.forget(source="chat/9").out_of_reach)
    assert traces("zorblax", drive) == [str(drive.path / f"alice/{folder}/pills.md")]


def test_a_folder_that_was_ignored_since_is_reported_and_its_history_goes(drive, alice):
    alice.append("alice/archive/pills.md", "Takes zorblax.", source="chat/9")
    put(drive, ".notebookignore", "archive/\n")
    assert any("archive/pills.md" in line for line in alice.forget(source="chat/9").out_of_reach)
    assert traces("zorblax", drive) == [str(drive.path / "alice/archive/pills.md")]


@pytest.mark.parametrize("by", ["path", "line", "source", "key"])
@pytest.mark.parametrize("first", ["sync", "remember"])
def test_another_machines_compacted_history_does_not_bring_it_back(drive, alice, new_cache, tmp_path, by, first):
    alice.write("alice/me.md", "---\nkey: pills\n---\nTakes zorblax.\n", source="chat/9")
    alice.append("alice/me.md", "Likes jazz.", source="chat/1")
    laptop = shutil.copytree(drive.path, tmp_path / "laptop")
    requests = {
        "path": {"path": "alice/me.md"},
        "line": {"path": "alice/me.md", "line": line_of(alice, "alice/me.md", "zorblax")},
        "source": {"source": "chat/9"},
        "key": {"key": "pills"},
    }
    new_cache()
    there = Drive(laptop).memory("alice")
    for number in range(17):
        there.append("alice/walks.md", f"Walked {number} miles.")
    there.sync()
    assert len(files(laptop / "alice/.notebook/history", state=True)) < 17
    new_cache()
    here = Drive(drive.path).memory("alice")
    here.forget(**requests[by])
    shutil.copytree(laptop / "alice/.notebook/history", drive.path / "alice/.notebook/history", dirs_exist_ok=True)
    shutil.copy(laptop / "alice/walks.md", drive.path / "alice")
    assert not any("zorblax" in here.read(one.path, version=one.version).text for one in here.deleted())
    if first == "remember":
        here.remember("Plays the oboe.")
    here.sync()
    assert traces("zorblax", drive) == []
    assert len(versions(here, "alice/walks.md")) == 17


@pytest.mark.parametrize("by", ["source", "line", "path"])
def test_a_version_that_only_the_other_machine_had_does_not_bring_it_back(drive, alice, new_cache, tmp_path, clock, by):
    alice.append("alice/me.md", "Likes jazz.", source="chat/1")
    alice.append("alice/me.md", "Takes zorblax.", source="chat/9")
    laptop = shutil.copytree(drive.path, tmp_path / "laptop")
    new_cache()
    Drive(laptop, clock=clock).memory("alice").append("alice/me.md", "Plays the oboe.", source="chat/2")
    new_cache()
    here = Drive(drive.path, clock=clock).memory("alice")
    if by == "line":
        forget_line(here, "alice/me.md", "zorblax")
    else:
        here.forget(**{by: "chat/9" if by == "source" else "alice/me.md"})
    shutil.copytree(laptop / "alice/.notebook/history", drive.path / "alice/.notebook/history", dirs_exist_ok=True)
    here.sync()
    assert traces("zorblax", drive) == []


@needs("git")
@pytest.mark.parametrize("by", ["path", "source"])
@pytest.mark.parametrize("clone_has_seen", ["the same version", "an earlier version"])
def test_a_git_clone_drops_its_history_of_what_was_forgotten(
    drive, alice, new_cache, tmp_path, clock, by, clone_has_seen
):
    note = alice.remember("Takes zorblax.", source="chat/9")
    alice.remember("Likes jazz.", source="chat/1")
    git(drive.path, "init")
    git(drive.path, "add", ".")
    git(drive.path, "commit", "-m", "Start")
    git(tmp_path, "clone", drive.path, "clone")
    new_cache()
    Drive(tmp_path / "clone", clock=clock).sync()
    new_cache()
    here = Drive(drive.path, clock=clock).memory("alice")
    if clone_has_seen == "an earlier version":
        here.pin(note.path)
    here.forget(**{by: getattr(note, by)})
    git(drive.path, "add", ".")
    git(drive.path, "commit", "-m", "Forget")
    new_cache()
    clock.advance(hours=1)
    there = Drive(tmp_path / "clone", clock=clock).memory("alice")
    there.sync()
    git(tmp_path / "clone", "pull")
    there.sync()
    assert (there.deleted(), traces("zorblax", tmp_path / "clone/alice")) == ([], [])


@needs("git")
def test_a_fresh_git_clone_does_not_import_what_was_forgotten(drive, alice, new_cache, tmp_path):
    alice.remember("Takes zorblax.", source="chat/9")
    export(alice, tmp_path / "old.zip")
    alice.forget(source="chat/9")
    git(drive.path, "init")
    git(drive.path, "add", ".")
    git(drive.path, "commit", "-m", "Start")
    git(tmp_path, "clone", drive.path, "clone")
    new_cache()
    import_file(Drive(tmp_path / "clone").memory("alice"), tmp_path / "old.zip")
    assert traces("zorblax", tmp_path / "clone/alice") == []


@pytest.mark.parametrize("name", ["old.zip", "old.jsonl"])
@pytest.mark.parametrize("what", ["note", "line", "edited note", "moved note", "never synced", "everything"])
def test_an_old_export_does_not_bring_back_text_without_a_source(drive, alice, tmp_path, name, what):
    path = "alice/me.md"
    put(drive, path, "- Likes jazz.\n- Takes zorblax.\n")
    if what != "never synced":
        drive.sync()
    export(alice, tmp_path / name)
    if what == "edited note":
        alice.edit(path, "jazz", "folk")
    if what == "moved note":
        path = alice.move(path, "alice/health.md").path
    if what == "everything":
        alice.forget(everything=True)
    else:
        alice.forget(path, line=2 if what == "line" else None)
    import_file(alice, tmp_path / name)
    assert traces("zorblax", drive) == []


@pytest.mark.parametrize("by", ["line", "original"])
def test_an_export_from_before_a_merge_does_not_bring_it_back(drive, alice, tmp_path, by):
    coffee(drive)
    export(alice, tmp_path / "old.zip")
    topic = topic_of(drive.consolidate())
    if by == "line":
        forget_line(alice, topic, "Grinds")
    else:
        alice.forget("alice/c3.md")
    import_file(alice, tmp_path / "old.zip")
    assert traces("zorblax", drive) == []


def test_an_old_export_still_brings_back_what_was_only_lost(drive, alice, tmp_path):
    gone, lost = (alice.remember(text, source="chat/1") for text in ("Takes zorblax.", "Likes jazz."))
    export(alice, tmp_path / "old.zip")
    alice.forget(gone.path)
    (drive.path / lost.path).unlink()
    shutil.rmtree(drive.path / "alice/.notebook/history")
    import_file(alice, tmp_path / "old.zip")
    assert [note.text for note in alice.list()] == [lost.text]


def test_what_was_forgotten_can_be_remembered_anew(drive, alice):
    for _ in range(2):
        put(drive, "alice/me.md", "Takes zorblax.\n")
        drive.sync()
        assert versions(alice, "alice/me.md") == ["Takes zorblax.\n"]
        alice.forget("alice/me.md")


@pytest.mark.parametrize("how", ["delete", "edit", "hand"])
def test_a_deleted_line_does_not_follow_its_topic_to_a_shared_notebook(drive, alice, clock, how):
    for text in ("Drinks her coffee black.", "Buys light-roast coffee beans.", "Takes zorblax with her coffee."):
        alice.remember(text, source="chat/1")
    clock.advance(days=40)
    topic = topic_of(drive.consolidate())
    number = line_of(alice, topic, "Takes zorblax")
    line = alice.read(topic).text.split("\n")[number - 1] + "\n"
    if how == "delete":
        alice.delete(topic, line=number)
    elif how == "edit":
        alice.edit(topic, line, "")
    else:
        retype(drive, topic, line, "")
    alice.move(topic, "shared/coffee.md")
    assert [place for place in traces("zorblax", drive) if "/drive/shared/" in place] == []


# Corrections in review


@pytest.fixture
def proposal(alice):
    alice.remember("Takes aspirin.", key="medicine", confirmed=True, source="chat/1")
    alice.remember("Takes zorblax.", key="medicine", source="chat/9")
    return alice.review()[0].id


def test_a_rejected_correction_is_listed_apart(alice, proposal):
    assert alice.review(rejected=True) == []
    alice.reject(proposal)
    assert [(item.id, item.text.strip()) for item in alice.review(rejected=True)] == [(proposal, "Takes zorblax.")]
    assert alice.review() == []


def test_an_accepted_correction_is_not_listed_as_rejected(alice, proposal):
    alice.accept(proposal)
    assert alice.review(rejected=True) == []


@pytest.mark.parametrize("rejects", [True, False])
@pytest.mark.parametrize("by", ["item", "source"])
def test_a_correction_is_forgotten_without_its_note(drive, alice, proposal, rejects, by):
    note = alice.get("medicine")
    if rejects:
        alice.reject(proposal)
    request = {by: proposal if by == "item" else "chat/9"}
    assert [quote.text for quote in alice.forget(dry_run=True, **request).quotes] == ["Takes zorblax."]
    alice.forget(**request)
    assert (traces("zorblax", drive), alice.review(), alice.review(rejected=True)) == ([], [], [])
    assert versions(alice, note.path) == [note.text]


def test_forgetting_one_correction_leaves_the_others(alice, proposal):
    alice.remember("Takes quuxol.", key="medicine", source="chat/9")
    for item in alice.review():
        alice.reject(item.id)
    alice.forget(item=proposal)
    assert [item.text.strip() for item in alice.review(rejected=True)] == ["Takes quuxol."]


def test_nobody_else_sees_or_forgets_a_rejected_correction(drive, alice, proposal):
    alice.reject(proposal)
    bob = drive.memory("bob")
    assert bob.review(rejected=True) == []
    with pytest.raises(NotFound):
        bob.forget(item=proposal)


def test_the_command_line_lists_and_forgets_a_rejected_correction(drive, alice, proposal):
    alice.reject(proposal)
    assert proposal in run("review", "--rejected", drive=drive, owner="alice").stdout
    run("forget", "--item", proposal, drive=drive, owner="alice")
    assert traces("zorblax", drive) == []


# The preview


@pytest.fixture
def fever(alice):
    """Returns the line of a reworded statement that another note resembles."""
    alice.write("alice/me.md", "- Likes jazz.\n- Was treated for a fever in May.\n", source="chat/1")
    alice.edit("alice/me.md", "treated for a fever", "ill at home", source="chat/1")
    alice.append("alice/bob.md", "Was ill at home in June.", source="chat/2")
    return line_of(alice, "alice/me.md", "May")


def test_the_preview_quotes_what_goes_and_names_what_resembles_it(drive, alice, fever):
    before = files(drive, state=True)
    preview = alice.forget("alice/me.md", line=fever, dry_run=True)
    assert {(quote.path, quote.line, quote.text) for quote in preview.quotes} == {
        ("alice/me.md", fever, "Was ill at home in May."),
        ("alice/me.md", None, "Was treated for a fever in May."),
    }
    assert preview.resembling == [f"alice/bob.md:{line_of(alice, 'alice/bob.md', 'June')}"]
    assert files(drive, state=True) == before


def test_the_preview_tells_equal_lines_apart(drive, alice):
    put(drive, "alice/log.md", log("chat/1", "chat/2", "chat/1"))
    preview = alice.forget(source="chat/1", dry_run=True)
    assert ([quote.line for quote in preview.quotes], preview.resembling) == (
        [1, 3],
        ["alice/log.md:2"],
    )


def test_the_preview_shows_what_an_edit_goes_back_to(drive, alice):
    put(drive, "alice/otters.md", CLIPPED + BODIES["paragraphs"])
    alice.edit("alice/otters.md", "mussels", "crabs", source="chat/9")
    (quote,) = alice.forget(source="chat/9", dry_run=True).quotes
    assert (quote.text, quote.left) == ("They eat crabs every day.", "They eat mussels every day.")


@pytest.mark.parametrize("what", [{"path": "alice/otters.md"}, {"everything": True}], ids=["path", "everything"])
def test_the_preview_quotes_every_statement_of_a_whole_note(drive, alice, what):
    put(drive, "alice/otters.md", BODIES["code"] + "\n" + BODIES["bullets"])
    quoted = [quote.text for quote in alice.forget(dry_run=True, **what).quotes]
    assert quoted == [one.text for one in alice.why("alice/otters.md")]


def test_a_real_forget_repeats_none_of_the_text(alice, fever):
    assert "fever" not in str(alice.forget("alice/me.md", line=fever))


def test_the_command_line_shows_the_preview(drive, fever):
    arguments = ("forget", "alice/me.md", "--line", fever, "--dry-run")
    shown = run(*arguments, drive=drive, owner="alice").stdout
    assert all(words in shown for words in ("ill at home in May.", "for a fever in May.", "resembles it: alice/bob.md"))
    assert len(run_json(*arguments, drive=drive, owner="alice")["quotes"]) == 2


def test_the_web_page_shows_the_preview(drive, alice, fever):
    form = {"path": "alice/me.md", "line": fever, "version": alice.read("alice/me.md").version}
    with serving("serve", "--drive", drive.path, "--owner", "alice") as url, httpx2.Client() as client:
        client.get(url)
        page = client.get(url.split("/login")[0] + "/forget", params=form).text
    assert all(words in page for words in ("ill at home in May.", "for a fever in May.", "alice/bob.md:"))
    assert "Likes jazz." not in page


def test_a_rename_by_hand_is_no_deletion_and_outlasts_pruning(drive, alice, clock):
    coffee(drive)
    (drive.path / topic_of(drive.consolidate())).rename(drive.path / "alice/mine.md")
    for _ in range(3):
        drive.sync()
        clock.advance(days=400)
    assert alice.deleted() == []
    assert [len(one.origins[0].origins) for one in alice.why("alice/mine.md")] == [1, 1, 1]
    alice.delete("alice/mine.md")
    clock.advance(days=40)
    drive.sync()
    assert [place for place in traces("zorblax", drive) if "history" in place] == []


def test_a_path_that_is_written_again_in_the_instant_of_its_forget_has_a_history(drive, clock):
    now = clock()
    alice = Drive(drive.path, clock=lambda: now).memory("alice")
    alice.forget(alice.write("alice/a.md", "Takes zorblax.").path)
    note = alice.write("alice/a.md", "Likes jazz.")
    assert [one.version for one in alice.history(note.path)] == [note.version]


def test_a_heading_stays_while_another_sources_statement_stands_under_it(drive, alice):
    alice.write("alice/p.md", "## Mum\n\n- Takes senna.\n", source="chat/1")
    alice.edit("alice/p.md", "senna.", "senna.\n\n## Zorblax\n\n- Naps.\n\n## Ivy\n\n- Rows.", source="chat/2")
    alice.append("alice/p.md", "Takes insulin.", source="chat/3")
    assert "Ivy" not in [quote.text for quote in alice.forget(source="chat/2", dry_run=True).quotes]
    report = alice.forget(source="chat/2")
    assert (alice.search("insulin").hits[0].headings, traces("zorblax", drive)) == (("Ivy",), [])
    assert "keeps a heading" in report.out_of_reach[0]


def test_a_tables_head_stays_with_another_sources_row_and_lost_rows_are_counted(alice):
    alice.write("alice/t.md", "| who | drug |\n|---|---|\n| Mum | senna |\n| Dad | zinc |\n", source="chat/1")
    alice.edit("alice/t.md", "zinc |", "zinc |\n| Ivy | insulin |", source="chat/2")
    preview = alice.forget(source="chat/1", dry_run=True)
    assert ([quote.text for quote in preview.quotes], preview.statements) == (["| Mum | senna |", "| Dad | zinc |"], 2)
    alice.forget(source="chat/1")
    (left,) = alice.why("alice/t.md")
    assert (left.text, left.source) == ("| who | drug |\n|---|---|\n| Ivy | insulin |", "chat/2")


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_forget_does_not_make_one_statement_pass_for_a_rewording_of_another(drive, alice, by_hand):
    alice.write("alice/a.md", "- Takes senna daily.\n- Fears zorblax.\n", source="chat/1")
    alice.delete("alice/a.md", line=alice.search("senna").hits[0].line)
    if by_hand:
        put(drive, "alice/a.md", alice.read("alice/a.md").text + "- Takes insulin daily.\n")
        drive.sync()
    else:
        alice.append("alice/a.md", "Takes insulin daily.", source="chat/2")
    forget_line(alice, "alice/a.md", "zorblax")
    alice.forget(source="chat/1")
    assert (texts(alice.search("insulin")), traces("senna", drive)) == (["Takes insulin daily."], [])
