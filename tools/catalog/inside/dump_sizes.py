"""Finds which heads of size expressions the installed torch can write, and which it can read back.

Usage: dump_sizes OUTPUT. Each head is put into a saved program twice: in a tensor's shape, where the loader has to
reason about it, and as a number, where it only has to parse it.
"""

import ast
import dataclasses
import importlib
import json
import sys
from pathlib import Path
from typing import Any

from .write_probes import batch, export

sympy: Any = importlib.import_module("sympy")
functions: Any = importlib.import_module("torch.utils._sympy.functions")
serde: Any = importlib.import_module("torch._export.serde.serialize")


def sympy_samples(size: Any) -> list[Any]:
    """Expressions that use the parts of sympy that torch's symbolic numbers are built from."""
    tests = [sympy.Eq(size, 6), sympy.Ne(size, 7), size <= 8, size < 8, size >= 4, size > 4]
    logic = [sympy.And(size > 4, size < 9), sympy.Or(size < 4, size > 5), sympy.Not(sympy.And(size > 7, size < 9))]
    logic += [sympy.Xor(size > 4, size > 8), sympy.ITE(size > 4, size < 9, size < 3)]
    arithmetic = [
        size + 1,
        2 * size,
        size**2,
        sympy.Abs(size - 9),
        functions.FloatTrueDiv(functions.ToFloat(size), 1.5),
    ]
    return [*arithmetic, sympy.floor(size / 4), sympy.ceiling(size / 4), *tests, *logic]


def torch_samples(size: Any) -> dict[str, Any]:
    """An unsimplified call of each function that torch adds to sympy."""
    real = functions.ToFloat(size)
    fraction = functions.IntTrueDiv(1, size)
    shapes = {
        "FloatPow": (real, 1.5),
        "FloatTrueDiv": (real, 1.5),
        "RoundDecimal": (real, 1),
        "ModularIndexing": (size, 2, 5),
        "Where": (size > 4, size, 2),
        "IsNonOverlappingAndDenseIndicator": (size, size, size, 2),
    }
    samples = {}
    for function in vars(functions).values():
        is_own = isinstance(function, type) and function.__module__.startswith("torch.")
        if (
            not is_own
            or not issubclass(function, sympy.Basic)
            or function.is_Atom
            or function.__name__.endswith("Base")
        ):
            continue
        name = function.__name__
        arguments: tuple[Any, ...]
        if name.startswith("OpaqueUnaryFn"):
            arguments = (real,) if "log" in name else (fraction,)
        elif name.endswith("ToInt") or name == "TruncToFloat":
            arguments = (functions.IntTrueDiv(size, 4),)
        else:
            arguments = (size,) if name in ("ToFloat", "Identity") else (size, 4)
        arguments = sympy.sympify(shapes.get(name, arguments))
        sample = function(*arguments)
        samples[name] = sample if sample.func is function else sympy.Basic.__new__(function, *arguments)
    return samples


def heads(expression: Any) -> set[str]:
    """The names that `srepr` writes as calls."""
    nodes = ast.walk(ast.parse(sympy.srepr(expression)))
    return {ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)}


def as_integer(expression: Any, size: Any) -> Any:
    if isinstance(expression, sympy.logic.boolalg.Boolean):
        return sympy.Piecewise((size, expression), (2, True))
    return expression if expression.is_integer else functions.TruncToInt(expression)


def reads(artifact: Any, expression: Any, *, in_shape: bool) -> bool:
    program = json.loads(artifact.exported_program)
    graph = program["graph_module"]["graph"]
    value = graph["tensor_values"]["new_ones"]["sizes"][0] if in_shape else graph["sym_int_values"]["mul"]
    value["as_expr"]["expr_str"] = sympy.srepr(expression) if serde.SCHEMA_VERSION[0] > 7 else str(expression)
    try:
        serde.deserialize(dataclasses.replace(artifact, exported_program=json.dumps(program).encode()))
    except Exception:
        return False
    return True


def main(output: str) -> None:
    program = export(lambda self, x: x.new_ones(x.shape[0] * 3, 2), sizes=batch())
    artifact = serde.serialize(program)
    (size,) = program.range_constraints
    written: set[str] = set()
    read: dict[bool, set[str]] = {True: set(), False: set()}
    for sample in (*sympy_samples(size), *torch_samples(size).values()):
        expression = as_integer(sample, size)
        written |= heads(expression)
        for in_shape, found in read.items():
            if reads(artifact, expression, in_shape=in_shape):
                found |= heads(expression)
    facts = {
        "written": sorted(written),
        "shape": sorted(read[True]),
        "number": sorted(read[False]),
        # Stands for the heads that only later releases have.
        "unknown_number": reads(artifact, sympy.Function("Unknown")(size), in_shape=False),
    }
    Path(output).write_text(json.dumps(facts))


if __name__ == "__main__":
    main(*sys.argv[1:])
