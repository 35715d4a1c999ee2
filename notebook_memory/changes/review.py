"""The review queue: corrections that wait for a person, and conflicts that the nightly pass found."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from notebook_memory.changes import saving
from notebook_memory.changes.sealing import replace_with_sealed
from notebook_memory.errors import Conflict, InvalidInput, NotFound
from notebook_memory.notes.blocks import Block, canonical, fingerprint, replace_blocks
from notebook_memory.notes.conflicts import split_conflict
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import RULES, names_where, same_key
from notebook_memory.notes.header import Value, Verbatim, compose, set_fields, with_body
from notebook_memory.notes.statements import movable_blocks
from notebook_memory.reading import lineage
from notebook_memory.reading.lookup import holders
from notebook_memory.reading.view import REVIEW, Loaded, View, review_id
from notebook_memory.results import Note
from notebook_memory.store.swaps import Change

DISMISSED = f"{REVIEW}dismissed/"
MAX_PROPOSALS = 20  # for one key


@dataclass(frozen=True)
class Side:
    path: str
    line: int | None  # None where the whole note is meant
    text: str
    source: str
    confirmed: bool
    updated: datetime
    version: str


@dataclass(frozen=True)
class ReviewItem:
    id: str
    kind: str  # correction; or a conflict: key, markers, copy, number, name or negation
    path: str
    key: str | None
    text: str  # the second side's: for a correction, the proposed value
    sides: tuple[Side, ...]
    raised: datetime


def _proposals(view: View, key: str | None) -> list[Loaded]:
    proposals = (one for one in view.review_files() if one.document.fields.replaces and key)
    return [one for one in proposals if same_key(one.document.fields.key or "") == same_key(key or "")]


def propose(view: View, holder: Loaded, body: str, plain: str, fields: dict[str, Value]) -> Note:
    waiting = _proposals(view, holder.document.fields.key)
    path = next((one.path for one in waiting if canonical(one.document.body) == canonical(plain)), None)
    if not path:
        if len(waiting) >= MAX_PROPOSALS:
            raise Conflict(
                f"{view.shown(holder.path)}: {MAX_PROPOSALS} corrections wait already; settle them in `review`"
            )
        path = f"{REVIEW}{os.urandom(4).hex()}.md"
        data = compose(fields | {"replaces": f"{holder.path}@{holder.document.version}"}, body).encode()
        saving.save(view, "propose", [saving.screen(view, path, data, plain=plain)], str(fields["source"]))
    view.reload_pending()
    note = saving.result(view, holder, "pending")
    told = f"{note.path} is confirmed, so the new value waits in review as {review_id(path)} until a person accepts it"
    return replace(note, notices=[told, *note.notices])


def clear_proposals(view: View, holder: Document, value: str) -> list[Change]:
    """The proposals that this value settles."""
    same = (one for one in _proposals(view, holder.fields.key) if canonical(one.document.body) == canonical(value))
    return [Change(one.path, one.document.version, None) for one in same]


def conflict_file(view: View, kind: str, sides: Sequence[tuple[str, int]]) -> bytes:
    """It only points at the two sides, by path and fingerprint, so it never outlives their text."""
    fields: dict[str, Value] = {"conflict": kind, "updated": view.now}
    fields["sides"] = [f"{path}#{statement:016x}" for path, statement in sides]
    return compose(fields, "`notebook-memory review` shows both sides.\n").encode()


def _side(view: View, loaded: Loaded, block: Block | None = None, text: str | None = None) -> Side:
    document = loaded.document
    stamp = document.stamp(block, loaded.file_time)
    shown = block.text if block else text if text is not None else view.note(loaded).body
    where = view.shown(loaded.path), block.line if block else None
    return Side(*where, shown, stamp.source, stamp.confirmed, stamp.at, document.version)


def _custom(document: Document, name: str) -> object:
    return next((field.value for field in document.header.fields if field.name == name), None)


def _located(view: View, item: Loaded) -> list[tuple[Loaded, Block | None]]:
    """Where each side of a conflict is now. A side that was changed or removed is missing."""
    sides, located = _custom(item.document, "sides"), []
    for side in sides if isinstance(sides, list) else ():
        path, _, statement = str(side).rpartition("#")
        found = view.readable([path]) if not path.startswith(".") else iter(())
        if loaded := next(found, None) or next(view.readable([lineage.merged_home(view, path) or ""]), None):
            whole = _custom(item.document, "conflict") in ("key", "markers", "copy")
            blocks: list[Block | None] = [None] if whole else [*movable_blocks(loaded.document)]
            texts = ((block, block.text if block else loaded.document.body) for block in blocks)
            located += [(loaded, block) for block, text in texts if f"{fingerprint(text):016x}" == statement][:1]
    return located


def describe_item(view: View, item: Loaded) -> ReviewItem | None:
    """None for a conflict that is over."""
    fields, kind = item.document.fields, str(_custom(item.document, "conflict") or "correction")
    if fields.replaces and fields.key:
        sides = [*(_side(view, one) for one in holders(view, fields.key)[:1]), _side(view, item)]
    elif kind == "markers":
        pairs = ((one, split_conflict(one.document.text)) for one, _ in _located(view, item))
        sides = [_side(view, one, text=text.strip()) for one, texts in pairs for text in texts or ()]
    else:
        sides = [_side(view, *side) for side in _located(view, item)]
    if len(sides) < (1 if fields.replaces else 2):
        return None
    raised = fields.updated or item.file_time
    return ReviewItem(review_id(item.path), kind, sides[0].path, fields.key, sides[-1].text, tuple(sides), raised)


def review(view: View) -> list[ReviewItem]:
    items = (describe_item(view, one) for one in view.review_files())
    return sorted(filter(None, items), key=lambda item: (item.raised, item.id))


def find_item(views: Sequence[View], item_id: str) -> tuple[View, str]:
    for view in views:
        if isinstance(item_id, str) and item_id.isalnum() and view.find(f"{REVIEW}{item_id}.md"):
            return view, f"{REVIEW}{item_id}.md"
    raise NotFound(f"nothing waits in review as {str(item_id)[:40]!r}; `review` lists what does")


def accept(view: View, path: str, keep: int | None, why: str, expect: str | None) -> Note:
    with saving.changing(view):
        item = view.load(path)
        if item.document.fields.replaces:
            if keep not in (None, 2):
                raise InvalidInput("accepting a correction takes the proposed value; reject it to keep the present one")
            changes = [_accepted(view, item, holders(view, item.document.fields.key or "")[:1], expect)]
            kept = changes[0].path
            if item.document.fields.sealed and changes[0].before and not view.load(kept).document.fields.sealed:
                return replace_with_sealed(view, changes[0])  # which drops the proposal too
        else:
            changes, kept = _settled(view, item, keep)
        saving.save(view, "accept", [*changes, Change(path, item.document.version, None)], why)
        view.reload_pending()
        return saving.result(view, view.load(kept), "updated")


def _settled(view: View, item: Loaded, keep: int | None) -> tuple[list[Change], str]:
    """The changes that leave one side of a conflict, and the path that it is then at."""
    if not describe_item(view, item):
        raise Conflict(f"a side of {review_id(item.path)} has changed, so it is settled; the next pass clears it")
    if keep not in (1, 2):
        raise InvalidInput("say which side to keep, 1 or 2; or reject the item to keep both")
    sides = _located(view, item)
    path, first, _ = sides[0][0]
    if texts := len(sides) == 1 and split_conflict(first.text):
        return [saving.screen(view, path, first.revised(texts[keep - 1]), first)], path
    if keep == 2 and _custom(item.document, "conflict") == "copy":
        return [Change(path, first.version, sides[1][0].document.data), _removal(*sides[1])], path
    return [_removal(*sides[2 - keep])], sides[keep - 1][0].path


def _removal(loaded: Loaded, block: Block | None) -> Change:
    document = loaded.document
    rest = block and len(movable_blocks(document)) > 1 and replace_blocks(document.text, {block: None})
    return Change(loaded.path, document.version, document.revised(rest) if rest else None)


def _accepted(view: View, item: Loaded, current: list[Loaded], expect: str | None) -> Change:
    proposal = item.document
    if not current:
        text = set_fields(proposal.text, {"confirmed": True, "replaces": None})
        return saving.screen(view, saving.free_path(view, proposal.fields.key or ""), proposal.revised(text))
    old = current[0].document
    if not (expect or proposal.fields.replaces or "").endswith(old.version):
        raise Conflict(
            f"{view.shown(current[0].path)} has changed since this was proposed; "
            f"to replace it all the same, accept with expect={old.version}"
        )
    text = with_body(set_fields(old.text, _accepted_fields(proposal)), proposal.body)
    return saving.screen(view, current[0].path, old.revised(text), old)


def _accepted_fields(proposal: Document) -> dict[str, Value]:
    """What accepting a proposal changes in its note's header, by the table of fields. Own fields are taken too."""
    header: dict[str, Value] = dict.fromkeys(names_where(lambda rule: rule.on_accept == "replaced"))
    for field in proposal.header.fields:
        if field.name not in RULES:
            header[field.name] = Verbatim("\n".join(proposal.lines[field.start : field.end]))
        elif RULES[field.name].on_accept != "kept":
            header[field.name] = proposal.fields.value_of(field.name)
    return header | {"confirmed": True}


def reject(view: View, path: str, why: str) -> None:
    """A rejected conflict is remembered, so that no later pass raises it again."""
    with saving.changing(view):
        item = view.load(path).document
        changes = [Change(path, item.version, None)]
        mark = DISMISSED + path.removeprefix(REVIEW)
        if not item.fields.replaces and view.notebook.bytes_at(mark) is None:
            sides = _custom(item, "sides")
            statements = [str(side).rpartition("#")[2] for side in sides] if isinstance(sides, list) else []
            changes.append(Change(mark, None, "".join(f"{one}\n" for one in statements).encode()))
        saving.save(view, "reject", changes, why)
