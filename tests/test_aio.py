import asyncio
import inspect
import pydoc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from notebook_memory import AccessDenied, Drive, DriveUnavailable, InvalidInput, Memory, NotFound, Watcher, exchange
from notebook_memory.aio import AsyncDrive, AsyncMemory, AsyncWatcher
from notebook_memory.store.locks import locked
from tests.support import texts

NOT_AWAITED = {"memory", "all_owners", "folder", "in_project"}


def play(scene):
    """The limit only ends a test that would hang."""
    return asyncio.run(asyncio.wait_for(scene, 60))


def parameters(function):
    return [(one.name, one.kind, one.default) for one in inspect.signature(function).parameters.values()]


@pytest.mark.parametrize(("blocking", "awaited"), [(Drive, AsyncDrive), (Memory, AsyncMemory), (Watcher, AsyncWatcher)])
def test_every_verb_is_there_with_its_arguments(blocking, awaited):
    for name in [name for name in vars(blocking) if name[0] != "_" and name != "mount"]:
        own, other = getattr(awaited, name), getattr(blocking, name)
        assert inspect.getdoc(own), name
        if not isinstance(other, property):
            assert parameters(own) == parameters(other), name
            assert inspect.iscoroutinefunction(own) == (name not in NOT_AWAITED), name


def test_exchange_opening_and_help_follow_the_blocking_ones():
    for name in exchange.__all__:
        assert parameters(getattr(AsyncMemory, name))[1:] == parameters(getattr(exchange, name))[1:]
    assert parameters(AsyncDrive)[:-1] == parameters(Drive)
    shown = pydoc.render_doc(AsyncMemory, renderer=pydoc.plaintext)
    assert "async search(self, question" in shown and "Find the passages that answer a question" in shown


def test_the_verbs_work_and_the_loop_touches_no_file(tmp_path):
    touched = []
    loops = set()

    def notice(event, arguments):
        if threading.get_ident() in loops and (event in ("open", "import") or event.startswith("os.")):
            touched.append((event, arguments[0]))

    async def scene():
        loops.add(threading.get_ident())
        await AsyncDrive.init(tmp_path / "drive")
        drive = AsyncDrive(tmp_path / "drive")
        memory = drive.memory("dana", project="web")
        async with await drive.watch() as watcher:
            note = await memory.remember("Rows on Sundays.")
            await memory.ingest([{"role": "user", "content": "I swim."}], source="chat/7")
            assert await watcher.wait()
        await memory.export(tmp_path / "dana.zip")
        assert (await drive.remove("dana")).notes == 2
        await memory.in_project(None).import_file(tmp_path / "dana.zip")
        assert (note.project, await memory.home, watcher.running, drive.is_drive) == ("web", "dana/", False, True)
        found = texts(await memory.search("swim", source="chat/7"))
        loops.clear()
        return found

    sys.addaudithook(notice)
    try:
        assert (play(scene()), touched) == (["User: I swim."], [])
    finally:
        loops.clear()


def test_refusals_reach_the_caller(drive, tmp_path):
    missing = AsyncDrive(tmp_path / "missing")
    for error, call in [
        (DriveUnavailable, missing.memory("dana").list()),
        (AccessDenied, AsyncDrive(drive).memory().list()),
        (NotFound, AsyncDrive(drive).memory("dana").read("dana/no.md")),
    ]:
        with pytest.raises(error):
            play(call)
    for make in (lambda: missing.memory(""), lambda: AsyncDrive(tmp_path, before_write=asyncio.sleep)):
        with pytest.raises(InvalidInput):
            make()


@contextmanager
def held(drive, name):
    with locked(str(drive.path / name / ".notebook/lock")):
        yield


def test_a_locked_notebook_holds_up_only_its_own_writes(drive, alice):
    alice.remember("Likes tea.")

    async def scene():
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(1))
        opened = AsyncDrive(drive, threads=4)
        with held(drive, "alice"):
            turns = [[{"role": "user", "content": f"turn {number}"}] for number in range(1, 13)]
            waiting = [asyncio.create_task(opened.memory("alice").ingest(turn, source="chat/7")) for turn in turns]
            waiting += [asyncio.create_task(opened.memory("alice").remember(f"Fact {n}.")) for n in range(8)]
            await asyncio.sleep(0)
            assert (await opened.memory("bob").remember("Likes milk.")).outcome == "created"
            assert texts(await opened.memory("alice").search("tea")) == ["Likes tea."]
            assert await asyncio.to_thread(lambda: "free") == "free"
            assert not any(task.done() for task in waiting)
        await asyncio.gather(*waiting)

    play(scene())
    (chat,) = alice.list(source="chat/7")
    assert [one.text for one in alice.why(chat.path)] == [f"User: turn {number}" for number in range(1, 13)]


def test_a_cancelled_write_is_whole_or_absent(drive, alice):
    begun, go_on = threading.Event(), threading.Event()

    def before_write(_):
        begun.set()
        return go_on.wait(60)

    async def scene():
        async with AsyncDrive(drive.path, before_write=before_write, threads=1) as opened:
            tasks = [asyncio.create_task(opened.memory("alice").remember(text)) for text in ("Begun.", "Waiting.")]
            await asyncio.to_thread(begun.wait, 60)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            go_on.set()
        return [task.cancelled() for task in tasks]

    assert (play(scene()), [note.body for note in alice.list()]) == ([True, True], ["Begun."])


def test_a_removal_takes_the_writes_that_began_before_it(drive, alice):
    alice.remember("Likes tea.")

    async def scene():
        opened = AsyncDrive(drive)
        with held(drive, "alice"):
            calls = [*(opened.memory("alice").remember(f"Fact {n}.") for n in range(6)), opened.remove("alice")]
            together = asyncio.gather(*calls)
            await asyncio.sleep(0)
        return (await together)[-1].notes

    assert (play(scene()), drive.notebooks()) == (7, [])


def test_stopping_a_watcher_that_waits_for_a_lock_leaves_the_loop_free(drive, alice):
    alice.remember("Likes tea.")

    async def scene():
        opened = AsyncDrive(drive)
        with held(drive, "alice"):  # it has a pack to write before it stops
            watcher = await opened.watch()
            stopping = asyncio.create_task(watcher.stop())
            await opened.memory("bob").remember("Likes milk.")
            assert not stopping.done()
        await stopping
        return watcher.running

    assert play(scene()) is False
