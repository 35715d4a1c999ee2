"""The methods of `Memory` for what waits for a person."""

from __future__ import annotations

from notebook_memory import changes
from notebook_memory.memory.base import MemoryBase
from notebook_memory.results import Note


class ReviewingMethods(MemoryBase):
    """Listing and settling the items in review."""

    def review(self, *, rejected: bool = False) -> list[changes.review.ReviewItem]:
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
