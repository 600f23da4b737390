"""What can be said of a converter without importing it."""

from typing import NamedTuple

_OURS = "pt2check.converters.adapters"


class Adapter(NamedTuple):
    name: str
    title: str
    module: str
    # What to do if the converter cannot be imported.
    install: str
    # That of the files which its runtime reads.
    suffix: str | None = None
    # Whether it plans its memory for the largest sizes, and takes the samples' for those that have no bound.
    needs_bounds: bool = False


def _pip(packages: str) -> str:
    return f"run `pip install {packages}`"


# It needs an older pydantic than pt2check's other libraries do, so it goes elsewhere.
_LITERT = "run `python -m venv litert && litert/bin/pip install litert-torch`"
_COMPILER = "install a C++ compiler, as with `apt-get install g++`"

BUILT_IN = {
    adapter.name: adapter
    for adapter in (
        Adapter("onnx", "ONNX", f"{_OURS}.onnx", _pip("onnx onnxruntime onnxscript"), ".onnx"),
        Adapter("executorch", "ExecuTorch", f"{_OURS}.executorch", _pip("executorch"), ".pte", True),
        Adapter("xnnpack", "XNNPACK", f"{_OURS}.xnnpack", _pip("executorch"), needs_bounds=True),
        Adapter("coreml", "Core ML", f"{_OURS}.coreml", _pip("coremltools")),
        Adapter("openvino", "OpenVINO", f"{_OURS}.openvino", _pip("openvino"), ".xml"),
        Adapter("litert", "LiteRT", f"{_OURS}.litert", _LITERT, ".tflite"),
        Adapter("aotinductor", "AOTInductor", f"{_OURS}.aotinductor", _COMPILER),
    )
}
BY_SUFFIX = {adapter.suffix: adapter for adapter in BUILT_IN.values() if adapter.suffix}
