"""Moving memory in and out: transcripts, other tools' exports, and our own."""

from notebook_memory.exchange.archive import export
from notebook_memory.exchange.importing import import_file
from notebook_memory.exchange.ingest import ingest

__all__ = ["export", "import_file", "ingest"]
