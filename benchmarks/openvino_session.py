"""OpenVINO in the place of a rival's onnxruntime session. It is the faster on a CPU with bfloat16."""

from pathlib import Path

import numpy as np


class OpenVinoSession:
    def __init__(self, path: Path) -> None:
        import openvino

        settings = {"INFERENCE_NUM_THREADS": 1, "NUM_STREAMS": 1, "PERFORMANCE_HINT": "LATENCY"}
        self._request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()

    def run(self, names: None, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        return list(self._request.infer(inputs, share_inputs=True, share_outputs=True).values())
