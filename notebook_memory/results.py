"""What reading, searching and writing a note give back. The reports of other calls stand beside those calls."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Outcome = Literal["created", "updated", "unchanged", "pending"]
Outdated = Literal["likely", "replaced"]
Match = Literal["strong", "weak", "none"]
# Long work calls this now and then with what it is doing, how many steps are done, and how many there are.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Pending:
    """An unconfirmed value that waits in review beside a confirmed one.

    Attributes:
        id: What `Memory.accept` and `Memory.reject` take.
        text: The proposed value.
        source: Where it came from.
        updated: When it was proposed.
    """

    id: str
    text: str
    source: str
    updated: datetime


@dataclass(frozen=True)
class Similar:
    """An earlier statement that one which was just remembered may replace. `Memory.supersede` says that it does.

    Attributes:
        path: The note that it is in.
        key: That note's key, if it has one.
        text: What it says.
        line: Its first line, for "path:line".
        version: The note's version, if it has other statements that could come to stand on that line. Pass it as
            `expect`.
    """

    path: str
    key: str | None
    text: str
    line: int = 0
    version: str | None = None


@dataclass(frozen=True)
class Note:
    """One version of one note.

    Attributes:
        path: Where it is, relative to the folder that was opened.
        version: A hash of its bytes. Pass it as `expect` to change the note only if nobody else has.
        text: The whole file, with Unix line ends and with secrets masked.
        body: The text below the header. For a sealed note it is the plain text, or empty without the key.
        body_line: The line that the body starts on, counting from 1.
        owner: Whose memory it is.
        source: Where it came from, or "unknown".
        confirmed: Whether a person stated or checked it.
        updated: When its content last changed: by its header, else by its name, else by its file's time.
        title: Its `title` field, else its first heading, else its file name.
        author: Who wrote it, where that is not the owner.
        key: The name of the fact whose current value it holds.
        kind: Such as "fact", "preference" or "decision".
        tags: Its tags, from the header and from the text, without "#".
        applies_to: Where it holds, if not everywhere.
        importance: From 1 to 5.
        pinned: Whether it leads every context.
        expires: When it leaves search, by its own field or by the `retention_days` setting.
        verify: How to check the fact live.
        merged_from: For a topic, the "path@version" of each note that went into it.
        sealed: Whether its body is encrypted on disk.
        pending: The unconfirmed values for its key that wait in review.
        notices: What the caller should know about the note, or about the call that returned it.
        outcome: After a write: "created", "updated", "unchanged", or "pending" when the text went to review.
        similar: After `Memory.remember`: up to three earlier statements that it may replace, the likeliest first.
        outdated: "replaced" if all that it says was replaced, and else None.
        replaced_by: The path of the note that replaced it, if that is still there.
        project: The project that it holds in, or None for every project.
        fields: The header's fields that are not the product's, with JSON's types.
    """

    path: str
    version: str
    text: str
    body: str
    body_line: int
    owner: str
    source: str
    confirmed: bool
    updated: datetime
    title: str
    author: str | None = None
    key: str | None = None
    kind: str | None = None
    tags: tuple[str, ...] = ()
    applies_to: str | None = None
    importance: int = 3
    pinned: bool = False
    expires: datetime | None = None
    verify: str | None = None
    merged_from: tuple[str, ...] = ()
    sealed: bool = False
    pending: tuple[Pending, ...] = ()
    notices: list[str] = field(default_factory=list)
    outcome: Outcome | None = None
    similar: tuple[Similar, ...] = ()
    outdated: Outdated | None = None
    replaced_by: str | None = None
    project: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)


class Notes(list[Note]):
    """A list of notes.

    Attributes:
        notices: Which files were left out and why, and what is wrong in those that are listed.
        next_after: What to pass as `after` for the next page. None on the last one.
        remaining: How many notes come after this page, at the most.
    """

    notices: list[str]
    next_after: str | None = None
    remaining: int = 0


@dataclass(frozen=True)
class Hit:
    """One passage that a search found, as its file has it at this moment.

    Attributes:
        path: The note that it is in.
        line: Its first line, counting from 1 and including the header.
        end_line: Its last line.
        text: The passage, without a list marker or stamps.
        score: Higher is better. It compares the hits of one search; `SearchResult.match` says how sure they are.
        owner: Whose memory it is.
        source: Where this statement came from.
        confirmed: Whether a person stated or checked this statement.
        updated: When this statement was made, in the caller's time zone. A date with no time of day is midnight UTC.
        key: The note's key.
        version: The note's version.
        title: The note's title.
        headings: The headings that it stands under, outermost first.
        kind: The note's kind.
        tags: The note's tags, less those that only other stamped statements have.
        applies_to: Where it holds, if not everywhere.
        verify: How to check it live.
        sealed: Whether the note's body is encrypted, so that only its header was searched.
        pending: The unconfirmed values for the note's key that wait in review.
        signals: With `explain=True`, each signal's part of the score.
        outdated: "replaced" if a writer said that it no longer holds. "likely" if that is the product's own guess, or
            waits in review. Else None.
        replaced_by: For an outdated statement, the path of the note with its successor, if that is still there.
        project: The project that it holds in, or None for every project.
        fields: The note's own header fields, with JSON's types.
        also_from: The other sources that have stated it too.
        speaker: In a stored chat, whose turn it is from: "User" or "Assistant".
    """

    path: str
    line: int
    end_line: int
    text: str
    score: float
    owner: str
    source: str
    confirmed: bool
    updated: datetime
    key: str | None
    version: str
    title: str
    headings: tuple[str, ...] = ()
    kind: str | None = None
    tags: tuple[str, ...] = ()
    applies_to: str | None = None
    verify: str | None = None
    sealed: bool = False
    pending: tuple[Pending, ...] = ()
    signals: dict[str, float] = field(default_factory=dict)
    outdated: Outdated | None = None
    replaced_by: str | None = None
    project: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    also_from: tuple[str, ...] = ()
    speaker: str | None = None


@dataclass(frozen=True)
class SearchResult:
    """The answer to a search.

    Attributes:
        hits: The passages, best first.
        match: "strong", "weak" or "none". With "none", any hits are only the closest, and seldom answers.
        confidence: From 0 to 1. `match` is this number put into words.
        notices: What was skipped, mended or done with a lesser model, and what to do about it.
    """

    hits: list[Hit]
    match: Match
    confidence: float
    notices: list[str]
