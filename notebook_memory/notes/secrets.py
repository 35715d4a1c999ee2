"""Find credentials in text, mask them, and put them back where masked text is written again."""

import re
from functools import cache
from typing import NamedTuple

_GIVEN = r"[\"'*`]{0,3}(?: {0,20}[:=|]\*{0,2} {0,20}| is )[\"'`]?"
_RANDOM = r"(?=[\w+/-]{0,200}\d)(?=[\w+/-]{0,200}[A-Za-z])[\w+/-]{20,}=*"
# Kind, lower-case words of which one must be present, and the pattern. Group 1, if any, is the secret.
_RULES = (
    (
        "private key",
        ("private key",),
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:\s|\\n|>){0,20}+"
        r"(?:[A-Za-z-]{4,12}: [^\n]{1,80}|[A-Za-z0-9+/=]{16,}+|[A-Za-z0-9+/=]{1,15}+(?=\s*[-=])))++"
        r"(?:(?:\s|\\n|>){0,20}-----END [A-Z ]{0,40}-----)?",
    ),
    ("private key", ("age-secret-key-",), r"AGE-SECRET-KEY-1[A-Z0-9]{50,}"),
    ("AWS access key", ("akia", "asia"), r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    (
        "GitHub token",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,})",
    ),
    ("GitLab token", ("glpat-",), r"\bglpat-[\w-]{20,}"),
    ("Slack token", ("xox", "xapp-"), r"\b(?:xox[abeprs]|xapp)-\d[\w-]{10,}"),
    ("Slack webhook", ("hooks.slack",), r"hooks\.slack\.com/services/(T\w{6,}/B\w{6,}/\w{20,})"),
    ("API key", ("sk-",), r"(?<![\w-])sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20,})"),
    ("Stripe key", ("k_live_", "k_test_", "whsec_"), r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    ("Google API key", ("aiza",), r"\bAIza[\w-]{35}"),
    ("access token", ("hf_", "npm_", "gsk_", "xai-", "shpat_"), r"\b(?:hf_|npm_|gsk_|xai-|shpat_)[A-Za-z0-9]{30,}"),
    ("access token", ("pypi-ag", "nbm_", "ya29."), r"\b(?:pypi-Ag|nbm_|ya29\.)[\w-]{40,}"),
    ("SendGrid key", ("sg.",), r"\bSG\.[\w-]{20,}\.[\w-]{30,}"),
    ("JSON web token", ("eyj",), r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{10,}"),
    ("password in a URL", ("://",), r"://[^\s:/@]{0,100}:(?!\d{1,5}[?#])([^\s/]{1,200})@[\w\[]"),
    ("bearer token", ("bearer ",), r"\b[Bb]earer ((?=[\w.~+/-]{0,200}\d)[\w.~+/-]{20,}=*)"),
    ("basic credential", (": basic ",), r"(?i:authorization: basic) ([A-Za-z0-9+/]{12,}=*)"),
    (
        "credential",
        ("key", "secret", "token"),
        rf"(?i:api[_ -]?key|access[_-]?key|account[_-]?key|secret(?:[_-]?key)?|(?<=[_-])token){_GIVEN}({_RANDOM})"
        rf"|(?i:token){_GIVEN}(?![0-9a-f-]+\b(?![\w+/]))({_RANDOM})",
    ),
    ("password", ("passw",), rf"(?i:passw(?:or)?d){_GIVEN}((?=\S{{0,99}}\d)(?=\S{{0,99}}[A-Za-z])[^\s\"'`]{{8,200}})"),
)
# Stand-ins, and prose: "12-character", "1Password", a date, or words joined by hyphens.
_PLACEHOLDER = re.compile(
    r"\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|\$?[{(<\[].*|%\w+%|%s|[*xX.•]+|(?i:pass(word|wd)?|pwd|(your|my)[_-][a-z_-]+|1password\W?)"
    r"|\d+\+?-[a-z]+\W?|([a-z]{1,12}\d{0,3}-){2,}[a-z0-9]{1,12}|(?i:argon2\w*|pbkdf2\S*|sha-?\d+|base64)(-[a-z]+)?\W?"
)
_MASK = re.compile(r"\[masked [A-Za-z ]+ \d+(?: line \d+)?\]")


class Secret(NamedTuple):
    kind: str
    start: int
    end: int
    line: int
    value: str


@cache
def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.ASCII)


def find_secrets(text: str) -> list[Secret]:
    lowered = text.lower()
    spans = []
    for kind, hints, source in _RULES:
        for hint in hints:
            if hint in lowered:
                for match in _pattern(source).finditer(text):
                    group = match.lastindex or 0
                    if not (group and _PLACEHOLDER.fullmatch(match[group])):
                        spans.append((*match.span(group), kind))
                break
    found: list[Secret] = []
    for start, end, kind in sorted(spans, key=lambda span: (span[0], -span[1])):
        last = found[-1] if found else Secret("", 0, 0, 1, "")
        if start >= last.end:
            found.append(Secret(kind, start, end, last.line + text.count("\n", last.start, start), text[start:end]))
    return found


def _labels(secret: Secret, number: int) -> list[str]:
    """One label for each line of the secret, so that line numbers hold."""
    more = range(2, secret.value.count("\n") + 2)
    return [f"[masked {secret.kind} {number}]", *(f"[masked {secret.kind} {number} line {line}]" for line in more)]


def mask(text: str, secrets: list[Secret] | None = None) -> str:
    parts, done = [], 0
    for number, secret in enumerate(find_secrets(text) if secrets is None else secrets, 1):
        parts += [text[done : secret.start], "\n".join(_labels(secret, number))]
        done = secret.end
    return "".join([*parts, text[done:]])


def unmask(text: str, original: str) -> str:
    """Put back each secret of `original` whose label is still in `text`."""
    if "[masked " not in text:
        return text
    values: dict[str, str] = {}
    for number, secret in enumerate(find_secrets(original), 1):
        values.update(zip(_labels(secret, number), secret.value.split("\n"), strict=True))
    return _MASK.sub(lambda match: values.get(match[0], match[0]), text)
