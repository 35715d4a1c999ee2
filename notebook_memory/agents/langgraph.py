"""A LangGraph store whose items are notes: a value is the note's body, as YAML that a person can edit."""

import asyncio
import json
import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from uuid import NAMESPACE_URL, uuid5

import yaml

from notebook_memory.access import folder_for
from notebook_memory.agents.langgraph_filters import namespace_fits, passes
from notebook_memory.errors import Conflict, InvalidInput, MissingExtra, NotFound
from notebook_memory.memory import Memory
from notebook_memory.notes.document import Document
from notebook_memory.notes.header import Value, compose
from notebook_memory.notes.yaml_text import BadYaml, load_yaml
from notebook_memory.recall.query import MAX_LIMIT
from notebook_memory.results import Note

try:
    from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, Result, SearchItem, SearchOp
except ImportError:
    raise MissingExtra.named("langgraph") from None

log = logging.getLogger("notebook_memory.langgraph")

_OPEN_BLOCK = "````yaml\n"
_CLOSE_BLOCK = "````"
_NEVER_WRAP = 10**9  # as a line width
_MAX_LABEL = 200  # characters
_PUT_ATTEMPTS = 100
# Hits are passages, and several may be of one item, so a search asks for more of them than it needs items.
_HITS_PER_ITEM = 4
_SPARE_HITS = 20


class _Stored(NamedTuple):
    """An item, as read from its note."""

    item: SearchItem
    indexed: bool  # whether a query may find it


class NotebookStore(BaseStore):
    """A LangGraph store that keeps its items in one owner's notebook.

        store = NotebookStore(drive.memory("alice"))  # graph.compile(store=store)
        store.put(("facts",), "music", {"text": "Plays the violin"})
        print(store.search(("facts",), query="instrument")[0].value)

    `get`, `put`, `delete`, `search` and `list_namespaces` come from `BaseStore`, and raise what `batch` does. An item
    is an unconfirmed note with its value as YAML, which a person can edit and the nightly pass never merges. All of a
    value is searched, unless it was put with `index=False`. With no query, a search lists items by namespace and key.
    There is no TTL, and `created_at` is the time of the last change.
    """

    def __init__(self, memory: Memory, *, folder: str = "langgraph", source: str = "langgraph") -> None:
        """Bind the store to one owner.

        Args:
            memory: That owner's memory, from `Drive.memory`.
            folder: Where in their notebook the items live. Each label of a namespace is a folder below it.
            source: Is recorded with every write.
        """
        self._memory = memory
        self._folder = folder
        self._source = source

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Carry out operations. As in LangGraph's own stores, reads see the state before the batch.

        Args:
            ops: Gets, searches, listings of namespaces, and puts. The last put of a key wins, and a put of None
                deletes the item, restorably. Each put is a write of its own, so those before a refused one stay.

        Returns:
            One result for each operation, in their order. That of a put is None.

        Raises:
            InvalidInput: A value is not plain JSON, a filter has an unknown operator, or a get meets a note that is
                no longer an item. Searches and listings leave such a note out, and log a warning.
            SecretRefused: A value holds a credential.
            Conflict: Others changed an item during each of many attempts to put it.
        """
        results: list[Result] = []
        puts = {}
        for op in ops:
            if isinstance(op, PutOp):
                puts[op.namespace, op.key] = op
                results.append(None)
            elif isinstance(op, GetOp):
                results.append(self._get(op))
            elif isinstance(op, SearchOp):
                results.append(self._search(op))
            else:
                results.append(self._namespaces(op))
        for put in puts.values():
            self._put(put)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """Pass `ops` to `batch` in a thread. It returns and raises the same."""
        return await asyncio.to_thread(self.batch, list(ops))

    def _folder_of(self, namespace: tuple[str, ...]) -> str:
        return "/".join([self._memory.home + self._folder, *map(_file_name, namespace)])

    def _path_of(self, namespace: tuple[str, ...], key: str) -> str:
        return f"{self._folder_of(namespace)}/{_file_name(key)}.md"

    def _find(self, path: str) -> Note | None:
        try:
            return self._memory.read(path)
        except NotFound:
            return None

    def _items(self, namespace: tuple[str, ...]) -> dict[str, SearchItem]:
        """All items in and below a namespace, by their note's path and in the order of namespace and key."""
        items = {}
        for note in self._memory.list(under=self._folder_of(namespace)):
            try:
                items[note.path] = _read_item(note).item
            except InvalidInput as error:
                log.warning("%s", error)
        paths = sorted(items, key=lambda path: (items[path].namespace, items[path].key))
        return {path: items[path] for path in paths}

    def _get(self, op: GetOp) -> Item | None:
        note = self._find(self._path_of(op.namespace, op.key))
        if note is None:
            return None
        value = _read_item(note).item.value
        return Item(value=value, key=op.key, namespace=op.namespace, created_at=note.updated, updated_at=note.updated)

    def _put(self, op: PutOp) -> None:
        path = self._path_of(op.namespace, op.key)
        if op.value is None:
            with suppress(NotFound):
                self._memory.delete(path)
            return
        # A path cannot be read back into a namespace and a key, so the header holds them.
        fields: dict[str, Value] = {"merge": False, "item": json.dumps([*op.namespace, op.key], ensure_ascii=False)}
        if op.index is False:
            fields["indexed"] = False
        self._overwrite(path, compose(fields, _yaml_block(op.value)))

    def _overwrite(self, path: str, text: str) -> None:
        """A put replaces whatever is there, so it tries again when another came first."""
        for _ in range(_PUT_ATTEMPTS):
            with suppress(Conflict, NotFound):
                old = self._find(path)
                expect = old.version if old else None
                self._memory.write(path, text, source=self._source, confirmed=False, expect=expect)
                return
        raise Conflict(f"{path} keeps changing; try again")

    def _search(self, op: SearchOp) -> list[SearchItem]:
        wanted = op.filter or {}
        end = op.offset + op.limit
        found: dict[str, SearchItem] = {}
        if op.query and op.query.strip():
            found = self._best_items(op.query, op.namespace_prefix, wanted, count=end)
        if len(found) < end:
            # As in InMemoryStore, items with no score fill the page.
            for path, item in self._items(op.namespace_prefix).items():
                if path not in found and passes(item.value, wanted):
                    found[path] = item
        return list(found.values())[op.offset : end]

    def _best_items(
        self, question: str, namespace: tuple[str, ...], wanted: Mapping[str, Any], *, count: int
    ) -> dict[str, SearchItem]:
        """Up to `count` items that pass the filter, best first and by path. Each has the score of its best passage."""
        limit = MAX_LIMIT if wanted else min(MAX_LIMIT, _SPARE_HITS + _HITS_PER_ITEM * count)
        found: dict[str, SearchItem] = {}
        result = self._memory.search(question, limit=limit, under=self._folder_of(namespace))
        for notice in result.notices:  # LangGraph's results have no place for them
            log.warning("%s", notice)
        for hit in result.hits:
            if len(found) >= count:
                break
            if hit.path in found:
                continue
            with suppress(InvalidInput, NotFound):  # the listing that fills the page reports it
                item, indexed = _read_item(self._memory.read(hit.path))
                if indexed and passes(item.value, wanted):
                    item.score = hit.score
                    found[hit.path] = item
        return found

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        namespaces = {item.namespace for item in self._items(()).values()}
        for kind, pattern in op.match_conditions or ():
            namespaces = {namespace for namespace in namespaces if namespace_fits(namespace, kind, pattern)}
        shortened = sorted({namespace[: op.max_depth] for namespace in namespaces})
        return shortened[op.offset : op.offset + op.limit]


def _file_name(label: str) -> str:
    """A safe name that no other label gets. Labels and keys may be any text, such as "../k"."""
    fits = bool(label.strip()) and len(label) < _MAX_LABEL and label.isprintable()
    # The names of all other labels are made from text that starts with a quote.
    if fits and not label.startswith('"'):
        return folder_for(label)
    quoted = json.dumps(label)
    return folder_for(quoted[:_MAX_LABEL] + str(uuid5(NAMESPACE_URL, quoted)))


def _yaml_block(value: Mapping[str, Any]) -> str:
    """The body of an item's note. Raises InvalidInput for a value that could not be read back."""
    try:
        plain = json.loads(json.dumps(dict(value)))
        # PyYAML does not read back a raw U+0085.
        needs_escapes = "\x85" in json.dumps(plain, ensure_ascii=False)
        text = yaml.safe_dump(plain, allow_unicode=not needs_escapes, sort_keys=False, width=_NEVER_WRAP)
        load_yaml(text)  # refuses what `_read_item` would
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"the value cannot be stored ({error}); use plain JSON values") from None
    return f"{_OPEN_BLOCK}{text}{_CLOSE_BLOCK}\n"


def _read_item(note: Note) -> _Stored:
    """Raises InvalidInput for a note that an edit has spoiled, or that never was an item."""
    own = {field.name: field.value for field in Document(note.text.encode()).header.own_fields}
    text = note.body.strip().removeprefix(_OPEN_BLOCK).removesuffix(_CLOSE_BLOCK)
    try:
        load_yaml(text)  # for its checks only, since it reads every value as text
        *namespace, key = json.loads(own["item"])
        value = dict(yaml.safe_load(text))
    except (BadYaml, yaml.YAMLError, LookupError, TypeError, ValueError):
        raise InvalidInput(f'{note.path} is no longer an item; restore its "item" field and its YAML block') from None
    item = SearchItem(
        namespace=tuple(namespace), key=key, value=value, created_at=note.updated, updated_at=note.updated
    )
    return _Stored(item, indexed=own.get("indexed") != "false")
