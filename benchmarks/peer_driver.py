"""Runs inside one contender's environment: peer_driver.py NAME index|once|ask FOLDER STATE

`once` is a single search, as a shell would start it. `ask` reads `questions.json` in the folder STATE, and
writes `answers.json` beside it. Each contender imports its package late, since an environment has only one of them.
"""

import asyncio
import json
import os
import re
import sys
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

MODEL = "Xenova/all-MiniLM-L6-v2"
MODEL_FILE = "onnx/model_quantized.onnx"
_DIMENSIONS = 384
_MOST_TOKENS = 512
_ONE_QUESTION = "yoga classes"
_THIS_MACHINE = (None, "localhost", "127.0.0.1", "::1")

Hits = list[tuple[str, str]]  # a note's path within the folder and the hit's text, best first
Search = Callable[..., Awaitable[Hits]]  # takes a question and a limit


class Driver:
    """One contender on one folder of notes. It keeps its index in `state`."""

    has_cut_off = False  # whether it drops hits below some similarity; its search then takes `cut_off=False`

    def __init__(self, folder: Path, state: Path) -> None:
        self.folder = folder
        self.state = state

    def index(self) -> None:
        """Index the whole folder."""
        raise NotImplementedError

    def once(self) -> None:
        """Print the hits for one question."""
        raise NotImplementedError

    def searcher(self) -> Search:
        """Open the index for many questions."""
        raise NotImplementedError


class NotebookMemory(Driver):
    def index(self) -> None:
        self._command("sync")

    def once(self) -> None:
        self._command("search", _ONE_QUESTION)

    def searcher(self) -> Search:
        from notebook_memory import Drive

        memory = Drive(self.folder).memory()
        memory.watch()

        async def search(text: str, limit: int) -> Hits:
            result = memory.search(text, limit=limit)
            if result.notices:  # such as that a model is missing
                sys.exit(f"The search of {self.folder} was not a usual one: {result.notices}")
            return [(hit.path, hit.text) for hit in result.hits]

        return search

    def _command(self, *words: str) -> None:
        from notebook_memory.cli.main import main

        sys.argv[1:] = [*words, "--drive", str(self.folder)]
        main()


class BasicMemory(Driver):
    """Its default search is a hybrid of SQLite's full text and vectors."""

    has_cut_off = True

    def __init__(self, folder: Path, state: Path) -> None:
        super().__init__(folder, state)
        settings = {
            "HOME": folder,
            "CONFIG_DIR": state,
            "SEMANTIC_EMBEDDING_MODEL": MODEL,
            "SEMANTIC_EMBEDDING_DIMENSIONS": _DIMENSIONS,
            "SEMANTIC_EMBEDDING_CACHE_DIR": os.environ["FASTEMBED_CACHE_PATH"],
        }
        os.environ.update({f"BASIC_MEMORY_{name}": str(value) for name, value in settings.items()})
        _add_model_to_fastembed()

    def index(self) -> None:
        from basic_memory.cli.main import app

        app(["reindex"])

    def once(self) -> None:
        from basic_memory.cli.main import app

        app(["tool", "search-notes", _ONE_QUESTION, "--json"])

    def searcher(self) -> Search:
        from basic_memory.config import init_mcp_logging
        from basic_memory.mcp.tools import search_notes
        from basic_memory.repository.semantic_runtime import sqlite_vector_runtime_available

        if not sqlite_vector_runtime_available():  # it would go on with keywords alone
            sys.exit(f"its vectors need SQLite extensions; remove {sys.prefix}, and name a --python that can load them")
        init_mcp_logging()  # as its server does; else each search prints its debugging lines

        async def search(text: str, limit: int, *, cut_off: bool = True) -> Hits:
            least = None if cut_off else 0.0
            found = await search_notes(text, page_size=limit, min_similarity=least, output_format="json")
            if not isinstance(found, dict):  # it returns its errors as text
                sys.exit(f"basic-memory could not search for {text!r}: {found}")
            return [(hit["file_path"], hit.get("matched_chunk") or hit["content"]) for hit in found["results"]]

        return search


class Memsearch(Driver):
    """Its search is a hybrid of BM25 and vectors, in Milvus Lite."""

    def __init__(self, folder: Path, state: Path) -> None:
        from huggingface_hub import hf_hub_download
        from memsearch.embeddings.onnx import OnnxEmbedding

        super().__init__(folder, state)
        self._database = str(state / "milvus.db")
        # Its ONNX provider is made for its default model. With this one it would ask the hub for the files at
        # each start, and take the first token's vector, though the model was trained for the mean.
        files = hf_hub_download(MODEL, "tokenizer.json"), hf_hub_download(MODEL, MODEL_FILE)
        OnnxEmbedding._download_model_files = lambda *_: files
        OnnxEmbedding._encode = _mean_pooled

    def index(self) -> None:
        self._command("index", str(self.folder))

    def once(self) -> None:
        self._command("search", _ONE_QUESTION)

    def searcher(self) -> Search:
        from memsearch import MemSearch

        store = MemSearch([self.folder], embedding_provider="onnx", embedding_model=MODEL, milvus_uri=self._database)

        async def search(text: str, limit: int) -> Hits:
            found = await store.search(text, top_k=limit)
            return [(os.path.relpath(hit["source"], self.folder), hit["content"]) for hit in found]

        return search

    def _command(self, *words: str) -> None:
        from memsearch.cli import cli

        cli([*words, "--provider", "onnx", "--model", MODEL, "--milvus-uri", self._database])


class Mem0(Driver):
    """Its search is a hybrid of vectors and BM25 over spaCy's lemmas, in a local Qdrant."""

    has_cut_off = True
    _USER = "me"

    def __init__(self, folder: Path, state: Path) -> None:
        import spacy
        from fastembed.sparse.bm25 import Bm25
        from mem0 import Memory
        from mem0.utils.factory import LlmFactory

        super().__init__(folder, state)
        if not spacy.util.is_package("en_core_web_sm"):
            sys.exit(f"mem0's keyword search needs a model: run {sys.executable} -m spacy download en_core_web_sm")
        _add_model_to_fastembed()
        # The hub's `Qdrant/bm25` is only lists of stop words. mem0 has spaCy drop those first, so a folder
        # without the lists stands in for it.
        Bm25.download_model = lambda *_, **__: state
        LlmFactory.create = lambda *_: None  # it would make an OpenAI client, even for `infer=False`
        store = {"path": str(state / "qdrant"), "on_disk": True, "embedding_model_dims": _DIMENSIONS}
        self._memory = Memory.from_config(
            {
                "embedder": {"provider": "fastembed", "config": {"model": MODEL}},
                "vector_store": {"provider": "qdrant", "config": store},
                "history_db_path": str(state / "history.db"),
            }
        )

    def index(self) -> None:
        """It does not cut notes, so each paragraph becomes a memory: a turn of a chat, or a fact."""
        import yaml

        for file in sorted(self.folder.rglob("*.md")):
            _, header, body = file.read_text(encoding="utf-8").split("---\n", 2)
            date = yaml.load(header, Loader=yaml.CBaseLoader)["updated"]
            metadata = {"path": str(file.relative_to(self.folder)), "created_at": date}
            messages = [{"role": "user", "content": text.strip()} for text in body.split("\n\n") if text.strip()]
            self._memory.add(messages, user_id=self._USER, metadata=metadata, infer=False)

    def once(self) -> None:
        """It has no command for a local store."""
        print(self._memory.search(_ONE_QUESTION, top_k=5, filters={"user_id": self._USER}))

    def searcher(self) -> Search:
        from mem0.utils.lemmatization import lemmatize_for_bm25

        # Where either part fails, it only logs that and goes on without.
        if lemmatize_for_bm25("rivers") != "river" or self._memory.vector_store.keyword_search("river") is None:
            sys.exit(f"mem0's keyword search is off; remove {sys.prefix} to have it installed again")

        async def search(text: str, limit: int, *, cut_off: bool = True) -> Hits:
            options = {} if cut_off else {"threshold": 0.0}
            found = self._memory.search(text, top_k=limit, filters={"user_id": self._USER}, **options)
            return [(hit["metadata"]["path"], hit["memory"]) for hit in found["results"]]

        return search


DRIVERS = {"notebook-memory": NotebookMemory, "basic-memory": BasicMemory, "memsearch": Memsearch, "mem0": Mem0}


def _add_model_to_fastembed() -> None:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(
        MODEL,
        PoolingType.MEAN,
        normalization=True,
        sources=ModelSource(hf=MODEL),
        dim=_DIMENSIONS,
        model_file=MODEL_FILE,
    )


def _mean_pooled(provider: Any, texts: list[str]) -> list[list[float]]:
    """Takes the place of a method of memsearch's ONNX provider."""
    import numpy as np

    provider._tokenizer.enable_truncation(_MOST_TOKENS)
    encoded = provider._tokenizer.encode_batch(texts)
    ids = np.array([one.ids for one in encoded])
    mask = np.array([one.attention_mask for one in encoded])
    feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    (states,) = provider._session.run(["last_hidden_state"], feed)
    sums = (states * mask[:, :, None]).sum(axis=1)
    return (sums / np.linalg.norm(sums, axis=1, keepdims=True)).tolist()


def stay_on_this_machine(event: str, arguments: tuple[Any, ...]) -> None:
    """An audit hook that ends the process before Python code reaches another host. An exception could be swallowed."""
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in _THIS_MACHINE:
        print(f"It tried to reach {host}; find its setting for that, and turn it off", file=sys.stderr, flush=True)
        os._exit(1)


async def answer(search: Search, questions: list[str], limit: int) -> dict[str, Any]:
    """Each question's hits and seconds, and the peak memory of the process."""
    hits, seconds = [], []
    for text in questions:
        started = time.perf_counter()
        hits.append(await search(text, limit))
        seconds.append(time.perf_counter() - started)
    kilobytes = int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0])
    return {"hits": hits, "seconds": seconds, "megabytes": kilobytes // 1024}


async def answer_file(driver: Driver) -> None:
    """Answer with the default settings, and once more without the cut-off where that is wanted."""
    asked = json.loads((driver.state / "questions.json").read_bytes())
    search = driver.searcher()
    searches = {"": search}
    if driver.has_cut_off and asked["also_without_cut_off"]:
        searches[", no cut-off"] = partial(search, cut_off=False)
    answers = {suffix: await answer(one, asked["questions"], asked["limit"]) for suffix, one in searches.items()}
    (driver.state / "answers.json").write_text(json.dumps(answers))


def main() -> None:
    sys.addaudithook(stay_on_this_machine)
    name, mode, folder, state = sys.argv[1:]
    driver = DRIVERS[name](Path(folder), Path(state))
    if mode == "index":
        driver.index()
    elif mode == "once":
        driver.once()
    else:
        asyncio.run(answer_file(driver))
        os._exit(0)  # a peer's database thread would keep the process alive


if __name__ == "__main__":
    main()
