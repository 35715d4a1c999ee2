"""Turn chat transcripts into episode notes, with secrets masked."""

import hashlib
import os
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from notebook_memory.changes import saving
from notebook_memory.consolidate.llm import EXTRACT, Llm, LlmFailed
from notebook_memory.consolidate.runs import new_run_id
from notebook_memory.errors import InvalidInput
from notebook_memory.exchange.inputs import FilePath, as_text, read_bytes, storable
from notebook_memory.exchange.intake import Imported, Intake, Row, taking_in
from notebook_memory.exchange.transcripts import Chat, read_chats
from notebook_memory.memory import Memory
from notebook_memory.notes.blocks import missing_fence, split_blocks
from notebook_memory.notes.header import with_body
from notebook_memory.notes.names import file_name, slug, stem
from notebook_memory.notes.secrets import mask
from notebook_memory.notes.stamps import defuse
from notebook_memory.store.history import open_history

FOLDER = "episodes"
_EPISODE_LENGTH = 40_000


class Episode(NamedTuple):
    name: str
    source: str
    first: int  # the number of its first message
    turns: list[str]
    at: datetime


def _turn(speaker: str, text: str) -> str:
    text = defuse(mask(text))
    turn = f"{speaker}:\n{text}" if text.startswith(("```", "~~~")) else f"{speaker}: {text}"
    # A code block that was left open would take in the turns after it.
    return "\n".join([turn, *filter(None, map(missing_fence, split_blocks(turn.split("\n"))))])


def _episodes(chat: Chat, file: FilePath, source: str | None, file_time: datetime) -> Iterator[Episode]:
    """A new one for each day, and where one has grown long."""
    name = storable(chat.name or stem(os.path.basename(file)))[:100]
    opening = hashlib.sha256(chat.messages[0].text.encode()).hexdigest()[:6]
    source = source or (f"chat/{name}" if chat.name else f"chat/{slug(name)}-{opening}")
    episode, length = None, 0
    at = next((message.at for message in chat.messages if message.at), file_time)
    for number, (speaker, text, said) in enumerate(chat.messages, 1):
        at = said or at
        if not episode or length > _EPISODE_LENGTH or at.date() != episode.at.date():
            yield from [episode] if episode else []
            episode, length = Episode(name, source, number, [], at), 0
        episode.turns.append(_turn(speaker, text))
        length += len(text)
    yield from [episode] if episode else []


def _take(intake: Intake, episode: Episode, file: FilePath) -> list[tuple[int, str]]:
    """Returns the turns that are new, with their numbers."""
    view, body, source = intake.view, "\n\n".join(episode.turns), f"{episode.source}#{episode.first}"
    turns = list(enumerate(episode.turns, episode.first))
    path = f"{FOLDER}/{file_name(episode.name, hashlib.sha256(source.encode()).digest())}"
    with open_history(view.notebook) as history:
        last = history.latest(path)
    old = view.find(path)
    if old and last and (last.verb, last.after) == ("ingest", old.document.version) and not intake.is_forgotten(source):
        before = old.document.body.strip()
        if body.startswith(before + "\n\n"):  # the conversation went on
            intake.put(
                saving.screen(view, path, old.document.revised(with_body(old.document.text, body + "\n")), old.document)
            )
            return [(number, turn) for number, turn in turns if turn not in before]
        if not before.startswith(body):  # another conversation that opens the same way
            path = f"{FOLDER}/{file_name(episode.name, hashlib.sha256(body.encode()).digest())}"
    row = Row(f"{file}, message {episode.first}", body, source, episode.at, fields={"kind": "episode", "merge": False})
    return turns if intake.add(row, FOLDER, path) else []


def _facts(episode: Episode, turns: list[tuple[int, str]], llm: Llm, report: Imported) -> Iterator[Row]:
    claims, dropped = llm.claims(EXTRACT, [turn for _, turn in turns])
    if dropped:
        report.notices.append(f"{dropped} facts from the LLM were dropped, as {episode.source} does not bear them out")
    for text, passage, quote in claims:
        source = f"{episode.source}#{turns[passage][0]}"
        yield Row(source, text, source, episode.at, fields={"kind": "fact"}, custom={"quote": quote[:500]})


def ingest(
    memory: Memory,
    *files: FilePath,
    source: str | None = None,
    notebook: str | None = None,
    llm: Llm | None = None,
    dry_run: bool = False,
) -> Imported:
    """Running it again adds only what is new. With `llm`, facts are drawn from the new turns too."""
    view, report = memory.mount.view(memory.owner, notebook), Imported(dry_run)
    episodes = []
    for file in files:
        data, file_time = read_bytes(file)
        chats = [chat for chat in read_chats(as_text(data, file), file, report.problems) if chat.messages]
        if not chats:
            raise InvalidInput(
                f'{file} holds no messages; give a list of {{"role", "content"}} objects, or a Claude Code log'
            )
        episodes += [(episode, file) for chat in chats for episode in _episodes(chat, file, source, file_time)]
    run_id = new_run_id(view.now)
    with taking_in(view, report, "ingest", run_id) as intake:
        new = [(episode, turns) for episode, file in episodes if (turns := _take(intake, episode, file))]
    facts: list[Row] = []
    try:
        for episode, turns in new if llm and not dry_run else ():
            facts += _facts(episode, turns, llm, report) if llm else ()
    except LlmFailed as error:
        report.notices.append(f"{error}, so the episodes were stored without facts drawn from them")
    if facts:  # the LLM is asked outside the lock, so that writers need not wait for it
        with taking_in(view, report, "ingest", run_id) as intake:
            for fact in facts:
                intake.add(fact, "facts")
    return report
