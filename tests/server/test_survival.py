"""Faults under load. SURVIVAL=20 makes each ordeal twenty times as long."""

import itertools
import os
import random
import resource
import sqlite3
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from awkward import CLIPS, COLOUR_PICTURES
from footage import distinct, genuine_clip, genuine_photo, head, picture, scenery, slow_clip
from isolation import isolated, unrouted
from partners import labelled_folder
from servers import eventually, run, serving
from voices import BY_A_PERSON, VOICE_NOTE, WAV, saved, spoken
from vouchdesk import MediaError, OverloadedError, ProofError, UnavailableError
from vouchdesk.proofs.witness import Witness

SCALE = int(os.environ.get("SURVIVAL", 1))
TINY = picture(scenery(48, 48))


@contextmanager
def under_load(*servers):
    """Gives the jobs and the signed files that were acknowledged meanwhile."""
    jobs, signed, numbers, stop = [], [], itertools.count(), threading.Event()

    def keep_asking(server):
        client = server.client(retries=0)
        while not stop.wait(0.05):
            with suppress(UnavailableError, OverloadedError):
                jobs.append(client.submit(distinct(TINY, next(numbers)), kind="sign").id)
                jobs.append(client.submit(distinct(TINY, next(numbers))).id)
                signed.append(client.sign(file := distinct(TINY, next(numbers))) and file)

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(keep_asking, server) for server in servers]
        try:
            yield jobs, signed
        finally:
            stop.set()
    for caller in callers:
        caller.result()


def more_of(acknowledged):
    before = len(acknowledged)
    eventually(lambda: len(acknowledged) > before + 3)


def require_nothing_lost(client, jobs, signed):
    finished = [client.wait(id, timeout=120) for id in jobs]
    assert Counter(job.error or job.state for job in finished) == {"done": len(jobs)}
    assert {job.status for job in finished if job.kind == "sign"} == {"verified"}
    assert {client.verify(file).provenance.status for file in signed} == {"verified"}
    assert client.audit().problems == []
    print(f"{len(jobs)} jobs and {len(signed)} signings were acknowledged, and all are there")


def test_replicas_lose_nothing_as_the_database_workers_and_one_of_them_die(desk, postgres):
    env = {"VOUCHDESK_LEDGER_URL": postgres()}
    with serving("--workers", 1, env=env) as first:
        long = first.client().submit(slow_clip())
        eventually(lambda: first.workers(long.id))
        with serving("--workers", 1, env=env) as second:
            other = first.client().submit(distinct(slow_clip(), 2))
            eventually(lambda: second.workers(other.id))
            second.client().cancel(other.id)
            with under_load(first, second) as (jobs, signed):
                for _ in range(SCALE):
                    more_of(signed)
                    postgres.crash()
                    more_of(signed)
                    for worker in second.workers():
                        with suppress(psutil.NoSuchProcess):
                            worker.kill()
                more_of(signed)
                first.process.kill()
                eventually(lambda: second.workers(long.id))
                more_of(signed)
            assert second.client().cancel(long.id).state == "cancelled"
            require_nothing_lost(second.client(), jobs, signed)


@isolated
def test_a_volume_that_fills_under_load_loses_nothing(tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "small", tmp_path], check=True)
    with serving(env={"VOUCHDESK_HOME": str(tmp_path / "home")}) as server:
        client, ballast = server.client(retries=0), tmp_path / "ballast"
        with under_load(server) as (jobs, signed):
            for _ in range(min(SCALE, 5)):
                more_of(signed)
                with pytest.raises(OSError, match="No space"):
                    ballast.write_bytes(bytes(25 << 20))
                with pytest.raises(UnavailableError, match=r"space|full"):
                    client.submit(distinct(slow_clip() * 9, 0))
                assert client.check(genuine_photo()).verdict == "no_evidence"
                assert client.verify(signed[0]).provenance.status == "verified"
                time.sleep(1)
                ballast.unlink()
            more_of(signed)
        require_nothing_lost(client, jobs, signed)


def mutated(content, rng):
    at = int(rng.random() ** rng.choice([1, 4]) * len(content))  # headers break readers most
    length = rng.choice([1, 1, 2, 4, 32])
    middle = rng.choice([rng.randbytes(length), bytes(length), b"\xff" * length, b""])
    return content[:at] + (b"" if rng.random() < 0.2 else middle + content[at + length :])


def test_mutated_files_receipts_and_checkpoints_get_a_result_or_a_typed_error(desk):
    samples = [make(head(96)) for make in (CLIPS | COLOUR_PICTURES).values()]
    samples += [saved(spoken()[:32_000], codec) for codec in (WAV, VOICE_NOTE)]
    with serving(env={"VOUCHDESK_STALL_SECONDS": "30"}) as server:
        client, process = server.client(retries=0, timeout=60), psutil.Process(server.process.pid)
        receipt = client.sign(TINY).receipt.encode()
        for each in (process, *process.children(recursive=True)):
            each.rlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
        witness = Witness("ledger.sqlite", desk.home / "checkpoints")
        remembered, known = witness._path.read_bytes(), witness.recall()

        def attempt(number):
            rng, kind = random.Random(number), ["receipt", "checkpoint", *["file"] * 8][number % 10]
            try:
                if kind == "file":
                    client.check(mutated(rng.choice(samples), rng))
                elif kind == "receipt":
                    other = client.verify(distinct(TINY, 1), receipt=mutated(receipt, rng))
                    assert other.provenance.status != "verified"
                else:
                    copy = Witness(f"copy {number}", desk.home / "checkpoints")
                    copy._path.write_bytes(mutated(remembered, rng))
                    assert copy.recall().root == known.root
            except (MediaError, ProofError) as error:
                return kind, error.code
            return kind, "result"

        with ThreadPoolExecutor(2) as pool:
            outcomes = Counter(pool.map(attempt, range(100 if SCALE == 1 else 500 * SCALE)))
        print(sorted(outcomes.items()))
        assert outcomes["file", "result"] and outcomes["file", "corrupt_media"]
        assert client.check(genuine_photo()).verdict == "no_evidence"


@isolated
def test_no_default_command_tries_to_leave_the_machine(desk):
    before, media = unrouted(), Path("media")
    for label, content in {"real": genuine_photo(), "fake": picture(head())}.items():
        (media / label).mkdir(parents=True)
        (media / label / "photo.jpg").write_bytes(content)
    (media / "real/clip.mp4").write_bytes(genuine_clip(1))
    (media / "real/note.ogg").write_bytes(saved(spoken()[:32_000], VOICE_NOTE))
    (media / "real/post.txt").write_text(BY_A_PERSON)
    photo = media / "real/photo.jpg"
    commands = [["sign", photo, "--c2pa", "--receipt"], ["scan", media]]
    if SCALE > 1:
        commands += [["check", media, "--explain", "why"], ["verify", photo], ["evaluate", media]]
        commands += [["revoke", photo, "--reason", "Staged"], ["keys", "create", "cms"]]
        commands += [["ledger", "audit"], ["ledger", "backup", "ledger.zip"], ["audit-log"]]
        commands += [["models", "list"], ["models", "shrink", "small", "--faces-only"]]
        commands += [["publisher", "show"], ["accounts", "list"], ["webhooks", "list"]]
        commands += [["decisions", "list"], ["watch", media / "real/clip.mp4"]]
        commands += [["monitor", each] for each in ("decay", "susceptibility", "spread", "topics")]
        data = labelled_folder(Path("labelled"), range(24))
        commands += [["train", data, "--out", "trained", "--epochs", 1, "--steps-per-epoch", 2]]
        commands += [["federate", "demo", data, "--rounds", 1]]
    for command in commands:
        assert run(*command).returncode < 2, command
    with serving() as server:
        assert server.client().wait(server.client().submit(photo).id).state == "done"
        assert server.http().get("/login").is_success
    assert unrouted() == before


def test_checks_are_answered_while_the_history_is_locked_and_recorded_after(desk):
    with serving() as server, ThreadPoolExecutor() as pool:
        client = server.client(timeout=50)
        client.check(TINY)
        with closing(sqlite3.connect(server.home / "server.sqlite")) as database:
            database.execute("BEGIN IMMEDIATE")
            answers = list(pool.map(client.check, [distinct(TINY, n) for n in range(3)]))
        assert len({answer.sha256 for answer in answers}) == 3
        eventually(lambda: len(client.history().jobs) == 4)
