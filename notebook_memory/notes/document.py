"""One version of one file, parsed."""

import hashlib
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property

from notebook_memory.errors import InvalidInput, TooLarge
from notebook_memory.notes.blocks import Block, missing_fence, replace_blocks, split_blocks
from notebook_memory.notes.encoding import decode, encode_like, looks_misread
from notebook_memory.notes.fields import UNKNOWN_SOURCE, read_fields
from notebook_memory.notes.header import KNOWN, Problem, read_header
from notebook_memory.notes.links import Link, find_links
from notebook_memory.notes.names import generated_words, stem
from notebook_memory.notes.passages import Passage, split_passages
from notebook_memory.notes.secrets import find_secrets, mask, unmask
from notebook_memory.notes.stamps import DIGEST_START, Stamp, in_force

MAX_NOTE_BYTES = 4 * 1024 * 1024


def version_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def check_size(size: int) -> None:
    if size > MAX_NOTE_BYTES:
        raise TooLarge(f"it is over the limit of {MAX_NOTE_BYTES >> 20} MiB for a note; split it into smaller notes")


class Document:
    """Everything but `data` and `raw` is read from the text with its secrets masked."""

    def __init__(self, data: bytes) -> None:
        check_size(len(data))
        self.data = data
        self.version = version_of(data)
        self.raw = decode(data)
        self.secrets = find_secrets(self.raw)
        self.text = mask(self.raw, self.secrets) if self.secrets else self.raw
        self.lines = self.text.split("\n")
        self.header = read_header(self.lines)
        self.fields, self.problems = read_fields(self.header)
        for secret in self.secrets:
            advice = "is masked and not indexed; remove it from the file and rotate it"
            self.problems.append(Problem(secret.line, f"a secret ({secret.kind}) {advice}"))
        if looks_misread(data, self.raw):
            self.problems.append(Problem(1, "it is neither UTF-8 nor Windows-1252 text; save it as UTF-8"))

    def revised(self, text: str) -> bytes:
        """The bytes for a changed copy of `self.text`: secrets back in place, saved as the file was."""
        if looks_misread(self.data, self.raw) and not set(text) <= set(self.text).union(map(chr, range(128))):
            raise InvalidInput("the note's encoding is unknown, so this change would garble it; save it as UTF-8 first")
        if self.fields.merged_from and DIGEST_START in text:
            text = self._without_outdated_summary(text)
        return encode_like(self.data, unmask(text, self.raw))

    def _without_outdated_summary(self, text: str) -> str:
        """A topic's summary must not outlive a statement under it."""
        lines = text.split("\n")
        blocks = list(split_blocks(lines, read_header(lines).body))
        if {block.text for block in self.statements} <= {block.text for block in blocks}:
            return text
        return replace_blocks(text, {block: None for block in blocks if block.kind == "digest"})

    @property
    def body(self) -> str:
        return "\n".join(self.lines[self.header.body :])

    @cached_property
    def blocks(self) -> list[Block]:
        return [] if self.fields.sealed else list(split_blocks(self.lines, self.header.body))

    @property
    def statements(self) -> list[Block]:
        return [block for block in self.blocks if block.kind not in ("heading", "digest")]

    @cached_property
    def passages(self) -> list[Passage]:
        return list(split_passages([*self._properties(), *self.blocks]))

    def _properties(self) -> Iterator[Block]:
        """Runs of people's own header fields, which are all that some notes hold."""
        runs: list[list[int]] = []
        for field in self.header.fields:
            if field.name not in KNOWN and field.value and not self.fields.sealed:
                if runs and runs[-1][1] >= field.start:
                    runs[-1][1] = field.end
                else:
                    runs.append([field.start, field.end])
        for start, end in runs:
            yield Block("properties", start + 1, end, "\n".join(self.lines[start:end]))

    def passages_at(self, path: str) -> list[Passage]:
        """A note with nothing to index is found by its title."""
        if self.passages or any(block.kind == "digest" for block in self.blocks):
            return self.passages
        line = next((field.start + 1 for field in self.header.fields if field.name == "title"), 1)
        return [Passage(line, line, self.title(path), Block("title", line, line, self.title(path)))]

    @cached_property
    def heading(self) -> str | None:
        return next((block.text for block in self.blocks if block.kind == "heading"), None)

    def title(self, path: str) -> str:
        return self.fields.title or self.heading or " ".join(generated_words(path) or [stem(path)])

    @property
    def links(self) -> list[Link]:
        if "[" not in self.text:
            return []
        blocks = (block for block in (*self._properties(), *self.blocks) if block.kind != "code")
        return [link for block in blocks for link in find_links(block.text, block.line)]

    def stamp(self, block: Block | None, file_time: datetime) -> Stamp:
        """A statement's time, state and source: its own, else the header's."""
        if block and block.stamps:
            return in_force(block.stamps)
        return Stamp(self.fields.updated or file_time, self.fields.confirmed, self.fields.source or UNKNOWN_SOURCE)

    def last_stated(self, file_time: datetime) -> datetime:
        stamps = (stamp.at for block in self.blocks for stamp in block.stamps) if "`@" in self.text else ()
        return max([self.fields.updated or file_time, *stamps])

    @property
    def rows(self) -> list[Block]:
        """The rows of its tables, which can be removed one by one."""
        return [
            Block("row", line, line, self.lines[line - 1].strip(), block.headings)
            for block in self.blocks
            if block.kind == "table"
            for line in range(block.line + 2, block.end_line + 1)
        ]

    def statement_at(self, line: int) -> Block | None:
        return next((block for block in (*self.rows, *self.statements) if block.line <= line <= block.end_line), None)

    def appended(self, item: str) -> str:
        """The text with one more list item at its end."""
        text = self.text if self.text.endswith("\n") or not self.text else self.text + "\n"
        last = self.blocks[-1] if self.blocks else None
        if last and (fence := missing_fence(last)):
            text += fence + "\n"
        gap = "\n" if last and not last.stamps and not text.endswith("\n\n") else ""
        return f"{text}{gap}{item}\n"
