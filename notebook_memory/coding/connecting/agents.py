"""The agents that can be connected: where each keeps its settings, and what it calls things."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from notebook_memory.coding.repository import Repository

# The server should use the same cache, lock, models and key as the hooks and the command line do.
_VARIABLES = (
    "XDG_CACHE_HOME NOTEBOOK_CACHE NOTEBOOK_LOCK NOTEBOOK_MODEL NOTEBOOK_IDENTITY HF_HOME HF_HUB_OFFLINE HF_ENDPOINT "
    "NOTEBOOK_LLM_API NOTEBOOK_LLM_KEY NOTEBOOK_LLM_MODEL NOTEBOOK_LLM_URL NOTEBOOK_LLM_CONTEXT NOTEBOOK_LLM_TIMEOUT"
)


@dataclass(frozen=True)
class Agent:
    """One coding agent.

    Attributes:
        name: What the command line calls it.
        title: What its maker calls it.
        events: Those on which `hook` runs to recall.
        stop_event: The one on which it runs to capture.
        workspace: What its MCP server is given as the repository.
        server_fields: What a new server's entry has beside its command.
        groups_hooks: Whether an event lists groups of hooks, and not the hooks themselves.
        allows_comments: Whether its JSON files may have comments.
        expands_variables: Whether it replaces `${NAME}` in a server's arguments.
        next_step: What a person does so that it uses a new connection.
    """

    name: str
    title: str
    next_step: str
    events: tuple[str, ...] = ("SessionStart", "UserPromptSubmit")
    stop_event: str = "Stop"
    workspace: str = "."
    server_fields: Mapping[str, object] = field(default_factory=dict)
    groups_hooks: bool = True
    allows_comments: bool = False
    expands_variables: bool = True


# With no matcher, `SessionStart` also fires on resume, on clear and after compaction.
CLAUDE_CODE = Agent(
    name="claude-code",
    title="Claude Code",
    next_step="Start Claude Code again.",
    server_fields={"type": "stdio"},
)
CODEX = Agent(
    name="codex",
    title="Codex",
    next_step="Start Codex again, and trust the new hooks under /hooks. It runs none until you do.",
    # Codex gives a server only a few variables, such as HOME and PATH, unless it is told of more.
    server_fields={"env_vars": _VARIABLES.split(), "startup_timeout_sec": 30},
    expands_variables=False,
)
CURSOR = Agent(
    name="cursor",
    title="Cursor",
    next_step="Start Cursor again, and see that the server is switched on in its MCP settings.",
    events=("sessionStart", "beforeSubmitPrompt", "preCompact"),
    stop_event="stop",
    workspace="${workspaceFolder}",
    server_fields={"type": "stdio"},
    groups_hooks=False,
    allows_comments=True,
)
AGENTS = {agent.name: agent for agent in (CLAUDE_CODE, CODEX, CURSOR)}


class Places(NamedTuple):
    """Where an agent looks for servers and hooks, for the user or for one repository."""

    server_file: str
    server_keys: tuple[str, ...]  # the way to the servers in that file
    hook_file: str


def places_of(agent: Agent, repository: Repository | None) -> Places:
    """The agent's files for one repository, or with None for the user. They need not exist."""
    if agent is CLAUDE_CODE:
        return _claude_places(repository)
    if agent is CODEX:
        return _codex_places(repository)
    folder = os.path.join(repository.root if repository else _home(), ".cursor")
    return Places(os.path.join(folder, "mcp.json"), ("mcpServers",), os.path.join(folder, "hooks.json"))


def claude_team_places(repository: Repository) -> Places:
    """The files of Claude Code that a team checks in. Set-up reads them, and never writes them."""
    root = repository.root
    return Places(os.path.join(root, ".mcp.json"), ("mcpServers",), os.path.join(root, ".claude", "settings.json"))


def main_checkout(repository: Repository) -> str:
    """The work tree that the repository's linked ones belong to."""
    folder, name = os.path.split(repository.common_dir)
    return folder if name == ".git" else repository.root


def _claude_places(repository: Repository | None) -> Places:
    chosen = _folder_from("CLAUDE_CONFIG_DIR")
    folder = chosen or os.path.join(_home(), ".claude")
    # Early versions had this file, and Claude Code still prefers it.
    state = os.path.join(folder, ".config.json")
    if not os.path.exists(state):
        state = os.path.join(chosen or _home(), ".claude.json")
    if repository is None:
        return Places(state, ("mcpServers",), os.path.join(folder, "settings.json"))
    root = main_checkout(repository)
    return Places(state, ("projects", root, "mcpServers"), os.path.join(root, ".claude", "settings.local.json"))


def _codex_places(repository: Repository | None) -> Places:
    if repository is None:
        folder = hook_folder = _folder_from("CODEX_HOME") or os.path.join(_home(), ".codex")
    else:
        folder = os.path.join(repository.root, ".codex")
        hook_folder = os.path.join(main_checkout(repository), ".codex")
    return Places(os.path.join(folder, "config.toml"), ("mcp_servers",), os.path.join(hook_folder, "hooks.json"))


def _home() -> str:
    return os.path.expanduser("~")


def _folder_from(variable: str) -> str | None:
    value = os.environ.get(variable)
    return os.path.abspath(os.path.expanduser(value)) if value else None
