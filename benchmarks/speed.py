"""Times and memory beside their floors, in one run: python -m benchmarks.speed --data DIR --notes 10000 100000

These are for the first stage of search. `stage_speed.py` has what the transformers add.
"""

import compileall
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

import notebook_memory
from benchmarks.measures import print_table
from benchmarks.synthetic import ONE_SHOT_FLOOR, floors, pieces, write_notebook
from benchmarks.workspace import arguments, fresh_cache, workspace
from notebook_memory import Drive, Memory

COMMAND = [sys.executable, "-m", "notebook_memory"]
# A child's own peak; the figure that its parent is told includes what the parent had when it forked.
_PEAK = """
import atexit, re, runpy, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
runpy.run_module("notebook_memory", run_name="__main__")
"""


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def run(command: list[str]) -> float:
    return timed(lambda: subprocess.run(command, check=True, capture_output=True))


def peak_megabytes(*command: str) -> float:
    done = subprocess.run([sys.executable, "-c", _PEAK, *command], check=True, capture_output=True)
    return int(done.stderr.split()[-1]) / 1024


def apart(function: Callable[..., Any], *values: object) -> Any:
    """In a new process, so that no measurement warms up another."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *values).result()


def first_index(folder: Path) -> dict[str, float]:
    drive = Drive(folder)
    drive.prepare_model()
    first = timed(lambda: drive.memory().search("first"))
    return {"first": first, "sync": timed(drive.sync), "passages": drive.status().notebooks[0].passages}


def _until_found(memory: Memory, word: str) -> None:
    while not any(word in hit.text for hit in memory.search(word).hits):
        time.sleep(0.002)


def with_watcher(folder: Path, questions: list[str], idle_seconds: float) -> dict[str, float]:
    drive = Drive(folder)
    memory = drive.memory()
    with drive.watch():
        time.sleep(2)
        warm = [timed(lambda text=text: memory.search(text)) for _ in range(7) for text in questions][len(questions) :]
        writes, saves = [], []
        for number in range(40):
            word = f"remembered{number}x"
            writes.append(
                timed(lambda w=word: (memory.remember(f"Keeps {w} in mind.", source="test"), _until_found(memory, w)))
            )
            time.sleep(0.03)
        for number in range(10):
            word, note = f"typed{number}x", next((folder / "0000").glob(f"note-{number}.md"))
            saves.append(
                timed(lambda w=word, n=note: (n.write_text(f"{n.read_text()}\n{w}\n"), _until_found(memory, w)))
            )
            time.sleep(0.1)
        time.sleep(33 if idle_seconds else 0)  # until the watcher has written history and the pack
        before = time.process_time()
        time.sleep(idle_seconds)
        idle = (time.process_time() - before) / (idle_seconds or np.nan)
    p50, p99 = np.quantile(warm, [0.5, 0.99])
    return {"warm": p50, "p99": p99, "remember": np.median(writes), "save": np.median(saves), "idle": idle}


def measure(
    scratch: Path, texts: list[str], questions: list[str], notes: int, to_a_note: int, idle: float
) -> dict[str, Any]:
    folder, models = scratch / f"notes-{notes}", Path(os.environ["NOTEBOOK_CACHE"], "models").resolve()
    write_notebook(folder, texts, notes, to_a_note=to_a_note)
    model = Drive.init(folder, notebook=True).prepare_model()
    (folder / ".notebook/notebook.yaml").open("a").write(
        "consolidation: {nightly: false}\nsearch: {contextual: false}\n"
    )
    os.sync()
    found = apart(first_index, folder)
    (bare := scratch / f"bare-{notes}").mkdir()
    floor = apart(floors, str(folder), model, str(bare), questions, found["passages"])
    search, rounds = ["search", "--drive", str(folder)], 9 if notes <= 10_000 else 3
    times = [
        (run([sys.executable, "-c", ONE_SHOT_FLOOR, str(folder)]), run([*COMMAND, *search, text]))
        for text in questions[:rounds]
    ]
    floor["once"], found["once"] = np.median(times, axis=0)
    found["memory"] = peak_megabytes(*search, questions[0])
    cold = []
    for text in questions[: rounds // 2 + 1]:
        fresh_cache(scratch / "cache", models)
        cold.append(run([*COMMAND, *search, text]))
    found |= apart(with_watcher, folder, questions, idle) | {"pack": np.median(cold), "floor": floor}
    if notes <= 10_000:
        fresh_cache(scratch / "cache", models)
        (folder / ".notebook/pack").rename(scratch / f"pack-{notes}")
        found["index memory"] = peak_megabytes("sync", "--drive", str(folder))
    return found


def _cells(found: dict[str, Any]) -> dict[str, str]:
    def ratio(seconds: float, floor: str) -> str:
        shown = f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"
        return f"{seconds / found['floor'][floor]:.1f} × ({shown})"

    return {
        "passages": f"{found['passages']:,}",
        "first index": ratio(found["first"], "first"),
        "the same, with history and pack": ratio(found["first"] + found["sync"], "first"),
        "warm search, p50": ratio(found["warm"], "warm"),
        "warm search, p99": ratio(found["p99"], "warm"),
        "one-shot CLI search": ratio(found["once"], "once"),
        "first search from a pack": ratio(found["pack"], "once"),
        "`remember` until searchable": f"{found['remember'] * 1000:.0f} ms",
        "editor's save until searchable": f"{found['save'] * 1000:.0f} ms",
        "idle watcher": f"{found['idle']:.2%}" if found["idle"] >= 0 else "",
        "peak memory of a search": f"{found['memory']:.0f} MiB",
        "peak memory of a first `sync`": f"{found['index memory']:.0f} MiB" if "index memory" in found else "",
    }


def many_owners(scratch: Path, texts: list[str], questions: list[str], count: int) -> None:
    rows = []
    for owners in (1, count):
        drive = Drive.init(scratch / f"owners-{owners}")
        for number in range(owners):
            write_notebook(drive.path / f"owner{number}", texts, 5 if number else 200, mergeable=True)
        synced, memory = timed(drive.sync), drive.memory("owner0")
        warm = np.median([timed(lambda text=text, memory=memory: memory.search(text)) for text in questions * 3])
        once = min(run([*COMMAND, "search", "tea", "--drive", str(drive.path), "--owner", "owner0"]) for _ in range(5))
        night, descriptors = timed(drive.consolidate) / owners, len(os.listdir("/proc/self/fd"))
        rows.append(
            [
                owners,
                f"{warm * 1000:.1f} ms",
                f"{once:.2f} s",
                f"{synced / owners * 1000:.0f} ms",
                f"{night * 1000:.0f} ms",
                descriptors,
            ]
        )
    print_table(
        ["notebooks", "search, 200 notes", "one-shot", "first sync, each", "first pass, each", "descriptors"], rows
    )


def plot(results: list[dict[str, Any]], file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6.5, 3.6), layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log", xlabel="passages", ylabel="seconds")
    names = {"first": "first index", "once": "one-shot search", "remember": "remember", "warm": "warm search"}
    for name, label in names.items():
        axes.plot([one["passages"] for one in results], [one[name] for one in results], marker="o", label=label)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(file, dpi=110)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--notes", type=int, nargs="*", default=[10_000], help="the sizes to measure")
    parser.add_argument("--million", action="store_true", help="also one notebook of a million passages")
    parser.add_argument("--owners", type=int, default=0, help="also a drive with this many notebooks")
    parser.add_argument("--idle", type=float, default=70, help="seconds to watch the idle watcher at 10,000 notes")
    parser.add_argument("--plot", type=Path, help="where to save a plot of time against size")
    options = parser.parse_args()
    compileall.compile_dir(notebook_memory.__path__[0], quiet=1)  # as an install does
    texts, questions = pieces(options.data)
    sizes = [(notes, 1) for notes in options.notes] + [(20_000, 17)] * options.million
    with workspace() as scratch:
        results = [
            measure(scratch, texts, questions, notes, to_a_note, options.idle * (notes == 10_000))
            for notes, to_a_note in sizes
        ]
        if columns := [_cells(found) for found in results]:
            rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
            print_table(["notes", *(f"{notes:,}" for notes, _ in sizes)], rows)
        if options.owners:
            many_owners(scratch, texts, questions, options.owners)
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
