"""Import what other tools keep: mem0, the MCP reference memory server, a Markdown file of bullets, and CSV."""

import os
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from notebook_memory.consolidate.runs import new_run_id
from notebook_memory.errors import InvalidInput
from notebook_memory.exchange import archive
from notebook_memory.exchange.inputs import FilePath, as_text, json_values, optional_time, read_bytes, storable
from notebook_memory.exchange.intake import Imported, Row, taking_in
from notebook_memory.exchange.tables import DATE_COLUMNS, TEXT_COLUMNS, column_name, read_table
from notebook_memory.memory import Memory
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import UNKNOWN_SOURCE, names_where
from notebook_memory.notes.secrets import unmask
from notebook_memory.settings import as_bool
from notebook_memory.store.paths import is_note_name

FOLDER = "imported"
_AS_THEY_ARE = names_where(lambda rule: rule.imported)

Record = tuple[str, dict[str, Any]]  # where it stands, and its fields


def _flag(record: dict[str, Any], name: str) -> bool:
    value = str(record.get(name) or "false").strip().lower()
    try:
        return value in ("x", "✓", "wahr", "vrai", "ja") or (value not in ("falsch", "faux", "nein") and as_bool(value))
    except ValueError:
        raise InvalidInput(f'"{name}: {value[:40]}" is not true or false; write one of those') from None


def _row(where: str, record: dict[str, Any], origin: str, file_time: datetime) -> Row:
    """A record of mem0's, a table's row, or anything else with a text."""
    if isinstance(metadata := record.get("metadata"), dict):
        record = {name: metadata[name] for name in ("source", "tags") if name in metadata} | record
    text = next((record[name] for name in TEXT_COLUMNS if record.get(name)), None)
    if not isinstance(text, str):
        raise InvalidInput('it has no "text" or "memory"; fill that in')
    given = next((record[name] for name in DATE_COLUMNS if name != "expires" and record.get(name)), None)
    try:
        updated = optional_time(given) or file_time
    except ValueError as error:
        raise InvalidInput(f'"{str(given)[:40]}" {error}{", or pass --dates" * ("first" in str(error))}') from None
    fields: dict[str, Any] = {name: str(record[name]) for name in _AS_THEY_ARE if record.get(name)}
    fields |= {
        "tags": record.get("tags") or record.get("categories") or None,
        "pinned": _flag(record, "pinned") or None,
    }
    if importance := re.sub(r"[.,]0+$", "", str(record.get("importance") or "")):
        fields["importance"] = int(importance) if importance in "12345" else 0
    if record.get("expiration_date"):
        fields["expires"] = str(record["expiration_date"])
    source = record.get("source") or (f"mem0/{record['id']}" if "memory" in record and record.get("id") else origin)
    return Row(where, storable(text), storable(str(source)), updated, _flag(record, "confirmed"), fields)


def _graph_records(where: str, value: dict[str, Any], origin: str) -> Iterator[Record]:
    """An entity's observations, or a relation, from the MCP reference memory server."""
    if all(isinstance(value.get(name), str) for name in ("from", "relationType", "to")):
        yield where, {"text": f"{value['from']} {value['relationType'].replace('_', ' ')} {value['to']}"}
    elif isinstance(name := value.get("name"), str) and isinstance(said := value.get("observations", []), list):
        kind = str(value.get("entityType") or "")
        for one in said or [kind or "an entity"]:
            text = f"{name}: {one}" if isinstance(one, str) else None
            yield where, {"text": text, "tags": [kind] * bool(kind), "source": f"{origin}#{name.replace('#', '')}"}
    else:
        yield where, {}


def _json_records(text: str, file: FilePath, origin: str, problems: list[str]) -> Iterator[Record]:
    for line, value in json_values(text, file, problems):
        lists = [value] if isinstance(value, list) else []
        if isinstance(value, dict):
            lists = [
                value[name]
                for name in ("results", "memories", "entities", "relations")
                if isinstance(value.get(name), list)
            ]
        items = [(f"{file}, item {n}", one) for n, one in enumerate((one for some in lists for one in some), 1)]
        for where, one in items if lists else [(f"{file}:{line}", value)]:
            if not isinstance(one, dict):
                yield where, {"text": one}
            elif one.get("type") in ("entity", "relation") or one.keys() & {"observations", "relationType"}:
                yield from _graph_records(where, one, origin)
            else:
                yield where, {column_name(name): inner for name, inner in one.items()}


def _markdown_records(data: bytes, file: FilePath, file_time: datetime) -> Iterator[Record]:
    """Each bullet or paragraph, under its headings as a title. Code goes with the statement that leads into it."""
    try:
        document = Document(data)
    except InvalidInput as error:
        raise type(error)(f"{file}: {error}") from None
    records: list[Record] = []
    lead = None
    for block in document.statements:
        stamp, text = document.stamp(block, file_time), unmask(block.text, document.raw)
        title = ", ".join(block.headings[1:] if len(block.headings) > 1 else block.headings)
        follows = lead and lead.headings == block.headings
        if (
            follows
            and lead
            and (
                block.kind == "code"
                or (lead.kind == "paragraph" and lead.text.endswith(":") and block.kind != "paragraph")
            )
        ):
            records[-1][1]["text"] += "\n" + "\n".join(document.raw.split("\n")[block.line - 1 : block.end_line])
            continue
        lead, source = block, stamp.source if stamp.source != UNKNOWN_SOURCE else None
        record = {
            "text": text,
            "title": title,
            "source": source,
            "updated": stamp.at.isoformat(),
            "confirmed": stamp.confirmed,
        }
        records.append((f"{file}:{block.line}", record))
    return iter(records)


def _of_one_user(records: list[Record], user: str | None, file: FilePath) -> list[Record]:
    """An export can hold many people's memories, and they must not all land in one notebook."""
    owners = [str(record.get("user_id") or record.get("owner") or "") for _, record in records]
    users = sorted(set(owners) - {""})
    if (user is None and len(users) > 1) or (user is not None and user not in users):
        raise InvalidInput(
            f"{file} holds the memories of {', '.join(users[:5]) or 'no named user'}; choose one with --user"
        )
    return [record for record, owner in zip(records, owners, strict=True) if user in (None, owner)]


def import_file(
    memory: Memory,
    file: FilePath,
    *,
    notebook: str | None = None,
    user: str | None = None,
    day_first: bool | None = None,
    dry_run: bool = False,
) -> Imported:
    """The format is told from the file. A second run adds nothing."""
    view, report = memory.mount.view(memory.owner, notebook), Imported(dry_run)
    data, file_time = read_bytes(file)
    if archive.is_export(data):
        return archive.import_export(view, data, file, report)
    text, name = as_text(data, file), os.path.basename(file)
    origin = storable(f"import/{name}")
    if is_note_name(name):
        records = _markdown_records(data, file, file_time)
    elif name.lower().endswith((".json", ".jsonl", ".ndjson")) or text.lstrip().startswith(("{", "[")):
        records = _json_records(text, file, origin, report.problems)
    else:
        records = read_table(text, file, day_first, report.problems)
    rows = []
    for where, record in _of_one_user(list(records), user, file):
        try:
            rows.append(_row(where, record, origin, file_time))
        except InvalidInput as error:
            report.problems.append(f"{where}: {error}")
    report.notices += [f"{file} holds nothing to import"] * (not rows and not report.problems)
    with taking_in(view, report, "import", new_run_id(view.now)) as intake:
        for row in rows:
            intake.add(row, FOLDER)
    return report
