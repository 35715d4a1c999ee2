"""Settings as values, and their validation. `store.config` reads the files."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import time, tzinfo
from typing import Any, NamedTuple

from notebook_memory.errors import SettingsError

# The newest format of a drive that this program reads, and the one that it writes.
FORMAT = 1
_YES = frozenset({"true", "yes", "y", "on", "1"})
_NO = frozenset({"false", "no", "n", "off", "0"})
_UNSET = ("", "null", "~")
_MAX_NUMBER = 100_000
_NOON = 12
_LAST_HOUR = 23
_LAST_MINUTE = 59
_GRANTS_EXAMPLE = '{team: {read: ["*"], write: [alice]}}'


@dataclass(frozen=True)
class Grant:
    """The owners who may read and write one shared notebook. "*" is everyone, and whoever may write may read."""

    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()


@dataclass(frozen=True)
class Settings:
    """What `drive.yaml` and `notebook.yaml` can set, with the defaults. `OPTIONS` gives their names in the files."""

    shared: Mapping[str, Grant] = field(default_factory=dict)  # by the shared notebook's folder
    model: str | None = None  # a hub name, a folder or "none"; None is the default model
    nightly: bool = True  # whether the pass runs by itself
    digest: bool = True  # whether the pass writes a digest
    at: time = time(3, 0)  # when the pass is due
    timezone: str | None = None  # the zone of `at`; None is the owner's
    stale_after_days: float = 30
    keep_days: float = 365  # this and the next limit each note's replaced versions
    keep_versions: int = 1000
    deleted_days: float = 30  # how long a deleted or expired note can be restored
    retention_days: Mapping[str, float] = field(default_factory=dict)  # by kind, for unpinned notes with no expiry
    fade_half_life_days: float | None = None  # None means that notes do not fade in search
    recipients: tuple[str, ...] = ()  # the public keys that notes are sealed to
    agents_may_confirm: bool = True
    scan_seconds: float | None = None  # the time between the watcher's scans; None suits it to the notebook's size
    contextual: bool = True  # whether a transformer's vectors take part in search
    multilingual: bool = False  # whether the default models are those for many languages
    owner_timezone: str | None = None  # the zone in which dates are read and shown
    folder: str | None = None  # for generated names, with a "/" at its end; "" is the root, and None the default
    lock: str = "drive"  # where a notebook's lock is; "local" is this machine's cache

    @property
    def zone(self) -> tzinfo | None:
        """The owner's time zone, else that of the nightly pass. None is this machine's."""
        name = self.owner_timezone or self.timezone
        if name is None:
            return None
        from zoneinfo import ZoneInfo  # few drives name a zone, so start-up does not pay for it

        return ZoneInfo(name)


# Each reader below takes a value as YAML gave it: text, a list or a mapping.
# It raises ValueError with advice that can end a message.


def as_bool(value: object) -> bool:
    """Read text such as "yes", "Off" or "1" as a boolean. Raise ValueError for anything else, a real bool included."""
    if isinstance(value, str):
        word = value.strip().lower()
        if word in _YES:
            return True
        if word in _NO:
            return False
    raise ValueError("write true or false")


def _as_text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("write one value, not a list")
    return value


def as_lock_place(value: object) -> str:
    """Read "drive" or "local". Raise ValueError for anything else."""
    place = _as_text(value).strip().lower()
    if place not in ("drive", "local"):
        raise ValueError("write drive or local")
    return place


def _as_number(value: object) -> float:
    advice = f"write a number from 0 to {_MAX_NUMBER}"
    try:
        number = float(_as_text(value))
    except ValueError:
        raise ValueError(advice) from None
    if not 0 <= number <= _MAX_NUMBER:
        raise ValueError(advice)
    return number


def _as_positive(value: object) -> float:
    number = _as_number(value)
    if number == 0:
        raise ValueError("write a number above 0")
    return number


def _as_count(value: object) -> int:
    return math.ceil(_as_positive(value))


def _as_time_of_day(value: object) -> time:
    """Read a time such as "3", "03:00", "3.30" or "3:30 pm"."""
    advice = 'write a time such as "03:00"'
    match = re.fullmatch(r"(\d\d?)(?:[:.](\d\d))?(?::00)?\s*([ap]m)?", _as_text(value).strip().lower())
    if not match:
        raise ValueError(advice)
    hour_text, minute_text, half_of_day = match.groups()
    hour = int(hour_text)
    minute = int(minute_text or 0)
    last_hour = _NOON if half_of_day else _LAST_HOUR
    if hour > last_hour or minute > _LAST_MINUTE:
        raise ValueError(advice)
    if half_of_day == "am":
        hour = hour % _NOON
    elif half_of_day == "pm":
        hour = hour % _NOON + _NOON
    return time(hour, minute)


def _as_zone(value: object) -> str:
    from zoneinfo import ZoneInfo  # few drives name a zone, so start-up does not pay for it

    try:
        return ZoneInfo(_as_text(value)).key
    except (KeyError, ValueError, OSError):
        raise ValueError("write a zone name such as Europe/Paris") from None


def _as_folder(value: object) -> str:
    parts = [part.strip() for part in _as_text(value).split("/") if part.strip() not in ("", ".")]
    is_absolute = _as_text(value).startswith("/") and bool(parts)
    if is_absolute or any(re.search(r'^[.~]|^node_modules$|[\x00-\x1f\x7f\\:*?"<>|]', part) for part in parts):
        raise ValueError('write a folder inside the notebook that is not hidden, such as Inbox/Agent, or "." for none')
    return "".join(f"{part}/" for part in parts)


def _as_names(value: object) -> tuple[str, ...]:
    """Read a list, or text with commas. Empty names are dropped."""
    if isinstance(value, str):
        value = [part.strip() for part in value.split(",")]
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        raise ValueError("write a list such as [alice, bob]")
    return tuple(name for name in value if name)


def _as_mapping(value: object, example: str) -> dict[str, Any]:
    if value == "":
        return {}
    if not isinstance(value, dict):
        raise ValueError(f"write it as {example}")
    return value


def _as_grants(value: object) -> dict[str, Grant]:
    return {folder: _as_grant(folder, given) for folder, given in _as_mapping(value, _GRANTS_EXAMPLE).items()}


def _as_grant(folder: str, value: object) -> Grant:
    if not re.fullmatch(r"[^./\\\0][^/\\\0]*", folder):
        raise ValueError(f'"{folder}" is not the name of a top-level folder')
    rights = {right.lower(): _as_names(names) for right, names in _as_mapping(value, _GRANTS_EXAMPLE).items()}
    if rights.keys() - {"read", "write"}:
        raise ValueError(f'"{folder}" takes only read and write, as in {_GRANTS_EXAMPLE}')
    return Grant(**rights)


def _as_retention(value: object) -> dict[str, float]:
    return {kind.lower(): _as_positive(days) for kind, days in _as_mapping(value, "{episode: 90}").items()}


class Option(NamedTuple):
    """The attribute of `Settings` that one setting fills, and the function that reads its value."""

    attribute: str
    read: Callable[[object], object]
    may_be_empty: bool = False  # whether an empty value is one, and does not leave the setting unset


# Every setting, by its name in the file. "history.keep_days" is `keep_days` in the section `history`.
OPTIONS: dict[str, Option] = {
    "shared": Option("shared", _as_grants),
    "model": Option("model", _as_text),
    "timezone": Option("owner_timezone", _as_zone),
    "lock": Option("lock", as_lock_place),
    "retention_days": Option("retention_days", _as_retention),
    "remember.folder": Option("folder", _as_folder, may_be_empty=True),
    "consolidation.nightly": Option("nightly", as_bool),
    "consolidation.digest": Option("digest", as_bool),
    "consolidation.at": Option("at", _as_time_of_day),
    "consolidation.timezone": Option("timezone", _as_zone),
    "consolidation.stale_after_days": Option("stale_after_days", _as_number),
    "history.keep_days": Option("keep_days", _as_number),
    "history.keep_versions": Option("keep_versions", _as_count),
    "history.deleted_days": Option("deleted_days", _as_number),
    "search.fade_half_life_days": Option("fade_half_life_days", _as_positive),
    "search.contextual": Option("contextual", as_bool),
    "search.multilingual": Option("multilingual", as_bool),
    "sealing.recipients": Option("recipients", _as_names),
    "agents.may_confirm": Option("agents_may_confirm", as_bool),
    "watch.scan_seconds": Option("scan_seconds", _as_positive),
}
_SECTIONS = {name.split(".")[0] for name in OPTIONS if "." in name}


def apply_settings(base: Settings, given: Mapping[str, Any], file: str) -> tuple[Settings, list[str]]:
    """Lay a file's values over `base`. Return the result, and a notice for each name that is not a setting.

    An empty or null value leaves that of `base`. A bad value or a newer format raises SettingsError, naming `file`.
    """
    values = _flatten_sections(given, file)
    _check_format(values.pop("format", str(FORMAT)), file)
    changes: dict[str, Any] = {}
    notices = []
    for name, value in values.items():
        option = OPTIONS.get(name)
        if option is None:
            notices.append(_unknown_name_notice(name, file))
        elif value not in _UNSET or (value == "" and option.may_be_empty):
            try:
                changes[option.attribute] = option.read(value)
            except ValueError as error:
                raise SettingsError(f'{file}: "{name}" cannot be used; {error}') from None
    return replace(base, **changes), notices


def _flatten_sections(given: Mapping[str, Any], file: str) -> dict[str, Any]:
    """Give the values inside sections the dotted names that `OPTIONS` uses."""
    values: dict[str, Any] = {}
    for name, value in given.items():
        if name not in _SECTIONS:
            values[name] = value
        elif isinstance(value, dict):
            for inner_name, inner_value in value.items():
                values[f"{name}.{inner_name.lower()}"] = inner_value
        elif value != "":
            known = ", ".join(option for option in OPTIONS if option.startswith(f"{name}."))
            raise SettingsError(f'{file}: "{name}" is a section; indent its settings under it ({known})')
    return values


def _unknown_name_notice(name: str, file: str) -> str:
    import difflib  # only a mistake needs it, so start-up does not pay for it

    near = difflib.get_close_matches(name, OPTIONS, n=1)
    advice = f'did you mean "{near[0]}"?' if near else "remove it"
    return f'{file}: "{name}" is not a setting and has no effect; {advice}'


def _check_format(value: object, file: str) -> None:
    if not isinstance(value, str) or not re.fullmatch(r"[1-9]\d{0,8}(\.0)?", value):
        raise SettingsError(f'{file}: "format" is not a version number; write "format: {FORMAT}"')
    if float(value) > FORMAT:
        raise SettingsError(
            f"{file}: format {value} is newer than this program reads ({FORMAT}); upgrade Notebook Memory"
        )
