import csv
import hashlib
import io
import json
import os
import shutil
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import httpx
import pytest

from footage import distinct, fake_photo, genuine_clip, genuine_photo, picture, scenery, slow_clip
from servers import eventually, serving
from vouchdesk_models.pack import SHIPPED

PHOTO = genuine_photo()
HOSTILE = '=HYPERLINK("x") <b>é</b> %s\n{0}'


@pytest.fixture(scope="module")
def api(new_home, tmp_path_factory):
    log = tmp_path_factory.mktemp("log") / "server.log"
    env = new_home() | {"VOUCHDESK_LIMITS__MAX_BYTES": "9000000"}
    with log.open("w") as file, serving("--workers", 1, env=env, log=file) as server:
        server.log = lambda: [json.loads(line) for line in log.read_text().splitlines()]
        yield server


def test_it_gives_what_grpc_gives(api):
    http, client = api.http(), api.client()
    for content in (fake_photo(), genuine_clip()):
        over_http = http.post("/v1/check", files={"file": ("é 1.jpg", content)}).json()
        assert over_http == client.check(content).to_dict() | {"file": "é 1.jpg"}


def test_a_file_is_signed_verified_and_withdrawn(api):
    http, file = api.http(), {"file": distinct(PHOTO, 1)}
    signed = http.post("/v1/sign", files=file, data={"caption": HOSTILE, "credit": ""}).json()
    assert signed["created"] and signed["provenance"]["record"]["caption"] == HOSTILE
    assert not http.post("/v1/sign", files=file).json()["created"]
    copy = http.post("/v1/sign/c2pa", files=file)
    assert hashlib.sha256(copy.content).hexdigest() == copy.headers["vouchdesk-sha256"]
    verified = http.post("/v1/verify", files={"file": copy.content}).json()
    assert verified["provenance"]["record"]["parent"] == signed["sha256"]
    assert http.get("/v1/ledger/consistency?old_size=1&new_size=2").json()["hashes"]
    revoked = http.post("/v1/revoke", json={"sha256": signed["sha256"], "reason": "Staged"})
    assert revoked.json()["provenance"]["status"] == "revoked"
    assert http.get("/v1/ledger/audit").json()["problems"] == []
    assert http.post("/v1/sign", files={"file": fake_photo()}).status_code == 409
    assert http.post("/v1/sign", files=file, data={"override": "false"}).status_code == 400
    assert http.get("/v1/history?sha=0").status_code == 400
    assert list(api.home.glob("uploads/arriving-*/*")) == []


FORM = {"content-type": "multipart/form-data; boundary=x"}
PART = b'--x\r\ncontent-disposition: form-data; name="file"; filename="a"\r\n\r\n'


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"content": PHOTO}, 400, "multipart/form-data"),
        ({"files": {"picture": b"x"}}, 400, "picture"),
        ({"files": {"name": (None, "x")}}, 400, "no file"),
        ({"files": [("file", PHOTO), ("file", PHOTO)]}, 400, "twice"),
        ({"files": {"file": PHOTO, "name": (None, "x" * 300_000)}}, 400, "Only the field"),
        ({"files": {"file": PHOTO, "name": (None, b"\xe9")}}, 400, "UTF-8"),
        ({"files": {"file": PHOTO, "sha256": (None, "0" * 64)}}, 400, "does not match"),
        ({"content": PART + PHOTO, "headers": FORM}, 400, "ended before"),
        ({"content": b"--x\r\nno header\r\n\r\n", "headers": FORM}, 400, "malformed"),
        ({"files": {"file": b""}}, 415, "empty"),
        ({"files": {"file": PHOTO[:5000]}}, 422, "cut short"),
        ({"files": {"file": bytes(9_000_001)}}, 413, "limit"),
    ],
)
def test_a_bad_request_names_its_cause_and_is_never_a_score(api, request_, status, cause):
    reply = api.http().post("/v1/check", **request_)
    assert (reply.status_code, reply.json()["score"]) == (status, None)
    assert cause in reply.json()["error"]["message"]


def send_raw(api, key, length, body=b""):
    address = urlsplit(api.url)
    connection = socket.create_connection((address.hostname, address.port), 60)
    head = (
        f"POST /v1/check HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {key}\r\n"
        f"content-type: {FORM['content-type']}\r\ncontent-length: {length}\r\n\r\n"
    )
    connection.sendall(head.encode() + body)
    return connection


def test_a_stranger_or_a_huge_file_is_refused_before_the_body_is_sent(api):
    for key, status in (("wrong", b"401"), (api.local_key, b"413")):
        with send_raw(api, key, 10**10) as connection:
            assert connection.recv(12).endswith(status)


def test_hanging_up_stops_the_work(api):
    body = PART + slow_clip() + b"\r\n--x--\r\n"
    with send_raw(api, api.local_key, len(body), body):
        api.client().key()
    eventually(lambda: any(line.get("code") == "cancelled" for line in api.log()))
    assert api.client().check(PHOTO, timeout=60).media_type == "image"


def test_a_job_is_submitted_watched_downloaded_and_deleted(api):
    http, clip = api.http(), genuine_clip(3)
    sent = http.post("/v1/jobs", files={"file": clip}, headers={"idempotency-key": "a"})
    path = sent.headers["location"]
    assert sent.status_code == 202
    *progress, last = http.get(f"{path}/events").text.strip().split("\n\n")
    assert all(event.startswith("event: progress\n") for event in progress)
    job = json.loads(last.removeprefix("event: job\ndata: "))
    assert job == http.get(path, params={"wait": 60}).json()
    assert job["checked"]["verdict"] == job["verdict"] is not None
    assert http.get(f"{path}/upload").content == clip
    assert http.delete(f"{path}/upload").status_code == 204
    assert http.get(f"{path}/upload").status_code == 404
    assert http.get(path).json() == job | {"upload_kept": False}
    assert (http.delete(path).status_code, http.get(path).status_code) == (204, 404)


def test_names_stay_text_in_exports_and_out_of_the_log(api):
    http, headers = api.http(), {"x-request-id": "cms-7"}
    form = {"name": HOSTILE + "\0", "caption": HOSTILE}
    reply = http.post("/v1/sign", files={"file": picture(scenery())}, data=form, headers=headers)
    assert reply.headers["x-request-id"] == "cms-7"
    rows = list(csv.DictReader(io.StringIO(http.get("/v1/history.csv?limit=2").text[1:])))
    assert rows[0]["file"] == f"'{HOSTILE}\ufffd"
    assert len(rows) == len(api.client().history(limit=200).jobs)
    [line] = [line for line in api.log() if line.get("request_id") == "cms-7"]
    assert (line["operation"], line["key"], line["code"]) == ("Sign", "local", "ok")
    assert "HYPERLINK" not in str(api.log()) and api.local_key not in str(api.log())
    assert http.get("/v1/key", headers={"x-request-id": "a b"}).headers["x-request-id"] != "a b"


def test_a_server_whose_workers_cannot_start_is_not_ready_until_they_can(tmp_path):
    pack = shutil.copytree(SHIPPED, tmp_path / "pack", copy_function=os.symlink)
    with serving("--pack", pack) as server:
        http = server.http()
        assert http.post("/v1/check", files={"file": PHOTO}).is_success
        pack.rename(tmp_path / "gone")
        for worker in server.workers():
            worker.kill()
        assert http.post("/v1/check", files={"file": PHOTO}).status_code == 503
        assert [http.get(path).status_code for path in ("/readyz", "/metrics")] == [503, 200]
        (tmp_path / "gone").rename(pack)
        assert http.get("/readyz").status_code == 200


def test_schemathesis_finds_no_server_error(api, tmp_path):
    checks = "not_a_server_error,response_schema_conformance,content_type_conformance,ignored_auth"
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{api.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {api.local_key}", "--checks", checks),
        *("--seed", "1", "--max-examples", "8", "--phases", "coverage,fuzzing"),
        *("--generation-database", "none", "--suppress-health-check", "all"),
    ]
    finished = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert finished.returncode == 0, finished.stdout[-4000:] + finished.stderr
    assert not [line for line in api.log() if line["level"] == "error"]
    assert httpx.get(f"{api.url}/readyz").json() == {"status": "ready"}
