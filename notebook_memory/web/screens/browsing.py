"""Browse the notes with no question: by folder, project, tag, source, date and state."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any, NamedTuple, cast, get_args

from notebook_memory.errors import InvalidInput
from notebook_memory.index.groups import Grouping
from notebook_memory.memory import Memory
from notebook_memory.notes.zones import Zone, day_of
from notebook_memory.reading.catalogue import Catalogue, Order, Selection, State
from notebook_memory.reading.filters import read_filters
from notebook_memory.reading.healing import healing
from notebook_memory.reading.view import View
from notebook_memory.web.cards import card_of
from notebook_memory.web.forms import Form
from notebook_memory.web.paging import Window
from notebook_memory.web.reach import name_of, views_of
from notebook_memory.web.replies import Page, link

_NOTES = 25
_CHOICES = 8  # of each group, beside the list
_ALL_CHOICES = 100  # on a page of their own
_MAX_YEARS = 10
STATES: dict[State, str] = {
    "unconfirmed": "Unconfirmed",
    "confirmed": "Confirmed",
    "own": "Own notes",
    "pinned": "Pinned",
    "replaced": "Replaced",
    "expired": "Expired",
}
# The fields that narrow a list, with what the page calls them.
FILTERS = {
    "under": "Folder",
    "project": "Project",
    "tags": "Tag",
    "source": "Source",
    "kind": "Kind",
    "state": "State",
    "since": "From",
    "until": "Until",
}
_GROUPINGS: dict[str, Grouping] = {
    "under": "folder",
    "project": "project",
    "tags": "tag",
    "source": "source",
    "kind": "kind",
}


class Choice(NamedTuple):
    """One way to narrow the list, or to widen it again."""

    label: str
    url: str
    notes: int = 0


class Group(NamedTuple):
    """The choices of one kind."""

    heading: str
    choices: list[Choice]
    more: str | None = None  # the address of all of them


def filters_in(form: Form) -> dict[str, str]:
    """The filters that a query sets."""
    return {name: form[name].strip() for name in FILTERS if form.get(name, "").strip()}


def selection_of(form: Form, zone: Zone) -> Selection:
    """Raises InvalidInput for a filter that cannot be used."""
    given = filters_in(form)
    state, project = given.pop("state", None), given.pop("project", "")
    if state not in (None, *STATES):
        raise InvalidInput(f"a state is one of {', '.join(STATES)}")
    return Selection(read_filters(**given, zone=zone), project=project, state=state)


def notes(memory: Memory, form: Form) -> Page:
    """Show a page of the notes that the filters select, and how they can be narrowed."""
    views = views_of(memory)
    return Page("notes", healing(views, lambda: listing(views, "/notes", form, with_groups=True)))


def listing(views: list[View], route: str, form: Form, *, with_groups: bool) -> dict[str, Any]:
    """What a list of notes shows. Call it inside `healing`."""
    selection = selection_of(form, views[0].zone if views else None)
    catalogue = Catalogue(views, selection)
    order = cast(Order, form["order"]) if form.get("order") in get_args(Order) else "newest"
    window = Window(route, form, _NOTES)
    page = catalogue.page(order, skipped=window.start, count=window.size)
    chosen = filters_in(form)
    return {
        "cards": [card_of(view, loaded, selection) for view, loaded in page],
        "pager": window.pager(catalogue.total),
        "total": catalogue.total,
        "order": order,
        "chosen": chosen,
        "forgettable": _notebook_to_forget_in(views, selection) if with_groups else None,
        "removals": [_removal(chosen, name) for name in chosen],
        "groups": _groups(catalogue, views[0], chosen) if with_groups and catalogue.total else [],
    }


def _notebook_to_forget_in(views: list[View], selection: Selection) -> str | None:
    """The first that has the selected source, and that the visitor may change."""
    holding = (view for view in views if view.writable and Catalogue([view], selection).total)
    return next(map(name_of, holding), None) if selection.filters.sources else None


def _removal(chosen: dict[str, str], name: str) -> Choice:
    """Leaving a folder leads to the one around it."""
    value = STATES[cast(State, chosen[name])] if name == "state" else chosen[name]
    wider = chosen[name].rstrip("/").rpartition("/")[0] if name == "under" else None
    return Choice(f"{FILTERS[name]}: {value}", link("/notes", **{**chosen, name: wider}))


def _groups(catalogue: Catalogue, view: View, chosen: dict[str, str]) -> list[Group]:
    groups = []
    if "state" not in chosen:
        counts = [(label, state, catalogue.count_in(state)) for state, label in STATES.items()]
        groups.append(Group("State", _choices(chosen, "state", counts)))
    for name in _GROUPINGS:
        found = _values(catalogue, chosen, name, _CHOICES + 1)
        more = link("/groups", **chosen, of=name) if len(found) > _CHOICES else None
        groups.append(Group(f"{FILTERS[name]}s", found[:_CHOICES], more))
    if "since" not in chosen and "until" not in chosen:
        groups.append(Group("Dates", _periods(catalogue, view, chosen)))
    return [group for group in groups if group.choices]


def _values(catalogue: Catalogue, chosen: dict[str, str], name: str, count: int | None) -> list[Choice]:
    if name == "under":
        return _choices(chosen, name, ((path.rpartition("/")[2], path, notes) for path, notes in catalogue.folders()))
    if name == "tags":  # one more narrows the list further
        have = {tag.strip().casefold() for tag in chosen.get(name, "").split(",") if tag.strip()}
        counts = catalogue.commonest("tag", count and count + len(have))
        rows = ((f"#{tag}", ",".join([*sorted(have), tag]), notes) for tag, notes in counts if tag not in have)
        return _choices(chosen, name, rows)
    counts = [] if name in chosen else catalogue.commonest(_GROUPINGS[name], count)
    return _choices(chosen, name, ((value, value, notes) for value, notes in counts))


def _choices(chosen: dict[str, str], name: str, rows: Iterable[tuple[str, str, int]]) -> list[Choice]:
    return [Choice(label, link("/notes", **{**chosen, name: value}), notes) for label, value, notes in rows if notes]


def _periods(catalogue: Catalogue, view: View, chosen: dict[str, str]) -> list[Choice]:
    today = day_of(view.now, view.zone)
    last_listed = today.year - _MAX_YEARS
    periods = {
        "Last 7 days": {"since": str(today - timedelta(6))},
        "Last 30 days": {"since": str(today - timedelta(29))},
        **{
            str(year): {"since": f"{year}-01-01", "until": f"{year}-12-31"}
            for year in range(today.year, last_listed, -1)
        },
        "Earlier": {"until": f"{last_listed}-12-31"},
    }
    choices = [
        Choice(label, link("/notes", **chosen, **days), catalogue.count_within(read_filters(**days, zone=view.zone)))
        for label, days in periods.items()
    ]
    return [choice for choice in choices if choice.notes]


def groups(memory: Memory, form: Form) -> Page:
    """Show all folders, projects, tags, sources or kinds, as `of` says, of the notes that the filters select."""
    name = form.get("of", "")
    if name not in _GROUPINGS:
        raise InvalidInput("there is no such group; go to Notes, and choose one there")
    views = views_of(memory)
    selection = selection_of(form, views[0].zone if views else None)
    found = healing(views, lambda: _values(Catalogue(views, selection), filters_in(form), name, None))
    window = Window("/groups", form, _ALL_CHOICES)
    values = {"heading": f"{FILTERS[name]}s", "choices": found[window.start : window.end]}
    return Page("groups", {**values, "pager": window.pager(len(found)), "back": link("/notes", **filters_in(form))})
