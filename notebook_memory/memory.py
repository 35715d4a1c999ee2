"""`Memory`: what one owner may read and change. Each method finds the caller's view of a notebook, and delegates.

A name such as `changes.editing` loads its module on first use (see `lazy.py`), so that a one-shot search starts fast.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from types import EllipsisType
from typing import Any

from notebook_memory import changes, reading, recall, upkeep
from notebook_memory import consolidate as consolidation
from notebook_memory.errors import InvalidInput, NotFound
from notebook_memory.notes.dates import as_time
from notebook_memory.notes.fields import folded
from notebook_memory.notes.zones import Zone
from notebook_memory.reading import lookup
from notebook_memory.reading.filters import read_filters
from notebook_memory.reading.mount import Mount, Route
from notebook_memory.reading.owner_zone import zone_of
from notebook_memory.reading.projects import checked_project
from notebook_memory.reading.view import View
from notebook_memory.recall.query import Query
from notebook_memory.recall.search import search
from notebook_memory.results import Note, Notes, Progress, SearchResult
from notebook_memory.store.spelling import move_target

When = date | str | None  # a date, a datetime, or text such as "2026-11-03"
Words = str | Iterable[str] | None  # a list, or one text with commas
Sources = str | Sequence[str] | None  # one, or any of several
Where = Mapping[str, Any] | None  # conditions on own fields
Places = str | Sequence[str]  # a path, "path:line", or a list of them
Project = str | EllipsisType | None  # a name; None for every project; left out for the memory's own


class Memory:
    """One owner's memory: their own notebook, and the shared ones that are open to them.

    Get one from `Drive.memory`. It is safe to share between threads.

        memory = Drive.init("memory").memory("alice")
        note = memory.remember("Lives in Paris.", key="city", source="chat/1", confirmed=True)
        memory.search("where does she live?").hits[0].text

    These words mean the same in every method:

    - A `path` is relative to the folder that was opened, so on a drive it starts with the notebook: "alice/tea.md".
    - A time is a `date`, a `datetime` or text such as "2026-11-03". A time of day with no zone is UTC. A date
      alone in `since`, `until` or `as_of` is that day in the owner's zone, which the `timezone` setting names.
    - `source` says where a text came from: a chat, a URL, a file or a person.
    - `confirmed` says that a person stated or checked it. An agent's own inference is not confirmed.
    - `expect` is a `Note.version`. The change is refused with `Conflict` unless the note is still at that version.
    - `progress` is called as `progress(what, done, total)` during long work. What it raises goes on to the caller.

    Besides the errors that it names, any method can raise:

    - `InvalidInput` for an argument that cannot be used, with `InvalidPath` and `TooLarge` as special cases.
    - `AccessDenied` for a notebook that the caller may not write to. One that they may not read gives `NotFound`.
    - `SettingsError`, `DriveUnavailable` or `StorageError` when the settings, the mount or the disk are at fault.

    A method that writes text can also raise `SecretRefused` when the text holds a credential, and `WriteRefused` when
    the drive's `before_write` says no. A refused call has changed nothing.

    Attributes:
        owner: Whose memory it is. It is None for an operator, and in a plain folder where none was named.
        project: The project that it is bound to, if any. It then writes that project by default, and reads that
            project's notes and those of none.
    """

    def __init__(self, mount: Mount, owner: str | None, *, operator: bool = False, project: str | None = None) -> None:
        """Not for direct use: `Drive.memory` and `Drive.all_owners` make one."""
        self._mount = mount
        self._operator = operator
        self.owner = owner
        self.project = checked_project(project)

    def __repr__(self) -> str:
        return f"<Memory of {self.owner or 'all owners'} in {self._mount.root}>"

    @property
    def mount(self) -> Mount:
        """The opened folder. It is for the package's own adapters, and not a part of the stable interface."""
        if self.owner is None and not self._operator:
            self._mount.refuse_if_drive()
        return self._mount

    @property
    def home(self) -> str:
        """What the paths in the caller's own notebook start with: "alice/" on a drive, "" in a plain folder."""
        return self._view().notebook.prefix

    def in_project(self, project: str | None) -> Memory:
        """Give the same owner's memory, bound to another project.

        Args:
            project: Its name, in which case does not count. With None it sees every project, and writes none.

        Returns:
            A new object. This one stays as it is.

        Raises:
            InvalidInput: The name is empty, or is not one line of up to 200 characters.
        """
        return Memory(self._mount, self.owner, operator=self._operator, project=project)

    def _project(self, given: Project) -> str | None:
        return self.project if given is ... else checked_project(given)

    def _view(self, notebook: str | None = None, project: Project = ...) -> View:
        return self.mount.view(self.owner, notebook).bound_to(self._project(project))

    def _views(self, project: Project = ...) -> builtins.list[View]:
        views = [view.bound_to(self._project(project)) for view in self.mount.views(self.owner)]
        zone = self._zone(views)
        for view in views:
            view.zone = zone
        return views

    def _zone(self, views: Sequence[View]) -> Zone:
        """The caller's zone. Their own notebook is mostly the first of the views, and then need not be read again."""
        if views and (not self.mount.is_drive or (self.owner is not None and _is_own(views[0]))):
            return views[0].zone
        return zone_of(self.mount, self.owner)

    def _route(self, path: str, *, to_write: bool = False) -> Route:
        route = self.mount.route(self.owner, path, to_write=to_write)
        route.view.bound_to(self.project)
        return route

    # Reading

    def search(
        self,
        question: str,
        *,
        limit: int = 5,
        kind: Words = None,
        tags: Words = None,
        since: When = None,
        until: When = None,
        confirmed: bool | None = None,
        under: str = "",
        as_of: When = None,
        outdated: bool = False,
        deep: bool = False,
        trim: bool = False,
        explain: bool = False,
        progress: Progress | None = None,
        project: Project = ...,
        source: Sources = None,
        where: Where = None,
    ) -> SearchResult:
        """Find the passages that answer a question, in every notebook that the caller may read.

            result = memory.search("which package manager?")
            if result.match != "none":
                print(result.hits[0].text, result.hits[0].source)

        Args:
            question: Plain words, which are never read as query syntax. Dates and identifiers in it count.
                Of one over 1,000 characters, the most telling part is searched for.
            limit: The most hits to return, from 0 to 1,000.
            kind: Only notes of this kind, or of any of these kinds.
            tags: Only notes that have all of these tags.
            since: Only statements from this time on.
            until: Only statements up to this time. A date includes the whole day.
            confirmed: Only confirmed statements for True, and only unconfirmed ones for False.
            under: Only notes in this folder.
            as_of: Answer with what held at this time, by the statements' dates. A date includes the whole day.
            outdated: Give replaced statements too, each after what holds in its place.
            deep: Have larger models read the best hits. The order and `match` get better, in some tenths of a second.
            trim: Leave out the hits that are far behind the best, or unrelated. Use it for what a model will read.
            explain: Fill each hit's `signals` with the parts of its score.
            progress: Hears about any indexing that has to come first.
            project: Search as if bound to this project, or with None in all projects.
            source: Only statements from this source, or from any of these. "chat/42" covers "chat/42#3".
            where: Only notes whose own fields pass, as in `{"chat": "c1", "score": {"gte": 0.5}}`. The tests are
                "eq", "ne", "in", "gt", "gte", "lt", "lte" and "present". A list passes if any of its items does.

        Returns:
            The hits, best first, and how sure they are. When its `match` is "none", any hits are only the closest.
            A replaced statement gives way to its successor, unless the question asks what held before. One that is
            only likely replaced comes right after its successor. `Hit.outdated` says so in either case.

        Raises:
            InvalidInput: The question is empty, or a filter cannot be used.
            TooLarge: The question is over 1 MiB.
        """
        views = self._views(project)
        zone = self._zone(views)
        filters = read_filters(
            kind=kind,
            tags=tags,
            since=since,
            until=until,
            confirmed=confirmed,
            source=source,
            where=where,
            under=self.mount.spell_folder(self.owner, under),
            as_of=as_of,
            zone=zone,
        )
        _set_clocks(views, filters.as_of)
        query = Query(
            question, limit=limit, filters=filters, outdated=outdated, deep=deep, explain=explain, progress=progress
        )
        return search(views, query._replace(trim="close") if trim else query)

    def context(
        self,
        question: str | None = None,
        *,
        tokens: int = 1000,
        under: str = "",
        count: Callable[[str], int] | None = None,
        deep: bool = False,
        as_of: When = None,
        outdated: bool = False,
        project: Project = ...,
        episodes: bool = True,
        kind: Words = None,
        tags: Words = None,
        since: When = None,
        until: When = None,
        confirmed: bool | None = None,
        source: Sources = None,
        where: Where = None,
    ) -> recall.context.Context:
        """Give text for a prompt: the pinned notes, then the statements that matter most, each with its source.

        Args:
            question: The task or question at hand. With none, it gives an overview of the most important notes.
            tokens: The budget, from 1 to 200,000. Statements are never cut to fit it.
            under: Only notes in this folder.
            count: Your model's token counter. By default an estimate that errs high is used.
            deep: As in `search`.
            as_of: As in `search`.
            outdated: As in `search`.
            project: As in `search`.
            episodes: False leaves out the notes of that kind, such as ingested chats, unless they are pinned.
            kind: As in `search`.
            tags: As in `search`.
            since: As in `search`.
            until: As in `search`.
            confirmed: As in `search`.
            source: As in `search`.
            where: As in `search`.

        Returns:
            The `text`, with the hits that are in it and how many were left out.

        Raises:
            InvalidInput: The budget is out of range.
            TooLarge: The question is over 1 MiB.
        """
        views = self._views(project)
        filters = read_filters(
            kind=kind,
            tags=tags,
            since=since,
            until=until,
            confirmed=confirmed,
            source=source,
            where=where,
            under=self.mount.spell_folder(self.owner, under),
            as_of=as_of,
            zone=self._zone(views),
        )
        _set_clocks(views, filters.as_of)
        if not episodes:
            filters = filters._replace(but_kind="episode")
        return recall.context.context(views, question, tokens, filters, count, deep=deep, outdated=outdated)

    def relevant_to(self, prompt: str, *, conversation: str | None = None) -> SearchResult:
        """Find the few facts that are worth showing with a prompt that did not ask for any. Often there are none.

        Args:
            prompt: What the person typed, of any kind: a task, a question, a pasted error or just "yes".
            conversation: The source of the chat that it is from. The turns of that chat are left out.

        Returns:
            Up to three hits, and any that they likely replace or are likely replaced by.

        Raises:
            InvalidInput: The prompt is empty.
            TooLarge: The prompt is over 1 MiB.
        """
        views = self._views()
        filters = read_filters(zone=self._zone(views))._replace(but_turns_of=conversation)
        return search(views, Query(prompt, filters=filters, unasked=True))

    def get(
        self, key: str, *, as_of: When = None, applies_to: str | None = None, project: Project = ...
    ) -> Note | None:
        """Give the current value of a key. The caller's own notebook is asked before the shared ones.

        Args:
            key: The key that it was remembered with. Case does not count.
            as_of: Give the value that it had at this time instead.
            applies_to: Give its value for this scope, or else the one that holds everywhere. By default the one that
                holds everywhere comes first, and notices name the others.
            project: As in `search`. In a project its own value wins. With none, that for every project comes first.

        Returns:
            The note, whose `body` is the value. None if there is no value, or if it has expired. For a value that was
            replaced it is the successor, with a notice, or None if that is gone or is only a part of a note.

        Raises:
            InvalidInput: The key or `applies_to` is not text, or `as_of` is not a time.
        """
        if not isinstance(key, str):
            raise InvalidInput("a key is text, such as home-city")
        if not isinstance(applies_to, str | None):
            raise InvalidInput("applies_to is text, such as web")
        views = self._views(project)
        note = lookup.get(views, key, _moment(as_of, self._zone(views)), applies_to)
        if note is None or as_of is not None or not views[0].project:
            return note
        view = self._route(note.path).view.bound_to(views[0].project)
        return replace(note, notices=note.notices + reading.overrides.rival_notices(views, view, note))

    def read(self, path: str, *, as_of: When = None, version: str | None = None) -> Note:
        """Read one note.

        Args:
            path: The note. The path of one that was merged leads to its topic, with a notice.
            as_of: Read it as it was at this time.
            version: Read this version, as `history` lists it.

        Returns:
            The note, even if it has expired.

        Raises:
            NotFound: There is no such note, or it has no such version.
        """
        view, inner = self._route(path)
        if as_of is not None:
            view.zone = zone_of(self.mount, self.owner)
        return lookup.read(view, inner, _moment(as_of, view.zone), version)

    def list(
        self,
        *,
        under: str = "",
        project: Project = ...,
        limit: int | None = None,
        after: str | None = None,
        kind: Words = None,
        tags: Words = None,
        since: When = None,
        until: When = None,
        confirmed: bool | None = None,
        source: Sources = None,
        where: Where = None,
    ) -> Notes:
        """List the notes that the caller may read, all at once or a page at a time.

            page = memory.list(limit=50)
            following = memory.list(limit=50, after=page.next_after) if page.next_after else []

        A note passes the filters if any of its statements does.

        Args:
            under: Only notes in this folder.
            project: As in `search`.
            limit: The most notes to give. Only those are read.
            after: Start after this path, which need not exist any more.
            kind: As in `search`.
            tags: As in `search`.
            since: As in `search`.
            until: As in `search`.
            confirmed: As in `search`.
            source: As in `search`.
            where: As in `search`.

        Returns:
            A list of notes, by notebook and then by path. Its `notices` name the files that were left out, and its
            `next_after` is None on the last page.
        """
        views = self._views(project)
        filters = read_filters(
            kind=kind,
            tags=tags,
            since=since,
            until=until,
            confirmed=confirmed,
            source=source,
            where=where,
            under=self.mount.spell_folder(self.owner, under),
            zone=self._zone(views),
        )
        return reading.listing.list_notes(views, filters, reading.listing.Page(limit, after))

    def projects(self) -> dict[str, int]:
        """List the projects that the caller's notes name, whichever one the memory is bound to.

        Returns:
            How many notes each has, by its name in lower case, in the order of the alphabet.
        """
        return lookup.projects(self._views())

    def links(self, path: str) -> recall.related.Links:
        """Find the notes that a note links to, those that link to it, and those that resemble it.

        Args:
            path: The note.

        Returns:
            Their paths, and the links that lead nowhere.

        Raises:
            NotFound: There is no such note.
        """
        views = self._views()
        routed, inner = self._route(self.read(path).path)
        view = next(one for one in views if one.notebook.root == routed.notebook.root)
        return recall.related.links_of(views, view, view.load(inner))

    def history(self, path: str) -> builtins.list[reading.past.Revision]:
        """List the versions of a note, also under the paths that it had before a `move`.

        Args:
            path: The note, which may have been deleted.

        Returns:
            Who changed it, when and why, newest first. An edit by hand is there once `sync` has recorded it.

        Raises:
            NotFound: There is no such note, and there never was.
        """
        view, inner = self._route(path)
        return reading.past.revisions(view, inner)

    def diff(self, path: str, old: str, new: str | None = None) -> str:
        """Compare two versions of a note.

        Args:
            path: The note.
            old: A version, as `history` lists it.
            new: Another one; by default the present one.

        Returns:
            A unified diff, which is empty if they have the same lines.

        Raises:
            NotFound: There is no such note, or it has no such version.
        """
        return reading.past.diff(self.read(path, version=old), self.read(path, version=new))

    def why(self, path: str) -> builtins.list[reading.provenance.Provenance]:
        """Trace each statement of a note to where it came from, through merges and moves.

        Args:
            path: The note. For one that was merged, it gives the statements that it brought into its topic.

        Returns:
            Each statement with its source, and with the notes that it was in before as its `origins`. Its
            `replaces` and `replaced_by` are the statements that came before and after it.

        Raises:
            NotFound: There is no such note.
        """
        view, inner = self._route(path)
        return reading.provenance.why(view, inner)

    def deleted(self) -> builtins.list[reading.past.Revision]:
        """List the deleted and expired notes that `restore` can bring back.

        Returns:
            The removal of each, with the note's last version as its `version`.
        """
        return [revision for view in self._views() for revision in reading.past.deleted(view)]

    # Writing

    def remember(
        self,
        text: str,
        *,
        source: str | None = None,
        confirmed: bool = False,
        key: str | None = None,
        kind: str | None = None,
        title: str | None = None,
        tags: Words = None,
        applies_to: str | None = None,
        importance: int | None = None,
        pinned: bool | None = None,
        expires: When = None,
        verify: str | None = None,
        merge: bool | None = None,
        sealed: bool | None = None,
        author: str | None = None,
        updated: When = None,
        fields: Mapping[str, Any] | None = None,
        notebook: str | None = None,
        replaces: Places | None = None,
        project: Project = ...,
    ) -> Note:
        """Store one fact. It is on disk, and can be found, when this returns.

            memory.remember("Uses pnpm, never npm.", source="chat/42", confirmed=True, key="package-manager")

        A new fact becomes a note. One that is known already makes no second note, and gets a stamp for each new
        source. The same words with another title, project, `applies_to`, tags or `fields` are another fact.

        With a `key` it replaces the value that the key has for the same project and `applies_to`. A value has one
        source, which a repeat changes only if it confirms the value. What is unconfirmed changes nothing that is
        confirmed: another value waits in `review`, and a repeat's settings are left out, with a notice.

        Args:
            text: The fact, in words that make sense without the conversation.
            source: Where it came from.
            confirmed: Whether a person stated or checked it.
            key: A name for a fact that has one current value, such as "home-city".
            kind: "fact", "preference", "decision", "lesson", "episode", "procedure", or a word of your own.
            title: The note's title.
            tags: Its tags.
            applies_to: Where it holds, if not everywhere. This is always shown with it.
            importance: From 1 to 5; 3 by default.
            pinned: Put it first in every context.
            expires: From this time on, leave it out of search, `get` and context.
            verify: How to check the fact live. It is shown, and never run.
            merge: False keeps the nightly pass from ever merging it.
            sealed: Encrypt it to the keys of the `sealing.recipients` setting. It may then hold a secret.
            author: Who wrote it, where that is not the owner.
            updated: When it was said, if not now. It does not replace a key's newer value.
            fields: Header fields of your own, with lower-case names and any JSON values. They are searched too,
                come back as `fields` on notes and hits, and can be filtered by with `where`.
            notebook: A shared notebook, or an added folder such as "@team", in place of the caller's own.
            replaces: What no longer holds because of it: a path, "path:line", or a list of them. It works as
                `supersede` does, in the same commit.
            project: The project that it holds in, or None for every project. By default it is the memory's own.

        Returns:
            The note that holds the fact. Its `outcome` is "created", "updated", "unchanged" or "pending", and its
            `similar` has up to three statements that it may replace. "pending" means that something waits in review:
            a key's new value, and then this is the note that stays as it was, or its claim to replace a statement.

        Raises:
            InvalidInput: The text is empty, or a field or `replaces` cannot be used.
            NotFound: `replaces` names no note or statement.
            SecretRefused: The text or a field holds a credential.
            Conflict: Twenty corrections of this key wait in review already.
        """
        holds_in = self._project(project)
        view = self._view(notebook, holds_in or self.project)
        given: dict[str, object] = {
            "key": key,
            "kind": kind,
            "title": title,
            "tags": tags,
            "applies_to": applies_to,
            "author": author,
            "importance": importance,
            "pinned": pinned,
            "expires": expires,
            "verify": verify,
            "merge": merge,
            "sealed": sealed,
            "updated": updated,
        }
        if holds_in:
            given |= changes.saving.default_project(view)
        header = changes.arguments.checked_fields(given, fields)
        statement = changes.arguments.checked_statement(text, is_value="key" in header)
        stamp = changes.arguments.new_stamp(view, source, confirmed=confirmed)
        replaced = changes.targets.addresses(replaces, self._route, argument="replaces")
        note = changes.remember.remember(view, statement, stamp, header, replaced)
        if note.sealed:
            return note
        similar = recall.similar.replaced_by_it(view, statement, note)
        rivals = reading.overrides.rival_notices(self._views(view.project), view, note) if key and view.project else []
        return replace(note, similar=similar, notices=list(dict.fromkeys(note.notices + view.told + rivals)))

    def supersede(self, old: Places, *, by: str, source: str | None = None, expect: str | None = None) -> Note:
        """Say that a statement no longer holds, and which one has taken its place.

            memory.supersede("alice/jest.md", by="alice/vitest.md")

        The old statement stays in its note, marked as replaced, and search gives its successor instead. An unconfirmed
        statement replaces no confirmed one: that claim waits in `review`. So does a second successor for a statement
        that has one. Where `by` was itself replaced by `old`, the fact has changed back, and `by` holds again.

        Args:
            old: A path for a whole note, "path:line" for one statement, or a list of them. The path of a note that was
                merged stands for the statements that it brought into its topic.
            by: The successor, as a path or "path:line", in the same notebook.
            source: On what ground it is replaced. That goes into history.
            expect: The version that the note of `old` must be at.

        Returns:
            The successor's note. Its `outcome` is "updated", "unchanged", or "pending" if a claim waits in review.

        Raises:
            NotFound: There is no such note, or no statement on that line.
            InvalidInput: The two are the same or are in different notebooks, a topic is named with no line, the line
                is a table's row, or a note has git's conflict markers.
            Conflict: The note is not at `expect`.
        """
        replaced = changes.targets.addresses(old, self._route, argument="old")
        if not replaced or not isinstance(by, str):
            raise InvalidInput('name what is replaced as old, and its one successor as by: a path or "path:line"')
        (successor,) = changes.targets.addresses(by, self._route, argument="by")
        ground = changes.arguments.checked_source(source)
        return changes.superseding.supersede(replaced[0].view, replaced, successor, source=ground, expect=expect)

    def write(
        self,
        path: str,
        text: str,
        *,
        source: str | None = None,
        confirmed: bool | None = None,
        expect: str | None = None,
        body_only: bool = False,
    ) -> Note:
        """Write a whole note at a path of your choice. The header gets the fields that say where it came from.

        Statements that the note had before keep their source and state. New ones beside them get stamps, unless they
        have the header's source and state.

        Args:
            path: Where the note goes. It ends in ".md".
            text: The whole file, with or without a header.
            source: Where the new text came from.
            confirmed: Whether a person stated or checked it. By default a new note's own header decides, and new text
                in an existing note is unconfirmed.
            expect: The version to replace. It is required where the note exists.
            body_only: The text is only the body, and the header stays.

        Returns:
            The note, with its `outcome`.

        Raises:
            Conflict: The note exists and is not at `expect`, or another note has its key.
            InvalidInput: The text has a broken header, or the note is sealed.
            NotFound: `expect` is given, and there is no such note.
        """
        view, inner = self._route(path, to_write=True)
        stamp = changes.arguments.new_stamp(view, source, confirmed=confirmed)
        return changes.editing.write(view, inner, text, stamp, confirmed=confirmed, expect=expect, body_only=body_only)

    def append(
        self, path: str, text: str, *, source: str | None = None, confirmed: bool = False, expect: str | None = None
    ) -> Note:
        """Add one statement at the end of a note, as a list item with a stamp of its own.

        Args:
            path: The note, which is created if it is not there.
            text: The statement. A list, such as "- [ ] Buy garlic", is added as its items.
            source: Where it came from.
            confirmed: Whether a person stated or checked it.
            expect: The version that the note must be at.

        Returns:
            The note, with its `outcome`.

        Raises:
            Conflict: The note is not at `expect`.
            InvalidInput: The text is empty, or the note is sealed or has expired.
        """
        view, inner = self._route(path, to_write=True)
        statement = changes.arguments.checked_statement(text)
        stamp = changes.arguments.new_stamp(view, source, confirmed=confirmed)
        return changes.editing.append(view, inner, statement, stamp, expect)

    def edit(
        self,
        path: str,
        old: str | None = None,
        new: str | None = None,
        *,
        source: str | None = None,
        confirmed: bool = False,
        expect: str | None = None,
        fields: Mapping[str, Any] | None = None,
    ) -> Note:
        """Replace a piece of text in a note, or else set fields of its header.

        The changed statement gets a stamp with the edit's source and state, and all others keep theirs. In a note that
        is one fact, such as a key's value, the header takes them instead.

        Args:
            path: The note.
            old: Text that is in the note exactly once.
            new: What to put in its place.
            source: Where the new text came from.
            confirmed: Whether a person stated or checked the new text. Only then do a confirmed note's fields change.
            expect: The version that the note must be at.
            fields: In place of `old` and `new`: your own fields, or ones such as `tags` and `title`. None removes one.

        Returns:
            The note, with its `outcome`.

        Raises:
            NotFound: There is no such note, or `old` is not in it.
            InvalidInput: `old` is in it more than once, the note is sealed, or the edit would change the header's
                owner, author, source or state.
            Conflict: The note is not at `expect`.
        """
        view, inner = self._route(path)
        stamp = changes.arguments.new_stamp(view, source, confirmed=confirmed)
        if fields is not None and old is None and new is None:
            return changes.properties.set_properties(view, inner, fields, stamp=stamp, expect=expect)
        if fields is not None or old is None or new is None:
            raise InvalidInput("give either the old text and the new, or fields")
        return changes.editing.edit(view, inner, old, new, stamp=stamp, expect=expect)

    def confirm(
        self, path: str, *, line: int | None = None, source: str | None = None, expect: str | None = None
    ) -> Note:
        """Mark a note, or one statement of it, as checked by a person. It keeps its own source and date.

        Args:
            path: The note.
            line: Only the statement on this line, as a `Hit` gives it.
            source: On what ground it is confirmed. That goes into the note's history.
            expect: The version that the note must be at.

        Returns:
            The note, with its `outcome`.

        Raises:
            NotFound: There is no such note, or no statement on that line.
            InvalidInput: The line is in a table, which is confirmed with its whole note, or the note has git's
                conflict markers.
            Conflict: The note is not at `expect`.
        """
        view, inner = self._route(path)
        stamp = changes.arguments.new_stamp(view, source, confirmed=True)
        return changes.editing.confirm(view, inner, stamp, line, expect)

    def pin(self, path: str, *, pinned: bool = True, expect: str | None = None) -> Note:
        """Put a note first in every context, or stop doing so.

        Args:
            path: The note.
            pinned: False takes the pin off.
            expect: The version that the note must be at.

        Returns:
            The note, with its `outcome`.

        Raises:
            NotFound: There is no such note.
            Conflict: The note is not at `expect`.
        """
        view, inner = self._route(path)
        return changes.editing.pin(view, inner, pinned, expect)

    def seal(self, path: str, *, expect: str | None = None) -> Note:
        """Encrypt a note's body, and forget its plain text for good. The header stays readable.

        Args:
            path: The note.
            expect: The version that the note must be at.

        Returns:
            The note. Its `path` is a new one if its name was made from its text.

        Raises:
            SettingsError: The `sealing.recipients` setting has no usable key.
            NotFound: There is no such note.
            Conflict: The note is not at `expect`.
        """
        view, inner = self._route(path)
        return changes.sealing.seal_note(view, inner, expect)

    def move(self, path: str, to: str, *, expect: str | None = None) -> Note:
        """Move a note, and update the links to it and its own relative links. Within a notebook its history goes along.

        Only the links' targets change. The notices name the notes that were updated, and any that could not be.

        Args:
            path: The note.
            to: Its new path, which may be in another notebook that the caller may write to.
            expect: The version that the note must be at.

        Returns:
            The note at its new path.

        Raises:
            NotFound: There is no such note.
            Conflict: A note is at `to`, the other notebook has its key already, or it is not at `expect`.
        """
        view, inner = self._route(path)
        target, new_inner = self._route(to, to_write=True)
        if target.notebook.root == view.notebook.root:
            one = changes.filing.Move(inner, move_target(inner, new_inner, given=to), expect)
            return changes.filing.move(self._views(), view, [one])[0]
        return changes.filing.move_across(self._views(), view, inner, target, new_inner, expect)

    def rename_project(self, old: str, new: str) -> changes.renaming.Renamed:
        """Give all notes of one project to another, in every notebook that the caller may write to.

        Args:
            old: The name that they have.
            new: The name that they get. If it has notes already, the nightly pass asks about keys that both have.

        Returns:
            The notes that changed, and what `undo` takes.

        Raises:
            NotFound: No note has the old name.
        """
        former, name = checked_project(old), checked_project(new)
        if former is None or name is None:
            raise InvalidInput("give the project's old name and its new one")
        views = self._views(project=None)
        if folded(former) not in lookup.projects(views):
            raise NotFound(f'no note has the project "{former}"; `projects` lists those that there are')
        report = changes.renaming.Renamed()
        run_id = consolidation.runs.new_run_id(views[0].now)
        for view in views:
            changes.renaming.rename_project(view, former, name, run_id, report)
        return report

    def delete(self, path: str, *, line: int | None = None, expect: str | None = None) -> changes.filing.Deleted:
        """Delete a note or one statement. It stays in history, so `restore` brings it back; `forget` is for good.

        Args:
            path: The note.
            line: Only the statement or table row on this line. A note with nothing else in it goes too.
            expect: The version that the note must be at.

        Returns:
            The path and the version that `restore` takes.

        Raises:
            NotFound: There is no such note, or no statement on that line.
            Conflict: The note is not at `expect`.
        """
        view, inner = self._route(path)
        return changes.filing.delete(view, inner, line, expect)

    def restore(self, path: str, version: str | None = None, *, expect: str | None = None) -> Note:
        """Put an earlier version of a note back, as a new step in its history.

        Args:
            path: The note.
            version: As `history` or `delete` gives it. For a deleted note it is the last one by default.
            expect: The version that the note must be at now.

        Returns:
            The note, with its `outcome`.

        Raises:
            NotFound: History has no such version, or none was named for a note that is not deleted.
            Conflict: Another note has its key by now, or it is not at `expect`.
        """
        view, inner = self._route(path)
        return changes.filing.restore(view, inner, version, expect)

    def forget(
        self,
        path: str | None = None,
        *,
        line: int | None = None,
        key: str | None = None,
        source: str | None = None,
        everything: bool = False,
        notebook: str | None = None,
        expect: str | None = None,
        dry_run: bool = False,
        applies_to: str | None = None,
        item: str | None = None,
    ) -> changes.forget.Forgotten:
        """Remove every trace of something from notes, history, review and indexes. It cannot be undone.

        Give exactly one of `path`, `key`, `source`, `item` and `everything`. It follows a statement through edits,
        moves and merges. Other statements with the same words stay, and are named in `resembling`.

            for quote in memory.forget(source="chat/42", dry_run=True).quotes:
                print(quote.path, quote.text)

        Args:
            path: A note, which may have been deleted or merged.
            line: With `path`, only the statement on this line.
            key: Every value that this key has had. In a memory that is bound to a project, only that project's.
            source: All that came from this source. "chat/42" covers "chat/42#3". Its edits of other text are taken
                back. Where it gave a key's value, the key has none afterwards; `restore` brings back the one before.
            everything: The whole notebook. A memory that is bound to a project refuses this.
            notebook: Without `path`, a shared notebook in place of the caller's own.
            expect: With `path`, the version that the note must be at.
            dry_run: Only report what would go, and quote it.
            applies_to: With `key`, only its values for this scope.
            item: The `id` of a proposed correction, which may have been rejected. Its note stays.

        Returns:
            What went, and what is `out_of_reach`, such as backups and git history.

        Raises:
            InvalidInput: Not exactly one thing to forget was named.
            NotFound: There is no such note or item, or no statement on that line.
            Conflict: The note is not at `expect`, or an editor saved it at that very moment.
        """
        named = [path is not None, key is not None, source is not None, item is not None, everything is True]
        lacks_path = path is None and (line is not None or expect is not None)
        if named.count(True) != 1 or "" in (key, source) or lacks_path:
            raise InvalidInput(
                "say what to forget: one of a path (with a line, if you like), a key, a source, an item, or everything"
            )
        if not all(isinstance(one, str | None) for one in (key, source, applies_to)) or (applies_to and not key):
            raise InvalidInput("a key and a source are text, and applies_to goes only with a key")
        if item is not None:
            view, inner = changes.review.find_past_item(self._views(), item)
            return changes.forget.forget_path(view, inner, line=None, expect=None, dry_run=dry_run)
        if path is not None:
            view, inner = self._route(path)
            return changes.forget.forget_path(view, inner, line=line, expect=expect, dry_run=dry_run)
        view = self._view(notebook)
        others = changes.forget.others_beside(view, self.mount)
        if key is not None:
            return changes.forget.forget_key(view, key, applies_to, others=others, dry_run=dry_run)
        if source is not None:
            return changes.forget.forget_source(view, source, others=others, dry_run=dry_run)
        return changes.forget.forget_everything(view, others=others, dry_run=dry_run)

    # Review

    def review(self, *, rejected: bool = False) -> builtins.list[changes.review.ReviewItem]:
        """List what waits for a person: unconfirmed corrections, conflicts, and facts that may have changed.

        Args:
            rejected: List instead the rejected corrections that history still has. `forget` takes their ids.

        Returns:
            The items with their `sides`, by notebook and then oldest first.
        """
        listing = changes.review.rejected if rejected else changes.review.review
        return [item for view in self._views(project=None) for item in listing(view)]

    def accept(
        self, item: str, *, keep: int | None = None, source: str | None = None, expect: str | None = None
    ) -> Note:
        """Take a proposed correction, with every field that it states, or keep one side of a conflict.

        For a "change" or a "replacement" it means "replaces it": the second side is confirmed and replaces the first.
        For an "orphan" it means "holds again". With no `keep`, the newer side of a "number", "name" or "negation"
        replaces the older in the same way.

        Args:
            item: The `id` of a `ReviewItem` or a `Pending`.
            keep: For a conflict, the side that is right: 1 or 2. It becomes confirmed. The other one is deleted, and
                can be restored. In a "change" or a "replacement", the other one stays, marked as replaced.
            source: On what ground it is accepted. That goes into history.
            expect: For a correction whose note has changed since it was proposed, that note's present version.

        Returns:
            The note that holds the value now.

        Raises:
            NotFound: No such item waits.
            InvalidInput: `keep` is missing for a conflict that needs it, or is 1 for a correction.
            Conflict: A note has changed since the item was raised.
        """
        view, path = changes.review.find_item(self._views(project=None), item)
        return changes.review.accept(view, path, keep, changes.arguments.checked_source(source), expect)

    def reject(self, item: str, *, source: str | None = None) -> None:
        """Drop a proposed correction, or keep both sides of a conflict and never raise it again.

        For a "change" or a "replacement" it means "both hold". For an "orphan" it means "stays replaced".

        Args:
            item: The `id` of a `ReviewItem` or a `Pending`.
            source: On what ground it is rejected. That goes into history.

        Raises:
            NotFound: No such item waits.
        """
        view, path = changes.review.find_item(self._views(project=None), item)
        changes.review.reject(view, path, changes.arguments.checked_source(source))

    # Upkeep

    def consolidate(
        self,
        *,
        dry_run: bool = False,
        if_due: bool = False,
        notebook: str | None = None,
        llm: consolidation.llm.Llm | None = None,
        progress: Progress | None = None,
    ) -> consolidation.runs.Run:
        """Run the nightly pass on one notebook: merge stale notes, retire expired ones, and send conflicts to review.

        Args:
            dry_run: Write nothing, and give the `diff` instead.
            if_due: Do nothing unless the notebook's nightly hour has passed since its last run.
            notebook: A shared notebook, in place of the caller's own.
            llm: A language model that writes a summary above each topic. None is needed.
            progress: Hears how far it is.

        Returns:
            The run with its `changes`. `undo` takes its `id`.
        """
        view = self._view(notebook, project=None)
        run_id = consolidation.runs.new_run_id(view.now)
        return upkeep.nightly.nightly_pass(view, run_id, dry_run=dry_run, if_due=if_due, llm=llm, progress=progress)

    def runs(self) -> builtins.list[consolidation.runs.Report]:
        """List the past passes over the caller's notebooks.

        Returns:
            Their reports, newest first. A notebook keeps its last 90.
        """
        return upkeep.undoing.list_runs(self._views())

    def undo(self, run: str | None = None, *, notebook: str | None = None) -> changes.undo.Undone:
        """Reverse a pass, an import, a fix or a single commit. A note that has changed since is left as it is.

        Args:
            run: The id of a run, or a `Revision.commit`. By default the last pass that changed something.
            notebook: Reverse it only in this notebook. By default it is reversed in all that the caller may write to.

        Returns:
            The paths that were restored, removed and skipped.

        Raises:
            NotFound: History has no such run.
        """
        views = self._views() if notebook is None else [self._view(notebook)]
        return upkeep.undoing.undo_run(views, run)

    def sync(self, *, progress: Progress | None = None) -> upkeep.sync.Synced:
        """Bring the index, history and pack of the caller's notebooks up to date with their files.

        Searches need no `sync`. Call it to get edits by hand into history, and to leave a pack for the next sandbox.

        Args:
            progress: Hears how far it is.

        Returns:
            How many notes there are, and how many were indexed and recorded.
        """
        total = upkeep.sync.Synced()
        for view in self._views(project=None):
            total.include(upkeep.sync.sync(view, progress))
        return total

    def watch(
        self, *, wait: bool = True, llm: consolidation.llm.Llm | None = None, progress: Progress | None = None
    ) -> upkeep.watch.Watcher:
        """Keep the caller's notebooks in sync from a background thread, and run their nightly passes.

            with memory.watch():
                memory.search("no longer starts with a scan")

        Args:
            wait: Return only once each notebook has been scanned.
            llm: A language model for the nightly pass.
            progress: Hears about long work, on the watcher's thread.

        Returns:
            The watcher, which runs until its `stop` is called or its `with` block ends. Its problems are not raised,
            but shown in its `notices` and in those of searches.
        """
        watcher = upkeep.watch.Watcher(self.mount, self.owner, llm, progress)
        if wait:
            watcher.wait()
        return watcher

    def status(self, *, progress: Progress | None = None) -> upkeep.status.Status:
        """Say how the caller's notebooks are doing. It brings their indexes up to date, and writes nothing else.

        Args:
            progress: Hears about any indexing.

        Returns:
            Counts for each notebook, the model, the watcher, the last pass, and every notice.
        """
        return upkeep.status.status(self.mount, self.owner, progress)

    def doctor(self, *, fix: bool = False) -> upkeep.doctor.Checkup:
        """Look for broken headers, dead links, secrets, conflict copies and what the mount cannot do.

        Args:
            fix: Write the missing header fields, with the values that they count as having. `undo` reverses it.

        Returns:
            The `findings`, each with its path, line and next step.
        """
        return upkeep.doctor.check_up(self.mount, self.owner, fix)


def _is_own(view: View) -> bool:
    return view.role != "shared" and not view.notebook.is_added


def _set_clocks(views: Sequence[View], as_of: datetime | None) -> None:
    """So that expiry, and "yesterday" in a question, are judged as they were then."""
    for view in views:
        view.now = as_of or view.now


def _moment(as_of: When, zone: Zone) -> datetime | None:
    """A bare date stands for the end of that day."""
    return None if as_of is None else as_time(as_of, "as_of", end_of_day=True, zone=zone)
