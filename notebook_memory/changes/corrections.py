"""Remember a fact under a key that has a value already."""

from notebook_memory.changes import saving
from notebook_memory.changes.deciding import Decision, Value, decide_for_key
from notebook_memory.changes.intents import (
    Held,
    Intent,
    differing,
    echo_notices,
    predating_notice,
    without_guessed_expiry,
)
from notebook_memory.changes.proposals import clear_proposals, demote, propose
from notebook_memory.changes.sealing import replace_with_sealed
from notebook_memory.changes.targets import name_of, supersede_call
from notebook_memory.changes.typed_lines import before_new_value
from notebook_memory.notes import header
from notebook_memory.notes.dates import format_time
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import KEY_SCOPE
from notebook_memory.notes.header import set_fields
from notebook_memory.notes.statements import same_fact
from notebook_memory.notes.values import (
    appended_to_value,
    stamp_of_value,
    value_blocks,
    value_replaced_by,
    value_statement,
    with_value,
    without_value,
)
from notebook_memory.reading.successors import current, has_confirmed_successor, statements_in
from notebook_memory.reading.view import Loaded, View, parse
from notebook_memory.store.swaps import Change


def correct(view: View, holders: list[Loaded], intent: Intent) -> Held:
    """Act on a claim for the slot of these notes, under `saving.changing`. The first takes it, and the others go."""
    holder, *others = holders
    old = holder.document
    intent = _as_spelt_by(holder, intent)
    replaced_by = value_replaced_by(old)
    if replaced_by and intent.predates(replaced_by):
        view.tell(predating_notice(view.shown(holder.path), replaced_by))
        return Held(holder, "unchanged", _places_of_value(old) if _holds_same_value(holder, intent) else ())
    value = Value(
        stamp=stamp_of_value(old, holder.fallback_time),
        is_same=_holds_same_value(holder, intent),
        is_protected=any(_is_protected(view, one) for one in holders),
        has_expired=view.expired(holder) or replaced_by is not None,
    )
    decision = decide_for_key(value, intent.claim_on(old))
    if decision is Decision.PROPOSE:
        propose(view, holder, body=intent.body(view), plain=intent.text, fields=intent.header(view))
        return Held(holder, "pending")
    if decision is Decision.ECHO:
        view.tell(*echo_notices(view, holder, intent))
        return Held(holder, "unchanged", _places_of_value(old))
    if decision is Decision.OUTDATED:
        newer = f"{view.shown(holder.path)} has a newer value, from {format_time(value.stamp.at)}"
        view.tell(f"{newer}, so this one was not stored; to replace it all the same, leave out updated")
        return Held(holder, "unchanged")
    duplicates = [other for other in others if not value_replaced_by(other.document)]
    return _take_value(view, holder, duplicates, intent, decision)


def _take_value(view: View, holder: Loaded, duplicates: list[Loaded], intent: Intent, decision: Decision) -> Held:
    old = holder.document
    text = _corrected_text(view, holder, intent, decision)
    if text == old.text and not duplicates:
        return Held(holder, "unchanged", _places_of_value(old))
    data = old.revised(text)
    change = saving.screen(view, holder.path, data, old, plain=intent.text)
    places = _places_of_value(parse(data))
    if intent.sealed and not old.fields.sealed:
        for duplicate in duplicates:
            view.tell(f"{view.shown(duplicate.path)} has this key too; seal or forget it")
        sealed = replace_with_sealed(view, change)
        return Held(view.load(sealed.path.removeprefix(view.notebook.prefix)), "updated", places)
    changes = [change, *map(_retired, duplicates), *clear_proposals(view, old, intent.text)]
    if decision is Decision.DISPLACE:
        changes.append(demote(view, holder, successor=change))
    return Held.after(view, changes, places)


def _places_of_value(document: Document) -> range:
    """A sealed value has no statements, and its title stands for it."""
    return range(max(len(value_blocks(document)), 1))


def _is_protected(view: View, holder: Loaded) -> bool:
    """A value that was replaced is none, but a guess must not undo what a person said has replaced it."""
    if not holder.document.has_confirmed or view.expired(holder):
        return False
    return not value_replaced_by(holder.document) or has_confirmed_successor(view, statements_in(holder)[0])


def rival_notice(view: View, holder: Loaded) -> str | None:
    """Return what to tell a caller who has given a new value to a key whose old one was replaced."""
    rival = current(view, statements_in(holder)[0]) if value_replaced_by(holder.document) else None
    if rival is None or rival.loaded.path == holder.path:
        return None
    call = supersede_call(name_of(view, rival), view.shown(holder.path))
    return (
        f"{name_of(view, rival)} had replaced this key's old value, and still holds; if it no longer does, call {call}"
    )


def _as_spelt_by(holder: Loaded, intent: Intent) -> Intent:
    """The key and its scope keep the note's spelling, and a sealed value stays sealed."""
    held = holder.document.fields
    fields = intent.fields | {"key": held.key}
    fields |= {name: held.value_of(name) for name in KEY_SCOPE if name in fields}
    if held.sealed:
        fields.setdefault("sealed", True)
    return intent._replace(fields=fields)


def _holds_same_value(holder: Loaded, intent: Intent) -> bool:
    """Sealed text cannot be compared, and a note with conflict markers has two values."""
    document = holder.document
    if intent.sealed or document.fields.sealed or document.sides:
        return False
    return same_fact(value_statement(holder.path, document), intent.statement())


def _corrected_text(view: View, holder: Loaded, intent: Intent, decision: Decision) -> str:
    old = holder.document
    if decision is Decision.SETTINGS:
        return set_fields(old.text, differing(old, intent.fields))

    lapsed: dict[str, header.Value] = {"expires": None}  # it belonged to the old value
    if intent.stamp.confirmed and not old.has_confirmed:
        lapsed = without_guessed_expiry(view, holder)
    if decision is not Decision.RESTATE and old.fields.verify and "verify" not in intent.fields:
        view.tell(f"{view.shown(holder.path)} keeps its verify; check that it holds")
    stamp = intent.stamp
    if decision is Decision.RESTATE:  # the value has held at both times
        stamp = stamp._replace(at=max(stamp.at, stamp_of_value(old, holder.fallback_time).at))
    stated = saving.provenance(view, stamp)
    del stated["owner"]
    return with_value(before_new_value(view, holder, intent.text), stated | lapsed | intent.fields, intent.body(view))


def _retired(duplicate: Loaded) -> Change:
    """A second holder of the key goes, but for what was appended to it."""
    document = duplicate.document
    rest = document.revised(without_value(document)) if appended_to_value(document) else None
    return Change(duplicate.path, document.version, rest)
