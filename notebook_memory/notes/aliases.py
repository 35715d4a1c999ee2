"""A note's other names, from the property that Obsidian keeps them in."""

from collections.abc import Mapping
from typing import Any

FIELDS = ("aliases", "alias")  # the second is Obsidian's older name
_MAX_ALIASES = 200
_MAX_LENGTH = 300


def aliases_in(own_values: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the aliases among a header's own fields. They are a list, or one text with commas."""
    aliases: list[str] = []
    for name, value in own_values.items():
        if name.strip().lower() in FIELDS:
            aliases += _texts(value.split(",") if isinstance(value, str) else value)
    named = (alias for alias in aliases if alias and len(alias) <= _MAX_LENGTH and "{{" not in alias)
    return tuple(dict.fromkeys(named))[:_MAX_ALIASES]


def names_in(own_values: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the aliases, and the `name` by which Claude Code's memories link to each other."""
    is_claude_memory = "description" in own_values and ("type" in own_values or "metadata" in own_values)
    name = own_values.get("name") if is_claude_memory else None
    aliases = aliases_in(own_values) if own_values else ()
    return (*aliases, name) if isinstance(name, str) and 0 < len(name) <= _MAX_LENGTH else aliases


def _texts(value: Any) -> list[str]:
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    if value is None or isinstance(value, dict | bool):
        return []
    return [" ".join(str(value).split()).removeprefix("[[").removesuffix("]]")]
