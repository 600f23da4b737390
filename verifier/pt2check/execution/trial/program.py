"""The calls that a trial run makes of one program, and what it says about them."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from pt2check.analysis.sampling import NewSizes
from pt2check.execution.ends import EndsCheck, Fault, Variant
from pt2check.execution.operators import Reason
from pt2check.execution.trial import trees
from pt2check.execution.trial.admission import refusal
from pt2check.execution.trial.baseline import WHAT, BaselineComparison
from pt2check.execution.trial.differences import Comparer
from pt2check.execution.trial.instance import Instance, Result, Runnable
from pt2check.execution.trial.kernels import other_devices
from pt2check.execution.trial.made_up import Blame, made_up_inputs
from pt2check.execution.trial.nans import find_nans, integer_ranges
from pt2check.execution.trial.reference import ReferenceComparison, ReferenceFailedError
from pt2check.execution.walk import NodeError, Unknown
from pt2check.limits import variable
from pt2check.program.findings import Finding, Gap, UndecidedError, counted, listing, quote
from pt2check.program.graph import Node
from pt2check.rules import run as rules
from pt2check.rules.shapes.derived import SAMPLE_LAYOUT

_WHY: dict[Reason, str] = {
    "custom": "an operator or object from outside torch runs only if the policy lists it and this process has it",
    "subclass": "they need a tensor subclass, a sparse tensor or an object, which only unpickling would build",
    "device": "they need a kernel of another device than the CPU",
    "borrowed": "they write to a weight that we share with the caller or the file, and cannot copy in time",
    "mode": "they run under a switch that we cannot set",
    "unsupported": "we do not call that operator, or the installed torch lacks it",
}
_NAN_HELP = "keep this layer in a wider dtype, or keep its inputs in range with a `clamp` or an epsilon"


class Trial:
    def __init__(self, runnable: Runnable, ends: EndsCheck, reference: Callable[..., Any] | None) -> None:
        self.results: list[tuple[str, Finding | Gap]] = []
        self.ran: set[Node] = set()
        self.calls = 0
        self._runnable = runnable
        self._context = runnable.context
        self._ends = ends
        self._reference = ReferenceComparison(reference, runnable, self.results) if reference is not None else None
        self._skipped: dict[Node, Reason] = {}
        self._obstacles: dict[Reason, Counter[str]] = {}
        # The nodes at which something was found, so that a later call does not report it again.
        self._reported: set[Node] = set()
        self._compared_with_baseline = False
        # Known once a call that is no larger than the samples has passed it.
        self._samples_pass_budget = False

    @property
    def compared_calls(self) -> int:
        return self._compared_with_baseline + (self._reference.calls if self._reference else 0)

    def run(self, given_calls: list[tuple[Any, Any]], baseline: Runnable | None) -> None:
        samples = self._runnable.samples()
        with self._within_limits("the run on the samples", incomplete=True):
            if samples is None:
                why = "the program has none that we can read; in Python, pass `inputs=`"
                self._skip(Gap("run-no-samples", "a run on the sample inputs", why))
            elif self._on_samples(samples):
                for variant in self._ends.sound:
                    self._on_variant(samples, variant)
        for i, call in enumerate(given_calls):
            with self._within_limits(f"the run on `inputs[{i}]`", incomplete=True):
                self._on_given(call, f"inputs[{i}]")
        if baseline:
            with self._within_limits(WHAT, incomplete=True):
                self._against(baseline)
        self._say_what_did_not_run()

    def _on_samples(self, samples: list[Any]) -> bool:
        """Whether the program finishes."""
        self._runnable.check_memory()
        instance = self._runnable.instance()
        result = self._counted(instance.call(samples))
        if failure := result.failure:
            message = f"on the sample inputs, {self._failure(failure)}"
            help = "call the eager model on these samples; if it fails too, correct them or the model, and export again"
            self._report(rules.FAILS.name, Finding(message=message, help=help, at=failure.node), [failure.node])
            return False
        self._report_nans(samples, result, "on the sample inputs")
        if self._reference:
            self._compare_twice(self._reference, instance, samples, result)
        return True

    def _compare_twice(
        self, reference: ReferenceComparison, instance: Instance, samples: list[Any], first: Result
    ) -> None:
        """A second call shows state that the model keeps and the program does not."""
        try:
            model = reference.fresh_model()
            reference.compare(model, samples, first, "on the sample inputs")
        except ReferenceFailedError as error:
            self._skip(Gap("run-reference", "the samples against the reference", str(error), error.raised))
            self._reference = None if error.raised else reference
            return
        call = "a second call on the sample inputs"
        second = self._counted(instance.call(samples, seed=1))
        try:
            reference.compare(model, samples, second, f"in {call}", seed=1)
            self._report_broken_call(second, call)
        except ReferenceFailedError as error:
            self._skip(Gap("run-reference", f"{call} against the reference", str(error)))

    def _on_given(self, call: tuple[Any, Any], name: str) -> None:
        args_tree, kwargs_tree = trees.specs_of(self._context.program)[0].children
        try:
            inputs = trees.flat(args_tree, call[0], "args") + trees.flat(kwargs_tree, call[1], "kwargs")
            refused = refusal(self._context.interface, inputs)
        except trees.NestingError as error:
            refused = str(error)
        if refused:
            help = "pass the arguments as they were exported, or make the size dynamic in `dynamic_shapes`"
            finding = Finding(message=f"the program refuses `{name}`: {refused}", help=help)
            self.results.append((rules.BROKEN_CALL.name, finding))
            return
        result = self._counted(self._runnable.instance().call(inputs))
        if result.failure:
            self._report_broken_call(result, f"`{name}`")
            return
        self._report_nans(inputs, result, f"on `{name}`")
        if self._reference:
            try:
                self._reference.compare(self._reference.fresh_model(), inputs, result, f"on `{name}`")
            except ReferenceFailedError as error:
                self._skip(Gap("run-reference", f"`{name}` against the reference", str(error), error.raised))

    def _on_variant(self, samples: list[Any], wanted: Variant) -> None:
        variant = self._affordable(wanted)
        if variant is None:
            return
        call = self._described(variant)
        with self._within_limits(f"a run {call}", incomplete=False):
            inputs = made_up_inputs(self._context.interface, samples, variant)
            result = self._counted(self._runnable.instance().call(inputs))
            reference_works = False
            if self._reference:
                try:
                    self._reference.compare(self._reference.fresh_model(), inputs, result, call)
                    reference_works = True
                except ReferenceFailedError as error:
                    self._skip(Gap("run-reference", f"a run {call} against the reference", str(error)))
            fault, is_the_programs = self._fault(inputs, result)
            if fault is None and variant.contiguous:
                fault, is_the_programs = self._changed_by_layout(samples, result), True
            if fault is None or not self._reported.isdisjoint(fault.nodes):
                return
            # The reference shows that our values are sound.
            if is_the_programs or (result.failure and reference_works):
                del inputs, result
                self._report_variant(samples, variant, fault)
            else:
                why = f"the values that we made up could be why {fault.what}; in Python, pass such a call in `inputs=`"
                self._skip(Gap("run-made-up-values", f"a run {call}", why))

    def _fault(self, inputs: list[Any], result: Result) -> tuple[Fault | None, bool]:
        """What went wrong in a call on made-up inputs, and whether it would whatever their values."""
        if failure := result.failure:
            fault = Fault([failure.node], f"`{failure.operation.callee.name}` fails: {failure}")
            return fault, self._blame.size_alone_causes(failure.node, failure.operation, failure.given, raised=True)
        for port, origin in find_nans(self._runnable, inputs, result):
            if self._reported.isdisjoint(origin.nodes):
                fault = Fault(origin.nodes, f"{origin}, and {quote(port.label)} holds it")
                return fault, self._blame.size_alone_causes(origin.node, origin.operation, origin.given, raised=False)
        return None, False

    def _changed_by_layout(self, samples: list[Any], contiguous: Result) -> Fault | None:
        """The values are the same, so the results must be. `as_strided` reads whatever lies at the traced strides."""
        if contiguous.drew_random_numbers:
            return None
        context, expected = self._context, self._runnable.instance().call(samples).outputs
        comparer = Comparer(None, context)
        for port, ours, theirs in zip(context.interface.outputs, contiguous.outputs, expected, strict=False):
            if not isinstance(ours, Unknown) and not isinstance(theirs, Unknown):
                difference = comparer.difference(ours, theirs, same_dtype=True)
                producer = context.program.graph.bindings.producers.get(port.name)
                if difference.is_past_tolerance and producer:
                    return Fault([producer], f"{quote(port.label)} {difference.text}")
        return None

    def _report_variant(self, samples: list[Any], variant: Variant, fault: Fault) -> None:
        if variant.end is None:
            self._report(SAMPLE_LAYOUT.name, self._ends.layout_finding(fault), fault.nodes)
            return

        def works(new_sizes: NewSizes) -> bool:
            inputs = made_up_inputs(self._context.interface, samples, Variant(new_sizes))
            return self._fault(inputs, self._counted(self._runnable.instance().call(inputs)))[0] is None

        symbol = variant.end.symbol
        last = self._ends.ends.last_that_works(symbol, int(variant.new_sizes[symbol]), works)
        rule = rules.SOME_SIZES if variant.end.promised else rules.LARGER_SIZES
        self._report(rule.name, self._ends.size_finding(variant, fault, last), fault.nodes)

    def _affordable(self, wanted: Variant) -> Variant | None:
        """The variant or, if it passes the budget, one half as far from the samples, as often as that takes."""
        excess = self._excess(wanted)
        if excess is None:
            return wanted
        variant = None
        if wanted.end is None or wanted.end.side == "low":
            self._samples_pass_budget = True
        elif not self._samples_pass_budget:
            symbol, hint = wanted.end.symbol, int(self._context.interface.hints[wanted.end.symbol])
            distance = int(wanted.new_sizes[symbol]) - hint
            nearer = (self._ends.ends.nearest(symbol, hint + (distance >> i)) for i in range(1, distance.bit_length()))
            candidates = (Variant(new_sizes, wanted.end) for new_sizes in nearer if new_sizes)
            variant = next((one for one in candidates if self._ends.outcome(one).works and not self._excess(one)), None)
        instead = f"; we ran it {self._described(variant)}" if variant else ""
        self._skip(Gap("run-budget", f"a run {self._described(wanted)}", excess + instead))
        return variant

    def _excess(self, variant: Variant) -> str | None:
        cost, limits = self._ends.outcome(variant).cost, self._context.limits
        if cost.operations > limits.trial_operations:
            budget = f"{limits.trial_operations:.2g} ({variable('trial_operations')})"
            return f"it would take about {cost.operations:.1g} multiply-adds, and the budget is {budget}"
        if cost.largest_bytes > limits.trial_bytes:
            budget = f"{limits.trial_bytes:,} ({variable('trial_bytes')})"
            return f"it would make a tensor of {cost.largest_bytes:,} bytes, and the budget is {budget}"
        return None

    def _described(self, variant: Variant) -> str:
        if variant.end is None:
            return "with contiguous inputs"
        ends, symbol = self._ends.ends, variant.end.symbol
        return f"with {self._ends.labels(variant)} = {ends.size_at(symbol, variant.new_sizes[symbol])}"

    def _against(self, baseline: Runnable) -> None:
        comparison = BaselineComparison(self._runnable, baseline)
        for rule, result in comparison.compare():
            if not (isinstance(result, Finding) and isinstance(result.at, Node) and result.at in self._reported):
                self.results.append((rule, result))
        if comparison.result:
            self._counted(comparison.result)
            self._report_nans(comparison.inputs, comparison.result, "on the baseline's samples")
        self._compared_with_baseline = comparison.compared

    @cached_property
    def _blame(self) -> Blame:
        return Blame(self._context)

    def _counted(self, result: Result) -> Result:
        self.calls += 1
        self.ran |= result.walk.ran
        self._skipped |= result.walk.skipped
        self._obstacles |= result.walk.obstacles
        return result

    def _report(self, rule: str, finding: Finding, nodes: list[Node]) -> None:
        if self._reported.isdisjoint(nodes):
            self._reported.update(nodes)
            self.results.append((rule, finding))

    def _report_nans(self, inputs: list[Any], result: Result, call: str) -> None:
        for port, origin in find_nans(self._runnable, inputs, result):
            message = f"{call}, {quote(port.label)} holds NaN: {origin}"
            self._report(rules.NAN.name, Finding(message=message, help=_NAN_HELP, at=origin.nodes), origin.nodes)

    def _report_broken_call(self, result: Result, call: str) -> None:
        if failure := result.failure:
            help = "correct the model or its export, so that it works for this call too"
            finding = Finding(message=f"in {call}, {self._failure(failure)}", help=help, at=failure.node)
            self.results.append((rules.BROKEN_CALL.name, finding))

    def _failure(self, failure: NodeError) -> str:
        ranges = integer_ranges(self._context, failure.node, failure.given)
        return f"`{failure.operation.callee.name}` fails: {failure}" + (f" ({ranges})" if ranges else "")

    def _skip(self, gap: Gap) -> None:
        self.results.append(("", gap))

    @contextmanager
    def _within_limits(self, what: str, *, incomplete: bool) -> Iterator[None]:
        try:
            yield
        except UndecidedError as error:
            self._skip(Gap(error.code if incomplete else "run-budget", what, str(error), incomplete))

    def _say_what_did_not_run(self) -> None:
        skipped = Counter(reason for node, reason in self._skipped.items() if node not in self.ran)
        for reason, count in skipped.items():
            obstacles = listing(list(self._obstacles.get(reason, ())))
            what = f"a run of {counted(count, 'node')}" + (f" ({obstacles}, and what follows)" if obstacles else "")
            self._skip(Gap(f"run-{reason}", what, _WHY.get(reason, "their inputs could not be built")))
        if not self.calls:
            return
        reached = self.ran | self._skipped.keys()
        graphs = self._context.program.graphs[1:]
        if not self._reported and (
            untaken := [graph for graph in graphs if graph.nodes and reached.isdisjoint(graph.nodes)]
        ):
            what = f"a run of {listing([graph.path for graph in untaken])}"
            self._skip(Gap("run-branch-not-taken", what, "none of our calls leads there"))
        if devices := other_devices(self._context):
            why = "the CPU stood in for it, so its own kernels and rounding were not tried"
            self._skip(Gap("run-on-cpu", f"a run on {listing(devices)}", why))
