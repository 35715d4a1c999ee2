"""The one check on paths, and the rules for what is not a note."""

import os
import re
from collections.abc import Callable
from functools import lru_cache

from notebook_memory.errors import InvalidPath
from notebook_memory.store import system

STATE = ".notebook"
UNFINISHED = "forget-again"  # a file that stands while a crash and an editor have left part of a forget undone
SUFFIXES = (".md", ".markdown")
MAX_PATH_BYTES = 1000
_MAX_NAME_BYTES = 255
_UNSAFE_ON_WINDOWS = ':*?"<>|' if os.name == "nt" else ""
_UNSAFE = re.compile(rf"[\x00-\x1f\x7f\\\ud800-\udfff{_UNSAFE_ON_WINDOWS}]")
# Windows takes these names for devices, and drops a dot or space at a name's end.
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\..*)?|.*[. ]", re.I)
_DRIVE_LETTER = re.compile(r"[A-Za-z]:/")

NOT_DOWNLOADED = "iCloud has not downloaded it; open it, or choose Keep Downloaded for its folder in Finder"
_PLACEHOLDER_SUFFIX = ".icloud"

Ignore = Callable[[str], bool]  # tells whether a path is to be left out


def is_hidden(name: str) -> bool:
    """Tell whether a name is a dot-file, `node_modules`, or one of the lock files that office programs leave."""
    return name.startswith((".", "~$")) or name == "node_modules"


def is_note_name(name: str) -> bool:
    """Tell whether a name ends in a Markdown suffix, in upper or lower case."""
    # The first test spares nearly every name a lower-case copy.
    return name.endswith(".md") or name.lower().endswith(SUFFIXES)


def placeholder_of(name: str) -> str:
    """Return the name of the file that iCloud leaves in place of one that is only in the cloud."""
    return f".{name}{_PLACEHOLDER_SUFFIX}"


def note_behind(name: str) -> str | None:
    """For the name of iCloud's placeholder of a note, return the note's name. For any other name, return None."""
    inner = name[1 : -len(_PLACEHOLDER_SUFFIX)]
    return inner if name == placeholder_of(inner) and is_note_name(inner) and not is_hidden(inner) else None


def is_safe_name(name: str) -> bool:
    """Tell whether a name is UTF-8 and has no control character, backslash or character that this system forbids."""
    return not _UNSAFE.search(name)


def clean_path(path: object, *, folder: bool = False) -> str:
    """Return a caller's path in its plain form: relative, with "/" between its parts and no empty or "." part.

    Raises InvalidPath unless it could name a note inside the opened folder or, with `folder`, a folder there.
    """
    if isinstance(path, os.PathLike):
        path = os.fspath(path).replace(os.sep, "/")
    if not isinstance(path, str):
        raise InvalidPath("a path is text, such as notes/tea.md")
    if _UNSAFE.search(path):
        raise InvalidPath(f'{path[:100]!r} holds a backslash or a control character; put "/" between its parts')
    parts = [part for part in path.split("/") if part not in ("", ".")]
    _check_parts(path, parts)
    if not folder:
        names_a_note = bool(parts) and is_note_name(parts[-1])
        if not names_a_note:
            raise InvalidPath(f'"{path}" is not the path of a note; a note\'s name ends in .md')
    return "/".join(parts)


def _check_parts(path: str, parts: list[str]) -> None:
    """Refuse a path that leaves the opened folder, is too long, or goes through a hidden name."""
    is_absolute = path.startswith("/") or _DRIVE_LETTER.match(path)
    if is_absolute or ".." in parts:
        raise InvalidPath(f'{path[:200]}: a path is relative to the opened folder; leave out ".." and a leading "/"')
    has_long_name = any(len(part.encode()) > _MAX_NAME_BYTES for part in parts)
    if has_long_name or len(path.encode()) > MAX_PATH_BYTES:
        raise InvalidPath(f"{path[:60]}...: over {MAX_PATH_BYTES} bytes, or {_MAX_NAME_BYTES} in one name; shorten it")
    if any(is_hidden(part) for part in parts):
        raise InvalidPath(f"{path}: dot-files, dot-folders and node_modules hold no notes; choose another name")
    if system.IS_WINDOWS and any(map(_RESERVED_ON_WINDOWS.fullmatch, parts)):
        raise InvalidPath(
            f'{path}: Windows keeps no name such as "con" or "nul", or with "." or " " last; choose another'
        )


@lru_cache(maxsize=64)
def compile_ignore(patterns: str) -> Ignore:
    """Turn lines in the syntax of `.gitignore` into a test of paths. A folder is asked for with "/" at its end.

    Raises ValueError for a bad pattern.
    """
    import pathspec

    try:
        return pathspec.GitIgnoreSpec.from_lines(patterns.split("\n")).match_file
    except re.error as error:
        raise ValueError(error) from None
