"""The tools, bound to one owner: their schemas, and a dispatcher for any agent loop."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from notebook_memory.agents.arguments import Argument, arguments_of, as_mapping
from notebook_memory.agents.folders import about_added
from notebook_memory.agents.tools import TOOLS, Binding
from notebook_memory.errors import AccessDenied, InvalidInput, NotebookError
from notebook_memory.memory import Memory

_MAX_QUOTED = 40  # characters of an unknown name that a refusal repeats


@dataclass(frozen=True)
class Reply:
    """What one call of a tool gave. `str(reply)` is its text.

    Attributes:
        text: What to hand to the model.
        data: The same for programs, as JSON values. After a refusal it is `{"error": {"code": ..., "message": ...}}`.
        is_error: Whether the call was refused. The text then tells the model what to do next.
    """

    text: str
    data: dict[str, Any]
    is_error: bool = False

    def __str__(self) -> str:
        return self.text


class Toolbox:
    """One owner's memory as tools, for any agent loop.

        box = Toolbox(drive.memory("alice"), source="chat/42")
        schemas = box.schemas("openai")  # give these to the model
        reply = box.call("remember", '{"text": "Owns a kayak."}')  # and give it reply.text

    No argument of any tool names an owner, so a model cannot reach another's notes. Calls are thread-safe.

    Attributes:
        names: The tools on offer.
    """

    def __init__(
        self, memory: Memory, *, source: str | None = None, read_only: bool = False, allow_erase: bool = False
    ) -> None:
        """Bind the tools to one owner.

        Args:
            memory: That owner's memory, from `Drive.memory`.
            source: Is recorded with every write. Without it, the model has to name a source each time.
            read_only: Offer only recall, context, read and list.
            allow_erase: Let the forget tool remove for good. Otherwise a person can restore what it removes.
        """
        self._bound = Binding(memory, source)
        # The model is not told of arguments that the host has decided.
        self._hidden: set[str] = set()
        if source:
            self._hidden.add("source")
        if not allow_erase:
            self._hidden.add("erase")
        self.names = [name for name, tool in TOOLS.items() if not (read_only and tool.writes)]
        self._about_folders = about_added(memory, read_only=read_only)

    @property
    def about_folders(self) -> str:
        """Sentences for a system prompt on the added folders, and which may be written to. It is "" without any."""
        return self._about_folders.strip()

    def description(self, name: str) -> str:
        """Give the text that tells a model what a tool does and when to use it.

        Args:
            name: One of `names`.

        Returns:
            The text, on one line.

        Raises:
            KeyError: There is no such tool.
        """
        return " ".join((TOOLS[name].run.__doc__ or "").split())

    def parameters(self, name: str) -> dict[str, Any]:
        """Describe the arguments that a model may give to a tool.

        Args:
            name: One of `names`.

        Returns:
            The JSON Schema of an object.

        Raises:
            KeyError: There is no such tool.
        """
        offered = self._offered(name).values()
        properties = {argument.name: argument.schema() for argument in offered}
        if "notebook" in properties:
            properties["notebook"]["description"] += self._about_folders
        return {
            "type": "object",
            "properties": properties,
            "required": [argument.name for argument in offered if argument.required],
            "additionalProperties": False,
        }

    def schemas(self, style: Literal["plain", "openai", "anthropic"] = "plain") -> list[dict[str, Any]]:
        """Describe all tools on offer, for the `tools` argument of a model's API.

        Args:
            style: "openai" for Chat Completions, "anthropic" for Messages, or "plain" for just a name, a description
                and parameters.

        Returns:
            One description for each of `names`, as JSON values.
        """
        field = "input_schema" if style == "anthropic" else "parameters"
        described = [
            {"name": name, "description": self.description(name), field: self.parameters(name)} for name in self.names
        ]
        if style == "openai":
            return [{"type": "function", "function": one} for one in described]
        return described

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> Reply:
        """Run the tool that a model asked for.

        Args:
            name: The tool's name, as the model gave it.
            arguments: Its arguments, as a mapping or as JSON text. A null counts as left out.

        Returns:
            The reply. No `NotebookError` is raised: a refusal, an unknown tool or a bad argument comes back as a
            reply with `is_error` set, whose text tells the model what to do next.
        """
        try:
            self._check_on_offer(name)
            answer = TOOLS[name].run(self._bound, **self._checked(name, as_mapping(arguments)))
        except NotebookError as error:
            return Reply(f"Error: {error}", {"error": {"code": error.code, "message": str(error)}}, is_error=True)
        return Reply(answer.text, json.loads(json.dumps(answer.data, default=_plain)))

    def functions(self) -> list[Callable[..., str]]:
        """Give the tools as plain functions, for frameworks that wrap those, such as LlamaIndex and CrewAI.

        Returns:
            One function for each of `names`, with that name, a docstring and an annotated signature. It returns the
            text of the reply, also after a refusal.
        """
        return [self._function(name) for name in self.names]

    def _offered(self, tool: str) -> dict[str, Argument]:
        return {name: argument for name, argument in arguments_of(tool).items() if name not in self._hidden}

    def _check_on_offer(self, tool: str) -> None:
        if tool in self.names:
            return
        instead = f"use {', '.join(self.names)}"
        if tool in TOOLS:
            raise AccessDenied(f"{tool!r} is not on offer in read-only mode; {instead}")
        raise InvalidInput(f"{tool[:_MAX_QUOTED]!r} is not on offer; {instead}")

    def _checked(self, tool: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """The keyword arguments for the tool's function. Raises InvalidInput for an unknown, bad or missing one."""
        offered = self._offered(tool)
        checked: dict[str, Any] = {}
        if "source" in arguments_of(tool):
            checked["source"] = ""  # the function needs one even where the host's takes its place
        for name, value in given.items():
            if self._is_ignored(name, value):
                continue
            if name == "source" and "from_source" in offered:  # the filter, as Python names it
                name = "from_source"
            if name not in offered:
                raise InvalidInput(f"{tool} has no argument {str(name)[:_MAX_QUOTED]!r}; it takes {', '.join(offered)}")
            checked[name] = offered[name].checked(value)

        missing = next((one for one in offered.values() if one.required and given.get(one.name) is None), None)
        if missing:
            raise InvalidInput(f"{tool} needs {missing.name}: {missing.description}")
        return checked

    def _is_ignored(self, name: str, value: object) -> bool:
        """A hidden argument is passed over where that does no harm. A request to erase must not pass for a delete."""
        if name in self._hidden:
            return name == "source" or not value
        return value is None

    def _function(self, tool: str) -> Callable[..., str]:
        parameters = [
            argument.parameter.replace(kind=inspect.Parameter.POSITIONAL_OR_KEYWORD)
            for argument in self._offered(tool).values()
        ]
        signature = inspect.Signature(parameters, return_annotation=str)

        def function(*positional: Any, **named: Any) -> str:
            by_position = dict(zip(signature.parameters, positional, strict=False))
            return self.call(tool, by_position | named).text

        function.__name__ = function.__qualname__ = tool
        function.__doc__ = self.description(tool) + (self._about_folders if "notebook" in signature.parameters else "")
        function.__signature__ = signature  # type: ignore[attr-defined]
        function.__annotations__ = {one.name: one.annotation for one in parameters} | {"return": str}
        return function


def _plain(value: object) -> object:
    """A time or a result object, as something that JSON can hold. Times end in "+00:00", as they were released."""
    return value.astimezone(UTC).isoformat() if isinstance(value, datetime) else vars(value)
