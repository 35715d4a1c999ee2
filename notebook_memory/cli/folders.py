"""The options that add folders to the opened one."""

import os
from typing import Any

import click

from notebook_memory.cli.caller import path_from
from notebook_memory.cli.output import warn
from notebook_memory.coding.repository import Repository


def folder_options() -> list[click.Parameter]:
    """`--also` and `--also-read`. The value of each is a dict of folders by their names."""
    shared: dict[str, Any] = {"multiple": True, "metavar": "NAME=DIR", "callback": _by_name}
    return [
        click.Option(["--also"], help="Add a folder, whose paths start with @NAME/.", **shared),
        click.Option(["--also-read"], help="Add a folder that is never written to.", **shared),
    ]


def _by_name(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    folders: dict[str, str] = {}
    for name, folder in map(_name_and_folder, given):
        if _real(folders.setdefault(name, folder)) != _real(folder):
            raise click.BadParameter(f'"{name}" names both {folders[name]} and {folder}; write NAME=DIR for each')
    return folders


def _name_and_folder(text: str) -> tuple[str, str]:
    name, equals, folder = text.partition("=")
    is_bare = not equals or "/" in name or os.sep in name or os.path.isdir(path_from(text))
    if is_bare:
        name, folder = os.path.basename(os.path.abspath(os.path.expanduser(path_from(text)))), text
    if not name or not folder:
        raise click.BadParameter(f'"{text}" lacks a name or a folder; write it as team=~/team-notes')
    return name.removeprefix("@"), path_from(folder)


def _real(folder: str) -> str:
    return os.path.realpath(os.path.expanduser(folder))


def notebook_of(repository: Repository | None) -> str | None:
    """The folder of the notebook that is checked in to the repository. Of several it takes the first, and says so."""
    if repository is None:
        return None
    from notebook_memory.coding.checked_in import notebooks_in  # too slow to load for `--help`

    first, *others = notebooks_in(repository.root) or [""]
    if others:
        warn([f"the repository's notebook is taken to be {first}; to search {others[0]} too, add it with --also"])
    return first or None
