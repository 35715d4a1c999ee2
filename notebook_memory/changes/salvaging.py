"""Tell `index/salvage.py` which notes a forget leaves, so that the next epoch need not index them again."""

import logging
from collections.abc import Sequence

from notebook_memory.changes.inventory import Inventory
from notebook_memory.index.salvage import Staying, salvage
from notebook_memory.store.paths import STATE
from notebook_memory.store.swaps import Change


def salvage_index(inventory: Inventory, changes: Sequence[Change], folder: str) -> None:
    """Fill `folder` with what may stay of the index and the vectors once these changes are made."""
    view, timeline = inventory.view, inventory.timeline
    untouched = timeline.present - timeline.excluded - {change.path for change in changes}
    rewritten = {change.path: change.data for change in changes if change.data is not None}
    versions = inventory.sieve.file_versions
    staying = Staying(
        untouched={path: versions.get(path) for path in untouched if _is_note(path)},
        rewritten={path: data for path, data in rewritten.items() if _is_note(path)},
    )
    for notice in salvage(view.notebook, staying, folder):
        view.tell(notice)
        logging.getLogger("notebook_memory.index").warning("%s", notice)  # a forget's report has no notices


def _is_note(path: str) -> bool:
    """The files in review and the reports of runs are in no index."""
    return not path.startswith(STATE)
