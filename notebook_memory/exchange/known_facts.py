"""Which facts a notebook has, and which keys have a value, for a call that asks about many."""

from collections import defaultdict

from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.fields import Slot
from notebook_memory.notes.statements import Fact, Statement, same_fact, statements_of, whole_statement
from notebook_memory.notes.values import value_of
from notebook_memory.reading.view import Loaded, View


class KnownFacts:
    """The statements of a notebook, and those added since. Use it under the notebook's lock.

    It reads a note only when the index says that it may matter, and then only once.

    Attributes:
        paths: Those of all the notebook's files.
    """

    def __init__(self, view: View, *, scan: bool = True) -> None:
        self._view = view
        self._scan = scan
        self._by_fact: dict[Fact, Statement] = {}
        self._by_slot: dict[Slot, list[Statement]] = defaultdict(list)
        self._filled: set[Slot] = set()
        self._read_paths: set[str] = set()
        view.healing(self._read_index)

    def _read_index(self) -> None:
        stored = None if self._scan else self._view.stored_snapshot()
        self._snapshot = stored if stored and stored.exists else self._view.snapshot(patient=True)
        self.paths = set(self._snapshot.files())
        self._unread_fingerprints = self._snapshot.fingerprints()
        self._unread_keys: dict[str, list[str]] = defaultdict(list)
        for key, path in self._snapshot.values("key"):
            self._unread_keys[key].append(path)

    def has(self, statement: Statement) -> bool:
        """Whether the same fact is there. One with a key must be there under that key, or `get` would not find it."""
        if statement.slot:
            self._read_holders(statement.slot)
            return any(same_fact(statement, other) for other in self._by_slot.get(statement.slot, ()))
        self._read_stating(statement.text)
        other = self._by_fact.get(statement.fact)
        return other is not None and same_fact(statement, other)

    def paths_stating(self, text: str) -> list[str]:
        """The notes that may have a statement with this text, as far as the index knows."""
        return self._view.healing(lambda: self._snapshot.stating(fingerprint(text)))

    def is_filled(self, slot: Slot) -> bool:
        """Whether a note holds a value for this slot."""
        self._read_holders(slot)
        return slot in self._filled

    def add(self, statement: Statement) -> None:
        """Count a statement that a note holds, or is about to."""
        self.add_past(statement)
        if statement.slot:
            self._filled.add(statement.slot)

    def add_past(self, statement: Statement) -> None:
        """Count a statement that was taken in before. Its note may be gone, so it fills no slot."""
        self._by_fact.setdefault(statement.fact, statement)
        if statement.slot:
            self._by_slot[statement.slot].append(statement)

    def _read_holders(self, slot: Slot) -> None:
        self._read(self._unread_keys.pop(slot.key, []))

    def _read_stating(self, text: str) -> None:
        wanted = fingerprint(text)
        if wanted in self._unread_fingerprints:
            self._unread_fingerprints.remove(wanted)
            self._read(self._snapshot.stating(wanted))

    def _read(self, paths: list[str]) -> None:
        unread = [path for path in paths if path not in self._read_paths]
        self._read_paths.update(unread)
        for loaded in self._view.readable(unread):
            for statement in _all_that_it_says(loaded, self._view.homes.named):
                self.add(statement)


def _all_that_it_says(loaded: Loaded, homes: list[str]) -> list[Statement]:
    """A row may equal a note's whole body, its key's value, or one of its statements."""
    whole = whole_statement(loaded.path, loaded.document, homes)
    statements = [whole, *statements_of(loaded.path, loaded.document, homes)]
    if whole.slot:
        statements.append(whole._replace(text=value_of(loaded.document)))
    return statements
