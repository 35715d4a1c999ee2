"""Reading on the page: browsing, search and one note. Then who may sign in, and what a note cannot do."""

# ruff: noqa: F811
import shutil

import httpx2
from playwright.sync_api import expect

from notebook_memory import Drive
from notebook_memory.agents import Tokens
from tests.browser import PHONE, chromium, has_no_terminal_advice, page, press, sign_in, site, statement  # noqa: F401
from tests.support import DATA, needs, needs_data, put, serving, stale

pytestmark = needs("chromium")
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="30" height="20"><script>window.ran=1</script></svg>'


def choice(page, label):
    return page.locator(".choices a", has=page.get_by_text(label, exact=True))


def test_browsing_counts_narrows_and_pages_with_no_search_words(page, drive, alice):
    for number in range(30):
        stale(drive, f"alice/trips/{number:02}.md", f"Trip {number}.", "chat/1#2", f"2020-01-{number + 1:02}")
    stale(drive, "alice/web.md", "Uses Vite. #tools/build", "chat/2", "2026-12-19", "project: web\n")
    put(drive, "alice/bobs.md", "---\nowner: bob\nsource: chat/9\ntags: [private]\n---\nHidden.\n")
    alice.remember("May like tea.", source="chat/2")
    page.goto("/notes")
    counts = {
        "trips": 30,
        "Confirmed": 31,
        "Unconfirmed": 1,
        "web": 1,
        "#tools": 1,
        "chat/1": 30,
        "chat/2": 2,
        "2020": 30,
    }
    assert {label: int(choice(page, label).locator("small").inner_text()) for label in counts} == counts
    assert "private" not in page.content() and "chat/9" not in page.content()
    choice(page, "trips").click()
    expect(page.locator(".pager")).to_contain_text("1–25 of 30 notes")
    press(page, "Next")
    expect(page.locator(".card h3")).to_have_text(["04", "03", "02", "01", "00"])
    for query, found in {
        "state=unconfirmed": "May like tea.",
        "project=web": "Vite",
        "until=2020-01-01": "Trip 0.",
    }.items():
        for route in ("/notes", "/search"):
            page.goto(f"{route}?{query}")
            expect(page.locator("article.card")).to_contain_text([found])
            expect(page.locator("article.card")).to_have_count(1)


def test_a_search_says_that_it_has_more_and_a_hit_opens_at_its_line(page, drive):
    lines = [f"- Owns the {'kayak' if number % 25 == 0 else 'stamp'} number {number}." for number in range(600)]
    put(drive, "alice/things.md", "\n".join([*lines, "- Keeps **bees** in [[Lisbon|the city]]."]))
    page.goto("/")
    page.keyboard.press("/")
    expect(page.get_by_label("Question")).to_be_focused()
    page.keyboard.type("kayak")
    expect(page.locator(".pager")).to_contain_text("1–20 results, and there are more")
    press(page, "Next")
    expect(page.locator("article.card mark")).to_have_text(["kayak"] * 4)
    page.goto("/search?q=bees")
    expect(page.locator("article.card > p").first).to_have_text("Keeps bees in the city.")
    press(page.locator("article.card"), "things")
    expect(page.locator("#here .prose")).to_have_text("Keeps bees in the city.")
    expect(page.locator("#here")).to_be_in_viewport()


def test_a_vault_note_has_its_links_pictures_and_properties_and_fits_a_phone(page, drive):
    wide = "| " + " | ".join(["a long heading"] * 6) + " |\n" + "|---" * 6 + "|\n\n```\n" + "word " * 60 + "\n```\n"
    links = (
        "See [[Billie|her]], [the plan](../plan.md#next-steps) and [[Nowhere]].\n\n![[map.svg]] ![x](../art/map.svg)"
    )
    put(drive, "alice/trips/Japan.md", f"# Japan\n\n{links}\n\n{wide}")
    put(drive, "alice/art/map.svg", PICTURE)
    put(drive, "alice/plan.md", "Intro.\n\n## Next steps\n\nBook.\n")
    put(drive, "alice/Wilhelmina.md", '---\naliases: [Billie]\nrating: 4\ntrip: "[[Japan]]"\n---\n')
    page.set_viewport_size(PHONE)
    page.goto("/note?path=alice/trips/Japan.md")
    assert page.locator(".prose img").evaluate_all("all => all.map(one => one.naturalWidth)") == [30, 30]
    assert page.locator(".statement .badge").all_inner_texts() == ["own note"] * 4
    assert "unknown" not in page.locator("main").inner_text() and page.locator("a.missing").inner_text() == "Nowhere"
    scrolls = "all => all.map(one => one.scrollWidth > one.clientWidth)"
    assert page.locator("table, pre code").evaluate_all(scrolls) == [True, True]
    press(page, "the plan")
    expect(page.locator("#here")).to_have_text("Next steps")
    page.go_back()
    press(page, "her")
    expect(page.locator(".properties dd")).to_have_text(["Billie", "4", "Japan"])
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
    for (
        route
    ) in "/ /search?q=plan /note?path=alice/trips/Japan.md /edit?path=alice/plan.md /new /export /notes".split():
        page.goto(route)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], route
    expect(page.locator("#list")).to_contain_text("See her, the plan and Nowhere.")
    expect(page.locator("#list")).to_contain_text("aliases: Billie · rating: 4 · trip: Japan")


def test_a_picture_is_served_only_by_way_of_a_note_and_from_its_own_notebook(page, drive):
    for path in ("alice/named.svg", "alice/other.svg", "bob/his.svg", "alice/.hidden/a.svg", "alice/ignored/b.svg"):
        put(drive, path, PICTURE)
    put(drive, "alice/.notebookignore", "ignored/\n")
    (drive.path / "alice/link.svg").symlink_to(drive.path / "bob/his.svg")
    named = ["named.svg", "../bob/his.svg", "his.svg", "link.svg", ".hidden/a.svg", "b.svg", "../drive.yaml"]
    put(drive, "alice/a.md", " ".join(f"![]({name})" for name in named))
    served = [name for name in [*named, "other.svg"] if page.request.get(f"/image?path=alice/a.md&name={name}").ok]
    assert served == ["named.svg"]
    page.goto("/image?path=alice/a.md&name=named.svg")
    assert page.evaluate("window.ran") is None


def test_what_has_expired_or_was_replaced_says_so(page, alice):
    old = alice.remember("Tests run on Jest.", source="chat/1")
    alice.remember("Tests run on Vitest.", source="chat/2", replaces=old.path)
    gone = alice.remember("Is in Berlin.", expires="2026-01-01")
    page.goto("/notes")
    assert sorted(page.locator(".badge.mark").all_inner_texts()) == ["expired", "replaced"]
    page.goto(f"/note?path={gone.path}")
    expect(page.locator(".notice")).to_contain_text("This expired on 2026-01-01")
    page.goto(f"/note?path={old.path}")
    expect(page.locator(".notice")).to_contain_text("This no longer holds")
    assert "`@" not in page.locator("main").inner_text()
    press(statement(page, "Jest"), "Tests run on Vitest.")
    expect(page.locator("#here .trail")).to_contain_text("Replaces Tests run on Jest.")


def test_the_overview_shows_what_an_agent_has_just_added_as_new_and_unconfirmed(page, drive, alice):
    stale(drive, "alice/old.md", "Owns a kayak.")
    stale(drive, "alice/newer.md", "Owns a bike.", day="2026-01-01")
    alice.append("alice/old.md", "May sell it.", source="chat/7")
    page.goto("/")
    first = page.locator("article.card").first
    assert " ".join(first.inner_text().split()) == "old May sell it. unconfirmed 2026-12-20 from chat/7 +1 more"


@needs_data
def test_no_note_of_a_real_vault_is_blank(tmp_path):
    from starlette.testclient import TestClient

    from notebook_memory.agents.monitoring import Monitor
    from notebook_memory.web.app import web_app

    vault = Drive(shutil.copytree(DATA / "vaults/obsidian", tmp_path / "vault"))
    client = TestClient(web_app(vault, Monitor(None), {"s": vault.memory()}), base_url="http://localhost")
    client.get("/login?token=s")
    for note in [one for one in vault.memory().list() if one.fields and not one.body][:15]:
        assert all(f"<dt>{name}</dt>" in client.get("/note", params={"path": note.path}).text for name in note.fields)


def test_a_reader_sees_no_button_that_would_fail(page, drive, alice):
    for confirmed, city in ((True, "Oslo"), (False, "Graz")):
        note = alice.remember(f"Meets in {city}.", key="place", confirmed=confirmed, notebook="shared")
    alice.delete(alice.remember("Meets on Monday.", notebook="shared").path)
    sign_in(page, Tokens(drive).create("carol").secret)
    for route in (f"/note?path={note.path}", f"/history?path={note.path}", "/review", "/changes"):
        page.goto(route)
        expect(page.locator("main")).to_contain_text("Meets")
        assert page.locator("main button, main a[href^='/edit'], main a[href^='/forget']").count() == 0, route


def test_sign_in_says_why_and_goes_on_to_the_page_that_was_wanted(page, drive, alice):
    alice.write("alice/a.md", "Owns a kayak.")
    tokens = Tokens(drive)
    tokens.revoke(tokens.list()[0].id)
    page.goto("/note?path=alice/a.md")
    expect(page.get_by_role("alert")).to_contain_text("expired or was revoked")
    assert has_no_terminal_advice(page)
    secret = tokens.create("alice").secret
    page.get_by_label("Token").fill(secret)
    press(page, "Sign in")
    expect(statement(page, "kayak")).to_be_visible()
    for elsewhere in ("//example.org", "/\\example.org", "https://example.org"):
        answer = page.request.post("/login", form={"token": secret, "next": elsewhere}, max_redirects=0)
        assert answer.headers["location"] == "/"


def test_a_hostile_note_runs_and_loads_nothing(page, drive, alice):
    script, requests = "<script>window.ran=1</script><img src=/pixel onerror=window.ran=1>", []
    links = f"![x](/pixel) ![x](http://127.0.0.1:1/pixel.png) [y](javascript:window.ran=1) [z](/logout) [[a|{script}]]"
    path = 'alice/<b>"x.md'
    header = f"title: '{script}'\nsource: '{script}'\nmine: '{script}'\npinned: true"
    put(
        drive,
        path,
        f"---\n{header}\n---\nkayak {script}\n\n{links} </textarea>{script}\n\n## {script}\n\n<!--{script}-->",
    )
    alice.append(path, script)
    page.on("request", lambda request: requests.append(request.url))
    of_note = [f"/{route}?path={path}" for route in ("note", "edit", "history", "forget")]
    for route in ("/", "/notes", "/search?q=kayak", *of_note, f"/note?path={script}", f"/notes?tags={script}"):
        page.goto(route)
        assert (page.evaluate("window.ran"), page.locator("main img, main script, .prose a[href^='/']").count()) == (
            None,
            0,
        )
    assert not [url for url in requests if "pixel" in url.partition("?")[0]]


def test_token_host_origin_and_csrf(sample):
    tokens = Tokens(sample)
    with serving("serve", "--drive", sample.path) as url, httpx2.Client(base_url=url.removesuffix("/login")) as client:
        assert [client.get(route).status_code for route in ("/", "/login?token=wrong", "/metrics", "/health")] == [
            401,
            401,
            401,
            200,
        ]
        client.post("/login", data={"token": tokens.create("bob").secret})
        assert (
            client.get("/note?path=alice/editor.md").status_code,
            client.get("/", headers={"host": "elsewhere.example"}).status_code,
        ) == (404, 421)
        form = {
            "path": "bob/diet.md",
            "csrf": client.get("/note?path=bob/diet.md").text.split('name="csrf" value="')[1][:64],
        }
        assert client.post("/delete", data=form | {"csrf": "x"}).status_code == 403
        assert client.post("/delete", data=form, headers={"origin": "http://127.0.0.1:1"}).status_code == 403
        assert client.post("/delete", data=form).status_code == 303
        client.post("/login", data={"token": tokens.create("bob", read_only=True).secret})
        form = {
            "path": "bob/about.md",
            "csrf": client.get("/edit?path=bob/about.md").text.split('name="csrf" value="')[1][:64],
        }
        assert "can only read" in client.post("/delete", data=form).text
