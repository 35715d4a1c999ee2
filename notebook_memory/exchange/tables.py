"""Read rows from CSV, as spreadsheets save it."""

import csv
import io
import re
from datetime import date, timedelta
from typing import NamedTuple

from notebook_memory.errors import InvalidInput
from notebook_memory.exchange.inputs import FilePath
from notebook_memory.exchange.rows import DATE_COLUMNS, TEXT_COLUMNS, RawRow, column_name
from notebook_memory.notes.document import MAX_NOTE_BYTES
from notebook_memory.notes.fences import closes, opening_fence

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 20
_TELLING_COLUMNS = frozenset({*TEXT_COLUMNS, *DATE_COLUMNS, "source", "key"})
_NUMERIC_DATE = re.compile(r"(\d\d?)[/-](\d\d?)[/-](\d{4})\b(.*)")
_LAST_MONTH = 12
# A date cell that was saved as its serial number: days, then perhaps a fraction for the time of day.
_SERIAL_DATE = re.compile(r"[2-6]\d{4}([.,]\d+)?")
_SERIAL_DIGITS = 5
_SERIAL_ZERO = date(1899, 12, 30)


class _Header(NamedTuple):
    """A line that may be the header row, as one delimiter splits it."""

    lines_above: int
    delimiter: str
    names: list[str]


class _Cells(NamedTuple):
    """One row of the file, before its cells have names."""

    where: str
    cells: list[str]


def read_table(text: str, file: FilePath, problems: list[str], *, day_first: bool | None) -> list[RawRow]:
    """Return the rows below the header, with dates in ISO form where only a spreadsheet's habits are in the way.

    With `day_first` as None, the table's own dates decide how 01/02/2026 is read, if they can.
    A row with too many cells is named in `problems`. Raises InvalidInput for a bad header or for broken quotes.
    """
    lines = text.split("\n")
    header = _find_header(lines, file)
    header_row, *body = _split_rows(lines, header, file, problems)
    names = _column_names(header_row)

    rows = []
    for where, cells in body:
        if any(cells[len(names) :]):
            problems.append(f'{where}: it has more cells than the header; put text with "{header.delimiter}" in quotes')
        elif any(cells) and not _repeats_header(cells, names):
            rows.append(RawRow(where, dict(zip(names, cells, strict=False))))

    if day_first is None:
        day_first = _infer_day_first(rows)
    return [_with_iso_dates(row, day_first) for row in rows]


def _find_header(lines: list[str], file: FilePath) -> _Header:
    """A title, or Excel's "sep=;", may stand above the header."""
    candidates = []
    for lines_above, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for delimiter in _DELIMITERS:
            names = [column_name(cell) for cell in line.split(delimiter)]
            if any(name in TEXT_COLUMNS for name in names):
                candidates.append(_Header(lines_above, delimiter, names))
    if not candidates:
        raise InvalidInput(f'{file}: no row names a column "text" or "memory"; add a header row')
    return min(candidates, key=_header_rank)


def _header_rank(header: _Header) -> tuple[int | str, ...]:
    """Sort first the one with the most telling names, then the highest in the file, then the one with most columns."""
    telling = len(_TELLING_COLUMNS.intersection(header.names))
    return -telling, header.lines_above, -len(header.names), header.delimiter


def _split_rows(lines: list[str], header: _Header, file: FilePath, problems: list[str]) -> list[_Cells]:
    """Split the header row and all below it. A quoted cell may span lines, so a row is named by its first."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_NOTE_BYTES))
    table = io.StringIO("\n".join(lines[header.lines_above :]))
    reader = csv.reader(table, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    fence = next(filter(None, map(opening_fence, lines[: header.lines_above])), None)
    rows = []
    line = header.lines_above + 1
    try:
        for cells in reader:
            if fence and closes(lines[line - 1], fence):
                if any(map(str.strip, lines[line:])):
                    problems.append(f"{file}:{line}: what follows the code fence was left out; import it by itself")
                break
            rows.append(_Cells(f"{file}:{line}", [cell.strip() for cell in cells]))
            line = header.lines_above + reader.line_num + 1
    except csv.Error as error:
        raise InvalidInput(f"{file}:{line}: not CSV ({error}); check the quotes in that row") from None
    return rows


def _column_names(header_row: _Cells) -> list[str]:
    names = [column_name(cell) for cell in header_row.cells]
    while names and not names[-1]:
        names.pop()
    repeated = [name for name in names if name and names.count(name) > 1]
    if repeated:
        raise InvalidInput(f'{header_row.where}: two columns are named "{repeated[0]}"; rename one')
    return names


def _repeats_header(cells: list[str], names: list[str]) -> bool:
    return [column_name(cell) for cell in cells[: len(names)]] == names


def _infer_day_first(rows: list[RawRow]) -> bool | None:
    """One date that can be read only one way shows how the sheet writes them all, unless another contradicts it."""
    verdicts: set[bool | None] = set()
    for row in rows:
        verdicts.update(_has_day_first(row.values.get(name, "")) for name in DATE_COLUMNS)
    verdicts.discard(None)
    return verdicts.pop() if len(verdicts) == 1 else None


def _has_day_first(cell: str) -> bool | None:
    """Return None for a cell that does not tell."""
    found = _NUMERIC_DATE.match(cell)
    if found is None:
        return None
    first, second, _year, _rest = found.groups()
    if int(first) > _LAST_MONTH:
        return True
    if int(second) > _LAST_MONTH:
        return False
    return None


def _with_iso_dates(row: RawRow, day_first: bool | None) -> RawRow:
    dates = {name: _iso_date(row.values[name], day_first) for name in DATE_COLUMNS if name in row.values}
    return RawRow(row.where, row.values | dates)


def _iso_date(cell: str, day_first: bool | None) -> str:
    """Rewrite a serial number, or a date such as 01/02/2026 whose order is known. Any other cell stays as it is."""
    if _SERIAL_DATE.fullmatch(cell):
        return str(_SERIAL_ZERO + timedelta(days=int(cell[:_SERIAL_DIGITS])))
    found = _NUMERIC_DATE.match(cell)
    if found is None or day_first is None:
        return cell
    first, second, year, rest = found.groups()
    day, month = (first, second) if day_first else (second, first)
    return f"{year}-{month:0>2}-{day:0>2}{rest}"
