"""Cut a chat into episodes, each of which is the text of one note, with secrets masked."""

import hashlib
import os
from datetime import datetime
from typing import NamedTuple

from notebook_memory.exchange.inputs import FilePath, storable
from notebook_memory.exchange.transcripts import Chat, Message
from notebook_memory.notes.blocks import missing_fence, split_blocks
from notebook_memory.notes.names import slug, stem
from notebook_memory.notes.secrets import mask
from notebook_memory.notes.stamps import defuse

TURN_SEPARATOR = "\n\n"
_FULL_LENGTH = 40_000  # an episode whose messages have more characters than this takes no further one
_MAX_NAME_LENGTH = 100
_OPENING_HASH_DIGITS = 6


class Turn(NamedTuple):
    """One message as a note holds it."""

    number: int  # its place among the messages of its chat, counting from 1
    text: str  # the speaker, then what was said


class Episode(NamedTuple):
    """Messages of one chat that follow one another on one day."""

    file: FilePath  # the transcript that it is from
    chat_name: str
    chat_source: str
    at: datetime  # the time of its first turn
    turns: list[Turn]

    @property
    def body(self) -> str:
        """The text of its note."""
        return TURN_SEPARATOR.join(turn.text for turn in self.turns)

    def source_of(self, turn: Turn) -> str:
        """Return the source that names one turn, such as "chat/42#3". Forgetting the chat's source covers it."""
        return f"{self.chat_source}#{turn.number}"


def episodes_of(chat: Chat, file: FilePath, file_time: datetime, source: str | None) -> list[Episode]:
    """Cut a chat, which must have a message, at each new day and wherever an episode has grown long.

    Without a `source`, one is made from the chat. `file_time` dates a chat in which no message has a time.
    """
    name = storable(chat.name or stem(os.path.basename(file)))[:_MAX_NAME_LENGTH]
    source = source or _source_for(chat, name)
    # A message without a time has that of the one before, and the opening ones have the first that is given.
    at = next((message.at for message in chat.messages if message.at), file_time)

    episodes: list[Episode] = []
    length = 0
    for number, message in enumerate(chat.messages, 1):
        at = message.at or at
        if not episodes or length > _FULL_LENGTH or at.date() != episodes[-1].at.date():
            episodes.append(Episode(file=file, chat_name=name, chat_source=source, at=at, turns=[]))
            length = 0
        episodes[-1].turns.append(Turn(number, _turn_text(message)))
        length += len(message.text)
    return episodes


def _source_for(chat: Chat, name: str) -> str:
    if chat.name:
        return f"chat/{name}"
    # Many chats may share a file's name, so their first messages tell them apart.
    opening = hashlib.sha256(chat.messages[0].text.encode()).hexdigest()[:_OPENING_HASH_DIGITS]
    return f"chat/{slug(name)}-{opening}"


def _turn_text(message: Message) -> str:
    said = defuse(mask(message.text))
    gap = "\n" if said.startswith(("```", "~~~")) else " "  # a fence counts only at the start of a line
    text = f"{message.speaker}:{gap}{said}"
    # A code block that was left open would take in the turns after it.
    for block in split_blocks(text.split("\n")):
        fence = missing_fence(block)
        if fence:
            text += "\n" + fence
    return text
