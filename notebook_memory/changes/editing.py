"""Change a note's text: write, append, edit and confirm."""

from notebook_memory.changes import saving
from notebook_memory.changes.repeats import restate
from notebook_memory.errors import Conflict, InvalidInput, NotFound
from notebook_memory.notes.blocks import Block, canonical, replace_blocks
from notebook_memory.notes.document import Document, check_size
from notebook_memory.notes.encoding import clean_text
from notebook_memory.notes.fields import UNKNOWN_SOURCE, names_where, same_key
from notebook_memory.notes.header import Value, compose, set_fields, with_body
from notebook_memory.notes.restamp import keeps_unstamped_text, restamped, with_stamps
from notebook_memory.notes.sealing import ARMOUR
from notebook_memory.notes.secrets import unmask
from notebook_memory.notes.stamps import Stamp, render_statement
from notebook_memory.reading.lookup import holders
from notebook_memory.reading.view import Loaded, View
from notebook_memory.results import Note

_NOT_BY_EDIT = names_where(lambda rule: not rule.editable)


def _draft(view: View, path: str, text: str, old: Document | None) -> Document:
    """The caller's text as a document, refused if it brings a secret or breaks the header."""
    try:
        check_size(len(text))
        draft = Document((unmask(text, old.raw) if old else text).encode())
    except InvalidInput as error:
        raise type(error)(f"{view.shown(path)}: {error}") from None
    saving.refuse_new_secrets(view.shown(path), draft, old)
    known = {message for _, message in old.problems} if old else set()
    for line, message in draft.problems:
        if message not in known:
            raise InvalidInput(f"{view.shown(path)}:{line}: {message}")
    if draft.fields.sealed and not draft.body.strip().startswith(ARMOUR):
        raise InvalidInput(f'{view.shown(path)}: "sealed: true" does not encrypt; use `seal`, or remember with sealed')
    key = draft.fields.key
    if key and same_key(key) != same_key(old.fields.key or "" if old else ""):
        for other in holders(view, key):
            raise Conflict(f'{view.shown(other.path)} has the key "{key}" already; use `remember` with that key')
    return draft


def _store(view: View, verb: str, path: str, text: str, draft: Document, old: Loaded | None, source: str) -> Note:
    """Screen and save the text, with the secrets that are masked in `draft` put back. Equal bytes are not saved."""
    text = unmask(text, draft.raw)
    data = old.document.revised(text) if old else text.encode()
    if old and data == old.document.data:
        return saving.result(view, old, "unchanged")
    change = saving.screen(view, path, data, old.document if old else None)
    saving.save(view, verb, [change], source)
    return saving.written(view, change)


def write(
    view: View, path: str, text: str, stamp: Stamp, *, confirmed: bool | None, expect: str | None, body_only: bool
) -> Note:
    """Create a note from its whole text, or replace the one whose version is `expect`.

    `confirmed` is None where the caller did not say. With `body_only` the text is the body, and the header stays.
    Raises Conflict if there is a note and `expect` is not its version.
    """
    text = clean_text(text, "the text")
    with saving.changing(view):
        if expect is None and view.notebook.bytes_at(path) is not None:
            raise Conflict(f"{view.shown(path)} exists; read it, then pass its version as expect to replace it")
        loaded = saving.expecting(view, path, expect) if expect is not None else None
        old = loaded.document if loaded else None
        if loaded and ARMOUR not in text:
            saving.unsealed(view, loaded)
        if body_only:
            text = with_body(old.text, text) if old and old.header.body else compose({}, text)
        draft = _draft(view, path, text, old)
        text, has_new_text = restamped(old, draft, stamp)
        header = _header_for_write(view, draft, old, stamp, confirmed, has_new_text)
        return _store(view, "write", path, set_fields(text, header), draft, loaded, stamp.source)


def _header_for_write(
    view: View, draft: Document, old: Document | None, stamp: Stamp, confirmed: bool | None, has_new_text: bool
) -> dict[str, Value]:
    """The fields to set in the caller's draft, so that its header says truly who wrote it and whether it is checked."""
    stated, given = saving.provenance(view, stamp), {field.name for field in draft.header.fields if field.value}
    header = {name: value for name, value in stated.items() if name not in given}
    if "author" in stated and (not old or has_new_text or draft.fields.author != old.fields.author):
        header["author"] = stated["author"]
    if old and old.fields.key and not draft.header.body:
        header["key"] = old.fields.key  # text with no header at all did not mean to drop it
    state = draft.fields.confirmed if confirmed is None else confirmed
    if old and has_new_text:
        # A header that was only copied from the old version cannot vouch for new text.
        state = state and (confirmed is True or not old.fields.confirmed)
        header |= {name: stated[name] for name in ("source", "updated") if _same(name, draft, old)}
    elif old:
        state = confirmed is True or (state if confirmed is None else draft.fields.confirmed and old.fields.confirmed)
        if draft.text == old.text and state == old.fields.confirmed:
            return {}
        header |= {name: getattr(old.fields, name) or header[name] for name in ("source", "updated") if name in header}
        state = old.fields.confirmed if "confirmed" not in given and not confirmed else state
    if state != draft.fields.confirmed or "confirmed" in header:
        header["confirmed"] = state
    return header


def _same(name: str, one: Document, other: Document) -> bool:
    return bool(one.fields.value_of(name) == other.fields.value_of(name))


def append(view: View, path: str, text: str, stamp: Stamp, expect: str | None) -> Note:
    """Add a stamped statement to the end of a note, which is created if need be.

    A statement that the note's last part has from another source only gets one more stamp.
    Raises InvalidInput if the note is sealed or has expired.
    """
    saving.refuse_secrets(text, "the text")
    item = render_statement(text, [stamp])
    with saving.changing(view):
        if expect is None and view.notebook.bytes_at(path) is None:
            change = saving.screen(view, path, compose(saving.provenance(view, stamp), item + "\n").encode())
        else:
            loaded = saving.expecting(view, path, expect)
            old = saving.unsealed(view, loaded)
            if view.expired(loaded):
                raise InvalidInput(f"{view.shown(path)} has expired, so the text would not be found; use another note")
            if block := _repeated_from_new_source(old, text, stamp):
                return restate(view, loaded, block, stamp, {}, is_latest=True)
            change = saving.screen(view, path, old.revised(old.appended(item)), old)
        saving.save(view, "append", [change], stamp.source)
        return saving.written(view, change)


def _repeated_from_new_source(document: Document, text: str, stamp: Stamp) -> Block | None:
    """From the same source it is a new line, as in a log."""
    wanted = canonical(text)
    for block in reversed(document.blocks):
        if block.kind == "heading":
            break
        if block.stamps and canonical(block.text) == wanted:
            return block if all(one.source != stamp.source for one in block.stamps) else None
    return None


def edit(view: View, path: str, old_text: str, new_text: str, *, stamp: Stamp, expect: str | None) -> Note:
    """Replace the one place where a note has `old_text`. New words take the source and state of `stamp`.

    Raises NotFound if the note lacks the text, and InvalidInput if it has it twice or the edit is not allowed.
    """
    old_text, new_text = clean_text(old_text, "the old text"), clean_text(new_text, "the new text")
    if not old_text:
        raise InvalidInput("the old text is empty; quote the words to replace, or use `append`")
    with saving.changing(view):
        loaded = saving.expecting(view, path, expect)
        old = loaded.document
        at = _only_place(view, loaded, old_text)
        text = old.text[:at] + new_text + old.text[at + len(old_text) :]
        in_body = at >= len(old.text) - len(old.body)
        if in_body:
            saving.unsealed(view, loaded)
        needs_header = in_body and not old.header.body  # or the new text could pose as one
        draft = _draft(view, path, compose({}, text) if needs_header else text, old)
        if any(not _same(name, draft, old) for name in _NOT_BY_EDIT):
            advice = "an edit cannot change who wrote a note, its source or its state; use `confirm` or `write`"
            raise InvalidInput(f"{view.shown(path)}: {advice}")
        text, has_new_text = restamped(old, draft, stamp, items_too=keeps_unstamped_text(old, draft))
        if has_new_text:
            # Confirming the new words must not confirm unchecked ones beside them.
            state = stamp.confirmed and (old.fields.confirmed or not keeps_unstamped_text(old, draft))
            header = saving.provenance(view, stamp._replace(confirmed=state))
            del header["owner"]
            if stamp.source == UNKNOWN_SOURCE and old.fields.source:
                del header["source"]
            text = set_fields(text, header)
        elif needs_header and not Document(text.removeprefix(compose({}, "")).encode()).header.body:
            text = text.removeprefix(compose({}, ""))
        return _store(view, "edit", path, text, draft, loaded, stamp.source)


def _only_place(view: View, loaded: Loaded, text: str) -> int:
    """The offset of the text in the note. The header is searched only if the body does not have it."""
    document = loaded.document
    start = len(document.text) - len(document.body) if text in document.body else 0
    count = document.text.count(text, start)
    if not count:
        raise NotFound(f"{view.shown(loaded.path)} does not hold the old text; read the note and quote it exactly")
    if count > 1:
        raise InvalidInput(
            f"{view.shown(loaded.path)} holds the old text {count} times; quote more, so that it is there once"
        )
    return document.text.index(text, start)


def statement_at(view: View, loaded: Loaded, line: int) -> Block:
    """Return the statement or table row on a line. Raises NotFound if none is, and InvalidInput for a sealed note."""
    if not isinstance(line, int) or not (block := saving.unsealed(view, loaded).statement_at(line)):
        raise NotFound(
            f"{view.shown(loaded.path)}:{line}: no statement is on that line; take the line from a search hit"
        )
    return block


def confirm(view: View, path: str, stamp: Stamp, line: int | None, expect: str | None) -> Note:
    """Mark a whole note as confirmed, or only the statement on `line`.

    The statement keeps its own source and date; history says who confirmed it, and on what ground.
    """
    with saving.changing(view):
        loaded = saving.expecting(view, path, expect)
        old = loaded.document
        chosen = old.statements if line is None else [statement_at(view, loaded, line)]
        by_header = line is None or chosen == [block for block in old.statements if not block.stamps]
        replacements: dict[Block, str | None] = {}
        for block in chosen:
            if not old.stamp(block, loaded.file_time).confirmed and (block.stamps or not by_header):
                if block.kind not in ("item", "paragraph"):
                    raise InvalidInput(
                        f"{view.shown(path)}:{line}: a table or code takes no stamp; confirm the whole note"
                    )
                *earlier, last = block.stamps or (old.stamp(None, loaded.file_time),)
                replacements[block] = with_stamps(old, block, [*earlier, last._replace(confirmed=True)])
        text = replace_blocks(old.text, replacements)
        if by_header and not old.fields.confirmed:
            text = set_fields(text, {"confirmed": True})
        return _store(view, "confirm", path, text, old, loaded, stamp.source)


def pin(view: View, path: str, pinned: bool, expect: str | None) -> Note:
    """Set or remove the `pinned` field, with which a note leads every context."""
    with saving.changing(view):
        loaded = saving.expecting(view, path, expect)
        old = loaded.document
        text = old.text if old.fields.pinned == pinned else set_fields(old.text, {"pinned": True if pinned else None})
        return _store(view, "pin", path, text, old, loaded, UNKNOWN_SOURCE)
