"""The folder in which a notebook's notes with generated names go, and those in which they went before.

Each is given as the start of a path: with a "/" at its end, or empty for the notebook's root.
"""

import os
from functools import cached_property

from notebook_memory.notes.statements import DEFAULT_HOME
from notebook_memory.store.exclusions import Exclusions
from notebook_memory.store.files import names_in, read_if_there, replace_file, storage_errors
from notebook_memory.store.notebook import Notebook

_RECORD = "folders"  # one line for each folder that the setting has named
_MAX_RECORD_BYTES = 1024 * 1024
_VAULT_MARK = ".obsidian"


class Homes:
    """Those of one notebook, for the length of one call. It looks at the disk only when asked."""

    def __init__(self, notebook: Notebook, setting: str | None, role: str) -> None:
        self._notebook = notebook
        self._setting = setting
        self._role = role

    @cached_property
    def current(self) -> str:
        """Where new notes go."""
        if self._setting is not None:
            return self._as_on_disk(self._setting)
        return self._default

    @cached_property
    def named(self) -> list[str]:
        """The folders that the setting names or has named. They say nothing about the notes in them."""
        return list(dict.fromkeys([*self._recorded, *([self._setting] if self._setting else [])]))

    @cached_property
    def all(self) -> list[str]:
        """Every folder in which such notes may be, the current one first."""
        return list(dict.fromkeys([self.current, "", self._default, *map(self._as_on_disk, self.named)]))

    def has_in(self, folder: str, path: str) -> bool:
        """Whether a path is in one of the product's subfolders, such as "episodes", under any of them."""
        return any(path.startswith(f"{home}{folder}/") for home in self.all)

    def record(self) -> None:
        """Note the setting's folder, so that it is known after the setting has changed. Hold the notebook's lock."""
        if self._setting and self._setting not in self._recorded:
            with storage_errors(self._notebook.label):
                replace_file(self._notebook.state(_RECORD), "".join(f"{one}\n" for one in self.named).encode())
            self._recorded.append(self._setting)

    @cached_property
    def _recorded(self) -> list[str]:
        with storage_errors(self._notebook.label):
            data = read_if_there(self._notebook.state(_RECORD), _MAX_RECORD_BYTES) or b""
        lines = data.decode(errors="replace").splitlines()
        return [line for line in lines if line.endswith("/") and not line.startswith((".", "/")) and "/." not in line]

    @cached_property
    def _default(self) -> str:
        """A person's own folder gets a subfolder, unless that name is taken by something that can hold no notes."""
        root = self._notebook.root
        if self._role != "guest" and not os.path.isdir(os.path.join(root, _VAULT_MARK)):
            return ""
        home = self._as_on_disk(DEFAULT_HOME)
        folder = os.path.join(root, home.rstrip("/"))
        rules, note = Exclusions(self._notebook), f"{home}note.md"
        is_taken = os.path.islink(folder) or os.path.isfile(folder)
        return "" if is_taken or rules.ignores(note) or rules.excluded_as(note) else home

    def _as_on_disk(self, home: str) -> str:
        """Two folders that differ only in case would be one on another machine."""
        spelled = ""
        for part in home.split("/")[:-1]:
            parent = os.path.join(self._notebook.root, spelled)
            with storage_errors(self._notebook.label):
                names = names_in(parent) if os.path.isdir(parent) else []
            alike = [name for name in names if name.casefold() == part.casefold()]
            spelled += f"{part if part in alike or not alike else alike[0]}/"
        return spelled
