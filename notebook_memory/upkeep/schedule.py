"""When the nightly pass is due."""

from datetime import UTC, datetime, timedelta

from notebook_memory.settings import Settings

_DAYS_TRIED = 3  # today, yesterday, and one more in case a change of clocks moves the hour across midnight


def last_hour(now: datetime, settings: Settings) -> datetime:
    """Return the latest moment at which the wall clock passed the set hour.

    When clocks go forward past it, that is an hour later; when they go back, only its first time counts.
    """
    from zoneinfo import ZoneInfo  # slow to import, and a pass that is run by hand needs no schedule

    zone = ZoneInfo(settings.timezone) if settings.timezone else settings.zone  # None is the machine's own
    today = now.astimezone(zone).date()
    days = (today - timedelta(days=back) for back in range(_DAYS_TRIED))
    hours = (datetime.combine(day, settings.at, zone).astimezone(UTC) for day in days)
    return next(hour for hour in hours if hour <= now)


def is_due(now: datetime, settings: Settings, since: datetime | None) -> bool:
    """Tell whether the pass is turned on, and its hour has passed after `since`. For None, any hour counts."""
    if not settings.nightly:
        return False
    return since is None or since < last_hour(now, settings)
