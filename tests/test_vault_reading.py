"""A person's own folder is read as their editor reads it."""

import os
import shutil
from collections import Counter
from datetime import UTC, datetime

import pytest

from notebook_memory import Drive
from notebook_memory.exchange import import_file, ingest
from tests.support import DATA, needs_data, put, texts

FILE_TIME = datetime(2026, 12, 1, 8, 30, tzinfo=UTC)


@pytest.fixture
def vault(tmp_path):
    (tmp_path / "vault").mkdir()
    return tmp_path / "vault"


@pytest.fixture
def memory(vault, clock):
    return Drive(vault, clock=clock).memory()


def copied(vault, path, content, at=FILE_TIME):
    os.utime(put(vault, path, content), (at.timestamp(), at.timestamp()))


def paths(result):
    return list(dict.fromkeys(hit.path for hit in result.hits))


def all_shown(memory):
    return [hit.text for hit in memory.context(tokens=5000).hits]


# Dates

DATED = [
    ("memory/2026-03-02.md", "", "2026-03-02"),
    ("2026-03-02-1430-deploy.md", "", "2026-03-02"),
    ("Meeting 2026-03-02 with Ana.md", "", "2026-03-02"),
    ("journals/2026_03_02.md", "", "2026-03-02"),
    ("2026.03.02.md", "", "2026-03-02"),
    ("20260302.md", "", "2026-03-02"),
    ("202603021430 An idea.md", "", "2026-03-02"),
    ("02.03.2026.md", "", "2026-03-02"),
    ("25-03-2026.md", "", "2026-03-25"),
    ("March 2nd, 2026.md", "", "2026-03-02"),
    ("Monday 2 March 2026.md", "", "2026-03-02"),
    ("2026年3月2日.md", "", "2026-03-02"),
    ("diary/2026/03/02.md", "", "2026-03-02"),
    ("2026-03-02 Lisbon/packing.md", "", "2026-03-02"),
    ("2026-W10.md", "", "2026-03-02"),
    ("2026-03.md", "", "2026-03-01"),
    ("date.md", "date: 2026-03-02", "2026-03-02"),
    ("link.md", 'date: "[[2026-03-02]]"', "2026-03-02"),
    ("bare link.md", "date: [[2026-03-02]]", "2026-03-02"),
    ("created.md", "Created: 2026-03-02T10:15", "2026-03-02T10:15"),
    ("linter.md", "date modified: Monday, March 2nd 2026, 9:05:00 pm", "2026-03-02T21:05"),
    ("changed.md", "created: 2025-01-01\nmodified: 2026-03-02", "2026-03-02"),
    ("claude.md", "name: x\nmetadata:\n  type: user\n  modified: 2026-03-02T04:15:44.000Z", "2026-03-02T04:15:44"),
    ("daily/2026-03-02.md", "modified: 2026-09-09", "2026-03-02"),
    ("Plan 2026-01-01.md", "modified: 2026-03-02", "2026-03-02"),
    ("said/2026-01-01.md", "updated: 2026-03-02\nmodified: 2026-09-09", "2026-03-02"),
    ("template.md", "date: {{date}}\ncreated: 2026-03-02", "2026-03-02"),
    ("03-04-2026.md", "", None),
    ("2026-13-45.md", "", None),
    ("sonnet-20241022.md", "", None),
    ("2023 Japan Trip.md", "", None),
    ("release 2026.1.2.md", "", None),
    ("born.md", "birthday: 1990-05-04\ndate: spring", None),
]


def test_a_note_is_dated_by_its_name_and_properties_before_its_files_time(vault, memory):
    for path, header, _ in DATED:
        copied(vault, path, f"---\n{header}\n---\nSaw a heron.\n" if header else "Saw a heron.\n")
    wanted = {path: datetime.fromisoformat(day + "Z" * ("T" in day)) if day else FILE_TIME for path, _, day in DATED}
    wanted = {path: time.replace(tzinfo=UTC) for path, time in wanted.items()}
    assert {note.path: note.updated for note in memory.list()} == wanted
    in_march = {path for path, time in wanted.items() if time.month == 3}
    assert {note.path for note in memory.list(until="2026-03-31")} == in_march


def test_after_a_copy_september_still_outranks_march(vault, memory):
    copied(vault, "memory/2026-09-14.md", "The standup is at 10:00.\n", datetime(2026, 11, 1, tzinfo=UTC))
    copied(vault, "memory/2026-03-02.md", "The standup is at 9:00.\n")
    assert paths(memory.search("when is the standup?"))[0] == "memory/2026-09-14.md"
    assert paths(memory.search("standup", until="2026-06-01")) == ["memory/2026-03-02.md"]
    assert paths(memory.search("standup", as_of="2026-06-01")) == ["memory/2026-03-02.md"]


def test_confirming_a_line_of_a_daily_note_keeps_its_day(vault, memory):
    copied(vault, "2026-03-02.md", "Saw a heron.\n\nSaw a kingfisher.\n")
    memory.confirm("2026-03-02.md", line=3)
    assert {f"{hit.updated:%F}" for hit in memory.search("saw").hits} == {"2026-03-02"}


def test_a_date_that_could_be_either_of_two_is_named_and_blocks_no_write(vault, memory):
    copied(vault, "a.md", "---\ndate: 03/04/2026\n---\nSaw a heron.\n")
    assert memory.read("a.md").updated == FILE_TIME
    assert any("a.md:2" in one and "day first or month first" in one for one in memory.search("heron").notices)
    assert memory.write("b.md", "---\ndate: 03/04/2026\n---\nSaw a swan.\n").outcome == "created"


def test_an_implied_date_makes_no_note_expire(drive, alice):
    put(drive, "drive.yaml", "format: 1\nretention_days: {episode: 90}\n")
    copied(drive.path, "alice/2020-03-02.md", "---\nkind: episode\n---\nSaw a heron.\n")
    assert texts(alice.search("heron")) == ["Saw a heron."]


def test_an_imported_daily_note_brings_its_day_and_not_its_comments(tmp_path, alice):
    import_file(alice, put(tmp_path, "2026-03-02.md", "- Saw a heron. %% or a crane %%\n<!-- - Saw a swan. -->\n"))
    assert [(note.body, f"{note.updated:%F}") for note in alice.list()] == [("Saw a heron.", "2026-03-02")]


# Aliases


@pytest.fixture
def people(vault):
    put(vault, "people/Wilhelmina Hart.md", "---\naliases: [Billie, Mina H]\n---\nMy niece.\n\nBirthday: 4 May.\n")
    put(vault, "people/Tom Reed.md", "A neighbour.\n\nHis birthday is on 9 June.\n")
    put(vault, "party.md", "Invite [[billie]] and [[Nobody]].\n")


def test_an_alias_names_its_note_in_search(people, memory):
    assert texts(memory.search("when is Billie's birthday?"))[0] == "Birthday: 4 May."
    about = memory.search("who is Billie?")
    assert about.hits[0].text == "My niece."
    assert not any("aliases" in text for text in texts(about))
    assert paths(memory.search("Billie"))[0] == paths(memory.search("mina h"))[0] == "people/Wilhelmina Hart.md"
    assert "also called Billie" in memory.context("when is Billie's birthday?").text
    assert memory.read("people/Wilhelmina Hart.md").fields == {"aliases": ["Billie", "Mina H"]}


def test_an_alias_names_its_note_in_links_unless_a_file_has_the_name(people, vault, memory):
    links = memory.links("party.md")
    assert (links.links, links.missing) == (["people/Wilhelmina Hart.md"], ["Nobody"])
    assert memory.links("people/Wilhelmina Hart.md").backlinks == ["party.md"]
    put(vault, "Billie.md", "The cat.\n")
    assert memory.links("party.md").links == ["Billie.md"]
    assert memory.links("people/Wilhelmina Hart.md").backlinks == []


@pytest.mark.parametrize(
    "header",
    ["alias: Billie", "aliases: Mina, Billie", "Aliases:\n- Billie", "name: Billie\ndescription: x\ntype: user"],
)
def test_each_way_to_write_an_alias(vault, memory, header):
    put(vault, "hart.md", f"---\n{header}\n---\n")
    put(vault, "party.md", "Invite [[Billie]].\n")
    assert memory.links("party.md").links == ["hart.md"]
    assert paths(memory.search("Billie"))[0] == "hart.md"


def test_a_withheld_notes_alias_leads_nowhere(drive, alice):
    put(drive, "alice/hart.md", "---\nowner: bob\naliases: [Billie]\n---\nMy niece.\n")
    put(drive, "alice/party.md", "Invite [[Billie]].\n")
    assert alice.links("alice/party.md").missing == ["Billie"]


@needs_data
@pytest.mark.parametrize("name", ["obsidian", "vitepress"])
def test_every_note_of_a_real_vault_is_found_by_its_own_title_or_alias(tmp_path, name):
    folder = shutil.copytree(DATA / "vaults" / name, tmp_path / name)
    put(folder, ".notebook/notebook.yaml", "format: 1\nid: abc\nowner: me\nrole: guest\nsearch: {contextual: false}\n")
    memory = Drive(folder).memory()
    named = [(one, note.path) for note in memory.list() for one in {note.title, *(note.fields.get("aliases") or ())}]
    uses = Counter(one.casefold() for one, _ in named)
    distinct = [(one, path) for one, path in named if uses[one.casefold()] == 1 and "{{" not in one]
    assert len(distinct) > 70
    assert [path for one, path in distinct if path not in paths(memory.search(one, limit=5))] == []


# Tags


def test_the_filter_finds_inline_and_nested_tags(vault, memory):
    put(vault, "inline.md", "Sowed beans. #Garden\n\nWatered the beans.\n")
    put(vault, "nested.md", "---\ntags: [garden/veg]\n---\nPicked beans.\n")
    put(vault, "both.md", "Dried beans #garden/veg/pulses, #küche.\n")
    put(vault, "older.md", "---\ntag: garden\n---\nSoaked beans.\n")
    put(
        vault,
        "none.md",
        "Beans: #gardening, `#garden`, a#garden, [x](#garden), #1984 %% #garden %%\n\n```\n #garden\n```\n",
    )
    in_garden = {"inline.md", "nested.md", "both.md", "older.md"}
    for tags in ("garden", "#garden", ["GARDEN"], '["garden"]', "['garden']"):
        assert set(paths(memory.search("beans", tags=tags, limit=20))) == in_garden
        assert {note.path for note in memory.list(tags=tags)} == in_garden
    assert {note.path for note in memory.list(tags="garden/veg")} == {"nested.md", "both.md"}
    assert [note.path for note in memory.list(tags="#garden #ku\u0308che")] == ["both.md"]
    assert memory.list(tags="veg") == []
    assert "Watered the beans." in texts(memory.search("watered", tags="garden"))
    assert (memory.read("both.md").tags, memory.read("none.md").tags) == (
        ("garden/veg/pulses", "küche"),
        ("gardening",),
    )


def test_a_tag_in_a_stamped_statement_is_its_alone(memory):
    memory.append("log.md", "Bought beans #garden")
    memory.append("log.md", "Cooked beans #kitchen")
    assert texts(memory.search("beans", tags="garden")) == ["Bought beans #garden"]
    assert memory.read("log.md").tags == ("garden", "kitchen")


# Comments

COMMENTED = [
    ("Live <!-- dead --> text.", ["Live text."]),
    ("Live text. %%dead%%", ["Live text."]),
    ("<!-- dead -->\nLive.", ["Live."]),
    ("%%\n# dead\n\n- dead\n\n```\n%%\n\nLive.", ["Live."]),
    ("- One\n<!-- - dead\n- dead -->\n- Two", ["One", "Two"]),
    ("- One\n- %% dead %%\n- Two", ["One", "Two"]),
    ("- One %% dead\n- dead %%\n- Two", ["One", "Two"]),
    ("One <!-- dead\n\n## dead\n\n-->\n\nTwo", ["One", "Two"]),
    ("<!-- dead\n\ndead --> One", ["One"]),
    ("%% dead %% One %% dead %%", ["One"]),
    ("One\n%%\ndead\n\ndead\n%%\n\nTwo", ["One", "Two"]),
    ("| a |\n|---|\n| 1 | <!-- dead -->", ["| a |\n|---|\n| 1 |"]),
    ("> One %% dead %%", ["> One"]),
    ("One\n\n^anchor", ["One"]),
    # These only look like comments.
    ("Use `<!-- x -->` and `%% y %%`.", ["Use `<!-- x -->` and `%% y %%`."]),
    ("```html\n<!-- x -->\n```", ["```html\n<!-- x -->\n```"]),
    ("- Run:\n  ```\n  %% x %%\n  ```", ["Run:\n```\n%% x %%\n```"]),
    ("    <!-- x -->", ["<!-- x -->"]),
    ("<!-- never closed\n\nOne", ["<!-- never closed", "One"]),
    ("It opens with <!--\n\nOne <!-- dead -->", ["It opens with <!--", "One"]),
    ("Up 5%% now\n\nOne %% dead %%", ["Up 5%% now", "One"]),
    ("Up 5%% now\n\nOne\n\n%%\ndead\n%%", ["Up 5%% now", "One"]),
    ("%%time\nrun()\n\n%%sql\nselect", ["%%time\nrun()", "%%sql\nselect"]),
]


def test_comments_are_left_out_and_nothing_else_is(vault, memory):
    for number, (body, _) in enumerate(COMMENTED):
        put(vault, f"{number}.md", body + "\n")
    shown = [[hit.text for hit in memory.context(under=f"{number}.md").hits] for number in range(len(COMMENTED))]
    assert shown == [wanted for _, wanted in COMMENTED]
    assert not any("dead" in text for text in texts(memory.search("dead")))
    assert memory.read("0.md").body == COMMENTED[0][0]


def test_a_commented_out_heading_labels_nothing(vault, memory):
    put(vault, "a.md", "<!--\n# Draft\n-->\n# Bob <!-- omit from toc -->\n\n%%\n## Carol\n%%\nAllergic to peanuts.\n")
    hit = memory.search("peanuts").hits[0]
    assert (hit.title, hit.headings, hit.line) == ("Bob", ("Bob",), 9)


def test_a_callers_text_stays_text(vault, memory):
    said = ["Mark it with <!-- prettier-ignore --> above.", "Match with LIKE '%%tea%%' in the query."]
    assert memory.remember(said[0]).body == said[0]
    put(vault, "log.md", "<!-- never closed\n")
    memory.append("log.md", said[1])
    memory.append("log.md", "Data flows a --> b.")
    ingest(memory, [{"role": "user", "content": "Why is <!-- shown? %%\n\n%% Odd -->"}], source="chat/1")
    assert {*said, "Data flows a --> b."} <= set(all_shown(memory))
    assert "User: Why is <!-- shown? %%" in texts(memory.search("why is shown"))


def test_a_statement_that_a_person_comments_out_leaves_search_and_is_still_forgotten(vault, memory):
    memory.append("a.md", "Owns a kayak.", source="chat/1")
    memory.append("a.md", "Owns a zorblax.", source="chat/2")
    *kept, last = (vault / "a.md").read_text().splitlines()
    put(vault, "a.md", "\n".join([*kept, f"<!-- {last} -->", ""]))
    put(vault, "b.md", f"Mine.\n\n%%\n{last}\n%%\n")
    assert sorted(all_shown(memory)) == ["Mine.", "Owns a kayak."]
    report = memory.forget(source="chat/2")
    assert "zorblax" not in (vault / "a.md").read_text()
    assert "the comment at b.md:3 has the text or its source; edit it" in report.out_of_reach


@pytest.mark.parametrize("rest", ["%% mine %%\n", "---\naliases: [Mine]\n---\n"])
@pytest.mark.parametrize("verb", ["delete", "forget"])
def test_taking_the_last_statement_leaves_a_persons_comment_and_aliases(vault, memory, rest, verb):
    put(vault, "a.md", rest + "Owns a kayak.\n")
    getattr(memory, verb)("a.md", line=rest.count("\n") + 1)
    assert (vault / "a.md").read_text() == rest


def test_a_pass_merges_no_text_that_a_topic_would_hide(drive, alice, clock):
    said = [f"Drinks her coffee <!-- {word} --> daily." for word in ("black", "strong", "hot")]
    for text in said:
        alice.remember(text, source="chat/1")
    clock.advance(days=60)
    alice.consolidate()
    assert set(said) <= set(texts(alice.search("coffee", limit=10)))


def test_many_markers_take_no_longer_than_one_pass(vault, memory):
    for number, line in enumerate(["<!-- a\n\n", "b %% `\n\n", "<!-- ` ", "- c <!--\n"]):
        put(vault, f"{number}.md", line * 20_000 + "\n\nEnd.\n")
    assert all(note.body.endswith("End.") and note.tags == () and note.title for note in memory.list())
