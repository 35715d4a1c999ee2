"""basic-memory, memsearch and mem0 on the same notes: python -m benchmarks.peers --data DIR --environments DIR

`--parts` chooses recall or timing, and `--only` some of the contenders.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import frontmatter
import numpy as np

from benchmarks.datasets import APART, Corpus, Question, locomo, notebooks
from benchmarks.measures import Hits, evidence_recall, in_top_five, note_recall, print_table, with_interval
from benchmarks.peer_environments import REQUIREMENTS, Contender, fetch_model, install
from benchmarks.recall import first_is_expected
from benchmarks.speed import timed
from benchmarks.synthetic import pieces, write_notebook
from benchmarks.workspace import arguments, workspace

PARTS = ("recall", "timing")
Answered = list[tuple[Question, Hits]]


def stale_first(question: Question, hits: Hits) -> float | None:
    """Whether an outdated memory comes before any current one. None where the question is not about a change."""
    if not question.stale:
        return None
    labelled = [text for _, text in hits if text in question.stale or text in question.evidence]
    return float(bool(labelled) and labelled[0] in question.stale)


_ON_NOTEBOOKS = {"first hit right": first_is_expected, "in the top 5": in_top_five, "stale first": stale_first}
MEASURES: dict[str, dict[str, Callable[[Question, Hits], float | None]]] = {
    "notebooks": _ON_NOTEBOOKS,
    APART: _ON_NOTEBOOKS,
    "locomo": {"evidence recall": evidence_recall, "note recall@5": note_recall},
}


def as_whole_facts(answers: Sequence[Hits], folder: Path) -> list[Hits]:
    """Count a hit as its note's fact, and each note once, since a peer's text may have the header or a title in it."""
    facts = {str(file.relative_to(folder)): frontmatter.load(file).content for file in folder.rglob("*.md")}
    return [[(path, facts[path]) for path in dict.fromkeys(path for path, _ in hits)] for hits in answers]


def print_recall(environments: Sequence[Path], corpora: Sequence[Corpus], scratch: Path) -> None:
    """Print a table for each data set. Every contender gets a copy of the same files."""
    for dataset in dict.fromkeys(corpus.dataset for corpus in corpora):
        answered: dict[str, Answered] = defaultdict(list)
        for corpus in (corpus for corpus in corpora if corpus.dataset == dataset):
            folder = corpus.write(scratch)
            questions = [question.text for question in corpus.questions]
            for environment in environments:
                print(f"{folder.name}: {environment.name}", file=sys.stderr)
                contender = Contender(environment, folder, scratch)
                contender.run("index")
                for name, answers in contender.ask(questions, limit=50, also_without_cut_off=True).items():
                    hits = as_whole_facts(answers.hits, folder) if corpus.kind == "notebooks" else answers.hits
                    answered[name] += zip(corpus.questions, hits, strict=True)
        _print_scores(dataset, answered)


def _print_scores(dataset: str, answered: dict[str, Answered]) -> None:
    rows = []
    for name, pairs in answered.items():
        columns = ([measure(*pair) for pair in pairs] for measure in MEASURES[dataset].values())
        cells = (with_interval([score for score in column if score is not None]) for column in columns)
        rows.append([name, len(pairs), *cells])
    print_table([dataset, "questions", *MEASURES[dataset]], rows)


def print_timing(environments: Sequence[Path], data: Path, notes: int, scratch: Path) -> None:
    """Print each contender's times and sizes on the seeded notebook."""
    texts, questions = pieces(data)
    write_notebook(scratch / "few", texts, 2)
    write_notebook(scratch / "timed", texts, notes)
    rows = []
    for environment in environments:
        print(f"timing: {environment.name}", file=sys.stderr)
        Contender(environment, scratch / "few", scratch).run("index")  # so that its files are in the system's cache
        rows.append(_times(environment, Contender(environment, scratch / "timed", scratch), questions))
    print_table([f"{notes} notes", "first index", "warm search", "one-shot", "memory", "installed"], rows)


def _times(environment: Path, contender: Contender, questions: list[str]) -> list[str]:
    first = timed(lambda: contender.run("index"))
    warm = contender.ask(questions, limit=5)[environment.name]
    once = min(timed(lambda: contender.run("once")) for _ in range(2))
    installed = sum(file.lstat().st_size for file in (environment / "lib").rglob("*"))
    times = f"{first:.2f} s", f"{np.median(warm.seconds) * 1000:.1f} ms", f"{once:.2f} s"
    return [environment.name, *times, f"{warm.megabytes} MiB", f"{installed / 1e6:.0f} MB"]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--environments", type=Path, required=True, help="where the contenders are installed")
    parser.add_argument("--python", default=sys.executable, help="3.12 or later, able to load SQLite extensions")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--only", nargs="+", choices=REQUIREMENTS, default=list(REQUIREMENTS))
    parser.add_argument("--sets", nargs="+", choices=MEASURES, default=list(MEASURES), help="for recall")
    parser.add_argument("--conversations", type=int, help="how many of LoCoMo's, for recall; all by default")
    parser.add_argument("--notes", type=int, default=300, help="for timing")
    options = parser.parse_args()

    environments = [options.environments.resolve() / name for name in options.only]
    for environment in environments:
        install(environment, options.python)
    fetch_model()
    with workspace() as scratch:
        if "recall" in options.parts:
            corpora = [*notebooks(options.data), *locomo(options.data)[: options.conversations]]
            print_recall(environments, [corpus for corpus in corpora if corpus.dataset in options.sets], scratch)
        if "timing" in options.parts:
            print_timing(environments, options.data, options.notes, scratch)


if __name__ == "__main__":
    main()
