"""Turn chat transcripts into episode notes and, with an LLM, into notes of the facts in them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from notebook_memory.changes.arguments import checked_fields, checked_source
from notebook_memory.changes.chat_marks import has_marked_lines
from notebook_memory.consolidate.llm import Llm
from notebook_memory.consolidate.runs import new_run_id
from notebook_memory.errors import InvalidInput
from notebook_memory.exchange.chat_identity import Identity, Reading, identify
from notebook_memory.exchange.drawing import draw_facts
from notebook_memory.exchange.episodes import FOLDER as FOLDER
from notebook_memory.exchange.episodes import Turn
from notebook_memory.exchange.given import Given, Transcript, read_given
from notebook_memory.exchange.inputs import FilePath
from notebook_memory.exchange.intake import Imported, Intake, taking_in
from notebook_memory.exchange.new_turns import judge
from notebook_memory.exchange.running_chat import Extension, can_run_on, extend, forgotten_notice
from notebook_memory.exchange.stored_episodes import VERB, StoredEpisode, StoredEpisodes, has_fields
from notebook_memory.exchange.transcripts import Chat, Message
from notebook_memory.memory import Memory
from notebook_memory.notes.header import Value
from notebook_memory.reading.view import View

_MAX_START = 10**9


class _Read(NamedTuple):
    """One chat, as it is read today and as the first release read it."""

    reading: Reading
    former: Reading | None


def ingest(
    memory: Memory,
    *files: Transcript,
    source: str | None = None,
    notebook: str | None = None,
    llm: Llm | None = None,
    dry_run: bool = False,
    fields: Mapping[str, Any] | None = None,
    start: int | None = None,
) -> Imported:
    """Turn messages or chat transcripts into notes. Running it again adds only what is new, even if a chat has gone on.

        ingest(memory, [{"role": "user", "content": "I row on Sundays."}], source="chat/7")
        ingest(memory, "chat.json")

    Calls with one `source` extend one chat, whether they send the new turns, the whole history or its last few turns.
    Each turn is cited by its number, as in "chat/7#3". Ids or times on the messages, or `start`, tell a retry from
    words that were said again. Without them, only a call that repeats the chat's last turns is taken for a retry.

    Each day of a chat becomes an unconfirmed note of the kind "episode" in the folder `episodes/`, and a long day
    becomes several. Secrets are masked. System prompts, tool calls, thinking, images, what an agent's harness or this
    product put into a message, and what was forgotten are left out.

    Args:
        memory: Whose memory to add to.
        *files: A list of messages, as dicts or as an SDK's objects. Or paths or open files, each of at most 256 MiB:
            message lists, logs of Claude Code, Codex or Cursor, or exports of ChatGPT or Claude.ai. A message with no
            time is dated by the drive's clock, or in a file that is named by the file's time.
        source: The chat to extend. Without one, a source is made from the chat's id, or from its text.
            Each note's source has "#" and the number of its first message added.
        notebook: A shared notebook to add to, in place of the caller's own.
        llm: Send the new turns to this LLM, and store the facts that it draws from them in the folder `facts/`.
            A fact that its turn does not bear out is dropped. If the LLM fails, the episodes stay and a notice says so.
            Turns of these chats that it has not answered for, as after a failure, are sent too. A list of messages
            with a new turn in it spends at most two requests on those.
        dry_run: Only report which episodes would be added. The LLM is not asked.
        fields: Header fields of your own, for the notes that take the new turns. Left out, a chat that has a `source`
            keeps those that it had last.
        start: With `source`, the number of the first message sent. Only the user's and the assistant's messages that
            have words count, from 1. A message is then new unless the chat has its words at its number.

    Returns:
        What was added and what was not. A line or message that cannot be read raises nothing: it is named in
        `problems`, and the others go in. A file with no messages is named in `notices`.

    Raises:
        NotFound: One of the files does not exist. Nothing is stored from any of them.
        InvalidInput: A file is not JSON or is too large, none holds a message, or an argument cannot be used.
            Nothing is stored then.
        AccessDenied: The caller may not write to that notebook.
        WriteRefused: The application's `before_write` hook refuses the new turns of a chat that has a `source`, or
            that has gone on.
        StorageError: The disk refuses.
    """
    view = memory.mount.view(memory.owner, notebook).bound_to(memory.project)
    report = Imported(dry_run)
    source = None if source in (None, "") else checked_source(source)
    own = _checked_own(fields)
    given = read_given(files, view.now, report)
    _check_start(start, source, given)
    if not given:
        return report

    run_id = new_run_id(view.now)
    extended = None
    if source and can_run_on(given):
        extended = extend(view, Extension(source, given, start, own, run_id), report)
    met: dict[StoredEpisode, list[Turn]]
    if extended:
        grown, met = extended.grown, {note: [] for note in extended.met}  # their stamps number their turns
    else:
        grown, met = _take_whole_chats(view, given, report, run_id, source=source, fields=fields)
    if llm and not dry_run:
        are_messages = not any(one.state for one in given)
        draw_facts(view, llm, report, run_id, grown=grown, met=met, in_passing=are_messages)
    return report


def _take_whole_chats(
    view: View,
    given: list[Given],
    report: Imported,
    run_id: str,
    *,
    source: str | None,
    fields: Mapping[str, Any] | None,
) -> tuple[list[StoredEpisode], dict[StoredEpisode, list[Turn]]]:
    """Return the episodes that grew, and those that the chats had before, each with its chat's turns."""
    chats = [chat for one in given for chat in _cut(one.chats, one.file, one.time)]
    with taking_in(view, report, VERB, run_id) as intake:
        taker = _Taker(intake, source, fields)
        # A fork opens with a copy of its parent's turns, which should stand under the parent's source.
        for chat in sorted(chats, key=lambda chat: len(chat.reading.chat.ancestors)):
            taker.take(*chat)
        return taker.save(), taker.met


def _check_start(start: object, source: str | None, given: list[Given]) -> None:
    if start is None:
        return
    if isinstance(start, bool) or not isinstance(start, int) or not 1 <= start <= _MAX_START:
        raise InvalidInput("start is the number of the first message sent, counting from 1")
    if source is None:
        raise InvalidInput('start needs a source that names the chat, such as "chat/7"')
    if not can_run_on(given):
        raise InvalidInput("an agent's log and a file of several chats number their own turns; leave start out")


def _checked_own(fields: Mapping[str, Any] | None) -> dict[str, Value] | None:
    return None if fields is None else checked_fields({}, fields)


def _cut(chats: list[Chat], file: FilePath, file_time: datetime) -> list[_Read]:
    texts: dict[tuple[str, str], str] = {}
    formers = {id(chat.former): chat.former for chat in chats if chat.former}  # several chats may share one
    readings = {key: Reading(former, file, file_time, texts) for key, former in formers.items()}
    return [_Read(Reading(chat, file, file_time, texts), readings.get(id(chat.former))) for chat in chats]


class _Origin(NamedTuple):
    """Where an episode's added turns are from."""

    file: FilePath
    may_be_a_copy: bool  # a chat with no id may have come before under another file's name


class _Taker:
    """Adds the new turns of one chat after another to their episodes, and then saves each episode once."""

    def __init__(self, intake: Intake, source: str | None, fields: Mapping[str, Any] | None) -> None:
        self.met: dict[StoredEpisode, list[Turn]] = {}  # the episodes that its chats had, with the chat's turns
        self._intake = intake
        self._fields = fields
        self._source = source
        self._stored = StoredEpisodes(intake)
        self._grown: dict[StoredEpisode, _Origin] = {}
        self._first_chats: dict[Message, str] = {}  # the name of the first chat to have a message with an id

    def take(self, reading: Reading, former: Reading | None) -> None:
        marks, report = self._intake.marks, self._intake.report
        identity = identify(reading, former, self._source, self._stored, marks)
        self.met |= dict.fromkeys(identity.episodes, reading.turns)
        verdicts = judge(reading, former, identity, self._stored, marks)
        if identity.is_forgotten:
            self._tell_of_forgotten(identity.source)
        for turns in reading.episodes:
            own = [turn for turn in turns if not self._is_copy(turn.message, reading.name)]
            new = [verdicts.new[turn.number] for turn in own if turn.number in verdicts.new]
            if new:
                self._add(reading, identity, new, since=turns[0])
            elif any(turn.number in verdicts.forgotten for turn in turns):
                report.forgotten += 1
            else:
                report.known += 1

    def save(self) -> list[StoredEpisode]:
        """Return the episodes whose added turns were taken."""
        return [
            episode
            for episode, origin in self._grown.items()
            if self._stored.save(episode, str(origin.file), is_new=not origin.may_be_a_copy, own=self._fields or {})
        ]

    def _tell_of_forgotten(self, source: str) -> None:
        notices = self._intake.report.notices
        if forgotten_notice(source) not in notices:
            notices.append(forgotten_notice(source))

    def _has_the_fields(self, episode: StoredEpisode) -> bool:
        return episode.document is None or has_fields(episode.document, _checked_own(self._fields))

    def _is_copy(self, message: Message, name: str) -> bool:
        if not (message.id and message.at):
            return False
        return self._first_chats.setdefault(message._replace(place=()), name) != name

    def _add(self, reading: Reading, identity: Identity, turns: list[Turn], since: Turn) -> None:
        """Add turns to the last note of their episode, which begins with `since`, or else begin a note."""
        own = [one for one in identity.episodes if one.chat == identity.source and one.number >= since.number]
        episode = max(own, key=lambda one: one.number, default=None)
        if episode is None or not _goes_on_with(episode, reading, turns[0]) or not self._has_the_fields(episode):
            episode = self._stored.begin(reading.name, identity.source, turns[0])
        self._stored.extend(reading.name, episode, turns)
        is_unseen = not identity.episodes and not has_marked_lines(self._intake.marks, identity.source)
        self._grown.setdefault(episode, _Origin(reading.file, may_be_a_copy=is_unseen and not reading.chat.name))


def _goes_on_with(episode: StoredEpisode, reading: Reading, turn: Turn) -> bool:
    """A note must stay the text of one reader, or a chat with no id would not be known by it again."""
    is_of_this_reader = not episode.is_former or reading.has(episode)
    return episode.can_grow and not episode.is_running and episode.number <= turn.number and is_of_this_reader
