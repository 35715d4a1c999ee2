"""Whose time zone a call goes by."""

from notebook_memory.notes.zones import Zone
from notebook_memory.reading.mount import Mount


def zone_of(mount: Mount, caller: str | None) -> Zone:
    """The zone of the caller's own notebook, which holds for all that they read. An operator gets the drive's."""
    settings = mount.overall_settings() if caller is None else mount.view(caller).settings
    return settings.zone
