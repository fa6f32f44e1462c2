import datetime
import json
import sqlite3
import ssl
import stat
from contextlib import suppress

import grpc
import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from footage import distinct, fake_photo, genuine_photo, slow_clip
from servers import eventually, json_lines, run, serving
from vouchdesk import (
    AuthenticationError,
    Client,
    ForbiddenError,
    NotFoundError,
    OverloadedError,
    RefusedError,
    UnavailableError,
    schema,
)
from vouchdesk._connection import _local_key
from vouchdesk_provenance.keys import to_pem

PHOTO = genuine_photo()
ROLES = ["check", "sign", "admin"]
RESTRICTED = {"Sign": 1, "SignWithCredentials": 1, "Revoke": 1, "AuditLedger": 2, "ReadAuditLog": 2}


@pytest.fixture(scope="module")
def guarded(new_home):
    with serving("--workers", 2, env=new_home()) as server:
        server.keys = [server.new_key(role, role) for role in ROLES]
        server.bad_keys = [None, "vd_" + "0" * 64, server.new_key("gone", "admin")]
        server.command("keys", "revoke", "gone")
        yield server


def test_every_grpc_method_refuses_a_bad_or_weak_key(guarded):
    with grpc.insecure_channel(guarded.address) as channel:

        def status(method, key):
            call = channel.stream_stream(f"/{method.service}/{method.name}")
            metadata = [("authorization", f"Bearer {key}")] if key else []
            replies = call(iter([b""]), metadata=metadata, timeout=60)
            with suppress(grpc.RpcError):
                list(replies)
            return replies.code()

        served = ProtoReflectionDescriptorDatabase(channel).get_services()
        assert {name for name in served if not name.startswith("grpc.")} == set(schema.SERVICES)
        for method in schema.METHODS:
            refused = {status(method, key) for key in guarded.bad_keys}
            assert refused == {grpc.StatusCode.UNAUTHENTICATED}, method.name
            denied = [status(method, k) == grpc.StatusCode.PERMISSION_DENIED for k in guarded.keys]
            assert denied == [at < RESTRICTED.get(method.name, 0) for at in range(3)], method.name


def test_every_http_route_refuses_a_bad_or_weak_key(guarded):
    with httpx.Client(base_url=guarded.url) as http:
        paths = http.get("/openapi.json").json()["paths"]
        routes = [(verb, path, about) for path in paths for verb, about in paths[path].items()]
        assert {m.name for m in schema.METHODS} <= {about["operationId"] for *_, about in routes}
        for verb, path, about in routes:
            statuses = [
                http.request(
                    verb, path, headers={"authorization": f"Bearer {key}"} if key else {}
                ).status_code
                for key in guarded.bad_keys + guarded.keys
            ]
            needed = RESTRICTED.get(about["operationId"], 0)
            assert statuses[:3] == [401] * 3, path
            assert [s in (401, 403) for s in statuses[3:]] == [at < needed for at in range(3)], path
            assert about["x-role"] == ROLES[needed]


def test_a_check_key_can_neither_sign_through_a_job_nor_see_originals(guarded):
    client = guarded.client(guarded.keys[0])
    with pytest.raises(ForbiddenError, match="to sign"):
        client.submit(PHOTO, kind="sign")
    with pytest.raises(ForbiddenError, match="originals"):
        client.verify(PHOTO, explain=True)


def test_a_key_sees_only_its_own_jobs_unless_it_is_an_admins(guarded):
    owner, other, admin = map(guarded.client, guarded.keys)
    job = owner.wait(owner.submit(PHOTO, idempotency_key="shared").id)
    for method in (other.job, other.wait, other.cancel, other.delete):
        with pytest.raises(NotFoundError):
            method(job.id)
    assert guarded.http(guarded.keys[1]).get(f"/v1/jobs/{job.id}/upload").status_code == 404
    assert job.id not in guarded.http(guarded.keys[1]).get("/v1/history.csv").text
    assert other.history(idempotency_key="shared").jobs == []
    assert other.submit(PHOTO, idempotency_key="shared").id != job.id
    assert admin.job(job.id) == job


def test_a_revoked_keys_waiting_jobs_are_not_run_and_its_name_inherits_nothing(guarded):
    admin, client = guarded.client(), guarded.client(guarded.new_key("leaver", "sign"))
    blockers = [admin.submit(slow_clip()) for _ in range(2)]
    eventually(lambda: all(admin.job(each.id).state == "running" for each in blockers))
    job = client.submit(distinct(slow_clip(), 1), kind="sign")
    guarded.command("keys", "revoke", "leaver")
    for blocker in blockers:
        admin.cancel(blocker.id)
    assert admin.wait(job.id).error.code == "unauthenticated"
    assert guarded.client(guarded.new_key("leaver")).history().jobs == []


def test_a_key_is_held_to_its_rate_over_both_protocols(guarded):
    key = guarded.new_key("slow", per_minute=2)
    assert guarded.client(key).key().per_minute == 2
    assert guarded.http(key).get("/v1/key").status_code == 200
    refused = guarded.http(key).get("/v1/key")
    assert (refused.status_code, refused.json()["error"]["code"]) == (429, "rate_limited")
    assert 0 < int(refused.headers["retry-after"]) <= 30
    with pytest.raises(OverloadedError, match="2 calls a minute"):
        guarded.client(key, retries=0).key()
    assert guarded.client().key().name == "local"


def test_signing_and_admin_actions_are_in_the_audit_log(guarded, tmp_path):
    signer, photo = guarded.client(guarded.keys[1]), distinct(PHOTO, 2)
    sha256 = signer.sign(photo).sha256
    with pytest.raises(RefusedError):
        signer.sign(fake_photo())
    signer.revoke(photo, reason="Staged")
    (tmp_path / "photo").write_bytes(photo)
    guarded.command("sign", tmp_path / "photo", "--override", "Cleared")
    entries = [json.loads(line) for line in guarded.command("audit-log", "--json").splitlines()]
    assert entries == guarded.client().audit_log().to_dict()["entries"]
    assert [(e["actor"][:4], e["action"], e["outcome"]) for e in entries[:4]] == [
        ("user", "sign with override", "ok"),
        ("key:", "revoke", "ok"),
        ("key:", "sign", "likely_fake"),
        ("key:", "sign", "ok"),
    ]
    assert entries[3]["subject"] == sha256 and entries[3]["request_id"]
    assert ("keys revoke", "gone") in [(entry["action"], entry["subject"]) for entry in entries]


def test_keys_are_stored_only_as_hashes(desk):
    key = desk("keys", "create", "cms", "--role", "sign").stdout
    assert key.count("\n") == 1
    stored = "".join(sqlite3.connect(desk.home / "server.sqlite").iterdump())
    assert "cms" in stored and key[3:20] not in stored + desk("keys", "list").stdout
    assert "Rotate or revoke" in desk("keys", "create", "cms", status=2).stderr
    assert "letters" in desk("keys", "create", "=cmd()\n", status=2).stderr


def test_rotating_a_key_can_change_its_role(desk):
    desk("keys", "create", "cms")
    desk("keys", "rotate", "cms", "--role", "sign")
    desk("keys", "rotate", "cms")
    roles = [key["role"] for key in json_lines(desk("keys", "list", "--json"))]
    assert roles == ["check", "sign", "sign"]


def test_the_local_key_is_private_stays_on_this_machine_and_stays_revoked(desk):
    with serving() as server:
        assert stat.S_IMODE((desk.home / "local.key").stat().st_mode) == 0o600
        assert Client(server.address).key().role == "admin"
        assert _local_key("localhost:1") == _local_key("[::1]:1") == server.local_key
        assert _local_key("desk.example:1") is _local_key("127.0.0.1.example:1") is None
        desk("keys", "rotate", "local", "--grace-hours", 0)
        assert Client(server.address).key().ends_at is None
        desk("keys", "revoke", "local")
    with serving() as server, pytest.raises(AuthenticationError, match="revoked"):
        Client(server.address).key()


def test_listening_beyond_loopback_needs_tls_or_a_proxy(desk):
    assert "needs TLS" in desk("serve", "--host", "0.0.0.0", status=2).stderr
    with serving("--host", "0.0.0.0", "--behind-proxy") as server:
        assert Client(server.address.replace("0.0.0.0", "127.0.0.1")).key().name == "local"


def certify(folder, name):
    """Self-signed, so that it is its own authority."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name.from_rfc4514_string(f"CN={name}"), datetime.timedelta(1)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
        .sign(key, hashes.SHA256())
    )
    (folder / f"{name}.pem").write_bytes(certificate.public_bytes(serialization.Encoding.PEM))
    (folder / f"{name}.key").write_bytes(to_pem(key))
    return str(folder / f"{name}.pem"), str(folder / f"{name}.key")


@pytest.mark.parametrize("mutual", [False, True])
def test_tls_on_both_protocols(desk, tmp_path, monkeypatch, mutual):
    (own, own_key), caller, stranger = (certify(tmp_path, n) for n in ("own", "cms", "stranger"))
    env = {"VOUCHDESK_TLS__CERTIFICATE": own, "VOUCHDESK_TLS__KEY": own_key}
    wrong = run("serve", "--grpc-port", 0, env=env | {"VOUCHDESK_TLS__KEY": caller[1]})
    assert "TLS cannot be set up" in wrong.stderr
    monkeypatch.setenv("VOUCHDESK_SERVER_CA", own)
    with serving(env=env | {"VOUCHDESK_TLS__CLIENT_CA": caller[0] * mutual}) as server:
        server.address, server.url = (
            each.replace("127.0.0.1", "localhost") for each in (server.address, server.url)
        )
        with pytest.raises(UnavailableError):
            Client(server.address.removeprefix("tls://"), retries=0).key()
        for identity in (("", ""), stranger, caller):
            monkeypatch.setenv("VOUCHDESK_CLIENT_CERTIFICATE", identity[0])
            monkeypatch.setenv("VOUCHDESK_CLIENT_KEY", identity[1])
            context = ssl.create_default_context(cafile=own)
            if identity[0]:
                context.load_cert_chain(*identity)
            client, http = server.client(retries=0), server.http(verify=context)
            if identity == caller or not mutual:
                assert client.key().to_dict() == http.get("/v1/key").json()
                continue
            with pytest.raises(UnavailableError):
                client.key()
            with pytest.raises(httpx.TransportError):
                http.get("/v1/key")
