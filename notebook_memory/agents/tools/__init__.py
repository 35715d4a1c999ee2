"""The one table of tools. A tool's docstring is what the model reads, and its signature is the schema.

Rewording either changes how models behave. `agents/arguments.py` says what a signature may hold.
"""

from collections.abc import Callable
from typing import NamedTuple

from notebook_memory.agents.tools.answers import Answer
from notebook_memory.agents.tools.binding import Binding as Binding
from notebook_memory.agents.tools.forgetting import forget
from notebook_memory.agents.tools.reading import context, list_notes, read, recall
from notebook_memory.agents.tools.writing import confirm, edit, pin, remember, supersede


class Tool(NamedTuple):
    """One row of the table: a tool's function, and what calling it can do."""

    run: Callable[..., Answer]
    writes: bool = False  # it is left out in read-only mode
    destructive: bool = False  # MCP clients are told, so that they can ask the user first


TOOLS = {
    "recall": Tool(recall),
    "context": Tool(context),
    "remember": Tool(remember, writes=True),
    "supersede": Tool(supersede, writes=True),
    "read": Tool(read),
    "edit": Tool(edit, writes=True, destructive=True),
    "pin": Tool(pin, writes=True),
    "list": Tool(list_notes),
    "confirm": Tool(confirm, writes=True),
    "forget": Tool(forget, writes=True, destructive=True),
}
