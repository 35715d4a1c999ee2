"""Runs inside one contender's environment: peer_driver.py NAME index|once|ask FOLDER STATE [QUESTIONS.json]

`ask` prints each question's hits, its times, and the process's peak memory.
"""

import asyncio
import json
import os
import re
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

MODEL = "Xenova/all-MiniLM-L6-v2"
Hits = list[tuple[str, str]]


def notebook_memory(mode: str, folder: str, _state: str) -> Any:
    if mode != "ask":
        from notebook_memory.cli.main import main

        sys.argv[1:] = [*(["sync"] if mode == "index" else ["search", "yoga classes"]), "--drive", folder]
        return main()
    from notebook_memory import Drive

    memory = Drive(folder).memory()
    memory.watch()

    async def ask(text: str, limit: int) -> Hits:
        return [(hit.path, hit.text) for hit in memory.search(text, limit=limit).hits]

    return ask


def memsearch(mode: str, folder: str, state: str) -> Any:
    database = f"{state}/milvus.db"
    if mode != "ask":
        from memsearch.cli import cli

        words = ["index", folder] if mode == "index" else ["search", "yoga classes"]
        return cli([*words, "--provider", "onnx", "--model", MODEL, "--milvus-uri", database])
    from memsearch import MemSearch

    store = MemSearch([folder], embedding_provider="onnx", embedding_model=MODEL, milvus_uri=database)

    async def ask(text: str, limit: int) -> Hits:
        return [(Path(hit["source"]).name, hit["content"]) for hit in await store.search(text, top_k=limit)]

    return ask


def basic_memory(mode: str, _folder: str, _state: str) -> Any:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(
        MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), 384, "onnx/model_quantized.onnx"
    )
    if mode != "ask":
        from basic_memory.cli.main import app

        return app(["reindex"] if mode == "index" else ["tool", "search-notes", "yoga classes", "--json"])
    from basic_memory.mcp.tools import search_notes

    async def ask(text: str, limit: int) -> Hits:
        found = await search_notes(text, page_size=limit, output_format="json")
        hits = found["results"] if isinstance(found, dict) else []
        return [(Path(hit["file_path"]).name, hit.get("matched_chunk") or hit.get("content") or "") for hit in hits]

    return ask


async def ask_all(ask: Callable[[str, int], Awaitable[Hits]], limit: int, questions: list[str]) -> None:
    hits, seconds = [], []
    for text in questions:
        started = time.perf_counter()
        hits.append(await ask(text, limit))
        seconds.append(time.perf_counter() - started)
    peak = int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) >> 10
    print(json.dumps({"hits": hits, "seconds": seconds, "megabytes": peak}), flush=True)


if __name__ == "__main__":
    name, mode, folder, state, *rest = sys.argv[1:]
    contender = {"notebook-memory": notebook_memory, "memsearch": memsearch, "basic-memory": basic_memory}[name]
    asking = contender(mode, folder, state)
    if mode == "ask":
        asyncio.run(ask_all(asking, *json.loads(Path(rest[0]).read_text())))
        os._exit(0)  # a peer's database thread would keep the process alive
