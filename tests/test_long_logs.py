"""A line that is added to a long note costs little, and gives what reading the whole note afresh would give."""

import random

import pytest

from notebook_memory import Drive
from notebook_memory.models.static import Model
from notebook_memory.notes import blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.link_spans import link_spans
from notebook_memory.notes.parsing import LARGE_NOTE_BYTES, clear_parsed
from notebook_memory.notes.secrets import find_secrets

STAMP = "`@2024-01-01T09:00:00Z inferred chat`"
PIECES = [
    *["", "", "", "- item", f"- item {STAMP}", "  more", "text", f"text {STAMP}", STAMP, "^id", "1. one", "    code"],
    *["# One", "## Two", "#", "===", "---", "```", "| a |", "|---|", "> quote", "<!-- note -->", "<!--", "-->", "%%"],
    *["<!-- notebook-memory:digest -->", "<!-- /notebook-memory:digest -->", "User: hello", "kind: episode"],
]
HEADER = "---\nsource: log\n---\n"
LINES = 110


def test_a_note_that_gained_lines_has_the_blocks_of_one_that_is_read_afresh():
    draw = random.Random(1)
    for _ in range(500):
        before, added = ("\n".join(draw.choices(PIECES, k=draw.randint(1, most))) + "\n" for most in (14, 3))
        data = (before + added).encode()
        assert Document(data, earlier=Document(before.encode())).blocks == Document(data).blocks, (before, added)


@pytest.fixture
def log(tmp_path, clock):
    """A drive with a large note, which this process has read."""
    Drive.init(tmp_path / "logs", notebook=True)
    drive = Drive(tmp_path / "logs", clock=clock)
    with open(drive.path / ".notebook/notebook.yaml", "a") as settings:
        settings.write("search: {contextual: false}\n")
    lines = (f"- Parcel {number} went to the {'far ' * 145}depot. {STAMP}\n" for number in range(LINES))
    text = f"{HEADER}# Parcels\n\n{''.join(lines)}"
    assert len(text) > LARGE_NOTE_BYTES
    for name in ("log.md", "other.md"):
        (drive.path / name).write_text(text.replace("depot", f"{name[:3]} depot"))
    drive.memory().search("parcel")
    for name in ("log.md", "other.md"):
        drive.memory().read(name)
    return drive


def test_an_append_reads_and_embeds_only_the_end_of_a_long_note(log, monkeypatch):
    stamped, embedded = [], []
    split_ending, encode_small = blocks.split_ending, Model.encode_small
    monkeypatch.setattr(blocks, "split_ending", lambda text: stamped.append(text) or split_ending(text))
    monkeypatch.setattr(
        Model, "encode_small", lambda model, texts: embedded.extend(texts) or encode_small(model, texts)
    )

    log.memory().append("log.md", "A zebra came by.", source="gate")

    assert log.memory().search("zebra").hits[0].text == "A zebra came by."
    assert len(stamped) < 20
    assert 0 < len(embedded) < 20


@pytest.mark.parametrize(
    "change",
    [
        lambda text: f"{text}- A zebra came by. {STAMP}\n",
        lambda text: f"{text}  and then to a zebra\n",
        lambda text: text.replace("Parcel 50 went", "A zebra went"),
        lambda text: text[: text.index("- Parcel 109")],
        lambda text: text.replace("source: log", "source: log\ntags: [zebra]"),
    ],
    ids=["new line", "longer last line", "edit", "shorter", "header"],
)
def test_long_notes_that_changed_are_found_as_in_a_new_index(log, new_cache, change):
    def found():
        memory = Drive(log.path).memory()
        results = (memory.search(question, trim=False) for question in ("zebra", "parcel 7", "parcel 109 depot"))
        return [sorted((hit.path, hit.line, round(hit.score, 3)) for hit in result.hits[:2]) for result in results]

    for name in ("log.md", "other.md"):
        (log.path / name).write_text(change((log.path / name).read_text()))
    kept = found()
    log.memory().mount.view(None).index.check()
    new_cache()
    clear_parsed()
    assert kept == found()


@pytest.mark.parametrize("before_cut", range(0, 20, 3))
def test_a_secret_is_found_where_a_long_text_is_cut_into_pieces(before_cut):
    text = "\n" * (65_536 - before_cut) + "sshpass -p Xk29fjq0Lm\n" + "\n" * 100
    assert [secret.value for secret in find_secrets(text)] == ["Xk29fjq0Lm"]


def test_links_are_found_among_items_without_any_and_not_in_code():
    text = f"- a {STAMP}\n- `b\n  [[code]]` [[one]]\n- c `\n- [d](two.md) `\n- e\n- <a\n href='three.md'>\n- f\n"
    assert [span.link.target for span in link_spans(Document(text.encode()))] == ["one", "two.md", "three.md"]
