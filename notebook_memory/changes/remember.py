"""Remember a fact: as a key's new value, as a repeat of what is known, or else as a new note."""

import time
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from notebook_memory.changes import saving
from notebook_memory.changes.proposals import clear_proposals, propose
from notebook_memory.changes.repeats import differing, restate
from notebook_memory.changes.sealing import replace_with_sealed
from notebook_memory.index.snapshot import Snapshot
from notebook_memory.notes.blocks import Block, canonical, fingerprint
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import Value, compose, set_fields, with_body
from notebook_memory.notes.names import generated_words
from notebook_memory.notes.sealing import seal
from notebook_memory.notes.stamps import Stamp
from notebook_memory.reading.lookup import holders
from notebook_memory.reading.view import Loaded, View
from notebook_memory.recall.query import MAX_QUESTION, Query
from notebook_memory.recall.search import find
from notebook_memory.results import Note
from notebook_memory.store.swaps import Change

_QUICK_SCAN_SECONDS = 0.005
_SCAN_PAUSE_FACTOR = 100  # a slower scan is good for this many times as long as it took
_SCOPES = ("key", "title")  # under another of these, the same words are another statement
_BINDING = {"key", "pinned", "expires"}  # these would bind the other statements of a note too
_DOUBTFUL_AFTER_CORRECTION = ("applies_to", "verify")
_SIMILAR_HITS = 8
_SIMILAR_COVERAGE = 0.3  # the share of a fact's words that another statement needs to be about the same matter


class _Fact(NamedTuple):
    """What the caller wants remembered."""

    text: str
    stamp: Stamp
    fields: dict[str, Value]

    @property
    def sealed(self) -> bool:
        """Whether the text is to be stored encrypted."""
        return bool(self.fields.get("sealed"))

    def header(self, view: View) -> dict[str, Value]:
        """Return the header of a file that holds only this fact."""
        return saving.provenance(view, self.stamp) | self.fields

    def body(self, view: View) -> str:
        """Return the body of that file, which is encrypted if the fact is sealed."""
        body = self.text + "\n"
        return seal(body, view.settings.recipients) if self.sealed else body


def remember(view: View, text: str, stamp: Stamp, fields: dict[str, Value]) -> Note:
    """Store one fact, and return the note that holds it. The arguments have passed the checks in `arguments.py`."""
    fact = _fact_from(view, text, stamp, fields)
    if not fact.sealed:
        saving.refuse_secrets(text, "the text")
    with saving.changing(view):
        key = fact.fields.get("key")
        current = holders(view, key) if isinstance(key, str) else []
        if current:
            return _correct(view, current, fact)
        if fact.sealed:
            for plain in view.readable(_paths_stating(view, text)):
                view.tell(f"{view.shown(plain.path)} says this unsealed; seal or forget it")
        elif known := _already_known(view, fact):
            return _repeat(view, known, fact)
        return _create(view, fact)


def _fact_from(view: View, text: str, stamp: Stamp, fields: dict[str, Value]) -> _Fact:
    fields = dict(fields)
    updated = fields.pop("updated", None)
    if isinstance(updated, datetime):
        stamp = stamp._replace(at=updated)
    if "author" in saving.authorship(view):
        fields.pop("author", None)  # in a shared notebook nobody signs for another
    return _Fact(text, stamp, fields)


# A new note


def _create(view: View, fact: _Fact) -> Note:
    data = compose(fact.header(view), fact.body(view)).encode()
    path = saving.free_path(view, _words_for_name(fact))
    change = saving.screen(view, path, data, plain=fact.text)
    saving.save(view, "remember", [change], fact.stamp.source)
    return saving.written(view, change)


def _words_for_name(fact: _Fact) -> str:
    title = fact.fields.get("title")
    if not fact.sealed:
        return str(fact.fields.get("key") or title or fact.text)  # a key's value will change; its name stays
    if title:
        return str(title)
    tags = fact.fields.get("tags")
    return " ".join(tags) if isinstance(tags, tuple) else "sealed"


# A key that has a value already


class _Correction(Enum):
    """What a fact does to the note that holds its key."""

    ECHO = auto()  # it repeats a confirmed value and is unconfirmed, so nothing changes
    PROPOSAL = auto()  # it contradicts a confirmed value and is unconfirmed, so it waits in review
    NEW_FIELDS = auto()  # the same value in the same state, so only the fields that it brings change
    NEW_STATE = auto()  # the same value in another state, so the note takes its source, state and time too
    NEW_VALUE = auto()  # the note takes all that, and its text


def _correct(view: View, current: list[Loaded], fact: _Fact) -> Note:
    """Give a key its new value. `current` are the key's holders: the first takes the value, and the others go."""
    holder, *rivals = current
    old = holder.document
    fields = fact.fields | {"key": old.fields.key}  # as the note spells it
    if old.fields.sealed:
        fields.setdefault("sealed", True)
    fact = fact._replace(fields=fields)

    correction = _judge(view, current, fact)
    if correction is _Correction.ECHO:
        return saving.result(view, holder, "unchanged")
    if correction is _Correction.PROPOSAL:
        return propose(view, holder, body=fact.body(view), plain=fact.text, fields=fact.header(view))

    text = _corrected_text(view, holder, fact, correction)
    if text == old.text and not rivals:
        return saving.result(view, holder, "unchanged")
    change = saving.screen(view, holder.path, old.revised(text), old, plain=fact.text)
    if fact.sealed and not old.fields.sealed:
        return replace_with_sealed(view, change)
    removals = [Change(rival.path, rival.document.version, None) for rival in rivals]
    saving.save(view, "remember", [change, *removals, *clear_proposals(view, old, fact.text)], fact.stamp.source)
    return saving.written(view, change)


def _judge(view: View, current: list[Loaded], fact: _Fact) -> _Correction:
    holder = current[0]
    is_same = _holds_same_value(view, holder, fact)
    is_protected = any(_is_confirmed(one.document) and not view.expired(one) for one in current)
    if is_protected and not fact.stamp.confirmed:
        return _Correction.ECHO if is_same else _Correction.PROPOSAL
    if not is_same:
        return _Correction.NEW_VALUE
    if holder.document.fields.confirmed == fact.stamp.confirmed:
        return _Correction.NEW_FIELDS
    return _Correction.NEW_STATE


def _holds_same_value(view: View, holder: Loaded, fact: _Fact) -> bool:
    """Sealed text cannot be compared, and a value that has expired is new when it is said again."""
    if fact.sealed or holder.document.fields.sealed or view.expired(holder):
        return False
    return canonical(holder.document.body) == canonical(fact.text)


def _is_confirmed(document: Document) -> bool:
    """Whether its header or any of its stamps says so."""
    if document.fields.confirmed:
        return True
    return any(stamp.confirmed for block in document.blocks for stamp in block.stamps)


def _corrected_text(view: View, holder: Loaded, fact: _Fact, correction: _Correction) -> str:
    old = holder.document
    if correction is _Correction.NEW_FIELDS:
        return set_fields(old.text, differing(old, fact.fields))
    stated = saving.provenance(view, fact.stamp)
    del stated["owner"]
    if correction is _Correction.NEW_STATE:
        return set_fields(old.text, stated | differing(old, fact.fields))

    fields = dict(fact.fields)
    fields.setdefault("expires", None)  # it belonged to the old value
    kept = [name for name in _DOUBTFUL_AFTER_CORRECTION if old.fields.value_of(name) and name not in fields]
    if kept:
        view.tell(f"{view.shown(holder.path)} keeps its {' and '.join(kept)}; check that it holds")
    return with_body(set_fields(old.text, stated | differing(old, fields)), fact.body(view))


# A fact that is known already


class _Known(NamedTuple):
    """A statement that has the words of a fact, and the note that it is in."""

    loaded: Loaded
    block: Block

    @property
    def is_under_subheading(self) -> bool:
        """Whether it stands under more than the note's first heading, which may give it another subject."""
        return len(self.block.headings) > 1

    @property
    def is_ours(self) -> bool:
        """Whether the product wrote it, so that a repeat may change it. What a person wrote is left as it is."""
        was_generated = generated_words(self.loaded.path) is not None or bool(self.block.stamps)
        return was_generated and not self.is_under_subheading


class _Moment(NamedTuple):
    """Orders statements by when they were made. Each later field breaks a tie in those before it."""

    stated: datetime
    saved: datetime
    line: int


def _repeat(view: View, known: _Known, fact: _Fact) -> Note:
    if not known.is_ours:
        return saving.result(view, known.loaded, "unchanged")
    is_latest = not _contradicted_since(view, known, fact.text)
    return restate(view, known.loaded, known.block, fact.stamp, fact.fields, is_latest=is_latest)


def _already_known(view: View, fact: _Fact) -> _Known | None:
    """Find a statement that makes a new note for this fact needless."""
    for loaded in view.readable(_paths_stating(view, fact.text)):
        if view.expired(loaded) or _has_other_scope(loaded.document, fact):
            continue
        for block in _blocks_stating(loaded.document, fact):
            known = _Known(loaded, block)
            if known.is_ours or _adds_nothing_to(known, fact):
                return known
    return None


def _paths_stating(view: View, text: str) -> list[str]:
    return view.healing(lambda: _recent_index(view).stating(fingerprint(text)))


def _recent_index(view: View) -> Snapshot:
    """In a large notebook a write does not wait for a scan. At worst it repeats a note typed a moment ago."""
    index = view.index
    is_slow = index.scan_seconds > _QUICK_SCAN_SECONDS
    is_recent = time.monotonic() - index.scanned_at < _SCAN_PAUSE_FACTOR * index.scan_seconds
    if is_slow and is_recent:
        snapshot = index.folder.load()
        if snapshot.exists:
            return snapshot
    return view.snapshot(patient=True)


def _has_other_scope(document: Document, fact: _Fact) -> bool:
    if document.fields.applies_to != fact.fields.get("applies_to"):
        return True
    given = [name for name in _SCOPES if name in fact.fields]
    return any(document.fields.value_of(name) not in (None, fact.fields[name]) for name in given)


def _blocks_stating(document: Document, fact: _Fact) -> list[Block]:
    """The statements with the fact's words. A whole body that has them counts as one statement."""
    blocks = document.blocks
    wanted = canonical(fact.text)
    if blocks and canonical(document.body) == wanted:
        if len(blocks) == 1:
            return blocks
        return [Block("paragraph", line=blocks[0].line, end_line=blocks[-1].end_line, text=document.body.strip())]
    if len(blocks) > 1 and differing(document, fact.fields).keys() & _BINDING:
        return []
    return [block for block in document.statements if canonical(block.text) == wanted]


def _adds_nothing_to(known: _Known, fact: _Fact) -> bool:
    """In a person's own note, the name or a heading may give the same words another subject.

    That note is enough for an echo, but a confirmed statement must not get lost in it.
    """
    document = known.loaded.document
    is_vouched_for = bool(document.fields.source) and document.fields.confirmed
    if fact.stamp.confirmed and not is_vouched_for:
        return False
    return not known.is_under_subheading and not differing(document, fact.fields)


def _contradicted_since(view: View, known: _Known, text: str) -> bool:
    """Whether something like it was said later, so that saying it again is news."""
    loaded, block = known
    stamp = loaded.document.stamp(block, loaded.file_time)
    said = _Moment(stamp.at, loaded.file_time, block.line)
    for other in find([view], Query(text[:MAX_QUESTION], limit=_SIMILAR_HITS, scan=False)).found:
        is_rival = other.coverage >= _SIMILAR_COVERAGE and other.hit.text not in text
        if is_rival and _Moment(other.hit.updated, other.loaded.file_time, other.hit.line) > said:
            return True
    return False
