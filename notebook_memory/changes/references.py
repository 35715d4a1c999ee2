"""Mend what points at a note after a forget, since a name that was made from forgotten text gives that text away.

Names stand in `merged_from`, in the digest, in the files in review, and in the reports of runs.
"""

from collections.abc import Container
from dataclasses import dataclass, field

from notebook_memory.notes.digest import without_links_to
from notebook_memory.notes.document import Document, version_of
from notebook_memory.notes.header import set_fields
from notebook_memory.store.files import names_in
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.paths import STATE
from notebook_memory.store.swaps import Change

_HASH_LENGTH = 16  # hex digits, both of a version and of a fingerprint


@dataclass
class Successors:
    """What has become of the notes and versions that a forget touched.

    Attributes:
        paths: For each such note, the path that it has afterwards. That may be the same; None means that it is gone.
        versions: For each such "path@version", the version that stands in its place, or None if it is gone.
    """

    paths: dict[str, str | None] = field(default_factory=dict)
    versions: dict[str, str | None] = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        """Whether the forget has touched nothing so far."""
        return not self.paths and not self.versions

    def of_origin(self, origin: str) -> str | None:
        """Return an item of `merged_from` as it must read afterwards, or None if it must go."""
        path, _, version = origin.rpartition("@")
        new_path = self.paths.get(path, path)
        if not new_path:
            return None
        if origin in self.paths:  # the "@" is part of a path, and no version follows
            return self.paths[origin]
        if not version:
            return origin
        new_version = self.versions.get(origin, version)
        return f"{new_path}@{new_version}" if new_version else None


def without_references(document: Document, successors: Successors) -> bytes:
    """Return a note's bytes with its `merged_from` mended, and with no line in its digest about a touched note."""
    text = without_links_to(document, successors.paths)
    mended = [successors.of_origin(origin) for origin in document.fields.merged_from]
    origins = [origin for origin in mended if origin]
    if tuple(origins) != document.fields.merged_from:
        text = set_fields(text, {"merged_from": origins or None})
    return document.data if text == document.text else document.revised(text)


def points_at_trace(item: Document, successors: Successors, marks: Container[str]) -> bool:
    """Tell whether a file in review names a touched note, or has one of these marks of forgotten statements.

    A proposal points with "path@version", a conflict with "path#mark", and a dismissal with the mark alone.
    """
    for line in [item.fields.replaces or "", *item.lines]:
        pointer = line.strip().removeprefix("- ").strip('"')
        mark = pointer[-_HASH_LENGTH:]
        path = pointer[: -_HASH_LENGTH - 1]
        if mark in marks or path in successors.paths:
            return True
    return False


def cleaned_run_reports(notebook: Notebook, successors: Successors) -> list[Change]:
    """Return the changes that take every line about a touched note out of the reports of past runs."""
    touched = successors.paths.keys() | successors.versions.keys()
    changes = []
    for name in names_in(notebook.state("runs")):
        path = f"{STATE}/runs/{name}"
        data = notebook.bytes_at(path) if name.endswith(".md") else None
        if not data:
            continue
        lines = data.decode(errors="replace").splitlines(keepends=True)
        # A report has each path in a code span.
        kept = "".join(line for line in lines if touched.isdisjoint(line.split("`"))).encode()
        if kept != data:
            changes.append(Change(path, version_of(data), kept))
    return changes
