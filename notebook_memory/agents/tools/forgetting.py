"""The tool that removes a note or a statement, and says what is left of it."""

from typing import Annotated

from notebook_memory.agents.tools.answers import Answer, with_notices
from notebook_memory.agents.tools.binding import Binding
from notebook_memory.agents.tools.parameters import Line, Path, Version
from notebook_memory.changes.filing import Deleted
from notebook_memory.index.words import words_of
from notebook_memory.memory import Memory
from notebook_memory.notes.document import Document
from notebook_memory.recall.query import MAX_SEARCHED

_MAX_LOOKED_FOR = 3  # statements of a deleted note
_MAX_OUT_OF_REACH = 6


def forget(
    bound: Binding,
    *,
    path: Path,
    line: Line = 0,
    version: Version = "",
    erase: Annotated[bool, "For good, history included. Only when the user asks for that."] = False,
) -> Answer:
    """Remove a note, or one statement of it, when it is wrong or the user wants it gone. A person can restore it."""
    # `Toolbox` refuses `erase` unless the host allows it.
    if erase:
        report = bound.memory.forget(path, line=line or None, expect=version or None)
        out_of_reach = "; ".join(report.out_of_reach[:_MAX_OUT_OF_REACH])
        if unlisted := report.out_of_reach[_MAX_OUT_OF_REACH:]:
            out_of_reach += f"; and {len(unlisted)} more, so tell the user that this list is not whole"
        return Answer(f"Erased for good. Out of reach: {out_of_reach}", {"path": path, "erased": True})
    gone = bound.memory.delete(path, line=line or None, expect=version or None)
    notices = [*_still_said(bound.memory, gone), *gone.notices]
    text = with_notices(f"Deleted from {gone.path}. It stays restorable for a time.", notices)
    return Answer(text, {"path": gone.path, "erased": False})


def _still_said(memory: Memory, gone: Deleted) -> list[str]:
    """A captured conversation often quotes a fact, and would bring it back."""
    document = Document(memory.read(gone.path, version=gone.version).text.encode())
    blocks = [block for block in document.statements if gone.line is None or block.line <= gone.line <= block.end_line]
    places = []
    for block in blocks[:_MAX_LOOKED_FOR]:
        words = " ".join(words_of(block.text))
        if " " in words:  # a single word is said in too many places
            hits = memory.search(block.text[:MAX_SEARCHED]).hits
            places += [f"{hit.path}:{hit.line}" for hit in hits if words in " ".join(words_of(hit.text))]
    if not places:
        return []
    return [f"the same is still said at {', '.join(places)}; to remove that too, forget it by its line"]
