"""The changes that keep links working when notes move, and their commits.

A link that is rewritten changes no fact. So confirmed notes are rewritten too, and no stamp or date moves.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from notebook_memory.changes import saving
from notebook_memory.changes.repointing import Revised, repointed
from notebook_memory.changes.retargeting import Retargeter
from notebook_memory.errors import Conflict, InvalidInput, NotebookError, SecretRefused, WriteRefused
from notebook_memory.notes.digest import DIGEST_PATH, without_links_to
from notebook_memory.reading.healing import healing
from notebook_memory.reading.links import Graph, Located
from notebook_memory.reading.view import Loaded, View, parse
from notebook_memory.store.commits import Commit, commit_all
from notebook_memory.store.swaps import Change

_MAX_NAMED = 10  # notes in one notice


class LinkUpdates:
    """Works out all changes when it is made, which is before any note moves. No file changes before a `save`."""

    def __init__(self, views: Sequence[View], moves: Mapping[Located, Located], notes: Mapping[str, Loaded]) -> None:
        """`views` are the notebooks that the caller can read, and `notes` those that move, by their old paths."""
        self._moves = moves
        self._notes = notes
        self._changed: list[str] = []
        self._first_commit: str | None = None
        involved = {one.view.notebook.root: one.view for one in (*moves, *moves.values())}
        # To an operator every notebook is open, but one owner's links do not lead into another's.
        others = [view for view in views if view.caller or not view.notebook.drive]
        others = [view for view in others if view.notebook.root not in involved]
        searched = [*involved.values(), *others]
        healing(searched, partial(self._work_out, searched, list(involved.values())))

    def _work_out(self, views: list[View], involved: list[View]) -> None:
        self._left: dict[str, None] = {}  # the notes with a link that stays broken
        self._own: dict[str, bytes] = {}
        self._others: dict[View, list[tuple[Loaded, Change]]] = defaultdict(list)
        retargeter = Retargeter(Graph(views, whole=True), self._moves)
        for source in self._moves:
            self._own[source.path] = self._new_bytes(retargeter, source, self._notes[source.path])
        for source in retargeter.linking():
            for loaded in source.view.readable([source.path]):
                self._add_other(source, loaded, self._new_bytes(retargeter, source, loaded))
        self._sealed = [
            self._shown_afterwards(Located(view, loaded.path))
            for view in involved
            for loaded in view.readable(view.stored_snapshot().having("flag", "sealed"))
        ]

    def _shown_afterwards(self, source: Located) -> str:
        return self._moves.get(source, source).shown

    def _new_bytes(self, retargeter: Retargeter, source: Located, loaded: Loaded) -> bytes:
        document = loaded.document
        try:
            text, is_complete = retargeter.retargeted(source, document)
            data = document.data if text == document.text else document.revised(text)
        except InvalidInput:  # it would be too large, or its encoding is unknown
            data, is_complete = document.data, False
        if not is_complete:
            self._left[self._shown_afterwards(source)] = None
        return data

    def _add_other(self, source: Located, loaded: Loaded, data: bytes) -> None:
        view = source.view
        if data == loaded.document.data:
            return
        if not view.writable:
            self._left[source.shown] = None
            return
        try:
            change = saving.screen_bytes(view, source.path, data, loaded.document)
        except (InvalidInput, SecretRefused, WriteRefused):
            self._left[source.shown] = None
        else:
            self._others[view].append((loaded, saving.keeping_date(change, loaded)))

    def bytes_of(self, path: str) -> bytes:
        """Return what the note that leaves this path holds afterwards."""
        return self._own[path]

    def save_with(self, view: View, arrivals: Mapping[str, Change]) -> None:
        """Commit the moves within a notebook together with the links to them, under `saving.changing`.

        `arrivals` has the change that writes each note, by its old path. Raises Conflict if a file changed meanwhile.
        """
        others = self._others.pop(view, [])
        revised = {loaded.path: _revised(loaded, change) for loaded, change in others}
        revised |= {path: _revised(self._notes[path], arrival) for path, arrival in arrivals.items()}
        # History ties an old path to a new one by their commit, so each move has its own.
        groups = [[arrival, Change(path, revised[path].old.version, None)] for path, arrival in arrivals.items()]
        last_move = groups.pop() if groups else []
        links = [change for _, change in others]
        groups.append(_with_digest(view, [*last_move, *links], list(revised)))
        self._commit(view, "move", groups)
        self._changed += [view.shown(loaded.path) for loaded, _ in others]
        if in_review := repointed(view, revised):
            self._commit(view, "fix", [in_review])
            view.reload_pending()

    def _commit(self, view: View, verb: str, groups: list[list[Change]]) -> None:
        """All later commits have the first one's id as their run, so that `undo` of that reverses them too."""
        commits = []
        for changes in groups:
            one = Commit(verb, changes, who=view.caller, at=view.now)
            commits.append(replace(one, run=self._first_commit))
            self._first_commit = self._first_commit or one.id
        done = {change.path for applied in commit_all(view.notebook, commits) for change in applied}
        saving.reindex(view, sorted(done))
        if missed := next((change for changes in groups for change in changes if change.path not in done), None):
            raise Conflict(f"{view.shown(missed.path)} changed meanwhile; read it again and repeat the change")

    def save_the_rest(self) -> None:
        """Commit the links of each other notebook. Hold no lock then, as two writers could wait for each other."""
        for view, others in list(self._others.items()):
            try:
                with saving.changing(view):
                    self.save_with(view, {})
            except NotebookError:  # the move itself is done
                self._left |= dict.fromkeys(view.shown(loaded.path) for loaded, _ in others)

    @property
    def notices(self) -> list[str]:
        """What was changed, and what was not."""
        own = [to.shown for source, to in self._moves.items() if self._is_rewritten(source.path)]
        changed = [*own, *self._changed]
        notices = []
        if self._left:
            notices.append(f"a link could not be updated in {_listed(list(self._left))}; edit it there")
        if changed:
            count = "1 note" if len(changed) == 1 else f"{len(changed)} notes"
            notices.append(f"links were updated in {count}: {_listed(changed)}")
        if self._sealed:
            notices.append(f"any links in sealed text stay as they are; check {_listed(self._sealed)}")
        return notices

    def _is_rewritten(self, path: str) -> bool:
        return self._own[path] != self._notes[path].document.data


def _revised(loaded: Loaded, change: Change) -> Revised:
    return Revised(change.path, loaded.document, parse(change.data or b""))


def _with_digest(view: View, changes: list[Change], outdated: list[str]) -> list[Change]:
    """The digest must not go on quoting these notes, and its own note may have links that change."""
    own = next((change for change in changes if change.path == DIGEST_PATH), None)
    if own is None or own.data is None:
        return [*changes, *saving.digest_update(view, outdated)]
    document = parse(own.data)
    text = without_links_to(document, outdated)
    if text == document.text:
        return changes
    return [own._replace(data=document.revised(text)) if change is own else change for change in changes]


def _listed(paths: list[str]) -> str:
    more = f" and {len(paths) - _MAX_NAMED} more" if len(paths) > _MAX_NAMED else ""
    return ", ".join(paths[:_MAX_NAMED]) + more
