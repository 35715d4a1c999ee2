"""Where a merged note went, where each statement of a note came from, and what it replaced."""

from collections.abc import Container
from dataclasses import dataclass
from datetime import datetime

from notebook_memory.notes.alignment import pieces_of
from notebook_memory.notes.stamps import in_force
from notebook_memory.reading.chains import ChainLink, Chains
from notebook_memory.reading.heirs import Ancestry, ancestry_of
from notebook_memory.reading.lineage import Form, with_ancestors
from notebook_memory.reading.local_timeline import timeline_for
from notebook_memory.reading.past import load_version
from notebook_memory.reading.successors import Stated
from notebook_memory.reading.timeline import Timeline
from notebook_memory.reading.view import Loaded, View
from notebook_memory.store.history import open_history
from notebook_memory.store.notebook import no_such_note
from notebook_memory.store.records import Entry


@dataclass(frozen=True)
class Origin:
    """A note that a statement was in before.

    Attributes:
        path: That note's path.
        version: Its last version, which `Memory.read` takes.
        source: The statement's source there.
        updated: The statement's date there.
        via: How the statement left it: "merge" or "move".
        run: For a merge, the id of the pass.
        origins: The notes that it was in before that one.
    """

    path: str
    version: str
    source: str
    updated: datetime
    via: str
    run: str | None
    origins: tuple["Origin", ...]


@dataclass(frozen=True)
class Provenance:
    """One statement, and where it came from.

    Attributes:
        path: The note that it is in now.
        line: Its first line there.
        text: The statement.
        source: Its source.
        confirmed: Whether a person stated or checked it.
        updated: When it was made.
        version: The first version of this note that held it.
        origins: The notes that it was in before; none where it was written here.
        replaces: What it took the place of, and what those did in their turn, the latest first. A key's former values
            are among them.
        replaced_by: Its successor, then that one's, and so on. The last is what holds now, unless it has an `until`.
        until: When it was replaced, or None while it holds. It is set also where the successor is gone.
    """

    path: str
    line: int
    text: str
    source: str
    confirmed: bool
    updated: datetime
    version: str
    origins: tuple[Origin, ...]
    replaces: tuple[ChainLink, ...] = ()
    replaced_by: tuple[ChainLink, ...] = ()
    until: datetime | None = None


def merged_home(view: View, path: str) -> str | None:
    """The path of the topic that a note was merged into, through any later merges, moves and renames."""
    with open_history(view.notebook) as history:
        last = history.latest(path)
        if last is None or last.verb != "merge" or last.after or not load_version(view, history, last, last.before):
            return None
        home = _last_home(timeline_for(view, history), path)
    return home if home != path and view.find(home) else _topic_naming(view, path)


def as_merged(view: View, path: str) -> Loaded | None:
    """The last version of a note that is gone, such as one that was merged."""
    with open_history(view.notebook) as history:
        last = history.latest(path)
        return load_version(view, history, last, last.before) if last else None


def _last_home(timeline: Timeline, path: str) -> str:
    passed = set()
    while path not in passed and not timeline.is_present(path):
        passed.add(path)
        if handovers := timeline.handovers_from(path):
            path = handovers[-1].arrival.path
    return path


def _topic_naming(view: View, path: str) -> str | None:
    """Finds a topic that history cannot follow, such as one that was away from the notebook for a while."""
    for topic in view.readable(view.paths_with("flag", "topic")):
        if any(origin.startswith(f"{path}@") for origin in topic.document.fields.merged_from):
            return topic.path
    return None


def why(view: View, path: str, *, lines: Container[int] | None = None) -> list[Provenance]:
    """The provenance of each statement of a note, or of those on `lines`. Of a merged one, of those that it brought."""
    home = path if view.find(path) else merged_home(view, path)
    if not home:
        raise no_such_note(view.shown(path))
    loaded = view.load(home)
    document = loaded.document
    with ancestry_of(view) as ancestry:
        tracer = _Tracer(ancestry, home)
    chains = Chains(view)
    # The file may have been saved again since it was loaded. It then has no forms, and its statements no origins.
    forms = zip(pieces_of(document), tracer.lineage.forms_at(home, document.version), strict=False)
    form_at = {piece.line: form for piece, form in forms}

    traced = []
    for block in document.statements:
        if lines is not None and block.line not in lines:
            continue
        form = form_at.get(block.line)
        origins = tracer.origins(form) if form else ()
        if home != path and not _passes_through(origins, view.shown(path)):
            continue
        stamp = document.stamp(block, loaded.fallback_time)
        stated = Stated(loaded, block)
        provenance = Provenance(
            path=view.shown(home),
            line=block.line,
            text=block.text,
            source=stamp.source,
            confirmed=stamp.confirmed,
            updated=stamp.at,
            version=tracer.first_version(form) if form else document.version,
            origins=origins,
            replaces=chains.before(stated, form),
            replaced_by=chains.after(stated),
            until=stated.replaced_by.since if stated.replaced_by else None,
        )
        traced.append(provenance)
    return traced


class _Tracer:
    """Follows the statements of the note at one path back through its family."""

    def __init__(self, ancestry: Ancestry, path: str) -> None:
        timeline = ancestry.timeline
        self._timeline = timeline
        self._path = path
        self.lineage = ancestry.lineage(path)
        self._first_held: dict[Form, Entry] = {}
        for entry in timeline.entries(path):
            for form in self.lineage.forms_at(path, entry.after):
                self._first_held.setdefault(form, entry)
        self._arrivals = {
            name: [handover for entry in timeline.entries(name) for handover in timeline.handovers_to(entry)]
            for name in self.lineage.paths
        }

    def first_version(self, form: Form) -> str:
        same_text = with_ancestors([form], lambda parent: parent.how == "same")
        first = min((self._first_held[one] for one in same_text if one in self._first_held), key=lambda one: one.seq)
        return first.after or ""

    def origins(self, form: Form) -> tuple[Origin, ...]:
        ancestors = with_ancestors([form], lambda parent: parent.how != "replaced")
        return self._origins(self._path, ancestors, until=self._timeline.entries(self._path)[-1].seq + 1)

    def _origins(self, path: str, ancestors: set[Form], *, until: int) -> tuple[Origin, ...]:
        origins = {}
        for departure, arrival, via in self._arrivals[path]:
            if via == "review" or arrival.seq >= until:
                continue
            there = self.lineage.forms_at(departure.path, departure.before)
            form = next((form for form in there if form in ancestors), None)
            if form is None or departure.before is None:
                continue
            stamp = in_force(form.stamps)
            origins[departure.path, departure.before] = Origin(
                path=self._timeline.view.shown(departure.path),
                version=departure.before,
                source=stamp.source,
                updated=stamp.at,
                via=via,
                run=departure.run,
                origins=self._origins(departure.path, ancestors, until=arrival.seq),
            )
        return tuple(origins.values())


def _passes_through(origins: tuple[Origin, ...], path: str) -> bool:
    return any(origin.path == path or _passes_through(origin.origins, path) for origin in origins)
