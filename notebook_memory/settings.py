"""Settings as values, and their validation. `store.config` reads the files."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import time
from typing import Any

from notebook_memory.errors import SettingsError

FORMAT = 1
_YES = frozenset({"true", "yes", "y", "on", "1"})
_NO = frozenset({"false", "no", "n", "off", "0"})


@dataclass(frozen=True)
class Grant:
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()


@dataclass(frozen=True)
class Settings:
    shared: Mapping[str, Grant] = field(default_factory=dict)
    model: str | None = None
    nightly: bool = True
    digest: bool = True
    at: time = time(3, 0)
    timezone: str | None = None
    stale_after_days: float = 30
    keep_days: float = 365
    keep_versions: int = 1000
    deleted_days: float = 30
    retention_days: Mapping[str, float] = field(default_factory=dict)
    fade_half_life_days: float | None = None
    recipients: tuple[str, ...] = ()
    agents_may_confirm: bool = True
    scan_seconds: float | None = None


def as_bool(value: object) -> bool:
    if isinstance(value, str) and value.strip().lower() in _YES | _NO:
        return value.strip().lower() in _YES
    raise ValueError("write true or false")


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("write one value, not a list")
    return value


def _days(value: object) -> float:
    try:
        number = float(_text(value))
    except ValueError:
        number = math.nan
    if not 0 <= number <= 100_000:
        raise ValueError("write a number from 0 to 100000")
    return number


def _positive(value: object) -> float:
    if (number := _days(value)) == 0:
        raise ValueError("write a number above 0")
    return number


def _count(value: object) -> int:
    return math.ceil(_positive(value))


def _hour(value: object) -> time:
    match = re.fullmatch(r"(\d\d?)(?:[:.](\d\d))?(?::00)?\s*([ap]m)?", _text(value).strip().lower())
    if not match or int(match[1]) > (12 if match[3] else 23) or int(match[2] or 0) > 59:
        raise ValueError('write a time such as "03:00"')
    hour = int(match[1]) % 12 + 12 * (match[3] == "pm") if match[3] else int(match[1])
    return time(hour, int(match[2] or 0))


def _zone(value: object) -> str:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(_text(value)).key
    except (KeyError, ValueError, OSError):
        raise ValueError("write a zone name such as Europe/Paris") from None


def _names(value: object) -> tuple[str, ...]:
    items = [part.strip() for part in value.split(",")] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise ValueError("write a list such as [alice, bob]")
    return tuple(item for item in items if item)


def _mapping(value: object, example: str) -> dict[str, Any]:
    if value == "":
        return {}
    if not isinstance(value, dict):
        raise ValueError(f"write it as {example}")
    return value


def _grants(value: object) -> dict[str, Grant]:
    example = '{team: {read: ["*"], write: [alice]}}'
    grants = {}
    for name, given in _mapping(value, example).items():
        if not re.fullmatch(r"[^./\\\0][^/\\\0]*", name):
            raise ValueError(f'"{name}" is not the name of a top-level folder')
        rights = {right.lower(): _names(names) for right, names in _mapping(given, example).items()}
        if rights.keys() - {"read", "write"}:
            raise ValueError(f'"{name}" takes only read and write, as in {example}')
        grants[name] = Grant(**rights)
    return grants


def _retention(value: object) -> dict[str, float]:
    return {kind.lower(): _positive(days) for kind, days in _mapping(value, "{episode: 90}").items()}


# Name in the file -> attribute of Settings, and how to read it.
OPTIONS: dict[str, tuple[str, Callable[[object], object]]] = {
    "shared": ("shared", _grants),
    "model": ("model", _text),
    "retention_days": ("retention_days", _retention),
    "consolidation.nightly": ("nightly", as_bool),
    "consolidation.digest": ("digest", as_bool),
    "consolidation.at": ("at", _hour),
    "consolidation.timezone": ("timezone", _zone),
    "consolidation.stale_after_days": ("stale_after_days", _days),
    "history.keep_days": ("keep_days", _days),
    "history.keep_versions": ("keep_versions", _count),
    "history.deleted_days": ("deleted_days", _days),
    "search.fade_half_life_days": ("fade_half_life_days", _positive),
    "sealing.recipients": ("recipients", _names),
    "agents.may_confirm": ("agents_may_confirm", as_bool),
    "watch.scan_seconds": ("scan_seconds", _positive),
}
_SECTIONS = {name.split(".")[0] for name in OPTIONS if "." in name}


def apply_settings(base: Settings, given: Mapping[str, Any], file: str) -> tuple[Settings, list[str]]:
    """Lay a file's values over `base`. A bad value is refused; an unknown name gives a notice."""
    flat: dict[str, Any] = {}
    for name, value in given.items():
        if name not in _SECTIONS:
            flat[name] = value
        elif isinstance(value, dict):
            flat.update({f"{name}.{option.lower()}": inner for option, inner in value.items()})
        elif value != "":
            known = ", ".join(option for option in OPTIONS if option.startswith(f"{name}."))
            raise SettingsError(f'{file}: "{name}" is a section; indent its settings under it ({known})')
    _check_format(flat.pop("format", str(FORMAT)), file)
    changes: dict[str, Any] = {}
    notices = []
    for name, value in flat.items():
        if name not in OPTIONS:
            import difflib

            near = difflib.get_close_matches(name, OPTIONS, n=1)
            advice = f'did you mean "{near[0]}"?' if near else "remove it"
            notices.append(f'{file}: "{name}" is not a setting and has no effect; {advice}')
        elif value not in ("", "null", "~"):
            attribute, read = OPTIONS[name]
            try:
                changes[attribute] = read(value)
            except ValueError as error:
                raise SettingsError(f'{file}: "{name}" cannot be used; {error}') from None
    return replace(base, **changes), notices


def _check_format(value: object, file: str) -> None:
    if not isinstance(value, str) or not re.fullmatch(r"[1-9]\d{0,8}(\.0)?", value):
        raise SettingsError(f'{file}: "format" is not a version number; write "format: {FORMAT}"')
    if float(value) > FORMAT:
        raise SettingsError(
            f"{file}: format {value} is newer than this program reads ({FORMAT}); upgrade Notebook Memory"
        )
