"""What can be taken back: the nightly passes, and deleted notes."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from notebook_memory.consolidate.reports import ReportedStep, read_report, reported_ids, steps_in
from notebook_memory.consolidate.runs import Report
from notebook_memory.errors import NotFound
from notebook_memory.memory import Memory
from notebook_memory.reading import past
from notebook_memory.reading.view import Loaded, View
from notebook_memory.store.history import History, open_history
from notebook_memory.web.cards import Named, named, title_of, words_of_note
from notebook_memory.web.forms import Form, own_address
from notebook_memory.web.paging import Window
from notebook_memory.web.plain_words import counted
from notebook_memory.web.reach import name_of, views_of
from notebook_memory.web.replies import Done, Page, Redirect

_PASSES = 5
_DELETED = 20
_FIRST_STEPS = 2  # on a pass's card
_FIRST_SOURCES = 4
_STEPS = 20  # on its own page
_MAX_SOURCES = 300
_WORTH_SHOWING = ("merge", "expire", "conflict", "summary", "arrange")  # in this order


class ShownStep(NamedTuple):
    """One thing that a pass did."""

    verb: str
    note: Named | None  # None where it is gone, with its history
    sources: list[Named]  # each with the words that it had then
    more: int  # how many sources are not shown


class Pass(NamedTuple):
    """A pass over one notebook."""

    report: Report
    summary: str
    steps: list[ShownStep]
    has_more: bool
    is_undone: bool
    may_undo: bool


class Gone(NamedTuple):
    """A deleted note."""

    revision: past.Revision
    title: str
    text: str
    writable: bool


def changes(memory: Memory, form: Form) -> Page:
    """Show the passes that changed something, and the deleted notes. `passes` and `deleted` say how many to skip."""
    views = views_of(memory)
    passes, deleted = Window("/changes", form, _PASSES, "passes"), Window("/changes", form, _DELETED, "deleted")
    reports = list(islice(_reports(views), passes.end + 1))
    gone = [_gone(view, step) for view in views for step in past.last_deleted(view, deleted.end + 1)]
    gone.sort(key=lambda one: one.revision.at, reverse=True)
    values = {
        "passes": [_pass(*one, slice(_FIRST_STEPS), _FIRST_SOURCES) for one in reports[passes.start : passes.end]],
        "passes_pager": passes.pager(len(reports), is_total=False),
        "deleted": gone[deleted.start : deleted.end],
        "deleted_pager": deleted.pager(len(gone), is_total=False),
        "days": views[0].settings.deleted_days if views else None,
    }
    return Page("changes", values)


def _reports(views: list[View]) -> Iterator[tuple[View, Report]]:
    """The newest first, and of one run the visitor's own notebook first."""
    runs = [(run, view) for view in views for run in reported_ids(view)]
    for run, view in sorted(runs, key=lambda one: one[0], reverse=True):
        report = read_report(view, run)
        if report.changes:
            yield view, report


def _gone(view: View, step: past.Step) -> Gone:
    assert step.before is not None
    return Gone(step.revision, title_of(step.before), words_of_note(step.before), view.writable)


def one_pass(memory: Memory, form: Form) -> Page:
    """Show all that the pass `run` did in one `notebook`."""
    run = form.get("run", "")
    view = next((view for view in views_of(memory) if name_of(view) == form.get("notebook", "")), None)
    if view is None or run not in reported_ids(view):
        raise NotFound("there is no report of that pass")
    report = read_report(view, run)
    window = Window("/pass", form, _STEPS)
    shown = _pass(view, report, slice(window.start, window.end), _MAX_SOURCES)
    return Page("pass", {"shown": shown, "pager": window.pager(len(_worth_showing(steps_in(report))))})


def _worth_showing(steps: list[ReportedStep]) -> list[ReportedStep]:
    return [step for verb in _WORTH_SHOWING for step in steps if step.verb == verb]


def _pass(view: View, report: Report, part: slice, max_sources: int) -> Pass:
    steps = steps_in(report)
    worth_showing = _worth_showing(steps)
    with open_history(view.notebook) as history:
        shown = [_step(view, history, report.id, step, max_sources) for step in worth_showing[part]]
        is_undone = history.has_undone(report.id)
    return Pass(
        report=report,
        summary=_summary(steps),
        steps=shown,
        has_more=len(shown) < len(worth_showing) or any(step.more for step in shown),
        is_undone=is_undone,
        may_undo=view.writable and not is_undone,
    )


def _summary(steps: list[ReportedStep]) -> str:
    count = Counter(step.verb for step in steps)
    merged = sum(len(step.sources) for step in steps if step.verb == "merge")
    parts = {
        "merge": f"merged {counted(merged, 'note')} into {counted(count['merge'], 'topic')}",
        "expire": f"removed {counted(count['expire'], 'expired note')}",
        "conflict": f"raised {counted(count['conflict'], 'question')} for review",
        "settle": f"cleared {counted(count['settle'], 'settled question')}",
        "summary": f"updated the summary of {counted(count['summary'], 'topic')}",
        "arrange": f"rearranged {counted(count['arrange'], 'topic')}",
        "digest": "updated the overview that agents read",
    }
    return ", ".join(words for verb, words in parts.items() if count[verb]).capitalize() + "."


def _step(view: View, history: History, run: str, step: ReportedStep, max_sources: int) -> ShownStep:
    def as_then(path: str) -> Loaded | None:
        entry = next((entry for entry in history.of(path) if entry.run == run), None)
        then = past.load_version(view, history, entry, entry.after or entry.before) if entry else None
        return None if view.ignores(path) else then or next(view.readable([path]), None)

    subject = None if step.verb == "conflict" else as_then(step.path)
    sources = [
        named(view, loaded)._replace(label=words_of_note(loaded))
        for loaded in map(as_then, step.sources[:max_sources])
        if loaded
    ]
    more = max(len(step.sources) - max_sources, 0)
    note = named(view, subject) if subject else None
    if subject and note and step.verb == "expire":
        note = note._replace(label=words_of_note(subject))
    return ShownStep(step.verb, note, sources, more)


def undo(memory: Memory, form: Form) -> Redirect:
    """Reverse the pass or the action `run`, in its `notebook` alone, and go `back`."""
    undone = memory.undo(form.get("run") or None, notebook=form.get("notebook"))
    parts = [
        f"{counted(len(undone.restored), 'note')} restored" if undone.restored else "",
        f"{counted(len(undone.removed), 'note')} removed" if undone.removed else "",
    ]
    what = " and ".join(filter(None, parts))
    said = f"Undone: {what}." if what else "Undone."
    if undone.skipped and not what:
        said = "Nothing could be undone."
    return Redirect(own_address(form.get("back", ""), "/changes"), Done(said, undone.skipped + undone.notices))
