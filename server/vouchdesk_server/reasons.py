"""The detectors' evidence, in sentences for an editor."""

from collections.abc import Iterator

from vouchdesk_models.analyser import Analysis
from vouchdesk_models.checks.base import Finding
from vouchdesk_server.timecode import clock

NOUNS = {"image": "picture", "video": "clip", "audio": "recording"}
_MOST_NAMED = 5


def describe(finding: Finding, analysis: Analysis) -> Iterator[str]:
    if finding.score is None:
        yield f"The {finding.name} check was skipped. {finding.skipped}"
        return
    calibration, noun = finding.calibration, NOUNS[analysis.media_type]
    judged = [(region.score, region.id) for region in finding.regions if region.score is not None]
    yield (
        f"The {finding.name} check scored {finding.score:.2f} over {_faces(len(judged))}; "
        f"above {calibration.threshold:.2f} counts as fake."
    )
    suspects = [
        f"{key}" for score, key in sorted(judged, reverse=True) if score > calibration.threshold
    ]
    if suspects and len(finding.regions) > 1:
        yield f"Most suspect: face{'s' if len(suspects) > 1 else ''} {_some(suspects)}."
    seconds = [second.second for second in finding.seconds if second.score > calibration.threshold]
    if seconds:
        yield f"Suspect moments: {_some(list(_stretches(seconds)))}."
    yield from finding.caveats
    if small := len(finding.regions) - len(judged):
        yield f"{_faces(small)} {'was' if small == 1 else 'were'} too small to judge."
    if rate := calibration.error_rates.get(analysis.media_type):  # type: ignore[arg-type]
        yield (
            f"In validation, this check wrongly flagged {rate.false_alarm_rate:.1%} "
            f"of {rate.genuine_files:,} genuine {noun}s."
        )


def _faces(count: int) -> str:
    return "1 face" if count == 1 else f"{count:,} faces"


def _some(names: list[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def _stretches(seconds: list[int]) -> Iterator[str]:
    start = seconds[0]
    for second, following in zip(seconds, [*seconds[1:], -1], strict=True):
        if following != second + 1:
            yield f"{clock(start)} to {clock(second + 1)}"
            start = following
