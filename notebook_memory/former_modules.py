"""Keep released module paths importable, so that `from notebook_memory.recall.results import Hit` works.

A former module is a list of the names that its present homes have. Nothing in the project imports one.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_PACKAGE = "notebook_memory."
# A former module, and the modules that its names are in.
HOMES = {
    "index.distill": ["models.distill"],
    "index.hub": ["models.hub"],
    "index.model": ["models.static", "index.sign_bits"],
    "index.models": ["models.choice", "models.preparing", "models.stocking"],
    "recall.confidence": ["ranking.confidence"],
    "recall.deep": ["recall.rerank"],
    "recall.filters": ["reading.filters", "reading.notices", "reading.visibility"],
    "recall.graph": ["recall.related", "reading.links"],
    "recall.lookup": ["reading.lookup"],
    "recall.mount": ["reading.mount", "reading.opened"],
    "recall.ordering": ["ranking.ordering"],
    "recall.past": ["reading.past", "reading.provenance", "notes.diffs"],
    "recall.periods": ["ranking.periods"],
    "recall.pool": ["ranking.pool"],
    "recall.question": ["ranking.question", "recall.asking"],
    "recall.results": ["results"],
    "recall.signals": ["ranking.signals", "ranking.time_signals"],
    "recall.view": ["reading.view"],
    "recall.weights": ["ranking.weights"],
}


class _Importer:
    """Both a finder and a loader, in the terms of `importlib`."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.startswith(_PACKAGE) and name.removeprefix(_PACKAGE) in HOMES:
            return ModuleSpec(name, self)  # type: ignore[arg-type]  # importlib.abc.Loader is slow to import
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for home in reversed(HOMES[module.__name__.removeprefix(_PACKAGE)]):
            names = vars(import_module(_PACKAGE + home))
            vars(module).update({name: value for name, value in names.items() if not name.startswith("_")})


def install() -> None:
    """Add the importer as the last one, so that Python asks it only for a module that has no file."""
    sys.meta_path.append(_Importer())
