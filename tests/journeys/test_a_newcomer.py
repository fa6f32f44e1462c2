import json
import re
import subprocess
import sys
import venv

import pytest

from footage import ROOT, genuine_photo
from servers import json_lines, run


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    subprocess.run(
        [sys.executable, ROOT / "examples/make_samples.py", folder / "samples"], check=True
    )
    return folder


def test_the_samples_get_the_right_verdicts_from_a_server(checkout, server):
    lines = json_lines(run("check", "samples", "--json", "--server", server.address, cwd=checkout))
    photo, clip, *swapped = [line["verdict"] for line in lines]
    assert (photo, swapped) == ("no_evidence", ["likely_fake"] * 2)
    assert clip == "no_evidence"


def test_the_readme_commands_print_what_their_comments_say(checkout, server, tmp_path):
    readme = (ROOT / "README.md").read_text().replace("127.0.0.1:50051", server.address)
    commands = re.findall(r"^vouchdesk ([^#\n]*)(?:# ([A-Z ]+))?", readme, re.MULTILINE)
    assert len(commands) == 4
    for words, said in commands:
        env = {} if "--server" in words else {"VOUCHDESK_HOME": str(tmp_path)}
        finished = run(*words.split(), cwd=checkout, env=env)
        assert finished.returncode < 2 and finished.stdout.startswith(said), finished


def test_the_readme_code_runs(checkout, server):
    code = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    command = [sys.executable, "-c", code.replace("127.0.0.1:50051", server.address)]
    assert subprocess.check_output(command, cwd=checkout, text=True).startswith("likely_fake ")


def test_a_built_wheel_checks_a_photo_with_no_torch(tmp_path):
    def call(*command, check=True):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=check)

    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
    venv.create(tmp_path / "env")
    python, command = tmp_path / "env/bin/python", tmp_path / "env/bin/vouchdesk"
    install = ["install", "--system-certs", "--python", python, "-c", ROOT / "constraints.txt"]
    call(sys.executable, "-m", "uv", "pip", *install, *tmp_path.glob("*.whl"))
    (tmp_path / "photo.jpg").write_bytes(genuine_photo())
    checked = json.loads(call(command, "check", "photo.jpg", "--json").stdout)
    assert checked["verdict"] == "no_evidence"
    call(command, "sign", "photo.jpg")
    assert call(command, "verify", "photo.jpg").stdout.startswith("VERIFIED")
    assert call(python, "-c", "import torch", check=False).returncode == 1
    assert 'pip install ".[ray]"' in call(command, "scan", ".", "--ray", "auto", check=False).stderr
    assert 'pip install ".[train]"' in call(command, "train", ".", check=False).stderr
    assert '".[federated]"' in call(command, "federate", "serve", check=False).stderr
    assert "shipped" in call(command, "models", "list").stdout
