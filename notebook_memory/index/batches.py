"""Read the files of a backlog, and parse and embed those whose bytes have changed."""

from collections.abc import Iterator
from typing import NamedTuple

from notebook_memory.errors import NotebookError, NotFound, StorageError
from notebook_memory.index.build import MAX_PASSAGES, Builder
from notebook_memory.index.columns import Draft, join
from notebook_memory.index.snapshot import IndexedNote, Snapshot
from notebook_memory.index.states import to_record, unsure
from notebook_memory.index.unchanged import unchanged_start
from notebook_memory.models.static import Model
from notebook_memory.notes.document import Document, version_of
from notebook_memory.notes.parsing import LARGE_NOTE_BYTES, parse
from notebook_memory.results import Progress
from notebook_memory.store.notebook import Notebook
from notebook_memory.store.scan import FileState, look_at, state_of

_REPORT_EVERY = 100  # files


class Touched(NamedTuple):
    """A file with a new state and the same bytes."""

    path: str
    version: str
    state: FileState


class Batch(NamedTuple):
    """What reading some files gave. It holds at most one segment's worth."""

    draft: Draft | None  # the new and changed notes
    states: list[FileState]  # for each note of the draft
    touched: list[Touched]
    gone: list[str]
    embedded: int  # the notes of the draft, less the files that could not be read


def read_batches(
    notebook: Notebook, model: Model | None, snapshot: Snapshot, paths: list[str], progress: Progress | None
) -> Iterator[Batch]:
    """At least one batch, even for no paths."""
    doing = f"indexing {notebook.label}"
    reader = _BatchReader(notebook, model, snapshot)
    for done, path in enumerate(sorted(paths)):
        if progress and done % _REPORT_EVERY == 0:
            progress(doing, done, len(paths))
        reader.read(path)
        if reader.is_full:
            yield reader.finish()
            reader = _BatchReader(notebook, model, snapshot)
    yield reader.finish()
    if progress and paths:
        progress(doing, len(paths), len(paths))


class _BatchReader:
    def __init__(self, notebook: Notebook, model: Model | None, snapshot: Snapshot) -> None:
        self._notebook = notebook
        self._snapshot = snapshot
        self._model = model
        self._drafts: list[Draft] = []  # of what comes before the builder's passages
        self._drafted = 0  # their passages
        self._builder = Builder(model)
        self._states: list[FileState] = []
        self._touched: list[Touched] = []
        self._gone: list[str] = []
        self._embedded = 0

    @property
    def is_full(self) -> bool:
        return self._builder.is_full or self._drafted >= MAX_PASSAGES

    def read(self, path: str) -> None:
        indexed = self._snapshot.find(path)
        try:
            data, info = self._notebook.read(path, scanned=True)
            state = to_record(state_of(info))
            if indexed and indexed.version == version_of(data):
                if indexed.state != state:
                    self._touched.append(Touched(path, indexed.version, state))
                return
            document = parse(data) if indexed and len(data) >= LARGE_NOTE_BYTES else Document(data)
        except NotebookError as error:
            self._skip(path, error)
            return
        self._add(path, document, indexed)
        self._states.append(state)
        self._embedded += 1

    def _add(self, path: str, document: Document, indexed: IndexedNote | None) -> None:
        start = unchanged_start(path, document, indexed) if indexed else None
        if start is None:
            self._builder.add(path, document)
            return
        if self._states:
            self._drafts.append(self._builder.draft())
            self._builder = Builder(self._model)
        self._drafts.append(start)
        self._drafted = sum(len(draft.passages.size) for draft in self._drafts)
        self._builder.add(path, document, without_first=len(start.passages.size))

    def _skip(self, path: str, error: NotebookError) -> None:
        state = look_at(self._notebook, [path]).get(path)
        if isinstance(error, NotFound) or state is None:
            self._gone.append(path)
            return
        self._builder.add_skipped(path, why=str(error).removeprefix(f"{self._notebook.prefix}{path}: "))
        may_work_next_time = isinstance(error, StorageError)
        self._states.append(unsure(state) if may_work_next_time else to_record(state))

    def _draft(self) -> Draft:
        last = self._builder.draft()
        return join([*self._drafts, last]) if self._drafts else last

    def finish(self) -> Batch:
        return Batch(
            draft=self._draft() if self._states else None,
            states=self._states,
            touched=self._touched,
            gone=self._gone,
            embedded=self._embedded,
        )
