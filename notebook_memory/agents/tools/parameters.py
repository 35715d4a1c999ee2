"""The parameters that several tools take, with the words that the model reads."""

import json
from typing import Annotated, Any

from notebook_memory.errors import InvalidInput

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


def json_object(text: str, name: str) -> dict[str, Any] | None:
    """Read an argument that holds JSON. An empty one gives None, and anything but an object raises InvalidInput."""
    try:
        value = json.loads(text.strip() or "null")
    except (ValueError, RecursionError):
        value = text
    if not isinstance(value, dict | None):
        raise InvalidInput(f'{name} must be a JSON object, such as {{"ticket": "T-12"}}; send it again')
    return value
