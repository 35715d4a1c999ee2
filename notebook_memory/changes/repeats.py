"""A fact that is said again makes no second note."""

import time
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from notebook_memory.changes import saving
from notebook_memory.changes.corrections import correct
from notebook_memory.changes.deciding import Decision, Known, decide_for_repeat
from notebook_memory.changes.intents import (
    Held,
    Intent,
    differing,
    echo_notices,
    predating_notice,
    without_guessed_expiry,
)
from notebook_memory.index.snapshot import Snapshot
from notebook_memory.notes.blocks import Block, fingerprint, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import Value, set_fields
from notebook_memory.notes.replaced import ReplacedBy
from notebook_memory.notes.restamp import with_stamps
from notebook_memory.notes.stamps import Stamp
from notebook_memory.notes.statements import Statement, exact_wording, same_fact, statements_of, whole_statement
from notebook_memory.notes.values import value_blocks, value_statement
from notebook_memory.reading.view import Loaded, View
from notebook_memory.recall.query import MAX_QUESTION, Query
from notebook_memory.recall.search import find

MAX_STAMPS = 12  # past this, a repeat takes the place of the one before it
_QUICK_SCAN_SECONDS = 0.005
_SCAN_PAUSE_FACTOR = 100  # a slower scan is good for this many times as long as it took
_SIMILAR_HITS = 8
_SIMILAR_COVERAGE = 0.3  # the share of a fact's words that another statement needs to be about the same matter


class _Match(NamedTuple):
    """Where a note states the fact: in one block, or in all of them together."""

    loaded: Loaded
    blocks: list[Block]

    @property
    def is_whole_note(self) -> bool:
        """Whether the note says nothing else."""
        return self.blocks == self.loaded.document.statements

    @property
    def places(self) -> list[int]:
        """Those of its blocks among the note's statements."""
        blocks = set(self.blocks)
        return [place for place, block in enumerate(self.loaded.document.statements) if block in blocks]

    @property
    def replaced_by(self) -> ReplacedBy | None:
        """What replaced it, or any part of it."""
        return next(filter(None, map(self.loaded.document.replaced_by, self.blocks)), None)

    def stamps_of(self, block: Block) -> tuple[Stamp, ...]:
        """Return a block's own stamps, or else the header's."""
        return block.stamps or (self.loaded.document.stamp(None, self.loaded.fallback_time),)


class _Moment(NamedTuple):
    """Orders statements by when they were made. Each later field breaks a tie in those before it."""

    stated: datetime
    saved: datetime
    line: int


def repeat(view: View, intent: Intent) -> Held | None:
    """Act on a fact that is known already, under `saving.changing`. Return None if it needs a note of its own.

    The words of a replaced statement do need one, so that each time that the fact held keeps its dates.
    """
    wanted = intent.statement()
    notes = [one for one in notes_stating(view, intent.text) if not view.expired(one) and not one.document.sides]
    matches = [match for loaded in notes for match in _matches_in(loaded, wanted, view.homes.named)]
    for match in matches:
        if match.replaced_by and intent.predates(match.replaced_by):
            view.tell(predating_notice(f"{view.shown(match.loaded.path)}:{match.blocks[0].line}", match.replaced_by))
            return Held(match.loaded, "unchanged", match.places)
    for match in matches:
        loaded = match.loaded
        if match.replaced_by:
            continue
        if loaded.document.fields.key:  # so the claim has no key, and is no correction of a letter or a full stop
            return correct(view, [loaded], intent._replace(text=value_statement(loaded.path, loaded.document).text))
        if held := _repeat_in(view, match, intent):
            return held
    return None


def notes_stating(view: View, text: str) -> Iterator[Loaded]:
    """Yield the notes that the index has with these words, about whatever subject."""
    return view.readable(view.healing(lambda: _recent_index(view).stating(fingerprint(text))))


def _recent_index(view: View) -> Snapshot:
    """In a large notebook the search for a repeat does not wait for a scan. At worst it misses a note just typed."""
    index = view.index
    is_slow = index.scan_seconds > _QUICK_SCAN_SECONDS
    is_recent = time.monotonic() - index.scanned_at < _SCAN_PAUSE_FACTOR * index.scan_seconds
    if is_slow and is_recent:
        snapshot = index.folder.load()
        if snapshot.exists:
            return snapshot
    return view.snapshot(patient=True)


def _matches_in(loaded: Loaded, wanted: Statement, homes: list[str]) -> Iterator[_Match]:
    """A note has several where the fact was replaced, and came back."""
    path, document, _ = loaded
    if document.fields.key:
        value = value_blocks(document)
        if value and same_fact(value_statement(path, document, homes), wanted):
            yield _Match(loaded, value)
        return
    whole = whole_statement(path, document, homes)
    if _states(whole, wanted) and document.statements:
        yield _Match(loaded, document.statements)
        return
    for statement in statements_of(path, document, homes):
        if statement.block and _states(statement, wanted):
            yield _Match(loaded, [statement.block])


def _states(statement: Statement, wanted: Statement) -> bool:
    is_exact = exact_wording(statement.text) == exact_wording(wanted.text)
    return same_fact(statement, wanted) and (is_exact or not wanted.slot)  # a key's value counts to the letter


def _repeat_in(view: View, match: _Match, intent: Intent) -> Held | None:
    loaded = match.loaded
    old = loaded.document
    least_sure = min(match.blocks, key=lambda block: old.stamp(block, loaded.fallback_time).confirmed)
    known = Known(
        stamps=match.stamps_of(least_sure),
        is_whole_note=match.is_whole_note,
        expires=old.fields.expires is not None,
        is_latest=not _contradicted_since(view, match, intent.text),
    )
    decision = decide_for_repeat(known, intent.claim_on(old))
    if decision is Decision.CREATE:
        return None
    if decision is Decision.ECHO:
        view.tell(*echo_notices(view, loaded, intent))
        return Held(loaded, "unchanged", match.places)

    text = old.text
    header: dict[str, Value] = {}
    if decision is Decision.RESTATE:
        text = _restated(match, intent)
        if match.is_whole_note and intent.stamp.confirmed and not old.has_confirmed:
            header = without_guessed_expiry(view, loaded) | {"confirmed": True}
    header = differing(old, header | intent.fields)
    text = set_fields(text, header)
    # Within one second the bytes are the same, and only the file's time shows which was said last.
    must_be_touched = decision is Decision.RESTATE and match.is_whole_note
    if text == old.text and not must_be_touched:
        return Held(loaded, "unchanged", match.places)
    return Held.after(view, [saving.screen(view, loaded.path, old.revised(text), old)], match.places)


def _restated(match: _Match, intent: Intent) -> str:
    """The note with the repeat on record: in the header where that has the same source, and else in stamps."""
    old = match.loaded.document
    stamp = intent.stamp
    header_stamp = old.stamp(None, match.loaded.fallback_time)
    if match.is_whole_note and not any(block.stamps for block in match.blocks):
        if header_stamp.source == stamp.source:
            return set_fields(old.text, {"updated": max(stamp.at, header_stamp.at)})
        if "key" in intent.fields:  # a value is read back whole, so it takes no stamps
            return set_fields(old.text, {"source": stamp.source, "updated": stamp.at})
    restamped = {block: with_one_more_stamp(old, block, match.stamps_of(block), stamp) for block in match.blocks}
    return replace_blocks(old.text, dict(restamped))


def with_one_more_stamp(document: Document, block: Block, stamps: tuple[Stamp, ...], new: Stamp) -> str:
    """Return the block's lines with `new` after its `stamps`. It takes the place of one from the same source."""
    superseded = [stamp for stamp in stamps if stamp.source == new.source]
    others = [stamp for stamp in stamps if stamp.source != new.source]
    for stamp in superseded:
        new = new._replace(at=max(new.at, stamp.at), confirmed=new.confirmed or stamp.confirmed)
    return with_stamps(document, block, [*others[: MAX_STAMPS - 1], new])


def _contradicted_since(view: View, match: _Match, text: str) -> bool:
    """Whether something like it was said later, so that saying it again is news."""
    loaded, block = match.loaded, match.blocks[0]
    stamp = loaded.document.stamp(block, loaded.fallback_time)
    said = _Moment(stamp.at, loaded.file_time, block.line)
    query = Query(text[:MAX_QUESTION], limit=_SIMILAR_HITS, scan=False, contextual=False)
    for other in find([view], query).found:
        document = other.loaded.document
        is_replaced = document.replaced_by(document.statement_at(other.hit.line)) is not None
        is_rival = other.coverage >= _SIMILAR_COVERAGE and other.hit.text not in text and not is_replaced
        if is_rival and _Moment(other.hit.updated, other.loaded.file_time, other.hit.line) > said:
            return True
    return False
