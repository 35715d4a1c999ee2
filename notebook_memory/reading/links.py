"""Links between notes, among those that the caller may see."""

import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from notebook_memory.index.labels import alias_key
from notebook_memory.notes.links import Link, keys_for, link_key, link_name
from notebook_memory.reading.view import View


class _Target(NamedTuple):
    view: View
    path: str


class Graph:
    """Resolves links across these notebooks. It reads their indexes, so make and use it inside `healing`."""

    def __init__(self, views: Sequence[View]) -> None:
        self._snapshots = [(view, view.snapshot()) for view in views]
        self._by_key: dict[str, list[_Target]] = {}
        for view, snapshot in self._snapshots:
            for path in snapshot.files():
                for key in _keys(view, path):
                    self._by_key.setdefault(key, []).append(_Target(view, path))

    def target(self, view: View, path: str, link: Link) -> str | None:
        """The note that a link in the note at `path` leads to. Of several with one name, the nearest wins.

        An alias counts where no file has the name.
        """
        key = link_key(link, path) or ""
        folder = view.shown(posixpath.dirname(path))

        def distance(target: _Target) -> tuple[bool, bool, int, str]:
            in_other_notebook = target.view is not view
            in_other_folder = target.view.shown(posixpath.dirname(target.path)) != folder
            return in_other_notebook, in_other_folder, len(target.path), target.path

        for target in [*sorted(self._by_key.get(key, ()), key=distance), *sorted(self._aliased(link), key=distance)]:
            # A path from the top of one notebook means nothing in another.
            is_foreign_path = target.view is not view and key == _exact_key(target.path)
            if not is_foreign_path and any(target.view.readable([target.path])):
                return target.view.shown(target.path)
        return None

    def _aliased(self, link: Link) -> Iterator[_Target]:
        """The notes that have a wiki link's target as an alias."""
        for view, snapshot in self._snapshots if link.wiki else ():
            for path, document, _ in view.readable(snapshot.having("alias", alias_key(link.target))):
                if link_name(link.target) in map(link_name, document.aliases):
                    yield _Target(view, path)

    def backlinks(self, view: View, path: str) -> list[str]:
        """The notes with a link that leads to this one."""
        sources = []
        keys = _keys(view, path) | {link_name(alias) for one in view.readable([path]) for alias in one.document.aliases}
        for other, snapshot in self._snapshots:
            paths = {source for key in keys for source in snapshot.having("link", key)}
            for source, document, _ in other.readable(sorted(paths)):
                if any(self.target(other, source, link) == view.shown(path) for link in document.links):
                    sources.append(other.shown(source))
        return sources


def _exact_key(path: str) -> str:
    return keys_for(path)[0]


def _keys(view: View, path: str) -> set[str]:
    """The keys of every link that can mean this note: from its notebook, from the drive, or out of another notebook."""
    return {*keys_for(path), *keys_for(view.shown(path)), _exact_key("../" + view.shown(path))}
