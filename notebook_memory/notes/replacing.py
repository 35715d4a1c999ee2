"""Write in a note what has replaced its statements, or take that out again, and change nothing else."""

import re
from collections.abc import Callable, Iterator, Mapping

from notebook_memory.errors import InvalidInput
from notebook_memory.notes import toml_header
from notebook_memory.notes.blocks import Block, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import Header, Verbatim, read_header, set_fields
from notebook_memory.notes.header_lines import Field
from notebook_memory.notes.replaced import FIELD, SPAN, ReplacedBy, read_span, read_value
from notebook_memory.notes.restamp import with_ending
from notebook_memory.notes.yaml_text import quote

Wanted = Mapping[Block, ReplacedBy | None]  # None stands for a statement that is to hold
_NEEDS_NO_QUOTES = re.compile(r"\w[\w./-]*")


def with_successors(document: Document, wanted: Wanted, *, as_whole: bool = False) -> str:
    """Return the note with these statements replaced as given. Every other statement stays replaced, or stays holding.

    With `as_whole` the header says it where it can, and else each statement's ending does. For a note with no
    statements, `wanted` has one entry, for the note itself. Raises InvalidInput if the note has no room for it.
    """
    if document.sides:
        raise InvalidInput("it holds git's conflict markers; keep one side first")
    if not document.statements:
        return _for_note_without_statements(document, next(iter(wanted.values())))
    final = {block: wanted.get(block, document.replaced_by(block)) for block in document.statements}
    in_header = _for_header(document, final, as_whole=as_whole)
    replacements: dict[Block, str | None] = {}
    for block, replaced_by in final.items():
        in_ending = None if replaced_by == in_header and not block.stamps else replaced_by
        if in_ending != block.replaced_by:
            replacements[block] = with_ending(document, block, block.stamps, in_ending)
    text = with_header_line(replace_blocks(document.text, replacements), in_header)

    written = Document(text.encode())
    if [written.replaced_by(block) for block in written.statements] != list(final.values()):
        raise InvalidInput("its layout leaves no room to say what was replaced; set the statement off by blank lines")
    return text


def _for_note_without_statements(document: Document, replaced_by: ReplacedBy | None) -> str:
    if replaced_by and not has_room_in_header(document):
        raise InvalidInput(f'its header cannot take a "{FIELD}" line; rename your own field of that name')
    return with_header_line(document.text, replaced_by)


def _for_header(document: Document, final: Wanted, *, as_whole: bool) -> ReplacedBy | None:
    """The header speaks for every statement with no stamp, so it is silent while any of those holds."""
    present = document.header.replaced_by
    unstamped = [block for block in final if not block.stamps]
    if not all(final[block] for block in unstamped):
        return None
    dependants = {final[block] for block in unstamped if block.replaced_by in (None, present)}
    if len(dependants) == 1 and (present or (as_whole and has_room_in_header(document))):
        return dependants.pop()
    return present if present in dependants else None


def has_room_in_header(document: Document) -> bool:
    """It has none beside a person's own field of the same name, or where it is one `{...}` mapping."""
    header = document.header
    is_one_mapping = bool(header.fields) and document.lines[header.fields[0].start].startswith("{")
    return not is_one_mapping and all(field.name != FIELD for field in header.own_fields)


def with_header_line(text: str, replaced_by: ReplacedBy | None) -> str:
    """Return the note with a header that names this successor, or none. A person's own field of that name stays."""
    lines = text.split("\n")
    header = read_header(lines)
    if header.replaced_by == replaced_by:
        return text
    if replaced_by and not header.replaced_by:
        return set_fields(text, {FIELD: Verbatim(_yaml_line(replaced_by))})
    for field in reversed(header.fields):
        if field.name == FIELD and read_value(field.value):
            lines[field.start : field.end] = [_header_line(replaced_by, header)] if replaced_by else []
    if header.fields and lines[:2] == ["---", "---"]:  # the header was made for that line alone
        del lines[:2]
    return "\n".join(lines)


def _header_line(replaced_by: ReplacedBy, header: Header) -> str:
    return toml_header.render(FIELD, replaced_by.as_value()) if header.is_toml else _yaml_line(replaced_by)


def _yaml_line(replaced_by: ReplacedBy) -> str:
    value = replaced_by.as_value()
    return f"{FIELD}: {value if _NEEDS_NO_QUOTES.fullmatch(replaced_by.path) else quote(value)}"


def successors_named(document: Document) -> set[ReplacedBy]:
    """All that the note names as successors, also where that is not in force, as between conflict markers."""
    in_header = (read_value(field.value) for field in _header_fields(document))
    in_spans = (read_span(span[0]) for span in SPAN.finditer(document.text))
    return {one for one in (*in_header, *in_spans) if one}


def with_successors_renamed(document: Document, rename: Callable[[ReplacedBy], ReplacedBy]) -> str:
    """Return the note with each of `successors_named` as `rename` gives it."""

    def renamed_span(span: str) -> str:
        named = read_span(span)
        return rename(named).as_span() if named and rename(named) != named else span

    lines = list(document.lines)
    for field in reversed(list(_header_fields(document))):
        named = read_value(field.value)
        if named and rename(named) != named:
            lines[field.start : field.end] = [_header_line(rename(named), document.header)]
    return SPAN.sub(lambda span: renamed_span(span[0]), "\n".join(lines))


def _header_fields(document: Document) -> Iterator[Field]:
    """Between conflict markers each side may have a line of its own."""
    if not document.sides:
        yield from (field for field in document.header.fields if field.name == FIELD)
        return
    for index, line in enumerate(document.lines):
        if line.lower().startswith(FIELD):
            for field in read_header(["---", line, "---"]).fields:
                yield field._replace(start=index, end=index + 1)
