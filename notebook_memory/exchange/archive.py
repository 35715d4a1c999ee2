"""One owner's whole memory as a zip or as JSON Lines, and back: notes, review queue and history."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

from notebook_memory.changes import saving
from notebook_memory.changes.traces import Inventory
from notebook_memory.errors import InvalidInput, NotebookError, TooLarge
from notebook_memory.exchange.inputs import MAX_INPUT_BYTES, FilePath, as_text, json_values
from notebook_memory.exchange.intake import Imported
from notebook_memory.memory import Memory
from notebook_memory.notes.document import Document, version_of
from notebook_memory.notes.header import set_fields
from notebook_memory.reading.view import REVIEW, View
from notebook_memory.settings import FORMAT
from notebook_memory.store.files import replace_file, storage_errors
from notebook_memory.store.history import chain_of, open_history
from notebook_memory.store.paths import STATE
from notebook_memory.store.records import Entry, content_of, with_content
from notebook_memory.store.rewrites import adopt, forgotten_sources
from notebook_memory.store.swaps import Change

_MARK = "notebook-memory export"
_INDEX = "export.jsonl"
_BLANK = Entry("", 0, "", None, "", "", None, "", None, None)

Versions = list[tuple[Entry, bytes | None]]


@dataclass
class Exported:
    path: str
    notes: int = 0
    versions: int = 0
    notices: list[str] = field(default_factory=list)


def export(memory: Memory, file: FilePath, *, notebook: str | None = None) -> Exported:
    """A name that ends in .zip gives a zip, with the notes as plain files; any other, JSON Lines."""
    view, target = memory.mount.view(memory.owner, notebook), os.path.abspath(file)
    if os.path.lexists(target):
        raise InvalidInput(f"{file} exists; remove it, or choose another name")
    if not os.path.isdir(view.notebook.root):
        raise InvalidInput(f"{view.notebook.label} has no notes yet; check the owner")
    result, zipped, buffer = Exported(target), target.lower().endswith(".zip"), io.BytesIO()
    lines: list[dict[str, Any]] = [{"type": _MARK, "format": FORMAT, "owner": view.owner}]
    with open_history(view.notebook) as history, zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        held = Inventory(view, history)
        for path in held.paths:
            if current := held.current(path):
                result.notes += not path.startswith(STATE)
                time = view.load(path).file_time.timestamp()
                lines.append({"type": "note", "path": path, "time": time})
                if zipped:
                    archive.writestr(f"notes/{path}", current.data)
                else:
                    lines[-1]["content"] = json.loads(with_content(_BLANK, current.data).content)
            versions = [(entry, data, document) for entry, data, document in held.earlier(path)]
            if (current or path not in held.present) and any(document for *_, document in versions):
                for entry in chain_of((entry, data) for entry, data, document in versions if document or data is None):
                    lines.append({"type": "version", **entry._asdict(), "content": json.loads(entry.content)})
                    result.versions += 1
        text = "".join(json.dumps(line) + "\n" for line in lines).encode()
        archive.writestr(_INDEX, text if zipped else b"")
    result.notices = [f"left out {problem}" for problem in dict.fromkeys(held.out_of_reach)]
    with storage_errors(target):
        replace_file(target, buffer.getvalue() if zipped else text)
    return result


def is_export(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04") or _MARK.encode() in data[:200].replace(b"\0", b"")


def _lines(data: bytes, file: FilePath, problems: list[str]) -> Iterator[dict[str, Any]]:
    if not data.startswith(b"PK"):
        yield from (line for _, line in json_values(as_text(data, file), file, problems))
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if _INDEX not in archive.namelist():
            raise InvalidInput(
                f"{file} is a zip but not an export; save a spreadsheet as CSV, and unpack anything else"
            )
        if sum(member.file_size for member in archive.infolist()) > 4 * MAX_INPUT_BYTES:
            raise TooLarge(
                f"{file} unpacks to over {4 * MAX_INPUT_BYTES >> 20} MiB; copy the notebook's folder instead"
            )
        for _, line in json_values(as_text(archive.read(_INDEX), file), file, problems):
            yield line | {"data": archive.read(f"notes/{line['path']}")} if line["type"] == "note" else line


def _unpacked(
    data: bytes, file: FilePath, problems: list[str]
) -> tuple[str, dict[str, tuple[bytes, float]], dict[str, Versions]]:
    notes: dict[str, tuple[bytes, float]] = {}
    past: dict[str, Versions] = {}
    try:
        first, *lines = _lines(data, file, problems)
        if first["format"] > FORMAT:
            raise InvalidInput(
                f"{file}: format {first['format']} is newer than this program reads; upgrade Notebook Memory"
            )
        for line in lines:
            stored = _BLANK._replace(content=json.dumps(line.get("content")))
            if line["type"] == "note":
                notes[line["path"]] = line["data"] if "data" in line else content_of(stored), float(line["time"])
                continue
            entry, earlier = (
                Entry(*(line[name] for name in Entry._fields))._replace(content=stored.content),
                past.setdefault(line["path"], []),
            )
            content = content_of(entry, (earlier[-1][1] or b"") if entry.base else b"") if entry.after else None
            if (
                (content is not None and version_of(content) != entry.after)
                or not entry.time.tzinfo
                or not 0 <= entry.seq < 10**9
            ):
                raise ValueError
            earlier.append((entry, content))
    except InvalidInput:
        raise
    except (
        NotebookError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
    ):
        raise InvalidInput(f"{file} is a damaged export, so nothing was imported; export it again") from None
    return str(first["owner"]), notes, past


def _as_ours(view: View, data: bytes, former_owner: str) -> bytes:
    document = Document(data)
    if former_owner == view.owner or document.fields.owners != (former_owner,):
        return data
    return document.revised(set_fields(document.text, {"owner": view.owner}))


def _prepared(
    view: View, path: str, data: bytes | None, versions: Versions, owner: str
) -> tuple[Change | None, list[Entry]]:
    if path.startswith(STATE) and not path.startswith(REVIEW):
        raise InvalidInput("an export holds no such file")
    view.notebook.locate(path)
    ours = [(entry, None if old is None else _as_ours(view, old, owner)) for entry, old in versions]
    renamed = {entry.after: None if old is None else version_of(old) for entry, old in ours}
    entries = chain_of((e._replace(before=renamed.get(e.before), after=renamed[e.after]), old) for e, old in ours)
    if data is None:
        return None, entries
    data = _as_ours(view, data, owner)
    return saving.screen(view, path, data, Document(data))._replace(before=None), entries


def import_export(view: View, data: bytes, file: FilePath, report: Imported) -> Imported:
    """A path that is taken, or has a history here, is left as it is."""
    owner, notes, past = _unpacked(data, file, report.problems)
    changes, entries = [], []
    with nullcontext() if report.dry_run else saving.changing(view):
        is_forgotten = forgotten_sources(view.notebook)
        with open_history(view.notebook) as history:
            used = history.latest_versions()
        for path in sorted(notes.keys() | past.keys()):
            content, versions = notes.get(path, (None,))[0], past.get(path, [])
            try:
                documents = (Document(one) for one in (content, *(old for _, old in versions)) if one is not None)
                sources = {
                    s for d in documents for s in (d.fields.source, *(t.source for b in d.blocks for t in b.stamps))
                }
                change, own = _prepared(view, path, content, versions, owner)
                here = view.notebook.bytes_at(path)
            except NotebookError as error:
                report.problems.append(f"{file}, {path[:200]}: {error}")
                continue
            if any(source and is_forgotten(source) for source in sources):
                report.forgotten += 1
            elif here is None and path not in used:
                changes += [change] if change else []
                entries += own
            elif change and here not in (None, change.data):
                report.problems.append(f"{file}, {path}: another note is at that path; move it away, and import again")
            else:
                report.known += bool(change)
        if not report.dry_run and (changes or entries):
            missed = adopt(view.notebook, changes, entries)
            changes = [change for change in changes if change not in missed]
            with storage_errors(view.notebook.label):
                for change in changes:  # a note with no date of its own is dated by its file
                    os.utime(view.notebook.locate(change.path), (min(max(notes[change.path][1], 0), 2**33),) * 2)
            saving.reindex(view, [change.path for change in changes])
    report.added += (view.shown(change.path) for change in changes if not change.path.startswith(STATE))
    report.notices += view.told
    return report
