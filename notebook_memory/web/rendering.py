"""The templates of `pages/`, and what they may call."""

from datetime import datetime
from pathlib import Path

import jinja2

from notebook_memory.notes.zones import Zone, day_of, in_zone
from notebook_memory.web.differences import highlighted
from notebook_memory.web.plain_words import counted
from notebook_memory.web.replies import link, note_link


def minute(moment: datetime, zone: Zone) -> str:
    """A time to the minute on the zone's clock, such as "2026-11-03 09:30 UTC-08:00"."""
    return f"{in_zone(moment, zone):%Y-%m-%d %H:%M %Z}"


PAGES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "pages"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
PAGES.filters.update(highlighted=highlighted, day=day_of, minute=minute, counted=counted, digits="{:,}".format)
PAGES.globals.update(link=link, note_link=note_link)
