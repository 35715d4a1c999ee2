"""`[[wikilinks]]` and Markdown links to other notes."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

_LINK = re.compile(
    r"`[^`\n]{1,500}`"  # a code span, matched so that nothing in it counts
    r"|\[\[([^\[\]|#^\n]{1,300})[^\[\]\n]{0,300}\]\]"  # [[target#heading|label]]
    r"|\]\((?:<([^<>\n]{1,500})>|((?:[^()\s]|\([^()\s]{0,100}\)){1,500}+))[^()\n]{0,300}\)"  # ](<target>) or ](target)
    r"|^ {0,3}\[[^\]^\n][^\]\n]{0,200}\]:[ \t]+(\S{1,500})",  # [label]: target
    re.M,
)
_ATTACHMENT = re.compile(r"\.(png|jpe?g|gif|svg|webp|pdf|base|canvas|mp[34]|csv|json|txt|zip|py|[jt]s)$", re.I)
_ALSO_ENDS_NAMES = re.compile(r"\.(py|[jt]s)$", re.I)  # as in [[Node.js]]
NOT_ANOTHER_FILE = r"[a-zA-Z][\w+.-]*:|//|#"  # a URL with a scheme or a host, or a place in the same note


class Link(NamedTuple):
    """A link as a note gives it. What it leads to may not exist."""

    target: str  # without a label, heading or query
    wiki: bool  # whether it is written as [[target]]
    line: int


def find_links(text: str, first_line: int = 1) -> Iterator[Link]:
    """Yield the links to other files in `text`, which starts on `first_line` of its note. Code spans hold none."""
    if "[" not in text:
        return
    line = first_line
    counted_to = 0
    for match in _LINK.finditer(text):
        line += text.count("\n", counted_to, match.start())
        counted_to = match.start()
        wiki_target, bracketed_url, bare_url, defined_url = match.groups()
        url = bracketed_url or bare_url or defined_url
        if wiki_target:
            # In a table, the "|" before a label is escaped with a backslash.
            yield Link(wiki_target.strip().rstrip("\\"), wiki=True, line=line)
        elif url and not re.match(NOT_ANOTHER_FILE, url):
            yield Link(unquote(re.split("[#?]", url)[0]), wiki=False, line=line)


def link_name(path: str) -> str:
    """Return a path in the form that links are compared in: without case, and without a note's extension."""
    return re.sub(r"\.(md|markdown|html)$", "", unicodedata.normalize("NFC", path).casefold())


def link_key(link: Link, path: str) -> str | None:
    """Return what a link in the note at `path` asks for: "/a/b" is that very path, "a/b" any path ending so.

    Return None for a link to an attachment or to nothing.
    """
    target = link.target
    if not target or _ATTACHMENT.search(target):
        return None
    if link.wiki and not target.startswith(("./", "../", "/")):
        return link_name(target)
    if target.endswith("/"):
        target += "index"
    joined = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
    return "/" + link_name(joined.lstrip("/"))


def link_keys(link: Link, path: str) -> list[str]:
    """Return `link_key`, and then what the link asks for if no note has that.

    Obsidian also reads a Markdown link as a path from the vault's root, or as a name.
    """
    key = link_key(link, path)
    if key is None:
        return [link_name(link.target)] if link.wiki and _ALSO_ENDS_NAMES.search(link.target) else []
    if link.wiki or link.target.startswith(("./", "../", "/")) or link.target.endswith("/"):
        return [key]
    return [key, link_name(link.target)]


def keys_for(path: str) -> list[str]:
    """Return every link key that leads to `path`: for "a/b.md" they are "/a/b", "a/b" and "b"."""
    name = link_name(path)
    parts = name.split("/")
    endings = ["/".join(parts[start:]) for start in range(len(parts))]
    return ["/" + name, *endings]
