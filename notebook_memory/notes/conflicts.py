"""The traces that git and sync tools leave when two people changed one note."""

import re
from enum import Enum, auto

_COPY = re.compile(
    r"\.sync-conflict-\d{8}-\d{6}(?:-\w+)?"  # Syncthing
    r"| ?\([^()/]*(?:conflicted copy|case conflict|conflict \d)[^()/]*\)"  # Dropbox, Nextcloud, Obsidian Sync
    r"|_conflict-\d{8}-\d{6}"  # ownCloud
    r"|-(?-i:(?:DESKTOP|LAPTOP)-[A-Z0-9]{7,8})",  # OneDrive
    re.I,
)


class _Region(Enum):
    """Where a line stands with respect to git's conflict markers."""

    SHARED = auto()
    OURS = auto()
    BASE = auto()  # the common ancestor's lines, which neither side keeps
    THEIRS = auto()


def original_of(path: str) -> str | None:
    """For a sync tool's conflict copy, return the path that it is a copy of. For any other path, return None."""
    folder, slash, name = path.rpartition("/")
    plain = _COPY.sub("", name)
    return folder + slash + plain if plain != name else None


def split_conflict(text: str) -> tuple[str, str] | None:
    """For a text with git's conflict markers outside code blocks, return the text as each side has it, ours first.

    Return None if there is no conflict, or if the last one is never closed.
    """
    if "<<<<<<< " not in text:
        return None
    ours: list[str] = []
    theirs: list[str] = []
    receivers = {_Region.SHARED: [ours, theirs], _Region.OURS: [ours], _Region.BASE: [], _Region.THEIRS: [theirs]}
    region = _Region.SHARED
    in_code = False
    has_conflict = False
    for line in text.split("\n"):
        next_region = None if in_code else _region_after(line, region)
        if next_region is not None:
            region = next_region
            has_conflict = True
            continue
        if region is _Region.SHARED and line.lstrip().startswith(("```", "~~~")):
            in_code = not in_code
        for side in receivers[region]:
            side.append(line)
    if has_conflict and region is _Region.SHARED:
        return "\n".join(ours), "\n".join(theirs)
    return None


def _region_after(line: str, region: _Region) -> _Region | None:
    """The region that `line` opens, or None if it is no marker where it stands."""
    if region is _Region.SHARED:
        return _Region.OURS if line.startswith("<<<<<<< ") else None
    if line.startswith("||||||| "):
        return _Region.BASE
    if line.rstrip() == "=======":
        return _Region.THEIRS
    if line.startswith(">>>>>>> "):
        return _Region.SHARED
    return None
