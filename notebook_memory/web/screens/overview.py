"""The first page: how much is remembered, what waits, and what came last."""

from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from notebook_memory.changes.review import review
from notebook_memory.consolidate.reports import last_run
from notebook_memory.memory import Memory
from notebook_memory.notes.zones import day_of, instant_of
from notebook_memory.reading.catalogue import Catalogue, Selection
from notebook_memory.reading.filters import Filters
from notebook_memory.reading.healing import healing
from notebook_memory.reading.view import View
from notebook_memory.upkeep.status import mount_limits
from notebook_memory.web.cards import card_of
from notebook_memory.web.forms import Form
from notebook_memory.web.paging import Window
from notebook_memory.web.reach import views_of
from notebook_memory.web.replies import Page, link

_LATEST = 10
_WEEKS = 26


class Bar(NamedTuple):
    """How many notes were last changed in one week."""

    first: date
    notes: int
    url: str


def overview(memory: Memory, form: Form) -> Page:
    """Show counts, a chart, and the notes that changed last. `from` says how many of those to skip."""
    views = views_of(memory)
    values = healing(views, lambda: _from_index(views, Window("/", form, _LATEST)))
    passes = [at for view in views if (at := last_run(view))]
    values["notices"] += [limit for view in views for limit in mount_limits(view)]
    values["waiting"] = sum(len(review(view)) for view in views)
    values["last_pass"] = max(passes, default=None)
    return Page("overview", values)


def _from_index(views: list[View], window: Window) -> dict[str, Any]:
    catalogue = Catalogue(views, Selection(Filters()))
    latest = catalogue.page("newest", skipped=window.start, count=window.size)
    return {
        "total": catalogue.total,
        "unconfirmed": catalogue.count_in("unconfirmed"),
        "bars": _bars(catalogue, views[0]) if catalogue.total else [],
        "cards": [card_of(view, loaded) for view, loaded in latest],
        "notices": catalogue.notices,
    }


def _bars(catalogue: Catalogue, view: View) -> list[Bar]:
    today = day_of(view.now, view.zone)
    monday = today - timedelta(today.weekday())
    firsts = [monday - timedelta(weeks=ago) for ago in reversed(range(_WEEKS))]
    counts = catalogue.counts_from([instant_of(datetime.combine(first, time.min), view.zone) for first in firsts])
    return [
        Bar(first, count, link("/notes", since=first, until=first + timedelta(6)))
        for first, count in zip(firsts, counts, strict=True)
    ]
