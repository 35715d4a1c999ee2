"""The page in a real browser, served on loopback by a thread of the test's own process."""

import re
import shutil
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from notebook_memory.agents import Tokens
from notebook_memory.agents.monitoring import Monitor
from notebook_memory.web.app import web_app
from tests.support import eventually, put

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
PHONE = {"width": 340, "height": 700}
expect.set_options(timeout=20_000)


class Site:
    def __init__(self, drive):
        self.drive, self.port = drive, 0
        self.start()

    def start(self, own=None):
        listener = socket.create_server(("127.0.0.1", self.port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        app = web_app(self.drive, Monitor(None), own or {})
        self._server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()
        eventually(lambda: self._server.started)

    def stop(self):
        self._server.should_exit = self._server.force_exit = True
        self._thread.join()


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def site(drive):
    put(drive, "drive.yaml", (drive.path / "drive.yaml").read_text() + "consolidation: {nightly: false}\n")
    site = Site(drive)
    yield site
    site.stop()


@pytest.fixture
def page(chromium, site):
    """Signed in as Alice, who has only a token. An error in the page's script fails the test."""
    context = chromium.new_context(base_url=f"http://127.0.0.1:{site.port}")
    page = context.new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    sign_in(page, Tokens(site.drive).create("alice").secret)
    yield page
    context.close()
    assert errors == []


def sign_in(page, secret):
    assert page.request.post("/login", form={"token": secret}, max_redirects=0).status == 303


def press(within, name):
    """Press a button, or follow a link, by keyboard, and wait for the page that it leads to."""
    control = within.get_by_role("button", name=name, exact=True).or_(within.get_by_role("link", name=name, exact=True))
    with control.page.expect_navigation():
        control.first.press("Enter")


def said(page):
    return page.locator(".done p")


def statement(page, text):
    return page.locator(".statement", has_text=text)


def retype(page, old, new):
    area = page.get_by_label("The note", exact=True)
    assert old in area.input_value()
    area.fill(area.input_value().replace(old, new))


def has_no_terminal_advice(page):
    return not re.search(r"`|--[a-z]|notebook-memory |expect|/tmp/", page.locator("main").inner_text())
