"""Small and large files to time, made from public-domain pictures and a public recording."""

import io
import sys
from collections.abc import Callable
from pathlib import Path

import av
import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from footage import clip, head, picture, portrait, swapped, swaying
from voices import BY_A_PERSON, RATE, VOICE_NOTE, saved, spoken, with_sound


def framed(width: int, height: int, face=portrait) -> np.ndarray:
    square = cv2.resize(face(), (height, height), interpolation=cv2.INTER_CUBIC)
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


def speech(seconds: int) -> np.ndarray:
    return np.resize(spoken(), seconds * RATE)


def talk(width: int, height: int, frames: int, times: int, face=portrait) -> bytes:
    footage = looped(clip(swaying(framed(width, height, face), frames)), times)
    return with_sound(footage, speech(frames * times // 25))


MAKERS: dict[str, Callable[[], bytes]] = {
    "thumbnail.jpg": lambda: picture(head(160), "JPEG"),
    "1-megapixel.jpg": lambda: picture(framed(1224, 816), "JPEG"),
    "48-megapixels.jpg": lambda: picture(framed(8000, 6000), "JPEG"),
    "40-faces.jpg": lambda: picture(np.tile(head(256), (5, 8, 1)), "JPEG"),
    "360p-10s.mp4": lambda: talk(640, 360, 250, 1),
    "360p-10s-fake.mp4": lambda: talk(640, 360, 250, 1, swapped),
    "4k-10s.mp4": lambda: talk(3840, 2160, 50, 5),
    "360p-6min.mp4": lambda: talk(640, 360, 250, 36),
    "360p-1h.mp4": lambda: talk(640, 360, 250, 360),
    "speech-10s.ogg": lambda: saved(speech(10), VOICE_NOTE),
    "speech-1h.ogg": lambda: saved(speech(3600), VOICE_NOTE._replace(hurried=True)),
    "post.txt": BY_A_PERSON.encode,
    "180-kilobytes.txt": (f"{BY_A_PERSON}\n" * 600).encode,
    "copy-1-megapixel.jpg": lambda: picture(framed(1224, 816)[60:, 40:], "JPEG"),
    "copy-48-megapixels.jpg": lambda: picture(framed(8000, 6000), "JPEG", quality=60),
    "copy-360p-10s.mp4": lambda: clip(swaying(framed(640, 360), 250), options={"crf": "26"}),
}


def made(name: str) -> Path:
    """It is kept in build/inputs for the next run."""
    path = Path(__file__).parents[1] / "build" / "inputs" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(MAKERS[name]())
    return path
