"""Recall of the product beside the BM25 baseline: python -m benchmarks.recall --data DIR"""

import time
from collections import defaultdict

from benchmarks.datasets import all_corpora
from benchmarks.measures import ROWS, Baseline, print_table, with_interval
from benchmarks.workspace import arguments, workspace
from notebook_memory import Drive


def main() -> None:
    parser = arguments(__doc__)
    options = parser.parse_args()
    scores: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    kept: dict[str, list[float]] = defaultdict(list)
    refused: dict[str, list[float]] = defaultdict(list)
    seconds = []
    with workspace() as scratch:
        for corpus in all_corpora(options.data):
            memory, baseline = Drive(corpus.write(scratch)).memory(), Baseline(corpus)
            for question in corpus.questions:
                started = time.perf_counter()
                result = memory.search(question.text, limit=50)
                seconds.append(time.perf_counter() - started)
                kept[corpus.dataset].append(result.match != "none")
                found = baseline.search(question.text), [(hit.path, hit.text) for hit in result.hits]
                for row, _, measure in (row for row in ROWS if row[1] == corpus.dataset):
                    for category in {"all", question.category}:
                        scores[row, category].append((measure(question, found[0]), measure(question, found[1])))
            refused[corpus.dataset] += [memory.search(text).match == "none" for text in corpus.unanswerable]

    def line(row: str, category: str) -> list[object]:
        return [len(scores[row, category]), *map(with_interval, zip(*scores[row, category], strict=True))]

    print_table(["measure", "questions", "baseline", "product"], [[row, *line(row, "all")] for row, *_ in ROWS])
    by_category = [
        [row, kind, *line(row, kind)] for row, *_ in ROWS for r, kind in sorted(scores) if r == row and kind != "all"
    ]
    print_table(["measure", "category", "questions", "baseline", "product"], by_category)
    gaps = [[name, with_interval(kept[name]), with_interval(refused[name]) if refused[name] else ""] for name in kept]
    print_table(["notebooks", "answerable kept", "unanswerable refused"], gaps)
    print(f"Median time of a search for 50 hits, scan included: {sorted(seconds)[len(seconds) // 2] * 1000:.1f} ms")


if __name__ == "__main__":
    main()
