"""What the finders of secrets share."""

import re
from functools import cache
from typing import NamedTuple


class Span(NamedTuple):
    """Where a finder saw a credential."""

    kind: str  # ASCII letters, digits and spaces only, or `unmask` will not find its label
    start: int
    end: int


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern on first use, so that start-up does not pay for them all."""
    return re.compile(pattern, re.ASCII)


def lower_in_place(text: str) -> str:
    """Return the text in lower case, with every character at the offset that it had."""
    return text.replace("İ", "i").lower()  # the one letter whose lower case is two characters
