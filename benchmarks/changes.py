"""Whether search gives the fact that holds now: python -m benchmarks.changes --data DIR

Each notebook is stored twice: untold, with only the texts, and told, with `replaces`. It is asked before and after a
nightly pass. Then facts that do not change, and real folders, show how often a guess is a false alarm.
It takes about ten minutes on two cores; `--only` chooses data sets.
"""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from benchmarks.datasets import Corpus, Question, changing_notebooks, labelled_pairs, locomo, notebooks
from benchmarks.fit_changes import FITTED_CONVERSATIONS
from benchmarks.measures import print_table
from benchmarks.workspace import arguments, workspace
from notebook_memory import Drive, Hit, Memory
from notebook_memory.ranking.change.judging import LIKELY
from notebook_memory.recall.files import Files
from notebook_memory.recall.guessing import Guesser
from notebook_memory.recall.neighbours import Member
from notebook_memory.recall.query import Query
from notebook_memory.recall.search import searched

Figures = dict[str, list[bool]]
_LATER = datetime(2027, 6, 1, tzinfo=UTC)  # when every note is stale
_ASSISTANTS_REPLY = "Assistant: Thanks for telling me. Is there anything else that I can help with?"


def _stored(corpus: Corpus, folder: Path, figures: Figures, *, told: bool) -> Memory:
    """Remember each text in order, and count what `similar` shows for it."""
    memory = Drive.init(folder, notebook=True).memory()
    paths: dict[str, str] = {}
    for name, (text, date, _) in corpus.notes.items():
        replaced = corpus.replaces.get(name, [])
        if corpus.dataset.startswith("turns"):
            chat = f"---\nupdated: {date:%Y-%m-%d}\n---\nUser: {text}\n\n{_ASSISTANTS_REPLY}\n"
            memory.write(f"chat-{name}.md", chat, source=f"chat/{name}")
            continue
        told_of = {"replaces": [paths[one] for one in replaced]} if told and replaced else {}
        note = memory.remember(text, source="agent", updated=date, **told_of)
        paths[name] = note.path
        if not replaced:
            figures["`similar` is empty where nothing is replaced"].append(not note.similar)
        elif not told:
            shown = {one.path for one in note.similar}
            figures["the replaced memory is in `similar`"] += [paths[one] in shown for one in replaced]
    memory.sync()
    return memory


def _count_answer(question: Question, hits: list[Hit], outdated: set[str], figures: Figures) -> None:
    texts = [hit.text.removeprefix("User: ") for hit in hits]
    right = [place for place, text in enumerate(texts) if text in question.evidence]
    figures["first hit right"].append(right[:1] == [0])
    figures["in the top 5"].append(bool(right) and right[0] < 5)
    if question.category in ("coexist", "paraphrase"):
        figures[f"`{question.category}` in the top 5"].append(figures["in the top 5"][-1])
    if question.stale:
        stale = [place for place, text in enumerate(texts) if text in question.stale]
        figures["stale first"].append(bool(stale) and not (right and right[0] < stale[0]))
    for text, hit in zip(texts[:5], hits, strict=False):
        if hit.outdated == "likely":
            figures["what is labelled likely is outdated"].append(text in outdated)


def _asked(memory: Memory, corpus: Corpus, figures: Figures, *, deep: bool) -> None:
    outdated = {corpus.notes[name][0] for names in corpus.replaces.values() for name in names}
    for question in corpus.questions:
        _count_answer(question, memory.search(question.text, limit=50, deep=deep).hits, outdated, figures)


def _count_review(memory: Memory, corpus: Corpus, figures: Figures) -> None:
    text_of = {name: text for name, (text, *_) in corpus.notes.items()}
    changes = {frozenset((text_of[name], text_of[one])) for name, some in corpus.replaces.items() for one in some}
    asked = {frozenset(side.text for side in item.sides) for item in memory.review()}
    figures["a pair in review is a change"] += [pair in changes for pair in asked]
    figures["a change is in review"] += [pair in asked for pair in changes]


def measure(corpus: Corpus, scratch: Path, columns: dict[str, Figures]) -> None:
    """Add one notebook's answers to each column."""
    is_whole = corpus.kind == "notebooks"  # and not only a test of changes
    for told in (False, True) if is_whole else (False,):
        way = "told" if told else "untold"
        folder = scratch / f"{corpus.dataset}-{corpus.name}-{way}"
        memory = _stored(corpus, folder, columns[way], told=told)
        _asked(memory, corpus, columns[way], deep=True)
        if not told:
            _asked(memory, corpus, columns["untold, not deep"], deep=False)
        if is_whole:
            later = Drive(folder, clock=lambda: _LATER).memory()
            later.consolidate()
            _asked(later, corpus, columns[f"{way}, after a pass"], deep=True)
            if not told:
                _count_review(later, corpus, columns[f"{way}, after a pass"])


def _alarms(folder: Path) -> tuple[int, int]:
    """How many passages the folder has, and for how many of them a search would name a likely successor."""
    memory = Drive.init(folder, notebook=True).memory()
    memory.sync()
    notebook = searched(memory.mount.view(None), Query("all"))
    guesser = Guesser(notebook, Files())
    members = [Member(part, row) for part in notebook.snapshot.parts for row in range(part.segment.passage_count)]
    return len(members), sum(any(guess.chance >= LIKELY for guess in guesser.successors(one)) for one in members)


def false_alarms(data: Path, scratch: Path) -> Iterator[list[object]]:
    """None of these has labels, so every guess counts as false."""
    folders = {
        f"LoCoMo's {name}": [one.write(scratch) for one in locomo(data, observations=flag)[FITTED_CONVERSATIONS:]]
        for name, flag in (("observations", True), ("turns", False))
    }
    for vault in ("obsidian", "vitepress/en", "vitepress/ru", "vitepress/zh"):
        folders[vault] = [Path(shutil.copytree(data / "vaults" / vault, scratch / vault.replace("/", "-")))]
    for name, some in folders.items():
        passages, alarms = np.sum([_alarms(folder) for folder in some], axis=0)
        yield [name, passages, alarms, f"{alarms / passages:.3f}"]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", metavar="NAME", help='such as notebooks, "traps kept apart" or alarms')
    options = parser.parse_args()
    kept_apart = [one for one in (*changing_notebooks(), *labelled_pairs()) if "apart" in one.dataset]
    by_dataset: dict[str, dict[str, Figures]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    with workspace() as scratch:
        for corpus in (*notebooks(options.data), *kept_apart):
            if not options.only or {corpus.dataset, corpus.kind}.intersection(options.only):
                measure(corpus, scratch, by_dataset[corpus.dataset])
        for dataset, columns in by_dataset.items():
            rows = []
            for name in dict.fromkeys(name for figures in columns.values() for name in figures):
                cells = [figures.get(name, []) for figures in columns.values()]
                rows.append([name, max(map(len, cells)), *(f"{np.mean(cell):.3f}" if cell else "" for cell in cells)])
            print_table([dataset, "cases", *columns], rows)
        if not options.only or "alarms" in options.only:
            print_table(
                ["data", "passages", "called likely outdated", "share"], list(false_alarms(options.data, scratch))
            )


if __name__ == "__main__":
    main()
