import hashlib
import multiprocessing
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from footage import distinct, fake_photo, genuine_photo, picture, portrait, scenery, slow_clip
from servers import eventually, serving
from vouchdesk import MediaError, NotFoundError, OverloadedError, Policy, RefusedError
from vouchdesk_models.pack import SHIPPED
from vouchdesk_server import workers
from vouchdesk_server.service import Service
from vouchdesk_server.settings import load_settings
from vouchdesk_server.work import Abandoned

PHOTO = genuine_photo()
TINY = picture(scenery(48, 48), "GIF")  # as an animation might, it waits in line with clips


@pytest.fixture(scope="module")
def lone(new_home):
    """One worker for jobs, and one for callers who wait."""
    env = {"VOUCHDESK_STALL_SECONDS": "15", "VOUCHDESK_MAX_QUEUED_JOBS": "6"}
    with serving("--workers", 1, env=new_home() | env) as server:
        yield server


@pytest.fixture(autouse=True)
def _no_job_left_running(request):
    """Or one failure would hold up the tests after it."""
    server = request.getfixturevalue("lone") if "lone" in request.fixturenames else None
    yield
    for state in ("queued", "running") if server else ():
        for job in server.client().history(state=state).jobs:
            server.client().cancel(job.id)


def under_way(client):
    job = client.submit(slow_clip())
    return eventually(lambda: (now := client.job(job.id)).fraction and now)


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def metric(server, name):
    lines = server.http().get("/metrics").text.splitlines()
    return next(float(line.split()[-1]) for line in lines if line.startswith(name + " "))


def test_a_job_gives_what_a_check_gives_and_the_second_comes_from_the_cache(lone):
    client, hits = lone.client(), metric(lone, "vouchdesk_cache_hits_total")
    job = client.wait(client.submit(fake_photo()).id)
    assert (job.state, job.verdict) == ("done", "likely_fake")
    assert client.check(fake_photo()) == job.checked
    assert metric(lone, "vouchdesk_cache_hits_total") == hits + 1
    for each in client.history(sha256=job.sha256).jobs:
        client.delete(each.id)
    assert client.check(fake_photo()) == job.checked
    assert metric(lone, "vouchdesk_cache_hits_total") == hits + 1


def test_provenance_is_current_in_cached_results_and_old_jobs(lone):
    client, original, copy = lone.client(), picture(portrait()), picture(portrait(), "JPEG")
    first = client.wait(client.submit(original).id)
    assert first.status == client.check(copy).provenance.status == "unknown"
    client.sign(original)
    assert client.job(first.id).status == client.check(original).provenance.status == "verified"
    traced = client.wait(client.submit(copy).id)
    assert traced.status == "copy"
    client.revoke(original, reason="Staged")
    for job in (client.job(first.id), client.job(traced.id), client.history().jobs[0]):
        assert (job.status, job.verdict) == ("revoked", "inconclusive")


def test_an_idempotency_key_gives_one_job_even_in_a_race(lone):
    client = lone.client()
    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(lambda _: client.submit(TINY, idempotency_key="k").id, range(4)))
    assert len(ids) == 1 and client.wait(ids.pop()).state == "done"
    assert len([p for p in lone.home.glob("uploads/jobs/*") if p.read_bytes() == TINY]) == 1
    with pytest.raises(RefusedError, match="another file"):
        client.submit(PHOTO, idempotency_key="k")


def test_jobs_are_cancelled_and_do_not_hold_up_a_check_or_another_key(lone):
    client, cms = lone.client(), lone.client(lone.new_key("cms"))
    running = under_way(client)
    waiting, theirs = [client.submit(slow_clip()) for _ in range(5)], cms.submit(TINY)
    with pytest.raises(OverloadedError, match="6 jobs are waiting"):
        lone.client(retries=0).submit(TINY)
    assert client.check(PHOTO).score is not None
    assert client.cancel(running.id).state == "cancelled"
    assert cms.wait(theirs.id).state == "done"
    assert {client.cancel(job.id).state for job in reversed(waiting)} == {"cancelled"}
    eventually(lambda: not any((lone.home / "uploads/jobs" / j.id).exists() for j in waiting))
    assert cms.cancel(theirs.id).state == "done"


def test_a_stop_that_has_arrived_keeps_even_a_quick_signing_out_of_the_ledger(desk, monkeypatch):
    monkeypatch.setattr(workers, "REPORT_EVERY_SECONDS", 3600)
    service, (ours, theirs) = Service(load_settings()), multiprocessing.Pipe()
    ours.send(None)
    task = workers.Task(Service.sign, TINY, hashlib.sha256(TINY).hexdigest())
    assert isinstance(workers._attempt(service, task, theirs), Abandoned)
    assert service.ledger().entries == 0


def test_a_photos_job_waits_for_no_clip(lone):
    client = lone.client()
    running, waiting = under_way(client), client.submit(slow_clip())
    assert client.wait(client.submit(distinct(PHOTO, "quick")).id).state == "done"
    assert [client.job(job.id).state for job in (running, waiting)] == ["running", "queued"]


def test_bad_media_and_a_refused_signing_fail_their_jobs(lone):
    client = lone.client()
    broken, refused = client.submit(PHOTO[:5000]), client.submit(fake_photo(), kind="sign")
    assert client.wait(broken.id).error.code == "corrupt_media"
    assert client.wait(refused.id).error.code == "likely_fake"
    assert Policy(unchecked="allow").decide(client.job(refused.id)).action == "block"
    assert client.job(broken.id).verdict is None
    with pytest.raises(RefusedError, match="needs the kind sign"):
        client.submit(PHOTO, credit="A credit")


@pytest.mark.thorough
def test_a_decoder_that_crashes_or_hangs_fails_one_file(lone):
    client = lone.client()
    crashing, crashed = under_way(client), None

    def at_work():
        return next((worker for worker in lone.workers(crashing.id) if worker != crashed), None)

    behind = client.submit(distinct(PHOTO, 1))
    for _ in range(2):  # a job is given a second try
        crashed = eventually(at_work)
        crashed.send_signal(signal.SIGSEGV)
    assert client.wait(crashing.id).error.code == "decoder_crashed"
    assert client.wait(behind.id).state == "done"
    client.check(PHOTO)  # a worker that is still starting could not be found, and so would not hang
    hanging = under_way(client)
    for worker in lone.workers():
        worker.suspend()
    with pytest.raises(MediaError, match="no progress"):
        client.check(TINY)
    assert client.wait(hanging.id).error.code == "decoder_hung"
    assert client.check(PHOTO).score is not None


def test_a_waiting_override_does_not_undo_a_later_withdrawal(lone):
    client, file = lone.client(), distinct(TINY, "withdrawn")
    client.sign(file)
    blocker, early = under_way(client), client.submit(file, kind="sign", override="Satire")
    client.revoke(file, reason="Staged")
    late = client.submit(file, kind="sign", override="Cleared")
    client.cancel(blocker.id)
    assert client.wait(early.id).error.code == "withdrawn"
    assert client.wait(late.id).signed.provenance.record.override == "Cleared"


def test_jobs_wait_while_the_pack_on_disk_is_damaged(desk, tmp_path):
    manifest = shutil.copytree(SHIPPED, tmp_path / "pack") / "pack.json"
    as_shipped, log = manifest.read_bytes(), tmp_path / "log"
    with log.open("w") as file, serving("--pack", manifest.parent, log=file) as server:
        manifest.write_bytes(as_shipped[:-9])
        job = server.client().submit(TINY)
        eventually(lambda: "will be tried again" in log.read_text())
        manifest.write_bytes(as_shipped)
        assert server.client().wait(job.id).state == "done"


def test_the_history_is_paged_and_filtered(lone):
    client = lone.client(lone.new_key("pager"))
    hashes = [client.check(distinct(TINY, number)).sha256 for number in range(4)]
    fake = client.check(fake_photo()).sha256
    first = client.history(limit=3)
    rest = client.history(limit=3, before=first.next)
    assert [job.sha256 for job in first.jobs + rest.jobs] == [fake, *reversed(hashes)]
    assert rest.next is None and client.history(state="failed").jobs == []
    assert [job.sha256 for job in client.history(verdict="likely_fake").jobs] == [fake]


def test_killing_the_server_with_100_jobs_queued_loses_none_and_signs_each_once(new_home):
    env, files = new_home(), [distinct(TINY, number) for number in range(100)]
    with serving("--workers", 1, env=env) as server:
        client = server.client()
        blocker = under_way(client)
        ids = [client.submit(file, kind="sign").id for file in files]
        assert metric(server, 'vouchdesk_jobs{state="queued"}') == 100
        orphans = server.workers()
    eventually(lambda: not any(map(alive, orphans)))
    for reached in (30, 60):
        with serving(env=env) as server:
            server.client().cancel(blocker.id)
            server.client().wait(ids[reached])
    with serving(env=env) as server:
        client = server.client()
        assert {client.wait(id).status for id in ids} == {"verified"}
        assert (client.audit().entries, client.audit().problems) == (100, [])
        eventually(lambda: len(list(server.home.glob("uploads/arriving-*/"))) == 1)


def test_uploads_and_the_history_expire_and_a_stopped_job_starts_again(new_home):
    env = new_home()
    with serving(env=env) as server:
        job = server.client().wait(server.client().submit(TINY).id)
        unfinished = under_way(server.client())
        assert job.upload_kept
        server.process.terminate()
        assert server.process.wait(60) == 0
    with serving(env=env | {"VOUCHDESK_UPLOAD_RETENTION_HOURS": "0"}) as server:
        eventually(lambda: not (server.home / "uploads/jobs" / job.id).exists())
        assert server.client().job(job.id).checked == job.checked
        eventually(lambda: server.client().job(unfinished.id).fraction)
    with serving(env=env | {"VOUCHDESK_HISTORY_RETENTION_DAYS": "1e-9"}) as server:
        eventually(lambda: [j.id for j in server.client().history().jobs] == [unfinished.id])
        with pytest.raises(NotFoundError):
            server.client().job(job.id)
