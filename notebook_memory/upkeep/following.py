"""Which notebooks the watcher gets file events for, and which of their indexes it can therefore vouch for."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from notebook_memory.reading.mount import Mount
from notebook_memory.reading.opened import MAX_OPEN
from notebook_memory.store.events import Events
from notebook_memory.store.notebook import Notebook
from notebook_memory.upkeep.problems import EVENTS, Problems
from notebook_memory.upkeep.rounds import Rounds

_ROOT = ""  # as a notebook's name: the mount's own folder
_POLLING_NOTICE = (
    "the watcher gets no file events and polls instead; "
    "on Linux raise fs.inotify.max_user_watches and max_user_instances"
)


class Hint(NamedTuple):
    """What events say may have changed in one notebook."""

    name: str
    paths: set[str] | None  # None asks for a scan


class Follower:
    """Follows the folders of notebooks. Whenever events may have been missed, it hurries the next round of scans.

    Attributes:
        events: None before `start`, and for good once the system has no more watches to give. The watcher then polls.
    """

    def __init__(self, mount: Mount, rounds: Rounds, problems: Problems) -> None:
        self.events: Events | None = None
        self._mount = mount
        self._rounds = rounds
        self._problems = problems
        self._followed: set[str] = set()
        self._current: dict[str, str] = {}  # notebook -> the index folder that is up to date

    def start(self) -> None:
        """Get ready for events, or else fall back to polling. No notebook is followed yet."""
        try:
            self.events = Events()
        except OSError:
            self._fall_back_to_polling()

    def close(self) -> None:
        """End every watch."""
        if self.events:
            self.events.close()

    def _fall_back_to_polling(self) -> None:
        self.close()
        self.events = None
        self._followed.clear()
        self._distrust_indexes()
        self._problems.note(EVENTS, _POLLING_NOTICE)

    # The indexes that are up to date

    def current_folders(self) -> list[str]:
        """Return the index folders that searches may use without a scan of their own."""
        return list(self._current.values())

    def has_new_rules(self, index_folder: str) -> bool:
        """Tell whether what this index's notebook leaves out may have changed. Any thread may ask."""
        events = self.events
        names = [name for name, folder in self._current.copy().items() if folder == index_folder]
        return events is None or any(events.is_outdated(self._folder(name)) for name in names)

    def vouch_for(self, name: str, index_folder: str) -> None:
        """Count a notebook's index as up to date, provided that events will tell when it no longer is."""
        if name in self._followed:
            self._current[name] = index_folder

    def withdraw(self, name: str) -> str | None:
        """Stop vouching for a notebook's index. Return its folder if it counted as up to date until now."""
        return self._current.pop(name, None)

    def _distrust_indexes(self) -> None:
        self._current.clear()
        self._rounds.hurry()

    # Hints

    @property
    def has_hints(self) -> bool:
        """Whether events have arrived that `take_hints` has not given out yet."""
        return self.events is not None and self.events.arrived.is_set()

    def take_hints(self) -> Iterator[Hint]:
        """Yield a hint for each notebook that has had events since the last call."""
        if self.events and self.events.exhausted:
            self._fall_back_to_polling()
        self._renew_outdated()
        if not self.events:
            return
        mount = self._mount
        # No event tells of an added folder's being replaced, as it is by a change of branch.
        added = {self._folder(name): name for name in mount.added.by_name if name in self._followed}
        if self._followed and not all(map(self.events.is_intact, (mount.root, *added))):
            self._distrust_indexes()
        for folder, paths in self.events.take().items():
            if folder in added:
                yield Hint(added[folder], paths)
            elif folder != mount.root and not (mount.is_drive and os.path.dirname(folder) == mount.root):
                continue  # an added folder that is no longer followed
            elif not mount.is_drive:
                yield Hint(_ROOT, paths)
            elif folder == mount.root:  # a notebook came or went, or the drive's rules changed
                self._distrust_indexes()
            else:
                yield Hint(os.path.basename(folder), paths)

    def _renew_outdated(self) -> None:
        """Watch anew, and ask for a scan of, each notebook that leaves out other paths than it did."""
        for name in sorted(self._followed):
            events = self.events
            if events and events.is_outdated(self._folder(name)):
                events.drop(self._folder(name))
                self.withdraw(name)
                self._followed.discard(name)
                self._follow([name])
                if name in self._followed:
                    events.hint(self._folder(name), None)

    # The notebooks that are followed

    def choose(self, names: list[str]) -> list[str]:
        """Return as many of these notebooks as can be followed: first those in use, then those followed already."""
        in_use = set(self._mount.used_lately())
        in_use.update(self._mount.added.by_name)
        worth_it = [name for name in names if not self._is_a_whole_project(name)]
        by_preference = sorted(worth_it, key=lambda name: (name not in in_use, name not in self._followed))
        return by_preference[:MAX_OPEN]

    def _is_a_whole_project(self, name: str) -> bool:
        """Its builds and packages would use up the system's watches, so a search of it scans for itself."""
        added = self._mount.added
        folder = added.by_name[name].root if name in added.by_name else None
        return folder is not None and folder == added.projects_own and os.path.lexists(os.path.join(folder, ".git"))

    def follow_only(self, names: list[str]) -> None:
        """Follow these notebooks, and no others."""
        self._unfollow(self._followed - set(names))
        self._follow(names)

    def follow_those_in_use(self) -> None:
        """Follow the notebooks that have come into use, in place of idle ones, and have them scanned next.

        On a large drive only the notebooks in use are followed; a search of any other scans for itself.
        """
        if len(self._followed) < MAX_OPEN:
            return
        in_use = self._mount.used_lately()
        new = [name for name in in_use if name not in self._followed and os.path.isdir(self._folder(name))]
        if not new:
            return
        idle = sorted(self._followed - set(in_use))
        self._unfollow(set(idle[: len(new)]))
        self._follow(new)
        self._rounds.put_first(new)

    def unfollow_all(self) -> None:
        """Follow no notebook, nor the drive's own folder, and vouch for no index."""
        self._current.clear()
        self._unfollow({*self._followed, _ROOT})

    def _follow(self, names: list[str]) -> None:
        if not self.events:
            return
        try:
            if self._mount.is_drive:
                self.events.follow(self._mount.root)
            for name in names:
                is_new_watch = self.events.follow(self._folder(name), self._notebook(name))
                if is_new_watch:  # so there was a time without events
                    self.withdraw(name)
                self._followed.add(name)
        except FileNotFoundError:
            self._rounds.hurry()
        except OSError:
            self._fall_back_to_polling()

    def _unfollow(self, names: set[str]) -> None:
        self._followed -= names
        for name in names:
            self.withdraw(name)
            if self.events:
                self.events.drop(self._folder(name))

    def _notebook(self, name: str) -> Notebook:
        """Only its rules are read, so it need not be opened."""
        folder = self._folder(name)
        on_drive = self._mount.is_drive and os.path.dirname(folder) == self._mount.root
        return Notebook(folder, self._mount.cache, on_drive=on_drive)

    def _folder(self, name: str) -> str:
        return self._mount.folder_of(name)
