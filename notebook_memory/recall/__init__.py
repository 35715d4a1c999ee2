"""Search and context. `search.py` names the steps that a query passes through."""

from typing import TYPE_CHECKING

from notebook_memory.lazy import modules_on_demand

if TYPE_CHECKING:
    from notebook_memory.recall import context, related, similar

    __all__ = ["context", "related", "similar"]
else:
    __getattr__ = modules_on_demand(__name__)
