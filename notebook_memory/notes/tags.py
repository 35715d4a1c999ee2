"""Tags as Obsidian reads them: `#garden` in the text as well as in the header, and `garden/veg` within `garden`."""

import re
from collections.abc import Iterable
from contextlib import suppress

from notebook_memory.notes import field_values
from notebook_memory.notes.comments import without_code
from notebook_memory.notes.fields import folded
from notebook_memory.notes.header import Header

# After a space, anything but spaces and punctuation, so that every script and emoji count. "_", "-" and "/" belong.
_PUNCTUATION = r"\x00-,.:-@\[-^`{-\x9f\u2000-\u200c\u200e-\u206f\u3000-\u3004\u3008-\u303f，：；！？（）"
_INLINE = rf"(?<!\S)#([^\s{_PUNCTUATION}]+)"
_MAX_LENGTH = 200
_MAX_DEPTH = 20


def inline_tags(text: str) -> list[str]:
    """Return the tags in a block's text, without their "#". A number is none, and code holds none."""
    if "#" not in text:
        return []
    found = (tag.strip("/") for tag in re.findall(_INLINE, without_code(text)))
    return [tag for tag in found if tag.strip("-_") and not tag.isdigit() and len(tag) <= _MAX_LENGTH]


def tags_in_older_field(header: Header) -> tuple[str, ...]:
    """Return those in `tag`, which is Obsidian's older name for `tags`. Here it is a field of one's own."""
    for field in header.fields:
        if field.name == "tag" and field.value:
            with suppress(ValueError):
                return field_values.tags(field.value)
    return ()


def each_once(tags: Iterable[str]) -> tuple[str, ...]:
    """Return the tags in their order, each in its first spelling."""
    spellings: dict[str, str] = {}
    for tag in tags:
        spellings.setdefault(folded(tag), tag)
    return tuple(spellings.values())


def answering_to(tags: Iterable[str]) -> set[str]:
    """Return all that a filter finds these tags by: for "Garden/veg", that is "garden" and "garden/veg"."""
    names: set[str] = set()
    for tag in map(folded, tags):
        parts = tag.split("/", _MAX_DEPTH)
        names.update("/".join(parts[:depth]) for depth in range(1, len(parts) + 1))
    return names
