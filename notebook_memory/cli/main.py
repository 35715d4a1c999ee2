"""The `notebook-memory` command."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import NoReturn

import click

from notebook_memory import __version__
from notebook_memory.cli import output
from notebook_memory.errors import NotebookError

# Module -> its commands. A module is loaded only when one of them is asked for.
COMMANDS = {
    "reading": "search context get read list links history why",
    "writing": "remember write append edit new confirm move delete restore seal forget review",
    "upkeep": "init status sync watch consolidate undo doctor model eval completion",
    "exchange": "ingest import export",
    "serving": "mcp serve token",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in COMMANDS.values() for name in names.split()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, names in COMMANDS.items():
            if cmd_name in names.split():
                found = vars(import_module(f"notebook_memory.cli.{module}")).values()
                return next(one for one in found if isinstance(one, click.Command) and one.name == cmd_name)
        if not ctx.resilient_parsing and not cmd_name.startswith("-"):
            import difflib

            near = difflib.get_close_matches(cmd_name, self.list_commands(ctx), n=1)
            ctx.fail(f'There is no command "{cmd_name}".' + "".join(f' Did you mean "{name}"?' for name in near))
        return None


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


def _fail(code: str, message: str) -> NoReturn:
    if "--json" in sys.argv:
        output.print_json({"error": {"code": code, "message": message}})
    output.warn([message], "error")
    sys.exit(1)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # The matrices are small, and starting BLAS's threads costs more than they save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage; collecting among them, at the start and at exit, is wasted time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        sys.exit(cli.main(standalone_mode=False))
    except click.ClickException as error:
        if "--json" in sys.argv:
            output.print_json({"error": {"code": "usage", "message": error.format_message()}})
        error.show()
        if isinstance(error, click.NoSuchOption):
            click.echo('Text that starts with "-" goes last, after "--".', err=True)
        sys.exit(error.exit_code)
    except click.Abort:
        _fail("interrupted", "interrupted; every note is whole, and the next write finishes what was begun")
    except NotebookError as error:
        _fail(error.code, str(error))
    except OSError as error:
        _fail("storage", f"{error.filename or 'a file'}: {error.strerror or error}; check the path and try again")
