"""The words by which a change is told, and by which two statements are known to be about one matter."""

import re
from functools import cache, lru_cache
from typing import Literal

from notebook_memory.index.words import cached_term
from notebook_memory.notes.dates import MONTH_NAMES
from notebook_memory.ranking.written_dates import WEEKDAYS

Cue = Literal["switch", "end", "now", "new", "addition", "negation", "wish", "event", "one of many", "only one"]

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
_CHOICES: dict[str, str] = dict([*_CUES.items(), *_MATTERS.items()])  # by kind, which is a cue or a matter
_PEOPLE = """wife husband partner girlfriend boyfriend spouse mother mum mom father dad sister brother son daughter aunt
    uncle cousin niece nephew grandmother grandfather grandma grandpa gran parents friend colleague coworker neighbour
    neighbor flatmate roommate assistant boss manager client tenant dog cat"""
_VALUE_WORDS = frozenset(
    """one two three four five six seven eight nine ten eleven twelve twenty thirty half once twice morning afternoon
    evening daily weekly monthly minute hour kb mb gb kib mib gib am pm""".split()
).union(WEEKDAYS, MONTH_NAMES)


def cues_in(text: str) -> frozenset[Cue]:
    """The kinds of word that a text in lower case has."""
    hopeful = _kinds_begun_in(text).union(() if text.isascii() else _UNSPACED_CUES)
    return frozenset(cue for cue in _CUES if cue in hopeful and _pattern_of(cue).search(text))


def matters_in(text: str) -> frozenset[str]:
    """The matters that a text in lower case has a word of."""
    hopeful = _kinds_begun_in(text)
    return frozenset(matter for matter in _MATTERS if matter in hopeful and _pattern_of(matter).search(text))


def is_value(word: str) -> bool:
    """Whether a word in lower case is a number, a version, a unit or a time."""
    return word.removesuffix("s") in _VALUE_WORDS or any(map(str.isdigit, word))


@cache
def people() -> frozenset[int]:
    """The terms for someone other than the owner."""
    return frozenset(map(cached_term, _PEOPLE.split()))


def _kinds_begun_in(text: str) -> set[str]:
    """The cues and matters that a word of the text could begin. Only their patterns are worth compiling and running."""
    return set().union(*map(_kinds_begun_by, re.findall(r"\w+", text)))


@lru_cache(maxsize=20_000)
def _kinds_begun_by(word: str) -> tuple[str, ...]:
    return tuple(kind for kind, pattern in _beginnings().items() if pattern.match(word))


@cache
def _beginnings() -> dict[str, re.Pattern[str]]:
    """For each kind, its choices up to where their first word may end."""
    return {
        kind: re.compile("|".join(re.split(r"[-_\[]", choice)[0] for choice in words.split()))
        for kind, words in _CHOICES.items()
    }


@cache
def _pattern_of(kind: str) -> re.Pattern[str]:
    choices = "|".join(_CHOICES[kind].split()).replace("_", " ")
    unspaced = [words for cue, words in _UNSPACED_CUES.items() if cue == kind]
    return re.compile("|".join([rf"\b(?:{choices})\b", *unspaced]))
