"""What a handler answers with: a page to show, a place to go to, or a file."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import urlencode

from notebook_memory.results import Match


class Page(NamedTuple):
    """A page to show."""

    template: str  # a file of `pages/`, without ".html"
    values: dict[str, Any]  # what the template reads
    status: int = HTTPStatus.OK
    match: Match | None = None  # if it shows a search: how well that matched, for the metrics


class Undo(NamedTuple):
    """What reverses an action."""

    run: str  # the id of its commit or run
    notebook: str
    back: str  # the address to show afterwards


class Done(NamedTuple):
    """What an action did, which the next page says."""

    text: str
    notices: Sequence[str] = ()
    undo: Undo | None = None
    report: object = None  # for a page that shows more of it


class Redirect(NamedTuple):
    """Where the browser goes after an action, so that a reload does not repeat it."""

    url: str
    done: Done | None = None


class Download(NamedTuple):
    """A file's bytes. With a `name` the browser saves them, and without it shows them."""

    data: bytes
    media_type: str
    name: str | None = None


Reply = Page | Redirect | Download


def link(route: str, /, **query: object) -> str:
    """The address of one of this server's pages, with its query encoded. Empty values are left out."""
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{route}?{urlencode(given)}" if given else route


def note_link(path: str, line: int | None = None, **query: object) -> str:
    """The address of a note, opened at the statement on a line."""
    return link("/note", path=path, line=line, **query) + ("#here" if line else "")
