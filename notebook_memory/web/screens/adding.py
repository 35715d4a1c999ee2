"""Add a fact, or a note with a name of one's own."""

import re
from typing import Any

from notebook_memory.changes import saving
from notebook_memory.errors import Conflict, InvalidInput, NotebookError
from notebook_memory.memory import Memory
from notebook_memory.notes import field_values
from notebook_memory.notes.dates import as_time
from notebook_memory.notes.header import Value, compose
from notebook_memory.reading.view import View
from notebook_memory.results import Note
from notebook_memory.web.failures import status_of
from notebook_memory.web.forms import Form
from notebook_memory.web.reach import SOURCE, notebook_names, undo_of
from notebook_memory.web.replies import Done, Page, Redirect, note_link
from notebook_memory.web.screens.note import EARLIER

_NOT_IN_NAMES = re.compile(r'[\x00-\x1f\x7f\\/:*?"<>|#^\[\]]+')  # on some system, or in a wiki link
_MAX_NAME_BYTES = 200
_SAID = {
    "created": "Added. Your agents can find it now.",
    "updated": "This was known already, and is now confirmed by you.",
    "unchanged": "This was known already.",
}


def new(memory: Memory, form: Form) -> Page:
    """Show the form for a fact or, where `what` is "note", for a note."""
    return Page("new", _form_values(memory, form))


def _form_values(memory: Memory, form: Form) -> dict[str, Any]:
    return {"form": form, "is_note": form.get("what") == "note", "notebooks": notebook_names(memory, to_write=True)}


def add(memory: Memory, form: Form) -> Page | Redirect:
    """Store what was typed, as confirmed. Whatever goes wrong, the form comes back with it."""
    try:
        if not form.get("text", "").strip():
            raise InvalidInput("there is no text; type what should be remembered")
        view = memory.mount.view(memory.owner, form.get("notebook") or None)
        with saving.changing(view):
            added = _write(memory, view, form) if form.get("what") == "note" else _remember(memory, form)
            inner = added.path.removeprefix(view.notebook.prefix)
            undo = None if added.outcome == "unchanged" else undo_of(view, inner, back="/")
    except NotebookError as error:
        return Page("new", _form_values(memory, form) | {"error": error}, status_of(error))
    in_same_notebook = [one for one in added.similar if one.path.startswith(view.notebook.prefix)]
    earlier = {name: f"{one.path}:{one.line}" for name, one in zip(EARLIER, in_same_notebook, strict=False)}
    done = Done(_SAID.get(added.outcome or "", "Saved."), added.notices, undo)
    return Redirect(note_link(added.path, None, **earlier), done)


def _remember(memory: Memory, form: Form) -> Note:
    return memory.remember(
        form["text"],
        source=SOURCE,
        confirmed=True,
        tags=form.get("tags", "").strip() or None,
        expires=form.get("expires") or None,
        notebook=form.get("notebook") or None,
        project=form.get("project", "").strip() or ...,
    )


def _name_for(title: str) -> str:
    """As much of the title as a file's name can hold."""
    words = " ".join(_NOT_IN_NAMES.sub(" ", title).split())
    return words.encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip(". ")


def _write(memory: Memory, view: View, form: Form) -> Note:
    title = " ".join(form.get("title", "").split())
    name = _name_for(title)
    if not name:
        raise InvalidInput("the note has no title; give it one with a letter or a digit in it")
    folder = form.get("folder", "").strip().strip("/")
    path = view.shown(f"{folder}/{name}.md" if folder else f"{name}.md")
    if view.notebook.bytes_at(memory.mount.route(memory.owner, path, to_write=True).path) is not None:
        raise Conflict(f'there is a note called "{name}" in that folder already; choose another title')
    header: dict[str, Value] = {
        "title": title if title != name else None,
        "tags": list(field_values.tags(form.get("tags", ""))) or None,
        "project": form.get("project", "").strip() or None,
        "expires": as_time(form["expires"], "the date") if form.get("expires") else None,
    }
    text = compose({name: value for name, value in header.items() if value}, form["text"].rstrip() + "\n")
    return memory.write(path, text, source=SOURCE, confirmed=True)
