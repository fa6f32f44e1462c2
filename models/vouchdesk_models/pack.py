"""A model pack: a folder of ONNX files and a manifest with their hashes and calibration."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError

from vouchdesk_models.calibration import LEVEL_NAMES, Level, Section
from vouchdesk_models.errors import PackError

SHIPPED = Path(__file__).parent / "weights" / "pack"
FORMAT = 2
MANIFEST = "pack.json"
CARD = "MODEL_CARD.md"
FACE_TRUNK = "face_trunk.onnx"
FACE_TAIL = "face_tail.onnx"
FACE_FEATURES = "face_features.npz"
TEXTURE = "texture.onnx"
ANOMALY = "anomaly.onnx"
PICTURE_ENCODER = "picture_encoder.onnx"
PICTURE_HEAD = "picture_head.onnx"
RESTORER = "restorer.onnx"
SPEECH = "speech.onnx"
SYNC_MOUTH = "sync_mouth.onnx"
SYNC_VOICE = "sync_voice.onnx"
TEXT = "text.onnx"
TEXT_TOKENS = "text_tokens.json"


class FaceSection(Section):
    backbone: str
    backbone_config: str = ""
    crop_size: int = Field(ge=32, le=1024)
    min_face_pixels: int


class Manifest(Section):
    format: int = FORMAT
    version: str
    files: dict[str, str]
    """SHA-256 by file name."""
    face: FaceSection
    levels: dict[str, Level]


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """It had the face check alone, with one calibration for all media."""
    calibration, levels = fields["face"]["calibration"], {}
    for name in LEVEL_NAMES:
        rate = {"error_rate": calibration["error_rates"].get(name.partition("/")[0])}
        levels[name] = {"checks": {"faces": calibration | rate}}
    return fields | {"levels": levels}


@lru_cache(8)  # every check asks which pack is active
def _parsed(raw: bytes, folder: Path) -> Manifest:
    fields = json.loads(raw)
    if fields["format"] > FORMAT:
        raise PackError(f"The model pack in {folder} needs a newer Vouchdesk.")
    return Manifest.model_validate(_from_format_1(fields) if fields["format"] == 1 else fields)


class Pack:
    def __init__(self, folder: Path = SHIPPED) -> None:
        self.folder = folder
        raw = self._read(MANIFEST)
        self.sha256 = hashlib.sha256(raw).hexdigest()
        try:
            self.manifest = _parsed(raw, folder)
        except (ValidationError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise PackError(f"{folder / MANIFEST} is not a pack manifest: {error}") from error

    def __contains__(self, name: str) -> bool:
        return name in self.manifest.files

    def read(self, name: str) -> bytes:
        """A file's bytes, once they match the manifest."""
        content = self._read(name)
        if hashlib.sha256(content).hexdigest() != self.manifest.files.get(name):
            raise PackError(f"{self.folder / name} does not match its hash. Restore the pack.")
        return content

    def read_all(self) -> dict[str, bytes]:
        return {name: self.read(name) for name in self.manifest.files}

    def verified(self) -> Self:
        for name in self.manifest.files:
            self.read(name)
        return self

    def _read(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except OSError as error:
            raise PackError(
                f"The model pack in {self.folder} cannot be read: {name}: {error.strerror}."
            ) from error


def write_pack(
    folder: Path, version: str, face: FaceSection, levels: dict[str, Level], files: dict[str, bytes]
) -> Pack:
    """The manifest goes last, so a pack that was cut short never loads."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    manifest = Manifest(version=version, files=hashes, face=face, levels=levels)
    (folder / MANIFEST).write_bytes(manifest.model_dump_json(indent=2).encode() + b"\n")
    return Pack(folder)
