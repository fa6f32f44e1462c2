"""Files a second through each interface, on one core and on two, and a scan of ten times as many.

Usage: throughput.py
"""

import io
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from inputs import made
from servers import COMMAND, megabytes, serving
from vouchdesk_server.service import Service
from vouchdesk_server.settings import load_settings

COUNTS = {"1-megapixel.jpg": 60, "360p-10s.mp4": 8}
ROUNDS = 5


def fresh(content):
    """Under a new hash, so that no cache answers."""
    return content + b"\0\0\0\x10free" + os.urandom(8)


def rate(check, name, callers):
    content = made(name).read_bytes()
    with ThreadPoolExecutor(callers) as pool:
        list(pool.map(check, [fresh(content) for _ in range(2)]))
        files, started = [fresh(content) for _ in range(COUNTS[name])], time.perf_counter()
        list(pool.map(check, files))
    return len(files) / (time.perf_counter() - started)


def interfaces(cores):
    os.sched_setaffinity(0, cores)
    service = Service(load_settings())
    with serving(log=subprocess.DEVNULL) as server:
        client, http = server.client(), server.http()
        ways = {
            "in process": (lambda file: service.check(io.BytesIO(file)), len(cores)),
            "gRPC": (client.check, 4),
            "HTTP": (lambda f: http.post("/v1/check", files={"file": f}).raise_for_status(), 4),
        }
        for name in COUNTS:
            # In turns, since a shared machine's speed drifts.
            turns = [[rate(check, name, n) for check, n in ways.values()] for _ in range(ROUNDS)]
            rates = map("{} {:.2f}".format, ways, np.median(turns, axis=0), strict=True)
            print(f"{len(cores)} cores, {name}:", ", ".join(rates), flush=True)


def scan(count, folder):
    (archive := folder / f"{count}").mkdir()
    for number in range(count):
        os.link(folder / "thumbnail.jpg", archive / f"{number}.jpg")
    started, peak = time.perf_counter(), 0
    with subprocess.Popen([*COMMAND, "scan", archive, "--out", f"{archive}.csv"]) as process:
        while process.poll() is None:
            with suppress(psutil.Error, subprocess.TimeoutExpired):
                peak = max(peak, megabytes(process.pid))
                process.wait(1)
    assert process.returncode == 0
    print(f"A scan of {count} thumbnails: {time.perf_counter() - started:.1f} s, {peak} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["VOUCHDESK_HOME"]:
        first, second, *_ = os.sched_getaffinity(0)
        interfaces({first})
        interfaces({first, second})
        home = Path(os.environ["VOUCHDESK_HOME"])
        (home / "thumbnail.jpg").write_bytes(made("thumbnail.jpg").read_bytes())
        for count in (500, 5000):
            scan(count, home)
