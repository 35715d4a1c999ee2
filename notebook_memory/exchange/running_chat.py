"""Extend the one chat that a caller names by its source, call after call.

`chat_notes.py` finds what it has, `placing.py` says which messages are new, and `chat_writing.py` makes the notes.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from notebook_memory.changes.chat_marks import has_marked_lines, is_forgotten_line, lines_of
from notebook_memory.exchange import placing
from notebook_memory.exchange.chat_notes import ChatNotes
from notebook_memory.exchange.chat_writing import MAX_TURN_BYTES, NewTurn, can_take, write_turns
from notebook_memory.exchange.chats.messages import Chat, Message
from notebook_memory.exchange.episodes import Turn, former_turn_text, name_of, turn_text
from notebook_memory.exchange.given import Given
from notebook_memory.exchange.intake import Imported, changing_unless_dry_run, pass_on_notices
from notebook_memory.exchange.placing import EXCHANGE, Lines, Placed, Sent, Turns
from notebook_memory.exchange.stored_episodes import StoredEpisode
from notebook_memory.exchange.turn_stamps import Arrival, as_statements, compared, held_in, lines_in
from notebook_memory.notes.blocks import Block, replace_blocks, split_blocks
from notebook_memory.notes.header import Value
from notebook_memory.reading.view import View
from notebook_memory.store.epochs import Marks, intact_marks
from notebook_memory.store.history import open_history
from notebook_memory.store.notebook import Notebook

_RETRY_TIME = timedelta(minutes=10)
_LOOK_BACK = 128  # turns that are read beyond as many as were sent
_TAG_DIGITS = 10
_CACHED_NOTEBOOKS = 64


class Extension(NamedTuple):
    """What one call asks for."""

    source: str
    given: list[Given]
    start: int | None
    fields: Mapping[str, Value] | None  # None keeps those that the chat has
    run_id: str


class Extended(NamedTuple):
    """The notes of a chat after one call."""

    grown: list[StoredEpisode]  # those that took turns
    met: list[StoredEpisode]  # those that it had, as far as the call read them


class _Send(NamedTuple):
    """Messages that follow each other. A call has several where it has several files or lists."""

    messages: list[Message]
    given: Given


def can_run_on(given: Sequence[Given]) -> bool:
    """Whether the transcripts can be parts of one chat. An agent's log and a file of several chats are whole ones."""
    return all(len(one.chats) == 1 and not one.chats[0].is_log for one in given if one.is_transcript)


def extend(view: View, extension: Extension, report: Imported) -> Extended | None:
    """Add the new turns, and say in the report what became of the others.

    Returns None, with nothing done, where one of the files was stored under this source as a chat of its own.
    """
    sends = [send for given in extension.given for send in _sends_of(given)]
    with changing_unless_dry_run(view, report), open_history(view.notebook) as history:
        marks = _marks_in_epoch(view.notebook, view.notebook.epoch())
        if marks.cites(extension.source):
            report.forgotten += 1
            report.notices.append(forgotten_notice(extension.source))
            return Extended([], [])
        notes = ChatNotes(view, history, extension.source)
        if extension.start is None and _was_stored_whole(notes, extension, marks):
            return None
        chat = _decide(view, notes, marks, extension, sends)
        grown = write_turns(view, notes, chat.last, chat.new, source=extension.source, fields=extension.fields)
        grown.save(report, extension.run_id)
    chat.tell(report, grown.episodes)
    pass_on_notices(view, report)
    return Extended(grown.episodes, chat.stored)


def forgotten_notice(source: str) -> str:
    """Return what a caller is told when a whole chat is left out."""
    return (
        f"nothing of {source} was stored, not even new turns, since that source or a fact from it was forgotten; "
        "to go on, send only the new turns under another source"
    )


@lru_cache(maxsize=_CACHED_NOTEBOOKS)
def _marks_in_epoch(notebook: Notebook, epoch: str) -> Marks:
    """The epoch is only a part of the cache's key: the marks stay the same while it lasts."""
    return intact_marks(notebook)


def _sends_of(given: Given) -> Iterator[_Send]:
    """Single messages, with any responses between them, are one run. Whole chats each follow the one before."""
    messages = [message for chat in given.chats for message in chat.messages]
    if len(given.chats) > 1 and any(len(message.place) == 1 for message in messages):
        yield _Send(sorted(messages, key=lambda message: message.place), given)
    else:
        yield from (_Send(chat.messages, given) for chat in given.chats)


def _was_stored_whole(notes: ChatNotes, extension: Extension, marks: Marks) -> bool:
    files = [one for one in extension.given if one.state]
    if not files:
        return False
    names = [name_of(chat, one.file) for one in files for chat in _readings(one.chats[0])]
    stored = [*notes.recorded(None), *notes.unrecorded(*names)]
    if not stored:  # the first release's forgets do not say which lines they took
        return marks.cites(f"{extension.source}#1") and not has_marked_lines(marks, extension.source)
    return any(not note.is_running and note.is_named_after(name) for note in stored for name in names)


def _readings(chat: Chat) -> list[Chat]:
    return [chat, chat.former] if chat.former else [chat]


def _decide(view: View, notes: ChatNotes, marks: Marks, extension: Extension, sends: list[_Send]) -> "_Chat":
    """Most calls go on at the chat's end, and need only its last notes. Any other call is held against all of them."""

    def held_against(stored: list[StoredEpisode]) -> _Chat:
        chat = _Chat(extension.source, stored, marks, view.now)
        start = extension.start
        for send in sends:
            chat.take(send, start)
            start = None if start is None else start + len(send.messages)
        return chat

    sent = sum(len(send.messages) for send in sends)
    recent = notes.recorded(None if any(send.given.state for send in sends) else sent + _LOOK_BACK)
    chat = held_against(recent)
    needs_no_new_note = not chat.new or can_take(chat.last, chat.new[0].turn)
    if chat.only_goes_on and needs_no_new_note and not chat.lacks_any_of_last(sent):
        return chat
    stored = [*notes.unrecorded(), *notes.recorded(None)]
    return chat if stored == recent else held_against(stored)


class _Chat:
    """What a chat has, and what a call adds to it.

    Attributes:
        stored: The notes that were read, oldest first.
        last: The latest of them.
        new: The turns to store.
        only_goes_on: Whether each of them follows the chat's end, in number and in time.
    """

    def __init__(self, source: str, stored: list[StoredEpisode], marks: Marks, now: datetime) -> None:
        self.stored = stored
        self.last = stored[-1] if stored else None
        self.new: list[NewTurn] = []
        self.only_goes_on = True
        self._source = source
        self._marks = marks
        self._now = now
        self._has_forgotten_lines = has_marked_lines(marks, source)
        self._turns = Turns()
        self._holders: dict[int, StoredEpisode] = {}
        self._wordings: set[Lines] = set()
        self._known: set[StoredEpisode] = set()
        self._forgotten = 0
        self._notices: list[str] = []
        self._problems: list[str] = []
        for note in stored:
            self._read(note)
        # The numbers of forgotten notes are not given again.
        while self._turns.end + 1 not in self._holders and marks.cites(f"{source}#{self._turns.end + 1}"):
            self._turns.end += 1
        self._stored_end = self._turns.end
        self._last_time = self.last.document.last_stated(now) if self.last and self.last.document else None

    def _read(self, note: StoredEpisode) -> None:
        assert note.document is not None
        held = held_in(note.document, self._source)
        for number, tag, is_piece in held.arrivals:
            self._turns.count(number, tag, is_piece=is_piece)
        for number, lines in held.turns:
            self._turns.add(number, self._not_forgotten(lines))
            self._wordings.add(lines)
            self._holders[number] = note

    def lacks_any_of_last(self, count: int) -> bool:
        """Whether its first turn or one of its last was not among those that were read."""
        numbers = range(max(self._stored_end - count, 1), self._stored_end + 1)
        return any(number not in self._holders for number in (1, *numbers))

    def take(self, send: _Send, start: int | None) -> None:
        """Place the messages, and count the new ones among the chat's turns."""
        turns = self._turns
        end = turns.end
        sent = [Sent(self._lines_of(one), tag) for one, tag in zip(send.messages, self._tags(send), strict=True)]
        is_soon = self._last_time is None or self._now - self._last_time < _RETRY_TIME
        placed = placing.place(turns, sent, start=start, is_soon=is_soon or bool(send.given.state))
        is_piece = len(placed) <= EXCHANGE and all(one.is_new for one in placed)
        before = len(self.new)
        at = None
        for message, one, (number, is_new) in zip(send.messages, sent, placed, strict=True):
            if not one.lines or (is_new and self._marks.names_source(f"{self._source}#{number}")):
                self._forgotten += 1
            elif is_new:
                at = message.at or at
                self._add(message, one, Arrival(number, one.tag, is_piece), at or send.given.time, end)
            elif number in self._holders:
                self._known.add(self._holders[number])
        if len(self.new) > before and not placed[-1].is_new:
            self._end_at(placed[-1])
        if start is None and not any(one.is_new for one in placed):
            self._tell_of_retry(sent)

    def _add(self, message: Message, sent: Sent, arrival: Arrival, at: datetime, end: int) -> None:
        text = self._without_forgotten(as_statements(turn_text(message)), message.speaker)
        if len(text.encode()) > MAX_TURN_BYTES:
            self._problems.append(f"{self._source}#{arrival.number} is too long for a note, and was left out; split it")
            return
        self.new.append(NewTurn(Turn(arrival.number, text, at.replace(microsecond=0), message), [arrival]))
        self._turns.count(arrival.number, arrival.tag, is_piece=arrival.is_piece)
        self._turns.add(arrival.number, sent.lines)
        is_older = self._last_time is not None and message.at is not None and message.at < self._last_time
        if arrival.number <= end or is_older:
            self.only_goes_on = False

    def _end_at(self, last: Placed) -> None:
        """After an edit in the middle of the history, the chat goes on from the history's end."""
        self.new[-1].arrivals.append(Arrival(last.number))
        self._turns.count(last.number, "", is_piece=False)

    def _tell_of_retry(self, sent: list[Sent]) -> None:
        if len(sent) <= EXCHANGE and all(one.lines and not one.tag for one in sent):
            self._notices.append(
                f"{self._source} has these very words, so they were taken for a retry; "
                "if they were said again, give each message an id, or pass start"
            )

    def tell(self, report: Imported, grown: list[StoredEpisode]) -> None:
        """Put into the report what was not stored, and where the chat ends."""
        report.known += len({note.path for note in self._known} - {note.path for note in grown})
        report.problems += self._problems
        report.notices += self._notices
        report.next_start = self._turns.end + 1
        if self._forgotten:
            report.forgotten += 1
            report.notices.append(
                f"{self._forgotten} of the messages were left out, since those words were forgotten in {self._source}"
            )

    def _tags(self, send: _Send) -> list[str]:
        """An id that several of the messages have is not a message's own."""
        ids = Counter(message.id or message.own_id for message in send.messages)
        tags = []
        for index, message in enumerate(send.messages):
            own_id = message.id or message.own_id
            if own_id and ids[own_id] == 1:
                tags.append(self._tag(placing.BY_ID, own_id))
            elif message.at:
                tags.append(self._tag(placing.BY_TIME, message.at.isoformat()))
            elif send.given.state:
                tags.append(self._tag(placing.BY_FILE, f"{send.given.state}/{index}"))
            else:
                tags.append("")
        return tags

    def _tag(self, kind: str, value: str) -> str:
        return kind + hashlib.sha256(f"{self._source}\0{value}".encode()).hexdigest()[:_TAG_DIGITS]

    def _lines_of(self, message: Message) -> Lines:
        """Most of a history that is sent again stands in the notes as it is, which spares the search for secrets."""
        lines = compared(f"{message.speaker}: {message.text}".split("\n"))
        if lines not in self._wordings:
            lines = self._worded(message)
        kept = self._not_forgotten(lines)
        only_its_label_is_left = kept != lines and kept == (f"{message.speaker}:",)
        return () if only_its_label_is_left else kept

    def _worded(self, message: Message) -> Lines:
        """A turn that was stored or forgotten as the first release masked it is compared in that form."""
        text = turn_text(message)
        lines = lines_in(as_statements(text))
        former_text = former_turn_text(message, text)
        if former_text == text or lines in self._wordings:
            return lines
        former = lines_in(as_statements(former_text))
        lost_more = len(self._not_forgotten(former)) < len(self._not_forgotten(lines))
        return former if former in self._wordings or lost_more else lines

    def _not_forgotten(self, lines: Lines) -> Lines:
        if not self._has_forgotten_lines:
            return lines
        return tuple(line for line in lines if not self._is_forgotten(line))

    def _is_forgotten(self, line: str) -> bool:
        """A heading's line was marked with its escape."""
        forms = (line, f"\\{line}") if line.startswith(("#", "=", "-")) else (line,)
        return any(is_forgotten_line(self._marks, self._source, form) for form in forms)

    def _without_forgotten(self, text: str, speaker: str) -> str:
        """A new turn may repeat a statement that was forgotten."""
        if not self._has_forgotten_lines:
            return text
        lines = text.split("\n")
        lost: dict[Block, str | None] = {}
        for block in split_blocks(lines):
            own = lines[block.line - 1 : block.end_line]
            kept = [line for line in own if not any(map(self._is_forgotten, lines_of([line])))]
            if not lines_of(kept):
                lost[block] = f"{speaker}:" if block.line == 1 else None
            elif block.kind == "table" and kept != own:
                lost[block] = "\n".join(kept)
        return replace_blocks(text, lost).strip()
