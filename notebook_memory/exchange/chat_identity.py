"""Which stored episodes are a chat's own, and which source it has."""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from notebook_memory.changes.chat_marks import has_marked_lines, lines_of
from notebook_memory.exchange.chats.messages import Chat
from notebook_memory.exchange.episodes import (
    body_of,
    episodes_of,
    former_source,
    name_of,
    sources_by_opening,
)
from notebook_memory.exchange.inputs import FilePath
from notebook_memory.exchange.stored_episodes import StoredEpisode, StoredEpisodes
from notebook_memory.notes.names import slug
from notebook_memory.store.epochs import Marks

_MIN_UNIQUE_ID = 32  # characters


class Reading:
    """One chat of one file, cut into episodes.

    Attributes:
        chat: The chat.
        file: The transcript that it is from.
        name: What its notes are named after.
        episodes: Its turns, by episode.
        turns: The same, in one list.
    """

    def __init__(self, chat: Chat, file: FilePath, file_time: datetime, texts: dict[tuple[str, str], str]) -> None:
        self.chat = chat
        self.file = file
        self.name = name_of(chat, file)
        self.episodes = episodes_of(chat, file_time, texts)
        self.turns = [turn for episode in self.episodes for turn in episode]

    @cached_property
    def lines(self) -> list[str]:
        """All its lines, in the form in which they are compared."""
        return lines_of(body_of(self.turns).split("\n"))

    @cached_property
    def _lines_either_way(self) -> list[str]:
        """The same, and before each turn that the first release masked otherwise, its lines of then."""
        wordings = (dict.fromkeys([turn.as_formerly_masked().text, turn.text]) for turn in self.turns)
        return [line for texts in wordings for text in texts for line in lines_of(text.split("\n"))]

    def has(self, episode: StoredEpisode) -> bool:
        """Whether the chat has all that a stored episode has. Where the note may have been edited, most will do."""
        if _is_within(episode.lines, self.lines) or _is_within(episode.lines, self._lines_either_way):
            return True
        if episode.is_as_written:
            return False
        lines = set(self.lines)
        return 2 * sum(line in lines for line in episode.lines) >= len(episode.lines)


class Identity(NamedTuple):
    """What a notebook knows a chat as."""

    source: str
    episodes: list[StoredEpisode]  # those that hold its turns
    former_sources: list[str]  # what the first release would have called it
    is_forgotten: bool  # as a whole


def identify(
    reading: Reading, former: Reading | None, source: str | None, stored: StoredEpisodes, marks: Marks
) -> Identity:
    """Find a chat in the notebook. `former` is the chat as the first release read it, and `source` is the caller's."""
    former_sources = [former_source(former.chat, former.name)] if former else []
    if former and source:
        former_sources.append(source)
    inherited = _former_episodes(reading, former, former_sources, stored) if former else []

    if reading.chat.name:
        source = source or f"chat/{reading.name}"
        own = _episodes_by_id(reading, source, stored)
    elif source:
        own = _episodes_by_text(reading, stored.named(reading.name).of(source))
    else:
        source, own = _source_by_text(reading, inherited, stored, marks)

    # A note that has a source of today's shows that the chat is not one of those which shared a forgotten source.
    barring = [source] if own else [source, *former_sources]
    episodes = list(dict.fromkeys([*own, *inherited]))
    return Identity(source, episodes, former_sources, is_forgotten=any(map(marks.cites, barring)))


def _episodes_by_id(reading: Reading, source: str, stored: StoredEpisodes) -> list[StoredEpisode]:
    """Those with the chat's source, and those that an earlier run stored of it under another."""
    shelf = stored.named(reading.name)
    episodes = shelf.of(source)
    # Ids that differ only in case, punctuation or their ends share a shelf, and so do files of such a name.
    if slug(reading.name) == reading.name and len(reading.name) >= _MIN_UNIQUE_ID:
        episodes += [
            episode for chat in shelf.by_chat if chat != source for episode in shelf.of(chat) if reading.has(episode)
        ]
    return episodes


def _episodes_by_text(reading: Reading, episodes: list[StoredEpisode]) -> list[StoredEpisode]:
    """Of episodes that may be from several chats, those that this one has. An older copy of a chat has less."""
    if _is_within(reading.lines, (line for episode in episodes for line in episode.lines)):
        return episodes
    return [episode for episode in episodes if reading.has(episode)]


def _former_episodes(
    reading: Reading, former: Reading, sources: list[str], stored: StoredEpisodes
) -> list[StoredEpisode]:
    episodes = [episode for source in sources for episode in stored.named(former.name).of(source)]
    if former.chat.name:
        return episodes
    return [*_episodes_by_text(former, episodes), *(episode for episode in episodes if reading.has(episode))]


def _source_by_text(
    reading: Reading, inherited: list[StoredEpisode], stored: StoredEpisodes, marks: Marks
) -> tuple[str, list[StoredEpisode]]:
    """A chat with no id is a stored one if either is the start of the other. Return its source and its episodes."""
    shelf = stored.named(reading.name)
    sources = list(sources_by_opening(reading.name, reading.turns))
    for source in reversed(sources):
        episodes = shelf.of(source)
        if episodes and all(map(reading.has, episodes)):
            return source, episodes
        if not episodes and (marks.cites(source) or has_marked_lines(marks, source)):
            return source, []
    for source in shelf.chats_that_may_have(reading.lines):
        episodes = shelf.of(source)
        stored_lines = (line for episode in episodes for line in episode.lines)
        if all(line == next(stored_lines, None) for line in reading.lines):
            return source, episodes
    if inherited:
        return inherited[0].chat, inherited
    for episode in stored.stating(reading.turns[0]):
        if not episode.is_as_written and episode.chat in sources and reading.has(episode):  # it was moved
            return episode.chat, [episode]
    return sources[-1], []


def _is_within(part: Iterable[str], whole: Iterable[str]) -> bool:
    """Whether `whole` has all these lines in this order, with or without others between them."""
    rest = iter(whole)
    return all(line in rest for line in part)
