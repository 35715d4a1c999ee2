"""The generated block in `MEMORY.md`, and the one that holds a topic's summary. Neither is indexed."""

from collections.abc import Iterable
from urllib.parse import quote

from notebook_memory.notes.blocks import Block, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.stamps import DIGEST_END, DIGEST_START

DIGEST_PATH = "MEMORY.md"


def link_to(path: str) -> str:
    return f"({quote(path)})"


def digest_blocks(document: Document) -> list[Block]:
    return [block for block in document.blocks if block.kind == "digest"]


def with_digest(document: Document, lines: list[str]) -> str:
    block = "\n".join([DIGEST_START, *lines, DIGEST_END])
    if old := digest_blocks(document):
        return replace_blocks(document.text, {old[0]: block, **dict.fromkeys(old[1:])})
    return document.appended("\n" * bool(document.blocks and document.blocks[-1].stamps) + block)


def without_links_to(document: Document, paths: Iterable[str]) -> str:
    if not (blocks := digest_blocks(document)):
        return document.text
    links = {link_to(path) for path in paths}

    def kept(block: Block) -> str:
        return "\n".join(
            line for line in document.lines[block.line - 1 : block.end_line] if line[line.rfind("(") :] not in links
        )

    return replace_blocks(document.text, {block: kept(block) for block in blocks})
