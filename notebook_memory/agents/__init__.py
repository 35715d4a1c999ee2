"""Thin adapters over `Memory`. Each framework has a module of its own, and needs its extra."""

from notebook_memory.agents.tokens import Tokens
from notebook_memory.agents.toolbox import Reply, Toolbox

__all__ = ["Reply", "Tokens", "Toolbox"]
