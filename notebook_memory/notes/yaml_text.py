"""YAML with every scalar kept as text, and with bounded nesting and aliases."""

import json
import re
from typing import Any

import yaml

MAX_DEPTH = 20
MAX_ALIASES = 50
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_PLAIN = re.compile(r"[^\W\d][\w./@#|+() -]*(?<! )")
_RETYPED = frozenset("true false yes no on off y n null".split())


class BadYaml(ValueError):
    def __init__(self, cause: str, line: int = 0) -> None:
        super().__init__(cause)
        self.line = line  # counts from 0


class _UniqueKeys(_LOADER):  # type: ignore[misc, valid-type]
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise BadYaml(f'"{key.value}" is given twice', key.start_mark.line)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def load_yaml(text: str, *, unique: bool = False) -> Any:
    """With `unique`, a key given twice is an error; YAML itself would let the last one win."""
    try:
        _check_bounds(text)
        if unique:
            return yaml.load(text, Loader=_UniqueKeys)
        from frontmatter.default_handlers import YAMLHandler

        return YAMLHandler().load(text, Loader=_LOADER)
    except yaml.MarkedYAMLError as error:
        raise BadYaml(error.problem or "not YAML", error.problem_mark.line if error.problem_mark else 0) from None
    except (yaml.YAMLError, UnicodeError):
        raise BadYaml("it holds a character that YAML does not allow") from None


def _check_bounds(text: str) -> None:
    depth = aliases = 0
    for event in yaml.parse(text, Loader=_LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > MAX_DEPTH or aliases > MAX_ALIASES:
            cause = f"nested over {MAX_DEPTH} deep" if depth > MAX_DEPTH else f"over {MAX_ALIASES} aliases"
            raise BadYaml(cause, event.start_mark.line if event.start_mark else 0)


def quote(text: str) -> str:
    """One line that every YAML reader takes for this very string."""
    if _PLAIN.fullmatch(text) and " #" not in text and text.lower() not in _RETYPED:
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda match: f"\\u{ord(match[0]):04x}", quoted)


def without_tabs(text: str) -> str:
    """People indent with tabs, which YAML forbids."""
    return re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), text)
