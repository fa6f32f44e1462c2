import csv
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import boto3
import psutil
import pytest
from botocore.exceptions import BotoCoreError, ClientError
from pyarrow import parquet

from footage import distinct, fake_photo, genuine_photo, picture, scenery, slow_clip
from isolation import isolated, unrouted
from servers import COMMAND, eventually, json_lines, workers_of
from voices import BY_A_PERSON

TINY = picture(scenery(48, 48))
MIXED = {"a/genuine.jpg": genuine_photo, "fake.jpg": fake_photo, "cut.jpg": lambda: TINY[:900]}


def archive(files, folder="archive"):
    for name, content in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(content() if callable(content) else content)
    return folder


def rows_of(path="scan.csv"):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def outcomes(rows):
    return {Path(row["file"]).name: row["verdict"] or row["error_code"] for row in rows}


EXPECTED = {"genuine.jpg": "no_evidence", "cut.jpg": "corrupt_media", "fake.jpg": "likely_fake"}


def test_each_file_is_a_row_that_says_what_a_check_says(desk, check):
    odd = {os.fsdecode(b"caf\xe9.png"): TINY, "post.txt": BY_A_PERSON.encode(), ".DS_Store": b"?"}
    folder = archive(MIXED | odd, "=wire")
    os.symlink("gone", "=wire/link.jpg")
    desk("scan", folder, "--out", "=wire/scan.csv", status=2)
    rows = rows_of("=wire/scan.csv")
    more = {"caf\\xe9.png": "inconclusive", "link.jpg": "unreadable", "post.txt": "inconclusive"}
    assert outcomes(rows) == EXPECTED | more
    checked = check(genuine_photo())
    assert rows[0]["file"] == "'=wire/a/genuine.jpg"
    assert (rows[0]["sha256"], float(rows[0]["score"])) == (checked.sha256, checked.score)
    assert not list(Path(folder).glob("scan.csv.*"))


def test_signing_leaves_out_fakes_and_is_audited(desk):
    printed = json_lines(
        desk("scan", archive(MIXED), "--sign", "--out", "s.parquet", "--json", status=2)
    )
    assert parquet.read_table("s.parquet").to_pylist() == printed
    assert outcomes(printed) == EXPECTED
    assert [(row["signed"], row["status"]) for row in printed] == [
        (True, "verified"),
        (False, None),
        (False, "unknown"),
    ]
    log = json_lines(desk("audit-log", "--json"))
    assert sorted(entry["outcome"] for entry in log) == ["corrupt_media", "likely_fake", "ok"]


def test_a_killed_scan_goes_on_and_does_again_only_what_changed(desk):
    folder = archive({"1.png": TINY, "2.png": TINY, "3.png": TINY, "4.mp4": slow_clip})
    with subprocess.Popen([*COMMAND, "scan", folder, "--workers", "1"]) as first:
        eventually(lambda: workers_of(first.pid, "4.mp4"))
        assert "Another scan" in desk("scan", folder, status=2).stderr
        first.kill()
    assert "unfinished scan" in desk("scan", folder, "--sign", status=2).stderr
    archive({"2.png": fake_photo, "4.mp4": TINY})
    os.remove("archive/3.png")
    assert "1 of 3 files are done" in desk("scan", folder, status=1).stderr
    assert list(outcomes(rows_of()).values()) == ["inconclusive", "likely_fake", "inconclusive"]


def test_a_withdrawn_file_is_not_signed_again_and_is_no_failure(desk):
    folder = archive({"1.png": TINY})
    desk("sign", "archive/1.png")
    desk("revoke", "archive/1.png", "--reason", "Staged")
    assert "0 failed, 0 signed" in desk("scan", folder, "--sign").stderr
    assert [row["error_code"] for row in rows_of()] == ["withdrawn"]


def test_a_table_of_someone_elses_is_not_overwritten(desk):
    Path("scan.csv").write_text("file,label\n")
    assert "no scan's table" in desk("scan", archive({"1.png": TINY}), status=2).stderr
    assert Path("scan.csv").read_text() == "file,label\n"


@contextmanager
def running(*command, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet | options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.thorough
@pytest.mark.skipif(not shutil.which("weed"), reason="SeaweedFS is not installed")
@isolated
def test_a_bucket_on_a_real_server(desk, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:8333")
    before = unrouted()
    assert "credentials" in desk("scan", "s3://wire/2027", status=2).stderr
    assert unrouted() == before
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "desk")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "for this test")
    s3 = boto3.Session().client("s3")

    def bucket_is_made():
        try:
            return s3.create_bucket(Bucket="wire")
        except BotoCoreError, ClientError:
            return False

    flags = ["-s3", "-dir=.", "-ip=127.0.0.1", "-master.volumeSizeLimitMB=64"]
    with running("weed", "server", *flags, "-master.telemetry=false"):
        eventually(bucket_is_made)
        many = {f"many/{number} é.png": lambda: TINY for number in range(1010)}
        for name, content in (MIXED | many | {"../20271/other.jpg": fake_photo}).items():
            s3.put_object(Bucket="wire", Key=os.path.normpath(f"2027/{name}"), Body=content())
        desk("scan", "s3://wire/2027", status=2)
        assert "NoSuchBucket" in desk("scan", "s3://none", "--out", "none.csv", status=2).stderr
    assert len(rows_of()) == 1013 and rows_of()[0]["file"] == "s3://wire/2027/a/genuine.jpg"
    assert outcomes(rows_of()[:3]) == EXPECTED


@pytest.mark.thorough
@isolated
def test_two_ray_nodes_sign_an_archive_as_an_actor_and_then_a_node_die(desk, monkeypatch, tmp_path):
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")  # or Ray probes cloud addresses
    switches = {"USAGE_STATS_ENABLED": "0", "ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    for name, value in (switches | {"USAGE_STATS_REPORT_URL": "http://127.0.0.1:9"}).items():
        monkeypatch.setenv(f"RAY_{name}", value)
    monkeypatch.setenv("HOME", str(tmp_path))
    from ray.cluster_utils import Cluster  # `ray start` adds no node under those switches

    cluster, size = Cluster(), {"num_cpus": 1, "object_store_memory": 200_000_000}
    cluster.add_node(include_dashboard=False, **size)
    cluster.add_node(**size)
    folder = archive(MIXED | {f"{n}.jpg": distinct(genuine_photo(), n) for n in range(150)})

    def actors_at_work():
        actors = (p for p in psutil.process_iter(["cmdline"]) if "MapWorker" in str(p.info))
        found = sorted((p for p in actors if workers_of(p.pid)), key=psutil.Process.ppid)
        return found if len({actor.ppid() for actor in found}) == 2 else None

    with subprocess.Popen([*COMMAND, "scan", folder, "--ray", cluster.address, "--sign"]) as scan:
        (dead := eventually(actors_at_work)[0]).kill()
        eventually(lambda: dead not in (actors_at_work() or [dead]))
        eventually(actors_at_work)[1].parent().kill()
        assert scan.wait(300) == 2
    rows = rows_of()
    assert outcomes(rows) == EXPECTED | {f"{n}.jpg": "no_evidence" for n in range(150)}
    assert len(rows) == 153 and sum(row["signed"] == "True" for row in rows) == 151
    assert desk.json("ledger", "audit")["entries"] == 151
