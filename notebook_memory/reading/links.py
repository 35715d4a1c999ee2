"""Links between notes, among those that the caller may see."""

import copy
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from notebook_memory.index.labels import alias_key
from notebook_memory.index.segment import Segment
from notebook_memory.notes.links import Link, keys_for, link_keys, link_name
from notebook_memory.reading.view import Loaded, View
from notebook_memory.store.scan import census


class Located(NamedTuple):
    """Where a note is."""

    view: View
    path: str

    @property
    def shown(self) -> str:
        """Its path as callers write it."""
        return self.view.shown(self.path)


class Graph:
    """Resolves links across these notebooks. It reads their indexes, so make and use it inside `healing`."""

    def __init__(self, views: Sequence[View], *, whole: bool = False) -> None:
        """A `whole` graph waits for its indexes, and has the notes that a vault excludes from search too."""
        self._snapshots = [(view, view.snapshot(patient=whole)) for view in views]
        vaults = [view for view in views if whole and view.exclusions.may_exclude]
        self._excluded = [Located(view, path) for view in vaults for path in sorted(census(view.notebook).excluded)]
        self._unindexed: dict[str, list[Located]] = {}  # by their names
        self._departures: set[Located] = set()
        self._arrivals: set[Located] = set()
        for note in self._excluded:
            self._unindexed.setdefault(_name(note.path), []).append(note)

    def after(self, moves: Mapping[Located, Located]) -> "Graph":
        """The graph as these moves would leave it. Only `named` and `is_ambiguous` know of them."""
        graph = copy.copy(self)
        graph._unindexed = dict(self._unindexed)
        graph._arrivals = set(moves.values())
        graph._departures = set(moves) - graph._arrivals
        for arrival in moves.values():
            name = _name(arrival.path)
            graph._unindexed[name] = [*graph._unindexed.get(name, ()), arrival]
        return graph

    def _called(self, name: str) -> list[Located]:
        indexed = [
            Located(view, part.segment.paths[note])
            for view, snapshot in self._snapshots
            for part in snapshot.parts
            for note in _notes_by_name(part.segment).get(name, ())
            if part.alive[note]
        ]
        return [one for one in dict.fromkeys([*indexed, *self._unindexed.get(name, ())]) if one not in self._departures]

    def target(self, view: View, path: str, link: Link) -> str | None:
        """The note that a link in the note at `path` leads to. An alias counts where no file has the name."""
        found = self.named(view, path, link) or self.aliased(view, path, link)
        return found.shown if found else None

    def named(self, view: View, path: str, link: Link) -> Located | None:
        """The note whose path or name a link in the note at `path` gives. Of several, the nearest wins."""
        found = (self.with_key(view, path, key) for key in link_keys(link, path))
        return next(filter(None, found), None)

    def with_key(self, view: View, path: str, key: str) -> Located | None:
        """The same for one of a link's keys."""
        for target in sorted(self._having(key), key=partial(_distance, Located(view, path), key)):
            # A path from the top of one notebook means nothing in another.
            is_foreign_path = target.view is not view and key == _exact_key(target.path)
            if not is_foreign_path and self._is_visible(target):
                return target
        return None

    def aliased(self, view: View, path: str, link: Link) -> Located | None:
        """The nearest note that has a wiki link's target as an alias."""
        found = [
            Located(other, loaded.path)
            for other, snapshot in (self._snapshots if link.wiki else ())
            for loaded in other.readable(snapshot.having("alias", alias_key(link.target)))
            if link_name(link.target) in map(link_name, loaded.document.aliases)
        ]
        return min(found, key=partial(_distance, Located(view, path), ""), default=None)

    def is_ambiguous(self, note: Located) -> bool:
        """Whether another note of its notebook has its name."""
        namesakes = (one for one in self._called(_name(note.path)) if one != note and one.view is note.view)
        return any(map(self._is_visible, namesakes))

    def _having(self, key: str) -> list[Located]:
        return [one for one in self._called(key.rpartition("/")[2]) if key in keys_of(one)]

    def _is_visible(self, note: Located) -> bool:
        return note in self._arrivals or any(note.view.readable([note.path]))

    def sources(self, keys: set[str]) -> Iterator[Located]:
        """The notes that may have a link with one of these keys. The caller may not see them all."""
        yield from self._excluded
        for view, snapshot in self._snapshots:
            for path in sorted({source for key in keys for source in snapshot.having("link", key)}):
                yield Located(view, path)

    def backlinks(self, view: View, path: str) -> list[str]:
        """The notes with a link that leads to this one."""
        return [other.shown(loaded.path) for other, loaded in self.linking_to(view, path)]

    def linking_to(self, view: View, path: str) -> Iterator[tuple[View, Loaded]]:
        """The same, each read only when it is taken."""
        aliases = {link_name(alias) for one in view.readable([path]) for alias in one.document.aliases}
        keys = keys_of(Located(view, path)) | aliases
        for other, snapshot in self._snapshots:
            paths = {source for key in keys for source in snapshot.having("link", key)}
            for loaded in other.readable(sorted(paths)):
                fitting = (link for link in loaded.document.links if not keys.isdisjoint(link_keys(link, loaded.path)))
                if any(self.target(other, loaded.path, link) == view.shown(path) for link in fitting):
                    yield other, loaded


def _distance(source: Located, key: str, target: Located) -> tuple[bool, bool, bool, int, str]:
    in_other_notebook = target.view is not source.view
    is_part_of_path = "/" in key and link_name(target.path) != key
    in_other_folder = posixpath.dirname(target.shown) != posixpath.dirname(source.shown)
    return in_other_notebook, is_part_of_path, in_other_folder, len(target.path), target.path


def _notes_by_name(segment: Segment) -> dict[str, list[int]]:
    def group() -> dict[str, list[int]]:
        notes: dict[str, list[int]] = {}
        for note, path in enumerate(segment.paths):
            notes.setdefault(_name(path), []).append(note)
        return notes

    return segment.derived("notes by name", group)


def _name(path: str) -> str:
    return link_name(path.rpartition("/")[2])


def _exact_key(path: str) -> str:
    return keys_for(path)[0]


def keys_of(note: Located) -> set[str]:
    """The keys of every link that can mean this note: from its notebook, from the drive, or out of another notebook."""
    if note.shown == note.path:  # the mount is its notebook, so "../" leads out of it
        return set(keys_for(note.path))
    return {*keys_for(note.path), *keys_for(note.shown), _exact_key("../" + note.shown)}
