"""The tools that change nothing."""

from typing import Annotated, Any

from notebook_memory.agents.tools.answers import Answer, key_remark, project_remark, replaced_remark, with_notices
from notebook_memory.agents.tools.binding import Binding
from notebook_memory.agents.tools.parameters import (
    ConfirmedOnly,
    FromSource,
    Kind,
    Offset,
    Path,
    Project,
    Since,
    Tags,
    Under,
    Until,
    Where,
    json_object,
)
from notebook_memory.errors import InvalidInput, NotFound
from notebook_memory.memory import Memory
from notebook_memory.recall.prompt import as_data, caveat, describe, fenced
from notebook_memory.results import Note

# A reply takes up room in the model's context, so each part of it has a limit.
_PAGE_CHARACTERS = 6000
_PAGE_NOTES = 50
_MAX_HITS = 20
_MIN_TOKENS = 100
_MAX_TOKENS = 4000
_TITLE_CHARACTERS = 80
_PENDING_CHARACTERS = 300


def recall(
    bound: Binding,
    *,
    question: Annotated[str, "In plain words, with any names, dates or identifiers."],
    limit: Annotated[int, "The most passages to give, up to 20."] = 5,
    kind: Kind = "",
    since: Since = "",
    confirmed_only: ConfirmedOnly = False,
    as_of: Annotated[str, "Answer with what held on this date, as 2026-11-03."] = "",
    outdated: Annotated[bool, "Give replaced facts too."] = False,
    project: Project = "",
    tags: Tags = "",
    until: Until = "",
    under: Under = "",
    from_source: FromSource = "",
    where: Where = "",
) -> Answer:
    """Search long-term memory. Do this before you ask the user something that they may have told you already.
    If no note answers it, say so; do not guess from one that is merely close. Where a hit has a verify hint, or is
    about something that changes, check the live fact before you act on it."""
    filters = _filters(
        kind=kind,
        tags=tags,
        since=since,
        until=until,
        under=under,
        source=from_source,
        where=where,
        confirmed_only=confirmed_only,
    )
    result = bound.memory_in(project).search(
        question,
        limit=max(1, min(limit, _MAX_HITS)),
        as_of=as_of or None,
        outdated=outdated,
        deep=bound.searches_deeply,
        trim=True,
        **filters,
    )
    hits = result.hits
    lines = [caveat(result.match, has_hits=bool(hits)), fenced(map(describe, hits)) if hits else None]
    data = {"match": result.match, "confidence": result.confidence, "hits": hits}
    return Answer(with_notices("\n".join(filter(None, lines)), result.notices), data)


def context(
    bound: Binding,
    *,
    task: Annotated[str, "What you are about to do. Leave it out for an overview."] = "",
    tokens: Annotated[int, "The budget, up to 4000."] = 1000,
    project: Project = "",
    under: Under = "",
    kind: Kind = "",
    tags: Tags = "",
    since: Since = "",
    until: Until = "",
    confirmed_only: ConfirmedOnly = False,
    from_source: FromSource = "",
    where: Where = "",
) -> Answer:
    """Get the pinned notes and what matters most for a task. Call it at the start of a conversation or a new task."""
    budget = max(_MIN_TOKENS, min(tokens, _MAX_TOKENS))
    filters = _filters(
        kind=kind,
        tags=tags,
        since=since,
        until=until,
        under=under,
        source=from_source,
        where=where,
        confirmed_only=confirmed_only,
    )
    result = bound.memory_in(project).context(task, tokens=budget, deep=bound.searches_deeply, **filters)
    data = {"match": result.match, "left_out": result.left_out}
    return Answer(with_notices(result.text, result.notices), data)


def read(
    bound: Binding,
    *,
    path: Path = "",
    key: Annotated[str, "In place of a path: the key whose current value you want."] = "",
    offset: Offset = 0,
    applies_to: Annotated[str, "With a key: the scope whose value you want."] = "",
    project: Project = "",
) -> Answer:
    """Read one whole note, by its path or its key."""
    note = _note_at(bound.memory_in(project), path, key, applies_to)
    text = note.body if note.sealed else note.text
    start = max(offset, 0)
    end = _end_of_page(text, start)
    page = text[start:end]

    first_line = text.count("\n", 0, start) + 1
    lines = [f"{number}\t{line}" for number, line in enumerate(page.splitlines(), first_line)]
    lines += [f"pending, unconfirmed: {one.text[:_PENDING_CHARACTERS]!r} (id {one.id})" for one in note.pending]
    shown = f"{note.path} (version {note.version}){as_data(replaced_remark(note))}\n{fenced(lines)}"
    next_offset = None
    if end < len(text):
        next_offset = end
        shown += f"\nMore follows; read again with offset={end}."
    data = {"path": note.path, "version": note.version, "text": page, "next_offset": next_offset}
    data |= {"outdated": note.outdated, "replaced_by": note.replaced_by}
    return Answer(with_notices(shown, note.notices), data)


def _note_at(memory: Memory, path: str, key: str, applies_to: str) -> Note:
    if path:
        return memory.read(path)
    if not key:
        raise InvalidInput("give a path or a key; recall and list show them")
    note = memory.get(key, applies_to=applies_to or None)
    if note is None:
        raise NotFound(f'nothing is recorded under the key "{key}"; try recall')
    return note


def _end_of_page(text: str, start: int) -> int:
    """A page that is not the last ends with a whole line, unless that would leave it less than half full."""
    end = start + _PAGE_CHARACTERS
    if end >= len(text):
        return end
    line_end = text.rfind("\n", start + _PAGE_CHARACTERS // 2, end)
    return line_end + 1 if line_end >= 0 else end


def list_notes(
    bound: Binding,
    *,
    under: Under = "",
    offset: Offset = 0,
    project: Project = "",
    kind: Kind = "",
    tags: Tags = "",
    since: Since = "",
    until: Until = "",
    confirmed_only: ConfirmedOnly = False,
    from_source: FromSource = "",
    where: Where = "",
) -> Answer:
    """List notes with their keys. To find something, use recall instead."""
    start = max(offset, 0)
    filters = _filters(
        kind=kind,
        tags=tags,
        since=since,
        until=until,
        under=under,
        source=from_source,
        where=where,
        confirmed_only=confirmed_only,
    )
    notes = bound.memory_in(project).list(limit=start + _PAGE_NOTES, **filters)
    total = len(notes) + notes.remaining
    page, lines = [], []
    for note in notes[start : start + _PAGE_NOTES]:
        title = note.title[:_TITLE_CHARACTERS]
        replacement = {"outdated": note.outdated, "replaced_by": note.replaced_by} if note.outdated else {}
        of_project = {"project": note.project} if note.project else {}
        page.append({"path": note.path, "key": note.key, "title": title, **replacement, **of_project})
        lines.append(f"- {note.path}: {title!r}{key_remark(note.key)}{project_remark(note)}{replaced_remark(note)}")
    end = start + len(page)

    shown = fenced(lines) if page else "No notes there."
    next_offset = None
    if end < total:
        next_offset = end
        shown += f"\n{total - end} more; list again with offset={end}."
    data = {"notes": page, "total": total, "next_offset": next_offset}
    return Answer(with_notices(shown, notes.notices), data)


def _filters(
    *, kind: str, tags: str, since: str, until: str, under: str, source: str, where: str, confirmed_only: bool
) -> dict[str, Any]:
    """The arguments that `search`, `context` and `list` share. A model gives an empty text for what it leaves out."""
    return {
        "kind": kind,
        "tags": tags,
        "since": since or None,
        "until": until or None,
        "under": under,
        "source": source.strip() or None,
        "where": json_object(where, "where"),
        "confirmed": confirmed_only or None,
    }
