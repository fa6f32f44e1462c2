"""Start the gRPC server, and stop it without dropping work in hand."""

import asyncio
import ipaddress
import logging
import signal
import socket
from collections.abc import Callable
from functools import partial

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from vouchdesk.errors import SettingsError
from vouchdesk.v1 import check_pb2, check_pb2_grpc, provenance_pb2, provenance_pb2_grpc
from vouchdesk_server.anchoring import start_anchoring
from vouchdesk_server.grpc.access import Access
from vouchdesk_server.grpc.provenance import ProvenanceService
from vouchdesk_server.grpc.uploading import Action, Context, Uploads
from vouchdesk_server.service import Service
from vouchdesk_server.settings import Settings
from vouchdesk_server.work import WorkQueue

_SERVICES = [
    service.full_name
    for module in (check_pb2, provenance_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
]
_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or a second server would silently share the port
    ("grpc.http2.min_ping_interval_without_data_ms", 30_000),
]

log = logging.getLogger(__name__)


class _CheckService(check_pb2_grpc.CheckServiceServicer):
    def __init__(self, service: Service, uploads: Uploads, access: Access) -> None:
        self._service, self._uploads, self._access = service, uploads, access

    async def Check(self, _: object, context: Context) -> None:  # type: ignore[override]
        def action(request: check_pb2.CheckRequest) -> Action:
            return partial(self._service.check, explain=self._access.may_explain(request.explain))

        await self._uploads.handle(context, check_pb2.CheckResponse, action)


async def serve(settings: Settings, on_ready: Callable[[str], None]) -> None:
    """Run until SIGINT or SIGTERM. `on_ready` is given the address."""
    service = Service(settings)
    service.load_models()
    queue = WorkQueue(settings.workers, settings.queue_size)
    uploads = Uploads(service, queue, settings)
    server = grpc.aio.server(options=_OPTIONS)
    status = health.aio.HealthServicer()
    address, access = _bind(server, settings)
    parts = (service, uploads, access)
    check_pb2_grpc.add_CheckServiceServicer_to_server(_CheckService(*parts), server)
    provenance_pb2_grpc.add_ProvenanceServiceServicer_to_server(ProvenanceService(*parts), server)
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    names = [*_SERVICES, health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection.enable_server_reflection(names, server)
    stop = _stop_signal()
    await server.start()
    for name in ("", *_SERVICES):
        await status.set(name, health_pb2.HealthCheckResponse.SERVING)
    stop_anchoring = start_anchoring(settings)
    on_ready(address)

    await stop.wait()
    stop_anchoring.set()
    log.info("Stopping. Calls in hand have %g s to finish.", settings.shutdown_grace_seconds)
    await status.enter_graceful_shutdown()
    await server.stop(settings.shutdown_grace_seconds)
    await asyncio.to_thread(queue.close)


def _bind(server: grpc.aio.Server, settings: Settings) -> tuple[str, Access]:
    host = settings.host.strip("[]")
    shown = f"[{host}]" if ":" in host else host
    try:
        resolved = {entry[4][0] for entry in socket.getaddrinfo(host, None)}
        port = server.add_insecure_port(f"{shown}:{settings.grpc_port}")
    except (OSError, RuntimeError, UnicodeError) as error:
        raise SettingsError(
            f"Cannot listen on {shown}:{settings.grpc_port}. The port is in use, or the host is "
            "not this machine. Choose another with --grpc-port or --host."
        ) from error
    private = all(ipaddress.ip_address(address).is_loopback for address in resolved)
    if not private:
        log.warning(
            "Anyone who can reach %s can check and verify, unencrypted. Signing is off.", shown
        )
    return f"{shown}:{port}", Access(private)


def _stop_signal() -> asyncio.Event:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    return stop
