import json
import re
import subprocess
import sys

import jsonschema
import pytest
import yaml

import notebook_memory
from notebook_memory import Drive, Memory, agents, exchange
from notebook_memory.agents.tools import TOOLS
from notebook_memory.cli.main import COMMANDS
from notebook_memory.notes.fields import KNOWN
from notebook_memory.ranking.weights import WEIGHTS
from notebook_memory.settings import OPTIONS
from tests.support import ROOT

PAGES = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}
EXAMPLES = {
    f"{name}-{n}": code
    for name, page in PAGES.items()
    for n, code in enumerate(re.findall(r"```python\n(.*?)```", page, re.S))
}
SOURCE = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("notebook_memory/**/*.py"))


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_python_example_runs(name, tmp_path):
    done = subprocess.run([sys.executable, "-c", EXAMPLES[name]], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("commands.md", " ".join(COMMANDS.values()).split()),
        ("format.md", [*OPTIONS, *KNOWN, *re.findall(r'environ.get\("(NOTEBOOK_\w+)"', SOURCE)]),
        (
            "python.md",
            [
                *notebook_memory.__all__,
                *exchange.__all__,
                *(n for n in vars(Drive) | vars(Memory) if n[0] != "_"),
            ],
        ),
        ("agents.md", [*TOOLS, *agents.__all__]),
        ("search.md", [signal.__name__ for signal in WEIGHTS]),
    ],
)
def test_every_command_setting_and_public_name_is_documented(page, names):
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", PAGES[page], re.S))
    assert [name for name in names if not re.search(rf"\b{re.escape(name)}\b", code)] == []


def test_the_tests_and_pages_that_docs_name_exist():
    tests = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/*.py"))
    assert [name for name in re.findall(r"`(test_\w+)`", PAGES["guarantees.md"]) if f"def {name}(" not in tests] == []
    linked = {link for page in PAGES.values() for link in re.findall(r"\]\((?:docs/)?([\w.-]+\.\w+)", page)}
    assert [name for name in linked if not (ROOT / "docs" / name).exists()] == []


def test_the_schemas_fit_the_code_and_what_it_writes(sample):
    header, drive = (
        json.loads((ROOT / f"templates/schemas/{name}.schema.json").read_text()) for name in ("header", "drive")
    )
    listed = {
        f"{name}.{inner}".rstrip(".")
        for name, one in drive["properties"].items()
        for inner in one.get("properties", [""])
    }
    assert (header["properties"].keys(), listed) == (KNOWN, {*OPTIONS, "format"})
    assert {path.stem for path in ROOT.glob("templates/notes/*.md")} == set(header["properties"]["kind"]["examples"])
    for file in (sample.path / "drive.yaml", ROOT / "templates/drive/drive.yaml"):
        jsonschema.validate(yaml.safe_load(file.read_text()), drive)
    sample.memory("alice").remember("x", source="fix: #12", key="007", tags=["a", "no"], importance=2, pinned=True)
    sample.consolidate()
    for note in sample.all_owners().list():
        jsonschema.validate(json.loads(json.dumps(yaml.safe_load(note.text.split("---\n")[1]), default=str)), header)
