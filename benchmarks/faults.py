"""Kill a busy writer at random moments, and check what is left: python -m benchmarks.faults --kills 200"""

import argparse
import itertools
import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from benchmarks.measures import print_table
from benchmarks.workspace import workspace
from notebook_memory import Drive
from notebook_memory.notes.document import Document
from notebook_memory.store.commits import pending_names


def work(folder: str, name: str) -> None:
    """Prints "begin", "keep" or "gone" with a word; the last two only once the call has returned."""
    memory = Drive(folder).memory("alice")
    memory.search("warm up")
    for number in itertools.count():
        word = f"{name}n{number}x"
        print("begin", word, flush=True)
        note = memory.remember(f"Coffee order {word} is ready.", source=word, updated="2020-01-01")
        print("keep", word, flush=True)
        memory.append("alice/log.md", f"Entry {word}y.", source="log")
        print("keep", f"{word}y", flush=True)
        if number % 2:
            memory.consolidate()
        else:
            print("begin", word, flush=True)
            memory.forget(note.path)
            print("gone", word, flush=True)


def kill_once(folder: Path, name: str, delay: float, expected: dict[str, str]) -> Counter[str]:
    command = [sys.executable, "-c", f"from benchmarks.faults import work; work({str(folder)!r}, {name!r})"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=Path(__file__).parent.parent) as writer:
        assert writer.stdout and writer.stdout.readline()
        time.sleep(delay)
        assert writer.poll() is None, "the writer failed by itself"
        writer.kill()
        expected |= {words[1]: words[0] for line in writer.stdout if line.endswith("\n") and (words := line.split())}
    memory = Drive(folder).memory("alice")
    found = Counter(kills=1, pending=len(pending_names(memory.mount.view("alice").notebook)))
    # First as a read-only snapshot would see it, then after the next writer has been.
    for _ in range(2):
        notes = memory.list()
        text = " ".join(note.body for note in notes).replace(".", " ").split()
        found["torn"] += sum(not (n.text.endswith("\n") and Document(n.text.encode()).fields.updated) for n in notes)
        found["lost"] += sum(state == "keep" and word not in text for word, state in expected.items())
        found["back"] += sum(state == "gone" and word in text for word, state in expected.items())
        memory.append("alice/next.md", f"After {name}.", source="next")
    found["unfinished"] = len(pending_names(memory.mount.view("alice").notebook))
    return found


def kill_many(scratch: Path, kills: int) -> Counter[str]:
    draw, total = random.Random(1), Counter[str]()
    for start in range(0, kills, 10):
        folder, expected = Drive.init(scratch / f"drive-{start}").path, dict[str, str]()
        for number in range(start, min(start + 10, kills)):
            total.update(kill_once(folder, f"w{number}", draw.uniform(0.02, 0.5), expected))
        total["acknowledged"] += sum(state != "begin" for state in expected.values())
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    with workspace() as scratch:
        total = kill_many(scratch, parser.parse_args().kills)
    labels = {
        "kills": "kills", "pending": "in the middle of a commit", "acknowledged": "acknowledged writes and forgets",
        "lost": "lost", "back": "forgotten, and back", "torn": "torn notes", "unfinished": "left unfinished",
    }  # fmt: skip
    print_table(list(labels.values()), [[total[name] for name in labels]])


if __name__ == "__main__":
    main()
