"""The seeded notebook that speed is measured on, and its floors."""

import random
import time
from pathlib import Path

import numpy as np
import tantivy
import yaml
from model2vec import StaticModel

from benchmarks.datasets import longmemeval

# Imports what any search must, and looks at every file.
ONE_SHOT_FLOOR = """
import os, sys, numpy, tantivy, tokenizers, yaml
folders = [sys.argv[1]]
while folders:
    for entry in os.scandir(folders.pop()):
        if not entry.name.startswith("."):
            folders.append(entry.path) if entry.is_dir() else entry.stat()
"""


def pieces(data: Path) -> tuple[list[str], list[str]]:
    """Texts of 200 to 600 characters cut from the LongMemEval chats, and that set's questions."""
    corpus, draw, cut = longmemeval(data)[0], random.Random(7), []
    text, start = "\n\n".join(body for body, *_ in corpus.notes.values()), 0
    while start < len(text) - 600:
        end = max(text.rfind(" ", start, start + draw.randint(210, 580)), start + 200)
        cut.append(text[start:end].strip())
        start = end
    return cut, [question.text for question in corpus.questions]


def write_notebook(folder: Path, texts: list[str], count: int, *, to_a_note: int = 1, mergeable: bool = False) -> None:
    """100 notes to a folder. A text that is used again gets a serial number.

    `mergeable` notes share one folder and have `merge: true`, so that a pass weighs each against all others.
    """
    for number in range(count):
        parent = folder if mergeable else folder / f"{number // 100:04}"
        if number % 100 == 0:
            parent.mkdir(parents=True, exist_ok=True)
        places = range(number * to_a_note, (number + 1) * to_a_note)
        body = "\n\n".join(texts[i % len(texts)] + f" {i}" * (i >= len(texts)) for i in places)
        header = (
            f"source: chat/{number}\nconfirmed: true\nupdated: 2024-{number % 12 + 1:02}-{number % 28 + 1:02}T09:00:00Z"
        )
        if mergeable:
            header += "\nmerge: true"
        (parent / f"note-{number}.md").write_text(f"---\n{header}\n---\n{body}\n", encoding="utf-8")


def floors(folder: str, model_folder: str, scratch: str, questions: list[str], passages: int) -> dict[str, float]:
    """In seconds: a bare first index, and a bare warm search on what it made."""
    model = StaticModel.from_pretrained(model_folder)
    model.encode(["warm up"])
    started = time.perf_counter()
    paths, bodies = sorted(map(str, Path(folder).glob("*/*.md"))), []
    for path in paths:
        with open(path, encoding="utf-8") as file:
            _, header, body = file.read().split("---\n", 2)
        yaml.load(header, Loader=yaml.CBaseLoader)
        bodies.append(body)
    vectors = model.encode(bodies).astype(np.float32)
    schema = tantivy.SchemaBuilder().add_text_field("body", tokenizer_name="en_stem").build()
    index = tantivy.Index(schema, scratch)
    with index.writer() as writer:
        for body in bodies:
            writer.add_document(tantivy.Document(body=body))
    first = time.perf_counter() - started
    vectors = np.resize(vectors, (passages, vectors.shape[1]))
    index.reload()
    searcher, asked, seconds = index.searcher(), model.encode(questions).astype(np.float32), []
    for _ in range(6):
        for question, vector in zip(questions, asked, strict=True):
            words = " ".join(word for word in question.lower().split() if word.isalnum())
            started = time.perf_counter()
            searcher.search(index.parse_query(words, ["body"]), 100, count=False)
            for row in np.argpartition(vectors @ vector, -min(100, passages))[-5:]:
                with open(paths[row % len(paths)], "rb") as note:
                    note.read()
            seconds.append(time.perf_counter() - started)
    return {"first": first, "warm": float(np.median(seconds))}
