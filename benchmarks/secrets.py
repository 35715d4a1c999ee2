"""How many secrets the screen misses, and how much harmless text it refuses: python -m benchmarks.secrets

The lines in `secret_lines/` are model-labelled. In them `«…»` marks the secret, `\\n` is a line end, and `‹x:32›` or
`‹pw›` stands for a value that is made up from a seed, so that no file holds anything that looks like a key.
Change the rules by the lines in `tuning/` alone: those in `held-out/` were written afterwards, and only measure.
With --data it also counts the alarms in the public data sets, and times the screen on them.
"""

import argparse
import random
import re
import string
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from notebook_memory.notes.secrets import Secret, find_former_secrets, find_secrets

Finder = Callable[[str], list[Secret]]

HALVES = ("tuning", "held-out")
_LINES = Path(__file__).parent / "secret_lines"
_VALUES_PER_LINE = 5
_ALPHANUMERIC = string.ascii_letters + string.digits
_ALPHABETS = {
    "9": string.digits,
    "x": "0123456789abcdef",
    "X": "0123456789ABCDEF",
    "l": string.ascii_lowercase,
    "L": string.ascii_letters,
    "a": string.ascii_lowercase + string.digits,
    "U": string.ascii_uppercase + string.digits,
    "B": string.ascii_uppercase + "234567",
    "A": _ALPHANUMERIC,
    "u": _ALPHANUMERIC + "-_",
    "b": _ALPHANUMERIC + "+/",
    "s": string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)",
}
_WORDS = "amber falcon river maple tiger orbit velvet copper meadow pepper walrus lantern cactus harbor violin".split()


class Case(NamedTuple):
    """A labelled text. `secret` is the part that must be masked, and is empty in a harmless one."""

    text: str
    secret: str


def _password(rng: random.Random) -> str:
    """One of the ways in which people and password managers make passwords."""
    first, second = rng.sample(_WORDS, 2)
    number = rng.randint(10, 2030)
    return rng.choice(
        [
            f"{first}{number}",
            f"{first.title()}{number}!",
            f"{first.title()}{second.title()}{number}",
            f"{first.title()}{rng.choice('@#&_-.')}{second}{number}",
            f"{first.title()}!{second.title()}",
            (first.title() + second).translate(str.maketrans("aeio", "@310")),
            "".join(rng.choices(_ALPHANUMERIC, k=rng.randint(10, 20))),
            "".join(rng.choices(_ALPHANUMERIC + "!@#$%^&*", k=rng.randint(12, 20))),
        ]
    )


_MAKERS: dict[str, Callable[[random.Random], str]] = {
    "": lambda rng: "",
    "pw": _password,
    "uuid": lambda rng: str(uuid.UUID(int=rng.getrandbits(128), version=4)),
    "words": lambda rng: "-".join(rng.sample(_WORDS, 4)),
    "sentence": lambda rng: " ".join(rng.sample(_WORDS, 5)),
    "seed": lambda rng: " ".join(rng.sample(_WORDS, 12)),
}


def filled(line: str, seed: int = 0) -> Case:
    """Return a line of the set with made-up values in it."""
    rng = random.Random(f"{seed} {line}")

    def value(slot: re.Match[str]) -> str:
        name, _, length = slot[1].partition(":")
        return "".join(rng.choices(_ALPHABETS[name], k=int(length))) if length else _MAKERS[name](rng)

    text = re.sub(r"(?<!\\)\\n", "\n", line).replace("\\\\n", "\\n")
    text = re.sub("‹(.*?)›", value, text)
    marked = re.search("«(.*)»", text)
    return Case(text=re.sub("[«»]", "", text), secret=marked[1] if marked else "")


def cases(label: str, half: str) -> list[Case]:
    """Return one half of the "secret" or the "harmless" cases."""
    lines = (_LINES / half / f"{label}.txt").read_text(encoding="utf-8").splitlines()
    return [filled(line, seed) for line in lines for seed in range(_VALUES_PER_LINE)]


def is_wrong(case: Case, find: Finder = find_secrets) -> bool:
    """Whether the screen errs on a case. A secret that is masked only in part counts as missed."""
    secrets = find(case.text)
    if case.secret:
        return not any(case.secret in secret.value for secret in secrets)
    return bool(secrets)


def _rate(some: list[Case], find: Finder) -> str:
    wrong = sum(is_wrong(case, find) for case in some)
    return f"{wrong / len(some):.1%} of {len(some) // _VALUES_PER_LINE} lines"


def public_texts(data: Path) -> dict[str, list[str]]:
    """Return the notes of each public data set."""
    from benchmarks import datasets  # the tests use the labelled lines, and need none of this

    texts = {"vaults": [file.read_text(encoding="utf-8") for file in sorted((data / "vaults").rglob("*.md"))]}
    for name, load in (("BEAM", datasets.beam), ("LongMemEval", datasets.longmemeval), ("LoCoMo", datasets.locomo)):
        texts[name] = [body for corpus in load(data) for body, _, _ in corpus.notes.values()]
    return texts


def _public_row(name: str, texts: list[str]) -> list[object]:
    alarms = [secret.value for text in texts for secret in find_secrets(text)]
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    began = time.process_time()
    for text in texts:
        find_secrets(text)
    milliseconds = (time.process_time() - began) * 1000
    return [name, f"{megabytes:.1f}", len(alarms), len(set(alarms)), f"{milliseconds / megabytes:.0f}"]


def main() -> None:
    from benchmarks.measures import print_table

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of data sets")
    options = parser.parse_args()
    rates = []
    for rules, find in (("today's", find_secrets), ("the first release's", find_former_secrets)):
        for half in HALVES:
            rates.append([rules, half, _rate(cases("secret", half), find), _rate(cases("harmless", half), find)])
    print_table(["rules", "lines", "secrets missed", "harmless text refused"], rates)
    if options.data:
        rows = [_public_row(name, texts) for name, texts in public_texts(options.data).items()]
        print_table(["public text", "MB", "alarms", "distinct values", "ms for each MB"], rows)


if __name__ == "__main__":
    main()
