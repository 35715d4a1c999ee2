"""`Drive` and `Memory` for asyncio: the same verbs, arguments and results, awaited.

    from notebook_memory.aio import AsyncDrive

    drive = await AsyncDrive.init("memory")
    memory = drive.memory("dana")
    await memory.remember("Rows on Sundays.", source="chat/7")
    result = await memory.search("which sport?")

All work runs on the drive's own threads, and so do callbacks such as `progress` and `before_write`.

Cancelling ends the wait at once. A call that has not begun never does. One that has begun runs to its end, and its
result is dropped. So a cancelled write is whole or absent, and `remember` and `ingest` are safe to repeat.
"""

import asyncio
import contextvars
import functools
import inspect
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Mapping
from concurrent.futures import Future
from datetime import datetime
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from notebook_memory import access, exchange
from notebook_memory.drive import Drive
from notebook_memory.errors import InvalidInput
from notebook_memory.memory import Memory
from notebook_memory.memory.base import MemoryBase
from notebook_memory.notes.dates import utc_now
from notebook_memory.reading.projects import checked_project
from notebook_memory.results import Note
from notebook_memory.upkeep.removing import Removed
from notebook_memory.upkeep.watch import Watcher
from notebook_memory.workers import Lane, Workers

__all__ = ["AsyncDrive", "AsyncMemory", "AsyncWatcher"]

P = ParamSpec("P")
T = TypeVar("T")
Blocking = TypeVar("Blocking", bound=Drive | MemoryBase)
_THREADS = 64
_OPENING = Lane("opening", locks=False)


def _verb(
    method: Callable[Concatenate[Blocking, P], T], *, locks: bool, in_order_by_source: bool = False
) -> Callable[Concatenate["_Awaited", P], Coroutine[Any, Any, T]]:
    """Make the awaited form of a method. `locks` says whether it may wait for a notebook's lock.

    With `in_order_by_source`, calls that have the same `source` run one by one.
    """

    async def awaited(self: "_Awaited", /, *arguments: P.args, **options: P.kwargs) -> T:
        lane = self._lane(options.get("notebook"), locks=locks)
        source = options.get("source")
        series = source if in_order_by_source and isinstance(source, str) else None
        future = self._submit(lane, lambda: method(self._blocking(), *arguments, **options), series)
        return await asyncio.wrap_future(future)

    _describe(awaited, method)
    return awaited


def _watching(
    method: Callable[Concatenate[Blocking, P], Watcher],
) -> Callable[Concatenate["_Awaited", P], Coroutine[Any, Any, "AsyncWatcher"]]:
    """Make the awaited form of `watch`."""

    async def awaited(self: "_Awaited", /, *arguments: P.args, **options: P.kwargs) -> AsyncWatcher:
        lane = self._lane(None, locks=True)
        future = self._submit(lane, lambda: method(self._blocking(), *arguments, **options))
        try:
            return AsyncWatcher(await asyncio.wrap_future(future), self._workers)
        except asyncio.CancelledError:
            future.add_done_callback(functools.partial(_stop_unwanted, self._workers))
            raise

    _describe(awaited, method, returns="AsyncWatcher")
    return awaited


def _describe(awaited: Callable[..., Any], method: Callable[..., Any], returns: str | None = None) -> None:
    """Give it the method's name, docstring and signature, for `help` and for editors."""
    functools.update_wrapper(awaited, method)
    signature = inspect.signature(method)
    first, *others = signature.parameters.values()
    shown = signature.replace(
        parameters=[first.replace(name="self", annotation=first.empty), *others],
        return_annotation=returns or signature.return_annotation,
    )
    vars(awaited)["__signature__"] = shown


def _stop_unwanted(workers: Workers, future: Future[Watcher]) -> None:
    """Nobody else could ever stop a watcher whose start was cancelled."""
    if not future.cancelled() and future.exception() is None:
        workers.submit(Lane("stopping", locks=False), future.result().stop)


class _Awaited:
    """Stands for a blocking object, which only its threads touch."""

    def __init__(self, workers: Workers, blocking: Callable[[], Any], whose: str | None) -> None:
        self._workers = workers
        self._blocking = blocking
        self._whose = whose

    def _lane(self, notebook: object, *, locks: bool) -> Lane:
        """All who write to one shared notebook wait for the same lock."""
        return Lane(("notebook", notebook) if locks and isinstance(notebook, str) else ("owner", self._whose), locks)

    def _submit(self, lane: Lane, work: Callable[[], T], series: Hashable = None) -> Future[T]:
        return self._workers.submit(lane, functools.partial(contextvars.copy_context().run, work), series)


class AsyncWatcher:
    """A `Watcher` whose `wait` and `stop` are awaited.

        async with await drive.watch() as watcher:
            print(watcher.notices)

    Its properties need no await.
    """

    def __init__(self, watcher: Watcher, workers: Workers) -> None:
        """Not for direct use: `watch` makes one."""
        self._watcher = watcher
        self._workers = workers

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    @property
    def notices(self) -> list[str]:
        """The problems that it has at present, each as a sentence."""
        return self._watcher.notices

    @property
    def running(self) -> bool:
        """Whether its thread is alive, as it is until `stop` has finished."""
        return self._watcher.running

    @property
    def healthy(self) -> bool:
        """Whether it runs and the drive is there."""
        return self._watcher.healthy

    @property
    def lag(self) -> float:
        """For how many seconds it has been working off changes without catching up."""
        return self._watcher.lag

    async def wait(self, timeout: float | None = None) -> bool:
        """Wait until every notebook has been scanned once. Returns False if `timeout` seconds ran out first."""
        lane = Lane((self, "wait"), locks=False)
        return await asyncio.wrap_future(self._workers.submit(lane, lambda: self._watcher.wait(timeout)))

    async def stop(self, *, wait: bool = True) -> None:
        """Stop the watcher and, with `wait`, wait until it has. It stops even if this call is cancelled."""
        future = self._workers.submit(Lane((self, "stop"), locks=False), lambda: self._watcher.stop(wait=wait))
        await asyncio.shield(asyncio.wrap_future(future))


class AsyncMemory(_Awaited):
    """One owner's `Memory`, awaited. Get one from `AsyncDrive.memory`.

    It also has `ingest`, `export` and `import_file` as methods. Calls of `ingest` with one `source` run in the order
    in which they began. Other calls that are under way together run in any order.

    Attributes:
        owner: Whose memory it is. It is None for an operator, and in a plain folder where none was named.
        project: The project that it is bound to, if any.
    """

    def __init__(self, workers: Workers, unbound: Callable[[], Memory], owner: str | None, project: str | None) -> None:
        """Not for direct use: `AsyncDrive.memory` and `AsyncDrive.all_owners` make one."""
        self.owner = owner
        self.project = checked_project(project)
        self._unbound = unbound
        super().__init__(workers, lambda: unbound().in_project(project), owner)

    def __repr__(self) -> str:
        return f"<AsyncMemory of {self.owner or 'all owners'}>"

    @property
    def home(self) -> Awaitable[str]:
        """What the paths in the caller's own notebook start with. It reads the settings, so await it."""
        return self._home()

    async def _home(self) -> str:
        return await asyncio.wrap_future(self._submit(self._lane(None, locks=False), lambda: self._blocking().home))

    def in_project(self, project: str | None) -> "AsyncMemory":
        """Give the same owner's memory, bound to another project or, with None, to none. It needs no await."""
        return AsyncMemory(self._workers, self._unbound, self.owner, project)

    search = _verb(Memory.search, locks=False)
    context = _verb(Memory.context, locks=False)
    relevant_to = _verb(Memory.relevant_to, locks=False)
    get = _verb(Memory.get, locks=False)
    read = _verb(Memory.read, locks=False)
    list = _verb(Memory.list, locks=False)
    projects = _verb(Memory.projects, locks=False)
    links = _verb(Memory.links, locks=False)
    history = _verb(Memory.history, locks=False)
    diff = _verb(Memory.diff, locks=False)
    why = _verb(Memory.why, locks=False)
    deleted = _verb(Memory.deleted, locks=False)
    review = _verb(Memory.review, locks=False)
    runs = _verb(Memory.runs, locks=False)
    status = _verb(Memory.status, locks=False)

    remember = _verb(Memory.remember, locks=True)
    supersede = _verb(Memory.supersede, locks=True)
    write = _verb(Memory.write, locks=True)
    append = _verb(Memory.append, locks=True)
    edit = _verb(Memory.edit, locks=True)
    confirm = _verb(Memory.confirm, locks=True)
    pin = _verb(Memory.pin, locks=True)
    seal = _verb(Memory.seal, locks=True)
    move = _verb(Memory.move, locks=True)
    rename_project = _verb(Memory.rename_project, locks=True)
    delete = _verb(Memory.delete, locks=True)
    restore = _verb(Memory.restore, locks=True)
    forget = _verb(Memory.forget, locks=True)
    accept = _verb(Memory.accept, locks=True)
    reject = _verb(Memory.reject, locks=True)
    consolidate = _verb(Memory.consolidate, locks=True)
    undo = _verb(Memory.undo, locks=True)
    sync = _verb(Memory.sync, locks=True)
    doctor = _verb(Memory.doctor, locks=True)
    watch = _watching(Memory.watch)

    ingest = _verb(exchange.ingest, locks=True, in_order_by_source=True)
    export = _verb(exchange.export, locks=True)
    import_file = _verb(exchange.import_file, locks=True)


class AsyncDrive(_Awaited):
    """A `Drive`, awaited. Make one for the whole application; any event loop may use it.

        drive = AsyncDrive("memory")
        await drive.memory("dana").remember("Rows on Sundays.")

    Making one touches no file. The first call opens the folder, and so does `await drive.open()` or `async with`.

    One owner's writes take at most four of its threads, and so do their reads. Calls beyond that wait without a
    thread, so a notebook that is locked holds up neither other owners nor the loop's default executor.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | Drive,
        *,
        before_write: Callable[[Note], Any] | None = None,
        identity: str | os.PathLike[str] | None = None,
        clock: Callable[[], datetime] = utc_now,
        also: Mapping[str, str | os.PathLike[str]] | None = None,
        also_read: Mapping[str, str | os.PathLike[str]] | None = None,
        project_notebook: str | os.PathLike[str] | None = None,
        threads: int = _THREADS,
    ) -> None:
        """Take the arguments of `Drive`, or a `Drive` that is open already.

        `threads` is the most that it ever runs. They are started as they are needed.

        Raises:
            InvalidInput: `threads` is less than 1, `before_write` is a coroutine function, or a `Drive` comes with
                arguments that only opening takes.
        """
        if type(threads) is not int or threads < 1:
            raise InvalidInput("threads is a whole number from 1 on")
        if inspect.iscoroutinefunction(before_write):  # its refusal would never be seen
            raise InvalidInput("before_write runs on a thread and is not awaited; give a plain function")
        self._options: dict[str, Any] = {
            "before_write": before_write,
            "identity": identity,
            "clock": None if clock is utc_now else clock,
            "also": also,
            "also_read": also_read,
            "project_notebook": project_notebook,
        }
        if isinstance(path, Drive) and any(self._options.values()):
            raise InvalidInput("that drive is open already; give these arguments to `Drive`, or give its path here")
        self._options["clock"] = clock
        self._drive = path if isinstance(path, Drive) else None
        self._path = path.path if isinstance(path, Drive) else Path(path).expanduser().absolute()
        self._opening = threading.Lock()
        super().__init__(Workers(threads), self._opened, whose=None)

    @classmethod
    async def init(cls, path: str | os.PathLike[str], *, notebook: bool = False, owner: str | None = None) -> Self:
        """Make a drive, or open it if it is there, as `Drive.init` does."""
        made = cls(path)
        future = made._submit(_OPENING, lambda: Drive.init(made._path, notebook=notebook, owner=owner))
        made._drive = await asyncio.wrap_future(future)
        return made

    def _opened(self) -> Drive:
        with self._opening:
            if self._drive is None:
                self._drive = Drive(self._path, **self._options)
            return self._drive

    async def open(self) -> Self:
        """Open the folder now, and return this object. Raises DriveUnavailable if there is none."""
        await asyncio.wrap_future(self._submit(_OPENING, self._opened))
        return self

    async def close(self) -> None:
        """Wait for the calls that are under way, cancelled ones too. The drive can be used again afterwards."""
        await _ending(self._workers.unfinished())

    async def __aenter__(self) -> Self:
        return await self.open()

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"AsyncDrive({str(self.path)!r})"

    @property
    def path(self) -> Path:
        """The folder's absolute path. Links in it are resolved once it is open."""
        return self._drive.path if self._drive else self._path

    @property
    def is_drive(self) -> bool:
        """False for a plain folder, or a notebook by itself. Raises InvalidInput until the folder is open."""
        if self._drive is None:
            raise InvalidInput(f"{self._path} has not been looked at yet; first call `await drive.open()`")
        return self._drive.is_drive

    def memory(self, owner: str | None = None, *, project: str | None = None) -> AsyncMemory:
        """Give one owner's memory, as `Drive.memory` does. It needs no await.

        Raises InvalidInput for a name that cannot be used. With no owner on a drive, each call raises AccessDenied.
        """
        if owner is not None:
            access.check_owner(owner)
        return AsyncMemory(self._workers, lambda: self._opened().memory(owner), owner, project)

    def all_owners(self) -> AsyncMemory:
        """Give an operator's memory. Never hand it to an agent. It needs no await."""
        return AsyncMemory(self._workers, lambda: self._opened().all_owners(), owner=None, project=None)

    def folder(self, owner: str) -> str:
        """Give the name of an owner's folder on a drive, whether or not it exists. It needs no await."""
        return access.folder_for(owner)

    async def remove(self, owner: str, *, dry_run: bool = False) -> Removed:
        """Remove an owner for good, as `Drive.remove` does. Their writes that began earlier end first, and go too."""
        lane = self.memory(access.check_owner(owner))._lane(None, locks=True)
        await _ending(self._workers.unfinished(lane))
        return await asyncio.wrap_future(self._submit(lane, lambda: self._opened().remove(owner, dry_run=dry_run)))

    notebooks = _verb(Drive.notebooks, locks=False)
    runs = _verb(Drive.runs, locks=False)
    status = _verb(Drive.status, locks=False)
    prepare_model = _verb(Drive.prepare_model, locks=False)

    sync = _verb(Drive.sync, locks=True)
    consolidate = _verb(Drive.consolidate, locks=True)
    undo = _verb(Drive.undo, locks=True)
    watch = _watching(Drive.watch)


async def _ending(futures: list[Future[Any]]) -> None:
    """Wait until all have ended, however they do. Cancelling this wait cancels none of them."""
    for future in futures:
        ended: Future[None] = Future()
        future.add_done_callback(functools.partial(_signal, ended))
        await asyncio.wrap_future(ended)


def _signal(ended: Future[None], _: Future[Any]) -> None:
    if ended.set_running_or_notify_cancel():
        ended.set_result(None)
