"""Credentials that show by their name, in an assignment, a sentence or a table: `DB_PASS=…`, "my password is …"."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from notebook_memory.notes.secrets import values
from notebook_memory.notes.secrets.mentions import Mention, Sense, mentions_in
from notebook_memory.notes.secrets.patterns import Span, compiled

NAMED_KINDS = ("password", "credential", "seed phrase")  # of all the spans that this module makes


class _Form(Enum):
    """How a value is tied to its name."""

    ASSIGNED = auto()  # password: x
    SAID = auto()  # the password for the router is x
    ADJACENT = auto()  # password x


class _Value(NamedTuple):
    text: str
    start: int
    is_quoted: bool


_LONGEST_JUDGED = 256  # a longer value is judged by its start
_LOOK_BACK = 80
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"

# The patterns that tie a value to a name run on the text in lower case, from the name's end.
_SPACE = r"[ \t\xa0]{0,40}+"
_ASSIGNED = (
    r"""(?:\\?["'`]|\*\*?|__)?\]?(?:: str(?= =))?"""
    rf"""{_SPACE}(?:=>|:=|::|->|[:：|→]|=(?!=)|[-–—] |(?<=["']),(?= ?["'])|>(?=[^\s<]{{1,200}}+</)|\n? *+value[:=])"""
    rf"(?:\*\*(?= )|__(?= ))?{_SPACE}"
)
_ON_NEXT_LINE = r"(?:\*\*)?[:：](?:\*\*)? ?\n\n?(?:```\w{0,10}\n)? {0,8}(?=[^\s:]{6,200}+(?:\n|$))"
_IS = "is|are|was|'s|’s|ist|lautet|war|es|era|est|é|è|är|er|là"
_IS_ELSEWHERE = "to|on|это|adalah|-|—"  # in Polish, Finnish, Russian and Indonesian
_CHANGED = "set|reset|changed?|rotated?|updated?"
_FILLER = rf"(?: (?:now|still|just|currently|simply|actually|always|jetzt|ahora|(?:{_CHANGED}) to)\b){{0,2}}"
# "The password for the router" is a password, but "the password reset ticket" is not.
_LEAD = r"(?:,? (?:for|to|on|of|at|in|from|by|i|we|you|he|she|they|which|that|has|should|will)\b| (?=\())"
_WORD = r"[^\s:]{1,60}+(?<![.!?;])"
_SAID = (
    rf"(?:{_LEAD}(?: ?(?<=[ ]){_WORD}){{0,8}}?)??(?:(?: |(?=['’]))(?:{_IS}|be|(?:{_CHANGED}) to){_FILLER}:? |: | = ) *+"
)
_SAID_ELSEWHERE = (
    rf"(?: {_WORD}){{0,6}}?(?: (?:{_IS}|{_IS_ELSEWHERE}){_FILLER}:? | ?: ) *+|(?:是|为|為|は|는|은|가)[:：]? ?"
)
# "I changed my password. It is now x"
_SAID_AFTERWARDS = rf"(?: [\w'-]{{1,30}}+){{0,5}}?[.,;] (?:it|the new one)(?: is|'s|’s){_FILLER}:? "
_SET_TO = rf"(?:{_LEAD}(?: {_WORD}){{0,6}}?)?? to:? "
_SETS = rf"\b(?:{_CHANGED}) (?:[^\s.]{{1,30}} ){{0,4}}\S{{0,30}}$"
# "The commit that removed the secret is 9fceb02" gives a commit.
_ANOTHER_SUBJECT = (
    r"\b(?:commit|fix|hash|checksum|fingerprint|id|name|ticket|branch|address|owner|error)"
    r" (?:of|for|that|which|with) (?:[\w-]{1,30} ){0,3}$"
)
_ADJACENT = " {1,8}+"
_STANDS_BEFORE = r"([!-~]{6,60}) (?:is|as) (?:the|my|our|your|his|her|their) (?:[\w-]{1,20} ){0,2}$"
_AFTER_USER = r"[\w.@+-]{1,60}(?: ?/ ?|:(?![\s/]))"

# The patterns for values run on the text as it is.
_QUOTED = r"""(?:\\?"|'|`|[“„‘«「]|\*\*)(?=\S)([^\n"'`”“’»」]{1,200}?)(?:\\?"|'|`|[”“’»」]|\*\*)(?![A-Za-z0-9])"""
# Letters of alphabets with spaces between words may be part of a value. Those of East Asia start the next word.
_IN_VALUE = r"(?:[!#-&(-_a-~¡-ӿ•…]|'(?=s\w))"
_BARE = rf"""["'`]?(?:base64:)?({_IN_VALUE}{{1,{_LONGEST_JUDGED}}}+)"""
_NEXT_FIELD = r"[&;][A-Za-z]\w{2,30}=|</|\\n|\|$"
_APP_PASSWORD = r"(?:[a-z]{4} ){3}[a-z]{4}(?![\w-]| [a-z])"
_ROW_OF_WORDS = r"""(?m)[a-z]{2,12}(?: [a-z]{2,12}){3,23}(?=\.?$|\. | `@|["'`])"""
_CELL = r"\| *+([^|]*+)"


def named_values(text: str, lowered: str) -> Iterator[Span]:
    """Yield each credential that follows a word for one. `lowered` is the text in lower case."""
    mentions = list(mentions_in(text, lowered))
    found_to = 0
    for mention in sorted(mentions, key=lambda mention: mention.start):
        if mention.end > found_to and (span := _value_of(mention, text, lowered)):
            found_to = span.end
            yield span
    if mentions and "|" in text:
        yield from _columns(text, {mention.end: mention for mention in mentions})


def _value_of(mention: Mention, text: str, lowered: str) -> Span | None:
    for form, start in _starts(mention, lowered):
        if span := _words_at(mention, text, lowered, start):
            return span
        if mention.sense is Sense.LOGIN:
            user = compiled(_AFTER_USER).match(text, start)
            if not user:
                continue
            start = user.end()
        value = _value_at(text, start, form)
        if value and _is_secret(value, mention, form):
            is_about_another_thing = form is _Form.SAID and _follows(_ANOTHER_SUBJECT, lowered, mention)
            return None if is_about_another_thing else _span(mention, _whole(value, text))
    return _value_before(mention, text)


def _starts(mention: Mention, lowered: str) -> Iterator[tuple[_Form, int]]:
    """Each offset at which the mention's value could start."""
    if assignment := compiled(_ASSIGNED).match(lowered, mention.end):
        yield _Form.ASSIGNED, assignment.end()
        if below := compiled(_ON_NEXT_LINE).match(lowered, mention.end):
            yield _Form.SAID, below.end()
        return
    ties = []
    if mention.is_in_speech:
        ties.append((_Form.SAID, _SAID if mention.is_english else _SAID_ELSEWHERE))
        if mention.word.startswith("passw"):  # which many languages have borrowed
            ties.append((_Form.SAID, rf" (?:de[il]|della|di|per|für|vom|van|voor)\b(?:{_SAID_ELSEWHERE})"))
            ties.append((_Form.ADJACENT, _SAID_AFTERWARDS))
        if " to" in lowered[mention.end : mention.end + _LOOK_BACK] and _follows(_SETS, lowered, mention):
            ties.append((_Form.SAID, _SET_TO))
    if mention.takes_next_word:
        ties.append((_Form.ADJACENT, _ADJACENT))
    for form, pattern in ties:
        if tie := compiled(pattern).match(lowered, mention.end):
            yield form, tie.end()


def _follows(pattern: str, lowered: str, mention: Mention) -> bool:
    return compiled(pattern).search(lowered, max(mention.start - _LOOK_BACK, 0), mention.start) is not None


def _value_at(text: str, start: int, form: _Form) -> _Value | None:
    if quoted := compiled(_QUOTED).match(text, start):
        return _Value(quoted[1], quoted.start(1), is_quoted=text[start] not in "`*")
    bare = compiled(_BARE).match(text, start)
    if not bare:
        return None
    next_field = compiled(_NEXT_FIELD).search(bare[1])
    value = bare[1][: next_field.start()] if next_field else bare[1]
    if not value.endswith("..."):
        value = value.rstrip(",;" if form is _Form.ASSIGNED else ",;.")
    return _Value(value, bare.start(1), is_quoted=False)


def _whole(value: _Value, text: str) -> _Value:
    """The value with the rest of it, if only its start was judged."""
    if len(value.text) < _LONGEST_JUDGED:
        return value
    rest = compiled(f"{_IN_VALUE}++").match(text, value.start + len(value.text))
    return value._replace(text=value.text + rest[0]) if rest else value


def _is_secret(value: _Value, mention: Mention, form: _Form) -> bool:
    text = value.text
    if " " in text:
        return mention.sense is Sense.PASSWORD and form is not _Form.ADJACENT and values.is_passphrase(text)
    if form is _Form.ASSIGNED and not value.is_quoted and values.is_variable(text):
        return False
    if mention.sense in (Sense.PASSWORD, Sense.LOGIN):
        if form is _Form.ADJACENT and not mention.is_setting and not value.is_quoted:
            return values.is_password(text) and not text.isdigit() and not text.replace("-", "").isalpha()
        is_given_exactly = value.is_quoted and form is not _Form.ADJACENT
        is_literal = is_given_exactly or (form is _Form.ASSIGNED and mention.is_environment)
        return values.is_password(text, is_literal=is_literal and mention.sense is Sense.PASSWORD)
    if mention.sense is Sense.SEED:
        return False
    if mention.sense is Sense.SECRET and form is _Form.ASSIGNED:
        # People choose a session's or a webhook's secret as they choose a password.
        is_its_name = values.is_phrase(text) if mention.is_setting else values.is_name(text)
        return values.is_key(text) or (values.is_password(text) and not is_its_name)
    if mention.sense is Sense.SECRET and form is _Form.SAID and values.is_password(text) and not values.is_name(text):
        return True
    if mention.sense is Sense.TOKEN and compiled(_UUID).fullmatch(text):
        return False
    return values.is_key(text)


def _span(mention: Mention, value: _Value) -> Span:
    kind = "password" if mention.sense in (Sense.PASSWORD, Sense.LOGIN) else "credential"
    return Span(kind, value.start, value.start + len(value.text))


def _words_at(mention: Mention, text: str, lowered: str, start: int) -> Span | None:
    """A secret that has spaces in it and may have no quotes around it."""
    if mention.word == "password" and lowered.endswith("app ", 0, mention.start):
        groups = compiled(_APP_PASSWORD).match(text, start)
        return Span("password", *groups.span()) if groups and values.is_passphrase(groups[0]) else None
    if mention.sense is not Sense.SEED and mention.word != "passphrase":
        return None
    is_quoted = text.startswith(('"', "'", "`"), start)
    row = compiled(_ROW_OF_WORDS).match(text, start + 1 if is_quoted else start)
    if mention.sense is Sense.SEED:
        return Span("seed phrase", *row.span()) if row and values.is_seed_phrase(row[0]) else None
    return Span("password", *row.span()) if row and values.is_passphrase(row[0]) else None


def _value_before(mention: Mention, text: str) -> Span | None:
    """As in "use x as the password"."""
    if mention.word != "password" or not compiled(r"(?m)[.,;!]|$| (?:for|to|on|of|and|`@)").match(text, mention.end):
        return None
    before = text[max(mention.start - _LOOK_BACK, 0) : mention.start]
    if " is " not in before and " as " not in before:
        return None
    match = compiled(r"(?<!\S)" + _STANDS_BEFORE).search(before)
    value = match and _value_at(text, mention.start - len(before) + match.start(), _Form.SAID)
    return _span(mention, value) if value and _is_secret(value, mention, _Form.ADJACENT) else None


def _columns(text: str, mentions_by_end: dict[int, Mention]) -> Iterator[Span]:
    """The credentials in each column of a table whose heading is a word for one."""
    headings: dict[int, Mention] = {}
    previous: list[tuple[int, str]] = []
    for row in compiled(r"(?m)^\|.*").finditer(text):
        cells = [(cell.start(1), cell[1].rstrip()) for cell in compiled(_CELL).finditer(text, *row.span())]
        if compiled(r"[-:| ]+").fullmatch(row[0]):
            ends = [start + len(cell.rstrip("*`")) for start, cell in previous]
            headings = {column: mentions_by_end[end] for column, end in enumerate(ends) if end in mentions_by_end}
        else:
            yield from _secret_cells(text, cells, headings)
        previous = cells
        if not text.startswith("\n|", row.end()):
            headings = {}


def _secret_cells(text: str, cells: list[tuple[int, str]], headings: dict[int, Mention]) -> Iterator[Span]:
    for column, (start, cell) in enumerate(cells):
        mention = headings.get(column)
        if mention and mention.is_in_speech and mention.sense is not Sense.LOGIN and cell and " " not in cell:
            value = _value_at(cell, 0, _Form.SAID)
            if value and _is_secret(value, mention, _Form.SAID):
                yield _span(mention, _whole(value, cell)._replace(start=start + value.start))
