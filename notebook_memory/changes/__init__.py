"""An intent to a commit: remember, supersede, edit, review, forget and undo."""

from typing import TYPE_CHECKING

from notebook_memory.lazy import modules_on_demand

if TYPE_CHECKING:
    from notebook_memory.changes import (
        arguments,
        editing,
        filing,
        forget,
        properties,
        remember,
        review,
        saving,
        sealing,
        superseding,
        targets,
        undo,
    )

    __all__ = [
        "arguments", "editing", "filing", "forget", "properties", "remember", "review", "saving", "sealing",
        "superseding", "targets", "undo",
    ]  # fmt: skip
else:
    __getattr__ = modules_on_demand(__name__)
