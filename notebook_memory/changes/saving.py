"""What every change goes through: the right to write, the checks on its text, the commit and the index."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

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
from notebook_memory.notes.fields import UNKNOWN_SOURCE
from notebook_memory.notes.header import Value
from notebook_memory.notes.names import file_name
from notebook_memory.notes.secrets import find_secrets
from notebook_memory.notes.stamps import Stamp
from notebook_memory.reading.view import Loaded, View, parse
from notebook_memory.results import Note, Outcome
from notebook_memory.store.commits import Commit, commit, writing
from notebook_memory.store.paths import STATE
from notebook_memory.store.swaps import Change


def check_writable(view: View) -> None:
    if not view.writable:
        raise AccessDenied(
            f"{view.notebook.label} is read-only for you; write to your own notebook, or ask for a grant"
        )


@contextmanager
def changing(view: View) -> Iterator[None]:
    check_writable(view)
    # A folder's name says whose it is only where that owner would get this very folder.
    is_known = view.role == "shared" or not view.notebook.drive or f"{folder_for(view.owner)}/" == view.notebook.prefix
    with writing(view.notebook, view.owner if is_known and not view.ownerless else None, view.role):
        yield


def refuse_secrets(text: str, where: str) -> None:
    for secret in find_secrets(text):
        raise _secret_refused(where, secret.line, secret.kind)


def refuse_new_secrets(where: str, document: Document, old: Document | None) -> None:
    """One that a person typed into the file may stay."""
    typed = {secret.value for secret in old.secrets} if old else set()
    for secret in document.secrets:
        if secret.value not in typed:
            raise _secret_refused(where, secret.line, secret.kind)


def _secret_refused(where: str, line: int, kind: str) -> SecretRefused:
    return SecretRefused(
        f"{where}, line {line}, holds a secret ({kind}), so nothing was stored; "
        "store where the secret is kept instead, or seal the note"
    )


def provenance(view: View, stamp: Stamp) -> dict[str, Value]:
    """The header fields that say whose a text is and where it came from."""
    owner = view.caller if view.ownerless and view.caller else view.owner
    fields: dict[str, Value] = {
        "owner": owner,
        "source": stamp.source,
        "confirmed": stamp.confirmed,
        "updated": stamp.at,
    }
    if view.caller and not same_name(view.caller, owner):
        fields["author"] = view.caller
    return fields


def free_path(view: View, words: str, folder: str = "") -> str:
    while view.notebook.bytes_at(path := folder + file_name(words)) is not None:
        pass
    return path


def expecting(view: View, path: str, expect: str | None) -> Loaded:
    loaded = view.load(path)
    if expect is not None and expect != loaded.document.version:
        raise Conflict(
            f"{view.shown(path)} has changed since version {str(expect)[:40]}; read it again and repeat the change"
        )
    return loaded


def unsealed(view: View, loaded: Loaded) -> Document:
    if loaded.document.fields.sealed:
        raise InvalidInput(
            f"{view.shown(loaded.path)} is sealed, so it cannot be edited; remember the new text, sealed"
        )
    return loaded.document


def screen(view: View, path: str, data: bytes, old: Document | None = None, plain: str | None = None) -> Change:
    """The change that writes `data`, if it may be written. `plain` is a sealed note's text, for the hook."""
    shown = view.shown(path)
    if view.ignores(path):
        raise InvalidPath(f"{shown} is listed in .notebookignore, so it could never be found; choose another path")
    refuse_secrets(path, "the path")
    try:
        document = parse(data)
    except InvalidInput as error:
        raise type(error)(f"{shown}: {error}") from None
    refuse_new_secrets(shown, document, old)
    if not view.sees(document):
        raise AccessDenied(f'{shown}: the header names another owner; leave "owner" out')
    if view.before_write:
        note = view.note(Loaded(path, document, view.now))
        verdict = view.before_write(note if plain is None else replace(note, body=plain))
        if verdict is False or (isinstance(verdict, str) and verdict):
            raise WriteRefused(f"{shown} was not written: {verdict or 'the application refused it'}")
    return Change(path, old.version if old else None, data)


def digest_update(view: View, paths: Sequence[str]) -> list[Change]:
    """The digest must not go on quoting a note that changed or left; the next pass lists it again."""
    digest = next(view.readable([DIGEST_PATH]), None) if DIGEST_PATH not in paths else None
    if digest and (text := without_links_to(digest.document, paths)) != digest.document.text:
        return [Change(DIGEST_PATH, digest.document.version, digest.document.revised(text))]
    return []


def save(view: View, verb: str, changes: Sequence[Change], why: str = "") -> str:
    """Under `changing`. Returns the commit's id."""
    changes = [*changes, *digest_update(view, [change.path for change in changes if change.before])]
    one = Commit(verb, changes, view.caller, view.now, "" if why == UNKNOWN_SOURCE else why)
    commit(view.notebook, one)
    reindex(view, [change.path for change in changes])
    return one.id


def reindex(view: View, paths: Sequence[str]) -> None:
    notes = [path for path in paths if not path.startswith(STATE)]
    try:
        if view.stored_snapshot().exists:
            view.refresh(notes)
    except StorageError as error:
        view.tell(f"the change is on disk, but not in the index: {error}")


def written(view: View, change: Change, outcome: Outcome | None = None) -> Note:
    assert change.data is not None
    return result(
        view, Loaded(change.path, parse(change.data), view.now), outcome or ("updated" if change.before else "created")
    )


def result(view: View, loaded: Loaded, outcome: Outcome) -> Note:
    note = view.note(loaded)
    return replace(note, outcome=outcome, notices=[*view.notices, *note.notices])
