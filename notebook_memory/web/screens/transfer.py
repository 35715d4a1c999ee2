"""Take a notebook away as a file, or bring a file in."""

import re

from notebook_memory import exchange
from notebook_memory.errors import InvalidInput, NotebookError
from notebook_memory.exchange.archive import Exported, export_bytes
from notebook_memory.exchange.inputs import InputFile, Upload
from notebook_memory.memory import Memory
from notebook_memory.notes.zones import day_of
from notebook_memory.web.failures import status_of
from notebook_memory.web.forms import Form, Posted
from notebook_memory.web.plain_words import counted
from notebook_memory.web.reach import name_of, notebook_names, views_of
from notebook_memory.web.replies import Done, Download, Page, Redirect, Undo

_MEDIA_TYPES = {"zip": "application/zip", "jsonl": "application/x-ndjson"}
_NOT_IN_NAMES = re.compile(r".*[/\\]|[\x00-\x1f\x7f]")
_MAX_NAME_LENGTH = 200
_DAY_FIRST = {"day": True, "month": False}


def export(memory: Memory, form: Form) -> Page | Download:
    """Show the ways to export and import. With a `format`, give the `notebook` as a file."""
    extension = form.get("format")
    if extension is None:
        return _page(memory)
    if extension not in _MEDIA_TYPES:
        raise InvalidInput("an export is a zip, or JSON Lines")
    view = memory.mount.view(memory.owner, form.get("notebook") or None)
    report = Exported("")
    data = export_bytes(view, report, as_zip=extension == "zip")
    if report.notices and not form.get("anyway"):
        return _page(memory, left_out=report.notices, form=form)
    name = f"{name_of(view).lstrip('@') or 'notebook'}-{day_of(view.now, view.zone)}.{extension}"
    return Download(data, _MEDIA_TYPES[extension], name)


def _page(memory: Memory, **more: object) -> Page:
    values = {"readable": list(map(name_of, views_of(memory))), "writable": notebook_names(memory, to_write=True)}
    return Page("export", {**values, **more})


def import_file(memory: Memory, form: Form) -> Page | Redirect:
    """Take in the `file`, as chats where `what` says so. With `dry_run`, only say what it would add."""
    notebook = form.get("notebook") or None
    try:
        report = _take_in(memory, _upload(memory, form), notebook, form)
    except NotebookError as error:
        return _page(memory, error=error)._replace(status=status_of(error))
    added = counted(len(report.added), "note")
    said = f"Nothing is imported yet. The file would add {added}." if report.dry_run else f"Imported {added}."
    if report.known:
        said += f" {report.known:,} known already."
    if report.forgotten:
        said += f" {report.forgotten:,} left out, since what was forgotten in a notebook is never taken in again."
    undo = Undo(report.run, name_of(memory.mount.view(memory.owner, notebook)), "/export") if report.run else None
    return Redirect("/export", Done(said, [*report.problems, *report.notices], undo))


def _upload(memory: Memory, form: Form) -> Upload:
    file = form.file if isinstance(form, Posted) else None
    if file is None:
        raise InvalidInput("no file was chosen; choose one, and press Import")
    name = _NOT_IN_NAMES.sub("", file.name[-_MAX_NAME_LENGTH:]) or "upload"
    return Upload(name, InputFile(file.data, memory.mount.clock().replace(microsecond=0)))


def _take_in(memory: Memory, upload: Upload, notebook: str | None, form: Form) -> exchange.Imported:
    dry_run = bool(form.get("dry_run"))
    if form.get("what") == "chats":
        return exchange.ingest(memory, upload, notebook=notebook, dry_run=dry_run)
    user, day_first = form.get("user", "").strip() or None, _DAY_FIRST.get(form.get("dates", ""))
    return exchange.import_file(memory, upload, notebook=notebook, user=user, day_first=day_first, dry_run=dry_run)
