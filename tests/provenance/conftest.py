import glob
import os
import shutil
import subprocess
import tempfile
import uuid

import psycopg
import pytest

from vouchdesk_provenance.places import Places
from vouchdesk_provenance.registry import Registry


@pytest.fixture(scope="session")
def postgres():
    """A real server, on a Unix socket in a folder of its own."""
    found = [shutil.which("pg_ctl"), *glob.glob("/usr/lib/postgresql/*/bin/pg_ctl")]
    if not (control := next(filter(None, found), None)):
        assert not os.environ.get("CI"), "PostgreSQL is not installed"
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def pg_ctl(*arguments):
            command = [control, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        pg_ctl("initdb", "-o", "-U desk -A trust -E UTF8 --no-locale --no-sync")
        pg_ctl("start", "-l", f"{folder}/log", "-o", f"-k {folder} -c listen_addresses=''")
        yield lambda name: f"postgresql://desk@/{name}?host={folder}"
        pg_ctl("stop", "-m", "immediate")


@pytest.fixture(params=["sqlite", "postgres"])
def places(request, tmp_path):
    if request.param == "sqlite":
        return Places(tmp_path / "home")
    url, name = request.getfixturevalue("postgres"), f"ledger_{uuid.uuid4().hex}"
    with psycopg.connect(url("postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return Places(tmp_path / "home", url(name))


@pytest.fixture
def registry(places):
    opened = Registry(places)
    yield opened
    opened.ledger.database.close()
