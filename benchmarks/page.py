"""How the time of each of the web page's screens grows with the notebook: `python -m benchmarks.page`.

Each notebook is served by a real `nbm serve`, and the requests go to the small and the large one in turn.
"""

import json
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.request import HTTPCookieProcessor, OpenerDirector, build_opener

from notebook_memory import Drive

SIZES = (500, 5000)
ROUNDS = 9
THINGS = "kayak garden piano report server recipe ticket invoice bicycle camera".split()
ROUTES = (
    "/",
    "/notes",
    "/notes?under=alice/folder3&tags=tag3&order=name",
    "/search?q=kayak",
    "/note?path=alice/folder1/note1.md",
    "/history?path=alice/folder1/note1.md",
    "/edit?path=alice/folder1/note1.md",
    "/review",
    "/changes",
    "/new",
    "/export",
    "/forget",
    "/forget?path=alice/folder1/note1.md",
)


def make_drive(folder: Path, size: int) -> Drive:
    """Notes with folders, tags, sources and links. One in twenty is replaced, and one in ten deleted."""
    drive = Drive.init(folder)
    (folder / "drive.yaml").write_text("format: 1\nconsolidation: {nightly: false}\nsearch: {contextual: false}\n")
    for number in range(size + size // 10):
        day = date.today() - timedelta(number % 700)
        header = (
            f"source: chat/{number // 2}#1\nconfirmed: {number % 3 > 0}\nupdated: {day}\ntags: [tag{number % 40}]\n"
        )
        if number >= size:
            header += "expires: 2020-01-01\n"
        elif number % 20 == 10:
            header += f"replaced_by: folder{(number + 1) % 20}/note{number + 1}.md since {day}T00:00:00Z\n"
        file = folder / f"alice/folder{number % 20}/note{number}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(
            f"---\n{header}---\nThe {THINGS[number % 10]} of project {number} is in [[note{number + 1}]].\n"
        )
    memory = drive.memory("alice")
    memory.consolidate()
    for number in range(5):
        memory.remember(f"Has {number} cats.", key=f"key{number}", confirmed=True)
        memory.remember(f"Has {number + 1} cats.", key=f"key{number}")
    return drive


@contextmanager
def serving(drive: Drive) -> Iterator[tuple[OpenerDirector, str]]:
    """Yield a client that is signed in, and the server's address."""
    command = [sys.executable, "-m", "notebook_memory", "serve", "--drive", str(drive.path), "--owner", "alice"]
    with subprocess.Popen([*command, "--port", "0", "--json"], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            url = json.loads(server.stdout.readline())["url"]
            client = build_opener(HTTPCookieProcessor(CookieJar()))
            client.open(url).read()
            yield client, url.partition("/login")[0]
        finally:
            server.send_signal(signal.SIGTERM)


def milliseconds(client: OpenerDirector, url: str) -> float:
    """For one whole page."""
    started = time.perf_counter()
    client.open(url).read()
    return 1000 * (time.perf_counter() - started)


def main() -> None:
    """Print each screen's median time at both sizes. A note is written before each round, as agents do."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
        drives = [make_drive(Path(folder, str(size)), size) for size in SIZES]
        sites = [servers.enter_context(serving(drive)) for drive in drives]
        times: dict[tuple[str, int], list[float]] = {}
        for number in range(ROUNDS):
            for drive in drives:
                drive.memory("alice").append("alice/log.md", f"Entry {number}.")
            time.sleep(2)  # for the watchers
            for route in ROUTES:
                for size, (client, address) in zip(SIZES, sites, strict=True):
                    times.setdefault((route, size), []).append(milliseconds(client, address + route))
    print(f"| screen | {SIZES[0]:,} notes | {SIZES[1]:,} notes | ratio |\n|---|---|---|---|")
    for route in ROUTES:
        small, large = (statistics.median(times[route, size]) for size in SIZES)
        print(f"| `{route}` | {small:.0f} ms | {large:.0f} ms | {large / small:.1f} |")


if __name__ == "__main__":
    main()
