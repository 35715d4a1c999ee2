"""A topic's summary: a marked block above its statements, each line with the quote that it rests on."""

import re
from collections.abc import Iterator

from notebook_memory.consolidate.llm import Claim
from notebook_memory.notes.blocks import replace_blocks
from notebook_memory.notes.comments import without_comments
from notebook_memory.notes.digest import digest_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.stamps import DIGEST_END, DIGEST_START

_HEADING = "Summary by a language model, unconfirmed:"
_CITED = re.compile(r"- .* \(from “(.*)”\)")
_MIN_STATEMENTS = 3  # fewer are as quick to read as their summary
_MAX_SENTENCES = 3


def is_outdated(topic: Document) -> bool:
    """Tell whether a person removed, reworded or replaced a statement that the topic's summary quotes."""
    statements = [" ".join(text.split()) for text in _holding(topic)]
    for quote in _quotes(topic):
        is_still_there = any(quote in statement for statement in statements)
        if not is_still_there:
            return True
    return False


def _holding(topic: Document) -> list[str]:
    return [without_comments(block.text) for block in topic.statements if not topic.replaced_by(block)]


def _quotes(topic: Document) -> Iterator[str]:
    for block in digest_blocks(topic):
        for line in topic.lines[block.line : block.end_line]:
            cited = _CITED.fullmatch(line)
            if cited:
                yield cited[1]


def without_summary(topic: Document) -> bytes:
    """Return the topic's bytes with its summary taken out, if it has one."""
    return topic.revised(replace_blocks(topic.text, dict.fromkeys(digest_blocks(topic))))


def to_sum_up(topic: Document) -> list[str]:
    """Return the statements that hold in a topic, or none if it is too short for a summary."""
    holding = _holding(topic)
    return holding if len(holding) >= _MIN_STATEMENTS else []


def with_summary(topic: Document, claims: list[Claim]) -> bytes:
    """Return the topic's bytes with the first few claims as its only summary, or with none if there are no claims."""
    bare = Document(without_summary(topic))
    if not claims:
        return bare.data
    cited = [f"- {claim.text} (from “{claim.quote}”)" for claim in claims[:_MAX_SENTENCES]]
    header = bare.lines[: bare.header.body]
    body = bare.lines[bare.header.body :]
    return bare.revised("\n".join([*header, DIGEST_START, _HEADING, *cited, DIGEST_END, "", *body]))
