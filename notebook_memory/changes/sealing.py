"""Seal a note that was plain: its plain text is forgotten in the same step."""

import posixpath

from notebook_memory.changes import saving, traces
from notebook_memory.changes.forget import Erasure, Forgotten
from notebook_memory.notes.header import compose, set_fields, with_body
from notebook_memory.notes.names import file_name, generated_words
from notebook_memory.notes.sealing import seal
from notebook_memory.reading.view import View, parse
from notebook_memory.results import Note
from notebook_memory.store.commits import SEEN, Commit, commit_all
from notebook_memory.store.history import open_history
from notebook_memory.store.swaps import Change


def seal_note(view: View, path: str, expect: str | None) -> Note:
    with saving.changing(view):
        loaded = saving.expecting(view, path, expect)
        old = loaded.document
        if old.fields.sealed:
            return saving.result(view, loaded, "unchanged")
        plain = "\n".join(old.raw.split("\n")[old.header.body :])
        header = set_fields(old.text if old.header.body else compose({}, ""), {"sealed": True, "merged_from": None})
        text = with_body(header, seal(plain, view.settings.recipients))
        return replace_with_sealed(view, saving.screen(view, path, old.revised(text), old, plain=plain))


def replace_with_sealed(view: View, change: Change) -> Note:
    assert change.data is not None
    fields, path = parse(change.data).fields, change.path
    if generated_words(path):
        path = posixpath.join(posixpath.dirname(path), file_name(fields.title or " ".join(fields.tags) or "sealed"))
    report = Forgotten(dry_run=False)
    with open_history(view.notebook) as history:
        held, doomed = traces.Inventory(view, history), traces.Traces()
        traces.by_path(held, change.path, doomed)
        doomed.sources.clear()
        erasure = Erasure(held, doomed, report)
    arrival = change if path == change.path else Change(path, None, change.data)
    erasure.changes = [arrival, *(other for other in erasure.changes if other.path != path)]
    erasure.carry_out()
    commit_all(view.notebook, [Commit(SEEN, [arrival._replace(before=None)], view.caller, view.now, "sealed")])
    view.tell(*report.out_of_reach)
    if report.review_items:
        view.tell(f"{report.review_items} items about it were dropped from review")
    view.reload_pending()
    return saving.written(view, arrival, "updated")
