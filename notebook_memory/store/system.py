"""What differs between systems. Windows neither removes nor replaces a file that any process has open or mapped."""

import os
import sys
import time
from collections.abc import Iterator

IS_WINDOWS = sys.platform == "win32"
_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6)  # seconds


def attempts() -> Iterator[bool]:
    """Yield whether each try at a file that may be in use is the last. On Windows it pauses between them."""
    for pause in _PAUSES:
        yield False
        if IS_WINDOWS:
            time.sleep(pause)
    yield True


def usable_cores() -> int:
    """How many cores this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
