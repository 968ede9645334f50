"""Open an ONNX graph that is built on first use and then kept on disk."""

from collections.abc import Callable
from pathlib import Path

import onnxruntime

from keyclips.models.conversions import load_converted


def open_session(
    path: Path, build: Callable[[], bytes], threads: int
) -> onnxruntime.InferenceSession:
    def load(path: Path) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    return load_converted(path, lambda draft: draft.write_bytes(build()), load)
