"""Every verb and edits by hand, in any order, against a plain model: each owner's facts, and whether each is confirmed."""

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from notebook_memory import Drive, NotFound
from tests.support import Clock, put, traces

OWNERS, KEYS = st.sampled_from(["alice", "alice", "bob"]), st.sampled_from(["city", "job"])
PICK = st.integers(0, 99)


def fact(word):
    return f"Coffee code {word} is hers."


class Memories(RuleBasedStateMachine):
    def __init__(self, folder):
        super().__init__()
        self.clock, self.count = Clock(), 0
        self.drive = Drive(Drive.init(folder).path, clock=self.clock)
        self.facts = {}  # word -> owner, confirmed
        self.keys = {}  # (owner, key) -> word
        self.forgotten = set()

    def word(self):
        self.count += 1
        return f"zq{self.count}qz"

    def find(self, pick):
        word = sorted(self.facts)[pick % len(self.facts)]
        memory = self.drive.memory(self.facts[word][0])
        hit = memory.search(word).hits[0]
        assert hit.text == fact(word)
        return word, memory, hit

    def drop(self, word):
        self.keys = {key: value for key, value in self.keys.items() if value != word}
        return self.facts.pop(word)

    @rule(
        owner=OWNERS, confirmed=st.booleans(), how=st.sampled_from(["remember", "remember", "append", "write", "hand"])
    )
    def add(self, owner, confirmed, how):
        word, memory = self.word(), self.drive.memory(owner)
        if how == "hand":
            put(self.drive, f"{owner}/h{self.count}.md", f"---\r\nConfirmed: {confirmed}\r\n---\r\n{fact(word)}\r\n")
        else:
            where = {"remember": [], "append": [f"{owner}/log.md"], "write": [f"{owner}/w{self.count}.md"]}[how]
            getattr(memory, how)(*where, fact(word), source=f"chat/{self.count}", confirmed=confirmed)
        self.facts[word] = owner, confirmed

    @rule(owner=OWNERS, key=KEYS, confirmed=st.booleans())
    def correct(self, owner, key, confirmed):
        word, old = self.word(), self.keys.get((owner, key))
        note = self.drive.memory(owner).remember(fact(word), key=key, confirmed=confirmed, source=f"chat/{self.count}")
        waits = bool(old and self.facts[old][1] and not confirmed)
        assert (note.outcome == "pending") == waits
        if waits:
            memory, item = self.drive.memory(owner), note.pending[0].id
            if self.count % 2:
                return memory.reject(item)
            memory.accept(item)
        self.facts.pop(old, None)
        self.facts[word], self.keys[owner, key] = (owner, confirmed or waits), word
        return None

    @precondition(lambda self: self.facts)
    @rule(pick=PICK, by_hand=st.booleans())
    def edit(self, pick, by_hand):
        (old, memory, hit), new = self.find(pick), self.word()
        if by_hand:
            put(self.drive, hit.path, (self.drive.path / hit.path).read_bytes().replace(old.encode(), new.encode()))
        else:
            memory.edit(hit.path, old, new, source="edit", expect=hit.version)
        self.keys = {key: new if value == old else value for key, value in self.keys.items()}
        self.facts[new] = memory.owner, self.facts.pop(old)[1] and by_hand

    @precondition(lambda self: self.facts)
    @rule(pick=PICK)
    def confirm(self, pick):
        word, memory, hit = self.find(pick)
        memory.confirm(hit.path, line=hit.line)
        self.facts[word] = memory.owner, True

    @precondition(lambda self: self.facts)
    @rule(pick=PICK, by_hand=st.booleans())
    def move(self, pick, by_hand):
        _, memory, hit = self.find(pick)
        to = f"{memory.owner}/m{self.word()[2:-2]}.md"
        (self.drive.path / hit.path).rename(self.drive.path / to) if by_hand else memory.move(hit.path, to)

    @precondition(lambda self: self.facts)
    @rule(pick=PICK, restore=st.booleans())
    def delete(self, pick, restore):
        word, memory, hit = self.find(pick)
        gone = memory.delete(hit.path, line=hit.line)
        memory.restore(gone.path, gone.version) if restore else self.drop(word)

    @precondition(lambda self: self.facts)
    @rule(pick=PICK)
    def forget(self, pick):
        word, memory, hit = self.find(pick)
        memory.forget(key=hit.key) if hit.key else memory.forget(hit.path, line=hit.line)
        self.drop(word)
        self.forgotten.add(word)
        assert traces(word, self.drive) == []

    @rule(undo=st.booleans())
    def night(self, undo):
        self.clock.advance(days=40)
        run = self.drive.consolidate()
        assert not run.failed and not run.skipped
        if undo and run.changes:
            assert self.drive.undo(run.id).skipped == []

    @rule()
    def restart(self):
        self.drive = Drive(self.drive.path, clock=self.clock)
        assert not self.drive.sync().failed

    @invariant()
    def agrees(self):
        for owner in ("alice", "bob"):
            memory = self.drive.memory(owner)
            found = sorted((hit.text, hit.confirmed) for hit in memory.search("coffee code", limit=200).hits)
            assert found == sorted((fact(word), state) for word, (whose, state) in self.facts.items() if whose == owner)
            for key in ("city", "job"):
                note = memory.get(key)
                assert (note and note.body) == (fact(self.keys[owner, key]) if (owner, key) in self.keys else None)
        with pytest.raises(NotFound):
            self.drive.memory("bob").read("alice/log.md")

    def teardown(self):
        assert [word for word in self.forgotten if traces(word, self.drive)] == []


def test_the_product_agrees_with_the_model(tmp_path_factory, new_cache):
    def machine():
        new_cache()
        return Memories(tmp_path_factory.mktemp("drive"))

    run_state_machine_as_test(machine, settings=settings(max_examples=12, stateful_step_count=30))
