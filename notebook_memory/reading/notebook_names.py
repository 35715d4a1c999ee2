"""Which notebook of a drive a name means, where the disk ignores case or stores accents in another form."""

from collections.abc import Collection

from notebook_memory.store.spelling import Speller, caseless


def known_as(root: str, name: object, names: Collection[str]) -> str | None:
    """Return the one of `names` whose folder in `root` the disk takes this name for, if any."""
    if not isinstance(name, str):
        return None
    if name in names:
        return name
    spell = Speller(root).spell
    return next((one for one in names if caseless(one) == caseless(name) and spell(one) == spell(name)), None)


def as_listed(root: str, name: str | None) -> str | None:
    """Return a folder's name as a listing of `root` has it."""
    # Owners' folders are in lower case. Sparing those saves a listing of the drive for each owner.
    if not name or (name.isascii() and name.islower()):
        return name
    return Speller(root).spell(name)
