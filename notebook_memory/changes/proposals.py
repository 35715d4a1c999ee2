"""Proposals: unconfirmed values for a key, which wait in review beside the confirmed one.

A proposal is a note in the review folder. Its `replaces` field has the "path@version" of the value that it contradicts.
"""

import os

from notebook_memory.changes import saving
from notebook_memory.changes.typed_lines import before_new_value
from notebook_memory.errors import Conflict
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import RULES, names_where, slot_of
from notebook_memory.notes.header import Value, Verbatim, compose, set_fields, with_body
from notebook_memory.notes.secrets import unmask
from notebook_memory.notes.statements import exact_wording
from notebook_memory.notes.values import value_of, with_value
from notebook_memory.reading.lookup import holders_of
from notebook_memory.reading.view import REVIEW, Loaded, View, review_id
from notebook_memory.store.swaps import Change

MAX_PROPOSALS = 20  # for one key
_ID_BYTES = 4
_GO_WITH_OLD_VALUE = names_where(lambda rule: rule.on_accept == "replaced")


def propose(view: View, holder: Loaded, body: str, plain: str, fields: dict[str, Value]) -> None:
    """Put a value into review, unless it waits there already, under `saving.changing`.

    Args:
        view: The notebook.
        holder: The note with the key's present value.
        body: The proposed value as it is stored, which may be encrypted.
        plain: That value as plain text.
        fields: The proposal's header.

    Raises:
        Conflict: `MAX_PROPOSALS` other values wait for this key.
    """
    waiting = view.proposals(slot_of(holder.document.fields))
    if same := _with_value(waiting, plain):
        path = same[0].path
    elif len(waiting) >= MAX_PROPOSALS:
        raise Conflict(f"{view.shown(holder.path)}: {MAX_PROPOSALS} corrections wait already; settle them in `review`")
    else:
        path = _new_path()
        data = compose(fields | {"replaces": f"{holder.path}@{holder.document.version}"}, body).encode()
        saving.save(view, "propose", [saving.screen(view, path, data, plain=plain)], str(fields["source"]))
    view.reload_pending()
    shown = view.shown(holder.path)
    view.tell(f"{shown} is confirmed, so the new value waits in review as {review_id(path)} until a person accepts it")


def _new_path() -> str:
    return f"{REVIEW}{os.urandom(_ID_BYTES).hex()}.md"


def demote(view: View, guess: Loaded, *, successor: Change) -> Change:
    """Return the change that puts a key's unconfirmed value into review, since `successor` takes its place."""
    old = guess.document
    body = old.body if old.fields.sealed else value_of(old) + "\n"
    text = with_body(set_fields(old.text, {"replaces": f"{successor.path}@{successor.after}"}), body)
    path = _new_path()
    view.tell(f"the newer, unconfirmed value of {view.shown(guess.path)} waits in review as {review_id(path)}")
    return Change(path, None, old.revised(text))


def clear_proposals(view: View, holder: Document, value: str) -> list[Change]:
    """Return the removals of the proposals that are settled once the holder's key has this value."""
    settled = _with_value(view.proposals(slot_of(holder.fields)), value)
    return [Change(proposal.path, proposal.document.version, None) for proposal in settled]


def _with_value(proposals: list[Loaded], value: str) -> list[Loaded]:
    return [proposal for proposal in proposals if exact_wording(proposal.document.body) == exact_wording(value)]


def accepting(view: View, proposal: Document, expect: str | None) -> Change:
    """Return the change that makes a proposal its key's confirmed value. If no note holds the key, it makes one.

    Raises Conflict if the holder has changed since the proposal was made, unless `expect` is its present version.
    """
    slot = view.slot_proposed(proposal)
    current = holders_of(view, slot) if slot else []
    if not current:
        text = set_fields(proposal.text, {"confirmed": True, "replaces": None})
        path = saving.free_path(view, proposal.fields.key or "")
        return saving.screen(view, path, proposal.revised(text), taken_from=proposal)

    holder = current[0]
    old = holder.document
    if is_overtaken(proposal, old, expect):
        raise Conflict(
            f"{view.shown(holder.path)} has changed since this was proposed; "
            f"to replace it all the same, accept with expect={old.version}"
        )
    text = accepted_text(proposal, before_new_value(view, holder, proposal.body))
    return saving.screen(view, holder.path, old.revised(text), old, taken_from=proposal)


def is_overtaken(proposal: Document, holder: Document, expect: str | None = None) -> bool:
    """Whether the key's note has changed since the value was proposed, or since the version `expect`."""
    return not (expect or proposal.fields.replaces or "").endswith(holder.version)


def accepted_text(proposal: Document, holder: Document) -> str:
    """Return the key's note as it is once the proposal is accepted."""
    # Left in place, the label of a masked secret would be read as that of the holder's own.
    return with_value(holder, _accepted_fields(proposal), unmask(proposal.body, proposal.raw))


def _accepted_fields(proposal: Document) -> dict[str, Value]:
    """What accepting a proposal changes in its note's header, by the table of fields. Own fields are taken too."""
    header: dict[str, Value] = dict.fromkeys(_GO_WITH_OLD_VALUE)
    for field in proposal.header.fields:
        if field.name not in RULES:
            header[field.name] = Verbatim("\n".join(proposal.lines[field.start : field.end]))
        elif RULES[field.name].on_accept != "kept":
            header[field.name] = proposal.fields.value_of(field.name)
    return header | {"confirmed": True}
