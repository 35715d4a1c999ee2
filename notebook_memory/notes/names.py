"""File names for new notes: readable, and valid on every system."""

import os
import re
import unicodedata

_MAX_BYTES = 48
_GENERATED = re.compile(r"(?:^|/)([^/A-Z _]+)-[a-f]\d[0-9a-f]{3}[a-f]\.md$")


def name_words(text: str) -> list[str]:
    """A text's words as they would stand in a file name."""
    folded = re.sub("(?<=[a-z])[\u0300-\u036f]+|['’]", "", unicodedata.normalize("NFKD", text).lower())
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", folded))
    return [word.encode()[:_MAX_BYTES].decode(errors="ignore") for word in words]


def slug(text: str) -> str:
    name = ""
    for word in name_words(text[:400])[:7]:
        longer = f"{name}-{word}" if name else word
        if len(longer.encode()) > _MAX_BYTES:
            break
        name = longer
    return name or "note"


def file_name(text: str, seed: bytes | None = None) -> str:
    """The suffix keeps apart notes that start alike, also when two clones write them.

    Its shape (letter, digit, three hex digits, letter) tells the product's names from people's.
    """
    number = int.from_bytes(seed or os.urandom(8))
    suffix = f"{'abcdef'[number % 6]}{number // 6 % 10}{number // 60 % 4096:03x}{'abcdef'[number // 245760 % 6]}"
    return f"{slug(text)}-{suffix}.md"


def generated_words(path: str) -> list[str] | None:
    """The words of a name that the product made from a note's text; None for any other name."""
    match = _GENERATED.search(path)
    return match[1].split("-") if match else None


def stem(path: str) -> str:
    return path.rsplit("/", 1)[-1].rsplit(".", 1)[0]
