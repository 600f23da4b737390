"""Writes ExecuTorch's operators and what its verifiers allow, as JSON.

Usage: dump_executorch OUTPUT
"""

import importlib
import importlib.metadata
import json
import random
import sys
from pathlib import Path
from typing import Any

from . import registry
from .registry import torch

PROVIDERS = ("executorch.exir",)
_SAMPLES_AN_OP = 8


def exir(module: str) -> Any:
    return importlib.import_module(f"executorch.exir.{module}")


def overload(root: Any, name: str) -> Any:
    namespace, packet, variant = name.split(".")
    return getattr(getattr(getattr(root, namespace), packet), variant)


def accepts(check: Any, op: Any) -> bool:
    try:
        check(op)
    except importlib.import_module("torch._export.verifier").SpecViolationError:
        return False
    return True


def dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def positional_names(op: Any) -> dict[str, str]:
    """ExecuTorch knows a named result by its name. The catalog numbers all results, so that callers need no names."""
    return {result.name: f"__ret_{index}" for index, result in enumerate(op._schema.returns) if result.name}


def checked_arguments(op: Any) -> list[str]:
    """The table also has columns that the validator never looks at, such as lists of optional tensors."""
    constraint = op._schema.dtype_constraint
    checked = {*constraint.essential_tensor_io_names, *constraint.optional_tensor_io_names}
    return [argument for argument in constraint.type_constraint[0] if argument in checked]


def dtype_table(op: Any) -> dict[str, Any]:
    constraint = op._schema.dtype_constraint
    names = positional_names(op)
    checked = checked_arguments(op)
    return {
        "aliases": {alias: sorted(map(dtype_name, allowed.types)) for alias, allowed in constraint.type_alias.items()},
        "arguments": [names.get(argument, argument) for argument in checked],
        "combinations": [[combination[argument] for argument in checked] for combination in constraint.type_constraint],
    }


def verdicts(op: Any, dtypes: list[Any]) -> list[tuple[dict[str, str], bool]]:
    """ExecuTorch's answer for some dtypes, on and beside the allowed combinations, for the tests to compare with."""
    constraint = op._schema.dtype_constraint
    names = positional_names(op)
    chance = random.Random(op.__name__)
    answers = []
    for sample in range(_SAMPLES_AN_OP):
        chosen = {
            alias: chance.choice(sorted(allowed.types, key=str)) for alias, allowed in constraint.type_alias.items()
        }
        combination = chance.choice(constraint.type_constraint)
        types = {argument: chosen[combination[argument]] for argument in checked_arguments(op)}
        if sample % 4:
            types[chance.choice(sorted(types))] = chance.choice(dtypes)
        answers.append(
            ({names.get(key, key): dtype_name(dtype) for key, dtype in types.items()}, constraint.validate(types))
        )
    return answers


def main(output: str) -> None:
    providers = registry.import_providers(PROVIDERS)
    verifier = exir("verification.verifier")
    exceptions = set(verifier.EXIRATenDialectVerifier()._get_core_aten_ops_exception_list())
    edge = verifier.EXIREdgeDialectVerifier()
    edge_ops = exir("dialects._ops").ops.edge
    ops = {name: overload(torch.ops, name) for name in registry.describe(registry.schemas())}
    regular = list(exir("dialects.edge.dtype.supported").regular_tensor_dtypes_to_str)
    constrained = {
        name: overload(edge_ops, name)
        for name, op in sorted(ops.items())
        if op.name() in exir("dialects.edge._ops")._edge_dialect_info
    }
    sampled = constrained | {name: overload(edge_ops, name) for name in ("aten.elu.default", "aten.sort.default")}
    facts = {
        "versions": {name: importlib.metadata.version(name).partition("+")[0] for name in ("torch", "executorch")},
        "providers": providers,
        "ops": registry.describe(providers),
        "core_exceptions": sorted(name for name, op in ops.items() if op.namespace == "aten" and op in exceptions),
        "raw_ops": sorted(name for name, op in ops.items() if accepts(edge.check_valid_op, op)),
        "dim_order_replacements": {old.__name__: new.__name__ for old, new in verifier.DimOrderOpsMap.items()},
        "default_dtypes": sorted(map(dtype_name, regular)),
        "dtypes": {name: dtype_table(op) for name, op in constrained.items()},
        "verdicts": {name: verdicts(op, [*regular, torch.float8_e5m2]) for name, op in sampled.items()},
    }
    Path(output).write_text(json.dumps(facts))


if __name__ == "__main__":
    main(*sys.argv[1:])
