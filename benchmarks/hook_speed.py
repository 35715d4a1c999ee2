"""One-shot searches and hooks, alone and beside a watcher: python -m benchmarks.hook_speed --data DIR --notes 100 10000

Each is a whole process, and its floor is measured in turn with it. With `search.contextual` on, the floor also loads
the bare transformer and runs it on the question.
"""

import compileall
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import notebook_memory
from benchmarks.measures import print_table
from benchmarks.speed import COMMAND
from benchmarks.stage_speed import set_contextual
from benchmarks.synthetic import ONE_SHOT_FLOOR, pieces, write_notebook
from benchmarks.workspace import arguments, workspace
from notebook_memory import Drive
from notebook_memory.models.network import GRAPH, TOKENIZER

# The values of the tokens' embeddings make no difference to the time.
_BARE_TRANSFORMER = f"""
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
session = onnxruntime.InferenceSession(os.path.join(sys.argv[2], "{GRAPH}"), options)
tokenizer = tokenizers.Tokenizer.from_file(os.path.join(sys.argv[2], "{TOKENIZER}"))
tokenizer.no_padding()
session.run(None, {{"embeddings": numpy.ones((1, len(tokenizer.encode(sys.argv[3]).ids), 384), numpy.float32)}})
"""
_SETTLING_SECONDS = 2


def seconds(command: list[str], **event: str) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, input=json.dumps(event).encode(), check=True, capture_output=True)
    assert b"notebook-memory hook:" not in done.stderr, done.stderr  # a hook that fails still exits with 0
    return time.perf_counter() - started


@contextmanager
def watcher(folder: Path) -> Iterator[None]:
    with subprocess.Popen([*COMMAND, "watch", "--drive", str(folder)], stderr=subprocess.PIPE) as process:
        try:
            assert any(b"watching" in line for line in process.stderr)
            time.sleep(_SETTLING_SECONDS)
            yield
        finally:
            process.terminate()


def measure(folder: Path, questions: list[str], encoder: str | None) -> list[str]:
    """The runs take turns, so that a busy machine slows them alike. No question is asked of a watcher twice."""
    floor = [sys.executable, "-c", ONE_SHOT_FLOOR + (_BARE_TRANSFORMER if encoder else ""), str(folder), encoder or ""]
    search, hook = ([*COMMAND, name, "--drive", str(folder)] for name in ("search", "hook"))
    rounds = [
        (
            seconds([*floor, question]),
            seconds([*search, question]),
            seconds(hook, hook_event_name="UserPromptSubmit", session_id=os.urandom(8).hex(), prompt=prompt),
            seconds(hook, hook_event_name="SessionStart", session_id=os.urandom(8).hex()),
        )
        for question, prompt in zip(questions[::2], questions[1::2], strict=True)
    ]
    least, *times = map(median, zip(*rounds, strict=True))
    return [f"{least:.3f} s", *(f"{one / least:.2f} × ({one:.3f} s)" for one in times)]


def rows_for(folder: Path, questions: list[str], notes: int, *, contextual: bool) -> list[list[str]]:
    drive = Drive.init(folder, notebook=True)
    set_contextual(folder, on=contextual)
    drive.sync()
    encoder = drive.memory().mount.models().transformers.encoder().folder if contextual else None
    names = [f"{notes:,}", "on" if contextual else "off"]
    alone = measure(folder, questions, encoder)
    with watcher(folder):
        return [[*names, "beside a watcher", *measure(folder, questions, encoder)], [*names, "alone", *alone]]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--notes", type=int, nargs="*", default=[10_000], help="the sizes to measure")
    parser.add_argument("--runs", type=int, default=21, help="how many times each median is of; at most 25")
    parser.add_argument("--contextual", nargs="*", choices=["off", "on"], default=["off", "on"])
    options = parser.parse_args()
    compileall.compile_dir(notebook_memory.__path__[0], quiet=1)  # as an install does
    texts, questions = pieces(options.data)
    rows = []
    with workspace() as scratch:
        for count in options.notes:
            write_notebook(folder := scratch / str(count), texts, count)
            for setting in options.contextual:
                rows += rows_for(folder, questions[: 2 * options.runs], count, contextual=setting == "on")
    print_table(["notes", "contextual", "where", "floor", "`nbm search`", "a prompt", "a start"], rows)


if __name__ == "__main__":
    main()
