"""Send a mix of calls at five times the rate that the server can take.

Usage: overload.py MINUTES
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from httpx import Limits

from inputs import made
from servers import megabytes, serving
from throughput import fresh
from vouchdesk import VouchdeskError

TIMES = 5
MIX = {
    ("gRPC", "1-megapixel.jpg"): 35,
    ("HTTP", "1-megapixel.jpg"): 25,
    ("job", "1-megapixel.jpg"): 10,
    ("verify", "1-megapixel.jpg"): 5,
    ("text", "post.txt"): 10,
    ("gRPC", "speech-10s.ogg"): 5,
    ("gRPC", "360p-10s.mp4"): 4,
    ("HTTP", "360p-10s.mp4"): 3,
    ("job", "360p-10s.mp4"): 3,
}


def asker(server):
    client, http = server.client(retries=0), server.http(limits=Limits(max_connections=None))
    contents = {name: made(name).read_bytes() for _, name in MIX}

    def post(file):
        if error := http.post("/v1/check", files={"file": file}).json().get("error"):
            raise VouchdeskError(error["message"], error["code"])

    ways = {"gRPC": client.check, "HTTP": post, "job": client.submit, "verify": client.verify}

    def ask(call):
        started, (way, name) = time.perf_counter(), call
        try:
            if way == "text":
                client.check_text(contents[name].decode())
            else:
                ways[way](fresh(contents[name]))
        except VouchdeskError as error:
            return call, error.code, None
        return call, "accepted" if way == "job" else "answered", time.perf_counter() - started

    return ask


def main(server, minutes):
    ask, rng, client = asker(server), random.Random(0), server.client()
    direct = [("gRPC" if way == "job" else way, name) for way, name in MIX]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ask, direct))
        started = time.perf_counter()
        list(pool.map(ask, rng.sample(direct, sum(MIX.values()), counts=list(MIX.values()))))
    capacity = sum(MIX.values()) / (time.perf_counter() - started)
    print(f"Capacity: {capacity:.1f} calls a second")
    with ThreadPoolExecutor(200) as pool:
        long = [pool.submit(client.check, made("360p-6min.mp4"), caption=f"{n}") for n in (1, 2)]
        time.sleep(3)
        waits = [ask(direct[0])[2] for _ in range(10)]
        assert not any(clip.done() for clip in long)
        print(f"With a long clip on every worker, a photo takes {np.median(waits):.2f} s")
        calls, memory, started = [], [], time.monotonic()
        while (now := time.monotonic() - started) < 60 * minutes:
            while len(calls) < now * TIMES * capacity:
                calls.append(pool.submit(ask, *rng.choices(list(MIX), list(MIX.values()))))
            if now > 5 * len(memory):
                memory.append(megabytes(server.process.pid))
            time.sleep(0.02)
    print(f"Sent: {len(calls) / (time.monotonic() - started):.1f} calls a second")
    outcomes, seconds = defaultdict(Counter), defaultdict(list)
    for call, outcome, wait in (each.result() for each in calls):
        outcomes[call][outcome] += 1
        seconds[call] += [wait] * (wait is not None)
    for call in MIX:
        print(
            *call,
            dict(outcomes[call]),
            "median and 99%:",
            np.percentile(seconds[call], [50, 99]).round(2),
        )
    print(
        "Peak MB in each minute:", [max(memory[at : at + 12]) for at in range(0, len(memory), 12)]
    )


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as os.environ["VOUCHDESK_HOME"],
        serving(env={"VOUCHDESK_MAX_QUEUED_JOBS": "500"}, log=subprocess.DEVNULL) as running,
    ):
        main(running, float(sys.argv[1]))
