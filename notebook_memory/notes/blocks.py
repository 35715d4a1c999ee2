"""Split a body into top-level blocks. A block that says something is one statement.

This is a line scanner and not a full Markdown parser, because every hit and every indexed note goes
through it. A test holds it to markdown-it's block boundaries.
"""

import hashlib
import re
import unicodedata
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from notebook_memory.notes.comments import CommentEnds, has_comment_markers, without_comments
from notebook_memory.notes.replaced import ReplacedBy
from notebook_memory.notes.stamps import (
    DIGEST_END,
    DIGEST_START,
    REPLACED_HEADING,
    Stamp,
    is_block_id,
    only_ending,
    split_ending,
)

_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+(.*)|$)")
_BREAK = re.compile(r" {0,3}([-*_])[ \t]*(?:\1[ \t]*){2,}+$")
_ITEM = re.compile(r"( {0,3})([-*+]|\d{1,9}[.)])(?:[ \t]|$)")
_UNDERLINE = re.compile(r" {0,3}(=+|-+)[ \t]*$")
_TABLE_RULE = re.compile(r"[ \t|:]*-[ \t|:-]*$")
# The first characters of every line that is more than text. Other lines are spared the patterns above.
_OPENERS = frozenset(" `~#-*+_=<0123456789")
# Any other number at the start of a line, such as a year, goes on with the paragraph above it.
_MARKERS_THAT_END_A_PARAGRAPH = ("-", "*", "+", "1.", "1)")
_BULLET_WIDTH = len("- ")
_CODE_INDENT = " " * 4
_FINGERPRINT_BYTES = 8
HIDDEN = "hidden"  # the kind of a block that editors do not show: a comment, or a block id on a line of its own
NO_STATEMENTS = ("heading", "digest", HIDDEN)  # the kinds of block that state nothing


class Block(NamedTuple):
    """A paragraph, list item, table, code block, heading or digest, and where it stands in its note."""

    kind: str  # paragraph, item, code, table, or one of `NO_STATEMENTS`; `Document` also makes properties, title, row
    line: int  # counts from 1, header included
    end_line: int  # inclusive, and with its stamps
    text: str  # with no stamps, and an item's with no marker or indent; a digest's is empty
    headings: tuple[str, ...] = ()  # those in force just before it, outermost first
    stamps: tuple[Stamp, ...] = ()
    replaced_by: ReplacedBy | None = None  # as its own ending says; `Document.replaced_by` also asks the header

    @property
    def has_ending(self) -> bool:
        """Whether anything follows its text that is not a part of it."""
        return bool(self.stamps or self.replaced_by)


def split_blocks(
    lines: list[str], start: int = 0, *, with_comments: bool = False, known: Sequence[Block] = ()
) -> Iterator[Block]:
    """Yield the blocks of `lines` from the index `start` on. Rules, empty items and empty headings are left out.

    With `with_comments`, nothing within a comment opens a block. Without, a comment is text like any other.
    `known` are blocks that the lines are sure to have, as from `settled_blocks`. They are not read again.
    """
    known_at = {block.line - 1: block for block in known if block.kind != "heading"}  # the scanner must meet those
    scanner = _Scanner(lines, CommentEnds(lines) if with_comments else None)
    index = start
    while index < len(lines):
        block = (known_at.get(index) or scanner.read_block(index)) if lines[index].strip() else None
        if block is None:
            index += 1
            continue
        if block.text or block.kind == "digest":
            yield block
        index = block.end_line


def settled_blocks(blocks: list[Block]) -> list[Block]:
    """Return those of a body's blocks that further lines cannot change, unless they open or close a comment.

    Where a block ends depends on the one after it, and an item or a paragraph may go on across hidden ones.
    """
    shown = (place for place in reversed(range(len(blocks))) if blocks[place].kind != HIDDEN)
    next(shown, None)
    return blocks[: next(shown, 0)]


class _Scanner:
    """Reads the blocks of one body in order, and keeps track of the headings above them.

    Throughout this file, `index` counts from 0 and `end` is the index after a block, which equals its `end_line`.
    Blocks are built by position, because keywords make that much slower and it happens for every block.
    """

    def __init__(self, lines: list[str], comments: CommentEnds | None) -> None:
        self._lines = lines
        self._comments = comments
        self._titles_by_level: dict[int, str] = {}
        self._headings: tuple[str, ...] = ()
        self._digest_ends: deque[int] | None = None

    def read_block(self, index: int) -> Block | None:
        """Read the block that starts at a line that is not blank. Return None for a horizontal rule."""
        line = self._lines[index]
        if self._comments and (end := _comment_end(self._lines, index, self._comments)):
            return Block(HIDDEN, index + 1, end, "\n".join(self._lines[index:end]).strip(), self._headings)
        if line[0] not in _OPENERS:
            return self._read_text(index)
        if line.rstrip() == DIGEST_START:
            return Block("digest", index + 1, self._digest_end(index), "", self._headings)
        if fence := _FENCE.match(line):
            end = _fence_end(self._lines, index, fence[1])
            code = Block("code", index + 1, end, "\n".join(self._lines[index:end]), self._headings)
            return self._with_stamps_below(code)
        if line.rstrip() == REPLACED_HEADING:
            return None
        if heading := _HEADING.match(line):
            hashes, title = heading.groups("")
            return self._enter_heading(index, index + 1, _without_closing_hashes(title), level=len(hashes))
        if _BREAK.match(line) and not _opens_longer_item(self._lines, index):
            return None
        if item := _ITEM.match(line):
            return self._read_item(index, item)
        return self._read_text(index)

    def _read_item(self, index: int, item: re.Match[str]) -> Block:
        indent = item[1]
        width = len(indent) + _BULLET_WIDTH
        end = _item_end(self._lines, index, width, self._comments)
        if (past_comment := self._past_comment(index, end)) > end:
            end = _item_end(self._lines, past_comment - 1, width, self._comments)
        item_lines = [self._lines[index][item.end() :]]
        for line in self._lines[index + 1 : end]:
            item_lines.append(_dedent(line, max(item.end(), _BULLET_WIDTH)))
        text, stamps, replaced_by = split_ending("\n".join(item_lines).strip())
        return Block("item", index + 1, end, text, self._headings, stamps, replaced_by)

    def _read_text(self, index: int) -> Block:
        """Read a paragraph, a table or an underlined heading. Only the second line tells which it is."""
        lines = self._lines
        second = lines[index + 1] if index + 1 < len(lines) else ""
        level = _underline_level(second) if second and second[0] in _OPENERS else None
        if level is not None:
            return self._enter_heading(index, index + 2, lines[index].strip(), level=level)
        end = self._past_comment(index, _paragraph_end(lines, index, self._comments))
        is_table = end > index + 1 and "|" in second and _TABLE_RULE.match(second)
        text = "\n".join(lines[index:end]).strip()
        if is_table:
            return self._with_stamps_below(Block("table", index + 1, end, text, self._headings))
        if text.startswith("^") and is_block_id(text):
            return Block(HIDDEN, index + 1, end, text, self._headings)
        text, stamps, replaced_by = split_ending(text)
        return self._with_stamps_below(Block("paragraph", index + 1, end, text, self._headings, stamps, replaced_by))

    def _past_comment(self, index: int, end: int) -> int:
        """A block that opens a comment goes on to where that closes."""
        if self._comments is None:
            return end
        text = "\n".join(self._lines[index:end])
        is_code = text.startswith((_CODE_INDENT, "\t"))
        return self._comments.past(text, end) if has_comment_markers(text) and not is_code else end

    def _next_line(self, end: int) -> int | None:
        """The index of the line after a block, across one blank line."""
        if end < len(self._lines) and not self._lines[end].strip():
            end += 1
        return end if end < len(self._lines) else None

    def _with_stamps_below(self, block: Block) -> Block:
        """What cannot end in a stamp, such as a table or code, has its stamps on a line of their own after it.

        They follow its block id, which Obsidian gives to whatever stands just above.
        """
        below = None if block.stamps else self._next_line(block.end_line)
        if below and block.kind != "paragraph" and is_block_id(self._lines[below]):
            block = block._replace(end_line=below + 1)
            below = self._next_line(block.end_line)
        if below is None or not (ending := only_ending(self._lines[below])):
            return block
        stamps, replaced_by = ending
        return block._replace(end_line=below + 1, stamps=stamps, replaced_by=replaced_by or block.replaced_by)

    def _enter_heading(self, index: int, end: int, title: str, *, level: int) -> Block:
        """Return the heading's block, and put the blocks that follow under it."""
        if self._comments:
            past_comment = self._past_comment(index, end)
            title = without_comments("\n".join([title, *self._lines[end:past_comment]])).strip()
            end = past_comment
        block = Block("heading", index + 1, end, title, self._headings)
        self._titles_by_level = {outer: text for outer, text in self._titles_by_level.items() if outer < level}
        self._titles_by_level[level] = title
        self._headings = tuple(self._titles_by_level.values())
        return block

    def _digest_end(self, index: int) -> int:
        """A digest that is never closed is only its opening line."""
        if self._digest_ends is None:
            # Listed once, so that many unclosed digests do not each cost a pass over the rest of the note.
            self._digest_ends = deque(at for at, line in enumerate(self._lines) if line.rstrip() == DIGEST_END)
        while self._digest_ends and self._digest_ends[0] < index:
            self._digest_ends.popleft()
        last = self._digest_ends[0] if self._digest_ends else index
        return last + 1


def _without_closing_hashes(title: str) -> str:
    """Hashes close a heading only after a space, so "C#" keeps its own."""
    bare = title.rstrip().rstrip("#")
    if not bare or bare[-1] in " \t":
        return bare.strip()
    return title.strip()


def _underline_level(line: str) -> int | None:
    """The level of the heading that `line` makes of the line above it. A single "-" or "=" makes none."""
    underline = _UNDERLINE.match(line)
    if underline is None or len(underline[1]) == 1:
        return None
    return 1 if underline[1].startswith("=") else 2


def _closes_fence(line: str, fence: str) -> bool:
    bare = line.strip()
    return bare.startswith(fence) and not bare.strip(fence[0]) and not line.startswith(_CODE_INDENT)


def _fence_end(lines: list[str], index: int, fence: str) -> int:
    """A code block that is never closed runs to the last line that is not blank."""
    for after in range(index + 1, len(lines)):
        if fence in lines[after] and _closes_fence(lines[after], fence):
            return after + 1
    end = len(lines)
    while not lines[end - 1].strip():
        end -= 1
    return end


def _interrupts(line: str) -> bool:
    """Whether `line` opens a code block, heading, rule or digest, which need no blank line before them."""
    if line[0] not in _OPENERS:
        return False
    return bool(_FENCE.match(line) or _HEADING.match(line) or _BREAK.match(line) or line.rstrip() == DIGEST_START)


def _opens_longer_item(lines: list[str], index: int) -> bool:
    """Whether a line that looks like a rule, such as "- ---", is the first of several lines of a list item."""
    return lines[index].startswith("- ") and _item_end(lines, index, _BULLET_WIDTH) > index + 1


def _comment_end(lines: list[str], index: int, comments: CommentEnds) -> int | None:
    """The index after a comment that has whole lines to itself from this one on. A digest's marker is none."""
    return None if lines[index].rstrip() == DIGEST_START else comments.of_own_lines(index)


def _item_end(lines: list[str], index: int, indent: int, comments: CommentEnds | None = None) -> int:
    """An item takes the indented lines after it, also across blank ones, and text that follows with no gap.

    A comment that is not indented belongs to it only if more of it follows.
    """
    indents = (" " * indent, "\t")
    end = past_comment = index + 1
    for after in range(index + 1, len(lines)):
        line = lines[after]
        if after < past_comment or not line.strip():
            continue
        if not line.startswith(indents):
            if comments and after == max(end, past_comment) and (comment_end := _comment_end(lines, after, comments)):
                past_comment = comment_end
                continue
            follows_gap = after > end
            if follows_gap or not _continues_item(line, previous=lines[after - 1]):
                break
        end = after + 1
    return end


def _continues_item(line: str, *, previous: str) -> bool:
    """Whether a line that is not indented still belongs to the item just above it. A stamp ends an item."""
    if _ITEM.match(line) or _interrupts(line) or line[0] in ">|":
        return False
    return not _ends_statement(previous, following=line)


def _ends_statement(line: str, *, following: str) -> bool:
    """A stamp speaks for nothing that is typed after it."""
    _, stamps, replaced_by = split_ending(f" {line}")
    return bool(stamps or replaced_by) and not is_block_id(following)


def _dedent(line: str, width: int) -> str:
    """Take off one tab, or up to `width` spaces."""
    if line.startswith("\t"):
        return line[1:]
    spaces = len(line) - len(line.lstrip(" "))
    return line[min(width, spaces) :]


def _paragraph_end(lines: list[str], index: int, comments: CommentEnds | None) -> int:
    """A comment on lines of its own belongs to a paragraph only if more of that follows."""
    end = following = index + 1
    while following < len(lines) and lines[following].strip():
        line = lines[following]
        if line[0] in _OPENERS and (_interrupts(line) or _opens_list(line)):
            break
        if "`@" in lines[end - 1] and _ends_statement(lines[end - 1], following=line):
            break
        if comments and (comment_end := _comment_end(lines, following, comments)):
            following = comment_end
        else:
            end = following = following + 1
    return end


def _opens_list(line: str) -> bool:
    item = _ITEM.match(line)
    return item is not None and item[2] in _MARKERS_THAT_END_A_PARAGRAPH


def missing_fence(block: Block) -> str:
    """Return the line that an unclosed code block lacks, or an empty string for any other block."""
    if block.kind != "code":
        return ""
    opening = _FENCE.match(block.text.partition("\n")[0])
    if opening is None:
        return ""
    fence = opening[1]
    last_line = block.text.rpartition("\n")[-1]
    is_closed = "\n" in block.text and _closes_fence(last_line, fence)
    return "" if is_closed else fence


def canonical(text: str) -> str:
    """Return the text less its spacing, its first letter's case and a final full stop.

    It only narrows the search for equal statements, which `statements.same_fact` then decides. Review items hold
    its hashes, so it must not change.
    """
    if "\n" in text:
        text = text.replace("\n\n", " ").replace("\n", " ")  # which spares most texts the split below
    has_plain_spacing = text.isprintable() and "  " not in text
    text = text.strip() if has_plain_spacing else " ".join(text.split())
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
    if text.endswith((".", "。")) and not text.endswith(".."):
        text = text[:-1].rstrip()
    return text[:1].lower() + text[1:]


def fingerprint(text: str) -> int:
    """Return a 64-bit hash that is equal for statements with the same `canonical` form."""
    return int.from_bytes(hashlib.blake2b(canonical(text).encode(), digest_size=_FINGERPRINT_BYTES).digest())


def replace_blocks(text: str, replacements: dict[Block, str | None]) -> str:
    """Return `text` with each of these blocks swapped for new text or, for None, removed.

    A removal also takes a blank line that it would leave doubled. Every other line stays as it is.
    """
    lines = text.split("\n")
    kept: list[str] = []
    done = 0
    for block in sorted(replacements, key=lambda block: block.line):
        kept += lines[done : block.line - 1]
        done = block.end_line
        replacement = replacements[block]
        if replacement is not None:
            kept.append(replacement)
        elif _leaves_spare_blank(kept, lines, done):
            # The last of `lines` stands for the final line end, so there the blank line before the block goes.
            if done + 1 < len(lines):
                done += 1
            elif kept and not kept[-1].strip():
                kept.pop()
    return "\n".join(kept + lines[done:])


def _leaves_spare_blank(kept: list[str], lines: list[str], following: int) -> bool:
    """Whether `lines[following]` is blank and would come first, or just after a blank line or the header."""
    if following >= len(lines) or lines[following].strip():
        return False
    return not kept or kept[-1].strip() in ("", "---", "+++")
