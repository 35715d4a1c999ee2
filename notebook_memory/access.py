"""Who may do what, as pure functions."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Mapping

from notebook_memory.errors import AccessDenied, InvalidInput
from notebook_memory.settings import Grant

MAX_OWNER_LENGTH = 512
# The owner of a plain folder that names none. Its notes are open to every caller.
DEFAULT_OWNER = "me"
_PLAIN = re.compile(r"[a-z0-9](?:[a-z0-9_.-]{0,62}[a-z0-9_-])?")
_TAKEN = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|node_modules|.*\.(ya?ml|md|markdown)")


def check_owner(owner: object) -> str:
    if not isinstance(owner, str) or not owner.strip():
        raise InvalidInput('an owner is a non-empty string, such as "alice"')
    if len(owner) > MAX_OWNER_LENGTH or re.search("[\ud800-\udfff]", owner):
        raise InvalidInput(f"an owner is valid text of at most {MAX_OWNER_LENGTH} characters")
    return owner


def folder_for(owner: str) -> str:
    """A portable folder name that no other owner can get, also on a disk that ignores case."""
    if _PLAIN.fullmatch(check_owner(owner)) and not _TAKEN.fullmatch(owner):
        return owner
    # A plain name never holds "~", so the two kinds cannot meet.
    readable = "-".join(re.findall(r"[a-z0-9]+", unicodedata.normalize("NFKD", owner).lower()))[:32]
    return f"{readable or 'owner'}~{hashlib.sha256(owner.encode()).hexdigest()[:20]}"


def same_name(one: str, other: str) -> bool:
    return one == other or _folded(one) == _folded(other)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())


def rights(caller: str, shared: Mapping[str, Grant]) -> dict[str, bool]:
    """The folders of a drive that `caller` may read, their own first, and whether each may be written."""
    if any(same_name(caller, name) or folder_for(caller) == name.lower() for name in shared):
        raise not_an_owner(caller)
    allowed = {folder_for(caller): True}
    for name, grant in shared.items():
        writes = "*" in grant.write or caller in grant.write
        if writes or "*" in grant.read or caller in grant.read:
            allowed[name] = writes
    return allowed


def not_an_owner(name: str) -> AccessDenied:
    return AccessDenied(f'"{name}" is a shared notebook, not an owner; call as one of the owners that it is open to')


def may_see(claimed: Iterable[str], caller: str | None, notebook_owner: str) -> bool:
    """Whether a note with these `owner` values is shown. A caller of None is an operator."""
    return caller is None or all(
        # An operator who writes into a notebook made by hand knows only its folder's name.
        same_name(name, caller) or same_name(name, notebook_owner) or ("~" in name and name == folder_for(caller))
        for name in claimed
    )
