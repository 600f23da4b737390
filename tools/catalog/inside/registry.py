"""Reads the operators and pytree types that are registered in this process."""

import importlib
import logging
from collections.abc import Iterable
from typing import Any

torch: Any = importlib.import_module("torch")
# torch logs a traceback for each file or expression that it refuses, and these scripts try many.
logging.disable(logging.ERROR)


def schemas() -> dict[str, str]:
    """The schema of every overload, by its name in a program."""
    return {
        f"{schema.name.replace('::', '.')}.{schema.overload_name or 'default'}": str(schema)
        for schema in torch._C._jit_get_all_schemas()
    }


def pytree_types() -> set[str]:
    """The serialized name of every pytree type."""
    pytree = torch.utils._pytree
    return set(pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE) - {pytree.NO_SERIALIZED_TYPE_NAME_FOUND}


def import_providers(modules: Iterable[str]) -> dict[str, str]:
    """Import the modules that exist, and credit each new operator to the import that brought it."""
    known = set(schemas())
    providers: dict[str, str] = {}
    for module in modules:
        try:
            importlib.import_module(module)
        except ModuleNotFoundError:
            continue
        providers = dict.fromkeys(schemas().keys() - known, module) | providers
    return providers


def describe(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """The signature, tags and fate under `run_decompositions()` of each operator that a program could call."""
    table = _default_decompositions()
    texts = schemas()
    described = {}
    for name in names:
        namespace, packet, overload = name.split(".")
        try:
            op = getattr(getattr(getattr(torch.ops, namespace), packet), overload)
        except (AttributeError, RuntimeError):
            continue
        if isinstance(op, torch._ops.OpOverload):
            described[name] = {
                "signature": texts[name][texts[name].index("(") :],
                "tags": sorted({tag.name for tag in op.tags}),
                "decomposes": _decomposes(op, table),
            }
    return described


def _default_decompositions() -> set[Any]:
    if hasattr(torch.export, "default_decompositions"):
        return set(torch.export.default_decompositions().materialize())
    return set(importlib.import_module("torch._decomp").core_aten_decompositions())


def _decomposes(op: Any, table: set[Any]) -> bool:
    # Size queries count as composite, but a symbolic size has nothing to decompose into.
    asks_size = op.namespace == "aten" and op.__name__.startswith(
        ("sym_size", "sym_stride", "sym_numel", "sym_storage", "sym_is")
    )
    if asks_size or op in torch._subclasses.functional_tensor.FunctionalTensor.metadata_fns:
        return False
    if op in table:
        return True
    if op._schema.is_mutable and op.namespace == "aten" and _has_kernel(op, "Functionalize"):
        return True
    if not _has_kernel(op, "CompositeImplicitAutograd"):
        return False
    # A composite that the table leaves out survives, unless export is unable to preserve it.
    can_preserve = getattr(torch._export.utils, "_check_valid_to_preserve", None)
    return can_preserve is None or not hasattr(torch.export, "default_decompositions") or not can_preserve(op)


def _has_kernel(op: Any, key_name: str) -> bool:
    key = getattr(torch._C.DispatchKey, key_name)
    if key in op.py_kernels:
        return True
    return bool(
        torch._C._dispatch_has_kernel(op.name()) and torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), key)
    )
