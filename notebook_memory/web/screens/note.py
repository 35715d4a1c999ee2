"""One note: each statement in its place, with its state, its source and what can be done with it."""

from functools import cache, partial
from http import HTTPStatus
from itertools import islice
from typing import Any, NamedTuple

from notebook_memory.errors import Conflict, NotFound
from notebook_memory.memory import Memory
from notebook_memory.notes.links import Link
from notebook_memory.reading import past
from notebook_memory.reading.healing import healing
from notebook_memory.reading.links import Graph
from notebook_memory.reading.provenance import merged_home
from notebook_memory.reading.successors import Stated, note_of
from notebook_memory.reading.view import Loaded, View
from notebook_memory.recall.related import resembling
from notebook_memory.store.history import open_history
from notebook_memory.store.notebook import no_such_note
from notebook_memory.web.cards import Named, ShownStamp, named, stamp_of, texts_in, title_of, words_of_note
from notebook_memory.web.forms import Form, number, whole_number
from notebook_memory.web.images import read_image
from notebook_memory.web.markdown import NoteRenderer, Places, preview
from notebook_memory.web.paging import Window
from notebook_memory.web.reach import route_of, views_of
from notebook_memory.web.replies import Download, Page, Redirect, link, note_link
from notebook_memory.web.rows import definitions_in, line_named, rows_of, shown_blocks
from notebook_memory.web.screens.actions import meant
from notebook_memory.web.screens.history import VERBS

_BLOCKS = 500
_LAST_STEPS = 3
_BACKLINKS = 50
EARLIER = ("earlier1", "earlier2", "earlier3")  # each a "path:line" that the note, which was just added, may replace


class Earlier(NamedTuple):
    """A statement that a new fact may replace."""

    place: str
    version: str
    text: str
    stamp: ShownStamp


def note(memory: Memory, form: Form) -> Page | Redirect:
    """Show a note, opened at `line` or at the heading or block id `at`. `correct` opens that line's form."""
    views = views_of(memory)
    routed, path = route_of(memory, form.get("path", ""))
    view = next((one for one in views if one.notebook.root == routed.notebook.root), routed)
    loaded = view.find(path)
    if loaded is None and (home := merged_home(view, path)):
        return Redirect(note_link(view.shown(home), merged="1", done=form.get("done")))
    if loaded is None and (home := past.moved_to(view, path)):
        return Redirect(note_link(view.shown(home), done=form.get("done")))
    if loaded is None:
        return _gone(view, path)
    return Page("note", healing(views, lambda: _shown(memory, views, view, loaded, form)))


def _shown(memory: Memory, views: list[View], view: View, loaded: Loaded, form: Form) -> dict[str, Any]:
    document = loaded.document
    found = note_of(view, loaded)
    graph = Graph(views)
    renderer = NoteRenderer(_places(graph, view, loaded), definitions_in(document))
    blocks = shown_blocks(loaded)
    line = _line_asked_for(view, loaded, form)
    place = next((place for place, block in enumerate(blocks) if line and line <= block.end_line), None)
    window = Window("/note", form if place is None else {**form, "from": str(place - place % _BLOCKS)}, _BLOCKS)
    linking = (one for one in graph.linking_to(view, loaded.path) if (one[0], one[1].path) != (view, loaded.path))
    backlinks = list(islice(linking, _BACKLINKS + 1))
    holding = [stamp_of(loaded, block) for block in document.statements if not document.replaced_by(block)]
    return {
        "note": found,
        "title": title_of(loaded),
        "writable": view.writable,
        "is_expired": view.expired(loaded),
        "successor": _named_at(memory, [found.replaced_by] if found.replaced_by else []),
        "properties": {name: [renderer.line(text) for text in texts_in(value)] for name, value in found.fields.items()},
        "author": renderer.line(found.author) if found.author else None,
        "note_stamp": stamp_of(loaded, None),
        "rows": rows_of(view, loaded, blocks[window.start : window.end], renderer),
        "opened_text": renderer.block(found.body) if found.sealed and found.body else None,
        "here": blocks[place].line if place is not None else None,
        "is_correcting": bool(form.get("correct")),
        "was_merged": bool(form.get("merged")),
        "unconfirmed": sum(stamp.state != "confirmed" for stamp in holding),
        "statements": len(document.statements),
        "pager": window.pager(len(blocks)),
        "earlier": [one for name in EARLIER if (one := _earlier(memory, form.get(name, "")))],
        "backlinks": [named(*one) for one in backlinks[:_BACKLINKS]],
        "has_more_backlinks": len(backlinks) > _BACKLINKS,
        "similar": _named_at(memory, resembling(views, view, loaded)),
        "steps": past.steps(view, loaded.path, skipped=0, count=_LAST_STEPS),
        "verbs": VERBS,
    }


def _line_asked_for(view: View, loaded: Loaded, form: Form) -> int | None:
    """None also for a statement to correct that has changed since, as after Back."""
    if not form.get("correct"):
        return number(form, "line") or line_named(loaded.document, form.get("at", ""))
    try:
        return meant(view, loaded.path, form).line
    except (Conflict, NotFound):
        return None


def _places(graph: Graph, view: View, loaded: Loaded) -> Places:
    path = view.shown(loaded.path)
    target_of = cache(partial(graph.target, view, loaded.path))

    def to_note(written: Link, fragment: str) -> str | None:
        target = target_of(written) if written.target else path
        return target and link("/note", path=target, at=fragment) + ("#here" if fragment else "")

    return Places(note=to_note, image=lambda target: link("/image", path=path, name=target))


def _named_at(memory: Memory, paths: list[str]) -> list[Named]:
    routes = (route_of(memory, path) for path in paths)
    return [named(view, loaded) for view, path in routes for loaded in view.readable([path])]


def _earlier(memory: Memory, place: str) -> Earlier | None:
    """None where it is gone, or has been replaced by now."""
    shown, _, line = place.rpartition(":")
    if not shown:
        return None
    view, path = route_of(memory, shown)
    loaded = view.find(path)
    block = loaded.document.statement_at(whole_number(line, "line")) if loaded and line else None
    if loaded is None or block is None or Stated(loaded, block).replaced_by:
        return None
    return Earlier(place, loaded.document.version, preview(block.text), stamp_of(loaded, block))


def _gone(view: View, path: str) -> Page:
    """A note that was deleted can be restored. Raises NotFound for any other."""
    with open_history(view.notebook) as history:
        last = history.latest(path)
        was = past.load_version(view, history, last, last.before) if last and not last.after else None
        if last is None or was is None or view.ignores(path) or view.notebook.bytes_at(path) is not None:
            raise no_such_note(view.shown(path))
    values = {
        "path": view.shown(path),
        "title": title_of(was),
        "text": words_of_note(was),
        "removal": last,
        "writable": view.writable,
    }
    return Page("gone", values, HTTPStatus.NOT_FOUND)


def image(memory: Memory, form: Form) -> Download:
    """Give the picture that the note at `path` calls `name`."""
    view, path = route_of(memory, form.get("path", ""))
    return read_image(view, view.load(path), form.get("name", ""))
