"""Mend what points at a note after a forget, since a name that was made from forgotten text gives that text away.

Names stand in `merged_from`, in the digest, in the files in review, and in the reports of runs. For the names
of the statements that replaced others, see `relinking.py`.
"""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass, field

from notebook_memory.changes.conflicts import REPLACEMENT, kind_of
from notebook_memory.notes.digest import without_links_to
from notebook_memory.notes.document import Document, version_of
from notebook_memory.notes.header import Value, set_fields
from notebook_memory.notes.names import generated_words
from notebook_memory.store.files import names_in
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.paths import STATE
from notebook_memory.store.swaps import Change

_HASH_LENGTH = 16  # hex digits, both of a version and of a fingerprint
_NO_NOTE = "forgotten"  # stands in a proposal or a report for a note that is gone
_REPORT_LINE = re.compile(r"(?P<indent> *)- (?P<verb>\w+) `(?P<path>.+)`.*")


@dataclass
class Successors:
    """What has become of the notes and versions that a forget touched.

    Attributes:
        paths: For each such note, the path that it has afterwards. That may be the same; None means that it is gone.
        versions: For each such "path@version", the version that stands in its place, or None if it is gone.
    """

    paths: dict[str, str | None] = field(default_factory=dict)
    versions: dict[str, str | None] = field(default_factory=dict)

    def of_origin(self, origin: str) -> str | None:
        """Return a "path@version" as it must read afterwards, or None if it must go."""
        path, _, version = origin.rpartition("@")
        if origin in self.paths or not path:  # a person may have typed a path alone
            return self.paths.get(origin, origin)
        new_path = self.paths.get(path, path)
        new_version = self.versions.get(origin, version)
        return f"{new_path}@{new_version}" if new_path and new_version else None


def without_references(document: Document, successors: Successors, gives_away: Callable[[str], bool]) -> bytes:
    """Return a note's bytes with its `merged_from` and `replaces` mended, and no touched note in its digest.

    `gives_away` tests the words of an origin's name, for where history no longer has that note.
    """
    fields = document.fields
    text = without_links_to(document, successors.paths)
    header: dict[str, Value] = {}
    mended = [successors.of_origin(origin) for origin in fields.merged_from]
    origins = [origin for origin in mended if origin and not gives_away(_words_of(origin))]
    if tuple(origins) != fields.merged_from:
        header["merged_from"] = origins or None
    if fields.replaces and successors.of_origin(fields.replaces) != fields.replaces:
        header["replaces"] = successors.of_origin(fields.replaces) or _NO_NOTE
    text = set_fields(text, header, at_any_cost=True)
    return document.data if text == document.text else document.revised(text)


def _words_of(origin: str) -> str:
    return " ".join(generated_words(origin.rpartition("@")[0]) or ())


def points_at_trace(item: Document, successors: Successors, marks: Container[str]) -> bool:
    """Tell whether a conflict names a touched note, or has one of these marks of forgotten statements.

    A conflict points with "path#mark", and a dismissal with the mark alone. No pass would raise a writer's claim
    again, so that outlasts a change to the rest of its notes.
    """
    is_claim = kind_of(item) == REPLACEMENT
    for line in item.lines:
        pointer = line.strip().removeprefix("- ").strip('"')
        mark = pointer[-_HASH_LENGTH:]
        path = pointer[: -_HASH_LENGTH - 1]
        is_touched = successors.paths.get(path, path) != path if is_claim else path in successors.paths
        if mark in marks or is_touched:
            return True
    return False


def cleaned_run_reports(notebook: Notebook, successors: Successors) -> list[Change]:
    """Return the changes with which the reports of past runs name no forgotten note, and others by their new paths."""
    changes = []
    for name in names_in(notebook.state("runs")):
        path = f"{STATE}/runs/{name}"
        data = notebook.bytes_at(path) if name.endswith(".md") else None
        if not data:
            continue
        text = data.decode(errors="replace")
        steps = re.split(r"(?m)^(?=- )", text)
        cleaned = "".join(_cleaned_step(step, successors) for step in steps)
        if cleaned != text:
            changes.append(Change(path, version_of(data), cleaned.encode()))
    return changes


def _cleaned_step(step: str, successors: Successors) -> str:
    """A step is one line, with a line under it for each note that went into it. It stays while any of them does."""
    first, *under = step.splitlines(keepends=True) or [""]
    kept = [line for line in (_renamed(line, successors) for line in under) if line is not None]
    head = _renamed(first, successors)
    if head is None and kept and first.startswith("- merge "):
        head = f"- merge into a {_NO_NOTE} topic\n"
    return "" if head is None else head + "".join(kept)


def _renamed(line: str, successors: Successors) -> str | None:
    match = _REPORT_LINE.match(line)
    if match is None:
        return line
    new_path = successors.paths.get(match["path"], match["path"])
    return line[: match.start("path")] + new_path + line[match.end("path") :] if new_path else None
