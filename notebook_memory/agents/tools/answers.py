"""What a tool returns, and the wording that several tools share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from notebook_memory.recall.prompt import as_data
from notebook_memory.results import Note

_MAX_NOTICES = 3


class Answer(NamedTuple):
    """What a tool returns."""

    text: str  # for the model
    data: dict[str, Any]  # for programs


def with_notices(text: str, notices: Sequence[str]) -> str:
    """The text, and below it a line for each of the first notices."""
    return "\n".join([text, *(f"Notice: {as_data(notice)}" for notice in notices[:_MAX_NOTICES])])


def key_remark(key: str | None) -> str:
    """What follows a note's name if it has a key."""
    return f" (key {key})" if key else ""


def project_remark(note: Note) -> str:
    """What follows a note's name if it has a project."""
    return f" (project {note.project})" if note.project else ""


def replaced_remark(note: Note) -> str:
    """What follows a note's name if it was replaced."""
    if not note.outdated:
        return ""
    return f" (replaced by {note.replaced_by})" if note.replaced_by else " (replaced)"


def written(note: Note, *remarks: str) -> Answer:
    """The answer of every tool that writes a note."""
    lines = [f"{note.outcome}: {note.path} (version {note.version}){as_data(project_remark(note))}", *remarks]
    data = {
        "outcome": note.outcome,
        "path": note.path,
        "version": note.version,
        "similar": note.similar,
        "project": note.project,
    }
    return Answer(with_notices("\n".join(lines), note.notices), data)
