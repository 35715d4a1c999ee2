"""The rules of the first release, which screen nothing now and must not change.

They tell how that release worded a chat's turn, so that `ingest` knows the turn when the chat is sent again.
"""

from collections.abc import Iterator
from typing import NamedTuple

from notebook_memory.notes.secrets.patterns import Span, compiled


class _Rule(NamedTuple):
    kind: str
    hints: tuple[str, ...]  # lower-case words of which one must be present for the pattern to be tried
    pattern: str  # the group that matched, if any, is the secret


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
_PLACEHOLDER = (
    r"\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|\$?[{(<\[].*|%\w+%|%s|[*xX.•]+|(?i:pass(word|wd)?|pwd|(your|my)[_-][a-z_-]+|1password\W?)"
    r"|\d+\+?-[a-z]+\W?|([a-z]{1,12}\d{0,3}-){2,}[a-z0-9]{1,12}|(?i:argon2\w*|pbkdf2\S*|sha-?\d+|base64)(-[a-z]+)?\W?"
)


def former_spans(text: str) -> Iterator[Span]:
    """Yield what the first release took for a credential."""
    lowered = text.lower()
    for kind, hints, pattern in _RULES:
        if not any(hint in lowered for hint in hints):
            continue
        for match in compiled(pattern).finditer(text):
            group = match.lastindex or 0
            if not group or not compiled(_PLACEHOLDER).fullmatch(match[group]):
                yield Span(kind, *match.span(group))
