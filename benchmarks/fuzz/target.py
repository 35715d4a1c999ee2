"""What a target of the fuzzer is."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple


class Target(NamedTuple):
    """One parser, with what must hold for any input to it."""

    check: Callable[[bytes], None]  # raises for an input that breaks a property
    seeds: Sequence[bytes]  # inputs to start from
    words: Sequence[str] = ()  # for the fuzzer to splice in, since coverage cannot see into a pattern
    setting: Callable[[], AbstractContextManager[object]] = nullcontext  # holds the files that `check` needs


def texts_in(data: bytes, count: int) -> list[str]:
    """Cut an input at its zero bytes into this many texts, such as a caller could pass."""
    texts = data.decode(errors="replace").replace("\r", "\n").split("\0")
    return [*texts, *[""] * count][:count]
