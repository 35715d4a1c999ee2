"""What reading returns."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Outcome = Literal["created", "updated", "unchanged", "pending"]
Match = Literal["strong", "weak", "none"]


@dataclass(frozen=True)
class Pending:
    """An unconfirmed value that waits in review beside a confirmed one."""

    id: str
    text: str
    source: str
    updated: datetime


@dataclass(frozen=True)
class Similar:
    path: str
    key: str | None
    text: str


@dataclass(frozen=True)
class Note:
    path: str
    version: str
    text: str  # the whole file, with \n line ends and secrets masked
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
    # Only after a write:
    outcome: Outcome | None = None
    similar: tuple[Similar, ...] = ()


@dataclass(frozen=True)
class Hit:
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
    signals: dict[str, float] = field(default_factory=dict)  # with explain: each signal's part of the score


@dataclass(frozen=True)
class SearchResult:
    hits: list[Hit]
    match: Match
    confidence: float
    notices: list[str]


class Notes(list[Note]):
    """A list of notes, with what there is to say about those left out."""

    notices: list[str]
