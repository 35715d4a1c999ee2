"""The methods of `Memory` that read what a key or a path names, as it is or as it was."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from notebook_memory import reading, recall
from notebook_memory.errors import InvalidInput
from notebook_memory.memory.argument_types import Project, When
from notebook_memory.memory.base import MemoryBase
from notebook_memory.notes.dates import as_time
from notebook_memory.notes.zones import Zone
from notebook_memory.reading import lookup
from notebook_memory.reading.owner_zone import zone_of
from notebook_memory.results import Note


class ReadingMethods(MemoryBase):
    """Lookups, links and history."""

    def get(
        self, key: str, *, as_of: When = None, applies_to: str | None = None, project: Project = ...
    ) -> Note | None:
        """Give the current value of a key. The caller's own notebook is asked before the shared ones.

        Args:
            key: The key that it was remembered with. Case does not count.
            as_of: Give the value that it had at this time instead.
            applies_to: Give its value for this scope, or else the one that holds everywhere. By default the one that
                holds everywhere comes first, and notices name the others.
            project: As in `search`. In a project its own value wins. With none, that for every project comes first.

        Returns:
            The note, whose `body` is the value. None if there is no value, or if it has expired. For a value that was
            replaced it is the successor, with a notice, or None if that is gone or is only a part of a note.

        Raises:
            InvalidInput: The key or `applies_to` is not text, or `as_of` is not a time.
        """
        if not isinstance(key, str):
            raise InvalidInput("a key is text, such as home-city")
        if not isinstance(applies_to, str | None):
            raise InvalidInput("applies_to is text, such as web")
        views = self._views(project)
        note = lookup.get(views, key, _moment(as_of, self._zone(views)), applies_to)
        if note is None or as_of is not None or not views[0].project:
            return note
        view = self._route(note.path).view.bound_to(views[0].project)
        return replace(note, notices=note.notices + reading.overrides.rival_notices(views, view, note))

    def read(self, path: str, *, as_of: When = None, version: str | None = None) -> Note:
        """Read one note.

        Args:
            path: The note. The path of one that was merged leads to its topic, with a notice.
            as_of: Read it as it was at this time.
            version: Read this version, as `history` lists it.

        Returns:
            The note, even if it has expired.

        Raises:
            NotFound: There is no such note, or it has no such version.
        """
        view, inner = self._route(path)
        if as_of is not None:
            view.zone = zone_of(self.mount, self.owner)
        return lookup.read(view, inner, _moment(as_of, view.zone), version)

    def projects(self) -> dict[str, int]:
        """List the projects that the caller's notes name, whichever one the memory is bound to.

        Returns:
            How many notes each has, by its name in lower case, in the order of the alphabet.
        """
        return lookup.projects(self._views())

    def links(self, path: str) -> recall.related.Links:
        """Find the notes that a note links to, those that link to it, and those that resemble it.

        Args:
            path: The note.

        Returns:
            Their paths, and the links that lead nowhere.

        Raises:
            NotFound: There is no such note.
        """
        views = self._views()
        routed, inner = self._route(self.read(path).path)
        view = next(one for one in views if one.notebook.root == routed.notebook.root)
        return recall.related.links_of(views, view, view.load(inner))

    def history(self, path: str) -> list[reading.past.Revision]:
        """List the versions of a note, also under the paths that it had before a `move`.

        Args:
            path: The note, which may have been deleted.

        Returns:
            Who changed it, when and why, newest first. An edit by hand is there once `sync` has recorded it.

        Raises:
            NotFound: There is no such note, and there never was.
        """
        view, inner = self._route(path)
        return reading.past.revisions(view, inner)

    def diff(self, path: str, old: str, new: str | None = None) -> str:
        """Compare two versions of a note.

        Args:
            path: The note.
            old: A version, as `history` lists it.
            new: Another one; by default the present one.

        Returns:
            A unified diff, which is empty if they have the same lines.

        Raises:
            NotFound: There is no such note, or it has no such version.
        """
        return reading.past.diff(self.read(path, version=old), self.read(path, version=new))

    def why(self, path: str) -> list[reading.provenance.Provenance]:
        """Trace each statement of a note to where it came from, through merges and moves.

        Args:
            path: The note. For one that was merged, it gives the statements that it brought into its topic.

        Returns:
            Each statement with its source, and with the notes that it was in before as its `origins`. Its
            `replaces` and `replaced_by` are the statements that came before and after it.

        Raises:
            NotFound: There is no such note.
        """
        view, inner = self._route(path)
        return reading.provenance.why(view, inner)

    def deleted(self) -> list[reading.past.Revision]:
        """List the deleted and expired notes that `restore` can bring back.

        Returns:
            The removal of each, with the note's last version as its `version`.
        """
        return [revision for view in self._views() for revision in reading.past.deleted(view)]


def _moment(as_of: When, zone: Zone) -> datetime | None:
    """A bare date stands for the end of that day."""
    return None if as_of is None else as_time(as_of, "as_of", end_of_day=True, zone=zone)
