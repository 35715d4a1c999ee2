"""The notes that belong with a note: by links in either direction, and by likeness."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from notebook_memory.notes.links import link_key
from notebook_memory.reading.healing import healing
from notebook_memory.reading.links import Graph
from notebook_memory.reading.view import Loaded, View
from notebook_memory.recall.query import Query
from notebook_memory.recall.search import find

_LEAST_COVERAGE = 0.3
_ASKED_LENGTH = 1000  # characters; the opening of a text stands for it
_HITS = 6
_MAX_SIMILAR = 3


@dataclass(frozen=True)
class Links:
    """How a note is tied to the others that the caller may see.

    Attributes:
        path: The note's path.
        links: The notes that it links to.
        backlinks: The notes that link to it.
        similar: Up to three notes that resemble it.
        missing: Its links that lead to no note.
        notices: What happened to an index on the way.
    """

    path: str
    links: list[str]
    backlinks: list[str]
    similar: list[str]
    missing: list[str]
    notices: list[str] = field(default_factory=list)


def resembling(views: Sequence[View], view: View, loaded: Loaded) -> list[str]:
    """Up to three other notes that share a good part of this one's words or their meaning, by the index as it is."""
    path, document, _ = loaded
    text = document.title(path) if document.fields.sealed else document.body
    own_path = view.shown(path)
    if not text.strip():
        return []
    found = find(views, Query(text[:_ASKED_LENGTH], limit=_HITS, scan=False)).found
    paths = (one.hit.path for one in found if one.hit.path != own_path and one.coverage >= _LEAST_COVERAGE)
    return list(dict.fromkeys(paths))[:_MAX_SIMILAR]


def links_of(views: Sequence[View], view: View, loaded: Loaded) -> Links:
    """The links of a note in `view`, which is one of `views`."""
    return healing(views, lambda: _links_of(views, view, loaded))


def _links_of(views: Sequence[View], view: View, loaded: Loaded) -> Links:
    path, document, _ = loaded
    own_path = view.shown(path)
    graph = Graph(views)
    targets, missing = [], []
    for link in document.links:
        if not link_key(link, path):
            continue  # an attachment
        target = graph.target(view, path, link)
        if target is None:
            missing.append(link.target)
        elif target != own_path:
            targets.append(target)

    return Links(
        path=own_path,
        links=list(dict.fromkeys(targets)),
        backlinks=[source for source in graph.backlinks(view, path) if source != own_path],
        similar=resembling(views, view, loaded),
        missing=list(dict.fromkeys(missing)),
        notices=[notice for one in views for notice in one.told],
    )
