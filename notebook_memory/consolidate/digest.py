"""The digest in `MEMORY.md`: pinned notes and topics, for an agent that reads one file first."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from notebook_memory.access import may_see
from notebook_memory.consolidate.steps import SOURCE, Step
from notebook_memory.notes.digest import DIGEST_PATH, digest_blocks, link_to, with_digest
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import compose
from notebook_memory.notes.names import generated_words
from notebook_memory.reading.view import Loaded, View
from notebook_memory.store.swaps import Change

MAX_LINES = 200
_MAX_ENTRIES = MAX_LINES - 12  # the rest is for the markers, the headings and the first and last sentence
_MAX_LABEL_LENGTH = 160
_MARKDOWN_IN_LABEL = re.compile(r"([\\\[\]<`])")


class Listed(NamedTuple):
    """One note's entry in the digest. Entries sort by their fields, so pinned notes come before topics."""

    is_topic: bool
    order: float  # lowest for the most important pinned note, and for the latest topic
    line: str


def listing(view: View, loaded: Loaded) -> Listed | None:
    """Return the entry for a pinned note or a topic, or None. Only what every reader may see is listed."""
    path, document, file_time = loaded
    fields = document.fields
    if not (fields.pinned or fields.merged_from):
        return None
    if view.expired(loaded) or document.replaced_by(None) or not may_see(fields.owners, view.owner, view.owner):
        return None

    state = "" if fields.confirmed else "unconfirmed: "
    line = f"- {state}[{_label(path, document)}]{link_to(path)}"
    if fields.project:
        line += f" (project {_escaped(fields.project)})"
    if fields.pinned:
        return Listed(is_topic=False, order=-fields.importance, line=line)
    return Listed(is_topic=True, order=-document.last_stated(file_time).timestamp(), line=line)


def _label(path: str, document: Document) -> str:
    """The text of a note's link: one short line, with its Markdown escaped."""
    fields = document.fields
    label = document.title(path)
    is_untitled = bool(generated_words(path)) and not fields.title
    holding = [block for block in document.statements if not document.replaced_by(block)]
    if fields.pinned and is_untitled and holding:
        label = document.shown_text(holding[0], path)
    return _escaped(label)


def _escaped(label: str) -> str:
    label = " ".join(label.split())
    if len(label) > _MAX_LABEL_LENGTH:
        label = label[: _MAX_LABEL_LENGTH - 1] + "…"
    return _MARKDOWN_IN_LABEL.sub(r"\\\1", label)


def digest_lines(listed: Iterable[Listed]) -> list[str]:
    """Return the lines between the digest's markers. The last one says what is left out."""
    entries = sorted(listed)
    shown = entries[:_MAX_ENTRIES]
    not_shown = len(entries) - len(shown)
    left_out = f"{not_shown} more pinned notes or topics, and all" if not_shown else "All"
    return [
        "Written by the nightly pass, which replaces whatever is between these two markers.",
        *_section("Pinned", [entry.line for entry in shown if not entry.is_topic]),
        *_section("Topics", [entry.line for entry in shown if entry.is_topic]),
        "",
        f"{left_out} other notes are left out here; `notebook-memory search` finds them.",
    ]


def _section(heading: str, lines: list[str]) -> list[str]:
    return ["", f"## {heading}", "", *lines] if lines else []


def digest_step(view: View, listed: dict[str, Listed], done: Iterable[Change]) -> Step | None:
    """Return the step that makes the digest what it should be once `done` is on disk, or None if none is needed.

    `listed` holds the entries of the notes as they were before `done`, by path.
    """
    if view.role == "guest" or not view.settings.digest:
        return None
    entries = _entries_after(view, listed, done)
    old = next(view.readable([DIGEST_PATH]), None)
    change = _revised_digest(old.document, entries) if old else _first_digest(view, entries)
    return Step("digest", [change]) if change else None


def _entries_after(view: View, listed: dict[str, Listed], done: Iterable[Change]) -> Collection[Listed]:
    by_path = dict(listed)
    for change in done:
        if not change.data:
            continue
        entry = listing(view, Loaded(change.path, Document(change.data), view.now))
        if entry:
            by_path[change.path] = entry
    return by_path.values()


def _first_digest(view: View, entries: Collection[Listed]) -> Change | None:
    if not entries:
        return None
    # A file may be there although the view cannot load it.
    if view.notebook.bytes_at(DIGEST_PATH) is not None or view.left_out_because(DIGEST_PATH):
        return None
    header = compose({"owner": view.owner, "source": SOURCE, "confirmed": False, "updated": view.now}, "")
    text = with_digest(Document(header.encode()), digest_lines(entries))
    return Change(DIGEST_PATH, before=None, data=text.encode())


def _revised_digest(old: Document, entries: Collection[Listed]) -> Change | None:
    if old.fields.sealed:
        return None
    if not entries and not digest_blocks(old):
        return None
    data = old.revised(with_digest(old, digest_lines(entries)))
    if data == old.data:
        return None
    return Change(DIGEST_PATH, before=old.version, data=data)
