"""Reading commands that a running watcher answers. Most callers here cannot import numpy, so only it can answer them."""

import json
import os
import pty
import shutil
import signal
import socket
import stat
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from pyrage import x25519

from notebook_memory import Drive
from notebook_memory.cli import group
from notebook_memory.cli.resident import addresses, asking, conditions, listening
from notebook_memory.cli.resident.answering import Answerer
from notebook_memory.cli.resident.listening import Listener
from notebook_memory.index import scanning
from notebook_memory.store import events
from tests.support import COMMAND, eventually, put

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a terminal, /proc and inotify")
LIGHT = [
    sys.executable,
    "-c",
    "import sys; sys.modules.update(numpy=None, click=None); from notebook_memory.cli.main import main; main()",
]
TESTS = "The web tests run with vitest."


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """A `watch` with an owner, a project, a key and an added folder of its own, and a cache with a long path."""
    top = tmp_path_factory.mktemp("world")
    key = x25519.Identity.generate()
    (top / "key").write_text(str(key))
    for name, text in {
        "private/a.md": "Tea of the watcher.",
        "team/a.md": "Tea for the team.",
        "web/.git/HEAD": "",
    }.items():
        put(top, name, text)
    put(top, "config/notebook-memory/setup.json", json.dumps({"drive": str(top / "drive"), "owner": "alice"}))
    variables = {"NOTEBOOK_CACHE": str(top / ("long" * 30)), "NOTEBOOK_MODEL": "none", "XDG_CONFIG_HOME": str(top / "config")}  # fmt: skip
    with pytest.MonkeyPatch.context() as patch:
        enter(patch, variables)
        drive = Drive.init(top / "drive")
        drive.memory("alice", project="web").remember(TESTS, confirmed=True)
        drive.memory("alice", project="api").remember("The api tests run with pytest.", confirmed=True)
        drive.memory("alice").remember("Green tea \x1b[31m, 緑茶.", key="drink")
        drive.memory("bob").remember("Black tea.", key="drink")
        put(top, "drive/alice/pin.md", "The number is 4711.")
        with (top / "drive/alice/.notebook/notebook.yaml").open("a") as settings:
            settings.write(f"sealing: {{recipients: [{key.to_public()}]}}\n")
        drive.memory("alice").seal("alice/pin.md")
        own = {"NOTEBOOK_IDENTITY": str(top / "key"), "NOTEBOOK_OWNER": "alice", "NOTEBOOK_PROJECT": "api"}
        words = ["watch", "--drive", drive.path, "--also", "private"]
        with subprocess.Popen([*COMMAND, *words], env=os.environ | own, cwd=top, stderr=subprocess.PIPE) as watch:
            try:
                assert any(b"watching" in line for line in watch.stderr)
                (file,) = Path(addresses.sockets_folder()).iterdir()
                patch.undo()
                yield SimpleNamespace(top=top, variables=variables, watch=watch, socket=file)
            finally:
                watch.terminate()
    assert (watch.returncode, file.exists()) == (0, False)


def enter(patch, variables):
    for name in [name for name in os.environ if name.startswith("NOTEBOOK_")]:
        patch.delenv(name)
    for name, value in variables.items():
        patch.setenv(name, value)


@pytest.fixture
def beside(world, monkeypatch):
    enter(monkeypatch, world.variables)
    monkeypatch.chdir(world.top)
    monkeypatch.setattr(asking, "_GREETING_SECONDS", 30)
    monkeypatch.setattr(asking, "PATIENCE_SECONDS", 30)
    return world


@pytest.fixture
def asked(capsys):
    """The output that a resident gives for these words, or None."""

    def ask(*words):
        was_answered = asking.answered_elsewhere(list(map(str, words)))
        printed = capsys.readouterr()
        assert was_answered or printed == ("", "")
        return printed if was_answered else None

    return ask


def light(*words, **options):
    """Run a command that can only ask. It tries again, since on a busy machine a resident is rightly passed over."""

    def attempt():
        done = subprocess.run([*LIGHT, *words], **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options)
        return done.returncode == 0 and b"cannot be imported" not in done.stderr and done

    return eventually(attempt)


@pytest.mark.parametrize(
    ("folder", "variables", "words", "has", "lacks"),
    [
        (".", {}, "search tea --all", "緑茶", "watcher."),
        (".", {}, "search tea --all --also team", "@team/a.md", "watcher."),
        ("web", {}, "search tests --all", "vitest", "pytest"),
        ("web", {"NOTEBOOK_PROJECT": "api"}, "context tests", "pytest", "vitest"),
        ("team", {}, "search tests --drive ../drive --owner alice --repository ../web", "vitest", "pytest"),
        ("drive", {"NOTEBOOK_OWNER": "bob"}, "get drink --json", "Black", "Green"),
        ("web", {"NOTEBOOK_DRIVE": "../drive"}, "list --owner bob", "bob/", "alice/"),
    ],
)
def test_the_output_is_that_of_the_callers_own_process(beside, asked, capsys, monkeypatch, folder, variables, words, has, lacks):  # fmt: skip
    monkeypatch.chdir(folder)
    enter(monkeypatch, beside.variables | variables)
    answer = asked(*words.split())
    group.cli.main(words.split(), standalone_mode=False)
    assert answer == capsys.readouterr()
    assert has in answer.out and lacks not in answer.out


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({}, "read alice/pin.md"),
        ({"NOTEBOOK_IDENTITY": "key"}, "read alice/pin.md"),
        ({}, "read @private/a.md"),
        ({}, "search tea --drive drive"),
        ({}, "search tea --limit many"),
        ({}, "search --help"),
        ({}, "search tea --drive team"),
        ({}, "search tea --also here=/proc/self/cwd"),
        ({}, "remember Tea."),
        ({"NOTEBOOK_MODEL": ""}, "search tea"),
        ({"NOTEBOOK_LOCK": "local"}, "search tea"),
        ({"NOTEBOOK_RESIDENT": "off"}, "search tea"),
    ],
)
def test_what_could_come_out_otherwise_is_left_to_the_caller(beside, asked, monkeypatch, variables, words):
    assert asked("search", "tea")
    enter(monkeypatch, beside.variables | variables)
    assert asked(*words.split()) is None


def test_long_indexing_is_left_to_the_caller(beside, asked, tmp_path):
    for number in range(200):
        put(tmp_path, f"many/{number}.md", "Tea.")
    assert asked("search", "tea", "--also", tmp_path / "many") is None


def test_another_version_a_suspended_resident_and_an_open_folder_are_passed_over(beside, asked, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("notebook_memory.__version__", "0.0.1")
        assert asked("search", "tea") is None
    with monkeypatch.context() as patch:
        patch.setattr(asking, "_GREETING_SECONDS", 0.05)
        beside.watch.send_signal(signal.SIGSTOP)
        try:
            os.waitpid(beside.watch.pid, os.WUNTRACED)
            assert asked("search", "tea") is None
        finally:
            beside.watch.send_signal(signal.SIGCONT)
    assert [stat.S_IMODE(one.stat().st_mode) for one in (beside.socket, beside.socket.parent)] == [0o600, 0o700]
    beside.socket.parent.chmod(0o755)
    answer = asked("search", "tea")
    beside.socket.parent.chmod(0o700)
    assert answer is None and asked("search", "tea")


def test_a_terminal_gets_its_colour_with_neither_click_nor_numpy(beside):
    reader, terminal = pty.openpty()
    light("search", "tea", stdout=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError), open(reader, "rb", buffering=0) as file:
        while chunk := file.read(65536):
            shown += chunk
    assert b"\x1b[36m" in shown and b"\\x1b[31m" in shown


def test_a_hook_recalls_for_its_repository_and_gives_nothing_twice(beside):
    def fire(turn):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": "one", "prompt_id": turn, "cwd": str(beside.top / "web")}  # fmt: skip
        return light("hook", input=json.dumps(event | {"prompt": "How do the web tests run?"}).encode()).stdout.decode()

    first = fire("1")
    assert TESTS in first and "pytest" not in first and fire("2") == ""


def test_a_hook_that_is_declined_does_the_work_itself(beside):
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "two", "cwd": str(beside.top / "web")})
    variables = os.environ | {"NOTEBOOK_LOCK": "drive"}
    done = subprocess.run([*COMMAND, "hook", "--deadline", "60"], input=event, env=variables, capture_output=True, text=True)  # fmt: skip
    assert TESTS in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"] and not done.stderr


@contextmanager
def resident(drive, watcher):
    listener = Listener(str(drive.path), Answerer(str(drive.path), watcher).answer)
    listener.start()
    try:
        yield listener
    finally:
        listener.stop()


@pytest.fixture
def watched(drive, monkeypatch):
    """A drive with a watcher in this process, and the words of a search of it."""
    enter(monkeypatch, {"NOTEBOOK_CACHE": os.environ["NOTEBOOK_CACHE"], "NOTEBOOK_MODEL": "none"})
    monkeypatch.setattr(asking, "_GREETING_SECONDS", 30)
    monkeypatch.setattr(asking, "PATIENCE_SECONDS", 30)
    monkeypatch.setattr(conditions, "_LOADED_AT", time.time())
    put(drive, "alice/a.md", "Tea.")
    with drive.watch() as watcher:
        yield watcher, ("search", "tea", "--all", "--drive", drive.path, "--owner", "alice")


@pytest.fixture
def scans(monkeypatch):
    """The arguments of each scan of a notebook's files, as they happen."""
    seen, scan_files = [], scanning.scan_files
    monkeypatch.setattr(scanning, "scan_files", lambda *given: seen.append(given) or scan_files(*given))
    return seen


def test_a_quiet_notebook_is_not_scanned_and_an_edit_is_seen_before_its_hint(drive, watched, asked, scans, monkeypatch):
    watcher, search = watched
    with resident(drive, watcher):
        eventually(lambda: scans.clear() or (asked(*search) and not scans))
        monkeypatch.setattr(events._Handler, "dispatch", lambda *_: None)
        monkeypatch.setattr(events, "_TRAVEL_SECONDS", 600)
        put(drive, "alice/b.md", "More tea.")
        assert "More tea." in asked(*search).out


def test_a_vaults_new_exclusion_counts_before_the_watcher_has_seen_it(drive, watched, asked, scans, monkeypatch):
    watcher, search = watched
    with resident(drive, watcher):
        eventually(lambda: scans.clear() or (asked(*search) and not scans))
        put(drive, "alice/.obsidian/app.json", '{"userIgnoreFilters": ["a.md"]}')
        monkeypatch.setattr(events.Events, "is_quiet", lambda *_: True)
        assert "Tea." not in asked(*search).out


def test_residents_share_a_drive_clear_stale_sockets_and_return_to_a_new_cache(drive, watched, asked, monkeypatch):
    watcher, search = watched
    monkeypatch.setattr(listening, "_CHECK_SECONDS", 0.05)
    folder = Path(addresses.sockets_folder())
    with resident(drive, watcher) as first:
        with addresses.SocketsFolder() as opened, socket.socket(socket.AF_UNIX) as killed:
            killed.bind(opened.address(stale := f"{addresses.prefix_for(drive.path)}0.sock"))
        assert asked(*search)
        with resident(drive, watcher):
            assert len(os.listdir(folder)) == 2 and stale not in os.listdir(folder)
            first.stop()
            assert asked(*search)
            shutil.rmtree(folder)
            eventually(lambda: asked(*search))
            with monkeypatch.context() as patch:
                patch.setattr(conditions, "_LOADED_AT", 0)  # every module is newer than the process
                assert asked(*search) is None
    assert os.listdir(folder) == [] and asked(*search) is None


def test_windows_asks_nobody(beside, asked, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        assert asked("search", "tea") is None
