"""The `notebook-memory` command. It imports next to nothing until it knows that no resident does the work."""

import atexit
import gc
import io
import os
import sys

from notebook_memory.cli.resident.asking import answered_elsewhere
from notebook_memory.cli.words import COMMANDS, READING, is_hook

__all__ = ["COMMANDS", "main"]
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main() -> None:
    """Run the command in `sys.argv` and exit: with 0 if it worked, 1 after a refusal, and 2 for wrong usage."""
    _prepare_process()
    words = sys.argv[1:]
    if is_hook(words):
        from notebook_memory.cli.hook_guard import run_hook

        run_hook(words)
    try:
        if words and words[0] in READING and answered_elsewhere(words):
            sys.exit(0)
    except KeyboardInterrupt:
        from notebook_memory.cli.group import fail_interrupted

        print(file=sys.stderr)  # as click does, to leave the line with the "^C"
        fail_interrupted()
    except OSError as error:
        from notebook_memory.cli.group import fail_on

        fail_on(error)
    from notebook_memory.cli.group import run

    run()


def _prepare_process() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Programs expect UTF-8, whatever the system's code page. A terminal's encoding may lack some characters.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    # The matrices are small, and starting BLAS's threads costs more than they save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage; collecting among them, at the start and at exit, is wasted time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def __getattr__(name: str) -> object:
    """Load `cli`, the group of all commands, when it is asked for."""
    if name != "cli":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from notebook_memory.cli.group import cli

    return cli
