"""What every command shares: finding the drive and the owner, `--json`, and an example in its help."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

from notebook_memory.cli import output
from notebook_memory.errors import DriveUnavailable, InvalidInput, TooLarge

if TYPE_CHECKING:
    from notebook_memory import Drive, Memory

_MAX_STDIN = 4 << 20


class Call:
    def __init__(self, folder: str | None, owner: str | None, all_owners: bool, as_json: bool) -> None:
        self.folder, self.as_json, self.all_owners = folder, as_json, all_owners
        self.owner = None if all_owners else owner

    @functools.cached_property
    def drive(self) -> Drive:
        from notebook_memory.drive import Drive

        return Drive(self.folder or nearest_drive())

    @functools.cached_property
    def memory(self) -> Memory:
        if self.owner and self.drive.is_drive and not self.as_json:
            self._suggest_owner(self.owner)
        return self.drive.all_owners() if self.all_owners else self.drive.memory(self.owner)

    @property
    def memory_or_all(self) -> Memory:
        """Upkeep covers the whole drive unless an owner is named."""
        return self.drive.all_owners() if self.owner is None else self.memory

    def _suggest_owner(self, owner: str) -> None:
        # Whoever has this command and the drive can list its folders anyway.
        if not (self.drive.path / self.drive.folder(owner)).is_dir():
            import difflib

            for near in difflib.get_close_matches(owner.lower(), self.drive.notebooks(), n=1, cutoff=0.7):
                output.warn([f'"{owner}" has no notebook yet; did you mean "{near}"?'])

    def show(self, result: object, lines: Iterable[str] = (), notices: Iterable[str] = ()) -> None:
        """`lines` are for people. Text in them must have gone through `output.styled` or `output.harmless`."""
        output.warn([*getattr(result, "notices", ()), *notices])
        if self.as_json:
            output.print_json(result)
        else:
            for line in lines:
                click.echo(line)

    def tell(self, result: object, *lines: str, notices: Iterable[str] = ()) -> None:
        self.show(result, (output.harmless(line) for line in lines if line), notices)


def nearest_drive() -> str:
    """Inside a notebook of a drive, that is the notebook."""
    folder = os.getcwd()
    while not any(os.path.exists(os.path.join(folder, name)) for name in ("drive.yaml", ".notebook")):
        if folder == (folder := os.path.dirname(folder)):
            raise DriveUnavailable(
                "no drive here or above; pass --drive DIR (any folder of Markdown will do), "
                "or make one with `notebook-memory init DIR`"
            )
    return folder


def text_or_stdin(text: str | None) -> str:
    if text not in (None, "-"):
        return text
    if text is None and sys.stdin.isatty():
        raise click.UsageError("give the text as an argument, or pipe it in")
    from notebook_memory.notes.encoding import decode

    if len(data := sys.stdin.buffer.read(_MAX_STDIN + 1)) > _MAX_STDIN:
        raise TooLarge("standard input is over the limit of 4 MiB for a note; split it")
    try:
        return decode(data)
    except InvalidInput as error:
        raise InvalidInput(f"standard input: {error}") from None


def command(example: str, name: str | None = None) -> Callable[[Callable[..., None]], click.Command]:
    """The function gets a `Call` first, then its own options."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def run(drive: str | None, owner: str | None, all_owners: bool, as_json: bool, **options: Any) -> None:
            source = click.get_current_context().get_parameter_source("owner")
            if all_owners and source == click.core.ParameterSource.COMMANDLINE:
                raise click.UsageError("give --owner or --all-owners, not both")
            function(Call(drive, owner, all_owners, as_json), **options)

        made = click.command(name, epilog=f"\b\nExample:\n  notebook-memory {example}")(run)
        made.params += [
            click.Option(["--drive"], envvar="NOTEBOOK_DRIVE", type=click.Path(readable=False), metavar="DIR",
                         help="The drive or folder; else NOTEBOOK_DRIVE, else the nearest one upward."),
            click.Option(["--owner"], envvar="NOTEBOOK_OWNER", metavar="NAME", help="Whose; else NOTEBOOK_OWNER."),
            click.Option(["--all-owners"], is_flag=True, help="Act as the operator, on every notebook."),
            click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object."),
        ]  # fmt: skip
        return made

    return decorate


source_option = click.option("--source", default="cli", help="Where it came from: a chat, a URL, a file, a person.")
confirmed_option = click.option("--confirmed", is_flag=True, help="A person stated or checked it.")
expect_option = click.option("--expect", metavar="VERSION", help="Refuse unless the note is at this version.")
line_option = click.option("--line", type=int, help="Only the statement on this line.")
notebook_option = click.option("--notebook", metavar="NAME", help="A shared notebook, in place of your own.")
