"""How a path is spelled on disk, which may differ from a caller's spelling in case or in Unicode form.

Case is left to the disk: two spellings are one name only where it says so. An accent can be stored with its letter
(NFC) or after it (NFD). Those look alike, so one finds the other on any disk, unless there is an exact match.
"""

import os
import posixpath
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

from notebook_memory.store.paths import STATE, clean_path


def composed(name: str) -> str:
    """Return a name in the one Unicode form in which names are compared."""
    return unicodedata.normalize("NFC", name)


def caseless(name: str) -> str:
    """Return what two names share if they differ only in case or Unicode form."""
    return composed(composed(name).casefold())


def ignores_case(root: str) -> bool:
    """Tell whether the disk of the notebook at `root` ignores case. One that has no state yet counts as minding it."""
    return os.path.isdir(os.path.join(root, STATE.upper()))


def move_target(path: str, target: str, *, given: object) -> str:
    """Return where the note at `path` moves to, when the caller's `given` path was resolved to `target`.

    If that is the note itself, its name takes the caller's spelling. Folders keep theirs, as they hold other notes too.
    """
    folder, name = posixpath.split(path)
    new_name = posixpath.basename(clean_path(given))
    return posixpath.join(folder, new_name) if target == path and caseless(new_name) == caseless(name) else target


class Speller:
    """Spells paths below one folder. It lists each folder at most once, so keep it no longer than one call."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._listings: dict[str, set[str]] = {}
        self._alike: dict[str, dict[str, list[str]]] = {}

    def spell(self, path: str) -> str:
        """Return the path with each part as the disk has it. The parts that are not there stay as they are."""
        folder = self._root
        parts = []
        for given in path.split("/"):
            parts.append(self._name_in(folder, given))
            folder = f"{folder}{os.sep}{parts[-1]}"
        return "/".join(parts)

    def _name_in(self, folder: str, name: str) -> str:
        other_forms = _other_forms(name)
        is_there = _has_any(folder, [name])
        # A listing is slow in a large folder. A disk that finds no other spelling of a name has it as it was given.
        needs_listing = _has_any(folder, [*_other_case(name), *other_forms]) if is_there else bool(other_forms)
        if not needs_listing or name in self._listing(folder):
            return name
        alike = self._names_like(folder, name)
        if is_there:
            return min(alike, key=lambda one: (one.lower() != name.lower(), one), default=name)
        same_case = [one for one in alike if composed(one) == composed(name)]
        return min(same_case or [one for one in alike if _is_found_in_any_case(folder, one, alike)], default=name)

    def _listing(self, folder: str) -> set[str]:
        if folder not in self._listings:
            self._listings[folder] = set()
            with suppress(OSError):  # whoever opens the file reports why
                self._listings[folder].update(os.listdir(folder))
        return self._listings[folder]

    def _names_like(self, folder: str, name: str) -> list[str]:
        if folder not in self._alike:
            self._alike[folder] = {}
            for listed in sorted(self._listing(folder)):
                self._alike[folder].setdefault(caseless(listed), []).append(listed)
        return self._alike[folder].get(caseless(name), [])


def _has_any(folder: str, names: Iterable[str]) -> bool:
    return any(os.path.lexists(f"{folder}{os.sep}{name}") for name in names)


def _is_found_in_any_case(folder: str, name: str, listed: list[str]) -> bool:
    return _has_any(folder, (other for other in _other_case(name) if other not in listed))


def _other_forms(name: str) -> set[str]:
    return {composed(name), unicodedata.normalize("NFD", name)} - {name}


def _other_case(name: str) -> list[str]:
    """The name with one letter's case changed, if it has any. Disks disagree about letters such as "ß", but not "a"."""
    cased = [letter for letter in name if letter.swapcase() != letter and len(letter.swapcase()) == 1]
    if not cased:
        return []
    letter = min(cased)
    return [name.replace(letter, letter.swapcase(), 1)]
