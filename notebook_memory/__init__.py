"""Long-term memory for AI agents, kept as a folder of Markdown. Importing this loads nothing heavy."""

from importlib import import_module

from notebook_memory.errors import (
    AccessDenied,
    Conflict,
    DriveUnavailable,
    InvalidInput,
    InvalidPath,
    MissingExtra,
    ModelUnavailable,
    NotebookError,
    NotFound,
    SecretRefused,
    SettingsError,
    StorageError,
    TooLarge,
    WriteRefused,
)

TYPE_CHECKING = False  # type checkers read this as true, and `typing` need not be imported
if TYPE_CHECKING:
    from notebook_memory.consolidate.llm import Llm
    from notebook_memory.drive import Drive
    from notebook_memory.memory import Memory
    from notebook_memory.recall.results import Hit, Note, SearchResult

__version__ = "0.1.0"
__all__ = [
    "AccessDenied", "Conflict", "Drive", "DriveUnavailable", "Hit", "InvalidInput", "InvalidPath", "Llm", "Memory",
    "MissingExtra", "ModelUnavailable", "NotFound", "Note", "NotebookError", "SearchResult", "SecretRefused",
    "SettingsError", "StorageError", "TooLarge", "WriteRefused",
]  # fmt: skip
_HOMES = {"Drive": "drive", "Memory": "memory", "Llm": "consolidate.llm"} | dict.fromkeys(
    ("Hit", "Note", "SearchResult"), "recall.results"
)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
