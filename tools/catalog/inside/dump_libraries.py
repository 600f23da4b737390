"""Writes the operators, data classes and pytree types of transformers and torchao, as JSON.

Usage: dump_libraries OUTPUT
"""

import ast
import enum
import importlib
import importlib.metadata
import inspect
import json
import re
import sys
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import registry
from .registry import torch

PROVIDERS = ("torchao", "transformers.integrations.moe")

# Importing every module takes minutes and needs optional packages, so the source says which ones matter.
_DECLARATIONS = {
    "transformers": re.compile(r"^class (\w*Cache\b|\w+\([^)]*(Output|Cache|DynamicLayer|StaticLayer))", re.M),
    "torchao": re.compile(r"^class \w+\([^)]*(Tensor|Enum|Granularity|Kwargs|NamedTuple)", re.M),
}
# What unpickling can call on a class or its instance.
_HOOKS = (
    *("__new__", "__init__", "__post_init__", "__setstate__", "__setattr__", "__setitem__", "__call__", "_missing_"),
    *("append", "extend", "add"),
)


def declared_classes(package: str) -> Iterator[tuple[str, type]]:
    """Each class of the modules that matter, with the module in whose source it is declared."""
    root = Path(next(iter(importlib.import_module(package).__path__)))
    for path in sorted(root.rglob("*.py")):
        source = path.read_text(encoding="utf-8")
        # transformers generates its model files from the modular ones, which are never imported.
        if path.name.startswith(("modular_", "test_", "convert_")) or not _DECLARATIONS[package].search(source):
            continue
        name = ".".join((package, *path.relative_to(root).with_suffix("").parts)).removesuffix(".__init__")
        try:
            module = importlib.import_module(name)
        except Exception as error:
            print(f"cannot import {name}: {error!r}")
            continue
        for class_name in re.findall(r"^class (\w+)", source, re.M):
            if isinstance(found := getattr(module, class_name, None), type):
                yield name, found


def is_transformers_data(kind: type) -> bool:
    if issubclass(kind, importlib.import_module("transformers.utils").ModelOutput):
        return True
    in_cache_family = any(base.__module__ == "transformers.cache_utils" for base in kind.__mro__)
    return (in_cache_family or kind.__name__.endswith("Cache")) and not issubclass(kind, torch.nn.Module)


def is_torchao_data(kind: type) -> bool:
    bases = {base.__name__ for base in kind.__mro__}
    return issubclass(kind, torch.Tensor | enum.Enum | tuple) or bool(bases & {"Granularity", "QuantizeTensorKwargs"})


def calls_when_unpickled(kind: type, package: str) -> list[str]:
    """What the package's own hooks call or import, for the review."""
    found = set()
    for base in kind.__mro__:
        for hook in _HOOKS if base.__module__.startswith(package) else ():
            try:
                tree = ast.parse(textwrap.dedent(inspect.getsource(vars(base)[hook])))
            except (KeyError, OSError, TypeError):
                continue
            if not inspect.unwrap(getattr(base, hook)).__module__.startswith(package):
                continue
            for node in ast.walk(tree):
                if isinstance(node, ast.Call):
                    found.add(ast.unparse(node.func).rpartition(".")[2])
                elif isinstance(node, ast.Import | ast.ImportFrom):
                    found.add("import")
    return sorted(found)


def registered_by(action: Callable[[], object]) -> list[str]:
    """The pytree types that `action` registers, which are then unregistered so that another way can be tried."""
    before = registry.pytree_types()
    action()
    added = sorted(registry.pytree_types() - before)
    for name in added:
        torch.utils._pytree._deregister_pytree_node(torch.utils._pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE[name])
    return added


def main(output: str) -> None:
    providers = registry.import_providers(PROVIDERS)
    facts: dict[str, Any] = {
        "versions": {name: importlib.metadata.version(name).partition("+")[0] for name in ("torch", *_DECLARATIONS)},
        "providers": providers,
        "ops": registry.describe(providers),
        "classes": {},
    }
    caches = []
    for package, is_data in (("transformers", is_transformers_data), ("torchao", is_torchao_data)):
        for module, kind in declared_classes(package):
            if is_data(kind):
                # torchao moves some classes to a public module, and older pickles name the declaring one.
                for home in {module, kind.__module__}:
                    facts["classes"][f"{home}.{kind.__name__}"] = calls_when_unpickled(kind, package)
                if package == "transformers" and kind not in torch.utils._pytree.SUPPORTED_NODES:
                    caches.append(kind)

    integration = importlib.import_module("transformers.integrations.executorch")
    exporter = importlib.import_module("transformers.exporters.exporter_dynamo")
    facts["pytrees"] = {
        "import": sorted(name for name in registry.pytree_types() if name in facts["classes"]),
        "executorch": registered_by(integration.register_dynamic_cache_export_support),
        "exporter": registered_by(lambda: [exporter.register_pytree_node(kind) for kind in caches]),
    }
    Path(output).write_text(json.dumps(facts))


if __name__ == "__main__":
    main(*sys.argv[1:])
