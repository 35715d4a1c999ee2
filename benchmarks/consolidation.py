"""What the nightly pass does to real notebooks, and how long it takes: python -m benchmarks.consolidation --data DIR"""

import csv
import json
import resource
import shutil
from collections import Counter
from datetime import UTC, datetime
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks.datasets import OWN_NOTEBOOKS, Corpus, locomo
from benchmarks.measures import evidence_recall, print_table
from benchmarks.speed import apart, timed
from benchmarks.synthetic import pieces, write_notebook
from benchmarks.workspace import arguments, workspace
from notebook_memory import Drive, Memory
from notebook_memory.consolidate.conflicts import Conflicts
from notebook_memory.models.choice import choose_model
from notebook_memory.notes.blocks import canonical, fingerprint
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import compose
from notebook_memory.notes.names import file_name
from notebook_memory.notes.replaced import FIELD, ReplacedBy, tag_of
from notebook_memory.notes.secrets import find_secrets
from notebook_memory.reading.view import Loaded, View
from notebook_memory.store.cache import cache_root

OLD = datetime(2020, 1, 1, tzinfo=UTC)
LONG_AFTER = datetime(2030, 1, 1, tzinfo=UTC)
UNRELATED = 0.15  # a cosine of static vectors
LARGE = 10  # statements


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


def write_memories(folder: Path, memories: list[dict], *, scoped: bool, told: bool) -> None:
    """One note for each of an agent's memories. If `told`, those that were replaced say so."""
    paths = {one["id"]: file_name(one["text"], one["id"].encode()) for one in memories}
    successors = {one["replaces"]: one for one in memories if told}
    for one in memories:
        header = {"source": "agent", "updated": one["date"], "applies_to": one.get("repo") if scoped else None}
        if later := successors.get(one["id"]):
            since = datetime.fromisoformat(later["date"]).replace(tzinfo=UTC)
            header[FIELD] = ReplacedBy(since, paths[later["id"]], tag_of(fingerprint(later["text"]))).as_value()
        (folder / paths[one["id"]]).write_text(compose(header, one["text"] + "\n"), encoding="utf-8")


def count_topics(file: Path, folder: Path, *, scoped: bool, told: bool, show: bool) -> Counter[str]:
    """Run a pass on an agent's notebook, and count what it made. The static model judges, as it does not group."""
    memories = json.loads(file.read_bytes())["memories"]
    Drive.init(folder, notebook=True)
    write_memories(folder, memories, scoped=scoped, told=told)
    drive = Drive(folder, clock=lambda: LONG_AFTER)
    drive.consolidate()
    topics = [topic for topic in map(Document, notes_in(folder).values()) if topic.fields.merged_from]
    topics.sort(key=lambda topic: (-len(topic.statements), topic.fields.title))
    if show:
        print(f"{file.stem}:", "; ".join(f"{topic.fields.title} ({len(topic.statements)})" for topic in topics))

    texts = {one["id"]: one["text"] for one in memories}
    changes = {frozenset((one["text"], texts[one["replaces"]])) for one in memories if one["replaces"]}
    pairs = {frozenset((one.text, other.text)) for topic in topics for one, other in combinations(topic.statements, 2)}
    model, _ = choose_model(str(folder), cache_root(), None)
    return Counter(
        notes=len(memories),
        merged=sum(len(topic.fields.merged_from) for topic in topics),
        topics=len(topics),
        large=sum(len(topic.statements) > LARGE for topic in topics),
        changes=len(changes),
        together=len(changes & pairs),
        pairs=len(pairs - changes),
        unrelated=sum(float(np.dot(*model.encode(list(pair)))) < UNRELATED for pair in pairs - changes),
        second=len(drive.consolidate().changes),
    )


def agents_notebooks(data: Path, scratch: Path, *, show: bool) -> None:
    folders = [data / "notebooks", OWN_NOTEBOOKS / "fitted", OWN_NOTEBOOKS / "apart"]
    files = [file for folder in folders for file in sorted(folder.glob("*.json"))]
    rows = []
    for scoped, told in ((False, False), (True, False), (True, True)):
        stored = f"{'with' if scoped else 'no'} `applies_to`, {'told' if told else 'untold'}"
        total: Counter[str] = Counter()
        for file in files:
            folder = scratch / f"{file.stem}-{len(rows)}"
            total += count_topics(file, folder, scoped=scoped, told=told, show=show)
        merged = f"{total['merged']} of {total['notes']}"
        together = f"{total['together']} of {total['changes']}"
        unrelated = f"{total['unrelated'] / total['pairs']:.1%} of {total['pairs']}"
        rows.append([stored, merged, total["topics"], total["large"], together, unrelated, total["second"]])
    columns = ["notes merged", "topics", f"over {LARGE} statements", "old beside new", "unrelated pairs", "second pass"]
    print_table(["agents' notebooks", *columns], rows)


def _is_flagged(view: View, *texts: str) -> bool:
    conflicts = Conflicts(view)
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
        view = Drive(folder).memory().mount.view(None)
        for label in sorted({pair.get("entailment_judgment") for pair in pairs} - {None}):
            labelled = [pair for pair in pairs if pair["entailment_judgment"] == label]
            flags = [_is_flagged(view, *map(pair.get, columns)) for pair in labelled]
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
    # The encoder's time is that of `sync`, and would hide what the pass itself takes.
    with open(folder / ".notebook/notebook.yaml", "a", encoding="utf-8") as settings:
        settings.write("search: {contextual: false}\n")
    drive.prepare_model()
    return timed(drive.sync), timed(drive.consolidate), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--notes", type=int, nargs="*", default=[10_000, 100_000], help="the sizes to time")
    parser.add_argument("--titles", action="store_true", help="print the topics of the agents' notebooks")
    options, rows = parser.parse_args(), []
    with workspace() as scratch:
        agents_notebooks(options.data, scratch, show=options.titles)
        observations(options.data, scratch)
        look_alikes(options.data, scratch)
        for count in options.notes:
            write_notebook(folder := scratch / f"stale-{count}", pieces(options.data)[0], count, mergeable=True)
            first, night, megabytes = apart(one_night, folder)
            rows.append(
                [f"{count:,}", f"{night:.1f} s", f"{night / first:.1f} ×", f"{megabytes} MiB", len(notes_in(folder))]
            )
    print_table(["stale notes", "pass", "against a first `sync`", "peak memory", "files after"], rows)


if __name__ == "__main__":
    main()
