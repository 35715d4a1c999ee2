"""What an Obsidian vault's own settings keep out of search: its templates and its "Excluded files"."""

import json
import os
import re
import unicodedata
from typing import NamedTuple

from notebook_memory.errors import SettingsError
from notebook_memory.store.config import IGNORE_FILE, read_text
from notebook_memory.store.path_patterns import compile_pattern

VAULT_FOLDER = ".obsidian"
TEMPLATES = "Obsidian's templates"
EXCLUDED = 'Obsidian\'s "Excluded files"'
_APP = f"{VAULT_FOLDER}/app.json"
_DAILY_NOTES = f"{VAULT_FOLDER}/daily-notes.json"
_TEMPLATE_FOLDERS = {  # a file -> its setting that names the folder
    f"{VAULT_FOLDER}/templates.json": "folder",
    f"{VAULT_FOLDER}/plugins/templater-obsidian/data.json": "templates_folder",
}
SETTINGS_FILES = (_APP, _DAILY_NOTES, *_TEMPLATE_FOLDERS)


class Problem(NamedTuple):
    """A settings file, or a part of one, that has no effect."""

    file: str
    why: str


class Vault:
    """The settings of the vault at `root`. Nothing wrong in them raises, since they are another program's.

    Attributes:
        problems: What could not be used.
    """

    def __init__(self, root: str) -> None:
        self.problems: list[Problem] = []
        self._root = root
        folders = (self._path_in(file, name) for file, name in _TEMPLATE_FOLDERS.items())
        self._template_folders = tuple(f"{folder}/" for folder in folders if folder)
        self._daily_template = self._path_in(_DAILY_NOTES, "template").removesuffix(".md") + ".md"
        self._prefixes: tuple[str, ...] = ()
        self._patterns: list[re.Pattern[str]] = []
        self._read_filters()

    def excluded_as(self, path: str) -> str | None:
        """Return TEMPLATES or EXCLUDED for a path that the settings leave out, and else None.

        A folder is asked for with "/" at its end, and counts only if all that it could hold is left out.
        """
        composed = unicodedata.normalize("NFC", path)
        plain = composed.lower()
        if plain.startswith(self._template_folders) or plain == self._daily_template:
            return TEMPLATES
        if plain.startswith(self._prefixes):
            return EXCLUDED
        if not path.endswith("/") and any(pattern.search(composed) for pattern in self._patterns):
            return EXCLUDED
        return None

    def _read_filters(self) -> None:
        """A filter is a regular expression between slashes, or else the start of a path. Case counts in neither."""
        filters = self._setting(_APP, "userIgnoreFilters") or []
        if not isinstance(filters, list) or not all(isinstance(one, str) for one in filters):
            self._complain(_APP, '"userIgnoreFilters" is not a list of texts')
            return
        prefixes = []
        for number, written in enumerate(filters, 1):
            one = unicodedata.normalize("NFC", written.strip())
            if len(one) > len("//") and one[0] == one[-1] == "/":
                self._add_pattern(number, one[1:-1])
            elif one:
                prefixes.append(one.lower())
        self._prefixes = tuple(prefixes)

    def _add_pattern(self, number: int, source: str) -> None:
        try:
            self._patterns.append(compile_pattern(source))
        except ValueError as error:
            why = f"filter {number} of {EXCLUDED} {error}, so its files are searched"
            self.problems.append(Problem(_APP, f"{why}; rewrite it, or list them in {IGNORE_FILE}"))

    def _path_in(self, file: str, name: str) -> str:
        """It is empty where none is set, and for the vault's own folder, which cannot be all templates."""
        value = self._setting(file, name) or ""
        if not isinstance(value, str):
            self._complain(file, f'"{name}" is not a path')
            return ""
        parts = unicodedata.normalize("NFC", value).strip().lower().replace("\\", "/").split("/")
        return "/".join(part for part in parts if part not in ("", "."))

    def _setting(self, file: str, name: str) -> object:
        try:
            text = read_text(os.path.join(self._root, file), "it") or ""
            settings = json.loads(text.strip() or "{}")
        except SettingsError as error:
            self.problems.append(Problem(file, str(error).removeprefix("it: ")))
            return None
        except (ValueError, RecursionError):
            settings = None
        if not isinstance(settings, dict):
            self._complain(file, "it is not a JSON object")
            return None
        return settings.get(name)

    def _complain(self, file: str, cause: str) -> None:
        why = f"{cause}, so the files that it leaves out are searched; fix it, or set them again in Obsidian"
        self.problems.append(Problem(file, why))


def read_vault(root: str) -> Vault | None:
    """Return the settings of the vault at `root`, or None if that folder is no vault."""
    return Vault(root) if os.path.isdir(os.path.join(root, VAULT_FOLDER)) else None
