"""Compile another program's regular expression for paths, unless it could stall a scan.

`re` has no time limit. A pattern is judged by its form instead, so the verdict is the same on every machine.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_MAX_LENGTH = 1000
_MAX_WAYS = 100_000  # in which a pattern may try to match at one place
_LONG_RUN = 100  # characters of a path that a repeat such as ".*" may take
_SHORT_RUN = 8  # the same for digits, or for one character over and over
_DIGITS = ([(_parser.CATEGORY, _parser.CATEGORY_DIGIT)], [(_parser.RANGE, (ord("0"), ord("9")))])
_REPEATS = (_parser.MAX_REPEAT, _parser.MIN_REPEAT, _parser.POSSESSIVE_REPEAT)
_NEEDLESS_ENDS = re.compile(r"\A\^?\.\*(?![?+])|(?<!\\)\.\*\$?\Z")  # a search finds the same without them
_NAMED_GROUP = re.compile(r"(?<!\\)\(\?<(?=\w+>)")


@lru_cache(maxsize=256)
def compile_pattern(source: str) -> re.Pattern[str]:
    """Compile a JavaScript pattern, to search with and to ignore case.

    Raises ValueError, with words that can follow the pattern's name, for one that is wrong or could be slow.
    """
    if len(source) > _MAX_LENGTH:
        raise ValueError(f"is over {_MAX_LENGTH} characters long")
    source = _NAMED_GROUP.sub("(?P<", _NEEDLESS_ENDS.sub("", source))
    try:
        pattern = re.compile(source, re.IGNORECASE)
        ways = _ways(_parser.parse(source))
    except (re.error, OverflowError, RecursionError):
        raise ValueError("cannot be read as a regular expression") from None
    if ways > _MAX_WAYS:
        raise ValueError("has nested or many repeats, which could stall every search")
    return pattern


def _ways(sequence: Iterable[tuple[Any, Any]]) -> int:
    ways = 1
    for kind, value in sequence:
        ways = min(ways * _ways_of_part(kind, value), _MAX_WAYS + 1)
    return ways


def _ways_of_part(kind: Any, value: Any) -> int:
    if kind in _REPEATS:
        least, most, body = value
        run = _SHORT_RUN if _is_narrow(body) else _LONG_RUN
        return int(min(most - least + 1, run) * _ways(body) ** min(most, _LONG_RUN))
    if kind is _parser.BRANCH:
        return sum(map(_ways, value[1]))
    if kind in (_parser.SUBPATTERN, _parser.ASSERT, _parser.ASSERT_NOT):
        return _ways(value[-1])
    if kind in (_parser.ATOMIC_GROUP, _parser.GROUPREF_EXISTS):
        raise re.error("JavaScript has no such group")
    return 1


def _is_narrow(body: Iterable[tuple[Any, Any]]) -> bool:
    return any(kind is _parser.LITERAL or (kind is _parser.IN and value in _DIGITS) for kind, value in body)
