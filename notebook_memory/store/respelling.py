"""A move that changes only a name's case or Unicode form, on a disk to which both names are one file.

To write the new name and remove the old one would delete the note there. So the file is renamed, by way of a third
name, since some disks take a rename to the same file for done. The note is whole and in sight at every step.
"""

import hashlib
import os
import posixpath
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from notebook_memory.store import files
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.spelling import caseless

if TYPE_CHECKING:
    from notebook_memory.store.swaps import Change

_HASH_DIGITS = 12


class Respelling(NamedTuple):
    """The two changes of such a move."""

    arrival: "Change"
    removal: "Change"


def respellings_in(notebook: Notebook, changes: Sequence["Change"]) -> Iterator[Respelling]:
    """Find such moves among the changes of one commit, also where a crash has left one half done."""
    removals = {_place(change.path): change for change in changes if change.data is None}
    for arrival in changes if removals else ():
        removal = removals.get(_place(arrival.path))
        is_new = arrival.before is None and arrival.data is not None
        if removal and is_new and _are_one_file(notebook.locate(removal.path), notebook.locate(arrival.path)):
            yield Respelling(arrival, removal)


def _place(path: str) -> tuple[str, str]:
    folder, name = posixpath.split(path)
    return folder, caseless(name)


def _are_one_file(old: str, new: str) -> bool:
    listed = _listed(old, new, _halfway(new))
    if listed == [_halfway(new)]:
        return True
    return len(listed) == 1 and os.path.lexists(old) and os.path.lexists(new)


def _listed(*paths: str) -> list[str]:
    """Those of the paths, all in one folder, that the disk has in just that spelling."""
    names = files.names_in(os.path.dirname(paths[0]))
    return [path for path in paths if os.path.basename(path) in names]


def _halfway(new: str) -> str:
    """The full path that a file has on its way to `new`."""
    folder, name = os.path.split(new)
    return os.path.join(folder, f"renaming-{hashlib.sha256(os.fsencode(name)).hexdigest()[:_HASH_DIGITS]}.md")


def respell(old: str, new: str) -> None:
    """Give the file at `old` the name `new`. It takes the steps that are left, so it can be repeated."""
    if _listed(old):
        files.rename(old, _halfway(new))
    if _listed(_halfway(new)):
        files.rename(_halfway(new), new)
