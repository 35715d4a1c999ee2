"""The methods of `Memory` that store a fact, or change what a note says."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from notebook_memory import changes, reading, recall
from notebook_memory.errors import InvalidInput
from notebook_memory.memory.argument_types import Places, Project, When, Words
from notebook_memory.memory.base import MemoryBase
from notebook_memory.results import Note


class WritingMethods(MemoryBase):
    """Remembering and editing."""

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
