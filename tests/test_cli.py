import json
import os
import pty
import re
import shlex
import subprocess
import sys
from contextlib import suppress

import pytest
from click.testing import CliRunner

from notebook_memory import Drive
from notebook_memory.cli.main import COMMANDS, cli
from tests.support import COMMAND, TOKEN, files, git, needs, put, run, run_json, stale, traces


def test_the_five_promises_across_separate_processes(drive):
    def alice(*words):
        return run_json(*words, drive=drive, owner="alice")

    note = alice("remember", "Lives in Zorblax.", "--key", "city", "--confirmed", "--pinned", "--source", "chat/1")
    assert alice("search", "where does she live?")["hits"][0]["text"] == "Lives in Zorblax."
    assert alice("remember", "Lives in Quuxol.", "--key", "city", "--confirmed")["outcome"] == "updated"
    assert (
        [hit["text"] for hit in alice("search", "lives in Zorblax")["hits"]]
        == [alice("get", "city")["body"]]
        == ["Lives in Quuxol."]
    )
    assert "Nothing is recorded" in run("search", "her blood type", drive=drive, owner="alice").stdout
    assert run_json("search", "Quuxol", drive=drive, owner="bob")["hits"] == []
    assert run_json("read", note["path"], drive=drive, owner="bob", check=False)["error"]["code"] == "not_found"
    alice("consolidate")
    assert b"Quuxol" in files(drive)["alice/MEMORY.md"]
    alice("forget", "--key", "city")
    assert traces("quuxol", drive) == traces("zorblax", drive) == []


@pytest.mark.parametrize("as_json", [[], ["--json"]])
def test_every_verb_on_the_sample_drive(sample, tmp_path, as_json):
    steps = [
        (["status"], "alice"),
        (["sync"], "indexed"),
        (["list"], "alice/editor.md"),
        (["read", "alice/editor.md"], "Neovim"),
        (["write", "alice/n.md"], "created"),
        (["append", "alice/n.md", "More."], "updated"),
        (["edit", "alice/n.md", "Piped", "Typed"], "updated"),
        (["confirm", "alice/n.md"], "updated"),
        (["history", "alice/n.md", "--diff"], "+Typed in."),
        (["move", "alice/n.md", "alice/m.md"], "alice/m.md"),
        (["delete", "alice/m.md"], "alice/m.md"),
        (["list", "--deleted"], "alice/m.md"),
        (["restore", "alice/m.md"], "created"),
        (["search", "coffee", "--explain", "--since", "2026-06-01"], "meaning"),
        (["context"], "<memory>"),
        (["links", "alice/projects/harbour.md"], "shared/deploying.md"),
        (["remember", "npm", "--key", "package-manager"], "pending"),
        (["review"], "correction"),
        (["consolidate", "--dry-run"], "+++ "),
        (["consolidate"], "merge"),
        (["why", "alice/coffee-black.md"], "chat/2026-03-02#4"),
        (["consolidate", "--log"], "alice"),
        (["undo"], "restored"),
        (["doctor"], ""),
        (["model"], ".notebook/model"),
        (["export", tmp_path / "out.zip"], "notes"),
    ]
    for words, wanted in steps:
        out = run(*words, *as_json, drive=sample, owner="alice", input="Piped in.").stdout
        assert wanted in out and (not as_json or isinstance(json.loads(out), dict)), words


def test_exit_statuses_and_hints(sample):
    assert run("search", "xyzzy", "--owner", "alice", cwd=sample.path / "alice/projects").returncode == 0
    refused = run("search", "tea", drive=sample, check=False)
    assert (refused.returncode, refused.stdout, "--owner" in refused.stderr) == (1, "", True)
    wrong = run("serach", "--json", check=False)
    assert (wrong.returncode, json.loads(wrong.stdout)["error"]["code"], 'Did you mean "search"' in wrong.stderr) == (
        2,
        "usage",
        True,
    )
    assert 'did you mean "alice"' in run("list", drive=sample, owner="alcie").stderr
    assert run("forget", "--everything", drive=sample, owner="alice", check=False).returncode == 2


def test_help_has_an_example_for_each_command_and_loads_nothing_heavy():
    script = """
import sys, click
from notebook_memory.cli.main import cli
context = click.Context(cli)
cli.get_help(context)
print(sum("Example:" in cli.get_command(context, name).get_help(context) for name in cli.list_commands(context)))
print(sorted({"numpy", "tantivy", "yaml", "watchdog", "rich"} & sys.modules.keys()))
"""
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert out.split() == [str(len(" ".join(COMMANDS.values()).split())), "[]"]
    assert "_NBM_COMPLETE" in run("completion", "zsh").stdout


def test_a_terminal_gets_colour_and_a_progress_bar_but_no_control_character_from_a_note(drive):
    for number in range(600):
        put(drive, f"alice/{number}.md", "Tea \x1b]0;title\x07 time." if not number else f"Filler {number}.")
    reader, terminal = pty.openpty()
    command = [*COMMAND, "search", "tea", "--drive", drive.path, "--owner", "alice"]
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(reader, 65536):
                shown += chunk
    assert (b"indexing alice/" in shown, b"\x1b[36m" in shown, b"\x1b]0;" in shown, b"\\x1b]0;" in shown) == (
        True,
        True,
        False,
        True,
    )
    assert "\x1b" not in run("search", "tea", drive=drive, owner="alice").stdout


def test_doctor_names_each_problem_and_its_fix_can_be_undone(drive):
    put(drive, "alice/bare.md", "See [[nowhere]].\r\n")
    put(drive, "alice/broken.md", "---\nupdated: last week\n---\nx")
    stale(drive, "alice/foreign.md", "x", more="owner: bob\n")
    stale(drive, "alice/k1.md", TOKEN, more="key: k\n")
    stale(drive, "alice/k2.md", "x", more="key: K\n")
    stale(drive, "alice/k2.sync-conflict-20260101-120000-ABC.md", "x")
    before, done = files(drive), run("doctor", drive=drive, check=False)
    wanted = [
        "bare.md:1: the header lacks",
        "bare.md:1: the link",
        'broken.md:2: "updated: last week" is not a date',
        "foreign.md:5: it names another owner",
        "k1.md:7: a secret",
        "k2.md:5: alice/k1.md has the key",
        "conflict copy of",
    ]
    assert (done.returncode, [line for line in wanted if line not in done.stdout]) == (1, [])
    fixed = run_json("doctor", "--fix", drive=drive, check=False)
    assert "+owner: alice" in fixed["diff"] and TOKEN not in fixed["diff"]
    assert files(drive)["alice/bare.md"].endswith(b"---\r\nSee [[nowhere]].\r\n")
    run("undo", fixed["run"], drive=drive)
    assert files(drive) == before


def test_new_opens_a_template_and_a_drives_own_wins(drive, alice):
    put(drive, ".templates/lesson.md", "---\nkind: lesson\ntags:\n---\nOurs: FILL\n")
    editor = os.environ | {"VISUAL": "sed -i.bak s/FILL/test-first/"}
    note = run_json("new", "lesson", drive=drive, owner="alice", env=editor)
    assert (note["body"], note["kind"], note["confirmed"]) == ("Ours: test-first", "lesson", True)
    assert run_json("new", "fact", drive=drive, owner="alice", env=editor) == {"path": None}


def test_eval_scores_questions_and_fails_below_the_threshold(sample, tmp_path):
    questions = "- Question: which package manager?\r\n  expect: alice/package-manager.md\r\n- question: blood type\r\n  expect: []\r\n"
    file = put(tmp_path, "q.yaml", questions.encode("utf-16"))
    assert run_json("eval", file, "--threshold", 1, drive=sample, owner="alice")["score"] == 1
    assert run("eval", file, "--threshold", 1, drive=sample, owner="bob", check=False).returncode == 1


@needs("git")
def test_two_clones_that_both_remember_merge_without_conflict(tmp_path):
    one, other = tmp_path / "one", tmp_path / "other"
    git(tmp_path, "init", "one")
    run("init", one)
    git(one, "add", "."), git(one, "commit", "-m", "init"), git(tmp_path, "clone", "one", "other")
    for clone in (one, other):
        run("remember", "Likes tea.", "--pinned", "--source", clone.name, drive=clone, owner="alice")
        run("consolidate", drive=clone)
        git(clone, "add", "."), git(clone, "commit", "-m", "remember")
    git(other, "pull", "--no-rebase", "--no-edit")
    assert len(run_json("list", drive=other, owner="alice")["notes"]) == 2


def run_here(*words):
    """Run a command in this process, which is quicker."""
    return CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)


@pytest.mark.parametrize("where", ["added folder", "repository"])
def test_the_command_that_remember_suggests_runs_as_it_is_printed(drive, tmp_path, where):
    put(tmp_path, "shop/.git/HEAD", "ref: refs/heads/main\n")
    notes = Drive.init(tmp_path / "shop/team notes", notebook=True).path
    options = {
        "added folder": ["--also", f"team={notes}", "--notebook", "@team"],
        "repository": ["--repository", tmp_path / "shop", "--notebook", "@repo"],
    }[where]
    options += ["--drive", drive.path, "--owner", "alice", "--confirmed"]
    run_here("remember", "Tests run on Jest.", "--updated", "2020-01-01", *options)
    printed = run_here("remember", "Tests now run on Vitest, not Jest.", *options).stdout
    program, *words = shlex.split(printed.splitlines()[-1])
    assert (program, run_here(*words).exit_code) == ("nbm", 0)
    assert "replaced by" in run_here("read", words[1].partition(":")[0], *words[4:]).stderr


def test_eval_keeps_to_the_project_for_a_question_that_names_its_owner(drive, tmp_path):
    path = drive.memory("alice", project="api").remember("Deploys with Netlify.").path
    file = put(tmp_path, "q.yaml", f"- {{question: deploys with Netlify, owner: alice, expect: {path}}}")
    results = [run_here("eval", file, "--drive", drive.path, "--project", name, "--json") for name in ("api", "web")]
    assert [json.loads(result.stdout)["score"] for result in results] == [1, 0]


@pytest.mark.parametrize(
    ("words", "unused"),
    [
        ("forget alice/a.md --path alice/b.md --dry-run", "--path"),
        ("list alice --under shared", "--under"),
        ("list --deleted --kind fact --limit 1", "--kind, --limit"),
        ("list --deleted shared", "FOLDER"),
        ("list --deleted", None),
        ("review --keep 1", "--keep"),
        ("consolidate --log --dry-run", "--dry-run"),
        ("sync --jobs 2", "--jobs"),
        ("token list --read-only", "--read-only"),
    ],
)
def test_an_option_that_has_no_effect_is_named(drive, no_model, words, unused):
    put(drive, "alice/a.md", "Tea.")
    done = run_here(*words.split(), "--drive", drive.path, "--owner", "alice")
    assert (done.exit_code, re.findall(r"notice: (.*) had no effect", done.stderr)) == (0, [unused] if unused else [])


def test_mcp_over_http_refuses_a_project_that_it_would_not_keep_to(drive):
    done = run("mcp", "--http", "--port", 0, "--project", "web", drive=drive, check=False)
    assert (done.returncode, "serve --project" in done.stderr) == (2, True)
