"""What a forget makes of each form of a statement. The forms that it names go, and the rest follows from lineage.

For a forgotten source the rules are these:

- What it alone has said goes, and so do later rewordings of that.
- Where another source has said the same, only its stamp goes.
- Where it edited what another had said, only the edit is taken back.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from notebook_memory.index.words import STOP_WORDS
from notebook_memory.notes.alignment import shared_words
from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.diffs import without_change
from notebook_memory.notes.names import name_words
from notebook_memory.notes.stamps import Stamp
from notebook_memory.reading.filters import is_from
from notebook_memory.reading.lineage import Form, Lineage, Parent
from notebook_memory.store.commits import SEEN

_REWORDING_SHARE = 0.5  # of their words, for a statement that a `write` put in another's place to be a rewording of it


class Remains(NamedTuple):
    """What stays of a form."""

    text: str
    stamps: tuple[Stamp, ...]
    by_header: bool  # whether a header gave those stamps, so that they stood nowhere in the text


def untouched(form: Form) -> Remains:
    """Return the form as it is."""
    return Remains(form.piece.text, form.stamps, by_header=not form.piece.stamps)


class Fates:
    """Name forms with `doom`, or set `source`. Then `follow` each lineage, and ask `of` for any form in it.

    Attributes:
        source: The source that is being forgotten, if one is.
        changed: What stays of each form that does not stay as it is. None stands for nothing.
    """

    def __init__(self, source: str | None = None) -> None:
        self.source = source
        self.changed: dict[Form, Remains | None] = {}

    def is_from_source(self, source: str | None) -> bool:
        """Tell whether this is the source that is being forgotten. `chat/42` covers `chat/42#3`."""
        return bool(self.source and source and is_from(source, self.source))

    def doom(self, forms: Iterable[Form]) -> None:
        """Have these forms go."""
        self.changed |= dict.fromkeys(forms)

    def of(self, form: Form) -> Remains | None:
        """Return what stays of a form, or None if nothing does."""
        return self.changed[form] if form in self.changed else untouched(form)

    @property
    def gone(self) -> list[Form]:
        """The forms of which nothing stays."""
        return [form for form, left in self.changed.items() if left is None]

    @property
    def lost_wordings(self) -> set[str]:
        """The texts of the forms that go, or whose edit is taken back."""
        return {form.piece.text for form, left in self.changed.items() if not left or left.text != form.piece.text}

    def follow(self, lineage: Lineage) -> None:
        """Decide for every form of a family, each after those that it follows from."""
        for form in lineage.forms:
            if form not in self.changed and (remains := self._decide(form)) != untouched(form):
                self.changed[form] = remains

    def _decide(self, form: Form) -> Remains | None:
        stamps = self._stamps_left(form)
        carried = [parent for parent in form.parents if parent.how == "same"]
        if carried:
            return self._of_same_text(form, carried, stamps)
        if form.parents and form.parents[0].how != "replaced":
            return self._of_changed_text(form, form.parents[0], stamps)
        return untouched(form)._replace(stamps=stamps) if stamps else None

    def _stamps_left(self, form: Form) -> tuple[Stamp, ...]:
        """Its stamps, less the forgotten source's and those that only a lost statement brought along."""
        brought = _occasions(
            stamp for parent in form.parents if parent.how != "replaced" for stamp in parent.form.stamps
        )
        left = (self.of(parent.form) for parent in form.parents)
        lost = brought - _occasions(stamp for remains in left if remains for stamp in remains.stamps)
        return tuple(one for one in form.stamps if not self.is_from_source(one.source) and _occasion(one) not in lost)

    def _of_same_text(self, form: Form, parents: list[Parent], stamps: tuple[Stamp, ...]) -> Remains | None:
        """For a form that was moved, merged, confirmed or repeated."""
        own = untouched(form)
        known = _occasions(stamp for parent in parents for stamp in parent.form.stamps)
        # A table has one stamp for all of its rows, so a new one does not mean that a row was said again.
        is_said_again = form.piece.kind not in ("table", "row") and bool(_occasions(stamps) - known)
        if self.source and is_said_again:
            return own._replace(stamps=stamps)
        is_relabelled_by_hand = form.entry.verb == SEEN and own.by_header and self.is_from_source(own.stamps[0].source)
        alive = [(parent, remains) for parent in parents if (remains := self.of(parent.form))]
        if not alive or (is_relabelled_by_hand and not _occasions(own.stamps) <= known):
            return None

        text = self._text_left(form, parents)
        if stamps:
            return own._replace(text=text, stamps=stamps)
        parent, remains = alive[0]
        by_header = own.by_header or (remains.by_header and parent.handover is None)
        return Remains(text, remains.stamps, by_header)

    def _text_left(self, form: Form, parents: list[Parent]) -> str:
        """A merge folds equal statements into one, and joins the blocks that belong together."""
        text = form.piece.text
        equals = [parent.form for parent in parents if fingerprint(parent.form.piece.text) == fingerprint(text)]
        alive = [(one, remains) for one in equals if (remains := self.of(one))]
        if any(remains.text == one.piece.text for one, remains in alive):
            return text
        if alive:
            return alive[0][1].text
        for parent in parents:
            remains = self.of(parent.form)
            text = text.replace(parent.form.piece.text, remains.text if remains else "", 1)
        return text.strip()

    def _of_changed_text(self, form: Form, parent: Parent, stamps: tuple[Stamp, ...]) -> Remains | None:
        """For a form that was edited, by a tool or by hand."""
        own = untouched(form)
        was = parent.form.piece.text
        before = self.of(parent.form)
        if before is None:
            is_own_statement = self.source and stamps and not _is_rewording(form, parent)
            return own._replace(stamps=stamps) if is_own_statement else None

        has_new_stamp = not _occasions(own.stamps) <= _occasions(parent.form.stamps)
        is_edit_of_source = not stamps and (has_new_stamp or form.entry.verb not in (SEEN, "move"))
        if is_edit_of_source:
            is_own_statement = parent.how == "rewritten" and not _is_rewording(form, parent)
            return None if is_own_statement else before
        text = without_change(own.text, changed=was, original=before.text)
        return own._replace(text=text, stamps=stamps) if stamps else before._replace(text=text)


def content_words(text: str) -> set[str]:
    """Return the words by which a text could be recognised, in the form that file names have."""
    return set(name_words(text)) - STOP_WORDS


def _is_rewording(form: Form, parent: Parent) -> bool:
    """Lineage says that one took the other's place. This tells whether any of it came along."""
    new, old = form.piece.text, parent.form.piece.text
    if parent.how == "rewritten":
        return shared_words(new, old) >= _REWORDING_SHARE
    return form.entry.verb in ("edit", "move") or bool(content_words(new) & content_words(old))


def _occasion(stamp: Stamp) -> tuple[str, datetime]:
    """What stays the same in a stamp when it is written out, or confirmed."""
    return stamp.source, stamp.at.replace(microsecond=0)


def _occasions(stamps: Iterable[Stamp]) -> set[tuple[str, datetime]]:
    return set(map(_occasion, stamps))
