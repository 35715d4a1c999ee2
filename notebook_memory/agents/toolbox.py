"""The tools, bound to one owner: their schemas, and a dispatcher for any agent loop."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, Literal

from notebook_memory.agents.tools import TOOLS, Binding
from notebook_memory.errors import AccessDenied, InvalidInput, NotebookError
from notebook_memory.memory import Memory

_TYPES = {str: "string", int: "integer", bool: "boolean"}


@dataclass(frozen=True)
class Reply:
    text: str  # for the model
    data: dict[str, Any]  # the same as JSON values; after a refusal, {"error": {"code", "message"}}
    is_error: bool = False

    def __str__(self) -> str:
        return self.text


@cache
def _parameters(name: str) -> list[inspect.Parameter]:
    return list(inspect.signature(TOOLS[name].run).parameters.values())[1:]


def _plain(value: object) -> object:
    return value.isoformat() if isinstance(value, datetime) else vars(value)


class Toolbox:
    """`source` is recorded with every write, in place of what the model would say.
    With `allow_erase`, the forget tool can remove for good. Calls are thread-safe.
    """

    def __init__(
        self, memory: Memory, *, source: str | None = None, read_only: bool = False, allow_erase: bool = False
    ) -> None:
        self._bound = Binding(memory, source, allow_erase)
        self._hidden = {name for name, hidden in (("source", source), ("erase", not allow_erase)) if hidden}
        self.names = [name for name, tool in TOOLS.items() if not (read_only and tool.writes)]

    def _offered(self, name: str) -> list[inspect.Parameter]:
        return [one for one in _parameters(name) if one.name not in self._hidden]

    def description(self, name: str) -> str:
        return " ".join((TOOLS[name].run.__doc__ or "").split())

    def parameters(self, name: str) -> dict[str, Any]:
        """A JSON Schema."""
        offered = self._offered(name)
        properties = {
            one.name: {"type": _TYPES[one.annotation.__origin__], "description": one.annotation.__metadata__[0]}
            for one in offered
        }
        required = [one.name for one in offered if one.default is one.empty]
        return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}

    def schemas(self, style: Literal["plain", "openai", "anthropic"] = "plain") -> list[dict[str, Any]]:
        """For the `tools` argument of OpenAI's Chat Completions or Anthropic's Messages, or as plain as can be."""
        field = "input_schema" if style == "anthropic" else "parameters"
        plain = [
            {"name": name, "description": self.description(name), field: self.parameters(name)} for name in self.names
        ]
        return [{"type": "function", "function": one} for one in plain] if style == "openai" else plain

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> Reply:
        """A refusal comes back as a reply that tells the model what to do next."""
        try:
            if name not in self.names:
                kind = AccessDenied if name in TOOLS else InvalidInput
                why = " in read-only mode" if name in TOOLS else ""
                raise kind(f"{name[:40]!r} is not on offer{why}; use {', '.join(self.names)}")
            text, data = TOOLS[name].run(self._bound, **self._checked(name, arguments))
        except NotebookError as error:
            return Reply(f"Error: {error}", {"error": {"code": error.code, "message": str(error)}}, is_error=True)
        return Reply(text, json.loads(json.dumps(data, default=_plain)))

    def _checked(self, name: str, arguments: Mapping[str, Any] | str | None) -> dict[str, Any]:
        try:
            given = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments or {}
        except (ValueError, RecursionError):
            given = None
        if not isinstance(given, Mapping):
            raise InvalidInput("the arguments are not a JSON object; send them again")
        offered = {one.name: one for one in self._offered(name)}
        checked = {one.name: "" for one in _parameters(name) if one.name == "source"}
        for key, value in given.items():
            if value is None or (key in self._hidden and (key == "source" or not value)):
                continue
            if key not in offered:
                raise InvalidInput(f"{name} has no argument {str(key)[:40]!r}; it takes {', '.join(offered)}")
            checked[key] = _as_type(key, value, offered[key].annotation.__origin__)
        for key, one in offered.items():
            if one.default is one.empty and given.get(key) is None:
                raise InvalidInput(f"{name} needs {key}: {one.annotation.__metadata__[0]}")
        return checked

    def functions(self) -> list[Callable[..., str]]:
        """Plain functions with names, docstrings and signatures, for frameworks that wrap those."""
        return [self._function(name) for name in self.names]

    def _function(self, name: str) -> Callable[..., str]:
        offered = self._offered(name)
        signature = inspect.Signature(offered, return_annotation=str)

        def function(*positional: Any, **named: Any) -> str:
            return self.call(name, dict(zip(signature.parameters, positional, strict=False)) | named).text

        function.__name__ = function.__qualname__ = name
        function.__doc__ = self.description(name)
        function.__signature__ = signature  # type: ignore[attr-defined]
        function.__annotations__ = {one.name: one.annotation for one in offered} | {"return": str}
        return function


def _as_type(name: str, value: object, wanted: type) -> Any:
    """Models often quote a number or a boolean."""
    if isinstance(value, str) and wanted is not str and re.fullmatch(r"-?[1-9]\d{0,11}|0|true|false", value.lower()):
        value = json.loads(value.lower())
    if wanted is int and isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not wanted:
        raise InvalidInput(f"{name} must be of type {_TYPES[wanted]}; send it again")
    return value
