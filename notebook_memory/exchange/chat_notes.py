"""Find the notes of one running chat, at a cost that does not depend on the notebook's other notes."""

import hashlib
import os
from itertools import count

from notebook_memory.exchange.episodes import FOLDER, episode_path
from notebook_memory.exchange.stored_episodes import VERB, StoredEpisode, load_episode
from notebook_memory.notes.names import name_words, slug
from notebook_memory.reading.view import View
from notebook_memory.store.files import names_in, storage_errors
from notebook_memory.store.history import History

_KEPT_WORDS = 3
_KEPT_LENGTH = 24
_HASH_DIGITS = 10


class ChatNotes:
    """The notes with one source, as `ingest` wrote them. Use it while the history is open."""

    def __init__(self, view: View, history: History, source: str) -> None:
        self._view = view
        self._history = history
        self._source = source
        self._name = _name_for(source)
        written = history.paths_written_for(VERB, f"{source}#")  # the facts that an LLM drew are among them
        self._recorded = [path for path in written if view.homes.has_in(FOLDER, path)]
        self._read: dict[str, StoredEpisode | None] = {}
        self._taken: set[str] = set()

    def recorded(self, latest_turns: int | None) -> list[StoredEpisode]:
        """Return those that history has, oldest first: the first and those with the latest turns, or for None all."""
        notes: list[StoredEpisode] = []
        turns = 0
        for index in reversed(range(len(self._recorded))):
            is_wanted = latest_turns is None or turns < latest_turns or index == 0
            if is_wanted and (note := self._at(self._recorded[index])) and note.document:
                notes.append(note)
                turns += len((note.document.fields.chat_turns or "").split())
        return notes[::-1]

    def unrecorded(self, *other_names: str) -> list[StoredEpisode]:
        """Return those that only the folder has, as in a git clone, oldest first. They are found by their names."""
        names = {self._name, *map(slug, other_names)}
        paths: set[str] = set()
        for folder in (home + FOLDER for home in self._view.homes.all):
            with storage_errors(self._view.notebook.label):
                files = names_in(os.path.join(self._view.notebook.root, folder))
            paths.update(f"{folder}/{file}" for file in files if file.rpartition("-")[0] in names)
        notes = filter(None, map(self._at, sorted(paths.difference(self._recorded))))
        return sorted(notes, key=lambda note: (note.at or self._view.now, note.number))

    def free_path(self, number: int) -> str:
        """Return a path for a note that opens with this turn, at which there is no note and never was one."""
        home = self._view.homes.current
        paths = (home + episode_path(self._name, f"{self._source}#{number}/{attempt}") for attempt in count())
        path = next(path for path in paths if self._is_free(path))
        self._taken.add(path)
        return path

    def _is_free(self, path: str) -> bool:
        return path not in self._taken and not self._history.latest(path) and self._view.notebook.bytes_at(path) is None

    def _at(self, path: str) -> StoredEpisode | None:
        if path not in self._read:
            note = load_episode(self._view, self._history, path)
            self._read[path] = note if note and note.chat == self._source else None
        return self._read[path]


def _name_for(source: str) -> str:
    """Long sources that begin alike, as addresses do, must not share a name."""
    words = name_words(source)
    if slug(source) == "-".join(words):
        return slug(source)
    opening = " ".join(words[:_KEPT_WORDS]).encode()[:_KEPT_LENGTH].decode(errors="ignore")
    return slug(f"{opening} {hashlib.sha256(source.encode()).hexdigest()[:_HASH_DIGITS]}")
