"""Search: rank on the index, then read each hit from its file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from notebook_memory.errors import InvalidInput, NotebookError, TooLarge
from notebook_memory.index.arrays import Array
from notebook_memory.index.snapshot import Part, Snapshot
from notebook_memory.notes.passages import Passage
from notebook_memory.recall.confidence import judge
from notebook_memory.recall.filters import Filters, allowed_passages, notices_of
from notebook_memory.recall.ordering import fading, in_order
from notebook_memory.recall.pool import gather
from notebook_memory.recall.question import read_question
from notebook_memory.recall.results import Hit, Match, SearchResult
from notebook_memory.recall.signals import Evidence
from notebook_memory.recall.view import Loaded, View
from notebook_memory.recall.weights import WEIGHTS

MAX_QUESTION = 10_000
MAX_LIMIT = 1000
T = TypeVar("T")

Searched = Sequence[tuple[View, Snapshot]]


class Found(NamedTuple):
    hit: Hit
    view: View
    loaded: Loaded
    passage: Passage
    coverage: float  # the share of the question's words that it has, or has a like word for


class Findings(NamedTuple):
    found: list[Found]
    match: Match
    confidence: float
    notices: list[str]


def with_healing(views: Sequence[View], work: Callable[[], T]) -> T:
    for view in views[:8]:
        work = partial(view.index.healing, work)
    return work()


def search(
    views: Sequence[View], text: str, limit: int, filters: Filters, *, deep: bool = False, explain: bool = False
) -> SearchResult:
    found, match, confidence, notices = find(views, text, limit, filters, deep=deep, explain=explain)
    return SearchResult([one.hit for one in found], match, confidence, notices)


def find(
    views: Sequence[View],
    text: str,
    limit: int,
    filters: Filters,
    *,
    deep: bool = False,
    explain: bool = False,
    scan: bool = True,
) -> Findings:
    if not isinstance(text, str) or not text.strip():
        raise InvalidInput("the question is empty; say in words what to look for")
    if len(text) > MAX_QUESTION:
        raise TooLarge(f"the question is over {MAX_QUESTION} characters; ask a shorter one")
    if not isinstance(limit, int) or not 0 <= limit <= MAX_LIMIT:
        raise InvalidInput(f"limit must be a whole number from 0 to {MAX_LIMIT}")
    text = text.encode(errors="replace").decode()
    wanted = max(limit, 40) if deep else limit

    def attempt(scan: bool) -> tuple[Findings, list[tuple[View, str]]]:
        searched = [(view, view.snapshot() if scan else view.index.healing(view.index.folder.load)) for view in views]
        outdated: list[tuple[View, str]] = []
        found, match, confidence = _ranked(searched, text, wanted, filters, explain, outdated)
        notices = [notice for view, snapshot in searched for notice in notices_of(view, snapshot)]
        return Findings(found, match, confidence, list(dict.fromkeys(notices))), outdated

    findings, outdated = with_healing(views, partial(attempt, scan))
    if outdated:
        for view in views:
            paths = {path for owner, path in outdated if owner is view}
            view.index.healing(partial(view.index.refresh, paths, force=True))
        again = with_healing(views, partial(attempt, False))[0]
        findings = again._replace(notices=list(dict.fromkeys(findings.notices + again.notices)))
    if deep and findings.found:
        findings = findings._replace(found=_reranked(text, findings)[:limit])
    return findings


def _reranked(text: str, findings: Findings) -> list[Found]:
    from notebook_memory.recall.deep import gains

    found = findings.found
    for place, gain in enumerate(gains(text, [one.hit.text for one in found], findings.notices)):
        hit = found[place].hit
        signals = hit.signals and {**hit.signals, "transformer": round(gain, 4)}
        found[place] = found[place]._replace(hit=replace(hit, score=round(hit.score + gain, 4), signals=signals))
    return sorted(found, key=lambda one: -one.hit.score)


def weigh(
    searched: Searched, text: str, limit: int, filters: Filters
) -> tuple[Evidence, list[tuple[View, Part]]] | None:
    """The evidence on a question's candidates, and the view and part behind each of its sources."""
    sources = [(view, part) for view, snapshot in searched for part in snapshot.parts]
    if not sources:
        return None
    parts, first = [part for _, part in sources], sources[0][0]
    question = read_question(text, parts, first.index.choice.model, first.now)
    if not len(question.terms):
        return None
    pool = gather([(part, allowed_passages(view, part, filters)) for view, part in sources], question, limit)
    return (Evidence(question, pool, parts), sources) if pool else None


# OpenBLAS raises this flag on small products of finite numbers.
@np.errstate(invalid="ignore")
def _ranked(
    searched: Searched, text: str, limit: int, filters: Filters, explain: bool, outdated: list[tuple[View, str]]
) -> tuple[list[Found], Match, float]:
    if not (weighed := weigh(searched, text, limit, filters)):
        return [], "none", 0.0
    evidence, sources = weighed
    shares = {signal.__name__: weight * evidence[signal] for signal, weight in WEIGHTS.items()}
    scores: Array = np.sum(list(shares.values()), axis=0)
    half_lives = [view.settings.fade_half_life_days or np.inf for view, _ in sources]
    if min(half_lives) < np.inf:
        lost = fading(evidence, sources[0][0].now.timestamp(), np.array(half_lives)[evidence.pool.source])
        shares["fading"] = -lost * np.maximum(scores - shares["identifier"], 0)
        scores = scores + shares["fading"]
    verified = _verified(evidence, sources, scores, shares if explain else {}, outdated)
    found: list[Found] = []
    for one in verified:
        if filters.accepts(one.hit):
            found.append(one)
            if len(found) >= limit:
                break
    return (found[:limit], *judge(evidence, scores)) if found else ([], "none", 0.0)


def _verified(
    evidence: Evidence,
    sources: list[tuple[View, Part]],
    scores: Array,
    shares: dict[str, Array],
    outdated: list[tuple[View, str]],
) -> Iterator[Found]:
    """Hits in order. The index only says where to look: text, owner and expiry come from the file."""
    pool = evidence.pool
    coverage = pool.likeness.mean(axis=1)
    loaded: dict[tuple[int, int], Loaded | None] = {}

    def saved_at(row: int) -> int:
        part = sources[pool.source[row]][1]
        return int(part.states[part.segment.note[pool.row[row]], 1])

    for row, score in in_order(evidence, scores, saved_at):
        source, place = int(pool.source[row]), int(pool.row[row])
        view, part = sources[source]
        note = int(part.segment.note[place])
        if (source, note) not in loaded:
            loaded[source, note] = _current(view, part.segment.paths[note], part.segment.version(note), outdated)
        if file := loaded[source, note]:
            passage = file.document.passages_at(file.path)[place - part.segment.note_start[note]]
            signals = {name: round(float(share[row]), 4) for name, share in shares.items() if share[row]}
            if shares and abs(moved := score - float(scores[row])) > 1e-3:
                signals["repeat" if moved < 0 else "newer_or_confirmed"] = round(moved, 4)
            yield Found(view.hit(file, passage, round(score, 4), signals), view, file, passage, float(coverage[row]))


def _current(view: View, path: str, version: str, outdated: list[tuple[View, str]]) -> Loaded | None:
    try:
        file = view.load(path) if not path.startswith(".") else None
    except NotebookError:
        file = None
    if not file or file.document.version != version:
        outdated.append((view, path))
        return None
    return None if view.expired(file) else file
