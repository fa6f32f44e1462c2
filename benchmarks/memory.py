"""The server's peak memory on the largest usual files, with one caller and with two. Linux only.

Usage: memory.py
"""

import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from PIL import Image

from footage import picture, portrait
from inputs import made
from servers import Server, megabytes, serving
from throughput import fresh

CALLS = 6


def sideways_close_up() -> bytes:
    exif = Image.Exif()
    exif[0x0112] = 6
    face = cv2.resize(portrait()[60:180, 180:270], (6000, 8000), interpolation=cv2.INTER_CUBIC)
    return picture(np.rot90(face), "JPEG", exif=exif)


def peak(server: Server, content: bytes, callers: int) -> int:
    client, most = server.client(), 0
    with ThreadPoolExecutor(callers) as pool:
        calls = [pool.submit(client.check, fresh(content)) for _ in range(CALLS)]
        while not all(call.done() for call in calls):
            most = max(most, megabytes(server.process.pid))
            time.sleep(0.01)
    assert all(call.result().score is not None for call in calls)
    return most


if __name__ == "__main__":
    files = {name: made(name).read_bytes() for name in ("48-megapixels.jpg", "4k-10s.mp4")}
    for name, content in (files | {"a close-up, stored sideways": sideways_close_up()}).items():
        with (
            tempfile.TemporaryDirectory() as os.environ["VOUCHDESK_HOME"],
            serving(log=subprocess.DEVNULL) as running,
        ):
            print(name, *(peak(running, content, callers) for callers in (1, 2)), sep=" | ")
