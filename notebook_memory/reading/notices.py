"""What a caller should know about a notebook's files and index. Gathering it changes nothing, so every caller hears."""

import os
from functools import partial
from typing import NamedTuple

from notebook_memory.index.snapshot import Part, Snapshot
from notebook_memory.reading.contextual import backlog_notice
from notebook_memory.reading.projects import notes_holding
from notebook_memory.reading.view import View
from notebook_memory.reading.visibility import visible_notes, withheld
from notebook_memory.store.paths import STATE, UNFINISHED

_MAX_PROBLEMS = 10


class _InPart(NamedTuple):
    withheld: int  # notes
    problems: list[str]  # in the other notes


def notices_of(view: View, snapshot: Snapshot) -> list[str]:
    """All notices about the view's notebook: the standing ones, and those that this call has gathered."""
    label = view.notebook.label
    problems = [f"{view.shown(path)}: skipped: {why}" for path, why in view.index.skipped]
    hidden = 0
    for part in snapshot.parts:
        found = part.derived(("problems", view.sight), partial(_in_part, view, part))
        problems += found.problems
        hidden += found.withheld

    notices = [*view.settings_notices, *view.watcher_notices(), *view.index.choice.notices, *view.told]
    notices += problems[:_MAX_PROBLEMS]
    if os.path.exists(f"{view.notebook.root}/{STATE}/{UNFINISHED}"):
        notices.append(f"a forget in {label} was cut short, and its note edited since; forget it again")
    if len(problems) > _MAX_PROBLEMS:
        notices.append(f"{len(problems) - _MAX_PROBLEMS} more problems in {label}; `doctor` lists them")
    if hidden:
        notices.append(withheld_notice(view, hidden))
    return notices + backlog_notice(view, snapshot)


def sealed_notice(view: View, snapshot: Snapshot) -> list[str]:
    """For a search that has no sure answer: say so if the answer could be in notes whose text it cannot read."""
    count = sum(int((part.marked("flag", ("sealed",)) & visible_notes(view, part)).sum()) for part in snapshot.parts)
    notes = counted(count, "sealed note")
    return [f"the text of {notes} in {view.notebook.label} cannot be searched; `list` shows them"] if count else []


def other_projects_notice(view: View, snapshot: Snapshot) -> list[str]:
    """The same for a folder of somebody's own, in which a `project` property may mean something else."""
    if not view.project or not view.notebook.is_added:
        return []
    count = sum(int((visible_notes(view, part) & ~notes_holding(view, part)).sum()) for part in snapshot.parts)
    if not count:
        return []
    how = '--all-projects, project=None or, in a tool, project "*"'
    return [f"{counted(count)} in {view.notebook.label} with another project went unsearched; {how} includes all"]


def withheld_notice(view: View, count: int) -> str:
    """Says how many notes were withheld, and nothing about them."""
    return f"{counted(count)} in {view.notebook.label} withheld for naming another owner; see `doctor --all-owners`"


def counted(count: int, noun: str = "note") -> str:
    """Return such as "1 note" or "2 notes"."""
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def _in_part(view: View, part: Part) -> _InPart:
    hidden = withheld(view, part)
    problems = []
    for problem in part.segment.facet("problem"):
        shown = (note for note in part.having("problem", problem) if not hidden[note])
        problems += [view.shown(part.segment.paths[note]) + problem for note in shown]
    return _InPart(int(hidden.sum()), problems)
