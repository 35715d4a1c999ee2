"""Which of a notebook's folders are worth a watch."""

import os
from collections.abc import Iterator

from notebook_memory.errors import SettingsError
from notebook_memory.store.exclusions import Exclusions, state_of_rules
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.paths import is_hidden


class WatchedFolders:
    """The folders that a scan would enter, by the rules as they were when this was made. Two threads use it."""

    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook
        self._state = state_of_rules(notebook)
        self._marked: set[str] = set()  # the folders that are left out for a marker in them
        self._rules: Exclusions | None
        try:
            self._rules = Exclusions(notebook)
            self._rules.excluded_as("/")  # reads every file now, so that no error is left for watchdog's thread
        except SettingsError:
            self._rules = None  # the scan reports it

    def is_outdated(self) -> bool:
        """Tell whether the rules have changed, or a marker has gone. Neither need cause an event."""
        if state_of_rules(self._notebook) != self._state:
            return True
        rules = self._rules
        return rules is not None and not all(map(rules.is_generated, self._marked.copy()))

    def starting_at(self, top: str) -> Iterator[str]:
        """Yield each one's full path, from `top` down. A folder is listed only once it has been yielded."""
        root = self._notebook.root
        inside = top[len(root) + len(os.sep) :]
        folders = [f"{inside}/" if inside else ""]
        while folders:
            folder = folders.pop()
            if folder and not self._is_wanted(folder):
                continue
            path = os.path.join(root, folder[:-1]) if folder else root
            yield path
            folders += [f"{folder}{name}/" for name in _subfolders(path)]

    def _is_wanted(self, folder: str) -> bool:
        if is_hidden(os.path.basename(folder[:-1])):
            return False
        rules = self._rules
        if rules is None:
            return True
        if (rules.listed and rules.listed(folder)) or rules.excluded_as(folder):
            return False
        if rules.is_generated(folder, names=()):
            return False
        if rules.is_generated(folder):
            self._marked.add(folder)
            return False
        return True


def _subfolders(path: str) -> list[str]:
    try:
        with os.scandir(path) as entries:
            return [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []  # the scan reports it
