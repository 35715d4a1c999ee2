"""Seal a note that was plain: its plain text is forgotten in the same step."""

import posixpath

from notebook_memory.changes import saving
from notebook_memory.changes.erasure import Erasure
from notebook_memory.changes.inventory import Inventory
from notebook_memory.changes.traces import Traces, by_path
from notebook_memory.notes.header import compose, set_fields, with_body
from notebook_memory.notes.names import file_name, generated_words
from notebook_memory.notes.sealing import seal
from notebook_memory.reading.view import View, parse
from notebook_memory.results import Note
from notebook_memory.store.commits import SEEN, Commit, commit_all
from notebook_memory.store.history import open_history
from notebook_memory.store.swaps import Change


def seal_note(view: View, path: str, expect: str | None) -> Note:
    """Encrypt a note's body, and return the note, which may have a new path. One that is sealed stays as it is."""
    with saving.changing(view):
        loaded = saving.expecting(view, path, expect)
        old = loaded.document
        if old.fields.sealed:
            return saving.result(view, loaded, "unchanged")
        # `old.body` has its secrets masked, and a sealed note is to keep them.
        plain = "\n".join(old.raw.split("\n")[old.header.body :])
        with_header = old.text if old.header.body else compose({}, "")
        marked = set_fields(with_header, {"sealed": True, "merged_from": None})
        text = with_body(marked, seal(plain, view.settings.recipients))
        return replace_with_sealed(view, saving.screen(view, path, old.revised(text), old, plain=plain))


def replace_with_sealed(view: View, change: Change) -> Note:
    """Save a screened change that turns a plain note into a sealed one, under `saving.changing`.

    It stands in for `saving.save`, whose commit would keep the plain text in history. Returns the sealed note.
    """
    arrival = _under_safe_name(change)
    erasure = _erasure_of(view, change.path)
    erasure.also_write(arrival)
    erasure.carry_out()

    # An erasure records nothing, so history is told of the sealed version as that of a new note.
    first_version = Commit(SEEN, [arrival._replace(before=None)], who=view.caller, at=view.now, why="sealed")
    commit_all(view.notebook, [first_version])

    view.tell(*erasure.leftovers.out_of_reach)
    if erasure.review_items:
        view.tell(f"{erasure.review_items} items about it were dropped from review")
    view.reload_pending()
    return saving.written(view, arrival, "updated")


def _under_safe_name(change: Change) -> Change:
    """A name that was made from the plain text gives way to one made from the header, which stays readable."""
    assert change.data is not None
    if not generated_words(change.path):
        return change
    fields = parse(change.data).fields
    name = file_name(fields.title or " ".join(fields.tags) or "sealed")
    path = posixpath.join(posixpath.dirname(change.path), name)
    return change if path == change.path else Change(path, None, change.data)


def _erasure_of(view: View, path: str) -> Erasure:
    with open_history(view.notebook) as history:
        inventory = Inventory(view, history)
        traces = Traces(keeps_facts=True)
        by_path(inventory, path, traces)
        view.tell(*inventory.out_of_reach)
        return Erasure(inventory, traces)
