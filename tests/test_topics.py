"""Which notes make a topic, what it is called, and where its replaced statements stand."""

import pytest

from notebook_memory import Llm
from notebook_memory.consolidate import meanings, titles
from notebook_memory.notes.blocks import fingerprint
from notebook_memory.notes.document import Document
from notebook_memory.notes.names import generated_words
from notebook_memory.notes.replaced import tag_of
from notebook_memory.notes.stamps import REPLACED_HEADING
from notebook_memory.reading.successors import statements_in, successor
from tests.support import coffee, files, loose, put, retype, scripted, stale, topic_of, traces
from tests.test_consolidate import reply

SINCE = "2020-06-01T00:00:00Z"
ENDED = f"`@{SINCE} replaced by nothing`"
JEST, VITEST = "Unit tests run on Jest.", "Unit tests run on Vitest."
DANA = ["Dana likes green tea.", "Dana drives a Volvo.", "Dana's editor is Neovim.", "Dana was born in Leeds."]
BACKUPS = ["Production RDS backups are retained for 14 days.", "Production RDS backups are copied to Oslo nightly."]


def path_of(number):
    return f"note{number}-a1234b.md"


def store(drive, texts, *, first=0, more=""):
    for number, text in enumerate(texts, first):
        stale(drive, f"alice/{path_of(number)}", text, f"chat/{number}", f"2020-01-{number + 1:02}", more)


def named(number, text):
    return f"{path_of(number)}#{tag_of(fingerprint(text)):08x}"


def store_chain(drive, texts):
    """Each of these replaced the one before."""
    for number, text in enumerate(texts):
        later = texts[number + 1 : number + 2]
        more = f"replaced_by: {named(number + 1, later[0])} since 2020-06-0{number + 1}T00:00:00Z\n" if later else ""
        store(drive, [text], first=number, more=more)


def topics(memory):
    """The statements of each topic, by its title."""
    notes = [note for note in memory.list() if note.merged_from]
    found = {note.title: [block.text for block in Document(note.text.encode()).statements] for note in notes}
    assert len(found) == len(notes)
    return found


def layout(memory, path):
    """The first word of each line of a body that is not blank."""
    return [line.removeprefix("- ").split()[0] for line in memory.read(path).body.split("\n") if line.strip()]


def end(drive, path, source):
    retype(drive, path, f"{source}`", f"{source}` {ENDED}")


def kinds(run):
    return [change.kind for change in run.changes if change.kind != "digest"]


# Grouping


@pytest.mark.parametrize(
    ("setting", "model", "notice"),
    [("", None, None), ("search: {contextual: false}", None, "static vectors"), ("", "none", "words")],
)
def test_a_shared_name_makes_no_topic_with_any_model(drive, alice, monkeypatch, setting, model, notice):
    put(drive, "drive.yaml", f"format: 1\n{setting}\n")
    if model:
        monkeypatch.setenv("NOTEBOOK_MODEL", model)
    store(drive, DANA + BACKUPS)
    run = drive.consolidate()
    assert (topics(alice), drive.consolidate().changes) == ({"Production RDS backups": BACKUPS}, [])
    told = [line for line in run.notices if "were grouped by" in line]
    assert [notice in line for line in told] == ([True] if notice else [])


def test_notes_with_no_word_in_common_merge_by_their_meaning(drive, alice):
    said = ["Has a fear of flying.", "Is afraid of planes and airports.", "Bakes sourdough."]
    store(drive, said)
    drive.consolidate()
    assert list(topics(alice).values()) == [said[:2]]


def test_notes_merge_within_one_scope_and_keyed_ones_never(drive, alice):
    store(drive, BACKUPS, more="applies_to: web\n")
    store(drive, [*BACKUPS, "Money is stored as cents."], first=2, more="applies_to: api\n")
    store(drive, BACKUPS[:1], first=5)
    store(drive, BACKUPS[:1], first=6, more="applies_to: web\nkey: backups\n")
    drive.consolidate()
    assert list(topics(alice).values()) == [BACKUPS, BACKUPS]
    store(drive, ["Production RDS backups are encrypted."], first=7, more="applies_to: web\n")
    grown = alice.read(topic_of(drive.consolidate()))
    assert (grown.applies_to, len(grown.merged_from), drive.consolidate().changes) == ("web", 3, [])
    assert sorted(path.name for path in drive.path.glob("alice/note*")) == [path_of(4), path_of(5), path_of(6)]


def test_a_forget_leaves_the_other_statements_their_scope(drive, alice):
    store(drive, [*BACKUPS, "Production RDS backups of billing are encrypted."], more="applies_to: billing\n")
    drive.consolidate()
    alice.forget(source="chat/2")
    assert [note.applies_to for note in alice.list() if note.merged_from] == ["billing"]


# Titles


@pytest.mark.parametrize(
    ("title", "said"),
    [
        ("Swimming lesson", ["Isla's swimming lesson is on Tuesdays.", "Theo's swimming lesson is on Saturdays."]),
        ("Isla's passport", ["Isla's passport expires in May.", "Isla keeps her passport in the safe."]),
        ("Peanuts and shellfish", ["Is allergic to peanuts.", "Is allergic to shellfish."]),
        ("Резервные копии", ["Резервные копии хранятся две недели.", "Резервные копии шифруются каждую ночь."]),
        ("数据库备份", ["数据库备份保留十四天。", "每天晚上加密数据库备份。"]),
    ],
)
def test_a_title_is_a_phrase_of_the_statements(drive, alice, title, said):
    store(drive, [*said, "Кошка спит на диване.", "他的猫喜欢睡觉。"])
    drive.consolidate()
    assert topics(alice) == {title: said}


def test_a_later_topic_gets_another_title(drive, alice):
    for night, kind in enumerate(("fact", "rule", "decision")):
        store(drive, BACKUPS, first=2 * night, more=f"kind: {kind}\n")
        drive.consolidate()
    assert len(topics(alice)) == 3


def test_a_title_has_no_value_that_was_replaced(drive, alice):
    store_chain(drive, ["Jest runs the tests.", "Jest 29 runs the tests.", "Adopted Vitest."])
    drive.consolidate()
    assert list(topics(alice)) == ["Vitest"]


def test_a_forget_takes_a_chinese_word_out_of_a_title(drive, alice):
    store(drive, ["数据库备份保留十四天。", "每天晚上加密数据库备份。"])
    topic = topic_of(drive.consolidate())
    alice.append(topic, "日志保留三天。", source="chat/9")
    for source in ("chat/0", "chat/1"):
        alice.forget(source=source)
    assert (traces("数据库", drive), [hit.text for hit in alice.search("日志").hits]) == ([], ["日志保留三天。"])


# Replaced statements


@pytest.mark.parametrize("body", [None, "{} {}", "- {} {}"])
def test_a_replaced_note_merges_with_its_successor_and_stands_at_the_end(drive, alice, body):
    new = "Switched to something faster last week."
    store_chain(drive, [JEST, new])
    span = f"`@{SINCE} replaced by {named(1, new)}`"
    if body:
        store(drive, [body.format(JEST, span)])
    before = files(drive)
    topic = topic_of(drive.consolidate())
    assert alice.read(topic).body == (
        f"- {new} `@2020-01-02T00:00:00Z confirmed chat/1`\n\n{REPLACED_HEADING}\n\n"
        f"- {JEST} `@2020-01-01T00:00:00Z confirmed chat/0` {span}"
    )
    view = alice.mount.view("alice", "alice")
    _, old = statements_in(next(view.readable([topic.removeprefix("alice/")])))
    assert (successor(view, old.replaced_by).block.text, drive.consolidate().changes) == (new, [])
    drive.undo()
    assert files(drive) == before


def test_the_line_that_says_so_is_a_recent_edit_and_changes_no_origin(drive, alice, clock):
    store(drive, [JEST, VITEST])
    drive.sync()
    store_chain(drive, [JEST, VITEST])
    assert "merge" not in kinds(drive.consolidate())
    clock.advance(days=31)
    traced = alice.why(topic_of(drive.consolidate()))
    assert [(one.text, one.source, one.updated.year) for one in traced] == [
        (VITEST, "chat/1", 2020),
        (JEST, "chat/0", 2020),
    ]


def test_a_field_of_ones_own_with_that_name_still_keeps_a_note(drive):
    store(drive, [JEST, VITEST], more="replaced_by: Bob\n")
    assert "merge" not in kinds(drive.consolidate())


def test_a_successor_is_not_joined_with_its_neighbours(drive):
    store_chain(drive, [JEST, VITEST])
    store(drive, [f"{VITEST}\n\nUnit tests run in parallel."], first=1)
    assert "merge" not in kinds(drive.consolidate())


def test_a_fact_that_changed_back_is_kept_twice_and_each_has_its_own_origin(drive, alice):
    store_chain(drive, [JEST, VITEST, JEST])
    topic = topic_of(drive.consolidate())
    origins = [(one.text, [origin.source for origin in one.origins]) for one in alice.why(topic)]
    assert origins == [(JEST, ["chat/2"]), (JEST, ["chat/0"]), (VITEST, ["chat/1"])]
    alice.forget(f"alice/{path_of(0)}")
    assert [one.source for one in alice.why(f"alice/{path_of(2)}")] == ["chat/2"]


@pytest.fixture
def topic(drive):
    coffee(drive)
    return topic_of(drive.consolidate())


def test_a_pass_moves_a_line_to_its_side_and_back(drive, alice, topic):
    original = alice.read(topic).text
    end(drive, topic, "chat/1")
    run = drive.consolidate()
    assert (kinds(run), layout(alice, topic)) == (["arrange"], ["Buys", "Grinds", "##", "Drinks"])
    assert (f"- arrange `{topic[6:]}`" in drive.runs()[0].text, drive.consolidate().changes) == (True, [])
    assert [(one.text, one.source) for one in alice.why("alice/c1.md")] == [("Drinks her coffee black.", "chat/1")]
    retype(drive, topic, f" {ENDED}", "")
    assert (kinds(drive.consolidate()), alice.read(topic).text) == (["arrange"], original)


def test_a_move_that_was_undone_is_not_made_again(drive, topic):
    end(drive, topic, "chat/2")
    before = files(drive)
    drive.undo(drive.consolidate().id)
    assert (kinds(drive.consolidate()), files(drive)[topic]) == ([], before[topic])


def test_a_topic_grows_on_both_sides_in_the_night_that_it_is_arranged(drive, alice, topic):
    end(drive, topic, "chat/3")
    loose(drive, "alice/c4.md", "Brews her coffee in a moka pot.", "chat/4", "2020-05-01")
    loose(drive, "alice/c5.md", f"Takes her coffee with sugar. {ENDED}", "chat/5", "2020-01-05")
    assert (kinds(drive.consolidate()), drive.consolidate().changes) == (["merge"], [])
    assert layout(alice, topic) == ["Drinks", "Buys", "Brews", "##", "Takes", "Grinds"]


def test_a_topic_in_which_nothing_holds_takes_new_statements_above(drive, alice, topic):
    for number in (1, 2, 3):
        end(drive, topic, f"chat/{number}")
    drive.consolidate()
    loose(drive, "alice/c4.md", "Brews her coffee in a moka pot.", "chat/4", "2020-05-01")
    drive.consolidate()
    assert layout(alice, topic) == ["Brews", "##", "Drinks", "Buys", "Grinds"]


@pytest.mark.parametrize("above", ["## Bob", "Bob says:"])
def test_no_line_moves_to_or_from_under_what_a_person_wrote(drive, topic, above):
    retype(drive, topic, "- Grinds", f"\n{above}\n\n- Grinds")
    for source in ("chat/1", "chat/3"):
        end(drive, topic, source)
    assert drive.consolidate().changes == []


def test_a_forget_follows_a_moved_line_and_takes_the_heading_with_it(drive, alice, topic):
    end(drive, topic, "chat/3")
    retype(drive, topic, "- Drinks", "My own remark.\n\n- Drinks")
    drive.consolidate()
    alice.forget("alice/c3.md")
    assert (traces("zorblax", drive), layout(alice, topic)) == ([], ["My", "Drinks", "Buys"])
    assert (alice.read(topic).text.endswith("chat/2`\n"), kinds(drive.consolidate())) == (True, [])


def test_a_summary_is_of_what_holds_and_goes_when_any_of_that_is_replaced(drive, alice):
    coffee(drive)
    loose(drive, "alice/c4.md", f"Takes her coffee with sugar. {ENDED}", "chat/4")
    claims = [("She owns a zorblax mill.", 2, "a zorblax mill")]
    with scripted(lambda request: reply(request, claims)) as (url, requests):
        topic = topic_of(drive.consolidate(llm=Llm(url, "scripted")))
    assert ("sugar" in str(requests), "She owns" in alice.read(topic).body) == (False, True)
    assert drive.consolidate().changes == []
    end(drive, topic, "chat/1")
    drive.consolidate()
    assert layout(alice, topic) == ["Buys", "Grinds", "##", "Takes", "Drinks"]


# How the work grows


def calls_to(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(arguments) or real(*arguments))
    return calls


def test_a_pass_stores_the_vectors_of_all_folders_at_once(drive, alice, monkeypatch):
    for city in ("Oslo", "Lima", "Accra"):
        for number, text in enumerate(BACKUPS):
            loose(drive, f"alice/{city}/{number}.md", f"{text} That is in {city}.")
    stored = calls_to(monkeypatch, meanings, "_keep")
    assert kinds(alice.consolidate(dry_run=True)).count("merge") == 3
    assert [len(keys) for _, _, keys, _ in stored] == [6]


def test_a_number_is_tried_once_for_topics_of_one_name(drive, alice, monkeypatch):
    monkeypatch.setenv("NOTEBOOK_MODEL", "none")
    for folder in range(30):
        for number in range(2):
            loose(drive, f"alice/{folder}/{number}.md", "Likes tea.", f"chat/{number}")
    tried = calls_to(monkeypatch, titles, "_sameness")
    paths = [change.path for change in alice.consolidate(dry_run=True).changes if change.kind == "merge"]
    assert {tuple(generated_words(path)) for path in paths} == {("tea",), *(("tea", str(n)) for n in range(2, 31))}
    assert len(tried) <= 5 * len(paths)
