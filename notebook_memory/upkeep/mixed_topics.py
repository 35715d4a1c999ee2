"""Find the topics in which a merge has cost a statement its subject, and work out how to mend each.

A pass makes no such merge, but drives hold them from releases that merged notes wherever they were.
"""

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from notebook_memory.consolidate.stale import needs_its_layout
from notebook_memory.notes.alignment import pieces_of
from notebook_memory.notes.document import Document
from notebook_memory.notes.statements import place_of
from notebook_memory.reading.lineage import Form, Lineage, with_ancestors
from notebook_memory.reading.timeline import Handover, Timeline
from notebook_memory.reading.view import View
from notebook_memory.store.history import open_history
from notebook_memory.store.records import Entry

_VERBS_OF_A_PASS = ("merge", "summary", "arrange")  # those that change a topic


class MixedTopic(NamedTuple):
    """A topic that holds statements which belong elsewhere."""

    path: str
    line: int  # of the first of them
    message: str  # which notes they are from, and how to bring those back


def is_unchecked_topic(document: Document) -> bool:
    """Tell whether a note is a topic that nobody has approved with `merge: true`."""
    return bool(document.fields.merged_from) and not document.asks_to_merge


def mixed_topics(view: View, paths: Sequence[str]) -> list[MixedTopic]:
    """Return those of the topics at these paths that took in a note of another subject, and still hold its text."""
    if not paths:
        return []
    with open_history(view.notebook) as history:
        timeline = Timeline(view, history)
        examined = (_examine(timeline, loaded.path, loaded.document) for loaded in view.readable(paths))
        return [topic for topic in examined if topic]


def _examine(timeline: Timeline, path: str, topic: Document) -> MixedTopic | None:
    family = timeline.family(path)
    handovers = (handover for member in family for handover in timeline.handovers_from(member))
    harmful = {handover for handover in handovers if _lost_its_subject(timeline, handover)}
    if not harmful:
        return None

    forms = Lineage(timeline, family).forms_at(path, topic.version)
    merges_by_line = {piece.line: _merges_behind(form) for piece, form in zip(pieces_of(topic), forms, strict=False)}
    lines = [line for line, merges in merges_by_line.items() if merges & harmful]
    if not lines:
        return None
    # A line may stand for several notes. All of them must come back before it can go.
    behind = {merge for line in lines for merge in merges_by_line[line]}
    to_mend = behind & harmful
    names = ", ".join(sorted({timeline.view.shown(merge.departure.path) for merge in to_mend}))
    remedy = _by_undoing(timeline, path, to_mend) or _by_restoring(timeline, behind, lines)
    message = (
        f"a merge took in {names}, whose path or layout said what the text is about; {remedy}; "
        'or, if it reads rightly as it is, add "merge: true" to its header'
    )
    return MixedTopic(path, lines[0], message)


def _lost_its_subject(timeline: Timeline, handover: Handover) -> bool:
    """Whether it merged a note into a topic of another place, or took a note apart that must stay whole."""
    departure, arrival, via = handover
    if via != "merge":
        return False
    note = timeline.document(departure.path, departure.before)
    topic = timeline.document(arrival.path, arrival.after)
    if note is None or topic is None:
        return False
    homes = timeline.view.homes.named
    is_elsewhere = place_of(departure.path, note, homes) != place_of(arrival.path, topic, homes)
    return is_elsewhere or needs_its_layout(departure.path, note)


def _merges_behind(form: Form) -> set[Handover]:
    handovers = (parent.handover for ancestor in with_ancestors([form]) for parent in ancestor.parents)
    return {handover for handover in handovers if handover and handover.via == "merge"}


# Remedies


def _by_undoing(timeline: Timeline, path: str, merges: set[Handover]) -> str | None:
    """Name the commits to undo, newest first, or return None if `undo` would skip one of them.

    A commit's id reverses that merge alone, where its run's would reverse the whole night's work in every notebook.
    """
    waiting = {merge.arrival.commit for merge in merges}
    commands = []
    for entry in _steps_back(timeline.entries(path)):
        if not _can_be_undone(timeline, entry):
            return None
        commands.append(_command("undo", entry.commit))
        waiting.discard(entry.commit)
        if not waiting:
            return f"to bring back what was there, run {', then '.join(commands)}"
    return None


def _steps_back(entries: list[Entry]) -> Iterator[Entry]:
    """The entries that led to a path's present version, newest first, less any that were taken back."""
    version = entries[-1].after
    for entry in reversed(entries):
        if version and entry.after == version and entry.verb not in ("undo", "restore"):
            yield entry
            version = entry.before


def _can_be_undone(timeline: Timeline, entry: Entry) -> bool:
    """A pass made it, history has all that it replaced, and no other note has had one of those paths since."""
    if entry.verb not in _VERBS_OF_A_PASS:
        return False
    in_commit = timeline.history.in_commit(entry.commit)
    is_kept = all(timeline.document(one.path, one.before) for one in in_commit if one.before)
    return is_kept and all(_is_last(timeline, one) for one in in_commit if one.after is None)


def _is_last(timeline: Timeline, departure: Entry) -> bool:
    return timeline.entries(departure.path)[-1].commit == departure.commit


def _by_restoring(timeline: Timeline, merges: set[Handover], lines: list[int]) -> str:
    steps = []
    for departure in sorted((merge.departure for merge in merges), key=lambda entry: (entry.path, entry.seq)):
        shown = timeline.view.shown(departure.path)
        if _is_last(timeline, departure):
            steps.append(f"run {_command('restore', shown)}")
        elif not _came_back(timeline, departure):  # restoring it would overwrite the note that has its path
            steps.append(f"copy what {_command('read', shown, '--version', departure.before or '')} shows to that path")
    where = f"line {lines[0]}" if len(lines) == 1 else f"lines {', '.join(map(str, lines))}"
    steps.append(f"remove what starts on {where} here, carrying over any words that were edited")
    return f"`undo` cannot mend it, so {', then '.join(steps)}"


def _came_back(timeline: Timeline, departure: Entry) -> bool:
    later = [entry for entry in timeline.entries(departure.path) if entry.seq > departure.seq]
    return departure.path in timeline.present and any(entry.after == departure.before for entry in later)


def _command(*arguments: str) -> str:
    return f"`notebook-memory {shlex.join(arguments)}`"
