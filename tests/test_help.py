"""`help()` is a manual, and tools that read annotations can resolve them."""

import dataclasses
import inspect
import pydoc
import re
import subprocess
import sys
import typing

import pytest

import notebook_memory
from notebook_memory import agents, exchange
from notebook_memory.agents.anthropic import AsyncMemoryTool, MemoryTool
from notebook_memory.agents.langgraph import NotebookStore
from notebook_memory.agents.openai import memory_tools
from notebook_memory.agents.tokens import Token

PUBLIC = [
    *(getattr(package, name) for package in (notebook_memory, exchange, agents) for name in package.__all__),
    *(exchange.Exported, exchange.Imported, Token, MemoryTool, AsyncMemoryTool, NotebookStore, memory_tools),
]
CLASSES = {one.__name__: one for one in PUBLIC if inspect.isclass(one)}
FUNCTIONS = {one.__name__: one for one in PUBLIC if inspect.isfunction(one)}
for kind in CLASSES.values():
    for name, member in vars(kind).items():
        function = getattr(member, "fget", None) or getattr(member, "__func__", member)
        if inspect.isfunction(function) and not name.startswith("_"):
            FUNCTIONS[f"{kind.__name__}.{name}"] = function


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_says_what_it_takes_and_its_annotations_resolve(name):
    function = FUNCTIONS[name]
    parameters = inspect.signature(function).parameters.keys() - {"self", "cls"}
    assert function.__doc__
    assert [one for one in parameters if not re.search(rf"\b{one}\b", function.__doc__)] == []
    assert parameters | {"return"} == typing.get_type_hints(function).keys()


@pytest.mark.parametrize("name", CLASSES)
def test_a_public_class_says_what_it_holds_and_its_annotations_resolve(name):
    kind = CLASSES[name]
    assert kind.__doc__ and not kind.__doc__.startswith(f"{name}(")  # which is what a dataclass makes up
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    assert [field for field in fields if f"{field}:" not in kind.__doc__] == []
    assert set(fields) <= typing.get_type_hints(kind).keys()
    typing.get_type_hints(kind.__init__)


def test_help_on_the_package_shows_every_public_class():
    page = pydoc.render_doc(notebook_memory, renderer=pydoc.plaintext)
    assert [name for name in notebook_memory.__all__ if f"class {name}(" not in page] == []


def test_a_search_loads_nothing_that_only_writing_needs(sample):
    program = (
        "import sys, notebook_memory as n; n.Drive(sys.argv[1]).memory('alice').search('tea'); print(*sys.modules)"
    )
    for _ in range(2):  # the first builds the index
        done = subprocess.run([sys.executable, "-c", program, sample.path], capture_output=True, text=True, check=True)
    heavy = r"notebook_memory\.(changes|consolidate|upkeep|exchange)\.|sqlite3|watchdog|notebook_memory\.models\.converting|filelock"
    assert [name for name in done.stdout.split() if re.match(heavy, name)] == []
