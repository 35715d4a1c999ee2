"""What `deep=True` gains and costs: python -m benchmarks.deep --data DIR"""

import time

import numpy as np

from benchmarks.datasets import all_corpora
from benchmarks.measures import ALL_ROWS, print_table, with_interval
from benchmarks.workspace import arguments, workspace
from notebook_memory import Drive


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--every", type=int, default=1, help="ask only every Nth question")
    options = parser.parse_args()
    gains: dict[str, list[float]] = {row: [] for row, *_ in ALL_ROWS}
    seconds: dict[bool, list[float]] = {False: [], True: []}
    with workspace() as scratch:
        for corpus in all_corpora(options.data):
            memory = Drive(corpus.write(scratch)).memory()
            for question in corpus.questions[:: options.every]:
                found = {}
                for deep, times in seconds.items():
                    started = time.perf_counter()
                    found[deep] = [
                        (hit.path, hit.text) for hit in memory.search(question.text, limit=50, deep=deep).hits
                    ]
                    times.append(time.perf_counter() - started)
                for row, _, measure in (row for row in ALL_ROWS if row[1] == corpus.dataset):
                    gains[row].append(measure(question, found[True]) - measure(question, found[False]))
    print_table(
        ["measure", "questions", "gain"], [[row, len(gain), with_interval(gain)] for row, gain in gains.items()]
    )
    print(f"A deep search takes {np.median(seconds[True]) / np.median(seconds[False]):.0f} times as long.")


if __name__ == "__main__":
    main()
