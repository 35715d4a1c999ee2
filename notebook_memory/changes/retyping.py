"""What a note says was replaced, after `write` or `edit` has given it a caller's text.

A caller may type that in and take it out, as a person does in an editor. But what is unconfirmed can neither replace a
confirmed statement nor bring back one that a confirmed statement has replaced.
"""

from notebook_memory.changes import saving
from notebook_memory.changes.targets import name_of
from notebook_memory.notes.blocks import Block
from notebook_memory.notes.document import Document
from notebook_memory.notes.replaced import ReplacedBy
from notebook_memory.notes.replacing import successors_named, with_successors
from notebook_memory.notes.revising import Comparison
from notebook_memory.reading.successors import Stated, has_confirmed_successor, statements_in
from notebook_memory.reading.view import Loaded, View


def with_true_successors(
    view: View, path: str, text: str, comparison: Comparison, *, old: Loaded | None, confirmed: bool
) -> str:
    """Return `text`, which is the comparison's draft with its stamps, with each statement replaced as it may be."""
    draft = comparison.draft
    if draft.sides or not (successors_named(draft) or (old and successors_named(old.document))):
        return text
    stamped = Document(text.encode())
    typed_statements = statements_in(Loaded(path, draft, view.now))
    statements = statements_in(Loaded(path, stamped, view.now))
    if not statements or len(statements) != len(typed_statements):
        return text

    wanted: dict[Block, ReplacedBy | None] = {}
    new_and_replaced = []
    for place, (typed, stated) in enumerate(zip(typed_statements, statements, strict=True)):
        was = _former(comparison, old, typed.block)
        replaced_by = _as_typed(typed, was, old)
        is_kept = typed.block in comparison.kept or (was is not None and not draft.statements)
        if was and (is_kept or typed.tag == was.tag):  # other stamps do not make it another statement
            replaced_by = _allowed(view, was, replaced_by, confirmed=confirmed)
        if replaced_by and not is_kept:
            new_and_replaced.append(place)
        wanted[stated.block] = replaced_by
    with saving.naming(view, path):
        text = with_successors(stamped, wanted)
    if new_and_replaced:
        first = statements_in(Loaded(path, Document(text.encode()), view.now))[new_and_replaced[0]]
        view.tell(
            f"{name_of(view, first)} is marked as replaced, so search leaves the new text out; "
            'if it holds, remember it, or take out what says "replaced by"'
        )
    return text


def _former(comparison: Comparison, old: Loaded | None, block: Block) -> Stated | None:
    """What the statement was before. A note with no statements, such as a sealed one, goes on as a whole."""
    if old is None:
        return None
    if not old.document.statements and not comparison.draft.statements:
        return next(iter(statements_in(old)), None)
    was = comparison.former.get(block)
    return Stated(old, was) if was else None


def _as_typed(typed: Stated, was: Stated | None, old: Loaded | None) -> ReplacedBy | None:
    """A header that was only kept speaks neither for an added statement nor for one whose stamps were left out."""
    if typed.block.replaced_by or old is None:
        return typed.replaced_by
    is_header_kept = typed.loaded.document.header.replaced_by == old.document.header.replaced_by
    if is_header_kept and (was is None or was.block.stamps):
        return None
    return typed.replaced_by


def _allowed(view: View, was: Stated, typed: ReplacedBy | None, *, confirmed: bool) -> ReplacedBy | None:
    """For a statement whose words stay."""
    had = was.replaced_by
    if typed == had or confirmed:
        return typed
    name = name_of(view, was)
    if had and has_confirmed_successor(view, was):
        view.tell(f"{name} stays replaced, since its successor is confirmed; only a confirmed change can undo that")
        return had
    if typed and was.stamp.confirmed:
        view.tell(f"{name} is confirmed, so an unconfirmed change cannot mark it as replaced; use `supersede`")
        return had
    if typed is None:
        view.tell(f"{name} is no longer marked as replaced, so it holds again")
    return typed
