"""Where a row's note goes, and whether an earlier run has made it.

A note's name comes from its row, so a later run finds it in history whatever became of the note.
What goes into a name must therefore never change.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count, islice
from typing import Any, NamedTuple

from notebook_memory.errors import InvalidInput
from notebook_memory.notes.fields import RESERVED
from notebook_memory.notes.names import file_name
from notebook_memory.notes.statements import Scope, whole_statement
from notebook_memory.reading.view import View, parse
from notebook_memory.store.history import History
from notebook_memory.store.records import DamagedRecord

_IN_BASIC_NAME = ("key", "title", "applies_to")
_LIKELY_NAMES = 16  # no row has to pass over this many that others hold


class Seed(NamedTuple):
    """All of a row that its note's name is made from."""

    words: str  # those that the name shows
    basis: str  # the key, title, `applies_to` and text
    extras: Scope  # the tags, the project and own fields

    @property
    def basic_name(self) -> str:
        """The name of a row with no extras. Earlier releases gave it to every row."""
        return file_name(self.words, hashlib.sha256(self.basis.encode()).digest())

    def names(self) -> Iterator[str]:
        """Yield names without end. A name's suffix is short, so among thousands of rows another may hold the first."""
        if not self.extras:
            yield self.basic_name
        for attempt in count():
            seed = json.dumps([attempt, self.basis, sorted(self.extras)])
            yield file_name(self.words, hashlib.sha256(seed.encode()).digest())

    def without_own_fields(self) -> "Seed":
        """Return the seed of what earlier releases stored of this row."""
        return self._replace(extras=frozenset((name, value) for name, value in self.extras if name in RESERVED))


def seed_of(text: str, fields: Mapping[str, Any], scope: Scope) -> Seed:
    """Return the seed of a row with this text, these header fields, and the scope that they give."""
    named = [fields[name] for name in _IN_BASIC_NAME if fields.get(name)]
    extras = frozenset((name, value) for name, value in scope if name not in _IN_BASIC_NAME)
    return Seed(words=str(fields.get("key") or text), basis=f"{named}{text}", extras=extras)


class _Origin(NamedTuple):
    """The row that a note was made from, as the note's first version shows it."""

    seed: Seed
    source: str | None
    may_lack_columns: bool  # whether it is by an earlier release, which stored no extra columns


class RowPaths:
    """The paths that rows have taken in one notebook, in this run or in any before it."""

    def __init__(self, view: View, history: History, verb: str, on_disk: set[str]) -> None:
        self._view = view
        self._history = history
        self._verb = verb
        self._on_disk = on_disk
        self._gathered: set[str] = set()
        self._claims: dict[str, Seed] = {}

    def take(self, path: str) -> None:
        """Record that this run writes to the path."""
        self._gathered.add(path)

    def if_free(self, path: str) -> str | None:
        """Return the path, unless it has or had a note. One that an undo removed does not count."""
        if path in self._gathered or path in self._on_disk:
            return None
        last = self._history.latest(path)
        is_free = last is None or (last.verb == "undo" and last.after is None)
        return path if is_free else None

    def for_row(self, folder: str, seed: Seed, source: str) -> str | None:
        """Return a free path for the row's note, or None if an earlier run made a note of this row."""
        current, *former = (home + folder for home in self._view.homes.all)
        if any(self._in_folder(one, seed, source) is None for one in former):
            return None
        return self._in_folder(current, seed, source)

    def _in_folder(self, folder: str, seed: Seed, source: str) -> str | None:
        paths = (f"{folder}/{name}" for name in seed.names())
        path = next(path for path in paths if self.if_free(path) or self._is_from(path, seed))
        is_free = self.if_free(path) is not None
        # A row that has a note under a name of its own must leave the basic name to the row that it came from.
        basic_path = f"{folder}/{seed.basic_name}"
        if (is_free or path == basic_path) and self._claims_basic(basic_path, seed, source):
            return None
        return path if is_free else None

    def _is_from(self, path: str, seed: Seed) -> bool:
        """Whether the note under one of a row's names was made from it. Where history cannot tell, the name does."""
        if path in self._gathered:
            return False
        origin = self._origin(path)
        return origin is None or origin.seed == seed

    def _claims_basic(self, path: str, seed: Seed, source: str) -> bool:
        """Whether an earlier release made the note at `path` from this row.

        Of the rows that differ only in their extra columns, it took the first and stored none of those columns.
        """
        if path in self._gathered or self.if_free(path):
            return False
        origin = self._origin(path)
        if origin is None:
            present = next(self._view.readable([path]), None)
            fits = present is None or present.document.fields.source == source
        else:
            fits = origin.may_lack_columns and origin.source == source and origin.seed == seed.without_own_fields()
        return fits and self._claims.setdefault(path, seed) == seed

    def _origin(self, path: str) -> _Origin | None:
        """None where the note's first version is gone from history, or where a forget has changed it."""
        arrivals = [entry for entry in self._history.of(path) if entry.verb == self._verb and not entry.before]
        if not arrivals or not (version := arrivals[-1].after):
            return None
        with suppress(DamagedRecord, InvalidInput):  # `doctor` reports damaged history
            document = parse(self._history.content(path, version))
            scope = whole_statement(path, document, self._view.homes.named).scope
            seed = seed_of(document.body.strip(), document.fields._asdict(), scope)
            if _could_name(seed, path):
                # Earlier releases did not give the row's source as the commit's reason.
                return _Origin(seed, document.fields.source, may_lack_columns=not arrivals[-1].why)
        return None


def _could_name(seed: Seed, path: str) -> bool:
    name = path.rpartition("/")[-1]
    return name == seed.basic_name or name in islice(seed.names(), _LIKELY_NAMES)
