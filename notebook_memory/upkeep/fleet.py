"""One task per notebook: in turn, on local cores, or on a Dask cluster. One that fails stops no other."""

import os
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import TypeVar

from notebook_memory.consolidate.runs import Run
from notebook_memory.errors import InvalidInput, MissingExtra, NotebookError, StorageError
from notebook_memory.reading.mount import Mount
from notebook_memory.results import Progress
from notebook_memory.store.files import storage_errors
from notebook_memory.upkeep.sync import Synced

T = TypeVar("T")
Total = TypeVar("Total", Synced, Run)
Task = Callable[..., T]  # takes a view, and `progress`


def _attempt(mount: Mount, name: str, task: Task[T], progress: Progress | None = None) -> T | NotebookError:
    try:
        with storage_errors(name or mount.root):
            return task(mount.view(None, name), progress=progress)
    except NotebookError as error:
        return error


def _elsewhere(root: str, now: datetime, task: Task[T], name: str) -> T | NotebookError:
    try:
        return _attempt(Mount(root, lambda: now), name, task)
    except NotebookError as error:
        return error


def for_each_notebook(
    mount: Mount, task: Task[Total], total: Total, *, jobs: int, scheduler: str | None, progress: Progress | None
) -> Total:
    if not isinstance(jobs, int) or not 1 <= jobs <= 1024:
        raise InvalidInput("jobs must be a whole number from 1 to 1024")
    names = mount.names(None)
    remote = partial(_elsewhere, mount.root, mount.clock(), task)
    if scheduler:
        results = _on_cluster(scheduler, remote, names)
    elif jobs > 1 and len(names) > 1:
        results = _on_cores(jobs, remote, names)
    else:
        results = (_attempt(mount, name, task, progress) for name in names)
    for number, result in enumerate(results):
        if progress and len(names) > 1:
            progress("notebooks", number + 1, len(names))
        if not isinstance(result, NotebookError):
            total.include(result)
        elif mount.is_drive:
            total.failed[names[number]] = str(result)
        else:
            raise result
    return total


def _on_cores(jobs: int, remote: Callable[[str], T | NotebookError], names: list[str]) -> Iterator[T | NotebookError]:
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    done = deaths = 0
    while done < len(names):
        # After a worker's death go on one at a time, to learn which notebook is the cause.
        with ProcessPoolExecutor(1 if deaths else min(jobs, len(names)), get_context("spawn")) as pool:
            try:
                for result in pool.map(remote, names[done:]):
                    done += 1
                    yield result
            except BrokenExecutor:
                if deaths:
                    done += 1
                    yield StorageError("its worker process died; run it with --jobs 1 to see why")
                deaths += 1


def _on_cluster(
    address: str, remote: Callable[[str], T | NotebookError], names: list[str]
) -> Iterator[T | NotebookError]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise MissingExtra.named("dask") from None
    try:
        client = Client(address, set_as_default=False, timeout=15)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise StorageError(f"{address}: no Dask scheduler answers ({error}); check the address") from error
    with client:
        # Dask runs a dead worker's task again, and that run finishes whatever the first left pending.
        for future in client.map(remote, names, pure=False, key=f"notebook-{os.urandom(4).hex()}"):
            try:
                yield future.result()
            except KilledWorker:
                yield StorageError("it killed every worker that took it; run it without --scheduler to see why")
