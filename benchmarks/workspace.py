"""What every benchmark needs: its arguments, and a scratch folder with a cache of its own."""

import argparse
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from notebook_memory.models.choice import Wish, choose_model
from notebook_memory.models.stocking import stock_models
from notebook_memory.store.cache import cache_root


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of data sets")
    return parser


def fresh_cache(folder: Path, models: Path) -> Path:
    """An empty cache, but for the model: its download is no part of any measurement."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "models").symlink_to(models.resolve())
    os.environ["NOTEBOOK_CACHE"] = str(folder)
    return folder


@contextmanager
def workspace() -> Iterator[Path]:
    usual = cache_root()
    with tempfile.TemporaryDirectory(prefix="notebook-benchmark-") as folder:
        model, notices = choose_model(folder, usual, None)
        stocked = stock_models(folder, usual, Wish(), copy=False) if model else None
        names = [stocked.name, *stocked.transformers, *stocked.notices] if stocked else notices
        print(f"Models: {', '.join(names)}\n", flush=True)
        fresh_cache(Path(folder) / "cache", Path(usual) / "models")
        try:
            yield Path(folder)
        finally:
            os.environ["NOTEBOOK_CACHE"] = usual
