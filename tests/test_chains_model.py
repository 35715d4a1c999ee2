"""Seeded steps of replacing, merging, moving and forgetting, played against a plain record of what replaced what."""

import os
import random

import pytest

from tests.support import traces

SEEDS = range(int(os.environ.get("CHAIN_SEEDS", 3)))
SUBJECTS = ["coffee blend", "backup server", "piano teacher"]


class Play:
    def __init__(self, drive, clock, seed):
        self.drive, self.clock, self.draw = drive, clock, random.Random(seed)
        self.memory = drive.memory("alice")
        self.successors = {}  # by each fact's own word; None while it holds
        self.count = 0

    def holder(self, word):
        while self.successors[word]:
            word = self.successors[word]
        return word

    def place(self, word):
        return next(hit for hit in self.memory.search(word, outdated=True, limit=50).hits if word in hit.text)

    def address(self, word):
        hit = self.place(word)
        return f"{hit.path}:{hit.line}"

    def holding(self):
        return [word for word, successor in self.successors.items() if not successor]

    def new_fact(self):
        self.count += 1
        word = f"zq{self.count}x{self.count}qz"
        self.successors[word] = None
        return word, f"The {self.draw.choice(SUBJECTS)} is {word}."

    def remember(self):
        self.memory.remember(self.new_fact()[1], source="chat/1")

    def replace(self):
        old = self.draw.choice(self.holding())
        word, text = self.new_fact()
        self.memory.remember(text, source="chat/2", replaces=self.address(old))
        self.successors[old] = word

    def append_and_supersede(self):
        old = self.draw.choice(self.holding())
        word, text = self.new_fact()
        self.memory.append("alice/log.md", text, source="chat/3")
        self.memory.supersede(self.address(old), by=self.address(word))
        self.successors[old] = word

    def night(self):
        self.clock.advance(days=45)
        run = self.memory.consolidate()
        assert self.memory.consolidate().changes == []
        if run.changes and self.draw.random() < 0.3:
            self.memory.undo(run.id)

    def move(self):
        self.count += 1
        self.memory.move(self.place(self.draw.choice(list(self.successors))).path, f"alice/moved-{self.count}.md")

    def forget_a_replaced_fact(self):
        replaced = [word for word, successor in self.successors.items() if successor]
        if not replaced:
            return
        word = self.draw.choice(replaced)
        hit = self.place(word)
        self.memory.forget(hit.path, line=hit.line)
        following = self.successors.pop(word)
        self.successors |= {old: following for old, successor in self.successors.items() if successor == word}
        assert traces(word, self.drive) == []

    def agrees(self):
        for word in self.successors:
            hits = self.memory.search(word).hits
            holder = next(hit for hit in hits if self.holder(word) in hit.text)
            assert holder is hits[0] or holder.outdated == "likely"
            assert "replaced" not in [hit.outdated for hit in hits]
        assert "orphan" not in [item.kind for item in self.memory.review()]


@pytest.mark.parametrize("seed", SEEDS)
def test_search_follows_every_chain(drive, clock, seed):
    play = Play(drive, clock, seed)
    steps = [play.remember, play.replace, play.append_and_supersede, play.night, play.move, play.forget_a_replaced_fact]
    play.remember()
    for step in play.draw.choices(steps, weights=[2, 4, 1, 2, 1, 1], k=16):
        step()
        play.agrees()
