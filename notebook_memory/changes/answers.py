"""A person's answers about facts that change: to a pair in review, and to a statement whose successor is gone."""

from notebook_memory.changes import conflicts
from notebook_memory.changes.batch import Batch
from notebook_memory.changes.superseding import Successor, says_nothing_else, take_place
from notebook_memory.notes.replaced import NOTHING
from notebook_memory.reading.orphans import Orphan
from notebook_memory.reading.successors import Stated
from notebook_memory.reading.view import Loaded, View
from notebook_memory.store.swaps import Change


def keep_one(view: View, item: Loaded, sides: tuple[Stated, Stated], *, keeps_earlier: bool, why: str) -> str:
    """Have the side that a person chose confirmed, and replace the other. Return the path of its note."""
    kept, other = sides if keeps_earlier else sides[::-1]
    batch = Batch(view, [Change(item.path, item.document.version, None)])
    batch.add(*conflicts.dismissing(view, item, is_accepted=not keeps_earlier))
    batch.confirm(kept)
    if not other.replaced_by:
        successor = Successor([kept], changed_back_at=view.now if kept.replaced_by else None)
        take_place(batch, other, successor, as_whole=says_nothing_else(other))
    batch.save("accept", why)
    return kept.loaded.path


def hold_again(view: View, orphan: Orphan, why: str) -> None:
    """Take out what says that the statements were replaced."""
    batch = Batch(view)
    for one in orphan.statements:
        batch.set_successor(one, None)
    batch.save("accept", why)


def stay_replaced(view: View, orphan: Orphan, why: str) -> None:
    """Have the statements end with no successor, so that none is missed."""
    batch = Batch(view)
    for one in orphan.statements:
        batch.set_successor(one, orphan.replaced_by._replace(path=NOTHING, tag=None))
    batch.save("reject", why)
