"""Find the pictures that a note shows. Only those in its own notebook are served, and only by way of such a note."""

import mimetypes
import os
import posixpath
import re
import time
import unicodedata
from collections import defaultdict
from functools import lru_cache
from urllib.parse import unquote

from notebook_memory.errors import InvalidPath, NotFound
from notebook_memory.reading.view import Loaded, View
from notebook_memory.store.files import read_file, storage_errors
from notebook_memory.store.paths import clean_path, is_hidden
from notebook_memory.web.markdown import is_image_name
from notebook_memory.web.replies import Download

_MAX_BYTES = 32 * 1024 * 1024
_LISTING_SECONDS = 20  # for how long one walk through a notebook's folders answers
_TYPES = {".webp": "image/webp", ".avif": "image/avif"}  # which older Pythons lack


def read_image(view: View, note: Loaded, target: str) -> Download:
    """Read the picture that a note names so. Raises NotFound, and TooLarge past 32 MiB."""
    as_a_link = re.compile(rf"[(\[<\s]{re.escape(target)}")
    is_named = as_a_link.search(note.document.text) or as_a_link.search(unquote(note.document.text))
    path = _find(view, note.path, target) if is_named and is_image_name(target) else None
    if path is None:
        raise NotFound(f"{view.shown(note.path)} shows no such picture")
    with storage_errors(view.shown(path)):
        data, _ = read_file(os.path.join(view.notebook.root, path), _MAX_BYTES)
    extension = posixpath.splitext(path)[1].lower()
    return Download(data, _TYPES.get(extension) or mimetypes.types_map[extension])


def _find(view: View, note: str, target: str) -> str | None:
    """Beside the note, then from the top, and then anywhere by its name, as Obsidian looks for it."""
    for path in (posixpath.join(posixpath.dirname(note), target), target):
        if _may_serve(view, plain := posixpath.normpath(path).lstrip("/")):
            return plain
    ending = "/" + _folded(target).lstrip("./")
    namesakes = _images_by_name(view.notebook.root, int(time.monotonic() // _LISTING_SECONDS))
    fitting = [path for path in namesakes.get(posixpath.basename(ending), ()) if _folded(f"/{path}").endswith(ending)]
    return next((path for path in sorted(fitting, key=len) if _may_serve(view, path)), None)


def _may_serve(view: View, path: str) -> bool:
    """It must be a plain file that no link leads to, and that the notebook does not ignore."""
    try:
        clean_path(path, folder=True)
    except InvalidPath:
        return False
    root = os.path.realpath(view.notebook.root)
    full = os.path.normpath(os.path.join(root, path))
    return os.path.isfile(full) and os.path.realpath(full) == full and not view.ignores(path)


@lru_cache(maxsize=4)
def _images_by_name(root: str, period: int) -> dict[str, list[str]]:
    """The period is only a part of the cache's key."""
    by_name = defaultdict(list)
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not is_hidden(name)]
        for name in filter(is_image_name, names):
            by_name[_folded(name)].append(os.path.relpath(os.path.join(folder, name), root).replace(os.sep, "/"))
    return dict(by_name)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
