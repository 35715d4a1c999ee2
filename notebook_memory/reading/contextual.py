"""Bring a notebook's contextual vectors up to date: a bounded share for a search or a write, and all for upkeep."""

from notebook_memory.errors import ModelUnavailable, StorageError
from notebook_memory.index.embedding import Embedder, batches, waiting, words_waiting
from notebook_memory.index.snapshot import Snapshot
from notebook_memory.index.vectors import Vectors, VectorStore
from notebook_memory.reading.view import View
from notebook_memory.results import Progress

# Amounts of work, in words. A thousand take about a third of a second on one core.
AT_ONCE = 6000  # a call that finds no more than this waiting does it all: some 500 short facts
_SHARE = 80  # what a call does of a larger backlog
_BATCH = 6000  # what upkeep does between two reports of its progress; storing a batch leaves the other cores idle
_BUSY_INDEXING = 200  # notes; a call that has just indexed so many has waited long enough
_QUICK_MERGE = 4096  # the most vectors that a call stops to merge


def vectors_for_search(view: View, snapshot: Snapshot, progress: Progress | None = None) -> Vectors | None:
    """The notebook's vectors, after this call's share of the work on them. None where they are turned off."""
    store = view.index.vectors
    if store is None:
        return None
    vectors = _load(view, store)
    if not vectors.missing(snapshot):
        return vectors
    if words := _share(view, words_waiting(snapshot, vectors)):
        try:
            embedder = Embedder(view.notebook, store, view.index.transformers.encoder(progress))
            embedder.embed(next(batches(waiting(snapshot, vectors), words=words)))
            store.merge(view.stored_snapshot(), view.told, most=_QUICK_MERGE)
        except ModelUnavailable as error:
            view.tell(str(error))
        except StorageError as error:  # the search, or the write that is already made, does not depend on them
            view.tell(f"contextual vectors could not be stored, so paraphrases may be missed: {error}")
        vectors = _load(view, store)
    return vectors


def _share(view: View, backlog: int) -> int:
    if backlog <= AT_ONCE:
        return backlog
    is_anothers_work = view.is_watched() or view.embedded >= _BUSY_INDEXING
    return 0 if is_anothers_work else _SHARE


def backlog_notice(view: View, snapshot: Snapshot) -> list[str]:
    """Say so where more passages lack their vectors than one call would compute."""
    store = view.index.vectors
    vectors = _load(view, store) if store else None
    if vectors is None or not vectors.missing(snapshot) or words_waiting(snapshot, vectors) <= AT_ONCE:
        return []
    total = sum(part.passage_count for part in snapshot.parts)
    done = 100 * (total - vectors.missing(snapshot)) // total
    next_step = "the watcher is computing the rest" if view.is_watched() else "`notebook-memory sync` computes the rest"
    return [f"{done}% of {view.notebook.label} has contextual vectors, so paraphrases may be missed; {next_step}"]


def embed_all(
    view: View, progress: Progress | None = None, *, in_background: bool = False, batch_words: int = _BATCH
) -> int:
    """Compute every vector that neither this machine nor the pack has, and return for how many passages it tried.

    Work `in_background` takes one core, and waits for no download. What is done stays done if it is broken off.
    Raises ModelUnavailable.
    """
    snapshot = view.stored_snapshot()
    store = view.index.vectors
    if store is None or not _load(view, store).missing(snapshot):
        return 0
    view.tell(*view.index.take_over_vectors())
    vectors = _load(view, store)
    total = vectors.missing(snapshot)
    if not total:
        return 0

    transformers = view.index.transformers
    encoder = transformers.without_waiting().encoder() if in_background else transformers.encoder(progress)
    embedder = Embedder(view.notebook, store, encoder, all_cores=not in_background)
    done = 0
    for batch in batches(waiting(snapshot, vectors), words=batch_words):
        if progress:
            progress(f"embedding {view.notebook.label}", done, total)
        vectors = _load(view, store)  # another process may be at the same work
        embedder.embed([one for one in batch if not vectors.has(one.part, one.row)])
        store.merge(view.stored_snapshot(), view.told)
        done += len(batch)
        if view.index.vectors is not store:
            break  # a forget has dropped them
    if progress:
        progress(f"embedding {view.notebook.label}", total, total)
    return done


def _load(view: View, store: VectorStore) -> Vectors:
    notices: list[str] = []
    vectors = store.load(notices)
    view.tell(*notices)
    return vectors
