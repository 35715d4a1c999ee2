"""Two versions of a text, compared line by line."""

import difflib


def unified_diff(old: str, new: str, old_name: str, new_name: str) -> str:
    """What `diff -u` would print; empty where the texts have the same lines."""
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), old_name, new_name, lineterm="")
    return "".join(f"{line}\n" for line in lines)
