"""What a caller narrows a search or a listing to."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from notebook_memory.errors import InvalidInput
from notebook_memory.notes.dates import as_time
from notebook_memory.results import Hit
from notebook_memory.store.paths import clean_path


class Filters(NamedTuple):
    """Checked filters. The defaults let everything through."""

    kinds: tuple[str, ...] = ()  # any one will do
    tags: tuple[str, ...] = ()  # all must be there
    since: datetime | None = None
    until: datetime | None = None
    confirmed: bool | None = None
    under: str = ""

    def covers(self, path: str) -> bool:
        """Whether a path, as callers write it, is within `under`."""
        return not self.under or path == self.under or path.startswith(self.under + "/")

    def accepts(self, hit: Hit) -> bool:
        """Whether a hit passes every filter."""
        if self.kinds and hit.kind not in self.kinds:
            return False
        if not {tag.casefold() for tag in hit.tags}.issuperset(self.tags):
            return False
        if self.since and hit.updated < self.since:
            return False
        if self.until and hit.updated > self.until:
            return False
        return self.confirmed in (None, hit.confirmed) and self.covers(hit.path)


def read_filters(
    *,
    kind: object = None,
    tags: object = None,
    since: object = None,
    until: object = None,
    confirmed: object = None,
    under: object = "",
) -> Filters:
    """A caller's arguments as filters. Raises InvalidInput."""
    if confirmed is not None and not isinstance(confirmed, bool):
        raise InvalidInput("confirmed must be True, False or None")
    return Filters(
        kinds=_words(kind, "kind"),
        tags=_words(tags, "tags"),
        since=None if since is None else as_time(since, "since"),
        until=None if until is None else as_time(until, "until", end_of_day=True),
        confirmed=confirmed,
        under=clean_path(under, folder=True) if under else "",
    )


def _words(given: object, name: str) -> tuple[str, ...]:
    """A list of words, or one text with commas."""
    if not given:
        return ()
    if isinstance(given, str):
        given = given.split(",")
    items = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(item, str) for item in items):
        raise InvalidInput(f"{name} must be a word or a list of words")
    words = (str(item).strip().lstrip("#").casefold() for item in items)
    return tuple(filter(None, words))
