"""Decoding, face tracking, the detectors and their training."""

import os

# ONNX Runtime reads this when it is first imported, and otherwise sends usage reports.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
