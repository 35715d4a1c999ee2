"""Commands that change notes."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from notebook_memory.cli.command import (
    Call,
    command,
    confirmed_option,
    expect_option,
    is_on_command_line,
    line_option,
    notebook_option,
    source_option,
    text_or_stdin,
    warn_if_typed,
)
from notebook_memory.cli.filtering import fields_option
from notebook_memory.cli.output import count, harmless, indented, say, state, styled
from notebook_memory.errors import InvalidInput, NotebookError

if TYPE_CHECKING:
    from notebook_memory.changes.forget import Forgotten, Quote
    from notebook_memory.changes.review import ReviewItem, Side
    from notebook_memory.memory import Memory
    from notebook_memory.notes.document import Document
    from notebook_memory.notes.zones import Zone
    from notebook_memory.results import Note

_SIMILAR_CHARACTERS = 80
_OF_SUCCESSOR = ("Does 2 replace 1?  replaces it", "both hold")
_OF_CONFLICT = ("the newer replaces it", "both hold")
# What accepting and rejecting mean, for the kinds of item where the words alone do not say it.
_ANSWERS = {
    "change": _OF_SUCCESSOR,
    "replacement": _OF_SUCCESSOR,
    "orphan": ("Its successor is gone.  holds again", "stays replaced"),
    "number": _OF_CONFLICT,
    "name": _OF_CONFLICT,
    "negation": _OF_CONFLICT,
}


def _show_written(call: Call, note: Note, more: Iterable[str] = ()) -> None:
    call.tell(note, f"{note.outcome} {note.path}  version {note.version}", *more)


def _may_replace(call: Call, note: Note, text: str) -> Iterator[str]:
    """The statements that a new fact may replace, each with the command that says so."""
    if not note.similar or note.outcome == "pending":
        return
    from notebook_memory.changes.targets import name_of_fact

    by = name_of_fact(note, text)
    yield "It may replace these. Run the command of each that no longer holds:"
    for one in note.similar:
        old = _with_line(one.path, one.line)
        key = f" (key {one.key})" if one.key else ""
        yield f"  {old}{key}: {' '.join(one.text.split())[:_SIMILAR_CHARACTERS]}"
        expect = ["--expect", one.version] if one.version else []
        old = f"./{old}" if old.startswith("-") else old  # or it would be read as an option
        yield "    " + shlex.join(["nbm", "supersede", old, "--by", by, *expect, *_typed_options(call)])


def _typed_options(call: Call) -> list[str]:
    """Those of the shared options that the next command needs too."""
    options = ["--all-owners"] if call.all_owners else []
    if call.folder and is_on_command_line("drive"):
        options += ["--drive", call.folder]
    if call.owner and is_on_command_line("owner"):
        options += ["--owner", call.owner]
    if call.project:
        options += ["--project", call.project]
    if call.repository_folder:  # for the notebook that is checked in to it
        options += ["--repository", call.repository_folder]
    for name, folder in call.also.items():
        options += ["--also", f"{name}={folder}"]
    return options


def _with_line(path: str, line: int | None) -> str:
    return f"{path}:{line}" if line else path


@command('remember "Uses pnpm." --source chat/42 --confirmed --key package-manager --owner alice')
@click.argument("text", required=False)
@source_option
@confirmed_option
@click.option("--key", help="Names a fact with one current value, which this replaces.")
@click.option("--kind", help="fact, preference, decision, lesson, episode or procedure.")
@click.option("--title", help="The note's title.")
@click.option("--tags", "--tag", multiple=True, help="Tags, with commas or repeated.")
@click.option("--applies-to", help="Where the fact holds.")
@click.option("--importance", type=click.IntRange(1, 5), help="Its weight in context (3).")
@click.option("--pinned", is_flag=True, default=None, help="Always in context.")
@click.option("--expires", metavar="TIME", help="From then on it is left out.")
@click.option("--verify", help="How to check the fact live.")
@click.option("--merge/--no-merge", default=None, help="Whether the nightly pass may merge it.")
@click.option("--sealed", is_flag=True, default=None, help="Encrypt the text.")
@click.option("--author", help="Who wrote it, where that is not the owner.")
@click.option("--updated", metavar="TIME", help="When it was said, if not now.")
@click.option("--replaces", multiple=True, metavar="PATH[:LINE]", help="What no longer holds; may be repeated.")
@fields_option
@notebook_option
def remember(call: Call, text: str | None, tags: tuple[str, ...], **options: Any) -> None:
    """Store one fact. With no TEXT, it is read from standard input."""
    text = text_or_stdin(text)
    note = call.memory.remember(text, tags=",".join(tags) or None, **options)
    _show_written(call, note, _may_replace(call, note, text))


@command("supersede alice/jest.md --by alice/vitest.md --owner alice")
@click.argument("old", metavar="OLD[:LINE]...", nargs=-1, required=True)
@click.option("--by", metavar="PATH[:LINE]", required=True, help="What holds instead.")
@source_option
@expect_option
def supersede(call: Call, old: tuple[str, ...], **options: Any) -> None:
    """Say that a note or statement no longer holds, and what replaces it."""
    _show_written(call, call.memory.supersede(old, **options))


@command("projects --rename web acme/web --owner alice")
@click.option("--rename", nargs=2, metavar="OLD NEW", help="Give a project's notes another project.")
def projects(call: Call, rename: tuple[str, str] | None) -> None:
    """List the projects that have notes, or rename one."""
    if rename:
        report = call.memory.rename_project(*rename)
        undo = f"; `notebook-memory undo {report.run}` reverses it" if report.run else ""
        call.tell(report, f"{count(len(report.changed), 'note')} changed{undo}")
        return
    counts = call.memory.projects()
    lines = [f"{name}  {count(notes, 'note')}" for name, notes in counts.items()] or ["No note has a project."]
    if call.project:
        lines.append(f'The project here is "{call.project}".')
    call.tell({"projects": counts, "project": call.project}, *lines)


@command("write alice/plan.md --source chat/42 --owner alice < plan.md")
@click.argument("path")
@click.argument("text", required=False)
@source_option
@click.option("--confirmed/--unconfirmed", default=None, help="In place of what the header says.")
@expect_option
def write(call: Call, path: str, text: str | None, **options: Any) -> None:
    """Write a whole note. It replaces one only with --expect."""
    _show_written(call, call.memory.write(path, text_or_stdin(text), **options))


@command('append alice/editor.md "Turned on format on save." --source chat/43 --owner alice')
@click.argument("path")
@click.argument("text", required=False)
@source_option
@confirmed_option
@expect_option
def append(call: Call, path: str, text: str | None, **options: Any) -> None:
    """Add a stamped statement to a note."""
    _show_written(call, call.memory.append(path, text_or_stdin(text), **options))


@command('edit alice/editor.md "Vim" "Neovim" --source chat/44 --owner alice')
@click.argument("path")
@click.argument("old", required=False)
@click.argument("new", required=False)
@fields_option
@source_option
@confirmed_option
@expect_option
def edit(call: Call, path: str, old: str | None, new: str | None, **options: Any) -> None:
    """Replace text that is in a note exactly once, or set fields; null removes one."""
    if new is None and not options["fields"]:
        raise click.UsageError("give OLD and NEW, or --field")
    _show_written(call, call.memory.edit(path, old, new, **options))


@command("new decision --owner alice")
@click.argument("kind")
@click.argument("path", required=False)
def new(call: Call, kind: str, path: str | None) -> None:
    """Open a template in $EDITOR, and save the result as a confirmed note."""
    from notebook_memory.upkeep.setup import template

    home = "" if path else _home_of(call.memory)  # an owner who has none is refused before anything is typed
    blank = template(str(call.drive.path), kind)
    draft = _new_draft(blank)
    note = None
    try:
        typed = _open_in_editor(draft)
        if typed.raw.strip() not in ("", blank.strip()):
            note = _save_typed(call.memory, typed, path=path, home=home)
    except (NotebookError, click.ClickException) as error:
        raise InvalidInput(f"{error}. What you typed is kept in {draft}") from error
    os.unlink(draft)
    if note is None:
        call.tell({"path": None}, "The template was not changed, so nothing was saved.")
    else:
        _show_written(call, note)


def _home_of(memory: Memory) -> str:
    """The folder in which the caller's notes with generated names go."""
    return memory.home + memory.mount.view(memory.owner).homes.current


def _new_draft(text: str) -> str:
    """Put the text in a temporary file, and return its path."""
    import tempfile

    descriptor, draft = tempfile.mkstemp(suffix=".md", prefix="note-")
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(text)
    return draft


def _open_in_editor(draft: str) -> Document:
    """Wait until the editor is closed, and return what the file holds then."""
    from notebook_memory.notes.document import Document

    click.edit(filename=draft)
    with open(draft, "rb") as saved:
        return Document(saved.read())


def _save_typed(memory: Memory, typed: Document, *, path: str | None, home: str) -> Note:
    """Save a filled template without the fields that were left empty. With no `path`, it gets a name in `home`."""
    from notebook_memory.notes.header import set_fields
    from notebook_memory.notes.names import file_name

    fields = typed.header.fields
    text = set_fields(typed.raw, {field.name: None for field in fields if field.value == ""})
    if not path:
        path = home + file_name(typed.fields.key or typed.fields.title or typed.heading or typed.body)
    header_decides = any(field.name == "confirmed" for field in fields)
    return memory.write(path, text, source="editor", confirmed=None if header_decides else True)


@command("confirm alice/editor.md --line 9 --owner alice")
@click.argument("path")
@line_option
@source_option
@expect_option
def confirm(call: Call, path: str, **options: Any) -> None:
    """Mark a note, or one statement, as checked by a person."""
    _show_written(call, call.memory.confirm(path, **options))


@command("move alice/editor.md alice/tools/editor.md --owner alice")
@click.argument("path")
@click.argument("to")
@expect_option
def move(call: Call, path: str, to: str, expect: str | None) -> None:
    """Move a note, with its history and links. It never overwrites another."""
    _show_written(call, call.memory.move(path, to, expect=expect))


@command("delete alice/editor.md --owner alice")
@click.argument("path")
@line_option
@expect_option
def delete(call: Call, path: str, **options: Any) -> None:
    """Delete a note or one statement. `restore` brings it back."""
    gone = call.memory.delete(path, **options)
    where = _with_line(gone.path, gone.line)
    call.tell(gone, f"deleted {where}; `restore {shlex.quote(gone.path)} {gone.version}` brings it back")


@command("restore alice/editor.md 3fa2c41d09b7e655 --owner alice")
@click.argument("path")
@click.argument("version", required=False)
@expect_option
def restore(call: Call, path: str, version: str | None, expect: str | None) -> None:
    """Go back to a version; with none, bring back a deleted note."""
    _show_written(call, call.memory.restore(path, version, expect=expect))


@command("seal alice/health.md --owner alice")
@click.argument("path")
@expect_option
def seal(call: Call, path: str, expect: str | None) -> None:
    """Encrypt a note's body, and forget its plain text."""
    _show_written(call, call.memory.seal(path, expect=expect))


def _quote_line(quote: Quote) -> str:
    where = _with_line(quote.path, quote.line) if quote.line else f"history of {quote.path}"
    back = f", back to {quote.left!r}" if quote.left else ""
    return f"  {where}: {quote.text!r}{back}"


def _forgotten_lines(report: Forgotten) -> Iterator[str]:
    removed = "would remove" if report.dry_run else "removed"
    changed = "would change" if report.dry_run else "changed"
    yield from (f"{removed} {path}" for path in report.removed)
    yield from (f"{changed} {path}" for path in report.changed)
    yield from (f"  {old} becomes {new}" for old, new in report.renamed.items())
    yield from (_quote_line(quote) for quote in report.quotes)
    yield from (f"stays, and only resembles it: {place}" for place in report.resembling)
    totals = [
        count(report.statements, "statement"),
        count(report.versions, "version"),
        count(report.review_items, "review item"),
    ]
    yield ", ".join(totals)
    yield from (f"out of reach: {line}" for line in report.out_of_reach)


@command("forget --source chat/42 --dry-run --owner alice")
@click.argument("path", required=False)
@click.option("--path", "named_path", help="The same as PATH.")
@line_option
@click.option("--key", help="Every value that this key has had.")
@click.option("--applies-to", help="With --key: only its values for this scope.")
@click.option("--item", help="A proposed correction, also a rejected one; see `review --rejected`.")
@click.option("--source", help="All that came from this source.")
@click.option("--everything", is_flag=True, help="The whole notebook; needs --yes where nobody can be asked.")
@notebook_option
@expect_option
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def forget(call: Call, *, path: str | None, named_path: str | None, dry_run: bool, yes: bool, **options: Any) -> None:
    """Remove every trace, from notes, history and indexes. It cannot be undone."""
    if path and path != named_path:
        warn_if_typed("named_path", when="beside PATH; forget one path at a time")
    path = path or named_path
    if not (dry_run or yes):
        _ask_before_forgetting(call, path, options)
    report = call.memory.forget(path, dry_run=dry_run, **options)
    call.tell(report, *_forgotten_lines(report))


def _ask_before_forgetting(call: Call, path: str | None, options: dict[str, Any]) -> None:
    """Show a person what would go, and abort unless they agree. With nobody to ask, only `--everything` is refused."""
    can_ask = sys.stdin.isatty() and not call.as_json
    if can_ask:
        preview = call.memory.forget(path, dry_run=True, **options)
        say("\n".join(_forgotten_lines(preview)))
        click.confirm("Forget this for good?", abort=True, err=True)
    elif options["everything"]:
        raise click.UsageError("--everything cannot be undone; add --yes, or look first with --dry-run")


def _review_lines(items: list[ReviewItem], zone: Zone) -> Iterator[str]:
    if not items:
        yield "Nothing waits in review."
        return
    for item in items:
        subject = f" of {harmless(item.key)}" if item.key else ""
        yield f"{styled(item.id, fg='cyan', bold=True)}  {item.kind}{subject}"
        for number, side in enumerate(item.sides, 1):
            yield styled(f"  {number}. {_where(side, item)}  {state(side, zone)}", dim=True)
            yield harmless(indented(indented(side.text)))
        if item.kind in _ANSWERS:
            accepted, rejected = _ANSWERS[item.kind]
            yield f"  {accepted}: `review accept {item.id}`  {rejected}: `review reject {item.id}`"
    yield "Settle one with `review accept ID [--keep 1|2]` or `review reject ID`."


def _where(side: Side, item: ReviewItem) -> str:
    is_proposal = side.path.endswith(f"/{item.id}.md")  # its file is named after the item
    return "proposed" if is_proposal else _with_line(side.path, side.line)


@command("review accept 5c1e90aa --owner alice")
@click.argument("action", type=click.Choice(["list", "accept", "reject"]), default="list")
@click.argument("item", metavar="[ID]", required=False)
@click.option("--keep", type=click.IntRange(1, 2), help="For a conflict: the side that is right.")
@click.option("--rejected", is_flag=True, help="List the rejected corrections that history still has.")
@source_option
@expect_option
def review(call: Call, action: str, item: str | None, *, source: str, rejected: bool, **options: Any) -> None:
    """List, accept or reject the corrections, conflicts and changes that wait for a person."""
    if action != "accept":
        warn_if_typed("keep", "expect", when="without `accept`")
    if action == "list":
        items = call.memory.review(rejected=rejected)
        lines = ["History has no rejected correction."] if rejected and not items else _review_lines(items, call.zone)
        call.show({"items": items}, lines)
    elif not item:
        raise click.UsageError(f"say which item to {action}; `review` lists their ids")
    elif action == "accept":
        _show_written(call, call.memory.accept(item, source=source, **options))
    else:
        call.memory.reject(item, source=source)
        call.tell({"id": item, "rejected": True}, f"rejected {item}")
