"""The one place that configures c2pa-python, whose defaults would call out."""

from typing import Any

import c2pa


def offline_context(anchors: str = "", timestamp_host: str | None = None) -> Any:
    """`anchors` is PEM. Only the named timestamp authority may be reached."""
    settings: dict[str, Any] = {
        "verify": {"remote_manifest_fetch": False, "ocsp_fetch": False},
        "core": {"allowed_network_hosts": [timestamp_host] if timestamp_host else []},
        "builder": {"thumbnail": {"enabled": False}},
    }
    if anchors:
        settings["trust"] = {"user_anchors": anchors}
    return c2pa.Context.from_dict(settings)
