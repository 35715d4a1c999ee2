"""Find what a forget leaves alone and its caller should know of: look-alikes, hints, and copies outside the notes."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cached_property

from notebook_memory.changes.fates import Fates, content_words
from notebook_memory.changes.sieve import Sieve
from notebook_memory.errors import InvalidInput, NotebookError
from notebook_memory.notes.blocks import Block, canonical, fingerprint
from notebook_memory.notes.conflicts import OPENING_MARKER
from notebook_memory.notes.document import MAX_NOTE_BYTES, Document
from notebook_memory.notes.encoding import decode
from notebook_memory.notes.links import keys_for, link_keys
from notebook_memory.notes.skimming import run_together, runs_of_quote
from notebook_memory.notes.stamps import sources_named_in
from notebook_memory.reading.view import View
from notebook_memory.store.files import read_file
from notebook_memory.store.paths import STATE, is_note_name

_MIN_QUOTE_LENGTH = 12  # characters; shorter text turns up inside other statements by chance
_MAX_COMPARED = 50  # forgotten texts that are looked for inside others. Equal ones are always found.
_RESEMBLING_SHARE = 0.5  # each of two statements must have more than this of its words in the other
# Such as "Assistant: Done.", which every chat has.
_SHORT_TURN = re.compile(r"(?:User|Assistant): [^\W\d]+(?:,? [^\W\d]+)?[.!?]?")


class Leftovers:
    """Is shown what stays of each note, and gathers what to say about it.

    Attributes:
        out_of_reach: A sentence for each place where the text, or a hint of it, is left.
        resembling: The "path:line" of each statement that stays and is like a forgotten one.
        resembling_now: The same statements, by where they stand before the forget.
    """

    def __init__(self, view: View, texts: Collection[str], removed_paths: Collection[str]) -> None:
        self.out_of_reach: list[str] = []
        self.resembling: list[str] = []
        self.resembling_now: list[str] = []
        self._view = view
        texts = [text for text in texts if not _SHORT_TURN.fullmatch(text)]
        self._canonical_texts = set(map(canonical, texts))
        self._fingerprints = set(map(fingerprint, texts))
        compared = sorted(texts)[:_MAX_COMPARED]
        self._quotes = [canonical(text).lower() for text in compared if len(text) >= _MIN_QUOTE_LENGTH]
        self._word_sets = [content_words(text) for text in compared]
        self._dead_links = {key for path in removed_paths for key in keys_for(path)}
        self._removed_paths = removed_paths

    def paths_that_may_repeat(self, sieve: Sieve, *, but: Collection[str]) -> set[str]:
        """Return the paths of which some version may pass `says_the_same`. Those in `but` are not searched."""
        return sieve.with_any_quote(self._canonical_texts, but=but)

    def files_that_may_hint(self, sieve: Sieve, fates: Fates) -> set[str]:
        """Return the other paths whose files are worth showing to `look_at_note` and `look_in_comments`."""
        paths = sieve.linking_to(self._removed_paths)
        for words in self._word_sets:
            paths |= sieve.with_most_words(words, share=_RESEMBLING_SHARE)
        return paths | sieve.with_source(fates.source) if fates.source else paths

    def may_say_the_same(self, data: bytes) -> bool:
        """Tell, without parsing them, whether these bytes could pass `says_the_same`."""
        try:
            text = decode(data)
        except InvalidInput:
            return False  # it is no note
        joined = run_together(text)
        return OPENING_MARKER in text or any(all(run in joined for run in runs) for runs in self._runs)

    @cached_property
    def _runs(self) -> list[list[str]]:
        return [runs_of_quote(text) for text in self._canonical_texts]

    def _says_the_same(self, block: Block) -> bool:
        plain = canonical(block.text).lower()
        return fingerprint(block.text) in self._fingerprints or any(quote in plain for quote in self._quotes)

    def says_the_same(self, document: Document) -> bool:
        """Tell whether a forgotten statement stands in it word for word."""
        return bool(self._fingerprints) and any(map(self._says_the_same, document.statements))

    def _resembles(self, block: Block) -> bool:
        words = content_words(block.text)
        return any(len(words & other) > _RESEMBLING_SHARE * max(len(words), len(other)) for other in self._word_sets)

    def look_at_note(self, path: str, left: Document, *, places_now: list[tuple[str, int]]) -> None:
        """Take in a note as it stays, with the path and line that each of its statements has before the forget."""
        shown = self._view.shown(path)
        if self._dead_links and any(self._dead_links.intersection(link_keys(link, path)) for link in left.links):
            self.out_of_reach.append(f"{shown} links to a forgotten note by its name; edit that link")
        if not self._fingerprints:
            return
        alike = dict.fromkeys(one for one in left.statements if self._says_the_same(one) or self._resembles(one))
        self.resembling += [f"{shown}:{block.line}" for block in alike]
        for block, (path_now, line_now) in zip(left.statements, places_now, strict=False):
            if block in alike:
                self.resembling_now.append(f"{self._view.shown(path_now)}:{line_now}")
        if any(map(self._says_the_same, alike)):
            bound = left.fields.applies_to or left.fields.project
            scope = f' for "{bound}"' if bound else ""
            self.out_of_reach.append(f"{shown} says the same{scope}, from elsewhere; if you mean that too, forget it")

    def look_in_comments(self, path: str, left: Document, fates: Fates) -> None:
        """Take in the comments of a note as it stays. A person may have put a statement into one."""
        if comment := self._comment_with_trace(left, fates):
            place = f"{self._view.shown(path)}:{comment.line}"
            self.out_of_reach.append(f"the comment at {place} has the text or its source; edit it")

    def _comment_with_trace(self, document: Document, fates: Fates) -> Block | None:
        for comment in document.comments:
            if any(map(fates.is_from_source, sources_named_in(comment.text))) or self._says_the_same(comment):
                return comment
        return None

    def point_out_spared(self, path: str, heads: list[Block]) -> None:
        """Say that these headings and tables' heads stay, for the sake of what stands under them."""
        if heads:
            shown = self._view.shown(path)
            self.out_of_reach.append(f"{shown} keeps a heading that other statements need; reword it, if it must go")

    def point_out_history(self, path: str) -> None:
        """Say that only earlier versions of this note have the words, in a statement of their own."""
        self.out_of_reach.append(f"the history of {self._view.shown(path)} says the same; forget it too")

    def point_out_labels(self, path: str, names: Collection[str]) -> None:
        """Say that these header fields, which a person chose, have words of the forgotten text."""
        if names:
            shown = self._view.shown(path)
            self.out_of_reach.append(f"{shown} has words of the text in its {' and '.join(names)}; edit its header")

    def look_for_editor_copies(self, path: str) -> None:
        """Look beside a note that loses text."""
        folder, name = os.path.split(self._view.notebook.locate(path))
        for copy in (f"{name}~", f".{name}.swp", f"#{name}#", f"{name}.bak", f"{name}.orig"):
            if os.path.lexists(os.path.join(folder, copy)):
                shown = self._view.shown(posixpath.join(posixpath.dirname(path), copy))
                self.out_of_reach.append(f"{shown} is an editor's copy; delete it")

    def look_outside_notes(self, notes: Collection[str], fates: Fates) -> None:
        """Look into the Markdown files that are no notes, as in `.trash/` or an ignored folder. None is changed."""
        if not self._fingerprints and not fates.source:
            return
        for path, document in _other_markdown(self._view, notes):
            sources = [stamp.source for block in document.blocks for stamp in block.stamps]
            has_source = any(map(fates.is_from_source, [document.fields.source, *sources]))
            if has_source or self.says_the_same(document) or self._comment_with_trace(document, fates):
                shown = self._view.shown(path)
                self.out_of_reach.append(f"{shown} is hidden or ignored, and has the text or its source; delete it")


def _other_markdown(view: View, notes: Collection[str]) -> Iterator[tuple[str, Document]]:
    root = view.notebook.root
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if name not in (STATE, ".git"))
        inside = "" if folder == root else os.path.relpath(folder, root).replace(os.sep, "/") + "/"
        for name in sorted(name for name in names if inside + name not in notes):
            path = inside + name
            file = os.path.join(folder, name)
            if not is_note_name(name) or os.path.islink(file):
                continue
            try:
                document = Document(read_file(file, MAX_NOTE_BYTES)[0])
            except (OSError, NotebookError):
                continue  # not text that the product could ever have written
            if view.sees(document):
                yield path, document
