"""Read a notebook and decide what a pass would change. Nothing is written here."""

from dataclasses import dataclass, field
from typing import NamedTuple

from notebook_memory.access import may_see
from notebook_memory.consolidate import merge
from notebook_memory.consolidate.conflicts import Conflicts
from notebook_memory.consolidate.digest import Listed, listing
from notebook_memory.consolidate.llm import Llm
from notebook_memory.consolidate.llm_asking import Asker
from notebook_memory.consolidate.meanings import Meanings
from notebook_memory.consolidate.questions import is_as_merged, review_steps
from notebook_memory.consolidate.stale import (
    Likeness,
    Mergeable,
    may_be_arranged,
    mergeable,
    named_in,
    stale_cutoff,
    was_undone,
)
from notebook_memory.consolidate.steps import Step
from notebook_memory.consolidate.subjects import Subjects
from notebook_memory.consolidate.summarising import Summarised, add_summaries
from notebook_memory.consolidate.titles import Titles
from notebook_memory.consolidate.topics import distinct_texts, find_topics, lead_in_of, texts_to_encode
from notebook_memory.notes.document import Document
from notebook_memory.reading.timeline import Timeline
from notebook_memory.reading.view import Loaded, View
from notebook_memory.results import Progress
from notebook_memory.store.history import open_history
from notebook_memory.store.swaps import Change

_NOTES_PER_PROGRESS = 200


class ToVerify(NamedTuple):
    """A stale note that says how to check it."""

    path: str
    hint: str  # its `verify` field, on one line


@dataclass
class Plan:
    """What a pass would do to one notebook. The digest is not among its steps, as it depends on which of them work."""

    epoch: str  # a forget ends it, and the plan must then be dropped, since it may hold forgotten text
    steps: list[Step] = field(default_factory=list)
    listed: dict[str, Listed] = field(default_factory=dict)  # the digest's entries, by path
    private: set[str] = field(default_factory=set)  # notes that not every reader may see, so no report names them
    to_verify: list[ToVerify] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    summarised: Summarised | None = None  # only with an LLM


def make_plan(view: View, llm: Llm | None, progress: Progress | None = None) -> Plan:
    """Bring the index up to date, read every note once, and return the plan. It takes no lock."""
    plan = Plan(epoch=view.notebook.epoch())
    snapshot = view.refresh(progress=progress)
    paths = sorted(snapshot.versions())
    reading = f"reading {view.notebook.label}"
    with open_history(view.notebook) as history:
        timeline = Timeline(view, history)
        survey = _Survey(timeline, plan)
        for number, loaded in enumerate(view.readable(paths)):
            if progress and number % _NOTES_PER_PROGRESS == 0:
                progress(reading, number, len(paths))
            survey.add(loaded)

    merges = _merge_steps(view, survey, plan, progress)
    steps = merges + _tidying_steps(survey, merges)
    asker = Asker(llm) if llm else None
    if asker:
        plan.summarised = add_summaries(view, asker, steps, survey.topics, notices=plan.notices, progress=progress)
    plan.steps += steps
    guesses = not is_as_merged(timeline, snapshot.versions())
    plan.steps += review_steps(view, list(survey.conflicts.found()), asker, plan.notices, guesses=guesses)
    if progress:
        progress(reading, len(paths), len(paths))
    return plan


class _Survey:
    """Takes in a notebook note by note. It plans what one note decides alone, and gathers the rest for later."""

    def __init__(self, timeline: Timeline, plan: Plan) -> None:
        view = timeline.view
        self.conflicts = Conflicts(view)
        self.alike: dict[Likeness, list[Mergeable]] = {}
        self.titles: list[str] = []  # of the topics
        self.topics: list[str] = []  # the paths of those that a pass may write to
        self.tidying: list[Step] = []
        self._view = view
        self._plan = plan
        self._named = view.healing(lambda: named_in(view.stored_snapshot()))
        self._timeline = timeline
        self._cutoff = stale_cutoff(view)

    def add(self, loaded: Loaded) -> None:
        """Take in one note."""
        view, plan = self._view, self._plan
        path, document, _ = loaded
        fields = document.fields
        if not may_see(fields.owners, view.owner, view.owner):
            plan.private.add(path)
        if view.expired(loaded):
            self._retire(path, document)
            return

        owner = fields.owners[0] if fields.owners else view.owner
        self.conflicts.add(loaded, owner.casefold())
        entry = listing(view, loaded)
        if entry:
            plan.listed[path] = entry
        if fields.verify and document.last_stated(loaded.fallback_time) <= self._cutoff:
            plan.to_verify.append(ToVerify(path, hint=" ".join(fields.verify.split())))
        self._gather_for_merging(loaded)

    def _retire(self, path: str, document: Document) -> None:
        # With no source it is a person's own note, whose "expires" may be about a passport.
        if document.fields.source and not was_undone(self._timeline.recorded.get(path, []), document):
            self._plan.steps.append(Step("expire", [_removal(path, document.version)]))

    def _gather_for_merging(self, loaded: Loaded) -> None:
        path, document, _ = loaded
        note = mergeable(self._timeline, loaded, self._named)
        if document.fields.merged_from:
            self.titles.append(document.title(path))
            may_arrange = may_be_arranged(self._timeline.recorded.get(path, []), document)
            if step := merge.tidying_step(path, document, may_arrange=may_arrange):
                self.tidying.append(step)
            if note and may_arrange:
                self.topics.append(path)
        if note:
            self.alike.setdefault(note.likeness, []).append(note)


def _removal(path: str, version: str) -> Change:
    return Change(path, before=version, data=None)


# Merges


def _merge_steps(view: View, survey: _Survey, plan: Plan, progress: Progress | None) -> list[Step]:
    """Group each list of like notes into topics, and return a step for each topic that is new or grows."""
    promising = [notes for notes in survey.alike.values() if _has_something_to_merge(notes)]
    if not promising:
        return []
    meanings = Meanings(view, progress)
    # All of them count, and not only the promising, so that a second pass knows the same people.
    texts = distinct_texts(note for notes in survey.alike.values() for note in notes)
    subjects = Subjects(texts.values(), view.owner, meanings)
    titles = Titles(survey.titles, subjects, meanings)
    meanings.encode_ahead(text for notes in promising for text in texts_to_encode(notes))
    groups = [group for notes in promising for group in find_topics(notes, subjects, meanings)]
    groups.sort(key=len, reverse=True)  # the larger topic gets the plainer title
    steps = (_merge_step(view, group, titles, plan) for group in groups)
    return [step for step in steps if step]


def _tidying_steps(survey: _Survey, merges: list[Step]) -> list[Step]:
    """A topic that grows is tidied by its merge."""
    growing = {step.path for step in merges}
    return [step for step in survey.tidying if step.path not in growing]


def _has_something_to_merge(notes: list[Mergeable]) -> bool:
    return len(notes) > 1 and not all(note.is_topic for note in notes)


def _merge_step(view: View, group: list[Mergeable], titles: Titles, plan: Plan) -> Step | None:
    """Return None where the group cannot be merged. If it never will be, a notice says why."""
    notes = sorted((note for note in group if not note.is_topic), key=lambda note: note.path)
    topic = _topic_change(view, group, notes, titles)
    if topic is None:
        return None
    if because := view.left_out_because(topic.path):
        plan.notices.append(f"nothing was merged into {view.shown(topic.path)}, which {because}")
        return None
    if not merge.holds_all(topic, group, view.homes.named):
        plan.notices.append(f"{view.shown(notes[0].path)} and notes like it would not read the same merged; they stay")
        return None
    removals = [_removal(note.path, note.version) for note in notes]
    return Step("merge", [topic, *removals])


def _topic_change(view: View, group: list[Mergeable], notes: list[Mergeable], titles: Titles) -> Change | None:
    """Put `notes` into the group's topic, or into a new one. Return None if the topic has changed since it was read."""
    topic = next((note for note in group if note.is_topic), None)
    if topic is None:
        applies_to = notes[0].likeness.fields.applies_to
        title = titles.new_title(merge.distinct_statements(notes), lead_in_of(notes[0]), applies_to)
        return merge.new_topic(notes, title, view.homes.current, view.homes.named)
    on_disk = next(view.readable([topic.path]), None)
    if on_disk is None or on_disk.document.version != topic.version:
        return None
    return merge.extended_topic(topic.path, on_disk.document, notes)
