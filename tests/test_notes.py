import os
from contextlib import suppress
from datetime import UTC, datetime

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from notebook_memory import InvalidInput, TooLarge
from notebook_memory.notes.blocks import split_blocks
from notebook_memory.notes.dates import parse_time
from notebook_memory.notes.document import MAX_NOTE_BYTES, Document
from notebook_memory.notes.header import compose
from notebook_memory.notes.stamps import Stamp, defuse, render_statement
from notebook_memory.ranking.periods import find_periods
from tests.support import put, texts

CLEAN = "---\nowner: alice\nsource: chat/1\nconfirmed: true\nupdated: 2026-11-03\ntags: [tea, café]\n---\nLikes café crème.\n"
DAY = datetime(2026, 11, 3, tzinfo=UTC)
SAVED = {
    "bom": b"\xef\xbb\xbf" + CLEAN.encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 3).encode(),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "blank lines above": b"\n\n" + CLEAN.encode(),
    "capitals": CLEAN.replace("owner:", "Owner:").replace("confirmed: true", "Confirmed: Yes").encode(),
    "comma tags": CLEAN.replace("[tea, café]", "tea, café").encode(),
    "json tags": CLEAN.replace("[tea, café]", """'["tea", "café"]'""").encode(),
    "hash tags": CLEAN.replace("[tea, café]", "#tea #café").encode(),
    "listed with tabs": CLEAN.replace(" [tea, café]", "\n\t- tea\n\t- café").encode(),
    "comments": CLEAN.replace("true", "true  # asked her").replace("source:", "# who\nsource:").encode(),
    "no space": CLEAN.replace("owner: ", "owner:").encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(drive, alice, form):
    put(drive, "alice/tea.md", SAVED[form])
    note, result = alice.read("alice/tea.md"), alice.search("creme")
    assert (note.owner, note.source, note.confirmed, note.updated) == ("alice", "chat/1", True, DAY)
    assert (note.tags, texts(result), result.notices) == (("tea", "café"), ["Likes café crème."], [])
    assert note.text.split("\n")[result.hits[0].line - 1] == "Likes café crème."


@pytest.mark.parametrize("form", SAVED)
def test_a_header_edit_keeps_every_other_byte_and_the_mode(drive, alice, form):
    file = put(drive, "alice/tea.md", SAVED[form])
    file.chmod(0o640)
    assert alice.pin("alice/tea.md").pinned
    alice.pin("alice/tea.md", pinned=False)
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (SAVED[form], 0o640)


@pytest.mark.parametrize(
    "text",
    [
        "2026/11/03",
        "2026-11-3",
        "3 Nov 2026",
        "November 3rd, 2026",
        "03.11.2026",
        "03-Nov-2026",
        "2026年11月3日",
        "Tue, 03 Nov 2026 00:00:00 GMT",
        "2026-11-03 1:00 AM +01:00",
        "20261103",
        "1793664000",
    ],
)
def test_usual_date_spellings(text):
    assert parse_time(text) == DAY


def test_an_ambiguous_date_is_named_and_not_guessed(drive, alice):
    put(drive, "alice/a.md", "---\nupdated: 03/11/2026\n---\nTea.\n")
    assert 'alice/a.md:2: "updated: 03/11/2026" could be day first' in alice.search("tea").notices[0]


def test_values_that_yaml_would_cut_or_retype_stay_as_typed():
    fields = Document(b"---\nsource: fix #12\ntitle: KB: Something\nkey: 007\nkind: no\nauthor: @bo\n---\nx").fields
    assert (fields.source, fields.title, fields.key, fields.kind, fields.author) == (
        "fix #12",
        "KB: Something",
        "007",
        "no",
        "@bo",
    )


@pytest.mark.parametrize("line", ["tags: [open", "just words", "importance: high", 'title: "open', "x: " + "[" * 5000])
def test_a_broken_header_line_costs_only_itself(drive, alice, line):
    put(drive, "alice/a.md", f"---\nsource: chat/1\n{line}\nconfirmed: true\n---\nLikes tea.\n")
    result = alice.search("tea")
    assert (result.hits[0].source, result.hits[0].confirmed) == ("chat/1", True)
    assert result.notices[0].startswith("alice/a.md:3: ")


def test_aliases_are_bounded():
    bomb = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30))
    document = Document(f"---\n{bomb}tags: *a29\nsource: s\n---\nBody".encode())
    assert (document.fields.source, document.fields.tags, bool(document.problems)) == ("s", (), True)


def test_limits_hold_just_above_and_just_below(drive, alice):
    put(drive, "alice/fits.md", b"tea " * (MAX_NOTE_BYTES // 4))
    put(drive, "alice/big.md", b"tea " * (MAX_NOTE_BYTES // 4) + b"!")
    put(drive, "alice/head-fits.md", f"---\nx: {'y' * (65_536 - 3)}\n---\noolong")
    put(drive, "alice/head.md", f"---\nx: {'y' * (65_536 - 2)}\n---\noolong")
    assert {note.path for note in alice.list()} == {"alice/fits.md", "alice/head-fits.md"}
    result = alice.search("oolong")
    assert result.hits[0].path == "alice/head-fits.md"
    assert ["4 MiB" in result.notices[0], "64 KiB" in result.notices[1]] == [True, True]
    assert alice.search("a " * 5000, limit=1000).notices
    for refused in (lambda: alice.remember("x" * (MAX_NOTE_BYTES + 1)), lambda: alice.search("a" * (2**20 + 1))):
        with pytest.raises(TooLarge):
            refused()


def test_pipes_binaries_and_links_out_are_skipped_with_a_notice(drive, alice, tmp_path):
    put(drive, "alice/good.MD", "Likes tea.")
    put(drive, "alice/binary.markdown", bytes(range(256)))
    os.mkfifo(drive.path / "alice/pipe.md")
    (drive.path / "alice/out.md").symlink_to(put(tmp_path, "outside.md", "Outside tea."))
    result = alice.search("tea")
    assert texts(result) == ["Likes tea."]
    assert sorted(notice.split(":")[0] for notice in result.notices) == [
        f"alice/{n}" for n in ("binary.markdown", "out.md", "pipe.md")
    ]


def test_names_that_nearly_meet_stay_different_notes(drive, alice):
    names = ["a_b.md", "a-b.md", "A-b.md", "a-b🎉.md"]
    for number, name in enumerate(names):
        put(drive, f"alice/{name}", f"Tea number {number}.")
    assert {hit.path for hit in alice.search("tea").hits} == {f"alice/{name}" for name in names}
    made = {alice.remember(f"One two three four five six seven {word}").path for word in ("a_b", "a-b", "CON", "a:b?")}
    assert len(made) == 4
    assert not any(set(path) & set('<>:"\\|?* ') for path in made)


def test_a_note_in_an_unknown_code_page_is_reported_and_not_garbled(drive, alice):
    file = put(drive, "alice/ru.md", "Привет мир".encode("cp1251"))
    assert "save it as UTF-8" in alice.search("x").notices[0]
    with pytest.raises(InvalidInput, match="garble"):
        alice.append("alice/ru.md", "Люблю чай.")
    assert file.read_bytes() == "Привет мир".encode("cp1251")


BLOCKS = [
    "A paragraph\nof two lines.",
    "# Heading",
    "- item\n  more\n\n  - nested",
    "1. one",
    "```py\n# no\n\n- no\n```",
    "| a | b |\n|---|---|\n| 1 | 2 |",
    "Title\n=====",
    "> quoted\n> more",
    "~~~\n```\n~~~",
]


@given(st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=8))
def test_blocks_start_where_markdown_it_starts_them(parts):
    text = "\n\n".join(parts)
    tokens = MarkdownIt().enable("table").parse(text)
    tops = (t for t in tokens if t.map and (t.level == 0 or (t.level == 1 and t.type == "list_item_open")))
    assert [block.line for block in split_blocks(text.split("\n"))] == sorted({token.map[0] + 1 for token in tops})


def test_long_text_is_cut_at_sentence_ends_and_knows_its_lines():
    document = Document(
        ("# A\n## B\n" + "\n".join(f"This is sentence number {n} of many." for n in range(90))).encode()
    )
    assert len(document.passages) > 3
    for passage in document.passages:
        assert passage.block.headings == ("A", "B")
        assert passage.text == "\n".join(document.lines[passage.line - 1 : passage.end_line])


PIECES = st.lists(
    st.sampled_from(
        [
            *"\n\n \t-#`|:[]{}*&\"'é",
            "---\n",
            "owner",
            "tags",
            "```",
            "`@2026-01-01T00:00:00Z confirmed x`",
            "word",
            "\r",
        ]
    )
).map("".join)


@given(st.one_of(st.binary(), PIECES.map(str.encode), PIECES.map(lambda text: f"---\n{text}".encode())))
def test_any_bytes_parse_or_are_refused(data):
    with suppress(InvalidInput):
        document = Document(data)
        assert all(1 <= one.line <= one.end_line <= len(document.lines) for one in document.passages_at("a.md"))
        assert all(link.line >= 1 for link in document.links)


@given(st.text(st.characters(codec="utf-8"), min_size=1).filter(str.strip))
def test_any_text_stays_one_header_value_for_every_reader(value):
    text = compose({"source": value, "confirmed": False}, "body\n")
    assert Document(text.encode()).fields[1:3] == (value, False)
    assert yaml.safe_load(text.split("\n---\n")[0]) == {"source": value, "confirmed": False}


@given(
    PIECES.map(lambda text: text.replace("\r", "").strip()).filter(bool),
    st.text("a%`\n #", min_size=1).map(str.strip).filter(bool),
)
def test_a_statement_keeps_its_one_stamp_whatever_its_text(text, source):
    stamp = Stamp(DAY, False, source)
    (block,) = split_blocks(render_statement(defuse(text), [stamp]).split("\n"))
    assert (block.stamps, block.text.split()) == ((stamp,), defuse(text).split())


@given(
    st.lists(
        st.sampled_from("in last 31 may june 2023 0 999 years ago past the week 2023-13-45 29 february , -".split())
    ).map(" ".join)
)
def test_any_words_about_time_give_periods_or_a_refusal(text):
    assert all(start < end for start, end in find_periods(text, DAY))
    with suppress(ValueError):
        assert parse_time(text).tzinfo
