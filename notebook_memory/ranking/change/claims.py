"""What one statement's wording shows: its terms, which of them are names and values, and its words of change."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from notebook_memory.index.words import STOP_WORDS, cached_term, words_of
from notebook_memory.ranking.change.vocabulary import Cue, cues_in, is_value, matters_in, people

Terms = frozenset[int]

_GIVEN_UP = (
    r"(?i)\b(?:from|instead of|in place of|replac\w+|no longer|stopped|quit|left|dropped|gave up|given up|cancel+ed"
    r"|sold|off|abandoned|ditched|retired|removed|swapped|rather than|not|out of)\b((?:\s+\S+){1,4})"
)
_SPEAKER = r"^\**[^\W\d_][\w'-]{0,30}(?: [^\W\d_][\w'-]{0,30})?\**:\**\s+"
_SENTENCE_END = r"(?<=[.!?])\s+|\n"
_REQUEST = (
    r"(?i)(?:please|can|could|would|should|how|what|which|why|any|write|give|explain|help|tell|show|draft|suggest"
    r"|make|list|find|recommend|is there|do you|thanks)\b"
)
_MUSING = (  # about a change that has not happened
    r"(?i)\b(?:might|thinking (?:of|about)|considering|tempted to|what if|wish (?:i|we)|if (?:i|we) (?:were|left|moved)"
    r"|(?:have|has)(?: not|n['’]t) (?:left|moved|switched|quit|changed|stopped))\b"
)
_OWN_CLAUSE = r"(?i)((?:i|my|we|our|i'm|im|i've)\b.*)(?:,| so | - )"  # as in "I row on Sundays, any tips?"
_NAME = r"(?<=[\w,;:] )[A-ZÀ-ÞА-Я][\w-]*|^[A-Z]\w+(?=['’]s )"
_OWNER = r"\b([^\W\d_]+)['’]s\b"
_PLACE = r"(?i)\b(?:for|in|on|of|at)\s+(?:the\s+)?([\w./-]+)"
# A number that says which thing is meant stands before what is said about it.
_SERIAL = (
    r"\b((?:[a-z]+-\d+|\d{1,2}[a-f]|(?<=the )20\d\d|(?<='s )20\d\d"
    r"|(?:sprint|ticket|issue|pr|bug|order|invoice|migration|room|flat|unit|chapter|step|week|decision|item) #?\d+)"
    r") (?:is|was|has|had|\w+ed|\w+s|\w+ \w+ed|\w+ found)\b"
)
_TICKET = r"\b[A-Z]{1,8}-\d+\b"
_SUBJECT = (  # a name, and then a verb
    r"(?!(?:The|User|We|He|She|It|They|This|That|Her|His|My|Our|Now|Also|Has|Is|Always|Never)\b)"
    r"([A-Z][a-z]+)(?<!ed)(?<!s)(?<!ing) (?:now |also |just )?(?:is|has|was|left|got|went|took|\w+s|\w+ed)\b"
)
_LABEL = r"\s*([^:.]{2,40}):\s"  # as in "Package manager: pnpm"
_HAPPENED = (
    r"(?:[A-Z]\w+ |(?:I|[Ww]e|[Hh]e|[Ss]he|[Tt]he user) )?(?i:\w{2,}[^e\W]ed|ran|gave|sold|got|went|won|met|saw"
    r"|took|had|made|wrote|ate|spoke|flew|lost|broke|found|spent|paid|sent|told|said)\b"
)
_TOKEN = r"\w+(?:[.:/-]\w+)*"
_MAX_TOKENS = 80
_SUBJECT_WORDS = 3  # at the start of a statement


class Claim(NamedTuple):
    """What a statement asserts. Questions, requests and musings are left out of it."""

    terms: tuple[int, ...]  # each once, in order
    tokens: tuple[str, ...]  # all of its words, in lower case
    names: Terms
    values: Terms  # numbers, versions, weekdays and times of day
    owners: Terms  # "Isla" in "Isla's lesson"
    places: Terms  # "staging" in "runs on staging"
    serials: frozenset[str]  # "WEB-74" in "WEB-74 is in review"
    subject: Terms  # "Bob" in "Bob lives in Leeds"
    people: Terms  # "brother" in "my brother works late"
    label: Terms  # what stands before a colon
    given_up: Terms  # "Jest" in "moved from Jest to Vitest"
    cues: frozenset[Cue]
    matters: frozenset[str]
    has_happened: bool  # whether it opens with a verb in the past

    @property
    def tells_of_change(self) -> bool:
        """Whether it has a word that says that something is not as it was."""
        return not self.cues.isdisjoint(("switch", "end", "now"))


@lru_cache(maxsize=1024)
def read_claim(text: str, is_turn: bool = False) -> Claim:
    """Read a statement, or a turn of a chat. One that asserts nothing has no terms."""
    text = _asserted(text, is_turn=is_turn)
    lower = text.lower()
    words = list(dict.fromkeys(words_of(text)))
    values = frozenset(cached_term(word) for word in words if is_value(word))
    return Claim(
        terms=tuple(dict.fromkeys(map(cached_term, words))),
        tokens=tuple(re.findall(_TOKEN, lower)[:_MAX_TOKENS]),
        names=_terms_in(re.findall(_NAME, text)) - values,
        values=values,
        owners=_terms_in(re.findall(_OWNER, text)),
        places=_terms_in(re.findall(_PLACE, text)) - values,
        serials=frozenset(re.findall(_SERIAL, lower) + re.findall(_TICKET, text)),
        subject=_terms_in(subject.groups() if (subject := re.match(_SUBJECT, text)) else ()),
        people=people().intersection(map(cached_term, words[:_SUBJECT_WORDS])),
        label=_terms_in(label.groups() if (label := re.match(_LABEL, text)) else ()),
        given_up=_terms_in(re.findall(_GIVEN_UP, text)),
        cues=cues_in(lower),
        matters=matters_in(lower),
        has_happened=bool(re.match(_HAPPENED, text)),
    )


def _asserted(text: str, *, is_turn: bool) -> str:
    if is_turn:
        text = re.sub(_SPEAKER, "", text)
    kept = []
    for sentence in re.split(_SENTENCE_END, text):
        if re.search(_MUSING, sentence):
            continue
        if not sentence.endswith("?") and not (is_turn and re.match(_REQUEST, sentence)):
            kept.append(sentence)
        elif own := re.match(_OWN_CLAUSE, sentence):
            kept.append(own[1])
    return " ".join(kept)


def _terms_in(pieces: Sequence[str]) -> Terms:
    return frozenset(cached_term(word) for piece in pieces for word in words_of(piece) if word not in STOP_WORDS)
