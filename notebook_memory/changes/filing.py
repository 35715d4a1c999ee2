"""Move, delete and restore notes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from notebook_memory.changes import saving
from notebook_memory.changes.editing import statement_at
from notebook_memory.changes.link_updates import LinkUpdates
from notebook_memory.changes.targets import name_of
from notebook_memory.changes.traces import MOVED_IN
from notebook_memory.errors import Conflict, NotFound
from notebook_memory.notes.blocks import Block, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import slot_of
from notebook_memory.notes.header import Value, set_fields
from notebook_memory.notes.names import name_words, title_without
from notebook_memory.notes.replaced import NOTHING, ReplacedBy
from notebook_memory.notes.replacing import with_successors_renamed
from notebook_memory.reading import past
from notebook_memory.reading.links import Located
from notebook_memory.reading.lookup import holders_of
from notebook_memory.reading.successors import Stated, predecessors_in, statements_in, successor
from notebook_memory.reading.view import Loaded, View
from notebook_memory.results import Note
from notebook_memory.store.swaps import Change


@dataclass(frozen=True)
class Deleted:
    """A note or a statement that was deleted, and that history still has.

    Attributes:
        path: Where the note is or was.
        version: The note's version before the deletion. `Memory.restore` brings it back.
        line: The line of the statement, or None if the whole note was named.
        notices: What the caller should know about the call.
    """

    path: str
    version: str
    line: int | None = None
    notices: list[str] = field(default_factory=list)


class Move(NamedTuple):
    """One note's old path and its new one, inside their notebook."""

    path: str
    to: str
    expect: str | None


def move(views: Sequence[View], view: View, moves: Sequence[Move]) -> list[Note]:
    """Rename notes within their notebook, and update their links and those to them in the caller's `views`.

    Raises Conflict if there is a file at a new path.
    """
    with saving.changing(view):
        notes = {}
        for path, to, expect in moves:
            notes[path] = saving.expecting(view, path, expect)
            _check_path_free(view, to)
        links = LinkUpdates(views, {Located(view, one.path): Located(view, one.to) for one in moves}, notes)
        arrivals = {}
        for path, to, _ in moves:
            arrival = _screen_existing(view, to, links.bytes_of(path), notes[path].document, before=None)
            arrivals[path] = saving.keeping_date(arrival, notes[path])
        links.save_with(view, arrivals)
    links.save_the_rest()
    view.tell(*links.notices)
    for path, to, _ in moves:
        _tell_of_new_date(view, notes[path], to)
    return [saving.written(view, arrival, "updated") for arrival in arrivals.values()]


def move_across(views: Sequence[View], view: View, path: str, *, target: View, to: str, expect: str | None) -> Note:
    """Move a note into another notebook, whose owner it takes.

    It is written there first, so that a crash leaves two copies and never none.
    Raises Conflict if that notebook has a file at `to`, or a note with the same key.
    """
    saving.check_writable(view)
    loaded = saving.expecting(view, path, expect)
    document = loaded.document
    links = LinkUpdates(views, {Located(view, path): Located(target, to)}, {path: loaded})
    alone = Document(_without_other_notes(view, path, Document(links.bytes_of(path)), to).encode())
    # Outside its project's own notebook, a note needs a line to say whose it is.
    project = saving.default_project(target) if view.is_projects_own and not document.fields.project else {}
    text = set_fields(_without_its_past(alone), saving.authorship(target) | project)
    with saving.changing(target):
        _check_path_free(target, to)
        _check_key_free(target, document, to)
        arrival = _screen_existing(target, to, document.revised(text), document, before=None)
        arrival = saving.keeping_date(arrival, loaded)
        saving.save(target, "write", [arrival], MOVED_IN)
    deleted = delete(view, path, line=None, expect=document.version)
    links.save_the_rest()
    target.tell(*deleted.notices, *links.notices)
    _tell_of_new_date(target, loaded, to)
    return saving.written(target, arrival, "updated")


def _tell_of_new_date(view: View, loaded: Loaded, to: str) -> None:
    """A path such as "2026-03-02.md" dates its note, so another path can date it otherwise."""
    old, new = loaded.document.implied_time(loaded.path), loaded.document.implied_time(to)
    if old and old != new:
        now_by = f"{new:%Y-%m-%d}" if new else "by its file's time"
        remedy = f'to keep that, add "updated: {old:%Y-%m-%d}" to its header'
        view.tell(f"{view.shown(to)} is now dated {now_by}, and its old path dated it {old:%Y-%m-%d}; {remedy}")


def _without_other_notes(view: View, path: str, document: Document, to: str) -> str:
    """What was replaced stays so, but must not take the name of a successor that stays behind to other readers."""

    def renamed(replaced_by: ReplacedBy) -> ReplacedBy:
        following = successor(view, replaced_by)
        if following and following.loaded.path == path:
            return ReplacedBy(replaced_by.since, to, following.tag)
        return ReplacedBy(replaced_by.since, NOTHING)

    return with_successors_renamed(document, renamed)


def _without_its_past(document: Document) -> str:
    """A topic's origins, summary and title were made from all that it ever held, and must not take that elsewhere."""
    if not document.fields.merged_from:
        return document.text
    summary: dict[Block, str | None] = {block: None for block in document.blocks if block.kind == "digest"}
    said = " ".join(block.text for block in document.statements)
    title = document.fields.title or ""
    unsaid = set(name_words(title)) - set(name_words(said))
    header: dict[str, Value] = {"merged_from": None}
    if unsaid - {"and"}:
        header["title"] = title_without(title, unsaid - {"and"})
    return set_fields(replace_blocks(document.text, summary), header)


def delete(view: View, path: str, line: int | None, expect: str | None) -> Deleted:
    """Delete a note, or only the statement on `line`. A note that holds nothing else goes with its statement."""
    with saving.changing(view):
        loaded = saving.expecting(view, path, expect)
        document = loaded.document
        data = None if line is None else _without(document, statement_at(view, loaded, line))
        replaced = [one for earlier in predecessors_in(view, loaded).values() for one in earlier]
        saving.save(view, "delete", [Change(path, document.version, data)])
        _tell_of_orphans(view, replaced)
        return Deleted(path=view.shown(path), version=document.version, line=line, notices=view.told)


def _tell_of_orphans(view: View, replaced: list[Stated]) -> None:
    """`replaced` has the statements that had a successor in the note, as they were before the deletion."""
    named = {one.replaced_by for one in replaced}
    lost = {replaced_by for replaced_by in named if replaced_by and successor(view, replaced_by) is None}
    for loaded in view.readable(dict.fromkeys(one.loaded.path for one in replaced)):
        if first := next((one for one in statements_in(loaded) if one.replaced_by in lost), None):
            view.tell(f"{name_of(view, first)} has lost its successor, and stays replaced; `review` asks if it holds")


def _without(document: Document, block: Block) -> bytes | None:
    """The note's bytes without this statement, or None if nothing would be left of it."""
    if all(passage.block is block for passage in document.passages) and not (document.comments or document.aliases):
        return None
    return document.revised(replace_blocks(document.text, {block: None}))


def restore(view: View, path: str, version: str | None, expect: str | None) -> Note:
    """Put an earlier version of a note back, as a new commit. With no `version` it is the last of a deleted note.

    Raises NotFound if history has no such version, and Conflict if another note holds its key.
    """
    with saving.changing(view):
        current = _note_to_replace(view, path, expect)
        path = path if current else past.last_spelling(view, path)
        if version is None:
            version = _last_version(view, path)
            if current or version is None:
                raise NotFound(f"{view.shown(path)} is not a deleted note; name the version to go back to")
        wanted = past.note_at(view, path, version)
        if current and current.document.version == version:
            return saving.result(view, current, "unchanged")

        _check_key_free(view, wanted.document, path)
        before = current.document.version if current else None
        change = _screen_existing(view, path, wanted.document.data, wanted.document, before=before)
        saving.save(view, "restore", [change], version)
        if view.expired(wanted):
            view.tell(f'{view.shown(path)} has expired; change its "expires", or it is retired again')
        return saving.written(view, change)


def _note_to_replace(view: View, path: str, expect: str | None) -> Loaded | None:
    """The note at this path, or None if there is no file."""
    if expect is not None:
        return saving.expecting(view, path, expect)
    current = view.find(path)
    if current is None and view.notebook.bytes_at(path) is not None:
        view.load(path)  # raises NotFound: a file that is withheld or ignored must not be overwritten
    return current


def _last_version(view: View, path: str) -> str | None:
    return next((revision.version for revision in past.revisions(view, path) if revision.version), None)


def _screen_existing(view: View, path: str, data: bytes, original: Document, *, before: str | None) -> Change:
    """Screen bytes that come from another path or time. The secrets that `original` had there may stay."""
    return saving.screen(view, path, data, original, named=True)._replace(before=before)


def _check_path_free(view: View, path: str) -> None:
    saving.refuse_secrets(path, "the path")
    # A file that the disk spells otherwise is the note itself, whose name is to change in case or Unicode form.
    if view.notebook.bytes_at(path) is not None and view.notebook.spell(path) == path:
        raise Conflict(f"{view.shown(path)} exists, and is never overwritten this way; choose another path")


def _check_key_free(view: View, document: Document, path: str) -> None:
    """Raise Conflict if a note other than the one at `path` holds the document's key."""
    slot = slot_of(document.fields)
    if not slot:
        return
    others = [holder for holder in holders_of(view, slot) if holder.path != path]
    if others:
        raise Conflict(
            f'{view.shown(others[0].path)} holds the key "{slot.key}" now; delete it first, or use `remember`'
        )
