"""A whole training run: from labelled files to a calibrated model pack."""

import hashlib
import json
from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import torch

from vouchdesk_models import pack
from vouchdesk_models.analyser import Analyser
from vouchdesk_models.checks.faces import FaceCheck, OnnxFaceModel
from vouchdesk_models.errors import DatasetError, TrainingError
from vouchdesk_models.pack import FaceSection, Pack
from vouchdesk_models.training.backbones import Backbone
from vouchdesk_models.training.batches import Batches
from vouchdesk_models.training.cache import CropCache, Example
from vouchdesk_models.training.calibrate import UNCALIBRATED, calibrate
from vouchdesk_models.training.dataset import Split, only_sets, read_dataset, split_for_training
from vouchdesk_models.training.export import from_pack, to_onnx
from vouchdesk_models.training.extract import fill_cache
from vouchdesk_models.training.features import pack_features
from vouchdesk_models.training.fit import Schedule, fit
from vouchdesk_models.training.network import FaceNetwork
from vouchdesk_models.training.objective import Objective
from vouchdesk_models.training.recipe import Recipe
from vouchdesk_models.training.scoring import score_files
from vouchdesk_models.training.validation import Validation

MIN_FACE_PIXELS = 56


def train(recipe: Recipe, out: Path, resume: bool = False, crops: Path | None = None) -> Pack:
    """Write the pack to `out`, and the checkpoint and crop cache to `out`/work."""
    if recipe.backbone and recipe.start:
        raise TrainingError("Choose a backbone or a pack to start from, not both.")
    items = read_dataset(recipe.data)
    only_sets(items, recipe.set_weights)
    split = split_for_training(items, recipe.validation_share, recipe.held_out_sets)
    state = _claim(out / "work", recipe, split, resume)
    torch.manual_seed(recipe.seed)
    if recipe.backbone:
        parent = None
        network = FaceNetwork(Backbone(recipe.backbone, recipe.crop_size), not state.exists())
    else:
        parent = Pack(recipe.start or pack.SHIPPED)
        network = from_pack(parent)
    teacher = from_pack(Pack(recipe.teacher)) if recipe.teacher else None
    size = network.backbone.crop_size
    if teacher and teacher.backbone.crop_size != size:
        raise TrainingError(f"The teacher must take crops of {size} pixels, as its pupil does.")

    cache = CropCache(crops or out / "work" / "crops.sqlite")
    fill_cache(cache, split.train + split.validation)
    seen, unseen = cache.examples(split.train), cache.examples(split.validation)
    _require_both_labels(seen, unseen)
    steps = recipe.steps_per_epoch or max(10, len(seen) // recipe.batch_size)
    fit(
        Objective(network, teacher),
        Batches(cache, seen, recipe.set_weights, recipe.batch_size, size, recipe.seed),
        Validation(cache, unseen, size),
        Schedule(
            recipe.epochs,
            steps,
            recipe.peak_learning_rate,
            recipe.patience,
            recipe.seed,
            bool(parent),
        ),
        state,
    )
    trained = make_pack(network, cache, split, recipe.held_out_sets, out)
    (out / pack.CARD).write_text(_card(trained, recipe, split, parent), encoding="utf-8")
    return trained


def make_pack(
    network: FaceNetwork, cache: CropCache, split: Split, unseen_sets: tuple[str, ...], out: Path
) -> Pack:
    """Export, then calibrate the exported model on whole validation files, as it will be served."""
    files = to_onnx(network)
    model = OnnxFaceModel(files[pack.FACE_TRUNK], files[pack.FACE_TAIL])
    backbone = network.backbone
    face = FaceSection(
        backbone=backbone.name,
        backbone_config=backbone.config,
        crop_size=backbone.crop_size,
        min_face_pixels=MIN_FACE_PIXELS,
        calibration=UNCALIBRATED,
    )
    scored = score_files(Analyser([FaceCheck(model, face)]), split.validation, "Calibrating")
    face = face.model_copy(update={"calibration": calibrate(scored, unseen_sets)})
    seen, unseen = cache.examples(split.train), cache.examples(split.validation)
    files[pack.FACE_FEATURES] = pack_features(model, cache, seen, unseen, backbone.crop_size)
    return pack.write_pack(out, datetime.now(UTC).strftime("%Y.%m.%d"), face, files)


def _claim(work: Path, recipe: Recipe, split: Split, resume: bool) -> Path:
    """The checkpoint's path, once it is certain that no other run's results will be lost."""
    state, record = work / "checkpoint.safetensors", work / "recipe.json"
    paths = {
        name: value.resolve() for name, value in vars(recipe).items() if isinstance(value, Path)
    }
    listing = [(item.path.resolve(), item.fake, item.group) for item in split.train]
    choices = asdict(recipe) | paths | {"data": hashlib.sha256(ascii(listing).encode()).hexdigest()}
    del choices["epochs"], choices["patience"]  # a resumed run may be given longer
    wanted = json.loads(json.dumps(choices, default=str))
    if state.exists() and resume:
        recorded = json.loads(record.read_bytes())
        if changed := [name for name in wanted if wanted[name] != recorded.get(name)]:
            raise TrainingError(
                f"The run in {work.parent} was started with different {', '.join(changed)}. "
                "Repeat its options, or choose another --out."
            )
    elif state.exists():
        raise TrainingError(f"{work.parent} holds a run. Add --resume, or choose another --out.")
    elif (work.parent / pack.MANIFEST).exists():
        raise TrainingError(f"{work.parent} holds a model pack. Choose another --out.")
    work.mkdir(parents=True, exist_ok=True)
    record.write_text(json.dumps(wanted, indent=2), encoding="utf-8")
    return state


def _require_both_labels(seen: list[Example], unseen: list[Example]) -> None:
    for side, examples in (("training", seen), ("validation", unseen)):
        for label, fake in (("real", False), ("fake", True)):
            if not any(e.item.fake == fake and e.size >= MIN_FACE_PIXELS for e in examples):
                raise DatasetError(
                    f"No {label} file with a face of {MIN_FACE_PIXELS} pixels is left for {side}. "
                    "Each label needs faces in several groups; add files or change "
                    "--validation-share."
                )


def _card(trained: Pack, recipe: Recipe, split: Split, parent: Pack | None) -> str:
    sides = (split.train, split.validation)
    counts = [Counter((item.set, item.fake) for item in side) for side in sides]
    rows = [
        f"| `{name}` | " + " | ".join(f"{n[name, False]} / {n[name, True]}" for n in counts) + " |"
        for name in sorted({name for count in counts for name, _ in count})
    ]
    origin = f"pack {parent.manifest.version} ({parent.sha256})" if parent else recipe.backbone
    lines = [
        f"# Model pack {trained.manifest.version}",
        "",
        f"Trained from {origin} with seed {recipe.seed}. The terms of that starting point, of any",
        "teacher and of the data below apply. Thresholds and error rates are in `pack.json`.",
        "",
        "| Set | Training, real / fake | Validation, real / fake |",
        "|---|---|---|",
        *rows,
    ]
    return "\n".join(lines) + "\n"
