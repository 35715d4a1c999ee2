"""What a replaced statement may say of its successor after a forget. Both a name and a tag can give text away."""

from collections.abc import Collection, Mapping

from notebook_memory.changes.inventory import Inventory
from notebook_memory.changes.traces import Traces
from notebook_memory.notes.alignment import pieces_of
from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.names import generated_words, slug
from notebook_memory.notes.replaced import FORGOTTEN, NOTHING, ReplacedBy, tag_of
from notebook_memory.reading import heirs
from notebook_memory.reading.lineage import Form
from notebook_memory.reading.successors import successor


class Relinker:
    """Use it once the fates of all forms and paths are known, while the inventory's history is open."""

    def __init__(
        self, inventory: Inventory, traces: Traces, paths: Mapping[str, str | None], texts: Collection[str]
    ) -> None:
        """`paths` has the new path of each note that the forget touches, and `texts` are the wordings that go."""
        self._inventory = inventory
        self._traces = traces
        self._paths = paths
        self._lost_tags = {tag_of(fingerprint(text)) for text in texts}
        self._lost_names = set(map(slug, texts))

    def relinked(self, replaced_by: ReplacedBy) -> ReplacedBy:
        """Name what stays of the successor, or else the next in its chain that stays, or else FORGOTTEN."""
        since = replaced_by.since
        passed = set()
        link: ReplacedBy | None = replaced_by
        while link and link.names_a_note and link not in passed:
            passed.add(link)
            if left := self._left_of(link):
                return left._replace(since=since)
            if self._traces.sealed_at:
                return ReplacedBy(since, self._traces.sealed_at)
            link = heirs.last_successor_of(self._inventory.timeline, self._inventory.lineage(link.path), link)
        return ReplacedBy(since, NOTHING if link and link.path == NOTHING else FORGOTTEN)

    def _left_of(self, link: ReplacedBy) -> ReplacedBy | None:
        inventory = self._inventory
        named: set[Form] = set()
        if inventory.is_traced(link.path):
            named = heirs.named_forms(inventory.timeline, inventory.lineage(link.path), link)
        if not named:
            path = self._paths.get(link.path, link.path)
            return link._replace(path=path) if path and not self._names_lost_text(link) else None

        lineage = inventory.lineage(link.path)
        later = heirs.with_descendants(lineage, named) - named
        for form in reversed(lineage.forms):
            if form in named and (left := self._link_to(form, link.path, link, is_whole_note=link.tag is None)):
                return left
        in_order = (form for form in reversed(lineage.forms) if form in later)
        links = (self._link_to(form, form.entry.path, link, is_whole_note=False) for form in in_order)
        return next(filter(None, links), None)

    def _link_to(self, form: Form, path: str, link: ReplacedBy, *, is_whole_note: bool) -> ReplacedBy | None:
        remains = self._traces.fates.of(form)
        new_path = self._paths.get(path, path)
        if remains is None or new_path is None:
            return None
        if form.piece.kind == "table":  # its tag was made from all of its rows
            return link._replace(path=new_path, tag=None if path in self._paths else link.tag)
        return link._replace(path=new_path, tag=None if is_whole_note else tag_of(fingerprint(remains.text)))

    def _names_lost_text(self, link: ReplacedBy) -> bool:
        """For a successor that history no longer has where it was named."""
        inventory = self._inventory
        is_known = bool(inventory.timeline.entries(link.path))
        if is_known and not inventory.is_traced(link.path):
            return False
        name = None if is_known else "-".join(generated_words(link.path) or ())  # a known one is in `paths` if it goes
        if link.tag not in self._lost_tags and name not in self._lost_names:
            return False
        found = successor(inventory.view, link)
        if found is None:
            return True
        version = inventory.traced(found.loaded.path, found.loaded.document)
        forms = zip(pieces_of(found.loaded.document), version.forms if version else (), strict=False)
        return any(piece.line == found.block.line and form in self._traces.fates.changed for piece, form in forms)
