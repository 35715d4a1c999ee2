"""What the code spans at a statement's end have in common."""

import re

TIME = r"\d{4}-\d\d-\d\d(?:T[\d:.+Z-]{5,25})?"
_ENCODED = {"%": "%25", "`": "%60", "\n": "%0A", "\r": "%0D"}
_DECODED = {code: char for char, code in _ENCODED.items()}


def encoded(text: str) -> str:
    """The text, percent-encoded where it would end the code span or the line."""
    return "".join(_ENCODED.get(char, char) for char in text)


def decoded(text: str) -> str:
    """The reverse of `encoded`."""
    if "%" not in text:
        return text
    return re.sub("%(25|60|0A|0D)", lambda code: _DECODED[code[0]], text)
