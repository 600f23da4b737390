"""Input and output specs and the module call graph, from the wire."""

from typing import Any, cast

from msgspec import Raw

from pt2check.limits import LimitError, Limits
from pt2check.program.graph import UNREADABLE, reference
from pt2check.program.model import CallSignature, InputKind, ModuleCall, Spec
from pt2check.program.treespec import Tree, TreeError, parse_tree
from pt2check.readers import wire
from pt2check.readers.arguments import ArgumentReader
from pt2check.readers.decoding import Decoder, Path

# The struct of each kind of spec, and its field that names the target.
INPUT_SPECS: dict[str, tuple[Any, str | None]] = {
    "user_input": (wire.UserSpec, None),
    "constant_input": (wire.ConstantSpec, "name"),
    "parameter": (wire.ParameterSpec, "parameter_name"),
    "buffer": (wire.BufferSpec, "buffer_name"),
    "tensor_constant": (wire.TensorConstantSpec, "tensor_constant_name"),
    "custom_obj": (wire.CustomObjectSpec, "custom_obj_name"),
    "token": (wire.NamedSpec, None),
}
OUTPUT_SPECS: dict[str, tuple[Any, str | None]] = {
    "user_output": (wire.UserSpec, None),
    "loss_output": (wire.NamedSpec, None),
    "token": (wire.NamedSpec, None),
    "buffer_mutation": (wire.BufferMutationSpec, "buffer_name"),
    "parameter_mutation": (wire.ParameterSpec, "parameter_name"),
    "user_input_mutation": (wire.UserInputTargetSpec, "user_input_name"),
    "gradient_to_parameter": (wire.ParameterSpec, "parameter_name"),
    "gradient_to_user_input": (wire.UserInputTargetSpec, "user_input_name"),
}


class SignatureReader:
    def __init__(self, decoder: Decoder, arguments: ArgumentReader) -> None:
        self._decoder = decoder
        self._arguments = arguments

    def specs(self, raws: list[Raw], kinds: dict[str, tuple[Any, str | None]], path: Path) -> list[Spec]:
        return [self._spec(raw, kinds, (*path, i)) for i, raw in enumerate(raws)]

    def _spec(self, raw: Raw, kinds: dict[str, tuple[Any, str | None]], path: Path) -> Spec:
        variant = self._decoder.variant(raw, kinds, path)
        if variant is None:
            return Spec("unknown", UNREADABLE)
        kind, value = variant
        struct, target = kinds[kind]
        spec = self._decoder.decode(value, struct, (*path, kind))
        if struct is wire.UserSpec:
            argument = self._arguments.read(spec.arg, (*path, kind, "arg"))
        elif struct is wire.ConstantSpec:
            argument = self._arguments.read(spec.value, (*path, kind, "value"))
        else:
            argument = reference("object" if kind == "custom_obj" else "tensor", spec.arg.name)
        if self._decoder.is_damaged(path):
            return Spec("unknown", UNREADABLE)
        persistent = spec.persistent if struct is wire.BufferSpec else None
        return Spec(cast(InputKind, kind), argument, target and getattr(spec, target), persistent)

    def module_calls(self, entries: list[wire.ModuleCall], path: Path) -> list[ModuleCall]:
        return [
            ModuleCall(entry.fqn, self._call(entry.signature, (*path, i, "signature")) if entry.signature else None)
            for i, entry in enumerate(entries)
        ]

    def _call(self, signature: wire.CallSignature, path: Path) -> CallSignature:
        return CallSignature(
            self._arguments.read_all(signature.inputs, (*path, "inputs")),
            self._arguments.read_all(signature.outputs, (*path, "outputs")),
            read_tree(signature.in_spec, self._decoder.limits),
            read_tree(signature.out_spec, self._decoder.limits),
            signature.forward_arg_names,
        )


def read_tree(text: str, limits: Limits) -> Tree | str:
    try:
        return parse_tree(text, limits.json_depth)
    except TreeError as error:
        return str(error)
    except RecursionError:
        raise LimitError(limits, "json_depth", "the nesting of a treespec") from None
