"""Comments, which editors do not show and which are no facts: HTML's `<!-- -->` and Obsidian's `%% %%`.

One that is never closed is text, since a stray marker must not hide the rest of a note.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from notebook_memory.notes.stamps import split_ending

_HTML, _OBSIDIAN = _OPENERS = ("<!--", "%%")
_CLOSERS = {_HTML: "-->", _OBSIDIAN: "%%"}
_ESCAPED = {_HTML: "\\<!--", _OBSIDIAN: "%\\%"}  # as editors show them as text
_UNESCAPED = {escaped: opener for opener, escaped in _ESCAPED.items()}
_MARKUP = re.compile(r"\\<!--|%\\%|\\[\\`%]|<!--|%%|`+|~{3,}")
_COMMAND = re.compile(r"\s*%%\w")  # such as Jupyter's "%%time", which closes nothing
_MAX_INDENT = 3


class _Span(NamedTuple):
    kind: Literal["code", "comment", "opener", "escaped"]  # an "opener" is one that nothing closes
    start: int
    end: int


def has_comment_markers(text: str) -> bool:
    """A quick test that spares nearly every text a closer look."""
    return _HTML in text or ("%" in text and (_OBSIDIAN in text or _ESCAPED[_OBSIDIAN] in text))


def may_open_or_close(text: str) -> bool:
    """Whether the text has a marker by which a comment begins or ends."""
    return has_comment_markers(text) or _CLOSERS[_HTML] in text


def _spans(text: str, *, with_comments: bool = True) -> Iterator[_Span]:
    """Whichever of code and a comment opens first holds the other's markers as text.

    Without `with_comments`, no comment is closed, so each marker outside code is an "opener".
    """
    # Kept so that many of one marker do not each cost a pass over the rest.
    never_closed: set[str] = set() if with_comments else set(_OPENERS)
    at = 0
    while match := _MARKUP.search(text, at):
        marker, at = match[0], match.end()
        if marker in _UNESCAPED:
            yield _Span("escaped", match.start(), at)
        elif not marker.startswith("\\"):
            end = None if marker in never_closed else _end_of(marker, text, at)
            if end is not None:
                yield _Span("comment" if marker in _OPENERS else "code", match.start(), end)
                at = end
                continue
            never_closed.add(marker)
            if marker in _OPENERS:
                yield _Span("opener", match.start(), at)


def _end_of(marker: str, text: str, start: int) -> int | None:
    """The offset after what closes this marker. Code is closed by a run that is just as long."""
    if marker in _OPENERS:
        at = text.find(_CLOSERS[marker], start)
        return None if at < 0 else at + len(_CLOSERS[marker])
    runs = re.compile(f"{marker}{marker[0]}*").finditer(text, start)
    return next((run.end() for run in runs if run[0] == marker), None)


def without_comments(text: str) -> str:
    """Return a block's text as editors show it. The line ends within a comment stay, so that line numbers hold."""
    if not has_comment_markers(text):
        return text
    parts: list[str] = []
    done = 0
    for kind, start, end in _spans(text):
        if kind == "escaped":
            parts += [text[done:start], _UNESCAPED[text[start:end]]]
            done = end
        elif kind == "comment":
            is_before_a_word = text[end : end + 1].isalnum()
            before = text[done:start] if is_before_a_word else text[done:start].rstrip(" \t")
            parts += [before, "\n" * text.count("\n", start, end)]
            done = end
    return "".join([*parts, text[done:]]).lstrip(" \t").rstrip()


def without_code(text: str) -> str:
    """Return a block's text with a backtick in the place of each piece of code."""
    if "`" not in text and "~~~" not in text:
        return text
    parts = []
    done = 0
    for kind, start, end in _spans(text):
        if kind == "code":
            parts += [text[done:start], "`"]
            done = end
    return "".join([*parts, text[done:]])


def with_comments_as_text(text: str) -> str:
    """Escape what would open a comment, so that editors show it and `without_comments` gives it back."""
    if not has_comment_markers(text):
        return text
    parts = []
    done = 0
    for kind, start, end in _spans(text, with_comments=False):  # a backtick within a former comment opens code
        if kind == "opener":
            parts += [text[done:start], _ESCAPED[text[start:end]]]
            done = end
    return "".join([*parts, text[done:]])


class CommentEnds:
    """Finds where a comment that opens on one line of a note ends. An `index` counts from 0."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines

    @cached_property
    def _lines_with(self) -> dict[str, list[int]]:
        """Listed once, so that many unclosed comments do not each cost a pass over the rest of the note."""
        closers = _CLOSERS.values()
        return {closer: [index for index, line in enumerate(self._lines) if closer in line] for closer in closers}

    def of_own_lines(self, index: int) -> int | None:
        """The index after a comment that has whole lines to itself from this one on, or else None."""
        line = self._lines[index]
        bare = line.lstrip(" ")
        if not bare.startswith(_OPENERS) or len(line) - len(bare) > _MAX_INDENT:
            return None
        opener = _open_at_end_of(bare)
        if opener is None:
            return None if without_comments(bare) else index + 1
        if not bare.startswith(opener) or _end_of(opener, bare, len(opener)) is not None:
            return None
        last = self._closing(opener, after=index)
        if last is None or self._lines[last].partition(_CLOSERS[opener])[2].strip():
            return None
        return last + 1

    def past(self, text: str, end: int) -> int:
        """For the text of a block that ends at the index `end`, the index after a comment that it leaves open.

        Prose may only mention a marker, so the comment must close before another opens. Else `end` is returned.
        """
        opener = _open_at_end_of(text)
        last = self._closing(opener, after=end - 1) if opener else None
        if opener is None or last is None or _ends_in_stamp(text):
            return end
        before, _, after = self._lines[last].partition(_CLOSERS[opener])
        is_another = opener in after if opener == _OBSIDIAN else opener in before
        return end if is_another or self._opens_between(opener, end, last) else last + 1

    @cached_property
    def _html_openings(self) -> list[int]:
        return [index for index, line in enumerate(self._lines) if _HTML in line]

    def _opens_between(self, opener: str, start: int, end: int) -> bool:
        if opener == _OBSIDIAN:  # on a line of its own, it may as well open a comment that a later one closes
            later = self._lines_with[_OBSIDIAN]
            return self._lines[end].lstrip().startswith(_OBSIDIAN) and (len(later) - bisect_right(later, end)) % 2 == 1
        return bisect_right(self._html_openings, end - 1) > bisect_right(self._html_openings, start - 1)

    def _closing(self, opener: str, *, after: int) -> int | None:
        """An arrow in a statement that was appended later closes nothing."""
        candidates = self._lines_with[_CLOSERS[opener]]
        place = bisect_right(candidates, after)
        if place == len(candidates):
            return None
        line = self._lines[candidates[place]]
        is_command = opener == _OBSIDIAN and _COMMAND.match(line)
        return None if is_command or _ends_in_stamp(line) else candidates[place]


def _open_at_end_of(text: str) -> str | None:
    """The marker of the first comment that the text opens and does not close."""
    return next((text[start:end] for kind, start, end in _spans(text) if kind == "opener"), None)


def _ends_in_stamp(text: str) -> bool:
    _, stamps, replaced_by = split_ending(f" {text}")
    return bool(stamps or replaced_by)
