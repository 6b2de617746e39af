"""An ONNX graph, made to look like a scikit-learn estimator."""

import re
from typing import Any

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats
from mtsim_core._utils.extras import optional
from mtsim_core.errors import ModelError


class OnnxModel:
    """It takes one matrix of unnamed columns, or one input for each column, by name."""

    def __init__(self, content: bytes) -> None:
        onnx, runtime = optional("onnx"), optional("onnxruntime")
        graph = onnx.load_from_string(content).graph
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._session = runtime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        except Exception as error:
            if (cause := _why_refused(graph, str(error), runtime.__version__)) is None:
                raise
            raise ModelError(cause) from error
        self._inputs = self._session.get_inputs()
        self._types = {
            given.name: onnx.helper.tensor_dtype_to_np_dtype(given.type.tensor_type.elem_type) for given in graph.input
        }
        rows, *width = self._inputs[0].shape
        self._batch = rows if isinstance(rows, int) else None  # an export may have fixed the number of rows
        if len(self._inputs) > 1:
            self.feature_names_in_ = [given.name for given in self._inputs]
        elif all(isinstance(size, int) for size in width):
            self.n_features_in_ = int(np.prod(width))
        if classes := _classes(graph, self._session.get_outputs()[-1].shape):
            self.classes_ = classes

    def predict(self, inputs: pd.DataFrame | np.ndarray) -> Floats:
        result = self._run(pd.DataFrame(inputs), 0)
        # A network's only output is its probabilities.
        return result.argmax(axis=1) if hasattr(self, "classes_") and len(self._session.get_outputs()) == 1 else result

    def predict_proba(self, inputs: pd.DataFrame | np.ndarray) -> Floats:
        return self._run(pd.DataFrame(inputs), -1)

    def _run(self, frame: pd.DataFrame, output: int) -> Floats:
        parts = [frame] if len(self._inputs) == 1 else [frame.iloc[:, [place]] for place in range(frame.shape[1])]
        arrays = [self._array(part, given) for part, given in zip(parts, self._inputs, strict=True)]
        size, results = self._batch or len(frame), []
        for start in range(0, len(frame), size):
            rows = np.arange(start, start + size) % len(frame)
            result = self._session.run(
                None, {given.name: array[rows] for given, array in zip(self._inputs, arrays, strict=True)}
            )[output]
            # A ZipMap gives one dict for each row.
            results.append(
                [[row[name] for name in self.classes_] for row in result] if isinstance(result, list) else result
            )
        return np.concatenate(results)[: len(frame)]

    def _array(self, part: pd.DataFrame, given: Any) -> np.ndarray:
        kind = self._types[given.name]
        if kind.kind in "iub" and part.isna().any(axis=None):
            raise ModelError(f"Its input '{given.name}' takes whole numbers, and so no blanks.")
        array = part.astype(str).fillna("").to_numpy(object) if kind.kind == "O" else part.to_numpy(kind)
        return array.reshape(len(array), *(size if isinstance(size, int) else -1 for size in given.shape[1:]))


def _why_refused(graph: Any, said: str, runtime: str) -> str | None:
    """None unless the file is sound. ONNX Runtime has one class for all its errors, so what it `said` must tell."""
    if any(tensor.external_data for tensor in graph.initializer):
        return "Its weights are in a second file. Export it as one file (`external_data=False`)."
    too_new = f"It is too new for ONNX Runtime {runtime}. Export it again with {{}}, or upgrade onnxruntime."
    if found := re.search(r"max supported IR version: (\d+)", said):
        return too_new.format(f"IR version {found[1]} or lower")
    if found := re.search(r"support for domain (\S+) is till opset (\d+)", said):
        return too_new.format(f"opset {found[2]} of {found[1]} or lower")
    if found := re.search(r"([\w.:]+)\(-?\d+\) is not a registered function", said):
        return f"ONNX Runtime {runtime} lacks its operator {found[1]}. Export it with standard operators only."
    return None


def _classes(graph: Any, last_shape: list[Any]) -> list[object]:
    """Those of the last node that turns a number into a label; of a network that ends in a softmax, their number."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in reversed(graph.node):
        for attribute in node.attribute:
            if attribute.name.startswith("classlabels"):
                return [*attribute.ints, *(name.decode() for name in attribute.strings)]
        if node.op_type == "ArrayFeatureExtractor" and node.input[0] in constants and len(graph.output) > 1:
            return optional("onnx").numpy_helper.to_array(constants[node.input[0]]).ravel().tolist()
    return list(range(last_shape[-1])) if graph.node[-1].op_type == "Softmax" else []
