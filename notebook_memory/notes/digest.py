"""The generated block in `MEMORY.md`, and the one that holds a topic's summary. Neither is indexed."""

from collections.abc import Iterable
from urllib.parse import quote

from notebook_memory.notes.blocks import Block, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.stamps import DIGEST_END, DIGEST_START

DIGEST_PATH = "MEMORY.md"


def link_to(path: str) -> str:
    """Return the target of a Markdown link to `path`, in its parentheses. A digest's line about a note ends with it."""
    return f"({quote(path)})"


def digest_blocks(document: Document) -> list[Block]:
    """Return the note's generated blocks. There is usually one at most, but a merge of two copies can leave more."""
    return [block for block in document.blocks if block.kind == "digest"]


def with_digest(document: Document, lines: list[str]) -> str:
    """Return the note's text with `lines` as its only digest, in the place of the first old one or else at the end."""
    digest = "\n".join([DIGEST_START, *lines, DIGEST_END])
    if old := digest_blocks(document):
        replacements: dict[Block, str | None] = dict.fromkeys(old)
        replacements[old[0]] = digest
        return replace_blocks(document.text, replacements)
    return document.appended(digest)


def without_links_to(document: Document, paths: Iterable[str]) -> str:
    """Return the note's text without those lines of its digests that end in a link to one of `paths`."""
    blocks = digest_blocks(document)
    if not blocks:
        return document.text
    links = {link_to(path) for path in paths}
    replacements: dict[Block, str | None] = {}
    for block in blocks:
        lines = document.lines[block.line - 1 : block.end_line]
        replacements[block] = "\n".join(line for line in lines if not _ends_in_link(line, links))
    return replace_blocks(document.text, replacements)


def _ends_in_link(line: str, links: set[str]) -> bool:
    _, parenthesis, rest = line.rpartition("(")
    return parenthesis + rest in links
