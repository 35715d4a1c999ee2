"""File names for new notes: readable, and valid on every system."""

import os
import re
import unicodedata

_MAX_SLUG_BYTES = 48
_MAX_SLUG_WORDS = 7
_SLUG_SOURCE_LENGTH = 400  # how much of a text is read for those words
_SEED_BYTES = 8
_SUFFIX_LETTERS = "abcdef"
_LATIN_ACCENTS_AND_APOSTROPHES = "(?<=[a-z])[\u0300-\u036f]+|['’]"
_GENERATED = re.compile(r"(?:^|/)([^/A-Z _]+)-[a-f]\d[0-9a-f]{3}[a-f]\.md$")


def name_words(text: str) -> list[str]:
    """Return a text's words as they would stand in a file name: in lower case, with no accents on Latin letters."""
    folded = re.sub(_LATIN_ACCENTS_AND_APOSTROPHES, "", unicodedata.normalize("NFKD", text).lower())
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", folded))
    return [word.encode()[:_MAX_SLUG_BYTES].decode(errors="ignore") for word in words]


def slug(text: str) -> str:
    """Join a text's first few words with hyphens. A text with no words gives "note"."""
    name = ""
    for word in name_words(text[:_SLUG_SOURCE_LENGTH])[:_MAX_SLUG_WORDS]:
        longer = f"{name}-{word}" if name else word
        if len(longer.encode()) > _MAX_SLUG_BYTES:
            break
        name = longer
    return name or "note"


def file_name(text: str, seed: bytes | None = None) -> str:
    """Name a new note after its text, as in "likes-green-tea-c4f09a.md".

    The suffix keeps apart notes that start alike, also when two clones write them. It is random unless `seed` is given.
    """
    number = int.from_bytes(seed or os.urandom(_SEED_BYTES))
    return f"{slug(text)}-{_suffix(number)}.md"


def _suffix(number: int) -> str:
    """Its shape (letter, digit, three hex digits, letter) tells the product's names from people's."""
    number, first_letter = divmod(number, len(_SUFFIX_LETTERS))
    number, digit = divmod(number, 10)
    number, hex_digits = divmod(number, 16**3)
    last_letter = number % len(_SUFFIX_LETTERS)
    return f"{_SUFFIX_LETTERS[first_letter]}{digit}{hex_digits:03x}{_SUFFIX_LETTERS[last_letter]}"


def generated_words(path: str) -> list[str] | None:
    """Return the words of a name that the product made from a note's text, or None for any other name."""
    match = _GENERATED.search(path)
    return match[1].split("-") if match else None


def stem(path: str) -> str:
    """Return a file's name without its folders and its last extension."""
    name = path.rsplit("/", 1)[-1]
    return name.rsplit(".", 1)[0]


def title_without(title: str, words: set[str]) -> str | None:
    """Return the title without these words, and without a comma, colon or "and" that is left at either end."""
    kept = " ".join(part for part in title.split() if words.isdisjoint(name_words(part)))
    return re.sub(r"(?:[,:]|\band\b|\s)+$|^(?:[,:]|\band\b|\s)+", "", kept) or None
