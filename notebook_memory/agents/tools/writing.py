"""The tools that store a fact, or change a note."""

from typing import Annotated, Any

from notebook_memory import changes
from notebook_memory.agents.tools.answers import Answer, key_remark, written
from notebook_memory.agents.tools.binding import ALL_PROJECTS, Binding
from notebook_memory.agents.tools.parameters import Line, Path, Source, Version, json_object
from notebook_memory.errors import AccessDenied, InvalidInput
from notebook_memory.notes.document import Document
from notebook_memory.recall.prompt import fenced
from notebook_memory.results import Note

_SIMILAR_CHARACTERS = 160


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
    if everywhere and project.strip() not in ("", ALL_PROJECTS):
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
        fields=json_object(fields, "fields"),
    )
    remarks = _may_replace(note, text)
    if confirmed and not counts_as_confirmed:
        remarks.insert(0, "Stored as unconfirmed: here only people confirm.")
    return written(note, *remarks)


def _may_replace(note: Note, text: str) -> list[str]:
    """The statements that a new fact may replace, and the call for each. The calls are ours, so not in the fence."""
    if not note.similar or note.outcome == "pending":
        return []
    by = changes.targets.name_of_fact(note, text)
    quotes, calls = [], []
    for number, one in enumerate(note.similar, 1):
        old = f"{one.path}:{one.line}" if one.line else one.path
        quotes.append(f"{number}. {old}{key_remark(one.key)}: {one.text[:_SIMILAR_CHARACTERS]!r}")
        calls.append(f"{number}. {changes.targets.supersede_call(old, by, one.version)}")
    advice = "For each that is no longer true, make its call now. Leave any that still holds beside the new fact."
    return ["This may replace what was stored earlier:", fenced(quotes), advice, *calls]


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
    return written(bound.memory.supersede(old, by=by, source=bound.source, expect=version or None))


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
    properties = json_object(fields, "fields")
    if properties and not (old or new):
        return _set_properties(bound, path, properties, source=source, confirmed=confirmed, expect=version or None)
    if properties:
        raise InvalidInput("with fields, leave old and new empty; change the text in a call of its own")
    if not old:
        return written(memory.append(path, new, source=source, expect=version or None))
    note = memory.read(path)
    if note.key and note.confirmed:
        raise InvalidInput(f'{note.path} is a confirmed value; call remember with key "{note.key}" to correct it')
    if old not in note.body and old in note.text:
        raise InvalidInput(f"that text is in the header of {note.path}, so set it with fields, or quote the body")
    return written(memory.edit(path, old, new, source=source, expect=version or note.version))


def _set_properties(
    bound: Binding, path: str, properties: dict[str, Any], *, source: str, confirmed: bool, expect: str | None
) -> Answer:
    may_confirm = bound.may_confirm(bound.view_for(path=path))
    if confirmed and not may_confirm and Document(bound.memory.read(path).text.encode()).has_confirmed:
        raise AccessDenied(f"{path} is confirmed, and here only people confirm; ask the user to change its properties")
    counts_as_confirmed = confirmed and may_confirm
    return written(
        bound.memory.edit(path, fields=properties, source=source, confirmed=counts_as_confirmed, expect=expect)
    )


def pin(bound: Binding, *, path: Path, pinned: Annotated[bool, "False takes the pin off."] = True) -> Answer:
    """Pin a stored note, so that it is shown at the start of every conversation in which it holds. Pin only the few
    that must never be missed, or that the user asks for."""
    return written(bound.memory.pin(path, pinned=pinned))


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
        return written(bound.memory.accept(pending_id, source=source))
    return written(bound.memory.confirm(path, line=line or None, source=source))
