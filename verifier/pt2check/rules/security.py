"""Each way in which torch runs a file's content.

- Each name that the file makes torch import is harmless, reviewed or allowed, by its exact spelling.
- Size expressions and guards are arithmetic and nothing more.
- Text that torch pastes into Python source cannot change what that source does.
"""

import keyword
import shlex
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from pt2check.analysis.compiled.coverage import compiled_gaps
from pt2check.analysis.context import Context, FileContext
from pt2check.analysis.fixes.samples import PLAIN_SAMPLES, avoidable_imports
from pt2check.catalog.names import is_harmless_global, reviewed_global, size_functions
from pt2check.program import read_rules
from pt2check.program.findings import Finding, Fix, Gap, listing, quote
from pt2check.program.grammar import UnsafeError
from pt2check.program.model import Container, Fact, Import, Program
from pt2check.program.pasting import (
    Fate,
    fate_of_attribute,
    fate_of_key,
    fate_of_keyword_key,
    fate_of_keyword_name,
    fate_of_string_input,
)
from pt2check.program.samples import as_literal, containers, describe
from pt2check.program.symbolic import ARITHMETIC
from pt2check.program.treespec import MAPPINGS, Tree
from pt2check.readers.files import Package
from pt2check.rules.advice import DISTRUST
from pt2check.rules.rule import Findings, at_values, file_rule, reported_rule, rule

_KEYWORDS = frozenset(keyword.kwlist)

OPAQUE_PICKLE = reported_rule(
    read_rules.OPAQUE_PICKLE,
    """A pickle in the archive is damaged, or does something that hides what it would run.

    Why it matters:
        torch runs a pickle's opcodes one by one, without restriction, so even one that fails at its end has run.

    How to fix:
        Do not load the file. Export the model again from its source.

    Example:
        samples = archive.read("model/data/sample_inputs/model.pt")
        repacked.writestr("model/data/sample_inputs/model.pt", samples[:100])
    """,
    kind="security",
    found_by=["readers/stored.py"],
)


@file_rule("security/compiled-code", kind="security")
def compiled_code(package: Package, context: FileContext) -> Findings:
    """The archive holds a model that AOTInductor compiled, alone or beside a graph.

    Why it matters:
        Loading the file runs that code, even with `torch.export.load`. Nothing shows what it computes.

    How to fix:
        Ship the graph alone. If you trust the host that compiled it, pass `--allow-compiled` or set
        `allow_compiled = true` in the policy, and the `compiled` rules check the package as data.

    Example:
        torch._inductor.aoti_compile_and_package(program, package_path="model.pt2")
    """
    yield from compiled_gaps(package, context.plan)
    if context.plan.allow_compiled:
        return
    loads = "loads beside the graph" if package.programs else "runs when it loads the file"
    message = f"the archive holds compiled code under `data/aotinductor/`, which torch {loads}"
    help = (
        "if you trust the host that compiled it, pass `--allow-compiled`, or set `allow_compiled = true` in your "
        "policy; otherwise ship the graph alone"
    )
    for model in package.compiled:
        yield Finding(message=message, help=help, member=model.member)


@rule("security/unknown-import", kind="security", needs=Fact.NOTHING, fixable="safe")
def unknown_import(program: Program, context: Context) -> Findings:
    """Loading or running the file makes torch import a name that is not known to be harmless.

    Why it matters:
        torch unpickles without restriction and imports the modules that treespecs name, so the file can run any code
        on the host. A class of your own is harmless only if you know it to be.

    How to fix:
        If you trust the name, pass it to `--allow-global`, or list it under `allow_global` in the policy. Otherwise
        export with plain tensors, tuples and dicts.

    Example:
        torch.export.register_dataclass(Batch, serialized_type_name="acme.Batch")
        program = export(model, (Batch(ids, mask),))  # the samples pickle the class
    """
    for found, way_out, fix in _with_ways_out(program, context):
        if not reviewed_global(found.name):
            flag = f"--allow-global {shlex.quote(found.name[:200])}"
            yield _about(
                found, "", f"if you know and trust it, pass `{flag}`; if not, do not load the file{way_out}", fix
            )


@rule("security/library-import", "warning", kind="security", needs=Fact.NOTHING, fixable="safe")
def library_import(program: Program, context: Context) -> Findings:
    """Loading the file makes torch import a data class of transformers or torchao.

    Why it matters:
        The class only holds data, but it makes torch fall back to unrestricted unpickling, and every host must have a
        matching version of that library.

    How to fix:
        Accept it with `--allow-global`. Or export with plain tensors as inputs; `run_decompositions()` turns torchao's
        weights into plain ones.

    Example:
        torchao.quantization.quantize_(model, Int8WeightOnlyConfig())
        program = export(model, (x,))
    """
    for found, way_out, fix in _with_ways_out(program, context):
        if package := reviewed_global(found.name):
            help = f"the host needs {package}; to accept that, pass `--allow-global {found.name}`{way_out}"
            yield _about(found, f", a data class of {package}", help, fix)


def _with_ways_out(program: Program, context: Context) -> Iterator[tuple[Import, str, Fix | None]]:
    """The author can avoid an import that only the sample inputs make."""
    imports = list(_unvetted(context))
    samples = program.samples.member if program.samples else None
    elsewhere = {found.name for found in imports if found.member is None or found.member != samples}
    way_out = ". Only the sample inputs need it: export with plain tensors, tuples and dicts as inputs"
    avoidable = avoidable_imports(context) if imports else set()
    for found in imports:
        yield found, "" if found.name in elsewhere else way_out, PLAIN_SAMPLES if found in avoidable else None


def unknown_imports(context: Context) -> Iterator[Import]:
    return (found for found in _unvetted(context) if not reviewed_global(found.name))


def _unvetted(context: Context) -> Iterator[Import]:
    allowed = frozenset(context.plan.options.allow_global)
    return (
        found for found in context.usage.imports if found.name not in allowed and not is_harmless_global(found.name)
    )


def _about(found: Import, note: str, help: str, fix: Fix | None) -> Finding:
    message = f"{found.through} makes torch import {quote(found.name)}{note}"
    return Finding(
        message=message, help=help, fix=fix, at=found.node, member=found.member, field=found.field, value=found.value
    )


@rule("security/code-in-expression", kind="security")
def code_in_expression(program: Program, context: Context) -> Findings:
    """A size expression is more than arithmetic.

    Why it matters:
        torch hands each size to `sympify`, which evaluates it as Python while the file loads.

    How to fix:
        Do not load the file. Export the model again from its source.

    Example:
        values = document["graph_module"]["graph"]["tensor_values"]  # of models/model.json
        values["x"]["sizes"][0]["as_expr"]["expr_str"] = "print('hello')"
    """
    for formula in dict.fromkeys([*program.formulas, *program.expressions]):
        strangers = sorted(formula.heads - ARITHMETIC - size_functions())
        if strangers and context.writer_is_newer and all(head[0].isupper() for head in strangers):
            why = "the file's writer is newer than our catalog, which lacks it: upgrade pt2check"
            yield Gap("newer-size-function", f"the size function {listing(strangers)}", why)
        elif formula.unsafe or strangers:
            code = quote(formula.unsafe) if formula.unsafe else f"a call of {listing(strangers)}"
            message = f"a size holds {code}, which torch evaluates on load"
            used = list(at_values(program, program.formulas.get(formula, ()), message, DISTRUST))
            yield from used
            if not used:
                message = f"the size {quote(formula.text)} of an unused record is code, which older releases evaluate"
                yield Finding(message=message, help=DISTRUST, member=program.member)


@rule("security/code-in-guard", kind="security")
def code_in_guard(program: Program, context: Context) -> Findings:
    """A guard is more than a condition on the sizes of the inputs.

    Why it matters:
        torch pastes `guards_code` into a function, and runs it on each call of the program.

    How to fix:
        Do not load the file. Export the model again from its source.

    Example:
        document["guards_code"].append("print('hello') is None")  # in models/model.json
    """
    for _, parsed in context.interface.guards:
        if isinstance(parsed, UnsafeError):
            message = f"a guard holds {quote(parsed)}, which torch runs on each call"
            yield Finding(message=message, help=DISTRUST, field="guards_code", member=program.member)


@rule("security/code-in-name", kind="security")
def code_in_name(program: Program, context: Context) -> Findings:
    """The name of a value, a graph or an argument is not a Python identifier.

    Why it matters:
        torch pastes these names into the source of `forward` and compiles it, so such a name is code or a syntax
        error.

    How to fix:
        Do not load the file if it came from elsewhere. In your own model or pass, use identifiers.

    Example:
        node.name = "y = print('hello'); y"
    """
    help = "use a Python identifier; if the file came from elsewhere, do not load it"

    def finding(what: str, name: str) -> Finding:
        message = f"the name of {what}, {quote(name)}, is no identifier, and torch pastes it into Python source"
        return Finding(message=message, help=help)

    for graph in program.graphs:
        for name in _no_identifiers(graph.bindings.producers):
            yield replace(finding("a value", name), graph=graph, value=name)
        if graph.index and graph.fully_read and not all(part.isidentifier() for part in graph.name.split(".")):
            yield replace(finding("a graph", graph.name), graph=graph)
    for callee, group in context.usage.call_groups:
        if callee.op:
            continue
        for slot in group.slots:
            if slot.name and slot.by_keyword is not False and not slot.name.isidentifier():
                yield replace(finding("an argument", slot.name), at=group.nodes)
    parameters = context.interface.parameters or []
    keywords = {parameter.name for parameter in parameters if parameter.by_keyword}
    names = [spec.target for spec in program.input_specs if spec.kind == "constant_input" and spec.target]
    names += [parameter.name for parameter in parameters]
    names += (program.root and program.root.argument_names) or []
    for name in _no_identifiers(dict.fromkeys(names)):
        # A caller can pass any text as a keyword, so that one which only breaks torch is no sign of an attack.
        fates = (fate_of_keyword_name(name, gathered=bool(program.user_inputs)), fate_of_keyword_key(name))
        if name not in keywords or Fate.RUNS in fates:
            yield replace(finding("an argument of `forward`", name), value=name)


def _no_identifiers(names: Collection[str]) -> list[str]:
    if all(map(str.isidentifier, names)) and _KEYWORDS.isdisjoint(names):
        return []
    return [name for name in names if not name.isidentifier() or name in _KEYWORDS]


@rule("security/code-in-string", kind="security", needs=Fact.GRAPH | Fact.SIGNATURE)
def code_in_string(program: Program, context: Context) -> Findings:
    """A constant string input, the key of an input dict, or the name of a weight ends the quotes around it.

    Why it matters:
        torch pastes these between quotes in the code of `module()`, without escaping them. The rest of the text is
        then code. A quote does that, and so does an escape that spells one.

    How to fix:
        Do not load the file if it came from elsewhere. In your own model, keep the text out of the exported call.

    Example:
        program = export(model, (x, "' + str(print()) + '"))
    """
    help = "if the file came from elsewhere, do not load it; otherwise remove the quotes and export again"
    arguments = [*program.graph.inputs, *(spec.argument for spec in program.user_inputs)]
    for text in dict.fromkeys(argument.value for argument in arguments if argument.kind == "str"):
        if fate_of_string_input(text) is Fate.RUNS:
            name = next((spec.name for spec in program.user_inputs if spec.argument.value == text), None)
            message = f"the constant input {quote(text)} ends its quotes, and torch pastes it into a guard"
            yield Finding(message=message, help=help, value=name)
    for problem in dict.fromkeys(_key_problems(program)):
        yield Finding(message=f"{problem}, and torch pastes it into a guard", help=help)
    for spec in program.input_specs:
        if not spec.target or spec.kind == "constant_input" or '"' not in spec.target:
            continue
        if Fate.RUNS in map(fate_of_attribute, spec.target.split(".")):
            message = f"the name {quote(spec.target)} ends its quotes, and torch pastes it into `forward`"
            yield Finding(message=message, help=help, graph=program.graph, value=spec.argument.name)


def _key_problems(program: Program) -> Iterator[str]:
    """The guards take their keys from the samples. A tool can rebuild those from `in_spec`."""
    root = program.root
    trees = list(root.in_spec.subtrees()) if root and isinstance(root.in_spec, Tree) else []
    declared = [key for tree in trees if tree.type in MAPPINGS for key in tree.keys or ()]
    enums = {str(key.get("fqn")).replace(":", ".") for key in declared if isinstance(key, dict)}
    keys: list[object] = [key for key in declared if isinstance(key, str)]
    for sample in program.samples.keys if program.samples else ():
        if isinstance(sample, Container) and sample.type in enums:
            # The `repr` of an enum starts with `<`, so that no guard that holds it compiles.
            continue
        try:
            keys.append(as_literal(sample))
        except ValueError:
            yield f"a key among the sample inputs is made by {describe(sample)}, so that its text could be anything"
    for key in keys:
        if fate_of_key(key) is Fate.RUNS:
            yield f"the input key {quote(key)} ends its quotes"
    for instance in containers(program.samples.value) if program.samples else ():
        # A class can give its keys as attributes, which are pasted with no quotes at all.
        for key in instance.keys or () if instance.type not in MAPPINGS else ():
            if isinstance(key, str) and not key.isidentifier():
                yield f"the attribute {quote(key)} of a sample input is no identifier"
