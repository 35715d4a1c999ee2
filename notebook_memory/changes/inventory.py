"""All that a notebook holds, now and in history, as far as the caller may see it. A forget starts from this."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from notebook_memory.changes.sieve import Sieve
from notebook_memory.errors import Conflict, NotebookError
from notebook_memory.notes.document import Document
from notebook_memory.reading.lineage import Lineage, Version
from notebook_memory.reading.spellings import JoinedTimeline
from notebook_memory.reading.timeline import UNRECORDED
from notebook_memory.reading.view import View
from notebook_memory.store.history import History
from notebook_memory.store.records import Entry


class Step(NamedTuple):
    """One entry of a path, with what it left there."""

    entry: Entry
    data: bytes | None  # None for a removal, and for a version that is damaged
    document: Document | None  # None also for a version that the caller may not see


class Inventory:
    """Use it while its history is open.

    Attributes:
        timeline: The paths, their entries, and how notes passed between them.
        out_of_reach: A sentence for each thing that could not be read or traced. The same one may be there twice.
    """

    def __init__(self, view: View, history: History) -> None:
        self.view = view
        self.timeline = JoinedTimeline(view, history)
        self.out_of_reach = history.problems()
        self.out_of_reach += [f"{view.shown(path)}: {why}" for path, why in self.timeline.skipped]
        self._lineages: dict[str, Lineage] = {}

    @cached_property
    def sieve(self) -> Sieve:
        """What tells the few paths that are worth parsing. Its first use reads all files and versions."""
        return Sieve(self.timeline)

    def current(self, path: str) -> Document | None:
        """Return the note at a path, or None. One that cannot be read is added to `out_of_reach`."""
        try:
            loaded = self.view.find(path) if path in self.timeline.present else None
        except NotebookError as error:
            self.out_of_reach.append(str(error))
            return None
        return loaded.document if loaded else None

    def steps(self, path: str) -> Iterator[Step]:
        """Yield a path's steps, oldest first. The last is that of the file itself, if history lacks its version."""
        for entry, data in self.timeline.versions(path):
            yield Step(entry, data, self.timeline.visible(data))

    def recorded_steps(self, path: str) -> Iterator[Step]:
        """Yield those of `steps` that are in history."""
        return (step for step in self.steps(path) if step.entry.commit != UNRECORDED)

    def lineage(self, path: str) -> Lineage:
        """Return the lineage of the path's family, which is worked out on first use."""
        if path not in self._lineages:
            family = self.timeline.family(path)
            self._lineages |= dict.fromkeys(family, Lineage(self.timeline, family))
        return self._lineages[path]

    @property
    def lineages(self) -> list[Lineage]:
        """Those that have been worked out."""
        return list(dict.fromkeys(self._lineages.values()))

    @property
    def traced_paths(self) -> set[str]:
        """The paths whose lineage has been worked out."""
        return set(self._lineages)

    def is_traced(self, path: str) -> bool:
        """Tell whether the path's lineage has been worked out."""
        return path in self._lineages

    def traced(self, path: str, document: Document) -> Version | None:
        """Return a version's forms, or None if nothing has asked for its lineage.

        Raises Conflict if the file was saved in an editor after that.
        """
        if path not in self._lineages:
            return None
        version = self._lineages[path].version(path, document.version)
        if version is None:
            raise Conflict(f"{self.view.shown(path)} was saved in an editor just then; nothing is forgotten, try again")
        return version
