"""The detectors' evidence, in sentences for an editor."""

from collections.abc import Iterator
from itertools import groupby

from vouchdesk_models.analyser import Analysis
from vouchdesk_models.calibration import FACES, SPEECH, TEXT
from vouchdesk_models.checks.base import Finding
from vouchdesk_models.fusion import part_of
from vouchdesk_server.timecode import clock

NOUNS = {"image": "picture", "video": "clip", "audio": "recording", "text": "text"}
_MOST_NAMED = 5
_SURE = 0.8
_NOTICEABLE_SECONDS = 0.1


def describe(analysis: Analysis) -> Iterator[str]:
    """Strongest first, and each sentence once, since several checks look at the same faces."""
    yield from dict.fromkeys(reason for each in analysis.counted for reason in _evidence(each))
    for each in analysis.findings:
        if each.score is None:
            continue
        if each.calibration.advisory:
            yield f"The {each.name} check scored {each.score:.2f}, but it is only advisory."
        elif each.offset is not None:
            yield of_lips(each.score, each.offset)
        elif not analysis.counts(each):
            yield _of_caption(each, each.score)
    yield from _left_out(analysis)
    if len(shares := analysis.fused[1]) > 1:
        listed = ", ".join(f"{each.part} {each.share:.0%}" for each in shares)
        yield f"The score of {analysis.score:.2f} comes from: {listed}."
    if analysis.counted and (rate := analysis.error_rate):
        yield (
            f"In validation, the checks wrongly flagged {rate.false_alarm_rate:.1%} of "
            f"{rate.genuine_files:,} genuine {_like(analysis)}."
        )


def _like(analysis: Analysis) -> str:
    plural, parts = f"{NOUNS[analysis.media_type]}s", {part_of(f.name) for f in analysis.counted}
    if parts == {"picture"}:
        return f"{plural} of {analysis.quality} quality, as this one is"
    return {"picture": "clips with speech", "sound": "recordings", "text": "texts"}[min(parts)]


def _left_out(analysis: Analysis) -> Iterator[str]:
    leads = (SPEECH, TEXT) if analysis.media_type == "audio" else (FACES, SPEECH, TEXT)
    for each in analysis.findings:
        if each.name in leads and each.skipped:
            yield f"The {each.name} check was skipped. {each.skipped}"
        elif each.name == FACES and (small := sum(r.score is None for r in each.regions)):
            yield f"{_faces(small)} {'was' if small == 1 else 'were'} too small to judge."


def of_lips(score: float, offset: float) -> str:
    if score >= _SURE:
        return (
            "No visible mouth follows the speech. That is usual with a voice-over, an interpreter "
            "or a listener in view, so check whose voice it is."
        )
    if score > 1 - _SURE:
        return "It is unclear whether a visible mouth follows the speech."
    sure = f"confidence {min(1 - score, 0.99):.0%}"
    if abs(offset) < _NOTICEABLE_SECONDS:
        return f"The lips follow the speech, in step ({sure})."
    return (
        f"The lips follow the speech, which runs {abs(offset):.2f} s "
        f"{'behind' if offset > 0 else 'ahead of'} them ({sure}). "
        "A steady offset is usual after editing or streaming."
    )


def _of_caption(finding: Finding, score: float) -> str:
    if finding.flagged:
        return f"The caption reads as machine-written ({score:.2f}), but that decides nothing."
    return (
        f"The caption scored {score:.2f}; above {finding.calibration.threshold:.2f} "
        "counts as machine-written."
    )


def _most_suspect(analysis: Analysis) -> Finding | None:
    return next((each for each in analysis.counted if each.flagged or each.doubtful), None)


def _seems(analysis: Analysis) -> str:
    lead = _most_suspect(analysis)
    return "sounds" if lead and lead.name == SPEECH else "looks"


def subject(analysis: Analysis) -> str:
    noun, lead = NOUNS[analysis.media_type], _most_suspect(analysis)
    if lead and lead.name == SPEECH:
        return f"the speech in this {noun}"
    return f"a face in this {noun}" if lead and lead.regions else f"this {noun}"


def sought(analysis: Analysis) -> str:
    names = {each.name for each in analysis.counted}
    if analysis.needed != "picture":
        return "synthetic speech" if SPEECH in names else "machine writing"
    seen = "manipulation" if any(f.regions for f in analysis.counted) else "generation by AI"
    return f"{seen} or synthetic speech" if SPEECH in names else seen


def doubt(analysis: Analysis) -> str | None:
    """Why the detectors cannot tell, if they cannot."""
    noun, needed = NOUNS[analysis.media_type], analysis.only(analysis.needed).findings
    if not analysis.inconclusive:
        return None
    if suspect := [each for each in analysis.counted if each.doubtful and _has_suspect_part(each)]:
        looks, among = (
            ("sounds synthetic", "moments")
            if suspect[0].name == SPEECH
            else ("looks manipulated", "faces or moments")
        )
        return (
            f"part of this {noun} {looks}, but among so many {among} "
            "that can be chance, so look at it."
        )
    if analysis.doubtful:
        return f"{subject(analysis)} {_seems(analysis)} unusual, but not enough to call it fake."
    if not analysis.unjudged:
        return f"nothing suspect was found, but part of this {noun} went unchecked."
    if not needed:
        return f"this model pack has no check for {analysis.needed}."
    if (skipped := needed[0].skipped) is None and analysis.media_type == "text":
        return "the check of whether a language model wrote this is too often wrong to decide."
    if skipped is None:
        return "this model pack has not shown in validation that it can give a verdict."
    return skipped[0].lower() + skipped[1:]


def _has_suspect_part(finding: Finding) -> bool:
    scores = [region.score or 0 for region in finding.regions] + [s.score for s in finding.seconds]
    return max(scores, default=0) > finding.calibration.threshold


def _evidence(finding: Finding) -> Iterator[str]:
    threshold = finding.calibration.threshold
    judged = [(region.score, region.id) for region in finding.regions if region.score is not None]
    over = f" over {_faces(len(judged))}" if judged else ""
    yield (
        f"The {finding.name} check scored {finding.score:.2f}{over}; "
        f"that is {'over' if finding.flagged else 'under'} its threshold of {threshold:.2f}."
    )
    suspects = [f"{key}" for score, key in sorted(judged, reverse=True) if score > threshold]
    if suspects and len(finding.regions) > 1:
        yield f"Most suspect: face{'s' if len(suspects) > 1 else ''} {_some(suspects)}."
    if suspect := _moments_over(threshold, finding):
        yield f"Suspect moments: {suspect}."
    elif finding.doubtful and (unusual := _moments_over(max(_SURE, finding.score or 0), finding)):
        yield f"Most unusual moments: {unusual}."
    yield from finding.caveats


def _moments_over(score: float, finding: Finding) -> str:
    seconds = [second.second for second in finding.seconds if second.score > score]
    return _some([f"{clock(start)} to {clock(end)}" for start, end in stretches(seconds)])


def _faces(count: int) -> str:
    return "1 face" if count == 1 else f"{count:,} faces"


def _some(names: list[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def stretches(seconds: list[int]) -> Iterator[tuple[float, float]]:
    for _, run in groupby(enumerate(seconds), lambda pair: pair[1] - pair[0]):
        adjacent = [second for _, second in run]
        yield adjacent[0], adjacent[-1] + 1
