"""Cut a chat into episodes, each of which is the text of one note, with secrets masked."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from notebook_memory.exchange.chats.messages import MAX_NAME_LENGTH, Chat, Message
from notebook_memory.exchange.inputs import FilePath, storable
from notebook_memory.notes.blocks import missing_fence, split_blocks
from notebook_memory.notes.names import file_name, slug, stem
from notebook_memory.notes.secrets import Secret, find_former_secrets, mask
from notebook_memory.notes.stamps import defuse
from notebook_memory.notes.statements import EPISODES_FOLDER

FOLDER = EPISODES_FOLDER
TURN_SEPARATOR = "\n\n"
FULL_LENGTH = 40_000  # an episode whose messages have more characters than this takes no further one
_FORMER_HASH_DIGITS = 6
_HASH_DIGITS = 12


class Turn(NamedTuple):
    """One message as a note holds it."""

    number: int  # its place among the messages of its chat, counting from 1
    text: str  # the speaker, then what was said
    at: datetime
    message: Message

    def as_formerly_masked(self) -> "Turn":
        """Return the turn as the first release masked it. Nearly always that is the same text."""
        return self._replace(text=former_turn_text(self.message, self.text))


def body_of(turns: Iterable[Turn]) -> str:
    """Return the text of a note with these turns."""
    return TURN_SEPARATOR.join(turn.text for turn in turns)


def episodes_of(chat: Chat, file_time: datetime, texts: dict[tuple[str, str], str]) -> list[list[Turn]]:
    """Cut a chat at each new day and wherever an episode has grown long.

    `file_time` dates a chat in which no message has a time. `texts` keeps each turn's text by its speaker and words,
    so that no message is searched for secrets twice.
    """
    # A message without a time has that of the one before, and the opening ones have the first that is given.
    at = next((message.at for message in chat.messages if message.at), file_time)
    episodes: list[list[Turn]] = []
    length = 0
    for number, message in enumerate(chat.messages, 1):
        at = message.at or at
        if not episodes or length > FULL_LENGTH or at.date() != episodes[-1][0].at.date():
            episodes.append([])
            length = 0
        said = (message.speaker, message.text)
        if said not in texts:
            texts[said] = turn_text(message)
        episodes[-1].append(Turn(number, texts[said], at, message))
        length += len(message.text)
    return episodes


def name_of(chat: Chat, file: FilePath) -> str:
    """Return what the chat's notes are named after: its id, or else its file."""
    return storable(chat.name or stem(os.path.basename(file)))[:MAX_NAME_LENGTH]


def episode_path(name: str, seed: str) -> str:
    """Return a path for a note of the chat with this name. The same seed gives the same path."""
    return f"{FOLDER}/{file_name(name, hashlib.sha256(seed.encode(errors='replace')).digest())}"


def sources_by_opening(name: str, turns: Iterable[Turn]) -> Iterator[str]:
    """Yield, after each turn, the source that a chat with no id gets if it is first ingested at that length.

    So chats that open alike get different sources, and one that has gone on still finds its own among these.
    Where the first release masked other words, the source that followed from those comes first.
    """
    prefix = f"chat/{slug(name)}"
    digest = hashlib.sha256()
    former_digest = hashlib.sha256()
    for turn in turns:
        digest.update(turn.text.encode() + b"\0")
        former_digest.update(turn.as_formerly_masked().text.encode() + b"\0")
        if former_digest.digest() != digest.digest():
            yield f"{prefix}-{former_digest.hexdigest()[:_HASH_DIGITS]}"
        yield f"{prefix}-{digest.hexdigest()[:_HASH_DIGITS]}"


def former_source(former: Chat, name: str) -> str:
    """Return the source that the first release gave a chat. Those with no id shared one if they opened alike."""
    if former.name:
        return f"chat/{name}"
    opening = hashlib.sha256(former.messages[0].text.encode()).hexdigest()[:_FORMER_HASH_DIGITS]
    return f"chat/{slug(name)}-{opening}"


def turn_text(message: Message) -> str:
    """Return a message as a note holds it: after its speaker, and with secrets masked."""
    # After the speaker's label, "my password x" reads like a login, so the whole is screened too.
    return mask(_worded(message, None))


def former_turn_text(message: Message, text: str) -> str:
    """Return a message as the first release masked it. `text` is its `turn_text`."""
    secrets = find_former_secrets(message.text)
    return _worded(message, secrets) if secrets or "[masked " in text else text


def _worded(message: Message, secrets: list[Secret] | None) -> str:
    said = defuse(mask(message.text, secrets))
    gap = "\n" if said.startswith(("```", "~~~")) else " "  # a fence counts only at the start of a line
    text = f"{message.speaker}:{gap}{said}"
    # A code block that was left open would take in the turns after it.
    for block in split_blocks(text.split("\n")):
        fence = missing_fence(block)
        if fence:
            text += "\n" + fence
    return text
