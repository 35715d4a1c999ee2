"""The questions that wait for a person, and their answers."""

from datetime import datetime
from typing import Any, NamedTuple

from markupsafe import Markup, escape

from notebook_memory.changes import proposals, saving
from notebook_memory.changes.review import ReviewItem, Side, find_item
from notebook_memory.changes.review import review as waiting_in
from notebook_memory.memory import Memory
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import RULES
from notebook_memory.notes.zones import day_of
from notebook_memory.reading.view import REVIEW, Loaded, View
from notebook_memory.store.history import open_history
from notebook_memory.web.cards import Named, ShownStamp, texts_in, title_of
from notebook_memory.web.differences import contrasted
from notebook_memory.web.forms import Form, number, version_seen
from notebook_memory.web.paging import Window
from notebook_memory.web.reach import SOURCE, undo_of, views_of
from notebook_memory.web.replies import Done, Page, Redirect, link, note_link

_ITEMS = 10
_OF_ITS_STAMP = ("owner", "source", "confirmed", "updated", "author", "replaces")  # each side shows those itself
_SCOPE = ("project", "applies_to", "expires")
_LABELS = {"applies_to": "Applies to", "verify": "How to check it", "sealed": "Encrypted", "merge": "May be merged"}


class ShownSide(NamedTuple):
    """One of the values of a question."""

    html: Markup
    stamp: ShownStamp
    note: Named | None  # None for a proposal, which is in no note yet
    scope: dict[str, str]


class FieldChange(NamedTuple):
    """A property that accepting a correction would change too."""

    label: str
    old: str
    new: str


class Asked(NamedTuple):
    """One item of review."""

    item: ReviewItem
    sides: list[ShownSide]
    writable: bool
    changes: list[FieldChange]
    is_overtaken: bool = False  # a correction whose confirmed value has changed since


def review(memory: Memory, form: Form) -> Page:
    """Show the corrections, conflicts and changes that wait. Those that the visitor can answer come first."""
    views = sorted(views_of(memory.in_project(None)), key=lambda view: not view.writable)
    items = [(view, item) for view in views for item in waiting_in(view)]
    window = Window("/review", form, _ITEMS)
    if window.start and window.start >= len(items):  # the last question of the last page was just answered
        window = window._replace(form={"from": str(max(len(items) - 1, 0) // _ITEMS * _ITEMS)})
    asked = [_asked(view, item) for view, item in items[window.start : window.end]]
    return Page("review", {"asked": asked, "pager": window.pager(len(items)), "start": window.start})


def _asked(view: View, item: ReviewItem) -> Asked:
    notes = [view.load(side.path.removeprefix(view.notebook.prefix)) for side in item.sides]
    texts = [side.text for side in item.sides]
    marked = contrasted(*texts) if len(texts) == 2 else [escape(text) for text in texts]
    sides = [_side(view, *one) for one in zip(item.sides, notes, marked, strict=True)]
    if item.kind != "correction":
        return Asked(item, sides, view.writable, changes=[])
    proposal = notes[-1].document
    holder = notes[0].document if len(notes) == 2 else None
    accepted = Document(proposals.accepted_text(proposal, holder).encode()) if holder else proposal
    old, new = _properties(view, holder or Document(b"")), _properties(view, accepted)
    changed = [name for name in {**old, **new} if old.get(name) != new.get(name) and name != "Key"]
    changes = [FieldChange(name, old.get(name, ""), new.get(name, "")) for name in changed]
    return Asked(item, sides, view.writable, changes, bool(holder and proposals.is_overtaken(proposal, holder)))


def _side(view: View, side: Side, loaded: Loaded, html: Markup) -> ShownSide:
    block = loaded.document.statement_at(side.line) if side.line else None
    stamp = ShownStamp("confirmed" if side.confirmed else "unconfirmed", side.source, side.updated)
    if loaded.document.is_own_writing(block):
        stamp = stamp._replace(state="own")
    note = None
    if not loaded.path.startswith(REVIEW):
        title = title_of(loaded)
        note = Named(f"in {title}" if title else "open its note", note_link(side.path, side.line))
    scope = {label: text for label, text in _properties(view, loaded.document).items() if label in map(_label, _SCOPE)}
    return ShownSide(html, stamp, note, scope)


def _label(name: str) -> str:
    return _LABELS.get(name, name.capitalize())


def _properties(view: View, document: Document) -> dict[str, str]:
    """Every field that a header sets, in words, but those of its stamp."""
    fields = document.fields
    known = {_label(name): fields.value_of(name) for name in RULES if name not in _OF_ITS_STAMP and fields.is_set(name)}
    return {name: _in_words(view, value) for name, value in {**document.own_values, **known}.items()}


def _in_words(view: View, value: Any) -> str:
    if isinstance(value, datetime):
        return f"{day_of(value, view.zone)}{' (already past)' if value <= view.now else ''}"
    return ", ".join(texts_in(list(value) if isinstance(value, tuple) else value))


def accept(memory: Memory, form: Form) -> Redirect:
    """Accept the correction `id`, or settle the conflict `id` for the side `keep`.

    `version` is sent only by the button that overrides a value which is newer than the correction.
    """
    view, path = find_item(views_of(memory.in_project(None)), form.get("id", ""))
    with saving.changing(view):
        kept = memory.accept(form["id"], keep=number(form, "keep"), source=SOURCE, expect=version_seen(form))
        said = "Accepted." if number(form, "keep") is None else "Kept the one that you chose."
        return _after(view, [path, kept.path.removeprefix(view.notebook.prefix)], form, Done(said, kept.notices))


def reject(memory: Memory, form: Form) -> Redirect:
    """Dismiss the review item `id`."""
    view, path = find_item(views_of(memory.in_project(None)), form.get("id", ""))
    with saving.changing(view):
        is_proposal = bool((item := view.find(path)) and item.document.fields.replaces)
        orphaned = [one.path for one in waiting_in(view) if one.id == form["id"]] if item is None else []
        memory.reject(form["id"], source=SOURCE)
        done = Done("The proposal is dropped." if is_proposal else "Left as it is. You will not be asked again.")
        return _after(view, [path, *(one.removeprefix(view.notebook.prefix) for one in orphaned)], form, done)


def _after(view: View, paths: list[str], form: Form, done: Done) -> Redirect:
    """An answer is undone by the item's own file or, for an orphan, which has none, by its note."""
    url = link("/review", **{"from": number(form, "from") or None})
    with open_history(view.notebook) as history:
        answered = next((path for path in paths if (last := history.latest(path)) and last.why == SOURCE), None)
    return Redirect(url, done._replace(undo=undo_of(view, answered, back=url) if answered else None))
