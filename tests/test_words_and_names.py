import json
import shutil
from pathlib import Path

import pytest

from notebook_memory import Drive
from notebook_memory.models.scripts import known_part, known_scripts
from notebook_memory.models.static import Model
from tests.support import DATA, needs_data, put, stale, texts

UNRELATED = [
    "Friday lunch is pizza.",
    "Likes green tea.",
    "Dogs are allowed in the office.",
    "The build takes an hour.",
]
LONG = "The nightly export of the billing database to the archive bucket in Frankfurt keeps its files for {} days."


def paths(result):
    return [hit.path.removeprefix("alice/") for hit in result.hits]


def fill(drive, notes):
    for number, text in enumerate(notes):
        put(drive, f"alice/n{number}.md", text)


@pytest.mark.parametrize(
    ("question", "old", "new"),
    [
        ("are deploys on Friday allowed?", "Deploys on Friday are allowed.", "Deploys on Friday are not allowed."),
        ("deploys on Friday", "Deploys on Friday aren't allowed.", "Deploys on Friday are allowed."),
        ("when to run migrations", "Run the migrations before the deploy.", "Run the migrations after the deploy."),
        ("staging cache", "The staging cache is switched on.", "The staging cache is switched off."),
        ("billing export", LONG.format(30), LONG.format(90)),
        ("who reports to whom?", "Dana reports to Priya.", "Priya reports to Dana."),
        ("queue alert", "Alert when the queue is > 50.", "Alert when the queue is < 50."),
        ("Deploys am Freitag", "Deploys am Freitag sind erlaubt.", "Deploys am Freitag sind nicht erlaubt."),
        ("周五部署", "周五允许部署。", "周五不允许部署。"),
    ],
)
def test_a_small_word_makes_rivals_and_not_repeats(alice, question, old, new):
    for text in UNRELATED:
        alice.remember(text)
    alice.remember(old, updated="2025-01-01")
    alice.remember(new, updated="2026-01-01")
    assert texts(alice.search(question))[:2] == [new, old]
    assert [hit.text for hit in alice.context(question).hits][:2] == [new, old]


def test_a_repeat_falls_behind_other_answers_but_not_behind_unrelated_notes(drive, alice):
    said, other = "Deploys on Friday are allowed.", "Deploys on Friday are not allowed."
    fill(drive, [*UNRELATED, said, said, said, said])
    stale(drive, "alice/rule.md", other)
    question = "are deploys on Friday allowed?"
    assert texts(alice.search(question)) == [other, said, said, said, said]
    assert [hit.text for hit in alice.context(question).hits].count(said) <= 2


def test_one_note_leaves_a_place_for_another_that_matches_about_as_well(drive, alice):
    parts = ["oars", "seat", "rudder", "hatch", "paint", "trailer", "cover"]
    put(drive, "alice/a.md", "\n\n".join(f"The kayak needs a new {part}." for part in parts))
    put(drive, "alice/b.md", "Rented a kayak.\n\nThe kayak was red.")
    assert "b.md" in paths(alice.search("kayak"))


def test_a_copied_phrase_gives_its_own_passage_first(drive, alice):
    wanted = "Among many other things, which take long to tell, the site uses a custom domain name for each branch."
    others = ["Custom domain", "Name the domain.", "Is the name custom?", wanted, "A domain is a name."]
    put(drive, "alice/a.md", "\n\n".join(others))
    assert texts(alice.search("uses a custom domain name"))[0] == wanted


@pytest.mark.parametrize("filler", [5, 400])
@pytest.mark.parametrize(
    ("path", "content", "question"),
    [
        ("Books.md", "", "Books"),
        ("Books.md", "---\ntags: [categories]\n---\n![[Shelf.base]]", "books?"),
        ("Books.md", "---\ntitle: Shelf\n---\n" + "Everything that stands in the hall, by colour and by size. " * 9, "Books"),
        ("a.md", "---\ntitle: Good books\n---\nAsk Ida.", "good books"),
        ("a.md", "# Good books\n\nAsk Ida.", "Good Books"),
        ("GoodBooks.md", "Ask Ida.", "good books"),
        ("good-books.md", "Ask Ida.", "[[good-books.md]]"),
        ("About.md", "Ask Ida.", "about"),
    ],
)  # fmt: skip
def test_a_question_that_is_a_name_or_title_gives_that_note_first(drive, alice, filler, path, content, question):
    stale(drive, f"alice/{path}", content) if content == "Ask Ida." else put(drive, f"alice/{path}", content)
    put(drive, "alice/good books and more books.md", "\n\n".join(f"Good books, books {n}." for n in range(filler)))
    assert paths(alice.search(question))[0] == path


def test_a_name_does_not_get_past_a_filter_or_fill_the_hits(drive, alice):
    put(drive, "alice/Books.md", "\n\n".join(f"Shelf {number} is full." for number in range(200)))
    put(drive, "alice/in/a.md", "Books, books.")
    assert paths(alice.search("Books", under="alice/in")) == ["in/a.md"]
    assert "in/a.md" in paths(alice.search("Books"))


@needs_data
def test_every_note_of_a_real_vault_is_found_by_its_name(tmp_path):
    folder = shutil.copytree(DATA / "vaults/obsidian", tmp_path / "vault")
    memory = Drive(folder).memory()
    names = [path.stem for path in folder.rglob("*.md")]
    assert [Path(memory.search(name).hits[0].path).stem for name in names] == names


@pytest.mark.parametrize("model", ["", "none"])
def test_compounds_are_found_by_their_parts_and_best_as_a_whole(drive, alice, monkeypatch, model):
    monkeypatch.setenv("NOTEBOOK_MODEL", model)
    put(drive, "alice/QuarterlyBudgetReview.md", "Moved to the small room.")
    notes = ["Call getUserName first.", "Get the user name from the form.", "Hosted on github.", "A git hub of sorts."]
    fill(drive, [*notes, "The HTTPServer restarts.", "См. КвартальныйОтчёт.", "Takes the tube."])
    asked = {
        "budget review": "QuarterlyBudgetReview.md",
        "BudgetReview": "QuarterlyBudgetReview.md",
        "getUserName": "n0.md",
        "getusername": "n0.md",
        "GitHub": "n2.md",
        "http server": "n4.md",
        "отчёт": "n5.md",
    }
    assert {question: paths(alice.search(question))[0] for question in asked} == asked
    assert set(paths(alice.search("user name"))[:2]) == {"n0.md", "n1.md"}
    assert alice.search("YouTube").match != "strong"


@pytest.mark.parametrize(("lead_in", "margin"), [("", ""), ("Our hosts:\n", ""), ("", "> ")])
def test_each_piece_of_a_long_table_has_its_header_row(drive, alice, lead_in, margin):
    header = f"{margin}| Host | Custodian | Rack |"
    rows = [f"{margin}| host{number} | person{number} | r{number} |" for number in range(150)]
    file = put(drive, "alice/t.md", lead_in + "\n".join([header, f"{margin}|---|---|---|", *rows]))
    lines = file.read_text().split("\n")
    hits = alice.search("custodian", limit=50).hits
    assert all(hit.text.count(header) == 1 for hit in hits)
    assert all(any(row in hit.text for hit in hits) for row in rows)

    hit = alice.search("custodian of host120").hits[0]
    assert hit.text.split("\n") == [header, *lines[hit.line - 1 : hit.end_line]]
    assert all(row in alice.context("custodian of host120").text for row in (header, rows[120]))


def test_a_long_table_that_is_remembered_again_is_no_news(alice):
    table = "| Host | Rack |\n|---|---|\n" + "| the host in the hall | north side |\n" * 40
    assert [alice.remember(table).outcome for _ in range(2)] == ["created", "unchanged"]


NOTES = {
    "ru": ["Сервер перезапускается каждую ночь.", "Отчёт нужно сдать до пятницы.", "Пароль хранится в сейфе."],
    "ko": ["서버는 매일 밤 다시 시작됩니다.", "보고서는 금요일까지 제출해야 합니다.", "비밀번호는 금고에 보관합니다."],
    "fa": ["سرور هر شب دوباره روشن میشود.", "گزارش باید تا جمعه تحویل شود.", "رمز در گاوصندوق نگهداری میشود."],
    "en": ["Likes green tea.", "Plays the violin.", "Her cat is called Tom."],
}


@pytest.mark.parametrize("question", ["Какая у неё группа крови?", "고양이 이름이 뭐예요?", "گروه خونی او چیست؟"])
def test_an_unrelated_question_in_a_script_that_the_model_lacks_is_a_gap(drive, alice, question):
    fill(drive, [text for notes in NOTES.values() for text in notes])
    assert alice.search(question).match == "none"


def test_in_a_mixed_notebook_words_decide_where_the_model_has_no_opinion(drive, alice):
    notes = [text for notes in NOTES.values() for text in notes]
    fill(drive, [*notes, "Для прокси мы всегда используем nginx.", "The web server is Apache."])
    for text in notes:
        assert texts(alice.search(" ".join(text.split()[1:])))[0] == text
    assert texts(alice.search("musical instrument"))[0] == "Plays the violin."
    assert texts(alice.search("nginx"))[0].startswith("Для прокси")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("مُحَمَّد", "محمد"),
        ("كتـــاب", "كتاب"),
        ("أحمد", "احمد"),
        ("مدرسة", "مدرسه"),
        ("کیف", "كيف"),
        ("می\u200cروم", "میروم"),
        ("می\u200cروم", "می روم"),
        ("שָׁלוֹם", "שלום"),
        ("٤٥٦", "456"),
        ("۴۵۶", "٤٥٦"),
        ("молоко\u0301м", "молоком"),
    ],
)
def test_spellings_of_one_word_find_each_other(drive, alice, one, other):
    for written, asked in ((one, other), (other, one)):
        fill(drive, [written, *NOTES["fa"]])
        result = alice.search(asked)
        assert (texts(result)[0], result.match) == (written, "strong")


def test_a_vocabulary_knows_a_script_by_its_words_and_not_by_its_letters():
    letters = "абвгдежзиклмн"
    words = [first + second for first in letters for second in letters]
    ideographs = [chr(0x4E00 + number) for number in range(3000)]
    as_bytes = [word.encode().decode("latin-1") for word in words]

    def scripts(vocabulary, **more):
        return known_scripts({"model": {"vocab": vocabulary}, **more})

    assert scripts(dict.fromkeys([*letters, *(f"##{one}" for one in letters), *ideographs[:500]], 0)) == ["LATIN"]
    assert scripts([[f"▁{word}", -1.0] for word in words]) == ["CYRILLIC", "LATIN"]
    assert scripts(dict.fromkeys(ideographs, 0)) == ["CJK", "LATIN"]
    assert scripts(dict.fromkeys(as_bytes, 0), pre_tokenizer={"type": "ByteLevel"}) == ["CYRILLIC", "LATIN"]


@pytest.mark.parametrize(
    ("text", "known"),
    [
        ("Café in Zürich — 5 µg", "Café in Zürich — 5 g"),
        ("Likes hot борщ", "Likes hot"),
        ("Как настроить nginx?", ""),
        ("如何部署VitePress站点", ""),
        ("नमस्ते दुनिया", ""),
    ],
)
def test_words_in_other_scripts_are_dropped(text, known):
    assert known_part(text, ["LATIN"]) == known


def test_a_model_that_was_saved_without_its_scripts_works_them_out(drive, tmp_path):
    folder = Path(shutil.copytree(drive.prepare_model(), tmp_path / "model"))
    config = json.loads((folder / "config.json").read_text())
    config["notebook_memory"].pop("scripts", None)
    (folder / "config.json").write_text(json.dumps(config))
    assert Model(str(folder)).encode(["кошка", "cat"]).any(axis=1).tolist() == [False, True]
    assert not Model(str(folder)).encode(["кошка"]).any()
