"""Write a topic note: every distinct statement word for word, with its own stamps, in date order."""

import hashlib
import math
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import permutations

from notebook_memory.consolidate.stale import Mergeable, Statement
from notebook_memory.consolidate.topics import subject_words
from notebook_memory.notes.blocks import Block, fingerprint, replace_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import RULES
from notebook_memory.notes.header import Value, compose, set_fields
from notebook_memory.notes.names import file_name
from notebook_memory.notes.restamp import with_stamps
from notebook_memory.notes.stamps import Stamp, in_force, render_statement

SOURCE = "consolidation"
TOPICS_FOLDER = "topics"


def count_words(notes: Iterable[Mergeable]) -> Counter[int]:
    """How many statements of the notebook have each word; the total is under 0."""
    counts: Counter[int] = Counter()
    for note in notes:
        for statement in note.statements:
            counts.update([0, *subject_words(statement.text)])
    return counts


def _title(statements: Sequence[Statement], everywhere: Counter[int]) -> str:
    """The words that these statements share, and that others lack."""
    if len(statements) == 1:
        words = re.sub(r"[^\w\s'-]", "", statements[0].text).split()
        return " ".join(words[:8])[:80] or "Notes"
    forms: dict[int, list[str]] = {}
    for statement in statements:
        for term, word in subject_words(statement.text).items():
            forms.setdefault(term, []).append(word)
    shared = {term: words for term, words in forms.items() if len(words) > 1} or forms
    ranked = sorted(shared, key=lambda term: -len(shared[term]) * math.log(1.5 + everywhere[0] / everywhere[term]))
    chosen = [
        max(sorted(shared[term]), key=lambda word: (word.islower(), shared[term].count(word))) for term in ranked[:3]
    ]
    text = "\n".join(statement.text for statement in statements).lower()
    for one, other in permutations(list(chosen), 2):
        if one in chosen and other in chosen and text.count(f"{one} {other}".lower()) > 1:
            chosen[chosen.index(one)] = f"{one} {other}"
            chosen.remove(other)
    chosen.sort(key=str.islower)
    title = " and ".join(filter(None, [", ".join(chosen[:-1]), *chosen[-1:]])) or "Notes"
    return title[0].upper() + title[1:]


def _folded(notes: Sequence[Mergeable]) -> dict[int, Statement]:
    folded: dict[int, Statement] = {}
    for statement in sorted((s for note in notes for s in note.statements), key=lambda s: min(s.stamps).at):
        first = folded.setdefault(key := fingerprint(statement.text), statement)
        folded[key] = Statement(first.text, _joined(first.stamps, statement.stamps))
    return dict(sorted(folded.items(), key=lambda pair: pair[1].stamps[-1].at))


def _joined(one: tuple[Stamp, ...], other: tuple[Stamp, ...]) -> tuple[Stamp, ...]:
    return tuple(sorted({stamp._replace(at=stamp.at.replace(microsecond=0)) for stamp in (*one, *other)}))


def origins(notes: Sequence[Mergeable]) -> list[str]:
    return [f"{note.path}@{note.version}" for note in notes]


def new_topic(notes: Sequence[Mergeable], everywhere: Counter[int]) -> tuple[str, bytes]:
    statements, like = list(_folded(notes).values()), notes[0].likeness
    title = _title(statements, everywhere)
    header: dict[str, Value] = {
        "owner": like.owners[0],
        "source": SOURCE,
        "confirmed": like.confirmed,
        "updated": statements[-1].stamps[-1].at,
        "author": like.author,
        "title": title,
    }
    header |= {name: like.value_of(name) for name in RULES if name not in header and like.is_set(name)}
    header["merged_from"] = origins(notes)
    folder = posixpath.commonpath([posixpath.dirname(note.path) for note in notes]) or TOPICS_FOLDER
    name = file_name(title, hashlib.sha256("\n".join(origins(notes)).encode()).digest())
    body = "".join(render_statement(*statement) + "\n" for statement in statements)
    return f"{folder}/{name}", compose(header, body).encode()


def extended_topic(topic: Document, notes: Sequence[Mergeable]) -> bytes:
    """New statements go in among the stamped ones. Every line that a person wrote stays."""
    stamped = [block for block in topic.blocks if block.stamps]
    known = {fingerprint(block.text): block for block in stamped}
    own: dict[Block, str] = {}
    before: dict[Block, list[str]] = {}
    last: list[str] = []
    statements = _folded(notes)
    for key, statement in statements.items():
        later = next((block for block in stamped if in_force(block.stamps).at > statement.stamps[-1].at), None)
        if block := known.get(key):
            own[block] = with_stamps(topic, block, _joined(block.stamps, statement.stamps))
        else:
            (before.setdefault(later, []) if later else last).append(render_statement(*statement))
    replacements: dict[Block, str | None] = {}
    for block in stamped:
        lines = own.get(block) or "\n".join(topic.lines[block.line - 1 : block.end_line])
        replacements[block] = "\n".join([*before.get(block, ()), lines, *(last if block is stamped[-1] else ())])
    newest = max(stamp.at for statement in statements.values() for stamp in statement.stamps)
    header: dict[str, Value] = {
        "updated": max(newest, topic.fields.updated or newest),
        "merged_from": [*topic.fields.merged_from, *origins(notes)],
    }
    return topic.revised(set_fields(replace_blocks(topic.text, replacements), header))


def holds_all(data: bytes, notes: Sequence[Mergeable]) -> bool:
    """The last check before a merge: read back, the topic gives every statement with all of its sources."""
    held: dict[int, set[str]] = {}
    for block in Document(data).blocks:
        held.setdefault(fingerprint(block.text), set()).update(stamp.source for stamp in block.stamps)
    return all(
        held.get(fingerprint(statement.text), set()) >= {stamp.source for stamp in statement.stamps}
        for note in notes
        for statement in note.statements
    )
