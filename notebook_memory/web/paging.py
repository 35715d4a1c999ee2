"""Which part of a long list a page shows, and the links to the parts beside it."""

from typing import NamedTuple

from notebook_memory.web.forms import Form, number
from notebook_memory.web.replies import link

_OF_ONE_VISIT = ("done", "part", "line", "correct", "at", "version")  # fields that the other parts do not share


class Pager(NamedTuple):
    """What a template needs to say where in a list a page is."""

    first: int  # counts from 1
    last: int
    total: int | None  # None where the rest was not counted
    earlier: str | None
    later: str | None


class Window(NamedTuple):
    """The part of a list that a query asks for."""

    route: str
    form: Form
    size: int
    name: str = "from"  # of the field that says how many items to skip

    @property
    def start(self) -> int:
        """How many items come before it."""
        return number(self.form, self.name) or 0

    @property
    def end(self) -> int:
        """The place after its last item."""
        return self.start + self.size

    def pager(self, found: int, *, is_total: bool = True) -> Pager:
        """`found` is the list's length or, without `is_total`, as much of it as was read."""
        return Pager(
            first=self.start + 1,
            last=min(self.end, found),
            total=found if is_total or found <= self.end else None,
            earlier=self._from(max(min(self.start, found) - self.size, 0)) if self.start else None,
            later=self._from(self.end) if found > self.end else None,
        )

    def _from(self, start: int) -> str:
        query: dict[str, object] = {name: value for name, value in self.form.items() if name not in _OF_ONE_VISIT}
        return link(self.route, **(query | {self.name: start or None}))
