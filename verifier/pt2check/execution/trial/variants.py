"""Calls on inputs that we make up: at the ends of the ranges, and contiguous where a sample was not."""

from functools import cached_property
from typing import Any

from pt2check.analysis.sampling import NewSizes
from pt2check.execution.ends import EndsCheck, Fault, Variant
from pt2check.execution.trial.differences import Comparer
from pt2check.execution.trial.instance import Result, Runnable
from pt2check.execution.trial.made_up import Blame, made_up_inputs
from pt2check.execution.trial.nans import find_nans
from pt2check.execution.trial.record import Record
from pt2check.execution.trial.reference import ReferenceComparison, ReferenceFailedError
from pt2check.execution.walk import Unknown
from pt2check.limits import variable
from pt2check.program.findings import Gap, quote
from pt2check.rules import run as rules
from pt2check.rules.shapes.derived import SAMPLE_LAYOUT


class VariantRuns:
    def __init__(
        self,
        runnable: Runnable,
        samples: list[Any],
        ends: EndsCheck,
        reference: ReferenceComparison | None,
        record: Record,
    ) -> None:
        self._runnable = runnable
        self._context = runnable.context
        self._samples = samples
        self._ends = ends
        self._reference = reference
        self._record = record
        # Known once a call that is no larger than the samples has passed it.
        self._samples_pass_budget = False

    def run(self) -> None:
        """Those at which the deep check has already found a fault are left out."""
        for variant in self._ends.sound:
            self._try(variant)

    def _try(self, wanted: Variant) -> None:
        variant = self._affordable(wanted)
        if variant is None:
            return
        call = self._described(variant)
        with self._record.within_limits(f"a run {call}", incomplete=False):
            inputs = made_up_inputs(self._context.interface, self._samples, variant)
            result = self._record.counted(self._runnable.instance().call(inputs))
            reference_works = False
            if self._reference:
                try:
                    self._reference.compare(self._reference.fresh_model(), inputs, result, call)
                    reference_works = True
                except ReferenceFailedError as error:
                    if not result.failure:
                        self._record.skip(Gap("run-reference", f"a run {call} against the reference", str(error)))
            fault, is_the_programs = self._fault(inputs, result)
            if fault is None and variant.contiguous:
                fault, is_the_programs = self._changed_by_layout(result), True
            if fault is None or not self._record.is_new(fault.nodes):
                return
            # The reference shows that our values are sound.
            if is_the_programs or (result.failure and reference_works):
                del inputs, result
                self._report_variant(variant, fault)
            else:
                why = f"the values that we made up could be why {fault.what}; in Python, pass such a call in `inputs=`"
                self._record.skip(Gap("run-made-up-values", f"a run {call}", why))

    def _fault(self, inputs: list[Any], result: Result) -> tuple[Fault | None, bool]:
        """What went wrong in a call on made-up inputs, and whether it would whatever their values."""
        if failure := result.failure:
            fault = Fault([failure.node], f"`{failure.operation.callee.name}` fails: {failure}")
            return fault, self._blame.size_alone_causes(failure.node, failure.operation, failure.given, raised=True)
        for port, origin in find_nans(self._runnable, inputs, result):
            if self._record.is_new(origin.nodes):
                fault = Fault(origin.nodes, f"{origin}, and {quote(port.label)} holds it")
                return fault, self._blame.size_alone_causes(origin.node, origin.operation, origin.given, raised=False)
        return None, False

    def _changed_by_layout(self, contiguous: Result) -> Fault | None:
        """The values are the same, so the results must be. `as_strided` reads whatever lies at the traced strides."""
        if contiguous.drew_random_numbers:
            return None
        context, expected = self._context, self._runnable.instance().call(self._samples).outputs
        comparer = Comparer(None, context)
        for port, ours, theirs in zip(context.interface.outputs, contiguous.outputs, expected, strict=False):
            if not isinstance(ours, Unknown) and not isinstance(theirs, Unknown):
                difference = comparer.difference(ours, theirs, same_dtype=True)
                producer = context.program.graph.bindings.producers.get(port.name)
                if difference.is_past_tolerance and producer:
                    return Fault([producer], f"{quote(port.label)} {difference.text}")
        return None

    def _report_variant(self, variant: Variant, fault: Fault) -> None:
        if variant.end is None:
            self._record.report(SAMPLE_LAYOUT.name, self._ends.layout_finding(fault), fault.nodes)
            return

        def works(new_sizes: NewSizes) -> bool:
            inputs = made_up_inputs(self._context.interface, self._samples, Variant(new_sizes))
            return self._fault(inputs, self._record.counted(self._runnable.instance().call(inputs)))[0] is None

        symbol = variant.end.symbol
        last = self._ends.ends.last_that_works(symbol, int(variant.new_sizes[symbol]), works)
        rule = rules.SOME_SIZES if variant.end.promised else rules.LARGER_SIZES
        self._record.report(rule.name, self._ends.size_finding(variant, fault, last), fault.nodes)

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
        self._record.skip(Gap("run-budget", f"a run {self._described(wanted)}", excess + instead))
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

    @cached_property
    def _blame(self) -> Blame:
        return Blame(self._context)
