"""What earlier runs of `ingest` took in, whatever has become of those notes since, and what this run adds to it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from itertools import count
from typing import Any

from notebook_memory.changes import saving
from notebook_memory.changes.chat_marks import lines_of, split_source
from notebook_memory.errors import InvalidInput
from notebook_memory.exchange.episodes import FOLDER, TURN_SEPARATOR, Turn, body_of, episode_path
from notebook_memory.exchange.intake import Intake, Row
from notebook_memory.notes.blocks import split_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import Value, compose, with_body
from notebook_memory.notes.names import slug
from notebook_memory.notes.own_values import same_value
from notebook_memory.reading.view import View, parse
from notebook_memory.store.history import History
from notebook_memory.store.records import DamagedRecord, Entry

VERB = "ingest"
_CACHED_NOTES = 64


@dataclass(eq=False)
class StoredEpisode:
    """The note of one episode.

    Attributes:
        path: Where `ingest` put it, or where it was found.
        chat: Its source, without the number.
        number: That of its first turn.
        at: The time of its first turn.
        lines: Those that `ingest` wrote, less any that were forgotten. Without history, those that the file has.
        is_as_written: Whether history had them, so that no edit by hand can be among them.
        is_former: Whether the first release may have written them, whose reader kept other turns than today's.
        can_grow: Whether the note is as `ingest` left it. What a person has changed, vouched for or moved is theirs.
        document: The version that added turns would replace. It is None for a note that this run makes.
        added: The turns that this run adds.
    """

    path: str
    chat: str
    number: int
    at: datetime | None
    lines: list[str]
    is_as_written: bool = True
    is_former: bool = False
    can_grow: bool = True
    document: Document | None = None
    added: list[Turn] = field(default_factory=list)

    @property
    def is_running(self) -> bool:
        """Whether it is a note of a running chat, whose turns have stamps."""
        return bool(self.document and self.document.fields.chat_turns)

    def is_named_after(self, name: str) -> bool:
        """Whether its path was made from this id or file name."""
        return self.path.rpartition("-")[0].endswith(f"{FOLDER}/{slug(name)}")


class Shelf:
    """The episodes whose notes are named after one id or one file."""

    def __init__(self) -> None:
        self.by_chat: dict[str, list[StoredEpisode]] = defaultdict(list)
        self._by_line: dict[str, set[str]] = defaultdict(set)

    def add(self, episode: StoredEpisode) -> None:
        """Put an episode on the shelf, or take note of the lines that it has gained."""
        if episode not in self.by_chat[episode.chat]:
            self.by_chat[episode.chat].append(episode)
        for line in episode.lines:
            self._by_line[line].add(episode.chat)

    def of(self, chat: str) -> list[StoredEpisode]:
        """Return the episodes of one source, in the order of their turns."""
        return sorted(self.by_chat.get(chat, ()), key=lambda episode: episode.number)

    def chats_that_may_have(self, lines: Iterable[str]) -> list[str]:
        """Return the sources that have the rarest of these lines."""
        chats = [self._by_line.get(line, set()) for line in lines]
        rarest: set[str] = min(chats, key=len, default=set())
        return sorted(rarest)


class StoredEpisodes:
    """Finds a notebook's episodes, reading only those that are asked for. Use it while the intake is open."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._read: dict[str, StoredEpisode | None] = {}
        self._shelves: dict[str, Shelf] = {}
        self._made_by_opening: dict[str, list[StoredEpisode]] = defaultdict(list)
        self._paths: dict[str, list[str]] = defaultdict(list)
        for path in sorted(intake.facts.paths | intake.history.latest_versions().keys()):
            if intake.view.homes.has_in(FOLDER, path):
                self._paths[path.rpartition(f"{FOLDER}/")[2].rpartition("-")[0]].append(path)

    def named(self, name: str) -> Shelf:
        """Return the episodes that were stored under a chat's name, even if they have been moved or deleted."""
        words = slug(name)
        if words not in self._shelves:
            self._shelves[words] = Shelf()
            for episode in filter(None, map(self._at, self._paths[words])):
                self._shelves[words].add(episode)
        return self._shelves[words]

    def stating(self, turn: Turn) -> list[StoredEpisode]:
        """Return the episodes, under any name, that may have this turn."""
        blocks = list(split_blocks(turn.text.split("\n")))
        texts = dict.fromkeys([blocks[0].text, blocks[-1].text])  # either may have been forgotten
        paths = [path for text in texts for path in self._intake.facts.paths_stating(text)]
        return [*filter(None, map(self._at, paths)), *self._made_by_opening.get(turn.text, ())]

    def begin(self, name: str, chat: str, first: Turn) -> StoredEpisode:
        """Return a new episode with no turns yet. Its path shows the id of its first message, where that has one."""
        seed = first.message.id or f"{chat}#{first.number}"
        home = self._intake.view.homes.current
        paths = (home + episode_path(name, f"{seed}{attempt or ''}") for attempt in count())
        path = next(path for path in paths if self._intake.paths.if_free(path) and not self._read.get(path))
        episode = StoredEpisode(path, chat, first.number, first.at, lines=[])
        self._read[path] = episode
        self._made_by_opening[first.text].append(episode)
        return episode

    def extend(self, name: str, episode: StoredEpisode, turns: list[Turn]) -> None:
        """Add turns to an episode that can grow. `save` writes them."""
        episode.added += turns
        episode.lines += lines_of(body_of(turns).split("\n"))
        self.named(name).add(episode)

    def save(self, episode: StoredEpisode, where: str, *, is_new: bool, own: Mapping[str, Any]) -> bool:
        """Hand the episode's added turns to the intake, and return whether it took them.

        Unless `is_new`, a new note is left out if the notebook has its very text. `own` are a new note's own fields.
        """
        source = f"{episode.chat}#{episode.number}"
        body = body_of(episode.added)
        if old := episode.document:
            data = old.revised(with_body(old.text, f"{old.body.strip()}{TURN_SEPARATOR}{body}\n"))
            self._intake.put(saving.screen(self._intake.view, episode.path, data, old), source)
            return True
        fields = {"kind": "episode", "merge": False}
        place = f"{where}, message {episode.number}"
        row = Row(place, body, source, episode.added[0].at, fields=fields, custom=dict(own), is_new=is_new)
        return self._intake.add(row, FOLDER, episode.path)

    def _at(self, path: str) -> StoredEpisode | None:
        if path not in self._read:
            self._read[path] = load_episode(self._intake.view, self._intake.history, path)
        return self._read[path]


def load_episode(view: View, history: History, path: str) -> StoredEpisode | None:
    """Return the episode that is or was at a path, as `ingest` wrote it if history has that."""
    entries = history.of(path)
    present = next((loaded.document for loaded in view.readable([path])), None)
    written = _version(history, path, _last_ingested(entries), present)
    document = written or present or _version(history, path, _last_kept(entries), None)
    turn = split_source(document.fields.source) if document and view.sees(document) else None
    if document is None or turn is None or not (written or document.fields.kind == "episode"):
        return None

    # In a note with a secret, the label of a new turn's masked secret could be taken for that one's.
    is_open = written is not None and written is present and not written.secrets
    return StoredEpisode(
        path,
        *turn,
        at=document.fields.updated,
        lines=list(_lines_in(document)),
        is_as_written=written is not None,
        is_former=any(entry.verb == VERB and not entry.why for entry in entries),  # it gave no reasons
        can_grow=is_open and entries[-1].verb in (VERB, "undo"),
        document=document,
    )


def has_fields(note: Document, fields: Mapping[str, Value] | None) -> bool:
    """Whether these are the note's own fields, and it has no others. None stands for any."""
    return fields is None or same_value(note.own_values, Document(compose(fields, "").encode()).own_values)


@lru_cache(maxsize=_CACHED_NOTES)
def _lines_in(document: Document) -> tuple[str, ...]:
    return tuple(lines_of(document.raw_lines[document.header.body :]))


def _version(history: History, path: str, version: str | None, present: Document | None) -> Document | None:
    if present and present.version == version:
        return present
    with suppress(DamagedRecord, InvalidInput):  # `doctor` reports damaged history
        return parse(history.content(path, version)) if version else None
    return None


def _last_ingested(entries: list[Entry]) -> str | None:
    """Return the last version that `ingest` wrote and that was not undone."""
    version = None
    for entry in entries:
        is_undoing_it = entry.verb == "undo" and version is not None and entry.before == version
        if entry.verb == VERB or is_undoing_it:
            version = entry.after
    return version


def _last_kept(entries: list[Entry]) -> str | None:
    """Return the last version of a note that is gone, unless an undo removed it."""
    if not entries or entries[-1].verb == "undo":
        return None
    return next((entry.after for entry in reversed(entries) if entry.after), None)
