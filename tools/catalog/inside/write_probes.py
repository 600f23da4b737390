"""Has the installed torch write small programs, each of which uses one feature of the format.

Usage: write_probes FOLDER. A probe that this release cannot export or save is left out.
"""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .registry import torch

Probe = Callable[[], Any]


def export(forward: Callable[..., Any], *args: Any, sizes: Any = None, **members: Any) -> Any:
    """Export a module with this `forward` and these attributes. `sizes` are the first input's dynamic dimensions."""
    module = type("Probe", (torch.nn.Module,), {"forward": forward})()
    for name, member in members.items():
        setattr(module, name, member)
    args = args or (torch.randn(6, 4),)
    shapes = None if sizes is None else (sizes, *[None] * (len(args) - 1))
    return torch.export.export(module, args, dynamic_shapes=shapes)


def batch() -> dict[int, Any]:
    return {0: torch.export.Dim("batch", min=3, max=64)}


def automatic(forward: Callable[..., Any]) -> Any:
    return export(forward, sizes={0: torch.export.Dim.AUTO})


def higher_order(module: str, name: str) -> Any:
    return getattr(importlib.import_module(f"torch._higher_order_ops.{module}"), name)


def perceptron(sizes: Any = None) -> Any:
    return export(lambda self, x: self.layer(x).relu(), sizes=sizes, layer=torch.nn.Linear(4, 2))


def of_dtype(name: str) -> Probe:
    return lambda: export(lambda self, x: x.clone(), torch.ones(4).to(getattr(torch, name)))


def no_sample_inputs() -> Any:
    program = perceptron()
    program._example_inputs = None
    return program


def region(context: Callable[[], Any], results: int) -> Any:
    def one(self: Any, x: Any) -> Any:
        with context():
            y = x @ x.T
        return y + 1

    def two(self: Any, x: Any) -> Any:
        with context():
            y, z = x @ x.T, x.cos()
        return y + 1, z + 1

    return export(one if results == 1 else two)


def autocast() -> Any:
    return torch.autocast("cpu", dtype=torch.bfloat16)


def while_loop(results: int) -> Any:
    loop = higher_order("while_loop", "while_loop")
    if results == 1:
        return export(lambda self, i: loop(lambda n: n < 3, lambda n: (n + 1,), (i,)), torch.tensor(0))
    return export(
        lambda self, i, x: loop(lambda n, y: n < 3, lambda n, y: (n + 1, y.sin()), (i, x)),
        torch.tensor(0),
        torch.randn(3),
    )


def map_rows() -> Any:
    apply = higher_order("map", "map")
    return export(lambda self, x: apply(lambda row: row.sin(), x))


def scan() -> Any:
    apply = higher_order("scan", "scan")
    return export(lambda self, x: apply(lambda total, row: (total + row, row.sin()), torch.zeros(4), x))


def repeated_region() -> Any:
    block = torch.compiler.nested_compile_region(lambda y: y.sin() + 1)
    module = type("Probe", (torch.nn.Module,), {"forward": lambda self, x: block(block(x))})()
    return torch.export.export(module, (torch.randn(3),), strict=True)


def marked_input() -> Any:
    sample = torch.randn(6, 4)
    torch._dynamo.mark_dynamic(sample, 0, min=3, max=64)
    return export(lambda self, x: x.sin(), sample)


def out_dtype() -> Any:
    apply = higher_order("out_dtype", "out_dtype")
    square = torch.ones(4, 4, dtype=torch.int8)
    return export(lambda self, x: apply(torch.ops.aten.mm.default, torch.int32, x, x), square)


def printing() -> Any:
    def forward(self: Any, x: Any) -> Any:
        torch.ops.aten._print("probe")
        return x + 1

    return export(forward).run_decompositions({})


def parameter_mutation() -> Any:
    weight = torch.nn.Parameter(torch.ones(4), requires_grad=False)
    return export(lambda self, x: x + self.weight.add_(1), weight=weight).run_decompositions({})


def buffer_mutation() -> Any:
    return export(lambda self, x: x + self.total.add_(1), total=torch.nn.Buffer(torch.ones(4))).run_decompositions({})


PROBES: dict[str, Probe] = {
    "perceptron": perceptron,
    "no_weights": lambda: export(lambda self, x: x.sin()),
    "no_nodes": lambda: export(lambda self, x: x),
    "no_sample_inputs": no_sample_inputs,
    "constants": lambda: export(lambda self, x: x + self.offset, offset=torch.ones(4)),
    "constant_input": lambda: export(lambda self, x, n: x * n, torch.randn(3), 2),
    "empty_weight": lambda: export(lambda self, x: x + self.none.sum(), none=torch.nn.Parameter(torch.ones(0))),
    "empty_input": lambda: export(lambda self, x: x.sum(), torch.ones(0, 3)),
    "keyword_argument": lambda: export(lambda self, x: torch.add(x, x, alpha=2)),
    "none_argument": lambda: export(lambda self, x: x.clamp(None, 1.0)),
    "infinite_argument": lambda: export(lambda self, x: x.clamp(0.0, float("inf"))),
    "complex_argument": lambda: export(lambda self, x: (x * 2j).abs()),
    "optional_tensors": lambda: export(lambda self, x, i: x[:, i], torch.randn(3, 4), torch.tensor([0, 2])),
    "several_results": lambda: export(lambda self, x: (x.max(0)[0], x.split(2)[1])),
    "buffer_mutation": buffer_mutation,
    "parameter_mutation": parameter_mutation,
    "dynamic_batch": lambda: perceptron(batch()),
    "size_arithmetic": lambda: automatic(lambda self, x: x.new_ones(x.shape[0] // 2 + 1, x.shape[0] % 4 + 2)),
    "size_guard": lambda: automatic(lambda self, x: x.sin() if x.shape[0] % 2 == 0 else x.cos()),
    "size_ratio": lambda: automatic(lambda self, x: x * (x.shape[0] / 4)),
    "size_root": lambda: automatic(lambda self, x: x / torch.sym_sqrt(x.shape[0])),
    "size_root_shape": lambda: automatic(lambda self, x: x.new_ones(torch.sym_int(torch.sym_sqrt(x.shape[0])))),
    "size_bitwise": lambda: automatic(lambda self, x: x * (x.shape[0] & 6)),
    "size_bitwise_shape": lambda: automatic(lambda self, x: x.new_ones((x.shape[0] & 6) + 1)),
    "integer_input": lambda: export(lambda self, n, x: x * n, 5, torch.randn(3), sizes=torch.export.Dim.DYNAMIC),
    "nonzero": lambda: export(lambda self, x: x.nonzero()),
    "float_item": lambda: export(lambda self, x: x * x.sum().item()),
    "cond_one_result": lambda: export(
        lambda self, x: torch.cond(x.sum() > 0, lambda y: y.sin(), lambda y: y.cos(), (x,))
    ),
    "cond_two_results": lambda: export(
        lambda self, x: torch.cond(x.sum() > 0, lambda y: (y.sin(), y + 1), lambda y: (y.cos(), y - 1), (x,))
    ),
    "while_one_result": lambda: while_loop(1),
    "while_two_results": lambda: while_loop(2),
    "no_grad_one_result": lambda: region(torch.no_grad, 1),
    "no_grad_two_results": lambda: region(torch.no_grad, 2),
    "autocast_one_result": lambda: region(autocast, 1),
    "autocast_two_results": lambda: region(autocast, 2),
    "map": map_rows,
    "scan": scan,
    "repeated_region": repeated_region,
    "marked_input": marked_input,
    "out_dtype": out_dtype,
    "printing": printing,
    "vmap": lambda: export(lambda self, x: torch.vmap(torch.sin)(x)),
    **{name: of_dtype(name) for name in ("uint16", "uint32", "float8_e5m2", "float8_e4m3fnuz", "float8_e8m0fnu")},
}


def main(folder: str) -> None:
    for name, probe in PROBES.items():
        path = Path(folder) / f"{name}.pt2"
        if path.exists():
            continue
        torch.manual_seed(0)
        try:
            torch.export.save(probe(), path)
        except Exception as error:
            path.unlink(missing_ok=True)
            print(f"torch {torch.__version__} cannot write {name}: {type(error).__name__}")


if __name__ == "__main__":
    main(*sys.argv[1:])
