"""Apply one call to many files: in parallel, in order, and past any file that fails."""

import json
import logging
import os
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from rich.console import Console, RenderableType
from rich.progress import Progress as Bars

from vouchdesk import Progress, UnavailableError, VouchdeskError
from vouchdesk_models.media.folders import files_under
from vouchdesk_models.parallel import ordered_map
from vouchdesk_server.cli.failures import FAILED
from vouchdesk_server.cli.render import printable, render_error
from vouchdesk_server.scan.archive import unreadable

Entry = tuple[str, VouchdeskError | None]

log = logging.getLogger(__name__)


class _Interrupted(BaseException):
    """Stops the files in hand once the command is ending."""


def run_batch(
    paths: list[str],
    call: Callable[..., Any],
    render: Callable[[Any], RenderableType],
    flagged: Callable[[Any], bool],
    as_json: bool,
) -> int:
    """Print each file's outcome, and return the exit status."""
    entries = [entry for path in paths for entry in expand(path)]
    console = Console(highlight=False)
    bars = Bars(console=console, transient=True, disable=as_json or not console.is_terminal)
    task = bars.add_task("Working", total=len(entries))
    ending = threading.Event()
    unreachable: list[VouchdeskError] = []

    def attempt(entry: Entry) -> Any:
        done = 0.0

        def on_progress(progress: Progress) -> None:
            nonlocal done
            if ending.is_set():
                raise _Interrupted
            if progress.stage == "analysing":
                bars.advance(task, progress.fraction - done)
                done = progress.fraction

        path, problem = entry
        # Each file would otherwise wait out its own retries against a server that is down.
        outcome = problem or next(iter(unreachable), None) or _outcome(call, path, on_progress)
        if isinstance(outcome, UnavailableError) and outcome.code == UnavailableError.code:
            unreachable[:] = [outcome]
        bars.advance(task, 1 - done)
        return outcome

    statuses: Counter[int] = Counter()
    with bars, closing(ordered_map(attempt, entries, on_close=ending.set)) as outcomes:
        for (path, _), outcome in zip(entries, outcomes, strict=True):
            failed = isinstance(outcome, VouchdeskError)
            statuses[FAILED if failed else int(flagged(outcome))] += 1
            if as_json:
                print(
                    json.dumps(_failure(path, outcome) if failed else outcome.to_dict()), flush=True
                )
            else:
                console.print(render_error(path, outcome) if failed else render(outcome))
    if len(entries) > 1 and not as_json:
        console.print(
            f"{len(entries):,} files: {statuses[1]:,} flagged, {statuses[FAILED]:,} failed."
        )
    return max(statuses)


def _outcome(call: Callable[..., Any], path: str, on_progress: Callable[[Progress], None]) -> Any:
    try:
        return call(path, on_progress=on_progress)
    except VouchdeskError as error:
        return error
    except OSError as error:
        return unreadable(error.strerror or error)
    except Exception as error:
        log.exception("Failed on %s", printable(path))
        return VouchdeskError(f"Vouchdesk failed on this file: {error!r}", "internal")


def expand(path: str) -> list[Entry]:
    if not os.path.isdir(path):
        return [(path, None)]
    failures: list[OSError] = []
    files = files_under(Path(path), failures.append)
    entries: list[Entry] = [(os.path.join(path, file.relative_to(path)), None) for file in files]
    entries += [(error.filename, unreadable(error.strerror)) for error in failures]
    return entries or [(path, VouchdeskError("The folder holds no files.", "unreadable"))]


def _failure(path: str, error: VouchdeskError) -> dict[str, object]:
    return {"file": path, "score": None, "error": {"code": error.code, "message": error.message}}
