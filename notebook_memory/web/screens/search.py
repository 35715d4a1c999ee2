"""Search by a question, or by filters alone."""

import posixpath
from typing import Any, NamedTuple

from notebook_memory.errors import NotebookError
from notebook_memory.memory import Memory
from notebook_memory.reading.catalogue import Selection
from notebook_memory.reading.healing import healing
from notebook_memory.reading.owner_zone import zone_of
from notebook_memory.reading.projects import same_project
from notebook_memory.results import Hit
from notebook_memory.web.cards import Card, properties_in_words, stamp_of, title_of
from notebook_memory.web.forms import Form
from notebook_memory.web.markdown import preview
from notebook_memory.web.paging import Window
from notebook_memory.web.reach import route_of, views_of
from notebook_memory.web.replies import Page, link, note_link
from notebook_memory.web.screens.browsing import STATES, filters_in, listing, selection_of

_HITS = 20
_MAX_HITS = 1000
_HIT_LENGTH = 600
_CONFIRMED_BY_STATE = {"confirmed": True, "unconfirmed": False, "own": False}


class Found(NamedTuple):
    """A hit with its card."""

    hit: Hit
    card: Card


def search(memory: Memory, form: Form) -> Page:
    """Show the search form, and the hits for `q`. The page's script sends `part` to get only the hits."""
    template = "hits" if form.get("part") else "search"
    question = form.get("q", "")
    values: dict[str, Any] = {"form": form, "states": STATES, "has_filters": bool(filters_in(form))}
    if not question.strip():
        views = views_of(memory)
        if values["has_filters"]:
            values |= healing(views, lambda: listing(views, "/search", form, with_groups=False))
        return Page(template, values)

    selection = selection_of(form, zone_of(memory.mount, memory.owner))
    window = Window("/search", form, _HITS)
    filters: dict[str, Any] = {name: value for name, value in filters_in(form).items() if name != "state"}
    result = memory.search(
        question,
        limit=_MAX_HITS if _is_sifted(selection) else min(window.end + 1, _MAX_HITS),
        confirmed=_CONFIRMED_BY_STATE.get(selection.state or ""),
        outdated=selection.state == "replaced",
        trim=not form.get("all"),
        **filters,
    )
    found = _first_found(memory, result.hits, selection, window.end + 1)
    values |= {"result": result, "found": found[window.start : window.end]}
    values["pager"] = window.pager(len(found), is_total=False)
    values["weaker"] = link("/search", q=question, all=1, **filters_in(form)) if found and not form.get("all") else None
    values["is_at_limit"] = len(result.hits) == _MAX_HITS and len(found) <= window.end
    return Page(template, values, match=result.match)


def _is_sifted(selection: Selection) -> bool:
    """Whether some hits may be left out afterwards, since a search has no such filter."""
    return bool(selection.project) or selection.state not in (None, "confirmed")


def _first_found(memory: Memory, hits: list[Hit], selection: Selection, count: int) -> list[Found]:
    found: list[Found] = []
    for hit in hits:
        is_in_project = not selection.project or same_project(selection.project, hit.project)
        card = _card(memory, hit) if is_in_project and len(found) < count else None
        if card and selection.state in (None, card.stamp.state, *card.marks):
            found.append(Found(hit, card))
    return found


def _card(memory: Memory, hit: Hit) -> Card | None:
    """None if the note has gone since the search."""
    try:
        view, path = route_of(memory, hit.path)
        loaded = view.load(path)
    except NotebookError:
        return None
    document = loaded.document
    block = next((one for one in document.statements if one.line <= hit.line <= one.end_line), None)
    is_in_header = hit.line <= document.header.body and bool(hit.fields)
    marks = ["pinned"] if document.fields.pinned else []
    if hit.outdated:
        marks.append("replaced" if hit.outdated == "replaced" else "likely outdated")
    return Card(
        url=note_link(hit.path, hit.line if block else None),
        title=" › ".join(dict.fromkeys(filter(None, [title_of(loaded), *map(preview, hit.headings)]))),
        text=properties_in_words(hit.fields) if is_in_header else preview(hit.text, _HIT_LENGTH),
        stamp=stamp_of(loaded, block)._replace(at=hit.updated),
        folder=posixpath.dirname(hit.path),
        project=hit.project,
        marks=marks,
    )
