"""Where each link's target stands in a note's text, so that it can be changed and nothing else.

Links in comments and in any header field count here, since a person expects them to work. Those in code do not.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from notebook_memory.notes import toml_header
from notebook_memory.notes.document import Document
from notebook_memory.notes.links import NOT_ANOTHER_FILE, Link
from notebook_memory.notes.stamps import DIGEST_END, DIGEST_START

Syntax = Literal["wiki", "bracketed", "bare", "html"]


class Quoting(NamedTuple):
    """How a quoted text of a header holds its own quotation mark."""

    mark: str
    escaped: str | None  # None if it cannot


_SPAN = re.compile(
    r"\\[`\[]"  # an escaped character, which opens nothing
    r"|(?<!`)(?P<ticks>`{1,9})(?!`)(?:[^\n]|\n(?![ \t>]*(?:\n|[-*+] ))){1,1000}?(?<!`)(?P=ticks)(?!`)"  # a code span
    r"|\[\[[ \t]*(?P<wiki>[^\[\]|#^\n]{1,300}+)[^\[\]\n]{0,1000}\]\]"
    r"|\]\([ \t]*(?:<(?P<bracketed>[^<>\n]{1,500})>|(?P<bare>(?:\\[()]|[^()\s]|\([^()\s]{0,100}\)){1,500}+))"
    r"(?:\s+(?:\"[^\"\n]{0,300}\"|'[^'\n]{0,300}'|\([^()\n]{0,300}\)|=\d*x\d*))?[ \t]*\)"
    r"|^[ \t>]*\[[^\[\]^\n][^\]\n]{0,200}\]:[ \t]*"  # a reference's definition
    r"(?:<(?P<bracketed_defined>[^<>\n]{1,500})>|(?P<bare_defined>[^\s\[]\S{0,500}))(?=[ \t]*$|[ \t]+[\"'(])"
    r"|<(?:a|img|audio|video|source)\s[^<>]{0,500}?(?<![\w:-])(?:href|src)=(?P<mark>[\"'])"
    r"(?P<html>[^<>\n]{1,500}?)(?P=mark)",
    re.M,
)
_SIGN_OF_LINK = re.compile(r"\[\[|\][(:]|<[aivs]")  # each link has one: at its start, or else on its first line
_SYNTAX_OF_GROUP: dict[str, Syntax] = {
    "wiki": "wiki",
    "bracketed": "bracketed",
    "bare": "bare",
    "bracketed_defined": "bracketed",
    "bare_defined": "bare",
    "html": "html",
}
_FENCE = re.compile(r"(?P<lead>(?:[ \t>]|[-*+] |\d{1,9}[.)] )*+)(?P<fence>`{3,}(?=[^`]*$)|~{3,})")
_HOLDS_INDENTED_TEXT = re.compile(r" {0,3}(?:[-*+]\s|\d{1,9}[.)]\s|\[\^|<|%%|!!!)")  # such as a list item
_CODE_INDENTS = ("    ", "\t")
_YAML_STRING = re.compile(r"""(?:^|(?<=[\s\[{,]))(?:"(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+')""")
_YAML_QUOTING = {'"': Quoting('"', '\\"'), "'": Quoting("'", "''")}
_TOML_QUOTING = {'"': Quoting('"', '\\"'), "'": Quoting("'", None)}
_NOT_IN_WIKI_LINK = re.compile(r"[\[\]|#^`]")
_TO_ENCODE = {"bracketed": r"[%#?<>|`:]", "bare": r"[%#?<>|`:\s()\"]", "html": r"[%#?<>|`:\s\"'&]"}


class LinkSpan(NamedTuple):
    """A link, and the part of its note's text that gives its target without a heading or a label."""

    link: Link
    start: int
    end: int
    syntax: Syntax
    field: str | None = None  # the header field that it is in
    quoting: Quoting | None = None  # that of the header's text that it is in


def link_spans(document: Document) -> list[LinkSpan]:
    """Return the links to other files, in order. A sealed note has only those of its header."""
    if ("[" not in document.text and "<" not in document.text) or not _SIGN_OF_LINK.search(document.text):
        return []
    lines = document.lines
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    header = document.header
    names = {index + 1: field.name for field in header.fields for index in range(field.start, field.end)}
    in_header = (_in_toml if header.is_toml else _in_yaml)(lines[: header.body], starts)
    spans = [span._replace(field=names.get(span.link.line)) for span in in_header]
    if not document.fields.sealed:
        for run in _prose(lines, document.header.body):
            spans += _spans_in("\n".join(lines[run.start : run.stop]), starts[run.start], run.start + 1)
    return spans


def _spans_in(text: str, offset: int, line: int) -> Iterator[LinkSpan]:
    counted_to = 0
    for match in _matches_near_links(text):
        group = next((name for name in _SYNTAX_OF_GROUP if match[name]), None)
        if group is None:
            continue
        line += text.count("\n", counted_to, match.start())
        counted_to = match.start()
        syntax = _SYNTAX_OF_GROUP[group]
        if syntax == "wiki":
            written = target = match[group].rstrip("\\ \t")  # in a table, the "|" before a label is escaped
        else:
            written = "" if re.match(NOT_ANOTHER_FILE, match[group]) else re.split("[#?]", match[group])[0]
            target = unquote(re.sub(r"\\(?=[()_])", "", written))
        if written:
            start = offset + match.start(group)
            yield LinkSpan(Link(target, syntax == "wiki", line), start, start + len(written), syntax)


def _matches_near_links(text: str) -> Iterator[re.Match[str]]:
    """The matches of `_SPAN`, less those in list items that hold no link. No code span goes on into the next item."""
    at = 0
    for sign in _SIGN_OF_LINK.finditer(text):
        at = max(at, text.rfind("\n- ", at, sign.start()))
        while at <= sign.start():
            match = _SPAN.search(text, at)
            if match is None:
                return
            yield match
            at = match.end()


def _in_yaml(lines: list[str], starts: list[int]) -> Iterator[LinkSpan]:
    for index, line in enumerate(lines):
        strings = [one.span() for one in _YAML_STRING.finditer(line)]
        for span in _spans_in(line, starts[index], index + 1):
            column = span.start - starts[index]
            place = bisect_right(strings, column, key=lambda string: string[0])
            is_quoted = place > 0 and column < strings[place - 1][1]
            yield _quoted(span, _YAML_QUOTING[line[strings[place - 1][0]]]) if is_quoted else span


def _in_toml(lines: list[str], starts: list[int]) -> Iterator[LinkSpan]:
    """Outside its texts and comments, `[[name]]` opens a table."""
    for offset, text in toml_header.texts_in("\n".join(lines)):
        quoting = None if text.startswith("'''") else _TOML_QUOTING.get(text[0])
        for span in _spans_in(text, offset, bisect_right(starts, offset)):
            yield _quoted(span, quoting) if quoting else span


def _quoted(span: LinkSpan, quoting: Quoting) -> LinkSpan:
    target = span.link.target.replace(quoting.escaped or quoting.mark, quoting.mark)
    return span._replace(link=span.link._replace(target=target), quoting=quoting)


def _prose(lines: list[str], index: int) -> Iterator[range]:
    """The runs of lines that are neither code nor generated. Code may stand in a list item or a quotation too."""
    first = start = index
    may_indent_text = False
    while index < len(lines):
        line = lines[index]
        if line.startswith("- ") and "```" not in line and "~~~" not in line:  # as most lines of a long note do
            may_indent_text = True
            index += 1
            continue
        is_indented = line.startswith(_CODE_INDENTS)
        follows_gap = index in (first, start) or not lines[index - 1].strip()
        if line.strip() and not is_indented:
            goes_on = may_indent_text and (line[0] == " " or not follows_gap)
            may_indent_text = goes_on or bool(_HOLDS_INDENTED_TEXT.match(line))
        if is_indented and follows_gap and not may_indent_text:
            end = index + 1
        elif opening := _FENCE.match(line):
            end = _fence_end(lines, index, opening)
        elif line.rstrip() == DIGEST_START:
            end = _digest_end(lines, index)
        else:
            index += 1
            continue
        yield range(start, index)
        start = index = end
    yield range(start, len(lines))


def _fence_end(lines: list[str], index: int, opening: re.Match[str]) -> int:
    lead, fence = opening["lead"], opening["fence"]
    deepest = len(lead.expandtabs(4)) + len("   ")
    for after in range(index + 1, len(lines)):
        line = lines[after].expandtabs(4)
        if ">" in lead and not line.lstrip().startswith(">"):
            return after  # it ends with its quotation
        bare = line.lstrip(" >" if ">" in lead else " ")
        if bare.startswith(fence) and not bare.rstrip().strip(fence[0]) and len(line) - len(bare) <= deepest:
            return after + 1
    return len(lines)


def _digest_end(lines: list[str], index: int) -> int:
    for after in range(index + 1, len(lines)):
        if lines[after].rstrip() == DIGEST_END:
            return after + 1
        if lines[after].rstrip() == DIGEST_START:
            break
    return index + 1


def spelled(target: str, span: LinkSpan, text: str) -> str | None:
    """Return a target as it must stand in this span of `text`, or None if the link's syntax cannot hold it."""
    if span.syntax == "wiki":
        if _NOT_IN_WIKI_LINK.search(target) or target != target.strip():
            return None
    else:
        written = text[span.start : span.end]
        patterns = [_TO_ENCODE[span.syntax]]
        if "%20" in written:
            patterns.append(" ")
        if written.isascii() and not span.link.target.isascii():
            patterns.append(r"[^\x00-\x7f]")
        target = re.sub("|".join(patterns), lambda char: quote(char[0]), target)
    if span.quoting is None or span.quoting.mark not in target:
        return target
    mark, escaped = span.quoting
    if escaped is None:
        return None if span.syntax == "wiki" else target.replace(mark, quote(mark))
    return target.replace(mark, escaped)


def with_targets(text: str, targets: Mapping[LinkSpan, str]) -> str:
    """Return the text with each of these spans replaced by what `spelled` gave for it."""
    parts = []
    done = 0
    for span in sorted(targets, key=lambda span: span.start):
        parts += [text[done : span.start], targets[span]]
        done = span.end
    return "".join(parts) + text[done:]
