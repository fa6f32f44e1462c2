import hashlib
import os
import subprocess
import sys

import pytest

from footage import genuine_clip, genuine_photo, picture, slow_clip, swapped
from servers import json_lines, run


@pytest.fixture
def desk(tmp_path):
    (tmp_path / "wire").mkdir()
    (tmp_path / "wire" / "Élysée 1.JPG").write_bytes(genuine_photo())
    (tmp_path / "wire" / "clip").write_bytes(genuine_clip())
    (tmp_path / "wire" / ".DS_Store").write_bytes(b"\0")
    (tmp_path / "swap.png").write_bytes(picture(swapped()))
    return tmp_path


@pytest.fixture(params=["in process", "by a server"])
def where(request, server):
    return ["--server", server.address] if request.param == "by a server" else []


def test_json_has_one_line_a_file_with_the_public_fields(desk, where):
    finished = run("check", "./wire", "--json", *where, cwd=desk)
    clip, photo = json_lines(finished)
    assert (finished.returncode, finished.stderr) == (0, "")
    assert (clip["file"], clip["media_type"]) == ("./wire/clip", "video")
    assert clip["sha256"] == hashlib.sha256(genuine_clip()).hexdigest()
    assert (photo["file"], photo["verdict"]) == ("./wire/Élysée 1.JPG", "no_evidence")
    assert photo.keys() >= {"score", "summary", "reasons", "checks", "model"}
    assert photo["checks"][0]["skipped"] is None


def test_a_fake_exits_with_1_and_a_failure_with_2(desk, where):
    assert run("check", desk / "swap.png", desk / "wire", *where).returncode == 1
    (desk / "empty").mkdir()
    finished = run("check", "absent.jpg", "empty", "swap.png", "--json", *where, cwd=desk)
    absent, empty, swap = json_lines(finished)
    assert finished.returncode == 2
    assert (absent["error"]["code"], empty["error"]["code"]) == ("unreadable", "unreadable")
    assert "verdict" not in absent
    assert swap["verdict"] == "likely_fake"


def test_a_timeout_is_an_error_and_not_a_score(tmp_path, where):
    (tmp_path / "long.mp4").write_bytes(slow_clip())
    [line] = json_lines(run("check", tmp_path, "--json", "--timeout", 1, *where))
    assert (line["error"]["code"], line["score"]) == ("timeout", None)


def test_linked_folders_are_followed_but_not_in_circles(desk):
    (desk / "inbox").mkdir()
    (desk / "inbox" / "wire").symlink_to(desk / "wire")
    (desk / "wire" / "back").symlink_to(desk / "inbox")
    finished = run("check", "inbox", cwd=desk, env={"PYTHONIOENCODING": "ascii"})
    assert "2 files: 0 flagged, 0 failed." in finished.stdout


def test_names_stay_text_in_a_terminal(tmp_path):
    for name in (b"[red]x\x1b[2J.jpg", b"caf\xe9.jpg"):
        (tmp_path / os.fsdecode(name)).write_bytes(genuine_photo())
    shown = run("check", ".", cwd=tmp_path).stdout
    assert r"NO EVIDENCE  ./[red]x\x1b[2J.jpg" in shown
    assert "2 files: 0 flagged, 0 failed." in shown


def test_a_missing_pack_is_a_plain_error(desk):
    finished = run("check", desk, "--pack", desk)
    assert (finished.returncode, finished.stdout) == (2, "")
    assert finished.stderr.startswith("Error: The model pack in")


def test_help_loads_no_heavy_library():
    code = "import sys, vouchdesk_server.cli; print({'numpy', 'grpc', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
