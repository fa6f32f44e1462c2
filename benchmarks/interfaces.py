"""Wall time through each interface, and peak memory, on small and large inputs. Linux only.

Usage: interfaces.py [FOLDER]    The inputs are made in FOLDER, and kept for the next run.
"""

import io
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import av
import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from footage import clip, head, picture, portrait, swaying
from servers import COMMAND, serving
from vouchdesk import Client
from vouchdesk_server.service import Service
from vouchdesk_server.settings import load_settings


def framed(width: int, height: int) -> np.ndarray:
    square = cv2.resize(portrait(), (height, height), interpolation=cv2.INTER_CUBIC)
    return cv2.copyMakeBorder(square, 0, 0, 0, width - height, cv2.BORDER_REPLICATE)


def looped(content: bytes, times: int) -> bytes:
    buffer = io.BytesIO()
    with av.open(buffer, "w", "mp4") as target:
        for lap in range(times):
            with av.open(io.BytesIO(content)) as source:
                video = source.streams[0]
                stream = target.streams[0] if lap else target.add_stream_from_template(video)
                for packet in filter(lambda packet: packet.size, source.demux()):
                    packet.pts += lap * video.duration
                    packet.dts += lap * video.duration
                    packet.stream = stream
                    target.mux(packet)
    return buffer.getvalue()


INPUTS: dict[str, Callable[[], bytes]] = {
    "thumbnail.jpg": lambda: picture(head(160), "JPEG"),
    "1-megapixel.jpg": lambda: picture(framed(1224, 816), "JPEG"),
    "48-megapixels.jpg": lambda: picture(framed(8000, 6000), "JPEG"),
    "40-faces.jpg": lambda: picture(np.tile(head(256), (5, 8, 1)), "JPEG"),
    "360p-10s.mp4": lambda: clip(swaying(framed(640, 360), 250)),
    "4k-10s.mp4": lambda: looped(clip(swaying(framed(3840, 2160), 50)), 5),
    "360p-2h.mp4": lambda: looped(clip(swaying(framed(640, 360), 250)), 720),
}
PEAK = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
MEASURED = [sys.executable, "-c", f"{PEAK}; from vouchdesk_server.cli import app; app()"]


def wall(work: Callable[..., object], *arguments: object) -> float:
    """The median of up to nine runs, in about two seconds."""
    times: list[float] = []
    while len(times) < 9 and sum(times) < 2:
        started = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - started)
    return median(times)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    service, outputs = Service(load_settings()), []

    def in_process(path: Path) -> None:
        with path.open("rb") as file:
            service.check(file)

    def command(*arguments: object) -> None:
        finished = subprocess.run([*MEASURED, *map(str, arguments)], capture_output=True, text=True)
        assert finished.returncode < 2, finished.stdout + finished.stderr
        outputs.append(finished.stdout)

    print(f"--help: {wall(subprocess.check_output, [*COMMAND, '--help']):.2f} s")
    print("input\tin process\tSDK\tCLI --server\tCLI\tCLI peak MB")
    with serving() as server, Client(server.address) as client:
        for name, make in INPUTS.items():
            path = folder / name
            if not path.exists():
                path.write_bytes(make())
            warm = [
                (in_process, path),
                (client.check, path),
                (command, "check", "--json", path, "--server", server.address),
            ]
            times = ["" if "2h" in name else f"{wall(*call):.3f}" for call in warm]
            times.append(f"{wall(command, 'check', '--json', path):.3f}")
            peak = int(re.findall(r"VmHWM:\s+(\d+)", outputs[-1])[0]) // 1024
            print(name, *times, peak, sep="\t", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "build/inputs"))
