"""Finds the traits of a measured file without the verifier's readers, so that their faults cannot bend the table."""

import io
import json
import pickletools
import re
import zipfile
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from pt2check.catalog.loading import Traits
from pt2check.catalog.releases import parse_release

_HIGHER_ORDER = "torch.ops.higher_order."
_HEAD = re.compile(r"(\w+)\(")
_FLAT_PROGRAM = "serialized_exported_program.json"


class MeasuredFile:
    """A trusted .pt2 file."""

    def __init__(self, path: Path) -> None:
        with zipfile.ZipFile(path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.programs: dict[str, Any] = {
            PurePosixPath(name).stem: json.loads(content)
            for name, content in self.members.items()
            if name == _FLAT_PROGRAM or PurePosixPath(name).match("models/*.json")
        }

    def traits(self, dtype_names: Mapping[int, str]) -> Traits:
        program = next(iter(self.programs.values()))
        schema = (program["schema_version"]["major"], program["schema_version"]["minor"])
        if _FLAT_PROGRAM in self.members:
            layout = "flat" if "torch_version" in program else "executorch"
        else:
            layout = "archive" if any(name.endswith("_config.json") for name in self.members) else "archive-pickled"
        features = {*self._container_features(), *self._graph_features(dtype_names), *self._program_features()}
        return Traits(parse_release(program.get("torch_version", "")), layout, schema, frozenset(features))

    @cached_property
    def calls(self) -> list[tuple[str, list[str]]]:
        """Each operator or helper that is used, with the names of the arguments that it is given."""
        items = list(_objects(self.programs))
        nodes = (item for item in items if "target" in item and "inputs" in item)
        return [
            *((node["target"], [argument["name"] for argument in node["inputs"]]) for node in nodes),
            *((item["as_operator"], []) for item in items if "as_operator" in item),
        ]

    @cached_property
    def pytree_types(self) -> set[str]:
        specs = (
            json.loads(item[key]) for item in _objects(self.programs) for key in ("in_spec", "out_spec") if key in item
        )
        return {node["type"] for spec in specs for node in _objects(spec) if node.get("type")}

    @cached_property
    def shape_heads(self) -> set[str]:
        """The heads of the size expressions in tensors' shapes."""
        shapes = [[item["sizes"], item["strides"]] for item in _objects(self.programs) if "strides" in item]
        return {head for item in _objects(shapes) for head in _HEAD.findall(item.get("expr_str", ""))}

    @cached_property
    def pickled_globals(self) -> set[str]:
        pickles = []
        for content in self.members.values():
            if zipfile.is_zipfile(io.BytesIO(content)):
                with zipfile.ZipFile(io.BytesIO(content)) as saved:
                    pickles += [saved.read(name) for name in saved.namelist() if name.endswith("/data.pkl")]
        codes = (code for pickled in pickles for code in pickletools.genops(pickled))
        return {str(argument).replace(" ", ".") for code, argument, _ in codes if code.name == "GLOBAL"}

    def _container_features(self) -> Iterator[str]:
        for name, content in self.members.items():
            if "_inputs" in name and not content:
                yield "no-sample-inputs"
            if name.endswith("_config.json") and any(item.get("use_pickle") for item in _objects(json.loads(content))):
                yield "pickled-payload"
        yield from (f"global:{name}" for name in self.pickled_globals)
        if len(self.programs) > 1:
            yield "several-programs"
        if _FLAT_PROGRAM not in self.members and "model" not in self.programs:
            yield "no-default-program"

    def _program_features(self) -> Iterator[str]:
        for program in self.programs.values():
            if program.get("guards_code"):
                yield "guards"
            signature = program["graph_module"]["signature"]
            for spec in (*signature["input_specs"], *signature["output_specs"]):
                ((kind, content),) = spec.items()
                yield f"spec:{kind}"
                if kind in ("tensor_constant", "custom_obj") or content.get("persistent") is False:
                    yield "constants"

    def _graph_features(self, dtype_names: Mapping[int, str]) -> Iterator[str]:
        for item in _objects(self.programs):
            if "target" in item and "inputs" in item:
                yield from (f"arg:{key}" for argument in item["inputs"] for key in argument["arg"])
                yield from _target_features(item)
            elif "sizes" in item and "dtype" in item:
                yield f"dtype:{dtype_names[item['dtype']]}"
                if {"as_int": 0} in item["sizes"]:
                    yield "empty-tensor"
            elif "expr_str" in item:
                yield "symbolic"
                yield from (f"size:{head}" for head in _HEAD.findall(item["expr_str"]))


def _target_features(node: dict[str, Any]) -> Iterator[str]:
    target: str = node["target"]
    outputs = [kind for output in node["outputs"] for kind in output]
    if target.startswith(_HIGHER_ORDER):
        yield f"hop:{target.removeprefix(_HIGHER_ORDER)}"
        if outputs == ["as_tensors"]:
            yield "hop-list-result"
        if target.endswith(".with_effects") and "as_none" in outputs:
            yield "effect-without-result"
    elif ".ops." not in target:
        yield f"helper:{target}"


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    """Every JSON object inside a value."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
            pending.extend(item.values())
        elif isinstance(item, list):
            pending.extend(item)
