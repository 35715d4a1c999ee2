"""A note's versions, each with what it changed."""

from typing import NamedTuple

from notebook_memory.memory import Memory
from notebook_memory.notes.editable import editable
from notebook_memory.reading import past
from notebook_memory.reading.view import Loaded
from notebook_memory.web.cards import named
from notebook_memory.web.differences import Stretch, difference
from notebook_memory.web.forms import Form
from notebook_memory.web.paging import Window
from notebook_memory.web.reach import route_of
from notebook_memory.web.replies import Page

_STEPS = 20
VERBS = {
    "remember": "Remembered",
    "write": "Written",
    "append": "Added to",
    "edit": "Edited",
    "confirm": "Confirmed",
    "pin": "Pinned or unpinned",
    "seen": "Saved in an editor",
    "merge": "Merged by the nightly pass",
    "arrange": "Arranged by the nightly pass",
    "summary": "Summarised by the nightly pass",
    "digest": "Written by the nightly pass",
    "expire": "Removed as expired",
    "move": "Moved",
    "delete": "Deleted",
    "restore": "Restored",
    "undo": "Undone",
    "accept": "Settled in review",
    "reject": "Settled in review",
    "supersede": "Marked as replaced",
    "import": "Imported",
    "ingest": "Taken from a chat",
}


class Version(NamedTuple):
    """One step, with how it left the note compared with how it found it."""

    revision: past.Revision
    stretches: list[Stretch]


def history(memory: Memory, form: Form) -> Page:
    """Show a note's history, newest first. The note may have been deleted."""
    view, path = route_of(memory, form.get("path", ""))
    window = Window("/history", form, _STEPS)
    steps = past.steps(view, path, skipped=window.start, count=window.size + 1)
    present = view.find(path) if steps else view.load(path)
    last = present or steps[0].after or steps[0].before
    assert last is not None
    values = {
        "path": view.shown(path),
        "name": named(view, last).label,
        "version": present.document.version if present else None,
        "writable": view.writable,
        "versions": [Version(step.revision, _changed_by(step)) for step in steps[: window.size]],
        "pager": window.pager(window.start + len(steps), is_total=False),
        "verbs": VERBS,
    }
    return Page("history", values)


def _changed_by(step: past.Step) -> list[Stretch]:
    """A note that came or went is shown without its header, which the step's own line sums up."""
    is_new_text = step.before is None or step.after is None
    if step.revision.verb == "move" and is_new_text:
        return []
    return difference(*(_text(side, with_header=not is_new_text) for side in (step.before, step.after)))


def _text(loaded: Loaded | None, *, with_header: bool) -> str:
    if loaded is None:
        return ""
    header, body = editable(loaded.document)
    if loaded.document.fields.sealed:
        body = "(encrypted)"
    return header + body if with_header or not body.strip() else body
