"""Text to words, and words to the terms that they are matched by. The same for notes and questions."""

import hashlib
import re
import unicodedata
from functools import cache, lru_cache
from itertools import pairwise

import tantivy

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can could did do
    does doing during each for from had has have having he her here hers herself him himself his how i if in into is it
    its itself just may me might my myself nor of on or our ours ourselves s she should so some such than that the their
    theirs them themselves then there these they this those through to too until us very was we were what when where
    which while who whom whose why will with would you your yours yourself not no
    а в во вы да же за и из или к как ли мы на не но о он она они от по с то у что это я где кто когда какой""".split()
)
_ALSO_NAMES = frozenset({"Will", "May"})
_IRREGULAR = {
    form: forms.split("/")[0]
    for forms in """become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught
    child/children choose/chose/chosen come/came draw/drew/drawn drink/drank drive/drove/driven eat/ate/eaten
    fall/fell/fallen feed/fed feel/felt fight/fought find/found fly/flew/flown foot/feet forget/forgot/forgotten
    get/got/gotten give/gave/given go/went/gone/goes grow/grew/grown hear/heard hold/held keep/kept know/knew/known
    lead/led learn/learnt lend/lent lose/lost make/made man/men mean/meant meet/met pay/paid person/people
    ride/rode/ridden run/ran say/said see/saw/seen sell/sold send/sent shoot/shot show/shown sing/sang/sung sit/sat
    sleep/slept speak/spoke/spoken spend/spent stand/stood steal/stole/stolen swim/swam take/took/taken teach/taught
    tell/told think/thought throw/threw/thrown tooth/teeth understand/understood wake/woke wear/wore/worn win/won
    woman/women write/wrote/written""".split()
    for form in forms.split("/")[1:]
}
# Scripts written without spaces, and Korean, whose endings stick to the word: matched by characters and pairs.
_UNSPACED = "\u0e01-\u0eff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
_LETTERS = "(?:[^\\W_]|[\u0900-\u0963\u0966-\u0dff])"
_TOKEN = re.compile(r"[^\W_]++(?:[-_.@]++[^\W_]++)*+(?:\+\+|#(?!\w))?")
_PARTS = re.compile(r"[^\W_]+")
_CLITIC = re.compile(r"\b(?:can|won|don|ain|\w+n)'t\b|'(?:s|re|ve|ll|d|m)\b")
_ORDINARY = re.compile(
    r"\d{1,4}(st|nd|rd|th|s|am|pm|k)?|\d{4}-\d\d(-\d\d)?|([a-z]\.)+[a-z]|[^\W\d_]+(-+[^\W\d_]+)*|\d{1,3}(-[a-z]+)+"
)
_PLAIN_LETTERS = str.maketrans(
    {"’": "'", "ё": "е", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "‐": "-"}
    # Arabic and Persian keyboards give different forms of alef, yeh, kaf and heh, and have their own decimal point.
    | dict(zip("\u0671\u0649\u06cc\u06a9\u0629\u06d5\u066b", "\u0627\u064a\u064a\u0643\u0647\u0647.", strict=True))
)
_NON_JOINER = "\u200c"  # stands between the parts of a Persian word, where others type a space or nothing
# What writers are free to leave out. In other scripts, marks tell words apart.
_OPTIONAL_MARKS = (
    "(?<=[a-zα-ω])[\u0300-\u036f]+"  # Latin and Greek accents
    "|(?<=[аеиоуыэюя])\u0301"  # Russian stress
    "|[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7]"  # Hebrew points
    "|[\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed]"  # Arabic vowels, hamza and tatweel
    f"|[\u00ad{_NON_JOINER}\u200d]"  # the soft hyphen and the joiners
)
_MAX_COMPOUND = 80  # characters
_LEAST_MEAN_PART = 2.5  # characters; a key or a hash in mixed case has shorter ones
_AROUND_WORDS = '.,;:!"“”()*_`。'
_FILLERS = frozenset({"", "a", "an", "the", "also", "just", "really", "very"})
_NOT_IN_NAMES = str.maketrans("", "", " \t\r\n-–—_,:;!?'\"“”()[]*`？")
_INDIC = "[\u0900-\u0dff]"  # scripts whose vowel signs are no word characters to `re`
_SHORT_HASH = 7  # characters of a git hash
_MAX_STEMMED = 40  # tantivy's stemmers drop longer words
_NOT_PLURAL_BY_S = ("ss", "us", "is", "ics", "ses", "hes", "xes")
_CACHED = 50_000


@cache
def _unspaced_runs() -> re.Pattern[str]:
    return re.compile(f"[{_UNSPACED}]+")  # slow to compile, and most processes never need it


@cache
def _letter_runs() -> re.Pattern[str]:
    return re.compile(f"{_LETTERS}+")


@cache
def _stemmer(language: str) -> tantivy.TextAnalyzer:
    return tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw()).filter(tantivy.Filter.stemmer(language)).build()


def is_identifier(word: str) -> bool:
    """Whether it is such as dec-0054, 20.04, c++, snake_case or a git hash, and no ordinal, year or hyphenated word."""
    return word.isascii() and not word.isalpha() and not _ORDINARY.fullmatch(word)


def chunk_words(chunk: str) -> tuple[str, ...]:
    """The words, stop words left out, of one run of text without spaces."""
    bare = chunk.strip('.,;:!?"()*')
    if bare.isascii() and bare.isalpha():
        word = bare.lower()
        if word not in STOP_WORDS or _is_name(bare):
            return (word,)
        return ()
    if bare.isascii() and bare.isdigit():
        return (bare,)
    return _mixed_words(chunk)


def _is_name(stop_word: str) -> bool:
    """Whether a stop word is written as a name is: "Will", or "IT"."""
    return stop_word in _ALSO_NAMES or (len(stop_word) > 1 and stop_word.isupper())


def _mixed_words(chunk: str) -> tuple[str, ...]:
    words: list[str] = []
    text = chunk.lower()
    if not text.isascii():
        text = _without_accents(chunk)
    if not text.isascii():
        for run in _unspaced_runs().findall(text):
            words += _characters_and_pairs(run)
        text = _unspaced_runs().sub(" ", text)
        if re.search(_INDIC, text):
            return (*words, *_letter_runs().findall(text))
    if "'" in text:
        text = _CLITIC.sub(" ", text)
    for token in _TOKEN.findall(text):
        words += _token_words(token)
    return tuple(word for word in words if word not in STOP_WORDS)


def _without_accents(chunk: str) -> str:
    """In lower case, with no optional marks, one form of each letter, and ASCII digits."""
    bare = re.sub(_OPTIONAL_MARKS, "", unicodedata.normalize("NFKD", chunk.casefold()))
    bare = re.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), bare)
    return unicodedata.normalize("NFC", bare).lower().translate(_PLAIN_LETTERS)


def _characters_and_pairs(run: str) -> list[str]:
    return [*run, *(run[start : start + 2] for start in range(len(run) - 1))]


def _token_words(token: str) -> list[str]:
    if token.isalnum():
        return [token, token[:_SHORT_HASH]] if _is_long_hash(token) else [token]
    # "ubuntu-20.04" holds "20.04", and "dec-0054.md" holds "dec-0054".
    pieces = dict.fromkeys([token, *token.split("-"), *token.split(".")])
    identifiers = [piece for piece in pieces if not piece.isalnum() and is_identifier(piece)]
    return identifiers + _PARTS.findall(token)


def _is_long_hash(token: str) -> bool:
    if len(token) <= _SHORT_HASH or token.isdigit() or token.isalpha():
        return False
    return bool(re.fullmatch(r"[0-9a-f]+", token))


def taken_apart(chunk: str) -> str:
    """A run of text with spaces between the parts of its compounds: "getHTTPHeader" gives "get HTTP Header"."""
    chunk = chunk.replace(_NON_JOINER, " ")
    if not _has_mixed_case(chunk):
        return chunk
    return _PARTS.sub(lambda word: " ".join(_camel_parts(word[0])), chunk)


def part_words(chunk: str) -> tuple[str, ...]:
    """The words that a run of text has only as parts of its compounds."""
    if chunk.isascii() and not _has_mixed_case(chunk):
        return ()
    apart = taken_apart(chunk)
    if apart == chunk:
        return ()
    whole = chunk_words(chunk)
    return tuple(word for piece in apart.split() for word in chunk_words(piece) if word not in whole and len(word) > 1)


def _has_mixed_case(text: str) -> bool:
    return not text.islower() and text[1:] != text[1:].lower() and not text.isupper()


def _camel_parts(word: str) -> list[str]:
    if len(word) > _MAX_COMPOUND or not _has_mixed_case(word):
        return [word]
    cuts = [0, *(at for at in range(1, len(word)) if _starts_part(word, at)), len(word)]
    parts = [word[start:end] for start, end in pairwise(cuts)]
    return parts if len(word) >= _LEAST_MEAN_PART * len(parts) else [word]


def _starts_part(word: str, at: int) -> bool:
    before, here, after = word[at - 1], word[at], word[at + 1 : at + 3]
    if not here.isupper():
        return here.isdigit() and before.islower()
    # The last capital of a run starts the next word in "HTTPHeader", but not in "URLs".
    return not before.isupper() or (len(after) > 1 and all(map(str.islower, after)))


_cached_words = lru_cache(maxsize=_CACHED)(chunk_words)


def words_of(text: str) -> list[str]:
    """The words of a text, in order. Stop words are left out, unless the text has no others."""
    return [word for chunk in text.split() for word in _cached_words(chunk)] or only_stop_words(text)


def only_stop_words(text: str) -> list[str]:
    """What stands in for the words of a text that has no others."""
    return re.findall(r"[^\W_]+|[^\w\s\x00-\x7f]", text.lower())


def meant_by(word: str) -> str:
    """What a word's vector is made from. A model knows "allergy" but only pieces of "allergies".

    A number or an identifier matches itself or nothing, whatever a model makes of its pieces.
    """
    if not word.isalpha():
        return "" if word.isdigit() or is_identifier(word) else word
    is_plural = len(word) > 4 and word.endswith("s") and not word.endswith(_NOT_PLURAL_BY_S)
    if not is_plural:
        return word
    if word.endswith("ies") and len(word) > 6:
        return word.removesuffix("ies") + "y"
    return word.removesuffix("s")


def stem(word: str) -> str:
    """The stem of an English or Russian word; any other word as it is."""
    if not word.isalpha() or len(word) >= _MAX_STEMMED:
        return word
    if word.isascii():
        return _stemmer("english").analyze(_IRREGULAR.get(word, word))[0]
    if "а" <= word[0] <= "я":
        return _stemmer("russian").analyze(word)[0]
    return word


def number_of(text: str) -> int:
    """The number that the index holds in place of a word or a stem."""
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())


def in_wording(chunk: str) -> str:
    """What a run of text adds to a wording, which texts share only with the same words and signs in the same order.

    Terms cannot tell that, since they leave out "not" and "before". Case, punctuation and fillers do not count.
    """
    word = chunk.lower().strip(_AROUND_WORDS)
    return "" if word in _FILLERS else word + " "


def name_number(name: str) -> int:
    """A number that all ways to write a name share: "Budget review", "budget-review.md" and "[[BudgetReview]]"."""
    plain = name.lower() if name.isascii() else _without_accents(name)
    return number_of(plain.translate(_NOT_IN_NAMES).rstrip(".。").removesuffix(".md"))


def term_of(word: str) -> int:
    """What a word is matched by: the number of its stem."""
    return number_of(stem(word))


cached_term = lru_cache(maxsize=_CACHED)(term_of)
