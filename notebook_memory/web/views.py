"""What each page shows and each form does. A page returns its template's values; an action, where to go next."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

from notebook_memory.errors import Conflict, InvalidInput, NotebookError
from notebook_memory.memory import Memory
from notebook_memory.notes.stamps import DIGEST_START
from notebook_memory.web.rendering import bars, link

SOURCE = "web page"
_PAGE = 100

Form = Mapping[str, str]
Page = tuple[str, dict[str, Any]]


def _number(form: Form, name: str) -> int | None:
    if not (value := form.get(name)):
        return None
    if not (value.isascii() and value.isdigit() and len(value) < 10):
        raise InvalidInput(f"{name} must be a whole number")
    return int(value)


def overview(memory: Memory, form: Form) -> Page:
    written = (note for note in memory.list() if note.merged_from or not note.body.startswith(DIGEST_START))
    notes, start = sorted(written, key=lambda note: note.updated, reverse=True), _number(form, "from") or 0
    return "overview", {
        "status": memory.status(),
        "bars": bars(notes),
        "confirmed": sum(note.confirmed for note in notes),
        "waiting": len(memory.review()),
        "notes": notes[start : start + _PAGE],
        "more": start + _PAGE if len(notes) > start + _PAGE else None,
    }


def search(memory: Memory, form: Form) -> Page:
    question, state = form.get("q", ""), {"confirmed": True, "unconfirmed": False}.get(form.get("state", ""))
    filters: dict[str, Any] = {name: form[name] for name in ("kind", "tags", "since", "under") if form.get(name)}
    result = memory.search(question, limit=20, confirmed=state, **filters) if question.strip() else None
    return "hits" if form.get("part") else "search", {"result": result, "form": form}


def note(memory: Memory, form: Form) -> Page:
    found = memory.read(form.get("path", ""))
    revisions = memory.history(found.path)[:20]
    pairs = pairwise(one.version for one in revisions if one.version)
    return "note", {
        "note": found,
        "revisions": revisions,
        "diffs": {new: memory.diff(found.path, old, new).splitlines()[2:400] for new, old in pairs},
        "statements": memory.why(found.path)[:200],
        "links": memory.links(found.path),
    }


def edit(memory: Memory, form: Form) -> Page:
    found = memory.read(form.get("path", ""))
    return "edit", {"path": found.path, "text": found.text, "version": found.version}


def save(memory: Memory, form: Form) -> Page | str:
    """Whatever goes wrong, the page comes back with what was typed."""
    path, text, version = form.get("path", ""), form.get("text", ""), form.get("version", "")
    try:
        memory.write(path, text, source=SOURCE, confirmed=True if form.get("checked") else None, expect=version)
    except Conflict as error:
        if (theirs := memory.read(path)).version != version:
            return "edit", {"path": path, "text": text, "version": theirs.version, "theirs": theirs.text, "code": 409}
        return "edit", {"path": path, "text": text, "version": version, "error": error, "code": 409}
    except NotebookError as error:
        return "edit", {"path": path, "text": text, "version": version, "error": error, "code": 400}
    return link("/note", path=path)


def _target(form: Form) -> dict[str, Any]:
    return {"path": form.get("path", ""), "expect": form.get("version") or None}


def confirm(memory: Memory, form: Form) -> str:
    return link("/note", path=memory.confirm(**_target(form), line=_number(form, "line"), source=SOURCE).path)


def pin(memory: Memory, form: Form) -> str:
    return link("/note", path=memory.pin(**_target(form), pinned=bool(form.get("pinned"))).path)


def delete(memory: Memory, form: Form) -> str:
    memory.delete(**_target(form))
    return "/changes"


def restore(memory: Memory, form: Form) -> str:
    return link("/note", path=memory.restore(**_target(form), version=form.get("to") or None).path)


def forget_preview(memory: Memory, form: Form) -> Page:
    return "forget", {"report": memory.forget(**_target(form), line=_number(form, "line"), dry_run=True), "form": form}


def forget(memory: Memory, form: Form) -> Page:
    return "forget", {"report": memory.forget(**_target(form), line=_number(form, "line"))}


def review(memory: Memory, _: Form) -> Page:
    return "review", {"items": memory.review()}


def accept(memory: Memory, form: Form) -> str:
    memory.accept(form.get("id", ""), keep=_number(form, "keep"), source=SOURCE, expect=form.get("version") or None)
    return "/review"


def reject(memory: Memory, form: Form) -> str:
    memory.reject(form.get("id", ""), source=SOURCE)
    return "/review"


def changes(memory: Memory, _: Form) -> Page:
    return "changes", {"runs": [run for run in memory.runs() if run.changes][:10], "deleted": memory.deleted()[:_PAGE]}


def undo(memory: Memory, form: Form) -> Page:
    undone = memory.undo(form.get("run") or None)
    return "changes", changes(memory, form)[1] | {"undone": undone}


Handler = Callable[[Memory, Form], Page | str]
GETS: dict[str, Handler] = {
    "/": overview, "/search": search, "/note": note, "/edit": edit, "/forget": forget_preview, "/review": review,
    "/changes": changes,
}  # fmt: skip
POSTS: dict[str, Handler] = {
    "/edit": save, "/confirm": confirm, "/pin": pin, "/delete": delete, "/restore": restore, "/forget": forget,
    "/accept": accept, "/reject": reject, "/undo": undo,
}  # fmt: skip
