"""What is recorded about values and nodes.

- Each input and each result has a record, and a tensor's could belong to a real tensor.
- The texts that torch takes apart on load have the parts that it expects.
"""

import json
from collections.abc import Iterable
from itertools import groupby

from pt2check.analysis.context import Context
from pt2check.analysis.fixes.names import unsplittable_modules
from pt2check.catalog.reserved import device_types
from pt2check.common.grouping import grouped
from pt2check.common.text import counted
from pt2check.program import read_rules
from pt2check.program.findings import Finding, Fix, quote
from pt2check.program.graph import Node
from pt2check.program.model import Fact, Program
from pt2check.program.stacks import all_split, module_stack
from pt2check.program.values import Tensor
from pt2check.rules.advice import FROM_A_PASS
from pt2check.rules.rule import Findings, at_values, reported_rule, rule

_PROPAGATE = 'set `node.meta["val"]` in the pass that adds the node, or run `FakeTensorProp` after it'

INVALID_VALUE = reported_rule(
    read_rules.INVALID_VALUE,
    """A node of a program in memory has a `val` that is no tensor, number, or list of those.

    Why it matters:
        torch's verifier refuses the program, so that it can be neither saved nor lowered.

    How to fix:
        Set `node.meta["val"]` to what the call returns for fake tensors, or run `FakeTensorProp` after the pass.

    Example:
        node.meta["val"] = numpy.zeros(3)
    """,
    kind="structure",
    found_by=["readers/live_graphs.py"],
)


@rule("metadata/missing-value", kind="structure")
def missing_value(program: Program, context: Context) -> Findings:
    """An input or a result has no recorded `val`.

    Why it matters:
        torch refuses the program, and a backend needs every shape and dtype.

    How to fix:
        Set `node.meta["val"]` on each node that a pass adds, or run `FakeTensorProp` after the pass.

    Example:
        with program.graph.inserting_after(node):
            program.graph.call_function(torch.ops.aten.relu.default, (node,))  # and no meta["val"]
    """
    for graph in program.graphs:
        producers = graph.bindings.producers
        if not producers.keys() <= graph.values.keys():
            for name in (name for name in producers if name not in graph.values):
                message = f"{'a result' if producers[name] else 'an input'} has no recorded `val`"
                yield Finding(message=message, help=_PROPAGATE, graph=graph, value=name)


@rule("metadata/invalid-tensor", kind="structure")
def invalid_tensor(program: Program, context: Context) -> Findings:
    """A tensor's record is impossible: a negative size, not one stride for each size, or an integer with a gradient.

    Why it matters:
        torch builds a fake tensor from each record on load, and refuses the file when it cannot.

    How to fix:
        Record the fake tensor that the call really returns.

    Example:
        values = document["graph_module"]["graph"]["tensor_values"]  # of models/model.json
        values["relu"]["sizes"][0] = {"as_int": -1}
    """
    for tensor in program.tensors:
        if problem := impossibility(tensor):
            yield from at_values(program, [tensor], f"the record {tensor} {problem}", FROM_A_PASS)


def impossibility(tensor: Tensor) -> str | None:
    if len(tensor.sizes) != len(tensor.strides):
        return f"has {counted(len(tensor.sizes), 'size')} but {counted(len(tensor.strides), 'stride')}"
    for what, numbers in (("size", tensor.sizes), ("stride", tensor.strides), ("offset", (tensor.offset,))):
        for number in numbers:
            if isinstance(number, int) and not 0 <= number < 1 << 63:
                return f"has a negative {what}" if number < 0 else f"has a {what} past 64 bits"
    if tensor.requires_grad and tensor.dtype.startswith(("int", "uint", "bool")):
        return "requires a gradient, which only a float can"
    return None


@rule("metadata/unknown-device", kind="structure", needs=Fact.GRAPH | Fact.SIGNATURE)
def unknown_device(program: Program, context: Context) -> Findings:
    """A tensor or a call names a type of device that torch does not have, and that is not the program's own.

    Why it matters:
        torch refuses the file. A vendor's plug-in can add a type, but such a device shows both in the graph's records
        and in a weight, an input or a call that puts a tensor there.

    How to fix:
        Move a program with `torch.export.passes.move_to_device_pass`, rather than by editing its records.

    Example:
        values = document["graph_module"]["graph"]["tensor_values"]  # of models/model.json
        values["relu"]["device"]["type"] = "gpu"
    """
    usage = context.usage
    for device in (device for device in usage.devices if device.partition(":")[0] not in device_types()):
        records = [tensor for tensor in program.tensors if tensor.device == device]
        stored = [s for s in usage.stored if s.tensor and s.tensor.device == device]
        calls = [
            node for node, named in usage.literals("device") if named.partition(":")[0] == device.partition(":")[0]
        ]
        taken = any(port.value in records for port in context.interface.inputs)
        if records and (stored or calls or (taken and _is_sampled_on(program, device))):
            continue
        message = f"torch has no device {quote(device)}"
        yield from at_values(program, records, message, FROM_A_PASS)
        yield from (Finding(message=message, help=FROM_A_PASS, value=s.fqn, member=s.member) for s in stored)
        if calls:
            yield Finding(message=message, help=FROM_A_PASS, at=calls)


def _is_sampled_on(program: Program, device: str) -> bool:
    """The pickle of a tensor on a vendor's device may not show the device."""
    samples = program.samples.tensors if program.samples else []
    return not samples or any(sample.tensor is None or sample.tensor.device == device for sample in samples)


@rule("metadata/module-stack", kind="requirement", fixable="unsafe")
def malformed_module_stack(program: Program, context: Context) -> Findings:
    """A node's `nn_module_stack` does not split into entries of a key, a path and a class.

    Why it matters:
        torch cannot load the file, though it wrote it: it joins the entries with `;` and `,`, and does not escape
        those in a submodule's name.

    How to fix:
        Rename the submodule, or the key of the `ModuleDict`, so that it has no `;` and no `,` outside brackets.

    Example:
        self.branches = nn.ModuleDict({"3,5": nn.Conv2d(8, 8, (3, 5))})
    """
    # Neighbours often share a stack, and comparing them is quicker than hashing each.
    texts = [text for text, _ in groupby([node.metadata.nn_module_stack for node in program.nodes()]) if text]
    if not texts or all_split(texts):
        return
    for text, nodes in _holding(program, "nn_module_stack", {text for text in texts if not all_split([text])}):
        entry = next(",".join(fields) for fields in module_stack(text) if len(fields) != 3)
        paths = tuple(unsplittable_modules(program, text))
        yield Finding(
            message=f"torch cannot split the `nn_module_stack` entry {quote(entry)} into a key, a path and a class",
            help="rename the submodule so that its name has no semicolon, and no comma outside brackets",
            fix=Fix("rename-attribute", "unsafe", paths) if paths else None,
            at=nodes,
        )


@rule("metadata/torch-fn", "warning", kind="structure")
def malformed_torch_fn(program: Program, context: Context) -> Findings:
    """A node's `torch_fn` is not a pair of a name and a function.

    Why it matters:
        torch loads it, but quantizers and partitioners that match on it fail or miss the node.

    How to fix:
        Set `node.meta["torch_fn"]` to a tuple of two strings, or remove it.

    Example:
        node.meta["torch_fn"] = ("relu",)
    """
    broken = {text for node in program.nodes() if (text := node.metadata.torch_fn) and text.count(";") != 1}
    for text, nodes in _holding(program, "torch_fn", broken):
        message = f"a `torch_fn` has {counted(text.count(';') + 1, 'part')}, not two"
        yield Finding(message=message, help="set it to a tuple of two strings, or remove it", at=nodes)


@rule("metadata/unloadable", kind="requirement")
def unloadable(program: Program, context: Context) -> Findings:
    """A node's `source_fn_stack`, `custom` or `from_node` is not in the form that torch parses on load.

    Why it matters:
        torch refuses the file.

    How to fix:
        Correct or remove the entry in the pass that sets it. `custom` must be JSON, and `from_node` a JSON list.

    Example:
        node.meta["source_fn_stack"] = [("conv,relu", torch.relu)]
    """
    stacks = {node.metadata.source_fn_stack for node in program.nodes()}
    broken = {text for text in stacks if text and any(entry.count(",") != 1 for entry in text.split(";"))}
    for _, nodes in _holding(program, "source_fn_stack", broken):
        message = "a `source_fn_stack` does not split into entries of a name and a target"
        yield Finding(message=message, help="remove the commas and semicolons from its names", at=nodes)
    # torch takes such a target for an operator of a serializer's extension, and looks that up.
    for _, nodes in _holding(program, "source_fn_stack", {text for text in stacks - broken if text and ",#" in text}):
        yield Finding(message="a target in a `source_fn_stack` starts with `#`", help=FROM_A_PASS, at=nodes)
    customs = {node.metadata.custom for node in program.nodes()}
    for _, nodes in _holding(program, "custom", {text for text in customs if text and not _is_json(text)}):
        yield Finding(message="a node's `custom` metadata is not JSON", help=FROM_A_PASS, at=nodes)
    # The nodes that one operator was decomposed into are neighbours, and share this text.
    runs = (list(run) for _, run in groupby(program.nodes(), lambda node: node.metadata.from_node))
    if nodes := [node for run in runs if not run[0].metadata.from_node_loads() for node in run]:
        yield Finding(message="a node's `from_node` metadata is not a JSON list", help=FROM_A_PASS, at=nodes)


@rule("metadata/required", kind="requirement")
def required(program: Program, context: Context) -> Findings:
    """A node lacks metadata that the policy requires.

    Why it matters:
        Debuggers, profilers and quantizers find a node by its stack trace or its module.

    How to fix:
        Copy `meta` from the node that a pass replaces. Nodes for size arithmetic, assertions and regions are exempt,
        since torch leaves them without.

    Example:
        del node.meta["stack_trace"]  # under a policy with require_metadata = ["stack_trace"]
    """
    for key in context.policy.require_metadata:
        for callee, nodes in context.usage.calls.items():
            if not callee.is_operator or callee.name.startswith(("aten.sym_", "aten._assert_")):
                continue
            # torch records no module stack inside a nested graph.
            expected = [node for node in nodes if node.graph == 0 or key != "nn_module_stack"]
            if lacking := [node for node in expected if not node.metadata.text(key)]:
                help = f'in the pass that adds the node, copy `meta["{key}"]` from the node that it replaces'
                yield Finding(message=f"a node has no `{key}`, which the policy requires", help=help, at=lacking)


def _holding(program: Program, key: str, texts: set[str]) -> Iterable[tuple[str, list[Node]]]:
    if not texts:
        return []
    return grouped((text, node) for node in program.nodes() if (text := getattr(node.metadata, key)) in texts).items()


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
