import io
import os

import pytest
from hypothesis import settings

import servers
from desks import Desk
from vouchdesk import Client
from vouchdesk_server.service import Service
from vouchdesk_server.settings import load_settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("VOUCHDESK_")]:
            patch.delenv(name)
        patch.setenv("VOUCHDESK_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def check(_private_home):
    """Judge bytes with the shipped model, in process."""
    service = Service(load_settings())
    return lambda content: service.check(io.BytesIO(content))


@pytest.fixture(scope="session")
def server(_private_home):
    with servers.serving() as running:
        yield running


@pytest.fixture
def client(server):
    with Client(server.address) as connected:
        yield connected


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """An empty home, for this process and for commands."""
    monkeypatch.setenv("VOUCHDESK_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return Desk(tmp_path / "home")


@pytest.fixture
def service(desk):
    return Service(load_settings())
