"""What the later stages of search cost, beside the bare models: python -m benchmarks.stage_speed --data DIR

Every ratio is between two measurements of the same run. The bare models run on the same texts and threads.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.measures import print_table
from benchmarks.speed import COMMAND, apart, peak_megabytes, run, timed
from benchmarks.synthetic import pieces, write_notebook
from benchmarks.workspace import arguments, workspace
from notebook_memory import Drive, Memory
from notebook_memory.index.labels import texts_to_embed
from notebook_memory.models.jobs import CrossEncoder
from notebook_memory.reading.contextual import embed_all

# In a process of its own, which has imported nothing of the benchmarks.
_PEAK_AFTER_MANY = """
import re, sys
from notebook_memory import Drive
memory = Drive(sys.argv[1]).memory()
for question in sys.argv[2:]:
    memory.search(question, deep=True)
print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
"""
_BARE_ONE_IN = 5  # the bare encoder gets this part of the passages, and its time is multiplied
_BARE_TURNS = 20  # it takes turns with the product, since a machine's speed drifts


def set_contextual(folder: Path, *, on: bool) -> None:
    settings = folder / ".notebook/notebook.yaml"
    kept = [line for line in settings.read_text().splitlines() if not line.startswith(("search", "consolidation"))]
    settings.write_text("\n".join([*kept, f"search: {{contextual: {on}}}", "consolidation: {nightly: false}\n"]))


def first_search(folder: Path) -> float:
    return timed(lambda: Drive(folder).memory().search("first"))


def embedding(folder: Path) -> tuple[float, float]:
    """The seconds for all vectors, and for the bare encoder on the different texts among them."""
    view = Drive(folder).memory().mount.view(None)
    paths = sorted(view.snapshot().files())
    texts = list(dict.fromkeys(text for path in paths for text in texts_to_embed(path, view.load(path).document)))
    encoder = view.index.transformers.encoder()
    sample = texts[::_BARE_ONE_IN]
    bare: list[float] = []

    def take_a_turn(_what: str, done: int, total: int) -> None:
        while len(bare) < _BARE_TURNS * done // total:
            bare.append(timed(lambda: encoder.encode_small(sample[len(bare) :: _BARE_TURNS])))

    both = timed(lambda: embed_all(view, take_a_turn))
    return both - sum(bare), _BARE_ONE_IN * sum(bare)


def _median(work: Callable[[str], object], questions: list[str], rounds: int) -> float:
    times = [timed(lambda text=text: work(text)) for _ in range(rounds + 1) for text in questions]
    return float(np.median(times[len(questions) :]))


def _deep(memory: Memory, questions: list[str]) -> tuple[float, float]:
    """The mean seconds that `deep` adds, and those of the cross-encoder alone on the same pairs."""
    pairs, logits = [], CrossEncoder.logits
    CrossEncoder.logits = lambda *given: (pairs.append(given), logits(*given))[1]
    memory.search(questions[0], deep=True)
    added, bare = [], []
    for text in questions:
        usual = timed(lambda text=text: memory.search(text))
        added.append(timed(lambda text=text: memory.search(text, deep=True)) - usual)
        bare.append(timed(lambda: logits(*pairs[-1])))
    return float(np.mean(added)), float(np.mean(bare))


def warm(folder: Path, questions: list[str]) -> dict[str, float]:
    drive = Drive(folder)
    memory = drive.memory()
    found = {}
    with drive.watch():
        time.sleep(3)
        for name, on in (("off", False), ("on", True)):
            set_contextual(folder, on=on)
            memory.search("warming up")
            found[f"{name}, new"] = float(
                np.median([timed(lambda text=text: memory.search(text)) for text in questions])
            )
            found[name] = _median(memory.search, questions, rounds=6)
        found["encoder"] = _median(memory.mount.models().transformers.encoder().encode, questions, rounds=3)
        found["deep"], found["cross-encoder"] = _deep(memory, questions)
    return found


def ratio_row(name: str, seconds: float, against: str, floor: float) -> list[str]:
    def shown(value: float) -> str:
        return f"{value * 1000:.1f} ms" if value < 0.1 else f"{value:.2f} s"

    return [name, shown(seconds), against, shown(floor), f"{seconds / floor:.2f} ×"]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--notes", type=int, default=10_000)
    options = parser.parse_args()
    texts, questions = pieces(options.data)
    with workspace() as scratch:
        first, once = {}, {}
        for on in (False, True):
            folder = scratch / f"notes-{on}"
            write_notebook(folder, texts, options.notes)
            Drive.init(folder, notebook=True)
            set_contextual(folder, on=on)
            first[on] = apart(first_search, folder)
        vectors, bare_vectors = apart(embedding, folder)
        Drive(folder).sync()
        found = apart(warm, folder, questions)
        search = ["search", "--drive", str(folder)]
        for on in (False, True):
            set_contextual(folder, on=on)
            once[on] = float(np.median([run([*COMMAND, *search, text]) for text in questions[:9]]))
        memory = [peak_megabytes(*search, *flags, questions[0]) for flags in ([], ["--deep"])]
        after_many = int(subprocess.check_output([sys.executable, "-c", _PEAK_AFTER_MANY, folder, *questions])) / 1024
    rows = [
        ratio_row("first search of new notes", first[True], "the first stage alone", first[False]),
        ratio_row("all contextual vectors", vectors, "the bare encoder", bare_vectors),
        ratio_row("warm search", found["on"], "the first stage alone", found["off"]),
        ratio_row("warm search", found["on"], "that and the bare encoder", found["off"] + found["encoder"]),
        ratio_row("the same, with hits not met before", found["on, new"], "the first stage alone", found["off, new"]),
        ratio_row("what `deep` adds", found["deep"], "the bare cross-encoder", found["cross-encoder"]),
        ratio_row("one-shot CLI search", once[True], "the first stage alone", once[False]),
    ]
    print_table([f"{options.notes:,} notes", "time", "against", "its time", "ratio"], rows)
    print("Peak memory of a search: {:.0f} MiB, and {:.0f} MiB with `deep`.".format(*memory))
    print(f"That of a process after {len(questions)} deep searches: {after_many:.0f} MiB.")


if __name__ == "__main__":
    main()
