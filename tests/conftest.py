import glob
import io
import os
import shutil
import subprocess
import tempfile
import uuid

import psycopg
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


@pytest.fixture(scope="session")
def postgres():
    """A real server, on a Unix socket in a folder of its own. Call it for a new database."""
    found = [shutil.which("pg_ctl"), *glob.glob("/usr/lib/postgresql/*/bin/pg_ctl")]
    if not (control := next(filter(None, found), None)):
        assert not os.environ.get("CI"), "PostgreSQL is not installed"
        pytest.skip("PostgreSQL is not installed")
    # It refuses root. subprocess's `user=` forks, and gRPC's threads can crash the child.
    as_nobody = ["setpriv", "--reuid=nobody"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as folder:
        if as_nobody:
            shutil.chown(folder, "nobody")

        def pg_ctl(*arguments):
            command = [*as_nobody, control, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL)

        pg_ctl("initdb", "-o", "-U desk -A trust -E UTF8 --no-locale --no-sync")
        options = ["-l", f"{folder}/log", "-o", f"-k {folder} -c listen_addresses=''"]
        pg_ctl("start", *options)
        url = f"postgresql://desk@/{{}}?host={folder}".format

        def new_database():
            name = f"desk_{uuid.uuid4().hex}"
            with psycopg.connect(url("postgres"), autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            return url(name)

        new_database.crash = lambda: pg_ctl("restart", "-m", "immediate", *options)
        yield new_database
        pg_ctl("stop", "-m", "immediate")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Slow tests that repeat another on PostgreSQL, or with no server, are for a thorough run."""
    for item in items:
        slow = item.path.stem in (
            "test_accounts",
            "test_jobs",
            "test_webhooks",
            "test_the_http_api",
        )
        if (slow and "postgres" in item.name) or "[in process" in item.name:
            item.add_marker("thorough")


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def new_database(request):
    """Gives a ledger_url, which is None for SQLite."""
    return request.getfixturevalue("postgres") if request.param == "postgres" else lambda: None


@pytest.fixture
def database_url(new_database):
    return new_database()


@pytest.fixture(scope="module")
def new_home(new_database, tmp_path_factory):
    """Gives the variables of an empty desk, on each kind of database in turn."""
    return lambda: {
        "VOUCHDESK_HOME": str(tmp_path_factory.mktemp("desk")),
        "VOUCHDESK_LEDGER_URL": new_database() or "",
    }


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """An empty home, for this process and for commands."""
    monkeypatch.setenv("VOUCHDESK_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return Desk(tmp_path / "home")


@pytest.fixture
def service(desk):
    return Service(load_settings())
