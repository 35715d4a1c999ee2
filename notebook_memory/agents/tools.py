"""The one table of tools. A docstring is what the model reads, and a signature is the schema."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from notebook_memory.errors import AccessDenied, InvalidInput, NotFound
from notebook_memory.memory import Memory
from notebook_memory.recall.prompt import as_data, describe, fenced
from notebook_memory.results import Note

PAGE = 6000  # characters of a note
_LISTED = 50
_MAX_HITS = 20

Answer = tuple[str, dict[str, Any]]  # for the model, and for programs
Path = Annotated[str, "A note's path, as recall or list shows it."]
Source = Annotated[str, "Where this came from: this conversation, a URL, a file or a person."]
Line = Annotated[int, "Only the statement on this line."]
Version = Annotated[str, "The version that you read; the call is refused if the note has changed since."]


@dataclass(frozen=True)
class Binding:
    """What the host decides, and no argument can change."""

    memory: Memory
    source: str | None
    allow_erase: bool

    def source_of(self, named: str) -> str:
        if not (source := self.source or named.strip()):
            raise InvalidInput("source is missing; say where this came from, such as the conversation or a URL")
        return source

    def may_confirm(self, path: str = "") -> bool:
        mount, owner = self.memory.mount, self.memory.owner
        view = mount.route(owner, path)[0] if path else mount.view(owner)
        # A notebook's own settings can be stricter than the drive's, never looser.
        return view.settings.agents_may_confirm and mount.settings().settings.agents_may_confirm


def _with_notices(text: str, notices: list[str]) -> str:
    return "\n".join([text, *(f"Notice: {as_data(notice)}" for notice in notices[:3])])


def _written(note: Note, more: list[str] | None = None) -> Answer:
    lines = [f"{note.outcome}: {note.path} (version {note.version})", *(more or ())]
    if note.similar:
        lines.append("Similar notes follow. If this corrects one, reuse its key or edit it.")
        lines.append(
            fenced(f"- {one.path}{f' (key {one.key})' * bool(one.key)}: {one.text[:160]!r}" for one in note.similar)
        )
    data = {"outcome": note.outcome, "path": note.path, "version": note.version, "similar": note.similar}
    return _with_notices("\n".join(lines), note.notices), data


def recall(
    bound: Binding,
    question: Annotated[str, "In plain words, with any names, dates or identifiers."],
    limit: Annotated[int, "How many passages, up to 20."] = 5,
    kind: Annotated[str, "Only fact, preference, decision, lesson, episode or procedure."] = "",
    since: Annotated[str, "Only from this date on, as 2026-11-03."] = "",
    confirmed_only: Annotated[bool, "Leave out what nobody has checked."] = False,
) -> Answer:
    """Search long-term memory. Do this before you ask the user something that they may have told you already.
    If nothing is recorded, say so; do not guess from near misses. Where a hit has a verify hint, or is about
    something that changes, check the live fact before you act on it."""
    result = bound.memory.search(
        question, limit=max(1, min(limit, _MAX_HITS)), kind=kind, since=since or None, confirmed=confirmed_only or None
    )
    hits = result.hits[:2] if result.match == "none" else result.hits
    opening = {
        "none": "Nothing is recorded about this." + " These are near misses, and do not answer it:" * bool(hits),
        "weak": "A weak match; these may not answer it:",
        "strong": "",
    }[result.match]
    text = "\n".join(filter(None, [opening, fenced(map(describe, hits)) if hits else ""]))
    return _with_notices(text, result.notices), {"match": result.match, "confidence": result.confidence, "hits": hits}


def context(
    bound: Binding,
    task: Annotated[str, "What you are about to do. Leave it out for an overview."] = "",
    tokens: Annotated[int, "The budget, up to 4000."] = 1000,
) -> Answer:
    """Get the pinned notes and what matters most for a task. Call it at the start of a conversation or a new task."""
    result = bound.memory.context(task, tokens=max(100, min(tokens, 4000)))
    return _with_notices(result.text, result.notices), {"match": result.match, "left_out": result.left_out}


def remember(
    bound: Binding,
    text: Annotated[str, "One fact, in words that make sense without this conversation."],
    source: Source,
    confirmed: Annotated[bool, "True only if a person said or checked it. Your own inference is false."] = False,
    key: Annotated[str, "For what can change, such as home-city. A new value replaces the key's old one."] = "",
    kind: Annotated[str, "fact, preference, decision, lesson, episode or procedure."] = "",
    applies_to: Annotated[str, "Where it holds, if not everywhere."] = "",
    verify: Annotated[str, "How to check it live."] = "",
    expires: Annotated[str, "The date from which it no longer holds, as 2026-11-03."] = "",
    notebook: Annotated[str, "A shared notebook, only if the user wants others to know this."] = "",
) -> Answer:
    """Store one lasting fact, preference, decision or lesson. One fact to a call. Give a key to whatever can change,
    and reuse the keys that recall shows. Name the source, and mark an inference as unconfirmed. Never store a
    password, key or token; store where it is kept."""
    allowed = confirmed and bound.may_confirm()
    given: dict[str, Any] = {"key": key, "kind": kind, "applies_to": applies_to, "verify": verify, "expires": expires}
    fields: dict[str, Any] = {name: value for name, value in (given | {"notebook": notebook}).items() if value}
    note = bound.memory.remember(text, source=bound.source_of(source), confirmed=allowed, **fields)
    return _written(note, ["Stored as unconfirmed: here only people confirm."] * (confirmed and not allowed))


def read(
    bound: Binding,
    path: Path = "",
    key: Annotated[str, "In place of a path: the key whose current value you want."] = "",
    offset: Annotated[int, "Where to go on from, as the last page said."] = 0,
) -> Answer:
    """Read one whole note, by its path or its key."""
    if not (path or key):
        raise InvalidInput("give a path or a key; recall and list show them")
    if not (note := bound.memory.read(path) if path else bound.memory.get(key)):
        raise NotFound(f'nothing is recorded under the key "{key}"; try recall')
    text, offset = note.body if note.sealed else note.text, max(offset, 0)
    end = offset + PAGE
    if end < len(text):
        end = text.rfind("\n", offset + PAGE // 2, end) + 1 or end
    page = text[offset:end]
    lines = [f"{number}\t{line}" for number, line in enumerate(page.splitlines(), text.count("\n", 0, offset) + 1)]
    lines += [f"pending, unconfirmed: {one.text[:300]!r} (id {one.id})" for one in note.pending]
    more = f"\nMore follows; read again with offset={end}." * (end < len(text))
    data = {"path": note.path, "version": note.version, "text": page, "next_offset": end if more else None}
    return _with_notices(f"{note.path} (version {note.version})\n{fenced(lines)}{more}", note.notices), data


def edit(
    bound: Binding,
    path: Path,
    new: Annotated[str, "The text to put in."],
    source: Source,
    old: Annotated[str, "The exact text to replace. Leave it out to add a statement at the end."] = "",
    version: Version = "",
) -> Answer:
    """Change part of a note, or add a statement to it. What you write is unconfirmed until someone confirms it.
    To change a keyed fact, use remember with its key."""
    memory, source = bound.memory, bound.source_of(source)
    if not old:
        return _written(memory.append(path, new, source=source, expect=version or None))
    note = memory.read(path)
    if note.key and note.confirmed:
        raise InvalidInput(f'{note.path} is a confirmed value; call remember with key "{note.key}" to correct it')
    if old not in note.body and old in note.text:
        raise InvalidInput(f"that text is in the header of {note.path}, which this tool leaves alone; quote the body")
    return _written(memory.edit(path, old, new, source=source, expect=version or note.version))


def list_notes(
    bound: Binding,
    under: Annotated[str, "Only this folder."] = "",
    offset: Annotated[int, "Where to go on from, as the last page said."] = 0,
) -> Answer:
    """List notes with their keys. To find something, use recall instead."""
    notes, offset = bound.memory.list(under=under), max(offset, 0)
    page = [{"path": note.path, "key": note.key, "title": note.title[:80]} for note in notes[offset : offset + _LISTED]]
    lines = [f"- {one['path']}: {one['title']!r}" + f" (key {one['key']})" * bool(one["key"]) for one in page]
    end = offset + len(page)
    more = f"\n{len(notes) - end} more; list again with offset={end}." * (end < len(notes))
    text = fenced(lines) + more if page else "No notes there."
    return _with_notices(text, notes.notices), {
        "notes": page,
        "total": len(notes),
        "next_offset": end if more else None,
    }


def confirm(
    bound: Binding,
    evidence: Annotated[str, "The source that confirms it: who said so and where, or what you checked."],
    path: Path = "",
    line: Line = 0,
    pending_id: Annotated[str, "In place of a path: the pending correction to accept."] = "",
) -> Answer:
    """Mark a note as confirmed, or accept a pending correction. Only after a person said that it is right,
    or you checked it at its origin. Never confirm your own inference."""
    if not evidence.strip() or bool(path) == bool(pending_id):
        raise InvalidInput("name the source that confirms it as evidence, and give either a path or a pending_id")
    if not bound.may_confirm(path):
        raise AccessDenied("here only people confirm; tell the user that it waits for them in `notebook-memory review`")
    source = bound.source or evidence
    if pending_id:
        return _written(bound.memory.accept(pending_id, source=source))
    return _written(bound.memory.confirm(path, line=line or None, source=source))


def forget(
    bound: Binding,
    path: Path,
    line: Line = 0,
    version: Version = "",
    erase: Annotated[bool, "For good, history included. Only when the user asks for that."] = False,
) -> Answer:
    """Remove a note, or one statement of it, when it is wrong or the user wants it gone. A person can restore it."""
    if erase:
        report = bound.memory.forget(path, line=line or None, expect=version or None)
        return f"Erased for good. Out of reach: {'; '.join(report.out_of_reach[:6])}", {"path": path, "erased": True}
    gone = bound.memory.delete(path, line=line or None, expect=version or None)
    return f"Deleted from {gone.path}. It stays restorable for a time.", {"path": gone.path, "erased": False}


class Tool(NamedTuple):
    run: Callable[..., Answer]
    writes: bool = False
    destructive: bool = False


TOOLS = {
    "recall": Tool(recall),
    "context": Tool(context),
    "remember": Tool(remember, writes=True),
    "read": Tool(read),
    "edit": Tool(edit, writes=True, destructive=True),
    "list": Tool(list_notes),
    "confirm": Tool(confirm, writes=True),
    "forget": Tool(forget, writes=True, destructive=True),
}
