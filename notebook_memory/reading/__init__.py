"""A caller's view of notebooks: access, lookups, versions, lineage and links."""

from typing import TYPE_CHECKING

from notebook_memory.lazy import modules_on_demand

if TYPE_CHECKING:
    from notebook_memory.reading import former_values, heirs, links, past, provenance

    __all__ = ["former_values", "heirs", "links", "past", "provenance"]
else:
    __getattr__ = modules_on_demand(__name__)
