import base64
import datetime

import pytest
import standardwebhooks

from vouchdesk import (
    AuthenticationError,
    DeadlineError,
    MediaError,
    NotFoundError,
    Policy,
    RefusedError,
    UnavailableError,
)
from vouchdesk.integrations.webhooks import verify_webhook
from vouchdesk.testing import FakeServer

SECRET = "whsec_" + base64.b64encode(bytes(32)).decode()


@pytest.fixture
def fake():
    with FakeServer() as server:
        yield server


@pytest.mark.parametrize(
    ("policy", "verdict", "status", "action"),
    [
        (Policy(), "no_evidence", "unknown", "allow"),
        (Policy(), "inconclusive", "verified", "review"),
        (Policy(), "likely_fake", "altered", "block"),
        (Policy(inconclusive="allow"), "inconclusive", "copy", "allow"),
        (Policy(inconclusive="allow"), "inconclusive", "revoked", "review"),
        (Policy(likely_fake="review", changed="block"), "likely_fake", "altered", "block"),
    ],
)
def test_the_strictest_action_that_applies_decides(policy, verdict, status, action):
    assert policy.action_for(verdict, status) == action


def test_a_policy_takes_results_jobs_and_errors(fake):
    client, policy = fake.client(), Policy(unchecked="allow")
    fake.answer(b"swap", "likely_fake", "Swapped.")
    fake.answer(b"torn", MediaError("Cut short.", "corrupt_media"))
    queued = client.submit(b"swap")
    assert policy.decide(client.check(b"swap")) == policy.decide(client.wait(queued.id))
    assert vars(policy.decide(client.job(queued.id))) == {
        "action": "block",
        "reason": "Swapped.",
        "checked": True,
    }
    errors = UnavailableError("Down."), FileNotFoundError(2, "No such file")
    for answer in (queued, client.wait(client.submit(b"torn").id), *errors):
        decision = policy.decide(answer)
        assert (decision.action, decision.checked) == ("allow", False)
        assert decision.reason.startswith("Unchecked. ")
    assert policy.decide(DeadlineError("Too slow.")).reason == "Unchecked. Too slow."
    assert policy.decide(OSError("No bucket")).reason == "Unchecked. It cannot be read: No bucket."
    with pytest.raises(ValueError, match="likely_fake must be"):
        Policy(likely_fake="hold")


def test_the_fake_server_signs_and_keeps_jobs_as_a_real_one_does(fake):
    client = fake.client()
    fake.answer(b"swap", "likely_fake")
    with pytest.raises(RefusedError):
        client.sign(b"swap")
    assert client.sign(b"photo", caption="A").created and not client.sign(b"photo").created
    assert client.verify(b"photo").provenance.record.caption == "A"
    assert client.revoke(b"photo", reason="Staged").provenance.status == "revoked"
    job = client.submit(b"clip", kind="sign", idempotency_key="k")
    assert client.submit(b"clip", kind="sign", idempotency_key="k").signed.created
    assert [each.id for each in client.history(idempotency_key="k").jobs] == [job.id]
    client.delete(job.id)
    with pytest.raises(NotFoundError):
        client.job(job.id)
    with pytest.raises(AuthenticationError):
        fake.client(api_key="wrong").key()
    fake.stop()
    with pytest.raises(UnavailableError):
        client.check(b"photo")


@pytest.mark.parametrize(
    ("age", "body", "accepted"),
    [(0, b'{"a": 1}', True), (0, b"{}", False), (600, b'{"a": 1}', False)],
)
def test_a_callback_signed_by_the_reference_library_is_verified(age, body, accepted):
    sent = datetime.datetime.now(datetime.UTC) - datetime.timedelta(seconds=age)
    signature = standardwebhooks.Webhook(SECRET).sign("msg_1", sent, '{"a": 1}')
    headers = {"Webhook-Id": "msg_1", "Webhook-Timestamp": str(int(sent.timestamp()))}
    headers["Webhook-Signature"] = f"v1,é {signature}"
    if accepted:
        assert verify_webhook(SECRET, headers, body) == {"a": 1}
    for refused in [{}] if accepted else [headers]:
        with pytest.raises(AuthenticationError):
            verify_webhook(SECRET, refused, body)
