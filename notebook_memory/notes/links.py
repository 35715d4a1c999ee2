"""`[[wikilinks]]` and Markdown links to other notes."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

_LINK = re.compile(
    r"`[^`\n]{1,500}`"
    r"|\[\[([^\[\]|#^\n]{1,300})[^\[\]\n]{0,300}\]\]"
    r"|\]\((?:<([^<>\n]{1,500})>|((?:[^()\s]|\([^()\s]{0,100}\)){1,500}+))[^()\n]{0,300}\)"
    r"|^ {0,3}\[[^\]^\n][^\]\n]{0,200}\]:[ \t]+(\S{1,500})",
    re.M,
)
_ATTACHMENT = re.compile(r"\.(png|jpe?g|gif|svg|webp|pdf|base|canvas|mp[34]|csv|json|txt|zip|py|[jt]s)$", re.I)


class Link(NamedTuple):
    target: str
    wiki: bool
    line: int


def find_links(text: str, first_line: int = 1) -> Iterator[Link]:
    if "[" not in text:
        return
    line, counted = first_line, 0
    for match in _LINK.finditer(text):
        line += text.count("\n", counted, match.start())
        counted = match.start()
        if match[1]:
            yield Link(match[1].strip().rstrip("\\"), True, line)
        elif (url := match[2] or match[3] or match[4]) and not re.match(r"[a-zA-Z][\w+.-]*:|//|#", url):
            yield Link(unquote(re.split("[#?]", url)[0]), False, line)


def link_name(path: str) -> str:
    """A path in the form that links are compared in."""
    return re.sub(r"\.(md|markdown|html)$", "", unicodedata.normalize("NFC", path).casefold())


def link_key(link: Link, path: str) -> str | None:
    """What a link in the note at `path` asks for: "/a/b" is that very path, "a/b" any path ending so."""
    if _ATTACHMENT.search(link.target) or not link.target:
        return None
    if link.wiki and not link.target.startswith(("./", "../", "/")):
        return link_name(link.target)
    target = link.target + "index" * link.target.endswith("/")
    joined = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
    return "/" + link_name(joined.lstrip("/"))


def keys_for(path: str) -> list[str]:
    """Every link key that leads to `path`."""
    parts = link_name(path).split("/")
    return ["/" + "/".join(parts), *("/".join(parts[start:]) for start in range(len(parts)))]
