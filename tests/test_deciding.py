from datetime import datetime

import pytest

from notebook_memory.changes.deciding import Claim, Decision, Known, Value, decide_for_key, decide_for_repeat
from notebook_memory.notes.stamps import Stamp


def stamp(at="2026-06-10T12:00:00", *, confirmed=False, source="chat/1"):
    return Stamp(datetime.fromisoformat(f"{at}+00:00"), confirmed, source)


def claim(at=None, *, confirmed=False, source="chat/2", settings=()):
    said = stamp(at or "2026-12-20T12:00:00", confirmed=confirmed, source=source)
    return Claim(said, is_dated=at is not None, settings=frozenset(settings))


def value(*, confirmed, same=False, expired=False):
    return Value(stamp(confirmed=confirmed), is_same=same, is_protected=confirmed and not expired, has_expired=expired)


GUESS, SURE = claim(), claim(confirmed=True)
OLD_GUESS, OLD_SURE = claim("2025-01-01T09:00:00"), claim("2025-01-01T09:00:00", confirmed=True)
GUESSED, CONFIRMED = Known((stamp(),)), Known((stamp(confirmed=True),))

KEYS = {
    "a guess replaces a guess": (value(confirmed=False), GUESS, Decision.REPLACE),
    "a person replaces a guess": (value(confirmed=False), SURE, Decision.REPLACE),
    "a person replaces a person": (value(confirmed=True), SURE, Decision.REPLACE),
    "a guess against a person waits": (value(confirmed=True), GUESS, Decision.PROPOSE),
    "an older guess against a person waits too": (value(confirmed=True), OLD_GUESS, Decision.PROPOSE),
    "a guess waits if a second holder is confirmed": (
        value(confirmed=False)._replace(is_protected=True),
        GUESS,
        Decision.PROPOSE,
    ),
    "a guess repeats a person": (value(confirmed=True, same=True), GUESS, Decision.ECHO),
    "a guess with settings repeats a person": (
        value(confirmed=True, same=True),
        claim(settings=["expires"]),
        Decision.ECHO,
    ),
    "a guess repeats a guess": (value(confirmed=False, same=True), GUESS, Decision.SETTINGS),
    "a person repeats a person": (value(confirmed=True, same=True), SURE, Decision.SETTINGS),
    "a person confirms a guess": (value(confirmed=False, same=True), SURE, Decision.RESTATE),
    "older words of a person confirm a guess": (value(confirmed=False, same=True), OLD_SURE, Decision.RESTATE),
    "an older guess leaves a newer guess": (value(confirmed=False), OLD_GUESS, Decision.OUTDATED),
    "older words of a person leave newer ones": (value(confirmed=True), OLD_SURE, Decision.OUTDATED),
    "older words of a person send a newer guess to review": (value(confirmed=False), OLD_SURE, Decision.DISPLACE),
    "a second earlier is older": (value(confirmed=False), claim("2026-06-10T11:59:59"), Decision.OUTDATED),
    "the same second is not older": (value(confirmed=False), claim("2026-06-10T12:00:00"), Decision.REPLACE),
    "a bare date of the same day is not older": (value(confirmed=False), claim("2026-06-10T00:00"), Decision.REPLACE),
    "a bare date of the day before is older": (value(confirmed=False), claim("2026-06-09T00:00"), Decision.OUTDATED),
    "a slow clock does not make a claim older": (
        value(confirmed=False),
        OLD_GUESS._replace(is_dated=False),
        Decision.REPLACE,
    ),
    "a guess replaces what has expired": (value(confirmed=True, expired=True), GUESS, Decision.REPLACE),
    "an older claim replaces what has expired": (value(confirmed=True, expired=True), OLD_SURE, Decision.REPLACE),
    "an expired value said again is new": (value(confirmed=True, same=True, expired=True), GUESS, Decision.REPLACE),
}

REPEATS = {
    "the same source repeats a guess": (GUESSED, claim(source="chat/1"), Decision.SETTINGS),
    "the same source repeats a person": (CONFIRMED, claim(source="chat/1", confirmed=True), Decision.SETTINGS),
    "the same source confirms its guess": (GUESSED, claim(source="chat/1", confirmed=True), Decision.RESTATE),
    "a new source repeats a guess": (GUESSED, GUESS, Decision.RESTATE),
    "a new source confirms a guess": (GUESSED, SURE, Decision.RESTATE),
    "a new source confirms it once more": (CONFIRMED, SURE, Decision.RESTATE),
    "an earlier source is not new": (Known((stamp(source="chat/2"), stamp())), GUESS, Decision.SETTINGS),
    "what was contradicted since is said anew": (
        GUESSED._replace(is_latest=False),
        claim(source="chat/1"),
        Decision.RESTATE,
    ),
    "a guess repeats a person": (CONFIRMED, GUESS, Decision.ECHO),
    "a guess cannot make a person's fact expire": (CONFIRMED, claim(settings=["expires"]), Decision.ECHO),
    "a guess cannot unpin a person's fact": (CONFIRMED, claim(settings=["pinned"]), Decision.ECHO),
    "a guess cannot make a person's fact the latest": (CONFIRMED._replace(is_latest=False), GUESS, Decision.ECHO),
    "any confirmed stamp protects a fact": (
        Known((stamp(confirmed=True), stamp("2026-07-01T08:00:00", source="chat/3"))),
        GUESS,
        Decision.ECHO,
    ),
    "a guess cannot put a key on a person's fact": (CONFIRMED, claim(settings=["key"]), Decision.CREATE),
    "another author gets a note": (CONFIRMED, claim(confirmed=True, settings=["author"]), Decision.CREATE),
    "a statement among others gets a stamp": (GUESSED._replace(is_whole_note=False), SURE, Decision.RESTATE),
    "settings do not spread to neighbours": (
        GUESSED._replace(is_whole_note=False),
        claim(settings=["expires"]),
        Decision.CREATE,
    ),
    "a repeat outlives the neighbours' expiry": (
        GUESSED._replace(is_whole_note=False, expires=True),
        SURE,
        Decision.CREATE,
    ),
}


@pytest.mark.parametrize(("held", "said", "decision"), KEYS.values(), ids=KEYS)
def test_what_a_claim_does_to_a_key(held, said, decision):
    assert decide_for_key(held, said) is decision


@pytest.mark.parametrize(("known", "said", "decision"), REPEATS.values(), ids=REPEATS)
def test_what_a_repeat_does_to_a_known_fact(known, said, decision):
    assert decide_for_repeat(known, said) is decision


def test_the_tables_reach_every_decision():
    assert {decision for *_, decision in [*KEYS.values(), *REPEATS.values()]} == set(Decision)
