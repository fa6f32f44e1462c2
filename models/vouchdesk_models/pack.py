"""A model pack: a folder of ONNX files and a manifest with their hashes and calibration."""

import hashlib
import json
import math
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from vouchdesk_models.errors import PackError

SHIPPED = Path(__file__).parent / "weights" / "pack"
FORMAT = 1
MANIFEST = "pack.json"
CARD = "MODEL_CARD.md"
FACE_TRUNK = "face_trunk.onnx"
FACE_TAIL = "face_tail.onnx"
FACE_FEATURES = "face_features.npz"


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class ErrorRate(_Section):
    """Measured per file at the threshold, on files that were not trained on."""

    false_alarm_rate: float
    genuine_files: int
    miss_rate: float | None
    fake_files: int


class Calibration(_Section):
    slope: float = Field(gt=0)
    intercept: float
    threshold: float
    """A file with a higher score is called fake."""
    doubt: float
    """From this score up to the threshold, the answer is that we cannot tell."""
    advisory: bool
    """The check did too poorly on unseen data to move a verdict."""
    error_rates: dict[Literal["image", "video"], ErrorRate]

    def probability(self, logit: float) -> float:
        return (1 + math.tanh((self.slope * logit + self.intercept) / 2)) / 2

    @property
    def doubtful_logit(self) -> float:
        """The logit whose score is halfway between doubt and the threshold."""
        score = (self.doubt + self.threshold) / 2
        return (math.log(score / (1 - score)) - self.intercept) / self.slope


class FaceSection(_Section):
    backbone: str
    backbone_config: str = ""
    crop_size: int = Field(ge=32, le=1024)
    min_face_pixels: int
    calibration: Calibration


class Manifest(_Section):
    format: int = FORMAT
    version: str
    files: dict[str, str]
    """SHA-256 by file name."""
    face: FaceSection


class Pack:
    def __init__(self, folder: Path = SHIPPED) -> None:
        self.folder = folder
        raw = self._read(MANIFEST)
        self.sha256 = hashlib.sha256(raw).hexdigest()
        try:
            fields = json.loads(raw)
            if fields["format"] > FORMAT:
                raise PackError(f"The model pack in {folder} needs a newer Vouchdesk.")
            self.manifest = Manifest.model_validate(fields)
        except (ValidationError, ValueError, KeyError, TypeError) as error:
            raise PackError(f"{folder / MANIFEST} is not a pack manifest: {error}") from error

    def read(self, name: str) -> bytes:
        """A file's bytes, once they match the manifest."""
        content = self._read(name)
        if hashlib.sha256(content).hexdigest() != self.manifest.files.get(name):
            raise PackError(f"{self.folder / name} does not match its hash. Restore the pack.")
        return content

    def _read(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except OSError as error:
            raise PackError(
                f"The model pack in {self.folder} cannot be read: {name}: {error.strerror}."
            ) from error


def write_pack(folder: Path, version: str, face: FaceSection, files: dict[str, bytes]) -> Pack:
    """The manifest goes last, so a pack that was cut short never loads."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    manifest = Manifest(version=version, files=hashes, face=face)
    (folder / MANIFEST).write_bytes(manifest.model_dump_json(indent=2).encode() + b"\n")
    return Pack(folder)
