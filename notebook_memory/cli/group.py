"""The commands as click knows them, and how a failure of one is shown."""

import sys
from importlib import import_module
from typing import NoReturn

import click

from notebook_memory import __version__
from notebook_memory.cli import output
from notebook_memory.cli.words import COMMANDS, NAMES
from notebook_memory.errors import NotebookError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """Name every command, in the order that help shows them."""
        return list(NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Load the command of this name. For an unknown one, fail with the nearest name."""
        if cmd_name in NAMES:
            return load_command(cmd_name)
        # A shell that completes a word wants no error, and click has its own for an unknown option.
        if ctx.resilient_parsing or cmd_name.startswith("-"):
            return None
        import difflib

        message = f'There is no command "{cmd_name}".'
        if near := difflib.get_close_matches(cmd_name, NAMES, n=1):
            message += f' Did you mean "{near[0]}"?'
        ctx.fail(message)


def load_command(name: str) -> click.Command:
    """One of the commands in `COMMANDS`."""
    module = next(module for module, names in COMMANDS.items() if name in names.split())
    found = vars(import_module(f"notebook_memory.cli.{module}")).values()
    return next(one for one in found if isinstance(one, click.Command) and one.name == name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="notebook-memory")
def cli() -> None:
    """Long-term memory for AI agents, kept as a folder of Markdown.

    \b
    Example:
      notebook-memory init memory && cd memory
      notebook-memory remember "Uses pnpm, never npm." --owner alice --confirmed
      notebook-memory search "npm or pnpm?" --owner alice
    """


def run() -> NoReturn:
    """Run the command in `sys.argv` in this process, and exit."""
    try:
        sys.exit(cli.main(standalone_mode=False))
    except click.ClickException as error:
        _fail_usage(error)
    except click.Abort:
        fail_interrupted()
    except NotebookError as error:
        _fail(error.code, str(error))
    except OSError as error:
        fail_on(error)


def fail_interrupted() -> NoReturn:
    """Say that Ctrl-C has ended the command, and exit."""
    _fail("interrupted", "interrupted; every note is whole, and the next write finishes what was begun")


def fail_on(error: OSError) -> NoReturn:
    """Show an error of the system, and exit."""
    _fail("storage", f"{error.filename or 'a file'}: {error.strerror or error}; check the path and try again")


def _fail(code: str, message: str) -> NoReturn:
    _print_if_json(code, message)
    output.warn([message], "error")
    sys.exit(1)


def _fail_usage(error: click.ClickException) -> NoReturn:
    _print_if_json("usage", error.format_message())
    error.show()
    if isinstance(error, click.NoSuchOption):
        click.echo('Text that starts with "-" goes last, after "--".', err=True)
    sys.exit(error.exit_code)


def _print_if_json(code: str, message: str) -> None:
    # The options may not have been parsed, so this looks at the words themselves.
    if "--json" in sys.argv:
        output.print_json({"error": {"code": code, "message": message}})
