"""Load a package's modules when they are first used, so that a one-shot search does not pay for writing."""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType


def modules_on_demand(package: str) -> Callable[[str], ModuleType]:
    """Return a `__getattr__` for a package, with which `package.module` needs no import statement of its own."""

    def load(name: str) -> ModuleType:
        try:
            return import_module(f"{package}.{name}")
        except ModuleNotFoundError as error:
            if error.name != f"{package}.{name}":
                raise
            raise AttributeError(f"module {package!r} has no attribute {name!r}") from None

    return load
