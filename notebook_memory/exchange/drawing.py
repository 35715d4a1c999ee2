"""Have the LLM draw facts from the turns of episodes: first from the new ones, then from those that were left."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from notebook_memory.changes import saving
from notebook_memory.changes.arguments import checked_fields
from notebook_memory.changes.chat_marks import bars_facts
from notebook_memory.consolidate.llm import EXTRACT, Claim, Llm
from notebook_memory.consolidate.llm_asking import Asker, Claims
from notebook_memory.errors import InvalidInput, SecretRefused
from notebook_memory.exchange.answered import NO_RUN, Answered, Awaited, read_answered, sources_of_facts, write_answered
from notebook_memory.exchange.episodes import Turn
from notebook_memory.exchange.intake import Imported, Row, pass_on_notices, taking_in
from notebook_memory.exchange.stored_episodes import VERB, StoredEpisode
from notebook_memory.exchange.turn_pieces import PassedTurns, TurnPiece, lines_that_hold, pieces_of
from notebook_memory.notes.document import Document
from notebook_memory.notes.statements import FACTS_FOLDER, QUOTE_FIELD
from notebook_memory.reading.view import View
from notebook_memory.store.drawn import key_of
from notebook_memory.store.epochs import Marks, intact_marks
from notebook_memory.store.history import open_history

_MAX_QUOTE_LENGTH = 500
_LOOK_BACK = 1000  # turns
_REQUESTS_IN_PASSING = 2  # for earlier turns, in a call that someone waits for
_FAILURES_IN_PASSING = 3  # a piece that has failed this often waits for a call that finishes


class _Work(NamedTuple):
    """The pieces of one episode that have no answer yet."""

    episode: StoredEpisode
    pieces: list[TurnPiece]
    answered: Answered  # its record, or what its facts show in place of one
    failures: int = 0  # how often each of the pieces has failed

    @property
    def is_new(self) -> bool:
        return self.pieces[0].is_new


def draw_facts(
    view: View,
    llm: Llm,
    report: Imported,
    run_id: str,
    *,
    grown: Sequence[StoredEpisode],
    met: Mapping[StoredEpisode, Sequence[Turn]],
    in_passing: bool = False,
) -> None:
    """Store the facts of all turns that the LLM has not answered for, and add them to the report.

    `grown` are the episodes that this run added to, and `met` those that its chats had before, each with the turns
    that the caller passed. With `in_passing`, a run that added turns spends only a few requests on earlier ones.
    The LLM is asked outside the lock, and each answer is saved as it comes.
    """
    drawing = _Drawing(view, llm, report, run_id)
    new, earlier = drawing.find_work(grown, met)
    for work in new:
        drawing.draw(work)
    # What has failed before comes last, so that it cannot hold up the rest.
    earlier.sort(key=lambda work: work.failures)
    if in_passing and grown:
        drawing.draw_in_passing(earlier)
    else:
        for work in earlier:
            drawing.draw(work)
    drawing.tell(new, earlier)


class _Drawing:
    """Asks about one episode after another, and saves what comes of it."""

    def __init__(self, view: View, llm: Llm, report: Imported, run_id: str) -> None:
        self._view = view
        self._report = report
        self._run_id = run_id
        self._asker = Asker(llm)
        self._epoch = view.notebook.epoch()
        self._known_marks = intact_marks(view.notebook)
        self._has_lost: dict[str, bool] = {}  # by source, as far as those marks were asked
        self._settled: set[tuple[StoredEpisode, str]] = set()  # the keys of the pieces that need no more asking
        self._has_failed = False
        self._has_scanned = False
        self._dropped: dict[str, int] = {}  # by chat

    @cached_property
    def _cited(self) -> set[str]:
        return sources_of_facts(self._view)

    @property
    def _marks(self) -> Marks:
        epoch = self._view.notebook.epoch()
        if epoch != self._epoch:
            self._epoch, self._known_marks = epoch, intact_marks(self._view.notebook)
            self._has_lost.clear()
        return self._known_marks

    def find_work(
        self, grown: Sequence[StoredEpisode], met: Mapping[StoredEpisode, Sequence[Turn]]
    ) -> tuple[list[_Work], list[_Work]]:
        """Return the open pieces of the new turns, and those of the earlier ones."""
        chats = {id(turns): turns for turns in met.values()}  # all episodes of a chat share one list
        given = {key: PassedTurns(turns) for key, turns in chats.items()}
        given_by_path = {episode.path: given[id(turns)] for episode, turns in met.items()}
        episodes = {episode.path: episode for episode in [*met, *grown]}
        works = []
        for path, episode in episodes.items():
            works += self._work_in(episode, given_by_path.get(path) or PassedTurns(()))
        return [work for work in works if work.is_new], [work for work in works if not work.is_new]

    def _work_in(self, episode: StoredEpisode, given: PassedTurns) -> list[_Work]:
        """Return the episode's open pieces: the new ones, and the others by how often they have failed."""
        pieces = pieces_of(episode, given)
        answered = self._record_of(episode)
        if answered is None:
            answered = self._shown_by_facts(episode, [one for one in pieces if not one.is_new])
            if answered.keys:  # so that the next call need not read the facts again
                with saving.changing(self._view):
                    write_answered(self._view, episode, self._record_of(episode) or answered)
        keys = answered.keys
        groups: dict[tuple[bool, int], list[TurnPiece]] = {}
        for one in self._standing(episode, [one for one in pieces if one.piece.key not in keys]):
            groups.setdefault((one.is_new, answered.failures[one.piece.key]), []).append(one)
        return [_Work(episode, group, answered, failures) for (_, failures), group in groups.items()]

    def _record_of(self, episode: StoredEpisode) -> Answered | None:
        with open_history(self._view.notebook) as history:
            return read_answered(self._view, history, episode)

    def _shown_by_facts(self, episode: StoredEpisode, pieces: list[TurnPiece]) -> Answered:
        """An earlier release or a copy of the notes has facts and no record. Turns were sent in their order."""
        sources = {one.piece.passage: _source_of(episode, one) for one in pieces}
        marks = self._marks
        if any(bars_facts(marks, source) and not marks.names_source(source) for source in sources.values()):
            last = max(sources)  # any of them could say a forgotten fact again
        else:
            last = max((number for number, source in sources.items() if source in self._cited), default=0)
        return Answered({NO_RUN: [one.piece.key for one in pieces if one.piece.passage <= last]})

    def _standing(self, episode: StoredEpisode, pieces: list[TurnPiece]) -> list[TurnPiece]:
        """Those that the note still has, and that no forget keeps facts from."""
        loaded = next(self._view.readable([episode.path]), None) if pieces else None
        if loaded is None:
            return []
        lines = lines_that_hold(loaded.document)
        is_expired = self._view.expired(loaded)
        marks = self._marks
        barred = {source for source in {_source_of(episode, one) for one in pieces} if bars_facts(marks, source)}
        return [
            one
            for one in pieces
            if one.line in lines and _source_of(episode, one) not in barred and (one.is_new or not is_expired)
        ]

    def draw_in_passing(self, earlier: list[_Work]) -> None:
        """Spend a few requests on earlier turns, unless the server has just failed."""
        until = self._asker.requests + _REQUESTS_IN_PASSING
        for work in earlier:
            if work.failures < _FAILURES_IN_PASSING and not self._asker.is_in_doubt and self._asker.requests < until:
                self.draw(work, until)

    def draw(self, work: _Work, until: int | None = None) -> None:
        """Ask about the pieces, unless they have gone meanwhile."""
        if self._asker.has_given_up:
            return
        episode = work.episode
        standing = {one.piece.key: one for one in self._standing(episode, work.pieces)}
        self._settled.update((episode, one.piece.key) for one in work.pieces if one.piece.key not in standing)
        for answer in self._asker.claims(EXTRACT, [one.piece for one in standing.values()], until=until):
            passages = [[standing[piece.key] for piece in passage] for passage in answer.passages]
            with saving.changing(self._view):
                self._save(work, passages, answer)
            self._has_failed |= answer.claims is None
            self._dropped[episode.chat] = self._dropped.get(episode.chat, 0) + answer.dropped

    def _save(self, work: _Work, passages: list[list[TurnPiece]], answer: Claims) -> None:
        view, episode = self._view, work.episode
        answered = self._record_of(episode) or work.answered
        # Meanwhile a forget may have taken a piece, or another call may have had it answered.
        taken = answered.keys
        sent = [one for passage in passages for one in passage]
        keys = [one.piece.key for one in self._standing(episode, sent) if one.piece.key not in taken]
        if answer.claims is None:
            answered.failures.update(keys)
            write_answered(view, episode, answered)
            return

        is_open = [set(keys).issuperset(one.piece.key for one in passage) for passage in passages]
        whole = [passage for passage, counts in zip(passages, is_open, strict=True) if counts]
        keys = [one.piece.key for passage in whole for one in passage]
        claims = [(claim, passages[claim.passage][0]) for claim in answer.claims if is_open[claim.passage]]
        if claims:
            self._commit(episode, claims, answered, keys)
        answered.add(self._run_id, keys)
        write_answered(view, episode, answered)
        self._settled.update((episode, one.piece.key) for one in sent)

    def _commit(
        self, episode: StoredEpisode, claims: list[tuple[Claim, TurnPiece]], answered: Answered, keys: list[str]
    ) -> None:
        view = self._view
        note = view.load(episode.path)
        with taking_in(view, self._report, VERB, self._run_id, scan=not self._has_scanned) as intake:
            self._has_scanned = True
            # A turn from before a forget must not bring back what another turn of its chat had said too.
            lost = [] if claims[0][1].is_new else self._lost_sources(episode)
            for claim, origin in claims:
                fact = _fact(claim, _source_of(episode, origin), origin.at or view.now, note.document)
                intake.add(replace(fact, also_from=lost), FACTS_FOLDER)
            if intake.last_path:
                write_answered(view, episode, answered, Awaited(self._run_id, keys, key_of(intake.last_path)))

    def _lost_sources(self, episode: StoredEpisode) -> list[str]:
        """The turns in and before an episode that a forget has taken single facts of."""
        marks = self._marks
        numbers = range(max(1, episode.number - _LOOK_BACK), episode.number + len(episode.lines))
        sources = [f"{episode.chat}#{number}" for number in numbers]
        for source in set(sources).difference(self._has_lost):
            self._has_lost[source] = marks.cites(source) and not marks.names_source(source)
        return [source for source in sources if self._has_lost[source]]

    def tell(self, new: list[_Work], earlier: list[_Work]) -> None:
        """Add the notices: what was dropped, made up for and left."""
        pass_on_notices(self._view, self._report)
        notices = self._report.notices
        for chat, dropped in self._dropped.items():
            if dropped:
                notices.append(f"{dropped} facts from the LLM were dropped, as {chat} does not bear them out")
        if made_up := len(self._turns(earlier)) - len(self._turns(earlier, only_open=True)):
            notices.append(f"the LLM was also asked about {_counted(made_up)} that earlier calls had left")
        left = _counted(len(self._turns([*new, *earlier], only_open=True)))
        loss = f"the episodes were stored without facts drawn from {left}; run `ingest` again to draw them"
        self._asker.tell(notices, loss if self._has_failed else None)
        if not self._has_failed and self._turns(earlier, only_open=True):
            notices.append(
                f"facts are still to be drawn from {left}; each call takes a few, and one that adds no turn takes all"
            )

    def _turns(self, works: list[_Work], *, only_open: bool = False) -> set[tuple[StoredEpisode, int]]:
        return {
            (work.episode, one.piece.passage)
            for work in works
            for one in work.pieces
            if not only_open or (work.episode, one.piece.key) not in self._settled
        }


def _counted(turns: int) -> str:
    return "1 turn" if turns == 1 else f"{turns} turns"


def _source_of(episode: StoredEpisode, one: TurnPiece) -> str:
    return f"{episode.chat}#{one.piece.passage}"


def _fact(claim: Claim, source: str, at: datetime, episode: Document) -> Row:
    """A fact has the project and the own fields of its episode, so that one filter finds both."""
    fields = {"kind": "fact"}
    if episode.fields.project:
        fields["project"] = episode.fields.project
    own = {name: value for name, value in episode.own_values.items() if _can_be_given(name, value)}
    custom = own | {QUOTE_FIELD: claim.quote[:_MAX_QUOTE_LENGTH]}
    return Row(where=source, text=claim.text, source=source, updated=at, fields=fields, custom=custom)


def _can_be_given(name: str, value: object) -> bool:
    """A field that was typed by hand may have a name or a value that no call could write."""
    try:
        checked_fields({}, {name: value})
    except (InvalidInput, SecretRefused):
        return False
    return True
