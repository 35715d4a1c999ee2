"""A LangGraph store whose items are notes: a value is the note's body, as YAML that a person can edit."""

import asyncio
import json
import logging
import operator
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any
from uuid import NAMESPACE_URL, uuid5

import yaml

from notebook_memory.access import folder_for
from notebook_memory.errors import Conflict, InvalidInput, MissingExtra, NotFound
from notebook_memory.memory import Memory
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import compose
from notebook_memory.notes.yaml_text import BadYaml, load_yaml
from notebook_memory.recall.query import MAX_LIMIT
from notebook_memory.results import Note

try:
    from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, Result, SearchItem, SearchOp
except ImportError:
    raise MissingExtra.named("langgraph") from None

log = logging.getLogger("notebook_memory.langgraph")
_OPEN, _CLOSE = "````yaml\n", "````"
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def _name(label: str) -> str:
    """Labels and keys may be any text, such as "../k"."""
    usable = label.strip() and len(label) < 200 and label.isprintable() and not label.startswith('"')
    return folder_for(label if usable else json.dumps(label)[:200] + str(uuid5(NAMESPACE_URL, json.dumps(label))))


def _matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict) and any(name.startswith("$") for name in wanted):
        return all(_compares(value, name, operand) for name, operand in wanted.items())
    if isinstance(wanted, dict):
        return isinstance(value, dict) and all(_matches(value.get(name), inner) for name, inner in wanted.items())
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_matches, value, wanted))
    return bool(value == wanted)


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _ORDERINGS:
        raise InvalidInput(f"{name} is not a filter; use $eq, $ne, {', '.join(_ORDERINGS)}")
    try:
        return bool(_ORDERINGS[name](float(value), float(operand)))
    except (TypeError, ValueError):
        return False


def _render(value: Mapping[str, Any]) -> str:
    try:
        plain = json.loads(json.dumps(dict(value)))
        # PyYAML does not read back a raw U+0085.
        text = yaml.safe_dump(
            plain, allow_unicode="\x85" not in json.dumps(plain, ensure_ascii=False), sort_keys=False, width=10**9
        )
        load_yaml(text)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"the value cannot be stored ({error}); use plain JSON values") from None
    return f"{_OPEN}{text}{_CLOSE}\n"


class NotebookStore(BaseStore):
    """Items live under `folder` in the owner's notebook. With no query, a search lists them by namespace and key."""

    def __init__(self, memory: Memory, *, folder: str = "langgraph", source: str = "langgraph") -> None:
        self._memory, self._folder, self._source = memory, folder, source

    def _under(self, namespace: tuple[str, ...]) -> str:
        return "/".join([self._memory.home + self._folder, *map(_name, namespace)])

    def _path(self, namespace: tuple[str, ...], key: str) -> str:
        return f"{self._under(namespace)}/{_name(key)}.md"

    def _note(self, path: str) -> Note | None:
        try:
            return self._memory.read(path)
        except NotFound:
            return None

    def _item(self, note: Note) -> tuple[SearchItem, bool]:
        """Also whether a query may find it."""
        own = {field.name: field.value for field in Document(note.text.encode()).header.fields}
        text = note.body.strip().removeprefix(_OPEN).removesuffix(_CLOSE)
        try:
            load_yaml(text)
            (*namespace, key), value = json.loads(own["item"]), dict(yaml.safe_load(text))
        except (BadYaml, yaml.YAMLError, LookupError, TypeError, ValueError):
            raise InvalidInput(
                f'{note.path} is no longer an item; restore its "item" field and its YAML block'
            ) from None
        return SearchItem(tuple(namespace), key, value, note.updated, note.updated), own.get("indexed") != "false"

    def _items(self, namespace: tuple[str, ...]) -> dict[str, tuple[SearchItem, bool]]:
        items = {}
        for note in self._memory.list(under=self._under(namespace)):
            try:
                items[note.path] = self._item(note)
            except InvalidInput as error:
                log.warning("%s", error)
        return dict(sorted(items.items(), key=lambda pair: (pair[1][0].namespace, pair[1][0].key)))

    def _get(self, op: GetOp) -> Item | None:
        if not (note := self._note(self._path(op.namespace, op.key))):
            return None
        item = self._item(note)[0]
        return Item(
            value=item.value, key=op.key, namespace=op.namespace, created_at=note.updated, updated_at=note.updated
        )

    def _put(self, op: PutOp) -> None:
        path = self._path(op.namespace, op.key)
        if op.value is None:
            with suppress(NotFound):
                self._memory.delete(path)
            return
        address = json.dumps([*op.namespace, op.key], ensure_ascii=False)
        text = compose(
            {"merge": False, "item": address, "indexed": False if op.index is False else None}, _render(op.value)
        )
        for _ in range(100):  # a put replaces whatever is there, so it tries again when another came first
            with suppress(Conflict, NotFound):
                old = self._note(path)
                self._memory.write(
                    path, text, source=self._source, confirmed=False, expect=old.version if old else None
                )
                return
        raise Conflict(f"{path} keeps changing; try again")

    def _search(self, op: SearchOp) -> list[SearchItem]:
        wanted, end = op.filter or {}, op.offset + op.limit
        found: dict[str, SearchItem] = {}

        def passes(item: SearchItem) -> bool:
            return all(_matches(item.value.get(name), inner) for name, inner in wanted.items())

        if op.query and op.query.strip():
            limit = MAX_LIMIT if wanted else min(MAX_LIMIT, 20 + 4 * end)
            for hit in self._memory.search(op.query, limit=limit, under=self._under(op.namespace_prefix)).hits:
                if len(found) < end and hit.path not in found:
                    with suppress(InvalidInput, NotFound):  # the listing below reports it
                        item, indexed = self._item(self._memory.read(hit.path))
                        item.score = hit.score
                        found |= {hit.path: item} if indexed and passes(item) else {}
        if len(found) < end:
            # As in InMemoryStore, items with no score fill the page.
            listed = self._items(op.namespace_prefix).items()
            found |= {path: item for path, (item, _) in listed if path not in found and passes(item)}
        return list(found.values())[op.offset : end]

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        def fits(namespace: tuple[str, ...], kind: str, pattern: tuple[str, ...]) -> bool:
            end = namespace[: len(pattern)] if kind == "prefix" else namespace[len(namespace) - len(pattern) :]
            return len(namespace) >= len(pattern) and all(
                want in ("*", got) for want, got in zip(pattern, end, strict=True)
            )

        namespaces = {item.namespace for item, _ in self._items(()).values()}
        kept = (
            one for one in namespaces if all(fits(one, kind, tuple(path)) for kind, path in op.match_conditions or ())
        )
        return sorted({one[: op.max_depth] for one in kept})[op.offset : op.offset + op.limit]

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, reads see the state before the batch, and the last put of a key wins."""
        results: list[Result] = []
        puts = {}
        for op in ops:
            if isinstance(op, PutOp):
                puts[op.namespace, op.key] = op
                results.append(None)
            elif isinstance(op, GetOp):
                results.append(self._get(op))
            else:
                results.append(self._search(op) if isinstance(op, SearchOp) else self._namespaces(op))
        for put in puts.values():
            self._put(put)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))
