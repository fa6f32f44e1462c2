import math

import pytest

from vouchdesk_models.analyser import Analysis
from vouchdesk_models.checks.base import Finding, Region, Second
from vouchdesk_models.media.source import Coverage
from vouchdesk_models.pack import Calibration
from vouchdesk_server.policy import decide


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
