"""vouchdesk train"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from vouchdesk_models.training.recipe import Recipe
from vouchdesk_server.cli import options


def train(
    data: options.Data,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the pack.")] = Path("pack"),
    backbone: Annotated[
        str | None,
        Option(
            help="Start from a pretrained encoder, which is downloaded: efficientnet_b0, "
            "facebook/dinov2-small or any timm model."
        ),
    ] = None,
    start: Annotated[
        Path | None,
        Option("--from", metavar="DIR", help="Go on from this pack; by default, the shipped one."),
    ] = None,
    teacher: Annotated[Path | None, Option(metavar="DIR", help="Learn from this pack too.")] = None,
    epochs: Annotated[int, Option(min=1)] = Recipe.epochs,
    steps_per_epoch: Annotated[
        int | None, Option(min=1, help="By default, about one pass over the faces.")
    ] = None,
    batch_size: Annotated[int, Option(min=10, help="Crops a step.")] = Recipe.batch_size,
    learning_rate: Annotated[
        float | None, Option(min=0, help="The peak. By default, one that suits the start.")
    ] = None,
    patience: Annotated[
        int, Option(min=1, help="Stop after this many epochs with no gain.")
    ] = Recipe.patience,
    seed: Annotated[int, Option(min=0, max=2**32)] = Recipe.seed,
    crop_size: Annotated[
        int, Option(min=64, max=1024, help="Pixels, for a new backbone.")
    ] = Recipe.crop_size,
    validation_share: Annotated[
        float, Option(min=0, max=0.9, help="Of the groups.")
    ] = Recipe.validation_share,
    hold_out: Annotated[
        list[str] | None, Option(metavar="SET", help="Validate on this whole set. Repeatable.")
    ] = None,
    weight: Annotated[
        list[str] | None,
        Option(metavar="SET=N", help="Draw this set N times as often. Repeatable."),
    ] = None,
    crops: Annotated[
        Path | None, Option(metavar="FILE", help="A crop cache to share between runs.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the checkpoint in --out.")] = False,
) -> None:
    """Train the face model on labelled files, and write a calibrated model pack."""
    recipe = Recipe(
        data=data,
        backbone=backbone,
        start=start,
        teacher=teacher,
        epochs=epochs,
        steps_per_epoch=steps_per_epoch,
        batch_size=batch_size,
        learning_rate=learning_rate,
        patience=patience,
        seed=seed,
        crop_size=crop_size,
        validation_share=validation_share,
        held_out_sets=tuple(hold_out or ()),
        set_weights=dict(map(_weight, weight or ())),
    )
    from vouchdesk_models.training.calibrate import ENOUGH_GENUINE
    from vouchdesk_models.training.train import train

    calibration = train(recipe, out, resume, crops).manifest.face.calibration
    print(f"Wrote the pack to {out}. Its threshold is {calibration.threshold:.3f}.")
    for kind, rate in calibration.error_rates.items():
        missed = (
            ""
            if rate.miss_rate is None
            else f", and missed {rate.miss_rate:.1%} of {rate.fake_files} fake"
        )
        flagged = f"{rate.false_alarm_rate:.1%} of {rate.genuine_files} real"
        print(f"On {kind} validation it flagged {flagged}{missed}.")
    if sum(rate.genuine_files for rate in calibration.error_rates.values()) < ENOUGH_GENUINE:
        print(
            f"With fewer than {ENOUGH_GENUINE} real validation files, the threshold is kept high."
        )
    if calibration.advisory:
        print("Its validation AUC is under 0.75, so its scores will be shown but give no verdict.")


def _weight(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    try:
        if name and 0 < float(number) < float("inf"):
            return name, float(number)
    except ValueError:
        pass
    raise typer.BadParameter(f'"{text}" is not SET=N, with N above 0.', param_hint="--weight")
