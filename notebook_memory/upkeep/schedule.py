"""When the nightly pass is due."""

from datetime import UTC, datetime, timedelta

from notebook_memory.settings import Settings


def last_hour(now: datetime, settings: Settings) -> datetime:
    """The latest moment at which the wall clock passed the set hour.

    When clocks go forward past it, that is an hour later; when they go back, only its first time counts.
    """
    from zoneinfo import ZoneInfo

    zone = ZoneInfo(settings.timezone) if settings.timezone else None
    today = now.astimezone(zone).date()
    hours = (datetime.combine(today - timedelta(back), settings.at, zone).astimezone(UTC) for back in range(3))
    return next(hour for hour in hours if hour <= now)


def is_due(now: datetime, settings: Settings, since: datetime | None) -> bool:
    return settings.nightly and (since is None or since < last_hour(now, settings))
