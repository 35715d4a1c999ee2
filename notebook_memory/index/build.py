"""Parsed notes to the columns of a segment."""

import json
import re
from array import array
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.columns import (
    CONFIRMED,
    FACETS,
    IMPLIED_TIME,
    IN_VALUE,
    METADATA,
    NEVER,
    NO_FINGERPRINT,
    NO_NAME,
    NO_SPEAKER,
    NO_TIME,
    NO_VERSION,
    OPENS_SECTION,
    OWN_WRITING,
    QUESTION,
    REPLACED,
    STORED,
    Draft,
    Facet,
    NoteColumns,
    NotesByValue,
    PassageColumns,
    WordColumns,
    successor_key,
)
from notebook_memory.index.labels import alias_key, chosen_name, label_text, lead_in, note_label
from notebook_memory.index.wordlist import ROW, WordList
from notebook_memory.index.words import (
    cached_term,
    chunk_words,
    meant_by,
    name_number,
    number_of,
    stem,
    taken_apart,
)
from notebook_memory.models.static import Model
from notebook_memory.notes.blocks import Block, fingerprint
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import DEFAULT_IMPORTANCE, Fields, folded, same_key
from notebook_memory.notes.header_lines import plain_name
from notebook_memory.notes.link_spans import link_spans
from notebook_memory.notes.links import link_keys
from notebook_memory.notes.passages import Passage
from notebook_memory.notes.restamp import body_without_stamps
from notebook_memory.notes.stamps import in_force
from notebook_memory.notes.tags import answering_to

MAX_PASSAGES = 65_536  # to a segment: bounds the memory of a build and the cost of a merge
_MAX_WORDS = 3 * MAX_PASSAGES  # different ones
_ENCODED_AT_ONCE = 2048  # passages
_MAX_PROBLEMS = 5  # for one note
_ANY_PARAGRAPH = Block("paragraph", 0, 0, "")
_SPEAKER = re.compile(r"\**([^\W\d_][\w'-]{0,30})(?: [^\W\d_][\w'-]{0,30})?\**:\**\s")
_ASKS = re.compile(r"[?？][^.!?]{0,3}(?:\s*[\[(][^\[\]()]*[\])])?$")


class _Vectors:
    """Texts to vectors. The model works without the interpreter's lock, so it runs while more notes are parsed."""

    def __init__(self, model: Model | None) -> None:
        self._model = model
        self._batches: list[Future[Array]] = []
        self._thread: ThreadPoolExecutor | None = None
        self.waiting: list[str] = []

    def encode(self, texts: list[str]) -> Array:
        if self._model is None:
            return np.zeros((len(texts), 0), np.int8)
        return self._model.encode_small(texts)

    def start_if_many_wait(self) -> None:
        if len(self.waiting) >= _ENCODED_AT_ONCE:
            self._thread = self._thread or ThreadPoolExecutor(1)
            self._batches.append(self._thread.submit(self.encode, self.waiting))
            self.waiting = []

    def finish(self) -> Array:
        vectors = np.concatenate([*(batch.result() for batch in self._batches), self.encode(self.waiting)])
        if self._thread:
            self._thread.shutdown()
        return vectors


class _Label(NamedTuple):
    """The label of the passages under some headings, in each form that is needed."""

    headings: tuple[str, ...]
    text: str  # for the static model
    words: bytes  # packed rows
    lead_in: str  # for the transformer


class _Standing(NamedTuple):
    """What a statement's ending, or else its note's header, says of it. `PassageColumns` describes the parts."""

    time: float
    began: float
    flags: int


class Builder:
    """Takes notes one by one, and gives the draft of a segment."""

    def __init__(self, model: Model | None) -> None:
        self._paths: list[str] = []
        self._facets: dict[Facet, NotesByValue] = {facet: {} for facet in FACETS}
        self._notes = _growing_columns(NoteColumns)
        self._passages = _growing_columns(PassageColumns)
        self._words = bytearray()
        self._vocabulary = WordList()
        self._vectors = _Vectors(model)

    @property
    def is_full(self) -> bool:
        """Whether it holds as much as one segment should."""
        rows = max(len(self._passages["size"]), len(self._paths))
        return rows >= MAX_PASSAGES or len(self._vocabulary.rows) >= _MAX_WORDS

    def add(self, path: str, document: Document, *, without_first: int = 0) -> None:
        """Add a note. If it is `without_first` so many passages, a draft of those must be joined on in front."""
        fields = document.fields
        passages = document.passages_at(path)
        self._add_facets(path, document)
        name = chosen_name(path)
        title = None if fields.merged_from else fields.title or document.heading
        self._mark_sources(passages, document)
        self._mark_successors(passages, document)
        of_note = note_label(name, fields, document.aliases)
        self._add_passages(passages, without_first, document, of_note, document.implied_time(path))
        self._vectors.start_if_many_wait()
        self._add_note(
            path,
            size=len(passages),
            version=int(document.version, 16),
            fingerprint=self._body_fingerprint(document),
            expires=fields.expires.timestamp() if fields.expires else NEVER,
            importance=fields.importance,
            name=name_number(name) if name else NO_NAME,
            title=name_number(title) if title else NO_NAME,
        )

    def add_skipped(self, path: str, *, why: str) -> None:
        """Add a file that could not be read, so that every search reports it and none reads it until it changes."""
        self._mark("problem", f": skipped: {why}")
        self._mark("flag", "skipped")
        self._add_note(
            path,
            size=0,
            version=NO_VERSION,
            fingerprint=NO_FINGERPRINT,
            expires=NEVER,
            importance=DEFAULT_IMPORTANCE,
            name=NO_NAME,
            title=NO_NAME,
        )

    def draft(self) -> Draft:
        """The columns of all that was added. Call it once."""
        words = list(self._vocabulary.rows)
        numbers = dict(zip(words, map(number_of, words), strict=True))
        vocabulary = WordColumns(
            number=np.array(list(numbers.values()), np.uint64),
            term=np.array([numbers.get(term) or number_of(term) for term in map(stem, words)], np.uint64),
            vector=self._vectors.encode([meant_by(word) for word in words]),
        )
        return Draft(
            paths=self._paths,
            facets=self._facets,
            notes=NoteColumns(**_as_numpy(self._notes)),
            passages=PassageColumns(**_as_numpy(self._passages), vector=self._vectors.finish()),
            vocabulary=vocabulary,
            words=np.frombuffer(self._words, ROW.format),
        )

    def _add_note(self, path: str, **values: float) -> None:
        for name, value in values.items():
            self._notes[name].append(value)
        self._paths.append(path)

    def _body_fingerprint(self, document: Document) -> int:
        if document.fields.sealed:
            return NO_FINGERPRINT
        blocks = document.blocks
        if len(blocks) == 1 and blocks[0].kind == "paragraph":
            return int(self._passages["fingerprint"][-1])  # most notes are so, and it spares them a second hash
        return fingerprint(body_without_stamps(document))

    def _add_passages(
        self, passages: list[Passage], first: int, document: Document, of_note: str, implied: datetime | None
    ) -> None:
        columns = self._passages
        label: _Label | None = None
        previous = passages[first - 1].block if first else None
        # Most statements have no ending, so one header speaks for them all.
        by_header = None if document.sides else _standing(document, _ANY_PARAGRAPH, implied)
        for passage in passages[first:]:
            text, block = passage.text, passage.block
            if label is None or label.headings != block.headings:
                label = self._label(of_note, block.headings, document.fields.project)
            self._add_text(text, label)

            is_usual = not (block.stamps or block.replaced_by or block.kind == "properties")
            time, began, flags = by_header if by_header and is_usual else _standing(document, block, implied)
            columns["time"].append(time)
            columns["began"].append(began)
            if ("?" in text or "？" in text) and _ASKS.search(text):
                flags |= QUESTION
            # A chat's turns have stamps, and yet are understood only together.
            if previous is None or (
                block is not previous and (block.stamps or previous.stamps) and not document.fields.chat_turns
            ):
                flags |= OPENS_SECTION
            columns["flags"].append(flags)
            if block is previous:  # a further piece of one long statement
                columns["fingerprint"].append(columns["fingerprint"][-1])
                columns["speaker"].append(columns["speaker"][-1])
            else:
                columns["fingerprint"].append(fingerprint(block.text))
                columns["speaker"].append(_speaker(block.text))
            previous = block

    def _label(self, of_note: str, headings: tuple[str, ...], project: str | None) -> _Label:
        """The project is only among its words. In the vectors it would blur each fact of that project alike."""
        text = label_text(of_note, headings)
        words = self._vocabulary.read_label(f"{text} {project}" if project else text)
        return _Label(headings, " ".join(map(taken_apart, text.split())), words, lead_in(text))

    def _add_text(self, text: str, label: _Label) -> None:
        own, wording = self._vocabulary.read(text)
        words, columns = own + label.words, self._passages
        self._words += words
        columns["size"].append(len(words) // ROW.size)
        columns["own_size"].append(len(own) // ROW.size)
        columns["wording"].append(number_of(wording))
        columns["key"].append(number_of(label.lead_in + text))
        self._vectors.waiting.append(f"{text} {label.text}")

    def _mark(self, facet: Facet, value: str) -> None:
        """Give the note that is being added this value."""
        note = len(self._paths)
        notes = self._facets[facet].setdefault(value, [])
        if not notes or notes[-1] != note:
            notes.append(note)

    def _add_facets(self, path: str, document: Document) -> None:
        self._add_header_facets(document.fields)
        for name, value in document.own_values.items():
            self._mark("field", f"{plain_name(name)}{IN_VALUE}{json.dumps(value)}")
        for tag in sorted(answering_to(document.tags())):
            self._mark("tag", tag)
        for alias in document.aliases:
            self._mark("alias", alias_key(alias))
        for span in link_spans(document):
            for key in link_keys(span.link, path):
                self._mark("link", key)
        for line, message in document.remarks[:_MAX_PROBLEMS]:
            self._mark("problem", f":{line}: {message}")
        if document.secrets:
            self._mark("flag", "secret")

    def _mark_sources(self, passages: list[Passage], document: Document) -> None:
        if not passages:
            return
        of_first = document.sources_of(passages[0].block)
        may_differ = document.sides or document.may_have_endings
        if not may_differ or all(document.sources_of(passage.block) == of_first for passage in passages):
            for source in of_first:
                self._mark("source", f"{source}{IN_VALUE}")
            return
        for place, passage in enumerate(passages):
            for source in document.sources_of(passage.block):
                self._mark("source", f"{source}{IN_VALUE}{place}")

    def _mark_successors(self, passages: list[Passage], document: Document) -> None:
        for passage in passages if document.may_have_endings else passages[:1]:
            if replaced_by := document.replaced_by(passage.block):
                self._mark("successor", successor_key(replaced_by.path, replaced_by.tag))

    def _add_header_facets(self, fields: Fields) -> None:
        for owner in fields.owners:
            self._mark("owner", owner)
        if fields.kind:
            self._mark("kind", fields.kind)
        if fields.key:
            self._mark("key", same_key(fields.key))
        if fields.project:
            self._mark("project", folded(fields.project))
        if fields.pinned:
            self._mark("flag", "pinned")
        if fields.sealed:
            self._mark("flag", "sealed")
        if fields.merged_from:
            self._mark("flag", "topic")


def _growing_columns(kind: type) -> dict[str, "array[Any]"]:
    """Empty columns that take far less memory than lists. Vectors are gathered apart."""
    return {name: array(np.dtype(stored.dtype).char) for name, stored in STORED[kind].items() if name != "vector"}


def _as_numpy(columns: dict[str, "array[Any]"]) -> dict[str, Array]:
    return {name: np.array(values, np.dtype(values.typecode).str) for name, values in columns.items()}


def _standing(document: Document, block: Block, implied: datetime | None) -> _Standing:
    if block.stamps:
        stamp = in_force(block.stamps)
        time, began = stamp.at.timestamp(), min(block.stamps).at.timestamp()
        flags = CONFIRMED if stamp.confirmed else 0
    else:
        header = document.fields_for(block)
        stated = header.updated or implied
        time = began = stated.timestamp() if stated else NO_TIME
        flags = CONFIRMED if header.confirmed else 0
        if implied:
            flags |= IMPLIED_TIME
    if document.replaced_by(block):
        flags |= REPLACED
    if document.is_own_writing(block):
        flags |= OWN_WRITING
    if document.is_metadata(block):
        flags |= METADATA
    return _Standing(time, began, flags)


def _speaker(text: str) -> int:
    """The term of the name in an opening such as "Anna: " or "**Anna Berg:** "."""
    match = _SPEAKER.match(text) if ":" in text else None
    words = chunk_words(match[1]) if match else ()
    return cached_term(words[0]) if words else NO_SPEAKER
