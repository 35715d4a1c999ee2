"""Changes to several notes, or several changes to one, that go into a single commit."""

from collections import defaultdict
from collections.abc import Iterable

from notebook_memory.changes import saving
from notebook_memory.notes.blocks import Block
from notebook_memory.notes.replaced import ReplacedBy
from notebook_memory.notes.replacing import with_successors
from notebook_memory.notes.restamp import with_confirmation
from notebook_memory.reading.successors import Stated, statements_in
from notebook_memory.reading.view import Loaded, View, parse
from notebook_memory.store.commits import record_found
from notebook_memory.store.history import open_history
from notebook_memory.store.swaps import Change


class Batch:
    """Gathers the changes of one call, under `saving.changing`. No file changes before `save`."""

    def __init__(self, view: View, changes: Iterable[Change] = ()) -> None:
        self._view = view
        self._changes = {change.path: change for change in changes}
        self._successors: dict[str, list[tuple[Stated, ReplacedBy | None]]] = defaultdict(list)  # by path
        self._as_whole: set[str] = set()
        self._on_record: dict[str, Loaded] = {}

    def add(self, *changes: Change) -> None:
        """Add changes to files that nothing else in the batch touches."""
        self._changes |= {change.path: change for change in changes}

    def has(self, path: str) -> bool:
        """Whether it has a change for this path."""
        return path in self._changes

    def set_successor(self, stated: Stated, replaced_by: ReplacedBy | None, *, as_whole: bool = False) -> None:
        """Have a statement replaced or, with None, hold again. `as_whole` is for one that was named with its note."""
        self._successors[stated.loaded.path].append((stated, replaced_by))
        if as_whole:
            self._as_whole.add(stated.loaded.path)

    def confirm(self, stated: Stated) -> None:
        """Have a statement confirmed, with the source and date that it has."""
        document = stated.loaded.document
        if not stated.stamp.confirmed:
            blocks = [stated.block] if document.statements else []
            self._revise(stated.loaded, with_confirmation(document, blocks, stated.loaded.fallback_time))

    def put_on_record(self, loaded: Loaded) -> None:
        """Have history take a version that was saved by hand, so that its statements can be followed from here on."""
        self._on_record[loaded.path] = loaded

    def save(self, verb: str, why: str) -> None:
        """Commit it all, if there is anything."""
        view = self._view
        for path in self._successors:
            if loaded := self.note_at(path):
                self._write_successors(loaded)
        if not self._changes:
            return
        if unrecorded := self._unrecorded():
            record_found(view.notebook, unrecorded, view.now)
        saving.save(view, verb, list(self._changes.values()), why)
        view.reload_pending()

    def _unrecorded(self) -> list[Change]:
        """A commit records the notes that it changes by itself."""
        found = []
        for path in self._on_record.keys() - self._changes.keys():
            document = self._on_record[path].document
            with open_history(self._view.notebook) as history:
                latest = history.latest(path)
            recorded = latest.after if latest else None
            if recorded != document.version:
                found.append(Change(path, recorded, document.data))
        return found

    def note_at(self, path: str) -> Loaded | None:
        """The note as the changes so far leave it, or None if there is none then."""
        change = self._changes.get(path)
        if change is None:
            return self._view.find(path)
        return None if change.data is None else Loaded(path, parse(change.data), self._view.now)

    def _write_successors(self, loaded: Loaded) -> None:
        document = loaded.document
        shown = self._view.shown(loaded.path)
        wanted = _in_version(loaded, self._successors[loaded.path])
        if not wanted:
            return
        as_whole = loaded.path in self._as_whole
        with saving.naming(self._view, loaded.path):
            text = with_successors(document, wanted, as_whole=as_whole)
        self._revise(loaded, text)
        has_more = len(document.statements) > len(wanted)
        if has_more and text.count("\n") != document.text.count("\n"):
            self._view.tell(f"the lines of {shown} have moved; read it again before you name another by its number")

    def _revise(self, loaded: Loaded, text: str) -> None:
        document = loaded.document
        if text == document.text:
            return
        change = saving.screen(self._view, loaded.path, document.revised(text), document)
        if earlier := self._changes.get(loaded.path):
            change = change._replace(before=earlier.before, time=earlier.time)
        else:
            change = saving.keeping_date(change, loaded)
        self._changes[loaded.path] = change


def _in_version(loaded: Loaded, wanted: list[tuple[Stated, ReplacedBy | None]]) -> dict[Block, ReplacedBy | None]:
    """Find statements again in a later version of their note, where they may have other lines and stamps."""
    equals: dict[str, list[Block]] = defaultdict(list)
    for one in statements_in(loaded):
        equals[one.block.text].append(one.block)
    found = {}
    for stated, replaced_by in wanted:
        blocks = equals[stated.block.text]
        if stated.block in blocks:
            found[stated.block] = replaced_by
        elif stated.occurrence < len(blocks):
            found[blocks[stated.occurrence]] = replaced_by
    return found
