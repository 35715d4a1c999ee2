"""Every verb, edits and renames by hand, two copies that sync, passes and undo, against `statement_model.py`.

For a long run, name the seconds: `MODEL_SECONDS=600 pytest tests/test_statement_model.py -s`.
"""

import os
import random
import re
import shutil
import time
from collections import Counter

import pytest

from notebook_memory import Drive
from tests.statement_model import BY_HAND, NOBODY, Model, Wording
from tests.support import Clock, put, traces

SEEDS = range(8)
STEPS = 60
COMMON = ["Coffee is taken black.", "Coffee beans come from Peru."]  # said about several subjects
GENERATED = re.compile(r"-[a-f]\d[0-9a-f]{3}[a-f]\.md$")


def words_in(*texts):
    """The made-up words, by which a statement can be looked for on disk."""
    return {word for text in texts for word in re.findall(r"zq\w+?qz", text)}


class Copy:
    """The drive as one machine has it, with that machine's cache."""

    def __init__(self, folder, clock):
        self.folder, self.clock = folder, clock
        self.cache = os.environ["NOTEBOOK_CACHE"]

    def open(self, monkeypatch):
        monkeypatch.setenv("NOTEBOOK_CACHE", self.cache)
        return Drive(self.folder, clock=self.clock)


class Run:
    def __init__(self, seed, folder, new_cache, monkeypatch):
        self.random = random.Random(seed)
        self.monkeypatch = monkeypatch
        self.clock = Clock()
        self.model = Model()
        self.count = 0
        self.log = []
        self.sources = []  # those that `forget_source` may name
        self.forgotten = set()  # words
        self.said_twice = set()  # words that more than one statement has had
        self.retyped_under = {}  # the source that a text had when it was typed by hand
        self.copies = []
        Drive.init(folder / "one")
        shutil.copytree(folder / "one", folder / "two")
        for name in ("one", "two"):
            new_cache()
            self.copies.append(Copy(folder / name, self.clock))
        self.open()

    def open(self):
        self.drive = self.copies[0].open(self.monkeypatch)
        self.memory = self.drive.memory("alice")

    # Choices

    def number(self):
        self.count += 1
        return self.count

    def word(self):
        return "zq" + "".join("bcdfghjklm"[int(digit)] for digit in str(self.number())) + "qz"

    def source(self):
        self.sources.append(f"chat/{self.number()}")
        return self.sources[-1]

    def flip(self):
        return self.random.random() < 0.5

    def text(self):
        return self.random.choice(COMMON) if self.flip() else f"Coffee code {self.word()} is hers."

    def hits(self):
        return self.memory.search("coffee", limit=1000).hits

    def as_found(self, hit):
        path = hit.path.removeprefix("alice/")
        subject = NOBODY if GENERATED.search(path) else path
        # A merge says of retyped text that it was, where its header could only name the source before.
        source = self.retyped_under[hit.text] if hit.source == BY_HAND else hit.source
        return (hit.text, subject, hit.tags, hit.key or "", hit.applies_to or "", source, hit.confirmed)

    def pick(self, test=lambda statement: True):
        """A statement of the model, and the hit for it."""
        statements = [one for one in self.model.statements if test(one)]
        if not statements:
            raise NothingToDo
        statement = self.random.choice(statements)
        [hit] = [hit for hit in self.hits() if self.as_found(hit) == statement.as_found()]
        self.log.append(f"    {hit.path}:{hit.line} {hit.text}")
        return statement, hit

    def pick_to_reword(self):
        """A statement with a word of its own, that word, a new one, and its text with the new one."""
        statement, hit = self.pick(lambda one: "zq" in one.now.text)
        old, new = re.search(r"zq\w+qz", hit.text)[0], self.word()
        return statement, hit, old, new, hit.text.replace(old, new)

    # Writes

    def remember(self):
        known = [one.now.text for one in self.model.statements if not one.key]
        text = self.random.choice(known) if known and self.random.random() < 0.3 else self.text()
        tags, source, confirmed = self.random.choice([(), (), ("work",)]), self.source(), self.flip()
        if len(self.model.saying(text, NOBODY, tags)) > 1:
            raise NothingToDo  # either of the two may take the repeat
        note = self.memory.remember(text, source=source, confirmed=confirmed, tags=tags)
        self.log.append(f"    {text} {tags} {source} {confirmed} {note.outcome}")
        if same := self.model.saying(text, NOBODY, tags):
            assert note.outcome == ("updated" if same[0].say_again(source, confirmed) else "unchanged")
        else:
            assert note.outcome == "created"
            self.said_twice |= words_in(text) if text in known else set()
            self.model.add(text, source, confirmed, tags=tags)

    def guess_settings(self):
        statement, _ = self.pick(lambda one: one.now.confirmed and one.subject == NOBODY and not one.key)
        if len(self.model.saying(statement.now.text, NOBODY, statement.tags)) > 1:
            raise NothingToDo
        soon = self.clock().date().isoformat()
        note = self.memory.remember(statement.now.text, source="guess", tags=statement.tags, expires=soon)
        assert note.outcome == "unchanged"

    def correct(self):
        applies_to = self.random.choice([None, "web", "api"])
        text, source, confirmed = f"Coffee value {self.word()} holds.", self.source(), self.flip()
        note = self.memory.remember(text, key="brew", applies_to=applies_to, source=source, confirmed=confirmed)
        old = self.model.value("brew", applies_to)
        must_wait = bool(old and old.now.confirmed and not confirmed)
        self.log.append(f"    {text} {applies_to} {source} {confirmed} {note.outcome}")
        assert (note.outcome == "pending") == must_wait
        if must_wait and self.flip():
            self.memory.reject(note.pending[0].id)
            if self.flip():
                self.memory.forget(item=note.pending[0].id)
                self.must_be_gone(text)
            return
        if must_wait:
            self.memory.accept(note.pending[0].id)
        if old:
            self.model.statements.remove(old)
        subject = old.subject if old else NOBODY
        self.model.add(text, source, confirmed or must_wait, subject=subject, key="brew", applies_to=applies_to)

    def append(self):
        named = sorted({one.subject for one in self.model.statements if one.subject.startswith("people/")})
        subject = self.random.choice([*named, f"people/p{self.number()}.md"])
        text, source, confirmed = self.text(), self.source(), self.flip()
        if self.model.saying(text, subject):
            raise NothingToDo
        self.memory.append(f"alice/{subject}", text, source=source, confirmed=confirmed)
        self.log.append(f"    {subject} {text} {source} {confirmed}")
        self.model.add(text, source, confirmed, subject=subject)

    def write(self):
        subject, source, confirmed = f"people/w{self.number()}.md", self.source(), self.flip()
        texts = list(dict.fromkeys(self.text() for _ in range(3)))
        body = "\n\n".join(texts) if self.flip() else "".join(f"- {text}\n" for text in texts)
        if self.flip():
            self.memory.write(f"alice/{subject}", body, source=source, confirmed=confirmed)
        else:
            header = f"---\nsource: {source}\nconfirmed: {confirmed}\nupdated: {self.clock():%Y-%m-%dT%H:%M:%SZ}\n---\n"
            put(self.drive, f"alice/{subject}", (header + body).replace("\n", "\r\n"))
            self.drive.sync()
        self.log.append(f"    {subject} {texts} {source} {confirmed}")
        for text in texts:
            self.model.add(text, source, confirmed, subject=subject)

    def edit(self):
        statement, hit, old, new, text = self.pick_to_reword()
        source, confirmed = self.source(), self.flip()
        if self.flip():
            self.memory.edit(hit.path, f"{old} ", f"{new} ", source=source, confirmed=confirmed)
        else:
            note = self.memory.read(hit.path)
            whole = note.text.replace(hit.text, text)
            self.memory.write(hit.path, whole, source=source, confirmed=confirmed, expect=note.version)
        self.log.append(f"    {new} {source} {confirmed}")
        statement.wordings.append(Wording(text, [(source, confirmed)]))

    def edit_by_hand(self):
        statement, hit, _, new, text = self.pick_to_reword()
        file = self.drive.path / hit.path
        file.write_bytes(file.read_bytes().replace(hit.text.encode(), text.encode()))
        if self.flip():
            self.drive.sync()
        self.log.append(f"    {new}")
        self.retyped_under[text] = statement.now.sayings[0][0]
        statement.retyped.append(hit.text)
        statement.now.text = text

    def confirm(self):
        statement, hit = self.pick()
        self.memory.confirm(hit.path, line=hit.line)
        if not statement.now.confirmed:
            statement.now.sayings[-1] = (statement.now.sayings[-1][0], True)

    def move(self):
        statement, hit = self.pick()
        moved = [self.as_found(other) for other in self.hits() if other.path == hit.path]
        subject = f"{'values' if statement.key else 'kept'}/m{self.number()}.md"
        if self.flip():
            self.memory.move(hit.path, f"alice/{subject}")
        else:
            self.drive.sync()  # a rename is known by its unchanged bytes
            os.renames(self.drive.path / hit.path, self.drive.path / "alice" / subject)
            self.drive.sync()
        for one in [one for one in self.model.statements if one.as_found() in moved]:
            one.subject = subject

    def delete(self):
        statement, hit = self.pick()
        gone = self.memory.delete(hit.path, line=hit.line)
        if self.flip():
            self.memory.restore(gone.path, gone.version)
        else:
            self.model.statements.remove(statement)

    def undo_a_write(self):
        _, hit, old, new, _ = self.pick_to_reword()
        self.memory.edit(hit.path, f"{old} ", f"{new} ", source="undone")
        assert self.memory.undo(self.memory.history(hit.path)[0].commit).skipped == []

    # Forgetting

    def must_be_gone(self, *texts):
        kept = words_in(*(wording.text for one in self.model.statements for wording in one.wordings))
        self.forgotten |= words_in(*texts) - kept - self.said_twice

    def forget(self):
        statement, hit = self.pick()
        what = {"path": hit.path, "line": hit.line}
        gone = [statement]
        if statement.key and self.flip():
            what = {"key": "brew", "applies_to": statement.applies_to or ""}
        elif self.random.random() < 0.3:
            what = {"path": hit.path}
            in_note = [self.as_found(other) for other in self.hits() if other.path == hit.path]
            gone = [one for one in self.model.statements if one.as_found() in in_note]
        self.log.append(f"    {what}")
        quotes = self.memory.forget(**what, dry_run=True).quotes
        assert sorted(quote.text for quote in quotes if quote.line) == sorted(one.now.text for one in gone)
        self.memory.forget(**what)
        for one in gone:
            self.model.statements.remove(one)
            self.must_be_gone(*(wording.text for wording in one.wordings), *one.retyped)

    def forget_source(self):
        # Where edits by hand and by tools have changed the same word, the model does not say whose it is.
        retyped = [one for one in self.model.statements if one.retyped and len(one.wordings) > 1]
        unsure = {source for one in retyped for wording in one.wordings for source, _ in wording.sayings}
        sources = [source for source in self.sources if source not in unsure]
        if not sources:
            raise NothingToDo
        source = self.random.choice(sources)
        self.log.append(f"    {source}")
        texts = [wording.text for one in self.model.statements for wording in one.wordings]
        self.memory.forget(source=source)
        self.model.forget_source(source)
        self.must_be_gone(*texts)
        self.sources.remove(source)

    # Upkeep

    def night(self):
        self.clock.advance(days=40)
        run = self.drive.consolidate()
        assert not run.failed and not run.skipped
        merged = [path for change in run.changes if change.kind == "merge" for path in change.sources]
        self.log.append(f"    {merged}")
        if run.changes and self.random.random() < 0.3:
            self.log.append("    undone")
            assert self.drive.undo(run.id).skipped == []
        else:
            self.fold_twins()

    def fold_twins(self):
        """A pass may make one statement of two that are the same fact. It keeps who said each."""
        found = Counter(self.as_found(hit)[:3] for hit in self.hits())
        for one in list(self.model.statements):
            twins = self.model.saying(one.now.text, NOBODY, one.tags)
            if len(twins) == 2 and found[one.now.text, NOBODY, one.tags] == 1:
                twins[0].now.sayings += twins[1].now.sayings
                self.model.statements.remove(twins[1])

    def work_apart(self):
        """Both machines learn something, which may be the same, and then each gets the other's new files."""
        self.change_machines()
        first = f"Coffee code {self.word()} is hers."
        for text in (first, first if self.flip() else f"Coffee code {self.word()} is hers."):
            self.copies.reverse()
            self.open()
            self.clock.advance(seconds=5)
            source = self.source()
            self.memory.remember(text, source=source)
            self.model.add(text, source, False)
            self.log.append(f"    {text} {source}")
        self.said_twice |= words_in(first) if text == first else set()
        for here, there in (self.copies, self.copies[::-1]):
            for file in list(here.folder.rglob("*")):
                name = file.relative_to(here.folder)
                if file.is_file() and "pack" not in name.parts and not (there.folder / name).exists():
                    put(there.folder, name, file.read_bytes())
        self.drive.sync()

    def change_machines(self):
        """A sync tool carries the notes over. Of history it brings back what only the other copy has."""
        here, there = self.copies
        self.drive.sync()
        for file in list((there.folder / "alice").rglob("*")):
            name = file.relative_to(there.folder)
            if file.is_file() and "history" not in name.parts and not (here.folder / name).exists():
                file.unlink()
        shutil.copytree(here.folder, there.folder, dirs_exist_ok=True)
        self.copies.reverse()
        self.open()
        assert not self.drive.sync().failed

    STEPS = (
        *(remember, remember, remember, remember, guess_settings, correct, append, append, write, edit, edit),
        *(edit_by_hand, confirm, move, delete, undo_a_write, forget, forget_source, night, night),
        *(change_machines, work_apart),
    )

    def step(self):
        self.clock.advance(seconds=5)
        step = self.random.choice(self.STEPS)
        self.log.append(step.__name__)
        try:
            step(self)
        except NothingToDo:
            return "skipped"
        self.check()
        return step.__name__

    def check(self):
        found = sorted(map(self.as_found, self.hits()))
        assert found == self.model.as_found()
        for applies_to in ("web", "api"):
            value = self.model.value("brew", applies_to) or self.model.value("brew", None)
            note = self.memory.get("brew", applies_to=applies_to)
            assert (note and note.body) == (value and value.now.text)
        for word in self.forgotten:
            assert traces(word, self.drive) == []


class NothingToDo(Exception):
    """The step needs a statement of a kind that there is none of."""


def play(seed, folder, new_cache, monkeypatch):
    run = Run(seed, folder, new_cache, monkeypatch)
    try:
        return Counter(run.step() for _ in range(STEPS))
    except BaseException as error:
        error.add_note("\n".join([f"seed {seed} in {folder}", *run.log]))
        raise


@pytest.mark.parametrize("seed", SEEDS)
def test_every_statement_is_as_the_model_says_after_every_step(seed, tmp_path, new_cache, monkeypatch):
    assert play(seed, tmp_path, new_cache, monkeypatch)["skipped"] < STEPS / 2


@pytest.mark.skipif("MODEL_SECONDS" not in os.environ, reason="MODEL_SECONDS asks for a long run")
def test_a_long_run_agrees_too(tmp_path_factory, new_cache, monkeypatch):
    deadline = time.monotonic() + float(os.environ["MODEL_SECONDS"])
    first_seed = seed = int(os.environ.get("MODEL_SEED", len(SEEDS)))
    steps = Counter()
    while time.monotonic() < deadline:
        steps += play(seed, tmp_path_factory.mktemp("run"), new_cache, monkeypatch)
        seed += 1
    print(f"seeds {first_seed} to {seed - 1}: {steps.total()} steps, {dict(steps)}")
    assert steps.keys() >= {step.__name__ for step in Run.STEPS}
