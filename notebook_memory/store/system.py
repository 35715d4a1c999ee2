"""What Windows does otherwise: it neither removes nor replaces a file that any process has open or mapped."""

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
