"""The different words of the passages that go into one segment, each with its row."""

import struct
from collections.abc import Sequence

from notebook_memory.index.words import chunk_words, in_wording, only_stop_words, part_words

# Rows are passed on packed, since bytes are joined many times faster than numbers.
ROW = struct.Struct("<i")

_Analysed = tuple[bytes, bytes, str]  # the rows of a run's words, those of its compounds' parts, and its wording


class WordList(dict[str, _Analysed]):
    """Reads texts into the rows of their words. Most runs of text between spaces repeat, so each is analysed once.

    Attributes:
        rows: Each word's packed row, in the order of the rows.
    """

    def __init__(self) -> None:
        self.rows: dict[str, bytes] = {}

    def read(self, text: str) -> tuple[bytes, str]:
        """The packed rows of a text's words, and its wording, for which see `words.in_wording`.

        The parts of compounds come last, so that "GitHub Pages" stays two words that stand together.
        """
        runs = text.split()
        if not runs:
            return b"", ""
        words, parts, wording = zip(*map(self.__getitem__, runs), strict=False)
        rows = b"".join(words + parts) or self._rows_of(only_stop_words(text))
        return rows, "".join(wording).rstrip()

    def read_label(self, text: str) -> bytes:
        """The packed rows of a text's words, each only once."""
        rows, _ = self.read(text)
        return b"".join(dict.fromkeys(rows[at : at + ROW.size] for at in range(0, len(rows), ROW.size)))

    def __missing__(self, run: str) -> _Analysed:
        words = self._rows_of(chunk_words(run))
        parts = part_words(run)
        analysed = words, self._rows_of(parts) if parts else b"", in_wording(run)
        self[run] = analysed
        return analysed

    def _rows_of(self, words: Sequence[str]) -> bytes:
        rows = self.rows
        packed = b""
        for word in words:
            if word not in rows:
                rows[word] = ROW.pack(len(rows))
            packed += rows[word]
        return packed
