"""Seal a note that was plain: its plain text is forgotten in the same step."""

import posixpath

from notebook_memory.changes import saving
from notebook_memory.changes.erasure import Erasure
from notebook_memory.changes.inventory import Inventory
from notebook_memory.changes.traces import Traces, by_path
from notebook_memory.notes.blocks import Block, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import compose, set_fields, with_body
from notebook_memory.notes.names import file_name, generated_words
from notebook_memory.notes.replaced import NOTHING, ReplacedBy
from notebook_memory.notes.replacing import has_room_in_header, with_header_line
from notebook_memory.notes.restamp import with_ending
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
        unnamed = parse(old.revised(_without_successors(old)))
        plain = "\n".join(unnamed.raw.split("\n")[unnamed.header.body :])
        with_header = unnamed.text if unnamed.header.body else compose({}, "")
        if has_room_in_header(old):
            with_header = with_header_line(with_header, old.replaced_by(None))
        marked = set_fields(with_header, {"sealed": True, "merged_from": None})
        text = with_body(marked, seal(plain, view.settings.recipients))
        return replace_with_sealed(view, saving.screen(view, path, old.revised(text), old, plain=plain))


def _without_successors(document: Document) -> str:
    """No later forget could take a name out of an encrypted body. The header keeps that of a whole note's successor."""
    replaced = {block: named for block in document.statements if (named := document.replaced_by(block))}
    if not replaced:
        return document.text
    is_for_header = document.replaced_by(None) is not None and has_room_in_header(document)
    endings: dict[Block, str | None] = {}
    for block, named in replaced.items():
        ended = None if is_for_header else ReplacedBy(named.since, NOTHING)
        endings[block] = with_ending(document, block, block.stamps, ended)
    return with_header_line(replace_blocks(document.text, endings), None)


def replace_with_sealed(view: View, change: Change) -> Note:
    """Save a screened change that turns a plain note into a sealed one, under `saving.changing`.

    It stands in for `saving.save`, whose commit would keep the plain text in history. Returns the sealed note.
    """
    arrival = _under_safe_name(change)
    erasure = _erasure_of(view, change.path, sealed_at=arrival.path)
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


def _erasure_of(view: View, path: str, *, sealed_at: str) -> Erasure:
    with open_history(view.notebook) as history:
        inventory = Inventory(view, history)
        traces = Traces(keeps_facts=True, sealed_at=sealed_at)
        by_path(inventory, path, traces)
        view.tell(*inventory.out_of_reach)
        return Erasure(inventory, traces)
