"""The one core service. The CLI and the gRPC server are thin shells over it."""

import hashlib
import io
from typing import BinaryIO, cast

from vouchdesk import errors, results
from vouchdesk_models import errors as model_errors
from vouchdesk_models.analyser import Analyser, Analysis
from vouchdesk_models.checks import load_checks
from vouchdesk_models.checks.base import Finding, Region
from vouchdesk_models.media.source import Pulse
from vouchdesk_models.pack import Pack
from vouchdesk_server.policy import decide
from vouchdesk_server.settings import Settings

_MOST_REGIONS = 5000  # keeps the longest result well inside one gRPC message


class Service:
    """Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        pack = Pack(settings.pack)
        self.model = results.Model(pack.manifest.version, pack.sha256)
        self._limits = settings.limits
        self._analyser = Analyser(load_checks(pack), settings.limits)

    def admit_size(self, size: int) -> None:
        """Refuse a file that is too large before any of it is read."""
        try:
            self._limits.admit_bytes(size)
        except model_errors.MediaError as error:
            raise errors.MediaError(str(error), error.code) from error

    def check(
        self, file: BinaryIO, sha256: str | None = None, pulse: Pulse = lambda _: None
    ) -> results.CheckResult:
        """Judge a seekable file. Pass `sha256` only if it was computed from these bytes."""
        try:
            analysis = self._analyser.analyse(file, pulse)
        except model_errors.MediaError as error:
            raise errors.MediaError(str(error), error.code) from error
        decision, seen = decide(analysis), analysis.coverage
        return results.CheckResult(
            file=None,
            sha256=sha256 or _hash(file),
            media_type=results.MediaType(analysis.media_type),
            verdict=decision.verdict,
            score=_rounded(decision.score),
            summary=decision.summary,
            reasons=decision.reasons,
            checks=[_check(finding, analysis) for finding in analysis.findings],
            coverage=results.Coverage(
                seen.width,
                seen.height,
                _rounded(seen.duration),
                _rounded(seen.seconds_decoded),
                seen.frames_sampled,
                seen.gaps,
            ),
            model=self.model,
        )


def _hash(file: BinaryIO) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)


def _check(finding: Finding, analysis: Analysis) -> results.Check:
    rate = finding.calibration.error_rates.get(analysis.media_type)  # type: ignore[arg-type]
    regions = sorted(finding.regions, key=lambda region: -(region.score or 0))[:_MOST_REGIONS]
    return results.Check(
        name=finding.name,
        score=_rounded(finding.score),
        threshold=round(finding.calibration.threshold, 4),
        advisory=finding.calibration.advisory,
        skipped=finding.skipped,
        error_rate=results.ErrorRate(**rate.model_dump()) if rate else None,
        regions=[_region(region) for region in sorted(regions, key=lambda region: region.id)],
        seconds=[results.Second(s.second, round(s.score, 4), s.region) for s in finding.seconds],
    )


def _region(region: Region) -> results.Region:
    times = (round(second, 3) for second in (region.second, region.start, region.end))
    return results.Region(region.id, results.Box(*region.box), _rounded(region.score), *times)
