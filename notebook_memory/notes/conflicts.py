"""The traces that git and sync tools leave when two people changed one note."""

import re

_COPY = re.compile(
    r"\.sync-conflict-\d{8}-\d{6}(?:-\w+)?"  # Syncthing
    r"| ?\([^()/]*(?:conflicted copy|case conflict|conflict \d)[^()/]*\)"  # Dropbox, Nextcloud, Obsidian Sync
    r"|_conflict-\d{8}-\d{6}"  # ownCloud
    r"|-(?-i:(?:DESKTOP|LAPTOP)-[A-Z0-9]{7,8})",  # OneDrive
    re.I,
)


def original_of(path: str) -> str | None:
    """For a sync tool's conflict copy, the path that it is a copy of."""
    folder, slash, name = path.rpartition("/")
    plain = _COPY.sub("", name)
    return folder + slash + plain if plain != name else None


def split_conflict(text: str) -> tuple[str, str] | None:
    """For a text with git's conflict markers outside code blocks, the text as each side has it."""
    if "<<<<<<< " not in text:
        return None
    ours: list[str] = []
    theirs: list[str] = []
    into, fenced, whole = [ours, theirs], False, False
    for line in text.split("\n"):
        inside = len(into) < 2
        if not inside and not fenced and line.startswith("<<<<<<< "):
            into = [ours]
        elif inside and line.startswith("||||||| "):
            into = []
        elif inside and line.rstrip() == "=======":
            into = [theirs]
        elif inside and line.startswith(">>>>>>> "):
            into, whole = [ours, theirs], True
        else:
            fenced ^= not inside and line.lstrip().startswith(("```", "~~~"))
            for side in into:
                side.append(line)
    return ("\n".join(ours), "\n".join(theirs)) if whole and len(into) == 2 else None
