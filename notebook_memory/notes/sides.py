"""A note with git's conflict markers is two notes in one file. Each side's header speaks only for its own text."""

from typing import NamedTuple

from notebook_memory.notes.conflicts import SIDES, Region, lines_of_side, regions_of
from notebook_memory.notes.fields import Fields
from notebook_memory.notes.header import read_fields, read_header
from notebook_memory.notes.header_lines import Problem


class Sides(NamedTuple):
    """The two sides of a note that a merge left unsettled."""

    regions: list[Region]  # for each line
    headers: dict[Region, Fields]
    body_lines: list[str]  # the note's lines, with the markers and both headers blank

    @property
    def problem(self) -> Problem:
        """What to tell whoever reads the note."""
        line = self.regions.index(Region.NEITHER) + 1
        return Problem(line, "it holds git's conflict markers; keep one side and remove the markers")

    def fields_at(self, line: int) -> Fields | None:
        """The header of the side that a line is on, counting from 1. None for a line that both sides have."""
        return self.headers.get(self.regions[line - 1])

    def common_fields(self, as_written: Fields) -> Fields:
        """What holds for the note as a whole. Neither side can vouch for the other, unlock it or hide it."""
        ours, theirs = (self.headers[side] for side in SIDES)
        return ours._replace(
            owners=tuple(dict.fromkeys((*as_written.owners, *ours.owners, *theirs.owners))),
            key=ours.key or theirs.key,
            confirmed=ours.confirmed and theirs.confirmed,
            pinned=ours.pinned or theirs.pinned,
            expires=max(ours.expires, theirs.expires) if ours.expires and theirs.expires else None,
        )


def read_sides(lines: list[str]) -> Sides | None:
    """The sides of a note's lines, or None where they have no conflict."""
    regions = regions_of(lines)
    if regions is None:
        return None
    body_lines = ["" if region is Region.NEITHER else line for line, region in zip(lines, regions, strict=True)]
    headers = {}
    for side in SIDES:
        indexes = lines_of_side(regions, side)
        header = read_header([lines[index] for index in indexes] or [""])
        headers[side], _ = read_fields(header)
        for index in indexes[: header.body]:
            body_lines[index] = ""
    return Sides(regions, headers, body_lines)
