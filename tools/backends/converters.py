"""Each real converter, run as its users run it. A converter yields the name of each stage before it starts it."""

import logging
import warnings
from collections.abc import Callable, Generator, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

import torch
from torch.export import ExportedProgram

# Calls the converted model on the program's flat inputs. None where this machine cannot run it.
Runner = Callable[[Sequence[Any]], list[Any]] | None
Stages = Generator[str, None, Runner]

PACKAGES = {
    "onnx": ("torch", "onnx", "onnxscript", "onnxruntime"),
    "executorch": ("torch", "executorch"),
    "coreml": ("torch", "coremltools"),
    "openvino": ("torch", "openvino"),
}


class CannotFeedError(Exception):
    """We have no way to hand these inputs to the runtime, which says nothing about the converted model."""


def versions(backend: str) -> dict[str, str]:
    return {package: version(package).partition("+")[0] for package in PACKAGES[backend]}


def silence() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)


def _arrays(inputs: Sequence[Any]) -> list[Any]:
    if not all(isinstance(value, torch.Tensor) for value in inputs):
        raise CannotFeedError
    try:
        return [(torch.view_as_real(x) if x.is_complex() else x).detach().contiguous().numpy() for x in inputs]
    except (TypeError, RuntimeError):
        raise CannotFeedError from None


def onnx(program: ExportedProgram) -> Stages:
    import onnxruntime

    yield "torch.onnx.export"
    exported = torch.onnx.export(program, verbose=False)
    assert exported is not None
    model = exported.model_proto.SerializeToString()
    yield "InferenceSession"
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def run(inputs: Sequence[Any]) -> list[Any]:
        names = [given.name for given in session.get_inputs()]
        if len(names) != len(inputs) or any("bfloat16" in result.type for result in session.get_outputs()):
            raise CannotFeedError
        return list(session.run(None, dict(zip(names, _arrays(inputs), strict=True))))

    return run


def executorch(program: ExportedProgram) -> Stages:
    from executorch.exir import to_edge
    from executorch.runtime import Runtime

    yield "to_edge"
    edge = to_edge(program)
    yield "to_executorch"
    buffer = edge.to_executorch().buffer
    yield "load_method"
    loaded = Runtime.get().load_program(buffer)
    method = loaded.load_method("forward")

    def run(inputs: Sequence[Any], _keep_alive: object = (buffer, loaded)) -> list[Any]:
        return list(method.execute(list(inputs)))

    return run


def coreml(program: ExportedProgram) -> Stages:
    import coremltools

    yield "run_decompositions({})"
    functional = program.run_decompositions({})
    yield "coremltools.convert"
    coremltools.convert(functional, minimum_deployment_target=coremltools.target.iOS18)
    # Only macOS can run the result.
    return None


@cache
def _openvino_core() -> Any:
    import openvino

    return openvino.Core()


def openvino(program: ExportedProgram, with_shapes: bool = False) -> Stages:
    from openvino import convert_model

    yield "convert_model"
    if with_shapes:
        model = convert_model(program, input=[list(value.shape) for value in program.example_inputs[0]])
    else:
        model = convert_model(program)
    yield "compile_model"
    # Some processors would otherwise compute in bfloat16, and every result would differ.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    request = _openvino_core().compile_model(model, "CPU", settings).create_infer_request()

    def run(inputs: Sequence[Any]) -> list[Any]:
        if len(model.inputs) != len(inputs) or any(port.element_type.to_string() == "bf16" for port in model.outputs):
            raise CannotFeedError
        return list(request.infer(_arrays(inputs)).to_tuple())

    return run


CONVERTERS: dict[str, Callable[[ExportedProgram], Stages]] = {
    "onnx": onnx,
    "executorch": executorch,
    "coreml": coreml,
    "openvino": openvino,
}
