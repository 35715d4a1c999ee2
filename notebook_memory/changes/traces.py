"""Work out what a request to forget names: which notes, versions and statements. `fates.py` follows those onwards."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from notebook_memory.changes.fates import Fates
from notebook_memory.changes.inventory import Inventory
from notebook_memory.notes.alignment import pieces_of
from notebook_memory.notes.blocks import Block
from notebook_memory.notes.document import Document
from notebook_memory.notes.fields import folded
from notebook_memory.notes.stamps import BY_HAND
from notebook_memory.notes.values import appended_to_value
from notebook_memory.reading.lineage import Form, with_ancestors
from notebook_memory.reading.projects import same_project
from notebook_memory.reading.view import REVIEW
from notebook_memory.store.notebook import no_such_note
from notebook_memory.store.records import Entry

MOVED_IN = "from another notebook"


@dataclass
class Traces:
    """All that one forget covers. The functions of this module fill it in, and an `Erasure` acts on it.

    Attributes:
        files: The paths whose file goes whole.
        entries: The commit and path of each entry that is dropped from history whole.
        texts: What those files and entries say.
        fates: What becomes of single statements.
        keyed: The path and version of each version that loses its key along with its value.
        keeps_facts: Whether only the plain text is to go, as when a note is sealed.
        sealed_at: The path of the sealed note that has those facts afterwards.
    """

    files: set[str] = field(default_factory=set)
    entries: set[tuple[str, str]] = field(default_factory=set)
    texts: set[str] = field(default_factory=set)
    fates: Fates = field(default_factory=Fates)
    keyed: set[tuple[str, str]] = field(default_factory=set)
    keeps_facts: bool = False
    sealed_at: str | None = None


def by_path(inventory: Inventory, path: str, traces: Traces) -> None:
    """Cover a whole note with its history, also under the names that it had before.

    If the note was moved or merged away, its statements are covered where they went.
    Raises NotFound if the caller can see neither a file nor a version of it.
    """
    timeline = inventory.timeline
    path = timeline.spelling_of(path)
    if path in timeline.present and not inventory.current(path):
        inventory.view.load(path)
    lifetimes = timeline.lifetimes(path)
    # What once had this name and lives on elsewhere is another note, unless nothing has had the name since.
    if lifetimes and not _lives_on(inventory, lifetimes[-1]):
        lifetimes = [lifetime for lifetime in lifetimes if not _lives_on(inventory, lifetime)]
    versions = _drop(inventory, lifetimes, traces)
    if not versions:
        raise no_such_note(inventory.view.shown(path))
    _drop_proposals_against(inventory, versions, traces)


def _lives_on(inventory: Inventory, lifetime: list[Entry]) -> bool:
    timeline = inventory.timeline
    last = lifetime[-1]
    leaving = [one for one in timeline.handovers_from(last.path) if timeline.lifetime_left(one)[-1] == last]
    return any(not timeline.was_undone(handover) for handover in leaving)


def _drop(inventory: Inventory, lifetimes: list[list[Entry]], traces: Traces) -> set[str]:
    """Drop these lifetimes, with those of the notes that went into them. Return each version as "path@version"."""
    entries = _with_former_lifetimes(inventory, lifetimes)
    dropped = set()
    for path in sorted({entry.path for entry in entries}):
        lineage = inventory.lineage(path)
        for entry, data, document in inventory.steps(path):
            is_withheld = data is not None and document is None
            if entry not in entries or is_withheld:
                continue
            _drop_entry(inventory, entry, document, traces)
            if document:
                dropped.add(f"{path}@{document.version}")
                traces.fates.doom(lineage.forms_at(path, document.version) if _is_note(path, document) else ())
    return dropped


def _drop_entry(inventory: Inventory, entry: Entry, document: Document | None, traces: Traces) -> None:
    path = entry.path
    traces.entries.add((entry.commit, path))
    if entry.why == MOVED_IN:
        _point_out_former_notebook(inventory, path)
    if document is None:
        return
    if _is_note(path, document):
        traces.texts.update(block.text for block in document.statements)
    if entry == inventory.timeline.entries(path)[-1]:
        traces.files.add(path)


def _is_note(path: str, document: Document) -> bool:
    """A proposal is one. A conflict's file only points at notes."""
    return not path.startswith(REVIEW) or bool(document.fields.replaces)


def _point_out_former_notebook(inventory: Inventory, path: str) -> None:
    shown = inventory.view.shown(path)
    inventory.out_of_reach.append(f"{shown} came {MOVED_IN}, whose history has it; forget its old path too")


def _with_former_lifetimes(inventory: Inventory, lifetimes: list[list[Entry]]) -> set[Entry]:
    timeline = inventory.timeline
    entries: set[Entry] = set()
    waiting = [entry for lifetime in lifetimes for entry in lifetime]
    while waiting:
        entry = waiting.pop()
        if entry in entries:
            continue
        entries.add(entry)
        for handover in timeline.handovers_to(entry):
            if not timeline.was_undone(handover):
                waiting += timeline.lifetime_left(handover)
    return entries


def _drop_proposals_against(inventory: Inventory, versions: set[str], traces: Traces) -> None:
    """A proposal is about its note's key, and often repeats most of the value."""
    for path in inventory.timeline.paths:
        if not path.startswith(REVIEW):
            continue
        if any(step.document and step.document.fields.replaces in versions for step in inventory.steps(path)):
            _drop(inventory, inventory.timeline.lifetimes(path), traces)


def by_line(inventory: Inventory, path: str, document: Document, block: Block, traces: Traces) -> None:
    """Cover one statement of a note, with its earlier wordings wherever they stood."""
    forms = _doom_with_earlier_wordings(inventory, path, document, [block], traces)
    if any(parent.how == "replaced" for form in forms for parent in form.parents):
        shown = inventory.view.shown(path)
        inventory.out_of_reach.append(f"the history of {shown} has the key's earlier values; forget the key for those")
    if any(_may_have_moved(inventory, form) for form in forms if not form.parents):
        shown = inventory.view.shown(path)
        inventory.out_of_reach.append(
            f"the history of {shown} may have an earlier wording that stood elsewhere in it; see its `history`"
        )


def _may_have_moved(inventory: Inventory, form: Form) -> bool:
    """Whether the change that brought a statement also removed one that nothing continues."""
    entry = form.entry
    lineage = inventory.lineage(entry.path)
    after = lineage.forms_at(entry.path, entry.after)
    continued = {*after, *(parent.form for one in after for parent in one.parents)}
    return not continued.issuperset(lineage.forms_at(entry.path, entry.before))


def _doom_with_earlier_wordings(
    inventory: Inventory, path: str, document: Document, blocks: Iterable[Block], traces: Traces
) -> set[Form]:
    inventory.lineage(path)
    version = inventory.traced(path, document)
    assert version is not None
    lines = {line for block in blocks for line in range(block.line, block.end_line + 1)}
    named = [form for piece, form in zip(pieces_of(document), version.forms, strict=True) if piece.line in lines]
    forms = with_ancestors(named, lambda parent: parent.how != "replaced")
    traces.fates.doom(forms)
    if any(form.entry.why == MOVED_IN for form in forms):
        _point_out_former_notebook(inventory, path)
    return forms


def by_key(key: str, applies_to: str | None, project: str | None, inventory: Inventory, traces: Traces) -> None:
    """Cover every value that a key has had: in one scope and project, or in all. What was appended to a value stays."""

    def has_key(document: Document) -> bool:
        in_scope = applies_to is None or folded(document.fields.applies_to or "") == folded(applies_to)
        in_project = project is None or same_project(document.fields.project, project)
        return document.fields.has_key(key) and in_scope and in_project

    for path in sorted(inventory.sieve.with_field(key)):
        keyed = {
            step.entry: step.document for step in inventory.steps(path) if step.document and has_key(step.document)
        }
        for lifetime in inventory.timeline.lifetimes(path) if keyed else ():
            _cover_values(inventory, lifetime, keyed, traces)


def _cover_values(inventory: Inventory, lifetime: list[Entry], keyed: dict[Entry, Document], traces: Traces) -> None:
    values = {entry: keyed[entry] for entry in lifetime if entry in keyed}
    versions = [entry for entry in lifetime if entry.after]
    if len(values) == len(versions) and not any(map(appended_to_value, values.values())):
        _drop_proposals_against(inventory, _drop(inventory, [lifetime], traces), traces)
        return
    for entry, document in values.items():
        if document.fields.sealed:
            _drop_entry(inventory, entry, document, traces)
            continue
        appended = appended_to_value(document)
        value = [block for block in document.blocks if block not in appended]
        _doom_with_earlier_wordings(inventory, entry.path, document, value, traces)
        traces.keyed.add((entry.path, document.version))


def by_source(source: str, inventory: Inventory, traces: Traces) -> None:
    """Cover all that a source has said, in every note and version. `fates.py` has the rules."""
    traces.fates.source = source
    is_from_source = traces.fates.is_from_source
    sieve = inventory.sieve
    for path in sorted(sieve.with_source(source) | sieve.with_field("sealed") | written_for(inventory, traces.fates)):
        shown = inventory.view.shown(path)
        for entry, _, document in inventory.steps(path):
            if document is None:
                continue
            is_under_its_header = any(is_from_source(fields.source) for fields in document.headers)
            is_present = entry == inventory.timeline.entries(path)[-1]
            if entry.verb == "edit" and is_from_source(entry.why) and _set_fields(inventory, entry, document):
                inventory.out_of_reach.append(f"{shown} keeps the fields that this source set; edit its header")
            if document.fields.sealed and is_under_its_header:
                _drop_entry(inventory, entry, document, traces)
            elif document.fields.sealed and is_present:
                inventory.out_of_reach.append(f"{shown} is sealed, so its statements' sources cannot be read")
            elif is_under_its_header or is_from_source(entry.why) or _has_stamp_of(document, traces.fates):
                forms = inventory.lineage(path).forms_at(path, document.version)
                if is_under_its_header and is_present and any(map(_was_typed_in, forms)):
                    inventory.out_of_reach.append(f"text that was typed into {shown} by hand, which stays")


def written_for(inventory: Inventory, fates: Fates) -> set[str]:
    """Return the paths with a commit whose reason is the forgotten source."""
    recorded = inventory.timeline.recorded
    return {path for path, entries in recorded.items() for entry in entries if fates.is_from_source(entry.why)}


def _set_fields(inventory: Inventory, entry: Entry, document: Document) -> bool:
    """Whether an edit changed only the header. A field has no stamp, so nothing follows it through later versions."""
    before = inventory.timeline.document(entry.path, entry.before)
    return before is not None and before.body == document.body


def _has_stamp_of(document: Document, fates: Fates) -> bool:
    if "`@" not in document.text:
        return False
    return any(fates.is_from_source(stamp.source) for block in document.blocks for stamp in block.stamps)


def _was_typed_in(form: Form) -> bool:
    """As opposed to a rewording, by hand, of what a source had said."""
    return all(one.stamps[0].source == BY_HAND for one in with_ancestors([form]))


def everything(inventory: Inventory, traces: Traces) -> None:
    """Cover every file and version that the caller may see."""
    for path in inventory.timeline.paths:
        for entry, data, document in inventory.steps(path):
            if document or data is None:
                _drop_entry(inventory, entry, document, traces)
