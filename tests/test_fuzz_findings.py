"""What `python -m benchmarks.fuzz` and its properties have found, each cut down to its cause."""

import gzip

import pytest

from benchmarks.fuzz.targets import TARGETS
from notebook_memory import InvalidInput, StorageError
from notebook_memory.notes.comments import with_comments_as_text, without_comments
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import FixedHeader, set_fields
from notebook_memory.notes.stamps import REPLACED_HEADING
from notebook_memory.store.records import encode_record, read_record
from tests.support import files, put, traces


@pytest.mark.parametrize("name", [name for name in TARGETS if name != "packs"])
def test_the_seeds_of_a_target_have_its_properties(name):
    for seed in TARGETS[name].seeds:
        TARGETS[name].check(seed)


@pytest.mark.parametrize(
    ("header", "change"),
    [
        ("mood: fine\n  owner: bob", {"mood": "1 of 5"}),
        ("tags: a\n- stray", {"tags": ["b"]}),
        ("base: &a x\nother: *a", {"base": "y"}),
        ("tags: a\nmood: fine\nstray", {"tags": None}),
        ("mood: fine\n# why", {"mood": None}),
        ("owner:\n  - a\nmood: fine\nstray\n-x: >\nowner:\n  - a", {"mood": None}),
    ],
)
def test_a_field_is_not_changed_where_other_lines_would_then_read_otherwise(header, change):
    with pytest.raises(FixedHeader, match="other lines"):
        set_fields(f"---\n{header}\n---\nTea.\n", change)


def test_a_comment_that_would_spoil_the_new_value_is_named():
    with pytest.raises(FixedHeader, match="line 2 has a control character"):
        set_fields("---\nsource: a # \x02\n---\n", {"source": "b: c"})


def test_a_comment_after_a_no_break_space_stays_a_comment():
    assert Document(set_fields("---\nsource: a\u00a0# why\n---\n", {"source": "b: c"}).encode()).fields.source == "b: c"


def test_an_odd_header_is_named_and_stops_no_forget(drive, alice):
    put(drive, "alice/a.md", "---\nsource: a\nkey: &k drink\nother: *k\n---\nTea.\n")
    with pytest.raises(InvalidInput, match=r"alice/a\.md: changing key"):
        alice.edit("alice/a.md", fields={"key": "cup"})
    alice.append("alice/a.md", "Cake.", source="b")
    alice.forget(key="drink")
    assert alice.read("alice/a.md").body.split(" `")[0].strip() == "- Cake."


@pytest.mark.parametrize("tag", ["a,#b", "c - #d", 'a\u00a0b": c'])
def test_a_tag_that_looks_like_yaml_reads_back(tag):
    assert Document(set_fields("Tea.", {"tags": (tag,)}).encode()).fields.tags == (tag,)


@pytest.mark.parametrize("key", ['a."b c"', "a . b"])
def test_any_dotted_key_of_toml_is_a_field(key):
    assert Document(set_fields(f"+++\nn = 1\n{key} = 1\n+++\n", {"a": "x"}).encode()).own_values == {"n": 1, "a": "x"}


@pytest.mark.parametrize("line", [b"\xef\xbb\xbfTea", b"\xff\xfeTea", b"\xef\xbb\xbf"])
def test_a_line_of_a_mixed_file_that_opens_like_a_byte_order_mark_stays_itself(line):
    data = b"Caf\xc3\xa9 \xe9\n\nTea\n" + line + b"\nEnd"
    document = Document(data)
    assert document.revised(document.text) == data


def test_a_backtick_within_an_escaped_comment_garbles_nothing():
    text = "<!-- a ` %% --> b `"
    assert without_comments(with_comments_as_text(text)) == text


@pytest.mark.parametrize("at", ["2026-11-03T09:30:00", "0001-01-01T00:00:00+01:00"])
def test_a_record_whose_time_cannot_be_placed_is_damaged(drive, alice, at):
    alice.write("alice/a.md", "One.")
    [record] = (drive.path / "alice/.notebook/history").glob("*.gz")
    written = read_record(str(record)).entries[0].at
    record.write_bytes(gzip.compress(gzip.decompress(record.read_bytes()).replace(written.encode(), at.encode())))
    assert any("is damaged" in str(finding) for finding in alice.doctor().findings)


@pytest.mark.parametrize(
    "intent",
    [
        {"supersedes": True},
        {"supersedes": [1]},
        {"apply": [None]},
        {"apply": [["a.md"]]},
        {"apply": [[[], None, None]]},
        {"apply": [["a.md", None, []]]},
        {"apply": [["a.md", None, "not hex"]]},
        {"apply": [["b.md", None, "00"]], "times": []},
    ],
)
def test_a_pending_rewrite_that_cannot_be_read_is_named_and_changes_nothing(drive, alice, intent):
    alice.write("alice/a.md", "One.")
    name = "000000000009-0a1b2c3d.jsonl.gz"
    put(drive, f"alice/.notebook/history/pending/{name}", encode_record([], {"supersedes": []} | intent))
    before = files(drive)
    with pytest.raises(StorageError, match=f"{name} is damaged; remove it"):
        alice.append("alice/a.md", "Two.")
    assert files(drive) == before


def test_a_header_that_is_one_mapping_does_not_stop_a_forget(drive, alice):
    kept = "Rows. `@2026-01-01T00:00:00Z inferred chat/2`"
    put(drive, "alice/a.md", f'---\n{{"source": "chat/1", "seats": 2}}\n---\nOwns a zorblax.\n\n{kept}\n')
    drive.sync()
    alice.forget("alice/a.md", line=4)
    note = alice.read("alice/a.md")
    assert (note.body, note.source, note.fields, traces("zorblax", drive)) == (kept, "chat/2", {"seats": 2}, [])


def test_a_topics_heading_within_the_header_is_only_a_comment():
    text = f"---\n{REPLACED_HEADING}\nsource: a\n---\n"
    assert Document(text.encode()).appended("- Tea.") == f"{text}- Tea.\n"
