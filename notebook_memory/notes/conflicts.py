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


class Region(Enum):
    """Where a line stands with respect to git's conflict markers."""

    SHARED = auto()
    OURS = auto()
    THEIRS = auto()
    NEITHER = auto()  # a marker, or a line of the common ancestor


SIDES = (Region.OURS, Region.THEIRS)
OPENING_MARKER = "<<<<<<< "


def original_of(path: str) -> str | None:
    """For a sync tool's conflict copy, return the path that it is a copy of. For any other path, return None."""
    folder, slash, name = path.rpartition("/")
    plain = _COPY.sub("", name)
    return folder + slash + plain if plain != name else None


def regions_of(lines: list[str]) -> list[Region] | None:
    """For lines with git's conflict markers outside code blocks, return where each stands.

    Return None if there is no conflict, or if the last one is never closed.
    """
    regions = []
    region = Region.SHARED
    in_code = False
    for line in lines:
        next_region = None if in_code else _region_after(line, region)
        if next_region is not None:
            region = next_region
            regions.append(Region.NEITHER)
            continue
        if region is Region.SHARED and line.lstrip().startswith(("```", "~~~")):
            in_code = not in_code
        regions.append(region)
    return regions if Region.NEITHER in regions and region is Region.SHARED else None


def lines_of_side(regions: list[Region], side: Region) -> list[int]:
    """Return the indexes of the lines that one side's text is made of."""
    return [index for index, region in enumerate(regions) if region in (side, Region.SHARED)]


def split_conflict(text: str) -> tuple[str, str] | None:
    """Return a text with git's conflict markers as each side has it, ours first. Return None for any other text."""
    if OPENING_MARKER not in text:
        return None
    lines = text.split("\n")
    regions = regions_of(lines)
    if regions is None:
        return None
    ours, theirs = ("\n".join(lines[index] for index in lines_of_side(regions, side)) for side in SIDES)
    return ours, theirs


def _region_after(line: str, region: Region) -> Region | None:
    """The region that `line` opens, or None if it is no marker where it stands."""
    if region is Region.SHARED:
        return Region.OURS if line.startswith(OPENING_MARKER) else None
    if line.startswith("||||||| "):
        return Region.NEITHER
    if line.rstrip() == "=======":
        return Region.THEIRS
    if line.startswith(">>>>>>> "):
        return Region.SHARED
    return None
