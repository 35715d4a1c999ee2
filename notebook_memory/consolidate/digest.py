"""The digest in `MEMORY.md`: pinned notes and topics, for an agent that reads one file first."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from notebook_memory.access import may_see
from notebook_memory.notes.digest import link_to
from notebook_memory.notes.names import generated_words
from notebook_memory.reading.view import Loaded, View

MAX_LINES = 200


class Listed(NamedTuple):
    is_topic: bool
    rank: float
    line: str


def listing(view: View, loaded: Loaded) -> Listed | None:
    """Only what every reader of the notebook may see."""
    path, document, file_time = loaded
    fields = document.fields
    if (
        not (fields.pinned or fields.merged_from)
        or view.expired(loaded)
        or not may_see(fields.owners, view.owner, view.owner)
    ):
        return None
    label = document.title(path)
    if fields.pinned and generated_words(path) and not fields.title and document.statements:
        label = document.statements[0].text
    label = " ".join(label.split())
    label = re.sub(r"([\\\[\]<`])", r"\\\1", label if len(label) <= 160 else label[:159] + "…")
    state = "" if fields.confirmed else "unconfirmed: "
    rank = fields.importance if fields.pinned else document.last_stated(file_time).timestamp()
    return Listed(not fields.pinned, -rank, f"- {state}[{label}]{link_to(path)}")


def digest_lines(listed: Iterable[Listed]) -> list[str]:
    entries = sorted(listed)
    shown = entries[: MAX_LINES - 12]
    lines = ["Written by the nightly pass, which replaces whatever is between these two markers."]
    for heading, is_topic in (("Pinned", False), ("Topics", True)):
        if section := [entry.line for entry in shown if entry.is_topic == is_topic]:
            lines += ["", f"## {heading}", "", *section]
    left_out = (
        f"{len(entries) - len(shown)} more pinned notes or topics, and all" if len(shown) < len(entries) else "All"
    )
    return [*lines, "", f"{left_out} other notes are left out here; `notebook-memory search` finds them."]
