"""Read `drive.yaml`, `notebook.yaml` and `.notebookignore`."""

import hashlib
import os
import re
from functools import lru_cache
from typing import Any, NamedTuple

from notebook_memory.errors import InvalidInput, SettingsError
from notebook_memory.notes.encoding import decode
from notebook_memory.notes.yaml_text import BadYaml, load_yaml, quote, without_tabs
from notebook_memory.settings import FORMAT, Settings, apply_settings
from notebook_memory.store.files import read_if_there
from notebook_memory.store.paths import Ignore, compile_ignore

DRIVE_FILE = "drive.yaml"
NOTEBOOK_FILE = "notebook.yaml"
MAX_SETTINGS_BYTES = 1024 * 1024
ROLES = ("owner", "shared", "guest")


class Identity(NamedTuple):
    """What `notebook.yaml` says."""

    id: str
    owner: str | None
    role: str
    overrides: dict[str, Any]

    def render(self) -> bytes:
        owner = f"owner: {quote(self.owner)}\n" if self.owner else ""
        return f'format: {FORMAT}\nid: "{self.id}"\n{owner}role: {self.role}\n'.encode()


def in_git(folder: str) -> bool:
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return False
    return True


def new_identity(root: str, owner: str | None, role: str) -> Identity:
    # Two clones must write the same bytes, or their merge would conflict.
    seed = f"{role}/{owner}".encode() if in_git(root) else os.urandom(16)
    return Identity(hashlib.sha256(seed).hexdigest()[:16], owner, role, {})


def read_text(path: str, label: str) -> str | None:
    try:
        data = read_if_there(path, MAX_SETTINGS_BYTES)
        return None if data is None else decode(data)
    except OSError as error:
        raise SettingsError(f"{label} cannot be read ({error.strerror}); make it a readable, regular file") from error
    except InvalidInput as error:
        raise SettingsError(f"{label}: {error}") from error


@lru_cache(maxsize=256)
def _mapping(text: str, label: str) -> dict[str, Any]:
    try:
        loaded = load_yaml(without_tabs(text), unique=True) or {}
    except BadYaml as error:
        hint = ' ("*" needs its quotes)' if re.search(r"[\[ ,]\*\s*(\]|,|$)", text) else ""
        raise SettingsError(f"{label}:{error.line + 1}: {error}{hint}; nothing is granted until it is fixed") from None
    if not isinstance(loaded, dict):
        raise SettingsError(f'{label}: it must hold "name: value" lines; start it with "format: {FORMAT}"')
    return {name.lower(): value for name, value in loaded.items()}


@lru_cache(maxsize=16)
def _drive_settings(text: str) -> tuple[Settings, list[str]]:
    return apply_settings(Settings(), _mapping(text, DRIVE_FILE), DRIVE_FILE)


def read_drive_settings(root: str) -> tuple[Settings, list[str]] | None:
    # A link is followed here alone: configuration is often mounted that way, and no owner can plant it.
    path = os.path.join(root, DRIVE_FILE)
    text = read_text(os.path.realpath(path) if os.path.islink(path) else path, DRIVE_FILE)
    return None if text is None else _drive_settings(text)


def read_identity(path: str, label: str) -> Identity | None:
    text = read_text(path, label)
    if not text:
        return None
    values = dict(_mapping(text, label))
    notebook_id, owner, role = values.pop("id", ""), values.pop("owner", ""), values.pop("role", "owner")
    if not (isinstance(notebook_id, str) and isinstance(owner, str) and role in ROLES) or "shared" in values:
        raise SettingsError(
            f'{label}: "id" and "owner" are text, "role" is one of {", ".join(ROLES)}, '
            f'and "shared" belongs in {DRIVE_FILE}; fix it'
        )
    return Identity(notebook_id, owner or None, role, values)


def read_ignore(folder: str) -> Ignore | None:
    path = os.path.join(folder, ".notebookignore")
    if not (patterns := read_text(path, path)):
        return None
    try:
        return compile_ignore(patterns)
    except (ValueError, re.error) as error:
        raise SettingsError(f"{path}: {error}; fix that line") from None
