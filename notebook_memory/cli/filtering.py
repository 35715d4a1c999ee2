"""The options that narrow `search`, `context` and `list`, and those that give own fields."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def _named_values(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, Any] | None:
    values: dict[str, Any] = {}
    for one in given:
        some = _values_in(one)
        if twice := values.keys() & some.keys():
            raise click.BadParameter(f"{min(twice)!r} is given twice; give it once")
        values |= some
    return values or None


def _values_in(text: str) -> dict[str, Any]:
    """The text is NAME=VALUE or a JSON object. A value that is no JSON is text."""
    if text.lstrip().startswith("{"):
        values = _json_or_text(text)
        if isinstance(values, dict):
            return values
    elif "=" in text:
        name, _, value = text.partition("=")
        return {name.strip(): _json_or_text(value)}
    raise click.BadParameter("""write NAME=VALUE, or a JSON object such as '{"score": 0.8}'""")


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text


def _joined(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> str:
    return ",".join(given)


def _or_none(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...] | None:
    return given or None


_FILTERS = (
    click.option("--kind", multiple=True, help="Only this kind; may be repeated."),
    click.option("--tags", "--tag", multiple=True, callback=_joined, help="Only notes with all of these tags."),
    click.option("--since", metavar="TIME", help="Only statements from then on."),
    click.option("--until", metavar="TIME", help="Only statements up to then."),
    click.option("--confirmed/--unconfirmed", default=None, help="Only statements in this state."),
    click.option("--under", default="", metavar="FOLDER", help="Only notes in this folder."),
    click.option("--source", multiple=True, callback=_or_none, help="Only from this source; may be repeated."),
    click.option(
        "--where",
        multiple=True,
        callback=_named_values,
        metavar="NAME=VALUE",
        help="""Only notes whose own field passes, as in chat=c1 or '{"score": {"gte": 0.5}}'.""",
    ),
)
fields_option = click.option(
    "--field",
    "--fields",
    "fields",
    multiple=True,
    callback=_named_values,
    metavar="NAME=VALUE",
    help="A field of your own, such as score=0.8, or a JSON object of several.",
)


def filter_options(function: F) -> F:
    """Give a command the filters, each under the name of its argument in Python."""
    for option in reversed(_FILTERS):
        function = option(function)
    return function
