"""How far a picture's score moves when it is saved in another way.

Usage: steadiness.py DATA SET...
"""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from awkward import COLOUR_PICTURES, GREY_PICTURES
from footage import picture
from vouchdesk_models.parallel import ordered_map
from vouchdesk_models.training.cache import spread
from vouchdesk_models.training.dataset import Item
from vouchdesk_models.training.evaluate import select
from vouchdesk_server.service import Service
from vouchdesk_server.settings import load_settings

WAYS = ("tiff", "sideways-PNG", "jpeg", "cmyk", "webp", "palette", "grey")
PER_SET = 80
SERVICE = Service(load_settings())


def scores(item: Item) -> list[float | None]:
    pixels = np.asarray(Image.open(item.path).convert("RGB"))
    saved = [(COLOUR_PICTURES | GREY_PICTURES)[way](pixels) for way in WAYS]
    return [SERVICE.check(io.BytesIO(content)).score for content in (picture(pixels), *saved)]


def main(data: str, *sets: str) -> None:
    items = [item for name in sets for item in spread(select(Path(data), None, [name]), PER_SET)]
    table = np.array([row for row in ordered_map(scores, items) if None not in row])
    for way, shifts in zip(WAYS, np.abs(table[:, 1:] - table[:, :1]).T, strict=True):
        over = f"{(shifts > 0.15).mean():.1%} of {len(shifts)} over 0.15"
        print(f"{way}: median shift {np.median(shifts):.3f}, {over}")


if __name__ == "__main__":
    main(*sys.argv[1:])
