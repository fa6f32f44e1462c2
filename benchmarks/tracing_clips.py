"""How often a re-posted clip is called a copy and placed rightly, and a swapped one is found.

Usage: tracing_clips.py CORPUS SPLIT [COUNT]
"""

import io
import os
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import resharing
from footage import clip
from tracing import read_index, report
from vouchdesk_provenance.matching.pictures import within
from vouchdesk_server.service import Service, Signing
from vouchdesk_server.settings import load_settings

GENUINE_SETS = {
    "train": ("ffpp", "real_celebv", "real_misc"),
    "test": ("ffpp", "celebdf", "dfdc_clips", "real_lrs3"),
}
SECONDS = 6


def opening(path: str, start: int = 0) -> tuple[list[np.ndarray], int]:
    with av.open(path) as container:
        rate = round(container.streams.video[0].average_rate)
        decoded = islice(container.decode(video=0), start * rate, (start + SECONDS) * rate)
        return [within(frame.to_ndarray(format="rgb24"), 1280) for frame in decoded], rate


def even(pixels: np.ndarray) -> np.ndarray:
    return pixels[: len(pixels) // 2 * 2, : pixels.shape[1] // 2 * 2]


def repost(frames: list[np.ndarray], rate: int, rng: np.random.Generator) -> tuple[bytes, float]:
    """A re-encoded excerpt, and the second at which it starts."""
    first = int(rng.integers(len(frames) // 3)) if rng.random() < 0.7 else 0
    new_rate = int(rng.choice([rate, rate, 24, 30, 15]))
    chances = {resharing.crop: 0.5, resharing.mirror: 0.2, resharing.resize: 0.8}
    chances[resharing.border] = 0.2
    steps = [step for step, chance in chances.items() if rng.random() < chance]
    seed = rng.integers(2**32)

    def reframe(pixels: np.ndarray) -> np.ndarray:
        same = np.random.default_rng(seed)
        for step in steps:
            pixels = np.ascontiguousarray(step(pixels, same))
        return even(pixels)

    shown = (frames[int(at)] for at in np.arange(first, len(frames), rate / new_rate))
    quality = {"crf": str(rng.integers(22, 31))}
    return clip(map(reframe, shown), rate=new_rate, options=quality), first / rate


def outcome(service: Service, content: bytes, start: float) -> str:
    found = service.verify(io.BytesIO(content)).provenance
    if found.match and any(change.kind == "face_replaced" for change in found.match.changes):
        return "face replaced"
    misplaced = found.match and abs(found.match.start - start) > 0.15
    return found.status.value + (", misplaced" if misplaced else "")


def trials(service: Service, real: dict, fakes: list[dict], seed: int) -> Iterator[tuple[str, str]]:
    (frames, rate), rng = opening(real["path"]), np.random.default_rng(seed)
    original = io.BytesIO(clip(map(even, frames), rate=rate))
    service.sign(original, said=Signing(override="Benchmark"))
    for _ in range(2):
        yield "honest re-post", outcome(service, *repost(frames, rate, rng))
    later, _ = opening(real["path"], SECONDS)
    if len(later) > 2 * rate:
        found = outcome(service, *repost(later, rate, rng))
        yield "later footage of the same shot", found.partition(",")[0]
    for fake in fakes:
        altered, _ = opening(fake["path"])
        ends = [(frames[at], altered[at]) for at in (0, min(len(frames), len(altered)) - 1)]
        if all(a.shape == b.shape and (cv2.absdiff(a, b) > 25).mean() < 0.03 for a, b in ends):
            yield "paired swap", outcome(service, *repost(altered[: len(frames)], rate, rng))
            break


def main(corpus: Path, split: str, count: int) -> None:
    rows = [row for row in read_index(corpus) if row["split"] == split]
    rows = [row for row in rows if row["set"] in GENUINE_SETS[split]]
    # One clip of each group, since two files of a group may hold the same footage.
    genuine = list({row["group"]: row for row in rows if row["label"] == "real"}.values())
    with tempfile.TemporaryDirectory() as os.environ["VOUCHDESK_HOME"]:
        service, jobs = Service(load_settings()), []
        for seed, real in enumerate(genuine[:count]):
            fakes = [r for r in rows if (r["label"], r["group"]) == ("fake", real["group"])]
            jobs.append((service, real, fakes, seed))
        report(trials, jobs)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]) if len(sys.argv) > 3 else 60)
