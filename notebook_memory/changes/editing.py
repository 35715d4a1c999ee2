"""Change a note's text: write, append, edit and confirm. New words take the call's stamp, and others keep theirs."""

from notebook_memory.changes import saving
from notebook_memory.changes.repeats import with_one_more_stamp
from notebook_memory.changes.retyping import with_true_successors
from notebook_memory.errors import Conflict, InvalidInput, NotFound
from notebook_memory.notes.appending import additions_for, render_additions
from notebook_memory.notes.blocks import Block, replace_blocks
from notebook_memory.notes.dates import format_time
from notebook_memory.notes.document import Document, check_size
from notebook_memory.notes.encoding import clean_text
from notebook_memory.notes.fields import KEY_SCOPE, PROJECT, UNKNOWN_SOURCE, names_where, slot_of
from notebook_memory.notes.header import Value, compose, read_header, set_fields, with_body
from notebook_memory.notes.names import generated_words
from notebook_memory.notes.restamp import with_confirmation
from notebook_memory.notes.revising import Comparison, compare
from notebook_memory.notes.sealing import ARMOUR
from notebook_memory.notes.secrets import unmask
from notebook_memory.notes.stamps import Stamp, in_force
from notebook_memory.notes.statements import has_wording, same_fact, statements_of
from notebook_memory.reading.lookup import holders_of
from notebook_memory.reading.view import Loaded, View
from notebook_memory.results import Note

_VOUCHING = ("source", "confirmed", "updated", "author")  # the header's stamp, and who wrote under it
_NOT_BY_EDIT = names_where(lambda rule: not rule.editable)


def checked_draft(view: View, path: str, text: str, old: Document | None) -> Document:
    """The caller's text as a document, refused if it brings a secret or breaks the header."""
    with saving.naming(view, path):
        check_size(len(text))
        draft = Document((unmask(text, old.raw) if old else text).encode())
    saving.refuse_new_secrets(view.shown(path), draft, old)
    known = {message for _, message in old.problems} if old else set()
    for line, message in draft.problems:
        if message not in known:
            raise InvalidInput(f"{view.shown(path)}:{line}: {message}")
    if draft.fields.sealed and not draft.body.strip().startswith(ARMOUR):
        raise InvalidInput(f'{view.shown(path)}: "sealed: true" does not encrypt; use `seal`, or remember with sealed')
    _check_slot_free(view, draft, old)
    return draft


def _check_slot_free(view: View, draft: Document, old: Document | None) -> None:
    slot = slot_of(draft.fields)
    if slot is None or (old and slot == slot_of(old.fields)):
        return
    others = holders_of(view, slot)
    if others:
        key = draft.fields.key
        raise Conflict(f'{view.shown(others[0].path)} has the key "{key}" already; use `remember` with that key')


def _store(view: View, verb: str, path: str, text: str, *, draft: Document, old: Loaded | None, source: str) -> Note:
    """Screen and save the text, with the secrets that are masked in `draft` put back. Equal bytes are not saved."""
    text = unmask(text, draft.raw)
    data = old.document.revised(text) if old else text.encode()
    if old and data == old.document.data:
        return saving.result(view, old, "unchanged")
    change = saving.screen(view, path, data, old.document if old else None, named=True)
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
    with saving.changing_note(view, path):
        if expect is None and view.notebook.bytes_at(path) is not None:
            raise Conflict(f"{view.shown(path)} exists; read it, then pass its version as expect to replace it")
        loaded = saving.expecting(view, path, expect) if expect is not None else None
        old = loaded.document if loaded else None
        if loaded and ARMOUR not in text:
            saving.unsealed(view, loaded)
        if body_only:
            text = with_body(old.text, text) if old and old.header.body else compose({}, text)
        draft = checked_draft(view, path, _in_its_project(view, path, text, old), old)
        comparison = compare(old, draft, loaded.fallback_time if loaded else view.now)
        text = _written(view, comparison, old, stamp, confirmed=confirmed)
        text = with_true_successors(view, path, text, comparison, old=loaded, confirmed=bool(confirmed))
        return _store(view, "write", path, text, draft=draft, old=loaded, source=stamp.source)


def _in_its_project(view: View, path: str, text: str, old: Document | None) -> str:
    """A new note is of the call's project, unless it has a `project` line. An empty one means every project."""
    field = saving.default_project(view)
    if old or not field:
        return text
    with saving.naming(view, path):
        check_size(len(text))
        names_one = any(one.name == PROJECT for one in read_header(text.split("\n")).fields)
        return text if names_one else set_fields(text, field)


def _written(view: View, comparison: Comparison, old: Document | None, stamp: Stamp, *, confirmed: bool | None) -> str:
    """The caller's draft, with a header and stamps that say truly who wrote what, and whether it is checked."""
    draft = comparison.draft
    # A header that was only copied from the old version cannot vouch for new text.
    is_newly_vouched_for = draft.fields.confirmed and not (old and old.fields.confirmed)
    stamp = stamp._replace(confirmed=is_newly_vouched_for if confirmed is None else confirmed)
    if old is None or _write_takes_header(comparison, old, stamp):
        text = comparison.stamped(stamp, header_takes_over=True)
        header = _header_for_new_text(view, draft, old, stamp)
    else:
        text = comparison.stamped(stamp, header_takes_over=False)
        # Where there is new text, a confirmation is about that alone.
        header = _header_for_old_text(
            view, draft, old, confirmed=None if confirmed and comparison.changed else confirmed
        )
    if old and old.fields.owners and "owner" in header:  # or leaving that line out would open a note to other readers
        header["owner"] = old.fields.owners[0]
    if old and old.fields.key and not draft.header.body:  # text with no header at all did not mean to drop it
        header |= {name: old.fields.value_of(name) for name in ("key", *KEY_SCOPE)}
    if old and old.fields.project and not draft.header.body:
        header[PROJECT] = old.fields.project
    return set_fields(text, header)


def _write_takes_header(comparison: Comparison, old: Document, stamp: Stamp) -> bool:
    """Whether the header can speak for the new text without misstating the source or state of what stays."""
    draft = comparison.draft
    if draft.statements and not old.statements and old.own_values and not (old.fields.sealed or old.fields.key):
        return False  # its properties are what it has said so far
    if not draft.statements or not old.statements:  # sealed, or nothing but headings and fields
        return draft.body != old.body
    if not comparison.has_new_unstamped_text:
        return False
    names_another_source = draft.fields.source not in (None, old.fields.source)
    is_from_same_hand = (stamp.source, stamp.confirmed) == (old.fields.source, old.fields.confirmed)
    return bool(old.fields.key) or not comparison.header_has_dependants or names_another_source or is_from_same_hand


def _header_for_new_text(view: View, draft: Document, old: Document | None, stamp: Stamp) -> dict[str, Value]:
    """The call's stamp fills in what the draft leaves out, and replaces what it has only copied."""
    stated = saving.provenance(view, stamp)
    given = _given(draft)
    header = {name: value for name, value in stated.items() if name not in given or name == "author"}
    if old:
        header |= {name: stated[name] for name in ("source", "updated") if _same(name, draft, old)}
    if draft.fields.confirmed != stamp.confirmed:
        header["confirmed"] = stamp.confirmed
    return header


def _header_for_old_text(view: View, draft: Document, old: Document, *, confirmed: bool | None) -> dict[str, Value]:
    """The old header fills in what the draft leaves out, so that the text under it keeps its source and state."""
    given = _given(draft)
    signed = saving.authorship(view)
    header: dict[str, Value] = {}
    if "owner" not in given and (old.fields.owners or "author" in signed):
        header["owner"] = signed["owner"]
    header |= {name: old.fields.value_of(name) for name in _VOUCHING if name in _given(old) - given}
    if "author" in signed and draft.fields.author not in (None, old.fields.author):
        header["author"] = signed["author"]  # in a shared notebook nobody signs for another
    if confirmed is True and not draft.fields.confirmed:
        header["confirmed"] = True
    if confirmed is False and draft.fields.confirmed and not old.fields.confirmed:
        header["confirmed"] = False
    return header


def _given(document: Document) -> set[str]:
    return {field.name for field in document.header.fields if field.value}


def _same(name: str, one: Document, other: Document) -> bool:
    return bool(one.fields.value_of(name) == other.fields.value_of(name))


def append(view: View, path: str, text: str, stamp: Stamp, expect: str | None) -> Note:
    """Add a stamped statement, or each item of a list, to the end of a note, which is created if need be.

    A fact that the note's last part has from another source only gets one more stamp.
    Raises InvalidInput if the note is sealed or has expired.
    """
    saving.refuse_secrets(text, "the text")
    with saving.changing_note(view, path):
        if expect is None and view.notebook.bytes_at(path) is None:
            header = saving.provenance(view, stamp) | saving.default_project(view)
            lines = render_additions(additions_for(text, path, Document(b"")), stamp)
            change = saving.screen(view, path, compose(header, lines + "\n").encode(), named=True)
            saving.save(view, "append", [change], stamp.source)
            return saving.written(view, change)

        loaded = saving.expecting(view, path, expect)
        old = saving.unsealed(view, loaded)
        if view.expired(loaded):
            raise InvalidInput(f"{view.shown(path)} has expired, so the text would not be found; use another note")
        if old.fields.expires:
            view.tell(f"{view.shown(path)} expires at {format_time(old.fields.expires)}, and this text with it")
        additions = additions_for(text, path, old)
        new_text = old.appended(render_additions(additions, stamp))
        if len(additions) == 1 and (known := _repeated_from_new_source(loaded, additions[0].text, stamp)):
            if in_force(known.stamps).confirmed and not stamp.confirmed:
                view.tell(f"{view.shown(path)}:{known.line} says this, confirmed; for a new event, add its date")
                return saving.result(view, loaded, "unchanged")
            new_text = replace_blocks(old.text, {known: with_one_more_stamp(old, known, known.stamps, stamp)})
        return _store(view, "append", path, new_text, draft=old, old=loaded, source=stamp.source)


def _repeated_from_new_source(loaded: Loaded, text: str, stamp: Stamp) -> Block | None:
    """From the same source it is a new line, as in a log. So are the words of a statement that was replaced."""
    path, document, _ = loaded
    if not has_wording(document.blocks, text):  # which spares a long log the rest
        return None
    statements = statements_of(path, document)
    if not statements or statements[-1].block != document.blocks[-1]:
        return None
    new = statements[-1]._replace(text=text)  # it would stand in the same place as the last
    for statement in reversed(statements):
        block = statement.block
        if statement.subject != new.subject:
            break
        if block and block.stamps and not block.replaced_by and same_fact(statement, new):
            return block if all(one.source != stamp.source for one in block.stamps) else None
    return None


def edit(view: View, path: str, old_text: str, new_text: str, *, stamp: Stamp, expect: str | None) -> Note:
    """Replace the one place where a note has `old_text`. The statement that it is in takes `stamp`.

    Raises NotFound if the note lacks the text, and InvalidInput if it has it twice or the edit is not allowed.
    """
    old_text, new_text = clean_text(old_text, "the old text"), clean_text(new_text, "the new text")
    if not old_text:
        raise InvalidInput("the old text is empty; quote the words to replace, or use `append`")
    with saving.changing_note(view, path):
        loaded = saving.expecting(view, path, expect)
        old = loaded.document
        at = _only_place(view, loaded, old_text)
        text = old.text[:at] + new_text + old.text[at + len(old_text) :]
        if at >= len(old.text) - len(old.body):
            saving.unsealed(view, loaded)
            if not old.header.body and read_header(text.split("\n")).body:
                text = compose({}, text)  # or the new text would pose as a header
        draft = checked_draft(view, path, text, old)
        if any(not _same(name, draft, old) for name in _NOT_BY_EDIT):
            advice = "an edit cannot change who wrote a note, its source or its state; use `confirm` or `write`"
            raise InvalidInput(f"{view.shown(path)}: {advice}")
        comparison = compare(old, draft, loaded.fallback_time)
        text = _edited(view, loaded, comparison, stamp)
        text = with_true_successors(view, path, text, comparison, old=loaded, confirmed=stamp.confirmed)
        return _store(view, "edit", path, text, draft=draft, old=loaded, source=stamp.source)


def _edited(view: View, loaded: Loaded, comparison: Comparison, stamp: Stamp) -> str:
    """The header takes the edit only in a note that is one fact. In any other, the changed statement gets a stamp."""
    fields = loaded.document.fields
    is_alone = not comparison.header_has_dependants
    is_own_note = generated_words(loaded.path) is not None or not (fields.source or loaded.document.own_values)
    is_one_fact = bool(fields.key) or (is_alone and is_own_note and len(comparison.draft.statements) == 1)
    if not (is_one_fact and comparison.has_new_unstamped_text):
        text = comparison.stamped(stamp, header_takes_over=False)
        has_lost_its_last = is_alone and comparison.has_new_unstamped_text
        if has_lost_its_last and fields.confirmed and not stamp.confirmed:
            return set_fields(text, {"confirmed": False})  # or the note as a whole would still read as confirmed
        return text

    # Confirming the new words must not confirm unchecked ones beside them.
    header = saving.provenance(view, stamp._replace(confirmed=stamp.confirmed and (fields.confirmed or is_alone)))
    del header["owner"]
    if stamp.source == UNKNOWN_SOURCE and fields.source:
        del header["source"]
    return set_fields(comparison.stamped(stamp, header_takes_over=True), header)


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
    with saving.changing_note(view, path):
        loaded = saving.expecting(view, path, expect)
        old = loaded.document
        saving.refuse_conflict_markers(view, loaded)
        chosen = old.statements if line is None else [statement_at(view, loaded, line)]
        if chosen and chosen[0].kind == "row" and not old.stamp(chosen[0], loaded.fallback_time).confirmed:
            raise InvalidInput(f"{view.shown(path)}:{line}: a table's row takes no stamp; confirm the whole note")
        text = with_confirmation(old, chosen, loaded.fallback_time)
        return _store(view, "confirm", path, text, draft=old, old=loaded, source=stamp.source)


def pin(view: View, path: str, pinned: bool, expect: str | None) -> Note:
    """Set or remove the `pinned` field, with which a note leads every context."""
    with saving.changing_note(view, path):
        loaded = saving.expecting(view, path, expect)
        old = loaded.document
        text = old.text if old.fields.pinned == pinned else set_fields(old.text, {"pinned": True if pinned else None})
        return _store(view, "pin", path, text, draft=old, old=loaded, source=UNKNOWN_SOURCE)
