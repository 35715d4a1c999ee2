"""The unit of a pass: changes that go into history, and into a report, as one."""

from dataclasses import dataclass
from typing import Literal

from notebook_memory.store.swaps import Change

Verb = Literal["merge", "expire", "summary", "arrange", "conflict", "settle", "digest"]
SOURCE = "consolidation"  # the `source` of the notes that a pass writes


@dataclass(frozen=True)
class Step:
    """One thing that a pass does, which becomes one commit."""

    verb: Verb
    changes: list[Change]  # a merge's topic comes first
    about: tuple[str, ...] = ()  # the notes that a conflict points at, which the step does not change

    @property
    def path(self) -> str:
        """The file that the step is known by: a merge's topic, and else the only one that it changes."""
        return self.changes[0].path

    @property
    def sources(self) -> list[str]:
        """The paths of the notes that are merged into `path`, or that are in conflict."""
        merged = [change.path for change in self.changes[1:]]
        return [*merged, *self.about]


def changes_of(steps: list[Step]) -> list[Change]:
    """Return the changes of all these steps, in order."""
    return [change for step in steps for change in step.changes]
