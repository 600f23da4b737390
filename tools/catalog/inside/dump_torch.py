"""Writes what the installed torch knows, as JSON.

Usage: dump_torch PROGRAM OUTPUT, where PROGRAM is a small file that this release wrote.
"""

import ast
import importlib
import inspect
import json
import pkgutil
import sys
from pathlib import Path
from typing import Any

from . import registry
from .registry import torch

# The parts of torch that register operators only when someone imports them.
PROVIDERS = (
    "torch.ao.quantization.fx._decomposed",
    "torch.distributed._functional_collectives",
    "torch.export.custom_ops",
    "torch.distributed.tensor",
    "torch.distributed._symmetric_memory",
    "torch.nn.attention.varlen",
    "torch._inductor.inductor_prims",
    "torch.onnx.ops",
)


def higher_order_ops() -> list[str]:
    package = importlib.import_module("torch._higher_order_ops")
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    importlib.import_module("torch._export.wrappers")
    return sorted(torch._ops._higher_order_ops)


def helpers() -> list[str]:
    """The Python functions that the verifier allows, spelled by the serializer."""
    verifier = importlib.import_module("torch._export.verifier")
    # Half of the list is a local variable of a nested function, so it can only be had from the source.
    (local,) = (
        node.value
        for node in ast.walk(ast.parse(inspect.getsource(verifier)))
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "_allowed_torch_functions"
    )
    allowed = [*verifier.Verifier().allowed_builtin_ops(), *eval(ast.unparse(local), vars(verifier))]
    serializer = importlib.import_module("torch._export.serde.serialize").GraphModuleSerializer
    return sorted({serializer.serialize_operator(None, function) for function in allowed})


def weights_only_globals() -> list[str]:
    unpickler = importlib.import_module("torch._weights_only_unpickler")
    dtypes = {f"torch.{name}" for name, value in vars(torch).items() if isinstance(value, torch.dtype)}
    return sorted(dtypes | set(unpickler._get_allowed_globals()))


def serde_vocabulary() -> dict[str, Any]:
    """The schema version, and the union keys and dtypes that the loader has names for."""
    schema = importlib.import_module("torch._export.serde.schema")
    serialize = importlib.import_module("torch._export.serde.serialize")
    return {
        "schema": list(schema.SCHEMA_VERSION),
        "arguments": sorted(schema.Argument.__dataclass_fields__),
        "specs": sorted({*schema.InputSpec.__dataclass_fields__, *schema.OutputSpec.__dataclass_fields__}),
        "dtypes": {
            str(dtype).removeprefix("torch."): int(code) for code, dtype in serialize._SERIALIZE_TO_TORCH_DTYPE.items()
        },
    }


def main(program: str, output: str) -> None:
    # Loading imports much of torch, and what that registers is there for every file.
    torch.export.load(program)
    facts: dict[str, Any] = {
        "version": torch.__version__.partition("+")[0],
        "bare_ops": sorted(registry.schemas()),
        "bare_higher_order": sorted(torch._ops._higher_order_ops),
        "pytrees": sorted(registry.pytree_types()),
        "globals": weights_only_globals(),
        "serde": serde_vocabulary(),
    }
    facts["providers"] = registry.import_providers(PROVIDERS)
    facts["ops"] = registry.describe([*facts["bare_ops"], *facts["providers"]])
    facts["higher_order"] = higher_order_ops()
    facts["helpers"] = helpers()
    Path(output).write_text(json.dumps(facts))


if __name__ == "__main__":
    main(*sys.argv[1:])
