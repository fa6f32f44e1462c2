"""Time federated rounds over Flower, with three sites here, for few files and ten times as many.

Usage: rounds.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from partners import labelled_folder
from servers import COMMAND

ROUNDS = 5


def demo(files: int, folder: Path) -> None:
    data = labelled_folder(folder / "data", range(files // 2))
    command = [*COMMAND, "federate", "demo", data, "--json", "--rounds", str(ROUNDS)]
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        ended = [time.perf_counter() for _ in process.stdout]
    assert process.returncode == 0
    preparing, first, *later, judging = np.diff([started, *ended])
    print(
        f"{files} files: starting and preparing {preparing:.0f} s, first round {first:.1f} s,",
        f"each later round {np.median(later):.1f} s, judging {judging:.0f} s",
        flush=True,
    )


if __name__ == "__main__":
    for count in (120, 1200):
        with tempfile.TemporaryDirectory() as scratch:
            demo(count, Path(scratch))
