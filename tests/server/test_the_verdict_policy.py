import math

import pytest

from vouchdesk import results as r
from vouchdesk_models.analyser import Analysis
from vouchdesk_models.checks.base import Finding, Region, Second
from vouchdesk_models.media.source import Coverage
from vouchdesk_models.pack import Calibration
from vouchdesk_server import policy

UNKNOWN = r.Provenance(r.Status.UNKNOWN)
WITHDRAWN = r.Revocation("2027-01-01", "Staged")


def credentials(state="absent", use="undeclared", signed=False):
    return r.Credentials(r.CredentialState(state), None, None, r.AiUse(use), signed, [], [])


def signed(status, *changes, verdict="no_evidence", override=None, revocation=None):
    facts = ("id", 0, "hash", 1, "video", "2027-01-01", "key", "Desk", verdict, "1")
    match = r.Match(r.Box(0, 0, 9, 9), 1, False, [r.Change(kind, None) for kind in changes])
    record = r.Record(*facts, None, None, None, override)
    return r.Provenance(
        status, record, revocation, None, match if status in ("copy", "altered") else None
    )


def decide(evidence, provenance=UNKNOWN, declared=None):
    return policy.decide(evidence, provenance, declared or credentials())


def analysis(score, advisory=False, gaps=(), **more):
    calibration = Calibration(
        slope=1, intercept=0, threshold=0.9, doubt=0.4, advisory=advisory, error_rates={}
    )
    logit = score and math.log(score / (1 - score))
    finding = Finding("faces", calibration, logit, None if score else "No face was found.", **more)
    return Analysis("video", Coverage(gaps=list(gaps)), [finding])


@pytest.mark.parametrize(
    ("evidence", "verdict", "words"),
    [
        (analysis(0.95), "likely_fake", "likely manipulated"),
        (analysis(0.95, gaps=["Cut short."]), "likely_fake", "likely manipulated"),
        (analysis(0.95, advisory=True), "inconclusive", "too poorly"),
        (analysis(0.6), "inconclusive", "looks unusual"),
        (analysis(None), "inconclusive", "no face was found"),
        (analysis(0.1, gaps=["Cut short."]), "inconclusive", "went unchecked"),
        (analysis(0.1), "no_evidence", "does not prove this clip authentic"),
    ],
)
def test_the_first_rule_that_applies_decides(evidence, verdict, words):
    decision = decide(evidence)
    assert decision.verdict == verdict
    assert words in decision.summary
    assert set(evidence.coverage.gaps) <= set(decision.reasons)


@pytest.mark.parametrize(
    ("score", "provenance", "declared", "verdict"),
    [
        (0.1, signed("verified"), credentials("expired", "whole", True), "likely_fake"),
        (0.1, UNKNOWN, credentials("broken", "whole"), "inconclusive"),
        (0.1, UNKNOWN, credentials("trusted", "partial", True), "inconclusive"),
        (0.1, UNKNOWN, credentials("broken"), "inconclusive"),
        (0.1, UNKNOWN, credentials("remote"), "no_evidence"),
        (0.1, signed("altered", "area", "face_replaced"), None, "likely_fake"),
        (0.1, signed("altered", "face_replaced", verdict="likely_fake"), None, "inconclusive"),
        (0.1, signed("altered", "face_replaced", revocation=WITHDRAWN), None, "inconclusive"),
        (0.1, signed("altered", "face_edited", "area", "sound"), None, "inconclusive"),
        (0.1, signed("revoked", revocation=WITHDRAWN), None, "inconclusive"),
        (0.1, signed("copy"), None, "no_evidence"),
        (0.1, signed("verified"), None, "no_evidence"),
        (0.95, signed("verified"), None, "inconclusive"),
        (0.95, signed("untrusted"), None, "likely_fake"),
        (0.95, signed("copy"), None, "likely_fake"),
        (0.95, signed("revoked", revocation=WITHDRAWN), None, "likely_fake"),
    ],
)
def test_signatures_and_credentials_are_weighed_with_the_score(
    score, provenance, declared, verdict
):
    assert decide(analysis(score), provenance, declared).verdict == verdict


def test_the_signers_note_is_shown_when_it_overrules_the_detector():
    assert (
        '"A stage mask"'
        in decide(analysis(0.95), signed("verified", override="A stage mask")).summary
    )


def test_reasons_name_the_suspect_faces_and_moments():
    regions = [
        Region(i + 1, (0, 0, 9, 9), score, 0, 0, 0) for i, score in enumerate([0.1, 0.99, None])
    ]
    seconds = [Second(s, 0.99 if s in (3, 4, 70) else 0.1, 2) for s in range(80)]
    assert decide(analysis(0.95, regions=regions, seconds=seconds)).reasons[1:] == [
        "Most suspect: face 2.",
        "Suspect moments: 0:03 to 0:05, 1:10 to 1:11.",
        "1 face was too small to judge.",
    ]
