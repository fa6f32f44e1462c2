"""Imported by the process from which workers are forked, so that they share the models' memory."""

import gc
import os
import signal
from contextlib import suppress
from pathlib import Path

from vouchdesk_models.checks import load_checks
from vouchdesk_models.errors import ModelsError
from vouchdesk_models.media import clip  # noqa: F401
from vouchdesk_models.pack import Pack
from vouchdesk_models.runtime import OnDemand, offers_gpu
from vouchdesk_server import workers

signal.signal(signal.SIGTERM, signal.SIG_IGN)  # as its workers do
if not offers_gpu():  # CUDA does not survive a fork
    with suppress(ModelsError):  # each worker then meets it, and says so
        pack = Pack(Path(os.environ[workers.PRELOADED_PACK]))
        workers.preloaded[pack.sha256] = load_checks(pack)
        OnDemand.load_all()
gc.freeze()  # or collecting would copy every page
