"""Forget a statement, a note, a source or everything: first a preview that quotes what goes, and then the deed."""

import hashlib
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from notebook_memory.changes.forget import Forgotten
from notebook_memory.memory import Memory
from notebook_memory.reading.catalogue import Catalogue, Selection
from notebook_memory.reading.filters import Filters
from notebook_memory.reading.healing import healing
from notebook_memory.web.forms import Form, number
from notebook_memory.web.paging import Window
from notebook_memory.web.reach import name_of, notebook_names, route_of, views_of
from notebook_memory.web.replies import Done, Page, Redirect
from notebook_memory.web.screens.actions import meant

FORGOTTEN = "/forgotten"
_REQUEST_FIELDS = ("path", "line", "version", "source", "everything", "notebook")
_QUOTES = 100
_SUGGESTED_SOURCES = 50


def _request(memory: Memory, form: Form) -> dict[str, Any]:
    """The arguments of `Memory.forget`."""
    if not form.get("path"):
        named = {"source": form.get("source", "").strip() or None, "everything": bool(form.get("everything"))}
        return {**named, "notebook": form.get("notebook") or None}
    if number(form, "line") is None:  # the note may be a deleted one
        return {"path": form["path"], "expect": form.get("version") or None}
    target = meant(*route_of(memory, form["path"]), form)
    return {"path": form["path"], "line": target.line, "expect": target.version}


def _digest(report: Forgotten) -> str:
    words = [(quote.path, quote.text, quote.left) for quote in report.quotes]
    return hashlib.sha256(repr((words, report.removed)).encode(errors="replace")).hexdigest()


def forget_preview(memory: Memory, form: Form) -> Page:
    """Quote what a forget would remove, and ask whether to go on. With nothing named, ask what to forget."""
    if not any(form.get(name, "").strip() for name in ("path", "source", "everything")):
        return _choice(memory)
    report = memory.in_project(None).forget(**_request(memory, form), dry_run=True)
    window = Window("/forget", {name: form[name] for name in (*_REQUEST_FIELDS, "from") if name in form}, _QUOTES)
    values = {
        "report": report,
        "quotes": report.quotes[window.start : window.end],
        "pager": window.pager(len(report.quotes)),
        "request": {name: form.get(name) or None for name in _REQUEST_FIELDS},
        "seen": _digest(report),
        "is_empty": not (report.quotes or report.removed or report.changed or report.versions or report.review_items),
        "elsewhere": _notebooks_with_source(memory, form),
    }
    return Page("forget", values)


def _choice(memory: Memory) -> Page:
    writable = [view for view in views_of(memory.in_project(None)) if view.writable]
    counts = healing(
        writable, lambda: Catalogue(writable, Selection(Filters())).commonest("source", _SUGGESTED_SOURCES)
    )
    return Page("forget_what", {"notebooks": notebook_names(memory, to_write=True), "sources": counts})


def _notebooks_with_source(memory: Memory, form: Form) -> list[str]:
    """A forget is of one notebook, so the person is led to the others that they can clean."""
    source = form.get("source", "").strip()
    if not source:
        return []
    chosen = name_of(memory.mount.view(memory.owner, form.get("notebook") or None))
    others = [view for view in views_of(memory.in_project(None)) if view.writable and name_of(view) != chosen]
    selection = Selection(Filters(sources=(source,)))
    return healing(others, lambda: [name_of(view) for view in others if Catalogue([view], selection).total])


def forget(memory: Memory, form: Form) -> Page | Redirect:
    """Forget for good. If that would take other words than the preview `seen` quoted, the preview comes again."""
    unbound = memory.in_project(None)
    request = _request(memory, form)
    if form.get("seen") and form["seen"] != _digest(unbound.forget(**request, dry_run=True)):
        again = forget_preview(memory, form)
        return Page(again.template, again.values | {"has_changed": True}, HTTPStatus.CONFLICT)
    report = unbound.forget(**request)
    # Names can be made from the forgotten words, so only their number is kept.
    nameless = replace(report, removed=[""] * len(report.removed), changed=[], renamed={})
    return Redirect(FORGOTTEN, Done("", report=nameless))


def forgotten(memory: Memory, form: Form) -> Page:
    """Show what the forget `done` removed, and what it could not reach."""
    return Page("forgotten", {})
