"""The statements that came before and after one, as `why` shows them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from notebook_memory.notes.stamps import in_force
from notebook_memory.reading.lineage import Form, with_ancestors
from notebook_memory.reading.successors import Stated, chain, predecessors_in
from notebook_memory.reading.view import View


@dataclass(frozen=True)
class ChainLink:
    """A statement that another one replaced, or was replaced by.

    Attributes:
        path: The note that it is in.
        line: Its first line there, or None for a key's former value, which only history has.
        text: What it says. For a sealed note that is the title.
        source: Its source.
        confirmed: Whether a person stated or checked it.
        updated: When it was made.
        until: When it was replaced, or None if it holds.
    """

    path: str
    line: int | None
    text: str
    source: str
    confirmed: bool
    updated: datetime
    until: datetime | None


class Chains:
    """Follows the chains of one notebook, and looks for each note's predecessors only once."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._predecessors: dict[str, dict[tuple[str, int], list[Stated]]] = {}  # by the successors' path
        view.snapshot()  # a note that was changed by hand may name a successor too

    def after(self, stated: Stated) -> tuple[ChainLink, ...]:
        """Its successor, then that one's, and so on."""
        return tuple(map(self._link, chain(self._view, stated)))

    def before(self, stated: Stated, form: Form | None) -> tuple[ChainLink, ...]:
        """All that it replaced, directly or not, the latest first. `form` is its own, if history has it."""
        links = [*map(self._link, self._earlier(stated)), *self._former_values(stated, form)]
        return tuple(sorted(links, key=lambda link: link.until or link.updated, reverse=True))

    def _earlier(self, stated: Stated) -> Iterator[Stated]:
        passed = {stated.place}
        waiting = [stated]
        for later in waiting:
            path = later.loaded.path
            if path not in self._predecessors:
                self._predecessors[path] = predecessors_in(self._view, later.loaded)
            new = [one for one in self._predecessors[path].get(later.place, ()) if one.place not in passed]
            passed.update(one.place for one in new)
            waiting += new
            yield from new

    def _former_values(self, stated: Stated, form: Form | None) -> Iterator[ChainLink]:
        forms = with_ancestors([form]) if form else set()
        for later in sorted(forms, key=lambda one: one.entry.seq, reverse=True):
            for former in (parent.form for parent in later.parents if parent.how == "replaced"):
                stamp = in_force(former.stamps)
                yield ChainLink(
                    path=self._view.shown(stated.loaded.path),
                    line=None,
                    text=former.piece.text,
                    source=stamp.source,
                    confirmed=stamp.confirmed,
                    updated=stamp.at,
                    until=max(stamp.at, in_force(later.stamps).at),
                )

    def _link(self, stated: Stated) -> ChainLink:
        stamp = stated.stamp
        return ChainLink(
            path=self._view.shown(stated.loaded.path),
            line=stated.block.line,
            text=stated.passage.text,
            source=stamp.source,
            confirmed=stamp.confirmed,
            updated=stamp.at,
            until=stated.replaced_by.since if stated.replaced_by else None,
        )
