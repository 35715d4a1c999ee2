"""Installs each contender in an environment of its own, and runs `peer_driver.py` there."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import constants, hf_hub_download

from benchmarks import peer_driver
from benchmarks.measures import Hits

CHECKOUT = Path(__file__).resolve().parent.parent
REQUIREMENTS = {
    "notebook-memory": [str(CHECKOUT)],
    "basic-memory": ["basic-memory==0.24.1"],
    "memsearch": ["memsearch[onnx]==0.4.23", "tokenizers<1"],
    "mem0": ["mem0ai[nlp]==2.2.1", "fastembed==0.10.0"],
}
_MODEL_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
_NO_NETWORK = {
    "BASIC_MEMORY_AUTO_UPDATE": "false",
    "BASIC_MEMORY_LOGFIRE_ENABLED": "false",
    "BASIC_MEMORY_NO_PROMOS": "1",  # its analytics too
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "MEM0_TELEMETRY": "false",
    "ORT_DISABLE_TELEMETRY": "1",  # ONNX Runtime's, which is native code that the driver's guard cannot see
}


class Answers(NamedTuple):
    """What one process gave for a list of questions."""

    hits: list[Hits]
    seconds: list[float]
    megabytes: int  # at its peak


def fetch_model() -> None:
    """Download the peers' transformer, since they run offline."""
    for file in (*_MODEL_FILES, peer_driver.MODEL_FILE):
        hf_hub_download(peer_driver.MODEL, file)


def install(environment: Path, python: str) -> None:
    """Install the contender that the folder is named after. pip installs a checkout anew each time."""
    if not (environment / "bin/pip").exists():
        subprocess.run([python, "-m", "venv", environment], check=True)
    command = [environment / "bin/pip", "install", "--quiet", *REQUIREMENTS[environment.name]]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": ""})
    if done.returncode:
        sys.exit(f"pip could not install into {environment}:\n{done.stderr[-2000:]}")
    if environment.name == "notebook-memory":
        check_is_checkout(next(environment.glob("lib/*/site-packages/notebook_memory")))


def check_is_checkout(package: Path) -> None:
    """Exit unless an installed package has exactly the checkout's modules."""
    installed, wanted = _modules(package), _modules(CHECKOUT / "notebook_memory")
    different = sorted(path for path in installed | wanted if installed.get(path) != wanted.get(path))
    if different:
        sys.exit(f"{package / different[0]} is not as in {CHECKOUT}; remove that environment and run this again")


def _modules(package: Path) -> dict[Path, bytes]:
    return {file.relative_to(package): file.read_bytes() for file in package.rglob("*.py")}


class Contender:
    """An installed contender, with its own copy of the notes, since basic-memory rewrites those that it indexes."""

    def __init__(self, environment: Path, notes: Path, scratch: Path) -> None:
        self._environment = environment
        home = Path(tempfile.mkdtemp(dir=scratch)).resolve()
        self._folder = shutil.copytree(notes, home / "notes", ignore=shutil.ignore_patterns(".notebook"))
        self._state = home / "state"
        self._state.mkdir()

    def run(self, mode: str) -> None:
        """Run the driver in one of its modes, and exit with its output if it fails."""
        name = self._environment.name
        command = [self._environment / "bin/python", "-P", peer_driver.__file__, name, mode, self._folder, self._state]
        log = self._state / "output"
        with log.open("w") as output:  # a pipe would stay open while any child of a peer lives
            done = subprocess.run(command, stdout=output, stderr=output, cwd=self._state, env=self._variables())
        if done.returncode:
            sys.exit(f"{name} failed at `{mode}`:\n{log.read_text()[-2000:]}")

    def ask(self, questions: list[str], *, limit: int, also_without_cut_off: bool = False) -> dict[str, Answers]:
        """Its answers, under the name of each row that it has in a table."""
        asked = {"questions": questions, "limit": limit, "also_without_cut_off": also_without_cut_off}
        (self._state / "questions.json").write_text(json.dumps(asked))
        self.run("ask")
        answers = json.loads((self._state / "answers.json").read_bytes())
        return {self._environment.name + suffix: Answers(**one) for suffix, one in answers.items()}

    def _variables(self) -> dict[str, str]:
        """None of the caller's settings or keys, so that each contender has its defaults."""
        return _NO_NETWORK | {
            "PATH": os.environ["PATH"],
            "HOME": str(self._state),
            "NOTEBOOK_CACHE": os.environ["NOTEBOOK_CACHE"],
            "HF_HUB_CACHE": constants.HF_HUB_CACHE,
            "FASTEMBED_CACHE_PATH": constants.HF_HUB_CACHE,
        }
