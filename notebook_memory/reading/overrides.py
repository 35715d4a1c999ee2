"""Within a project, its own value for a key takes the place of the one that holds everywhere."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from notebook_memory.notes.fields import folded, same_key
from notebook_memory.notes.statements import wording
from notebook_memory.notes.values import appended_to_value, value_of
from notebook_memory.reading.filters import Filters
from notebook_memory.reading.lookup import standing
from notebook_memory.reading.projects import is_own
from notebook_memory.reading.successors import Stated, chain_in_project, has_ended, statements_in
from notebook_memory.reading.view import View
from notebook_memory.results import Hit, Note


class Override(NamedTuple):
    """What a project has in place of another value of a key."""

    view: View
    stated: Stated
    hides_it: bool  # a guess does not hide what a person has confirmed
    is_rival: bool = False  # both are the project's own, in two notebooks, and this one is only the newer


def override_of(views: Sequence[View], view: View, value: Stated, filters: Filters) -> Override | None:
    """None unless the statement is a key's value, and the project has one that goes before it. It scans no folder."""
    document = value.loaded.document
    fields = document.fields
    if not view.project or not fields.key or value.block in appended_to_value(document):
        return None
    is_general = not is_own(view, fields)
    for other in (one for one in views if is_general or one is not view):
        for stated in _holding_values(other, fields.key, fields.applies_to, filters):
            if is_general and (other is not view or stated.place != value.place):
                return Override(other, stated, hides_it=stated.stamp.confirmed or not value.stamp.confirmed)
            is_newer = stated.stamp.at > value.stamp.at
            if not is_general and is_newer and wording(stated.block.text) != wording(value.block.text):
                return Override(other, stated, hides_it=False, is_rival=True)
    return None


def labelled_by(override: Override | None, hit: Hit) -> Hit:
    """The hit of a value, which is likely outdated if it has a rival."""
    if override is None or not override.is_rival or hit.outdated:
        return hit
    return replace(hit, outdated="likely", replaced_by=override.view.shown(override.stated.loaded.path))


def rival_notices(views: Sequence[View], view: View, note: Note) -> list[str]:
    """What to tell of a project's value, where another of the caller's notebooks has a different one for it."""
    if not note.key or not view.project or not (note.project or view.is_projects_own):
        return []
    notices = []
    for other in (one for one in views if one.notebook.root != view.notebook.root):
        other.snapshot()  # a teammate's value may just have been pulled
        for stated in _holding_values(other, note.key, note.applies_to, Filters()):
            if wording(value_of(stated.loaded.document)) != wording(note.body):
                notebook = other.notebook.prefix.rstrip("/")
                mend = f'remember the right one with notebook "{notebook}"' if notebook else "delete the outdated one"
                notices.append(
                    f'{other.shown(stated.loaded.path)} has another value for "{note.key}" in this project; {mend}'
                )
    return notices


def _holding_values(view: View, key: str, applies_to: str | None, filters: Filters) -> Iterator[Stated]:
    """The project's values in one notebook, or what has replaced them."""
    for value in _own_values(view, key, applies_to):
        holding = (one for one in (value, *chain_in_project(view, value)) if not has_ended(view, one, filters))
        stated = next(holding, None)
        if stated and filters.had_happened(stated.began) and not view.expired(stated.loaded):
            yield stated


def _own_values(view: View, key: str, applies_to: str | None) -> list[Stated]:
    paths = view.healing(lambda: view.stored_snapshot().having("key", same_key(key)))
    values = []
    for loaded in sorted(view.readable(paths), key=standing, reverse=True):
        fields = loaded.document.fields
        if is_own(view, fields) and fields.has_key(key) and folded(fields.applies_to or "") == folded(applies_to or ""):
            values += statements_in(loaded)[:1]
    return values
