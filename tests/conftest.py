import os
import re
import shutil

import pytest
from hypothesis import HealthCheck, Phase, settings

from notebook_memory import Drive
from notebook_memory.models.stocking import prepare_model
from notebook_memory.store.cache import cache_root
from tests.support import ROOT, Clock

settings.register_profile(
    "seeded",
    derandomize=True,
    phases=[Phase.explicit, Phase.generate],
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """The real model, prepared once in this machine's cache."""
    os.environ.pop("NOTEBOOK_MODEL", None)
    return os.path.dirname(prepare_model(str(tmp_path_factory.mktemp("empty")), cache_root(), None, copy=False))


@pytest.fixture(autouse=True)
def new_cache(models, tmp_path_factory, monkeypatch):
    """Every test starts on a new machine. Calling this moves it to yet another."""
    for name in [name for name in os.environ if name.startswith("NOTEBOOK_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NOTEBOOK_TOKENS", str(tmp_path_factory.mktemp("tokens")))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))  # no personal drive is set up

    def switch():
        folder = tmp_path_factory.mktemp("cache")
        (folder / "models").symlink_to(models)
        monkeypatch.setenv("NOTEBOOK_CACHE", str(folder))
        return folder

    switch()
    return switch


@pytest.fixture
def no_model(new_cache, monkeypatch):
    """Searches go by keywords, which is quicker."""
    monkeypatch.setenv("NOTEBOOK_MODEL", "none")


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def drive(tmp_path, clock):
    Drive.init(tmp_path / "drive")
    (tmp_path / "drive/drive.yaml").write_text('format: 1\nshared:\n  shared: {read: ["*"], write: [alice, bob]}\n')
    return Drive(tmp_path / "drive", clock=clock)


@pytest.fixture
def alice(drive):
    return drive.memory("alice")


@pytest.fixture
def sample(tmp_path, clock):
    return Drive(shutil.copytree(ROOT / "sample_drive", tmp_path / "sample"), clock=clock)


@pytest.fixture
def page_client(drive, alice):
    """Visits the page as Alice, with no browser."""
    from starlette.testclient import TestClient  # most tests need not load the page

    from notebook_memory.agents.monitoring import Monitor
    from notebook_memory.web.app import web_app

    app = web_app(drive, Monitor(None), {"secret": alice})
    return TestClient(app, "http://localhost", headers={"authorization": "Bearer secret"}, follow_redirects=False)


@pytest.fixture
def post(page_client):
    """Sends a form to the page."""
    csrf = re.search(r'name="csrf" value="(\w+)"', page_client.get("/new").text)[1]
    return lambda route, files=None, **form: page_client.post(route, data={"csrf": csrf, **form}, files=files)
