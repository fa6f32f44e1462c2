"""Find faces with MTCNN: P-Net proposes over a pyramid, R-Net filters and O-Net places them."""

from collections.abc import Iterator, Sequence
from importlib.resources import files

import cv2
import numpy as np
from numpy.typing import NDArray

from vouchdesk_models.media.crop import Coordinates, Face, crop_patch, pad, shrink
from vouchdesk_models.media.source import Pixels
from vouchdesk_models.runtime import Floats, Network

_CELL = 12
_STRIDE = 2
_PYRAMID_STEP = 0.709
_PYRAMID_BORDER = 2  # lets a cell hang over the edge, as a close-up does
# The confidence that each stage needs.
_PROPOSE, _KEEP, _ACCEPT, _ACCEPT_CLOSE_UP, _FOLLOW = 0.6, 0.5, 0.9, 0.7, 0.6
_MAX_PROPOSALS = 20_000
_SAME_FACE = 0.7
_BATCH, _TILE_HEIGHT, _TILE_WIDTH = 8, 48, 320  # what stays in the CPU's cache
FILES = ("pnet.onnx", "rnet.onnx", "onet.onnx")


def read(name: str) -> bytes:
    return (files("vouchdesk_models") / "weights" / "mtcnn" / name).read_bytes()


def smallest_face(pixels: Pixels) -> float:
    """The size down to which to search. The cost falls with its square."""
    return float(np.clip(min(pixels.shape[:2]) / 14, 24, 56))


def overlaps(first: Coordinates, second: Coordinates) -> tuple[Coordinates, Coordinates]:
    """For each pair of boxes, their intersection over their union and over the smaller one."""
    corner = np.maximum(first[:, None, :2], second[None, :, :2])
    extent = np.minimum(first[:, None, 2:], second[None, :, 2:]) - corner
    shared = np.clip(extent, 0, None).prod(axis=2)
    area, other = (np.prod(boxes[:, 2:] - boxes[:, :2], axis=1) for boxes in (first, second))
    union = area[:, None] + other[None] - shared
    return shared / (union + 1e-9), shared / (np.minimum(area[:, None], other[None]) + 1e-9)


class FaceDetector:
    def __init__(self) -> None:
        self._pnet, self._rnet, self._onet = (Network(read(name)) for name in FILES)

    def detect(self, pixels: Pixels, known: Sequence[Face] = ()) -> list[Face]:
        """Every face in the picture, largest first. It spends no time on the known ones."""
        proposed = self._propose(pixels)
        proposed = proposed[~(overlaps(proposed, _boxes(known))[1] > _SAME_FACE).any(axis=1)]
        faces = self._confirm(pixels, self._filter(pixels, proposed), _ACCEPT)
        if not faces and not known:
            faces = self._confirm(pixels, _close_ups(pixels), _ACCEPT_CLOSE_UP)
        return sorted(faces, key=lambda face: -face.size)

    def follow(self, pixels: Pixels, faces: list[Face]) -> list[Face | None]:
        """Where each of these faces has moved to, for a hundredth of the cost of `detect`."""
        if not faces:
            return []
        placed, confidence = self._place(pixels, _boxes(faces))
        return [f if c > _FOLLOW else None for f, c in zip(placed, confidence, strict=True)]

    def _propose(self, pixels: Pixels) -> Coordinates:
        boxes, confidences = [np.empty((0, 4))], [np.empty(0, np.float32)]
        for level in _pyramid(pixels):
            offsets, confidence = self._scan(pad(level, *[_PYRAMID_BORDER] * 4))
            rows, columns = np.nonzero(confidence[0] > _PROPOSE)
            corners = np.stack([columns, rows], axis=1) * float(_STRIDE) - _PYRAMID_BORDER
            cells = np.hstack([corners, corners + _CELL])
            found = confidence[0, rows, columns]
            best = _strongest(cells, found, 0.5)
            scale = np.tile(np.divide(pixels.shape[1::-1], level.shape[1::-1]), 2)
            boxes.append(_shift(cells, offsets[0][:, rows, columns].T)[best] * scale)
            confidences.append(found[best])
        proposed = np.concatenate(boxes)
        return proposed[_strongest(proposed, np.concatenate(confidences), 0.7)]

    def _scan(self, level: Pixels) -> list[Floats]:
        """In tiles, which give the same answers sooner, and in little memory."""
        strips = []
        for rows in _tiles(level.shape[0], _TILE_HEIGHT):
            across = _tiles(level.shape[1], _TILE_WIDTH)
            strips.append(_joined([self._pnet(level[None, rows, each]) for each in across], -1))
        return _joined(strips, -2)

    def _filter(self, pixels: Pixels, boxes: Coordinates) -> Coordinates:
        if not len(boxes):
            return boxes
        squares, (offsets, confidence) = _run_on_squares(self._rnet, pixels, boxes, 24)
        kept = confidence > _KEEP
        moved = _shift(squares, offsets)[kept]
        return moved[_strongest(moved, confidence[kept], 0.6)]

    def _place(self, pixels: Pixels, boxes: Coordinates) -> tuple[list[Face], Floats]:
        squares, (offsets, marks, confidence) = _run_on_squares(self._onet, pixels, boxes, 48)
        sides = (squares[:, 2] - squares[:, 0])[:, None, None]
        landmarks = squares[:, None, :2] + marks.reshape(-1, 2, 5).transpose(0, 2, 1) * sides
        placed = zip(_shift(squares, offsets), landmarks, strict=True)
        return [Face(box, points) for box, points in placed], confidence

    def _confirm(self, pixels: Pixels, boxes: Coordinates, accept: float) -> list[Face]:
        """Two passes: the second centres the box, so that it depends little on the proposal."""
        faces: list[Face] = []
        for needed in (_FOLLOW / 2, accept):
            if not len(boxes):
                return []
            placed, confidence = self._place(pixels, boxes)
            order = [i for i in np.argsort(-confidence, kind="stable") if confidence[i] > needed]
            faces = distinct([placed[i] for i in order])
            boxes = _boxes(faces)
        return faces


def distinct(faces: list[Face]) -> list[Face]:
    """Drop each face that lies mostly within, or around, an earlier one."""
    boxes = _boxes(faces)
    kept: list[int] = []
    for index in range(len(faces)):
        if not (overlaps(boxes[index, None], boxes[kept])[1] > _SAME_FACE).any():
            kept.append(index)
    return [faces[index] for index in kept]


def _boxes(faces: Sequence[Face]) -> Coordinates:
    return np.array([face.box for face in faces]).reshape(-1, 4)


def _pyramid(pixels: Pixels) -> Iterator[Pixels]:
    height, width = pixels.shape[:2]
    scale = _CELL / smallest_face(pixels)
    level = pixels
    while min(height, width) * scale >= _CELL - _PYRAMID_BORDER:
        level = shrink(level, round(width * scale), round(height * scale))
        yield level
        scale *= _PYRAMID_STEP


def _tiles(length: int, step: int) -> list[slice]:
    overlap = _CELL - _STRIDE
    return [slice(at, at + step + overlap) for at in range(0, length - overlap, step)]


def _joined(answers: list[list[Floats]], axis: int) -> list[Floats]:
    return [np.concatenate(output, axis) for output in zip(*answers, strict=True)]


def _close_ups(pixels: Pixels) -> Coordinates:
    """Guesses for a face that fills the frame, which the first two networks often miss."""
    height, width = pixels.shape[:2]
    if min(height, width) < 2 * _CELL or not 0.5 < width / height < 2:
        return np.empty((0, 4))
    centre = np.array([width, height] * 2) / 2
    reach = np.array([-1, -1, 1, 1]) * min(height, width) / 2
    return np.array([centre + reach * zoom for zoom in (0.8, 1.05, 1.35)])


def _strongest(boxes: Coordinates, confidence: Floats, overlap: float) -> NDArray[np.intp]:
    sized = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).tolist()
    kept = cv2.dnn.NMSBoxes(sized, confidence.tolist(), 0, overlap, top_k=_MAX_PROPOSALS)
    return np.asarray(kept, np.intp)


def _shift(boxes: Coordinates, offsets: Floats) -> Coordinates:
    moved: Coordinates = boxes + offsets * np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    return moved


def _run_on_squares(
    network: Network, pixels: Pixels, boxes: Coordinates, size: int
) -> tuple[Coordinates, list[Floats]]:
    sides = np.maximum(np.round((boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True)), 1)
    corners = np.round((boxes[:, :2] + boxes[:, 2:] - sides) / 2)
    squares = np.hstack([corners, corners + sides])
    whole = squares.astype(int).tolist()
    batches = [
        network(np.stack([crop_patch(pixels, square, size) for square in whole[at : at + _BATCH]]))
        for at in range(0, len(whole), _BATCH)
    ]
    return squares, _joined(batches, 0)
