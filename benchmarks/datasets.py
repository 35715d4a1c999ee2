"""Public data sets in their upstream formats, and agents' notebooks, as notes and questions."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from notebook_memory import Drive
from notebook_memory.notes.header import compose

_LOCOMO_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
_BEAM_MARK = re.compile(r"\s*->->\s*[\w,/ ]*$")
# Written and labelled by a model. Those in `apart/` take no part in any fit.
OWN_NOTEBOOKS = Path(__file__).parent / "notebooks"
APART = "notebooks kept apart"


@dataclass(frozen=True)
class Question:
    text: str
    category: str
    evidence: tuple[str, ...]  # texts
    notes: frozenset[str]  # paths
    stale: tuple[str, ...] = ()  # the texts of facts that no longer hold


@dataclass
class Corpus:
    dataset: str
    name: str
    notes: dict[str, tuple[str, datetime, bool]] = field(default_factory=dict)  # path -> body, date, confirmed
    questions: list[Question] = field(default_factory=list)
    unanswerable: list[str] = field(default_factory=list)
    replaces: dict[str, list[str]] = field(default_factory=dict)  # by a note's name, those that it replaces

    @property
    def kind(self) -> str:
        """Its data set, where all agents' notebooks count as one."""
        return "notebooks" if "notebooks" in self.dataset else self.dataset

    def synced(self, parent: Path) -> Path:
        """Write it, and compute its index and all of its vectors."""
        folder = self.write(parent)
        Drive.init(folder, notebook=True).sync()
        return folder

    def write(self, parent: Path, *, mergeable: bool = False) -> Path:
        folder = parent / f"{self.dataset}-{self.name}"
        folder.mkdir(parents=True, exist_ok=True)
        for path, (body, date, confirmed) in self.notes.items():
            header = {"source": f"{self.dataset}/{path[:-3]}", "confirmed": confirmed, "updated": date}
            if mergeable:
                header["merge"] = True
            (folder / path).write_text(compose(header, body + "\n"), encoding="utf-8")  # type: ignore[arg-type]
        return folder


class AgentsNotebook(Corpus):
    """Its notes are stored as an agent would store them, so the product chooses their paths."""

    def write(self, parent: Path, *, mergeable: bool = False) -> Path:
        folder = parent / f"{self.dataset}-{self.name}"
        folder.mkdir(parents=True, exist_ok=True)
        memory = Drive(folder).memory()
        for text, date, _ in self.notes.values():
            memory.remember(text, source="agent", updated=date)
        return folder


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _conversations(data: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for file in sorted((data / "locomo").glob("*.json")):
        loaded = json.loads(file.read_text(encoding="utf-8"))
        # The full set is one list, with each conversation's parts nested.
        for one in loaded if isinstance(loaded, list) else [loaded]:
            yield one.get("sample_id", file.stem), {**one, **one.get("conversation", {}), **one.get("observation", {})}


def _sessions(talk: dict[str, Any]) -> Iterator[tuple[int, datetime]]:
    for number in sorted(int(key[8:]) for key in talk if re.fullmatch(r"session_\d+", key)):
        yield (
            number,
            datetime.strptime(talk[f"session_{number}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC),
        )


def _turn_ids(evidence: object) -> list[str]:
    return re.findall(r"D\d+:\d+", str(evidence))


def _questions(talk: dict[str, Any], cited: dict[str, list[tuple[str, str]]]) -> Iterator[Question]:
    for asked in talk["qa"]:
        found = list(dict.fromkeys(pair for turn in _turn_ids(asked.get("evidence")) for pair in cited.get(turn, ())))
        if asked["category"] in _LOCOMO_CATEGORIES and found:
            texts, paths = tuple(text for _, text in found), frozenset(path for path, _ in found)
            yield Question(asked["question"], _LOCOMO_CATEGORIES[asked["category"]], texts, paths)


def _foreign_questions(talk: dict[str, Any], other: dict[str, Any]) -> list[str]:
    names = {other["speaker_a"]: talk["speaker_a"], other["speaker_b"]: talk["speaker_b"]}
    pattern = re.compile(rf"\b({'|'.join(map(re.escape, names))})\b")
    asked = (one["question"] for one in other["qa"] if one["category"] in _LOCOMO_CATEGORIES)
    return [pattern.sub(lambda match: names[match[0]], text) for text in asked]


def locomo(data: Path, *, observations: bool = False) -> list[Corpus]:
    talks, corpora = list(_conversations(data)), []
    for place, (name, talk) in enumerate(talks):
        corpus = Corpus("observations" if observations else "locomo", name)
        cited: dict[str, list[tuple[str, str]]] = {}
        for number, date in _sessions(talk):
            if observations:
                for text, *turns in (
                    e for some in talk.get(f"session_{number}_observation", {}).values() for e in some
                ):
                    path = f"note-{len(corpus.notes):04}.md"
                    corpus.notes[path] = _one_line(text), date, False
                    for turn in _turn_ids(turns):
                        cited.setdefault(turn, []).append((path, _one_line(text)))
                continue
            path, paragraphs = f"chat-{number:02}.md", []
            for turn in talk[f"session_{number}"]:
                photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                paragraphs.append(_one_line(f"{turn['speaker']}: {turn['text']}{photo}"))
                cited[turn["dia_id"]] = [(path, paragraphs[-1])]
            corpus.notes[path] = "\n\n".join(paragraphs), date, True
        corpus.questions = list(_questions(talk, cited))
        corpus.unanswerable = _foreign_questions(talk, talks[(place + 1) % len(talks)][1]) if len(talks) > 1 else []
        corpora.append(corpus)
    return corpora


def longmemeval(data: Path) -> list[Corpus]:
    records = [one for file in sorted((data / "longmemeval").glob("*.json")) for one in json.loads(file.read_bytes())]
    chats = {}
    for record in records:
        for chat_id, date, turns in zip(
            *(record[f"haystack_{n}"] for n in ("session_ids", "dates", "sessions")), strict=True
        ):
            chats[chat_id] = (
                datetime.strptime(re.sub(r" \(\w+\)", "", date), "%Y/%m/%d %H:%M").replace(tzinfo=UTC),
                turns,
            )
    corpus, paths = Corpus("longmemeval", "pooled"), {}
    for number, (chat_id, (date, turns)) in enumerate(sorted(chats.items(), key=lambda pair: pair[1][0])):
        paths[chat_id] = f"chat-{number:04}.md"
        body = "\n\n".join(f"{turn['role'].capitalize()}: {turn['content'].strip()}" for turn in turns)
        corpus.notes[paths[chat_id]] = body, date, True
    for record in (record for record in records if not record["question_id"].endswith("_abs")):
        answers = tuple(
            turn["content"] for chat in record["haystack_sessions"] for turn in chat if turn.get("has_answer")
        )
        wanted = frozenset(paths[chat_id] for chat_id in record["answer_session_ids"] if chat_id in paths)
        corpus.questions.append(Question(record["question"], record["question_type"], answers, wanted))
    return [corpus]


def cranfield(data: Path) -> list[Corpus]:
    folder, corpus = data / "cranfield", Corpus("cranfield", "all")
    for number, text in re.findall(
        r"<docno>(\d+)</docno>.*?<text>(.*?)</text>", (folder / "cran.all.1400.xml").read_text(), re.S
    ):
        corpus.notes[f"abstract-{int(number):04}.md"] = _one_line(text), datetime(2020, 1, 1, tzinfo=UTC), True
    relevant: dict[int, set[str]] = {}
    for query, _, document, grade in (
        line.split() for line in (folder / "cranqrel.trec.txt").read_text().splitlines() if line.strip()
    ):
        if int(grade) > 0:
            relevant.setdefault(int(query), set()).add(f"abstract-{int(document):04}.md")
    for position, text in enumerate(
        re.findall(r"<title>(.*?)</title>", (folder / "cran.qry.xml").read_text(), re.S), 1
    ):
        if position in relevant:
            corpus.questions.append(Question(_one_line(text), "all", (), frozenset(relevant[position])))
    return [corpus]


def _numbers_in(value: Any) -> list[int]:
    """BEAM gives message ids as a list, as lists in a list, or as a mapping of lists."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [number for inner in value for number in _numbers_in(inner)]
    return [] if value is None else [int(value)]


def _beam_chat(folder: Path) -> Corpus:
    corpus = Corpus("beam", folder.name)
    path_of: dict[int, str] = {}
    anchor = datetime(2024, 1, 1, tzinfo=UTC)
    for batch in json.loads((folder / "chat.json").read_bytes()):
        for messages in batch["turns"]:
            path = f"turn-{len(corpus.notes):04}.md"
            for one in (batch, *messages):
                if one.get("time_anchor"):
                    anchor = datetime.strptime(one["time_anchor"], "%B-%d-%Y").replace(tzinfo=UTC)
            path_of |= {int(message["id"]): path for message in messages}
            said = (f"{one['role'].capitalize()}: {_BEAM_MARK.sub('', one['content']).strip()}" for one in messages)
            corpus.notes[path] = "\n\n".join(said), anchor + timedelta(minutes=len(corpus.notes)), True

    for category, questions in json.loads((folder / "probing_questions.json").read_bytes()).items():
        for asked in questions:
            notes = frozenset(path_of[one] for one in _numbers_in(asked.get("source_chat_ids")) if one in path_of)
            if category == "abstention":
                corpus.unanswerable.append(asked["question"])
            elif notes:
                corpus.questions.append(Question(asked["question"], category, (), notes))
    return corpus


def beam(data: Path) -> list[Corpus]:
    return [_beam_chat(file.parent) for file in sorted((data / "beam").glob("*/chat.json"))]


def _agents_notebook(file: Path, dataset: str) -> Corpus:
    loaded = json.loads(file.read_bytes())
    corpus = AgentsNotebook(dataset, file.stem)
    texts = {one["id"]: one["text"] for one in loaded["memories"]}
    for one in loaded["memories"]:
        corpus.notes[one["id"]] = one["text"], datetime.fromisoformat(one["date"]).replace(tzinfo=UTC), False
        if replaced := one.get("replaces"):
            corpus.replaces[one["id"]] = [replaced] if isinstance(replaced, str) else replaced
    for asked in loaded["questions"]:
        expected, stale = (tuple(texts[name] for name in asked[labels]) for labels in ("expect", "stale"))
        if expected:
            corpus.questions.append(Question(asked["question"], asked["kind"], expected, frozenset(), stale))
        else:
            corpus.unanswerable.append(asked["question"])
    return corpus


def notebooks(data: Path) -> list[Corpus]:
    """Agents' notebooks: those in `data`, the project's own, and those of its own that are kept apart."""
    folders = {
        "notebooks": data / "notebooks",
        "own notebooks": OWN_NOTEBOOKS / "fitted",
        APART: OWN_NOTEBOOKS / "apart",
    }
    return [_agents_notebook(file, name) for name, folder in folders.items() for file in sorted(folder.glob("*.json"))]


def changing_notebooks() -> list[Corpus]:
    """The project's own notebooks and chats with many changes, and with many look-alikes that both hold."""
    corpora = []
    for folder, suffix in (("fitted", ""), ("apart", " kept apart")):
        for file in sorted((OWN_NOTEBOOKS / "changes" / folder).glob("*.json")):
            corpora.append(_agents_notebook(file, ("turns" if file.stem.startswith("chat-") else "traps") + suffix))
    return corpora


def labelled_pairs() -> list[Corpus]:
    """Notebooks of two notes: the later replaces the earlier, or only resembles it. Every fifth is kept apart."""
    corpora: list[Corpus] = []
    for number, pair in enumerate(json.loads((OWN_NOTEBOOKS / "changes/pairs.json").read_bytes())):
        corpus = AgentsNotebook("pairs" if number % 5 else "pairs kept apart", str(number))
        for month, name in enumerate(("earlier", "later"), 1):
            corpus.notes[name] = pair[name], datetime(2026, month, 1, tzinfo=UTC), False
        if pair["replaces"]:
            corpus.replaces["later"] = ["earlier"]
            asked = Question(pair["question"], "changed", (pair["later"],), frozenset(), (pair["earlier"],))
        else:
            asked = Question(pair["question"], "coexist", (pair["earlier"],), frozenset())
        corpus.questions.append(asked)
        corpora.append(corpus)
    return corpora


def all_corpora(data: Path) -> list[Corpus]:
    return [*locomo(data), *locomo(data, observations=True), *longmemeval(data), *cranfield(data)]


def every_corpus(data: Path) -> list[Corpus]:
    """Those of `all_corpora`, which the headline figures are for, with BEAM and the agents' notebooks."""
    return [*notebooks(data), *all_corpora(data), *beam(data)]
