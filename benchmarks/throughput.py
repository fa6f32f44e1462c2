"""Files a second through each interface, on one core and on two, and a scan of ten times as many.

Usage: throughput.py
"""

import io
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil

from inputs import made
from servers import COMMAND, megabytes, serving
from vouchdesk_server.service import Service
from vouchdesk_server.settings import load_settings

COUNTS = {"1-megapixel.jpg": 15, "360p-10s.mp4": 8}
"""In a turn, for each core."""
TURNS = {"1-megapixel.jpg": 21, "360p-10s.mp4": 9}


def fresh(content):
    """Under a new hash, so that no cache answers."""
    return content + b"\0\0\0\x10free" + os.urandom(8)


def confine(cores):
    """This process's threads, and whatever they start."""
    for thread in psutil.Process().threads():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(thread.id, cores)


def rate(name, cores, check, callers):
    confine(cores)
    content = made(name).read_bytes()
    files = [fresh(content) for _ in range(COUNTS[name] * len(cores))]
    with ThreadPoolExecutor(callers) as pool:
        started = time.perf_counter()
        list(pool.map(check, files))
    return len(files) / (time.perf_counter() - started)


def ways(cores, service, stack):
    """In process, by gRPC and by HTTP."""
    confine(cores)
    home = {"VOUCHDESK_HOME": stack.enter_context(tempfile.TemporaryDirectory())}
    server = stack.enter_context(serving(env=home, log=subprocess.DEVNULL))
    http = server.http()
    return [
        (cores, lambda file: service.check(io.BytesIO(file)), len(cores)),
        (cores, server.client().check, 4),
        (cores, lambda f: http.post("/v1/check", files={"file": f}).raise_for_status(), 4),
    ]


def interfaces(first, second):
    service = Service(load_settings())
    with ExitStack() as stack:
        each = [*ways({first}, service, stack), *ways({first, second}, service, stack)]
        for name in COUNTS:
            # Ratios are taken within a turn, since a shared machine's speed drifts.
            _warm, *turns = ([rate(name, *way) for way in each] for _ in range(1 + TURNS[name]))
            rates = np.reshape(turns, (-1, 2, 3))
            print(f"{name}, in process, by gRPC and by HTTP, on one core and then on two")
            for title, figures in (
                ("Files a second", rates),
                ("Against in process", rates / rates[:, :, :1]),
                ("Two cores against one", rates[:, 1] / rates[:, 0]),
            ):
                print(f"  {title}:", np.median(figures, axis=0).round(3).tolist(), flush=True)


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
        interfaces(*sorted(os.sched_getaffinity(0))[:2])
        home = Path(os.environ["VOUCHDESK_HOME"])
        (home / "thumbnail.jpg").write_bytes(made("thumbnail.jpg").read_bytes())
        for count in (500, 5000):
            scan(count, home)
