"""A program's entry in the report."""

from collections import Counter

from pt2check.analysis.interface import Interface, Port
from pt2check.analysis.needs import needs_of
from pt2check.analysis.usage import Usage
from pt2check.program.values import Opaque, Scalar, Tensor
from pt2check_schemas.report import ProgramSummary, Range, Value


def summarise(usage: Usage, interface: Interface) -> ProgramSummary:
    program = usage.program
    return ProgramSummary(
        name=program.name,
        dialects=program.dialects,
        nodes=sum(len(graph.nodes) for graph in program.graphs),
        inputs=[_value(port) for port in interface.inputs],
        outputs=[_value(port) for port in interface.outputs],
        ranges={key: Range(min=bounds.min, max=bounds.max) for key, bounds in program.ranges.items()},
        needs=needs_of(usage),
        ops=op_counts(usage),
        parameters=parameter_count(usage),
        modules=[call.fqn for call in program.module_calls if call.fqn],
    )


def op_counts(usage: Usage) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for callee, nodes in usage.calls.items():
        counts[callee.name or "?"] += len(nodes)
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def parameter_count(usage: Usage) -> int:
    """Tied parameters count once, where the archive shows the tie."""
    program = usage.program
    distinct = {}
    for spec in program.input_specs:
        if spec.kind == "parameter" and isinstance(tensor := program.graph.value_of(spec.argument), Tensor):
            stored = program.stored(spec)
            distinct[(stored.payload, tensor) if stored and stored.payload else spec.target] = tensor
    return sum((tensor.elements or 0) * uses for tensor, uses in Counter(distinct.values()).items())


def weight_bytes(usage: Usage) -> int:
    return sum(payload.size for payload in {stored.payload for stored in usage.stored if stored.payload})


def _value(port: Port) -> Value:
    match port.value:
        case Tensor() as tensor:
            shape = [size if isinstance(size, int) else str(size) for size in tensor.sizes]
            return Value(name=port.name, path=port.path, dtype=tensor.dtype, shape=shape, device=tensor.device)
        case Scalar() as scalar:
            return Value(name=port.name, path=port.path, dtype=scalar.type, value=str(scalar.value))
        case Opaque() as opaque:
            return Value(name=port.name, path=port.path, dtype=opaque.class_name)
    if port.argument.names:
        return Value(name=port.name, path=port.path)
    return Value(name=port.name, path=port.path, dtype=port.argument.kind, value=str(port.argument))
