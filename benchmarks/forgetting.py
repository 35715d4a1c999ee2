"""How a forget grows with what it does not name: `python -m benchmarks.forgetting`.

Each figure is a median over the rounds, which go to the small and the large notebook in turn. Before each round the
notebook is indexed and its history mirrored, as in a notebook that is in use.
"""

import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.synthetic import pieces, write_notebook
from benchmarks.workspace import arguments, workspace
from notebook_memory import Drive, Memory
from notebook_memory.store.cache import destroy

APPENDS = (150, 600)
QUESTION = "Which camera did I buy?"


class Time(NamedTuple):
    wall: float
    processor: float  # of this process alone


Times = dict[str, dict[int, list[Time]]]  # by job and size


def timed(work: Callable[[], object]) -> Time:
    wall, processor = time.perf_counter(), time.process_time()
    work()
    return Time(time.perf_counter() - wall, time.process_time() - processor)


def new_drive(folder: Path, *, contextual: bool) -> Drive:
    Drive.init(folder)
    (folder / "drive.yaml").write_text(f"format: 1\nsearch: {{contextual: {str(contextual).lower()}}}\n")
    return Drive(folder)


def forget_one_note(memory: Memory, **what: object) -> None:
    report = memory.forget(**what)
    assert len(report.removed) == 1 and not report.changed, report


def beside_a_log(folder: Path, rounds: int, times: Times) -> None:
    memories = {size: new_drive(folder / f"log{size}", contextual=False).memory("alice") for size in APPENDS}
    for size, memory in memories.items():
        for number in range(size):
            memory.append("alice/log.md", f"Ran job {number} on the build server.", source=f"run/{number}")
    for number in range(rounds):
        for size, memory in memories.items():
            path = memory.remember(f"Owns a red kayak since {2000 + number}.").path
            memory.history(path)
            forget = partial(forget_one_note, memory, path=path)
            times["dry run of another note, beside a log's appends"][size].append(timed(partial(forget, dry_run=True)))
            times["forget of another note, beside a log's appends"][size].append(timed(forget))


def among_notes(folder: Path, texts: list[str], sizes: list[int], rounds: int, times: Times) -> None:
    drives = {size: new_drive(folder / f"notes{size}", contextual=False) for size in sizes}
    for size, drive in drives.items():
        write_notebook(drive.path / "alice", texts, size)
        drive.sync()
    for number in range(rounds):
        for size, drive in drives.items():
            memory = drive.memory("alice")
            search = partial(memory.search, QUESTION)
            catch_up(memory)
            forget = partial(forget_one_note, memory, source=f"chat/{100 + number}")
            times["dry run of one source, among notes"][size].append(timed(partial(forget, dry_run=True)))
            times["forget of one source, among notes"][size].append(timed(forget))
            times["the first search afterwards"][size].append(timed(search))
            times["the second search"][size].append(timed(search))

            catch_up(memory)
            command = [sys.executable, "-m", "notebook_memory", "forget", "--source", f"chat/{200 + number}"]
            command += ["--drive", str(drive.path), "--owner", "alice"]
            run = partial(subprocess.run, command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
            times["forget of one source, as a command"][size].append(timed(run))
    for size, drive in drives.items():
        memory = drive.memory("alice")
        destroy(memory.mount.view("alice").index.folder.path)
        times["a search with no index, once"][size].append(timed(partial(memory.search, QUESTION)))


def catch_up(memory: Memory) -> None:
    memory.search(QUESTION)
    memory.history("alice/0000/note-0.md")


def vectors_kept(folder: Path, texts: list[str], size: int) -> str:
    drive = new_drive(folder / "vectors", contextual=True)
    write_notebook(drive.path / "alice", texts, size)
    drive.sync()
    memory = drive.memory("alice")
    forget_one_note(memory, source="chat/1")
    view = memory.mount.view("alice")
    snapshot = view.refresh()
    if view.index.vectors is None:
        return "The transformer is not available, so its vectors were not counted."
    total = sum(part.passage_count for part in snapshot.parts)
    missing = view.index.vectors.load([]).missing(snapshot)
    return f"After a forget among {size} notes, {total - missing} of {total} passages have their contextual vector."


def print_table(times: Times) -> None:
    print("| job | sizes | small | large | ratio | ratio of processor time |\n|---|---|---|---|---|---|")
    for job, by_size in times.items():
        small, large = (Time(*map(statistics.median, zip(*taken, strict=True))) for taken in by_size.values())
        sizes = " and ".join(f"{size:,}" for size in by_size)
        by_processor = "" if "command" in job else f"{large.processor / small.processor:.1f}×"
        walls = f"{1000 * small.wall:,.0f} ms | {1000 * large.wall:,.0f} ms | {large.wall / small.wall:.1f}×"
        print(f"| {job} | {sizes} | {walls} | {by_processor} |")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--notes", type=int, nargs=2, default=[1000, 10_000], help="two sizes, of at least 300 notes")
    parser.add_argument("--rounds", type=int, default=5, help="at most 100")
    given = parser.parse_args()
    texts, _ = pieces(given.data)
    times: Times = defaultdict(lambda: defaultdict(list))
    with workspace() as folder:
        beside_a_log(folder, given.rounds, times)
        among_notes(folder, texts, given.notes, given.rounds, times)
        print_table(times)
        print(f"\n{vectors_kept(folder, texts, 100)}")


if __name__ == "__main__":
    main()
