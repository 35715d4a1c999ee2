"""A floor under recall, on a small set of the project's own. `benchmarks/` has the real measurements."""

import pytest
import yaml

from notebook_memory.ranking import signals, time_signals, weights
from tests.support import ROOT, stale

SET = yaml.safe_load((ROOT / "tests/fixtures/recall.yaml").read_text(encoding="utf-8"))
TEXTS = {name: text for name, (_, text) in SET["facts"].items()}
TEXTS |= {name: text for turns in SET["chats"].values() for name, text in turns}
# Of 70 questions, one fewer than each model reaches. A model that is not listed must at least do as well as none.
FLOORS = {
    "Xenova/all-MiniLM-L6-v2 (static)": {"first": 62, "top three": 69, "answered": 66},
    None: {"first": 38, "top three": 46, "answered": 51},
}


@pytest.fixture
def memory(drive):
    for number, (day, text) in enumerate(SET["facts"].values()):
        stale(drive, f"alice/{number}.md", text, day=day)
    for number, (day, turns) in enumerate(SET["chats"].items(), len(SET["facts"])):
        stale(drive, f"alice/{number}.md", "\n\n".join(text for _, text in turns), day=day)
    return drive.memory("alice")


def counts(memory):
    """How many questions have their answer first, have it among the first three, and are not called a gap."""
    results = [(memory.search(question, limit=3), TEXTS[answer]) for question, answer in SET["questions"]]
    return {
        "first": sum([hit.text for hit in result.hits[:1]] == [answer] for result, answer in results),
        "top three": sum(answer in [hit.text for hit in result.hits] for result, answer in results),
        "answered": sum(result.match != "none" for result, _ in results),
    }


def below_floor(memory):
    floor = FLOORS.get(memory.status().model, FLOORS[None])
    return {name: count for name, count in counts(memory).items() if count < floor[name]}


@pytest.mark.parametrize("model", ["", "none"])
def test_recall_stays_above_its_floor(memory, monkeypatch, model):
    monkeypatch.setenv("NOTEBOOK_MODEL", model)
    assert below_floor(memory) == {}
    assert sum(memory.search(question).match == "none" for question in SET["unanswerable"]) >= 7
    assert "strong" not in [memory.search(question).match for question in SET["unanswerable"]]


def test_the_floor_is_high_enough_to_catch_a_worse_ranking(memory, monkeypatch):
    monkeypatch.setenv("NOTEBOOK_MODEL", "none")
    for signal in (time_signals.period, signals.speaker, signals.answers_match):
        monkeypatch.setitem(weights.FIRST, signal, 0)
    assert "first" in below_floor(memory)
