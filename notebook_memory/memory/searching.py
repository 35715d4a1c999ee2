"""The methods of `Memory` that find notes and statements by a question or by filters."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime

from notebook_memory import reading, recall
from notebook_memory.memory.argument_types import Project, Sources, When, Where, Words
from notebook_memory.memory.base import MemoryBase
from notebook_memory.reading.filters import read_filters
from notebook_memory.reading.view import View
from notebook_memory.recall.query import Query
from notebook_memory.recall.search import search
from notebook_memory.results import Notes, Progress, SearchResult


class SearchingMethods(MemoryBase):
    """Search, context and lists."""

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


def _set_clocks(views: Sequence[View], as_of: datetime | None) -> None:
    """So that expiry, and "yesterday" in a question, are judged as they were then."""
    for view in views:
        view.now = as_of or view.now
