"""The methods of `Memory` that move notes, remove them and bring them back."""

from __future__ import annotations

from notebook_memory import changes
from notebook_memory import consolidate as consolidation
from notebook_memory.errors import InvalidInput, NotFound
from notebook_memory.memory.base import MemoryBase
from notebook_memory.notes.fields import folded
from notebook_memory.reading import lookup
from notebook_memory.reading.projects import checked_project
from notebook_memory.results import Note
from notebook_memory.store.spelling import move_target


class FilingMethods(MemoryBase):
    """Moving, deleting, restoring and forgetting."""

    def move(self, path: str, to: str, *, expect: str | None = None) -> Note:
        """Move a note, and update the links to it and its own relative links. Within a notebook its history goes along.

        Only the links' targets change. The notices name the notes that were updated, and any that could not be.

        Args:
            path: The note.
            to: Its new path, which may be in another notebook that the caller may write to.
            expect: The version that the note must be at.

        Returns:
            The note at its new path.

        Raises:
            NotFound: There is no such note.
            Conflict: A note is at `to`, the other notebook has its key already, or it is not at `expect`.
        """
        view, inner = self._route(path)
        target, new_inner = self._route(to, to_write=True)
        if target.notebook.root == view.notebook.root:
            one = changes.filing.Move(inner, move_target(inner, new_inner, given=to), expect)
            return changes.filing.move(self._views(), view, [one])[0]
        return changes.filing.move_across(self._views(), view, inner, target=target, to=new_inner, expect=expect)

    def rename_project(self, old: str, new: str) -> changes.renaming.Renamed:
        """Give all notes of one project to another, in every notebook that the caller may write to.

        Args:
            old: The name that they have.
            new: The name that they get. If it has notes already, the nightly pass asks about keys that both have.

        Returns:
            The notes that changed, and what `undo` takes.

        Raises:
            NotFound: No note has the old name.
        """
        former, name = checked_project(old), checked_project(new)
        if former is None or name is None:
            raise InvalidInput("give the project's old name and its new one")
        views = self._views(project=None)
        if folded(former) not in lookup.projects(views):
            raise NotFound(f'no note has the project "{former}"; `projects` lists those that there are')
        report = changes.renaming.Renamed()
        run_id = consolidation.runs.new_run_id(views[0].now)
        for view in views:
            changes.renaming.rename_project(view, former, name, run_id, report)
        return report

    def delete(self, path: str, *, line: int | None = None, expect: str | None = None) -> changes.filing.Deleted:
        """Delete a note or one statement. It stays in history, so `restore` brings it back; `forget` is for good.

        Args:
            path: The note.
            line: Only the statement or table row on this line. A note with nothing else in it goes too.
            expect: The version that the note must be at.

        Returns:
            The path and the version that `restore` takes.

        Raises:
            NotFound: There is no such note, or no statement on that line.
            Conflict: The note is not at `expect`.
        """
        view, inner = self._route(path)
        return changes.filing.delete(view, inner, line, expect)

    def restore(self, path: str, version: str | None = None, *, expect: str | None = None) -> Note:
        """Put an earlier version of a note back, as a new step in its history.

        Args:
            path: The note.
            version: As `history` or `delete` gives it. For a deleted note it is the last one by default.
            expect: The version that the note must be at now.

        Returns:
            The note, with its `outcome`.

        Raises:
            NotFound: History has no such version, or none was named for a note that is not deleted.
            Conflict: Another note has its key by now, or it is not at `expect`.
        """
        view, inner = self._route(path)
        return changes.filing.restore(view, inner, version, expect)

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
        applies_to: str | None = None,
        item: str | None = None,
    ) -> changes.forget.Forgotten:
        """Remove every trace of something from notes, history, review and indexes. It cannot be undone.

        Give exactly one of `path`, `key`, `source`, `item` and `everything`. It follows a statement through edits,
        moves and merges. Other statements with the same words stay, and are named in `resembling`.

            for quote in memory.forget(source="chat/42", dry_run=True).quotes:
                print(quote.path, quote.text)

        Args:
            path: A note, which may have been deleted or merged.
            line: With `path`, only the statement on this line.
            key: Every value that this key has had. In a memory that is bound to a project, only that project's.
            source: All that came from this source. "chat/42" covers "chat/42#3". Its edits of other text are taken
                back. Where it gave a key's value, the key has none afterwards; `restore` brings back the one before.
            everything: The whole notebook. A memory that is bound to a project refuses this.
            notebook: Without `path`, a shared notebook in place of the caller's own.
            expect: With `path`, the version that the note must be at.
            dry_run: Only report what would go, and quote it.
            applies_to: With `key`, only its values for this scope.
            item: The `id` of a proposed correction, which may have been rejected. Its note stays.

        Returns:
            What went, and what is `out_of_reach`, such as backups and git history.

        Raises:
            InvalidInput: Not exactly one thing to forget was named.
            NotFound: There is no such note or item, or no statement on that line.
            Conflict: The note is not at `expect`, or an editor saved it at that very moment.
        """
        named = [path is not None, key is not None, source is not None, item is not None, everything is True]
        lacks_path = path is None and (line is not None or expect is not None)
        if named.count(True) != 1 or "" in (key, source) or lacks_path:
            raise InvalidInput(
                "say what to forget: one of a path (with a line, if you like), a key, a source, an item, or everything"
            )
        if not all(isinstance(one, str | None) for one in (key, source, applies_to)) or (applies_to and not key):
            raise InvalidInput("a key and a source are text, and applies_to goes only with a key")
        if item is not None:
            view, inner = changes.review.find_past_item(self._views(), item)
            return changes.forget.forget_path(view, inner, line=None, expect=None, dry_run=dry_run)
        if path is not None:
            view, inner = self._route(path)
            return changes.forget.forget_path(view, inner, line=line, expect=expect, dry_run=dry_run)
        view = self._view(notebook)
        others = changes.forget.others_beside(view, self.mount)
        if key is not None:
            return changes.forget.forget_key(view, key, applies_to, others=others, dry_run=dry_run)
        if source is not None:
            return changes.forget.forget_source(view, source, others=others, dry_run=dry_run)
        return changes.forget.forget_everything(view, others=others, dry_run=dry_run)
