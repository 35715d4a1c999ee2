"""A second process that takes a share of a large update, since parsing holds the interpreter's lock.

It publishes like any other writer. Whatever it leaves undone, its parent finds in the next comparison.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_WORTH_IT = 4000  # files
_START_UP = 900  # the files that the parent gets through while the helper starts


def share_for_helper(count: int) -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # In an embedded interpreter, sys.executable is some other program.
    is_python = os.path.basename(sys.executable or "").lower().startswith("python")
    return (count - _START_UP) // 2 if count >= _WORTH_IT and cores > 1 and is_python else 0


@contextmanager
def helping(job: dict[str, object], job_file: str) -> Iterator[None]:
    with open(job_file, "w", encoding="utf-8") as file:
        json.dump(job, file)
    start = f"import sys; sys.path.append({str(Path(__file__).parents[2])!r}); "
    start += "from notebook_memory.index.index import help_with; help_with(sys.argv[1])"
    quiet = subprocess.DEVNULL
    command, variables = [sys.executable, "-P", "-c", start, job_file], os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, env=variables) as helper:
        try:
            yield
        except BaseException:
            helper.kill()
            raise
    os.unlink(job_file)
