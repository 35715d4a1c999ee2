"""Edit a whole note. What others changed meanwhile is merged in, and only changes to the same lines are asked about."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from typing import Any, NamedTuple

from markupsafe import Markup

from notebook_memory.changes import saving
from notebook_memory.errors import Conflict, NotebookError, NotFound
from notebook_memory.memory import Memory
from notebook_memory.notes.document import Document
from notebook_memory.notes.editable import Editable, between_fences, check_closed, editable, stored_body, with_fences
from notebook_memory.notes.header import Verbatim, read_header, set_fields
from notebook_memory.notes.merging import Overlap, merge
from notebook_memory.notes.revising import compare
from notebook_memory.reading import past
from notebook_memory.reading.provenance import merged_home
from notebook_memory.reading.view import Loaded, View
from notebook_memory.results import Note
from notebook_memory.web.cards import named
from notebook_memory.web.differences import contrasted
from notebook_memory.web.failures import status_of
from notebook_memory.web.forms import Form
from notebook_memory.web.reach import SOURCE, holding, route_of, undo_of
from notebook_memory.web.replies import Done, Page, Redirect, note_link

_TYPED_FIELDS = ("path", "version", "text", "header", "base", "base_header", "checked")


class ShownOverlap(NamedTuple):
    """An overlap, as the person is asked about it."""

    mine: Markup
    theirs: Markup
    allows_both: bool  # a header cannot have a field twice


def edit(memory: Memory, form: Form) -> Page:
    """Show a note's text in a form, which goes to `save`. The form also carries the text as it was."""
    view, path = route_of(memory, form.get("path", ""))
    loaded = view.find(path) or view.load(merged_home(view, path) or path)
    header, body = editable(loaded.document)
    typed = {
        "path": view.shown(loaded.path),
        "version": loaded.document.version,
        "text": body,
        "header": between_fences(header),
        "base": body,
        "base_header": header,
        "checked": "1",
    }
    return Page("edit", {"typed": typed, "name": named(view, loaded).label, "writable": view.writable})


def save(memory: Memory, form: Form) -> Page | Redirect:
    """Write the edited note. Whatever goes wrong, the page comes back with what was typed.

    A form with no `header` has the whole file as its `text`, and one with no `base` has that in history.
    """
    try:
        with holding(memory, form.get("path", "")) as (view, path):
            present = view.find(path) or view.find(past.moved_to(view, path) or path)
            if present is None and not form.get("again"):
                return _again(form, HTTPStatus.CONFLICT, is_gone=True, home=_home_of(view, path))
            if present is None:
                return _bring_back(memory, view, path, form)
            if "base" not in form and form.get("version") == present.document.version:
                return _write_whole(memory, view, present, form)
            return _save_over(memory, view, present, form)
    except NotebookError as error:
        return _again(form, status_of(error), error=error, is_gone=bool(form.get("again")))


def _write_whole(memory: Memory, view: View, present: Loaded, form: Form) -> Redirect:
    confirmed = True if form.get("checked") else None  # None leaves it to the header
    path = view.shown(present.path)
    saved = memory.write(path, form.get("text", ""), source=SOURCE, confirmed=confirmed, expect=form["version"])
    return _saved(view, present, saved, "Saved.")


def _saved(view: View, before: Loaded, saved: Note, said: str) -> Redirect:
    url = note_link(saved.path)
    if saved.outcome == "unchanged":
        return Redirect(url, Done("There was nothing new to save.", saved.notices))
    return Redirect(url, Done(said, saved.notices, undo_of(view, before.path, back=url)))


def _again(form: Form, status: int, **more: Any) -> Page:
    typed = {name: form[name] for name in _TYPED_FIELDS if name in form}
    return Page("edit", {"typed": typed, "writable": True, "was_sent": True, **more}, status)


def _home_of(view: View, path: str) -> str | None:
    home = merged_home(view, path)
    return view.shown(home) if home else None


def _bring_back(memory: Memory, view: View, path: str, form: Form) -> Page | Redirect:
    """With its last version, so that its statements keep their sources. Of a forgotten note, only what is new."""
    try:
        memory.restore(view.shown(path))
    except NotFound:
        old_lines = set(form.get("base", "").split("\n"))
        new_lines = [line for line in _typed(form).body.split("\n") if line not in old_lines]
        if not "".join(new_lines).strip():
            raise NotFound("the note was forgotten, and you have added nothing to it") from None
        text = "\n".join([*new_lines, ""])
        saved = memory.write(view.shown(path), text, source=SOURCE, confirmed=bool(form.get("checked")))
        said = "The note was forgotten, so only the lines that you typed or changed are saved."
        return Redirect(note_link(saved.path), Done(said, saved.notices, undo_of(view, path, back="/")))
    return _save_over(memory, view, view.load(path), form)


def _typed(form: Form) -> Editable:
    """Where the text opens with a header of its own, as when a whole file was pasted in, its fields join the note's."""
    text = form.get("text", "")
    header = with_fences(form.get("header", ""), like=form.get("base_header", ""))
    has_own_header = read_header(text.split("\n")).fields and not form.get("base", "").startswith(("---", "+++"))
    if "header" in form and not has_own_header:
        return Editable(header, text)
    saving.refuse_secrets(text, "the text")  # or the document would mask them unseen
    pasted = Document(text.encode(errors="replace"))
    if not header or pasted.header.is_toml:
        return editable(pasted)
    fields = {one.name: Verbatim("\n".join(pasted.lines[one.start : one.end])) for one in pasted.header.fields}
    return Editable(set_fields(header, fields), editable(pasted).body)


def _base(view: View, present: Loaded, form: Form) -> Editable:
    """The note as the person found it."""
    if "base" in form:
        return Editable(header=form.get("base_header", ""), body=form["base"])
    with suppress(NotFound):
        return editable(past.note_at(view, present.path, form.get("version", "")).document)
    raise Conflict(f"{view.shown(present.path)} has changed, and the version that you edited is no longer known")


def _save_over(memory: Memory, view: View, present: Loaded, form: Form) -> Page | Redirect:
    base, mine, theirs = _base(view, present, form), _typed(form), editable(present.document)
    if base.body[-1:] in ("\n", "") and mine.body[-1:] not in ("\n", ""):  # few people type the last line end
        mine = mine._replace(body=mine.body + "\n")
    header = _merged(base.header, mine=mine.header, theirs=theirs.header)
    body = _merged(base.body, mine=mine.body, theirs=theirs.body)
    questions = _questions(header, allows_both=False) + _questions(body, allows_both=True)
    asked = hashlib.sha256(repr(questions).encode(errors="replace")).hexdigest()
    if questions and form.get("asked") != asked:
        return _again(form, HTTPStatus.CONFLICT, questions=questions, asked=asked)

    answers = (form.get(f"keep{place}", "both" if one.allows_both else "mine") for place, one in enumerate(questions))
    merged = Editable(header=_settled(header, answers), body=_settled(body, answers))
    saved = _store(memory, view, present, merged, is_checked=bool(form.get("checked")))
    said = "Saved." if base == theirs else "Saved, together with what changed while you were editing."
    return _saved(view, present, saved, said)


def _merged(base: str, *, mine: str, theirs: str) -> list[str | Overlap]:
    return merge(base.split("\n"), mine=mine.split("\n"), theirs=theirs.split("\n"))


def _questions(merged: list[str | Overlap], *, allows_both: bool) -> list[ShownOverlap]:
    overlaps = (one for one in merged if isinstance(one, Overlap))
    return [ShownOverlap(*contrasted("\n".join(one.mine), "\n".join(one.theirs)), allows_both) for one in overlaps]


def _settled(merged: list[str | Overlap], answers: Iterator[str]) -> str:
    """Each overlap takes the next of the answers."""
    lines: list[str] = []
    for one in merged:
        if isinstance(one, Overlap):
            both = [*one.theirs, *(line for line in one.mine if line not in one.theirs or not line.strip())]
            lines += {"mine": one.mine, "theirs": one.theirs}.get(next(answers), both)
        else:
            lines.append(one)
    return "\n".join(lines)


def _store(memory: Memory, view: View, present: Loaded, edited: Editable, *, is_checked: bool) -> Note:
    """Only statements that are new or changed become the person's, and only those are confirmed."""
    old = present.document
    path = view.shown(present.path)
    body = stored_body(old, edited.body)
    check_closed(old, Document((edited.header + body).encode(errors="replace")))
    if edited.header == editable(old).header and old.body.strip() and body != old.body:
        return memory.edit(path, old.body, body, source=SOURCE, confirmed=is_checked, expect=old.version)
    text = edited.header + body
    has_new_text = bool(compare(old, Document(text.encode(errors="replace")), present.fallback_time).changed)
    return memory.write(path, text, source=SOURCE, confirmed=(is_checked and has_new_text) or None, expect=old.version)
