"""Say in a person's words why a text is not JSON. The parser only says what it expected."""

from json import JSONDecodeError

_NEARBY = 200  # characters
_CAUSE_BY_START = {
    ("```", "~~~"): "a code fence with text around it, or with no end",
    ("//", "/*", "#"): "a comment",
    ("\u00a0", "\u202f"): "a no-break space",
    ("“", "”", "„"): "curly quotes in place of straight ones",
    ("'",): "single quotes in place of double ones",
}


def cause_of(error: JSONDecodeError) -> str:
    """Return what stands at the error's place if it is a usual slip, and else the parser's own words."""
    before = error.doc[max(error.pos - _NEARBY, 0) : error.pos].rstrip()
    after = error.doc[error.pos : error.pos + _NEARBY]
    # Python points at the comma from 3.13 on, and before that at the bracket.
    is_at_bracket = before.endswith(",") and after.startswith(("]", "}"))
    is_at_comma = after.startswith(",") and after[1:].lstrip(" \t")[:1] in ("", "\n", "]", "}")
    if is_at_bracket or is_at_comma:
        return "a trailing comma"
    for starts, cause in _CAUSE_BY_START.items():
        if after.startswith(starts):
            return cause
    if not before and "\n```" in after:
        return "text before a code fence"
    return error.msg
