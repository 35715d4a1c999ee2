"""The owner and the source that the tools are bound to."""

from dataclasses import dataclass

from notebook_memory import changes
from notebook_memory.errors import InvalidInput
from notebook_memory.memory import Memory
from notebook_memory.reading.view import View

ALL_PROJECTS = "*"


@dataclass(frozen=True)
class Binding:
    """What the host decides, and no argument can change."""

    memory: Memory
    source: str | None

    @property
    def searches_deeply(self) -> bool:
        """A model's own turn takes seconds, so its searches are deep unless the settings turn the transformers off."""
        return self.memory.mount.models().transformers.in_use

    def memory_in(self, project: str) -> Memory:
        """The memory for a tool's `project` argument. A project is a scope, so a model may name any."""
        if not project.strip():
            return self.memory
        return self.memory.in_project(None if project.strip() == ALL_PROJECTS else project)

    def source_of(self, named: str) -> str:
        """The source to record: the host's, else the one that the model named. Raises InvalidInput with neither."""
        source = self.source or named.strip()
        if not source:
            raise InvalidInput("source is missing; say where this came from, such as the conversation or a URL")
        return source

    def view_for(self, *, notebook: str = "", path: str = "", pending_id: str = "") -> View:
        """The notebook that a call with one of these arguments writes to. With none it is the owner's own."""
        mount = self.memory.mount
        owner = self.memory.owner
        if pending_id:
            view, _ = changes.review.find_item(mount.views(owner), pending_id)
            return view
        if path:
            return mount.route(owner, path).view
        return mount.view(owner, notebook or None)

    def may_confirm(self, view: View) -> bool:
        """Whether the settings let an agent confirm in this notebook."""
        # A notebook's own settings can be stricter than the drive's, never looser.
        return view.settings.agents_may_confirm and self.memory.mount.settings().settings.agents_may_confirm
