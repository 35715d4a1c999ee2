"""`Memory`: what one owner may read and change. Its methods are in this package's modules, one for each job.

Each method finds the caller's view of a notebook, and delegates. A name such as `changes.editing` loads its module on
first use (see `lazy.py`), so that a one-shot search starts fast.
"""

from __future__ import annotations

from notebook_memory.memory.filing import FilingMethods
from notebook_memory.memory.reading import ReadingMethods
from notebook_memory.memory.reviewing import ReviewingMethods
from notebook_memory.memory.searching import SearchingMethods
from notebook_memory.memory.upkeep import UpkeepMethods
from notebook_memory.memory.writing import WritingMethods


class Memory(SearchingMethods, ReadingMethods, WritingMethods, FilingMethods, ReviewingMethods, UpkeepMethods):
    """One owner's memory: their own notebook, and the shared ones that are open to them.

    Get one from `Drive.memory`. It is safe to share between threads.

        memory = Drive.init("memory").memory("alice")
        note = memory.remember("Lives in Paris.", key="city", source="chat/1", confirmed=True)
        memory.search("where does she live?").hits[0].text

    These words mean the same in every method:

    - A `path` is relative to the folder that was opened, so on a drive it starts with the notebook: "alice/tea.md".
    - A time is a `date`, a `datetime` or text such as "2026-11-03". A time of day with no zone is UTC. A date
      alone in `since`, `until` or `as_of` is that day in the owner's zone, which the `timezone` setting names.
    - `source` says where a text came from: a chat, a URL, a file or a person.
    - `confirmed` says that a person stated or checked it. An agent's own inference is not confirmed.
    - `expect` is a `Note.version`. The change is refused with `Conflict` unless the note is still at that version.
    - `progress` is called as `progress(what, done, total)` during long work. What it raises goes on to the caller.

    Besides the errors that it names, any method can raise:

    - `InvalidInput` for an argument that cannot be used, with `InvalidPath` and `TooLarge` as special cases.
    - `AccessDenied` for a notebook that the caller may not write to. One that they may not read gives `NotFound`.
    - `SettingsError`, `DriveUnavailable` or `StorageError` when the settings, the mount or the disk are at fault.

    A method that writes text can also raise `SecretRefused` when the text holds a credential, and `WriteRefused` when
    the drive's `before_write` says no. A refused call has changed nothing.

    Attributes:
        owner: Whose memory it is. It is None for an operator, and in a plain folder where none was named.
        project: The project that it is bound to, if any. It then writes that project by default, and reads that
            project's notes and those of none.
    """

    def __repr__(self) -> str:
        return f"<Memory of {self.owner or 'all owners'} in {self._mount.root}>"

    def in_project(self, project: str | None) -> Memory:
        """Give the same owner's memory, bound to another project.

        Args:
            project: Its name, in which case does not count. With None it sees every project, and writes none.

        Returns:
            A new object. This one stays as it is.

        Raises:
            InvalidInput: The name is empty, or is not one line of up to 200 characters.
        """
        return Memory(self._mount, self.owner, operator=self._operator, project=project)


def _adopt_inherited_members() -> None:
    """Programs that wrap or list every verb, as tracers do, look for them in `vars(Memory)`."""
    for base in Memory.__mro__[1:-1]:
        for name, member in vars(base).items():
            if name not in vars(Memory) and (name == "__init__" or not name.startswith("_")):
                setattr(Memory, name, member)


_adopt_inherited_members()
