"""Give a project another name, as is needed when its repository has got one."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from notebook_memory.changes import saving
from notebook_memory.notes.fields import PROJECT, folded
from notebook_memory.notes.header import Value, set_fields
from notebook_memory.reading.projects import same_project
from notebook_memory.reading.view import REVIEW, View
from notebook_memory.store.commits import Commit, commit_in_batches
from notebook_memory.store.swaps import Change


@dataclass
class Renamed:
    """What `Memory.rename_project` did.

    Attributes:
        changed: The notes that have the new name.
        run: What `undo` takes to reverse it. None where nothing changed.
        notices: Which notes kept the old name, and why.
    """

    changed: list[str] = field(default_factory=list)
    run: str | None = None
    notices: list[str] = field(default_factory=list)


def rename_project(view: View, old: str, new: str, run_id: str, report: Renamed) -> None:
    """Change the `project` line of a notebook's notes and proposals, and add them to the report."""
    paths = view.paths_with("project", folded(old), patient=True)
    if not paths:
        return
    if not view.writable:
        report.notices.append(f'{view.notebook.label} is read-only for you, so its notes keep the name "{old}"')
        return
    with saving.changing(view):
        changes = _changes(view, paths, old, new)
        commits = [Commit("fix", [one], who=view.caller, at=view.now, why="rename", run=run_id) for one in changes]
        changed = [change.path for applied in commit_in_batches(view.notebook, commits) for change in applied]
        notes = sorted(set(changed).intersection(paths))
        saving.reindex(view, notes)
    report.changed += map(view.shown, notes)
    report.notices += view.told
    if len(changed) < len(commits):
        report.notices.append(f"some notes of {view.notebook.label} changed meanwhile; run this again")
    if changed:
        report.run = run_id


def _changes(view: View, paths: Iterable[str], old: str, new: str) -> list[Change]:
    """A new name states nothing anew. So each note keeps its date, and a proposal goes on naming its note's version."""
    changes = []
    renamed: dict[str | None, str] = {}  # each note's "path@version" afterwards, by the one that it has now
    for loaded in (*view.readable(paths), *view.review_files()):
        path, document, _ = loaded
        if not same_project(document.fields.project, old) or document.fields.project == new:
            continue
        header: dict[str, Value] = {PROJECT: new}
        if path.startswith(REVIEW) and document.fields.replaces in renamed:
            header["replaces"] = renamed[document.fields.replaces]
        with saving.naming(view, path):
            data = document.revised(set_fields(document.text, header))
        change = saving.keeping_date(saving.screen(view, path, data, document), loaded)
        renamed[f"{path}@{change.before}"] = f"{path}@{change.after}"
        changes.append(change)
    return changes
