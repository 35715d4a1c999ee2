import os

import pytest

from notebook_memory import Drive
from notebook_memory.agents.anthropic import MemoryTool
from tests.support import files, put, stale, traces

LONG_AGO = 1_600_000_000
# Each link before and after "Old/Tea pot.md" moves to "New/Café (big).md", in a note of the folder "Notes".
LINKS = [
    ("[[Tea pot]] ![[tea pot#Lid|a lid]]", "[[Café (big)]] ![[Café (big)#Lid|a lid]]"),
    ("[[Old/Tea pot.md#^b1]] [[../Old/Tea pot]]", "[[New/Café (big).md#^b1]] [[../New/Café (big)]]"),
    ("| a |\n|---|\n| [[Tea pot\\|pot]] |", "| a |\n|---|\n| [[Café (big)\\|pot]] |"),
    ('[a](<../Old/Tea pot.md#lid> "Pot")', '[a](<../New/Café (big).md#lid> "Pot")'),
    ("[a](../Old/Tea%20pot) [b](/Old/Tea%20pot.html)", "[a](../New/Café%20%28big%29) [b](/New/Café%20%28big%29.html)"),
    ("[a](Tea%20pot.md) [b](Old/Tea%20pot.md)", "[a](Café%20%28big%29.md) [b](New/Café%20%28big%29.md)"),
    ("[ref]: <../Old/Tea pot.md> 'Pot'", "[ref]: <../New/Café (big).md> 'Pot'"),
    ("%% [[Tea pot]] %%\n<!--\n[[Tea pot]]\n-->", "%% [[Café (big)]] %%\n<!--\n[[Café (big)]]\n-->"),
    ("- a\n\n\t- [[Tea pot]]", "- a\n\n\t- [[Café (big)]]"),
    ("`[[Tea pot]]` ``a ` [[Tea pot]]`` [a](https://example.com/Old/Tea%20pot.md)", None),
    ("    [[Tea pot]]", None),
    ("- a\n  ```\n\n  [[Tea pot]]\n  ```", None),
    ("> ~~~\n> [[Tea pot]]\n> ~~~", None),
]


@pytest.fixture
def vault(tmp_path):
    (tmp_path / "vault").mkdir()
    return tmp_path / "vault"


def test_every_kind_of_link_follows_and_keeps_its_style(vault):
    put(vault, "Old/Tea pot.md", "Brown.")
    put(vault, "Notes/all.md", "\n\n".join(old for old, _ in LINKS))
    memory = Drive(vault).memory()
    note = memory.move("Old/Tea pot.md", "New/Café (big).md")
    assert (vault / "Notes/all.md").read_text() == "\n\n".join(new or old for old, new in LINKS)
    assert note.notices == ["links were updated in 1 note: Notes/all.md"]
    assert memory.links(note.path).backlinks == ["Notes/all.md"]


def test_links_in_properties_stay_yaml_and_a_source_stays(vault):
    put(vault, "Bob.md", "A friend.")
    put(vault, "a.md", '---\nwith: [\'[[Bob]]\', "[[Bob|B]]"]\nauthor: "[[Bob]]"\nsource: "[[Bob]]"\n---\nTea.\n')
    memory = Drive(vault).memory()
    assert "could not be updated in a.md" in memory.move("Bob.md", "Bob O'Neil.md").notices[0]
    note = memory.read("a.md")
    assert note.fields == {"with": ["[[Bob O'Neil]]", "[[Bob O'Neil|B]]"]}
    assert (note.author, note.source) == ("[[Bob O'Neil]]", "[[Bob]]")


def test_a_toml_header_keeps_its_tables_and_stays_toml(vault):
    put(vault, "menu.md", "Soup.")
    note = '+++\na="[[{0}]]"  # [[{0}]]\nb = \'[[menu]] [m]({1}.md)\'\n[[menu]]\nname = "x"\n+++\n[[{0}]]\n'
    file = put(vault, "a.md", note.format("menu", "menu"))
    assert "could not be updated in a.md" in Drive(vault).memory().move("menu.md", "Al's.md").notices[0]
    assert file.read_text() == note.format("Al's", "Al%27s")


def test_a_link_to_an_alias_goes_on_meaning_its_note(vault):
    put(vault, "Will.md", "---\naliases: [Billie, Will]\n---\nA friend.")
    put(vault, "cat.md", "A cat.")
    links = put(vault, "links.md", "[[Billie]] [[Will]]")
    memory = Drive(vault).memory()
    memory.move("Will.md", "William.md")
    assert links.read_text() == "[[Billie]] [[William]]"
    memory.move("cat.md", "Billie.md")
    assert links.read_text() == "[[William]] [[William]]"


def test_no_date_changes_unsaid_when_a_daily_note_gets_a_name(vault):
    put(vault, "2026-03-02.md", "Left for Rome.")
    note = '---\ncreated: "[[2026-03-02]]"\nproject: "[[{0}]]"\n---\nSee [[{0}]].\n'
    file = put(vault, "a.md", note.format("2026-03-02"))
    left, _, dated = Drive(vault).memory().move("2026-03-02.md", "Trip.md").notices
    assert file.read_text() == note.format("Trip")
    assert "could not be updated in a.md" in left
    assert "its old path dated it 2026-03-02" in dated


def test_a_name_stays_unless_it_would_lead_elsewhere(vault):
    for path in ("a/Plan.md", "far/away/Idea.md", "Node.js.md"):
        put(vault, path, path)
    links = put(vault, "b/links.md", "[[Plan]] [[Idea]] [[Node.js]]")
    memory = Drive(vault).memory()
    assert memory.move("a/Plan.md", "c/Plan.md").notices == []
    memory.move("c/Plan.md", "c/Idea.md")
    memory.move("Node.js.md", "Deno.md")
    assert links.read_text() == "[[c/Idea]] [[far/away/Idea]] [[Deno]]"
    assert "could not be updated in b/links.md" in memory.move("Deno.md", "C#.md").notices[0]


def test_a_notes_own_links_follow_and_undo_takes_all_back(vault):
    put(vault, "a/b.md", "Bee.")
    put(vault, "a/pic.png", "")
    own = put(vault, "a/n.md", '[b](b.md) ![](pic.png) <img src="./pic.png"> ![[pic.png]] [[b]] [me](./n.md#top)')
    linking = put(vault, "l.md", "Café\r\n[[n]]\nend\r\n".encode("utf-16"))
    for file in (own, linking):
        os.utime(file, (LONG_AGO, LONG_AGO))
    before = files(vault)
    memory = Drive(vault).memory()
    note = memory.move("a/n.md", "c/m.md")
    assert note.body == '[b](../a/b.md) ![](../a/pic.png) <img src="../a/pic.png"> ![[pic.png]] [[b]] [me](./m.md#top)'
    assert linking.read_bytes() == "Café\r\n[[m]]\nend\r\n".encode("utf-16")
    # The linking note keeps its size, so its time moves just enough for a backup to notice.
    assert (note.updated.timestamp(), memory.read("l.md").updated.timestamp()) == (LONG_AGO, LONG_AGO + 2)
    assert [origin.path for origin in memory.why("c/m.md")[0].origins] == ["a/n.md"]
    assert memory.why("l.md")[0].origins == ()

    memory.undo(memory.history("c/m.md")[0].commit)
    assert files(vault) == before
    assert (own.stat().st_mtime, linking.stat().st_mtime) == (LONG_AGO, LONG_AGO + 4)


def test_a_link_does_not_climb_out_of_the_vault_when_its_note_moves_up(vault):
    put(vault, "top.md", "Top.")
    put(vault, "a/b/n.md", "[top](../../top)")
    assert Drive(vault).memory().move("a/b/n.md", "a/n.md").body == "[top](../top)"


def test_links_from_and_to_notes_that_search_leaves_out_follow(vault):
    put(vault, ".obsidian/templates.json", '{"folder": "Templates"}')
    template = put(vault, "Templates/Book.md", "[[Books]]")
    put(vault, "Books.md", "[[Book]]")
    memory = Drive(vault).memory()
    assert memory.move("Books.md", "Shelf.md").notices == ["links were updated in 1 note: Templates/Book.md"]
    assert template.read_text() == "[[Shelf]]"
    memory.move("Templates/Book.md", "Templates/Novel.md")
    assert memory.read("Shelf.md").body == "[[Novel]]"


def test_forget_follows_statements_whose_links_changed(drive, alice):
    alice.write("alice/pot.md", "Brown.", source="chat/0")
    alice.write("alice/n.md", "- Keeps zorblax in [the pot](pot.md).", source="chat/1", confirmed=True)
    alice.append("alice/n.md", "Washes [[pot]].", source="chat/2")
    alice.move("alice/pot.md", "alice/jar.md")
    alice.move("alice/n.md", "alice/sub/n.md")
    assert [(one.source, one.confirmed) for one in alice.why("alice/sub/n.md")] == [("chat/1", True), ("chat/2", False)]
    alice.forget(source="chat/1")
    assert traces("zorblax", drive) == []
    assert [one.text for one in alice.why("alice/sub/n.md")] == ["Washes [[jar]]."]


def test_successors_review_and_keys_follow(drive, alice, clock):
    alice.write("alice/Rome.md", "A city.")
    old = alice.remember("Works in Paris.", source="chat/1")
    put(drive, "alice/work.md", "- Has a desk.\n- Works in [[Rome]].\n")
    alice.supersede(old.path, by="alice/work.md:2")
    holder = alice.remember("Lives in [[Rome]].", key="city", confirmed=True)
    alice.remember("Lives in Oslo.", key="city")
    sure = alice.remember("Was born in [[Rome]].", confirmed=True)
    alice.remember("Was born in Bern.", replaces=sure.path)
    clock.advance(days=1)
    alice.move("alice/Rome.md", "alice/Roma.md")

    assert [one.text for one in alice.why(old.path)[0].replaced_by] == ["Works in [[Roma]]."]
    assert alice.why(holder.path)[0].replaces == ()
    items = alice.review()
    assert len(items) == 2
    for item in items:
        alice.accept(item.id)
    assert alice.get("city").body == "Lives in Oslo."
    assert alice.read(sure.path).outdated == "replaced"


def test_other_notebooks_get_no_private_name_and_withheld_notes_are_not_named(drive, alice):
    put(drive, "shared/plan.md", "The plan.")
    put(drive, "alice/mine.md", "[[shared/plan]] and [[plan]]")
    put(drive, "shared/team.md", "[[mine]]")
    put(drive, "bob/his.md", "[[shared/plan]]")
    hidden = stale(drive, "alice/hidden.md", "[[plan]]", more="owner: bob\n")
    assert alice.move("shared/plan.md", "shared/aim.md").notices == ["links were updated in 1 note: alice/mine.md"]
    assert alice.read("alice/mine.md").body == "[[shared/aim]] and [[shared/aim]]"
    assert "[[plan]]" in hidden.read_text()

    assert "could not be updated in shared/team.md" in alice.move("alice/mine.md", "alice/private.md").notices[0]
    assert alice.read("shared/team.md").body == "[[mine]]"

    put(drive, "alice/index.md", "[p](private.md)")
    alice.move("alice/private.md", "shared/public.md")
    assert alice.read("alice/index.md").body == "[p](../shared/public.md)"


def test_the_memory_tool_renames_a_folder_with_its_links(drive, alice):
    put(drive, "alice/trip/a.md", "[b](b.md) [top](../MEMORY.md)")
    put(drive, "alice/trip/b.md", "[a](./a.md)")
    put(drive, "alice/MEMORY.md", "- [A](trip/a.md)\n- [B](trip/b.md)\n")
    command = {"command": "rename", "old_path": "/memories/trip", "new_path": "/memories/past/rome"}
    assert "links were updated in 2 notes" in MemoryTool(alice).call(command)
    assert files(drive.path / "alice") == {
        "MEMORY.md": b"- [A](past/rome/a.md)\n- [B](past/rome/b.md)\n",
        "past/rome/a.md": b"[b](b.md) [top](../../MEMORY.md)",
        "past/rome/b.md": b"[a](./a.md)",
    }
    assert [one.path for one in alice.history("alice/past/rome/b.md")] == ["alice/past/rome/b.md", "alice/trip/b.md"]
