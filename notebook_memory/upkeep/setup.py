"""Make a drive or a notebook, and find the templates for new files."""

import os
import re
from pathlib import Path

from notebook_memory.access import check_owner
from notebook_memory.errors import InvalidInput, NotFound
from notebook_memory.store.cache import Place, cache_root
from notebook_memory.store.config import DRIVE_FILE, IGNORE_FILE, NOTEBOOK_FILE, in_git, new_identity, read_text
from notebook_memory.store.files import names_in, replace_file, storage_errors
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.paths import STATE, is_note_name

_PACKAGE = Path(__file__).parent.parent
# In a wheel the templates are inside the package; in a checkout, beside it.
TEMPLATES = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"
OWN_TEMPLATES = ".templates"

# The files of a new drive, each with its template. `drive.yaml` comes last, since it makes the folder a drive.
_DRIVE_FILES = {"AGENTS.md": "AGENTS.md", IGNORE_FILE: "notebookignore", DRIVE_FILE: DRIVE_FILE}
_NOT_NOTES = ("README.MD", "AGENTS.MD")
_PASS_TURNED_ON = r"(?m)^(  (?:nightly|digest)): true.*"
_IDENTITY_LINE = r"(?m)^(format|id|owner|role):.*\n?"
_OFF_IN_GIT = (
    "\n# In a git work tree every clone would merge the same notes.\nconsolidation: {nightly: false, digest: false}\n"
)


def init(path: str | os.PathLike[str], *, notebook: bool, owner: str | None) -> str:
    """Make a folder a drive or, with `notebook`, a single notebook of `owner`. Return its real path.

    It changes nothing that is there already. Raises InvalidInput if the folder cannot become what is asked.
    """
    root = os.path.realpath(os.path.expanduser(path))
    with storage_errors(root):
        os.makedirs(root, exist_ok=True)
        # Forget what was here before, or the folder would pass for a drive that is not mounted.
        Place(root, cache_root()).record(id=None, drive=False)
        if owner:
            owner = check_owner(owner)
        if notebook:
            _init_notebook(root, owner)
        else:
            _init_drive(root)
    return root


def _is_drive(root: str) -> bool:
    return os.path.lexists(os.path.join(root, DRIVE_FILE))


def _init_drive(root: str) -> None:
    if _is_drive(root):
        return
    if _holds_notes(root):
        raise InvalidInput(
            f"{root} holds notes, which a drive would not search; use `init --notebook`, or an empty folder"
        )
    for name, source in _DRIVE_FILES.items():
        text = (TEMPLATES / "drive" / source).read_text(encoding="utf-8")
        if name == DRIVE_FILE and in_git(root):
            text = re.sub(_PASS_TURNED_ON, r"\1: false  # in git, every clone would do the same work", text)
        target = os.path.join(root, name)
        if not os.path.lexists(target):
            replace_file(target, text.encode())


def _holds_notes(root: str) -> bool:
    has_loose_notes = any(is_note_name(name) and name.upper() not in _NOT_NOTES for name in names_in(root))
    return has_loose_notes or os.path.exists(os.path.join(root, STATE, NOTEBOOK_FILE))


def _init_notebook(root: str, owner: str | None) -> None:
    if _is_drive(root):
        raise InvalidInput(f"{root} is a drive; its notebooks are made by their owners' first writes")
    notebook = Notebook(root, cache_root())
    known = notebook.identity()
    if known and known.role != "guest":
        if owner and owner != known.owner:
            raise InvalidInput(f"{root} is a notebook already; to change its owner, edit {STATE}/{NOTEBOOK_FILE}")
        return

    with notebook.lock(owner, "guest"):
        file = notebook.state(NOTEBOOK_FILE)
        identity = new_identity(root, owner, "owner")
        # A guest keeps its id, which its caches know it by, and the settings that a person added.
        if known:
            identity = identity._replace(id=known.id)
        own_settings = re.sub(_IDENTITY_LINE, "", read_text(file, file) or "")
        text = identity.render().decode() + own_settings
        if in_git(root) and "consolidation" not in own_settings:
            text += _OFF_IN_GIT
        replace_file(file, text.encode())


def template(root: str, kind: str) -> str:
    """Return the text that a new note of this kind starts with. A drive's own template wins over the built-in one.

    Raises NotFound, with the kinds that there are, if neither exists.
    """
    folders = [os.path.join(root, OWN_TEMPLATES), str(TEMPLATES / "notes")]
    if re.fullmatch(r"[\w-]+", kind):  # anything else could lead out of the folder
        for folder in folders:
            file = os.path.join(folder, f"{kind.lower()}.md")
            text = read_text(file, file)
            if text is not None:
                return text
    kinds = ", ".join(_template_kinds(folders))
    raise NotFound(f'there is no template "{kind}"; choose from {kinds}, or add it to {OWN_TEMPLATES}/')


def _template_kinds(folders: list[str]) -> list[str]:
    kinds: set[str] = set()
    for folder in folders:
        kinds.update(name.removesuffix(".md") for name in names_in(folder) if name.endswith(".md"))
    return sorted(kinds)
