"""Open ONNX graphs, most of which are built on first use and then kept on disk."""

from collections.abc import Callable
from pathlib import Path

import onnxruntime

from keyclips.models.conversions import load_converted

_GRAPH = "graph.onnx"


def load_session(graph: Path, threads: int, *, packed: bool = True) -> onnxruntime.InferenceSession:
    """Packing the weights makes each run a tenth faster, and costs as much as a dozen runs gain."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.disable_prepacking", str(int(not packed)))
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def open_session(
    folder: Path, build: Callable[[], bytes], threads: int, *, packed: bool = True
) -> onnxruntime.InferenceSession:
    """The weights get a file of their own, which is mapped from disk and not parsed and copied."""

    def convert(draft: Path) -> None:
        import onnx

        draft.mkdir()
        model = onnx.load_model_from_string(build())
        onnx.save_model(model, draft / _GRAPH, save_as_external_data=True, location="weights")

    return load_converted(
        folder, convert, lambda path: load_session(path / _GRAPH, threads, packed=packed)
    )
