"""Getting and running the transformers, and doing without them."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from mcp import Client, StdioServerParameters

from notebook_memory import Drive, ModelUnavailable
from notebook_memory.models import catalogue
from notebook_memory.models.catalogue import ENGLISH, TEST_PASSAGES, TEST_QUESTION
from notebook_memory.models.graph import build_graph
from notebook_memory.models.hub import fetch
from notebook_memory.models.runtime import open_session
from notebook_memory.models.shelf import Shelf
from notebook_memory.models.transformers import Transformers
from tests.support import COMMAND, eventually, put, run_json, texts


@pytest.fixture
def offline(tmp_path):
    """The environment of a machine with an empty cache and no hub."""
    bare = {"NOTEBOOK_CACHE": str(tmp_path / "bare"), "HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    return os.environ | bare


def stock(environment, models, *names):
    for name in names:
        shutil.copytree(Path(models, name), Path(environment["NOTEBOOK_CACHE"], "models", name))


@pytest.mark.parametrize("checkpoint", ENGLISH.checkpoints, ids=lambda one: one.job)
def test_each_model_agrees_with_its_unquantised_original(alice, checkpoint):
    model = alice.mount.models().transformers.get(checkpoint)
    high, low = checkpoint.known_answers
    answers = [model.rate(TEST_QUESTION, passage) for passage in TEST_PASSAGES]
    assert answers == pytest.approx([high, low], abs=0.05 * (high - low))


def test_a_model_that_gives_wrong_answers_on_this_machine_is_refused(tmp_path):
    wrong = ENGLISH._replace(encoder=ENGLISH.encoder._replace(known_answers=(0.1, -0.5)))
    with pytest.raises(ModelUnavailable, match=r"gives 0\.7\d for a test whose answer is 0\.1"):
        Transformers(wrong, Shelf(str(tmp_path), "wait"), copies_in=[], in_use=True).encoder()


def test_a_special_token_in_a_note_is_text_and_a_long_text_is_cut(alice):
    encoder = alice.mount.models().transformers.encoder()
    assert len(encoder.states("[SEP]").values) == len(encoder.states("[ sep ]").values)
    assert encoder.encode("tea " * 100_000) == pytest.approx(encoder.encode("tea " * 300))


def test_a_download_reports_its_progress(tmp_path):
    script = (
        f"import {fetch.__module__} as hub; hub.fetch({ENGLISH.encoder.name!r}, ('tokenizer.json',), progress=print)"
    )
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | {"HF_HOME": str(tmp_path)}, capture_output=True, text=True)  # fmt: skip
    assert done.stdout.splitlines()[-1] == f"downloading {ENGLISH.encoder.name} 466 466"


def test_onnxruntime_leaves_no_device_id_for_its_telemetry(drive, alice, tmp_path):
    alice.remember("Owns a kayak.")
    home = tmp_path / "home"
    home.mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}
    result = run_json("search", "boat", "--explain", drive=drive, owner="alice", env=environment | {"HOME": str(home)})
    assert ("contextual" in result["hits"][0]["signals"], list(home.iterdir())) == (True, [])


@pytest.mark.parametrize(
    ("present", "signals", "lesser"),
    [
        (0, set(), ["finds fewer paraphrases", "gives the usual ranking"]),
        (1, {"contextual"}, ["gives the usual ranking"]),
        (2, {"contextual", "transformer"}, ["less sure of gaps"]),
    ],
)
def test_a_missing_model_gives_a_notice_and_the_lesser_stage(drive, models, offline, present, signals, lesser):
    put(drive, "alice/1.md", "Owns a red kayak.\n\nRented a kayak once.")
    stock(offline, models, "default", *(one.key for one in ENGLISH.checkpoints[:present]))
    result = run_json("search", "which kayak does she own?", "--deep", "--explain", drive=drive, owner="alice", env=offline)  # fmt: skip
    hit = result["hits"][0]
    assert (hit["text"], result["match"]) == ("Owns a red kayak.", "strong")
    assert {"contextual", "transformer"}.intersection(hit["signals"]) == signals
    for notices in (result["notices"], run_json("status", drive=drive, owner="alice", env=offline)["notices"]):
        assert [words in notice for words, notice in zip(lesser, notices, strict=True)] == [True] * len(lesser)
    assert len(run_json("model", env=offline)["notices"]) == 3 - present


def test_the_drives_copy_serves_a_machine_with_no_hub_unless_it_is_damaged(drive, offline):
    put(drive, "alice/1.md", "Owns a red kayak.")
    copied = run_json("model", drive=drive)["transformers"]
    assert [Path(folder).parent for folder in copied.values()] == [drive.path / ".notebook/model"] * 3
    with open(Path(copied[ENGLISH.reader.name], "layers.onnx"), "r+b") as file:
        file.seek(1 << 20)
        file.write(b"damage")
    result = run_json("search", "her boat", "--deep", "--explain", drive=drive, owner="alice", env=offline)
    assert "contextual" in result["hits"][0]["signals"]
    assert ["do not match their checksum" in notice for notice in result["notices"]] == [True]


@pytest.mark.parametrize("has_static", [False, True])
def test_no_download_holds_up_an_mcp_client(drive, models, offline, has_static):
    put(drive, "alice/1.md", "Owns a red kayak.")
    stock(offline, models, *["default"] * has_static)

    async def talk(environment):
        arguments = [*COMMAND[1:], "mcp", "--drive", str(drive.path), "--owner", "alice"]
        async with Client(StdioServerParameters(command=COMMAND[0], args=arguments, env=environment)) as client:
            return (await client.call_tool("recall", {"question": "kayak"})).content[0].text

    with socket.create_server(("127.0.0.1", 0)) as silent_hub:  # it takes connections, and never answers
        address = f"http://127.0.0.1:{silent_hub.getsockname()[1]}"
        reply = asyncio.run(talk(offline | {"HF_HUB_OFFLINE": "0", "HF_ENDPOINT": address, "NO_PROXY": "127.0.0.1"}))
    assert ("Owns a red kayak." in reply, "is being downloaded; until then" in reply) == (True, True)


def test_a_server_takes_a_model_into_use_when_it_arrives(drive, models, offline, monkeypatch):
    put(drive, "alice/1.md", "Owns a red kayak.")
    stock(offline, models, "default")
    monkeypatch.setenv("NOTEBOOK_CACHE", offline["NOTEBOOK_CACHE"])
    alice = Drive(drive.path).memory("alice")
    alice.mount.never_wait_for_downloads()
    assert "is being downloaded" in alice.search("kayak").notices[0]
    eventually(lambda: "contextual" in alice.search("kayak", explain=True).hits[0].signals)


def test_one_setting_picks_the_multilingual_models(drive, alice):
    facts = ["У неё аллергия на арахис.", "Она ездит на работу на велосипеде.", "그녀는 매일 아침 녹차를 마신다.", "Ihr Bruder wohnt in Hamburg."]  # fmt: skip
    questions = ["Какую еду ей нельзя?", "How does she commute?", "What is her usual beverage?", "¿Dónde vive su hermano?"]  # fmt: skip
    for number, fact in enumerate(facts):
        put(drive, f"alice/{number}.md", fact)
    assert facts[1] not in texts(alice.search(questions[1]))

    put(drive, "drive.yaml", "search: {multilingual: true}")
    assert list(run_json("model", env=os.environ | {"NOTEBOOK_DRIVE": str(drive.path)})["transformers"]) == [
        one.name for one in catalogue.MULTILINGUAL.checkpoints
    ]
    for deep in (False, True):
        results = [alice.search(question, deep=deep) for question in questions]
        assert [texts(result)[0] for result in results] == facts
        assert "none" not in [result.match for result in results]
        assert alice.search("Какая столица у Монголии?", deep=deep).match != "strong"


def test_matrices_that_are_kept_apart_from_a_graph_give_the_same_states(tmp_path):
    width, draw = 32, np.random.default_rng(7)
    config = {"hidden_act": "gelu", "num_attention_heads": 2, "num_hidden_layers": 2, "hidden_size": width}
    config["layer_norm_eps"] = 1e-12

    @cache
    def weights(name):
        is_matrix = name.endswith("weight") and "LayerNorm" not in name
        return draw.normal(size=(width, width) if is_matrix else width).astype(np.float32)

    embeddings = draw.normal(size=(1, 5, width)).astype(np.float32)
    within, apart = (build_graph(weights, config, matrices_apart=choice) for choice in (False, True))
    states = []
    for graph in (within, apart):
        (tmp_path / "graph").write_bytes(graph.file)
        session = open_session(str(tmp_path / "graph"), threads=1)
        states.append(session.run(None, {"embeddings": embeddings, **graph.matrices})[0])
    assert (len(within.matrices), len(apart.matrices)) == (0, 12)
    assert states[0].std() > 0.5 and np.array_equal(*states)
