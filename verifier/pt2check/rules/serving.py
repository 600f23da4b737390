"""Advice on deploying a sound program. Each rule is a note, and a warning under the preset `serving`.

- The policy says that the target has what the program needs, the batch can grow, and a converter can decompose it.
- A call changes neither its inputs nor the model.
- The file carries no weights that nothing reads, and no one's home folder.
"""

from typing import get_args

from pt2check.analysis.context import Context, FileContext
from pt2check.analysis.devices import accelerators
from pt2check.analysis.fixes.guards import derived_fix, derived_ranges
from pt2check.analysis.mutations import BATCH_COUNTER, bypassed_buffers, mutated_inputs, written_state
from pt2check.analysis.needs import target_entries
from pt2check.analysis.usage import Usage
from pt2check.analysis.weights import stored_bytes, used_weights, weight_bytes
from pt2check.plan.levels import level_of
from pt2check.program.findings import Finding, Fix, Subject, listing, quote
from pt2check.program.homes import homes_in
from pt2check.program.model import Fact, Program, Stored
from pt2check.program.values import Symbolic, Tensor
from pt2check.readers.files import Package
from pt2check.rules.advice import target_line
from pt2check.rules.rule import Findings, file_rule, rule
from pt2check.rules.signature.specs import inputs_are_paired
from pt2check.rules.weights import about
from pt2check_schemas.options import Device

_NEEDS = Fact.GRAPH | Fact.SIGNATURE
# Unread weights are worth a word from this share of all weights, or from this size.
_NOTABLE_SHARE = 0.05
_NOTABLE_BYTES = 1_000_000
# Only a norm in training mode reads or writes its counter and writes its statistics. That has a rule of its own.
_BATCH_NORM_STATE = (BATCH_COUNTER, "running_mean", "running_var")
_NOUNS = {"imports": "imports", "ops": "operators", "pytree_types": "pytree types"}
_NEEDS_OF_KEY = {"imports": "import", "ops": "op", "pytree_types": "pytree"}


@rule("serving/undeclared-need", "note", kind="advice")
def undeclared_need(program: Program, context: Context) -> Findings:
    """The program needs more than a bare torch on a CPU, and the policy does not say what the target has.

    Why it matters:
        The file loads where it was exported, since the model's own code is imported there, and fails on a host that has
        only torch.

    How to fix:
        Give the host what the program needs, and say so under `[target]`. `pt2check init` writes that block.

    Example:
        def forward(self, x):  # under a policy with no [target]
            return torch.ops.acme.soft_clip(x)
    """
    plan = context.plan
    # Once the target is described, `portability/*` reports what it lacks.
    entries = {} if plan.names_software else target_entries(context.usage)
    for key, names in entries.items():
        noun, listed = _NOUNS[key], listing(names)
        yield Finding(
            message=f"the program needs {noun} that the policy does not list for the target: {listed}",
            fingerprinted_as=f"the target is not said to have the {noun} that the program needs: {listed}",
            help=f"once the host has them, {target_line(key, names)}; `pt2check init` writes the whole block",
            subject=Subject("need", names[0], need=_NEEDS_OF_KEY[key]),
        )
    for device in accelerators(context.usage) if plan.target_device is None else ():
        if device in get_args(Device):
            yield Finding(
                message=f"the program needs the {device.upper()} device, and the policy names no device",
                fingerprinted_as=f"the target is not said to have the {device.upper()} device that the program needs",
                help=f'export on the CPU, or say in your policy, under `[target]`: `device = "{device}"`',
                subject=Subject("need", device, need="device"),
            )


@rule("serving/fixed-batch", "note", kind="advice", needs=_NEEDS)
def fixed_batch(program: Program, context: Context) -> Findings:
    """The first dimension of the first input is fixed at 1, so the program takes one example at a time.

    Why it matters:
        A server cannot batch requests. A sample of size 1 fixes the dimension without a word, even with `Dim.AUTO`.

    How to fix:
        Export with a sample batch of at least 2, and a `torch.export.Dim` for that dimension in `dynamic_shapes`.

    Example:
        program = export(model, (torch.ones(1, 3, 224, 224),))
    """
    ports = [port for port in context.interface.inputs if isinstance(port.value, Tensor) and port.sizes]
    if not ports or any(isinstance(port.sizes[0], Symbolic) for port in ports):
        return
    first = next((port for port in ports if len(port.sizes) > 1), ports[0])
    if first.sizes[0] == 1:
        yield Finding(
            message=f"the batch, dimension 0 of {quote(first.label)}, is fixed at 1",
            help="export with a sample batch of 2 or more, and `{0: torch.export.Dim('batch')}` in `dynamic_shapes`",
            graph=program.graph,
            value=first.name,
        )


@rule("serving/derived-size", "note", kind="advice", needs=_NEEDS, fixable="safe")
def derived_size(program: Program, context: Context) -> Findings:
    """A size such as `4*s0` has a range of its own, which stops `run_decompositions()` once the file is loaded.

    Why it matters:
        The program runs, but each converter that starts by decomposing it fails with an `AssertionError` about a
        symbol.

    How to fix:
        Convert the program before it is saved, or give the size a `Dim` of its own.

    Example:
        program = export(model, (x,), dynamic_shapes=[{0: 4 * Dim("tiles")}])
    """
    if derived := [formula.text for formula, _ in derived_ranges(context.interface)]:
        yield Finding(
            message=f"once the file is loaded, `run_decompositions()` fails on the range of {listing(derived, 3)}",
            help="convert the program before it is saved, or give each size a `Dim` of its own",
            fix=derived_fix(context.interface),
            field="range_constraints",
            member=program.member,
        )


@rule("serving/mutated-input", "note", kind="advice", needs=_NEEDS)
def mutated_input(program: Program, context: Context) -> Findings:
    """A call writes to one of the caller's tensors.

    Why it matters:
        A retry, a log or a second model that is given the same tensor sees changed data, with no error.

    How to fix:
        Use the out-of-place operator, or `clone()` the input first. Suppress the rule for a cache that is meant to be
        written.

    Example:
        def forward(self, x):
            x -= self.mean
            return self.net(x)
    """
    mutated = mutated_inputs(context.usage)
    for port in context.interface.inputs:
        if port.name in mutated:
            yield Finding(
                message=f"each call writes to the input {quote(port.label)}",
                help="use the out-of-place operator, or `clone()` the input first",
                at=mutated[port.name],
                graph=program.graph,
                value=port.name,
            )


@rule("serving/hidden-state", "note", kind="advice", needs=_NEEDS)
def hidden_state(program: Program, context: Context) -> Findings:
    """A call writes to a buffer, so its result can depend on the calls before it.

    Why it matters:
        One caller's data reaches the next, replicas drift apart, and two threads cannot share the module.

    How to fix:
        Take the state as an input and return its new value. Suppress the rule where each session has its own module.

    Example:
        def forward(self, x):
            self.total.add_(x.sum(0))
            return x - self.total
    """
    state = {spec.target: node for spec, node in written_state(context.usage) if spec.kind == "buffer" and spec.target}
    names = sorted(name for name in state if not name.endswith(_BATCH_NORM_STATE))
    message = f"each call writes to {listing(names, 3)}, so the model keeps state between calls"
    help = "take the state as an input, and return its new value"
    yield from (Finding(message=message, help=help, at=state[name], value=name) for name in names)


@file_rule("serving/unused-weights", "note", kind="advice", fixable="unsafe")
def unused_weights(package: Package, context: FileContext) -> Findings:
    """The file holds weights that no node reads: at least 5% of all, or a megabyte.

    Why it matters:
        Each host downloads and loads them for nothing. `convert_pt2e` can leave the float32 weights beside the
        quantized ones, and an unused head ships with the model.

    How to fix:
        Delete them from the module before the export. `delattr` works on a converted module too.

    Example:
        self.auxiliary_head = nn.Linear(512, 1000)  # forward uses it only in training
    """
    for own in context.programs:
        program = own.program
        # A delegate may hold on to weights in ways that the graph does not show.
        if (_NEEDS | Fact.STORED) not in program.facts or program.backends:
            continue
        unread = _unread(own.usage)
        size = stored_bytes(unread, package)
        if size and (size >= _NOTABLE_BYTES or size >= _NOTABLE_SHARE * weight_bytes(program, package)):
            message = f"no node reads {listing(sorted(stored.fqn for stored in unread), 3)}"
            help = f"delete each from the module before the export, which saves {size:,} bytes"
            is_paired = inputs_are_paired(program)
            for stored in unread:
                fix = Fix("drop-weights", "unsafe", (program.name, stored.fqn))
                yield about(stored, message, help, fix if is_paired else None)


def _unread(usage: Usage) -> list[Stored]:
    program = usage.program
    # `signature/written-constant` tells how to bring those buffers into use.
    used = used_weights(program).union(bypassed_buffers(usage))
    stored = (*program.weights.values(), *program.constants.values())
    unread = [weight for weight in stored if weight.fqn not in used and not weight.fqn.endswith(BATCH_COUNTER)]
    if not unread:
        return []
    # Of two tied weights the graph reads one, and the other takes no room.
    in_use = {weight.payload or weight.member for weight in stored if weight.fqn in used}
    return [weight for weight in unread if (weight.payload or weight.member) not in in_use]


@rule("serving/home-folder", "note", kind="advice", fixable="safe")
def home_folder(program: Program, context: Context) -> Findings:
    """The stack traces name someone's home folder.

    Why it matters:
        Whoever gets the file learns a user name and the layout of the project, with lines of its source.

    How to fix:
        Export with the code and the Python environment outside a home folder, as in a container. Or delete each node's
        `stack_trace` before saving; reports then have no source lines.

    Example:
        program = export(model, (x,))  # from /home/ada/project/model.py
    """
    # Decoding every trace would slow each check down, which a mere note does not justify.
    is_advice = level_of("serving/home-folder", context.plan) in ("note", "off")
    nodes = [group.nodes[0] for group in program.call_groups] if is_advice else program.nodes()
    traces = {node.metadata.text("stack_trace") or "": node for node in nodes}
    # The traces share nearly all of their paths.
    if homes_in("\n".join(traces)):
        homes = {home: node for trace, node in traces.items() for home in homes_in(trace)}
        # The folder stays out of the message, so that the fingerprint is the same on every machine.
        yield Finding(
            message="the stack traces name a home folder",
            help=f"export from outside {listing(sorted(homes), 3)}, or, before saving, delete "
            "`node.meta['stack_trace']` from each node of each graph",
            fix=Fix("relative-paths", "safe"),
            at=homes[min(homes)],
        )
