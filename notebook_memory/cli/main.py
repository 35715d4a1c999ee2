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
    "writing": "remember supersede write append edit new confirm move delete restore seal forget review projects",
    "upkeep": "init status sync watch consolidate undo remove doctor model eval completion",
    "exchange": "ingest import export",
    "connecting": "setup",
    "serving": "mcp serve token",
    "hook": "hook",
}
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """Name every command, in the order that help shows them."""
        return " ".join(COMMANDS.values()).split()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Load the command of this name. For an unknown one, fail with the nearest name."""
        for module, names in COMMANDS.items():
            if cmd_name in names.split():
                return _load_command(module, cmd_name)
        # A shell that completes a word wants no error, and click has its own for an unknown option.
        if ctx.resilient_parsing or cmd_name.startswith("-"):
            return None
        import difflib

        message = f'There is no command "{cmd_name}".'
        if near := difflib.get_close_matches(cmd_name, self.list_commands(ctx), n=1):
            message += f' Did you mean "{near[0]}"?'
        ctx.fail(message)


def _load_command(module: str, name: str) -> click.Command:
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


def main() -> None:
    """Run the command in `sys.argv` and exit: with 0 if it worked, 1 after a refusal, and 2 for wrong usage."""
    _prepare_process()
    if _is_hook(sys.argv[1:]):
        from notebook_memory.cli.hook_guard import run_hook

        run_hook(sys.argv[1:])
    try:
        sys.exit(cli.main(standalone_mode=False))
    except click.ClickException as error:
        _fail_usage(error)
    except click.Abort:
        _fail("interrupted", "interrupted; every note is whole, and the next write finishes what was begun")
    except NotebookError as error:
        _fail(error.code, str(error))
    except OSError as error:
        _fail("storage", f"{error.filename or 'a file'}: {error.strerror or error}; check the path and try again")


def _is_hook(words: list[str]) -> bool:
    """Whether the words call `hook`, however wrongly. Agents take the exit status of wrong usage for a veto."""
    if "hook" not in words or {"-h", "--help"}.intersection(words):
        return False
    others = set(" ".join(COMMANDS.values()).split()) - {"hook"}
    return words[0] == "hook" or (words[0].startswith("-") and others.isdisjoint(words))


def _prepare_process() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Programs expect UTF-8, whatever the system's code page. A terminal's encoding may lack some characters.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    # The matrices are small, and starting BLAS's threads costs more than they save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage; collecting among them, at the start and at exit, is wasted time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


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
