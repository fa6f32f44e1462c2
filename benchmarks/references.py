"""Time to trace a picture among very many references.

Usage: references.py CORPUS [REFERENCES]

The pictures sought are real. The crowd around them is made from the spots of other real
pictures, shuffled and jittered, so that common patterns fill the index as they would in life.
"""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import resharing
from tracing import load, outcome, read_index, sign, trace
from vouchdesk_models.parallel import ordered_map
from vouchdesk_provenance.matching.landmarks import INDEXED_SPOTS, Landmarks
from vouchdesk_provenance.matching.pictures import to_jpeg, within
from vouchdesk_provenance.matching.references import Keyframe, Original, References

SOUGHT = 100
DONORS = 2000
JITTER = 0.03  # of a description's length of 1, in each of its 72 numbers


def crowd(paths: list[str], count: int) -> Iterator[tuple[Original, list[Keyframe]]]:
    def study(path: str) -> tuple[np.ndarray, bytes]:
        pixels = load(path)
        return Landmarks.of(pixels, INDEXED_SPOTS).descriptions, to_jpeg(within(pixels, 256), 30)

    described, jpegs = zip(*ordered_map(study, paths), strict=True)
    spots, rng = np.concatenate(described), np.random.default_rng(0)
    for number in range(count):
        drawn = spots[rng.integers(len(spots), size=INDEXED_SPOTS)]
        made = Landmarks(drawn, drawn, drawn + rng.normal(0, JITTER, drawn.shape))
        yield Original(str(number)), [Keyframe(jpegs[number % len(jpegs)], hashes=made.hashes())]


def time_traces(references: References, kind: str, pictures: list[np.ndarray]) -> None:
    times, outcomes = [], Counter[str]()
    for pixels in pictures:
        started = time.perf_counter()
        outcomes[outcome(trace(references, pixels))] += 1
        times.append(1000 * (time.perf_counter() - started))
    median, slow = np.percentile(times, [50, 95])
    print(f"  {kind}: {median:.0f} ms, 95th percentile {slow:.0f}, {dict(outcomes)}", flush=True)


def main(corpus: Path, count: int) -> None:
    cv2.setNumThreads(1)
    rows, rng = read_index(corpus), np.random.default_rng(0)
    tested = [r["path"] for r in rows if r["split"] == "test" and r["set"] == "fddb_press"]
    large = [r["path"] for r in rows if r["set"] == "openfake_survey"]
    signed = tested[: SOUGHT // 2] + large[: SOUGHT // 2]
    donor_sets = ("fddb_press", "imagenet_sample", "laboratoriet_game")
    donors = [r["path"] for r in rows if r["split"] == "train" and r["set"] in donor_sets]
    copies = [resharing.reshare(load(path), rng) for path in signed]
    strangers = [load(path) for path in large[SOUGHT // 2 :][:SOUGHT]]
    with tempfile.TemporaryDirectory() as folder:
        references = References(Path(folder) / "references.sqlite")
        for path in signed:
            sign(references, path, load(path))
        print(f"{Path(folder, 'references.sqlite').stat().st_size / SOUGHT / 1e3:.0f} kB a picture")
        for size in (SOUGHT, count):
            if size > SOUGHT:
                references.add(crowd(donors[:DONORS], size - SOUGHT))
            print(f"{size:,} references")
            time_traces(references, "re-shared", copies)
            time_traces(references, "unrelated", strangers)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 100_000)
