"""What the nightly pass does to real notebooks, and how long it takes: python -m benchmarks.consolidation --data DIR"""

import csv
import resource
import shutil
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from benchmarks.datasets import Corpus, locomo
from benchmarks.measures import evidence_recall, print_table
from benchmarks.speed import apart, timed
from benchmarks.synthetic import pieces, write_notebook
from benchmarks.workspace import arguments, workspace
from notebook_memory import Drive, Memory
from notebook_memory.consolidate.conflicts import Conflicts
from notebook_memory.notes.blocks import canonical
from notebook_memory.notes.document import Document
from notebook_memory.notes.secrets import find_secrets
from notebook_memory.reading.view import Loaded

OLD = datetime(2020, 1, 1, tzinfo=UTC)


def notes_in(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*.md") if ".notebook" not in path.parts}


def lost(corpus: Corpus, folder: Path) -> int:
    held = {canonical(block.text) for data in notes_in(folder).values() for block in Document(data).statements}
    return sum(canonical(body) not in held for body, *_ in corpus.notes.values())


def observations(data: Path, scratch: Path) -> None:
    totals, recalls = np.zeros(6, int), [[], []]
    for corpus in locomo(data, observations=True):
        drive = Drive.init(folder := corpus.write(scratch, mergeable=True), notebook=True)
        memory, original = drive.memory(), notes_in(folder)

        def recall(corpus: Corpus = corpus, memory: Memory = memory) -> list[float]:
            found = ((one, memory.search(one.text, limit=50).hits) for one in corpus.questions)
            return [evidence_recall(one, [(hit.path, hit.text) for hit in hits]) for one, hits in found]

        recalls[0] += recall()
        run = drive.consolidate()
        recalls[1] += recall()
        after, missing, alarms, second = (
            len(notes_in(folder)),
            lost(corpus, folder),
            len(memory.review()),
            drive.consolidate(),
        )
        drive.undo(run.id)
        totals += (
            len(original),
            after,
            missing,
            len(second.changes),
            len(notes_in(folder).items() ^ original.items()),
            alarms,
        )
    print_table(
        ["Observations", ""],
        [
            ["files", f"{totals[0]} to {totals[1]}, {1 - totals[1] / totals[0]:.0%} fewer"],
            ["statements lost", totals[2]],
            ["evidence recall", f"{np.mean(recalls[0]):.3f} to {np.mean(recalls[1]):.3f}"],
            ["changes by a second pass", totals[3]],
            ["files that differ after `undo`", totals[4]],
            ["conflicts raised, all counted as false alarms", totals[5]],
        ],
    )


def _is_flagged(*texts: str) -> bool:
    conflicts = Conflicts()
    for number, text in enumerate(texts):
        conflicts.add(
            Loaded(f"{number}.md", Document(f"---\nsource: test\nmerge: true\n---\n{text}\n".encode()), OLD), "me"
        )
    return any(conflicts.found())


def look_alikes(data: Path, scratch: Path) -> None:
    rows = []
    for file, columns in (
        ("SICK_train.txt", ("sentence_A", "sentence_B")),
        ("paws-dev.tsv", ("sentence1", "sentence2")),
    ):
        with open(data / "pairs" / file, encoding="utf-8") as table:
            pairs = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
        texts = [pair[column].strip() for pair in pairs for column in columns]
        corpus = Corpus("pairs", file[:4], {f"{n}.md": (text, OLD, False) for n, text in enumerate(texts)})
        Drive(folder := corpus.write(scratch, mergeable=True)).consolidate()
        rows.append([f"{file}: sentences lost", f"{lost(corpus, folder)} of {len(texts)}"])
        for label in sorted({pair.get("entailment_judgment") for pair in pairs} - {None}):
            flags = [_is_flagged(*map(pair.get, columns)) for pair in pairs if pair["entailment_judgment"] == label]
            rows.append(
                [f"{file}: {label.lower()} pairs flagged", f"{sum(flags)} of {len(flags)}, {np.mean(flags):.1%}"]
            )
    for vault in sorted((data / "vaults").iterdir()):
        before = notes_in(folder := shutil.copytree(vault, scratch / vault.name))
        Drive(folder).consolidate()
        alarms = sum(len(find_secrets(Document(one).raw)) for one in before.values())
        rows.append(
            [f"{vault.name}: notes changed", f"{len(notes_in(folder).items() ^ before.items())} of {len(before)}"]
        )
        rows.append([f"{vault.name}: false alarms of the secret scan", alarms])
    print_table(["other data", ""], rows)


def one_night(folder: Path) -> tuple[float, float, int]:
    drive = Drive.init(folder, notebook=True)
    (folder / ".notebook/notebook.yaml").open("a").write("search: {contextual: false}\n")  # a pass computes none
    drive.prepare_model()
    return timed(drive.sync), timed(drive.consolidate), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--notes", type=int, nargs="*", default=[10_000, 100_000], help="the sizes to time")
    options, rows = parser.parse_args(), []
    with workspace() as scratch:
        observations(options.data, scratch)
        look_alikes(options.data, scratch)
        for count in options.notes:
            write_notebook(folder := scratch / f"stale-{count}", pieces(options.data)[0], count, mergeable=True)
            first, night, megabytes = apart(one_night, folder)
            rows.append(
                [f"{count:,}", f"{night:.1f} s", f"{night / first:.1f} ×", f"{megabytes} MB", len(notes_in(folder))]
            )
    print_table(["stale notes", "pass", "against a first `sync`", "peak memory", "files after"], rows)


if __name__ == "__main__":
    main()
