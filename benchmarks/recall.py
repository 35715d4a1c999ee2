"""Recall and confidence at each stage of search: python -m benchmarks.recall --data DIR

It takes about twenty minutes on two cores, most of them for `deep`. `--only` and `--stages` choose a part.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.datasets import Corpus, Question, every_corpus
from benchmarks.measures import (
    ROWS,
    Baseline,
    Hits,
    evidence_recall,
    first_hit,
    first_note,
    in_top_five,
    note_recall,
    print_table,
    with_interval,
)
from benchmarks.workspace import arguments, workspace
from notebook_memory import Drive, Memory, SearchResult
from notebook_memory.agents import Toolbox

STAGES = ("first stage", "default", "deep")
_KEPT = 0.95  # of answerable questions, for the share of unanswerable ones that a threshold could refuse


class Asked(NamedTuple):
    """What one stage gave for one question."""

    question: Question | None  # None for an unanswerable one
    result: SearchResult
    in_context: Hits = ()  # what `context(tokens=1000)` holds
    reply: str = ""  # of the `recall` tool

    @property
    def hits(self) -> Hits:
        return [(hit.path, hit.text) for hit in self.result.hits]


Figure = Callable[[Sequence[Asked]], Sequence[float]]


def measured(measure: Callable[[Question, Hits], float], category: str | None = None) -> Figure:
    return lambda asked: [
        measure(one.question, one.hits) for one in asked if one.question and category in (None, one.question.category)
    ]


def called(match: str, *, answerable: bool) -> Figure:
    return lambda asked: [one.result.match == match for one in asked if bool(one.question) == answerable]


def refused_at_threshold(asked: Sequence[Asked]) -> list[float]:
    threshold = np.quantile([one.result.confidence for one in asked if one.question], 1 - _KEPT)
    return [one.result.confidence < threshold for one in asked if not one.question]


def through_context(asked: Sequence[Asked]) -> list[float]:
    return [evidence_recall(one.question, one.in_context) for one in asked if one.question]


def first_is_expected(question: Question, hits: Hits) -> float:
    return in_top_five(question, hits[:1])


def in_reply(asked: Sequence[Asked]) -> list[float]:
    return [any(text in one.reply for text in one.question.evidence) for one in asked if one.question and one.reply]


def reply_length(asked: Sequence[Asked]) -> list[float]:
    return [len(one.reply) for one in asked if one.reply]


_GAPS: dict[str, Figure] = {
    "answerable called `none`": called("none", answerable=True),
    "answerable called `strong`": called("strong", answerable=True),
    "unanswerable called `none`": called("none", answerable=False),
    "unanswerable called `strong`": called("strong", answerable=False),
}
FIGURES: dict[str, dict[str, Figure]] = {
    "notebooks": {
        "paraphrases in the top 5": measured(in_top_five, "paraphrase"),
        "first hit right": measured(first_is_expected),
        "in the top 5": measured(in_top_five),
        **_GAPS,
        "in the `recall` tool's reply": in_reply,
        "characters in that reply": reply_length,
    },
    "locomo": {
        "first hit right": measured(first_hit),
        "evidence recall through `context`": through_context,
        "unanswerable refused, with 95% of answerable kept": refused_at_threshold,
        **_GAPS,
    },
    "observations": {"evidence recall through `context`": through_context, **_GAPS},
    "beam": {"first note right": measured(first_note), "note recall@5": measured(note_recall), **_GAPS},
}


def open_at(folder: Path, stage: str) -> Memory:
    settings = folder / ".notebook/notebook.yaml"
    usual = settings.read_text().replace("search: {contextual: false}\n", "")
    settings.write_text(usual + "search: {contextual: false}\n" if stage == "first stage" else usual)
    return Drive(folder).memory()


def ask(memory: Memory, corpus: Corpus, stage: str) -> Iterator[Asked]:
    deep = stage == "deep"
    has_tool = corpus.kind == "notebooks" and stage != "default"  # the tools are deep unless transformers are off
    for question in (*corpus.questions, *corpus.unanswerable):
        text = question if isinstance(question, str) else question.text
        asked = Asked(None if isinstance(question, str) else question, memory.search(text, limit=50, deep=deep))
        if has_tool:
            asked = asked._replace(reply=Toolbox(memory).call("recall", {"question": text}).text)
        if asked.question and corpus.kind in ("locomo", "observations"):
            context = memory.context(text, tokens=1000, deep=deep)
            asked = asked._replace(in_context=[(hit.path, hit.text) for hit in context.hits])
        yield asked


def print_headline(corpora: Sequence[Corpus], asked: dict[tuple[str, str], list[Asked]], stages: Sequence[str]) -> None:
    rows = []
    for name, dataset, measure in ROWS:
        baseline: list[float] = []
        for corpus in (corpus for corpus in corpora if corpus.dataset == dataset):
            index = Baseline(corpus)
            baseline += [measure(question, index.search(question.text)) for question in corpus.questions]
        if baseline:
            figures = [baseline, *(measured(measure)(asked[dataset, stage]) for stage in stages)]
            rows.append([name, len(baseline), *map(with_interval, figures)])
    print_table(["measure", "questions", "baseline", *stages], rows)


def print_figures(corpora: Sequence[Corpus], asked: dict[tuple[str, str], list[Asked]], stages: Sequence[str]) -> None:
    for dataset, kind in dict.fromkeys((corpus.dataset, corpus.kind) for corpus in corpora if corpus.kind in FIGURES):
        rows = []
        for name, figure in FIGURES[kind].items():
            columns = [figure(asked[dataset, stage]) for stage in stages]
            rows.append([name, max(map(len, columns)), *(with_interval(one) if one else "" for one in columns)])
        print_table([dataset, "questions", *stages], rows)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", metavar="KIND", help="such as notebooks, locomo or beam")
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    options = parser.parse_args()
    corpora = [corpus for corpus in every_corpus(options.data) if corpus.kind in (options.only or [corpus.kind])]
    asked: dict[tuple[str, str], list[Asked]] = defaultdict(list)
    with workspace() as scratch:
        for corpus in corpora:
            folder = corpus.synced(scratch)
            for stage in options.stages:
                asked[corpus.dataset, stage] += ask(open_at(folder, stage), corpus, stage)
    print_headline(corpora, asked, options.stages)
    print_figures(corpora, asked, options.stages)


if __name__ == "__main__":
    main()
