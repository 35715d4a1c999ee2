"""Which paths a forget can change. Any other is as it would be after cleaning, so its versions are not parsed."""

import posixpath
from collections.abc import Collection, Container, Iterable

from notebook_memory.changes.inventory import Inventory
from notebook_memory.changes.scrub import Scrubber
from notebook_memory.changes.traces import Traces
from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.names import generated_words, slug
from notebook_memory.notes.replaced import tag_of


def involved_by_traces(inventory: Inventory, traces: Traces, commits: Container[str], scrubber: Scrubber) -> set[str]:
    """Return the paths that may lose text, a version, a commit's reason or their name.

    `commits` are those whose reason may go, since they brought text that does.
    """
    involved = inventory.sieve.unsure | inventory.traced_paths | traces.files
    involved.update(path for _, path in traces.entries)
    for path, entries in inventory.timeline.recorded.items():
        if path in involved:
            continue
        reasons = (entry for entry in entries if entry.why)
        may_lose_reason = any(entry.commit in commits or traces.fates.is_from_source(entry.why) for entry in reasons)
        if may_lose_reason or _may_lose_name(inventory, path, scrubber):
            involved.add(path)
    return involved


def _may_lose_name(inventory: Inventory, path: str, scrubber: Scrubber) -> bool:
    """A note that only history has gets a new name if its own has forgotten words, even where it loses no text."""
    words = generated_words(path)
    return bool(words and scrubber.gives_away(" ".join(words), "")) and inventory.current(path) is None


def names_of(paths: Iterable[str]) -> set[str]:
    """Return what a note has if it points at one of these paths."""
    return set(map(posixpath.basename, paths))


def names_for(texts: Collection[str]) -> set[str]:
    """Return what a note has if it names one of these statements as a successor, at a path that history lacks."""
    return {f"#{tag_of(fingerprint(text)):08x}" for text in texts} | {f"{slug(text)}-" for text in texts}
