"""Find what is wrong with notes and the mount, and mend what is safe to mend."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from notebook_memory.access import folder_for, may_see
from notebook_memory.changes.saving import changing, reindex
from notebook_memory.consolidate.runs import new_run_id
from notebook_memory.errors import NotebookError, NotFound, StorageError
from notebook_memory.notes.conflicts import original_of, split_conflict
from notebook_memory.notes.diffs import unified_diff
from notebook_memory.notes.fields import UNKNOWN_SOURCE, same_key
from notebook_memory.notes.header import Value, set_fields
from notebook_memory.notes.links import link_key
from notebook_memory.reading.healing import healing
from notebook_memory.reading.links import Graph
from notebook_memory.reading.mount import Mount
from notebook_memory.reading.notices import withheld_notice
from notebook_memory.reading.view import Loaded, View, parse
from notebook_memory.store.commits import Commit, commit_in_batches
from notebook_memory.store.files import storage_errors
from notebook_memory.store.history import open_history
from notebook_memory.store.scan import scan
from notebook_memory.store.swaps import Change, can_rename
from notebook_memory.upkeep.status import mount_limits


@dataclass(frozen=True)
class Finding:
    path: str
    line: int
    level: str  # error or warning
    message: str  # the problem; what to do

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


@dataclass
class Checkup:
    findings: list[Finding] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    diff: str = ""
    run: str | None = None  # `undo` takes it

    @property
    def errors(self) -> int:
        return sum(finding.level == "error" for finding in self.findings)


def _missing_fields(view: View, loaded: Loaded) -> dict[str, Value]:
    """What the note already counts as having. In a guest's folder, notes need no header."""
    document = loaded.document
    given = {field.name for field in document.header.fields}
    if view.role == "guest" or document.problems or split_conflict(document.text):
        return {}
    implied: dict[str, Value] = {
        "owner": view.owner,
        "source": UNKNOWN_SOURCE,
        "confirmed": False,
        "updated": loaded.file_time,
    }
    return {name: value for name, value in implied.items() if name not in given}


def _note_findings(view: View, loaded: Loaded, graph: Graph, keys: dict[str, str]) -> Iterator[tuple[int, str, str]]:
    path, document, _ = loaded
    lines = {field.name: field.start + 1 for field in document.header.fields}
    yield from ((line, "error", message) for line, message in document.problems)
    if view.role == "owner" and not view.ownerless and not may_see(document.fields.owners, view.owner, view.owner):
        yield (
            lines["owner"],
            "error",
            f'it names another owner, so it is withheld; write "owner: {view.owner}", or move it',
        )
    if missing := _missing_fields(view, loaded):
        yield 1, "warning", f"the header lacks {', '.join(missing)}; `doctor --fix` writes what it counts as now"
    if key := document.fields.key:
        first = keys.setdefault(f"{document.fields.owners[:1] if view.ownerless else ''}{same_key(key)}", path)
        if first != path:
            yield lines["key"], "error", f'{view.shown(first)} has the key "{key}" too; delete the outdated one'
    if original := original_of(path):
        yield 1, "error", f"it is a sync tool's conflict copy of {view.shown(original)}; merge the two and delete it"
    if split_conflict(document.text):
        line = next(number for number, text in enumerate(document.lines, 1) if text.startswith("<<<<<<< "))
        yield line, "error", "it holds git's conflict markers; keep one side and remove the markers"
    for link in document.links:
        if link_key(link, path) and not graph.target(view, path, link):
            yield link.line, "warning", f'the link to "{link.target}" leads to no note; fix it, or write that note'


def _mount_findings(view: View) -> Iterator[tuple[str, str]]:
    if view.writable and view.notebook.identity() and os.access(view.notebook.root, os.W_OK):
        try:
            with changing(view), storage_errors(view.notebook.label):
                can_rename(view.notebook)
        except StorageError as error:
            yield "error", str(error)
    yield from (("warning", limit) for limit in (*mount_limits(view), *view.notices, *view.index.choice.notices))
    with open_history(view.notebook) as history:
        yield from (("error", problem) for problem in history.problems())
    name = view.notebook.prefix.rstrip("/")
    if name and view.role != "shared" and folder_for(view.owner) != name and "~" not in name:
        yield "error", f'no owner has this folder, as "{view.owner}" maps to {folder_for(view.owner)}; rename it'


def _examine(view: View, beside: Sequence[View], checkup: Checkup, run_id: str | None) -> None:
    """With a run id, also fix. `beside` are the other notebooks that links may lead to."""
    fixes = []
    files, skipped = scan(view.notebook)
    found = [Finding(view.shown(path), 1, "error", f"skipped: {why}") for path, why in skipped]
    graph, hidden = healing([view, *beside], lambda: Graph([view, *beside])), 0
    keys: dict[str, str] = {}
    for path in sorted(files):
        try:
            loaded = view.load(path)
            if run_id and view.writable and (missing := _missing_fields(view, loaded)):
                old = loaded.document
                fixes.append(Change(path, old.version, data := old.revised(set_fields(old.text, missing))))
                loaded = loaded._replace(document=parse(data))
                checkup.diff += unified_diff(old.text, loaded.document.text, view.shown(path), view.shown(path))
        except NotFound:
            hidden += 1
        except NotebookError as error:
            found.append(Finding(view.shown(path), 1, "error", str(error).removeprefix(f"{view.shown(path)}: ")))
        else:
            found += (Finding(view.shown(path), *one) for one in _note_findings(view, loaded, graph, keys))
    found += (Finding(view.notebook.label, 1, level, message) for level, message in _mount_findings(view))
    found += [Finding(view.notebook.label, 1, "warning", withheld_notice(view, hidden))] * bool(hidden)
    checkup.findings += found
    if fixes:
        with changing(view):
            commits = [Commit("fix", [fix], view.caller, view.now, "doctor", run_id) for fix in fixes]
            fixed = [change.path for done in commit_in_batches(view.notebook, commits) for change in done]
            reindex(view, fixed)
        checkup.fixed += map(view.shown, fixed)
        checkup.run = run_id


def check_up(mount: Mount, caller: str | None, fix: bool) -> Checkup:
    checkup, run_id = Checkup(), new_run_id(mount.clock()) if fix else None
    names = mount.names(caller)
    for name in names:
        try:
            view = mount.view(caller, name)
            beside = [mount.view(caller, other) for other in view.settings.shared if other != name and other in names]
            _examine(view, beside, checkup, run_id)
        except NotebookError as error:
            checkup.findings.append(Finding(name or mount.root, 1, "error", str(error)))
    return checkup
