"""Wall time through each interface, beside the floor and the reference pipeline. Linux only.

Usage: interfaces.py [CALL...]    The calls are check, explain, sign, verify and trace.
The last two need sign before them.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from inputs import MAKERS, made
from reference import Reference, decode_only
from servers import COMMAND, Server, serving
from vouchdesk.payload import is_text_file, sha256_of
from vouchdesk_server.service import Asking, Service, Signing
from vouchdesk_server.settings import load_settings

SIGNED = ["1-megapixel.jpg", "48-megapixels.jpg", "360p-10s.mp4"]
INPUTS = {
    "check": [name for name in MAKERS if not name.startswith("copy")],
    "explain": ["1-megapixel.jpg", "40-faces.jpg", "360p-10s.mp4"],
    "sign": SIGNED,
    "verify": SIGNED,
    "trace": [f"copy-{name}" for name in SIGNED],
}
LONG = ("-6min", "-1h")
"""These go through the command alone."""
PEAK = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
MEASURED = [sys.executable, "-c", f"{PEAK}; from vouchdesk_server.cli import app; app()"]


def wall(work: Callable[[], object], after: Callable[[], object] = int) -> str:
    """The median of up to nine runs, in about a second and a half."""
    times: list[float] = []
    while len(times) < 9 and sum(times) < 1.5:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
        after()
    return f"{median(times):.3g}"


def command(*arguments: object) -> str:
    finished = subprocess.run([*MEASURED, *map(str, arguments)], capture_output=True, text=True)
    assert finished.returncode in (0, 1) and "Traceback" not in finished.stderr, (
        finished.stdout + finished.stderr
    )
    return finished.stdout


def time_call(call: str, path: Path, service: Service, server: Server, usual: Reference) -> None:
    """A file that is signed again is checked again, and only the append is left out."""
    action, client, http = (
        {"explain": "check", "trace": "verify"}.get(call, call),
        server.client(),
        server.http(),
    )
    said = {"explain": {"explain": True}, "sign": {"override": "Timed"}}.get(call, {})
    flags = {"explain": ["--explain", server.home / "why"], "sign": ["--override", "Timed"]}
    words, outputs = [action, "--json", path, *flags.get(call, [])], []
    local = {"said": Signing(**said)} if call == "sign" else said
    if text := is_text_file(path.name):
        local = {"asking": Asking(as_text=True)}

    def on_file(work: Callable[..., object]) -> Callable[[], None]:
        def run() -> None:
            with path.open("rb") as file:
                work(file)

        return run

    def post(file: object) -> None:
        http.post(f"/v1/{action}", files={"file": file}, data=said).raise_for_status()

    def empty_the_cache() -> None:
        for job in client.history().jobs:
            client.delete(job.id)

    calls = [
        on_file(lambda file: getattr(service, action)(file, **local)),
        lambda: getattr(client, action)(path, **said),
        on_file(post),
        lambda: command(*words, "--server", server.address),
    ]
    long, timed = path.stem.endswith(LONG), path.suffix != ".jpg"
    floor = on_file(sha256_of) if text or call == "verify" else lambda: decode_only(path, timed)
    compared = call == "check" and path.suffix in (".jpg", ".mp4")
    times = [wall(floor), wall(lambda: usual(path, timed)) if compared else ""]
    times += ["" if long else wall(each, empty_the_cache) for each in calls]
    times.append(wall(lambda: outputs.append(command(*words))))
    peak = int(re.findall(r"VmHWM:\s+(\d+)", outputs[-1])[0]) // 1024
    print("", call, path.name, *times, peak, "", sep=" | ", flush=True)


def main(calls: list[str]) -> None:
    paths = {call: list(map(made, INPUTS[call])) for call in calls}
    print(f"--help: {wall(lambda: subprocess.check_output([*COMMAND, '--help']))} s")
    print("call, input, floor, reference, in process, SDK, HTTP, --server, command, its peak MB")
    with (
        tempfile.TemporaryDirectory() as os.environ["VOUCHDESK_HOME"],
        serving(log=subprocess.DEVNULL) as server,
    ):
        service, usual = Service(load_settings()), Reference()
        for call in calls:
            for path in paths[call]:
                time_call(call, path, service, server, usual)


if __name__ == "__main__":
    main(sys.argv[1:] or list(INPUTS))
