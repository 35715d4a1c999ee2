"""One run of a coding agent's hook. It is apart from `hook_log.py`, which a hook that works need not load."""

from typing import NamedTuple


class Hook(NamedTuple):
    """One run of a hook, as far as it is known. A text that is not known is empty."""

    drive: str = ""  # known once the owner's memory on it has been opened
    owner: str = ""
    agent: str = ""
    event: str = ""
    work: str = ""  # "recall" or "capture"

    @property
    def has_opened(self) -> bool:
        """Whether it got as far as the owner's memory."""
        return bool(self.drive)

    def covers(self, earlier: "Hook") -> bool:
        """Whether this run's success shows that the work of an earlier one can be done now."""
        if earlier.has_opened and (earlier.drive, earlier.owner) != (self.drive, self.owner):
            return False
        return earlier.owner in ("", self.owner) and earlier.work in ("", self.work)
