"""A writer's claim that one statement replaces another, which waits in review where they may not decide it alone."""

from itertools import count

from notebook_memory.changes import conflicts
from notebook_memory.changes.batch import Batch
from notebook_memory.changes.targets import name_of
from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.header import Value, set_fields
from notebook_memory.reading import verdicts
from notebook_memory.reading.successors import Stated
from notebook_memory.reading.view import REVIEW, View, review_id
from notebook_memory.results import Outcome
from notebook_memory.store.swaps import Change


def claim(view: View, batch: Batch, earlier: Stated, later: Stated) -> Outcome:
    """Put the pair into review, unless it waits there already. Return "unchanged" if a person has turned it down."""
    name = name_of(view, earlier)
    sides = [(one.loaded.path, fingerprint(one.block.text)) for one in (earlier, later)]
    if conflicts.was_turned_down(view, [statement for _, statement in sides]):
        view.tell(f"{name} was not replaced, since a person has answered that in review; only a confirmed fact can")
        return "unchanged"
    path, is_waiting = _place_for(view, batch, earlier, later)
    if not is_waiting:
        text = set_fields(conflicts.conflict_file(view, conflicts.REPLACEMENT, sides).decode(), _hints(earlier, later))
        stale = view.find(path)
        batch.add(Change(path, stale.document.version if stale else None, text.encode()))
    state = "is confirmed, and holds" if earlier.stamp.confirmed else "holds"
    view.tell(f"{name} {state} until a person accepts its replacement, which waits in review as {review_id(path)}")
    return "pending"


def _place_for(view: View, batch: Batch, earlier: Stated, later: Stated) -> tuple[str, bool]:
    """The path of the pair's file, and whether that is there. The same two texts may wait about another subject."""
    pair = verdicts.CLAIM + verdicts.id_of(earlier, later)
    for number in count():
        path = f"{REVIEW}{pair}{number or ''}.md"
        item = view.find(path)
        sides = verdicts.sides_of(view, item) if item else None
        if sides and [one.place for one in sides] == [earlier.place, later.place]:
            return path, True
        if not sides and not batch.has(path):
            break
    return path, False


def _hints(earlier: Stated, later: Stated) -> dict[str, Value]:
    """What `verdicts.sides_of` needs to know beyond each side's path and text."""
    hints: dict[str, Value] = {}
    if earlier.occurrence or later.occurrence:
        hints[verdicts.OCCURRENCES] = [str(earlier.occurrence), str(later.occurrence)]
    if later.replaced_by:
        hints[verdicts.CHANGED_BACK] = True
    return hints
