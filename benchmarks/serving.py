"""The server's memory under a 2 GB upload, and the time that each way of asking takes.

Usage: serving.py PHOTO CLIP
"""

import os
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from servers import megabytes, serving
from throughput import fresh

SIZE = 2 * 10**9
ROUNDS = 15


def resident(process, children):
    return megabytes(process.pid) if children else process.memory_info().rss / 1e6


def rises(server, call):
    """In MB at the peak: the server with its workers, and this process."""
    watched = [(psutil.Process(server.process.pid), True), (psutil.Process(), False)]
    samples, done = [[resident(*each) for each in watched]], threading.Event()

    def watch():
        while not done.wait(0.02):
            samples.append([resident(*each) for each in watched])

    threading.Thread(target=watch).start()
    try:
        call()
    finally:
        done.set()
    return [round(max(column) - column[0]) for column in zip(*samples, strict=True)]


def ways(server):
    client, http = server.client(), server.http()

    def post(route, path):
        with open(path, "rb") as file:
            return http.post(route, files={"file": file}).raise_for_status().json()

    def http_job(path):
        job = post("/v1/jobs", path)
        return http.get(f"/v1/jobs/{job['id']}?wait=60").json()["verdict"]

    return {
        "gRPC check": lambda path: client.check(path).verdict,
        "HTTP check": lambda path: post("/v1/check", path)["verdict"],
        "gRPC job": lambda path: client.wait(client.submit(path).id).verdict,
        "HTTP job": http_job,
    }


def milliseconds(ask, source, scratch, anew):
    times = []
    for _ in range(ROUNDS):
        scratch.write_bytes(fresh(source.read_bytes()) if anew else source.read_bytes())
        started = time.perf_counter()
        assert ask(scratch)
        times.append(time.perf_counter() - started)
    return round(1000 * statistics.median(times))


def main(photo, clip):
    with tempfile.TemporaryDirectory() as folder, open(os.devnull, "w") as log:
        os.environ["VOUCHDESK_HOME"], scratch = folder, Path(folder, "media")
        with serving(env={"VOUCHDESK_UPLOAD_RETENTION_HOURS": "0"}, log=log) as server:
            for name, ask in ways(server).items():
                for source in map(Path, (photo, clip)):
                    new, known = (milliseconds(ask, source, scratch, anew) for anew in (1, 0))
                    print(f"{name}, {source.name}: {new} ms, or {known} ms from the cache")
            for name, ask in ways(server).items():
                scratch.write_bytes(fresh(Path(clip).read_bytes()))
                print(f"{name}, unpadded: {rises(server, lambda ask=ask: ask(scratch))} MB")
                with scratch.open("ab") as file:
                    file.write(SIZE.to_bytes(4) + b"free" + os.urandom(8))
                    file.truncate(file.tell() + SIZE - 16)
                started, risen = time.perf_counter(), rises(server, lambda ask=ask: ask(scratch))
                seconds = time.perf_counter() - started
                print(f"{name}, 2 GB: {seconds:.0f} s, server and client rise by {risen} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
