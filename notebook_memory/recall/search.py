"""A search is one query that passes through six steps. `_run_steps` lists them."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from notebook_memory.ranking.clues import Reading
from notebook_memory.ranking.confidence import NO_MATCH, Judgement, judge
from notebook_memory.ranking.evidence import Evidence
from notebook_memory.ranking.scoring import Fading, Scores, after_reading, reranked, score
from notebook_memory.ranking.trimming import worth_showing
from notebook_memory.reading.contextual import vectors_for_search
from notebook_memory.reading.healing import healing
from notebook_memory.reading.notices import notices_of, other_projects_notice, sealed_notice
from notebook_memory.reading.view import View
from notebook_memory.recall.candidates import Candidates, Searched, find_candidates
from notebook_memory.recall.compounds import with_known_words
from notebook_memory.recall.files import Files, Misindexed
from notebook_memory.recall.keys_past import is_about_the_past, keys_past
from notebook_memory.recall.own_keys import SPARE_HITS, with_own_keys
from notebook_memory.recall.query import MAX_SEARCHED, Query
from notebook_memory.recall.rerank import rate, read, read_rivals
from notebook_memory.recall.succession import Asked, in_succession, within_limit
from notebook_memory.recall.timeframe import Timeframe
from notebook_memory.recall.unasked import worth_volunteering
from notebook_memory.recall.verify import Found, verify
from notebook_memory.results import SearchResult

_MAX_QUOTED = 80  # characters of a question that a notice repeats


class Findings(NamedTuple):
    """What a search found, in more detail than callers get."""

    found: list[Found]
    judgement: Judgement
    notices: list[str]
    misindexed: list[Misindexed]


def search(views: Sequence[View], query: Query) -> SearchResult:
    """Search these notebooks, for a caller of the library."""
    findings = find(views, query._replace(from_caller=True))
    return SearchResult(
        hits=[one.hit for one in findings.found],
        match=findings.judgement.match,
        confidence=findings.judgement.confidence,
        notices=findings.notices,
    )


def find(views: Sequence[View], query: Query) -> Findings:
    """Run the steps. If they meet notes that the index has wrong, index those again and run them once more."""
    query = query.checked()
    findings = healing(views, lambda: _attempt(views, query))
    if not findings.misindexed:
        return findings
    for view in views:
        view.refresh({one.path for one in findings.misindexed if one.view is view}, reread="all")
    again = healing(views, lambda: _attempt(views, query._replace(scan=False)))
    return again._replace(notices=list(dict.fromkeys(findings.notices + again.notices)))


def _attempt(views: Sequence[View], query: Query) -> Findings:
    notebooks = [searched(view, query) for view in views]
    query, about_query = _as_searched(query, notebooks)
    with np.errstate(invalid="ignore"):  # OpenBLAS raises this flag on small products of finite numbers
        findings = _with_keys_past(notebooks, query)
    notices = [notice for one in notebooks for notice in notices_of(one.view, one.snapshot)]
    if query.from_caller and not query.unasked and findings.judgement.match != "strong":
        notices += [notice for one in notebooks for notice in sealed_notice(one.view, one.snapshot)]
        notices += [notice for one in notebooks for notice in other_projects_notice(one.view, one.snapshot)]
    return findings._replace(notices=list(dict.fromkeys(about_query + notices + findings.notices)))


def searched(view: View, query: Query) -> Searched:
    """A notebook with its index and its contextual vectors, each as up to date as this query needs."""
    snapshot = view.snapshot(progress=query.progress) if query.scan else view.stored_snapshot()
    return Searched(view, snapshot, vectors_for_search(view, snapshot, query.progress) if query.contextual else None)


def _as_searched(query: Query, notebooks: Sequence[Searched]) -> tuple[Query, list[str]]:
    """The query with the text that the steps read, and a notice if that is only a part of the caller's."""
    parts = [part for one in notebooks for part in one.snapshot.parts]
    text, notices = query.text, []
    if query.from_caller and len(text) > MAX_SEARCHED:
        from notebook_memory.recall.focus import most_telling  # most questions are short, and need not wait for it

        text = most_telling(text, parts)
        notices.append(
            f"the question has {len(query.text):,} characters, so only its most telling part was searched for, "
            f"which starts {text[:_MAX_QUOTED]!r}; if that is not the point, ask a shorter one"
        )
    return query._replace(text=with_known_words(text, parts)), [] if query.unasked else notices


def _with_keys_past(notebooks: Sequence[Searched], query: Query) -> Findings:
    """Former values are in history, which is slow to open. A quick search about now tries without them first."""
    if query.from_caller and (query.deep or is_about_the_past(query)):
        return _run_steps([one._replace(past=keys_past(one.view, one.snapshot, query)) for one in notebooks], query)
    findings = _run_steps(notebooks, query)
    if not query.from_caller or findings.judgement.match == "strong":
        return findings
    with_past = [one._replace(past=keys_past(one.view, one.snapshot, query)) for one in notebooks]
    return _run_steps(with_past, query) if any(one.past for one in with_past) else findings


def _run_steps(notebooks: Sequence[Searched], query: Query) -> Findings:
    # 1. Candidates: which passages are worth scoring, and what the index knows of them.
    candidates = find_candidates(notebooks, query)
    if candidates is None:
        return Findings([], NO_MATCH, notices=[], misindexed=[])
    evidence = candidates.evidence

    # 2. Score: a weighted sum of signals for each.
    scores = score(evidence, _fading(candidates))

    # 3. Verify: take them in order, and read each from its file.
    files = Files()
    timeframe = Timeframe.of(query, evidence.question, notebooks[0].view.now)
    views = [one.view for one in notebooks]
    limit = query.limit
    if query.from_caller and views[0].project:
        query = query._replace(limit=limit + SPARE_HITS)
    found = verify(candidates, scores, query, timeframe, files)

    # 4. Rerank: on request, slower models read the best hits, and the order is made again.
    reading = None
    if query.deep and found and (rated := rate(_contenders(found, query), evidence, query)):
        scores = reranked(evidence, scores, rated.rows, rated.logits)
        found = verify(candidates, scores, query, timeframe, files)
        reading = read(found[0], rated, evidence, query)
    if not found:
        return Findings([], NO_MATCH, notices=[], misindexed=files.misindexed)

    # 5. Judge: whether the question has an answer at all, and which hits are worth showing.
    judgement = _judged(evidence, scores, found[0], reading)
    # The reader has its say in the order only now, since the best of several margins would overstate the confidence.
    if reading and (margins := read_rivals(found, reading, evidence, query)):
        found = verify(candidates, after_reading(scores, *margins), query, timeframe, files)
    if query.unasked:
        found = worth_volunteering(found, candidates)
    elif query.trim:
        is_worth = worth_showing(evidence, [(one.row, one.score) for one in found], judgement.match, query.trim)
        found = list(compress(found, is_worth))

    # 6. Succession: what holds now goes ahead of what it replaced, or takes its place.
    if query.from_caller:
        asked = Asked(evidence.question, timeframe, is_trimmed=bool(query.trim) or query.unasked)
        found = in_succession(found, notebooks, asked, files)
        found = within_limit(with_own_keys(found, views, timeframe), limit)
    return Findings(found[:limit], judgement, notices=[], misindexed=files.misindexed)


def _judged(evidence: Evidence, scores: Scores, first: Found, reading: Reading | None) -> Judgement:
    """A better match that was passed over, such as a replaced statement, must not vouch for the first hit."""
    keep = ~scores.ahead_of(first.score)
    keep[first.row] = True
    if keep.all():
        return judge(evidence, scores, first.row, reading)
    return judge(evidence.only(keep), scores.only(keep), int(np.count_nonzero(keep[: first.row])), reading)


def _contenders(found: list[Found], query: Query) -> list[Found]:
    """No rating can lift a hit past one with more of the question's identifiers, so it is not worth one."""
    if query.trim != "close":
        return found
    return [one for one in found if one.score.identifiers == found[0].score.identifiers]


def _fading(candidates: Candidates) -> Fading | None:
    """Each notebook has its own setting for it."""
    half_lives = [view.settings.fade_half_life_days for view, *_ in candidates.parts]
    if not any(half_lives):
        return None
    by_part = np.array([days or np.inf for days in half_lives])
    return Fading(candidates.parts[0].view.now.timestamp(), by_part[candidates.evidence.pool.part])
