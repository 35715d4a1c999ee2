"""Make a drive or a notebook, and find the templates for new files."""

import os
import re
from pathlib import Path

from notebook_memory.access import check_owner
from notebook_memory.errors import InvalidInput, NotFound
from notebook_memory.store.cache import Place, cache_root
from notebook_memory.store.config import DRIVE_FILE, NOTEBOOK_FILE, in_git, new_identity, read_text
from notebook_memory.store.files import names_in, replace_file, storage_errors
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.paths import STATE, is_note_name

_PACKAGE = Path(__file__).parent.parent
# In a wheel the templates are inside the package; in a checkout, beside it.
TEMPLATES = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"
OWN_TEMPLATES = ".templates"
_OFF_IN_GIT = (
    "\n# In a git work tree every clone would merge the same notes.\nconsolidation: {nightly: false, digest: false}\n"
)


def init(path: str | os.PathLike[str], *, notebook: bool, owner: str | None) -> str:
    """Changes nothing that is there already."""
    root = os.path.realpath(os.path.expanduser(path))
    with storage_errors(root):
        os.makedirs(root, exist_ok=True)
        Place(root, cache_root()).record(id=None, drive=False)
        (_init_notebook if notebook else _init_drive)(root, owner and check_owner(owner))
    return root


def _init_drive(root: str, _owner: str | None) -> None:
    if os.path.lexists(os.path.join(root, DRIVE_FILE)):
        return
    loose = [name for name in names_in(root) if is_note_name(name) and name.upper() not in ("README.MD", "AGENTS.MD")]
    if loose or os.path.exists(os.path.join(root, STATE, NOTEBOOK_FILE)):
        raise InvalidInput(
            f"{root} holds notes, which a drive would not search; use `init --notebook`, or an empty folder"
        )
    for name, source in (("AGENTS.md", "AGENTS.md"), (".notebookignore", "notebookignore"), (DRIVE_FILE, DRIVE_FILE)):
        text = (TEMPLATES / "drive" / source).read_text(encoding="utf-8")
        if name == DRIVE_FILE and in_git(root):
            text = re.sub(
                r"(?m)^(  (?:nightly|digest)): true.*", r"\1: false  # in git, every clone would do the same work", text
            )
        if not os.path.lexists(target := os.path.join(root, name)):
            replace_file(target, text.encode())


def _init_notebook(root: str, owner: str | None) -> None:
    if os.path.lexists(os.path.join(root, DRIVE_FILE)):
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
        own = re.sub(r"(?m)^(format|id|owner|role):.*\n?", "", read_text(file, file) or "")
        text = (identity._replace(id=known.id) if known else identity).render().decode() + own
        replace_file(file, (text + _OFF_IN_GIT * (in_git(root) and "consolidation" not in own)).encode())


def template(root: str, kind: str) -> str:
    """A drive's own template wins over the built-in one."""
    folders = (os.path.join(root, OWN_TEMPLATES), str(TEMPLATES / "notes"))
    for folder in folders if re.fullmatch(r"[\w-]+", kind) else ():
        file = os.path.join(folder, f"{kind.lower()}.md")
        if (text := read_text(file, file)) is not None:
            return text
    kinds = sorted({name[:-3] for folder in folders for name in names_in(folder) if name.endswith(".md")})
    raise NotFound(f'there is no template "{kind}"; choose from {", ".join(kinds)}, or add it to {OWN_TEMPLATES}/')
