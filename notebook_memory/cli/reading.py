"""Commands that only read."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import click

from notebook_memory.cli.caller import echo
from notebook_memory.cli.command import Call, command, warn_if_typed
from notebook_memory.cli.filtering import filter_options
from notebook_memory.cli.head_start import head_start
from notebook_memory.cli.output import clock_reading, harmless, indented, progress_bars, state, styled, warn
from notebook_memory.notes.zones import Zone, day_of, in_zone
from notebook_memory.recall.prompt import caveat, outdated_remark, spoken, subject_of

if TYPE_CHECKING:
    from notebook_memory.reading.chains import ChainLink
    from notebook_memory.reading.past import Revision
    from notebook_memory.reading.provenance import Origin, Provenance
    from notebook_memory.results import Hit, Note, SearchResult

as_of_option = click.option("--as-of", metavar="TIME", help="As it was then.")
deep_option = click.option("--deep", is_flag=True, help="Have larger models read the best hits: better, and slower.")
outdated_option = click.option("--outdated", is_flag=True, help="Give replaced statements too, labelled.")


def _place(path: str, line: int) -> str:
    return styled(f"{path}:{line}", fg="cyan", bold=True)


def _hint_lines(item: Hit | Note) -> list[str]:
    """What a reader should know before trusting it."""
    hints = []
    if item.project:
        hints.append(f"project: {item.project}")
    if item.applies_to:
        hints.append(f"applies to: {item.applies_to}")
    if item.verify:
        hints.append(f"verify: {item.verify}")
    hints += [f"pending in review as {one.id}: {one.text} ({one.source})" for one in item.pending]
    return [styled(indented(hint), fg="yellow") for hint in hints]


def _result_lines(result: SearchResult, zone: Zone) -> Iterator[str]:
    if remark := caveat(result.match, has_hits=bool(result.hits)):
        yield remark
    for hit in result.hits:
        yield from _hit_lines(hit, zone)


def _hit_lines(hit: Hit, zone: Zone) -> Iterator[str]:
    facts = state(hit, zone)
    if hit.key:
        facts += f", key {hit.key}"
    if hit.sealed:
        facts += ", sealed"
    yield f"{_place(hit.path, hit.line)}  {styled(facts, dim=True)}"
    if hit.headings:
        yield styled(indented(subject_of(hit)), dim=True)
    yield harmless(indented(spoken(hit)))
    if hit.outdated:
        yield styled(indented(outdated_remark(hit)), fg="yellow")
    yield from _hint_lines(hit)
    if hit.signals:
        yield styled(f"  score {hit.score:.2f}: {_shares(hit)}", dim=True)


def _shares(hit: Hit) -> str:
    """Each signal's part of the score, with the one that matters most first."""
    whole = hit.score or 1
    parts = []
    for name in sorted(hit.signals, key=lambda name: -abs(hit.signals[name])):
        share = hit.signals[name]
        parts.append(f"{name} {share:+.2f} ({share / whole:.0%})")
    return ", ".join(parts)


@command('search "which package manager?" --owner alice')
@click.argument("question", nargs=-1, required=True)
@click.option("--limit", "-n", type=click.IntRange(0), default=5, help="How many hits at most (5).")
@filter_options
@as_of_option
@outdated_option
@deep_option
@click.option("--trim/--all", default=True, help="Whether to leave out hits far behind the best (yes).")
@click.option("--explain", is_flag=True, help="Show each signal's share of a score.")
def search(call: Call, question: tuple[str, ...], **options: Any) -> None:
    """Find the passages that answer a question."""
    with head_start(call), progress_bars() as progress:
        result = call.memory.search(" ".join(question), progress=progress, **options)
    call.show(result, _result_lines(result, call.zone))


@command('context "set up the repo" --tokens 500 --owner alice')
@click.argument("question", nargs=-1)
@click.option("--tokens", type=click.IntRange(1), default=1000, help="The budget (1000).")
@filter_options
@as_of_option
@outdated_option
@deep_option
@click.option("--episodes/--no-episodes", default=True, help="Whether to give ingested chats too (yes).")
def context(call: Call, question: tuple[str, ...], **options: Any) -> None:
    """Print what an agent should know; with no question, an overview."""
    with head_start(call):
        result = call.memory.context(" ".join(question), **options)
    call.tell(result, result.text)


@command("get package-manager --owner alice")
@click.argument("key")
@as_of_option
@click.option("--applies-to", help="Its value for this scope, or else the one that holds everywhere.")
def get(call: Call, key: str, as_of: str | None, applies_to: str | None) -> None:
    """Print a key's current value."""
    note = call.memory.get(key, as_of=as_of, applies_to=applies_to)
    if note is None:
        call.tell({"key": key, "path": None}, f'Nothing is recorded under "{key}".')
        return
    facts = styled(f"  {note.path}: {state(note, call.zone)}", dim=True)
    call.show(note, [harmless(note.body), facts, *_hint_lines(note)])


@command("read alice/editor.md --owner alice")
@click.argument("path")
@as_of_option
@click.option("--version", help="This version, from `history`.")
def read(call: Call, path: str, **options: Any) -> None:
    """Print a note. Its version goes to stderr."""
    note = call.memory.read(path, **options)
    was_decrypted = note.sealed and note.body  # without the key, a sealed note's body is empty
    call.tell(note, note.body if was_decrypted else note.text.removesuffix("\n"))
    if not call.as_json:
        echo(styled(f"version {note.version}{_replaced_remark(note)}", dim=True), err=True)


def _replaced_remark(note: Note) -> str:
    if not note.outdated:
        return ""
    return f", replaced by {note.replaced_by}" if note.replaced_by else ", replaced"


@command("list --under alice/projects --owner alice", "list")
@click.argument("folder", default="")
@filter_options
@click.option("--limit", "-n", type=click.IntRange(1), help="How many notes at most; by default all.")
@click.option("--after", metavar="PATH", help="Start after this path, as the last page said.")
@click.option("--deleted", is_flag=True, help="The deleted notes that can be restored.")
def list_notes(call: Call, folder: str, under: str, deleted: bool, **options: Any) -> None:
    """List the notes that you may see."""
    if deleted:
        warn_if_typed("folder", "under", *options, when="with --deleted, which lists every deleted note")
        gone = call.memory.deleted()
        call.tell({"deleted": gone}, *(_deleted_line(one, call.zone) for one in gone))
        return
    if folder and folder != under:
        warn_if_typed("under", when="beside FOLDER; give one of the two")
    notes = call.memory.list(under=folder or under, **options)
    lines = (_note_line(note, call.zone) for note in notes)
    call.show({"notes": notes, "notices": notes.notices, "next_after": notes.next_after}, lines, notes.notices)
    if notes.next_after and not call.as_json:
        warn([f"more notes follow; go on with --after {shlex.quote(notes.next_after)}"], "info")


def _deleted_line(revision: Revision, zone: Zone) -> str:
    return f"{revision.path}  {revision.version}  {in_zone(revision.at, zone).date()}"


def _note_line(note: Note, zone: Zone) -> str:
    project = f", project {note.project}" if note.project else ""
    return f"{styled(note.path, fg='cyan')}  {styled(state(note, zone) + project + _replaced_remark(note), dim=True)}"


@command("links alice/editor.md --owner alice")
@click.argument("path")
def links(call: Call, path: str) -> None:
    """Show a note's links, backlinks and similar notes."""
    found = call.memory.links(path)
    groups = {
        "links to": found.links,
        "linked from": found.backlinks,
        "similar": found.similar,
        "missing": found.missing,
    }
    lines = []
    for label, paths in groups.items():
        lines += [f"{label}: {one}" for one in paths]
    call.tell(found, *(lines or ["No links, backlinks or similar notes."]))


def _revision_line(revision: Revision, zone: Zone) -> str:
    line = f"{revision.version or 'removed':16}  {clock_reading(revision.at, zone)}  {revision.verb}"
    if revision.who:
        line += f" by {revision.who}"
    if revision.why:
        line += f" ({revision.why})"
    return line


@command("history alice/editor.md --diff --owner alice")
@click.argument("path")
@click.option("--diff", is_flag=True, help="Show what each version changed.")
def history(call: Call, path: str, diff: bool) -> None:
    """List a note's versions, with who, when and why."""
    revisions = call.memory.history(path)
    diffs = {}
    if diff:
        versions = [one.version for one in revisions if one.version]
        diffs = {new: call.memory.diff(path, old, new) for new, old in pairwise(versions)}
    lines = []
    for revision in revisions:
        lines.append(_revision_line(revision, call.zone))
        if revision.version in diffs:
            lines.append(diffs[revision.version])
    if not revisions:
        lines.append("No history yet; `sync` records the note as it is.")
    call.tell({"versions": revisions, "diffs": diffs}, *lines)


def _origin_lines(origins: Iterable[Origin], zone: Zone, depth: int) -> Iterator[str]:
    for one in origins:
        how = f"merged in run {one.run}" if one.via == "merge" else "moved"
        day = day_of(one.updated, zone)
        yield harmless(f"{'  ' * depth}<- {one.path}@{one.version}  {one.source}, {day}; {how}")
        yield from _origin_lines(one.origins, zone, depth + 1)


def _why_lines(statements: list[Provenance], zone: Zone) -> Iterator[str]:
    for one in statements:
        yield f"{_place(one.path, one.line)}  {styled(state(one, zone), dim=True)}"
        yield harmless(indented(one.text))
        if one.origins:
            yield from _origin_lines(one.origins, zone, depth=1)
        else:
            yield f"  <- written here, in version {one.version}"
        yield from _chain_lines("replaces", one.replaces, zone)
        yield from _chain_lines("replaced by", one.replaced_by, zone)
        if one.until and not one.replaced_by:
            yield f"  replaced on {day_of(one.until, zone)}, by nothing that is still there"


def _chain_lines(label: str, links: Iterable[ChainLink], zone: Zone) -> Iterator[str]:
    for link in links:
        where = f"{link.path}:{link.line}" if link.line else f"an earlier value of {link.path}"
        until = f"; until {day_of(link.until, zone)}" if link.until else ""
        yield harmless(f"  {label} {where}  {state(link, zone)}{until}")
        yield harmless(indented(indented(link.text)))


@command("why alice/topics/coffee.md --owner alice")
@click.argument("path")
def why(call: Call, path: str) -> None:
    """Trace each statement to its original note, version and source, and show what it replaced."""
    statements = call.memory.why(path)
    call.show({"statements": statements}, _why_lines(statements, call.zone))
