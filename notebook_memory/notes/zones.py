"""Times as an owner's clock and calendar show them.

A date with no time of day is stored as midnight UTC. Such a time stands for that date in every zone.
"""

from datetime import UTC, date, datetime, time, timezone, tzinfo

Zone = tzinfo | None  # None is this machine's, as it is for `datetime.astimezone`


def is_bare_date(moment: datetime) -> bool:
    """Whether a note's time is only a date."""
    return moment.astimezone(UTC).time() == time.min


def in_zone(moment: datetime, zone: Zone) -> datetime:
    """The same instant on the zone's clock. One too near the ends of the calendar stays as it is."""
    try:
        local = moment.astimezone(zone)
    except (OverflowError, OSError, ValueError):
        return moment
    # With a fixed offset it stays equal to `moment`, even in the hour that comes twice when clocks go back.
    offset = local.utcoffset()
    return local.replace(tzinfo=timezone(offset) if offset else UTC, fold=0)


def as_stated(moment: datetime, zone: Zone) -> datetime:
    """A note's time as the owner would give it: on their clock, unless it is only a date."""
    return moment.astimezone(UTC) if is_bare_date(moment) else in_zone(moment, zone)


def day_of(moment: datetime, zone: Zone) -> date:
    """The owner's date for a note's time."""
    return as_stated(moment, zone).date()


def on_the_clock(moment: datetime, zone: Zone) -> datetime:
    """What the owner's clock reads at a note's time, labelled as UTC. Bare dates compare with that."""
    return as_stated(moment, zone).replace(tzinfo=UTC)


def instant_of(reading: datetime, zone: Zone) -> datetime:
    """The instant, in UTC, at which the zone's clock has this reading."""
    try:
        return reading.replace(tzinfo=zone).astimezone(UTC)
    except (OverflowError, OSError, ValueError):
        return reading.replace(tzinfo=UTC)
