"""Find what is wrong with notes and the mount, and mend what is safe to mend."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from notebook_memory.access import folder_for, may_see
from notebook_memory.changes.saving import changing, reindex
from notebook_memory.consolidate.runs import new_run_id
from notebook_memory.errors import NotebookError, NotFound, StorageError
from notebook_memory.notes.conflicts import original_of
from notebook_memory.notes.diffs import unified_diff
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import UNKNOWN_SOURCE, Slot, slot_of
from notebook_memory.notes.header import Value, set_fields
from notebook_memory.notes.links import keys_for, link_key
from notebook_memory.reading.copies import likely_original
from notebook_memory.reading.healing import healing
from notebook_memory.reading.links import Graph
from notebook_memory.reading.mount import Mount
from notebook_memory.reading.notices import withheld_notice
from notebook_memory.reading.view import Loaded, View, parse
from notebook_memory.store.commits import Commit, commit_in_batches
from notebook_memory.store.files import storage_errors
from notebook_memory.store.history import open_history
from notebook_memory.store.scan import census, scan
from notebook_memory.store.swaps import Change, can_rename
from notebook_memory.upkeep.mixed_topics import is_unchecked_topic, mixed_topics
from notebook_memory.upkeep.status import mount_limits


@dataclass(frozen=True)
class Finding:
    """One thing that `doctor` found wrong. As a string it reads "path:line: message".

    Attributes:
        path: The note or, for a problem with a whole notebook or its mount, the notebook.
        line: Where in the note it is, counting from 1. It is 1 where no single line is at fault.
        level: "error" or "warning".
        message: The problem, and what to do about it.
    """

    path: str
    line: int
    level: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


@dataclass
class Checkup:
    """What `doctor` found in the caller's notebooks, and what it mended.

    Attributes:
        findings: What is wrong, notebook by notebook. What was mended is not among them.
        fixed: With `fix`: the paths of the notes whose missing header fields were written.
        diff: With `fix`: those changes, as a unified diff.
        run: The id that `undo` takes to reverse them, or None if there was nothing to fix.
    """

    findings: list[Finding] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    diff: str = ""
    run: str | None = None

    @property
    def errors(self) -> int:
        """How many of the findings are errors rather than warnings."""
        return len([finding for finding in self.findings if finding.level == "error"])


def _error(path: str, message: str, *, line: int = 1) -> Finding:
    return Finding(path=path, line=line, level="error", message=message)


def _warning(path: str, message: str, *, line: int = 1) -> Finding:
    return Finding(path=path, line=line, level="warning", message=message)


def check_up(mount: Mount, caller: str | None, fix: bool) -> Checkup:
    """Examine the caller's notebooks and, with `fix`, complete their headers. One that fails becomes a finding."""
    checkup = Checkup()
    run_id = new_run_id(mount.clock()) if fix else None
    names = mount.names(caller)
    added = mount.added_views(caller)
    checkup.findings += [_warning(mount.root, notice) for notice in added.notices]
    for name in names:
        try:
            view = mount.view(caller, name)
            beside = [mount.view(caller, other) for other in view.settings.shared if other != name and other in names]
            beside += [other for other in added.views if other.notebook.root != view.notebook.root]
            _examine(view, beside, checkup, run_id)
        except NotebookError as error:
            checkup.findings.append(_error(name or mount.root, str(error)))
    return checkup


def _examine(view: View, beside: Sequence[View], checkup: Checkup, run_id: str | None) -> None:
    """With a run id, also fix. `beside` are the other notebooks that links may lead to."""
    files, skipped = scan(view.notebook)
    findings = [_error(view.shown(path), f"skipped: {why}") for path, why in skipped]
    linkable = [view, *beside]
    checker = _NoteChecker(view, healing(linkable, lambda: Graph(linkable)))
    fixes: list[Change] = []
    topics = []
    withheld = 0
    for path in sorted(files):
        try:
            loaded = view.load(path)
            if run_id and view.writable:
                loaded = _plan_fix(view, loaded, fixes, checkup)
        except NotFound:
            withheld += 1
        except NotebookError as error:
            shown = view.shown(path)
            findings.append(_error(shown, str(error).removeprefix(f"{shown}: ")))
        else:
            findings.extend(checker.findings(loaded))
            if is_unchecked_topic(loaded.document):
                topics.append(path)

    findings.extend(_notebook_findings(view))
    if withheld:
        findings.append(_warning(view.notebook.label, withheld_notice(view, withheld)))
    checkup.findings += findings
    if fixes:
        checkup.fixed += _commit_fixes(view, fixes, run_id)
        checkup.run = run_id
    # After the fixes, since one to a topic changes how that topic can be mended.
    for topic in mixed_topics(view, topics):
        checkup.findings.append(_warning(view.shown(topic.path), topic.message, line=topic.line))


# Fixes


def _missing_fields(view: View, loaded: Loaded) -> dict[str, Value]:
    """The fields that a header lacks, with what the note already counts as having.

    The notes of a guest and of an added folder need no header.
    """
    document = loaded.document
    if view.role == "guest" or not view.wants_upkeep or document.problems:
        return {}
    given = {field.name for field in document.header.fields}
    implied: dict[str, Value] = {
        "owner": view.owner,
        "source": UNKNOWN_SOURCE,
        "confirmed": False,
        "updated": loaded.fallback_time,
    }
    return {name: value for name, value in implied.items() if name not in given}


def _plan_fix(view: View, loaded: Loaded, fixes: list[Change], checkup: Checkup) -> Loaded:
    """If the note needs a fix, add it to `fixes` and to the checkup's diff. Return the note as it will then be."""
    missing = _missing_fields(view, loaded)
    if not missing:
        return loaded
    old = loaded.document
    data = old.revised(set_fields(old.text, missing))
    fixes.append(Change(loaded.path, before=old.version, data=data))
    new = parse(data)
    shown = view.shown(loaded.path)
    checkup.diff += unified_diff(old.text, new.text, old_name=shown, new_name=shown)
    return loaded._replace(document=new)


def _commit_fixes(view: View, fixes: list[Change], run_id: str | None) -> list[str]:
    """Return the shown paths of the notes that were fixed, which leaves out any that changed meanwhile."""
    with changing(view, may_create=False):
        commits = [Commit("fix", [fix], who=view.caller, at=view.now, why="doctor", run=run_id) for fix in fixes]
        fixed: list[str] = []
        for applied in commit_in_batches(view.notebook, commits):
            fixed.extend(change.path for change in applied)
        reindex(view, fixed)
    return [view.shown(path) for path in fixed]


# Findings in one note


class _NoteChecker:
    """Checks the notes of one notebook in turn, and remembers their keys so as to find one that is used twice."""

    def __init__(self, view: View, graph: Graph) -> None:
        self._view = view
        self._graph = graph
        self._first_with_key: dict[tuple[tuple[str, ...], Slot], str] = {}  # owners and slot -> path

    @cached_property
    def _unindexed(self) -> set[str]:
        """The keys of links to notes that are there, but that the graph lacks."""
        notebook = self._view.notebook
        return {key for path in census(notebook).notes - scan(notebook).files.keys() for key in keys_for(path)}

    def findings(self, loaded: Loaded) -> Iterator[Finding]:
        """Yield all that is wrong with one note."""
        shown = self._view.shown(loaded.path)
        for line, message in loaded.document.remarks:
            yield _error(shown, message, line=line)
        yield from self._header_findings(loaded, shown)
        yield from self._repeated_key(loaded, shown)
        yield from self._conflict_copy(loaded, shown)
        yield from self._dead_links(loaded, shown)

    def _header_findings(self, loaded: Loaded, shown: str) -> Iterator[Finding]:
        view = self._view
        has_one_owner = view.role == "owner" and not view.ownerless and not view.is_a_groups
        if has_one_owner and not may_see(loaded.document.fields.owners, view.owner, view.owner):
            message = f'it names another owner, so it is withheld; write "owner: {view.owner}", or move it'
            yield _error(shown, message, line=_line_of_field(loaded.document, "owner"))
        missing = _missing_fields(view, loaded)
        if missing:
            names = ", ".join(missing)
            yield _warning(shown, f"the header lacks {names}; `doctor --fix` writes what it counts as now")

    def _repeated_key(self, loaded: Loaded, shown: str) -> Iterator[Finding]:
        fields = loaded.document.fields
        slot = slot_of(fields)
        if slot is None:
            return
        owners = fields.owners[:1] if self._view.ownerless else ()  # there, each owner has keys of their own
        first = self._first_with_key.setdefault((owners, slot), loaded.path)
        if first != loaded.path:
            message = f'{self._view.shown(first)} has the key "{fields.key}" too; delete the outdated one'
            yield _error(shown, message, line=_line_of_field(loaded.document, "key"))

    def _conflict_copy(self, loaded: Loaded, shown: str) -> Iterator[Finding]:
        original = original_of(loaded.path)
        if original:
            message = f"it is a sync tool's conflict copy of {self._view.shown(original)}; merge the two and delete it"
            yield _error(shown, message)
        elif original := likely_original(self._view, loaded):
            message = f"it looks like a sync tool's copy of {self._view.shown(original)}; merge the two, or rename it"
            yield _warning(shown, message)

    def _dead_links(self, loaded: Loaded, shown: str) -> Iterator[Finding]:
        for link in loaded.document.links:
            key = link_key(link, loaded.path)
            if key and key not in self._unindexed and not self._graph.target(self._view, loaded.path, link):
                message = f'the link to "{link.target}" leads to no note; fix it, or write that note'
                yield _warning(shown, message, line=link.line)


def _line_of_field(document: Document, name: str) -> int:
    """The line of a field that the header has, counting from 1. Of several with that name, the last."""
    lines = {field.name: field.start + 1 for field in document.header.fields}
    return lines[name]


# Findings in a notebook as a whole


def _notebook_findings(view: View) -> Iterator[Finding]:
    label = view.notebook.label
    may_write = view.writable and view.wants_upkeep
    try_writing = may_write and view.notebook.identity() and os.access(view.notebook.root, os.W_OK)
    if try_writing:
        try:
            with changing(view, may_create=False), storage_errors(label):
                can_rename(view.notebook)  # it keeps the answer, which `mount_limits` then reports
        except StorageError as error:
            yield _error(label, str(error))
    for notice in (*mount_limits(view), *view.notices, *view.index.choice.notices):
        yield _warning(label, notice)
    with open_history(view.notebook) as history:
        for problem in history.problems():
            yield _error(label, problem)
    if _is_in_wrong_folder(view):
        yield _error(label, f'no owner has this folder, as "{view.owner}" maps to {folder_for(view.owner)}; rename it')


def _is_in_wrong_folder(view: View) -> bool:
    """Whether it is an owner's notebook on a drive, in another folder than the one that its owner is sent to."""
    name = view.notebook.prefix.rstrip("/")
    if not view.notebook.drive or view.role == "shared":
        return False
    # A name with "~" ends in a hash of its owner, who cannot be told from the name alone.
    return folder_for(view.owner) != name and "~" not in name
