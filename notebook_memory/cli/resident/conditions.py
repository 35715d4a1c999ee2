"""What two processes must have in common for one to answer for the other."""

import os
import sys
import time

import notebook_memory

# Each command gets these from its caller.
CALLERS_OWN = ("NOTEBOOK_DRIVE", "NOTEBOOK_OWNER", "NOTEBOOK_PROJECT")
# A resident declines to open a sealed note, and no reading command uses the others.
_WITHOUT_EFFECT = ("NOTEBOOK_IDENTITY", "NOTEBOOK_TOKENS", "NOTEBOOK_LLM_", "NOTEBOOK_RESIDENT")
_OF_THE_SYSTEM = ("HOME", "TZ", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")
_MAY_BE_RELATIVE = ("NOTEBOOK_CACHE", "NOTEBOOK_MODEL", "HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")
_LOADED_AT = time.time()


def installation() -> list[object]:
    """Which code this is, whose rights it has, and which file systems it sees."""
    code = [notebook_memory.__version__, notebook_memory.__file__, sys.prefix, sys.getfilesystemencoding()]
    rights = [os.geteuid(), sorted({os.getegid(), *os.getgroups()})]
    return [*code, *rights, _mount_namespace()]


def _mount_namespace() -> str | None:
    try:
        return os.readlink("/proc/self/ns/mnt")
    except OSError:
        return None


def shared_variables() -> dict[str, str]:
    """The variables that the library reads for itself, so that a resident cannot go by its caller's."""
    variables = {}
    for name, value in os.environ.items():
        is_ours = name.startswith("NOTEBOOK_") and not name.startswith((*CALLERS_OWN, *_WITHOUT_EFFECT))
        if value and (is_ours or name in _OF_THE_SYSTEM):
            variables[name] = _resolved(value) if name in _MAY_BE_RELATIVE else value
    return variables


def _resolved(value: str) -> str:
    """A relative path as a full one. A word such as "none", or a model's name on the hub, stays as it is."""
    first_part = value.partition("/")[0]
    return os.path.join(os.getcwd(), value) if os.path.lexists(first_part) else value


def has_code_changed() -> bool:
    """Whether the package was updated under this process, which leaves its version the same in a checkout."""
    modules = [module for name, module in sys.modules.copy().items() if name.partition(".")[0] == "notebook_memory"]
    files = filter(None, (getattr(module, "__file__", None) for module in modules))
    try:
        return any(os.stat(file).st_ctime > _LOADED_AT for file in files)
    except OSError:
        return True
