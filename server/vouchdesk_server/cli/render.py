"""Results for a terminal. Names and messages are always plain text, never markup."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from vouchdesk import (
    CheckResult,
    RevokeResult,
    SignResult,
    Status,
    Verdict,
    VerifyResult,
    VouchdeskError,
)
from vouchdesk.results import Check
from vouchdesk_models.calibration import SPEECH
from vouchdesk_server.timecode import clock

_BADGES = {
    Verdict.LIKELY_FAKE: ("LIKELY FAKE", "bold red"),
    Verdict.INCONCLUSIVE: ("INCONCLUSIVE", "bold yellow"),
    Verdict.NO_EVIDENCE: ("NO EVIDENCE", "bold cyan"),
}
_STYLES = {Status.VERIFIED: "bold green", Status.ALTERED: "bold red", Status.REVOKED: "bold red"}
_LEVELS = "._-=+*#@"
_MOST_ROWS = 8
_TIMELINE_WIDTH = 60


def printable(text: str) -> str:
    """Control characters in a file's name could rewrite the lines above it."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def block(badge: tuple[str, str], path: str, *body: RenderableType) -> RenderableType:
    heading = Text.assemble(badge, "  ", (printable(path), "bold"))
    return Group(heading, Padding(Group(*body), (0, 0, 1, 2), expand=False))


def render_error(path: str, error: VouchdeskError) -> RenderableType:
    return block(("ERROR", "bold magenta"), path, Text(printable(error.message)))


def render_check(result: CheckResult) -> RenderableType:
    # Several checks look at the same faces, and the strongest stands for them.
    of_faces = [check for check in result.checks if check.regions]
    lead = max(
        of_faces, key=lambda c: (c.score is not None, not c.advisory, c.score or 0), default=None
    )
    heard = [check for check in result.checks if check.name == SPEECH]
    details = list(_faces(lead)) if lead else []
    for label, checks in (("Faces ", [lead] if lead else []), ("Speech", heard)):
        details += [_timeline(label, c, result.coverage.duration or 0) for c in checks if c.seconds]
    words = _words(result.summary, result.reasons)
    return block(_BADGES[result.verdict], result.file or "", *words, *details)


def render_verify(result: VerifyResult) -> RenderableType:
    status = result.provenance.status
    badge = status.upper(), _STYLES.get(status, "bold yellow")
    return block(badge, result.file or "", *_words(result.summary, result.reasons))


def render_sign(result: SignResult) -> RenderableType:
    record, copy = result.provenance.record, result.credentialed_copy
    facts = [f"Entry {record.index:,}, by key {record.key}."] if record else []
    if copy:
        facts.append(f"Its .c2pa copy, with Content Credentials, is entry {copy.record.index:,}.")
    badge = "SIGNED" if result.created else "ALREADY SIGNED", "bold green"
    return block(badge, result.file or "", *_words(result.summary, facts))


def render_revoke(result: RevokeResult) -> RenderableType:
    return block(("REVOKED", "bold red"), result.file or "", *_words(result.summary, []))


def _words(summary: str, reasons: list[str]) -> list[Text]:
    return [Text(printable(summary)), *(Text(f"- {printable(each)}", "dim") for each in reasons)]


def _faces(check: Check) -> Iterator[RenderableType]:
    if len(check.regions) > 1:
        table = Table("Face", "Score", "Left, top", "Size", box=None, pad_edge=False)
        if check.seconds:
            table.add_column("Seen")
        for region in sorted(check.regions, key=lambda r: -(r.score or 0))[:_MOST_ROWS]:
            box = region.box
            score = "too small" if region.score is None else f"{region.score:.2f}"
            seen = [f"{clock(region.start)} to {clock(region.end)}"] if check.seconds else []
            place, size = f"{box.left}, {box.top}", f"{box.width} x {box.height}"
            table.add_row(str(region.id), score, place, size, *seen)
        yield table
        if len(check.regions) > _MOST_ROWS:
            yield Text(f"and {len(check.regions) - _MOST_ROWS:,} more, listed by --json", "dim")


def _timeline(label: str, check: Check, duration: float) -> Text:
    """A mark for each stretch of time, denser for a higher score, and blank if unjudged."""
    seconds = max(round(duration), check.seconds[-1].second + 1)
    peaks = [-1.0] * min(seconds, _TIMELINE_WIDTH)
    for entry in check.seconds:
        cell = entry.second * len(peaks) // seconds
        peaks[cell] = max(peaks[cell], entry.score)
    line = Text(f"{label} 0:00 |")
    for peak in peaks:
        mark = " " if peak < 0 else _LEVELS[min(int(peak * len(_LEVELS)), len(_LEVELS) - 1)]
        line.append(mark, "red" if peak > check.threshold else None)
    return line.append(f"| {clock(seconds)}")
