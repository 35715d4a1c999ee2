"""Keep text from commanding a terminal. It is apart from `output.py`, since a hook's guard does without click."""

import re

# What could move the cursor, recolour the terminal or reorder a line.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """The text with its control characters spelled out, so that a note cannot command the terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)
