"""A user's own check of a drive: questions, and the notes that should answer them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from notebook_memory.errors import InvalidInput, NotFound
from notebook_memory.exchange.inputs import FilePath, as_text, read_bytes
from notebook_memory.memory import Memory
from notebook_memory.notes.yaml_text import BadYaml, load_yaml, without_tabs

_EXPECTED = ("expect", "expected", "notes")
_FORM = '"- question: ..." with "expect: [path, ...]" under it, or "expect: []" where nothing should be found'


@dataclass(frozen=True)
class Answer:
    question: str
    expected: list[str]
    found: list[str]
    score: float


@dataclass(frozen=True)
class Evaluation:
    score: float
    answers: list[Answer]
    notices: list[str]


def _questions(file: FilePath) -> list[dict[str, Any]]:
    try:
        loaded = load_yaml(without_tabs(as_text(read_bytes(file, 4 << 20)[0], file)))
    except BadYaml as error:
        raise InvalidInput(f'{file}:{error.line + 1}: {error}; put text that holds ": " in quotes') from None
    if isinstance(loaded, dict):
        loaded = {name.lower(): value for name, value in loaded.items()}.get("questions")
    if not loaded or not isinstance(loaded, list):
        raise InvalidInput(f"{file} holds no questions; write each as {_FORM}")
    questions = []
    for number, given in enumerate(loaded, 1):
        one = {name.lower(): value for name, value in given.items()} if isinstance(given, dict) else {}
        expected = next((one[name] for name in _EXPECTED if name in one), None)
        expected = [expected] * bool(expected) if isinstance(expected, str) else expected
        if not isinstance(expected, list) or not all(
            isinstance(x, str) for x in (one.get("question"), one.get("owner", ""), *expected)
        ):
            raise InvalidInput(f"{file}, question {number}: write it as {_FORM}")
        questions.append(one | {"expect": [path.replace("\\", "/") for path in expected]})
    return questions


def _home_of(memory: Memory, path: str, notices: list[str]) -> str:
    """A note that was merged is found in its topic."""
    try:
        return memory.read(path).path
    except NotFound as error:
        notices.append(str(error))
        return path


def evaluate(memory_of: Callable[[str | None], Memory], file: FilePath, limit: int = 5) -> Evaluation:
    """The score is the share of expected notes among the first `limit`, averaged over questions."""
    answers: list[Answer] = []
    notices: list[str] = []
    for one in _questions(file):
        memory = memory_of(one.get("owner"))
        result = memory.search(one["question"], limit=10 * limit)
        notices += result.notices
        found = [] if result.match == "none" else list(dict.fromkeys(hit.path for hit in result.hits))[:limit]
        wanted = {_home_of(memory, path, notices) for path in one["expect"]}
        score = len(wanted.intersection(found)) / len(wanted) if wanted else float(not found)
        answers.append(Answer(one["question"], one["expect"], found, score))
    return Evaluation(sum(answer.score for answer in answers) / len(answers), answers, list(dict.fromkeys(notices)))
