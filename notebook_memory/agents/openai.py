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
    """Give one owner's memory as tools for an agent of the OpenAI Agents SDK.

        agent = Agent("assistant", tools=memory_tools(drive.memory("alice"), source="chat/42"))

    Args:
        memory: That owner's memory, from `Drive.memory`.
        source: Is recorded with every write. Without it, the model has to name a source each time.
        read_only: Offer only recall, context, read and list.
        allow_erase: Let the forget tool remove for good. Otherwise a person can restore what it removes.

    Returns:
        The tools of a `Toolbox`. Each runs in a thread, and gives a refusal to the model as text.
    """
    box = Toolbox(memory, source=source, read_only=read_only, allow_erase=allow_erase)
    return [_function_tool(box, name) for name in box.names]


def _function_tool(box: Toolbox, name: str) -> FunctionTool:
    async def invoke(_: object, arguments: str) -> str:
        reply = await asyncio.to_thread(box.call, name, arguments)
        return reply.text

    return FunctionTool(
        name=name,
        description=box.description(name),
        params_json_schema=box.parameters(name),
        on_invoke_tool=invoke,
        strict_json_schema=False,  # strict mode would make the model spell out every optional argument
    )
