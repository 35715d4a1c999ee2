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
# Names that Windows reserves, that a scan skips, or that a file at the top of a drive could have.
_TAKEN = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|node_modules|.*\.(ya?ml|md|markdown)")
_FOLDER_READABLE_LENGTH = 32
_FOLDER_HASH_LENGTH = 20
_EVERYONE = "*"


def check_owner(owner: object) -> str:
    """Return `owner` unchanged if it can name an owner, and raise InvalidInput if not."""
    if not isinstance(owner, str) or not owner.strip():
        raise InvalidInput('an owner is a non-empty string, such as "alice"')
    if len(owner) > MAX_OWNER_LENGTH or re.search("[\ud800-\udfff]", owner):
        raise InvalidInput(f"an owner is valid text of at most {MAX_OWNER_LENGTH} characters")
    return owner


def folder_for(owner: str) -> str:
    """Return a portable folder name that no other owner can get, also on a disk that ignores case.

    A plain name such as "alice" is its own folder. Any other gets its readable part, a "~" and a hash.
    Raises InvalidInput if `owner` cannot name an owner.
    """
    check_owner(owner)
    if _PLAIN.fullmatch(owner) and not _TAKEN.fullmatch(owner):
        return owner
    words = re.findall(r"[a-z0-9]+", unicodedata.normalize("NFKD", owner).lower())
    readable = "-".join(words)[:_FOLDER_READABLE_LENGTH] or "owner"
    hashed = hashlib.sha256(owner.encode()).hexdigest()[:_FOLDER_HASH_LENGTH]
    # A plain name never holds "~", so the two kinds cannot meet.
    return f"{readable}~{hashed}"


def same_name(one: str, other: str) -> bool:
    """Tell whether two names are equal but for case, outer spaces and the way that accents are encoded."""
    return one == other or _folded(one) == _folded(other)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())


def rights(caller: str, shared: Mapping[str, Grant]) -> dict[str, bool]:
    """Return the folders of a drive that `caller` may read, their own first, and whether each may be written.

    Raises AccessDenied if `caller` is the name of a shared notebook, which would otherwise become their own.
    """
    if any(_would_own(caller, name) for name in shared):
        raise not_an_owner(caller)
    writable_by_folder = {folder_for(caller): True}
    for name, grant in shared.items():
        if _is_listed(caller, grant.write):
            writable_by_folder[name] = True
        elif _is_listed(caller, grant.read):
            writable_by_folder[name] = False
    return writable_by_folder


def _would_own(caller: str, folder: str) -> bool:
    return same_name(caller, folder) or folder_for(caller) == folder.lower()


def _is_listed(caller: str, names: tuple[str, ...]) -> bool:
    return _EVERYONE in names or caller in names


def not_an_owner(name: str) -> AccessDenied:
    """Return the error to raise when a caller gives a shared notebook's name as their own."""
    return AccessDenied(f'"{name}" is a shared notebook, not an owner; call as one of the owners that it is open to')


def may_see(claimed: Iterable[str], caller: str | None, notebook_owner: str) -> bool:
    """Tell whether a note with these `owner` values is shown: each must name the caller or the notebook's owner.

    A caller of None is an operator, who sees every note.
    """
    if caller is None:
        return True
    return all(_admits(name, caller, notebook_owner) for name in claimed)


def _admits(claimed: str, caller: str, notebook_owner: str) -> bool:
    if same_name(claimed, caller) or same_name(claimed, notebook_owner):
        return True
    # An operator who writes into a notebook made by hand knows only its folder's name.
    return "~" in claimed and claimed == folder_for(caller)
