"""One version of one file, parsed."""

import hashlib
from bisect import bisect_right
from datetime import datetime
from functools import cached_property
from typing import Any

from notebook_memory.errors import InvalidInput, TooLarge
from notebook_memory.notes import aliases, toml_header
from notebook_memory.notes.blocks import (
    HIDDEN,
    NO_STATEMENTS,
    Block,
    missing_fence,
    replace_blocks,
    settled_blocks,
    split_blocks,
)
from notebook_memory.notes.comments import has_comment_markers, may_open_or_close, without_comments
from notebook_memory.notes.conflicts import OPENING_MARKER
from notebook_memory.notes.dating import PropertyTimes, implied_time, read_property_times
from notebook_memory.notes.encoding import decode, encode_like, looks_misread
from notebook_memory.notes.fields import UNKNOWN_SOURCE, Fields
from notebook_memory.notes.header import read_fields, read_header
from notebook_memory.notes.header_lines import Problem
from notebook_memory.notes.links import Link, find_links
from notebook_memory.notes.names import generated_words, stem
from notebook_memory.notes.own_values import read_own_values
from notebook_memory.notes.passages import Passage, split_passages
from notebook_memory.notes.replaced import ReplacedBy
from notebook_memory.notes.secrets import find_secrets, mask, unmask
from notebook_memory.notes.sides import read_sides
from notebook_memory.notes.stamps import DIGEST_START, REPLACED_HEADING, Stamp, in_force
from notebook_memory.notes.tags import each_once, inline_tags, tags_in_older_field

_MIB = 1024 * 1024
MAX_NOTE_BYTES = 4 * _MIB
_VERSION_LENGTH = 16
_INDENTED_CODE = ("    ", "\t")
_SPEAKERS = ("User:", "Assistant:")
TABLE_HEAD_LINES = 2  # the column names and the rule under them


def version_of(data: bytes) -> str:
    """Return the short hash that names these bytes as one version of a note."""
    return hashlib.sha256(data).hexdigest()[:_VERSION_LENGTH]


def check_size(size: int) -> None:
    """Raise TooLarge if a note of `size` bytes is over the limit."""
    if size > MAX_NOTE_BYTES:
        raise TooLarge(f"it is over the limit of {MAX_NOTE_BYTES // _MIB} MiB for a note; split it into smaller notes")


def rows_of(table: Block) -> list[Block]:
    """Return a table's rows as blocks of their own, each with the table's stamps."""
    lines = enumerate(table.text.split("\n")[TABLE_HEAD_LINES:], table.line + TABLE_HEAD_LINES)
    return [table._replace(kind="row", line=line, end_line=line, text=text.strip()) for line, text in lines]


def _without_empty_section(text: str) -> str:
    """The heading over a topic's replaced statements goes with the last of them."""
    topic = Document(text.encode())
    line = topic.replaced_heading_at
    if line is None:
        return text
    below = next((block for block in topic.blocks if block.line > line), None)
    if below and below.kind != "heading":
        return text
    return replace_blocks(text, {Block("heading", line, line, ""): None})


class Document:
    """One version of one note. Its header is read at once, and its body when first needed.

    Everything but `data`, `raw`, `raw_lines` and `secrets` is read from the text with its secrets masked.
    Making one raises TooLarge for a note or header over its limit, and InvalidInput for bytes that are not text.
    An `earlier` version changes nothing in it, but spares reading the blocks again where lines were only added.

    Attributes:
        data: The file's bytes.
        version: The hash of those bytes.
        raw: The decoded text, secrets included.
        raw_lines: Its lines.
        secrets: The credentials found in `raw`.
        text: `raw` with its secrets masked. Changes start from this, and `revised` turns them into bytes.
        may_have_endings: False if no statement has a stamp or a mark, which is known without splitting the body.
        lines: The lines of `text`.
        header: Where the header and each of its fields stand in `lines`.
        fields: What those fields mean.
        sides: For a note with git's conflict markers, which of its two headers speaks for each line; else None.
        problems: What a person should mend in the file, each with its line.
    """

    def __init__(self, data: bytes, earlier: "Document | None" = None) -> None:
        check_size(len(data))
        self.data = data
        self.version = version_of(data)
        self.raw = decode(data)
        self.secrets = find_secrets(self.raw)
        self.text = mask(self.raw, self.secrets) if self.secrets else self.raw
        self.may_have_endings = "`@" in self.text
        self.lines = self.text.split("\n")
        self.raw_lines = self.raw.split("\n") if self.secrets else self.lines
        self.header = read_header(self.lines)
        self.fields, self.problems = read_fields(self.header)
        self.sides = read_sides(self.lines) if OPENING_MARKER in self.text else None
        if self.sides:
            self.fields = self.sides.common_fields(self.fields)
            self.problems = [self.sides.problem]
        for secret in self.secrets:
            advice = "is masked and not indexed; remove it from the file and rotate it"
            self.problems.append(Problem(secret.line, f"a secret ({secret.kind}) {advice}"))
        if looks_misread(data, self.raw):
            self.problems.append(Problem(1, "it is neither UTF-8 nor Windows-1252 text; save it as UTF-8"))
        self._known_blocks = settled_blocks(earlier.blocks) if earlier and self._only_adds_lines_to(earlier) else []

    def _only_adds_lines_to(self, earlier: "Document") -> bool:
        """Whether the lines of `earlier` are the first of these, and the rest cannot change how they are read."""
        if self.sides or earlier.sides or not earlier.text.endswith("\n") or not self.text.startswith(earlier.text):
            return False
        is_read_alike = self.header.body == earlier.header.body and self._has_comments == earlier._has_comments
        return is_read_alike and not may_open_or_close(self.text[len(earlier.text) :])

    def revised(self, text: str) -> bytes:
        """Return the bytes for a changed copy of `self.text`: secrets back in place, saved as the file was.

        Raises InvalidInput if the file's encoding is unknown and the change brings new characters beyond ASCII.
        """
        if looks_misread(self.data, self.raw) and self._adds_non_ascii(text):
            raise InvalidInput("the note's encoding is unknown, so this change would garble it; save it as UTF-8 first")
        if self.fields.merged_from and DIGEST_START in text:
            text = self._without_outdated_summary(text)
        if self.fields.merged_from and REPLACED_HEADING in text:
            text = _without_empty_section(text)
        return encode_like(self.data, unmask(text, self.raw))

    def _adds_non_ascii(self, text: str) -> bool:
        added = set(text) - set(self.text)
        return not all(char.isascii() for char in added)

    def _without_outdated_summary(self, text: str) -> str:
        """A topic's summary must not outlive a statement under it, which also ends when it is replaced."""
        lines = text.split("\n")
        blocks = list(split_blocks(lines, read_header(lines).body))
        before = {block.text for block in self.statements if not block.replaced_by}
        after = {block.text for block in blocks if not block.replaced_by}
        if before <= after:
            return text
        return replace_blocks(text, {block: None for block in blocks if block.kind == "digest"})

    @property
    def body(self) -> str:
        """The text after the header."""
        return "\n".join(self.lines[self.header.body :])

    @cached_property
    def own_values(self) -> dict[str, Any]:
        """Its own fields with JSON's types, by their names as written. Copy them before handing them out."""
        if self.header.is_toml:
            return toml_header.read_own_values(self.header.own_fields, self.lines)
        return read_own_values(self.header.own_fields, self.lines)

    @cached_property
    def aliases(self) -> tuple[str, ...]:
        """Its other names, by which searches and links find it too."""
        return () if self.fields.sealed else aliases.names_in(self.own_values)

    @cached_property
    def blocks(self) -> list[Block]:
        """The body's blocks, in order. A sealed note has none."""
        if self.fields.sealed:
            return []
        lines = self.sides.body_lines if self.sides else self.lines
        return list(split_blocks(lines, self.header.body, with_comments=self._has_comments, known=self._known_blocks))

    @cached_property
    def _is_chat(self) -> bool:
        is_episode = self.fields.kind == "episode"
        return is_episode and bool(self.fields.chat_turns or any(line.startswith(_SPEAKERS) for line in self.lines))

    @cached_property
    def _has_comments(self) -> bool:
        """What a chat's messages said is all text."""
        return has_comment_markers(self.text) and not self._is_chat

    def is_verbatim(self, path: str) -> bool:
        """Whether the note at `path` holds a caller's text as it was given, so that its statements hide nothing."""
        return self._is_chat or (generated_words(path) is not None and not self.fields.merged_from)

    def shown_text(self, block: Block, path: str) -> str:
        """Return a block's text as a reader gets it, which is without its comments."""
        return self._without_comments(block).strip() if self._hides_text(path) else block.text

    @property
    def comments(self) -> list[Block]:
        """The comments that have lines to themselves. One within a statement is a part of that."""
        return [block for block in self.blocks if block.kind == HIDDEN] if self._has_comments else []

    def _hides_text(self, path: str) -> bool:
        return self._has_comments and not self.is_verbatim(path)

    def _without_comments(self, block: Block) -> str:
        return without_comments(block.text) if self._is_prose(block) else block.text

    def _is_prose(self, block: Block) -> bool:
        return block.kind not in ("code", "properties") and not self.lines[block.line - 1].startswith(_INDENTED_CODE)

    @property
    def statements(self) -> list[Block]:
        """The blocks that say something, which is all but headings, digests and hidden ones."""
        return list(self._statements)

    @cached_property
    def _statements(self) -> list[Block]:
        return [block for block in self.blocks if block.kind not in NO_STATEMENTS]

    @cached_property
    def passages(self) -> list[Passage]:
        """The pieces to index: people's own header fields, then the body. See also `passages_at`."""
        return list(split_passages(self._properties() + self.blocks))

    @cached_property
    def _shown_passages(self) -> list[Passage]:
        return list(split_passages(self._properties() + self.blocks, self._without_comments))

    def _properties(self) -> list[Block]:
        """One block for each run of people's own header fields, which are all that some notes hold."""
        if self.fields.sealed:
            return []
        runs: list[range] = []
        for field in self.header.own_fields:
            if not field.value or field.name in aliases.FIELDS:  # those are a part of every passage's label
                continue
            if runs and runs[-1].stop >= field.start:
                runs[-1] = range(runs[-1].start, field.end)
            else:
                runs.append(range(field.start, field.end))
        return [
            Block("properties", run.start + 1, run.stop, "\n".join(self.lines[run.start : run.stop])) for run in runs
        ]

    def is_metadata(self, block: Block) -> bool:
        """Whether a block is own fields that only label a fact. A person's properties say something themselves."""
        return block.kind == "properties" and bool(self.fields.source and self.statements)

    def passages_at(self, path: str) -> list[Passage]:
        """Return the passages of this note as kept at `path`. A note with nothing to index is found by its title."""
        passages = self._shown_passages if self._hides_text(path) else self.passages
        if passages or any(block.kind == "digest" for block in self.blocks):
            return passages
        line = self._title_line()
        title = self.title(path)
        return [Passage(line, line, title, Block("title", line, line, title))]

    def _title_line(self) -> int:
        """The line of the `title` field, or else the first."""
        for field in self.header.fields:
            if field.name == "title":
                return field.start + 1
        return 1

    @cached_property
    def heading(self) -> str | None:
        """The text of the first heading, or None if there is none."""
        return next((block.text for block in self.blocks if block.kind == "heading"), None)

    def title(self, path: str) -> str:
        """Return the `title` field, or else the first heading, or else the name of the file at `path`."""
        if stated := self.fields.title or self.heading:
            return stated
        words = generated_words(path)
        return " ".join(words) if words else stem(path)

    @property
    def links(self) -> list[Link]:
        """The links in people's own header fields and in the body, apart from those in code and digests."""
        if "[" not in self.text:
            return []
        links: list[Link] = []
        for block in self._properties() + self.blocks:
            if block.kind != "code":
                links.extend(find_links(block.text, block.line))
        return links

    def tags(self, block: Block | None = None) -> tuple[str, ...]:
        """Return the header's tags and those in the text: all of them, or those that hold for one block.

        A tag in a stamped statement is that statement's alone. Any other is the whole note's, as in Obsidian.
        """
        if block is None:
            stamped = [one for one in self.blocks if one.stamps and "#" in one.text] if "#" in self.text else []
        else:
            stamped = [block] if block.stamps else []
        own = [tag for one in stamped for tag in self._tags_in(one)]
        return each_once([*self._tags_of_note, *own]) if own else self._tags_of_note

    @cached_property
    def _tags_of_note(self) -> tuple[str, ...]:
        more = list(tags_in_older_field(self.header))
        if "#" in self.text:
            more += [tag for block in self.blocks if not block.stamps for tag in self._tags_in(block)]
        return each_once([*self.fields.tags, *more]) if more else self.fields.tags

    def _tags_in(self, block: Block) -> list[str]:
        if "#" not in block.text or block.kind == HIDDEN or self._is_chat or not self._is_prose(block):
            return []
        return inline_tags(without_comments(block.text))

    @cached_property
    def _property_times(self) -> PropertyTimes:
        return read_property_times(self.header)

    def implied_time(self, path: str) -> datetime | None:
        """Return the time that its name or its properties give the note at `path`. It counts where `updated` is not."""
        return None if self.fields.updated and not self.sides else implied_time(path, self._property_times)

    @property
    def remarks(self) -> list[Problem]:
        """Its problems, and what else a reader should hear of though it keeps nothing from being written."""
        return self.problems if self.fields.updated else [*self.problems, *self._property_times.doubts]

    def stamp(self, block: Block | None, fallback_time: datetime) -> Stamp:
        """Return a statement's time, state and source: its own, else the header's.

        For a `block` of None they are the header's. `fallback_time` stands in where the header has no `updated`.
        """
        if block and block.stamps:
            return in_force(block.stamps)
        fields = self.fields_for(block)
        return Stamp(fields.updated or fallback_time, fields.confirmed, fields.source or UNKNOWN_SOURCE)

    def is_own_writing(self, block: Block | None) -> bool:
        """Whether nothing states a source or a state for it, as in a note that somebody wrote in an editor."""
        if self.fields.source or self.fields.confirmed or self.sides or (block and block.stamps):
            return False
        return not any(field.name == "confirmed" for field in self.header.fields)

    def replaced_by(self, block: Block | None) -> ReplacedBy | None:
        """Return what replaced a statement: by its own ending, else by the header if that speaks for it.

        For a `block` of None it is what replaced the whole note, which is so only if none of its statements holds.
        """
        if block:
            return block.replaced_by or (None if block.stamps else self._replaced_in_header)
        if not self._replaced_in_header and not self.may_have_endings:
            return None
        statements = self.statements
        if not all(map(self.replaced_by, statements)):
            return None
        return self.replaced_by(statements[-1]) if statements else self._replaced_in_header

    @cached_property
    def _replaced_in_header(self) -> ReplacedBy | None:
        return None if self.sides else self.header.replaced_by  # between conflict markers it may be only one side's

    @property
    def replaced_heading_at(self) -> int | None:
        """The line of the heading below which a topic keeps its replaced statements, if it has one."""
        if REPLACED_HEADING not in self.text:
            return None
        in_blocks = {line for block in self.blocks for line in range(block.line, block.end_line + 1)}
        headings = (line for line, text in enumerate(self.lines, 1) if text.rstrip() == REPLACED_HEADING)
        return next((line for line in headings if line > self.header.body and line not in in_blocks), None)

    def speaker_of(self, block: Block) -> str | None:
        """Return "User" or "Assistant" for a block of a stored chat, also for a later paragraph of their turn."""
        before = bisect_right(self._turn_openings, block.line, key=lambda one: one.line)
        opening = self._turn_openings[before - 1] if before else None
        # Its own turn's opening may have been deleted.
        if opening is None or self.sources_of(opening)[0] != self.sources_of(block)[0]:
            return None
        return self.lines[opening.line - 1].partition(":")[0]

    @cached_property
    def _turn_openings(self) -> list[Block]:
        """A label that a message only quotes is indented, and opens no turn."""
        if self.fields.kind != "episode":
            return []
        return [block for block in self.blocks if self.lines[block.line - 1].startswith(_SPEAKERS)]

    def sources_of(self, block: Block) -> list[str]:
        """Return every source that has stated a block."""
        return [stamp.source for stamp in block.stamps] or [self.fields_for(block).source or UNKNOWN_SOURCE]

    def fields_for(self, block: Block | None) -> Fields:
        """Return the header that speaks for a block. Between conflict markers that is its own side's."""
        if block and self.sides:
            return self.sides.fields_at(block.line) or self.fields
        return self.fields

    @property
    def asks_to_merge(self) -> bool:
        """Whether its header says `merge: true`, and does not merely leave the field out."""
        return self.fields.merge and any(field.name == "merge" for field in self.header.fields)

    @property
    def headers(self) -> list[Fields]:
        """The fields of its header, or of each side's where it has conflict markers."""
        return list(self.sides.headers.values()) if self.sides else [self.fields]

    @property
    def has_confirmed(self) -> bool:
        """Whether a person vouches for anything in it."""
        stamps = (stamp for block in self.blocks for stamp in block.stamps)
        return any(fields.confirmed for fields in self.headers) or any(stamp.confirmed for stamp in stamps)

    def written(self, block: Block) -> str:
        """Return a block's lines as they stand in the note."""
        return "\n".join(self.lines[block.line - 1 : block.end_line])

    def last_stated(self, fallback_time: datetime) -> datetime:
        """Return the latest time in the header or in any stamp. `fallback_time` stands in for a header's."""
        times = [self.fields.updated or fallback_time]
        if self.may_have_endings:
            for block in self.blocks:
                for stamp in block.stamps:
                    times.append(stamp.at)
        return max(times)

    @property
    def rows(self) -> list[Block]:
        """The rows of its tables, which can be removed one by one."""
        rows = []
        for block in self.blocks:
            if block.kind == "table":
                rows += rows_of(block)
        return rows

    def statement_at(self, line: int) -> Block | None:
        """Return the table row, or else the statement, that covers `line`, counted from 1. Return None if none does."""
        for block in self.rows + self.statements:
            if block.line <= line <= block.end_line:
                return block
        return None

    def appended(self, item: str) -> str:
        """Return the text with one more list item at its end. An open code block is closed first.

        In a topic that sets its replaced statements apart, the item goes above those.
        """
        if heading := self.replaced_heading_at:
            above = Document("\n".join(self.lines[: heading - 1]).rstrip("\n").encode())
            return "\n".join([above.appended(item), *self.lines[heading - 1 :]])
        text = self.text
        if text and not text.endswith("\n"):
            text += "\n"
        if self.blocks:
            last = self.blocks[-1]
            if fence := missing_fence(last):
                text += fence + "\n"
            if not self._joins_list(item) and not text.endswith("\n\n"):
                text += "\n"
        return f"{text}{item}\n"

    def _joins_list(self, item: str) -> bool:
        """Whether the note ends in a list of such items, with no blank lines between them."""
        *earlier, last = self.blocks[-2:]
        if last.kind != "item" or self.lines[last.line - 1][0].isdigit() != item[0].isdigit() or item[0] in "#<":
            return False
        is_spaced = bool(earlier) and earlier[0].kind == "item" and earlier[0].end_line + 1 < last.line
        return bool(last.stamps) or not is_spaced
