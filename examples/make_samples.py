"""Write a genuine and a manipulated picture and clip, for a first try.

All four come from NASA's public-domain portrait of Eileen Collins, as scikit-image carries it.
The manipulation blends the face's own mirror image over it, at the low resolution of a face swap.
"""

import sys
from pathlib import Path

import av
import cv2
import numpy as np
import skimage.data
from PIL import Image


def swap_face(portrait: np.ndarray) -> np.ndarray:
    mirrored = cv2.warpAffine(portrait, np.array([[-1.0, 0, 448], [0, 1, 1]]), (512, 512))
    donor = cv2.resize(cv2.resize(mirrored, None, fx=0.45, fy=0.45), (512, 512))
    mask = cv2.ellipse(np.zeros((512, 512), np.float32), (224, 124), (36, 44), 0, 0, 360, 1, -1)
    mask = cv2.GaussianBlur(mask, (0, 0), 3)
    return cv2.blendLinear(donor, portrait, mask, 1 - mask)


def write_clip(path: Path, pixels: np.ndarray) -> None:
    """Four seconds, panning across the picture."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": "18"}, width=400, height=400)
        for left in range(100):
            view = np.ascontiguousarray(pixels[:400, left : left + 400])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(view, "rgb24")))
        container.mux(stream.encode(None))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    portrait = skimage.data.astronaut()
    for name, pixels in (("genuine", portrait), ("swapped", swap_face(portrait))):
        Image.fromarray(pixels).save(folder / f"{name}.jpg", quality=92)
        write_clip(folder / f"{name}.mp4", pixels)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
