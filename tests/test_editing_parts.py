"""What the page stands on: merging two edits, editing without stamps, and history that is read a part at a time."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notebook_memory.notes.document import Document
from notebook_memory.notes.editable import editable, stored_body
from notebook_memory.notes.merging import Overlap, merge
from notebook_memory.reading import past
from notebook_memory.reading.local_timeline import LocalTimeline
from notebook_memory.reading.timeline import Timeline
from notebook_memory.store.history import open_history
from notebook_memory.web.markdown import preview
from tests.support import coffee, put

LINES = st.lists(st.sampled_from("abcdef"), max_size=8)
STAMP = "`@2026-01-01T00:00:00Z inferred chat/1`"


@pytest.mark.parametrize(
    ("mine", "theirs", "merged"),
    [
        ("Xbc", "abY", ["X", "b", "Y"]),
        ("Xbc", "aYc", ["X", "Y", "c"]),
        ("abcX", "abcY", ["a", "b", "c", "Y", "X"]),
        ("abX", "abcY", ["a", "b", "X", "Y"]),
        ("aXc", "aXc", ["a", "X", "c"]),
        ("ac", "abcY", ["a", "c", "Y"]),
        ("aXc", "aYc", ["a", Overlap(["X"], ["Y"]), "c"]),
        ("aXc", "ac", ["a", Overlap(["X"], []), "c"]),
        ("c", "aYbc", [Overlap([], ["a", "Y", "b"]), "c"]),
    ],
)
def test_changes_merge_unless_they_touch_the_same_lines(mine, theirs, merged):
    assert merge(list("abc"), mine=list(mine), theirs=list(theirs)) == merged


@settings(max_examples=150)
@given(LINES, LINES, LINES)
def test_a_merge_loses_no_new_line_and_invents_none(base, mine, theirs):
    assert merge(base, mine=mine, theirs=base) == mine == merge(base, mine=base, theirs=mine)
    merged = merge(base, mine=mine, theirs=theirs)
    lines = {line for one in merged for line in ([*one.mine, *one.theirs] if isinstance(one, Overlap) else [one])}
    assert {*mine, *theirs} - {*base} <= lines <= {*mine, *theirs}


def test_unchanged_lines_get_their_own_stamps_back():
    body = f"One. {STAMP} ^id\n\n- Two\n  lines.\n  {STAMP}\n\n```\ncode\n```\n\n{STAMP}\n\nLast.\n"
    document = Document(f"---\ntitle: A\n---\n{body}".encode())
    header, shown = editable(document)
    assert (header, shown) == ("---\ntitle: A\n---\n", "One. ^id\n\n- Two\n  lines.\n\n```\ncode\n```\n\nLast.\n")
    assert stored_body(document, shown.replace("Last", "End")) == body.replace("Last", "End")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("A **bold** [link](x.md), `code` and ==more==. ^id", "A bold link, code and more."),
        ("> [!tip] Title\n> See [[Note#Part]].", "Title See Note › Part."),
        ("| a | b |\n|---|---|\n| 1 | 2 |", "a · b · 1 · 2"),
        ("- [x] Done ![[a.png]]", "☑ Done (image)"),
        ("<b>1 < 2</b>", "<b>1 < 2</b>"),
    ],
)
def test_a_preview_has_words_and_no_marks(text, words):
    assert preview(text) == words


def test_history_read_in_parts_agrees_with_the_whole(drive, alice):
    coffee(drive)
    for name in "abfde":
        put(drive, f"alice/{name}.md", f"Note {name}.\n")
    alice.consolidate()
    alice.move("alice/a.md", "alice/a2.md")
    alice.undo(alice.history("alice/a2.md")[0].commit)
    alice.delete("alice/b.md")
    (drive.path / "alice/f.md").rename(drive.path / "alice/f2.md")
    (drive.path / "alice/d.md").rename(drive.path / "alice/d2.md")
    alice.append("alice/d2.md", "A write finds it first.")
    (drive.path / "alice/e.md").unlink()
    alice.sync()
    view = alice.mount.view("alice")
    with open_history(view.notebook) as history:
        whole, local = Timeline(view, history), LocalTimeline(view, history)
        assert (whole.family("f2.md"), whole.family("d2.md")) == ({"f.md", "f2.md"}, {"d.md", "d2.md"})
        for path in whole.paths:
            assert (local.family(path), local.handovers_from(path)) == (whole.family(path), whole.handovers_from(path))
    assert [step.revision.path for step in past.last_deleted(view, 9)] == ["alice/e.md", "alice/b.md"]


def test_a_successor_that_was_there_before_is_missed_when_it_goes(drive, alice):
    old = alice.remember("Tests run on Jest.")
    new = alice.remember("Tests run on Vitest.", replaces=old.path)
    assert alice.review() == alice.review() == []
    (drive.path / new.path).unlink()
    assert [item.kind for item in alice.review()] == ["orphan"]
