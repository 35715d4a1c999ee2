"""What every write goes through. Each verb, such as remember, edit or move, takes these steps:

1. Lock: `changing` checks the right to write, and holds the notebook's lock for all that follows.
2. Read: `expecting` loads the note, and refuses if it is not at the version that the caller has seen.
3. Decide: the verb's own module works out the new bytes. `provenance` gives the header fields for new text.
4. Screen: `screen` checks the path, secrets and the owner, asks the application, and returns a `Change`.
5. Save: `save` commits the changes with their history (see `store/commits.py`), and then indexes them.
6. Answer: `written` or `result` gives the note back, with the outcome and the notices of the call.

No note changes before step 5, so a refusal leaves nothing to clean up. `editing.pin` is a short example.
A forget must leave no history, so it takes another way, which `forget.py` lists.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

from notebook_memory.access import folder_for, same_name
from notebook_memory.errors import (
    AccessDenied,
    Conflict,
    InvalidInput,
    InvalidPath,
    SecretRefused,
    StorageError,
    WriteRefused,
)
from notebook_memory.notes.digest import DIGEST_PATH, without_links_to
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import PROJECT, UNKNOWN_SOURCE
from notebook_memory.notes.header import FixedHeader, Value
from notebook_memory.notes.names import file_name
from notebook_memory.notes.secrets import Secret, find_secrets
from notebook_memory.notes.stamps import Stamp
from notebook_memory.reading.successors import note_of
from notebook_memory.reading.view import Loaded, View, parse
from notebook_memory.results import Note, Outcome
from notebook_memory.store.commits import Commit, commit, writing
from notebook_memory.store.paths import STATE
from notebook_memory.store.swaps import Change

MAX_QUOTED = 40  # characters of a caller's argument that an error repeats
_TIME_STEP = 2  # seconds


# 1. Lock


def check_writable(view: View) -> None:
    """Raise AccessDenied if the caller may only read this notebook."""
    view.notebook.check_not_read_only()
    if not view.writable:
        raise AccessDenied(
            f"{view.notebook.label} is read-only for you; write to your own notebook, or ask for a grant"
        )


@contextmanager
def changing(view: View, *, may_create: bool = True) -> Iterator[None]:
    """Hold the notebook's lock, once the caller's right to write is checked. Calls may be nested.

    Upkeep passes `may_create=False`, and so gets NotebookGone where the notebook was removed.
    """
    check_writable(view)
    with writing(view.notebook, _known_owner(view), view.role, may_create=may_create):
        view.ancestry = None  # another writer may have come first
        view.homes.record()
        yield


@contextmanager
def changing_note(view: View, path: str) -> Iterator[None]:
    """As `changing`, for a change to one note, which is named if its header cannot take the change."""
    with changing(view):
        try:
            yield
        except FixedHeader as error:
            raise InvalidInput(f"{view.shown(path)}: {error}") from None


@contextmanager
def naming(view: View, path: str) -> Iterator[None]:
    """Put the note's path before a refusal of its text, which does not know it."""
    try:
        yield
    except InvalidInput as error:
        kind = InvalidInput if isinstance(error, FixedHeader) else type(error)  # or `changing_note` would name it again
        raise kind(f"{view.shown(path)}: {error}") from None


def _known_owner(view: View) -> str | None:
    """The owner to record if this is the notebook's first write, or None where that would be a guess."""
    if view.ownerless:
        return None
    if view.role == "shared" or not view.notebook.drive:
        return view.owner
    # A folder's name says whose it is only where that owner would get this very folder.
    is_owners_folder = view.notebook.prefix == f"{folder_for(view.owner)}/"
    return view.owner if is_owners_folder else None


# 2. Read


def expecting(view: View, path: str, expect: str | None) -> Loaded:
    """Load a note. Raises Conflict if `expect` names a version and the note is at another."""
    loaded = view.load(path)
    if expect is not None and expect != loaded.document.version:
        raise Conflict(
            f"{view.shown(path)} has changed since version {str(expect)[:MAX_QUOTED]}; "
            "read it again and repeat the change"
        )
    return loaded


def unsealed(view: View, loaded: Loaded) -> Document:
    """Return the note's document for a change to its body. Raises InvalidInput if that body is encrypted."""
    if loaded.document.fields.sealed:
        raise InvalidInput(
            f"{view.shown(loaded.path)} is sealed, so it cannot be edited; remember the new text, sealed"
        )
    return loaded.document


def refuse_conflict_markers(view: View, loaded: Loaded) -> None:
    """Raise InvalidInput if the note has two sides, so that a change to one statement or field has no clear place."""
    if loaded.document.sides:
        raise InvalidInput(f"{view.shown(loaded.path)} holds git's conflict markers; keep one side first")


# 3. Decide


def authorship(view: View) -> dict[str, Value]:
    """Return the `owner` field for what the caller writes here, and `author` too if the caller is someone else."""
    if not view.caller:
        return {"owner": view.owner}
    owner = view.caller if view.ownerless and not view.is_a_groups else view.owner
    if same_name(view.caller, owner):
        return {"owner": owner}
    return {"owner": owner, "author": view.caller}


def provenance(view: View, stamp: Stamp) -> dict[str, Value]:
    """Return the header fields that say whose a text is and where it came from, in the order that headers have."""
    signed = authorship(view)
    fields: dict[str, Value] = {
        "owner": signed["owner"],
        "source": stamp.source,
        "confirmed": stamp.confirmed,
        "updated": stamp.at,
    }
    return fields | signed


def default_project(view: View) -> dict[str, Value]:
    """Return the `project` field for a new note whose writer names none. A project's own notebook needs none."""
    return {PROJECT: view.project} if view.project and not view.is_projects_own else {}


def free_path(view: View, words: str) -> str:
    """Return a path for a new note, named after these words, at which there is no file."""
    while True:
        path = view.homes.current + file_name(words)
        if view.homes.current and view.ignores(path):
            folder = view.shown(view.homes.current)
            raise InvalidPath(f"{folder} is ignored, so no note in it could be found; set remember.folder to another")
        if view.notebook.bytes_at(path) is None:
            return path


# 4. Screen


def screen(
    view: View,
    path: str,
    data: bytes,
    old: Document | None = None,
    plain: str | None = None,
    *,
    named: bool = False,
    taken_from: Document | None = None,
) -> Change:
    """Return the change that writes `data` to `path`, if it may be written.

    Args:
        view: The notebook to write to.
        path: Where the note goes.
        data: Its new bytes.
        old: The version that they replace, or None for a new note.
        plain: What the application's `before_write` gets in place of the body, which may be encrypted.
        named: Whether the caller chose the path.
        taken_from: Another stored note that the text comes from. Its secrets may stay, as those of `old` may.

    Raises:
        InvalidPath: The path is ignored, or is a new one that is excluded from search and not `named`.
        InvalidInput: The bytes are too many, or are not text.
        SecretRefused: A new note's path holds a credential, or the text has one that `old` did not have.
        AccessDenied: The header would hide the note from the caller.
        WriteRefused: The application refused it.
    """
    _check_can_be_found(view, path, named=named)
    return screen_bytes(view, path, data, old, plain, taken_from=taken_from)


def screen_bytes(
    view: View,
    path: str,
    data: bytes,
    old: Document | None,
    plain: str | None = None,
    *,
    taken_from: Document | None = None,
) -> Change:
    """As `screen`, for a change that adds nothing for a search to find."""
    shown = view.shown(path)
    if old is None:  # a note that has such a name already must stay open to changes
        refuse_secrets(path, "the path")
    with naming(view, path):
        document = parse(data)
    refuse_new_secrets(shown, document, old, taken_from)
    if not view.sees(document):
        raise AccessDenied(f'{shown}: the header names another owner; leave "owner" out')
    _ask_application(view, Loaded(path, document, view.now), plain)
    return Change(path, old.version if old else None, data)


def _check_can_be_found(view: View, path: str, *, named: bool) -> None:
    """Notes that are named for the caller are found again only through the index, so there they would pile up."""
    because = view.left_out_because(path)
    if because is None:
        return
    shown = view.shown(path)
    if view.ignores(path):
        raise InvalidPath(f"{shown} {because}, so it could never be found; choose another path")
    left_out = f"{shown} {because}, so search will not find it"
    ignore_file = view.shown(".notebookignore")
    if not named and view.notebook.bytes_at(path) is None:
        folder = path[: path.rfind("/") + 1] or "/*.md"
        raise InvalidPath(f'{left_out}; add the line "!{folder}" to {ignore_file}, or change that setting')
    view.tell(f'{left_out}; to change that, add the line "!{path}" to {ignore_file}')


def keeping_date(change: Change, loaded: Loaded) -> Change:
    """Return a change that states nothing anew, so that a note which its file's time dates keeps that time."""
    if loaded.document.fields.updated:
        return change
    # Packs and backup tools take a file with the same size and time to be unchanged, and some count in whole seconds.
    keeps_size = bool(change.before) and len(change.data or b"") == len(loaded.document.data)
    return change._replace(time=loaded.file_time.timestamp() + (_TIME_STEP if keeps_size else 0))


def keeping_others_dates(view: View, change: Change) -> Change:
    """Return the change so that the statements which only their file's time dates do not become today's."""
    if change.time is not None or not (change.before and change.data) or change.path.startswith(STATE):
        return change
    document = parse(change.data)
    if document.fields.updated or document.implied_time(change.path) or all(one.stamps for one in document.statements):
        return change
    present = next(view.readable([change.path]), None)
    return keeping_date(change, present) if present else change


def _ask_application(view: View, loaded: Loaded, plain: str | None) -> None:
    """Raise WriteRefused if `before_write` answers with False or with a reason. Any other answer is a yes."""
    if not view.before_write:
        return
    note = view.note(loaded)
    if plain is not None:
        note = replace(note, body=plain)
    verdict = view.before_write(note)
    if verdict is False:
        raise WriteRefused(f"{note.path} was not written: the application refused it")
    if isinstance(verdict, str) and verdict:
        raise WriteRefused(f"{note.path} was not written: {verdict}")


def refuse_secrets(text: str, where: str) -> None:
    """Raise SecretRefused if the text holds a credential. `where` is what the error calls the text."""
    secrets = find_secrets(text)
    if secrets:
        raise _secret_refused(where, secrets[0])


def refuse_new_secrets(where: str, document: Document, *stored: Document | None) -> None:
    """Raise SecretRefused for a credential that none of `stored` has. One that is on the drive already may stay."""
    typed = {secret.value for one in stored if one for secret in one.secrets}
    new = [secret for secret in document.secrets if secret.value not in typed]
    if new:
        raise _secret_refused(where, new[0])


def _secret_refused(where: str, secret: Secret) -> SecretRefused:
    return SecretRefused(
        f"{where}, line {secret.line}, holds a secret ({secret.kind}), so nothing was stored; "
        "store where the secret is kept instead, or seal the note"
    )


# 5. Save


def save(view: View, verb: str, changes: Sequence[Change], why: str = "") -> str:
    """Commit the changes and index them, under `changing`. Returns the commit's id.

    `verb` and `why` go into history. Raises Conflict if a file was saved in an editor since it was read.
    """
    outdated = [change.path for change in changes if change.before]
    changes = [*(keeping_others_dates(view, change) for change in changes), *digest_update(view, outdated)]
    one = Commit(verb, changes, who=view.caller, at=view.now, why="" if why == UNKNOWN_SOURCE else why)
    commit(view.notebook, one)
    reindex(view, [change.path for change in changes])
    return one.id


def digest_update(view: View, paths: Sequence[str]) -> list[Change]:
    """Return the change that takes these notes out of the digest, or no change if it lists none of them.

    The digest must not go on quoting a note that changed or left; the next pass lists it again.
    """
    if DIGEST_PATH in paths:
        return []
    digest = next(view.readable([DIGEST_PATH]), None)
    if digest is None:
        return []
    document = digest.document
    text = without_links_to(document, paths)
    if text == document.text:
        return []
    return [Change(DIGEST_PATH, document.version, document.revised(text))]


def reindex(view: View, paths: Sequence[str]) -> None:
    """Bring the index up to date for these paths, if there is an index.

    The change is on disk by then, so a failure is a notice and not an error.
    """
    view.ancestry = None
    notes = [path for path in paths if not path.startswith(STATE)]
    try:
        if view.stored_snapshot().exists:
            view.refresh(notes)
    except StorageError as error:
        view.tell(f"the change is on disk, but not in the index: {error}")


# 6. Answer


def written(view: View, change: Change, outcome: Outcome | None = None) -> Note:
    """Return the note that a saved change left. By default its outcome says whether the path had a note before."""
    assert change.data is not None
    if outcome is None:
        outcome = "updated" if change.before else "created"
    file_time = view.now if change.time is None else datetime.fromtimestamp(change.time, UTC)
    return result(view, Loaded(change.path, parse(change.data), file_time), outcome)


def result(view: View, loaded: Loaded, outcome: Outcome) -> Note:
    """Return the note as the caller of a write gets it: with this outcome, and the call's notices before its own."""
    note = note_of(view, loaded)
    return replace(note, outcome=outcome, notices=[*view.notices, *note.notices])
