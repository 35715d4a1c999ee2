"""Move memory in and out.

`ingest` turns chat transcripts into notes. `export` writes one owner's whole memory to a file, and `import_file` reads
that or another tool's export. `Exported` and `Imported` are the reports that they return.
"""

from notebook_memory.exchange.archive import Exported as Exported
from notebook_memory.exchange.archive import export
from notebook_memory.exchange.importing import import_file
from notebook_memory.exchange.ingest import ingest
from notebook_memory.exchange.intake import Imported as Imported

__all__ = ["export", "import_file", "ingest"]
