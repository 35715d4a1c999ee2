"""Tell that a note cannot have something, without parsing it.

A parsed note differs from its file: secrets are masked, values are unquoted, and words are compared without case or
accents. So both sides are brought into one `flattened` form, and only those pieces of a wanted text are looked for
that no parser changes. A test may pass for a note that lacks the text, and never fails for one that has it.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from urllib.parse import unquote

from notebook_memory.notes.conflicts import OPENING_MARKER
from notebook_memory.notes.header import MAX_HEADER_BYTES
from notebook_memory.notes.secrets import LABEL_WORDS

# File names drop apostrophes. Case folding makes an iota of a Greek accent, so that letter goes as accents do.
_DROPPED = "'’ι"
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# Where quoting, indenting or percent-encoding can change a text.
_JOINTS = re.compile(r'[\s\x00-\x1f"\\,%`]+')
_GAPS = re.compile(r"[\^\[\]]")  # a stamp may stand before a block id, and a secret in the place of a label
_ESCAPE = re.compile(r"\\[xuU/\s]")  # those of YAML's that can hide a letter or join two lines into one word
_TOML_OPENINGS = ("+++", "---toml")
_SURELY_SHORT_HEADER = MAX_HEADER_BYTES // 32  # characters; also as bytes, and with labels for its secrets
_LABEL_WORDS = " ".join(LABEL_WORDS)


def flattened(text: str) -> str:
    """Return the text without case, accents or apostrophes. A part of a text gives a part of the result."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: "".join(map(_flattened_character, run[0])), text)
    return text.lower().replace("'", "")


@cache
def _flattened_character(character: str) -> str:
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    return "".join(part for part in parts if not unicodedata.combining(part) and part not in _DROPPED)


def searchable(text: str) -> str:
    """Return a note's text flattened, and then once more as its percent-encoded links read."""
    return flattened(f"{text}\n{unquote(text)}" if "%" in text else text)


def header_part(text: str) -> str | None:
    """Return a start of a note that has all of its header. None if only parsing tells what that header says."""
    start = text.lstrip()
    if OPENING_MARKER in text or start.startswith(_TOML_OPENINGS):
        return None
    if not start.startswith("---"):
        return ""
    header, _, _ = start.partition("\n---\n")
    return None if len(header) > _SURELY_SHORT_HEADER or _ESCAPE.search(header) else header


def pieces_of_value(value: str) -> list[str]:
    """Return what the `searchable` form of a note has if this is one of its sources, fields or names of files.

    The longest piece comes first. There may be none.
    """
    return _pieces(run for run in _GAPS.split(flattened(value)) if not run.startswith("masked "))


def pieces_of_quote(quote: str) -> list[str]:
    """The same for a text that stands anywhere within one of a note's statements."""
    return _pieces(_runs_in_file(quote))


def runs_of_quote(quote: str) -> list[str]:
    """Return what such a note has when it is `run_together`. This also tests the order of the words."""
    return ["".join(run.split()) for run in _runs_in_file(quote)]


def _pieces(runs: Iterable[str]) -> list[str]:
    pieces = {piece for run in runs for piece in _JOINTS.split(run) if piece}
    return sorted(pieces, key=lambda piece: (-len(piece), piece))


def _runs_in_file(quote: str) -> Iterator[str]:
    """A masked secret reads as "[masked password 1]", and its file has no part of that."""
    for run in _GAPS.split(flattened(quote)):
        if not all(word.isdecimal() or word in _LABEL_WORDS for word in run.split()):
            yield run


def may_be_label_word(word: str) -> bool:
    """Tell whether a parsed note can have this word in the place of a secret."""
    return word.isdecimal() or word in LABEL_WORDS


def run_together(text: str) -> str:
    """Return the text flattened and with no spacing, so that it is the same however its lines are broken."""
    return "".join(flattened(text).split())
