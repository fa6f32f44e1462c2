"""Make a run's change into a candidate pack, and put it through the gate."""

import hashlib
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from vouchdesk_federated.active import family
from vouchdesk_federated.coordinator.rounds import Post, Progress, ask
from vouchdesk_federated.letters import Evaluate, Letter, Report, Why
from vouchdesk_federated.promotion import gate
from vouchdesk_federated.promotion.gate import Criterion
from vouchdesk_federated.promotion.recalibrate import recalibrate
from vouchdesk_federated.promotion.regression import Regression
from vouchdesk_models.calibration import Level
from vouchdesk_models.pack import CARD, FACE_TAIL, Pack, write_pack
from vouchdesk_models.training.tuning import Tunable
from vouchdesk_models.training.weights import Weights, changed, write_weights

_SHARES = (1, 0.9, 0.8, 0.65, 0.5)


@dataclass(frozen=True)
class Outcome:
    candidate: Pack
    criteria: list[Criterion]
    left_out: dict[str, str]
    """Why a site gave no report."""

    @property
    def promoted(self) -> bool:
        return all(each.passed for each in self.criteria)

    @property
    def final(self) -> bool:
        """Otherwise the same candidate may yet pass, once absent sites report."""
        passed = [each.passed for each in self.criteria]
        return False in passed or None not in passed or not self.left_out

    def kept_as(self, pack: Pack) -> Outcome:
        return replace(self, candidate=pack)


def judge_candidate(model: Tunable, progress: Progress, post: Post, folder: Path) -> Outcome:
    """It is written to `folder`, whether or not it passes.

    If the whole change forgets, or raises false alarms, less of it is tried.
    """
    for share in _SHARES:
        change = changed({}, progress.change, share)
        levels, known = _on_regression_set(model, changed(model.weights, change))
        if share != _SHARES[-1] and any(each.passed is False for each in known):
            continue
        reported, left_out = _at_sites(model, progress, post, change, levels)
        if not any(c.name == gate.SITES_FALSE_ALARMS and not c.passed for c in reported):
            break
    candidate = _write(model.pack, changed(model.weights, change), levels, folder)
    (folder / CARD).write_bytes(_card(candidate, model.pack, progress, share, known).encode())
    return Outcome(candidate, reported + known, left_out)


def _at_sites(
    model: Tunable, progress: Progress, post: Post, change: Weights, levels: dict[str, Level]
) -> tuple[list[Criterion], dict[str, str]]:
    if not levels:
        return [], {}
    asked = Evaluate(family=family(model.pack), before=model.pack.manifest.levels, after=levels)
    replies, left_out = ask(post, Letter(asked, model.weights, change), Report)
    reports = {site: body for site, (body, _) in replies.items() if site not in progress.set_aside}
    left_out = {site: why for site, why in left_out.items() if why != Why.BUDGET}
    return gate.at_sites(reports, [site for site in left_out if site in progress.present]), left_out


def _on_regression_set(
    model: Tunable, weights: Weights
) -> tuple[dict[str, Level], list[Criterion]]:
    """The calibration for these weights, if there can be one, and how they then fare."""
    before, regressions = model.pack.manifest.levels, Regression.of(model, weights)
    if why := gate.unmeasurable(regressions, before):
        return {}, [Criterion(name, None, why) for name in ("older_kinds", "false_alarms")]
    after = recalibrate(before, regressions)
    return after, [
        gate.older_kinds(regressions),
        gate.older_fakes_caught(regressions, before, after),
        gate.false_alarms(regressions, before, after),
    ]


def _write(parent: Pack, weights: Weights, levels: dict[str, Level], folder: Path) -> Pack:
    files = parent.read_all()
    files[FACE_TAIL] = write_weights(files[FACE_TAIL], weights)
    version = f"{datetime.now(UTC):%Y.%m.%d}+{hashlib.sha256(files[FACE_TAIL]).hexdigest()[:6]}"
    return write_pack(folder, version, parent.manifest.face, levels, files)


def _card(
    pack: Pack, parent: Pack, progress: Progress, share: float, criteria: list[Criterion]
) -> str:
    """Sites read it, so it gives no site's name or figures."""
    lines = [
        f"# Model pack {pack.manifest.version}",
        "",
        f"Tuned from pack {parent.manifest.version} ({parent.sha256}) by "
        f"{len(progress.contributors)} sites in {progress.rounds} rounds, and keeping "
        f"{share:.0%} of their change. Only `{FACE_TAIL}` and "
        "the face check's calibration differ. That pack's card, limits and terms apply, and so do "
        "the terms of the sites' data.",
        "",
        "On the regression set:",
        "",
        *(f"- {each.detail}" for each in criteria),
    ]
    return "\n".join(lines) + "\n"
