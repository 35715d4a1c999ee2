"""Work out a notebook's files and history as they will be without some traces, and then put that on disk."""

import os
import posixpath
from contextlib import suppress
from enum import IntEnum, auto
from functools import partial
from typing import NamedTuple

from notebook_memory.changes.conflicts import mark_of
from notebook_memory.changes.inventory import Inventory
from notebook_memory.changes.involved import involved_by_traces, names_for, names_of
from notebook_memory.changes.leftovers import Leftovers
from notebook_memory.changes.marking import mark_statements
from notebook_memory.changes.references import Successors, cleaned_run_reports, points_at_trace, without_references
from notebook_memory.changes.relinking import Relinker
from notebook_memory.changes.salvaging import salvage_index
from notebook_memory.changes.saving import keeping_date
from notebook_memory.changes.scrub import Scrubber
from notebook_memory.changes.scrub_body import pieces_with_fates
from notebook_memory.changes.scrub_history import Kept, Past, ended_by_deletion, link
from notebook_memory.changes.traces import Traces
from notebook_memory.errors import Conflict
from notebook_memory.notes.blocks import Block, fingerprint
from notebook_memory.notes.digest import DIGEST_PATH
from notebook_memory.notes.document import Document, version_of
from notebook_memory.notes.names import file_name, generated_words
from notebook_memory.notes.replaced import ReplacedBy
from notebook_memory.notes.replacing import successors_named, with_successors_renamed
from notebook_memory.reading.timeline import UNRECORDED
from notebook_memory.reading.view import REVIEW, View, parse
from notebook_memory.store.epochs import Erased, history_clues, source_clue, version_clue
from notebook_memory.store.paths import STATE
from notebook_memory.store.records import Entry
from notebook_memory.store.rewrites import erase
from notebook_memory.store.swaps import Change


class Lost(NamedTuple):
    """A statement that goes, or whose edit is taken back."""

    path: str
    block: Block
    is_present: bool  # in the note's file, and not only in its history
    left: str | None  # the text that takes its place


class Loss(NamedTuple):
    """What an erasure does to the present file of one note."""

    path: str
    is_removed: bool
    statements: int  # how many it loses


class _Turn(IntEnum):
    """The order in which paths are cleaned. A note's own fate comes before that of the files which mention it."""

    NOTE = auto()
    TOPIC = auto()
    DIGEST = auto()
    REVIEW = auto()


class Erasure:
    """The files and history of a notebook as they will be. Make it while the inventory's history is open.

    Nothing is written before `carry_out`, so a dry run can report the same.

    Attributes:
        losses: The notes whose files change.
        renamed: The new path for each old one whose name was made from forgotten text.
        versions: How many versions are dropped from history, or rewritten there.
        review_items: How many files in review change or go.
        lost: The statements that go, each wording once for each path.
        leftovers: What is left alone, and worth knowing of.
    """

    def __init__(self, inventory: Inventory, traces: Traces) -> None:
        fates = traces.fates
        for lineage in inventory.lineages:
            fates.follow(lineage)
        self._view = inventory.view
        self._inventory = inventory
        self._traces = traces
        wordings = traces.texts | fates.lost_wordings
        self._scrubber = Scrubber(fates, wordings)
        self._marks = {mark_of(fingerprint(text)) for text in wordings}
        self._brought_lost_text = {
            form.entry.commit for form in fates.gone if any(stamp.source == form.entry.why for stamp in form.stamps)
        }
        self._involved = involved_by_traces(inventory, traces, self._brought_lost_text, self._scrubber)
        self._involve_pointers(names_of(self._involved) | names_for(wordings))
        self._plan_with_links(wordings)
        # A note that changes for what it points at may be pointed at in its turn.
        while self._involve_pointers(names_of(self._successors.paths)):
            self._plan_with_links(wordings)

    def _involve_pointers(self, names: set[str]) -> bool:
        """Involve the paths that may point with one of these names, and return whether any is new."""
        new = self._inventory.sieve.pointing_at(names, but=self._involved) - self._involved
        self._involved |= new
        return bool(new)

    def _plan_with_links(self, wordings: set[str]) -> None:
        self._new_paths: dict[str, str | None] = {}
        self._named: set[ReplacedBy] = set()  # the successors that the versions which stay have named
        self._relinked: dict[ReplacedBy, ReplacedBy] = {}
        self._plan()

        # A note may name a successor whose fate comes after its own, so that takes a second round.
        relinker = Relinker(self._inventory, self._traces, self._successors.paths, wordings)
        self._relinked = {old: new for old in self._named if (new := relinker.relinked(old)) != old}
        if self._relinked:
            self._plan()

    def _plan(self) -> None:
        traces = self._traces
        fates = traces.fates
        gone = {form.piece.text for form in fates.gone if form.piece.kind != "heading"}
        self.losses: list[Loss] = []
        self.renamed: dict[str, str] = {}
        self.versions = 0
        self.review_items = 0
        self.lost: list[Lost] = []
        self.leftovers = Leftovers(self._view, traces.texts | gone, traces.files)
        self._pieces_lost: dict[str, list[Block]] = {}  # by path: the pieces that its file loses whole
        self._quoted: set[tuple[str, str]] = set()  # the path and text of what is in `lost`, or must not get there
        self._erased = Erased(at=self._view.now)
        self._successors = Successors()
        self._changes: list[Change] = []
        self._new_history: dict[str, list[Entry]] = {}  # by the path whose entries these replace

        timeline, sieve = self._inventory.timeline, self._inventory.sieve
        repeating = self.leftovers.paths_that_may_repeat(sieve, but=self._involved)
        paths = self._involved | repeating | self.leftovers.files_that_may_hint(sieve, fates)
        for path in sorted(sorted(paths.intersection(timeline.paths)), key=self._turn_of):
            if path in self._involved:
                self._clean_path(path)
            else:
                self._look_at_path(path, may_repeat=path in repeating)
        self._changes += cleaned_run_reports(self._view.notebook, self._successors)
        self.leftovers.look_outside_notes(timeline.present, fates)
        if fates.source:
            self._erased.cited = {fates.source}
            self._erased.clues.add(source_clue(fates.source))

    @property
    def barred_chats(self) -> list[str]:
        """The whole sources that a forgotten fact cites, but for a named one. `ingest` takes no more of them."""
        return sorted(
            source for source in self._erased.cited if "#" not in source and source != self._traces.fates.source
        )

    def also_write(self, change: Change) -> None:
        """Make this change in the same step, before the others and in place of any other to its path."""
        others = [other for other in self._changes if other.path != change.path]
        self._changes = [change, *others]

    def carry_out(self) -> None:
        """Put it on disk, under `saving.changing`.

        Raises Conflict if an editor saved one of the notes in that moment. All else is erased even then.
        """
        view = self._view
        kept = [entry for entries in self._new_history.values() for entry in entries]
        paths = self._new_history.keys()
        salvage = partial(salvage_index, self._inventory, self._changes)
        missed = erase(view.notebook, self._changes, paths, kept, self._erased, salvage=salvage)
        view.ancestry = None
        for folder in {posixpath.dirname(path) for path in self._successors.paths}:
            _remove_empty_folders(view, folder)
        if missed:
            raise Conflict(
                f"{view.shown(missed[0].path)} was saved in an editor just then and may hold the text; forget again"
            )

    def _turn_of(self, path: str) -> _Turn:
        if path.startswith(STATE):
            return _Turn.REVIEW
        if path == DIGEST_PATH:
            return _Turn.DIGEST
        if any(entry.verb == "merge" and entry.after for entry in self._inventory.timeline.recorded.get(path, ())):
            return _Turn.TOPIC
        current = self._inventory.current(path)
        return _Turn.TOPIC if current and current.fields.merged_from else _Turn.NOTE

    def _clean_path(self, path: str) -> None:
        """Decide what stays of one path's file, of its history and of its name. `data` is None if no file stays."""
        current = self._inventory.current(path)
        data = None
        if current:
            data = self._clean_version(path, current, is_dropped=path in self._traces.files, is_present=True)
        past = self._clean_history(path, is_pointed_out=bool(data and self.leftovers.says_the_same(parse(data))))
        if current and data is None:
            past = ended_by_deletion(past, self._view)

        if path not in self._new_paths:  # a new name is drawn by lot, and must be the same in the second round
            self._new_paths[path] = self._new_path(path, current, data, past)
        new_path = self._new_paths[path]
        home = new_path or path
        if past.is_rewritten or new_path != path:
            self._replace_history(path, past.entries_at(home))
            self._successors.paths |= dict.fromkeys([path, *self._inventory.timeline.as_stored.get(path, ())], new_path)
        if current:
            if data != current.data:
                self._successors.paths[path] = new_path
            self._change_file(path, current, data, home)

    def _look_at_path(self, path: str, *, may_repeat: bool) -> None:
        """For a path that stays as it is, and may only be worth pointing out."""
        current = self._inventory.current(path)
        if may_repeat and not (current and self.leftovers.says_the_same(current)) and self._history_repeats(path):
            self.leftovers.point_out_history(path)
        if current:
            self._change_file(path, current, current.data, path)

    def _history_repeats(self, path: str) -> bool:
        timeline = self._inventory.timeline
        recorded = (data for entry, data in timeline.versions(path) if entry.commit != UNRECORDED)
        documents = (timeline.visible(data) for data in recorded if data and self.leftovers.may_say_the_same(data))
        return any(document and self.leftovers.says_the_same(document) for document in documents)

    # The text

    def _clean_version(self, path: str, document: Document, *, is_dropped: bool, is_present: bool) -> bytes | None:
        """The bytes that may stay of one version, or None if nothing may."""
        is_conflict = path.startswith(REVIEW) and not document.fields.replaces
        if is_conflict:
            is_dropped = is_dropped or points_at_trace(document, self._successors, self._marks)
            data = None if is_dropped else document.data
        elif is_dropped:
            self._record_loss(path, document, dict.fromkeys(document.statements), is_present=is_present)
            data = None
        else:
            data = self._scrubbed(path, document, is_present=is_present)
        if data != document.data:
            self._successors.versions[f"{path}@{document.version}"] = None if data is None else version_of(data)
            self._erased.clues.add(version_clue(path, document.version))
        return data

    def _scrubbed(self, path: str, document: Document, *, is_present: bool) -> bytes | None:
        data: bytes | None = document.data
        if version := self._inventory.traced(path, document):
            pieces = pieces_with_fates(document, version, self._traces.fates)
            if is_present:
                spared = [piece.block for piece in pieces if piece.is_spared]
                self.leftovers.point_out_spared(path, spared)
                self._quoted.update((path, block.text) for block in spared)
            left = {piece.block: piece.stays.text if piece.stays else None for piece in pieces if piece.loses_words}
            self._record_loss(path, document, left, is_present=is_present)
            drops_key = (path, document.version) in self._traces.keyed
            data = self._scrubber.scrub(path, document, version, drops_key=drops_key)
        if data is None:
            return None
        rest = document if data == document.data else parse(data)
        has_lost_text = rest is not document
        rest = self._with_new_links(rest)
        return without_references(
            rest, self._successors, lambda words: has_lost_text and bool(self._scrubber.gives_away(words, rest.body))
        )

    def _with_new_links(self, document: Document) -> Document:
        named = successors_named(document)
        self._named |= named
        if named.isdisjoint(self._relinked):
            return document
        return parse(document.revised(with_successors_renamed(document, lambda old: self._relinked.get(old, old))))

    def _record_loss(self, path: str, document: Document, left: dict[Block, str | None], *, is_present: bool) -> None:
        if is_present:
            self._pieces_lost[path] = [block for block, text in left.items() if text is None]
        for block, text in left.items():
            if is_present or (path, block.text) not in self._quoted:
                self.lost.append(Lost(path, block, is_present=is_present, left=text))
                self._quoted.add((path, block.text))
        if not self._traces.keeps_facts:
            mark_statements(self._erased, path, document, list(left), self._view.homes.named)

    # The history

    def _clean_history(self, path: str, *, is_pointed_out: bool) -> Past:
        """Clean each version of a path. From the first entry that changes on, each is linked to the last one kept."""
        versions: list[Kept] = []
        is_rewritten = False
        follows_gap = False
        for entry, data, document in self._inventory.recorded_steps(path):
            is_damaged = entry.after is not None and data is None  # so it cannot be shown to be clean
            is_dropped = is_damaged or (entry.commit, path) in self._traces.entries
            kept = None if is_dropped else data
            if document:
                kept = self._clean_version(path, document, is_dropped=is_dropped, is_present=False)
            if document and kept and not is_pointed_out and self.leftovers.says_the_same(parse(kept)):
                self.leftovers.point_out_history(path)
                is_pointed_out = True

            cleaned = self._entry_for(entry, kept)
            is_rewritten = is_rewritten or is_dropped or cleaned != entry
            if data is not None and cleaned.after != entry.after:
                self.versions += 1
            is_emptied = data is not None and kept is None
            if is_dropped or is_emptied:
                follows_gap = not is_damaged
                continue
            if is_rewritten:
                link(versions, Kept(cleaned, kept), follows_gap=follows_gap)
            else:
                versions.append(Kept(cleaned, kept))
            follows_gap = False
        return Past(versions, is_rewritten)

    def _entry_for(self, entry: Entry, kept: bytes | None) -> Entry:
        """The entry as it reads when it holds these bytes, and no longer names a forgotten source."""
        after = None if kept is None else version_of(kept)
        is_source_of_lost_text = entry.commit in self._brought_lost_text and entry.why.encode() not in (kept or b"")
        why = "" if is_source_of_lost_text or self._traces.fates.is_from_source(entry.why) else entry.why
        return entry._replace(after=after, why=why)

    def _replace_history(self, path: str, entries: list[Entry]) -> None:
        timeline = self._inventory.timeline
        for spelling, former in timeline.as_stored.get(path, {path: timeline.recorded.get(path, [])}).items():
            self._new_history[spelling] = []
            self._erased.clues |= history_clues(spelling, former, kept=entries)
        self._new_history[path] = entries
        # Cleaning one version can give the bytes that another had, and those must stay readable.
        self._erased.clues -= {version_clue(entry.path, entry.after) for entry in entries}

    # The name

    def _new_path(self, path: str, current: Document | None, data: bytes | None, past: Past) -> str | None:
        """The path, or a new one if its name was made from forgotten text. None if nothing of the note is left."""
        last = past.last_data if data is None else data
        if last is None:
            return None if past.is_rewritten or current else path
        is_untouched = not past.is_rewritten and current is not None and current.data == last
        words = generated_words(path)
        if is_untouched or not words:
            return path
        left = parse(last)
        if left.fields.chat_turns:  # it is named after its source, and is found by that name
            return path
        if not self._scrubber.gives_away(" ".join(words), f"{left.fields.key} {left.body}"):
            return path
        return posixpath.join(posixpath.dirname(path), _name_for(left))

    # The file

    def _change_file(self, path: str, current: Document, data: bytes | None, home: str) -> None:
        """Plan the changes that leave `data` at `home`, or that remove the file if `data` is None."""
        is_note = not path.startswith(STATE)
        if is_note and data is not None:
            lost = {block.line for block in self._pieces_lost.get(path, ())}
            places = [(path, block.line) for block in current.statements if block.line not in lost]
            self.leftovers.look_at_note(home, parse(data), places_now=places)
            self.leftovers.look_in_comments(home, parse(data), self._traces.fates)
        if data == current.data and home == path:
            return

        if data is not None and home != path:
            self._changes += [self._keeping_date(Change(home, None, data), path), Change(path, current.version, None)]
            self.renamed[path] = home
        else:
            self._changes.append(self._keeping_date(Change(path, current.version, data), path))
        if is_note:
            self.losses.append(_loss(path, current, data, self._pieces_lost.get(path, [])))
            self.leftovers.look_for_editor_copies(path)
            if data is not None:
                self.leftovers.point_out_labels(home, self._scrubber.labels_without_forgotten_words(parse(data)))
        else:
            self.review_items += 1

    def _keeping_date(self, change: Change, path: str) -> Change:
        """What stays of a note that is dated by its file does not get younger."""
        present = next(self._view.readable([path]), None) if change.data else None
        return keeping_date(change, present) if present else change


def _name_for(left: Document) -> str:
    first_statement = next((block.text for block in left.statements), "note")
    return file_name(left.fields.key or left.fields.title or first_statement)


def _loss(path: str, current: Document, data: bytes | None, lost: list[Block]) -> Loss:
    """A row counts as a statement where its table stays."""
    left = len(parse(data).statements) if data else 0
    loses_table = data is None or any(block.kind == "table" for block in lost)
    rows = 0 if loses_table else sum(block.kind == "row" for block in lost)
    return Loss(path, is_removed=data is None, statements=len(current.statements) - left + rows)


def _remove_empty_folders(view: View, folder: str) -> None:
    """Remove this folder and those above it, as far as they are empty. A folder's name may give the text away too."""
    while folder and not folder.startswith(STATE):
        with suppress(OSError):  # it holds something else
            os.rmdir(os.path.join(view.notebook.root, folder))
        folder = posixpath.dirname(folder)
