"""How times grow with a note or a notebook, and what they are beside their floors: python -m benchmarks.growth

Every ratio is between two measurements of the same run, with `search.contextual` off.
"""

import compileall
import os
import random
import tempfile
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np

import notebook_memory
from benchmarks.consolidation import one_night
from benchmarks.measures import print_table
from benchmarks.speed import apart, first_index, timed
from benchmarks.stage_speed import ratio_row, set_contextual
from benchmarks.synthetic import floors, pieces, write_notebook
from benchmarks.workspace import arguments, workspace
from notebook_memory import Drive, Memory
from notebook_memory.exchange import ingest
from notebook_memory.notes.stamps import Stamp, render_statement

PARTS = ("append", "chat", "search", "index", "pass")
NOTES = 10_000
_SHORT_LOG, _LONG_LOG = 100, 10_000  # lines
_WORDS_IN_A_LINE = 12
_APPENDS = 15
_LONG_CHAT = 2000  # turns
_WORDS_IN_A_TURN = 25
_ROUNDS = 5  # in which the two sides of a ratio take turns, since a machine's speed drifts
_NEW_QUESTIONS = 200

Rows = list[list[str]]


def _new_notebook(folder: Path) -> Drive:
    drive = Drive.init(folder, notebook=True)
    set_contextual(folder, on=False)
    return drive


def _log(texts: list[str], lines: int) -> str:
    """Each line has a stamp and a source of its own, as if it had been appended."""
    words, start = " ".join(texts).split(), datetime(2024, 1, 1, tzinfo=UTC)
    items = []
    for number in range(lines):
        text = " ".join(words[number * _WORDS_IN_A_LINE : (number + 1) * _WORDS_IN_A_LINE])
        items.append(render_statement(text, [Stamp(start + timedelta(minutes=number), False, f"chat/{number}")]))
    return "---\nsource: log\n---\n" + "\n".join(items) + "\n"


def _append_and_find(memory: Memory, word: str) -> None:
    memory.append("log.md", f"Saw {word} today.", source="test")
    if word not in memory.search(word).hits[0].text:
        raise RuntimeError(f"the line with {word} was appended, but is not the first hit")


def appends(folder: Path) -> tuple[float, float]:
    """The seconds until an appended line is found: for the first in a new process, and the median of the others."""
    memory = Drive(folder).memory()
    first, *others = (timed(lambda n=n: _append_and_find(memory, f"zebra{n}x")) for n in range(_APPENDS + 1))
    return first, float(np.median(others))


def append_rows(scratch: Path, texts: list[str]) -> Rows:
    def measure(lines: int, number: int) -> tuple[float, float]:
        drive = _new_notebook(folder := scratch / f"log-{lines}-{number}")
        (folder / "log.md").write_text(_log(texts, lines), encoding="utf-8")
        drive.sync()
        return apart(appends, folder)

    rounds = [[measure(lines, number) for lines in (_SHORT_LOG, _LONG_LOG)] for number in range(_ROUNDS)]
    (short_first, short), (long_first, long) = np.median(rounds, axis=0)
    against = f"{_SHORT_LOG} lines"
    return [
        ratio_row(f"`append` to {_LONG_LOG:,} lines, until it is found", long, against, short),
        ratio_row("the same, as the first call of a process", long_first, against, short_first),
    ]


def turns_added(folder: Path, texts: list[str], earlier: int) -> tuple[float, float]:
    """The median seconds to add a turn to a chat of so many: by sending only that, and by sending all with it."""
    words = " ".join(texts).split()
    starts = range(0, (earlier + 2 * _APPENDS) * _WORDS_IN_A_TURN, _WORDS_IN_A_TURN)
    turns = [{"role": "user", "content": " ".join(words[start : start + _WORDS_IN_A_TURN])} for start in starts]
    add = partial(ingest, Drive(folder).memory(), source="chat/1")
    add(turns[:earlier])
    alone = [timed(partial(add, [turn])) for turn in turns[earlier : earlier + _APPENDS]]
    with_all = [timed(partial(add, turns[: last + 1])) for last in range(earlier + _APPENDS, len(turns))]
    return float(np.median(alone)), float(np.median(with_all))


def chat_rows(scratch: Path, texts: list[str]) -> Rows:
    found = []
    for earlier in (2, _LONG_CHAT):
        _new_notebook(folder := scratch / f"chat-{earlier}")
        found.append(apart(turns_added, folder, texts, earlier))
    (short, short_with_all), (long, long_with_all) = found
    return [
        ratio_row(f"`ingest` of one more turn, after {_LONG_CHAT:,}", long, "a new chat", short),
        ratio_row("the same, with the whole history sent again", long_with_all, "a new chat", short_with_all),
    ]


def searches(folder: Path, questions: list[str], new_questions: list[str]) -> tuple[float, float]:
    """The median seconds of a question that was asked before, and of one that is asked once."""
    drive = Drive(folder)
    memory = drive.memory()
    with drive.watch():
        time.sleep(2)
        again = [timed(lambda text=text: memory.search(text)) for text in questions * 7][len(questions) :]
        once = [timed(lambda text=text: memory.search(text)) for text in new_questions]
    return float(np.median(again)), float(np.median(once))


def _floors(folder: Path, questions: list[str], passages: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory(dir=folder.parent) as bare:
        return dict(apart(floors, str(folder), Drive(folder).prepare_model(), bare, questions, passages))


def search_rows(scratch: Path, texts: list[str], questions: list[str]) -> Rows:
    one_line_each = [" ".join(text.split()) for text in texts]
    write_notebook(folder := scratch / "one-passage", one_line_each, NOTES)
    _new_notebook(folder)
    passages = apart(first_index, folder)["passages"]
    new_questions = [" ".join(text.split()[3:12]) for text in random.Random(7).sample(texts, _NEW_QUESTIONS)]
    rounds = []
    for _ in range(_ROUNDS):
        own = apart(searches, folder, questions, new_questions)
        rounds.append([*own, *(_floors(folder, asked, passages)["warm"] for asked in (questions, new_questions))])
    again, once, floor, floor_of_new = np.median(rounds, axis=0)
    return [
        ratio_row(f"warm search, {NOTES:,} notes with {passages:,} passages", again, "its floor", floor),
        ratio_row("the same, with questions not asked before", once, "its floor", floor_of_new),
    ]


def index_rows(scratch: Path, texts: list[str], questions: list[str]) -> Rows:
    rounds = []
    for number in range(_ROUNDS):
        write_notebook(folder := scratch / f"first-index-{number}", texts, NOTES)
        _new_notebook(folder)
        os.sync()
        found = apart(first_index, folder)
        rounds.append([found["first"], _floors(folder, questions[:1], found["passages"])["first"]])
    first, floor = np.median(rounds, axis=0)
    return [ratio_row(f"first index, {NOTES:,} notes", first, "its floor", floor)]


def pass_rows(scratch: Path, texts: list[str], notes: int) -> Rows:
    seconds = []
    for count in (notes // 10, notes):
        write_notebook(folder := scratch / f"stale-{count}", texts, count, mergeable=True)
        seconds.append(apart(one_night, folder)[1])
    return [ratio_row(f"a pass, {notes:,} notes", seconds[1], f"{notes // 10:,} notes", seconds[0])]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS, help="the parts to measure")
    parser.add_argument("--pass-notes", type=int, default=NOTES, help="the larger pass; the other has a tenth")
    options = parser.parse_args()
    compileall.compile_dir(notebook_memory.__path__[0], quiet=1)  # as an install does
    texts, questions = pieces(options.data)
    with workspace() as scratch:
        measures = {
            "append": lambda: append_rows(scratch, texts),
            "chat": lambda: chat_rows(scratch, texts),
            "search": lambda: search_rows(scratch, texts, questions),
            "index": lambda: index_rows(scratch, texts, questions),
            "pass": lambda: pass_rows(scratch, texts, options.pass_notes),
        }
        rows = [row for part in options.only for row in measures[part]()]
    print_table(["", "time", "against", "its time", "ratio"], rows)


if __name__ == "__main__":
    main()
