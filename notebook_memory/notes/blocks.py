"""Split a body into top-level blocks. A block other than a heading is one statement.

This is a line scanner and not a full Markdown parser, because every hit and every indexed note goes
through it. A test holds it to markdown-it's block boundaries.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from notebook_memory.notes.stamps import DIGEST_END, DIGEST_START, Stamp, split_stamps

_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+(.*)|$)")
_BREAK = re.compile(r" {0,3}([-*_])[ \t]*(?:\1[ \t]*){2,}+$")
_ITEM = re.compile(r"( {0,3})([-*+]|\d{1,9}[.)])(?:[ \t]|$)")
_UNDERLINE = re.compile(r" {0,3}(=+|-+)[ \t]*$")
_TABLE_RULE = re.compile(r"[ \t|:]*-[ \t|:-]*$")
_OPENERS = frozenset(" `~#-*+_=<0123456789")


class Block(NamedTuple):
    kind: str  # paragraph, item, code, table, heading or digest
    line: int  # counts from 1, header included
    end_line: int  # inclusive
    text: str  # an item's text has no marker, indent or stamps
    headings: tuple[str, ...] = ()
    stamps: tuple[Stamp, ...] = ()


def split_blocks(lines: list[str], start: int = 0) -> Iterator[Block]:
    trail: list[tuple[int, str]] = []
    headings: tuple[str, ...] = ()
    index, count = start, len(lines)
    digest_ends = None
    while index < count:
        line = lines[index]
        if not line.strip():
            index += 1
            continue
        kind, end, text, level = "paragraph", index + 1, "", 0
        stamps: tuple[Stamp, ...] = ()
        if line[0] not in _OPENERS:
            pass
        elif line.rstrip() == DIGEST_START:
            if digest_ends is None:
                digest_ends = [i for i in range(count - 1, index, -1) if lines[i].rstrip() == DIGEST_END]
            while digest_ends and digest_ends[-1] < index:
                digest_ends.pop()
            kind, end = "digest", (digest_ends[-1] if digest_ends else index) + 1
        elif fence := _FENCE.match(line):
            kind, end = "code", _fence_end(lines, index, fence[1])
            text = "\n".join(lines[index:end])
        elif heading := _HEADING.match(line):
            kind, level, text = "heading", len(heading[1]), _heading_text(heading[2] or "")
        elif _BREAK.match(line) and not (line.startswith("- ") and _item_end(lines, index, 2) > end):
            index += 1
            continue
        elif item := _ITEM.match(line):
            kind, end = "item", _item_end(lines, index, len(item[1]) + 2)
            rest = (_dedent(more, max(item.end(), 2)) for more in lines[index + 1 : end])
            text, stamps = split_stamps("\n".join([line[item.end() :], *rest]).strip())
        if kind == "paragraph":
            kind, end, level = _paragraph_end(lines, index)
            text = "\n".join(lines[index : end - bool(level)]).strip()
        if level:
            trail = [*(pair for pair in trail if pair[0] < level), (level, text)]
        if text or kind == "digest":
            yield Block(kind, index + 1, end, text, headings, stamps)
        if level:
            headings = tuple(title for _, title in trail)
        index = end


def _heading_text(text: str) -> str:
    bare = text.rstrip().rstrip("#")
    return (bare if not bare or bare[-1] in " \t" else text).strip()


def _closes(line: str, fence: str) -> bool:
    bare = line.strip()
    return bare.startswith(fence) and not bare.strip(fence[0]) and not line.startswith("    ")


def _fence_end(lines: list[str], index: int, fence: str) -> int:
    for after in range(index + 1, len(lines)):
        if fence in lines[after] and _closes(lines[after], fence):
            return after + 1
    return next(after + 1 for after in range(len(lines) - 1, index - 1, -1) if lines[after].strip())


def missing_fence(block: Block) -> str:
    """The line that an unclosed code block lacks, or an empty string."""
    fence = _FENCE.match(block.text.split("\n", 1)[0]) if block.kind == "code" else None
    if not fence or (block.end_line > block.line and _closes(block.text.rsplit("\n", 1)[-1], fence[1])):
        return ""
    return fence[1]


def _interrupts(line: str) -> bool:
    return line[0] in _OPENERS and bool(
        _FENCE.match(line) or _HEADING.match(line) or _BREAK.match(line) or line.rstrip() == DIGEST_START
    )


def _item_end(lines: list[str], index: int, indent: int) -> int:
    end = index + 1
    for after in range(index + 1, len(lines)):
        line = lines[after]
        if not line.strip():
            continue
        if not line.startswith((" " * indent, "\t")):
            follows_text = after == end and not split_stamps(lines[after - 1])[1]
            if not follows_text or _interrupts(line) or _ITEM.match(line) or line[0] in ">|":
                break
        end = after + 1
    return end


def _dedent(line: str, width: int) -> str:
    if line.startswith("\t"):
        return line[1:]
    return line[min(width, len(line) - len(line.lstrip(" "))) :]


def _paragraph_end(lines: list[str], index: int) -> tuple[str, int, int]:
    """Its kind, the index after it, and its level if an underline makes it a heading."""
    end = index + 1
    while end < len(lines) and (line := lines[end]).strip():
        if line[0] in _OPENERS:
            if (underline := _UNDERLINE.match(line)) and end == index + 1 and len(underline[1]) > 1:
                return "heading", end + 1, 1 if underline[1][0] == "=" else 2
            if _interrupts(line) or ((item := _ITEM.match(line)) and item[2] in ("-", "*", "+", "1.", "1)")):
                break
        end += 1
    is_table = end > index + 1 and "|" in lines[index + 1] and _TABLE_RULE.match(lines[index + 1])
    return "table" if is_table else "paragraph", end, 0


def canonical(text: str) -> str:
    """Statements are the same only when equal but for spacing, the first letter's case and a final full stop."""
    text = text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
    if text.endswith((".", "。")) and not text.endswith(".."):
        text = text[:-1].rstrip()
    return text[:1].lower() + text[1:]


def fingerprint(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(canonical(text).encode(), digest_size=8).digest())


def replace_blocks(text: str, replacements: dict[Block, str | None]) -> str:
    """Swap or, for None, remove blocks. Every other line stays as it is."""
    lines = text.split("\n")
    out: list[str] = []
    done = 0
    for block in sorted(replacements, key=lambda block: block.line):
        out += lines[done : block.line - 1]
        done = block.end_line
        if (new := replacements[block]) is not None:
            out.append(new)
        elif done < len(lines) and not lines[done].strip() and (not out or out[-1].strip() in ("", "---")):
            if done + 1 < len(lines):
                done += 1
            elif out and not out[-1].strip():
                out.pop()
    return "\n".join(out + lines[done:])
