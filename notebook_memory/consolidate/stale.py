"""Which notes may be merged, and with which."""

from collections.abc import Container
from datetime import datetime, timedelta
from typing import NamedTuple

from notebook_memory.consolidate.attribution import true_stamps
from notebook_memory.index.columns import successor_key
from notebook_memory.index.snapshot import Snapshot
from notebook_memory.notes import replaced
from notebook_memory.notes.blocks import HIDDEN, Block, fingerprint
from notebook_memory.notes.comments import with_comments_as_text
from notebook_memory.notes.conflicts import original_of
from notebook_memory.notes.digest import DIGEST_PATH
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import Fields, names_where
from notebook_memory.notes.links import keys_for
from notebook_memory.notes.replaced import ReplacedBy, tag_of
from notebook_memory.notes.stamps import Stamp, defuse
from notebook_memory.notes.statements import Scope, Statement, movable_blocks, place_of, scope_of, statements_of
from notebook_memory.reading.timeline import Timeline
from notebook_memory.reading.view import Loaded, View
from notebook_memory.store.records import Entry

MAX_LENGTH = 1200
_KEPT_BY_A_MERGE = names_where(lambda rule: rule.on_merge in ("stamped", "shared", "blocks if set"))
_BLOCKING = names_where(lambda rule: rule.on_merge in ("blocks", "blocks if set"))
_SHARED = names_where(lambda rule: rule.on_merge == "shared")
_INDENTED_CODE = ("    ", "\t")


class Stamped(NamedTuple):
    """A statement apart from its note, with its own stamps or else the one that says where its text came from."""

    text: str
    stamps: tuple[Stamp, ...]
    replaced_by: ReplacedBy | None = None


class Likeness(NamedTuple):
    """What notes must agree on to merge. Among them, statements with the same `wording` are the same fact."""

    place: str
    scope: Scope
    fields: Fields  # those that a topic's header states for all of its statements, with all others absent


class Mergeable(NamedTuple):
    """A stale note that may go into a topic, or a topic that may grow."""

    path: str
    version: str
    likeness: Likeness
    statements: list[Stamped]
    is_topic: bool  # a topic takes statements in, and is never merged away
    origins: int  # how many notes it stands for: itself, or those that went into the topic


class Named(NamedTuple):
    """What the notes of a notebook point at, by the index's keys. A merge must not take that away."""

    by_links: Container[str]
    as_successors: Container[str]


def named_in(snapshot: Snapshot) -> Named:
    """Return all that the indexed notes point at."""
    return Named(
        by_links={key for key, _ in snapshot.values("link")},
        as_successors={key for key, _ in snapshot.values("successor")},
    )


def stale_cutoff(view: View) -> datetime:
    """Return the time after which a statement or an edit still counts as recent."""
    return view.now - timedelta(days=view.settings.stale_after_days)


def was_undone(history: list[Entry], document: Document) -> bool:
    """Tell whether `undo` put this very version back, so that a pass must leave it alone until it is edited."""
    return bool(history) and history[-1].verb == "undo" and history[-1].after == document.version


def may_be_arranged(history: list[Entry], topic: Document) -> bool:
    """Tell whether a pass may move a topic's lines: nothing in it is in doubt, and nobody has said otherwise."""
    return topic.fields.merge and not topic.problems and not was_undone(history, topic)


def mergeable(timeline: Timeline, loaded: Loaded, named: Named) -> Mergeable | None:
    """Return what a merge needs of a note, or None if the note must stay as it is."""
    view = timeline.view
    path, document, _ = loaded
    fields = document.fields
    if not _is_plain(path, document) or view.expiry(loaded) or not document.statements:
        return None
    is_topic = bool(fields.merged_from)
    if is_topic:
        statements = [Stamped(block.text, block.stamps, block.replaced_by) for block in open_items(path, document)]
    elif _may_be_merged_away(view, loaded, timeline.recorded.get(path, []), named):
        statements = _stale_statements(timeline, loaded)
    else:
        return None
    if not statements:
        return None
    return Mergeable(
        path=path,
        version=document.version,
        likeness=_likeness(view, loaded),
        statements=statements,
        is_topic=is_topic,
        origins=len(fields.merged_from) if is_topic else 1,
    )


def _is_plain(path: str, document: Document) -> bool:
    """Nothing about it asks to be left alone, and nothing in it is in doubt."""
    fields = document.fields
    is_special = path == DIGEST_PATH or any(fields.is_set(name) for name in _BLOCKING)
    in_doubt = document.problems or len(fields.owners) > 1 or original_of(path)
    names_its_subject = place_of(path, document) == path
    can_be_stamped = bool(fields.source and fields.updated)
    return can_be_stamped and not (is_special or in_doubt or names_its_subject)


def _may_be_merged_away(view: View, loaded: Loaded, history: list[Entry], named: Named) -> bool:
    path, document, file_time = loaded
    cutoff = stale_cutoff(view)
    if document.last_stated(file_time) > cutoff or _edited_since(history, document, cutoff):
        return False
    if any(key in named.by_links for key in (*keys_for(path), *keys_for(view.shown(path)))):
        return False
    if was_undone(history, document) or not _can_move(document) or needs_its_layout(path, document):
        return False
    return not _would_hide_a_successor(path, document, named.as_successors)


def _would_hide_a_successor(path: str, document: Document, successors: Container[str]) -> bool:
    """A successor is named by the tag of its text, which it would lose in being joined with its neighbours."""
    moved = {block.text for block in movable_blocks(document)}
    joined = (block.text for block in document.statements if block.text not in moved)
    return any(successor_key(path, tag_of(fingerprint(text))) in successors for text in joined)


def _edited_since(history: list[Entry], document: Document, cutoff: datetime) -> bool:
    """A note's first arrival is no edit: an old fact may have been imported only today."""
    if history and history[-1].after not in (None, document.version):
        return True  # by hand, and not yet recorded
    edits = (entry for entry in history if entry.before or entry.verb == "restore")
    return any(edit.time > cutoff for edit in edits)


def _can_move(document: Document) -> bool:
    """Its text would mean the same as list items in another file."""
    if len(document.body.strip()) >= MAX_LENGTH or _header_would_be_lost(document):
        return False
    has_relative_link = any(not link.wiki for link in document.links)
    looks_like_markup = any(defuse(block.text) != block.text for block in movable_blocks(document))
    has_digest = any(block.kind == "digest" for block in document.blocks)
    return not (has_relative_link or looks_like_markup or has_digest or _would_hide_text(document))


def _would_hide_text(document: Document) -> bool:
    """A topic has no place for what is hidden, and in one a remembered text's markers would open a comment."""
    return any(block.kind == HIDDEN or with_comments_as_text(block.text) != block.text for block in document.blocks)


def _header_would_be_lost(document: Document) -> bool:
    others = [field.name for field in document.header.fields if field.name not in _KEPT_BY_A_MERGE]
    has_other_field = others != ([replaced.FIELD] if document.header.replaced_by else [])
    has_comment = any(line.lstrip().startswith("#") for line in document.lines[: document.header.body])
    return has_other_field or has_comment


def needs_its_layout(path: str, document: Document) -> bool:
    """Tell whether a merge would part a statement from its heading, lead-in, number or indent."""
    blocks = movable_blocks(document)
    if any(document.lines[block.line - 1].startswith(_INDENTED_CODE) for block in blocks):
        return True
    if len(blocks) < 2:
        return False  # it moves whole
    has_numbered_item = any(is_numbered(document, block) for block in blocks)
    return has_numbered_item or not all(_stands_alone(statement) for statement in statements_of(path, document))


def is_numbered(document: Document, block: Block) -> bool:
    """Tell whether a block is an item of a numbered list."""
    return block.kind == "item" and document.lines[block.line - 1].lstrip()[0].isdigit()


def _stands_alone(statement: Statement) -> bool:
    return not statement.subject.headings and statement.subject.lead_in is None


def open_items(path: str, topic: Document) -> list[Block]:
    """Return the stamped list items of a topic that new statements may fold into or stand beside.

    Its other text is a person's own, and what they put under a heading or a lead-in has that for its subject.
    """
    blocks = (statement.block for statement in statements_of(path, topic) if _stands_alone(statement))
    return [block for block in blocks if block and block.kind == "item" and block.stamps]


def _stale_statements(timeline: Timeline, loaded: Loaded) -> list[Stamped]:
    """All statements of a note, or none if the origin of one is in doubt or recent."""
    stamps_by_block = true_stamps(timeline, loaded) or {}
    cutoff = stale_cutoff(timeline.view)
    if any(stamp.at > cutoff for stamps in stamps_by_block.values() for stamp in stamps):
        return []  # it was edited under an earlier name
    document = loaded.document
    return [Stamped(block.text, stamps, document.replaced_by(block)) for block, stamps in stamps_by_block.items()]


def _likeness(view: View, loaded: Loaded) -> Likeness:
    path, document, _ = loaded
    fields = document.fields
    shared = Fields(**{name: fields.value_of(name) for name in _SHARED if name != "owner"})
    return Likeness(
        place=place_of(path, document, view.homes.named),
        scope=scope_of(document),
        fields=shared._replace(owners=fields.owners[:1] or (view.owner,), tags=tuple(sorted(fields.tags))),
    )
