"""Find credentials in text, mask them, and put them back where masked text is written again."""

import re
from functools import cache
from typing import NamedTuple


class Secret(NamedTuple):
    """A credential, and where it stands in a text."""

    kind: str  # what messages call it, such as "GitHub token"
    start: int  # the offset of its first character
    end: int  # the offset after its last
    line: int  # the line that it starts on, counted from 1
    value: str


class _Rule(NamedTuple):
    kind: str  # letters and spaces only, or `_MASK` will not find its label
    hints: tuple[str, ...]  # lower-case words of which one must be present for the pattern to be tried
    pattern: str  # the group that matched, if any, is the secret


class _Span(NamedTuple):
    kind: str
    start: int
    end: int


# What stands between a name and its value, as in `key: "`, `**key** = ` or `key is `.
_GIVEN = r"[\"'*`]{0,3}(?: {0,20}[:=|]\*{0,2} {0,20}| is )[\"'`]?"
# A long word with both a digit and a letter.
_RANDOM = r"(?=[\w+/-]{0,200}\d)(?=[\w+/-]{0,200}[A-Za-z])[\w+/-]{20,}=*"
# Where two rules match the very same text, the earlier one names it.
_RULES = (
    _Rule(
        "private key",
        ("private key",),
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:\s|\\n|>){0,20}+"
        r"(?:[A-Za-z-]{4,12}: [^\n]{1,80}|[A-Za-z0-9+/=]{16,}+|[A-Za-z0-9+/=]{1,15}+(?=\s*[-=])))++"
        r"(?:(?:\s|\\n|>){0,20}-----END [A-Z ]{0,40}-----)?",
    ),
    _Rule("private key", ("age-secret-key-",), r"AGE-SECRET-KEY-1[A-Z0-9]{50,}"),
    _Rule("AWS access key", ("akia", "asia"), r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    _Rule(
        "GitHub token",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,})",
    ),
    _Rule("GitLab token", ("glpat-",), r"\bglpat-[\w-]{20,}"),
    _Rule("Slack token", ("xox", "xapp-"), r"\b(?:xox[abeprs]|xapp)-\d[\w-]{10,}"),
    _Rule("Slack webhook", ("hooks.slack",), r"hooks\.slack\.com/services/(T\w{6,}/B\w{6,}/\w{20,})"),
    _Rule("API key", ("sk-",), r"(?<![\w-])sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20,})"),
    _Rule("Stripe key", ("k_live_", "k_test_", "whsec_"), r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    _Rule("Google API key", ("aiza",), r"\bAIza[\w-]{35}"),
    _Rule(
        "access token", ("hf_", "npm_", "gsk_", "xai-", "shpat_"), r"\b(?:hf_|npm_|gsk_|xai-|shpat_)[A-Za-z0-9]{30,}"
    ),
    _Rule("access token", ("pypi-ag", "nbm_", "ya29."), r"\b(?:pypi-Ag|nbm_|ya29\.)[\w-]{40,}"),
    _Rule("SendGrid key", ("sg.",), r"\bSG\.[\w-]{20,}\.[\w-]{30,}"),
    _Rule("JSON web token", ("eyj",), r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{10,}"),
    _Rule("password in a URL", ("://",), r"://[^\s:/@]{0,100}:(?!\d{1,5}[?#])([^\s/]{1,200})@[\w\[]"),
    _Rule("bearer token", ("bearer ",), r"\b[Bb]earer ((?=[\w.~+/-]{0,200}\d)[\w.~+/-]{20,}=*)"),
    _Rule("basic credential", (": basic ",), r"(?i:authorization: basic) ([A-Za-z0-9+/]{12,}=*)"),
    _Rule(
        "credential",
        ("key", "secret", "token"),
        rf"(?i:api[_ -]?key|access[_-]?key|account[_-]?key|secret(?:[_-]?key)?|(?<=[_-])token){_GIVEN}({_RANDOM})"
        rf"|(?i:token){_GIVEN}(?![0-9a-f-]+\b(?![\w+/]))({_RANDOM})",
    ),
    _Rule(
        "password", ("passw",), rf"(?i:passw(?:or)?d){_GIVEN}((?=\S{{0,99}}\d)(?=\S{{0,99}}[A-Za-z])[^\s\"'`]{{8,200}})"
    ),
)
# Stand-ins, and prose: "12-character", "1Password", a date, or words joined by hyphens.
_PLACEHOLDER = re.compile(
    r"\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|\$?[{(<\[].*|%\w+%|%s|[*xX.•]+|(?i:pass(word|wd)?|pwd|(your|my)[_-][a-z_-]+|1password\W?)"
    r"|\d+\+?-[a-z]+\W?|([a-z]{1,12}\d{0,3}-){2,}[a-z0-9]{1,12}|(?i:argon2\w*|pbkdf2\S*|sha-?\d+|base64)(-[a-z]+)?\W?"
)
_MASK = re.compile(r"\[masked [A-Za-z ]+ \d+(?: line \d+)?\]")


def find_secrets(text: str) -> list[Secret]:
    """Return the credentials in `text`, in order. Two that overlap count as one, of the earlier one's kind."""
    spans: list[_Span] = []
    for rule in _rules_worth_trying(text):
        spans += _find_spans(rule, text)
    if not spans:
        return []
    spans.sort(key=lambda span: (span.start, -span.end))
    return _as_secrets(spans, text)


def _rules_worth_trying(text: str) -> list[_Rule]:
    """Looking for a hint is far cheaper than running a pattern, and most notes hold none."""
    lowered = text.lower()
    rules = []
    for rule in _RULES:
        for hint in rule.hints:
            if hint in lowered:
                rules.append(rule)
                break
    return rules


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Rules are compiled on first use, so that start-up does not pay for them all."""
    return re.compile(pattern, re.ASCII)


def _find_spans(rule: _Rule, text: str) -> list[_Span]:
    spans = []
    for match in _compiled(rule.pattern).finditer(text):
        group = match.lastindex
        if group is None:
            spans.append(_Span(rule.kind, match.start(), match.end()))
        elif not _PLACEHOLDER.fullmatch(match[group]):
            spans.append(_Span(rule.kind, match.start(group), match.end(group)))
    return spans


def _as_secrets(spans: list[_Span], text: str) -> list[Secret]:
    """Give sorted spans their lines and values, and join each that starts inside another to that one."""
    secrets: list[Secret] = []
    line = 1
    counted_to = 0
    for kind, start, end in spans:
        if secrets and start < secrets[-1].end:
            earlier = secrets[-1]
            end = max(end, earlier.end)
            secrets[-1] = earlier._replace(end=end, value=text[earlier.start : end])
            continue
        line += text.count("\n", counted_to, start)
        counted_to = start
        secrets.append(Secret(kind=kind, start=start, end=end, line=line, value=text[start:end]))
    return secrets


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
    for number, secret in enumerate(secrets, 1):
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
    for number, secret in enumerate(find_secrets(original), 1):
        hidden_by_label.update(zip(_labels(secret, number), secret.value.split("\n"), strict=True))
    return _MASK.sub(lambda label: hidden_by_label.get(label[0], label[0]), text)
