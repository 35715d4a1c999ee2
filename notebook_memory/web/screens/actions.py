"""The buttons of a note and of its statements. Each says what it did, and can be undone."""

from contextlib import suppress
from typing import NamedTuple

from notebook_memory.changes import saving
from notebook_memory.changes.editing import statement_at
from notebook_memory.errors import Conflict, InvalidInput, NotFound
from notebook_memory.memory import Memory
from notebook_memory.notes.blocks import Block, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.editable import check_closed
from notebook_memory.notes.restamp import restated
from notebook_memory.reading import past
from notebook_memory.reading.view import Loaded, View
from notebook_memory.results import Note
from notebook_memory.store.paths import is_note_name
from notebook_memory.web.forms import Form, number, version_seen
from notebook_memory.web.reach import SOURCE, holding, notebook_names, route_of, undo_of
from notebook_memory.web.replies import Done, Redirect, note_link


class Meant(NamedTuple):
    """The note or the statement that a button was for, as it is now."""

    loaded: Loaded
    block: Block | None

    @property
    def line(self) -> int | None:
        """None where the whole note is meant."""
        return self.block.line if self.block else None

    @property
    def version(self) -> str:
        """The note's, since an editor can save it even while the lock is held."""
        return self.loaded.document.version


def meant(view: View, path: str, form: Form) -> Meant:
    """Follow the statement on `line` through what has changed around it. Raises Conflict if it has itself changed."""
    line, seen = number(form, "line"), version_seen(form)
    if line is None:
        return Meant(saving.expecting(view, path, seen), None)
    present = view.load(path)
    if seen in (None, present.document.version):
        return Meant(present, statement_at(view, present, line))
    with suppress(NotFound):
        earlier = past.note_at(view, path, seen or "")
        was = statement_at(view, earlier, line)
        before, now = (_equal_to(was, loaded) for loaded in (earlier, present))
        if len(before) == len(now) == 1:
            return Meant(present, now[0])
    raise Conflict(f"{view.shown(path)} has changed since this page was made")


def _equal_to(block: Block, loaded: Loaded) -> list[Block]:
    statements = [*loaded.document.statements, *loaded.document.rows]
    return [
        one for one in statements if (one.text, one.headings, one.stamps) == (block.text, block.headings, block.stamps)
    ]


def _after(view: View, path: str, changed: Note, said: str, line: int | None = None) -> Redirect:
    url = note_link(changed.path, line)
    if changed.outcome == "unchanged":
        return Redirect(url, Done("It was so already.", changed.notices))
    return Redirect(url, Done(said, changed.notices, undo_of(view, path, back=url)))


def confirm(memory: Memory, form: Form) -> Redirect:
    """Mark a note, or its statement on `line`, as checked by a person."""
    with holding(memory, form.get("path", "")) as (view, path):
        target = meant(view, path, form)
        confirmed = memory.confirm(view.shown(path), line=target.line, source=SOURCE, expect=target.version)
        return _after(view, path, confirmed, "Confirmed.", _line_after(target.loaded, target.line, confirmed))


def correct(memory: Memory, form: Form) -> Redirect:
    """Give the statement on `line` a person's own words. No other statement changes."""
    text = form.get("text", "").strip("\n").rstrip()
    if not text.strip():
        raise InvalidInput("there is no text; to remove the statement, go back and press Delete")
    with holding(memory, form.get("path", "")) as (view, path):
        loaded, block = meant(view, path, form)
        if block is None:
            raise InvalidInput("no statement was named; press Correct beside one")
        old = loaded.document
        if text == block.text:
            return confirm(memory, form)
        corrected = replace_blocks(old.text, {block: restated(old, block, text, block.stamps)})
        _check_others_stay(old, block, Document(corrected.encode(errors="replace")))
        body = "\n".join(corrected.split("\n")[old.header.body :])
        changed = memory.edit(view.shown(path), old.body, body, source=SOURCE, confirmed=True, expect=old.version)
        return _after(view, path, changed, "Corrected.", _line_after(loaded, block.line, changed))


def _check_others_stay(old: Document, block: Block, corrected: Document) -> None:
    check_closed(old, corrected)
    others = {one.text for one in old.statements if not one.line <= block.line <= one.end_line}
    if not others <= {one.text for one in corrected.statements} and not corrected.secrets:
        raise InvalidInput("this text would run into the statements beside it; change it, or edit the whole note")


def _line_after(before: Loaded, line: int | None, after: Note) -> int | None:
    """A change may add lines to the header."""
    return line and line + after.body_line - (before.document.header.body + 1)


def pin(memory: Memory, form: Form) -> Redirect:
    """Pin a note, or unpin it where `pinned` is empty."""
    pinned = bool(form.get("pinned"))
    with holding(memory, form.get("path", "")) as (view, path):
        changed = memory.pin(view.shown(path), pinned=pinned, expect=version_seen(form))
        return _after(view, path, changed, "Pinned. Your agents see it first, every time." if pinned else "Unpinned.")


def supersede(memory: Memory, form: Form) -> Redirect:
    """Say that the note at `path` replaces the statement `old`, whose note is at `version`."""
    old = form.get("old", "")
    with holding(memory, old.rpartition(":")[0]) as (view, path):
        successor = memory.supersede(old, by=form.get("path", ""), source=SOURCE, expect=version_seen(form))
        return _after(view, path, successor, "The earlier statement is marked as replaced.")


def move(memory: Memory, form: Form) -> Redirect:
    """Rename a note, or move it to another folder or notebook. The links to it are updated."""
    to = form.get("to", "").strip()
    to = to if is_note_name(to) else f"{to}.md"
    view, path = route_of(memory, form.get("path", ""))
    if to.partition("/")[0] not in notebook_names(memory, to_write=False):
        to = view.shown(to)
    if memory.mount.route(memory.owner, to, to_write=True).view.notebook.root != view.notebook.root:
        moved = memory.move(view.shown(path), to, expect=version_seen(form))  # it takes one lock after the other
        return Redirect(note_link(moved.path), Done("Moved to the other notebook.", moved.notices))
    with saving.changing(view):
        moved = memory.move(view.shown(path), to, expect=version_seen(form))
        undo = undo_of(view, path, back=note_link(view.shown(path)))
    return Redirect(note_link(moved.path), Done("Moved.", moved.notices, undo))


def delete(memory: Memory, form: Form) -> Redirect:
    """Delete a note, or its statement on `line`. History keeps it."""
    with holding(memory, form.get("path", "")) as (view, path):
        target = meant(view, path, form)
        line = target.line
        deleted = memory.delete(view.shown(path), line=line, expect=target.version)
        undo = undo_of(view, path, back=note_link(deleted.path, line))
        if view.find(path):
            return Redirect(note_link(deleted.path, line), Done("The statement is deleted.", deleted.notices, undo))
        return Redirect(
            "/changes#deleted", Done("The note is deleted. You can restore it here.", deleted.notices, undo)
        )


def restore(memory: Memory, form: Form) -> Redirect:
    """Bring back the version `to` of a note. With `was_gone`, the page showed it as deleted, and it must still be."""
    with holding(memory, form.get("path", "")) as (view, path):
        if form.get("was_gone") and view.find(path):
            raise Conflict(f"there is a note at {view.shown(path)} again, which this would overwrite")
        restored = memory.restore(view.shown(path), form.get("to") or None, expect=version_seen(form))
        return _after(view, path, restored, "Restored.")
