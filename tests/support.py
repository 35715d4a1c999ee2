import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import zlib
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from notebook_memory.index.words import number_of, term_of

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared/data"
COMMAND = [sys.executable, "-m", "notebook_memory"]
# Put together here, so that no scanner takes this file for a leak.
TOKEN = "ghp_" + "a1B2c3D4e5" * 4
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are not in ../shared/data")


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing) and not os.environ.get("CI"), reason=f"not installed: {missing}")


class Clock:
    """Runs like the real one, from a time that a test can move."""

    def __init__(self):
        self.set(datetime(2026, 12, 20, 12, tzinfo=UTC))

    def set(self, now):
        self.offset = now - datetime.now(UTC)

    def advance(self, **amount):
        self.offset += timedelta(**amount)

    def __call__(self):
        return datetime.now(UTC) + self.offset


def put(drive, path, content):
    """Save a file as a person would."""
    file = getattr(drive, "path", drive) / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def retype(drive, path, old, new):
    """Change a file's words as a person would."""
    data = (drive.path / path).read_bytes()
    assert old.encode() in data
    put(drive, path, data.replace(old.encode(), new.encode()))


def git(folder, *arguments, check=True):
    """Run git in a folder, whatever this user's own settings lack, and return what it prints."""
    settings = ["user.name=Alice", "user.email=alice@example.org", "commit.gpgsign=false", "protocol.file.allow=always"]
    command = ["git", *(word for setting in settings for word in ("-c", setting)), *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=check, capture_output=True, text=True).stdout


def stale(drive, path, body, source="chat/1", day="2020-01-01", more=""):
    return put(drive, path, f"---\nsource: {source}\nconfirmed: true\nupdated: {day}\n{more}---\n{body}\n")


def loose(drive, path, body, source="chat/1", day="2020-01-01", more=""):
    """A stale note whose name says nothing about it, so that a pass may merge it."""
    return stale(drive, path, body, source, day, f"merge: true\n{more}")


def coffee(drive, owner="alice"):
    texts = ["Drinks her coffee black.", "Buys light-roast coffee beans.", "Grinds her coffee with a zorblax mill."]
    for number, text in enumerate(texts, 1):
        loose(drive, f"{owner}/c{number}.md", text, f"chat/{number}", f"2020-0{number}-01")
    return texts


def topic_of(run):
    return next(change.path for change in run.changes if change.kind == "merge")


def texts(result):
    return [hit.text for hit in result.hits]


def labels(result):
    return [(hit.text, hit.outdated) for hit in result.hits]


def files(folder, *, state=False):
    folder = getattr(folder, "path", folder)
    found = (path for path in folder.rglob("*") if path.is_file() and (state or ".notebook" not in path.parts))
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def traces(word, *folders):
    """Wherever a word is left: in a name, in bytes, in anything compressed, or as the number that indexes hold."""
    forms = [
        word.encode(),
        word.encode().hex().encode(),
        *(n.to_bytes(8, "little") for n in (number_of(word), term_of(word))),
    ]
    found = []
    for folder in (*(getattr(one, "path", one) for one in folders), Path(os.environ["NOTEBOOK_CACHE"]) / "places"):
        for path in folder.rglob("*"):
            data = path.read_bytes() if path.is_file() else b""
            readings, at = (
                [str(path.relative_to(folder)).encode(), gzip.decompress(data) if path.suffix == ".gz" else data],
                -1,
            )
            while (at := data.find(b"\x78\x01", at + 1)) >= 0:
                with suppress(zlib.error):
                    readings.append(zlib.decompressobj().decompress(data[at:]))
            if any(form in reading or form in reading.lower() for reading in readings for form in forms):
                found.append(str(path))
    return found


def run(*arguments, drive=None, owner=None, check=True, **options):
    where = ["--drive", getattr(drive, "path", drive)] * bool(drive) + ["--owner", owner] * bool(owner)
    options = {"stdin": subprocess.DEVNULL} | options if "input" not in options else options
    done = subprocess.run(
        [*COMMAND, *map(str, [*arguments, *where])], capture_output=True, text=True, timeout=120, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert not (check and done.returncode), done.stderr
    return done


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


@contextmanager
def serving(*arguments):
    """One of the product's servers on a free port of loopback. Yields its URL."""
    with subprocess.Popen([*COMMAND, *map(str, arguments), "--port", "0", "--json"], stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.send_signal(signal.SIGTERM)
            assert server.wait(30) == 0


@contextmanager
def scripted(answer):
    """A model's API on loopback. `answer` turns a request into a reply, an HTTP status, or (status, headers, reply).

    For None the connection is closed without a word.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = json.loads(self.rfile.read(int(self.headers["content-length"])))
            request = sent | {"route": self.path, "headers": self.headers}
            requests.append(request)
            reply = answer(request)
            if reply is None:
                return
            plain = (reply if isinstance(reply, int) else 200, {}, reply)
            status, headers, reply = reply if isinstance(reply, tuple) else plain
            with suppress(OSError):  # the client gave up waiting
                self.send_response(status)
                for name, value in {"content-type": "application/json", **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
