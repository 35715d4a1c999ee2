"""Notes as HTML. Agents that read the web write them, so nothing in a note runs or loads."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from notebook_memory.index.words import cached_term, words_of
from notebook_memory.results import Note

_MAX_BARS = 24


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Any other link stays text: a relative one could point at this server's own routes."""
        return url.lower().startswith(("https://", "http://", "mailto:"))


_MARKDOWN = _Markdown("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")


def markdown(text: str) -> Markup:
    return Markup(_MARKDOWN.render(text).replace("<a href=", '<a rel="noopener noreferrer nofollow" href='))


def highlighted(text: str, question: str) -> Markup:
    wanted = {cached_term(word) for word in words_of(question)}

    def marked(piece: str) -> Markup:
        matches = piece.isalnum() and not wanted.isdisjoint(map(cached_term, words_of(piece)))
        return Markup("<mark>{}</mark>").format(piece) if matches else escape(piece)

    return Markup().join(map(marked, re.split(r"([\u3040-\u9fff]|[^\W_\u3040-\u9fff]+)", text)))


def link(route: str, **query: object) -> str:
    return f"{route}?{urlencode(query)}"


class Bar(NamedTuple):
    label: str
    confirmed: int
    inferred: int


def bars(notes: Iterable[Note]) -> list[Bar]:
    """Notes by the day, or the month, of their last change. The first bar takes in all that are older."""
    dated = [(note.updated.date(), note.confirmed) for note in notes]
    if not dated:
        return []
    first, last = min(dated)[0], max(dated)[0]
    if (last - first).days < _MAX_BARS:
        labels = [str(first + timedelta(days)) for days in range((last - first).days + 1)]
    else:
        months = range(first.year * 12 + first.month - 1, last.year * 12 + last.month)[-_MAX_BARS:]
        labels = [f"{month // 12:04}-{month % 12 + 1:02}" for month in months]
    counts = Counter((max(str(day)[: len(labels[0])], labels[0]), confirmed) for day, confirmed in dated)
    return [Bar(label, counts[label, True], counts[label, False]) for label in labels]


PAGES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "pages"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
PAGES.filters.update(markdown=markdown, highlighted=highlighted, day=lambda time: f"{time:%Y-%m-%d}")
PAGES.globals.update(link=link)
