"""Person re-identification as a service."""

import os

# ONNX Runtime would report its use to its makers. It reads this when it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
