"""Narrow a notebook to the paths that a forget must parse, by plain searches in the text of all their versions.

Every file is read and every version is rebuilt and checked against its hash, so nothing rests on an index, on an
encoding, or on how a delta cuts its text. A path that such a search cannot judge is in every answer.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from notebook_memory.errors import NotebookError
from notebook_memory.notes.document import version_of
from notebook_memory.notes.encoding import decode
from notebook_memory.notes.fields import UNKNOWN_SOURCE
from notebook_memory.notes.links import link_name
from notebook_memory.notes.skimming import (
    flattened,
    header_part,
    may_be_label_word,
    pieces_of_quote,
    pieces_of_value,
    searchable,
)
from notebook_memory.notes.stamps import DIGEST_START
from notebook_memory.reading.spellings import JoinedTimeline
from notebook_memory.store.paths import STATE

_SIGNS_OF_POINTERS = ("merged", "replace", DIGEST_START)  # see `references.py` and `relinking.py`
_RULE = "\n---\n"  # ends most headers


class _NeedsParsing(Exception):
    """A search in this path's text would not show what it holds."""


class Sieve:
    """Make it while the timeline's history is open. Each method returns the paths that may pass its test.

    Attributes:
        unsure: The paths that cannot be judged, such as those with a damaged version or a header full of escapes.
        file_versions: The version of each file that could be read.
    """

    def __init__(self, timeline: JoinedTimeline) -> None:
        self._timeline = timeline
        self.unsure: set[str] = set()
        self.file_versions: dict[str, str] = {}
        # By path, in `searchable` form:
        self._files: dict[str, str] = {}
        self._lines: dict[str, str] = {}  # each line that any version has
        self._header_lines: dict[str, str] = {}
        self._files_by_word: dict[str, list[str]] = {}
        for path in timeline.paths:
            try:
                self._take_in(path)
            except (_NeedsParsing, NotebookError):  # whoever parses the path reports what is wrong with it
                self.unsure.add(path)

    def _take_in(self, path: str) -> None:
        timeline = self._timeline
        if path.startswith(STATE) or path in timeline.as_stored:
            raise _NeedsParsing
        text = ""
        if path in timeline.present:
            data, _ = timeline.view.notebook.read(path, scanned=True)
            self.file_versions[path] = version_of(data)
            text = decode(data)
        header = _header_of(text)
        file = lines = searchable(text)

        on_disk = self.file_versions.get(path)
        if any(entry.after not in (None, on_disk) for entry in timeline.recorded.get(path, ())):
            all_lines = set(text.split("\n"))
            headers = {header}
            last_body = ""
            for earlier in self._recorded_texts(path):
                headers.add(_header_of(earlier))
                cut = earlier.find(_RULE) + 1  # any start of a line will do
                top, body = earlier[:cut], earlier[cut:]
                # A log's version is the one before and a few more lines, and only those need to be split.
                added = body.removeprefix(last_body) if last_body.endswith("\n") else body
                all_lines.update(top.split("\n"), added.split("\n"))
                last_body = body
            lines = searchable("\n".join(all_lines))
            header = "\n".join(headers)
        self._files[path] = file
        self._lines[path] = lines
        self._header_lines[path] = flattened(header)

    def _recorded_texts(self, path: str) -> Iterator[str]:
        for entry, data in self._timeline.history.readable_versions(path):
            if data is not None:
                yield decode(data)
            elif entry.after:
                raise _NeedsParsing

    # In any version

    def with_field(self, value: str) -> set[str]:
        """Those with this text in a header, as a field's name or its value."""
        return self.unsure.union(_having(self._header_lines, pieces_of_value(value)))

    def with_source(self, source: str) -> set[str]:
        """Those that name this source, or a part of it, in a header or a stamp."""
        if source == UNKNOWN_SOURCE:  # a stamp may say so by naming none
            return self.unsure.union(self._lines)
        pieces = pieces_of_value(source)
        found = _having(self._lines, pieces)
        if pieces and flattened(source).endswith(pieces[0]):
            ends_there = re.compile(re.escape(pieces[0]) + "(?![a-z0-9])")  # "chat/4" is not "chat/42"
            found = {path: text for path, text in found.items() if ends_there.search(text)}
        return self.unsure.union(found)

    def with_any_quote(self, quotes: Iterable[str], *, but: Collection[str]) -> set[str]:
        """Those with any of these texts within a statement. The paths in `but` are not searched."""
        searched = {path: lines for path, lines in self._lines.items() if path not in but}
        return self.unsure | _having_any(searched, map(pieces_of_quote, quotes))

    def pointing_at(self, names: Iterable[str], *, but: Collection[str]) -> set[str]:
        """Those with any of these file names or tags in a digest, as a successor, or in `merged_from` or `replaces`."""
        searched = {path: lines for path, lines in self._with_pointers.items() if path not in but}
        return self.unsure | _having_any(searched, map(pieces_of_value, names))

    @cached_property
    def _with_pointers(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for sign in _SIGNS_OF_POINTERS:
            found |= _having(self._lines, [sign])
        return found

    # In the file

    def linking_to(self, paths: Collection[str]) -> set[str]:
        """Those whose file has a link to any of these paths."""
        linking = _having(self._files, ["["]) if paths else {}
        names = {link_name(posixpath.basename(path)) for path in paths}
        if "index" in names:  # a link to a folder leads there
            return self.unsure.union(linking)
        # A link such as ".." takes its name from the path of its own note.
        searched = {path: f"{flattened(path)} {text}" for path, text in linking.items()}
        return self.unsure | _having_any(searched, map(pieces_of_value, names))

    def with_most_words(self, words: Collection[str], *, share: float) -> set[str]:
        """Those whose file has more than this share of the words."""
        looked_for = sorted((word for word in words if not may_be_label_word(word)), key=len, reverse=True)
        needed = share * len(words) - (len(words) - len(looked_for))
        if needed < 0:
            return self.unsure.union(self._files)
        # The shortest words are the commonest, and these are too few to be enough. So a file must have one of the rest.
        cut = len(looked_for) - int(needed)
        counts: Counter[str] = Counter()
        for word in looked_for[:cut]:
            counts.update(self._files_with(word))
        likely = {path: self._files[path] for path in counts}
        for word in looked_for[cut:]:
            counts.update(_having(likely, [flattened(word)]).keys())
        return self.unsure.union(path for path, count in counts.items() if count > needed)

    def _files_with(self, word: str) -> list[str]:
        if word not in self._files_by_word:
            self._files_by_word[word] = list(_having(self._files, [flattened(word)]))
        return self._files_by_word[word]


def _header_of(text: str) -> str:
    header = header_part(text)
    if header is None:
        raise _NeedsParsing
    return header


def _having(texts: Mapping[str, str], pieces: Iterable[str]) -> Mapping[str, str]:
    """Those of the texts that have all the pieces."""
    for piece in pieces:
        texts = {path: text for path, text in texts.items() if piece in text}
    return texts


def _having_any(texts: Mapping[str, str], wanted: Iterable[list[str]]) -> set[str]:
    """The paths of the texts that have all the pieces of any one of the wanted lists."""
    left = dict(texts)
    for pieces in wanted:
        if not left:
            break
        for path in list(_having(left, pieces)):
            del left[path]
    return texts.keys() - left.keys()
