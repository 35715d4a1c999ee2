"""The notebook in which `faults.py` kills writers, and the calls that they make.

Each fact has a word of its own that starts with "zq", by which it can be counted wherever it has gone.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from notebook_memory import Drive, Memory
from notebook_memory.exchange import export, import_file

FORGOTTEN_EARLIER = "zqbygone"
_NOW = datetime(2026, 12, 20, 12, tzinfo=UTC)


class Case(NamedTuple):
    """One call, with the words that it must add to the notes and take from them."""

    verb: str
    name: str
    call: Callable[[Memory], object]
    adds: str = ""
    takes: str = ""


def open_memory(folder: Path, owner: str = "alice") -> Memory:
    """The clock stands still, so that a call writes the same bytes each time."""
    return Drive(folder, clock=lambda: _NOW).memory(owner)


def _put_stale(drive: Path, name: str, texts: list[str]) -> None:
    for number, text in enumerate(texts, 1):
        header = f"source: chat/{number}\nconfirmed: true\nupdated: 2020-0{number}-01\nmerge: true"
        (drive / f"alice/{name}{number}.md").write_text(f"---\n{header}\n---\n{text}\n")


def _put_rows(file: Path, words: str) -> Path:
    file.write_text("text,date\n" + "".join(f"Owns a boat named {word}.,2026-12-01\n" for word in words.split()))
    return file


def prepare(drive: Path, inputs: Path) -> list[Case]:
    """Fill a new drive by calls that all return, put the files to import into `inputs`, and return the cases."""
    Drive.init(drive)
    memory = open_memory(drive)
    memory.remember("Lives in zqporto.", key="city", source="form")
    memory.write("alice/jest.md", "Tests run on zqjest.", source="repo")
    memory.write("alice/vitest.md", "Tests now run on zqvitest.", source="repo")
    memory.write("alice/log.md", "Started at zqdawn.", source="log")
    memory.append("alice/log.md", "Met the zqbaker.", source="chat/2")
    memory.append("alice/log.md", f"Once knew {FORGOTTEN_EARLIER}.", source="old")
    _put_stale(drive, "c", [f"Drinks her coffee with {word}." for word in ("zqmilk", "zqsugar", "zqcream")])
    merged = memory.consolidate().id
    memory.forget(source="old")
    imported = import_file(memory, _put_rows(inputs / "first.csv", "zqgull zqtern")).run
    _put_stale(drive, "b", [f"Rides her bicycle to {word}." for word in ("zqlake", "zqhill", "zqmill")])
    _put_stale(drive, "p", [f"Plays piano sonatas by {word}." for word in ("zqhaydn", "zqliszt")])
    Drive(drive, clock=lambda: _NOW).sync()

    rows = _put_rows(inputs / "second.csv", "zqswan zqduck zqloon zqgull")
    other = open_memory(Drive.init(inputs / "other").path)
    other.write("alice/trips/rome.md", "Saw the zqforum.", source="trip")
    other.append("alice/trips/rome.md", "Ate at zqtrevi.", source="trip")
    other.write("alice/trips/oslo.md", "Sailed the zqfjord.", source="trip")
    archive = export(other, inputs / "export.zip").path

    jest, vitest = "alice/jest.md", "alice/vitest.md"
    first_of_log = f"alice/log.md:{memory.read('alice/log.md').body_line}"
    return [
        Case("remember", "a new fact", lambda m: m.remember("Likes zqoolong.", source="chat/9"), adds="zqoolong"),
        Case("remember", "a key's value", lambda m: m.remember("Lives in zqbern.", key="city"), "zqbern", "zqporto"),
        Case("remember", "a successor", lambda m: m.remember("Tests run on zqava.", replaces=jest), adds="zqava"),
        Case("remember", "a repeat", lambda m: m.remember("Owns a boat named zqgull.", source="b", confirmed=True)),
        Case("supersede", "a note", lambda m: m.supersede(jest, by=vitest)),
        Case("supersede", "a note and a line", lambda m: m.supersede([jest, first_of_log], by=vitest)),
        Case("supersede", "by a line", lambda m: m.supersede([jest, vitest], by=first_of_log)),
        Case("merge", "two topics", lambda m: m.consolidate()),
        Case("undo", "a merge", lambda m: m.undo(merged)),
        Case("undo", "an import", lambda m: m.undo(imported), takes="zqgull zqtern"),
        Case("forget", "a source", lambda m: m.forget(source="chat/2"), takes="zqbaker zqsugar zqhill zqliszt"),
        Case("forget", "a merged note", lambda m: m.forget("alice/c1.md"), takes="zqmilk"),
        Case("forget", "a key", lambda m: m.forget(key="city"), takes="zqporto"),
        Case("import", "a table", lambda m: import_file(m, rows), adds="zqswan zqduck zqloon"),
        Case("import", "an export", lambda m: import_file(m, archive), adds="zqforum zqtrevi zqfjord"),
    ]
