"""The nightly pass: a notebook to a plan of merges, conflicts and the digest, and its run."""

from typing import TYPE_CHECKING

from notebook_memory.lazy import modules_on_demand

if TYPE_CHECKING:
    from notebook_memory.consolidate import llm, runs

    __all__ = ["llm", "runs"]
else:
    __getattr__ = modules_on_demand(__name__)
