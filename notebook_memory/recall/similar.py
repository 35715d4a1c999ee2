"""What `remember` shows its caller: the earlier statements that the new one may replace."""

from collections.abc import Iterator

from notebook_memory.notes.blocks import fingerprint
from notebook_memory.ranking.change.judging import WORTH_ADDING, WORTH_SHOWING
from notebook_memory.reading.successors import Stated, current, statements_in
from notebook_memory.reading.verdicts import waiting_claims
from notebook_memory.reading.view import View
from notebook_memory.recall.files import Files
from notebook_memory.recall.guessing import Guess, Guesser
from notebook_memory.recall.query import Query
from notebook_memory.recall.search import searched
from notebook_memory.results import Note, Similar

MAX_SIMILAR = 3
_MAX_STATEMENTS = 5  # of a text with several, the first count


def replaced_by_it(view: View, text: str, note: Note) -> tuple[Similar, ...]:
    """Up to three statements that still hold, the likeliest first, for a text that was just stored in this note."""
    wanted = fingerprint(text)
    own = [
        stated
        for loaded in view.readable([note.path.removeprefix(view.notebook.prefix)])
        for stated in statements_in(loaded)
        if fingerprint(stated.block.text) == wanted or stated.block.text in text
    ]
    guesses = view.healing(lambda: list(_guesses(view, text, own[:_MAX_STATEMENTS])))
    own_places = {stated.place for stated in own}
    passed = own_places | {earlier.place for earlier, later in waiting_claims(view) if later.place in own_places}
    similar: list[Similar] = []
    for guess in sorted(guesses, key=lambda guess: -guess.chance):
        if guess.chance < (WORTH_ADDING if similar else WORTH_SHOWING):
            break
        holder = current(view, guess.stated)
        if holder and holder.place not in passed:
            passed.add(holder.place)
            similar.append(_as_similar(view, holder))
    return tuple(similar[:MAX_SIMILAR])


def _guesses(view: View, text: str, own: list[Stated]) -> Iterator[Guess]:
    guesser = Guesser(searched(view, Query(text, scan=False)), Files(), for_writer=True)
    for stated in own:
        if member := guesser.member_for(stated):
            yield from guesser.predecessors(member)


def _as_similar(view: View, stated: Stated) -> Similar:
    loaded, block = stated
    document = loaded.document
    version = document.version if len(document.statements) > 1 else None
    return Similar(
        view.shown(loaded.path),
        key=document.fields.key,
        text=document.shown_text(block, loaded.path),
        line=block.line,
        version=version,
    )
