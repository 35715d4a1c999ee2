"""Notes as HTML. Agents that read the web write them, so nothing in a note runs or loads."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from notebook_memory.index.words import cached_term, words_of
from notebook_memory.notes.zones import Zone, day_of, in_zone
from notebook_memory.results import Note

_MAX_BARS = 24
# Japanese and Chinese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"([\u3040-\u9fff]|[^\W_\u3040-\u9fff]+)")


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Any other link stays text: a relative one could point at this server's own routes."""
        return url.lower().startswith(("https://", "http://", "mailto:"))


_MARKDOWN = _Markdown("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")


def markdown(text: str) -> Markup:
    """Render Markdown as HTML that is safe to put in a page: it has no raw HTML and no images."""
    html = _MARKDOWN.render(text)
    return Markup(html.replace("<a href=", '<a rel="noopener noreferrer nofollow" href='))


def highlighted(text: str, question: str) -> Markup:
    """Escape the text, and mark each word that has the same term as a word of the question."""
    wanted = {cached_term(word) for word in words_of(question)}

    def marked(piece: str) -> Markup:
        if piece.isalnum() and not wanted.isdisjoint(map(cached_term, words_of(piece))):
            return Markup("<mark>{}</mark>").format(piece)
        return escape(piece)

    return Markup().join(map(marked, _WORD.split(text)))


def minute(moment: datetime, zone: Zone) -> str:
    """A time to the minute on the zone's clock, such as "2026-11-03 09:30 UTC-08:00"."""
    return f"{in_zone(moment, zone):%Y-%m-%d %H:%M %Z}"


def link(route: str, **query: object) -> str:
    """The address of one of this server's pages, with its query encoded."""
    return f"{route}?{urlencode(query)}"


class Bar(NamedTuple):
    """One bar of the overview's chart: how many notes were last changed on a day, or in a month."""

    label: str  # "2026-11-03" or "2026-11"
    confirmed: int
    inferred: int


def bars(notes: Sequence[Note], zone: Zone = UTC) -> list[Bar]:
    """Count notes by the day, or the month, of their last change. The first bar takes in all that are older."""
    if not notes:
        return []
    days = [day_of(note.updated, zone) for note in notes]
    labels = _bar_labels(min(days), max(days))
    oldest = labels[0]
    confirmed: Counter[str] = Counter()
    inferred: Counter[str] = Counter()
    for note, day in zip(notes, days, strict=True):
        own_label = str(day)[: len(oldest)]  # a month's label is the start of its days'
        counts = confirmed if note.confirmed else inferred
        counts[max(own_label, oldest)] += 1
    return [Bar(label, confirmed=confirmed[label], inferred=inferred[label]) for label in labels]


def _bar_labels(first: date, last: date) -> list[str]:
    """Every day from the first to the last if they all fit, and else the latest months."""
    day_count = (last - first).days + 1
    if day_count <= _MAX_BARS:
        return [str(first + timedelta(days)) for days in range(day_count)]
    months = range(_months_since_year_zero(first), _months_since_year_zero(last) + 1)
    return [f"{month // 12:04}-{month % 12 + 1:02}" for month in months[-_MAX_BARS:]]


def _months_since_year_zero(day: date) -> int:
    return day.year * 12 + day.month - 1


PAGES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "pages"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
PAGES.filters.update(markdown=markdown, highlighted=highlighted, day=day_of, minute=minute)
PAGES.globals.update(link=link)
