"""Which pieces of an episode the LLM has answered for, so that none is sent twice and none is left out."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from notebook_memory.errors import InvalidInput
from notebook_memory.exchange.stored_episodes import VERB, StoredEpisode
from notebook_memory.notes.statements import FACTS_FOLDER
from notebook_memory.reading.view import View, parse
from notebook_memory.store.drawn import DamagedDrawn, key_of, read_drawn, write_drawn
from notebook_memory.store.history import History, open_history
from notebook_memory.store.records import DamagedRecord, Entry

NO_RUN = ""  # for answers that no undo takes back


class Awaited(NamedTuple):
    """An answer whose facts are about to be committed. After a crash, history shows whether they were."""

    run: str
    keys: list[str]
    last_fact: str  # the key of its path, since a path has a fact's words in it


@dataclass
class Answered:
    """The record of one episode. It knows pieces by their keys.

    Attributes:
        by_run: The pieces that were answered for, under the run that stored their facts.
        failures: How often a request with each of the others has failed.
    """

    by_run: dict[str, list[str]] = field(default_factory=dict)
    failures: Counter[str] = field(default_factory=Counter)

    @property
    def keys(self) -> set[str]:
        """All pieces that were answered for."""
        return {key for keys in self.by_run.values() for key in keys}

    def add(self, run: str, keys: list[str]) -> None:
        """Count pieces as answered for."""
        self.by_run.setdefault(run, []).extend(keys)
        for key in keys:
            del self.failures[key]


def read_answered(view: View, history: History, episode: StoredEpisode) -> Answered | None:
    """Return the episode's record without what was undone, or None if it has none that can be read."""

    def parse_record(content: Any) -> Answered:
        failures = Counter({key: int(count) for key, count in content["failures"].items()})
        answered = Answered({run: list(map(str, keys)) for run, keys in content["runs"].items()}, failures)
        awaited = Awaited(**content["awaited"]) if content["awaited"] else None
        if awaited and any(key_of(entry.path) == awaited.last_fact for entry in history.in_run(str(awaited.run))):
            answered.add(str(awaited.run), list(map(str, awaited.keys)))
        for run in [run for run in answered.by_run if run != NO_RUN and history.has_undone(run)]:
            del answered.by_run[run]
        return answered

    try:
        return read_drawn(view.notebook, _name_of(episode), parse_record)
    except DamagedDrawn as error:
        view.tell(str(error))
        return None


def write_answered(view: View, episode: StoredEpisode, answered: Answered, awaited: Awaited | None = None) -> None:
    """Save the episode's record. Call it under the notebook's lock."""
    content = {"runs": answered.by_run, "failures": answered.failures, "awaited": awaited and awaited._asdict()}
    write_drawn(view.notebook, _name_of(episode), content)


def _name_of(episode: StoredEpisode) -> str:
    return key_of(episode.chat, episode.number)


def sources_of_facts(view: View) -> set[str]:
    """Return the turns that facts were drawn from, as far as notes and history show. It reads all of those notes."""
    is_fact = partial(view.homes.has_in, FACTS_FOLDER)
    with open_history(view.notebook) as history:
        recorded = {path: entries for path, entries in history.by_path().items() if is_fact(path)}
        sources = {source for entries in recorded.values() for source in _drawn_from(history, entries)}
    paths = view.healing(lambda: list(filter(is_fact, view.snapshot(patient=True).files())))
    for _, document, _ in view.readable(paths):
        sources.add(document.fields.source or "")
        sources.update(stamp.source for block in document.statements for stamp in block.stamps)
    return sources


def _drawn_from(history: History, entries: list[Entry]) -> Iterator[str]:
    if entries[-1].verb == "undo" and entries[-1].after is None:
        return
    for entry in entries:
        if entry.verb == VERB and entry.why:
            yield entry.why
        elif entry.verb == VERB and entry.after:  # the first release gave no reasons
            with suppress(DamagedRecord, InvalidInput):  # `doctor` reports damaged history
                yield parse(history.content(entry.path, entry.after)).fields.source or ""
