"""Find the words and names that say that a credential may follow, such as "password", `DB_PASS` or "API key"."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from notebook_memory.notes.secrets.patterns import compiled, hints_in


class Sense(Enum):
    """What a word leads one to expect."""

    PASSWORD = auto()  # something that a person may have chosen
    KEY = auto()  # something long and random
    TOKEN = auto()  # the same, but a UUID after this word is more often an id
    SECRET = auto()  # a key, or in a setting a password
    LOGIN = auto()  # a user's name, a slash or a colon, and a password
    SEED = auto()  # a wallet's twelve words or more


class Mention(NamedTuple):
    """One such word in a text."""

    start: int
    end: int  # after an ending that leaves the sense as it is, as in `DB_PASSWORD_PROD`
    word: str
    sense: Sense
    is_english: bool
    is_setting: bool  # part of an option or of a name in code
    is_environment: bool  # as in `DB_PASS=x`, where whatever follows is the value
    is_in_speech: bool  # a sentence may give its value
    takes_next_word: bool  # its value may follow after only a space


# By the hint that finds them, since looking for each word in turn would cost more.
_ENGLISH = {
    "pass": dict.fromkeys(
        ("passwords", "password", "passwd", "passphrase", "pass phrase", "passcode", "pass"), Sense.PASSWORD
    ),
    "pw": dict.fromkeys(("pwd", "pw"), Sense.PASSWORD),
    "psk": {"psk": Sense.PASSWORD},
    "key": {"key": Sense.KEY},
    '"auth"': {'"auth': Sense.KEY},
    "token": {"token": Sense.TOKEN},
    "secret": {"secret": Sense.SECRET},
    "cred": dict.fromkeys(("credentials", "credential", "creds", "cred"), Sense.LOGIN),
    "login": {"login": Sense.LOGIN},
    "seed phrase": {"seed phrase": Sense.SEED},
    "recovery phrase": {"recovery phrase": Sense.SEED},
    "mnemonic": {"mnemonic": Sense.SEED},
}
_ENGLISH_HINTS = tuple(_ENGLISH)
_FOREIGN = tuple(
    "passwort,kennwort,mot de passe,mdp,senha,wachtwoord,passord,adgangskode,salasana,heslo,kata sandi,"
    "contrasena,contraseña,lösenordet,lösenord,hasło,jelszó,şifrem,şifre,mật khẩu,пароль,парола,"
    "密码,密碼,パスワード,비밀번호,סיסמה,كلمة المرور,كلمة السر,पासवर्ड".split(",")
)
_FOREIGN_IN_ASCII = tuple(word for word in _FOREIGN if word.isascii())

_LOOK_BACK = 40
_LONGEST_ARN_START = 64
_ENDING = (
    r"(?:[_-]?\d{1,2}|[_-](?:prod|production|staging|dev|test|live|old|new|admin|root|base|data|value))?(?![a-z0-9_])"
)
_ENVIRONMENT_ENDING = r"(?:_[A-Z0-9]{1,20}){1,3}(?==)"
_DESCRIBING = frozenset(
    """ADDRESS ALGORITHM ARN CMD COMMAND CONTRACT DIR ENCODING ENCRYPTION ENDPOINT ENV EXPIRY FIELD FILE FINGERPRINT
    HASH HASHER HEADER HINT HOST ID LABEL LENGTH LIMIT LOCATION MAX METHOD MIN MINT MODE NAME PATH PATTERN POLICY
    PREFIX PROMPT PROVIDER PUB PUBLIC REF REGEX REQUIRED RESET SECONDS SOURCE STORE TIMEOUT TTL TYPE URI URL USER
    USERNAME VAR VERSION""".split()
)
_ENDS_OTHER_WORDS = ("pw", "pwd", "psk", "key")  # "monkey", but not "apikey"
_USER = r"(?i)\b(?:user(?:name)?|login|log in|account)\b[:= ] ?\S"
_BEFORE_A_PASSWORD = frozenset(("with", "using", "and", "use"))
_NETWORKS = frozenset(("wifi", "fi", "wlan", "wpa", "wpa2", "wpa3", "wep"))
# Words before "key" or "token" with which it is no credential.
_NOT_SECRET = frozenset(
    """public pub publishable site cache primary foreign partition sort unique idempotency dedup object row routing
    shard lookup translation message storage s3 gpg pgp host kms issue project page next continuation pagination
    cursor sync design masked""".split()
)
# Words before "key" with which even a UUID is a credential.
_KINDS_OF_KEY = frozenset(
    "api access account secret private client app application master encryption signing auth subscription admin".split()
)
_NOT_A_PASS = frozenset("by com sur tres over under first second third last next one single multi render".split())
_ARTICLES = frozenset(("", "the", "a", "this", "that", "its", "commit", "by"))


def mentions_in(text: str, lowered: str) -> Iterator[Mention]:
    """Yield the mentions in a text, in no order. `lowered` is the text in lower case."""
    for hint in hints_in(lowered, _ENGLISH_HINTS):
        senses = _ENGLISH[hint]
        for start in _offsets(hint, lowered):
            word = next(word for word in senses if lowered.startswith(word, start))
            if _is_inside_reference(lowered, start):
                continue
            if mention := _english(word, senses[word], start, text, lowered):
                yield mention
    for word in hints_in(lowered, _FOREIGN_IN_ASCII if text.isascii() else _FOREIGN):
        yield from (_foreign(word, start) for start in _offsets(word, lowered))


def _offsets(word: str, lowered: str) -> Iterator[int]:
    start = lowered.find(word)
    while start >= 0:
        yield start
        start = lowered.find(word, start + len(word))


def _is_inside_reference(lowered: str, start: int) -> bool:
    """The name of a secret in AWS has ":secret:" in it, after the account's number."""
    return lowered.startswith("secret:", start) and "arn:aws" in lowered[max(start - _LONGEST_ARN_START, 0) : start]


def _foreign(word: str, start: int) -> Mention:
    return Mention(
        start=start,
        end=start + len(word),
        word=word,
        sense=Sense.PASSWORD,
        is_english=False,
        is_setting=False,
        is_environment=False,
        is_in_speech=True,
        takes_next_word=True,
    )


def _english(word: str, sense: Sense, start: int, text: str, lowered: str) -> Mention | None:
    end = _end_of_name(text, lowered, start + len(word))
    if end is None:
        return None
    before = text[max(start - _LOOK_BACK, 0) : start]
    joined = _name_before(before)
    qualifier = _last_word(joined or before.removesuffix(" "))
    is_capitals = text[start:end].isupper()
    is_setting = bool(joined) or is_capitals
    is_assigned = text.startswith("=", end)
    follows_user = compiled(_USER).search(before) is not None
    if joined[-1:].isalpha() and text[start].islower() and word in _ENDS_OTHER_WORDS and qualifier not in _KINDS_OF_KEY:
        return None
    # "Pass" is too common a word to count in a sentence, unless it starts the line or a user's name is beside it.
    if word == "pass" and qualifier and not (joined or is_assigned or follows_user):
        return None
    qualified = _qualified(word, sense, qualifier, is_setting=is_setting)
    if qualified is None:
        return None
    if qualified is Sense.PASSWORD:
        is_introduced = word != "pass" and (follows_user or qualifier in _BEFORE_A_PASSWORD)
    else:
        is_introduced = qualifier in _KINDS_OF_KEY
    return Mention(
        start=start,
        end=end,
        word=word,
        sense=qualified,
        is_english=True,
        is_setting=is_setting,
        is_environment=is_capitals and is_assigned,
        is_in_speech=word != "pass",
        takes_next_word=qualified is not Sense.LOGIN and (is_setting or is_introduced),
    )


def _end_of_name(text: str, lowered: str, word_end: int) -> int | None:
    """None if the word goes on, as in "passport", or the name is of something else, as in `PASSWORD_FILE`."""
    if ending := compiled(_ENDING).match(lowered, word_end):
        return ending.end()
    ending = compiled(_ENVIRONMENT_ENDING).match(text, word_end)
    if ending and _DESCRIBING.isdisjoint(ending[0].split("_")):
        return ending.end()
    return None


def _qualified(word: str, sense: Sense, qualifier: str, *, is_setting: bool) -> Sense | None:
    """The sense that a word has after another, or None if the two do not mean a credential."""
    if qualifier == "masked" or (word == "pass" and qualifier in _NOT_A_PASS):
        return None
    if word not in ("key", "token"):
        return sense
    if qualifier in _NOT_SECRET:
        return None
    if qualifier in _KINDS_OF_KEY:
        return Sense.KEY
    if word == "token":
        return Sense.KEY if is_setting else Sense.TOKEN
    if qualifier in _NETWORKS:
        return Sense.PASSWORD
    return None if qualifier in _ARTICLES and not is_setting else Sense.TOKEN


def _name_before(before: str) -> str:
    """The part of a name that comes before the word, such as "DB_" or "--"."""
    stem = before.rstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-?&")
    return before[len(stem) :]


def _last_word(before: str) -> str:
    last = compiled(r"(?:[A-Z]?[a-z]+|[A-Z]+)\d?\Z").search(before.rstrip("_.-")[-16:])
    return last[0].lower() if last else ""
