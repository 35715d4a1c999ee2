"""What a caller means by a path or a "path:line", when saying that one statement replaces another."""

import json
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from notebook_memory.changes import saving
from notebook_memory.errors import InvalidInput, NotFound
from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.document import Document
from notebook_memory.notes.replaced import ReplacedBy
from notebook_memory.reading import provenance
from notebook_memory.reading.mount import Route
from notebook_memory.reading.successors import Stated, statements_in, successor
from notebook_memory.reading.view import Loaded, View
from notebook_memory.results import Note

_WITH_LINE = re.compile(r"(.+):([0-9]{1,9})", re.S)


class Address(NamedTuple):
    """A path or a "path:line", once the caller's access to its notebook is settled."""

    view: View
    path: str  # inside that notebook
    line: int | None


class Target(NamedTuple):
    """The statements at one address. They stand in one note, and there is at least one."""

    statements: list[Stated]
    is_whole_note: bool

    @property
    def holding(self) -> list[Stated]:
        """Those that nothing has replaced."""
        return [one for one in self.statements if not one.replaced_by]


def addresses(given: object, route: Callable[[str], Route], *, argument: str) -> list[Address]:
    """Read one address, or a list of them. None gives none."""
    if given is None:
        return []
    names = given if isinstance(given, list | tuple) else [given]
    found = []
    for name in names:
        if not isinstance(name, str):
            raise InvalidInput(f'{argument} takes a path or "path:line" as text, such as "alice/job.md:7"')
        with_line = _WITH_LINE.fullmatch(name)
        view, path = route(with_line[1] if with_line else name)
        found.append(Address(view, path, int(with_line[2]) if with_line else None))
    return found


def target_at(view: View, address: Address, expect: str | None = None) -> Target:
    """Find what an address names in the notebook of `view`, under `saving.changing`.

    Raises NotFound if nothing is there, InvalidInput if it is in another notebook or cannot be replaced, and Conflict
    if its note is not at `expect`.
    """
    if address.view.notebook.root != view.notebook.root:
        raise InvalidInput(
            f"{address.view.shown(address.path)} is not in {view.notebook.label}, and a fact replaces only one of its "
            "own notebook; store the new fact there, or move one of the two"
        )
    topic = None if view.find(address.path) else provenance.merged_home(view, address.path)
    loaded = saving.expecting(view, topic or address.path, expect)
    saving.refuse_conflict_markers(view, loaded)
    if topic:
        return _brought_to_topic(view, address, topic)
    if address.line is not None:
        return Target([_on_line(view, loaded, address.line)], is_whole_note=False)
    return _whole(view, loaded)


def _whole(view: View, loaded: Loaded) -> Target:
    """A topic's statements are separate facts, which grow in number, so it is never meant as a whole."""
    target = Target(statements_in(loaded), is_whole_note=not loaded.document.fields.merged_from)
    shown = view.shown(loaded.path)
    if not target.statements:
        raise InvalidInput(f"{shown} says nothing that could replace or be replaced; name another note")
    if not target.is_whole_note and len(target.holding) > 1:
        example = name_of(view, target.holding[0])
        raise InvalidInput(f'{shown} is a topic of several statements; name one by its line, as in "{example}"')
    return target


def _on_line(view: View, loaded: Loaded, line: int) -> Stated:
    where = f"{view.shown(loaded.path)}:{line}"
    if any(row.line == line for row in loaded.document.rows):
        raise InvalidInput(f"{where}: a table's row cannot replace or be replaced by itself; edit it, or delete it")
    for one in statements_in(loaded):
        if one.block.line <= line <= one.block.end_line:
            return one
    raise NotFound(f"{where}: no statement is on that line; take the line from a search hit")


def _brought_to_topic(view: View, address: Address, topic: str) -> Target:
    merged = provenance.as_merged(view, address.path)
    brought = statements_in(merged) if merged else []
    if merged and address.line is not None:
        brought = [_on_line(view, merged, address.line)]
    there = (successor(view, ReplacedBy(view.now, address.path, one.tag)) for one in brought)
    by_place = {one.place: one for one in there if one and one.loaded.path == topic}
    if not by_place:
        raise NotFound(f"{view.shown(topic)} no longer has what {view.shown(address.path)} said; name a line of it")
    return Target(list(by_place.values()), is_whole_note=False)


def name_of(view: View, stated: Stated) -> str:
    """The "path:line" by which a caller names a statement."""
    return f"{view.shown(stated.loaded.path)}:{stated.block.line}"


def name_of_fact(note: Note, text: str) -> str:
    """How a caller names the fact that `remember` has put into this note: with a line if the note says more."""
    document = Document(note.text.encode())
    statements = document.statements
    wanted = fingerprint(text)
    same = [block for block in statements if fingerprint(block.text) == wanted and not document.replaced_by(block)]
    return f"{note.path}:{same[0].line}" if same and len(statements) > 1 else note.path


def supersede_call(old: str | Sequence[str], by: str, version: str | None = None) -> str:
    """The call that says that `by` replaces `old`, as a model reads it. Without a `version`, Python reads it too."""
    arguments = {"old": old, "by": by, "version": version}
    given = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items() if value)
    return f"supersede({', '.join(given)})"
