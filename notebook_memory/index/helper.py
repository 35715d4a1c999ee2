"""A second process that takes a share of a large update, since parsing holds the interpreter's lock.

It publishes like any other writer. Whatever it leaves undone, its parent indexes afterwards.
"""

import gc
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

from notebook_memory.index.damage import writing_index
from notebook_memory.index.manifest import Folder
from notebook_memory.index.publishing import index_backlog
from notebook_memory.index.scanning import Backlog
from notebook_memory.models.static import Model
from notebook_memory.store.cache import cache_root, read_json, write_json
from notebook_memory.store.files import remove
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.system import usable_cores

_WORTH_IT = 4000  # files
_HEAD_START = 900  # the files that the parent gets through while the helper starts
_ERROR_BYTES = 2000  # how much of the end of its error output is read


class Job(NamedTuple):
    """What a helper is to index."""

    root: str
    on_drive: bool
    model_folder: str | None
    paths: list[str]


def share_for_helper(new_files: int) -> int:
    """How many of these files a helper should take. It is 0 where a helper would not pay, or could not be started."""
    # In an embedded interpreter, sys.executable is some other program.
    is_python = os.path.basename(sys.executable or "").lower().startswith("python")
    if new_files < _WORTH_IT or usable_cores() < 2 or not is_python:
        return 0
    return (new_files - _HEAD_START) // 2


def run_helper(job: Job, folder: Folder, *, meanwhile: Callable[[], None]) -> str | None:
    """Have a helper do the job while this process does other work. Returns why it failed, or None if it did not.

    If `meanwhile` raises, the helper is stopped and the exception goes on to the caller.
    """
    job_file = os.path.join(folder.path, "job.json")
    with writing_index(folder.path):
        write_json(job_file, job._asdict())
        errors = tempfile.TemporaryFile(dir=folder.path)  # noqa: SIM115 (a pipe could fill up and stall the helper)
    try:
        try:
            helper = _start(job_file, errors)
        except OSError as error:
            meanwhile()
            return f"it could not be started: {error.strerror}"
        with helper:
            try:
                meanwhile()
                helper.wait()
            except BaseException:
                helper.kill()
                raise
        return _failure(helper.returncode, errors)
    finally:
        errors.close()
        remove(job_file)


def _start(job_file: str, errors: IO[bytes]) -> subprocess.Popen[bytes]:
    package_home = str(Path(__file__).parents[2])
    program = f"import sys; sys.path.append({package_home!r}); from {__name__} import main; main(sys.argv[1])"
    return subprocess.Popen(
        [sys.executable, "-P", "-c", program, job_file],
        stdin=subprocess.PIPE,  # see `_end_with_parent`
        stdout=subprocess.DEVNULL,
        stderr=errors,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )


def _failure(status: int, errors: IO[bytes]) -> str | None:
    if status == 0:
        return None
    ending = f"it was killed by signal {-status}" if status < 0 else f"exit status {status}"
    errors.seek(max(errors.seek(0, os.SEEK_END) - _ERROR_BYTES, 0))
    lines = errors.read().decode(errors="replace").strip().splitlines()
    return f"{ending}: {lines[-1][:200]}" if lines else ending


def _end_with_parent() -> None:
    """Nothing is sent to the helper's input, which closes when its parent ends, however that comes about."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main(job_file: str) -> None:
    """What the helper process does."""
    threading.Thread(target=_end_with_parent, daemon=True).start()
    job = Job(**read_json(job_file))
    notebook = Notebook(job.root, cache_root(), on_drive=job.on_drive)
    model = Model(job.model_folder) if job.model_folder else None
    gc.disable()  # it makes no cycles, and ends with its job
    index_backlog(notebook, model, Folder(os.path.dirname(job_file)), Backlog(job.paths, gone=[]))
