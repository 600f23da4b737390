"""Each call against its operator's schema.

- Each argument has a parameter, is given once, and is of a type that torch converts to the parameter's.
- Each parameter with no default has an argument, and the outputs are those that the schema returns.

Calls of one form share these properties, so one of them is checked for all.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from pt2check.callees import Callee, named_arguments
from pt2check.catalog.schema import OpSchema, Type
from pt2check.context import Context
from pt2check.findings import Finding, Gap, counted, listing, quote
from pt2check.program.graph import Argument, Node
from pt2check.program.model import Program
from pt2check.rule import Findings, rule
from pt2check.rules.advice import FROM_A_PASS

# A tensor of one element converts to a number, and a number stands in for a tensor in arithmetic.
_INTEGERS = frozenset({"int", "bool", "sym_int", "sym_bool", "tensor"})
_REALS = _INTEGERS | {"float", "sym_float"}
_NUMBERS = _REALS | {"complex"}
_ACCEPTED = {
    **dict.fromkeys(("int", "SymInt", "DeviceIndex"), _INTEGERS | {"dtype", "layout", "memory_format"}),
    **dict.fromkeys(("float", "SymFloat"), _REALS),
    **dict.fromkeys(("bool", "SymBool"), _REALS | {"none"}),
    **dict.fromkeys(("Scalar", "complex"), _NUMBERS),
    "Tensor": _NUMBERS | {"none"},
    "str": frozenset({"str"}),
    "ScalarType": frozenset({"dtype", "int"}),
    "Layout": frozenset({"layout", "int"}),
    "MemoryFormat": frozenset({"memory_format", "int"}),
    "Device": frozenset({"device", "str", "int"}),
}
_RETURNED = {
    "Tensor": {"tensor", "none"},
    "list": {"list", "none"},
    **{kind: {"sym_int", "sym_float", "sym_bool"} for kind in ("int", "SymInt", "float", "bool", "SymBool", "Scalar")},
}
_HELPER_ARITY = {
    **{f"_operator.{name}": 1 for name in ("neg", "abs", "not_")},
    **{f"_operator.{name}": 2 for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and_", "or_")},
    **{f"_operator.{name}": 2 for name in ("eq", "ne", "lt", "le", "gt", "ge", "lshift", "rshift")},
    **dict.fromkeys(("math.trunc", "math.ceil", "math.floor", "torch._sym_sqrt"), 1),
    **dict.fromkeys(("torch.sym_int", "torch.sym_float", "torch.sym_not"), 1),
    **dict.fromkeys(("torch.sym_max", "torch.sym_min"), 2),
    "torch.sym_ite": 3,
}


@rule("op/arguments")
def arguments(program: Program, context: Context) -> Findings:
    """A call's arguments do not fit its operator's schema: unknown, repeated, missing or of the wrong type.

    Why it matters:
        torch drops an unknown argument and keeps the last of a repeated one, so the program runs and computes
        something else. A wrong type fails only when the node runs.

    How to fix:
        Call the operator as its schema says. For an operator of your own, declare the schema in a dialect, so that
        its calls are checked too.
    """
    unchecked = [callee.name for callee in context.usage.mentions if callee.kind == "custom" and not callee.schema]
    if unchecked:
        why = "we have no schema for a custom operator; declare it under `custom_ops` in a dialect"
        yield Gap("custom-op-schema", f"the arguments of {listing(unchecked, 10)}", why)
    for callee, form in context.usage.forms:
        node = form.nodes[0]
        if form.whole and callee.name in _HELPER_ARITY and len(node.arguments) != _HELPER_ARITY[callee.name]:
            message = f"`{callee.name}` takes {counted(_HELPER_ARITY[callee.name], 'argument')}"
            yield Finding(message=f"{message}, and is given {len(node.arguments)}", help=FROM_A_PASS, at=form.nodes)
        if form.whole and callee.schema:
            problems = [list(_argument_problems(node, schema)) for schema in _schemas(callee, callee.schema, context)]
            yield from _report(callee, callee.schema, problems, form.nodes, context)


@rule("op/outputs")
def outputs(program: Program, context: Context) -> Findings:
    """A call lists other outputs than its operator returns.

    Why it matters:
        torch refuses the file, or builds a graph that takes apart a result which has no parts.

    How to fix:
        Give the node a `meta["val"]` that matches the operator: one value for each result of its schema.
    """
    for callee, form in context.usage.forms:
        if form.whole and callee.schema:
            schemas = _schemas(callee, callee.schema, context)
            problems = [list(_output_problems(form.nodes[0], schema)) for schema in schemas]
            yield from _report(callee, callee.schema, problems, form.nodes, context)


def _schemas(callee: Callee, own: OpSchema, context: Context) -> list[OpSchema]:
    """The writer's schema. A nightly build or another package may have had a neighbouring release's."""
    if callee.op is None or (context.usage.writer in callee.op.releases and _is_final(context.program)):
        return [own]
    return [own, *callee.op.schemas]


def _is_final(program: Program) -> bool:
    return (program.torch_version or "").partition("+")[0].replace(".", "").isdecimal()


def _report(
    callee: Callee, schema: OpSchema, problems: list[list[str]], nodes: list[Node], context: Context
) -> Findings:
    if not all(problems):
        return
    if callee.op and (context.writer_is_newer or not (callee.op.provider or "torch.").startswith("torch.")):
        why = f"the call {problems[0][0]}, but its writer may have another schema than our catalog"
        yield Gap("newer-op", f"the calls of `{callee.name}`", why, incomplete=context.writer_is_newer)
        return
    yield Finding(
        message=f"`{callee.name}` {', and '.join(problems[0][:4])}", help=f"its schema is `{schema.text}`", at=nodes
    )


def _argument_problems(node: Node, schema: OpSchema) -> Iterator[str]:
    if schema.variadic:
        return
    parameters = {parameter.name: parameter for parameter in schema.parameters}
    given = named_arguments(node, schema)
    names = Counter(name for name, _ in given)
    if strangers := [name for name in names if name not in parameters]:
        yield f"has no parameter {listing(strangers)}"
    if repeated := [name for name, times in names.items() if times > 1]:
        yield f"is given {listing(repeated)} more than once"
    if missing := [name for name, parameter in parameters.items() if name not in names and not parameter.has_default]:
        yield f"is not given {listing(missing)}"
    # torch passes the positional ones in the schema's order, so a gap among them shifts the rest.
    positional = {name for slot, (name, _) in zip(node.slots, given, strict=True) if slot.by_keyword is False}
    leading = takewhile(lambda p: p.name in positional and not p.keyword_only, schema.parameters)
    shifted = positional & parameters.keys() - {parameter.name for parameter in leading}
    if shifted and not missing:
        yield f"must be given {listing(sorted(shifted))} by keyword"
    for name, argument in given:
        if name in parameters and not _fits(argument, parameters[name].type):
            yield f"takes `{parameters[name].type.text}` for `{name}`, not {quote(argument.type)}"


def _fits(argument: Argument, type: Type) -> bool:
    if type.kind == "optional" and type.element:
        return argument.kind == "none" or _fits(argument, type.element)
    if type.kind == "list" and type.element:
        return (argument.kind == "list" or type.length is not None) and all(
            _fits(item, type.element) for item in argument.items
        )
    return type.kind not in _ACCEPTED or argument.kind in _ACCEPTED[type.kind]


def _output_problems(node: Node, schema: OpSchema) -> Iterator[str]:
    listed = node.outputs
    if schema.variadic_returns or (not schema.returns and [output.kind for output in listed] == ["none"]):
        return
    if len(listed) != len(schema.returns):
        yield f"returns {counted(len(schema.returns), 'value')}, but the node lists {len(listed)}"
        return
    for output, type in zip(listed, schema.returns, strict=True):
        if output.kind not in _RETURNED.get(type.kind, {output.kind}):
            yield f"returns `{type.text}`, but the node lists {quote(output.type)}"
