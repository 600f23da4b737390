"""The deep check: shapes re-derived with torch's fake tensors, and the weights streamed once.

Only this module is imported without torch. The others wait until a deep check is asked for.
"""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec

from pt2check.analysis.context import Context, Progress
from pt2check.program.findings import Finding, Gap
from pt2check.program.model import Fact
from pt2check.readers.files import Package
from pt2check_schemas.report import ProgramSummary

# A rule's name, the program if the result is about one, and the result. A gap has no rule.
Result = tuple[str, Context | None, Finding | Gap]


def is_available() -> bool:
    return bool(find_spec("torch") and find_spec("numpy"))


def warm_up() -> None:
    """Pay now for the imports that the first deep check would wait for."""
    if is_available():
        import_module("pt2check.execution.fakes").warm_up()
        import_module("pt2check.execution.weights")


def check_deeply(
    package: Package, contexts: list[Context], summaries: list[ProgramSummary], progress: Progress | None
) -> Iterator[Result]:
    """Also records in each summary how many nodes were re-derived."""
    if not is_available():
        why = "it needs torch and NumPy: run `pip install torch numpy`, or install pt2check with its `[torch]` extra"
        yield "", None, Gap("torch-not-installed", "the deep check", why, incomplete=True)
        return
    from pt2check.execution.ends import EndsCheck
    from pt2check.execution.gate import Gate
    from pt2check.execution.shapes import derive_shapes
    from pt2check.execution.walk import Schedule
    from pt2check.execution.weights import scan_weights

    for context, summary in zip(contexts, summaries, strict=True):
        if Fact.GRAPH in context.program.facts:
            derivation = derive_shapes(context)
            summary.derived_nodes = derivation.derived
            yield from ((rule, context, result) for rule, result in derivation.results)
            ends = EndsCheck(Schedule(context), derivation.ambient)
            if not derivation.has_errors and Gate(context).is_walkable() and ends.has_variants:
                yield from ((rule, context, result) for rule, result in ends.check(derivation.failing_at_some_sizes))
    if package.thin:
        why = "a deep check needs the whole file, and the upload was thin"
        yield "", None, Gap("weights-not-sent", "the weights' data", why, incomplete=True)
    else:
        yield from scan_weights(package, contexts, progress)
