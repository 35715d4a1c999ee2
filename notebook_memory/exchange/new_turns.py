"""Decide for each turn of a chat whether the notebook has it, has forgotten it, or should take it.

Turns are compared line by line with what `ingest` wrote, since a forget takes lines out of a note and of its history.
Each stored line counts once, so a "yes" that is said again is a new turn.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from notebook_memory.changes.chat_marks import has_marked_lines, is_forgotten_line, lines_of, time_label
from notebook_memory.exchange.chat_identity import Identity, Reading
from notebook_memory.exchange.chats.messages import Place
from notebook_memory.exchange.episodes import Turn, episode_path
from notebook_memory.exchange.stored_episodes import StoredEpisode, StoredEpisodes
from notebook_memory.notes.blocks import Block, replace_blocks, split_blocks
from notebook_memory.store.epochs import Marks


class Verdicts(NamedTuple):
    """What becomes of a chat's turns, by their numbers. A turn that is in neither is known."""

    new: dict[int, Turn]
    forgotten: set[int]


class _Stock:
    """The lines that some episodes hold, and those that were forgotten under some labels."""

    def __init__(self, marks: Marks) -> None:
        self._marks = marks
        self._episodes: set[StoredEpisode] = set()
        self._lines: Counter[str] = Counter()
        self._labels: set[str] = set()

    def add(self, episodes: Iterable[StoredEpisode], labels: Iterable[str] = ()) -> bool:
        """Return whether any of them is new to the stock."""
        size = len(self._episodes) + len(self._labels)
        for episode in set(episodes) - self._episodes:
            self._episodes.add(episode)
            self._lines.update(episode.lines)
        self._labels.update(label for label in labels if has_marked_lines(self._marks, label))
        return len(self._episodes) + len(self._labels) > size

    def is_forgotten(self, line: str) -> bool:
        return any(is_forgotten_line(self._marks, label, line) for label in self._labels)

    def take(self, turn: Turn) -> int | None:
        """Use up a turn's lines and return how many were stored, or return None unless the rest were forgotten."""
        wanted = Counter(lines_of(turn.text.split("\n")))
        if not all(self._lines[line] >= times or self.is_forgotten(line) for line, times in wanted.items()):
            return None
        stored = {line: min(times, self._lines[line]) for line, times in wanted.items()}
        self._lines.subtract(stored)
        return sum(stored.values())


def judge(
    reading: Reading, former: Reading | None, identity: Identity, stored: StoredEpisodes, marks: Marks
) -> Verdicts:
    """Return which turns of the chat are new, and which were forgotten."""
    verdicts = Verdicts({}, set())
    if identity.is_forgotten:
        verdicts.forgotten.update(turn.number for turn in reading.turns)
        return verdicts
    verdicts.forgotten.update(_barred(reading, former, identity, marks))
    start = _own_start(reading, identity)
    if start is None:
        start = _copied_count(reading, identity, stored, _Stock(marks), verdicts.forgotten)
    turns = [turn for turn in reading.turns[start:] if turn.number not in verdicts.forgotten]

    stock = _Stock(marks)
    stock.add(identity.episodes, [identity.source, *identity.former_sources])
    former_turns = {turn.message.place: turn for turn in former.turns} if former else {}
    known: list[Turn] = []
    for turn in turns:
        taken = _take_either(stock, turn, former_turns)
        if taken is None and not verdicts.new and stock.add(_strays(turn, reading, identity, stored)):
            taken = _take_either(stock, turn, former_turns)
        if taken is None:
            verdicts.new[turn.number] = _without_forgotten(turn, stock)
        elif taken:
            known.append(turn)
        else:
            verdicts.forgotten.add(turn.number)

    for number in range(_last_vouched_for(known, identity.episodes)):
        verdicts.new.pop(number, None)
    return verdicts


def _take_either(stock: _Stock, turn: Turn, former_turns: dict[Place, Turn]) -> int | None:
    """The first release may have stored the same message with more or less of its text, or of it masked."""
    for reading in filter(None, [former_turns.get(turn.message.place), turn]):
        taken = stock.take(reading)
        if taken is None:
            taken = stock.take(reading.as_formerly_masked())
        if taken is not None:
            return taken
    return None


def _barred(reading: Reading, former: Reading | None, identity: Identity, marks: Marks) -> set[int]:
    """Return the turns of each episode that lost something to a forget which did not say what."""
    if former is None:
        return set()
    ends = [episode[-1].message.place for episode in former.episodes[:-1]]
    is_barred = []
    for episode in former.episodes:
        sources = [f"{source}#{episode[0].number}" for source in identity.former_sources if not marks.cites(source)]
        is_barred.append(any(marks.cites(source) and not has_marked_lines(marks, source) for source in sources))
    return {turn.number for turn in reading.turns if is_barred[bisect_left(ends, turn.message.place)]}


def _own_start(reading: Reading, identity: Identity) -> int | None:
    """Return how many turns of a log come before its first note, if that note still opens with the same turn.

    Those turns were a copy of another log, or were in notes that are long gone.
    """
    first = min(identity.episodes, key=lambda episode: episode.number, default=None)
    if not reading.chat.is_log or first is None or first.number > len(reading.turns):
        return None
    return first.number - 1 if _opens_with(first, reading.turns[first.number - 1]) else None


def _opens_with(episode: StoredEpisode, turn: Turn) -> bool:
    is_same_time = episode.at is not None and time_label(episode.at) == time_label(turn.at)
    return is_same_time and episode.lines[:1] == lines_of(turn.text.split("\n"))[:1]


def _copied_count(
    reading: Reading, identity: Identity, stored: StoredEpisodes, stock: _Stock, forgotten: set[int]
) -> int:
    """Return how many opening turns of a resumed or forked log the notebook has, or forgot, under another chat."""
    for name in reading.chat.ancestors:
        stock.add(stored.named(name).of(f"chat/{name}"), [f"chat/{name}"])
    ids_by_time: dict[str, list[str]] = defaultdict(list)
    for index, turn in enumerate(reading.turns):
        if any(_opens_with(episode, turn) for episode in identity.episodes):
            return index
        if turn.message.id and turn.message.at:
            ids_by_time[time_label(turn.at)].append(turn.message.id)
            stock.add((), [time_label(turn.at)])
        taken = _take_either(stock, turn, {})
        if taken is None and ids_by_time:
            for chat in {episode.chat for episode in stored.stating(turn)}:
                episodes = set(stored.named(chat.removeprefix("chat/")).of(chat)).difference(identity.episodes)
                if any(_began_with_one(episode, ids_by_time) for episode in episodes):
                    stock.add(episodes, [chat])
            taken = _take_either(stock, turn, {})
        if taken is None:
            return index
        if not taken:
            forgotten.add(turn.number)
    return len(reading.turns)


def _began_with_one(episode: StoredEpisode, ids_by_time: dict[str, list[str]]) -> bool:
    """Whether a note's first message is one of these. Its path shows the id, unless the first release made it."""
    ids = ids_by_time.get(time_label(episode.at), []) if episode.at else []
    name = episode.chat.removeprefix("chat/")
    return any(episode.is_former or episode.path.endswith(episode_path(name, one)) for one in ids)


def _strays(turn: Turn, reading: Reading, identity: Identity, stored: StoredEpisodes) -> list[StoredEpisode]:
    """Return the chat's episodes with this turn that have another name, as after a move that history does not have."""
    sources = (identity.source, *identity.former_sources)
    held = {(one.chat, one.number) for one in identity.episodes}  # history has a moved note under its first name
    found = {(one.chat, one.number): one for one in stored.stating(turn) if one.chat in sources}
    return [one for key, one in found.items() if key not in held and reading.has(one)]


def _last_vouched_for(known: list[Turn], episodes: list[StoredEpisode]) -> int:
    """Return the number of the turn up to which all count as taken, though the notes do not have them all.

    Where a note may have been edited, or was made by another reader, a turn that it lacks was not missed.
    """
    unsure = [episode for episode in episodes if episode.is_former or not episode.is_as_written]
    lines = Counter(line for episode in unsure for line in episode.lines)
    last = 0
    for turn in known if unsure else ():
        opening = lines_of(turn.text.split("\n"))[0]
        if lines[opening] > 0:
            lines[opening] -= 1
            last = turn.number
    return last


def _without_forgotten(turn: Turn, stock: _Stock) -> Turn:
    """A new turn may repeat a statement that was forgotten."""
    lines = turn.text.split("\n")
    label = f"{turn.message.speaker}:"
    lost: dict[Block, str | None] = {}
    for block in split_blocks(lines):
        if all(map(stock.is_forgotten, lines_of(lines[block.line - 1 : block.end_line]))):
            lost[block] = label if block.line == 1 else None
    return turn._replace(text=replace_blocks(turn.text, lost).strip()) if lost else turn
