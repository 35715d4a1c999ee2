"""A tool's arguments: read from its function's signature, and checked against what a model sends.

After its `Binding`, a tool takes only parameters of the form `Annotated[str, "description"]`, with str, int or bool.
"""

import inspect
import json
import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from notebook_memory.agents.tools import TOOLS
from notebook_memory.errors import InvalidInput

_JSON_TYPES = {str: "string", int: "integer", bool: "boolean"}
# They are offered as text, since some models' schemas cannot hold an object with any keys. Both forms are taken.
_JSON_TEXTS = ("where", "fields")
_NUMBER_OR_BOOLEAN = re.compile(r"-?[1-9]\d{0,11}|0|true|false")


class Argument(NamedTuple):
    """One argument of one tool."""

    name: str
    type: type
    description: str
    required: bool
    parameter: inspect.Parameter

    def schema(self) -> dict[str, str]:
        """Its part of the tool's JSON Schema."""
        return {"type": _JSON_TYPES[self.type], "description": self.description}

    def checked(self, value: object) -> object:
        """Return the value as this argument's type, or raise InvalidInput."""
        # Models often quote a number or a boolean.
        if isinstance(value, str) and self.type is not str and _NUMBER_OR_BOOLEAN.fullmatch(value.lower()):
            value = json.loads(value.lower())
        if self.name in _JSON_TEXTS and isinstance(value, Mapping):
            value = json.dumps(dict(value), default=str)
        if self.name == "tags" and isinstance(value, list) and all(isinstance(tag, str) for tag in value):
            value = ",".join(value)
        if self.type is int and isinstance(value, float) and value.is_integer():
            value = int(value)
        if type(value) is not self.type:
            raise InvalidInput(f"{self.name} must be of type {_JSON_TYPES[self.type]}; send it again")
        return value


@cache
def arguments_of(tool: str) -> Mapping[str, Argument]:
    """All arguments of the tool of this name, by name and in the order of its signature."""
    _binding, *parameters = inspect.signature(TOOLS[tool].run).parameters.values()
    return {parameter.name: _argument(parameter) for parameter in parameters}


def _argument(parameter: inspect.Parameter) -> Argument:
    (description,) = parameter.annotation.__metadata__
    return Argument(
        name=parameter.name,
        type=parameter.annotation.__origin__,
        description=description,
        required=parameter.default is parameter.empty,
        parameter=parameter,
    )


def as_mapping(sent: Mapping[str, Any] | str | None) -> Mapping[str, Any]:
    """What a model sent, which may still be JSON text. Raises InvalidInput unless it is an object or is empty."""
    try:
        if not sent:
            return {}
        given = json.loads(sent) if isinstance(sent, str) else sent
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, Mapping):
        raise InvalidInput("the arguments are not a JSON object; send them again")
    return given
