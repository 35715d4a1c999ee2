"""LangGraph's filters on values and on namespaces, with the meaning that its `InMemoryStore` gives them."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

from notebook_memory.errors import InvalidInput

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def passes(value: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    """Whether a value passes a filter such as `{"age": {"$gt": 3}}`. An unknown operator raises InvalidInput."""
    return all(_matches(value.get(name), inner) for name, inner in wanted.items())


def _matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        return _matches_mapping(value, wanted)
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_matches, value, wanted))
    return bool(value == wanted)


def _matches_mapping(value: Any, wanted: dict[str, Any]) -> bool:
    """A mapping in a filter holds either operators or the fields of a nested value."""
    if any(name.startswith("$") for name in wanted):
        return all(_compares(value, name, operand) for name, operand in wanted.items())
    return isinstance(value, dict) and passes(value, wanted)


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name == "$eq":
        return bool(value == operand)
    if name == "$ne":
        return bool(value != operand)
    if name not in _ORDERINGS:
        raise InvalidInput(f"{name} is not a filter; use $eq, $ne, {', '.join(_ORDERINGS)}")
    try:
        return bool(_ORDERINGS[name](float(value), float(operand)))
    except (TypeError, ValueError):
        return False


def namespace_fits(namespace: tuple[str, ...], kind: str, pattern: Sequence[str]) -> bool:
    """Whether a namespace has the pattern as its "prefix" or its "suffix". A "*" stands for any one label."""
    if len(namespace) < len(pattern):
        return False
    start = 0 if kind == "prefix" else len(namespace) - len(pattern)
    labels = namespace[start : start + len(pattern)]
    return all(wanted in ("*", label) for wanted, label in zip(pattern, labels, strict=True))
