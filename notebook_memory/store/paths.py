"""The one check on paths, and the rules for what is not a note."""

import os
import re
from collections.abc import Callable
from functools import lru_cache

from notebook_memory.errors import InvalidPath

STATE = ".notebook"
UNFINISHED = "forget-again"  # a file that stands while a crash and an editor have left part of a forget undone
SUFFIXES = (".md", ".markdown")
MAX_PATH_BYTES = 1000
_UNSAFE = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff" + (':*?"<>|]' if os.name == "nt" else "]"))

Ignore = Callable[[str], bool]


def is_hidden(name: str) -> bool:
    """Dot-files, `node_modules`, and the lock files that office programs leave."""
    return name.startswith((".", "~$")) or name == "node_modules"


def is_note_name(name: str) -> bool:
    return name.endswith(".md") or name.lower().endswith(SUFFIXES)


def is_safe_name(name: str) -> bool:
    return not _UNSAFE.search(name)


def clean_path(path: object, *, folder: bool = False) -> str:
    """A caller's path in its plain form, or a refusal."""
    if isinstance(path, os.PathLike):
        path = os.fspath(path).replace(os.sep, "/")
    if not isinstance(path, str):
        raise InvalidPath("a path is text, such as notes/tea.md")
    if _UNSAFE.search(path):
        raise InvalidPath(f'{path[:100]!r} holds a backslash or a control character; put "/" between its parts')
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if path.startswith("/") or ".." in parts or re.match(r"[A-Za-z]:/", path):
        raise InvalidPath(f'{path[:200]}: a path is relative to the opened folder; leave out ".." and a leading "/"')
    if len(path.encode()) > MAX_PATH_BYTES or any(len(part.encode()) > 255 for part in parts):
        raise InvalidPath(f"{path[:60]}...: over {MAX_PATH_BYTES} bytes, or 255 in one name; shorten it")
    if any(is_hidden(part) for part in parts):
        raise InvalidPath(f"{path}: dot-files, dot-folders and node_modules hold no notes; choose another name")
    if not folder and not (parts and is_note_name(parts[-1])):
        raise InvalidPath(f'"{path}" is not the path of a note; a note\'s name ends in .md')
    return "/".join(parts)


@lru_cache(maxsize=64)
def compile_ignore(patterns: str) -> Ignore:
    """Raises ValueError for a bad pattern. A folder is asked for with "/" at its end."""
    import pathspec

    return pathspec.GitIgnoreSpec.from_lines(patterns.split("\n")).match_file
