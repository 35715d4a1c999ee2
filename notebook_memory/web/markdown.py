"""Notes as HTML. Agents that read the web write them, so nothing in a note runs, and nothing loads from elsewhere."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape

from notebook_memory.notes.links import Link

_MAX_RENDERED = 100_000  # characters of one block; a longer one is shown as it is written
_PREVIEW_SOURCE = 2000  # characters that a preview is made from
_OUTSIDE = ("https://", "http://", "mailto:")
_HAS_SCHEME = re.compile(r"[a-zA-Z][\w+.-]*:|//")
_WIKI_LINK = re.compile(r"(!?)\[\[([^\[\]\n]{1,600})\]\]")
_HIGHLIGHT = re.compile(r"==([^=\s][^=\n]{0,500})==")
_ADDRESS = re.compile(r"(https?://[^\s<>\"]{1,2000}[^\s<>\".,;:!?)\]'])")
_IMAGE_NAME = re.compile(r"\.(png|jpe?g|gif|webp|avif|bmp|svg)$", re.I)
_IMAGE_WIDTH = re.compile(r"(\d{1,4})(?:x\d{1,4})?")
_CALLOUT = re.compile(r"(?m)^((?: {0,3}> ?){1,9})\[!([\w-]{1,40})\][+-]?[ \t]*(.*)$")
_CONTAINER = re.compile(r"(?m)^:{3,9}[ \t]*([\w-]{0,40})[ \t]*(.*)$")
_TASK = re.compile(r"(?m)^([ \t]{0,40}(?:[-*+] )?)\[([ xX])\] ")
_ID_AT_END = re.compile(r"(?m)[ \t](?:\^[A-Za-z0-9-]{1,200}|\{#[\w-]{1,200}\})$")
_FENCED = re.compile(r"(?ms)(^[ \t>]{0,40}(?:```|~~~).*?(?:\n[ \t>]{0,40}(?:```|~~~)[^\n]*|\Z))")


class Places(NamedTuple):
    """Where the links of one note lead. Each gives an address on this server, or None."""

    note: Callable[[Link, str], str | None]  # also takes what follows the link's "#"
    image: Callable[[str], str | None]


def is_image_name(name: str) -> bool:
    """Whether a file of this name is a picture that a browser can show."""
    return bool(_IMAGE_NAME.search(name))


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Every link is parsed, since `NoteRenderer` decides which get an address."""
        return True


def _wiki_link(state: StateInline, silent: bool) -> bool:
    match = _WIKI_LINK.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if not silent:
        target, _, label = match[2].replace("\\|", "|").partition("|")
        token = state.push("wiki_link", "", 0)
        token.content = label.strip() or re.sub(r"#\^?", " › ", target.strip().lstrip("#^"))
        token.meta = {"target": target.strip(), "is_embedded": bool(match[1])}
    state.pos = match.end()
    return True


def _highlight(state: StateInline, silent: bool) -> bool:
    match = _HIGHLIGHT.match(state.src, state.pos, state.posMax)
    if match is None or match[1].endswith(" "):
        return False
    if not silent:
        state.push("mark_open", "mark", 1)
        state.push("text", "", 0).content = match[1]
        state.push("mark_close", "mark", -1)
    state.pos = match.end()
    return True


_PARSER = _Markdown("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
_PARSER.inline.ruler.before("link", "wiki_link", _wiki_link)
_PARSER.inline.ruler.before("link", "highlight", _highlight)


def _as_commonmark(text: str) -> str:
    """Callouts, containers, tasks and ids, as editors write them, in Markdown that means much the same."""

    def callout(match: re.Match[str]) -> str:
        return f"{match[1]}**{match[3].strip() or match[2].capitalize()}**"

    def container(match: re.Match[str]) -> str:
        title = match[2].strip() or match[1].capitalize()
        return f"**{title}**" if title else ""

    parts = _FENCED.split(text)
    for place in range(0, len(parts), 2):  # the others are code
        prose = _CONTAINER.sub(container, _CALLOUT.sub(callout, _ID_AT_END.sub("", parts[place])))
        parts[place] = _TASK.sub(lambda task: task[1] + ("☐ " if task[2] == " " else "☑ "), prose)
    return "".join(parts)


def preview(text: str, length: int = 240) -> str:
    """The start of a text's words, on one line and with none of Markdown's marks."""
    words = " ".join("".join(_words_in(_PARSER.parse(_as_commonmark(text[:_PREVIEW_SOURCE])))).split())
    words = words.removesuffix(" ·") or " ".join(text[:_PREVIEW_SOURCE].split())
    if len(words) <= length:
        return words
    return (words[:length].rpartition(" ")[0] or words[:length]) + "…"


def _words_in(tokens: list[Token]) -> Iterator[str]:
    for token in tokens:
        if token.children:
            yield from _words_in(token.children)
        elif token.type in ("th_close", "td_close"):
            yield " · "
        elif token.type == "wiki_link" and is_image_name(token.meta["target"]):
            yield "(image)"
        else:
            yield f" {token.content} " if token.block or token.type.endswith("break") else token.content


class NoteRenderer:
    """Renders the blocks of one note, one at a time."""

    def __init__(self, places: Places, definitions: str = "") -> None:
        """`definitions` are the note's lines such as "[label]: address", which hold for all of its blocks."""
        self._places = places
        self._environment: dict[str, Any] = {}
        _PARSER.parse(definitions[:_MAX_RENDERED], self._environment)

    def block(self, text: str) -> Markup:
        """One or more paragraphs, a table or code. What would show as nothing is shown as it is written."""
        tokens = _PARSER.parse(_as_commonmark(text), self._environment) if len(text) <= _MAX_RENDERED else []
        return self._html(tokens) if tokens else Markup('<p class="text">{}</p>').format(text)

    def line(self, text: str) -> Markup:
        """A heading's or a property's text."""
        return self._html(_PARSER.parseInline(_ID_AT_END.sub("", text[:_MAX_RENDERED]), self._environment))

    def _html(self, tokens: list[Token]) -> Markup:
        for token in tokens:
            if token.children:
                token.children = list(self._with_links(token.children))
            if alignment := token.attrs.pop("style", None):  # the page's policy allows no style within it
                token.attrs["class"] = str(alignment).removeprefix("text-align:")
            if token.type in ("table_open", "fence", "code_block"):
                token.attrs["tabindex"] = "0"  # so that the keyboard can scroll it
        html = _PARSER.renderer.render(tokens, _PARSER.options, self._environment)
        return Markup(html)

    def _with_links(self, tokens: list[Token]) -> Iterator[Token]:
        in_link = False
        for token in tokens:
            if token.type == "link_open":
                in_link = True
                yield _raw(self._link_opening(str(token.attrs["href"])))
            elif token.type == "link_close":
                in_link = False
                yield token
            elif token.type == "wiki_link":
                yield _raw(escape(token.content) if in_link else self._wiki_link(token))
            elif token.type == "image":
                label = "".join(_words_in(token.children or []))
                yield _raw(self._image(str(token.attrs["src"]), label, in_link=in_link))
            elif token.type == "text" and not in_link and "://" in token.content:
                yield _raw(self._with_addresses(token.content))
            else:
                yield token

    def _link_opening(self, url: str) -> Markup:
        if url.lower().startswith(_OUTSIDE):
            return Markup('<a rel="noopener noreferrer nofollow" href="{}">').format(url)
        target, _, fragment = url.partition("#")
        link = Link(unquote(target.partition("?")[0]), wiki=False, line=0)
        return _own_link(None if _HAS_SCHEME.match(url) else self._places.note(link, unquote(fragment)))

    def _wiki_link(self, token: Token) -> Markup:
        target, _, fragment = token.meta["target"].partition("#")
        if is_image_name(target) and token.meta["is_embedded"]:
            return self._own_image(target, token.content)
        address = self._places.note(Link(target.strip(), wiki=True, line=0), fragment.rpartition("#")[2])
        return _own_link(address) + token.content + Markup("</a>")

    def _image(self, url: str, label: str, *, in_link: bool) -> Markup:
        """One from elsewhere would tell its host that the note was opened, so it is only a link."""
        if not _HAS_SCHEME.match(url):
            return self._own_image(unquote(re.split("[#?]", url)[0]), label)
        words = escape(f"(image: {label})" if label else "(image)")
        return words if in_link else self._link_opening(url) + words + Markup("</a>")

    def _own_image(self, target: str, label: str) -> Markup:
        address = self._places.image(target) if is_image_name(target) else None
        if address is None:
            return escape(f"(image: {label or target})")
        words, _, last = label.rpartition("|")
        if size := _IMAGE_WIDTH.fullmatch(last.strip()):
            return Markup('<img src="{}" alt="{}" width="{}">').format(address, words or target, size[1])
        return Markup('<img src="{}" alt="{}">').format(address, label or target)

    def _with_addresses(self, text: str) -> Markup:
        parts = [escape(part) for part in _ADDRESS.split(text)]
        for place in range(1, len(parts), 2):
            parts[place] = self._link_opening(parts[place].unescape()) + parts[place] + Markup("</a>")
        return Markup().join(parts)


def _own_link(address: str | None) -> Markup:
    """A link to no note gets no address, since any other could name one of this server's own routes."""
    if address is None:
        return Markup('<a class="missing" title="This leads to no note">')
    return Markup('<a href="{}">').format(address)


def _raw(html: Markup) -> Token:
    return Token("html_inline", "", 0, content=html)
