"""Keep the ledger anchored while the server runs."""

import logging
import threading

from vouchdesk.errors import VouchdeskError
from vouchdesk_server.settings import Settings

log = logging.getLogger(__name__)


def start_anchoring(settings: Settings) -> threading.Event:
    """Set the event to stop. Every step is durable, so the thread may also just die."""
    stop = threading.Event()
    if settings.anchor.rpc_url:
        threading.Thread(target=_run, args=(settings, stop), name="anchor", daemon=True).start()
    return stop


def _run(settings: Settings, stop: threading.Event) -> None:
    from vouchdesk_provenance.anchoring.anchorer import Anchorer

    anchorer, last_problem = None, None
    while not stop.is_set():
        problem = None
        try:
            anchorer = anchorer or Anchorer(settings.registry(), settings.anchor)
            anchorer.step()
        except Exception as error:
            problem = str(error) if isinstance(error, VouchdeskError) else repr(error)
        if problem and problem != last_problem:
            log.warning("Anchoring waits, and will try again: %s", problem)
        last_problem = problem
        stop.wait(settings.anchor.poll_seconds)
