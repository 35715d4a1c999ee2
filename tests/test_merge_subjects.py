"""A merge keeps each statement's subject, scope and origin, and `doctor` finds the merges that did not."""

import re
import shlex
from datetime import timedelta

import pytest

from notebook_memory.changes import saving
from notebook_memory.consolidate import merge
from notebook_memory.consolidate.runs import new_run_id
from notebook_memory.consolidate.stale import Likeness, Mergeable, Stamped
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import Fields
from notebook_memory.notes.stamps import BY_HAND
from notebook_memory.notes.statements import movable_blocks
from notebook_memory.store.commits import Commit, commit
from notebook_memory.store.swaps import Change
from tests.support import coffee, files, loose, put, retype, run, stale, topic_of

STAMP = "`@2020-02-02T00:00:00Z confirmed chat/9`"
PEOPLE = {"people/bob.md": "Allergic to peanuts.", "people/carol.md": "Allergic to shellfish."}


def merged(run):
    return sorted(change.sources for change in run.changes if change.kind == "merge")


def sources(memory, topic):
    blocks = Document(memory.read(topic).text.encode()).statements
    return {block.text: [stamp.source for stamp in block.stamps] for block in blocks}


def by_hand(drive, path, old, new):
    retype(drive, path, old, new)
    drive.sync()


def commit_as(memory, verb, changes, why="nightly pass"):
    """Commit changes that no call makes, in the shape that the first release gave them."""
    view = memory.mount.view("alice", "alice")
    with saving.changing(view):
        commit(view.notebook, Commit(verb, changes, who="alice", at=view.now, why=why, run=new_run_id(view.now)))
        saving.reindex(view, [change.path for change in changes])


def merge_anyway(drive, memory, paths, into=None):
    """Merge notes wherever they are, as the first release did. Returns the topic's path."""
    notes = []
    likeness = Likeness("", frozenset(), Fields(owners=("alice",), confirmed=True))
    for path in paths:
        document = Document((drive.path / "alice" / path).read_bytes())
        header = document.stamp(None, document.fields.updated)
        statements = [Stamped(block.text, block.stamps or (header,)) for block in movable_blocks(document)]
        notes.append(Mergeable(path, document.version, likeness, statements, is_topic=False, origins=1))
    if into:
        topic = merge.extended_topic(into.removeprefix("alice/"), Document((drive.path / into).read_bytes()), notes)
    else:
        topic = merge.new_topic(notes, "Allergies")
    commit_as(memory, "merge", [topic, *(Change(note.path, note.version, None) for note in notes)])
    return f"alice/{topic.path}"


# The subject


def test_notes_at_chosen_paths_stay_for_good(drive, alice, clock):
    for path, text in PEOPLE.items():
        alice.append(f"alice/{path}", text, source="chat/1", confirmed=True)
        alice.append(f"alice/{path}", "Has a dog.", source="chat/1", confirmed=True)
    alice.write("alice/staging/db.md", "The database is safe to drop.", source="chat/2")
    alice.write("alice/prod/db.md", "Never drop the database.", source="chat/2")
    before = files(drive)
    clock.advance(days=400)
    assert (drive.consolidate().changes, files(drive)) == ([], before)


def test_notes_merge_only_within_their_folder_and_the_topic_stays_there(drive, alice):
    for folder in ("people/bob", "people/carol"):
        stale(drive, f"alice/{folder}/nuts-a1234b.md", "Allergic to peanuts.")
        loose(drive, f"alice/{folder}/more.md", "Allergic to shellfish.")
    for folder in ("", "imported/", "facts/"):
        stale(drive, f"alice/{folder}nuts-a1234b.md", "Allergic to peanuts.")
    folders = {change.path.rpartition("/")[0]: len(change.sources) for change in drive.consolidate().changes[:3]}
    assert folders == {"alice/people/bob": 2, "alice/people/carol": 2, "alice/topics": 3}
    assert (drive.consolidate().changes, [one for one in alice.doctor().findings if "merge" in one.message]) == ([], [])


@pytest.mark.parametrize(
    "body",
    [
        f"# Bob\n\n- Drinks his coffee black. {STAMP}",
        f"Bob's coffee:\n\n- Black. {STAMP}",
        f"Bob's coffee: {STAMP}\n\n- Black coffee.\n- Hot coffee.",
        f"1. Grind the coffee.\n2. Brew the coffee. {STAMP}",
        "    grind coffee\n    brew coffee",
    ],
)
def test_a_statement_is_not_parted_from_its_heading_lead_in_number_or_indent(drive, body):
    coffee(drive)
    loose(drive, "alice/whole.md", body)
    assert merged(drive.consolidate()) == [["alice/c1.md", "alice/c2.md", "alice/c3.md"]]


def test_text_that_moves_whole_takes_its_heading_along(drive, alice):
    said = [f"# {name}\n\nDrinks coffee black." for name in ("Bob", "Carol")]
    for number, text in enumerate(said):
        loose(drive, f"alice/{number}.md", text)
    assert sorted(sources(alice, topic_of(drive.consolidate()))) == said
    assert (drive.consolidate().changes, alice.review()) == ([], [])


@pytest.mark.parametrize("above", ["## Bob", "Bob says:"])
def test_nothing_goes_or_folds_under_what_a_person_wrote_in_a_topic(drive, alice, above):
    said = coffee(drive)
    topic = topic_of(drive.consolidate())
    by_hand(drive, topic, "- Grinds", f"\n{above}\n\n- Grinds")
    his = alice.read(topic).text.partition(above)[2]
    loose(drive, "alice/again.md", said[2], "chat/8", "2021-01-01")
    assert topic_of(drive.consolidate()) == topic
    hers, _, below = alice.read(topic).text.partition(above)
    assert (below, "chat/8" in hers) == (his, True)


@pytest.mark.parametrize("change", ["name", "folder", "field"])
def test_a_topic_that_was_given_a_subject_or_a_scope_stops_growing(drive, alice, change):
    said = coffee(drive)
    topic = topic_of(drive.consolidate())
    if change == "field":
        by_hand(drive, topic, "title:", "client: acme\ntitle:")
    else:
        alice.move(topic, "alice/bob.md" if change == "name" else topic.replace("topics", "bob"))
    loose(drive, "alice/again.md", said[0], "chat/8")
    assert merged(drive.consolidate()) == []


# Folding and stamps


def test_only_the_same_wording_folds_and_every_stamp_is_kept(drive, alice):
    pairs = [("Build with docker build", "Build with docker build ."), ("Build:\n  docker", "Build:\n    docker")]
    said = [text for pair in pairs for text in pair]
    for number, text in enumerate(said):
        loose(drive, f"alice/{number}.md", text, f"chat/{number}")
    for day in range(10, 25):
        loose(drive, f"alice/day{day}.md", "build with  docker build.", "log", f"2020-02-{day}")
    held = sources(alice, topic_of(drive.consolidate()))
    assert held == {text: [f"chat/{number}"] for number, text in enumerate(said)} | {said[0]: ["chat/0", *["log"] * 15]}


def test_a_stamped_paragraph_keeps_its_stamp_and_the_header_speaks_for_the_rest(drive, alice, clock):
    coffee(drive)
    before = loose(drive, "alice/two.md", "Likes coffee hot.\n\nLikes coffee sweet.", "web/1").read_bytes()
    drive.sync()
    after = before.replace(b"sweet.", f"bitter. {STAMP}".encode())
    commit_as(alice, "edit", [Change("two.md", Document(before).version, after)], why="chat/9")
    clock.advance(days=31)
    held = sources(alice, topic_of(drive.consolidate()))
    assert (held["Likes coffee hot."], held["Likes coffee bitter."]) == (["web/1"], ["chat/9"])


@pytest.mark.parametrize("pruned", [False, True])
def test_an_edit_that_took_over_the_header_does_not_speak_for_its_neighbours(drive, alice, clock, pruned):
    before = loose(drive, "alice/two.md", "- Likes coffee hot.\n- Likes coffee sweet.", "web/1").read_bytes()
    drive.sync()
    after = before.replace(b"sweet", b"bitter").replace(b"web/1", b"chat/9").replace(b"2020", b"2026")
    commit_as(alice, "edit", [Change("two.md", Document(before).version, after)], why="chat/9")
    clock.advance(days=400 if pruned else 31)
    drive.consolidate()
    coffee(drive)
    held = sources(alice, topic_of(drive.consolidate()))
    expected = (None, None) if pruned else (["web/1"], ["chat/9"])
    assert (held.get("Likes coffee hot."), held.get("Likes coffee bitter.")) == expected


@pytest.mark.parametrize("then", ["nothing", "move", "rename"])
def test_text_typed_by_hand_does_not_get_the_headers_source_and_date(drive, alice, clock, then):
    coffee(drive)
    file = loose(drive, "alice/list.md", "- Likes coffee hot.\n- Likes coffee sweet.", "web/1")
    drive.sync()
    by_hand(drive, "alice/list.md", "sweet.", "bitter.\n- Likes coffee at noon.")
    edited = clock()
    if then == "move":
        alice.move("alice/list.md", "alice/other.md")
    if then == "rename":
        file.rename(file.with_name("other.md"))
    assert merged(drive.consolidate()) == [["alice/c1.md", "alice/c2.md", "alice/c3.md"]]
    clock.advance(days=31)
    traced = {one.text: one for one in alice.why(topic_of(drive.consolidate()))}
    assert (traced["Likes coffee hot."].source, traced["Likes coffee hot."].updated.year) == ("web/1", 2020)
    for text in ("Likes coffee bitter.", "Likes coffee at noon."):
        assert (traced[text].source, abs(traced[text].updated - edited) < timedelta(minutes=5)) == (BY_HAND, True)


def test_text_of_two_origins_that_would_share_one_stamp_stays(drive, clock):
    coffee(drive)
    file = loose(drive, "alice/two.md", "Likes coffee hot.\n\nLikes coffee sweet.")
    drive.sync()
    by_hand(drive, "alice/two.md", "sweet", "bitter")
    clock.advance(days=31)
    assert (len(merged(drive.consolidate())), file.exists()) == (1, True)


def test_a_confirmation_and_a_corrected_date_survive_a_merge(drive, alice, clock):
    coffee(drive)
    note = alice.remember("Likes her coffee hot.", source="chat/7", updated="2020-05-05")
    alice.confirm(note.path)
    by_hand(drive, note.path, "2020-05-05", "2021-06-06")
    clock.advance(days=31)
    drive.consolidate()
    (one,) = alice.why(note.path)
    assert (len(one.origins), one.source, one.confirmed, one.updated.year) == (1, "chat/7", True, 2021)


# Conflicts


def note(path, text, more=""):
    return {"path": f"alice/{path}", "body": text, "more": more}


A, B = "a-a1234b.md", "b-a1234b.md"
CAT = ("The cat is 4 years old.", "The cat is 7 years old.")


@pytest.mark.parametrize(
    ("one", "other", "kinds"),
    [
        (note("people/bob.md", CAT[0]), note("people/carol.md", CAT[1]), []),
        (note(f"bob/{A}", CAT[0]), note(f"carol/{B}", CAT[1]), []),
        (note(A, CAT[0], "title: Bob\n"), note(B, CAT[1], "title: Carol\n"), []),
        (note(A, CAT[0], "client: a\n"), note(B, CAT[1], "client: b\n"), []),
        (note(A, CAT[0], "key: bobs\n"), note(B, CAT[1], "key: carols\n"), []),
        (note(A, f"# Bob\n\n{CAT[0]}"), note(B, f"# Carol\n\n{CAT[0]}"), []),
        (note(A, f"Bob:\n\n- {CAT[0]} {STAMP}"), note(B, f"Carol:\n\n- {CAT[1]} {STAMP}"), []),
        (note(A, f"# Bob\n\n{CAT[0]}"), note(B, f"# Bob\n\n{CAT[1]}"), ["number"]),
        (note(A, CAT[0], "tags: [pets]\n"), note(B, CAT[1], "tags: [home]\n"), ["number"]),
        (note(f"facts/{A}", CAT[0], "quote: he is 4\n"), note(B, CAT[1]), ["number"]),
        (note(A, "jest", "key: k\napplies_to: web\n"), note(B, "pytest", "key: k\napplies_to: api\n"), []),
        (note(A, "jest", "key: k\napplies_to: web\n"), note(B, "pytest", "key: K\napplies_to: Web\n"), ["key"]),
        (note(A, "Main", "key: k\n"), note(B, "main", "key: k\n"), ["key"]),
        (note(A, "docker build", "key: k\n"), note(B, "docker build .", "key: k\n"), ["key"]),
        (note("a.md", "Main"), note("a (conflicted copy).md", "main"), ["copy"]),
    ],
)
def test_only_statements_of_one_subject_and_scope_conflict(drive, alice, one, other, kinds):
    stale(drive, **one)
    stale(drive, **other)
    drive.consolidate()
    assert ([item.kind for item in alice.review()], drive.consolidate().changes) == (kinds, [])


def test_a_conflict_keeps_its_id_and_leaves_review_once_its_sides_have_different_subjects(drive, alice):
    for name, text in zip((A, B), CAT, strict=True):
        stale(drive, f"alice/{name}", text, day="2026-12-19")
    drive.consolidate()
    assert [item.id for item in alice.review()] == ["a734304ee1"]
    by_hand(drive, f"alice/{A}", "source:", "title: Bob\nsource:")
    assert ([change.kind for change in drive.consolidate().changes], alice.review()) == (["settle"], [])


# Doctor


def errors(memory):
    return [(one.path, one.message[:24]) for one in memory.doctor().findings if one.level == "error"]


def test_doctor_allows_a_key_once_in_each_scope_and_names_markers_once(drive, alice):
    for name, scope in (("a", "web"), ("b", "api"), ("c", "API")):
        stale(drive, f"alice/{name}.md", name, more=f"key: test\napplies_to: {scope}\n")
    put(drive, "alice/git.md", "<<<<<<< HEAD\nOurs.\n=======\nTheirs.\n>>>>>>> other\n")
    assert errors(alice) == [("alice/c.md", 'alice/b.md has the key "'), ("alice/git.md", "it holds git's conflict ")]


def mixed(memory):
    return [finding for finding in memory.doctor().findings if "a merge took in" in finding.message]


def follow(drive, finding):
    """Do what a finding says, in its order. Returns the names of the commands."""
    commands = [shlex.split(line) for line in re.findall(r"`notebook-memory ([^`]+)`", finding.message)]
    for command in commands:
        assert "skipped" not in run(*command, drive=drive, owner="alice").stdout
    if lines := re.search(r"starts on lines? ([\d, ]+) here", finding.message):
        numbered = enumerate((drive.path / finding.path).read_text().split("\n"), 1)
        put(drive, finding.path, "\n".join(line for at, line in numbered if str(at) not in lines[1].split(", ")))
    return [command[0] for command in commands]


@pytest.fixture
def people(drive, alice):
    """The topic that Bob's and Carol's notes were merged into."""
    for path, text in PEOPLE.items():
        stale(drive, f"alice/{path}", text)
    return merge_anyway(drive, alice, PEOPLE)


def assert_mended(drive, alice, clock):
    for _ in range(2):
        assert (mixed(alice), {path: alice.read(f"alice/{path}").body for path in PEOPLE}) == ([], PEOPLE)
        clock.advance(days=40)
        assert merged(drive.consolidate()) == []


def test_doctor_names_a_merge_of_two_subjects_and_the_undo_that_mends_it_alone(drive, alice, clock, people):
    coffee(drive)
    good = topic_of(drive.consolidate())
    clock.advance(days=800)
    drive.consolidate()
    (finding,) = mixed(alice)
    assert (finding.path, finding.level) == (people, "warning")
    assert "alice/people/bob.md, alice/people/carol.md" in finding.message
    assert follow(drive, finding) == ["undo"]
    assert ((drive.path / people).exists(), (drive.path / good).exists()) == (False, True)
    assert_mended(drive, alice, clock)


def test_a_topic_that_has_grown_is_undone_newest_first(drive, alice, clock, people):
    stale(drive, "alice/people/dan.md", "Allergic to eggs.")
    merge_anyway(drive, alice, ["people/dan.md"], into=people)
    for name in (A, B):
        stale(drive, f"alice/people/{name}", "Allergic to peanuts.", name)
        grown = drive.consolidate()
        assert topic_of(grown) == people
    drive.undo(grown.id)
    assert follow(drive, *mixed(alice)) == ["undo"] * 3
    assert alice.read("alice/people/dan.md").path == "alice/people/dan.md"
    assert_mended(drive, alice, clock)


@pytest.mark.parametrize("since", ["edit", "unrecorded edit", "move", "rename"])
def test_a_topic_that_was_changed_since_is_mended_by_restoring(drive, alice, clock, people, since):
    if since == "edit":
        alice.edit(people, "peanuts.", "all nuts.")
    if since == "unrecorded edit":
        put(drive, people, alice.read(people).text + "\nMy own remark.\n")
    if since == "move":
        alice.move(people, "alice/our allergies.md")
    if since == "rename":
        (drive.path / people).rename(drive.path / "alice/allergies.md")
    (finding,) = mixed(alice)
    assert follow(drive, finding) == ["restore", "restore"]
    assert "Allergic to" not in alice.read(finding.path).body
    assert_mended(drive, alice, clock)


def test_the_advice_never_overwrites_a_newer_note_nor_repeats_what_is_done(drive, alice, people):
    alice.append("alice/people/bob.md", "Has a dog.", source="chat/5")
    alice.restore("alice/people/carol.md")
    assert follow(drive, *mixed(alice)) == ["read"]
    assert (mixed(alice), "Has a dog." in alice.read("alice/people/bob.md").body) == ([], True)


@pytest.mark.parametrize(
    "notes",
    [
        {f"bob/{A}": "Has a dog.", f"carol/{B}": "Has a dog."},
        {A: f"# Bob\n\n- Has a dog. {STAMP}", B: "Has a big dog."},
    ],
)
def test_doctor_also_names_a_merge_across_folders_or_out_of_a_heading(drive, alice, notes):
    for path, text in notes.items():
        stale(drive, f"alice/{path}", text)
    before = files(drive)
    merge_anyway(drive, alice, notes)
    assert (follow(drive, *mixed(alice)), files(drive), mixed(alice)) == (["undo"], before, [])


def test_a_person_can_approve_a_merge(drive, alice, people):
    by_hand(drive, people, "title:", "merge: true\ntitle:")
    assert mixed(alice) == []
