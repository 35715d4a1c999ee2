"""Remember a fact: as a key's value (`corrections.py`), as a repeat of what is known (`repeats.py`), or as a new note.

Each of the first two gathers what is held, has `deciding.py` name the outcome, and carries that out.
"""

from notebook_memory.changes import saving
from notebook_memory.changes.corrections import correct
from notebook_memory.changes.intents import Intent
from notebook_memory.changes.repeats import notes_stating, repeat
from notebook_memory.notes.fields import Slot, slot_of
from notebook_memory.notes.header import Value, compose
from notebook_memory.notes.stamps import Stamp
from notebook_memory.reading.lookup import holders
from notebook_memory.reading.view import Loaded, View
from notebook_memory.results import Note


def remember(view: View, text: str, stamp: Stamp, fields: dict[str, Value]) -> Note:
    """Store one fact, and return the note that holds it. The arguments have passed the checks in `arguments.py`."""
    intent = Intent.of(view, text, stamp, fields)
    if not intent.sealed:
        saving.refuse_secrets(text, "the text")
    slot = intent.statement().slot
    with saving.changing(view):
        if slot:
            with_key = holders(view, slot.key)
            in_slot = [holder for holder in with_key if slot_of(holder.document.fields) == slot]
            if in_slot:
                return correct(view, in_slot, intent)
            _tell_of_other_scopes(view, slot, with_key)
        if intent.sealed:
            for plain in notes_stating(view, text):
                view.tell(f"{view.shown(plain.path)} says this unsealed; seal or forget it")
        elif known := repeat(view, intent):
            return known
        return _create(view, intent)


def _tell_of_other_scopes(view: View, slot: Slot, with_key: list[Loaded]) -> None:
    """A caller who gives no scope may have meant to correct one of these."""
    if any(slot.scope):
        return
    for holder in with_key:
        scope = holder.document.fields.applies_to
        view.tell(f'{view.shown(holder.path)} keeps its value for "{scope}"; to correct it, give that as applies_to')


def _create(view: View, intent: Intent) -> Note:
    data = compose(intent.header(view), intent.body(view)).encode()
    path = saving.free_path(view, _words_for_name(intent))
    change = saving.screen(view, path, data, plain=intent.text)
    saving.save(view, "remember", [change], intent.stamp.source)
    return saving.written(view, change)


def _words_for_name(intent: Intent) -> str:
    title = intent.fields.get("title")
    if not intent.sealed:
        return str(intent.fields.get("key") or title or intent.text)  # a key's value will change; its name stays
    if title:
        return str(title)
    tags = intent.fields.get("tags")
    return " ".join(tags) if isinstance(tags, tuple) else "sealed"
