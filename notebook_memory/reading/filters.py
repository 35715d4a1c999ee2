"""What a caller narrows a search or a listing to."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from notebook_memory.errors import InvalidInput
from notebook_memory.index.arrays import Array
from notebook_memory.notes import field_values
from notebook_memory.notes.dates import as_time
from notebook_memory.notes.fields import folded
from notebook_memory.notes.tags import answering_to
from notebook_memory.notes.zones import Zone, on_the_clock
from notebook_memory.reading.conditions import Condition, all_pass, read_conditions
from notebook_memory.results import Hit
from notebook_memory.store.paths import clean_path

_DAY = 86_400  # seconds
_MAX_SOURCES = 1000


class Filters(NamedTuple):
    """Checked filters. The defaults let everything through."""

    kinds: tuple[str, ...] = ()  # any one will do
    tags: tuple[str, ...] = ()  # all must be there, themselves or as the parent of a nested one
    since: datetime | None = None
    until: datetime | None = None
    confirmed: bool | None = None
    under: str = ""
    zone: Zone = UTC  # the caller's, which says on which dates `since` and `until` fall
    as_of: datetime | None = None  # only what had been stated by then
    but_kind: str | None = None  # leave out the notes of this kind
    but_turns_of: str | None = None  # leave out the episodes of the chat with this source
    sources: tuple[str, ...] = ()  # any one will do
    where: tuple[Condition, ...] = ()  # all must pass

    @property
    def looks_inside(self) -> bool:
        """Whether anything but a note's path decides if it passes."""
        return self != Filters(under=self.under, zone=self.zone)

    def in_time(self, times: Array) -> Array:
        """Which of these times, in seconds, are within `since` and `until`. A bare date goes by the caller's clock."""
        is_bare = times % _DAY == 0
        passing = np.ones(len(times), bool)
        if self.since:
            passing &= times >= np.where(is_bare, self._on_clock(self.since), self.since.timestamp())
        if self.until:
            passing &= times <= np.where(is_bare, self._on_clock(self.until), self.until.timestamp())
        return passing

    def is_in_time(self, moment: datetime) -> bool:
        """The same for one time."""
        return bool(self.in_time(np.array([moment.timestamp()]))[0])

    def were_stated(self, times: Array) -> Array:
        """Which of these times, in seconds, are no later than `as_of`."""
        return Filters(until=self.as_of, zone=self.zone).in_time(times)

    def had_happened(self, moment: datetime) -> bool:
        """The same for one time."""
        return self.as_of is None or bool(self.were_stated(np.array([moment.timestamp()]))[0])

    def _on_clock(self, moment: datetime) -> float:
        return on_the_clock(moment, self.zone).timestamp()

    def covers(self, path: str) -> bool:
        """Whether a path, as callers write it, is within `under`."""
        return not self.under or path == self.under or path.startswith(self.under + "/")

    def accepts(self, hit: Hit) -> bool:
        """Whether a hit passes every filter."""
        if self.kinds and hit.kind not in self.kinds:
            return False
        if self.but_kind and hit.kind == self.but_kind:
            return False
        if self.but_turns_of and hit.kind == "episode" and hit.source.rpartition("#")[0] == self.but_turns_of:
            return False
        if self.sources and not any(
            is_from(one, wanted) for one in (hit.source, *hit.also_from) for wanted in self.sources
        ):
            return False
        if not all_pass(self.where, hit.fields):
            return False
        if self.tags and not answering_to(hit.tags).issuperset(self.tags):
            return False
        if (self.since or self.until) and not self.is_in_time(hit.updated):
            return False
        return self.confirmed in (None, hit.confirmed) and self.covers(hit.path)


def is_from(source: str, wanted: str) -> bool:
    """Whether a source is the wanted one, or a part of it: "chat/42" covers "chat/42#3"."""
    return source == wanted or source.startswith(wanted + "#")


def read_filters(
    *,
    kind: object = None,
    tags: object = None,
    since: object = None,
    until: object = None,
    confirmed: object = None,
    under: object = "",
    as_of: object = None,
    source: object = None,
    where: object = None,
    zone: Zone = UTC,
) -> Filters:
    """A caller's arguments as filters. Raises InvalidInput."""
    if confirmed is not None and not isinstance(confirmed, bool):
        raise InvalidInput("confirmed must be True, False or None")
    return Filters(
        kinds=_words(kind, "kind"),
        tags=_words(tags, "tags"),
        since=None if since is None else as_time(since, "since", zone=zone),
        until=None if until is None else as_time(until, "until", end_of_day=True, zone=zone),
        confirmed=confirmed,
        under=clean_path(under, folder=True) if under else "",
        zone=zone,
        as_of=None if as_of is None else as_time(as_of, "as_of", end_of_day=True, zone=zone),
        sources=_sources(source),
        where=read_conditions(where),
    )


def _sources(given: object) -> tuple[str, ...]:
    """An empty one is refused, since it would pass for no filter and show every conversation."""
    if given is None:
        return ()
    sources = list(given) if isinstance(given, list | tuple | set | frozenset) else [given]
    if not 0 < len(sources) <= _MAX_SOURCES or not all(isinstance(one, str) and one.strip() for one in sources):
        raise InvalidInput(f'source is text such as "chat/42", or a list of 1 to {_MAX_SOURCES:,}; for any, give None')
    return tuple(str(one).strip() for one in sources)


def _words(given: object, name: str) -> tuple[str, ...]:
    """A list of words, or one text as a header may have it: with commas, as "#a #b", or as JSON."""
    if not given:
        return ()
    if isinstance(given, str):
        given = field_values.tags(given)
    items = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(item, str) for item in items):
        raise InvalidInput(f"{name} must be a word or a list of words")
    words = (folded(str(item).strip().lstrip("#")) for item in items)
    return tuple(filter(None, words))
