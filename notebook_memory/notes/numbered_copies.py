"""iCloud's "wifi 2.md" and Google Drive's "wifi (1).md". People name notes that way too, so the contents decide."""

import re
from collections import Counter

from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import slot_of

_NUMBERED = re.compile(r"(.*[^/ ])(?: (?:[2-9]|[1-9]\d)| ?\([1-9]\d?\))(\.(?:md|markdown))", re.IGNORECASE)
_ID_FIELDS = ("id", "uid", "uuid")
_NO_TITLE = ("", "untitled")
_FEW_LINES = 3  # in a note this short, one edit can change most lines


def unnumbered(path: str) -> str | None:
    """Return the path that this one would be a numbered copy of, or None if its name has no such number."""
    match = _NUMBERED.fullmatch(path)
    return match[1] + match[2] if match else None


def looks_like_copy(copy: Document, original: Document) -> bool:
    """Tell whether two notes seem to be versions of one: by their key, id or title, or else by most of their text."""
    if _scope(copy) != _scope(original) or _have_other_owners(copy, original):
        return False
    if copy.fields.key and original.fields.key:
        return slot_of(copy.fields) == slot_of(original.fields)
    if _ids(copy) and _ids(original):
        return _ids(copy) == _ids(original)
    titles = {_title(copy), _title(original)}
    if titles.isdisjoint(_NO_TITLE):
        if len(titles) == 1:
            return True
        if len({title.rstrip("0123456789() ") for title in titles}) == 1:
            return False  # parts of a series, which may share a template
    return _share_most_text(_lines(copy), _lines(original))


def _scope(document: Document) -> tuple[object, ...]:
    return document.fields.project, document.fields.applies_to


def _have_other_owners(one: Document, other: Document) -> bool:
    return bool(one.fields.owners and other.fields.owners) and one.fields.owners != other.fields.owners


def _ids(document: Document) -> list[object]:
    return [field.value for field in document.header.own_fields if field.name in _ID_FIELDS and field.value]


def _title(document: Document) -> str:
    return (document.fields.title or document.heading or "").casefold()


def _lines(document: Document) -> list[str]:
    """Headings are left out, since notes from one template have the same."""
    lines = (line.strip() for block in document.statements for line in block.text.split("\n"))
    return [line for line in lines if any(map(str.isalnum, line))]


def _share_most_text(one: list[str], other: list[str]) -> bool:
    shorter, longer = sorted((one, other), key=len)
    if not shorter:
        return False
    if longer[: len(shorter)] == shorter or _mostly_same(shorter, longer):
        return True
    return len(longer) <= _FEW_LINES and _mostly_same(_words(shorter), _words(longer))


def _words(lines: list[str]) -> list[str]:
    return re.findall(r"\w+", " ".join(lines).casefold())


def _mostly_same(one: list[str], other: list[str]) -> bool:
    shared = (Counter(one) & Counter(other)).total()
    return 2 * shared > max(len(one), len(other))
