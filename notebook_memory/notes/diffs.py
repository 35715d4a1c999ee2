"""Two versions of a text, compared by lines or by words."""

import difflib
import re

_TOKEN = re.compile(r"\w+|\W")


def unified_diff(old: str, new: str, old_name: str, new_name: str) -> str:
    """What `diff -u` would print; empty where the texts have the same lines."""
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), old_name, new_name, lineterm="")
    return "".join(f"{line}\n" for line in lines)


def without_change(text: str, *, changed: str, original: str) -> str:
    """Take a change back from a text that has been changed again since. The change led from `original` to `changed`.

    Words that the change brought go, and words that it removed return. All that was written later stays.
    """
    if changed == original:
        return text
    before, middle, after = (_TOKEN.findall(one) for one in (original, changed, text))
    place_now: dict[int, int] = {}
    for start, now, count in _matcher(middle, after).get_matching_blocks():
        place_now |= {start + step: now + step for step in range(count)}
    for tag, old_start, old_end, start, end in _matcher(before, middle).get_opcodes():
        if tag == "equal":
            continue
        removed = "".join(before[old_start:old_end])
        left = [place_now[place] for place in range(start, end) if place in place_now]
        for place in left:
            after[place] = ""
        if left:
            after[left[0]] = removed
        elif tag == "delete" and start in place_now:
            after[place_now[start]] = removed + after[place_now[start]]
    return "".join(after).strip()


def _matcher(one: list[str], other: list[str]) -> "difflib.SequenceMatcher[str]":
    return difflib.SequenceMatcher(None, one, other)
