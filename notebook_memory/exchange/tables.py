"""CSV as spreadsheets save it, to records."""

import csv
import io
import re
from collections.abc import Iterator
from datetime import date, timedelta

from notebook_memory.errors import InvalidInput
from notebook_memory.exchange.inputs import FilePath
from notebook_memory.notes.document import MAX_NOTE_BYTES

TEXT_COLUMNS = ("text", "memory", "fact", "statement", "content", "note", "body")
DATE_COLUMNS = ("updated", "updated_at", "date", "created_at", "created", "timestamp", "expires")
_NUMERIC_DATE = re.compile(r"(\d\d?)[/-](\d\d?)[/-](\d{4})\b(.*)")
_TITLE_ROWS = 20


def column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def _header(lines: list[str], file: FilePath) -> tuple[int, str]:
    """Its line and its delimiter. A title, or Excel's "sep=;", may stand above it."""
    options = []
    for number, line in enumerate(lines[:_TITLE_ROWS]):
        for delimiter in ",;\t|":
            names = [column_name(cell) for cell in line.split(delimiter)]
            if set(names) & set(TEXT_COLUMNS):
                options.append(
                    (-len(set(names) & {*TEXT_COLUMNS, *DATE_COLUMNS, "source", "key"}), number, -len(names), delimiter)
                )
    if not options:
        raise InvalidInput(f'{file}: no row names a column "text" or "memory"; add a header row')
    return min(options)[1], min(options)[3]


def read_table(
    text: str, file: FilePath, day_first: bool | None, problems: list[str]
) -> Iterator[tuple[str, dict[str, str]]]:
    lines = text.split("\n")
    start, delimiter = _header(lines, file)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_NOTE_BYTES))
    reader = csv.reader(io.StringIO("\n".join(lines[start:])), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, line = [], start + 1
    try:
        for cells in reader:
            rows.append((f"{file}:{line}", [cell.strip() for cell in cells]))
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InvalidInput(f"{file}:{line}: not CSV ({error}); check the quotes in that row") from None
    names, records = [column_name(cell) for cell in rows[0][1]], []
    while names and not names[-1]:
        names.pop()
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InvalidInput(f'{rows[0][0]}: two columns are named "{twice[0]}"; rename one')
    for where, cells in rows[1:]:
        if any(cells[len(names) :]):
            problems.append(f'{where}: it has more cells than the header; put text with "{delimiter}" in quotes')
        elif any(cells) and [column_name(cell) for cell in cells[: len(names)]] != names:
            records.append((where, dict(zip(names, cells, strict=False))))
    dates = [_NUMERIC_DATE.match(record.get(name, "")) for _, record in records for name in DATE_COLUMNS]
    # One date that can be read only one way shows how the sheet writes them all.
    orders = {int(one[1]) > 12 for one in dates if one and max(int(one[1]), int(one[2])) > 12}
    if day_first is None and len(orders) == 1:
        day_first = orders.pop()
    for where, record in records:
        yield where, record | {name: _date(record[name], day_first) for name in DATE_COLUMNS if name in record}


def _date(cell: str, day_first: bool | None) -> str:
    if re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", cell):  # a date cell that was saved as its serial number
        return str(date(1899, 12, 30) + timedelta(int(cell[:5])))
    if day_first is not None and (found := _NUMERIC_DATE.match(cell)):
        day, month = (found[1], found[2]) if day_first else (found[2], found[1])
        return f"{found[3]}-{month:0>2}-{day:0>2}{found[4]}"
    return cell
