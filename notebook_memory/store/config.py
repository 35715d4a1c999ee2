"""Read `drive.yaml`, `notebook.yaml` and `.notebookignore`."""

import hashlib
import os
import re
from functools import lru_cache
from typing import Any, NamedTuple

from notebook_memory.errors import InvalidInput, SettingsError
from notebook_memory.notes.encoding import decode
from notebook_memory.notes.yaml_text import BadYaml, as_meant, load_yaml, quote
from notebook_memory.settings import FORMAT, Settings, apply_settings, as_lock_place
from notebook_memory.store.files import read_if_there
from notebook_memory.store.paths import Ignore, compile_ignore

DRIVE_FILE = "drive.yaml"
NOTEBOOK_FILE = "notebook.yaml"
IGNORE_FILE = ".notebookignore"
MAX_SETTINGS_BYTES = 1024 * 1024
ROLES = ("owner", "shared", "guest")


class Identity(NamedTuple):
    """What `notebook.yaml` says."""

    id: str
    owner: str | None
    role: str
    overrides: dict[str, Any]  # every other key: the settings that differ from the drive's

    def render(self) -> bytes:
        """Give the bytes of a new `notebook.yaml`. The overrides are not written."""
        owner = f"owner: {quote(self.owner)}\n" if self.owner else ""
        return f'format: {FORMAT}\nid: "{self.id}"\n{owner}role: {self.role}\n'.encode()


def in_git(folder: str) -> bool:
    """Tell whether a folder is in a Git work tree, by looking for `.git` there and in every folder above."""
    while not os.path.lexists(os.path.join(folder, ".git")):
        parent = os.path.dirname(folder)
        if parent == folder:
            return False
        folder = parent
    return True


def new_identity(root: str, owner: str | None, role: str) -> Identity:
    """Make the identity of a new notebook at `root`. Its id is random, except under Git."""
    # Two clones must write the same bytes, or their merge would conflict.
    seed = f"{role}/{owner}".encode() if in_git(root) else os.urandom(16)
    return Identity(id=hashlib.sha256(seed).hexdigest()[:16], owner=owner, role=role, overrides={})


def read_text(path: str, label: str) -> str | None:
    """Return a settings file's text, or None if it is missing. Raises SettingsError, which calls the file `label`."""
    try:
        data = read_if_there(path, MAX_SETTINGS_BYTES)
        return None if data is None else decode(data)
    except OSError as error:
        raise SettingsError(f"{label} cannot be read ({error.strerror}); make it a readable, regular file") from error
    except InvalidInput as error:
        raise SettingsError(f"{label}: {error}") from error


@lru_cache(maxsize=256)
def _mapping(text: str, label: str) -> dict[str, Any]:
    """Parse a settings file, with its keys in lower case. The result is cached, so copy it before changing it."""
    try:
        loaded = load_yaml(as_meant(text), unique=True) or {}
    except BadYaml as error:
        has_bare_star = re.search(r"[\[ ,]\*\s*(\]|,|$)", text)
        hint = ' ("*" needs its quotes)' if has_bare_star else ""
        raise SettingsError(f"{label}:{error.line + 1}: {error}{hint}; nothing is granted until it is fixed") from None
    if not isinstance(loaded, dict):
        raise SettingsError(f'{label}: it must hold "name: value" lines; start it with "format: {FORMAT}"')
    return {name.lower(): value for name, value in loaded.items()}


@lru_cache(maxsize=16)
def _drive_settings(text: str) -> tuple[Settings, list[str]]:
    return apply_settings(Settings(), _mapping(text, DRIVE_FILE), DRIVE_FILE)


def read_drive_settings(root: str) -> tuple[Settings, list[str]] | None:
    """Return the settings in `drive.yaml` with the notices about them, or None if `root` has no such file.

    Raises SettingsError if the file cannot be used.
    """
    path = os.path.join(root, DRIVE_FILE)
    # A link is followed here alone: configuration is often mounted that way, and no owner can plant it.
    if os.path.islink(path):
        path = os.path.realpath(path)
    text = read_text(path, DRIVE_FILE)
    return None if text is None else _drive_settings(text)


def read_identity(path: str, label: str) -> Identity | None:
    """Read the `notebook.yaml` at `path`. Returns None if it is missing or empty, and raises SettingsError if wrong."""
    text = read_text(path, label)
    if not text:
        return None
    values = dict(_mapping(text, label))
    notebook_id = values.pop("id", "")
    owner = values.pop("owner", "")
    role = str(values.pop("role", "owner")).lower()
    if not isinstance(notebook_id, str) or not isinstance(owner, str):
        raise SettingsError(f'{label}: "id" and "owner" are each one text; fix it')
    if role not in ROLES:
        raise SettingsError(f'{label}: "role" cannot be used; write one of {", ".join(ROLES)}')
    if "shared" in values:
        raise SettingsError(f'{label}: "shared" belongs in {DRIVE_FILE}; move it there')
    return Identity(id=notebook_id, owner=owner or None, role=role, overrides=values)


def read_ignore(folder: str) -> Ignore | None:
    """Return the test that a folder's `.notebookignore` gives, or None for no pattern. Raises SettingsError if bad."""
    path = os.path.join(folder, IGNORE_FILE)
    patterns = read_text(path, label=path) or ""
    # A new drive's file has only comments, and a scan is much quicker with no test to put to each path.
    if all(not line or line.startswith("#") for line in patterns.split("\n")):
        return None
    try:
        return compile_ignore(patterns)
    except ValueError as error:
        raise SettingsError(f"{path}: {error}; fix that line") from None


def locks_locally(drive: str | None, identity: Identity | None, label: str) -> bool:
    """Tell whether a notebook's lock is to be in the cache: by `NOTEBOOK_LOCK`, or else by the `lock` setting.

    Raises SettingsError for a wrong value. `label` is what messages call the file that `identity` is from.
    """
    if given := os.environ.get("NOTEBOOK_LOCK"):
        try:
            return as_lock_place(given) == "local"
        except ValueError as error:
            raise SettingsError(f'NOTEBOOK_LOCK: "{given}" cannot be used; {error}') from None
    of_drive = read_drive_settings(drive) if drive else None
    settings, _ = apply_settings(of_drive[0] if of_drive else Settings(), identity.overrides if identity else {}, label)
    return settings.lock == "local"
