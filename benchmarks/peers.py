"""basic-memory and memsearch on the same notes: python -m benchmarks.peers --data DIR --environments DIR"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download

from benchmarks.datasets import locomo
from benchmarks.measures import evidence_recall, note_recall, print_table
from benchmarks.peer_driver import MODEL
from benchmarks.speed import timed
from benchmarks.synthetic import pieces, write_notebook
from benchmarks.workspace import arguments, workspace

REQUIREMENTS = {
    "notebook-memory": [str(Path(__file__).parent.parent)],
    "basic-memory": ["basic-memory==0.24.1"],
    "memsearch": ["memsearch[onnx]==0.4.23", "tokenizers<1"],
}


class Contender:
    def __init__(self, name: str, environment: Path, notes: Path, scratch: Path) -> None:
        # Each gets a copy, since basic-memory rewrites the notes that it indexes.
        self._folder = shutil.copytree(notes, scratch / f"{name}-{notes.name}")
        self._state = scratch / f"{name}-{notes.name}-state"
        self._state.mkdir()
        self._command = [str(environment / "bin/python"), "-P", str(Path(__file__).with_name("peer_driver.py")), name]
        settings = {
            "HOME": self._folder,
            "CONFIG_DIR": self._state,
            "NO_PROMOS": 1,
            "AUTO_UPDATE": "false",
            "LOGFIRE_ENABLED": "false",
            "SEMANTIC_EMBEDDING_MODEL": MODEL,
            "SEMANTIC_EMBEDDING_DIMENSIONS": 384,
            "SEMANTIC_EMBEDDING_CACHE_DIR": environment / "models",
        }
        self._variables = os.environ | {f"BASIC_MEMORY_{key}": str(value) for key, value in settings.items()}
        self._variables |= {"DO_NOT_TRACK": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "PYTHONPATH": ""}

    def run(self, mode: str, *more: str, **variables: str) -> str:
        command = [*self._command, mode, str(self._folder), str(self._state), *more]
        with open(log := self._state / "output", "w") as output:
            code = subprocess.run(
                command, stdout=output, stderr=subprocess.STDOUT, env=self._variables | variables
            ).returncode
        if code:
            sys.exit(log.read_text()[-2000:])
        return log.read_text()

    def ask(self, questions: list[str], limit: int, **variables: str) -> Any:
        (file := self._state / "questions.json").write_text(json.dumps([limit, questions]))
        return json.loads(
            next(line for line in self.run("ask", str(file), **variables).split("\n") if line.startswith('{"hits'))
        )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--environments", type=Path, required=True, help="where the contenders are installed")
    parser.add_argument("--python", default=sys.executable, help="3.12 or later, for basic-memory")
    parser.add_argument("--notes", type=int, default=500)
    parser.add_argument("--conversations", type=int, default=1)
    options, rows = parser.parse_args(), []
    for file in ("tokenizer.json", "onnx/model_quantized.onnx"):
        hf_hub_download(MODEL, file)
    (texts, questions), talks = pieces(options.data), locomo(options.data)[: options.conversations]
    with workspace() as scratch:
        write_notebook(scratch / "notes", texts, options.notes)
        for name, requirements in REQUIREMENTS.items():
            if not (environment := options.environments.resolve() / name).exists():
                subprocess.run([options.python, "-m", "venv", environment], check=True)
                subprocess.run([environment / "bin/pip", "install", "--quiet", *requirements], check=True)
            # basic-memory's default cut-off suits another model, so it is also tried with none.
            variants = [{}, {"BASIC_MEMORY_SEMANTIC_MIN_SIMILARITY": "0"}][: 1 + (name == "basic-memory")]
            scores: list[list[tuple[float, float]]] = [[] for _ in variants]
            for talk in talks:  # first, so that any download is over before the times are taken
                (contender := Contender(name, environment, talk.write(scratch), scratch)).run("index")
                for found, variables in zip(scores, variants, strict=True):
                    answers = zip(
                        talk.questions,
                        contender.ask([one.text for one in talk.questions], 50, **variables)["hits"],
                        strict=True,
                    )
                    found += [(evidence_recall(*pair), note_recall(*pair)) for pair in answers]
            recalls = (" / ".join(f"{value:.2f}" for value in column) for column in np.mean(scores, axis=1).T)
            contender = Contender(name, environment, scratch / "notes", scratch)
            first, warm = timed(lambda one=contender: one.run("index")), contender.ask(questions, 5)
            once = min(timed(lambda one=contender: one.run("once")) for _ in range(2))
            size = sum(file.lstat().st_size for file in (environment / "lib").rglob("*"))
            times = f"{first:.2f} s", f"{np.median(warm['seconds']) * 1000:.1f} ms", f"{once:.2f} s"
            rows.append([name, *recalls, *times, f"{warm['megabytes']} MB", f"{size / 1e6:.0f} MB"])
            print(rows[-1], file=sys.stderr)
    print_table(
        ["", "evidence recall", "note recall@5", "first index", "warm search", "one-shot", "memory", "installed"], rows
    )


if __name__ == "__main__":
    main()
