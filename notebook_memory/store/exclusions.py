"""Which paths of a notebook are left out, and why. Scans, reads, writes and watches all ask here.

An *ignored* path holds no note: a `.notebookignore` lists it, or it is in a *generated* folder, which is a Python
environment or a cache. An *excluded* path holds a note that Obsidian's settings keep out of the index.
"""

import os
import posixpath
from collections.abc import Container
from contextlib import suppress
from functools import cached_property

from notebook_memory.errors import NotebookError, SettingsError
from notebook_memory.store.config import IGNORE_FILE, read_text
from notebook_memory.store.files import read_file
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.paths import Ignore, compile_ignore
from notebook_memory.store.vaults import SETTINGS_FILES, VAULT_FOLDER, Problem, Vault, read_vault

_CACHE_TAG = "CACHEDIR.TAG"
_CACHE_SIGNATURE = b"Signature: 8a477f597d28d172789f06886806bc55"
_MAX_TAG_BYTES = 64 * 1024
MARKERS = frozenset({"pyvenv.cfg", "conda-meta", _CACHE_TAG})  # each makes the folder that holds it a generated one
_GENERATED_NAMES = ("site-packages", "__pycache__")


class Exclusions:
    """A notebook's rules as they are now. Raises SettingsError for a bad `.notebookignore`.

    Its methods take paths inside the notebook, with "/" at the end of a folder's.

    Attributes:
        listed: The test that `Notebook.ignored` gives.
    """

    def __init__(self, notebook: Notebook) -> None:
        self.listed = notebook.ignored()
        self._root = notebook.root
        self._homes = _homes_of_rules(notebook)
        self._generated: dict[str, str | None] = {"": None}  # a folder -> the generated one that it is, or is in

    # Ignored paths

    def ignores(self, path: str) -> bool:
        """Tell whether a path holds no note."""
        return bool(self.listed and self.listed(path)) or self.generated_folder_of(path) is not None

    def generated_folder_of(self, path: str) -> str | None:
        """Return the outermost generated folder on the way to a path, or None if there is none."""
        folder = path[: path.rfind("/") + 1]
        if folder not in self._generated:
            found = None
            above = ""
            for name in folder.split("/")[:-1]:
                above += f"{name}/"
                if above not in self._generated:
                    self._generated[above] = found or (above if self.is_generated(above) else None)
                found = self._generated[above]
        return self._generated[folder]

    def is_generated(self, folder: str, names: Container[str] = MARKERS) -> bool:
        """Tell whether a folder below the root is an environment or a cache. With its `names`, few need any I/O."""
        if not folder:
            return False
        parent, name = posixpath.split(folder[:-1])
        is_marked = (_is_marker(self._root, folder, marker) for marker in MARKERS if marker in names)
        if name not in _GENERATED_NAMES and not any(is_marked):
            return False
        # A line that brings back a whole project does not mean the environments inside it.
        is_named = self._is_brought_back(folder) and not (parent and self._is_brought_back(f"{parent}/"))
        return not is_named

    # Excluded notes

    @cached_property
    def _vaults(self) -> list[tuple[Vault, str]]:
        return [(vault, prefix) for home, prefix in self._homes if (vault := read_vault(home))]

    @property
    def may_exclude(self) -> bool:
        """Whether the notebook, or its drive, is a vault."""
        return bool(self._vaults)

    @property
    def problems(self) -> list[Problem]:
        """What is wrong in Obsidian's settings, with each file's path from the notebook."""
        return [
            Problem(f"../{file}" if prefix else file, why)
            for vault, prefix in self._vaults
            for file, why in vault.problems
        ]

    def excluded_as(self, path: str) -> str | None:
        """Return the words for what an excluded path is among, and None for any other path."""
        if path.endswith("/") and self._exceptions:
            return None  # a note in it may be brought back
        for vault, prefix in self._vaults:
            if among := vault.excluded_as(prefix + path):
                return None if self._is_brought_back(path) else among
        return None

    # Lines that start with "!"

    @cached_property
    def _exceptions(self) -> list[tuple[Ignore, str]]:
        found = []
        for home, prefix in self._homes:
            file = os.path.join(home, IGNORE_FILE)
            lines = [line[1:] for line in (read_text(file, file) or "").split("\n") if line.startswith("!")]
            if lines:
                # The backslash keeps a name's own "!" or "#" from being read as syntax.
                patterns = [f"\\{line}" if line.startswith(("!", "#")) else line for line in lines]
                try:
                    found.append((compile_ignore("\n".join(patterns)), prefix))
                except ValueError as error:
                    raise SettingsError(f"{file}: {error}; fix that line") from None
        return found

    def _is_brought_back(self, path: str) -> bool:
        return any(matches(prefix + path) for matches, prefix in self._exceptions)


def _homes_of_rules(notebook: Notebook) -> list[tuple[str, str]]:
    """The folders whose rules count, each with what makes a notebook's path a path from there."""
    homes = [(notebook.root, "")]
    if notebook.drive:
        homes.append((notebook.drive, notebook.prefix))
    return homes


def _is_marker(root: str, folder: str, name: str) -> bool:
    file = f"{root}{os.sep}{folder}{name}"
    if name != _CACHE_TAG:
        return os.path.lexists(file)
    try:
        return read_file(file, _MAX_TAG_BYTES)[0].startswith(_CACHE_SIGNATURE)
    except (OSError, NotebookError):
        return False


def state_of_rules(notebook: Notebook) -> list[object]:
    """Return a value that changes whenever a file that `Exclusions` reads its rules from does."""
    states: list[object] = []
    for home, _ in _homes_of_rules(notebook):
        is_vault = os.path.isdir(os.path.join(home, VAULT_FOLDER))
        for name in (IGNORE_FILE, *SETTINGS_FILES) if is_vault else (IGNORE_FILE,):
            with suppress(OSError):
                info = os.stat(os.path.join(home, name))
                states.append((home, name, info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino))
    return states
