"""Take what is to be forgotten out of one version of one note."""

import re
from collections.abc import Mapping

from notebook_memory.changes.traces import Traces
from notebook_memory.index.words import STOP_WORDS
from notebook_memory.notes.blocks import Block, canonical, fingerprint, replace_blocks
from notebook_memory.notes.digest import without_links_to
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import KNOWN, UNKNOWN_SOURCE, names_where
from notebook_memory.notes.header import Value, set_fields
from notebook_memory.notes.names import generated_words, name_words
from notebook_memory.notes.restamp import with_stamps
from notebook_memory.notes.statements import movable_blocks

Spared = set[int | tuple[int, tuple[str, ...]]]  # statements that stay: everywhere, or under these headings
_QUOTING_TEXTS = names_where(lambda rule: rule.may_quote and rule.form == "free text")
_TELLING = 12  # characters; shorter text turns up inside other statements by chance


class Scrubber:
    def __init__(self, doomed: Traces) -> None:
        self.doomed = doomed
        self._words = {word for text in doomed.statements.values() for word in name_words(text)} - STOP_WORDS
        self._texts = [text.lower() for text in doomed.statements.values() if len(text) >= _TELLING][:50]

    def quotes(self, text: str) -> bool:
        plain = canonical(text).lower()
        return any(doomed in plain for doomed in self._texts)

    def gives_away(self, label: str, remaining: str) -> set[str]:
        """The words of a title or file name that only the forgotten text had."""
        if words := set(name_words(label)) & self._words:
            words -= set(name_words(remaining))
        return words

    def _is_variant(self, block: Block) -> bool:
        words = set(name_words(block.text)) - STOP_WORDS
        return self.quotes(block.text) or 2 * len(words & self._words) > max(len(words), len(self._words))

    def _blocks(self, path: str, document: Document, spared: Spared, past: bool) -> dict[Block, str | None]:
        doomed = self.doomed
        found: dict[Block, str | None] = {}
        if doomed.source:
            for block in document.blocks:
                others = [stamp for stamp in block.stamps if not doomed.is_from_source(stamp.source)]
                if len(others) < len(block.stamps):
                    found[block] = with_stamps(document, block, others) if others else None
                elif not block.stamps and fingerprint(block.text) in doomed.unstamped.get(path, ()):
                    found[block] = None
            return found
        for block in (*movable_blocks(document), *document.statements, *document.rows):
            statement = fingerprint(block.text)
            if (
                statement in spared
                or (statement, block.headings) in spared
                or any(one.line <= block.line <= one.end_line for one in found)
            ):
                continue
            is_old_wording = (
                past
                and path in doomed.variants_in
                and block.kind != "table"
                and block in document.blocks
                and self._is_variant(block)
            )
            if statement in doomed.statements or is_old_wording:
                found[block] = None
        return found

    def scrub(self, path: str, document: Document, spared: Spared, *, past: bool) -> bytes | None:
        """The bytes that may stay; None where nothing may. `spared` are statements that the note keeps."""
        from_source = self.doomed.is_from_source(document.fields.source)
        blocks = self._blocks(path, document, spared, past)
        text = replace_blocks(document.text, blocks)
        if not blocks and not from_source:
            return document.data
        rest = Document(document.revised(text))
        is_peoples = generated_words(path) is None and not from_source
        if not rest.statements and not (is_peoples and rest.passages):
            return None
        header: dict[str, Value] = {}
        if from_source:
            brought_all = not any(not block.stamps for block in rest.statements)
            own = [field.name for field in rest.header.fields if field.name not in KNOWN] if brought_all else []
            header = {**dict.fromkeys(own), "source": UNKNOWN_SOURCE}
        if rest.fields.confirmed and len(rest.statements) == 1 and rest.statements[0].stamps:
            header["confirmed"] = any(stamp.confirmed for stamp in rest.statements[0].stamps)
        for field in rest.header.fields:
            if field.name not in KNOWN and field.value and self.gives_away(str(field.value), rest.body):
                header[field.name] = None
        for name in _QUOTING_TEXTS:
            label = getattr(rest.fields, name)
            if label and (words := self.gives_away(label, rest.body)):
                header[name] = _without(label, words) if name == "title" else None
        if tags := [tag for tag in rest.fields.tags if self.gives_away(tag, rest.body)]:
            header["tags"] = [tag for tag in rest.fields.tags if tag not in tags] or None
        return rest.revised(set_fields(rest.text, header))


def _without(title: str, words: set[str]) -> str | None:
    kept = " ".join(part for part in title.split() if not set(name_words(part)) & words)
    return re.sub(r"(?:[,:]|\band\b|\s)+$|^(?:[,:]|\band\b|\s)+", "", kept) or None


def without_references(document: Document, moved: Mapping[str, str | None]) -> bytes:
    """Names made from forgotten text also stand in `merged_from` and in the digest.

    `moved` maps a path, or a `path@version`, to what stands for it now.
    """
    text = without_links_to(document, moved)
    origins = []
    for origin in document.fields.merged_from:
        path, _, version = origin.rpartition("@")
        now = moved.get(origin, origin)
        if now and (name := moved.get(path, path)):
            origins.append(f"{name}@{now.rpartition('@')[2]}" if version and path else origin)
    if tuple(origins) != document.fields.merged_from:
        text = set_fields(text, {"merged_from": origins or None})
    return document.data if text == document.text else document.revised(text)
