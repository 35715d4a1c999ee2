"""Take what is to be forgotten out of one version of one note: its statements, and their words in the header."""

import re
from collections.abc import Container
from typing import NamedTuple

from notebook_memory.changes.traces import Traces
from notebook_memory.index.words import STOP_WORDS
from notebook_memory.notes.blocks import Block, canonical, fingerprint, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import UNKNOWN_SOURCE, names_where
from notebook_memory.notes.header import Value, set_fields
from notebook_memory.notes.names import generated_words, name_words
from notebook_memory.notes.restamp import with_stamps
from notebook_memory.notes.statements import movable_blocks

_QUOTING_TEXTS = names_where(lambda rule: rule.may_quote and rule.form == "free text")
_MIN_QUOTE_LENGTH = 12  # characters; shorter text turns up inside other statements by chance
_MAX_QUOTES = 50  # each is looked for in every note

_Replacements = dict[Block, str | None]  # as `replace_blocks` takes them: None removes the block


class Spared(NamedTuple):
    """The statements that one note keeps, even if they have the same words as a forgotten one."""

    anywhere: Container[int] = frozenset()  # fingerprints
    under_headings: Container[tuple[int, tuple[str, ...]]] = frozenset()  # a fingerprint, and the headings above it

    def covers(self, statement: int, headings: tuple[str, ...]) -> bool:
        """Tell whether the statement with this fingerprint stays where it stands under these headings."""
        return statement in self.anywhere or (statement, headings) in self.under_headings


class Scrubber:
    """Cleans versions of notes of the traces of one forget. It reads and writes no file."""

    def __init__(self, traces: Traces) -> None:
        self._traces = traces
        texts = traces.statements.values()
        self._words = {word for text in texts for word in name_words(text)} - STOP_WORDS
        self._quotes = [text.lower() for text in texts if len(text) >= _MIN_QUOTE_LENGTH][:_MAX_QUOTES]

    def quotes(self, text: str) -> bool:
        """Tell whether a forgotten statement stands word for word inside this text."""
        plain = canonical(text).lower()
        return any(quote in plain for quote in self._quotes)

    def gives_away(self, label: str, remaining: str) -> set[str]:
        """Return the words of a title, tag or file name that the forgotten text had and the `remaining` text lacks."""
        words = set(name_words(label)) & self._words
        if words:  # spares reading a long text for nothing
            words -= set(name_words(remaining))
        return words

    def scrub(self, path: str, document: Document, spared: Spared, *, past: bool) -> bytes | None:
        """Return the bytes that may stay: `document.data` itself if it has no trace, and None if nothing may stay.

        `past` says that it is a version in history, which may lose earlier wordings of a statement too.
        """
        if self._traces.source:
            replacements = self._blocks_from_source(path, document)
        else:
            replacements = self._forgotten_blocks(path, document, spared, past=past)
        is_from_source = self._traces.is_from_source(document.fields.source)
        if not replacements and not is_from_source:
            return document.data

        rest = Document(document.revised(replace_blocks(document.text, replacements)))
        # A note that a person named is worth keeping even for its own header fields alone.
        is_peoples = generated_words(path) is None and not is_from_source
        is_worth_keeping = rest.statements or (is_peoples and rest.passages)
        if not is_worth_keeping:
            return None

        header = _fields_without_source(rest) if is_from_source else {}
        header |= _state_of_last_statement(rest)
        header |= self._fields_without_forgotten_words(rest)
        return rest.revised(set_fields(rest.text, header))

    # The body

    def _blocks_from_source(self, path: str, document: Document) -> _Replacements:
        """For the forget of a source. A statement that others have made too only loses this source's stamps."""
        unstamped = self._traces.unstamped.get(path, ())
        replacements: _Replacements = {}
        for block in document.blocks:
            others = [stamp for stamp in block.stamps if not self._traces.is_from_source(stamp.source)]
            if len(others) < len(block.stamps):
                replacements[block] = with_stamps(document, block, others) if others else None
            elif not block.stamps and fingerprint(block.text) in unstamped:
                replacements[block] = None
        return replacements

    def _forgotten_blocks(self, path: str, document: Document, spared: Spared, *, past: bool) -> _Replacements:
        """For any other forget. The largest pieces come first, so that those inside one that goes are passed over."""
        loses_wordings = past and path in self._traces.variants_in
        removals: _Replacements = {}
        for block in (*movable_blocks(document), *document.statements, *document.rows):
            statement = fingerprint(block.text)
            if spared.covers(statement, block.headings):
                continue
            if any(removed.line <= block.line <= removed.end_line for removed in removals):
                continue
            is_old_wording = loses_wordings and self._is_other_wording(block, document)
            if statement in self._traces.statements or is_old_wording:
                removals[block] = None
        return removals

    def _is_other_wording(self, block: Block, document: Document) -> bool:
        """Whether the block quotes the forgotten text, or each of the two has most of its words in the other."""
        # A table, or several blocks taken as one, would take unrelated text with it.
        if block.kind == "table" or block not in document.blocks:
            return False
        words = set(name_words(block.text)) - STOP_WORDS
        shared = words & self._words
        return self.quotes(block.text) or len(shared) > max(len(words), len(self._words)) / 2

    # The header

    def _fields_without_forgotten_words(self, rest: Document) -> dict[str, Value]:
        """A title and the tags lose only what gives the text away. Any other such field goes whole."""
        body = rest.body
        header: dict[str, Value] = {}
        for field in rest.header.own_fields:
            if field.value and self.gives_away(str(field.value), body):
                header[field.name] = None
        for name in _QUOTING_TEXTS:
            label = rest.fields.value_of(name) or ""
            if words := self.gives_away(label, body):
                header[name] = _title_without(label, words) if name == "title" else None
        tags = [tag for tag in rest.fields.tags if not self.gives_away(tag, body)]
        if len(tags) < len(rest.fields.tags):
            header["tags"] = tags or None
        return header


def _fields_without_source(rest: Document) -> dict[str, Value]:
    """For a header that names the forgotten source. Its own fields go too, if only stamped statements are left."""
    header: dict[str, Value] = {}
    if all(block.stamps for block in rest.statements):
        header = dict.fromkeys(field.name for field in rest.header.own_fields)
    return header | {"source": UNKNOWN_SOURCE}


def _state_of_last_statement(rest: Document) -> dict[str, Value]:
    """A header must not go on confirming the one statement that is left, if none of its stamps does."""
    statements = rest.statements
    if rest.fields.confirmed and len(statements) == 1 and statements[0].stamps:
        return {"confirmed": any(stamp.confirmed for stamp in statements[0].stamps)}
    return {}


def _title_without(title: str, words: set[str]) -> str | None:
    """The title without these words, and without a comma, colon or "and" that is left at either end."""
    kept = " ".join(part for part in title.split() if words.isdisjoint(name_words(part)))
    return re.sub(r"(?:[,:]|\band\b|\s)+$|^(?:[,:]|\band\b|\s)+", "", kept) or None
