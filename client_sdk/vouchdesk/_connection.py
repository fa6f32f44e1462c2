"""Where the server is and how to talk to it, for both clients."""

import os
from typing import Any

import grpc

from vouchdesk.proofs.witness import Witness

DEFAULT_ADDRESS = "127.0.0.1:50051"
_OPTIONS = [
    ("grpc.enable_http_proxy", 0),  # media goes to the address given, and through nothing else
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.keepalive_time_ms", 60_000),  # notices a server that vanishes in mid-call
]


class Connection:
    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        api_key: str | None = None,
        *,
        timeout: float | None = None,
        retries: int = 4,
        credentials: grpc.ChannelCredentials | None = None,
    ) -> None:
        """Nothing connects until the first call.

        `api_key` defaults to VOUCHDESK_API_KEY. `timeout` is in seconds for a whole call,
        retries included. `credentials` turns on TLS.
        """
        if address.startswith(("http://", "https://", "grpc://")) or not address.strip():
            raise ValueError(f'The address must be HOST:PORT, not "{address}".')
        key = (api_key or os.environ.get("VOUCHDESK_API_KEY", "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise ValueError("The API key holds characters that no key has.")
        self.address, self.timeout, self.retries = address, timeout, retries
        self._credentials = credentials
        self._metadata = (("authorization", f"Bearer {key}"),) if key else ()
        self._channels: dict[int, grpc.Channel] = {}

    def forget_ledger(self) -> None:
        """Drop the checkpoint remembered for this address, once a rewrite has been explained."""
        Witness(self.address).forget()

    def _start(self, rpc: Any, requests: object, timeout: float | None) -> Any:
        return rpc(self._channel())(requests, timeout=timeout, metadata=self._metadata)

    def _channel(self) -> grpc.Channel:
        """A forked process must not use its parent's."""
        if os.getpid() not in self._channels:
            self._channels.setdefault(
                os.getpid(),
                grpc.secure_channel(self.address, self._credentials, _OPTIONS)
                if self._credentials
                else grpc.insecure_channel(self.address, _OPTIONS),
            )
        return self._channels[os.getpid()]

    def _disconnect(self) -> None:
        if channel := self._channels.pop(os.getpid(), None):
            channel.close()
