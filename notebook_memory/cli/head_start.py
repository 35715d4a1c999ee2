"""Start a search's scan before its drive is opened, since opening it takes the slow imports."""

import os
from contextlib import AbstractContextManager, nullcontext

from notebook_memory.cli.command import Call
from notebook_memory.errors import NotebookError


def head_start(call: Call) -> AbstractContextManager[None]:
    """Scan the caller's own notebook on the side for the length of a block. A wrong guess at it only goes unused."""
    # These are too slow to load for `--help`.
    from notebook_memory.access import folder_for
    from notebook_memory.store import early_scan
    from notebook_memory.store.cache import cache_root
    from notebook_memory.store.config import DRIVE_FILE
    from notebook_memory.store.notebook import Notebook

    if not early_scan.is_worthwhile():
        return nullcontext()
    try:
        root = os.path.realpath(os.path.expanduser(call.drive_folder))
        if not os.path.lexists(os.path.join(root, DRIVE_FILE)):
            return early_scan.scanning_early(Notebook(root, cache_root()))
        if call.owner:
            own = os.path.join(root, folder_for(call.owner))
            return early_scan.scanning_early(Notebook(own, cache_root(), on_drive=True))
    except NotebookError:
        pass  # opening the drive says what is wrong
    return nullcontext()
