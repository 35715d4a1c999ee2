"""From a replaced statement to the one that took its place, and back. Either may have been edited, moved or merged."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from notebook_memory import reading  # its modules for history load SQLite, which most successors are found without
from notebook_memory.index.columns import successor_key
from notebook_memory.notes.blocks import Block, fingerprint
from notebook_memory.notes.passages import Passage
from notebook_memory.notes.replaced import ReplacedBy, tag_of
from notebook_memory.notes.stamps import Stamp
from notebook_memory.reading.filters import Filters
from notebook_memory.reading.projects import holds_in
from notebook_memory.reading.view import Loaded, View
from notebook_memory.results import Note


class Stated(NamedTuple):
    """One statement in its note. For a note with no statements, such as a sealed one, the block is its title."""

    loaded: Loaded
    block: Block

    @property
    def place(self) -> tuple[str, int]:
        """Its path and its line, which tell it from every other statement of its notebook."""
        return self.loaded.path, self.block.line

    @property
    def stamp(self) -> Stamp:
        """Its time, state and source."""
        return self.loaded.document.stamp(self.block, self.loaded.fallback_time)

    @property
    def passage(self) -> Passage:
        """All of it, however long."""
        return Passage(
            self.block.line,
            self.block.end_line,
            self.loaded.document.shown_text(self.block, self.loaded.path),
            self.block,
        )

    @property
    def began(self) -> datetime:
        """When it was first stated."""
        return min(self.block.stamps or [self.stamp]).at

    @property
    def replaced_by(self) -> ReplacedBy | None:
        """What its note says has replaced it."""
        return self.loaded.document.replaced_by(self.block)

    @property
    def tag(self) -> int:
        """By which the statements that it replaces name it."""
        return tag_of(fingerprint(self.block.text))

    @property
    def occurrence(self) -> int:
        """How many statements above it in its note have the same text."""
        blocks = self.loaded.document.statements
        return sum(block.line < self.block.line and block.text == self.block.text for block in blocks)


def statements_in(loaded: Loaded) -> list[Stated]:
    """What can be replaced in a note, or replace another."""
    document = loaded.document
    blocks = document.statements or [passage.block for passage in document.passages_at(loaded.path)[:1]]
    return [Stated(loaded, block) for block in blocks]


def successor(view: View, replaced_by: ReplacedBy) -> Stated | None:
    """The statement that this names, as it is now. None if that is gone, or the caller may not see it."""
    if not replaced_by.names_a_note or replaced_by.path.startswith("."):
        return None
    named = next(view.readable([replaced_by.path]), None)
    if named and (found := _in_note(named, replaced_by)):
        return found
    tagged = _tagged_elsewhere(view, replaced_by)
    for one in tagged:
        if any(origin.startswith(f"{replaced_by.path}@") for origin in one.loaded.document.fields.merged_from):
            return one
    return _by_lineage(view, replaced_by, tagged)


def _in_note(loaded: Loaded, replaced_by: ReplacedBy) -> Stated | None:
    """A key's note is the successor with whatever value, and so is a note that was named as a whole."""
    statements = statements_in(loaded)
    if found := _with_tag(statements, replaced_by):
        return found
    fields = loaded.document.fields
    if replaced_by.tag is not None and fields.key:
        return next(iter(statements), None)
    if replaced_by.tag is None or fields.sealed:
        return min(statements, key=lambda one: one.replaced_by is not None, default=None)
    return None


def _with_tag(statements: list[Stated], replaced_by: ReplacedBy) -> Stated | None:
    """A fact that changed back is there twice. The one that had ended by then is not meant."""

    def had_ended(one: Stated) -> tuple[bool, bool]:
        ended = one.replaced_by
        return bool(ended and ended.since <= replaced_by.since), ended is None

    return min((one for one in statements if one.tag == replaced_by.tag), key=had_ended, default=None)


def _tagged_elsewhere(view: View, replaced_by: ReplacedBy) -> list[Stated]:
    tag = replaced_by.tag
    if tag is None:
        return []
    paths = view.healing(lambda: view.stored_snapshot().tagged(tag))
    return [found for loaded in view.readable(paths) if (found := _with_tag(statements_in(loaded), replaced_by))]


def _by_lineage(view: View, replaced_by: ReplacedBy, tagged: list[Stated]) -> Stated | None:
    """Equal text alone counts only where history knows nothing, as in a fresh clone."""
    heir = reading.heirs.heir_of(view, replaced_by)
    if heir is not None:
        loaded = next(view.readable([heir.path]), None) if heir.path else None
        statements = statements_in(loaded) if loaded else []
        return next((one for one in statements if heir.line in (None, one.block.line)), None)
    if len(tagged) == 1:
        return tagged[0]
    statements = [one for loaded in view.readable([replaced_by.path]) for one in statements_in(loaded)]
    return statements[0] if len(statements) == 1 else None


def chain(view: View, first: Stated) -> Iterator[Stated]:
    """Its successor, then that one's, and so on. A ring, which only edits by hand can make, is gone round once."""
    passed = {first.place}
    last: Stated | None = first
    while last and last.replaced_by:
        last = successor(view, last.replaced_by)
        if last is None or last.place in passed:
            return
        passed.add(last.place)
        yield last


def chain_within(project: str | None, view: View, first: Stated) -> Iterator[Stated]:
    """The chain as far as it holds in a project. What one project has replaced still holds in the others."""
    return takewhile(lambda later: holds_in(project, later.loaded.document.fields), chain(view, first))


def chain_in_project(view: View, first: Stated) -> Iterator[Stated]:
    """The same for the call's project."""
    return chain_within(view.project, view, first)


def is_replaced(view: View, stated: Stated) -> bool:
    """Whether it is replaced in the call's project, and not only in another."""
    if stated.replaced_by is None or not view.project or stated.loaded.document.fields.project:
        return stated.replaced_by is not None
    later = successor(view, stated.replaced_by)
    return later is None or holds_in(view.project, later.loaded.document.fields)


def has_ended(view: View, stated: Stated, filters: Filters) -> bool:
    """The same, or whether it was by the filters' `as_of`."""
    named = stated.replaced_by
    return named is not None and filters.had_happened(named.since) and is_replaced(view, stated)


def current(view: View, first: Stated) -> Stated | None:
    """What holds in its place now, which may be itself. None where the chain ends in nothing."""
    *_, last = first, *chain_in_project(view, first)
    return None if is_replaced(view, last) else last


def has_confirmed_successor(view: View, stated: Stated) -> bool:
    """Whether a person vouches for any statement that has come after it."""
    return any(later.stamp.confirmed for later in chain(view, stated))


def predecessors_in(view: View, loaded: Loaded) -> dict[tuple[str, int], list[Stated]]:
    """What each statement of a note replaced, by its place, also before it was edited or moved."""
    if not view.healing(lambda: any(view.stored_snapshot().values("successor"))):
        return {}
    tags = [None, *(one.tag for one in statements_in(loaded))]
    keys = {successor_key(loaded.path, tag) for tag in tags} | reading.heirs.former_keys(view, loaded)
    return {place: earlier for place, earlier in _naming(view, keys).items() if place[0] == loaded.path}


def _naming(view: View, keys: set[str]) -> dict[tuple[str, int], list[Stated]]:
    """The statements that name a successor by one of these keys, the latest first, by where that successor is."""

    def indexed() -> set[str]:
        snapshot = view.stored_snapshot()
        return {path for key in keys for path in snapshot.having("successor", key)}

    replaced = [one for loaded in view.readable(sorted(view.healing(indexed))) for one in statements_in(loaded)]
    found: dict[tuple[str, int], list[Stated]] = {}
    for one in sorted(replaced, key=lambda one: one.stamp.at, reverse=True):
        named = one.replaced_by
        if named and successor_key(named.path, named.tag) in keys and (following := successor(view, named)):
            found.setdefault(following.place, []).append(one)
    return found


def note_of(view: View, loaded: Loaded) -> Note:
    """The note as callers get it, with the path of its successor if it was replaced."""
    note = view.note(loaded)
    replaced_by = loaded.document.replaced_by(None)
    following = successor(view, replaced_by) if replaced_by else None
    if following and not note.project and not holds_in(view.project, following.loaded.document.fields):
        return replace(note, outdated=None)
    return replace(note, replaced_by=view.shown(following.loaded.path)) if following else note
