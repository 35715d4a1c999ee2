"""What a claim does to what is held already. These functions read no file, and the tests give them as a table."""

from datetime import UTC, datetime, time, timedelta
from enum import Enum, auto
from typing import NamedTuple

from notebook_memory.notes.stamps import Stamp, in_force


class Decision(Enum):
    """What `remember` does."""

    CREATE = auto()  # the claim becomes a note of its own
    ECHO = auto()  # a guess repeats what is confirmed, so nothing changes
    SETTINGS = auto()  # nothing is new but the settings that it brings, if any
    RESTATE = auto()  # the same fact, with a new source, a confirmation or a later date
    REPLACE = auto()  # the key takes the new value
    DISPLACE = auto()  # the same, and the guess that it had is newer, so that goes to review
    PROPOSE = auto()  # a guess contradicts what is confirmed, so it waits in review
    OUTDATED = auto()  # the key has a newer value, which stays


class Claim(NamedTuple):
    """What a caller says, as far as a decision needs it."""

    stamp: Stamp
    is_dated: bool = False  # whether the caller gave the time
    settings: frozenset[str] = frozenset()  # the names of the fields that it would change in the held note


class Value(NamedTuple):
    """What a key holds."""

    stamp: Stamp
    is_same: bool  # as the claim, by `same_fact`
    is_protected: bool  # whether a person vouches for anything that holds the key and has not expired
    has_expired: bool = False


class Known(NamedTuple):
    """A statement that is the same fact as the claim."""

    stamps: tuple[Stamp, ...]
    is_whole_note: bool = True  # if not, its note's settings hold for other statements too
    expires: bool = False
    is_latest: bool = True  # whether nothing like it was said since


def decide_for_key(value: Value, claim: Claim) -> Decision:
    """Decide what a claim does to a key that has a value."""
    is_same = value.is_same and not value.has_expired  # a value that has expired is new when it is said again
    if value.is_protected and not claim.stamp.confirmed:
        return Decision.ECHO if is_same else Decision.PROPOSE
    confirms = claim.stamp.confirmed and not value.stamp.confirmed
    if is_same:
        return Decision.RESTATE if confirms else Decision.SETTINGS
    is_older = claim.is_dated and _latest_meant(claim.stamp.at) < value.stamp.at.replace(microsecond=0)
    if is_older and not value.has_expired:
        return Decision.DISPLACE if confirms else Decision.OUTDATED
    return Decision.REPLACE


def _latest_meant(moment: datetime) -> datetime:
    """A bare date is read as midnight, and may mean any time of that day."""
    is_bare_date = moment.astimezone(UTC).time() == time.min
    return moment + timedelta(days=1, seconds=-1) if is_bare_date else moment


def decide_for_repeat(known: Known, claim: Claim) -> Decision:
    """Decide what a claim does when its fact is known already."""
    was_confirmed = in_force(known.stamps).confirmed
    is_guess_about_confirmed = was_confirmed and not claim.stamp.confirmed
    if "author" in claim.settings:
        return Decision.CREATE  # a header has room for one
    if is_guess_about_confirmed:
        # A key must be found again, and must not hand a person's statement to whoever writes that key next.
        return Decision.CREATE if "key" in claim.settings else Decision.ECHO
    if not known.is_whole_note and (claim.settings or known.expires):
        return Decision.CREATE
    confirms = claim.stamp.confirmed and not was_confirmed
    is_new_source = all(stamp.source != claim.stamp.source for stamp in known.stamps)
    if confirms or is_new_source or not known.is_latest:
        return Decision.RESTATE
    return Decision.SETTINGS
