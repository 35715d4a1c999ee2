"""Read a notebook and decide what a pass would change. Nothing is written here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta

from notebook_memory.access import may_see
from notebook_memory.changes.review import conflict_file, describe_item
from notebook_memory.consolidate import merge, summaries
from notebook_memory.consolidate.conflicts import Conflicts, Found
from notebook_memory.consolidate.digest import Listed, digest_lines, listing
from notebook_memory.consolidate.llm import Llm, LlmFailed
from notebook_memory.consolidate.stale import Mergeable, mergeable, was_undone
from notebook_memory.consolidate.topics import find_topics
from notebook_memory.notes.digest import DIGEST_PATH, digest_blocks, with_digest
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import Fields
from notebook_memory.notes.header import compose
from notebook_memory.reading.view import REVIEW, Loaded, View
from notebook_memory.results import Progress
from notebook_memory.store.files import names_in
from notebook_memory.store.history import open_history
from notebook_memory.store.swaps import Change

MAX_OPEN_CONFLICTS = 100


@dataclass(frozen=True)
class Step:
    verb: str  # merge, expire, summary, conflict, settle or digest
    changes: list[Change]  # a merge's topic comes first
    about: tuple[str, ...] = ()


@dataclass
class Plan:
    epoch: str
    steps: list[Step] = field(default_factory=list)
    listed: dict[str, Listed] = field(default_factory=dict)
    private: set[str] = field(default_factory=set)  # notes that not every reader may see, so no report names them
    to_verify: list[tuple[str, str]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def make_plan(view: View, llm: Llm | None, progress: Progress | None = None) -> Plan:
    plan = Plan(view.notebook.epoch())
    snapshot = view.refresh(progress=progress)
    linked = view.healing(lambda: {key for key, _ in view.stored_snapshot().values("link")})
    with open_history(view.notebook) as history:
        recorded = history.by_path()
    conflicts = Conflicts()
    alike: dict[Fields, list[Mergeable]] = {}
    paths, cutoff = sorted(snapshot.versions()), view.now - timedelta(days=view.settings.stale_after_days)
    for number, loaded in enumerate(view.readable(paths)):
        if progress and number % 200 == 0:
            progress(f"reading {view.notebook.label}", number, len(paths))
        path, document, file_time = loaded
        fields, past = document.fields, recorded.get(path, [])
        if not may_see(fields.owners, view.owner, view.owner):
            plan.private.add(path)
        if view.expired(loaded):
            # With no source it is a person's own note, whose "expires" may be about a passport.
            if fields.source and not was_undone(past, document):
                plan.steps.append(Step("expire", [Change(path, document.version, None)]))
            continue
        conflicts.add(loaded, fields.owners[0].casefold() if fields.owners else view.owner.casefold())
        if entry := listing(view, loaded):
            plan.listed[path] = entry
        if fields.verify and document.last_stated(file_time) <= cutoff:
            plan.to_verify.append((path, " ".join(fields.verify.split())))
        if fields.merged_from and summaries.is_outdated(document):
            plan.steps.append(Step("summary", [Change(path, document.version, summaries.without_summary(document))]))
        elif note := mergeable(view, loaded, past, linked):
            alike.setdefault(note.likeness, []).append(note)
    merges = list(_merges(view, alike.values(), plan))
    if llm:
        _add_summaries(view, merges, llm, plan)
    plan.steps += [*merges, *_review_steps(view, conflicts.found(), plan)]
    if progress:
        progress(f"reading {view.notebook.label}", len(paths), len(paths))
    return plan


def _merges(view: View, alike: Iterable[list[Mergeable]], plan: Plan) -> Iterator[Step]:
    sets = [notes for notes in alike if len(notes) > 1 and not all(note.origins for note in notes)]
    everywhere = merge.count_words(note for notes in sets for note in notes)
    for group in (group for notes in sets for group in find_topics(notes, view.index.choice.model)):
        notes = sorted((note for note in group if not note.origins), key=lambda note: note.path)
        if topic := next((note for note in group if note.origins), None):
            if not (now := next(view.readable([topic.path]), None)) or now.document.version != topic.version:
                continue
            path, data = topic.path, merge.extended_topic(now.document, notes)
        else:
            path, data = merge.new_topic(notes, everywhere)
        if view.ignores(path):
            plan.notices.append(f"nothing was merged into {view.shown(path)}, which .notebookignore lists")
        elif not merge.holds_all(data, group):
            plan.notices.append(
                f"{view.shown(notes[0].path)} and notes like it would not read the same merged; they stay"
            )
        else:
            removals = (Change(note.path, note.version, None) for note in notes)
            yield Step("merge", [Change(path, topic.version if topic else None, data), *removals])


def _add_summaries(view: View, merges: list[Step], llm: Llm, plan: Plan) -> None:
    dropped = 0
    for step in merges:
        topic = step.changes[0]
        try:
            data, lost = summaries.summarised(Document(topic.data or b""), llm)
        except LlmFailed as error:
            plan.notices.append(f"{error}, so topics in {view.notebook.label} were merged without a summary")
            break
        step.changes[0], dropped = topic._replace(data=data), dropped + lost
    if dropped:
        plan.notices.append(f"{dropped} sentences of the LLM were dropped, as their statements do not bear them out")


def _review_steps(view: View, found: Iterable[Found], plan: Plan) -> Iterator[Step]:
    known = {name.removesuffix(".md") for name in names_in(view.notebook.state("review", "dismissed"))}
    waiting = 0
    for item in view.review_files():
        if describe_item(view, item):
            known.add(item.path.removeprefix(REVIEW).removesuffix(".md"))
            waiting += 1
        else:
            yield Step("settle", [Change(item.path, item.document.version, None)])
    for conflict in found:
        if conflict.id not in known:
            if waiting >= MAX_OPEN_CONFLICTS:
                plan.notices.append(f"more conflicts in {view.notebook.label} wait until those in `review` are settled")
                return
            known.add(conflict.id)
            waiting += 1
            change = Change(f"{REVIEW}{conflict.id}.md", None, conflict_file(view, conflict.kind, conflict.sides))
            yield Step("conflict", [change], tuple(dict.fromkeys(path for path, _ in conflict.sides)))


def digest_step(view: View, plan: Plan, done: Iterable[Change]) -> Step | None:
    """The digest as it should be once `done` is on disk."""
    listed = dict(plan.listed)
    for change in done:
        if change.data and (entry := listing(view, Loaded(change.path, Document(change.data), view.now))):
            listed[change.path] = entry
    old = next(view.readable([DIGEST_PATH]), None)
    if not old and listed and view.notebook.bytes_at(DIGEST_PATH) is None and not view.ignores(DIGEST_PATH):
        header = compose({"owner": view.owner, "source": merge.SOURCE, "confirmed": False, "updated": view.now}, "")
        text = with_digest(Document(header.encode()), digest_lines(listed.values()))
        return Step("digest", [Change(DIGEST_PATH, None, text.encode())])
    if not old or old.document.fields.sealed or not (listed or digest_blocks(old.document)):
        return None
    data = old.document.revised(with_digest(old.document, digest_lines(listed.values())))
    return Step("digest", [Change(DIGEST_PATH, old.document.version, data)]) if data != old.document.data else None
