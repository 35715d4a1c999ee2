"""A topic's summary: a marked block above its statements, each line with the quote that it rests on."""

import re

from notebook_memory.consolidate.llm import SUMMARISE, Llm
from notebook_memory.notes.blocks import replace_blocks
from notebook_memory.notes.digest import digest_blocks
from notebook_memory.notes.document import Document
from notebook_memory.notes.stamps import DIGEST_END, DIGEST_START

_HEADING = "Summary by a language model, unconfirmed:"
_CITED = re.compile(r"- .* \(from “(.*)”\)")


def is_outdated(topic: Document) -> bool:
    """A person removed or reworded a statement that the summary quotes."""
    lines = (line for block in digest_blocks(topic) for line in topic.lines[block.line : block.end_line])
    statements = [" ".join(block.text.split()) for block in topic.statements]
    return any(not any(cited[1] in text for text in statements) for line in lines if (cited := _CITED.fullmatch(line)))


def without_summary(topic: Document) -> bytes:
    return topic.revised(replace_blocks(topic.text, dict.fromkeys(digest_blocks(topic))))


def summarised(topic: Document, llm: Llm) -> tuple[bytes, int]:
    """The topic with a fresh summary, and how many of the LLM's sentences were dropped."""
    topic = Document(without_summary(topic))
    statements = topic.statements
    claims, dropped = llm.claims(SUMMARISE, [block.text for block in statements]) if len(statements) > 2 else ([], 0)
    if not claims:
        return topic.data, dropped
    cited = [f"- {claim.text} (from “{claim.quote}”)" for claim in claims[:3]]
    at = topic.header.body
    lines = [*topic.lines[:at], DIGEST_START, _HEADING, *cited, DIGEST_END, "", *topic.lines[at:]]
    return topic.revised("\n".join(lines)), dropped
