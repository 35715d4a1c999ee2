"""The tools for the OpenAI Agents SDK."""

import asyncio

from notebook_memory.agents.toolbox import Toolbox
from notebook_memory.errors import MissingExtra
from notebook_memory.memory import Memory

try:
    from agents import FunctionTool
except ImportError:
    raise MissingExtra.named("openai") from None


def memory_tools(
    memory: Memory, *, source: str | None = None, read_only: bool = False, allow_erase: bool = False
) -> list[FunctionTool]:
    box = Toolbox(memory, source=source, read_only=read_only, allow_erase=allow_erase)

    def tool(name: str) -> FunctionTool:
        async def invoke(_: object, arguments: str) -> str:
            return (await asyncio.to_thread(box.call, name, arguments)).text

        # Strict mode would make the model spell out every optional argument.
        return FunctionTool(name, box.description(name), box.parameters(name), invoke, strict_json_schema=False)

    return [tool(name) for name in box.names]
