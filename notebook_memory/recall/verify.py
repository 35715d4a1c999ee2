"""Read the best candidates from their files. The index only says where to look, and the file has the last word."""

from typing import NamedTuple

from notebook_memory.errors import NotebookError
from notebook_memory.index.damage import damage_in
from notebook_memory.notes.passages import Passage
from notebook_memory.ranking.ordering import Ranked, in_order
from notebook_memory.ranking.scoring import Score, Scores
from notebook_memory.reading.view import Loaded, View
from notebook_memory.recall.candidates import Candidates, SearchedPart
from notebook_memory.recall.query import Query
from notebook_memory.results import Hit

_NOTICEABLE = 1e-3  # a smaller move of a score is only rounding


class Found(NamedTuple):
    """A hit, with what it was made from."""

    hit: Hit
    score: Score
    view: View
    loaded: Loaded
    passage: Passage
    number: int  # its place among its note's passages
    row: int  # in the pool
    coverage: float  # the share of the question's words that it has, or has a like word for
    is_repeat: bool = False  # whether an earlier hit says the same


class Outdated(NamedTuple):
    """A note whose file is not what the index says."""

    view: View
    path: str


def verify(candidates: Candidates, scores: Scores, query: Query, files: "Files") -> list[Found]:
    """Take candidates in their order until there are enough hits. Even a limit of 0 takes one, to judge by."""
    pool = candidates.evidence.pool
    coverage = pool.likeness.mean(axis=1)
    found: list[Found] = []
    for ranked in in_order(candidates.evidence, scores):
        searched = candidates.parts[pool.part[ranked.row]]
        located = files.locate(searched, int(pool.passage[ranked.row]))
        if located is None:
            continue
        loaded, number = located
        passage = loaded.document.passages_at(loaded.path)[number]
        if not query.from_caller:
            passage = passage.as_written()
        signals = _explanation(scores, ranked) if query.explain else None
        hit = searched.view.hit(loaded, passage, ranked.score.shown, signals)
        if not query.filters.accepts(hit):
            continue
        found.append(
            Found(
                hit=hit,
                score=ranked.score,
                view=searched.view,
                loaded=loaded,
                passage=passage,
                number=number,
                row=ranked.row,
                coverage=float(coverage[ranked.row]),
                is_repeat=ranked.stepped_back == "repeat",
            )
        )
        if len(found) >= query.depth:
            break
    return found


def _explanation(scores: Scores, ranked: Ranked) -> dict[str, float]:
    signals = scores.explain(ranked.row)
    moved = ranked.score.relevance - float(scores.relevance[ranked.row])
    if moved < -_NOTICEABLE:
        signals[ranked.stepped_back or "repeat"] = round(moved, 4)
    elif moved > _NOTICEABLE:
        signals["newer_or_confirmed"] = round(moved, 4)
    return signals


class Files:
    """The notes behind the candidates, each read once.

    Attributes:
        outdated: Those that had to be passed over.
    """

    def __init__(self) -> None:
        self._loaded: dict[tuple[SearchedPart, int], Loaded | None] = {}
        self.outdated: list[Outdated] = []

    def locate(self, searched: SearchedPart, row: int) -> tuple[Loaded, int] | None:
        """The note at this row of a part, and the passage's place in it. None if it is changed, withheld or expired."""
        segment = searched.part.segment
        note = int(segment.layout.note_of[row])
        if (searched, note) not in self._loaded:
            self._loaded[searched, note] = self._load(searched.view, segment.paths[note], segment.version(note))
        loaded = self._loaded[searched, note]
        if loaded is None:
            return None
        passages = loaded.document.passages_at(loaded.path)
        if len(passages) != segment.notes.size[note]:
            raise damage_in(segment.folder, "it has other passages for a note than its file")
        return loaded, row - int(segment.layout.note_start[note])

    def _load(self, view: View, path: str, version: str) -> Loaded | None:
        loaded = _load_note(view, path)
        if loaded is None or loaded.document.version != version:
            self.outdated.append(Outdated(view, path))
            return None
        return None if view.expired(loaded) else loaded


def _load_note(view: View, path: str) -> Loaded | None:
    if path.startswith("."):
        return None  # only a forged pack names the product's own files
    try:
        return view.load(path)
    except NotebookError:
        return None
