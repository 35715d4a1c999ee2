"""A user's own check of a drive: questions, and the notes that should answer them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from notebook_memory.errors import InvalidInput, NotFound
from notebook_memory.exchange.inputs import MIB, FilePath, as_text, read_input
from notebook_memory.memory import Memory
from notebook_memory.notes.yaml_text import BadYaml, as_meant, load_yaml

_MAX_FILE_BYTES = 4 * MIB
_HITS_PER_NOTE = 10  # a hit is a passage, so it takes more hits than notes to fill the limit
_EXPECTED_KEYS = ("expect", "expected", "notes")
_FORM = '"- question: ..." with "expect: [path, ...]" under it, or "expect: []" where nothing should be found'


@dataclass(frozen=True)
class Answer:
    """How a search did on one question.

    Attributes:
        question: The words that were searched for.
        expected: The paths that the file of questions lists for it.
        found: The paths of the best notes, in order. It is empty where the search judged that nothing matches.
        score: The share of the expected notes that were found. Where none is expected, it is 1 if none was found.
    """

    question: str
    expected: list[str]
    found: list[str]
    score: float


@dataclass(frozen=True)
class Evaluation:
    """How a drive did on a file of questions.

    Attributes:
        score: The mean of the answers' scores, from 0 to 1.
        answers: One for each question, in the file's order.
        notices: Those of the searches, and one for each expected note that does not exist.
    """

    score: float
    answers: list[Answer]
    notices: list[str]


class _Question(NamedTuple):
    text: str
    owner: str | None  # whose memory to ask, if the file says
    expected: list[str]


def evaluate(memory_of: Callable[[str | None], Memory], file: FilePath, limit: int = 5) -> Evaluation:
    """Search for each question of a YAML file, and score the share of its expected notes among the first `limit`.

    `memory_of` gives the memory to ask, for the owner that a question names or for None.
    Raises NotFound if there is no such file, and InvalidInput if it does not hold questions in the right form.
    """
    answers = []
    notices: list[str] = []
    for question in _read_questions(file):
        answers.append(_answer(memory_of(question.owner), question, limit, notices))
    mean_score = sum(answer.score for answer in answers) / len(answers)
    return Evaluation(score=mean_score, answers=answers, notices=list(dict.fromkeys(notices)))


def _answer(memory: Memory, question: _Question, limit: int, notices: list[str]) -> Answer:
    result = memory.search(question.text, limit=_HITS_PER_NOTE * limit)
    notices += result.notices
    found = []
    if result.match != "none":
        found = list(dict.fromkeys(hit.path for hit in result.hits))[:limit]
    wanted = {_home_of(memory, path, notices) for path in question.expected}
    return Answer(question=question.text, expected=question.expected, found=found, score=_score(wanted, found))


def _score(wanted: set[str], found: list[str]) -> float:
    if wanted:
        return len(wanted.intersection(found)) / len(wanted)
    return 0.0 if found else 1.0


def _home_of(memory: Memory, path: str, notices: list[str]) -> str:
    """A note that was merged is found in its topic."""
    try:
        return memory.read(path).path
    except NotFound as error:
        notices.append(str(error))
        return path


def _read_questions(file: FilePath) -> list[_Question]:
    """The file is a list of questions, or has one under the key "questions"."""
    text = as_text(read_input(file, _MAX_FILE_BYTES).data, file)
    try:
        listed = load_yaml(as_meant(text))
    except BadYaml as error:
        raise InvalidInput(f'{file}:{error.line + 1}: {error}; put text that holds ": " in quotes') from None
    if isinstance(listed, dict):
        listed = _with_lower_case_keys(listed).get("questions")
    if not listed or not isinstance(listed, list):
        raise InvalidInput(f"{file} holds no questions; write each as {_FORM}")

    questions = []
    for number, item in enumerate(listed, 1):
        question = _as_question(item)
        if question is None:
            raise InvalidInput(f"{file}, question {number}: write it as {_FORM}")
        questions.append(question)
    return questions


def _as_question(item: Any) -> _Question | None:
    """Return None for an item that is not in the right form."""
    if not isinstance(item, dict):
        return None
    values = _with_lower_case_keys(item)
    expected = _expected_paths(values)
    if expected is None:
        return None
    if not isinstance(values.get("question"), str) or not isinstance(values.get("owner", ""), str):
        return None
    return _Question(text=values["question"], owner=values.get("owner"), expected=expected)


def _expected_paths(values: dict[str, Any]) -> list[str] | None:
    """One path may stand without a list around it. Return None if the paths are missing or are not text."""
    paths = next((values[key] for key in _EXPECTED_KEYS if key in values), None)
    if isinstance(paths, str):
        paths = [paths] if paths else []
    if not isinstance(paths, list) or not all(isinstance(path, str) for path in paths):
        return None
    return [path.replace("\\", "/") for path in paths]


def _with_lower_case_keys(values: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in values.items()}
