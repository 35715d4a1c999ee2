"""What keeps the comparison with other tools fair. None of them is installed or run here."""

import shutil

import pytest

from benchmarks import peer_driver
from benchmarks.datasets import Question
from benchmarks.peer_environments import CHECKOUT, check_is_checkout
from benchmarks.peers import as_whole_facts, stale_first


@pytest.mark.parametrize(
    ("texts", "expected"),
    [(["other", "old", "new"], 1), (["old"], 1), (["other", "new", "old"], 0), (["other"], 0)],
)
def test_stale_first_counts_an_outdated_memory_ahead_of_the_current_one(texts, expected):
    question = Question("Which?", "changed", evidence=("new",), notes=frozenset(), stale=("old",))
    assert stale_first(question, [("note.md", text) for text in texts]) == expected


def test_a_peers_pieces_of_one_note_count_once_as_its_fact(tmp_path):
    (tmp_path / "tea.md").write_text("---\nsource: agent\n---\nDana drinks tea.\n")
    pieces = [("tea.md", "source: agent"), ("tea.md", "tea\n\nDana drinks tea.")]
    assert as_whole_facts([pieces], tmp_path) == [[("tea.md", "Dana drinks tea.")]]


@pytest.mark.parametrize("module", ["memory.py", "since_removed.py"])
def test_an_install_that_differs_from_the_checkout_is_refused(tmp_path, module):
    package = tmp_path / "notebook_memory"
    shutil.copytree(CHECKOUT / "notebook_memory", package, ignore=shutil.ignore_patterns("__pycache__"))
    check_is_checkout(package)
    (package / module).write_text("# of another version\n")
    with pytest.raises(SystemExit, match=module):
        check_is_checkout(package)


@pytest.mark.parametrize(
    ("event", "arguments", "exits"),
    [
        ("socket.getaddrinfo", ("telemetry.invalid", 443), [1]),
        ("socket.connect", (None, ("telemetry.invalid", 443)), [1]),
        ("socket.connect", (None, ("127.0.0.1", 19530)), []),
        ("socket.connect", (None, "milvus.sock"), []),
    ],
)
def test_a_contender_is_ended_before_it_reaches_another_host(monkeypatch, event, arguments, exits):
    codes = []
    monkeypatch.setattr(peer_driver.os, "_exit", codes.append)
    peer_driver.stay_on_this_machine(event, arguments)  # only the hook: no socket is made
    assert codes == exits
