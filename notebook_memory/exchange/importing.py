"""Import a file: tell its format, have that format's reader make rows of it, and add a note for each row."""

import os

from notebook_memory.consolidate.runs import new_run_id
from notebook_memory.errors import InvalidInput
from notebook_memory.exchange.inputs import FilePath, InputFile, as_text, read_input, storable
from notebook_memory.exchange.intake import Imported, Row, taking_in
from notebook_memory.exchange.json_rows import read_json
from notebook_memory.exchange.markdown_rows import read_markdown
from notebook_memory.exchange.restoring import restore
from notebook_memory.exchange.rows import RawRow, checked_row
from notebook_memory.exchange.tables import read_table
from notebook_memory.exchange.unpacking import is_export
from notebook_memory.memory import Memory
from notebook_memory.notes.fences import without_fence
from notebook_memory.store.paths import is_note_name

FOLDER = "imported"
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_MAX_SHOWN_USERS = 5


def import_file(
    memory: Memory,
    file: FilePath,
    *,
    notebook: str | None = None,
    user: str | None = None,
    day_first: bool | None = None,
    dry_run: bool = False,
) -> Imported:
    """Take in an export, or what another tool keeps. A second run adds nothing, unless the first was undone.

        report = import_file(memory, "CLAUDE.md")

    The format is told from the file:

    - What `export` wrote gives the same notes, review queue and history. A path that is in use is left as it is.
    - mem0's JSON gives a note for each memory. A notice says if it looks like only a part of them.
    - The MCP reference memory server's file gives a note for each observation and relation.
    - Markdown gives a note for each bullet or paragraph, titled by its headings.
    - CSV gives a note for each row. It needs a column "text" or "memory"; "date" and header fields are optional.

    Any other column of a CSV or JSON row becomes a header field of the note's own, unless it is a tool's bookkeeping.
    JSON's values keep their types.
    Equal text with another title, `applies_to`, tags or such fields is another fact.

    All but an export's notes go into the folder `imported/`. Nothing that was forgotten is taken again.

    Args:
        memory: Whose memory to add to.
        file: The file to read, of at most 256 MiB.
        notebook: A shared notebook to add to, in place of the caller's own.
        user: Whose memories to take, where the file has several people's in a "user_id" or "owner" field.
        day_first: Whether 01/02/2026 in a CSV file is the 1st of February. By default the file's other dates decide,
            and where they do not, such a row is a problem.
        dry_run: Only report what would be added.

    Returns:
        What was added and what was not. A row that cannot be taken, such as one that holds a secret, raises nothing:
        it is named in `problems`, and the other rows go in.

    Raises:
        NotFound: There is no such file.
        InvalidInput: The file as a whole cannot be read or is too large. Or it holds several people's memories and
            `user` is missing, or it holds none of `user`'s.
        AccessDenied: The caller may not write to that notebook.
        StorageError: The disk refuses.
    """
    view = memory.mount.view(memory.owner, notebook).bound_to(memory.project)
    report = Imported(dry_run)
    given = read_input(file)
    if is_export(given.data):
        restore(view, given.data, file, report)
        return report

    rows = _read_rows(given, file, report, user=user, day_first=day_first)
    if not rows and not report.problems:
        report.notices.append(f"{file} holds nothing to import")
    with taking_in(view, report, "import", new_run_id(view.now)) as intake:
        for row in rows:
            intake.add(row, FOLDER)
    return report


def _read_rows(
    given: InputFile, file: FilePath, report: Imported, *, user: str | None, day_first: bool | None
) -> list[Row]:
    """Read a file of another tool's, and name in the report each row or column that cannot be used."""
    problems = report.problems
    text = without_fence(as_text(given.data, file))
    name = os.path.basename(file)
    file_source = storable(f"import/{name}")
    if is_note_name(name):
        raw_rows = read_markdown(given, file, report.notices)
    elif name.lower().endswith(_JSON_SUFFIXES) or text.lstrip().startswith(("{", "[")):
        raw_rows = read_json(text, file, file_source, problems, report.notices)
    else:
        raw_rows = read_table(text, file, problems, day_first=day_first)

    rows = []
    notices: list[str] = []
    for raw in _of_one_user(raw_rows, user, file, notices):
        try:
            rows.append(checked_row(raw, file_source, given.time, notices))
        except InvalidInput as error:
            problems.append(f"{raw.where}: {error}")
    report.notices += [f"{file}: {notice}" for notice in dict.fromkeys(notices)]
    return rows


def _of_one_user(rows: list[RawRow], user: str | None, file: FilePath, notices: list[str]) -> list[RawRow]:
    """A file can hold many people's memories, and they must not all land in one notebook."""
    users = sorted({_user_of(row) for row in rows} - {""})
    if user is None and len(users) <= 1:
        return rows
    if user not in users:
        named = ", ".join(users[:_MAX_SHOWN_USERS]) or "no named user"
        raise InvalidInput(f"{file} holds the memories of {named}; choose one with --user")
    if unnamed := [row for row in rows if not _user_of(row)]:
        which = f"{len(unnamed)}, from {unnamed[0].where} on"
        notices.append(f"the rows that name no user were left out ({which}); to take them, give them one")
    return [row for row in rows if _user_of(row) == user]


def _user_of(row: RawRow) -> str:
    return str(row.values.get("user_id") or row.values.get("owner") or "")
