"""`Memory`: what one owner may read and change. Each method checks access and delegates.

Modules that only writing needs are imported where they are used, so that a one-shot search starts fast.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import date
from functools import partial
from typing import TYPE_CHECKING

from notebook_memory.errors import InvalidInput, NotFound
from notebook_memory.notes.dates import as_time
from notebook_memory.recall import lookup, search
from notebook_memory.recall.filters import read_filters
from notebook_memory.store.paths import clean_path

if TYPE_CHECKING:
    from notebook_memory.changes.filing import Deleted
    from notebook_memory.changes.forget import Forgotten
    from notebook_memory.changes.review import ReviewItem
    from notebook_memory.changes.undo import Undone
    from notebook_memory.consolidate.llm import Llm
    from notebook_memory.consolidate.runs import Report, Run
    from notebook_memory.index.index import Progress
    from notebook_memory.recall.context import Context
    from notebook_memory.recall.graph import Links
    from notebook_memory.recall.mount import Mount
    from notebook_memory.recall.past import Provenance, Revision
    from notebook_memory.recall.results import Note, Notes, SearchResult
    from notebook_memory.recall.view import View
    from notebook_memory.upkeep.doctor import Checkup
    from notebook_memory.upkeep.status import Status
    from notebook_memory.upkeep.sync import Synced
    from notebook_memory.upkeep.watch import Watcher

When = date | str | None
Words = str | Iterable[str] | None


class Memory:
    def __init__(self, mount: Mount, owner: str | None, *, operator: bool = False) -> None:
        self._mount = mount
        self._operator = operator
        self.owner = owner

    def __repr__(self) -> str:
        return f"<Memory of {self.owner or 'all owners'} in {self._mount.root}>"

    @property
    def mount(self) -> Mount:
        """For the package's own adapters; not part of the stable interface."""
        if self.owner is None and not self._operator:
            self._mount.refuse_if_drive()
        return self._mount

    def _views(self) -> builtins.list[View]:
        return self.mount.views(self.owner)

    def _at(self, path: str, *, to_write: bool = False) -> tuple[View, str]:
        return self.mount.route(self.owner, path, to_write=to_write)

    @property
    def home(self) -> str:
        """What the paths in the caller's own notebook start with: "alice/" on a drive, "" in a plain folder."""
        return self.mount.view(self.owner).notebook.prefix

    # Reading

    def search(
        self,
        question: str,
        *,
        limit: int = 5,
        kind: Words = None,
        tags: Words = None,
        since: When = None,
        until: When = None,
        confirmed: bool | None = None,
        under: str = "",
        deep: bool = False,
        explain: bool = False,
        progress: Progress | None = None,
    ) -> SearchResult:
        filters = read_filters(kind, tags, since, until, confirmed, under)
        views = self._views()
        for view in views:
            view.progress = progress
        return search.search(views, question, limit, filters, deep=deep, explain=explain)

    def context(
        self,
        question: str | None = None,
        *,
        tokens: int = 1000,
        under: str = "",
        count: Callable[[str], int] | None = None,
    ) -> Context:
        """Text for a prompt. `count` is your model's token counter; by default a cautious estimate."""
        from notebook_memory.recall.context import context

        return context(self._views(), question, tokens, read_filters(under=under), count)

    def get(self, key: str, *, as_of: When = None) -> Note | None:
        if not isinstance(key, str):
            raise InvalidInput("a key is text, such as home-city")
        return lookup.get(self._views(), key, None if as_of is None else as_time(as_of, "as_of", end_of_day=True))

    def read(self, path: str, *, as_of: When = None, version: str | None = None) -> Note:
        view, inner = self._at(path)
        return lookup.read(view, inner, None if as_of is None else as_time(as_of, "as_of", end_of_day=True), version)

    def list(self, *, under: str = "") -> Notes:
        return lookup.list_notes(self._views(), clean_path(under, folder=True))

    def links(self, path: str) -> Links:
        from notebook_memory.recall.graph import links_of

        views, (view, inner) = self._views(), self._at(self.read(path).path)
        return links_of(views, next(one for one in views if one.notebook.root == view.notebook.root), view.load(inner))

    def history(self, path: str) -> builtins.list[Revision]:
        """Newest first."""
        from notebook_memory.recall.past import revisions

        return revisions(*self._at(path))

    def diff(self, path: str, old: str, new: str | None = None) -> str:
        """Two versions compared; by default with the present one."""
        from notebook_memory.recall.past import unified_diff

        one, other = self.read(path, version=old), self.read(path, version=new)
        return unified_diff(one.text, other.text, f"{one.path}@{one.version}", f"{other.path}@{other.version}")

    def why(self, path: str) -> builtins.list[Provenance]:
        from notebook_memory.recall.past import why

        return why(*self._at(path))

    def deleted(self) -> builtins.list[Revision]:
        """The last version of each deleted or expired note that `restore` can bring back."""
        from notebook_memory.recall.past import deleted

        return [revision for view in self._views() for revision in deleted(view)]

    # Writing

    def remember(
        self,
        text: str,
        *,
        source: str | None = None,
        confirmed: bool = False,
        key: str | None = None,
        kind: str | None = None,
        title: str | None = None,
        tags: Words = None,
        applies_to: str | None = None,
        importance: int | None = None,
        pinned: bool | None = None,
        expires: When = None,
        verify: str | None = None,
        merge: bool | None = None,
        sealed: bool | None = None,
        author: str | None = None,
        updated: When = None,
        fields: Mapping[str, str | builtins.list[str]] | None = None,
        notebook: str | None = None,
    ) -> Note:
        from notebook_memory.changes import remember, saving
        from notebook_memory.recall.graph import similar_to

        view = self.mount.view(self.owner, notebook)
        given = {"key": key, "kind": kind, "title": title, "tags": tags, "applies_to": applies_to, "author": author}
        header = remember.checked_fields(
            {**given, "importance": importance, "pinned": pinned, "expires": expires, "verify": verify, "merge": merge,
             "sealed": sealed, "updated": updated},
            fields,
        )  # fmt: skip
        statement = remember.checked_statement(text)
        note = remember.remember(view, statement, saving.new_stamp(view, source, confirmed), header)
        return note if note.sealed else replace(note, similar=similar_to([view], statement, note.path, scan=False))

    def write(
        self,
        path: str,
        text: str,
        *,
        source: str | None = None,
        confirmed: bool | None = None,
        expect: str | None = None,
        body_only: bool = False,
    ) -> Note:
        """A whole file or, with `body_only`, all below its header. It replaces a note only with `expect`."""
        from notebook_memory.changes import editing, saving

        view, inner = self._at(path, to_write=True)
        stamp = saving.new_stamp(view, source, confirmed)
        return editing.write(view, inner, text, stamp, confirmed=confirmed, expect=expect, body_only=body_only)

    def append(
        self, path: str, text: str, *, source: str | None = None, confirmed: bool = False, expect: str | None = None
    ) -> Note:
        """Add one stamped statement, creating the note if need be."""
        from notebook_memory.changes import editing, remember, saving

        view, inner = self._at(path, to_write=True)
        return editing.append(
            view, inner, remember.checked_statement(text), saving.new_stamp(view, source, confirmed), expect
        )

    def edit(
        self,
        path: str,
        old: str,
        new: str,
        *,
        source: str | None = None,
        confirmed: bool = False,
        expect: str | None = None,
    ) -> Note:
        """Replace text that is in the note exactly once."""
        from notebook_memory.changes import editing, saving

        view, inner = self._at(path)
        return editing.edit(view, inner, old, new, saving.new_stamp(view, source, confirmed), expect)

    def confirm(
        self, path: str, *, line: int | None = None, source: str | None = None, expect: str | None = None
    ) -> Note:
        from notebook_memory.changes import editing, saving

        view, inner = self._at(path)
        return editing.confirm(view, inner, saving.new_stamp(view, source, True), line, expect)

    def pin(self, path: str, *, pinned: bool = True, expect: str | None = None) -> Note:
        from notebook_memory.changes.editing import pin

        return pin(*self._at(path), pinned, expect)

    def seal(self, path: str, *, expect: str | None = None) -> Note:
        """Encrypt a note's body, and forget its plain text. A name made from that text changes too."""
        from notebook_memory.changes.sealing import seal_note

        return seal_note(*self._at(path), expect)

    def move(self, path: str, to: str, *, expect: str | None = None) -> Note:
        from notebook_memory.changes import filing

        (view, inner), (target, new) = self._at(path), self._at(to, to_write=True)
        if target.notebook.root == view.notebook.root:
            return filing.move(view, inner, new, expect)
        return filing.move_across(view, inner, target, new, expect)

    def delete(self, path: str, *, line: int | None = None, expect: str | None = None) -> Deleted:
        """It stays restorable; `forget` is for good."""
        from notebook_memory.changes.filing import delete

        return delete(*self._at(path), line, expect)

    def restore(self, path: str, version: str | None = None, *, expect: str | None = None) -> Note:
        from notebook_memory.changes.filing import restore

        return restore(*self._at(path), version, expect)

    def forget(
        self,
        path: str | None = None,
        *,
        line: int | None = None,
        key: str | None = None,
        source: str | None = None,
        everything: bool = False,
        notebook: str | None = None,
        expect: str | None = None,
        dry_run: bool = False,
    ) -> Forgotten:
        """Remove every trace, for good. Give one of `path`, `key`, `source` and `everything`."""
        from notebook_memory.changes import forget, traces

        asked = [path is not None, key is not None, source is not None, everything is True]
        if sum(asked) != 1 or "" in (key, source) or (path is None and (line, expect) != (None, None)):
            raise InvalidInput(
                "say what to forget: one of a path (with a line, if you like), a key, a source, or everything"
            )
        if path is not None:
            view, inner = self._at(path)
            return forget.forget(view, partial(forget.note_or_line, inner, line, expect), dry_run)
        view = self.mount.view(self.owner, notebook)
        target = (
            partial(traces.by_key, key) if key else partial(traces.by_source, source) if source else traces.everything
        )
        report = forget.forget(view, target, dry_run)
        if self.owner and not key:
            shared = [other for other in self._views() if other.notebook.root != view.notebook.root]
            report.out_of_reach += forget.left_in_shared(shared, self.owner, source)
        if everything and not dry_run:
            report.out_of_reach += forget.other_files(view)
        return report

    # Review

    def review(self) -> builtins.list[ReviewItem]:
        from notebook_memory.changes.review import review

        return [item for view in self._views() for item in review(view)]

    def accept(
        self, item: str, *, keep: int | None = None, source: str | None = None, expect: str | None = None
    ) -> Note:
        """Take a proposed correction, or keep side 1 or 2 of a conflict."""
        from notebook_memory.changes import review, saving

        view, path = review.find_item(self._views(), item)
        return review.accept(view, path, keep, saving.new_stamp(view, source, True).source, expect)

    def reject(self, item: str, *, source: str | None = None) -> None:
        """Drop a proposed correction, or dismiss a conflict for good."""
        from notebook_memory.changes import review, saving

        view, path = review.find_item(self._views(), item)
        review.reject(view, path, saving.new_stamp(view, source, True).source)

    # Upkeep

    def consolidate(
        self,
        *,
        dry_run: bool = False,
        if_due: bool = False,
        notebook: str | None = None,
        llm: Llm | None = None,
        progress: Progress | None = None,
    ) -> Run:
        """The nightly pass, over the caller's own notebook."""
        from notebook_memory.consolidate.runs import new_run_id
        from notebook_memory.upkeep.nightly import nightly_pass

        view = self.mount.view(self.owner, notebook)
        return nightly_pass(view, new_run_id(view.now), dry_run=dry_run, if_due=if_due, llm=llm, progress=progress)

    def runs(self) -> builtins.list[Report]:
        """The reports of past passes, newest first."""
        from notebook_memory.consolidate.runs import reports

        return sorted((one for view in self._views() for one in reports(view)), key=lambda one: one.id, reverse=True)

    def undo(self, run: str | None = None) -> Undone:
        """Reverse a run or a commit; by default the last pass that changed something."""
        from notebook_memory.changes.undo import Undone, has_run, undo, was_undone

        reported = self.runs()
        standing = (one.id for one in reported if one.changes and not any(was_undone(v, one.id) for v in self._views()))
        run = run or next(standing, None)
        views = [view for view in self._views() if isinstance(run, str) and has_run(view, run)]
        if not run or not (views or any(report.id == run for report in reported)):
            raise NotFound(f"no run {run or 'to undo'} is in history; `consolidate --log` lists the runs")
        outcome = Undone(run)
        for view in [view for view in views if view.writable] or views:
            undo(view, run, outcome)
        return outcome

    def sync(self, *, progress: Progress | None = None) -> Synced:
        from notebook_memory.upkeep.sync import Synced, sync

        total = Synced()
        for view in self._views():
            total.include(sync(view, progress))
        return total

    def watch(self, *, wait: bool = True, llm: Llm | None = None, progress: Progress | None = None) -> Watcher:
        """Watch the notebooks that the caller may read. With `wait`, returns once they have been scanned."""
        from notebook_memory.upkeep.watch import Watcher

        watcher = Watcher(self.mount, self.owner, llm, progress)
        if wait:
            watcher.wait()
        return watcher

    def status(self, *, progress: Progress | None = None) -> Status:
        from notebook_memory.upkeep.status import status

        return status(self.mount, self.owner, progress)

    def doctor(self, *, fix: bool = False) -> Checkup:
        from notebook_memory.upkeep.doctor import check_up

        return check_up(self.mount, self.owner, fix)
