"""From evidence to a verdict. No I/O: the first rule that applies decides."""

from dataclasses import dataclass

from vouchdesk.results import (
    AiUse,
    ChangeKind,
    Credentials,
    CredentialState,
    Provenance,
    Status,
    Verdict,
)
from vouchdesk_models.analyser import Analysis
from vouchdesk_models.checks.base import Finding
from vouchdesk_server import origin_reasons
from vouchdesk_server.reasons import NOUNS, describe


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    score: float | None
    summary: str
    reasons: list[str]


def decide(analysis: Analysis, provenance: Provenance, credentials: Credentials) -> Decision:
    scores = [finding.score for finding in analysis.findings if finding.score is not None]
    reasons = [
        *([origin_reasons.headline(provenance)] if provenance.record else []),
        *origin_reasons.details(provenance, credentials),
        *(reason for finding in analysis.findings for reason in describe(finding, analysis)),
        *analysis.coverage.gaps,
    ]
    verdict, summary = _rule(analysis, provenance, credentials)
    return Decision(verdict, max(scores, default=None), summary, reasons)


def _rule(
    analysis: Analysis, provenance: Provenance, credentials: Credentials
) -> tuple[Verdict, str]:
    noun, verified = NOUNS[analysis.media_type], provenance.status == Status.VERIFIED
    counted = [
        (finding.score, finding.calibration)
        for finding in analysis.findings
        if finding.score is not None and not finding.calibration.advisory
    ]
    if credentials.ai_use == AiUse.WHOLE and credentials.ai_use_signed:
        return Verdict.LIKELY_FAKE, f"This {noun}'s own credentials say that AI generated it."
    if _face_was_replaced(provenance):
        return Verdict.LIKELY_FAKE, f"A face in this {noun} is not the one in its signed original."
    if any(score > calibration.threshold for score, calibration in counted):
        if not verified:
            return Verdict.LIKELY_FAKE, f"A face in this {noun} is likely manipulated or generated."
        note = provenance.record and provenance.record.override
        signed = f'signed it, noting: "{note}"' if note else "signed it."
        return _cannot_tell(f"a face in this {noun} looks manipulated, but a trusted key {signed}")
    if doubt := _doubt_about_origin(noun, provenance, credentials):
        return _cannot_tell(doubt)
    if any(score >= calibration.doubt for score, calibration in counted):
        if any(map(_has_suspect_part, analysis.findings)):
            return _cannot_tell(
                f"part of this {noun} looks manipulated, but among so many faces or moments "
                "that can be chance, so look at it."
            )
        return _cannot_tell(f"a face in this {noun} looks unusual, but not enough to call it fake.")
    if not counted:
        return _cannot_tell(_why_nothing_counts(analysis.findings))
    if analysis.coverage.gaps:
        return _cannot_tell(f"nothing suspect was found, but part of this {noun} went unchecked.")
    proof = (
        f"and a trusted key signed this {noun}"
        if verified
        else f"which does not prove this {noun} authentic"
    )
    return Verdict.NO_EVIDENCE, f"No sign of a manipulated face was found, {proof}."


def _has_suspect_part(finding: Finding) -> bool:
    scores = [region.score or 0 for region in finding.regions] + [s.score for s in finding.seconds]
    return max(scores, default=0) > finding.calibration.threshold


def _face_was_replaced(provenance: Provenance) -> bool:
    """Only a sound original can accuse: a file that differs from a fake may be genuine."""
    match, record = provenance.match, provenance.record
    if not (match and record) or provenance.revocation or record.verdict == Verdict.LIKELY_FAKE:
        return False
    return any(change.kind == ChangeKind.FACE_REPLACED for change in match.changes)


def _doubt_about_origin(noun: str, provenance: Provenance, credentials: Credentials) -> str | None:
    if credentials.ai_use != AiUse.UNDECLARED:
        return f"this {noun} carries a declaration that AI made some or all of it."
    if provenance.status == Status.ALTERED:
        return f"this {noun} differs from its signed original."
    if provenance.status == Status.REVOKED:
        return f"the signature on this {noun}, or on its original, is revoked."
    if credentials.state == CredentialState.BROKEN:
        return f"this {noun}'s credentials are broken, or no longer match it."
    return None


def _cannot_tell(why: str) -> tuple[Verdict, str]:
    return Verdict.INCONCLUSIVE, f"Cannot tell: {why}"


def _why_nothing_counts(findings: list[Finding]) -> str:
    skipped = next((finding.skipped for finding in findings if finding.skipped), None)
    if skipped is None:
        return "this model pack did too poorly in validation to give a verdict."
    return skipped[0].lower() + skipped[1:]
