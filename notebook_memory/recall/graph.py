"""Links between notes, among those that the caller may see."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from notebook_memory.index.snapshot import Snapshot
from notebook_memory.notes.links import Link, keys_for, link_key
from notebook_memory.recall.filters import Filters
from notebook_memory.recall.results import Similar
from notebook_memory.recall.search import MAX_QUESTION, find, with_healing
from notebook_memory.recall.view import Loaded, View

_SIMILAR_SHARE = 0.3


@dataclass(frozen=True)
class Links:
    path: str
    links: list[str]
    backlinks: list[str]
    similar: list[str]
    missing: list[str]  # targets that lead to no note that the caller may see


class Graph:
    def __init__(self, views: Sequence[View]) -> None:
        self._searched: list[tuple[View, Snapshot]] = [(view, view.snapshot()) for view in views]
        self._by_key: dict[str, list[tuple[View, str]]] = {}
        for view, snapshot in self._searched:
            for path in snapshot.files():
                for key in self._keys(view, path):
                    self._by_key.setdefault(key, []).append((view, path))

    @staticmethod
    def _keys(view: View, path: str) -> set[str]:
        """A path from inside the notebook, from the drive, or up and out of another notebook."""
        return {*keys_for(path), *keys_for(view.shown(path)), keys_for("../" + view.shown(path))[0]}

    def target(self, view: View, path: str, link: Link) -> str | None:
        """Of several notes with one name, the nearest wins."""
        key = link_key(link, path) or ""
        here = view.shown(posixpath.dirname(path))
        options = [pair for pair in self._by_key.get(key, ()) if pair[0] is view or key not in keys_for(pair[1])[:1]]
        options.sort(key=lambda p: (p[0] is not view, p[0].shown(posixpath.dirname(p[1])) != here, len(p[1]), p[1]))
        return next((other.shown(found) for other, found in options if any(other.readable([found]))), None)

    def backlinks(self, view: View, path: str) -> list[str]:
        sources = []
        for other, snapshot in self._searched:
            paths = {source for key in self._keys(view, path) for source in snapshot.having("link", key)}
            for source, document, _ in other.readable(sorted(paths)):
                if any(self.target(other, source, link) == view.shown(path) for link in document.links):
                    sources.append(other.shown(source))
        return sources


def similar_to(views: Sequence[View], text: str, own_path: str, *, scan: bool = True) -> tuple[Similar, ...]:
    """Up to three other notes that share a good part of this text's words, or of their meaning."""
    if not text.strip():
        return ()
    found = find(views, text[: MAX_QUESTION // 10], 6, Filters(), scan=scan).found
    close = (one.hit for one in found if one.hit.path != own_path and one.coverage >= _SIMILAR_SHARE)
    similar: dict[str, Similar] = {}
    for hit in close:
        similar.setdefault(hit.path, Similar(hit.path, hit.key, hit.text))
    return tuple(similar.values())[:3]


def links_of(views: Sequence[View], view: View, loaded: Loaded) -> Links:
    path, document, _ = loaded
    shown = view.shown(path)

    def work() -> Links:
        graph = Graph(views)
        targets = [(link, graph.target(view, path, link)) for link in document.links if link_key(link, path)]
        text = document.title(path) if document.fields.sealed else document.body
        return Links(
            shown,
            list(dict.fromkeys(target for _, target in targets if target and target != shown)),
            [source for source in graph.backlinks(view, path) if source != shown],
            [one.path for one in similar_to(views, text, shown, scan=False)],
            list(dict.fromkeys(link.target for link, target in targets if not target)),
        )

    return with_healing(views, work)
