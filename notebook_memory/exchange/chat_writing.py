"""Put the new turns of a running chat at the end of its last note, or into new ones, in one record."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from notebook_memory.changes import saving
from notebook_memory.errors import Conflict
from notebook_memory.exchange.chat_notes import ChatNotes
from notebook_memory.exchange.episodes import FULL_LENGTH, TURN_SEPARATOR, Turn
from notebook_memory.exchange.intake import Imported
from notebook_memory.exchange.stored_episodes import VERB, StoredEpisode, has_fields
from notebook_memory.exchange.turn_stamps import FIELD, Arrival, with_stamp
from notebook_memory.notes.document import MAX_NOTE_BYTES, Document
from notebook_memory.notes.fields import PROJECT
from notebook_memory.notes.header import Value, Verbatim, compose, set_fields, with_body
from notebook_memory.notes.stamps import Stamp
from notebook_memory.reading.view import View
from notebook_memory.store.commits import Commit, commit_all

MAX_TURN_BYTES = MAX_NOTE_BYTES - 8 * FULL_LENGTH  # leaves room for a full note before it
_FULL_TURNS = 64  # each new turn has its note indexed again, so notes stay short


class NewTurn(NamedTuple):
    """A turn to store, with its entries for the header."""

    turn: Turn
    arrivals: list[Arrival]


class Draft:
    """The text of one note, while turns are added to it.

    Attributes:
        episode: The note, with the turns that it has gained.
    """

    def __init__(self, episode: StoredEpisode, header: str) -> None:
        self.episode = episode
        self._header = header
        old = episode.document
        self._parts = [old.body.strip("\n")] if old else []
        self._arrivals = (old.fields.chat_turns or "").split() if old else []

    def has_room_for(self, turn: Turn) -> bool:
        """Whether the note is of the turn's day, and not full."""
        is_same_day = self.episode.at is not None and self.episode.at.date() == turn.at.date()
        return is_same_day and len(self._arrivals) < _FULL_TURNS and sum(map(len, self._parts)) <= FULL_LENGTH

    def add(self, new: NewTurn) -> None:
        """Add a turn. The header speaks for the first, which so needs no stamps."""
        self._parts.append(_stamped(new.turn, self.episode.chat) if self._parts else new.turn.text)
        self._arrivals += [arrival.render() for arrival in new.arrivals]
        self.episode.added.append(new.turn)

    def data(self) -> bytes:
        """Return the note's new bytes."""
        header = set_fields(self._header, {FIELD: " ".join(self._arrivals)})
        text = with_body(header, TURN_SEPARATOR.join(self._parts) + "\n")
        old = self.episode.document
        return old.revised(text) if old else text.encode()


class Grown(NamedTuple):
    """The notes that take a call's turns."""

    view: View
    drafts: list[Draft]

    @property
    def episodes(self) -> list[StoredEpisode]:
        """Each with the turns that it has gained."""
        return [draft.episode for draft in self.drafts]

    def save(self, report: Imported, run_id: str) -> None:
        """Commit them all, unless this is a dry run or one of them is refused, and list them in the report."""
        view = self.view
        commits = []
        for draft in self.drafts:
            episode = draft.episode
            change = saving.screen(view, episode.path, draft.data(), episode.document)
            why = f"{episode.chat}#{episode.added[0].number}"
            commits.append(Commit(VERB, [change], who=view.caller, at=view.now, why=why, run=run_id))
        paths = [episode.path for episode in self.episodes]
        if commits and not report.dry_run:
            done = commit_all(view.notebook, commits)
            saving.reindex(view, paths)
            if not all(done):
                missed = view.shown(paths[done.index([])])
                raise Conflict(f"{missed} was saved in an editor just then, and lacks the new turns; send them again")
            report.run = run_id
        report.added += map(view.shown, paths)


def can_take(note: StoredEpisode | None, turn: Turn) -> bool:
    """Whether a turn can go to the end of this note, as far as the note's state, day and length say."""
    if note is None or note.document is None or not (note.can_grow and note.is_running):
        return False
    return Draft(note, note.document.text).has_room_for(turn)


def write_turns(
    view: View,
    notes: ChatNotes,
    last: StoredEpisode | None,
    new: list[NewTurn],
    *,
    source: str,
    fields: Mapping[str, Value] | None,
) -> Grown:
    """Return the notes with these turns in them. Other fields or another project begin a new note."""
    old = last.document if last else None
    drafts: list[Draft] = []
    if last and old and new and can_take(last, new[0].turn) and _has_scope(view, old, fields):
        drafts.append(Draft(replace(last, added=[]), old.text))
    own = _own_fields(old) if fields is None else fields
    for one in new:
        if not drafts or not drafts[-1].has_room_for(one.turn) or _is_too_long_to_stamp(one.turn, source):
            drafts.append(_begin(view, notes, source, one.turn, own))
        drafts[-1].add(one)
    return Grown(view, [draft for draft in drafts if draft.episode.added])


def _stamped(turn: Turn, source: str) -> str:
    return with_stamp(turn.text, Stamp(turn.at, confirmed=False, source=f"{source}#{turn.number}"))


def _is_too_long_to_stamp(turn: Turn, source: str) -> bool:
    return len(turn.text) > FULL_LENGTH or turn.text.count("\n") * len(source) > FULL_LENGTH


def _has_scope(view: View, note: Document, fields: Mapping[str, Value] | None) -> bool:
    signed = saving.authorship(view)
    is_same_writer = note.fields.author == signed.get("author")
    is_same_project = note.fields.project == saving.default_project(view).get(PROJECT)
    return is_same_writer and is_same_project and has_fields(note, fields)


def _own_fields(note: Document | None) -> Mapping[str, Value]:
    if note is None:
        return {}
    return {one.name: Verbatim("\n".join(note.lines[one.start : one.end])) for one in note.header.own_fields}


def _begin(view: View, notes: ChatNotes, source: str, first: Turn, own: Mapping[str, Value]) -> Draft:
    stamp = Stamp(first.at, confirmed=False, source=f"{source}#{first.number}")
    header = saving.provenance(view, stamp) | saving.default_project(view)
    episode = StoredEpisode(notes.free_path(first.number), source, first.number, first.at, lines=[])
    return Draft(episode, compose({**header, "kind": "episode", "merge": False, FIELD: str(first.number), **own}, ""))
