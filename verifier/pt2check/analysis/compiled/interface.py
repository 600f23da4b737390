"""A compiled model's inputs and outputs, as those of a program with no nodes, so that one comparison serves both."""

from pt2check.analysis.compiled.needs import loaded_by, needs_of
from pt2check.analysis.interface import Interface, Port
from pt2check.catalog.releases import format_release
from pt2check.common.text import clip
from pt2check.limits import Limits
from pt2check.program.compiled import CompiledInput, CompiledModel
from pt2check.program.graph import Graph, reference
from pt2check.program.model import Bounds, CallSignature, ModuleCall, Program, Spec
from pt2check.program.values import UNKNOWN, Formula, Size, Symbolic, Tensor, ValueInfo
from pt2check_schemas.report import CompiledSummary, Range, Value


def interface_of(model: CompiledModel, limits: Limits) -> Interface | None:
    """None if the package does not record the structure of the call."""
    wrapper = model.wrapper
    if wrapper is None or wrapper.in_spec is None or wrapper.out_spec is None:
        return None
    inputs = [reference("tensor", f"input_{i}") for i in range(len(wrapper.inputs))]
    outputs = [reference("tensor", f"output_{i}") for i in range(wrapper.outputs)]
    program = Program(
        model.name,
        "archive",
        input_specs=[Spec("user_input", argument) for argument in inputs],
        output_specs=[Spec("user_output", argument) for argument in outputs],
        module_calls=[ModuleCall("", CallSignature(inputs, outputs, wrapper.in_spec, wrapper.out_spec, None))],
    )
    values: dict[str, ValueInfo] = {argument.value: UNKNOWN for argument in outputs}
    for argument, recorded in zip(inputs, wrapper.inputs, strict=True):
        values[argument.value] = _info(recorded, program.ranges)
    program.graphs = [Graph(0, "", "", inputs, [], outputs, values)]
    return Interface(program, limits)


def _info(recorded: CompiledInput, ranges: dict[str, Bounds]) -> ValueInfo:
    """The package does not say which dynamic sizes are equal, so each gets a symbol of its own in `ranges`."""
    if recorded.dtype is None:
        return UNKNOWN
    sizes: list[Size] = []
    for dimension in range(max(recorded.sizes, default=-1) + 1):
        size = recorded.sizes.get(dimension, Bounds(None, None))
        if isinstance(size, Bounds):
            symbol = f"s{len(ranges)}"
            ranges[symbol] = size
            sizes.append(Symbolic(Formula.parse(symbol)))
        else:
            sizes.append(size)
    return Tensor(recorded.dtype, tuple(sizes), device=recorded.device or "")


def summarise_compiled(model: CompiledModel, limits: Limits) -> CompiledSummary:
    summary = CompiledSummary(name=clip(model.name), sources_only=model.build is not None)
    summary.needs = [need.model_copy(update={"name": clip(need.name)}) for need in needs_of(model)]
    summary.releases = [format_release(release) for release in loaded_by(model)]
    if interface := interface_of(model, limits):
        summary.inputs = [_value(port) for port in interface.inputs]
        summary.outputs = [_value(port) for port in interface.outputs]
        summary.ranges = {key: Range(min=ends.min, max=ends.max) for key, ends in interface.program.ranges.items()}
    return summary


def _value(port: Port) -> Value:
    value = Value(name=port.name, path=port.path and clip(port.path))
    if isinstance(port.value, Tensor):
        value.dtype, value.device = port.value.dtype, port.value.device or None
        value.shape = [size if isinstance(size, int) else str(size) for size in port.value.sizes]
    return value
