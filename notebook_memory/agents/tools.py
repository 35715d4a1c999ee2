"""The one table of tools. A tool's docstring is what the model reads, and its signature is the schema.

Rewording either changes how models behave. `arguments.py` says what a signature may hold.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from notebook_memory import changes
from notebook_memory.changes.filing import Deleted
from notebook_memory.errors import AccessDenied, InvalidInput, NotFound
from notebook_memory.index.words import words_of
from notebook_memory.memory import Memory
from notebook_memory.notes.document import Document
from notebook_memory.reading.view import View
from notebook_memory.recall.prompt import as_data, caveat, describe, fenced
from notebook_memory.recall.query import MAX_SEARCHED
from notebook_memory.results import Note

# A reply takes up room in the model's context, so each part of it has a limit.
_PAGE_CHARACTERS = 6000
_PAGE_NOTES = 50
_MAX_HITS = 20
_MAX_NOTICES = 3
_MAX_LOOKED_FOR = 3  # statements of a deleted note
_MAX_OUT_OF_REACH = 6
_MIN_TOKENS = 100
_MAX_TOKENS = 4000
_TITLE_CHARACTERS = 80
_SIMILAR_CHARACTERS = 160
_PENDING_CHARACTERS = 300
_ALL_PROJECTS = "*"

Path = Annotated[str, "A note's path, as recall or list shows it."]
Source = Annotated[str, "Where this came from: this conversation, a URL, a file or a person."]
Line = Annotated[int, "Only the statement on this line."]
Version = Annotated[str, "The version that you read; the call is refused if the note has changed since."]
Project = Annotated[str, 'Another project than the current one, or "*" for all projects.']
Under = Annotated[str, "Only this folder."]
Kind = Annotated[str, "Only fact, preference, decision, lesson, episode or procedure."]
Tags = Annotated[str, "Only notes with all of these tags, with commas."]
Since = Annotated[str, "Only from this date on, as 2026-11-03."]
Until = Annotated[str, "Only up to this date."]
ConfirmedOnly = Annotated[bool, "Leave out what nobody has checked."]
FromSource = Annotated[str, "Only from this source, such as one conversation."]
Where = Annotated[str, 'Only notes whose own fields pass this JSON: {"chat": "c1", "score": {"gte": 0.5}}.']
Offset = Annotated[int, "Where to go on from, as the last page said."]


class Answer(NamedTuple):
    """What a tool returns."""

    text: str  # for the model
    data: dict[str, Any]  # for programs


@dataclass(frozen=True)
class Binding:
    """What the host decides, and no argument can change."""

    memory: Memory
    source: str | None

    @property
    def searches_deeply(self) -> bool:
        """A model's own turn takes seconds, so its searches are deep unless the settings turn the transformers off."""
        return self.memory.mount.models().transformers.in_use

    def memory_in(self, project: str) -> Memory:
        """The memory for a tool's `project` argument. A project is a scope, so a model may name any."""
        if not project.strip():
            return self.memory
        return self.memory.in_project(None if project.strip() == _ALL_PROJECTS else project)

    def source_of(self, named: str) -> str:
        """The source to record: the host's, else the one that the model named. Raises InvalidInput with neither."""
        source = self.source or named.strip()
        if not source:
            raise InvalidInput("source is missing; say where this came from, such as the conversation or a URL")
        return source

    def view_for(self, *, notebook: str = "", path: str = "", pending_id: str = "") -> View:
        """The notebook that a call with one of these arguments writes to. With none it is the owner's own."""
        mount = self.memory.mount
        owner = self.memory.owner
        if pending_id:
            view, _ = changes.review.find_item(mount.views(owner), pending_id)
            return view
        if path:
            return mount.route(owner, path).view
        return mount.view(owner, notebook or None)

    def may_confirm(self, view: View) -> bool:
        """Whether the settings let an agent confirm in this notebook."""
        # A notebook's own settings can be stricter than the drive's, never looser.
        return view.settings.agents_may_confirm and self.memory.mount.settings().settings.agents_may_confirm


def _with_notices(text: str, notices: Sequence[str]) -> str:
    return "\n".join([text, *(f"Notice: {as_data(notice)}" for notice in notices[:_MAX_NOTICES])])


def _key_remark(key: str | None) -> str:
    return f" (key {key})" if key else ""


def _project_remark(note: Note) -> str:
    return f" (project {note.project})" if note.project else ""


def _written(note: Note, *remarks: str) -> Answer:
    """The answer of every tool that writes a note."""
    lines = [f"{note.outcome}: {note.path} (version {note.version}){as_data(_project_remark(note))}", *remarks]
    data = {"outcome": note.outcome, "path": note.path, "version": note.version, "similar": note.similar}
    data["project"] = note.project
    return Answer(_with_notices("\n".join(lines), note.notices), data)


def _may_replace(note: Note, text: str) -> list[str]:
    """The statements that a new fact may replace, and the call for each. The calls are ours, so not in the fence."""
    if not note.similar or note.outcome == "pending":
        return []
    by = changes.targets.name_of_fact(note, text)
    quotes, calls = [], []
    for number, one in enumerate(note.similar, 1):
        old = f"{one.path}:{one.line}" if one.line else one.path
        quotes.append(f"{number}. {old}{_key_remark(one.key)}: {one.text[:_SIMILAR_CHARACTERS]!r}")
        calls.append(f"{number}. {changes.targets.supersede_call(old, by, one.version)}")
    advice = "For each that is no longer true, make its call now. Leave any that still holds beside the new fact."
    return ["This may replace what was stored earlier:", fenced(quotes), advice, *calls]


def _replaced_remark(note: Note) -> str:
    if not note.outdated:
        return ""
    return f" (replaced by {note.replaced_by})" if note.replaced_by else " (replaced)"


def _json_object(text: str, name: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text.strip() or "null")
    except (ValueError, RecursionError):
        value = text
    if not isinstance(value, dict | None):
        raise InvalidInput(f'{name} must be a JSON object, such as {{"ticket": "T-12"}}; send it again')
    return value


def _filters(
    kind: str, tags: str, since: str, until: str, under: str, source: str, where: str, *, confirmed_only: bool
) -> dict[str, Any]:
    """The arguments that `search`, `context` and `list` share. A model gives an empty text for what it leaves out."""
    return {
        "kind": kind,
        "tags": tags,
        "since": since or None,
        "until": until or None,
        "under": under,
        "source": source.strip() or None,
        "where": _json_object(where, "where"),
        "confirmed": confirmed_only or None,
    }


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
    result = bound.memory_in(project).search(
        question,
        limit=max(1, min(limit, _MAX_HITS)),
        as_of=as_of or None,
        outdated=outdated,
        deep=bound.searches_deeply,
        trim=True,
        **_filters(kind, tags, since, until, under, from_source, where, confirmed_only=confirmed_only),
    )
    hits = result.hits
    lines = [caveat(result.match, has_hits=bool(hits)), fenced(map(describe, hits)) if hits else None]
    data = {"match": result.match, "confidence": result.confidence, "hits": hits}
    return Answer(_with_notices("\n".join(filter(None, lines)), result.notices), data)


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
    filters = _filters(kind, tags, since, until, under, from_source, where, confirmed_only=confirmed_only)
    result = bound.memory_in(project).context(task, tokens=budget, deep=bound.searches_deeply, **filters)
    data = {"match": result.match, "left_out": result.left_out}
    return Answer(_with_notices(result.text, result.notices), data)


def remember(
    bound: Binding,
    *,
    text: Annotated[str, "One fact, in words that make sense without this conversation."],
    source: Source,
    confirmed: Annotated[bool, "True only if a person said or checked it. Your own inference is false."] = False,
    key: Annotated[str, "For what can change, such as home-city. A new value replaces the key's old one."] = "",
    kind: Annotated[str, "fact, preference, decision, lesson, episode or procedure."] = "",
    applies_to: Annotated[str, "Where it holds, if not everywhere."] = "",
    verify: Annotated[str, "How to check it live."] = "",
    expires: Annotated[str, "The date from which it no longer holds, as 2026-11-03."] = "",
    notebook: Annotated[str, "A shared notebook, only if the user wants others to know this."] = "",
    replaces: Annotated[str, "The path or path:line of a stored fact that this one makes untrue."] = "",
    everywhere: Annotated[bool, "True if it holds in every project, as a fact about the user does."] = False,
    project: Annotated[str, "The project that it holds in, if that is not the current one."] = "",
    pinned: Annotated[bool, "Show it at the start of every conversation. Only for what must never be missed."] = False,
    tags: Annotated[str, "Words to filter by later, with commas."] = "",
    fields: Annotated[str, 'Own fields to filter by later, as JSON: {"ticket": "T-12"}.'] = "",
) -> Answer:
    """Store one lasting fact, preference, decision or lesson. One fact to a call. Give a key to whatever can change,
    and reuse the keys that recall shows. If it makes a stored fact untrue, name that as replaces. If the reply lists
    facts that it may replace, make the supersede call shown for each that is no longer true. Name the source, and mark
    an inference as unconfirmed. Never store a password, key or token; store where it is kept. In a project, a fact is
    for that project alone unless you set everywhere."""
    if everywhere and project.strip() not in ("", _ALL_PROJECTS):
        raise InvalidInput("give either everywhere or a project")
    counts_as_confirmed = confirmed and bound.may_confirm(bound.view_for(notebook=notebook))
    note = bound.memory.remember(
        text,
        source=bound.source_of(source),
        confirmed=counts_as_confirmed,
        key=key or None,
        kind=kind or None,
        applies_to=applies_to or None,
        verify=verify or None,
        expires=expires or None,
        notebook=notebook or None,
        replaces=replaces or None,
        project=None if everywhere else bound.memory_in(project).project,
        pinned=pinned or None,
        tags=tags or None,
        fields=_json_object(fields, "fields"),
    )
    remarks = _may_replace(note, text)
    if confirmed and not counts_as_confirmed:
        remarks.insert(0, "Stored as unconfirmed: here only people confirm.")
    return _written(note, *remarks)


def supersede(
    bound: Binding,
    *,
    old: Annotated[str, "The fact that is no longer true: its path, or path:line for one statement of a note."],
    by: Annotated[str, "The stored fact that is true instead: its path or path:line."],
    version: Version = "",
) -> Answer:
    """Say that a stored fact is no longer true because a newer one has taken its place, so that recall gives the newer
    one. Use it when remember offers the call, or recall shows both an outdated fact and its update. Not for facts that
    both hold, such as a second hobby, or those about another person or project. Nothing is deleted."""
    return _written(bound.memory.supersede(old, by=by, source=bound.source, expect=version or None))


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
    shown = f"{note.path} (version {note.version}){as_data(_replaced_remark(note))}\n{fenced(lines)}"
    next_offset = None
    if end < len(text):
        next_offset = end
        shown += f"\nMore follows; read again with offset={end}."
    data = {"path": note.path, "version": note.version, "text": page, "next_offset": next_offset}
    data |= {"outdated": note.outdated, "replaced_by": note.replaced_by}
    return Answer(_with_notices(shown, note.notices), data)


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


def edit(
    bound: Binding,
    *,
    path: Path,
    new: Annotated[str, "The text to put in. Empty with fields."],
    source: Source,
    old: Annotated[str, "The exact text to replace. Leave it out to add a statement at the end."] = "",
    version: Version = "",
    fields: Annotated[str, 'In place of text: properties as JSON, {"tags": ["a"], "due": null}. Null removes.'] = "",
    confirmed: Annotated[bool, "With fields: true only if a person asked for this change."] = False,
) -> Answer:
    """Change part of a note, add a statement to it, or set its properties. Text that you write is unconfirmed until
    someone confirms it. When a fact has changed, use remember instead, with its key or with replaces."""
    memory = bound.memory
    source = bound.source_of(source)
    properties = _json_object(fields, "fields")
    if properties and not (old or new):
        return _set_properties(bound, path, properties, source=source, confirmed=confirmed, expect=version or None)
    if properties:
        raise InvalidInput("with fields, leave old and new empty; change the text in a call of its own")
    if not old:
        return _written(memory.append(path, new, source=source, expect=version or None))
    note = memory.read(path)
    if note.key and note.confirmed:
        raise InvalidInput(f'{note.path} is a confirmed value; call remember with key "{note.key}" to correct it')
    if old not in note.body and old in note.text:
        raise InvalidInput(f"that text is in the header of {note.path}, so set it with fields, or quote the body")
    return _written(memory.edit(path, old, new, source=source, expect=version or note.version))


def _set_properties(
    bound: Binding, path: str, properties: dict[str, Any], *, source: str, confirmed: bool, expect: str | None
) -> Answer:
    may_confirm = bound.may_confirm(bound.view_for(path=path))
    if confirmed and not may_confirm and Document(bound.memory.read(path).text.encode()).has_confirmed:
        raise AccessDenied(f"{path} is confirmed, and here only people confirm; ask the user to change its properties")
    counts_as_confirmed = confirmed and may_confirm
    return _written(
        bound.memory.edit(path, fields=properties, source=source, confirmed=counts_as_confirmed, expect=expect)
    )


def pin(bound: Binding, *, path: Path, pinned: Annotated[bool, "False takes the pin off."] = True) -> Answer:
    """Pin a stored note, so that it is shown at the start of every conversation in which it holds. Pin only the few
    that must never be missed, or that the user asks for."""
    return _written(bound.memory.pin(path, pinned=pinned))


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
    filters = _filters(kind, tags, since, until, under, from_source, where, confirmed_only=confirmed_only)
    notes = bound.memory_in(project).list(limit=start + _PAGE_NOTES, **filters)
    total = len(notes) + notes.remaining
    page, lines = [], []
    for note in notes[start : start + _PAGE_NOTES]:
        title = note.title[:_TITLE_CHARACTERS]
        replacement = {"outdated": note.outdated, "replaced_by": note.replaced_by} if note.outdated else {}
        of_project = {"project": note.project} if note.project else {}
        page.append({"path": note.path, "key": note.key, "title": title, **replacement, **of_project})
        lines.append(f"- {note.path}: {title!r}{_key_remark(note.key)}{_project_remark(note)}{_replaced_remark(note)}")
    end = start + len(page)

    shown = fenced(lines) if page else "No notes there."
    next_offset = None
    if end < total:
        next_offset = end
        shown += f"\n{total - end} more; list again with offset={end}."
    data = {"notes": page, "total": total, "next_offset": next_offset}
    return Answer(_with_notices(shown, notes.notices), data)


def confirm(
    bound: Binding,
    *,
    evidence: Annotated[str, "The source that confirms it: who said so and where, or what you checked."],
    path: Path = "",
    line: Line = 0,
    pending_id: Annotated[str, "In place of a path: the pending correction or replacement to accept."] = "",
) -> Answer:
    """Mark a note as confirmed, or accept what waits in review. Only after a person said that it is right,
    or you checked it at its origin. Never confirm your own inference."""
    names_one_target = bool(path) != bool(pending_id)
    if not evidence.strip() or not names_one_target:
        raise InvalidInput("name the source that confirms it as evidence, and give either a path or a pending_id")
    if not bound.may_confirm(bound.view_for(path=path, pending_id=pending_id)):
        raise AccessDenied("here only people confirm; tell the user that it waits for them in `notebook-memory review`")
    source = bound.source or evidence
    if pending_id:
        return _written(bound.memory.accept(pending_id, source=source))
    return _written(bound.memory.confirm(path, line=line or None, source=source))


def forget(
    bound: Binding,
    *,
    path: Path,
    line: Line = 0,
    version: Version = "",
    erase: Annotated[bool, "For good, history included. Only when the user asks for that."] = False,
) -> Answer:
    """Remove a note, or one statement of it, when it is wrong or the user wants it gone. A person can restore it."""
    # `Toolbox` refuses `erase` unless the host allows it.
    if erase:
        report = bound.memory.forget(path, line=line or None, expect=version or None)
        out_of_reach = "; ".join(report.out_of_reach[:_MAX_OUT_OF_REACH])
        return Answer(f"Erased for good. Out of reach: {out_of_reach}", {"path": path, "erased": True})
    gone = bound.memory.delete(path, line=line or None, expect=version or None)
    notices = [*_still_said(bound.memory, gone), *gone.notices]
    text = _with_notices(f"Deleted from {gone.path}. It stays restorable for a time.", notices)
    return Answer(text, {"path": gone.path, "erased": False})


def _still_said(memory: Memory, gone: Deleted) -> list[str]:
    """A captured conversation often quotes a fact, and would bring it back."""
    document = Document(memory.read(gone.path, version=gone.version).text.encode())
    blocks = [block for block in document.statements if gone.line is None or block.line <= gone.line <= block.end_line]
    places = []
    for block in blocks[:_MAX_LOOKED_FOR]:
        words = " ".join(words_of(block.text))
        hits = memory.search(block.text[:MAX_SEARCHED]).hits if words.count(" ") else []
        places += [f"{hit.path}:{hit.line}" for hit in hits if words in " ".join(words_of(hit.text))]
    return (
        [f"the same is still said at {', '.join(places)}; to remove that too, forget it by its line"] if places else []
    )


class Tool(NamedTuple):
    """One row of the table: a tool's function, and what calling it can do."""

    run: Callable[..., Answer]
    writes: bool = False  # it is left out in read-only mode
    destructive: bool = False  # MCP clients are told, so that they can ask the user first


TOOLS = {
    "recall": Tool(recall),
    "context": Tool(context),
    "remember": Tool(remember, writes=True),
    "supersede": Tool(supersede, writes=True),
    "read": Tool(read),
    "edit": Tool(edit, writes=True, destructive=True),
    "pin": Tool(pin, writes=True),
    "list": Tool(list_notes),
    "confirm": Tool(confirm, writes=True),
    "forget": Tool(forget, writes=True, destructive=True),
}
