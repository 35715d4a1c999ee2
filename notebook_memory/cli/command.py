"""What every command shares: finding the drive and the owner, `--json`, and an example in its help."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any

import click

import notebook_memory  # it loads `Drive` and `Memory` on first use, which `--help` never gets to
from notebook_memory.cli import caller, output
from notebook_memory.cli.folders import folder_options, notebook_of
from notebook_memory.cli.words import drive_upward
from notebook_memory.coding.personal import Whose, read_personal
from notebook_memory.coding.repository import Repository, repository_at
from notebook_memory.errors import DriveUnavailable, InvalidInput, TooLarge
from notebook_memory.notes.zones import Zone

_MAX_STDIN_BYTES = 4 << 20
_MIN_OWNER_LIKENESS = 0.7  # from 0 to 1, for "did you mean"


class Call:
    """One run of a command: the options that all commands have, and the way to print its result.

    Attributes:
        folder: The one that `--drive` or `NOTEBOOK_DRIVE` names, if any.
        named_owner: The one that `--owner` or `NOTEBOOK_OWNER` names. It is None with `--all-owners`.
        all_owners: Whether to act as the operator.
        as_json: Whether to print one JSON object in place of lines for people.
        named_project: The one that `--project` or `NOTEBOOK_PROJECT` names, if any.
        repository_folder: The one that `--repository` names, if any.
        all_projects: Whether to be bound to no project, whatever those two say.
        also: The folders that `--also` adds, by their names without "@".
        also_read: Those that `--also-read` adds.
    """

    def __init__(
        self,
        *,
        folder: str | None,
        owner: str | None,
        all_owners: bool,
        as_json: bool,
        named_project: str | None = None,
        repository_folder: str | None = None,
        all_projects: bool = False,
        also: dict[str, str] | None = None,
        also_read: dict[str, str] | None = None,
    ) -> None:
        self.folder = folder
        self.named_owner = None if all_owners else owner
        self.all_owners = all_owners
        self.as_json = as_json
        self.named_project = named_project
        self.repository_folder = repository_folder
        self.all_projects = all_projects
        self.also = also or {}
        self.also_read = also_read or {}

    @functools.cached_property
    def personal(self) -> Whose | None:
        """The personal drive and its owner, if `setup` has recorded one and no other drive is named or lies upward."""
        return None if self.folder or drive_upward(caller.working_folder()) else read_personal().default

    @property
    def owner(self) -> str | None:
        """The owner that was named, or else on the personal drive its own. It is None with `--all-owners`."""
        if self.named_owner is None and not self.all_owners and self.personal:
            return self.personal.owner
        return self.named_owner

    @functools.cached_property
    def repository(self) -> Repository | None:
        """The git repository that `repository_folder` is in, or else on the personal drive the working folder's."""
        if self.repository_folder:
            return repository_at(caller.path_from(self.repository_folder))
        return repository_at(caller.path_from(os.curdir)) if not self.all_owners and self.personal else None

    @property
    def project(self) -> str | None:
        """The project that was named, or else that of the repository."""
        if self.all_projects:
            return None
        return self.named_project or (self.repository.project if self.repository else None)

    @property
    def drive_folder(self) -> str:
        """The drive that was named, else the nearest one upward, else the personal one. Raises DriveUnavailable."""
        return caller.path_from(self.personal.drive if self.personal else self.folder or nearest_drive())

    @functools.cached_property
    def drive(self) -> notebook_memory.Drive:
        """That drive, opened."""
        return caller.drive_opener()(
            self.drive_folder,
            also=self.also,
            also_read=self.also_read,
            project_notebook=notebook_of(self.repository),
        )

    @functools.cached_property
    def memory(self) -> notebook_memory.Memory:
        """The owner's memory, or the operator's. On a drive, naming neither raises AccessDenied."""
        if self.all_owners:
            return self.drive.all_owners().in_project(self.project)
        if self.named_owner and self.drive.is_drive and not self.as_json:
            self._suggest_owner(self.named_owner)
        return self.drive.memory(self.owner, project=self.project)

    @property
    def memory_or_all(self) -> notebook_memory.Memory:
        """The memory for upkeep, which covers the whole drive unless an owner is named."""
        return self.drive.all_owners() if self.owner is None else self.memory

    @functools.cached_property
    def zone(self) -> Zone:
        """The time zone in which dates are shown: the owner's, or with no owner the drive's."""
        from notebook_memory.reading.owner_zone import zone_of  # like `Drive`, it is too slow to load for `--help`

        memory = self.memory_or_all
        return zone_of(memory.mount, memory.owner)

    def _suggest_owner(self, owner: str) -> None:
        """Warn of what may be a typing mistake. Whoever has this command and the drive can list its folders anyway."""
        if (self.drive.path / self.drive.folder(owner)).is_dir():
            return
        import difflib

        near = difflib.get_close_matches(owner.lower(), self.drive.notebooks(), n=1, cutoff=_MIN_OWNER_LIKENESS)
        if near:
            output.warn([f'"{owner}" has no notebook yet; did you mean "{near[0]}"?'])

    def show(self, result: object, lines: Iterable[str] = (), notices: Iterable[str] = ()) -> None:
        """Print `result` with `--json`, and else `lines`. The result's notices and `notices` go to stderr first.

        The lines may have colour, so text in them must have gone through `output.styled` or `output.harmless`.
        """
        output.warn([*getattr(result, "notices", ()), *notices])
        if self.as_json:
            output.print_json(result)
        else:
            for line in lines:
                caller.echo(line)

    def tell(self, result: object, *lines: str, notices: Iterable[str] = ()) -> None:
        """Do as `show` does, with lines that have no colour. They are made harmless here, and empty ones left out."""
        self.show(result, (output.harmless(line) for line in lines if line), notices)


def nearest_drive() -> str:
    """The first drive or notebook from the working folder upward. Inside a notebook of a drive, that is the notebook.

    Raises DriveUnavailable where there is none.
    """
    folder = drive_upward(caller.working_folder())
    if folder is None:
        raise DriveUnavailable(
            "no drive here or above; pass --drive DIR (any folder of Markdown will do), "
            "or make one with `notebook-memory init DIR` or `notebook-memory setup AGENT`"
        )
    return folder


def text_or_stdin(text: str | None) -> str:
    """The text of an argument, or standard input where the argument is "-" or was left out."""
    if text not in (None, "-"):
        return text
    if text is None and sys.stdin.isatty():
        raise click.UsageError("give the text as an argument, or pipe it in")
    from notebook_memory.notes.encoding import decode

    data = sys.stdin.buffer.read(_MAX_STDIN_BYTES + 1)
    if len(data) > _MAX_STDIN_BYTES:
        raise TooLarge("standard input is over the limit of 4 MiB for a note; split it")
    try:
        return decode(data)
    except InvalidInput as error:
        raise InvalidInput(f"standard input: {error}") from None


def is_on_command_line(parameter: str) -> bool:
    """Whether the running command's parameter was typed, and did not come from the environment or a default."""
    return click.get_current_context().get_parameter_source(parameter) == click.core.ParameterSource.COMMANDLINE


def warn_if_typed(*parameters: str, when: str) -> None:
    """Name those of the running command's parameters that were typed, though they have no effect `when` it runs so."""
    typed = [
        one.opts[0] if isinstance(one, click.Option) else one.human_readable_name
        for one in click.get_current_context().command.params
        if one.name and one.name in parameters and is_on_command_line(one.name)
    ]
    if typed:
        output.warn([f"{', '.join(typed)} had no effect {when}"])


def command(example: str, name: str | None = None) -> Callable[[Callable[..., None]], click.Command]:
    """Make a function a command, with the shared options and with `example` in its help. List it in `words.COMMANDS`.

    The function gets a `Call` first, then its own options by keyword. `name` is for one that is not the function's.
    """

    def decorate(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def run(*, drive: str | None, owner: str | None, all_owners: bool, as_json: bool, **options: Any) -> None:
            if all_owners and is_on_command_line("owner"):
                raise click.UsageError("give --owner or --all-owners, not both")
            if options["all_projects"] and is_on_command_line("project"):
                raise click.UsageError("give --project or --all-projects, not both")
            call = Call(
                folder=drive,
                owner=owner,
                all_owners=all_owners,
                as_json=as_json,
                named_project=options.pop("project"),
                repository_folder=options.pop("repository"),
                all_projects=options.pop("all_projects"),
                also=options.pop("also"),
                also_read=options.pop("also_read"),
            )
            function(call, **options)

        made = click.command(name, epilog=f"\b\nExample:\n  notebook-memory {example}")(run)
        made.params += _shared_options()
        return made

    return decorate


def _variable(name: str) -> Callable[[], str | None]:
    """An option's default. click's own `envvar` would read this process's environment, and not the caller's."""
    return functools.partial(caller.variable, name)


def _shared_options() -> list[click.Parameter]:
    return [
        click.Option(
            ["--drive"],
            default=_variable("NOTEBOOK_DRIVE"),
            type=click.Path(readable=False),
            metavar="DIR",
            help="The drive or folder; else NOTEBOOK_DRIVE, the nearest one upward, or your personal one.",
        ),
        click.Option(
            ["--owner"], default=_variable("NOTEBOOK_OWNER"), metavar="NAME", help="Whose; else NOTEBOOK_OWNER."
        ),
        click.Option(["--all-owners"], is_flag=True, help="Act as the operator, on every notebook."),
        click.Option(
            ["--project"], default=_variable("NOTEBOOK_PROJECT"), metavar="NAME", help="Work in this project."
        ),
        click.Option(["--repository"], metavar="DIR", help="Work in the project of this git repository."),
        click.Option(["--all-projects"], is_flag=True, help="Read every project, and write what holds in all."),
        *folder_options(),
        click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object."),
    ]


source_option = click.option("--source", default="cli", help="Where it came from: a chat, a URL, a file, a person.")
confirmed_option = click.option("--confirmed", is_flag=True, help="A person stated or checked it.")
expect_option = click.option("--expect", metavar="VERSION", help="Refuse unless the note is at this version.")
line_option = click.option("--line", type=int, help="Only the statement on this line.")
notebook_option = click.option("--notebook", metavar="NAME", help="A shared notebook or @NAME, not your own.")
