"""The scan that a one-shot search starts before its imports."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import eventually, put

pytestmark = pytest.mark.skipif(sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="no core to spare")
COUNTING = """
from notebook_memory.store import early_scan, scan
real = scan.scan
scan.scan = lambda notebook: print("scanned by itself") or real(notebook)
from notebook_memory.cli.main import main
main()
"""


def test_it_spares_the_search_its_own_scan_only_while_nothing_has_changed(drive, alice, monkeypatch):
    monkeypatch.setenv("NOTEBOOK_MODEL", "none")
    words = ["search", "tea", "--all", "--drive", drive.path, "--owner", "alice"]

    def search():
        return subprocess.run(
            [sys.executable, "-c", COUNTING, *words], capture_output=True, text=True, check=True
        ).stdout

    put(drive, "alice/a.md", "Green tea.")
    eventually(lambda: alice.search("tea") and next(Path(os.environ["NOTEBOOK_CACHE"]).rglob("clean.json"), None))
    unchanged = search()
    put(drive, "alice/b.md", "Black tea.")
    changed = search()
    assert "Green tea." in unchanged and "scanned by itself" not in unchanged
    assert "Black tea." in changed and "scanned by itself" in changed
