"""Find credentials in text, mask them, and put them back where masked text is written again.

Three finders share the work: `providers` knows keys by their shape, `syntax` knows the places for a credential in
URLs, commands and headers, and `named` finds values after words such as "password". `values` tells a credential from
a reference to one, a stand-in or a plain word. The rules are our own, since scanners of source code such as
detect-secrets read no sentences.

The screen runs on every note that is read. So a finder looks for a cheap hint before it compiles or runs a pattern, and
every pattern takes time in proportion to the text.
"""

import re
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from notebook_memory.notes.secrets.former import former_spans
from notebook_memory.notes.secrets.named import NAMED_KINDS, named_values
from notebook_memory.notes.secrets.patterns import Span, lower_in_place
from notebook_memory.notes.secrets.providers import PROVIDER_KINDS, provider_keys
from notebook_memory.notes.secrets.syntax import PLACED_KINDS, placed_values

_MASK = re.compile(r"\[masked [A-Za-z0-9 ]{1,40}? (\d{1,9})(?: line \d+)?\]")
# Every word that a label can have, in lower case and apart from its numbers.
LABEL_WORDS = frozenset(" ".join(["masked line", *PROVIDER_KINDS, *PLACED_KINDS, *NAMED_KINDS]).lower().split())


class Secret(NamedTuple):
    """A credential, and where it stands in a text."""

    kind: str  # what messages call it, such as "GitHub token"
    start: int  # the offset of its first character
    end: int  # the offset after its last
    line: int  # the line that it starts on, counted from 1
    value: str


def find_secrets(text: str) -> list[Secret]:
    """Return the credentials in `text`, in order. Two that overlap count as one, of the earlier one's kind."""
    lowered = lower_in_place(text)
    # Where two finders match the very same text, the earlier one names it.
    spans = [*provider_keys(text), *placed_values(text, lowered), *named_values(text, lowered)]
    if not spans:
        return []
    spans.sort(key=lambda span: span.start)
    return _as_secrets(_joined(spans), text)


def find_former_secrets(text: str) -> list[Secret]:
    """Return what the first release would have masked in `text`."""
    spans = sorted(former_spans(text), key=lambda span: (span.start, -span.end))
    return _as_secrets(_joined(spans), text)


def _joined(spans: list[Span]) -> list[Span]:
    """Join each of the sorted spans that starts inside another to that one."""
    joined: list[Span] = []
    for span in spans:
        if joined and span.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(span.end, joined[-1].end))
        else:
            joined.append(span)
    return joined


def _as_secrets(spans: list[Span], text: str) -> list[Secret]:
    """Give sorted spans their lines and values."""
    secrets = []
    line = 1
    counted_to = 0
    for kind, start, end in spans:
        line += text.count("\n", counted_to, start)
        counted_to = start
        secrets.append(Secret(kind=kind, start=start, end=end, line=line, value=text[start:end]))
    return secrets


def _numbered(secrets: list[Secret], text: str) -> Iterator[tuple[int, Secret]]:
    """A chat's note may hold labels as plain text. Their numbers are passed over, or `unmask` would fill them in."""
    taken = {int(number) for number in _MASK.findall(text)} if secrets else set()
    free = (number for number in count(1) if number not in taken)
    return zip(free, secrets, strict=False)


def _labels(secret: Secret, number: int) -> list[str]:
    """One label for each line of the secret, so that line numbers hold."""
    line_count = secret.value.count("\n") + 1
    labels = [f"[masked {secret.kind} {number}]"]
    for line in range(2, line_count + 1):
        labels.append(f"[masked {secret.kind} {number} line {line}]")
    return labels


def mask(text: str, secrets: list[Secret] | None = None) -> str:
    """Return `text` with a numbered label, such as "[masked password 1]", in the place of each secret.

    A caller who has the result of `find_secrets(text)` can pass it as `secrets`.
    """
    if secrets is None:
        secrets = find_secrets(text)
    parts = []
    done = 0
    for number, secret in _numbered(secrets, text):
        parts.append(text[done : secret.start])
        parts.append("\n".join(_labels(secret, number)))
        done = secret.end
    parts.append(text[done:])
    return "".join(parts)


def unmask(text: str, original: str) -> str:
    """Put back each secret of `original` whose label is still in `text`."""
    if "[masked " not in text:
        return text
    hidden_by_label: dict[str, str] = {}
    for number, secret in _numbered(find_secrets(original), original):
        hidden_by_label.update(zip(_labels(secret, number), secret.value.split("\n"), strict=True))
    return _MASK.sub(lambda label: hidden_by_label.get(label[0], label[0]), text)
