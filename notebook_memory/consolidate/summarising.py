"""Have the LLM sum up each topic that a pass changes, and each that still lacks its summary."""

from dataclasses import dataclass, field
from itertools import chain, zip_longest

from notebook_memory.consolidate import summaries
from notebook_memory.consolidate.llm import SUMMARISE, Claim
from notebook_memory.consolidate.llm_asking import Asker
from notebook_memory.consolidate.llm_pieces import Piece, cut
from notebook_memory.consolidate.steps import Step
from notebook_memory.notes.digest import digest_blocks
from notebook_memory.notes.document import Document
from notebook_memory.reading.view import View
from notebook_memory.results import Progress
from notebook_memory.store.drawn import DamagedDrawn, key_of, read_drawn, write_drawn
from notebook_memory.store.swaps import Change

_RECORD = "topics"


@dataclass
class Summarised:
    """The topics that the LLM has answered for, each by a hash of the statements that hold in it.

    Such a topic is not sent again, though no sentence was borne out or a person has removed the summary.
    """

    kept: set[str] = field(default_factory=set)  # whatever becomes of the pass's steps
    by_step: dict[str, str] = field(default_factory=dict)  # by the path of the step that must go in first

    def save(self, view: View, done: list[Step]) -> None:
        """Record them, given the steps that went in. Call it under the notebook's lock."""
        keys = self.kept | {self.by_step[step.path] for step in done if step.path in self.by_step}
        if keys != _recorded(view, []):
            write_drawn(view.notebook, _RECORD, {"answered": sorted(keys)})


def add_summaries(
    view: View, asker: Asker, steps: list[Step], topics: list[str], *, notices: list[str], progress: Progress | None
) -> Summarised:
    """Put summaries into the steps that write a topic, and add a step for each of the other `topics` that lacks one."""
    summariser = _Summariser(asker, _recorded(view, notices))
    by_path = {step.path: step for step in steps}
    paths = list(dict.fromkeys([*(step.path for step in steps if step.verb == "merge"), *topics]))
    for number, path in enumerate(paths):
        if progress:
            progress(f"summing up {view.notebook.label}", number, len(paths))
        if path in by_path:
            summariser.revise(by_path[path])
        elif loaded := next(view.readable([path]), None):
            steps += summariser.steps_for(path, loaded.document)
    if progress and paths:
        progress(f"summing up {view.notebook.label}", len(paths), len(paths))

    loss = f"{summariser.left} of the topics in {view.notebook.label} stayed without a summary until the next pass"
    asker.tell(notices, loss if summariser.left else None)
    if summariser.dropped:
        notices.append(
            f"{summariser.dropped} sentences of the LLM were dropped, as their statements do not bear them out"
        )
    return summariser.summarised


def _recorded(view: View, notices: list[str]) -> set[str] | None:
    """None stands for a record that is damaged."""
    try:
        return read_drawn(view.notebook, _RECORD, lambda content: set(content["answered"])) or set()
    except DamagedDrawn as error:
        notices.append(str(error))
        return None


class _Summariser:
    """Asks about one topic after another, and counts what came of it."""

    def __init__(self, asker: Asker, recorded: set[str] | None) -> None:
        self.summarised = Summarised()
        self.left = 0
        self.dropped = 0
        self._asker = asker
        self._recorded = recorded or set()

    def revise(self, step: Step) -> None:
        """Put a summary into the topic that a step writes."""
        change = step.changes[0]
        data = self._with_summary(step.path, Document(change.data or b""), is_grown=step.verb == "merge")
        if data:
            step.changes[0] = change._replace(data=data)

    def steps_for(self, path: str, topic: Document) -> list[Step]:
        """Return the step that gives a topic its summary, if it gets one."""
        data = self._with_summary(path, topic, is_grown=False)
        return [Step("summary", [Change(path, before=topic.version, data=data)])] if data else []

    def _with_summary(self, path: str, topic: Document, *, is_grown: bool) -> bytes | None:
        """The topic's new bytes, or None if it stays as it is."""
        statements = summaries.to_sum_up(topic)
        if not statements:
            return None
        key = key_of(*sorted(statements))
        if not is_grown and (key in self._recorded or digest_blocks(topic)):
            if key in self._recorded:
                self.summarised.kept.add(key)
            return None
        claims = self._claims(statements)
        if claims is None:
            self.left += 1
            # The summary from before it grew would keep the next pass from making a new one.
            return summaries.without_summary(topic) if digest_blocks(topic) else None
        data = summaries.with_summary(topic, claims)
        if claims:
            self.summarised.by_step[path] = key
        else:
            self.summarised.kept.add(key)
        return data if data != topic.data else None

    def _claims(self, statements: list[str]) -> list[Claim] | None:
        """Where a topic takes several requests, their sentences alternate, so that the first few speak for all."""
        pieces = [Piece(part, passage=number) for number, text in enumerate(statements) for part in cut(text)]
        parts = []
        for answer in self._asker.claims(SUMMARISE, pieces):
            if answer.claims is None:
                return None
            parts.append(answer.claims)
            self.dropped += answer.dropped
        if self._asker.has_given_up:
            return None
        in_turn = filter(None, chain.from_iterable(zip_longest(*parts)))
        return list({claim.text: claim for claim in in_turn}.values())
