"""Change JSON by its values, since changing its bytes seldom gives a value of another type."""

import json
import random
from collections.abc import Iterator
from typing import Any

_OTHER_VALUES = (
    *(None, True, -1, 1e300, 10**30, "", "\ud800\0", "../a.md", "2026-11-03", "0001-01-01T00:00:00+01:00"),
    *([], [None], [[]], [[0, 1e300]], {}, {"type": []}, [{"text": {}}]),
)
_VARIANTS = 3


def json_lines(*values: Any) -> bytes:
    """The file with one of these values on each line."""
    return "".join(json.dumps(value) + "\n" for value in values).encode()


def with_other_values(data: bytes) -> Iterator[bytes]:
    """Yield copies of JSON Lines, each with one more value replaced. The same input gives the same copies."""
    try:
        values = [json.loads(line) for line in data.splitlines()]
        places = _places_in(values)
    except (ValueError, RecursionError):
        return
    draw = random.Random(data)
    for holder, key in draw.sample(places, min(_VARIANTS, len(places))):
        holder[key] = draw.choice(_OTHER_VALUES)
        yield json_lines(*values)


def _places_in(value: Any) -> list[tuple[Any, Any]]:
    """Each list or object within a JSON value, with each of its keys."""
    if not isinstance(value, list | dict):
        return []
    keys = list(value) if isinstance(value, dict) else range(len(value))
    return [place for key in keys for place in ((value, key), *_places_in(value[key]))]
