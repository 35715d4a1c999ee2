"""What can be told of a command from its words, before click is imported."""

import os

# Module -> its commands. A module is loaded only when one of them is asked for.
COMMANDS = {
    "reading": "search context get read list links history why",
    "writing": "remember supersede write append edit new confirm move delete restore seal forget review projects",
    "upkeep": "init status sync watch consolidate undo remove doctor model eval completion",
    "exchange": "ingest import export",
    "connecting": "setup",
    "serving": "mcp serve token",
    "hook": "hook",
}
NAMES = " ".join(COMMANDS.values()).split()
READING = COMMANDS["reading"].split()
# A hook's `--deadline`, by default and at most.
DEADLINE_SECONDS = 5.0
MAX_DEADLINE_SECONDS = 600.0


def is_hook(words: list[str]) -> bool:
    """Whether the words call `hook`, however wrongly. Agents take the exit status of wrong usage for a veto."""
    if "hook" not in words or {"-h", "--help"}.intersection(words):
        return False
    others = set(NAMES) - {"hook"}
    return words[0] == "hook" or (words[0].startswith("-") and others.isdisjoint(words))


def option_in(words: list[str], name: str) -> str | None:
    """An option's value, found even among words that click would refuse."""
    value = None
    for word, following in zip(words, [*words[1:], None], strict=False):
        if word == name:
            value = following
        elif word.startswith(f"{name}="):
            value = word.removeprefix(f"{name}=")
    return value


def drive_upward(folder: str) -> str | None:
    """The first drive or notebook from this folder upward, which is the one meant where the words name none."""
    while not any(os.path.exists(os.path.join(folder, name)) for name in ("drive.yaml", ".notebook")):
        parent = os.path.dirname(folder)
        if parent == folder:
            return None
        folder = parent
    return folder
