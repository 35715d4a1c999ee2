"""YAML with every scalar kept as text, and with bounded nesting and aliases."""

import json
import re
from typing import Any

import yaml

from notebook_memory.notes.fences import without_fence

MAX_DEPTH = 20
MAX_ALIASES = 50
# The base loader gives every scalar as text. Its C version is faster, but not in every build of PyYAML.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_PLAIN = re.compile(r"[^\W\d][\w./@#|+() -]*(?<! )")
# Words that other YAML readers take for a boolean or for nothing, unless they are quoted.
_RETYPED = frozenset("true false yes no on off y n null".split())
# Characters that JSON leaves as they are, but that YAML forbids or takes for a line end.
_NEEDS_ESCAPE = "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
_NO_BREAK_SPACES = "\u00a0\u2007\u202f\u3000"
_TO_SPACES = str.maketrans(dict.fromkeys(_NO_BREAK_SPACES, " "))
_NO_BREAK_SPACE = re.compile(f"[{_NO_BREAK_SPACES}]")
_BEFORE_VALUE = re.compile(r"""\s*(?:-\s+)*(?:(?:"(?:[^"\\]|\\.)*+"|'[^']*'|[^\s:"'\[{][^:]*):\s+)?""")
_QUOTED_OR_NOT = re.compile(r"""("(?:[^"\\]|\\.)*+"?|'[^']*')|[^"']+""")
_BEFORE_COMMENT = re.compile(rf"[{_NO_BREAK_SPACES}](?=#\s)")


class BadYaml(ValueError):
    """The text cannot be read as YAML. `line` counts from 0, and is the first line where the place is not known."""

    def __init__(self, cause: str, line: int = 0) -> None:
        super().__init__(cause)
        self.line = line


class _UniqueKeyLoader(_LOADER):  # type: ignore[misc, valid-type]
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        """Build a mapping as the base loader does, but raise BadYaml for a key that is given twice."""
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue
            if key.value in seen:
                raise BadYaml(f'"{key.value}" is given twice', key.start_mark.line)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def load_yaml(text: str, *, unique: bool = False) -> Any:
    """Read YAML into strings, lists and dicts, or None if it is empty. Raise BadYaml if it cannot be read.

    With `unique`, a key given twice is an error; YAML itself would let the last one win.
    """
    try:
        _check_bounds(text)
        if unique:
            return yaml.load(text, Loader=_UniqueKeyLoader)
        # Imported here, since most headers are read without YAML and start-up should not pay for it.
        from frontmatter.default_handlers import YAMLHandler

        return YAMLHandler().load(text, Loader=_LOADER)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        if "".join(text.split("\n")[line : line + 1]).lstrip().startswith("```"):
            raise BadYaml("a code fence is not YAML, so remove that line", line) from None
        raise BadYaml(error.problem or "not YAML", line) from None
    except (yaml.YAMLError, UnicodeError):
        raise BadYaml("it holds a character that YAML does not allow") from None


def compose_yaml(text: str) -> yaml.Node | None:
    """Read YAML into nodes, which also say whether a text was in quotes. Raise BadYaml as `load_yaml` does."""
    load_yaml(text)
    node: yaml.Node | None = yaml.compose(text, Loader=_LOADER)
    return node


def _check_bounds(text: str) -> None:
    """Refuse deep nesting and many aliases from the parser's events, before any value is built."""
    opened: list[tuple[str | None, int]] = []  # each open collection's anchor, and the size before it
    sizes: dict[str | None, int] = {}  # by anchor
    size = aliases = 0  # the first counts characters, with those that aliases stand for
    for event in yaml.parse(text, Loader=_LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += 1
            if len(opened) > MAX_DEPTH:
                raise BadYaml(f"nested over {MAX_DEPTH} deep", _line_of(event))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = size - before
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 1
            size += sizes[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            aliases += 1
            size += sizes.get(event.anchor, 0)
            if aliases > MAX_ALIASES or size > (MAX_ALIASES + 1) * len(text):
                raise BadYaml(f"over {MAX_ALIASES} aliases, counting those within others", _line_of(event))


def _line_of(event: yaml.Event) -> int:
    return event.start_mark.line if event.start_mark else 0


def quote(text: str) -> str:
    """Return one line that every YAML reader takes for this very string. Plain words are left without quotes."""
    can_stand_bare = _PLAIN.fullmatch(text) and " #" not in text and text.lower() not in _RETYPED
    if can_stand_bare:
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return re.sub(_NEEDS_ESCAPE, lambda char: f"\\u{ord(char[0]):04x}", quoted)


def has_forbidden_character(line: str) -> bool:
    """Whether the line holds a character that YAML does not allow, or takes for a line end."""
    return bool(re.search(f"[\x00-\x08\x0b-\x1f]|{_NEEDS_ESCAPE}", line))


def as_meant(text: str) -> str:
    """Return a YAML file's text without what typing and pasting add: a code fence, tabs and no-break spaces."""
    return without_tabs("\n".join(map(with_plain_spaces, without_fence(text).split("\n"))))


def with_plain_spaces(line: str) -> str:
    """Turn the no-break spaces that stand for YAML's own into plain ones. Those inside a value's text stay."""
    if not _NO_BREAK_SPACE.search(line):
        return line
    before_value = _BEFORE_VALUE.match(line)
    start = before_value.end() if before_value else 0
    value = line[start:].rstrip()
    if value.startswith(("[", "{")) and not value.startswith("[["):
        value = _QUOTED_OR_NOT.sub(lambda part: part[1] or part[0].translate(_TO_SPACES), value)
    else:
        value = _QUOTED_OR_NOT.sub(lambda part: part[1] or _BEFORE_COMMENT.sub(" ", part[0]), value)
    return line[:start].translate(_TO_SPACES) + value


def without_tabs(text: str) -> str:
    """Turn each tab at the start of a line into two spaces. People indent with tabs, which YAML forbids."""
    return re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), text)
