"""How often a re-share is called a copy, an edit is found, and a stranger is matched.

Usage: tracing.py CORPUS SPLIT [COUNT]
"""

import csv
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import resharing
from footage import head
from vouchdesk_models.media.decode import open_media
from vouchdesk_models.media.limits import Limits
from vouchdesk_models.media.mtcnn import FaceDetector
from vouchdesk_models.parallel import ordered_map
from vouchdesk_provenance.matching.keyframes import Recorder
from vouchdesk_provenance.matching.pictures import overlap
from vouchdesk_provenance.matching.references import Original, References
from vouchdesk_provenance.matching.trace import Tracer

PICTURE_SETS = {
    "train": ("fddb_press", "laboratoriet_game", "imagenet_sample", "tpdne_ffhq_1024"),
    "test": ("fddb_press", "us_house", "openfake_survey", "inswapper_ffhq"),
}
STRANGER_SETS = ("imagenet_sample", "london_faces", "sdfd_sd21", "yonsei_photoshop", "ecuador_flux")
SWAP_SETS = ("ffpp", "celebdf", "dfdc_clips")
FRAMES = (10, 70, 130)
LATER = (2, 12)  # frames between two shots of a burst
DETECTOR = FaceDetector()


def find_faces(pixels):
    return [tuple(face.box) for face in DETECTOR.detect(pixels)]


def load(path):
    with open(path, "rb") as file, open_media(file, Limits()) as source:
        return next(source.runs(lambda _: None)).frames[0]


def frames(path, wanted):
    with av.open(path) as container:
        decoded = enumerate(islice(container.decode(video=0), max(wanted) + 1))
        return {at: frame.to_ndarray(format="rgb24") for at, frame in decoded if at in wanted}


def sign(references, name, pixels):
    recorder = Recorder()
    recorder.observe(
        [pixels], 0, [face.size for face in DETECTOR.detect(pixels) if face.size >= 56]
    )
    references.add([(Original(name), recorder.keyframes())])


def trace(references, pixels, name=None):
    tracer = Tracer(references, find_faces, lambda found: name is None or found == name)
    tracer.observe(pixels, 0)
    return tracer.conclude(None, None, False)


def outcome(traced):
    if traced is None:
        return "unknown"
    kinds = {change.kind for change in traced.match.changes}
    return "face replaced" if "face_replaced" in kinds else "altered" if kinds else "copy"


def reshare_with(pixels, box, rng):
    """A re-share that keeps this box in view, and where the box went."""
    marker = np.zeros_like(pixels)
    marker[box[1] : box[1] + box[3], box[0] : box[0] + box[2], 1] = 255
    for seed in rng.integers(2**32, size=30):
        moved = resharing.reshare(marker, np.random.default_rng(seed)).astype(int)
        left, top, width, height = cv2.boundingRect(
            (moved[..., 1] - moved[..., 0] > 128).astype("u1")
        )
        if height and abs(width / height * box[3] / box[2] - 1) < 0.06:
            break
    return resharing.reshare(pixels, np.random.default_rng(seed)), (
        left,
        top,
        left + width,
        top + height,
    )


def as_box(face):
    left, top, right, bottom = np.maximum(face, 0).astype(int).tolist()
    return left, top, right - left, bottom - top


def pictures(references, path, seed) -> Iterator[tuple[str, str]]:
    pixels, rng = load(path), np.random.default_rng(seed)
    for _ in range(2):
        traced = trace(references, resharing.reshare(pixels, rng))
        yield "honest re-share", outcome(traced)
    yield (
        "small patch",
        outcome(trace(references, resharing.reshare(resharing.patch(pixels, None, rng), rng))),
    )
    if faces := find_faces(pixels):
        edit, box = resharing.HONEST_EDITS[seed % len(resharing.HONEST_EDITS)], as_box(faces[0])
        yield (
            edit.__name__,
            outcome(trace(references, reshare_with(edit(pixels, box, rng), box, rng)[0])),
        )
        donor = cv2.resize(head()[50:190, 70:186], None, fx=2, fy=2)
        shared, _ = reshare_with(resharing.paste_face(pixels, box, donor, rng), box, rng)
        yield "pasted face", outcome(trace(references, shared))


def swaps(references, fake, originals, seed) -> Iterator[tuple[str, str]]:
    rng, altered = np.random.default_rng(seed), frames(fake["path"], FRAMES)
    for row in originals:
        real = frames(row["path"], {*FRAMES, *(at + gap for at in FRAMES for gap in LATER)})
        for at in altered.keys() & real.keys():
            if (
                real[at].shape != altered[at].shape
                or np.median(cv2.absdiff(real[at], altered[at])) > 3
            ):
                continue
            gap = cv2.absdiff(real[at], altered[at]).mean(axis=2)
            boxes = [as_box(face) for face in find_faces(real[at])]
            errors = [gap[y : y + h, x : x + w].mean() for x, y, w, h in boxes]
            if (
                not boxes
                or cv2.blur(gap, (40, 40)).max() > 5 * max(errors)
                or (gap > 25).mean() > 0.05
            ):
                continue  # another take, or a moment with no face
            name, box = f"{fake['path']}@{at}", boxes[np.argmax(errors)]
            sign(references, name, real[at])
            shared, face = reshare_with(altered[at], box, rng)
            traced = trace(references, shared, name)
            found = [c.box for c in traced.match.changes] if traced else []
            on_face = any(
                overlap(face, (b.left, b.top, b.left + b.width, b.top + b.height)) > 0.03
                for b in found
            )
            result = "altered elsewhere" if found and not on_face else outcome(traced)
            yield f"{fake['set']} {fake['generator']}", result
            yield (
                "honest re-share of a frame",
                outcome(trace(references, resharing.reshare(real[at], rng), name)),
            )
            for later in sorted(real.keys() & {at + gap for gap in LATER}):
                traced = trace(references, resharing.reshare(real[later], rng), name)
                yield f"{later - at} frames later", outcome(traced)
            references.drop(name)


def report(work, jobs):
    tallies: dict[str, Counter] = {}
    for results in ordered_map(lambda job: list(work(*job)), jobs):
        for kind, result in results:
            tallies.setdefault(kind, Counter())[result] += 1
    for kind, tally in sorted(tallies.items()):
        shares = ", ".join(
            f"{name} {n} ({n / tally.total():.1%})" for name, n in tally.most_common()
        )
        print(f"{kind}, of {tally.total()}: {shares}", flush=True)


def read_index(corpus: Path) -> list[dict[str, str]]:
    with (corpus / "index.csv").open() as index:
        every = [row | {"path": str(corpus / row["path"])} for row in csv.DictReader(index)]
    np.random.default_rng(0).shuffle(every)
    return every


def main(corpus: Path, split: str, count: int) -> None:
    cv2.setNumThreads(1)
    every = read_index(corpus)
    rows = [row for row in every if row["split"] == split]
    by_set = (
        [r["path"] for r in rows if r["set"] == name and (r["label"] == "real" or "fake" in name)]
        for name in PICTURE_SETS[split]
    )
    signed = [path for paths in by_set for path in paths[: count // 4]]
    with tempfile.TemporaryDirectory() as folder:
        references = References(Path(folder) / "references.sqlite")
        list(ordered_map(lambda path: sign(references, path, load(path)), signed))
        report(pictures, [(references, path, seed) for seed, path in enumerate(signed)])
        fakes = [r for r in rows if r["set"] in SWAP_SETS and r["label"] == "fake"][:count]
        paired = [
            [
                r
                for r in rows
                if (r["label"], r["set"], r["group"]) == ("real", f["set"], f["group"])
            ]
            for f in fakes
        ]
        report(
            swaps,
            [
                (references, *pair, seed)
                for seed, pair in enumerate(zip(fakes, paired, strict=True))
                if pair[1]
            ],
        )
        strangers = [
            r["path"] for r in every if r["set"] in STRANGER_SETS and r["path"] not in signed
        ]
        report(
            lambda path: [("unrelated", outcome(trace(references, load(path))))],
            [(p,) for p in strangers[: count * 15 // 2]],
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]) if len(sys.argv) > 3 else 400)
