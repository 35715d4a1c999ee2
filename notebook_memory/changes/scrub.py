"""Take what is to be forgotten out of one version of one note: its statements, and what the header has from them."""

from collections.abc import Iterable
from unicodedata import east_asian_width

from notebook_memory.changes.chat_marks import split_source
from notebook_memory.changes.fates import Fates, content_words
from notebook_memory.changes.scrub_body import pieces_with_fates, replacements
from notebook_memory.changes.scrub_header import true_provenance
from notebook_memory.notes.blocks import replace_blocks
from notebook_memory.notes.conflicts import Region
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import UNKNOWN_SOURCE, names_where
from notebook_memory.notes.header import Value, set_fields
from notebook_memory.notes.names import generated_words, name_words, title_without
from notebook_memory.notes.replaced import SPAN
from notebook_memory.reading.lineage import Version

_QUOTING_TEXTS = names_where(lambda rule: rule.may_quote and rule.form == "free text")


def _chat_goes_on(document: Document, rest: Document) -> bool:
    """Whether only the first turn of a chat's note goes. Its own fields are those of the other turns too."""
    chat = split_source(document.fields.source)
    turns = (split_source(stamp.source) for block in rest.statements for stamp in block.stamps)
    return bool(chat and rest.fields.chat_turns and any(turn and turn[0] == chat[0] for turn in turns))


def _holds_anything(document: Document) -> bool:
    """Whether it has a heading, a comment or a field of a person's own."""
    has_text = any(block.kind != "digest" for block in document.blocks)
    return has_text or (not document.fields.sealed and any(field.value for field in document.header.own_fields))


class Scrubber:
    """Cleans versions of notes of the traces of one forget. It reads and writes no file."""

    def __init__(self, fates: Fates, texts: Iterable[str]) -> None:
        self._fates = fates
        texts = list(texts)
        self._words = {word for text in texts for word in content_words(text)}
        self._non_ascii = "\n".join(text for text in texts if not text.isascii())

    def gives_away(self, label: str, remaining: str) -> set[str]:
        """Return the words of a title, tag or file name that the forgotten text had and the `remaining` text lacks."""
        words = set(name_words(label)) & self._words
        if words:  # spares reading a long text for nothing
            words -= set(name_words(SPAN.sub("", remaining)))  # a successor's name may be about to go too
        # A topic's title in Chinese or Japanese is a part of what `name_words` takes for one word.
        parts = (word for word in name_words(label) if east_asian_width(word[0]) == "W" and word in self._non_ascii)
        return words | {part for part in parts if part not in remaining}

    def scrub(self, path: str, document: Document, version: Version, *, drops_key: bool) -> bytes | None:
        """Return the bytes that may stay: `document.data` itself if it has no trace, and None if nothing may stay."""
        pieces = pieces_with_fates(document, version, self._fates)
        names_source = any(self._fates.is_from_source(fields.source) for fields in document.headers)
        if not names_source and not any(piece.is_changed for piece in pieces):
            return document.data

        header = {} if document.sides else true_provenance(pieces, version, self._fates)
        # Nobody can mend a version in history, so an odd header there must not stop a forget.
        head = Document(set_fields(document.text, header, at_any_cost=True).encode())
        text = replace_blocks(document.text, dict(replacements(document, pieces, head)))
        rest = Document(document.revised(self._without_source_in_sides(text) if document.sides else text))
        # A note that a person named is worth keeping even for its own header fields alone.
        is_peoples = generated_words(path) is None and not names_source and not document.fields.merged_from
        if not rest.statements and (drops_key or not (is_peoples and _holds_anything(rest))):
            return None

        if not is_peoples and any(piece.stays is None for piece in pieces):
            header |= self._without_labels(rest, is_of_source=names_source and not _chat_goes_on(document, rest))
        if drops_key:
            header["key"] = None
        return rest.revised(set_fields(rest.text, header, at_any_cost=True))

    def _without_labels(self, rest: Document, *, is_of_source: bool) -> dict[str, Value]:
        """The forgotten source's own fields go too, if only stamped statements are left."""
        if rest.sides:
            return {}
        header = self.labels_without_forgotten_words(rest)
        if is_of_source and all(block.stamps for block in rest.statements):
            header |= dict.fromkeys(field.name for field in rest.header.own_fields)
        return header

    def _without_source_in_sides(self, text: str) -> str:
        """Between conflict markers each side has a `source` line of its own."""
        document = Document(text.encode())
        if not document.sides:
            return text
        lines = list(document.lines)
        for index, line in enumerate(lines):
            fields = document.sides.fields_at(index + 1) or document.fields
            is_in_header = not document.sides.body_lines[index] and document.sides.regions[index] is not Region.NEITHER
            if is_in_header and line.lower().startswith("source:") and self._fates.is_from_source(fields.source):
                lines[index] = f"source: {UNKNOWN_SOURCE}"
        return "\n".join(lines)

    def labels_without_forgotten_words(self, rest: Document) -> dict[str, Value]:
        """Return header changes. A title and the tags lose what gives the text away; other such fields go whole."""
        body = rest.body
        header: dict[str, Value] = {}
        for name in _QUOTING_TEXTS:
            label = rest.fields.value_of(name) or ""
            if words := self.gives_away(label, body):
                header[name] = title_without(label, words) if name == "title" else None
        if rest.fields.merged_from:
            header.pop("applies_to", None)
            return header  # a topic's scope is that of each of its statements
        for field in rest.header.own_fields:
            if field.value and self.gives_away(str(field.value), body):
                header[field.name] = None
        tags = [tag for tag in rest.fields.tags if not self.gives_away(tag, body)]
        if len(tags) < len(rest.fields.tags):
            header["tags"] = tags or None
        return header
