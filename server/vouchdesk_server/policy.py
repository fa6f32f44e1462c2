"""From evidence to a verdict. No I/O: the first rule that applies decides."""

from dataclasses import dataclass

from vouchdesk.results import Verdict
from vouchdesk_models.analyser import Analysis
from vouchdesk_models.checks.base import Finding
from vouchdesk_server.reasons import NOUNS, describe


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    score: float | None
    summary: str
    reasons: list[str]


def decide(analysis: Analysis) -> Decision:
    scores = [finding.score for finding in analysis.findings if finding.score is not None]
    reasons = [reason for finding in analysis.findings for reason in describe(finding, analysis)]
    verdict, summary = _rule(analysis)
    return Decision(verdict, max(scores, default=None), summary, reasons + analysis.coverage.gaps)


def _rule(analysis: Analysis) -> tuple[Verdict, str]:
    noun = NOUNS[analysis.media_type]
    counted = [
        (finding.score, finding.calibration)
        for finding in analysis.findings
        if finding.score is not None and not finding.calibration.advisory
    ]
    if any(score > calibration.threshold for score, calibration in counted):
        return Verdict.LIKELY_FAKE, f"A face in this {noun} is likely manipulated or generated."
    if any(score >= calibration.doubt for score, calibration in counted):
        return _cannot_tell(f"a face in this {noun} looks unusual, but not enough to call it fake.")
    if not counted:
        return _cannot_tell(_why_nothing_counts(analysis.findings))
    if analysis.coverage.gaps:
        return _cannot_tell(f"nothing suspect was found, but part of this {noun} went unchecked.")
    return Verdict.NO_EVIDENCE, (
        f"No sign of a manipulated face was found, which does not prove this {noun} authentic."
    )


def _cannot_tell(why: str) -> tuple[Verdict, str]:
    return Verdict.INCONCLUSIVE, f"Cannot tell: {why}"


def _why_nothing_counts(findings: list[Finding]) -> str:
    skipped = next((finding.skipped for finding in findings if finding.skipped), None)
    if skipped is None:
        return "this model pack did too poorly in validation to give a verdict."
    return skipped[0].lower() + skipped[1:]
