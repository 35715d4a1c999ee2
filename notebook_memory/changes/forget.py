"""Forget: remove every trace of notes or statements, in one step that a crash cannot leave half done.

1. Lock: a forget holds the notebook's lock, as a write does. A dry run needs none.
2. List: an `Inventory` has every path of the notebook, with its file and its versions in history. Its `Sieve`
   searches their plain text, so that the next steps parse only the paths that can be involved.
3. Trace: a function of `traces.py` finds the notes, versions and statements that the request names, and `fates.py`
   follows those through edits, moves and merges. Text that is merely equal is never covered.
4. Plan: an `Erasure` takes each of those in turn. `scrub.py` cleans its file and each of its versions, a name that
   was made from forgotten text is replaced, and `references.py` mends what pointed at it. Nothing is written yet.
5. Erase: `store/rewrites.py` replaces the files and their history through one pending record. That begins a new
   epoch, so every cache and pack from before is dropped, but for what `index/salvage.py` has copied of the notes that
   stay. A dry run leaves this step out.
6. Report: `Forgotten` says what went, and `leftovers.py` where the text may be left out of reach.

`_forget` takes these steps. Unlike a write, it makes no commit, since that would keep what it removes.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from notebook_memory.access import same_name
from notebook_memory.changes import saving
from notebook_memory.changes.editing import statement_at
from notebook_memory.changes.erasure import Erasure
from notebook_memory.changes.fates import Fates
from notebook_memory.changes.inventory import Inventory
from notebook_memory.changes.staying import Tracer, staying, staying_whole
from notebook_memory.changes.traces import Traces, by_key, by_line, by_path, by_source, everything, written_for
from notebook_memory.errors import InvalidInput
from notebook_memory.reading.filters import Filters
from notebook_memory.reading.listing import list_notes
from notebook_memory.reading.lookup import holders
from notebook_memory.reading.mount import Mount
from notebook_memory.reading.projects import same_project
from notebook_memory.reading.view import View
from notebook_memory.results import Note
from notebook_memory.store.config import NOTEBOOK_FILE, in_git
from notebook_memory.store.history import History, open_history
from notebook_memory.store.paths import STATE, is_hidden


class Others(NamedTuple):
    """The caller's notebooks that a forget does not name, and so does not change."""

    shared: list[View]  # on the same drive
    apart: list[View]  # in other folders
    unchecked: list[str]  # a sentence for each added folder that cannot be read


@dataclass(frozen=True)
class Quote:
    """A statement that a forget would take.

    Attributes:
        path: The note that has it, or had it.
        line: Its line there, or None if only history has it.
        text: What it says.
        left: What takes its place where only an edit is taken back, and else None.
    """

    path: str
    line: int | None
    text: str
    left: str | None


@dataclass
class Forgotten:
    """What a forget removed or, after a dry run, what it would remove.

    Attributes:
        dry_run: Whether everything was left as it was.
        removed: The notes that went whole.
        changed: The notes that lost statements, or a mention of a forgotten note, by the paths that they had.
        renamed: The new path for each old one whose name was made from forgotten text.
        statements: How many statements the removed and changed notes lost.
        versions: How many versions were dropped from history, or rewritten there.
        review_items: How many items in review were dropped or cleaned.
        out_of_reach: Where the text may still be, such as in backups or git history, and what to do about it.
        quotes: After a dry run, each statement that would go, with its earlier wordings. A real forget quotes nothing.
        resembling: The "path:line" of each statement that is like a forgotten one, and stays since it is another.
    """

    dry_run: bool
    removed: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    statements: int = 0
    versions: int = 0
    review_items: int = 0
    out_of_reach: list[str] = field(default_factory=list)
    quotes: list[Quote] = field(default_factory=list)
    resembling: list[str] = field(default_factory=list)


def others_beside(view: View, mount: Mount) -> Others:
    """Find where else the caller's memory could hold what is forgotten in this notebook."""
    added = mount.added_views(view.caller)
    has_few = bool(view.caller) or not mount.is_drive  # an operator has all of a drive
    readable = mount.views(view.caller) if has_few else added.views
    others = [other for other in readable if other.notebook.root != view.notebook.root]
    apart = [one for one in others if one.notebook.is_added or (view.notebook.is_added and one.role != "shared")]
    unchecked = [f"not checked, since {notice}" for notice in added.notices]
    return Others([one for one in others if one not in apart], apart, unchecked)


# The requests


def forget_path(view: View, path: str, *, line: int | None, expect: str | None, dry_run: bool) -> Forgotten:
    """Forget a note, or the statement on one of its lines."""

    def trace(inventory: Inventory, traces: Traces) -> None:
        if line is not None:
            loaded = saving.expecting(view, path, expect)
            block = statement_at(view, loaded, line)
            by_line(inventory, path, document=loaded.document, block=block, traces=traces)
            return
        # Without `expect` the note need not be there, since history may be all that is left of it.
        if expect is not None:
            saving.expecting(view, path, expect)
        by_path(inventory, path, traces)

    return _forget(view, trace, dry_run=dry_run)


def forget_key(view: View, key: str, applies_to: str | None, *, others: Others, dry_run: bool) -> Forgotten:
    """Forget every value that a key has had, for one scope or for all. In a project it is that project's alone."""
    project = None if view.is_projects_own else view.project
    report = _forget(view, partial(by_key, key, applies_to, project), dry_run=dry_run)
    for path, document, _ in holders(view, key) if project else ():
        held = document.fields.project
        if not same_project(held, project):
            whose = f'the project "{held}"' if held else "every project"
            report.out_of_reach.append(
                f"{view.shown(path)} has this key for {whose}; to forget that too, name its path"
            )
    report.out_of_reach += staying(others.apart, partial(by_key, key, applies_to, None)) + others.unchecked
    return report


def forget_source(view: View, source: str, *, others: Others, dry_run: bool) -> Forgotten:
    """Forget all that came from a source. What the caller's other notebooks have of it is only pointed out."""
    trace = partial(by_source, source)
    report = _forget(view, trace, dry_run=dry_run)
    report.out_of_reach += staying(others.apart, trace) + others.unchecked
    if view.caller:
        report.out_of_reach += _left_in_shared(others.shared, lambda note: _cites(note, source))
    return report


def forget_everything(view: View, *, others: Others, dry_run: bool) -> Forgotten:
    """Forget a whole notebook. What the caller wrote in their other notebooks is only pointed out."""
    if view.project:
        raise InvalidInput(
            f'this would forget the whole notebook, and not only the project "{view.project}"; '
            "if you mean that, pass --all-projects, or call it on memory.in_project(None)"
        )
    report = _forget(view, everything, dry_run=dry_run)
    report.out_of_reach[:0] = _what_names_the_owner(view)
    report.out_of_reach += staying_whole(others.apart) + others.unchecked
    if caller := view.caller:
        shared = others.shared + [one for one in others.apart if one.notebook.is_added and one.writable]
        report.out_of_reach += _left_in_shared(shared, lambda note: same_name(note.author or note.owner, caller))
    if not dry_run:
        report.out_of_reach += _other_files(view)
    return report


def _forget(view: View, trace: Tracer, *, dry_run: bool) -> Forgotten:
    saving.check_writable(view)
    with nullcontext() if dry_run else saving.changing(view):
        with open_history(view.notebook) as history:
            inventory = Inventory(view, history)
            traces = Traces()
            trace(inventory, traces)
            erasure = Erasure(inventory, traces)
            inventory.out_of_reach += _ended_chats(view, history, erasure.barred_chats)
            inventory.out_of_reach += _inherited_fields(inventory, traces.fates)
        if not dry_run:
            erasure.carry_out()
    return _report(inventory, erasure, dry_run=dry_run)


# The report


def _inherited_fields(inventory: Inventory, fates: Fates) -> Iterator[str]:
    """A key's note keeps its own fields from value to value, so some may have come with a forgotten one."""
    for path in sorted(written_for(inventory, fates)) if fates.source else ():
        now = inventory.current(path)
        if now is None or not now.fields.key or not now.own_values or fates.is_from_source(now.fields.source):
            continue
        versions = (step.document for step in inventory.steps(path) if step.document)
        earlier = [one.own_values for one in versions if fates.is_from_source(one.fields.source)]
        names = [name for name, value in now.own_values.items() if any(one.get(name, ...) == value for one in earlier)]
        if names:
            shown = inventory.view.shown(path)
            yield f"{shown} has the same {' and '.join(names)} as when this source gave its value; edit its header"


def _ended_chats(view: View, history: History, sources: list[str]) -> list[str]:
    """A chat that is still being stored must not stop unseen."""
    stored = (source for source in sources if any(view.readable(history.paths_written_for("ingest", f"{source}#"))))
    return [
        f"the turns of {source} stay, and `ingest` takes no new ones, since any could repeat this; "
        "forget that source too, or go on under another"
        for source in stored
    ]


def _report(inventory: Inventory, erasure: Erasure, *, dry_run: bool) -> Forgotten:
    view = inventory.view
    return Forgotten(
        dry_run=dry_run,
        removed=[view.shown(loss.path) for loss in erasure.losses if loss.is_removed],
        changed=[view.shown(loss.path) for loss in erasure.losses if not loss.is_removed],
        renamed={view.shown(old): view.shown(new) for old, new in erasure.renamed.items()},
        statements=sum(loss.statements for loss in erasure.losses),
        versions=erasure.versions,
        review_items=erasure.review_items,
        out_of_reach=[
            *dict.fromkeys(inventory.out_of_reach + erasure.leftovers.out_of_reach),
            *_copies_elsewhere(view),
        ],
        quotes=_quotes(view, erasure) if dry_run else [],
        resembling=erasure.leftovers.resembling_now if dry_run else erasure.leftovers.resembling,
    )


def _quotes(view: View, erasure: Erasure) -> list[Quote]:
    """What is in the notes comes first. Of what is only in history, each wording comes once."""
    present = [lost for lost in erasure.lost if lost.is_present]
    quotes = [Quote(view.shown(path), line=block.line, text=block.text, left=left) for path, block, _, left in present]
    quoted = {quote.text for quote in quotes}
    for path, block, _, left in erasure.lost:
        if block.text not in quoted:
            quotes.append(Quote(view.shown(path), line=None, text=block.text, left=left))
            quoted.add(block.text)
    return quotes


def _copies_elsewhere(view: View) -> list[str]:
    """What no forget can reach."""
    if in_git(view.notebook.root):
        git = "git history, which keeps what was committed; rewrite it with git filter-repo"
    else:
        git = "git history, if these notes were ever committed elsewhere"
    backups = "snapshots and backups of the drive; another machine's cache, until it is next used"
    return [git, backups, *_notebooks_around(view)]


def _notebooks_around(view: View) -> list[str]:
    """A notebook that has an added folder inside it may have recorded that folder's notes as its own."""
    if not view.notebook.is_added:
        return []
    root = Path(view.notebook.root)
    around = [
        folder
        for folder in root.parents
        if os.path.isdir(folder / STATE / "history") and not any(map(is_hidden, root.relative_to(folder).parts))
    ]
    return [f"the history of {folder}, which is around it; open that by itself, and forget there" for folder in around]


def _left_in_shared(views: Sequence[View], is_covered: Callable[[Note], bool]) -> list[str]:
    """What the owner wrote in shared notebooks belongs to the group, and is only pointed out."""
    covered = [note for note in list_notes(views, Filters()) if is_covered(note)]
    return [f"{note.path} is in a shared notebook; forget it by its path" for note in covered]


def _cites(note: Note, source: str) -> bool:
    """Whether the note's header names this source, or its body does, as a stamp would."""
    return Fates(source).is_from_source(note.source) or f" {source}" in note.body


def _what_names_the_owner(view: View) -> list[str]:
    """After everything was forgotten, the notebook is still theirs."""
    notebook = view.notebook
    if view.role == "shared" or view.ownerless or notebook.is_added:
        return []
    file = f"{notebook.prefix}{STATE}/{NOTEBOOK_FILE}"
    if not notebook.drive:
        return [f"the owner's name stays in {file}, and any tokens of theirs still work; delete it, and revoke them"]
    return [
        f"the owner's name stays in {file} and in the folder's name, and any tokens of theirs still work; "
        "`remove` takes those too"
    ]


def _other_files(view: View) -> list[str]:
    """After everything was forgotten: what is in the folder and is not one of the caller's notes."""
    count = 0
    for _, folders, files in os.walk(view.notebook.root):
        folders[:] = [name for name in folders if name not in (STATE, ".git")]
        count += len(files)
    if not count:
        return []
    return [f"{count} other files in {view.notebook.label} (attachments, ignored or withheld notes); delete the folder"]
