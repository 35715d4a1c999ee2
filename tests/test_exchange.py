import json
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notebook_memory import Drive, InvalidInput, NotebookError
from notebook_memory.exchange import export, import_file, ingest
from tests.support import TOKEN, coffee, files, put, run, texts, traces

SAID = [("user", f"My bike is a Brompton; the token is {TOKEN}"), ("assistant", "Noted.")]
OPENAI = [{"role": "system", "content": "Be brief."}, *({"role": role, "content": text} for role, text in SAID)]
BLOCKS = [
    {"role": role, "content": [{"type": "text", "text": text}, {"type": "tool_use", "input": {}}]}
    for role, text in SAID
]
LOG = [
    {"type": "summary"},
    *({"type": m["role"], "sessionId": "s1", "timestamp": "2026-11-03T09:00:00.000Z", "message": m} for m in BLOCKS),
]
TRANSCRIPTS = {
    "openai": json.dumps(OPENAI, indent=2).encode(),
    "anthropic, utf-16": json.dumps({"messages": BLOCKS}).encode("utf-16"),
    "lines, crlf": "\r\n\r\n".join(map(json.dumps, OPENAI)).encode("utf-8-sig"),
    "claude code": "\n".join(map(json.dumps, LOG)).encode(),
}


@pytest.mark.parametrize("form", TRANSCRIPTS)
def test_a_transcript_becomes_one_episode_with_secrets_masked(drive, alice, tmp_path, form):
    file = put(tmp_path, "chat.json", TRANSCRIPTS[form])
    report = ingest(alice, file)
    (note,) = alice.list()
    assert note.body == "User: My bike is a Brompton; the token is [masked GitHub token 1]\n\nAssistant: Noted."
    assert (note.kind, note.confirmed, report.problems, traces(TOKEN, drive)) == ("episode", False, [], [])
    assert ingest(alice, file).added == []
    alice.delete(note.path)
    assert ingest(alice, file).added == []


def test_a_log_that_grew_adds_only_its_end_and_a_torn_line_is_named(alice, tmp_path):
    file = put(tmp_path, "log.jsonl", TRANSCRIPTS["claude code"])
    ingest(alice, file)
    more = LOG[1] | {"message": {"role": "user", "content": "I also row.<system-reminder>x</system-reminder>"}}
    put(tmp_path, "log.jsonl", f'{file.read_text()}\n{json.dumps(more)}\n{{"torn')
    assert "log.jsonl:5: not JSON" in ingest(alice, file).problems[0]
    (note,) = alice.list()
    assert (note.body.endswith("Noted.\n\nUser: I also row."), note.updated) == (
        True,
        datetime(2026, 11, 3, 9, tzinfo=UTC),
    )


TABLE = 'text,source,date,confirmed\n"Likes café, black",chat/1,2026-11-03,yes\nRows on Sundays,chat/2,2026-11-25,no\n'
TABLES = {
    "plain": TABLE.encode(),
    "excel": (
        "sep=;\r\nMy memories;;;\r\n;;;\r\n Text ;Source;Date;Confirmed;\r\nLikes café, black;chat/1;03.11.2026;TRUE;\r\n;;;\r\n"
        "Rows on Sundays;chat/2;25.11.2026;FALSE;\r\n"
    ).encode("cp1252"),
    "unicode text": "Memory\tSource\tDate\tConfirmed\nLikes café, black\tchat/1\t11/03/2026\tx\nRows on Sundays\tchat/2\t11/25/2026\t\n".encode(
        "utf-16"
    ),
    "serial dates": TABLE.replace("2026-11-03", "46329").encode("utf-8-sig"),
}


@pytest.mark.parametrize("form", TABLES)
def test_csv_as_spreadsheets_save_it(drive, alice, tmp_path, form):
    file = put(tmp_path, "facts.csv", TABLES[form])
    preview = import_file(alice, file, dry_run=True)
    assert not (drive.path / "alice").exists()
    assert (import_file(alice, file).added, preview.problems) == (preview.added, [])
    assert [(note.body, note.source, f"{note.updated:%m-%d}", note.confirmed) for note in alice.list()] == [
        ("Likes café, black", "chat/1", "11-03", True),
        ("Rows on Sundays", "chat/2", "11-25", False),
    ]
    assert (import_file(alice, file).added, len(alice.list())) == ([], 2)


def test_each_row_that_cannot_be_taken_is_named(drive, alice, tmp_path):
    file = put(tmp_path, "t.csv", f"text,date\nGood,2026-01-01\nVague,01/02/2026\n{TOKEN},\n,2026-01-01\na,b,c\n")
    done = run("import", file, drive=drive, owner="alice", check=False)
    assert (done.returncode, [f"t.csv:{line}:" in done.stderr for line in range(2, 7)]) == (1, [False] + [True] * 4)
    assert TOKEN not in done.stderr
    import_file(alice, file, day_first=True)
    assert alice.search("vague").hits[0].updated.month == 2


def test_mem0_keeps_dates_and_never_mixes_users(alice, tmp_path):
    rows = [
        {
            "id": f"id{n}",
            "memory": text,
            "user_id": user,
            "metadata": None,
            "categories": ["food"],
            "updated_at": None,
            "created_at": "2024-07-20T01:00:00-07:00",
        }
        for n, (user, text) in enumerate([("a", "Likes tea"), ("b", "Likes gin")])
    ]
    file = put(tmp_path, "mem0.json", json.dumps({"results": rows}))
    with pytest.raises(InvalidInput, match="--user"):
        import_file(alice, file)
    import_file(alice, file, user="a")
    (note,) = alice.list()
    assert (note.body, note.source, note.tags, note.updated) == (
        "Likes tea",
        "mem0/id0",
        ("food",),
        datetime(2024, 7, 20, 8, tzinfo=UTC),
    )


def test_the_mcp_memory_server_and_a_file_of_bullets(drive, alice, tmp_path, clock):
    graph = [
        {"type": "entity", "name": "Bo", "entityType": "person", "observations": ["Speaks Dutch"]},
        {"type": "relation", "from": "Bo", "to": "Acme", "relationType": "works_at"},
    ]
    given = [
        put(tmp_path, "memory.json", "\r\n".join(map(json.dumps, graph))),
        put(
            tmp_path,
            "CLAUDE.md",
            "\ufeff# Rules\r\n## Tests\r\n* Use pytest\r\n* Mock nothing\r\n\r\nRun:\r\n```\r\nmake\r\n```\r\n",
        ),
    ]
    for file in given:
        import_file(alice, file)
    assert [note.body for note in alice.list()] == [
        "Bo: Speaks Dutch",
        "Bo works at Acme",
        "Mock nothing",
        "Run:\n```\nmake\n```",
        "Use pytest",
    ]
    assert alice.search("pytest").hits[0].title == "Tests"
    clock.advance(days=900)
    drive.consolidate()
    assert [import_file(alice, file).added for file in given] == [[], []]


@pytest.mark.parametrize("name", ["out.zip", "out.jsonl"])
def test_an_export_imports_back_equal(drive, alice, tmp_path, name):
    coffee(drive)
    put(drive, "alice/windows.md", "Café.\r\n".encode("utf-16"))
    put(drive, "alice/withheld.md", "---\nowner: bob\n---\nQuuxol.")
    for value, confirmed in (("Paris", True), ("Rome", True), ("Oslo", False)):
        keyed = alice.remember(value, key="city", confirmed=confirmed)
    drive.consolidate()
    export(alice, tmp_path / name)
    other = Drive.init(tmp_path / "other")
    there = other.memory("alice")
    assert import_file(there, tmp_path / name).problems == []
    assert (there.list(), there.review(), there.why("alice/c1.md")) == (
        alice.list(),
        alice.review(),
        alice.why("alice/c1.md"),
    )
    assert there.history(keyed.path) == alice.history(keyed.path)
    assert not [path for path in traces("quuxol", other) if path.startswith(str(other.path))]
    assert import_file(there, tmp_path / name).added == []
    import_file(other.memory("carol"), tmp_path / name)
    assert texts(other.memory("carol").search("city"))[0] == "Rome"


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["user", "entity", "x", "", "2026-01-01", "\ud800\0"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                "role content text memory type name observations results messages message tags date importance key".split()
            ),
            inner,
        )
    ),
)


@settings(max_examples=150)
@given(st.one_of(JSON.map(json.dumps), st.text(',;"\n\tx1/').map("text,date,importance\n".__add__), st.text()))
def test_any_input_is_taken_or_refused(drive, alice, content):
    for take, name in ((import_file, "in.txt"), (ingest, "in.json")):
        with suppress(NotebookError):
            assert take(alice, put(drive.path.parent, name, content.encode(errors="replace")), dry_run=True).run is None
    assert "alice" not in " ".join(files(drive, state=True))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("MEMORY.md", "- Run notebook-memory export on Fridays."),
        ("habits.csv", "text\nRun notebook-memory export on Fridays."),
        ("habits.json", '[{"text": "Run notebook-memory export on Fridays."}]'),
    ],
)
def test_a_file_that_speaks_of_an_export_is_not_taken_for_one(alice, tmp_path, name, text):
    (path,) = import_file(alice, put(tmp_path, name, text)).added
    assert alice.read(path).body == "Run notebook-memory export on Fridays."


def test_rows_that_name_no_user_are_not_left_out_silently(alice, tmp_path):
    file = put(tmp_path, "people.csv", "text,user_id\nLikes tea,a\nLikes gin,b\nLikes rum,\n")
    report = import_file(alice, file, user="a")
    assert len(report.added) == 1
    assert report.notices == [
        f"{file}: the rows that name no user were left out (1, from {file}:4 on); to take them, give them one"
    ]


def test_two_files_that_one_page_sends_are_both_imported(alice, post):
    for text in ("Keeps bees.", "Rows on Sundays.", "Rows on Sundays."):
        reply = post("/import", once="the same", what="notes", files={"file": ("MEMORY.md", f"- {text}\n")})
    assert sorted(note.body for note in alice.list()) == ["Keeps bees.", "Rows on Sundays."]
    assert reply.status_code == 303
