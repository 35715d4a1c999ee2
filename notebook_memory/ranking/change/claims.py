"""What one statement's wording shows: its terms, which of them are names and values, and its words of change."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from notebook_memory.index.words import STOP_WORDS, cached_term, words_of
from notebook_memory.notes.dates import MONTH_NAMES
from notebook_memory.ranking.written_dates import WEEKDAYS

Cue = Literal["switch", "end", "now", "new", "addition", "negation", "wish", "event", "one of many", "only one"]
Terms = frozenset[int]

# A space parts the choices, and "_" the words of one. The last line of a cue is for languages other than English.
_CUES: dict[Cue, str] = {
    "switch": """switched switching replaced replaces replacing instead in_favou?r_of in_place_of moved moving migrated
        (?:up|down)graded swapped changed (?:took|taken|takes)_over renamed traded relocated transferred ported
        converted bumped rescheduled updated became become pushed_(?:back|to) postponed
        succeeded supersede[sd] (?:went|gone)_from promoted handed raised increased reduced
        lowered rose risen (?:went|gone)_(?:up|down) (?:up|down|cut)_(?:to|from) doubled halved extended
        shortened correction actually (?:went|gone|is|are)_back_(?:to|on) returned_to
        переш[её]л\\w* перешли переехал\\w* вместо сменил\\w* заменил\\w* gewechselt umgezogen statt déménagé mudó""",
    "end": """no_longer any_?more stopped quit left dropped (?:gave|given)_up cancel+ed ended sold retired removed
        abandoned ditched scrapped lifted closed fixed resolved repaired finished discontinued gone died
        (?:broke|broken|split)_up paid_off cut_out deprecated decommissioned deleted withdrawn resigned (?:is|are)_over
        shut_down laid_off stepped_down revoked killed disabled turned_off reverted expired graduated divorced
        больше_не бросил\\w* уволил\\w* nicht_mehr ya_no""",
    "now": """now nowadays these_days from_here_on going_forward as_of since currently lately at_last finally again
        this_(?:week|month|term|year)
        теперь сейчас jetzt ahora maintenant désormais""",
    "new": "new started joined first bought got began begun picked_up",
    "addition": """also too as_well another second additional(?:ly)? besides in_addition on_top_of
        alongside other both still extra plus
        также тоже auch también aussi""",
    "negation": r"no not never nothing without cannot \w+n['’]t не nicht",
    "wish": "if would might wish wants? thinking considering plans? planning hopes? maybe wondering tempted will",
    "event": rf"yesterday last_(?:night|week|month|weekend|year) ago recently was were (?:{'|'.join(MONTH_NAMES)})",
    "one of many": """likes? loves? enjoys? hates? dislikes? allergic allergy speaks? friends? plays? collects? fan
        interested hobby hobbies learning member volunteers? (?:has|have|owns?)_an? knows? supports? supported avoids?
        afraid visited can must never always""",
    "only one": """lives? living works?_(?:at|as|for) favou?rite default current usual regular main primary address
        manager drives? married prefers? version uses? runs?_on reports_to limit timeout budget deadline""",
}
# The matters that people most often tell of again, and then in quite other words. Each has one current state.
_MATTERS = {
    "home": """lives? living resides? based_in address flat apartment house landlord (?:moved|moving)_(?:in|house|to)
        relocated settled_in unpacked got_the_keys""",
    "job": """works?_(?:at|as|for) working_(?:at|as|for) job employer employed joined hired career occupation resigned
        laid_off retire(?:d|ment) promoted first_day_at start(?:ed|s)_at""",
    "manager": "manager boss reports?_to supervis\\w+ advis[eo]r one-to-ones team_lead",
    "car": "drives? car vehicle suv hatchback van motor traded_in",
    "commute": "commutes? cycles? (?:to|into)_(?:work|campus|the_office)",
    "phone": "phone iphone android pixel galaxy handset",
    "computer": "laptop macbook thinkpad desktop",
    "diet": "vegetarian vegan pescatarian meat diet eats? eating steak chicken keto",
    "drink": "coffee tea caffeine decaf latte espresso flat_white",
    "partner": "married wife husband girlfriend boyfriend partner single engaged divorced dating",
    "exercise": "gym exercis\\w+ workouts? works_out yoga pilates jogs?",
    "childcare": "babysit\\w* nanny childminder minds_the daycare nursery",
    "internet": "broadband internet fibre fiber isp",
    "editor": "editor ide vim neovim emacs vs_?code intellij pycharm goland webstorm zed",
    "packages": "package_manager npm pnpm yarn bun pip poetry uv",
    "tests": "test_(?:runner|framework) jest vitest mocha pytest unittest",
    "tracker": "tickets? tracker jira linear trello asana backlog",
    "deploys": "deploy\\w* ships? releas\\w+ rollouts?",
}
_UNSPACED_CUES: dict[Cue, str] = {"switch": "改为|改用|改成|换成|搬到", "end": "不再", "now": "现在"}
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
_PEOPLE = """wife husband partner girlfriend boyfriend spouse mother mum mom father dad sister brother son daughter aunt
    uncle cousin niece nephew grandmother grandfather grandma grandpa gran parents friend colleague coworker neighbour
    neighbor flatmate roommate assistant boss manager client tenant dog cat"""
_TOKEN = r"\w+(?:[.:/-]\w+)*"
_VALUE_WORDS = frozenset(
    """one two three four five six seven eight nine ten eleven twelve twenty thirty half once twice morning afternoon
    evening daily weekly monthly minute hour kb mb gb kib mib gib am pm""".split()
).union(WEEKDAYS, MONTH_NAMES)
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
        people=_people().intersection(map(cached_term, words[:_SUBJECT_WORDS])),
        label=_terms_in(label.groups() if (label := re.match(_LABEL, text)) else ()),
        given_up=_terms_in(re.findall(_GIVEN_UP, text)),
        cues=frozenset(cue for cue, pattern in _cue_patterns().items() if pattern.search(lower)),
        matters=frozenset(matter for matter, pattern in _matter_patterns().items() if pattern.search(lower)),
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


def is_value(word: str) -> bool:
    """Whether a word in lower case is a number, a version, a unit or a time."""
    return word.removesuffix("s") in _VALUE_WORDS or any(map(str.isdigit, word))


def _terms_in(pieces: Sequence[str]) -> Terms:
    return frozenset(cached_term(word) for piece in pieces for word in words_of(piece) if word not in STOP_WORDS)


@cache
def _people() -> Terms:
    return _terms_in([_PEOPLE])


@cache
def _cue_patterns() -> dict[Cue, re.Pattern[str]]:
    return {cue: _pattern(words, _UNSPACED_CUES.get(cue)) for cue, words in _CUES.items()}


@cache
def _matter_patterns() -> dict[str, re.Pattern[str]]:
    return {matter: _pattern(words) for matter, words in _MATTERS.items()}


def _pattern(words: str, unspaced: str | None = None) -> re.Pattern[str]:
    choices = "|".join(words.split()).replace("_", " ")
    return re.compile(rf"\b(?:{choices})\b" + (f"|{unspaced}" if unspaced else ""))
