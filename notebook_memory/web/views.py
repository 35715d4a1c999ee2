"""What each page shows and each form does. A handler returns a page to show, or where to go next.

A handler's name is the `call` label of its Prometheus metrics, so renaming one breaks people's dashboards.
"""

from collections.abc import Callable, Mapping
from http import HTTPStatus
from itertools import pairwise
from typing import Any, NamedTuple

from notebook_memory.errors import Conflict, InvalidInput, NotebookError
from notebook_memory.memory import Memory
from notebook_memory.notes.document import Document
from notebook_memory.notes.replaced import ReplacedBy
from notebook_memory.notes.replacing import successors_named
from notebook_memory.notes.stamps import DIGEST_START
from notebook_memory.reading.owner_zone import zone_of
from notebook_memory.recall.prompt import caveat
from notebook_memory.results import Match, Note
from notebook_memory.web.rendering import bars, link

SOURCE = "web page"
# How much of each list a page shows.
_MAX_NOTES = 100
_MAX_HITS = 20
_MAX_REVISIONS = 20
_MAX_STATEMENTS = 200
_MAX_RUNS = 10
_DIFF_LINES = slice(2, 400)  # the first two only name the versions
_MAX_DIGITS = 9
_CONFIRMED_BY_STATE = {"confirmed": True, "unconfirmed": False}

Form = Mapping[str, str]  # the fields of a POST, or the query of a GET


class Page(NamedTuple):
    """A page to show."""

    template: str  # a file of `pages/`, without ".html"
    values: dict[str, Any]  # what the template reads
    status: int = HTTPStatus.OK
    match: Match | None = None  # if it shows a search: how well that matched, for the metrics


class Redirect(NamedTuple):
    """Where the browser goes after an action, so that a reload does not repeat it."""

    url: str


def _number(form: Form, name: str) -> int | None:
    """None for a field that is missing or empty."""
    value = form.get(name)
    if not value:
        return None
    if not (value.isascii() and value.isdigit() and len(value) <= _MAX_DIGITS):
        raise InvalidInput(f"{name} must be a whole number")
    return int(value)


def _path(form: Form) -> str:
    return form.get("path", "")


def _version_seen(form: Form) -> str | None:
    """The note's version when its page was made. An action is refused if the note has changed since."""
    return form.get("version") or None


def _to_note(path: str) -> Redirect:
    return Redirect(link("/note", path=path))


def _is_only_a_digest(found: Note) -> bool:
    return not found.merged_from and found.body.startswith(DIGEST_START)


def overview(memory: Memory, form: Form) -> Page:
    """Show counts, a chart, and the notes that changed last. `from` says how many of those to skip."""
    notes = [one for one in memory.list() if not _is_only_a_digest(one)]
    notes.sort(key=lambda one: one.updated, reverse=True)
    start = _number(form, "from") or 0
    end = start + _MAX_NOTES
    values = {
        "status": memory.status(),
        "bars": bars(notes, zone_of(memory.mount, memory.owner)),
        "confirmed": len([one for one in notes if one.confirmed]),
        "waiting": len(memory.review()),
        "notes": notes[start:end],
        "more": end if len(notes) > end else None,
    }
    return Page("overview", values)


def search(memory: Memory, form: Form) -> Page:
    """Show the search form, and the hits for `q`. The page's script sends `part` to get only the hits."""
    template = "hits" if form.get("part") else "search"
    question = form.get("q", "")
    if not question.strip():
        return Page(template, {"result": None, "form": form})
    filters: dict[str, Any] = {name: form[name] for name in ("kind", "tags", "since", "under") if form.get(name)}
    confirmed = _CONFIRMED_BY_STATE.get(form.get("state", ""))
    result = memory.search(question, limit=_MAX_HITS, confirmed=confirmed, trim=True, **filters)
    remark = caveat(result.match, has_hits=bool(result.hits))
    return Page(template, {"result": result, "caveat": remark, "form": form}, match=result.match)


def note(memory: Memory, form: Form) -> Page:
    """Show one note, with where its statements came from, its links and its history."""
    found = memory.read(_path(form))
    revisions = memory.history(found.path)[:_MAX_REVISIONS]
    versions = [one.version for one in revisions if one.version]
    diffs = {new: memory.diff(found.path, old, new).splitlines()[_DIFF_LINES] for new, old in pairwise(versions)}
    values = {
        "note": found,
        "revisions": revisions,
        "diffs": diffs,
        "statements": memory.why(found.path)[:_MAX_STATEMENTS],
        "links": memory.links(found.path),
    }
    return Page("note", values)


def edit(memory: Memory, form: Form) -> Page:
    """Show a note's whole text in a form, which goes to `save`."""
    found = memory.read(_path(form))
    return Page("edit", {"path": found.path, "text": found.text, "version": found.version})


def save(memory: Memory, form: Form) -> Page | Redirect:
    """Write the edited note. Whatever goes wrong, the page comes back with what was typed."""
    path = _path(form)
    text = form.get("text", "")
    version = form.get("version", "")
    confirmed = True if form.get("checked") else None  # None leaves it to the header
    typed: dict[str, Any] = {"path": path, "text": text, "version": version}
    try:
        saved = memory.write(path, text, source=SOURCE, confirmed=confirmed, expect=version)
    except Conflict as error:
        theirs = memory.read(path)
        if theirs.version == version:  # the conflict is about something else, such as its key
            return Page("edit", typed | {"error": error}, HTTPStatus.CONFLICT)
        # The form takes their version, so that saving again, having seen their text, replaces it.
        return Page("edit", typed | {"version": theirs.version, "theirs": theirs.text}, HTTPStatus.CONFLICT)
    except NotebookError as error:
        return Page("edit", typed | {"error": error}, HTTPStatus.BAD_REQUEST)
    if saved.notices and _successors_in(saved.text) != _successors_in(text):
        # What was typed about a replacement did not count, and a redirect would lose the reason.
        return Page("edit", typed | {"version": saved.version, "notices": saved.notices})
    return _to_note(path)


def _successors_in(text: str) -> set[ReplacedBy]:
    return successors_named(Document(text.encode()))


def confirm(memory: Memory, form: Form) -> Redirect:
    """Mark a note, or its statement on `line`, as checked by a person."""
    confirmed = memory.confirm(_path(form), line=_number(form, "line"), source=SOURCE, expect=_version_seen(form))
    return _to_note(confirmed.path)


def pin(memory: Memory, form: Form) -> Redirect:
    """Pin a note, or unpin it where `pinned` is empty."""
    changed = memory.pin(_path(form), pinned=bool(form.get("pinned")), expect=_version_seen(form))
    return _to_note(changed.path)


def delete(memory: Memory, form: Form) -> Redirect:
    """Delete a note, and go to the page where it can be restored."""
    memory.delete(_path(form), expect=_version_seen(form))
    return Redirect("/changes")


def restore(memory: Memory, form: Form) -> Redirect:
    """Bring back the version `to` of a note, which may be a deleted one."""
    restored = memory.restore(_path(form), form.get("to") or None, expect=_version_seen(form))
    return _to_note(restored.path)


def forget_preview(memory: Memory, form: Form) -> Page:
    """Show what forgetting a note, or its statement on `line`, would remove, and ask whether to go on."""
    report = memory.forget(_path(form), line=_number(form, "line"), expect=_version_seen(form), dry_run=True)
    return Page("forget", {"report": report, "form": form})


def forget(memory: Memory, form: Form) -> Page:
    """Forget a note, or its statement on `line`, for good, and show what went."""
    report = memory.forget(_path(form), line=_number(form, "line"), expect=_version_seen(form))
    return Page("forget", {"report": report})


def review(memory: Memory, _: Form) -> Page:
    """Show the corrections, conflicts and changes that wait for a person."""
    return Page("review", {"items": memory.review()})


def accept(memory: Memory, form: Form) -> Redirect:
    """Accept the correction `id`, or settle the conflict `id` for the side `keep`."""
    memory.accept(form.get("id", ""), keep=_number(form, "keep"), source=SOURCE, expect=_version_seen(form))
    return Redirect("/review")


def reject(memory: Memory, form: Form) -> Redirect:
    """Dismiss the review item `id`."""
    memory.reject(form.get("id", ""), source=SOURCE)
    return Redirect("/review")


def changes(memory: Memory, _: Form) -> Page:
    """Show what can be taken back: the last runs that changed something, and deleted notes."""
    return Page("changes", _reversible(memory))


def undo(memory: Memory, form: Form) -> Page:
    """Reverse a run, and show the page of changes with what that did."""
    undone = memory.undo(form.get("run") or None)
    return Page("changes", _reversible(memory) | {"undone": undone})


def _reversible(memory: Memory) -> dict[str, Any]:
    runs = [run for run in memory.runs() if run.changes]
    return {"runs": runs[:_MAX_RUNS], "deleted": memory.deleted()[:_MAX_NOTES]}


Handler = Callable[[Memory, Form], Page | Redirect]
# A handler that changes anything belongs in POSTS: only those are checked for CSRF and for a read-only token.
GETS: dict[str, Handler] = {
    "/": overview,
    "/search": search,
    "/note": note,
    "/edit": edit,
    "/forget": forget_preview,
    "/review": review,
    "/changes": changes,
}
POSTS: dict[str, Handler] = {
    "/edit": save,
    "/confirm": confirm,
    "/pin": pin,
    "/delete": delete,
    "/restore": restore,
    "/forget": forget,
    "/accept": accept,
    "/reject": reject,
    "/undo": undo,
}
