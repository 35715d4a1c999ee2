"""Move, delete and restore notes."""

from dataclasses import dataclass, field

from notebook_memory.changes import saving
from notebook_memory.changes.editing import statement_at
from notebook_memory.changes.traces import MOVED_IN
from notebook_memory.errors import Conflict, NotFound
from notebook_memory.notes.blocks import replace_blocks
from notebook_memory.notes.fields import same_key
from notebook_memory.notes.header import set_fields
from notebook_memory.notes.links import keys_for
from notebook_memory.notes.stamps import Stamp
from notebook_memory.reading import past
from notebook_memory.reading.lookup import holders
from notebook_memory.reading.view import Loaded, View
from notebook_memory.results import Note
from notebook_memory.store.swaps import Change


@dataclass(frozen=True)
class Deleted:
    path: str
    version: str  # `restore` brings it back
    line: int | None = None
    notices: list[str] = field(default_factory=list)


def _check_free(view: View, path: str) -> None:
    if view.notebook.bytes_at(path) is not None:
        raise Conflict(f"{view.shown(path)} exists, and is never overwritten this way; choose another path")


def _check_key_free(view: View, loaded: Loaded, path: str) -> None:
    for other in holders(view, loaded.document.fields.key) if loaded.document.fields.key else ():
        if other.path != path:
            key = same_key(loaded.document.fields.key or "")
            raise Conflict(f'{view.shown(other.path)} holds the key "{key}" now; delete it first, or use `remember`')


def move(view: View, path: str, to: str, expect: str | None) -> Note:
    with saving.changing(view):
        document = saving.expecting(view, path, expect).document
        _check_free(view, to)
        arrival = saving.screen(view, to, document.data, document)._replace(before=None)
        saving.save(view, "move", [arrival, Change(path, document.version, None)])
        linking = {one for key in set(keys_for(path)) - set(keys_for(to)) for one in view.paths_with("link", key)}
        for other in view.readable(sorted(linking)):
            view.tell(f"{view.shown(other.path)} links to the old name; edit that link")
        return saving.written(view, arrival, "updated")


def move_across(view: View, path: str, target: View, to: str, expect: str | None) -> Note:
    """Into another notebook: written there first, so that a crash leaves two copies and never none."""
    saving.check_writable(view)
    loaded = saving.expecting(view, path, expect)
    document = loaded.document
    stated = saving.provenance(target, Stamp(target.now, False, ""))
    text = set_fields(document.text, {name: stated[name] for name in ("owner", "author") if name in stated})
    with saving.changing(target):
        _check_free(target, to)
        _check_key_free(target, loaded, to)
        arrival = saving.screen(target, to, document.revised(text), document)._replace(before=None)
        saving.save(target, "write", [arrival], MOVED_IN)
    target.tell(*delete(view, path, None, document.version).notices)
    return saving.written(target, arrival, "updated")


def delete(view: View, path: str, line: int | None, expect: str | None) -> Deleted:
    with saving.changing(view):
        loaded = saving.expecting(view, path, expect)
        document, data = loaded.document, None
        if line is not None:
            block = statement_at(view, loaded, line)
            if len(document.passages) > sum(passage.block is block for passage in document.passages):
                data = document.revised(replace_blocks(document.text, {block: None}))
        saving.save(view, "delete", [Change(path, document.version, data)])
        return Deleted(path=view.shown(path), version=document.version, line=line, notices=view.told)


def restore(view: View, path: str, version: str | None, expect: str | None) -> Note:
    """With no version, the last one of a deleted note."""
    with saving.changing(view):
        current = saving.expecting(view, path, expect) if expect is not None else view.find(path)
        if not current and view.notebook.bytes_at(path) is not None:
            view.load(path)
        if version is None:
            version = next((one.version for one in past.revisions(view, path) if one.version), None)
            if current or not version:
                raise NotFound(f"{view.shown(path)} is not a deleted note; name the version to go back to")
        wanted = past.note_at(view, path, version)
        if current and current.document.version == version:
            return saving.result(view, current, "unchanged")
        _check_key_free(view, wanted, path)
        change = saving.screen(view, path, wanted.document.data, wanted.document)
        change = change._replace(before=current.document.version if current else None)
        saving.save(view, "restore", [change], version)
        if view.expired(wanted):
            view.tell(f'{view.shown(path)} has expired; change its "expires", or it is retired again')
        return saving.written(view, change)
