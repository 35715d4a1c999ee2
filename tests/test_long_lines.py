"""The memory tool, on a line that is longer than one view."""

import re

import pytest

from notebook_memory.agents.anthropic import MemoryTool

WORDS = " ".join(f"w{number}" for number in range(7000))
FILE = {"path": "/memories/long.md"}


@pytest.fixture
def tool(alice, monkeypatch):
    monkeypatch.setenv("NOTEBOOK_MODEL", "none")
    return MemoryTool(alice)


@pytest.mark.parametrize("line", [WORDS, "東京" * 17_000], ids=["words", "no spaces"])
def test_following_each_views_advice_shows_all_of_a_long_line(tool, line):
    tool.call({"command": "create", **FILE, "file_text": f"First.\n{line}\nLast.\n"})
    views = [tool.call({"command": "view", **FILE})]
    while rest := re.search(r"view_range \[(\d+), (\d+)\]", views[-1]):
        views.append(tool.call({"command": "view", **FILE, "view_range": [int(rest[1]), int(rest[2])]}))
        assert len(views) < 10
    assert max(map(len, views)) <= 16_000
    assert "".join(re.findall(r"(?m)^ +\d+\t(.*)$", "\n".join(views))) == f"First.{line}Last."


def test_edits_go_by_the_numbers_that_were_shown_and_keep_the_line_whole(tool, alice):
    tool.call({"command": "create", **FILE, "file_text": f"{WORDS}\nLast.\n"})
    reply = tool.call({"command": "str_replace", **FILE, "old_str": "w6500 ", "new_str": "kayak "})
    assert "kayak" in reply and len(reply) <= 16_000
    assert "     4\tLast." in tool.call({"command": "view", **FILE, "view_range": [4, 4]})
    tool.call({"command": "insert", **FILE, "insert_line": 4, "insert_text": "After."})
    tool.call({"command": "insert", **FILE, "insert_line": 1, "insert_text": "Between."})
    lines = alice.read("alice/long.md").body.splitlines()
    assert lines == [WORDS.replace("w6500 ", "kayak "), "Between.", "Last.", "After."]
