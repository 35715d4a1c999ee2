"""Join segments of like size, and rewrite those in which many notes no longer count."""

from itertools import pairwise

from notebook_memory.index.columns import join
from notebook_memory.index.manifest import Folder, Wanted
from notebook_memory.index.segment import COLUMNS_FILE
from notebook_memory.index.snapshot import Part, Snapshot
from notebook_memory.index.state_edits import StateEdits
from notebook_memory.index.states import FileStates

MAX_MERGE = 65_536  # passages
_QUICK_MERGE = 4096  # the most passages that a write stops to merge
_MANY_PARTS = 16  # that could still be merged; from here on, a write makes the larger merges too
_LEAST_ALIVE = 0.7  # the share of a segment's passages below which it is rewritten
_LIKE_SIZE = 3  # times


def merge_after_update(folder: Folder) -> Snapshot:
    """Make the merges that are quick, and leave the others to `sync` while the segments are few."""
    can_grow = sum(part.passage_count <= MAX_MERGE // 2 for part in folder.load().parts)
    return merge_segments(folder, most=_QUICK_MERGE if can_grow < _MANY_PARTS else MAX_MERGE)


def merge_segments(folder: Folder, *, most: int = MAX_MERGE) -> Snapshot:
    """Merge until nothing is worth it, up to `most` passages at a time, and return the index."""
    while True:
        snapshot = folder.load()
        parts = _worth_merging(snapshot.parts, most)
        if not parts:
            return snapshot
        listing = folder.stage(join([part.segment.draft(part.alive) for part in parts]))
        with folder.lock():
            edits = StateEdits(folder.load())
            states = FileStates.joined([edits.hand_over(part, part.alive) for part in parts])
            segments = [*edits.segments(), Wanted(listing, states)]
            # The largest first, so that the last is the small one that new notes join.
            folder.publish(sorted(segments, key=lambda one: -one.listing.files[COLUMNS_FILE].size))


def _worth_merging(parts: list[Part], most: int) -> list[Part]:
    """Each passage is rewritten a logarithmic number of times, and few segments remain."""
    small = [part for part in parts if part.segment.is_small]
    large = [part for part in parts if not part.segment.is_small]
    for part in large:
        if part.passage_count < _LEAST_ALIVE * part.segment.passage_count and part.passage_count <= most:
            return [part]
    if len(small) > 1:
        return small
    for smaller, larger in pairwise(sorted(large, key=lambda part: part.passage_count)):
        are_alike = larger.passage_count <= _LIKE_SIZE * smaller.passage_count
        if are_alike and smaller.passage_count + larger.passage_count <= most:
            return [larger, smaller]
    return []
