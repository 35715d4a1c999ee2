import shutil

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from notebook_memory import Drive
from notebook_memory.agents import Tokens
from tests.support import needs, put, serving, traces

pytestmark = needs("chromium")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@pytest.fixture
def sample(sample):
    put(sample, "drive.yaml", (sample.path / "drive.yaml").read_text().replace("{at:", "{nightly: false, at:"))
    return Drive(sample.path)


@pytest.fixture
def page(sample):
    with serving("serve", "--drive", sample.path, "--owner", "alice") as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(base_url=url.split("/login")[0])
        page.goto(url)
        yield page
        browser.close()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def test_overview_and_search_by_keyboard_on_a_phone_in_the_dark(page):
    expect(page.locator("svg rect.inferred").first).to_be_attached()
    assert "bob/" not in page.content()
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
    page.keyboard.press("/")
    expect(page.get_by_label("Question")).to_be_focused()
    page.keyboard.type("running")
    expect(page.locator("mark").first).to_have_text("running")
    page.get_by_label("State").select_option("confirmed")
    expect(page.locator("#hits .inferred")).to_have_count(0)
    for route in (
        "/",
        "/search?q=deploy",
        "/note?path=shared/deploying.md",
        "/edit?path=alice/editor.md",
        "/review",
        "/changes",
    ):
        page.goto(route)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_edit_conflict_confirm_pin_restore_delete_and_forget(page, sample):
    alice, path = sample.memory("alice"), "alice/laptop.md"
    page.goto(f"/note?path={path}")
    press(page, "Confirm")
    press(page, "Pin")
    page.get_by_role("link", name="Edit", exact=True).click()
    assert (alice.read(path).confirmed, alice.read(path).pinned) == (True, True)
    page.get_by_label("The note").fill(page.get_by_label("The note").input_value().replace("Ubuntu", "Zorblax"))
    alice.append(path, "Meanwhile.")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("changed while you were editing")
    assert "Zorblax" not in alice.read(path).body
    press(page, "Save")
    expect(page.locator(".added", has_text="Zorblax")).to_be_visible()
    press(page, "Restore")
    expect(page.locator(".body")).to_contain_text("Meanwhile")
    press(page, "Delete")
    press(page, "Restore")
    page.get_by_role("link", name="Forget…").click()
    expect(page.locator("main")).to_contain_text(path)
    assert traces("zorblax", sample)
    press(page, "Forget for good")
    expect(page.locator("h1")).to_have_text("Forgotten")
    assert traces("zorblax", sample) == []


def test_review_provenance_links_and_undo(page, sample):
    alice = sample.memory("alice")
    for city, button, result in (("Oslo", "Keep this", "Lisbon"), ("Graz", "Accept", "Graz")):
        alice.remember(f"Lives in {city}.", key="home-city")
        page.goto("/review")
        expect(page.locator(".sides .card")).to_have_count(2)
        press(page, button)
        expect(page.locator("main")).to_contain_text("Nothing waits")
        assert result in alice.get("home-city").body
    page.goto("/note?path=shared/deploying.md")
    expect(page.get_by_role("link", name="alice/projects/harbour.md").first).to_be_visible()
    sample.consolidate()
    page.goto("/note?path=alice/coffee-black.md")
    expect(page.locator(".tree")).to_contain_text("merged from alice/coffee-morning.md@")
    page.goto("/changes")
    page.locator("details", has_text="alice").evaluate("details => details.open = true")
    page.locator("details", has_text="alice").get_by_role("button").click()
    expect(page.get_by_role("status").first).to_contain_text("restored")
    assert [(sample.path / name).exists() for name in ("alice/coffee-black.md", "bob/cat-age.md")] == [True, False]


def test_a_hostile_note_runs_and_loads_nothing(page, sample):
    script, requests = "<script>window.ran=1</script><img src=/pixel onerror=window.ran=1>", []
    body = f"kayak {script}\n\n![x](/pixel) [y](javascript:window.ran=1) [z](/logout) </textarea>{script}"
    put(sample, 'alice/<b>"x.md', f"---\ntitle: '{script}'\nsource: '{script}'\npinned: true\n---\n{body}")
    page.on("request", lambda request: requests.append(request.url))
    for route in (
        "/",
        "/search?q=kayak",
        '/note?path=alice/<b>"x.md',
        '/edit?path=alice/<b>"x.md',
        f"/note?path={script}",
    ):
        page.goto(route)
        assert (page.evaluate("window.ran"), page.locator("main img, main script, .body a").count()) == (None, 0)
    assert not [url for url in requests if url.endswith("/pixel")]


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
