"""Seeded notes and histories in the shapes that a search of plain text could misjudge. Making them needs no index."""

import random
from pathlib import Path
from urllib.parse import quote

from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.names import file_name
from notebook_memory.notes.replaced import tag_of
from notebook_memory.notes.spans import encoded
from notebook_memory.notes.stamps import DIGEST_END, DIGEST_START
from notebook_memory.store.commits import SEEN, Commit, commit_all, writing
from notebook_memory.store.history import open_history
from notebook_memory.store.swaps import Change
from tests.support import TOKEN, put

TEXTS = [
    "Drinks her coffee black.",
    "Drinks her\ncoffee  black",
    "She says: drinks her coffee black, always.",
    "Her coffee is black.",
    "Café in Köln isn't open.",
    "Cafe\u0301 in Ko\u0308ln isn't open.",
    "cafe in koln isnt shut",
    "Пьёт чёрный кофе утром.",
    "毎朝コーヒーを飲む。",
    f"Deploys with {TOKEN} daily.",
    f"Deploys with {TOKEN[:-1]}x daily.",
    "GitHub token",
    "Rows. ^row1",
    "Tea",
]
SOURCES = ["chat/4", "chat/4#2", "chat/42", "a`b 5%", "it's mine", "Köln, 1", "github", "unknown", "16"]
KEYS = ["brew", "STRASSE", "straße", "my key"]
NAMES = ["a.md", "Köln trip.md", "sub.md", "sub/index.md", "sub/b.md", "50%.md", "MEMORY.md", "log.md"]
ENCODINGS = ["utf-8"] * 6 + ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"]
TIME = "2026-01-02T03:04:05Z"


class OddNotes:
    def __init__(self, seed, memory):
        self.random = random.Random(seed)
        self.view = memory.mount.view("alice")
        self.root = Path(self.view.notebook.root)
        generated = [file_name(text, seed=b"1") for text in self.random.sample(TEXTS, 5)]
        self.paths = [*NAMES, *generated]
        self.never_there = [file_name(text, seed=b"2") for text in TEXTS]

    def pick(self, options):
        return self.random.choice(options)

    def sometimes(self, chance=0.15):
        return self.random.random() < chance

    def value(self, text):
        escaped = "".join(f"\\u{ord(char):04x}" for char in text)
        single = text.replace("'", "''")
        folded = text.replace(" ", "\n  ")
        usual = [f'"{text}"', f"'{single}'", f">-\n  {folded}"]
        return self.pick([f'"{escaped}"', f'"{text[0]}\\\n  {text[1:]}"'] if self.sometimes() else usual)

    def successor(self):
        tag = f"#{tag_of(fingerprint(self.pick(TEXTS))):08x}" if self.sometimes(0.5) else ""
        return encoded(self.pick(self.pick([self.paths, self.never_there]))) + tag

    def header(self):
        if self.sometimes(0.04):
            return "+++\nsource = 0x10\n+++\n"
        lines = [f"source: {self.value(self.pick(SOURCES))}\nupdated: {TIME}"] if self.sometimes(0.6) else []
        rare = [
            f"Key: {self.value(self.pick(KEYS))}",
            f'Merged-From: ["{self.pick(self.paths)}"]',
            f'replaced_by: "{self.successor()} since {TIME}"',
            self.pick(["owner: bob", "sealed: true", "owner: alice"]),
        ]
        lines += [line for line in rare if self.sometimes()]
        return "---\n" + "\n".join(lines) + "\n---\n" if lines else ""

    def block(self):
        text, path = self.pick(TEXTS), self.pick(self.paths)
        item = "- " + text.replace("\n", "\n  ")
        stamp = f"`@{TIME} confirmed {encoded(self.pick(SOURCES))}`"
        return self.pick(
            [
                text,
                text,
                f"{item} {stamp}",
                f"- Rows. `@{TIME} inferred` ^row1",
                f"{item} `@{TIME} replaced by {self.successor()}`",
                f"<!-- {text} {stamp} -->",
                self.pick([f"See [[{path[:-3].upper()}]].", f"See [it]({quote(path)}).", "Up [a](.), [b](sub/)."]),
                f"{DIGEST_START}\n- [It]({quote(path)})\n{DIGEST_END}",
                f"Entry {self.random.randrange(1000)} is plain.",
            ]
        )

    def data(self):
        if self.sometimes(0.02):
            return self.pick([b"No\0text", b"---\nnote: " + b"x" * 70_000 + b"\n---\n", b""])
        text = self.header() + "\n\n".join(self.block() for _ in range(self.random.randint(1, 2))) + "\n"
        if self.sometimes(0.03):
            text = f"<<<<<<< ours\n{text}=======\n{self.header()}{self.block()}\n>>>>>>> theirs\n"
        return text.replace("\n", self.pick(["\n", "\n", "\r\n", "\r"])).encode(self.pick(ENCODINGS), "replace")

    def save(self, count):
        """Save or remove files, mostly with an entry in history. Half of the saves add to a file, so deltas arise."""
        notebook = self.view.notebook
        for _ in range(count):
            path = self.pick(self.paths)
            before = notebook.bytes_at(path)
            data = self.data()
            if before and self.sometimes(0.5):
                data = None if self.sometimes(0.4) else before + f"\n{self.block()}\n".encode()
            file = put(self.root, path, data or b"")
            if data is None:
                file.unlink()
            if self.sometimes(0.85) and data != b"No\0text":
                self.record(path, data)

    def record(self, path, data):
        notebook = self.view.notebook
        with writing(notebook, "alice", "owner"):
            with open_history(notebook) as history:
                last = history.latest(path)
            why = self.pick(SOURCES) if self.sometimes() else ""
            change = Change(path, last.after if last else None, data)
            commit_all(notebook, [Commit(SEEN, [change], who=None, at=self.view.now, why=why)])

    def requests(self):
        """Every way to ask for a forget that bears on these notes."""
        yield from ({"source": source} for source in SOURCES)
        yield from ({"key": key} for key in KEYS)
        for path in self.paths:
            yield {"path": f"alice/{path}"}
            yield {"path": f"alice/{path}", "line": self.random.randint(1, 7)}
        yield {"everything": True}
