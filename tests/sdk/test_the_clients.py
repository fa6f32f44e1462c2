import asyncio
import dataclasses
import hashlib
import io
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from footage import genuine_clip, picture, portrait, slow_clip
from servers import free_port, serving
from vouchdesk import (
    AsyncClient,
    Client,
    DeadlineError,
    MediaError,
    UnavailableError,
    live,
    results,
)
from vouchdesk.v1 import (
    access_pb2,
    check_pb2,
    evidence_pb2,
    jobs_pb2,
    live_pb2,
    provenance_pb2,
    upload_pb2,
)

PHOTO = picture(portrait(), "JPEG", quality=92)


class Pipe:
    def __init__(self, content):
        self.read = io.BytesIO(content).read


def test_a_path_bytes_a_file_and_a_pipe_give_the_in_process_result(client, check, tmp_path):
    expected, path = check(PHOTO), tmp_path / "photo"
    path.write_bytes(PHOTO)
    assert client.check(path) == dataclasses.replace(expected, file=str(path))
    assert client.check(PHOTO) == client.check(Pipe(PHOTO)) == expected
    with path.open("rb") as file:
        file.read(10)
        assert client.check(file) == expected
        assert file.tell() == 10


def test_a_file_over_the_message_limit_arrives_whole(client):
    padded = PHOTO + bytes(20 * 1024**2)
    assert client.check(padded).sha256 == hashlib.sha256(padded).hexdigest()


def test_progress_moves_forward_through_the_stages(client, check):
    events = []
    assert client.check(genuine_clip(40), on_progress=events.append) == check(genuine_clip(40))
    order = [(list(results.Stage).index(event.stage), event.fraction) for event in events]
    assert order == sorted(order)
    assert (events[0].stage, events[-1].stage) == ("uploading", "analysing")


def test_bad_media_is_a_typed_error_that_survives_a_task_queue(client):
    with pytest.raises(MediaError, match="cut short") as failure:
        client.check(PHOTO[:5000])
    assert pickle.loads(pickle.dumps(failure.value)).code == "corrupt_media"
    rebuilt = MediaError(*json.loads(json.dumps(failure.value.args)))  # as Celery does
    assert (rebuilt.code, str(rebuilt)) == ("corrupt_media", failure.value.message)


def test_local_mistakes_raise_what_python_would(client, tmp_path):
    class Failing(io.BytesIO):
        def read(self, size):
            if size:
                raise OSError("the disk went away")
            return b""

    with pytest.raises(FileNotFoundError):
        client.check(tmp_path / "absent.jpg")
    with pytest.raises(TypeError, match="binary mode"):
        client.check(io.StringIO("text"))
    with pytest.raises(OSError, match="went away"):
        client.check(Failing(PHOTO))
    with pytest.raises(ValueError, match="HOST:PORT"):
        Client("http://localhost:50051")


def test_retries_outlast_a_server_that_is_still_starting():
    port = free_port()
    with pytest.raises(UnavailableError, match="vouchdesk serve"):
        Client(f"127.0.0.1:{port}", retries=1).check(PHOTO)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(Client(f"127.0.0.1:{port}", retries=9).check, Pipe(PHOTO))
        with serving(port=port):
            assert waiting.result().sha256 == hashlib.sha256(PHOTO).hexdigest()


def test_one_client_serves_many_threads(client):
    with ThreadPoolExecutor(8) as pool:
        assert len({result.score for result in pool.map(client.check, [PHOTO] * 16)}) == 1


def test_the_async_client_over_several_event_loops(server, check):
    client = AsyncClient(server.address)

    async def use():
        with pytest.raises(MediaError):
            await client.check(b"")
        with pytest.raises(DeadlineError):
            await client.check(slow_clip(), timeout=0.5)
        return await asyncio.gather(client.check(PHOTO), client.check(Pipe(PHOTO)))

    assert asyncio.run(use()) == asyncio.run(use()) == [check(PHOTO)] * 2


def test_cancelling_a_task_frees_the_server():
    async def use(address):
        async with AsyncClient(address, retries=6) as client:
            started = asyncio.Event()
            task = asyncio.create_task(
                client.check(slow_clip(), on_progress=lambda _: started.set())
            )
            await started.wait()
            task.cancel()
            return await client.check(PHOTO)

    with serving("--workers", 1, "--queue-size", 0) as server:
        assert asyncio.run(use(server.address)).score is not None


FORKING = """
import asyncio, os, sys
from vouchdesk import AsyncClient, Client

address, path, kind, used_before = sys.argv[1:]
client = Client(address, timeout=20) if kind == "sync" else AsyncClient(address, timeout=20)
ask = lambda: client.check(path) if kind == "sync" else asyncio.run(client.check(path))
if used_before == "True":
    ask()
for _ in range(3):
    if os.fork() == 0:
        os._exit(0 if ask().score == ask().score else 1)
assert [os.wait()[1] for _ in range(3)] == [0, 0, 0]
print(ask().media_type)
"""


@pytest.mark.parametrize("used_before", [False, True])
@pytest.mark.parametrize("kind", ["sync", "async"])
def test_a_client_made_before_a_fork_works_in_every_process(server, tmp_path, kind, used_before):
    (tmp_path / "photo").write_bytes(PHOTO)
    command = [
        sys.executable,
        "-c",
        FORKING,
        server.address,
        tmp_path / "photo",
        kind,
        str(used_before),
    ]
    assert subprocess.check_output(command, text=True, timeout=60) == "image\n"


def test_results_mirror_the_schema():
    modules = (access_pb2, check_pb2, evidence_pb2, jobs_pb2, live_pb2, provenance_pb2, upload_pb2)
    files = [module.DESCRIPTOR for module in modules]
    messages = {name: m for file in files for name, m in file.message_types_by_name.items()}
    kinds = [*vars(results).values(), *vars(live).values()]
    mirrored = [k for k in kinds if dataclasses.is_dataclass(k) and isinstance(k, type)]
    assert results.CheckResult in mirrored
    for kind in set(mirrored) - {results.Result}:
        names = [field.name for field in dataclasses.fields(kind)]
        assert names == [field.name for field in messages[kind.__name__].fields]


def test_a_streams_own_failure_reaches_the_caller(client):
    class Bucket(io.BytesIO):
        def read(self, size):
            if size:
                raise KeyError("gone")
            return b""

    with pytest.raises(KeyError, match="gone"):
        client.check(Bucket(b"x"))


def test_an_endless_timeout_and_a_coroutine_for_progress(server):
    stages = []

    async def note(progress):
        stages.append(progress.stage)

    async def check():
        async with AsyncClient(server.address, timeout=float("inf")) as client:
            return await client.check(genuine_clip(), on_progress=note)

    assert asyncio.run(check()).media_type == "video"
    assert stages
