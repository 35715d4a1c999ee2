"""Tell a credential from what else stands in its place: a reference to it, a stand-in, code, or a plain word."""

from notebook_memory.notes.secrets.patterns import compiled

_SHORTEST_PASSWORD = 6
_SHORTEST_OF_LETTERS = 8
_SHORTEST_KEY = 16
_LONGEST_NAME = 200
_FEWEST_WORDS_IN_PASSPHRASE = 4
_FEWEST_SEED_WORDS = 12
_CLOSING_MARKS = ".,;:!?)]}*'\"`"

# One part of a name: "prod", "db1", "K8S", "newPassword2" or "2026".
_PART = r"(?:[A-Z]{1,16}|[a-z]{1,16}|[A-Z][a-z]{1,15})?(?:\d{0,3}[A-Z][a-z]{2,15})*+(?:\d{1,12}[A-Za-z]?)?"
_JOINERS = r"[-_./]"
_FILE_ENDINGS = "md|txt|json|ya?ml|toml|env|ini|conf|cfg|pem|key|pub|gpg|age|kdbx|p12|pfx|csv|pdf|html|py|js|ts|sh"

_REFERENCE = "|".join(
    (
        r"[a-z][\w+.-]{1,20}://.*",  # op://, vault://, https://; a password inside a URL has its own rule
        r"(?i:arn|vault|ssm|sm|env|file|keychain|keyring|secrets?|secretsmanager|kms|pass|gopass|op|bw|ref|cmd):.+",
        r"(?:~|\.\.?)[/\\].*|[A-Za-z]:\\.*|/(?:[a-z]{2,}\d*|Users|Volumes)/.*",  # a path
        r"[a-z][a-z0-9_-]{2,}/(?:[a-z0-9_.-]+/)+.*",  # a path in a store of secrets
        rf".+\.(?:{_FILE_ENDINGS})",
        r"[\w.+-]+@(?:[a-z0-9-]+\.)+[a-z]{2,6}",
        r"\$[A-Z_][A-Z0-9_]*|\$[a-z_]+\d?|\$[a-z0-9]+(?:_[a-z0-9]+)+|\$[a-z]+(?:[A-Z][a-z]+)+|\$\d|\$env:\w+",
        r"\$[{(.].*|#?\{(?:\{.*|[\w.\[]*)|[(<\[]+[A-Za-z_%=:/.-]*\d{0,2}|%\w+%?|%\(.*|!(?:secret|vault|Ref|Sub)|@Microsoft\..*|ENC[\[(].*",
        r"(?:pbkdf2|scrypt)[:_].*|\$(?:2[abxy]|argon2\w*|scrypt|pbkdf2[\w-]*|[156y]|apr1)\$.*",  # a hash
        r"\^.*[\[(\\].*",  # a pattern
        r"@?\d{4}-\d\d-\d\d(?:T\S*)?|\d\d?[./]\d\d?[./]\d{2,4}|\d{8}T\S+",  # a date, or a statement's stamp
    )
)
_BRACKETED = r"[{(<\[].*[})>\]]"
_PUBLIC = "|".join(
    (
        r"0x[0-9a-fA-F]{40}",  # an address on a blockchain, whose private keys have 64 digits
        r"(?:pk_live_|pk_test_|pk\.eyJ|pk-lf-|sb_publishable_|phc_|rzp_live_|rzp_test_|FLWPUBK|age1|ssh-).*",
        r"AAAA(?:B3Nza|C3Nza|E2Vj).*|(?i:sha\d{1,3}|md5)[:-].*",
    )
)
_BLANKED_OUT = r"(?:[\w.-]{0,12}[_.-])?(?:[xX*•.#_-]{3,}|0{8,})|.*(?:\.\.\.|…|\*{4}|•).*"
_STAND_IN_WORDS = frozenset(
    """your yours here insert replace change changeme changeit example placeholder redacted dummy fake sample
    todo""".split()
)
# What documentation and forms put where a password goes.
_STOCK_WORDS = frozenset(
    """admin anonymous blank default disabled empty enabled encrypted false guest hashed hidden incorrect invalid masked
    missing mysql none null optional postgres prompt removed required root string test testing true unchanged undefined
    unknown unset user username pass pwd pw token key""".split()
)
_STOCK_NAME = (
    r"(?i)(?:[a-z]{1,12}[_-]|my|your|the|test|new|old|wrong|db|user|some|current|confirm){0,3}"
    r"(?:pass(?:word|wd|phrase|wort)?|secret|token|(?:api)?key|contraseña|senha|kennwort|wachtwoord)"
)
_SPEAKS_OF_SECRETS = r"(?i)pass(?:w|phrase|code|\b|_)|pwd|secret|token|key|cred|auth"
# The words of secrets' names and of sentences. A passphrase is made of other words.
_NAMING_WORDS = frozenset(
    """a admin an and api app as at auth be by cert config cred credential credentials creds database db dev entry env
    for from in is item key keys login my name no not of on one only or pass password per prod production ref same
    secret secrets see service shared stage staging test that the time tls to token user vault with characters enough
    least long must never should than too very words""".split()
)
_TERM = "|".join(
    (
        r"(?i:1password|keepass|argon2|pbkdf2|scram-|hmac-|oauth2|fido2|auth0)(?:[a-zA-Z]{0,3}\d?|[\w']*-[\w-]+|'s)",
        r"(?i:sha|md|aes|rsa|base|utf|wpa|ipv|rfc|iso|nist|fips|tls|hs|rs|ed)-?\d{1,5}(?:[-/][\w-]+)?",
        r"(?:[a-z]+-)*1[Pp]assword|(?:required|nullable|string)\|.*",
        r"(?i:n?varchar|n?char|u?int|float|bytes|binary|uuid)\d*",
        r"[\w+-]+-(?:only|based|protected|encoded|encrypted|hashed|sensitive|generated|compliant|specific|related)",
        r"[\d+-]+-?(?:characters?|chars?|digits?|letters?|words?|bits?|bytes?|days?|months?|hours?|factor|\+)(?:-.*)?",
        r"[A-Z]{2,6}-\d{1,5}|#\d+|v?\d+(?:\.\d+)+|-{1,2}[a-z][a-z-]*(?:=.*)?",  # a ticket, a version, an option
    )
)
_CALL = r"[&*@!]?([A-Za-z_][\w.:?>-]*)[(\[<](.*)"
_CODE_NAME = r"[a-z][a-z\d_]{2,30}(?:\.\w{3,40})+|[a-z]\d\d?[a-z]{4,12}"  # `base64.b64decode`, `b64encode`
_OBJECT = r"(?:self|this|os|process|env|req|request|form|var|local|data|config|settings|user|args|props|e|event)\??\."


def is_password(value: str, *, is_literal: bool = False) -> bool:
    """Whether a value that stands where a password would is one.

    In a sentence it must look unlike a word. `is_literal` says that syntax, such as a URL's, leaves no doubt about the
    place, so that plain letters count too.
    """
    core = value.rstrip(_CLOSING_MARKS)
    if len(value) < _SHORTEST_PASSWORD or not core or _is_harmless(value) or _matches(_TERM, core):
        return False
    if is_literal:
        return _has_digit_or_symbol(value) or _is_plain_password(core)
    if _is_name_of_secret(core) or _is_call(value):
        return False
    if core.isdigit():
        return len(core) >= _SHORTEST_PASSWORD
    if not any(character.isalpha() for character in core):
        return False
    return _has_digit_or_symbol(core) or _is_jumble(core) or (core.islower() and is_passphrase(core.replace("-", " ")))


def is_password_in_syntax(value: str) -> bool:
    """Whether the value is a password, where nothing but one or its stand-in can stand, however short it is."""
    return not _is_harmless(value) and not _is_stock_word(value)


def is_key(value: str) -> bool:
    """Whether a value that stands where a key or token would is one: long, and not made of words."""
    core = value.rstrip(_CLOSING_MARKS)
    if len(core) < _SHORTEST_KEY or _is_harmless(value) or _is_call(value) or is_name(core):
        return False
    if not any(character.isalpha() for character in core) or _matches(_PUBLIC, core):
        return False
    return any(character.isdigit() for character in core) or _is_jumble(core)


def is_passphrase(value: str) -> bool:
    """Whether the value is a row of words that neither names a secret nor makes a sentence."""
    words = value.lower().split(" ")
    has_number = words[-1].isdigit()
    if len(words) + has_number < _FEWEST_WORDS_IN_PASSPHRASE or not all(word.isalpha() for word in words[:-1]):
        return False
    return _NAMING_WORDS.isdisjoint(words) and _STAND_IN_WORDS.isdisjoint(words)


def is_seed_phrase(value: str) -> bool:
    """Whether the value could be a wallet's words, none of which is as short or as common as those of a sentence."""
    words = value.split(" ")
    return len(words) >= _FEWEST_SEED_WORDS and all(len(word) > 2 and word not in ("the", "and") for word in words)


def is_variable(value: str) -> bool:
    """Whether a value without quotes in an assignment reads as code, such as `form.password1` or `newPassword2`."""
    core = value.rstrip(_CLOSING_MARKS)
    if _matches(r"[\w.]+(?:Private|Public|Secret)Key\(?", core):  # a type, such as `Ed25519PrivateKey`
        return True
    if not _matches(r"[A-Za-z_][\w.?]*", core) or not is_name(core.replace("?", "")):
        return False
    if compiled(_OBJECT).match(core):
        return True
    return core[0].islower() and not _matches(r".*\d\d", core) and bool(compiled(_SPEAKS_OF_SECRETS).search(core))


def is_blanked_out(value: str) -> bool:
    """Whether the value is crosses, stars or dots, or is cut short with them."""
    return len(value) <= _LONGEST_NAME and _matches(_BLANKED_OUT, value)


def is_phrase(value: str) -> bool:
    """Whether the value is three or more joined words, as in `your-api-key-here`."""
    return len(compiled(r"[A-Za-z]{3,}+(?:[-_.]|$)").findall(value[:_LONGEST_NAME])) >= 3 and is_name(value)


def is_name(value: str) -> bool:
    """Whether the value is words and small numbers, joined by marks or by capitals."""
    if len(value) > _LONGEST_NAME:
        return False
    return all(_matches(_PART, part) for part in compiled(_JOINERS).split(value))


def _matches(pattern: str, value: str) -> bool:
    return compiled(pattern).fullmatch(value) is not None


def _is_harmless(value: str) -> bool:
    """A reference or a stand-in, whatever word it follows."""
    core = value.rstrip(_CLOSING_MARKS)[:_LONGEST_NAME]
    if _matches(_REFERENCE, core) or compiled(_BRACKETED).match(value) or is_blanked_out(value):
        return True
    if not is_name(core):
        return False
    words = _words_of(core)
    long_words = [word for word in words if len(word) > 1]
    if len(long_words) < 2:  # one word and a number, such as "Summer/2024", is how people make passwords
        return core.lower() in _STAND_IN_WORDS or _matches(r"(?i)change(?:me|it)\d*", core)
    is_environment_name = core.isupper() and "_" in core
    is_path = "/" in core and bool(compiled("[a-z]{3}").search(core))
    return is_environment_name or is_path or not _STAND_IN_WORDS.isdisjoint(words)


def _words_of(name: str) -> list[str]:
    return [word.lower() for word in compiled("[A-Z]?[a-z]+|[A-Z]+").findall(name)]


def _is_name_of_secret(value: str) -> bool:
    """Such as `prod-db-credentials-v2`. With capitals or with fewer parts it is more often a poor password."""
    parts = compiled(_JOINERS).split(value)
    if not value.islower() or not is_name(value) or len(parts) < 2:
        return False
    naming = [word for word in _words_of(value) if word in _NAMING_WORDS]
    ends_in_number = parts[-1][-2:].isdigit()
    return bool(naming) and not ends_in_number


def _is_call(value: str) -> bool:
    """A call, a subscript or a type with arguments, such as `varchar(255)`."""
    call = compiled(_CALL).fullmatch(value[:_LONGEST_NAME])
    if call is None:
        return False
    called = compiled("[:?>]").sub("", call[1])
    if _matches(_CODE_NAME, called):
        return True
    # "Xk2(9vLq8" has a bracket by chance, and "Tiger(2024)" for strength.
    return is_name(called) and not _matches(r"\d{4}\W*|\d+[A-Za-z]{1,2}[^,)\]]*", call[2])


def _is_stock_word(value: str) -> bool:
    return value.lower() in _STOCK_WORDS or _matches(_STOCK_NAME, value)


def _is_plain_password(value: str) -> bool:
    return len(value) >= _SHORTEST_OF_LETTERS and not _is_stock_word(value)


def _has_digit_or_symbol(value: str) -> bool:
    return compiled(r"[0-9!@#$%^&*+~]").search(value) is not None


def _is_jumble(value: str) -> bool:
    """Letters whose case changes more often than that of any word or name."""
    return len(compiled("[a-z][A-Z]|[A-Z]{2}(?=[a-z])").findall(value[:_LONGEST_NAME])) >= 2 and not is_name(value)
