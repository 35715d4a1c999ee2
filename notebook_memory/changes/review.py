"""The review queue: list what waits for a person, and accept or reject it.

Each item is one file in the review folder. One with a `replaces` field is a proposal (see `proposals.py`),
and any other is a conflict (see `conflicts.py`). Only a statement that has lost its successor waits with no file.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from notebook_memory.changes import answers, conflicts, proposals, saving
from notebook_memory.changes.conflicts import conflict_file as conflict_file  # the nightly pass adds items with it
from notebook_memory.changes.sealing import replace_with_sealed
from notebook_memory.errors import Conflict, InvalidInput, NotFound
from notebook_memory.index.snapshot import Snapshot
from notebook_memory.notes.blocks import Block
from notebook_memory.notes.conflicts import split_conflict
from notebook_memory.reading import verdicts
from notebook_memory.reading.lookup import holders_of
from notebook_memory.reading.orphans import ORPHAN, Orphan, orphans
from notebook_memory.reading.past import load_version
from notebook_memory.reading.view import REVIEW, Loaded, View, parse, review_id
from notebook_memory.results import Note
from notebook_memory.store.history import open_history
from notebook_memory.store.swaps import Change

_PROPOSED_SIDE = 2  # side 1 of a correction is the present value


@dataclass(frozen=True)
class Side:
    """One of the values that an item in review sets against each other.

    Attributes:
        path: The file that has it.
        line: Where the statement starts, or None where the whole note is meant.
        text: What it says.
        source: Where it came from.
        confirmed: Whether a person stated or checked it.
        updated: When it was stated.
        version: The version of that file.
    """

    path: str
    line: int | None
    text: str
    source: str
    confirmed: bool
    updated: datetime
    version: str


@dataclass(frozen=True)
class ReviewItem:
    """A correction, a conflict or a fact that may have changed, which waits for a person.

    Attributes:
        id: What `Memory.accept` and `Memory.reject` take.
        kind: "correction" for an unconfirmed value that contradicts a confirmed one. For a conflict it is
            "key" (two notes have one key), "markers" (git's conflict markers), "copy" (a sync tool's conflict copy),
            or what two statements differ in: "number", "name" or "negation". Where the second side may replace the
            first it is "replacement" if a writer said so, and "change" if the nightly pass takes it to. "orphan" is
            a replaced statement whose successor is gone.
        path: The path of the first side.
        key: For a correction, the key that it is about.
        text: The text of the last side. For a correction that is the proposed value.
        sides: The two values, which `Memory.accept` counts from 1. A correction has the present value first,
            or only the proposed one if no note holds its key any more. An orphan has one side.
        raised: When it came into review. For an orphan, when it was replaced.
    """

    id: str
    kind: str
    path: str
    key: str | None
    text: str
    sides: tuple[Side, ...]
    raised: datetime


def review(view: View, snapshot: Snapshot | None = None) -> list[ReviewItem]:
    """List what waits in one notebook, oldest first. A caller who has an up-to-date index can give its `snapshot`."""
    files = view.review_files()
    ranks = {review_id(item.path): conflicts.rank_of(item.document) for item in files}
    described = [describe_item(view, item) for item in files]
    waiting = [item for item in described if item is not None]
    claimed = {verdicts.pair_of_claim(item.id) for item in waiting if item.kind == conflicts.REPLACEMENT}
    waiting = [item for item in waiting if item.id not in claimed]  # the pass's question about the same pair
    waiting += [_describe_orphan(view, orphan) for orphan in orphans(view, snapshot)]
    return sorted(waiting, key=lambda item: (item.raised, ranks.get(item.id, 0), item.id))


def _describe_orphan(view: View, orphan: Orphan) -> ReviewItem:
    loaded, block = orphan.statements[0]
    side = _side(view, loaded, "\n".join(one.block.text for one in orphan.statements), block)
    return ReviewItem(
        id=orphan.id,
        kind="orphan",
        path=side.path,
        key=loaded.document.fields.key,
        text=side.text,
        sides=(side,),
        raised=orphan.replaced_by.since,
    )


def _orphan_at(view: View, path: str) -> Orphan | None:
    item_id = review_id(path)
    if not item_id.startswith(ORPHAN):
        return None
    return next((orphan for orphan in orphans(view) if orphan.id == item_id), None)


def describe_item(view: View, item: Loaded) -> ReviewItem | None:
    """Return a file in review as callers get it, or None for a conflict that is over because a side has changed."""
    fields = item.document.fields
    sides = _sides(view, item)
    sides_needed = 1 if fields.replaces else 2
    if len(sides) < sides_needed:
        return None
    return ReviewItem(
        id=review_id(item.path),
        kind=conflicts.kind_of(item.document) or "correction",
        path=sides[0].path,
        key=fields.key,
        text=sides[-1].text,
        sides=tuple(sides),
        raised=fields.updated or item.file_time,
    )


def _sides(view: View, item: Loaded) -> list[Side]:
    if slot := view.slot_proposed(item.document):
        present = holders_of(view, slot)[:1]
        return [_side(view, loaded, view.note(loaded).body) for loaded in [*present, item]]

    kind = conflicts.kind_of(item.document)
    if kind == conflicts.CHANGE and view.notebook.bytes_at(conflicts.DISMISSED + item.path.removeprefix(REVIEW)):
        return []  # a writer's claim about the same pair was answered
    if kind in conflicts.SUCCESSIONS:
        return [_side(view, loaded, block.text, block) for loaded, block in verdicts.sides_of(view, item) or ()]

    has_markers = kind == "markers"
    sides = []
    for loaded, block in conflicts.locate(view, item.document):
        if has_markers:
            for text in split_conflict(loaded.document.text) or ():
                side = _side(view, loaded._replace(document=parse(text.encode())), text.strip())
                sides.append(replace(side, version=loaded.document.version))
        elif block:
            sides.append(_side(view, loaded, block.text, block))
        else:
            sides.append(_side(view, loaded, view.note(loaded).body))
    return sides


def _side(view: View, loaded: Loaded, text: str, block: Block | None = None) -> Side:
    stamp = loaded.document.stamp(block, loaded.fallback_time)
    return Side(
        path=view.shown(loaded.path),
        line=block.line if block else None,
        text=text,
        source=stamp.source,
        confirmed=stamp.confirmed,
        updated=stamp.at,
        version=loaded.document.version,
    )


def rejected(view: View) -> list[ReviewItem]:
    """List the corrections that were rejected and that history still has, oldest first."""
    with open_history(view.notebook) as history:
        last_entries = (entries[-1] for path, entries in history.by_path().items() if path.startswith(REVIEW))
        versions = [load_version(view, history, last, last.before) for last in last_entries if last.verb == "reject"]
    items = [describe_item(view, item) for item in versions if item and item.document.fields.replaces]
    return sorted((item for item in items if item), key=lambda item: (item.raised, item.id))


def find_past_item(views: Sequence[View], item_id: str) -> tuple[View, str]:
    """Like `find_item`, but it also finds a rejected correction."""
    for view in views:
        if any(item.id == item_id for item in rejected(view)):
            return view, f"{REVIEW}{item_id}.md"
    return find_item(views, item_id)


def find_item(views: Sequence[View], item_id: str) -> tuple[View, str]:
    """Return the first notebook that has the item with this id, and the item's path in it. Raises NotFound if none."""
    # The id becomes part of a path, so it must not be able to name another folder.
    if isinstance(item_id, str) and item_id.isalnum():
        path = f"{REVIEW}{item_id}.md"
        for view in views:
            if view.find(path) or _orphan_at(view, path):
                return view, path
    raise NotFound(f"nothing waits in review as {str(item_id)[: saving.MAX_QUOTED]!r}; `review` lists what does")


def accept(view: View, path: str, keep: int | None, why: str, expect: str | None) -> Note:
    """Take the proposal at `path`, or keep one side of the conflict there. Returns the note that holds the value.

    `Memory.accept` describes the other arguments and the errors.
    """
    with saving.changing(view):
        if orphan := _orphan_at(view, path):
            return _accept_orphan(view, orphan, keep=keep, why=why)
        item = view.load(path)
        if item.document.fields.replaces:
            return _accept_proposal(view, item, keep=keep, why=why, expect=expect)
        if conflicts.kind_of(item.document) in conflicts.SUCCESSIONS:
            return _accept_succession(view, item, keep=keep, why=why)
        return _accept_side(view, item, keep=keep, why=why)


def _accept_orphan(view: View, orphan: Orphan, *, keep: int | None, why: str) -> Note:
    if keep not in (None, 1):
        raise InvalidInput("this item has one side; accept it if that holds again, or reject it to leave it replaced")
    answers.hold_again(view, orphan, why)
    return saving.result(view, view.load(orphan.statements[0].loaded.path), "updated")


def _accept_succession(view: View, item: Loaded, *, keep: int | None, why: str) -> Note:
    sides = verdicts.sides_of(view, item)
    if sides is None:
        raise _settled(item)
    if keep not in (None, 1, 2):
        raise InvalidInput("say which side holds, 1 or 2; or reject the item if both hold")
    kept_path = answers.keep_one(view, item, sides, keeps_earlier=keep == 1, why=why)
    return saving.result(view, view.load(kept_path), "updated")


def _settled(item: Loaded) -> Conflict:
    return Conflict(f"a side of {review_id(item.path)} has changed, so it is settled; the next pass clears it")


def _accept_proposal(view: View, item: Loaded, *, keep: int | None, why: str, expect: str | None) -> Note:
    if keep not in (None, _PROPOSED_SIDE):
        raise InvalidInput("accepting a correction takes the proposed value; reject it to keep the present one")
    change = proposals.accepting(view, item.document, expect)
    if item.document.fields.sealed and _replaces_plain_note(view, change):
        return replace_with_sealed(view, change)  # which drops the proposal too
    return _close(view, item, [change], kept_path=change.path, why=why)


def _replaces_plain_note(view: View, change: Change) -> bool:
    return change.before is not None and not view.load(change.path).document.fields.sealed


def _accept_side(view: View, item: Loaded, *, keep: int | None, why: str) -> Note:
    if describe_item(view, item) is None:
        raise _settled(item)
    sides = verdicts.sides_of(view, item) if conflicts.kind_of(item.document) in conflicts.DIFFERENCES else None
    if keep is None and sides:
        first, second = ((side.stamp.at, side.loaded.file_time, side.block.line) for side in sides)
        kept_path = answers.keep_one(view, item, sides, keeps_earlier=first > second, why=why)
        return saving.result(view, view.load(kept_path), "updated")
    if keep not in (1, 2):
        raise InvalidInput("say which side to keep, 1 or 2; or reject the item to keep both")
    settlement = conflicts.settling(view, item.document, keep)
    return _close(view, item, settlement.changes, kept_path=settlement.path, why=why)


def _close(view: View, item: Loaded, changes: list[Change], *, kept_path: str, why: str) -> Note:
    """Save the changes in one commit with the item's removal, and return the note at `kept_path`."""
    saving.save(view, "accept", [*changes, Change(item.path, item.document.version, None)], why)
    view.reload_pending()
    return saving.result(view, view.load(kept_path), "updated")


def reject(view: View, path: str, why: str) -> None:
    """Drop the item at `path` and change no note. A conflict is remembered, so that no later pass raises it again.

    An orphan has no file, so its note records that it stays replaced.
    """
    with saving.changing(view):
        if orphan := _orphan_at(view, path):
            answers.stay_replaced(view, orphan, why)
            return
        item = view.load(path)
        changes = [Change(path, item.document.version, None)]
        if not item.document.fields.replaces:
            changes += conflicts.dismissing(view, item)
        saving.save(view, "reject", changes, why)
