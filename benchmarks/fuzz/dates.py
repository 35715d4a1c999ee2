"""Dates in fields, in the names of notes, and in the words of questions and notes. An input is one text."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

from benchmarks.fuzz.target import Target, texts_in
from notebook_memory.errors import InvalidInput
from notebook_memory.notes.dates import MONTH_NAMES, as_time, format_time, parse_time
from notebook_memory.notes.dating import PropertyTimes, implied_time
from notebook_memory.ranking.periods import mentions_in_note, mentions_in_question

_ZONES = (timezone(timedelta(hours=14)), timezone(timedelta(hours=-12)))
_LEAP_DAY = datetime(2028, 2, 29, 23, 30, tzinfo=_ZONES[0])


def check(data: bytes) -> None:
    """A date is refused with advice or survives being stored, and a period ends after it begins."""
    [text] = texts_in(data, 1)
    said = _LEAP_DAY
    try:
        said = parse_time(text.partition("\n")[0])
    except ValueError as error:
        assert "write it as" in str(error), "the refusal gives no advice"
    else:
        assert said.tzinfo is UTC and parse_time(format_time(said)) == said.replace(microsecond=0), "it reads otherwise"
    for zone in _ZONES:
        with suppress(InvalidInput):
            format_time(as_time(text, "since", zone=zone))
            format_time(as_time(text, "until", zone=zone, end_of_day=True))
    implied_time(f"{text}.md", PropertyTimes())
    for mention in mentions_in_question(text, _LEAP_DAY) + mentions_in_note(text, said):
        assert 0 <= mention.start < mention.end <= len(text), "a mention is outside its text"
        assert all(period.start < period.end for period in mention.periods), "a period is empty"


TARGET = Target(
    check,
    seeds=[
        b"2026-11-03T09:30:00.5+02:00",
        b"Tue, 3rd of Nov 2026 at 9:30 pm -0500",
        b"1793698200123",
        b"13.02.2026\nWe met three weeks ago, last Friday, and will again next month.",
        b"journal/2026/03 March/02",
        b"2026-W10",
        "2026年3月2日".encode(),
        b"What happened between 3 and 29 February, before summer 2024, or from May 5 to June 2025, in Q3?",
    ],
    words=[*MONTH_NAMES, *"0001 9999 1900 2099 29 31 yesterday weekend winter ago since until after early".split()],
)
