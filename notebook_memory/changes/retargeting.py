"""The text that notes need so that each link leads, after some moves, to where it led before."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from notebook_memory.notes.dating import may_date
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import KEY_SCOPE
from notebook_memory.notes.link_spans import LinkSpan, link_spans, spelled, with_targets
from notebook_memory.notes.links import Link, link_keys
from notebook_memory.notes.names import generated_words
from notebook_memory.reading.links import Graph, Located, keys_of
from notebook_memory.reading.view import View
from notebook_memory.store.paths import is_note_name

# Callers name facts by the exact text of these, as in `get` and `forget`.
_IDENTIFYING_FIELDS = ("owner", "source", "key", *KEY_SCOPE)
_EXTENSION = re.compile(r"\.(md|markdown|html)$", re.I)
_EXPLICITLY_RELATIVE = ("./", "../")


class Retargeted(NamedTuple):
    """A note's text with its links brought up to date."""

    text: str
    is_complete: bool  # false if a link that needs a change did not get one


class _Need(NamedTuple):
    """A link that must change, and its new target."""

    span: LinkSpan
    target: str | None  # None if none would do


class Retargeter:
    """Knows the links before and after the moves. It reads indexes, so make and use it inside `healing`."""

    def __init__(self, graph: Graph, moves: Mapping[Located, Located]) -> None:
        self._before = graph
        self._after = graph.after(moves)
        self._moves = moves
        self._keys = {key for note in (*moves, *moves.values()) for key in keys_of(note)}

    def linking(self) -> list[Located]:
        """The other notes that may need a change: those that link to an old name or to a new one."""
        return [source for source in self._before.sources(self._keys) if source not in self._moves]

    def retargeted(self, source: Located, document: Document) -> Retargeted:
        """Return the text for the note that is at `source` before the moves."""
        spans = link_spans(document)
        needs = [need for span in spans if (need := self._need(source, span))]
        if _is_transcript(source.path, document):
            return Retargeted(document.text, is_complete=not needs)
        identifying = set(_IDENTIFYING_FIELDS).difference(field.name for field in document.header.own_fields)
        targets = {}
        for span, target in needs:
            if target and span.field not in identifying and (written := spelled(target, span, document.text)):
                targets[span] = written
        targets = _keeping_its_date(source.path, document, targets)
        text = with_targets(document.text, targets)
        if targets and not _reads_alike(document, Document(text.encode()), len(spans)):
            return Retargeted(document.text, is_complete=False)
        return Retargeted(text, is_complete=len(targets) == len(needs))

    def _need(self, source: Located, span: LinkSpan) -> _Need | None:
        link = span.link
        keys = link_keys(link, source.path)
        if source not in self._moves and self._keys.isdisjoint(keys):
            return None
        home = self._moves.get(source, source)
        former = self._before.named(source.view, source.path, link)
        if former is None and self._after.named(home.view, home.path, link):
            former = self._before.aliased(source.view, source.path, link)  # a new name must not take an alias's links
        if former is None:
            return _need_of_other_file(span, source, home)
        wanted = self._moves.get(former, former)
        # Editors that look no further than the path must go on finding the note too.
        by_path = keys[0].startswith("/") and self._before.with_key(source.view, source.path, keys[0]) == former
        has_other_case = wanted != former and wanted.shown.casefold() == former.shown.casefold()
        if self._leads(link, home, wanted, by_path=by_path) and not (by_path and has_other_case):
            return None
        if not _may_name(home.view, wanted.view):
            return _Need(span, None)
        styled = (_in_style(path, link, wanted) for path in self._paths(link, home, wanted, by_path=by_path))
        targets = (target for one in styled for target in (one, one + posixpath.splitext(wanted.path)[1]))
        leading = (one for one in targets if self._leads(link._replace(target=one), home, wanted))
        return _Need(span, next(leading, None))

    def _leads(self, link: Link, home: Located, wanted: Located, *, by_path: bool = False) -> bool:
        if by_path:
            return self._after.with_key(home.view, home.path, link_keys(link, home.path)[0]) == wanted
        return self._after.named(home.view, home.path, link) == wanted

    def _paths(self, link: Link, home: Located, wanted: Located, *, by_path: bool) -> Iterator[str]:
        """The ways to give the wanted note, the closest to the link's own first."""
        from_top = wanted.path if wanted.view is home.view else wanted.shown
        if link.target.startswith("/"):
            yield f"/{from_top}"
        elif not by_path:
            if "/" not in link.target and wanted.view is home.view and not self._after.is_ambiguous(wanted):
                yield posixpath.basename(wanted.path)
            yield from_top
        yield _relative(wanted.shown, home.shown, link)


def _may_name(linking: View, linked: View) -> bool:
    """Whether a path of one notebook may be written into another: only a group's, into the caller's own."""
    if linking is linked:
        return True
    return linking.caller is not None and not _is_for_others(linking) and _is_for_others(linked)


def _is_for_others(view: View) -> bool:
    return view.role == "shared" or view.is_a_groups


def _is_transcript(path: str, document: Document) -> bool:
    """A stored chat quotes what was said, and `ingest` knows its turns by their text."""
    return document.fields.kind == "episode" and generated_words(path) is not None


def _keeping_its_date(path: str, document: Document, targets: dict[LinkSpan, str]) -> dict[LinkSpan, str]:
    """A link to a daily note can be what dates a note, as in `created: "[[2026-03-02]]"`."""
    others = {span: target for span, target in targets.items() if not may_date(span.field)}
    if len(others) == len(targets):
        return targets
    updated = Document(with_targets(document.text, targets).encode())
    return targets if updated.implied_time(path) == document.implied_time(path) else others


def _reads_alike(old: Document, new: Document, links: int) -> bool:
    """A new name can hold characters that mean something where the link stands, as in a header's unquoted text."""
    return len(link_spans(new)) == links and len(new.problems) <= len(old.problems)


def _need_of_other_file(span: LinkSpan, source: Located, home: Located) -> _Need | None:
    """A relative link to what is no note, such as an image, goes on pointing at the same place."""
    link = span.link
    if posixpath.dirname(source.shown) == posixpath.dirname(home.shown) or link.target.startswith("/"):
        return None
    path = posixpath.normpath(posixpath.join(posixpath.dirname(source.path), link.target))
    is_explicit = link.target.startswith(_EXPLICITLY_RELATIVE) or path.startswith("../")
    # Any other may be a bare name, which Obsidian looks for in every folder.
    if not is_explicit and (link.wiki or is_note_name(path) or not _exists(source.view, path)):
        return None
    if home.view is not source.view:
        return _Need(span, None)
    target = _relative(path, home.path, link) + ("/" if link.target.endswith("/") else "")
    return None if target == link.target else _Need(span, target)


def _exists(view: View, path: str) -> bool:
    return os.path.lexists(os.path.join(view.notebook.root, path))


def _relative(path: str, note: str, link: Link) -> str:
    """The way from a note to a path, which may lie above the notebook. It opens with "./" if the link needs that."""
    folders = note.split("/")[:-1]
    parts = [] if path == "." else path.split("/")
    while folders and parts and folders[0] == parts[0]:
        del folders[0], parts[0]
    way = "/".join([".."] * len(folders) + parts) or "."
    needs_dot = link.wiki or link.target.startswith(_EXPLICITLY_RELATIVE)
    return f"./{way}" if needs_dot and way.split("/")[0] not in (".", "..") else way


def _in_style(path: str, link: Link, wanted: Located) -> str:
    """The path with the kind of ending that the link has: a note's extension, ".html", a folder's "/" or none."""
    bare = _EXTENSION.sub("", path)
    if link.target.endswith("/") and posixpath.basename(bare) == "index":
        return bare.removesuffix("index") or "./"
    extension = _EXTENSION.search(link.target)
    if extension is None:
        return bare
    return bare + (posixpath.splitext(wanted.path)[1] if is_note_name(link.target) else extension[0])
