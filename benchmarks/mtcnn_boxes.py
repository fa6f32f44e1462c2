"""Compare our face boxes with facenet-pytorch's.

Usage: mtcnn_boxes.py PICTURE...    Needs facenet-pytorch; see docs/speed.md.
"""

import sys

import cv2
import numpy as np

from reference import MTCNN
from vouchdesk_models.media.mtcnn import FaceDetector, overlaps
from vouchdesk_models.pack import Pack


def main(paths: list[str]) -> None:
    original, ours = MTCNN(keep_all=True), FaceDetector()
    smallest = Pack().manifest.face.min_face_pixels
    best = []
    for path in paths:
        pixels = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
        boxes, confidences = original.detect(pixels)
        found = np.array([np.zeros(4), *(face.box for face in ours.detect(pixels))])
        for box, confidence in zip([] if boxes is None else boxes, confidences, strict=False):
            if confidence > 0.9 and max(box[2:] - box[:2]) >= smallest:
                best.append(overlaps(box[None].astype(float), found)[0].max())
    matched = [overlap for overlap in best if overlap > 0.5]
    print(f"{len(matched)} of {len(best)} faces found, median overlap {np.median(matched):.2f}")


if __name__ == "__main__":
    main(sys.argv[1:])
