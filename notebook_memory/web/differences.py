"""Show where two texts differ, and where a text answers a question."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markupsafe import Markup, escape

from notebook_memory.index.words import STOP_WORDS, cached_term, words_of
from notebook_memory.notes.merging import hunks

_MAX_MARKED = 20_000  # characters in which single words are compared
_MAX_LINES = 300  # of one difference
# Japanese and Chinese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"([\u3040-\u9fff]|[^\W_\u3040-\u9fff]+)")


class Stretch(NamedTuple):
    """Some lines of a difference."""

    kind: str  # "same", "removed", "added" or "gap"
    html: Markup


def highlighted(text: str, question: str) -> Markup:
    """Escape the text, and mark each word that has the same term as a word of the question."""
    words = words_of(question)
    telling = [word for word in words if word not in STOP_WORDS] or words
    wanted = {cached_term(word) for word in telling}

    def marked(piece: str) -> Markup:
        if piece.isalnum() and not wanted.isdisjoint(map(cached_term, words_of(piece))):
            return Markup("<mark>{}</mark>").format(piece)
        return escape(piece)

    return Markup().join(map(marked, _WORD.split(text)))


def contrasted(one: str, other: str) -> tuple[Markup, Markup]:
    """Escape both texts, and mark in each the words that the other lacks."""
    if not one or not other or len(one) + len(other) > _MAX_MARKED:
        return escape(one), escape(other)
    old, new = (list(filter(None, _WORD.split(text))) for text in (one, other))
    left, right = [], []
    done = 0
    for start, end, items in hunks(old, new):
        same = "".join(old[done:start])
        left.append(same + _marked("".join(old[start:end])))
        right.append(same + _marked("".join(items)))
        done = end
    rest = "".join(old[done:])
    return Markup().join([*left, rest]), Markup().join([*right, rest])


def _marked(words: str) -> Markup:
    return Markup("<mark>{}</mark>").format(words) if words.strip() else escape(words)


def difference(old: str, new: str) -> list[Stretch]:
    """The lines that changed, each group with the line before it. A very long one is cut, and says so."""
    stretches: list[Stretch] = []
    lines = 0
    for stretch in _stretches(old.split("\n") if old else [], new.split("\n") if new else []):
        if lines > _MAX_LINES:
            return [*stretches, Stretch("gap", Markup("More changed than is shown here."))]
        stretches.append(stretch)
        lines += stretch.html.count("\n") + 1
    return stretches


def _stretches(old: list[str], new: list[str]) -> Iterator[Stretch]:
    done = 0
    for start, end, items in hunks(old, new):
        removed, added = contrasted(_joined(old[start:end]), _joined(items))
        if (removed or added) and start > done and old[start - 1].strip():
            yield Stretch("same", escape(old[start - 1]))
        if removed:
            yield Stretch("removed", removed)
        if added:
            yield Stretch("added", added)
        done = end


def _joined(lines: list[str]) -> str:
    left_out = len(lines) - _MAX_LINES
    text = "\n".join(lines[:_MAX_LINES]).strip("\n")
    return f"{text}\n… and {left_out:,} more lines" if left_out > 0 else text
