"""Credentials that show by their place: in a key file, a URL, an HTTP header, a command or a program's own format."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from notebook_memory.notes.secrets.patterns import Span, compiled, hints_in
from notebook_memory.notes.secrets.values import is_key, is_password, is_password_in_syntax


class _Place(NamedTuple):
    kind: str
    hint: str  # in lower case; the pattern is tried only on a text that has it
    pattern: str  # the last group that matched is the value
    is_secret: Callable[[str], bool]


def _always(value: str) -> bool:
    return True


def _is_literal_password(value: str) -> bool:
    return is_password(value, is_literal=True)


def _option(command: str, option: str, value: str) -> str:
    """A pattern for an option of a command. The search for it ends at the next command, which keeps it linear."""
    gap = r"(?: |\\\n){1,20}+"
    return rf"{command}(?:{gap}(?!\S{{0,20}}{command})[^\s|;&]{{1,200}}+){{0,20}}?{gap}{option}{value}"


_QUOTED = r"""(?:'([^'\n]{1,200})'|"([^"\n]{1,200})")"""
_ARGUMENT = rf"""(?:{_QUOTED}|([^\s'"`]{{1,200}}))"""
_AFTER_USER = r"""["']?[^\s:'"]{0,100}:([^\s'"`]{1,200})"""
_KEY = r"([\w.~+/-]{16,}=*)"
_PRIVATE_KEY = (
    r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:\s|\\n|>){0,20}+"
    r"(?:[A-Za-z-]{4,12}: [^\n]{1,80}|[A-Za-z0-9+/=]{16,}+|[A-Za-z0-9+/=]{1,15}+(?=\s*[-=])))++"
    r"(?:(?:\s|\\n|>){0,20}-----END [A-Z ]{0,40}-----)?)"
)

_PLACES = (
    _Place("private key", "private key", _PRIVATE_KEY, _always),
    _Place("private key", "private-lines:", r"Private-Lines: \d+\n((?:[A-Za-z0-9+/=]{16,}+\n??)+)(?=\n|$)", _always),
    _Place(
        "Slack webhook",
        "hooks.slack",
        r"hooks\.slack\.com/(?:services|workflows|triggers)/(T\w{6,20}/[\w/]{28,})",
        is_key,
    ),
    _Place("Discord webhook", "/api/webhooks/", r"discord(?:app)?\.com/api/webhooks/\d{1,25}/([\w-]{60,})", is_key),
    _Place("Teams webhook", "/incomingwebhook/", r"/IncomingWebhook/([0-9a-f]{32})", is_key),
    _Place(
        "password in a URL", "://", r"://[^\s:/@]{0,100}:(?!\d{1,5}[?#])([^\s/]{1,200})@[\w\[]", is_password_in_syntax
    ),
    _Place("password in a URL", "@tcp(", r":([^\s:]{1,200})@tcp\(", is_password_in_syntax),
    _Place("Fly token", "flyv1 ", r"FlyV1 [\w+/=,-]{80,}", _always),
    _Place("signed URL", "sig=", r"sig=(?<=[?&]sig=)([\w%+/]{40,}=?)", is_key),
    _Place("bearer token", "bearer ", rf"(?:Bearer|bearer|BEARER) {_KEY}", is_key),
    _Place("basic credential", ": basic ", r"(?i:authorization: basic) ([A-Za-z0-9+/]{12,}=*)", is_password_in_syntax),
    _Place("credential", "authorization", rf"uthorization[\"']?: [\"']?(?:[A-Za-z-]{{3,12}} )?{_KEY}", is_key),
    _Place("session cookie", "cookie:", rf"ookie:[^\n:]{{0,200}}?(?i:session|sid|sessid|session_?id)={_KEY}", is_key),
    _Place("password", "curl ", _option("curl", "(?:-u ?|--user[ =])", _AFTER_USER), is_password_in_syntax),
    _Place("password", "mysql", _option(r"mysql[a-z]{0,6}", "-p", _ARGUMENT), is_password_in_syntax),
    _Place("password", "mariadb", _option(r"mariadb[a-z-]{0,6}", "-p", _ARGUMENT), is_password_in_syntax),
    _Place("password", "mongo", _option(r"mongo[a-z]{0,7}", "-p ", _ARGUMENT), is_password),
    _Place("password", " login -", _option("login", "-p ", _ARGUMENT), _is_literal_password),
    _Place("password", "sshpass", rf"sshpass -p ?{_ARGUMENT}", is_password_in_syntax),
    _Place("password", "redis-cli", _option("redis-cli", "-a ", _ARGUMENT), is_password_in_syntax),
    _Place("password", "sqlcmd", _option("sqlcmd", "-P ?", _ARGUMENT), is_password_in_syntax),
    _Place("password", "zip ", _option("zip", "-P ", _ARGUMENT), is_password_in_syntax),
    _Place("password", "ldap", _option(r"ldap[a-z]{3,7}", "-w ", _ARGUMENT), is_password_in_syntax),
    _Place(
        "password", "smbclient", _option("smbclient", "-U ?", rf"[^\s%]{{1,100}}%{_ARGUMENT}"), is_password_in_syntax
    ),
    _Place(
        "password",
        "htpasswd -",
        rf"htpasswd -[a-zA-Z]{{0,4}}b[a-zA-Z]{{0,4}}(?: \S{{1,100}}){{1,2}} {_ARGUMENT}",
        is_password,
    ),
    _Place("password", "chpasswd", rf"echo {_AFTER_USER}[\"']? ?\| ?(?:sudo )?chpasswd", is_password_in_syntax),
    _Place("password", "-asplaintext", rf"SecureString (?:-String )?{_QUOTED}", is_password_in_syntax),
    _Place("credential", "gh secret set", _option("gh secret set", "(?:-b|--body)[ =]", _ARGUMENT), is_password),
    _Place("password", "--password-stdin", rf"echo {_ARGUMENT} ?\| ?[a-z]{{1,20}} (?:registry )?login", is_password),
    _Place("password", " pass:", rf"-pass(?:in|out|word)? pass:{_ARGUMENT}", is_password_in_syntax),
    _Place("password", "identified ", rf"(?i:identified (?:with \w{{1,40}} )?by) {_QUOTED}", is_password_in_syntax),
    _Place("password", "auth=(", rf"""auth=\(["'][^"'\n]{{1,100}}["'], ?{_QUOTED}""", _is_literal_password),
    # .netrc and .pgpass
    _Place(
        "password",
        "machine ",
        rf"machine \S{{1,100}}\s+login \S{{1,100}}\s+password {_ARGUMENT}",
        is_password_in_syntax,
    ),
    _Place("password", ":5432:", r"(?m):5432:[\w*-]{1,63}:[\w*-]{1,63}:(\S{1,200})$", _is_literal_password),
)
PLACED_KINDS = frozenset(place.kind for place in _PLACES)
_BY_HINT = {place.hint: place for place in _PLACES}
_HINTS = tuple(_BY_HINT)
assert len(_HINTS) == len(_PLACES), "each place needs a hint of its own"


def placed_values(text: str, lowered: str) -> Iterator[Span]:
    """Yield each credential that the syntax around it gives away. `lowered` is the text in lower case."""
    for hint in hints_in(lowered, _HINTS):
        kind, _, pattern, is_secret = _BY_HINT[hint]
        for match in compiled(pattern).finditer(text):
            group = match.lastindex or 0
            if is_secret(match[group]):
                yield Span(kind, *match.span(group))
