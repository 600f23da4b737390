"""The policy itself. Only the collector, which applies suppressions, can tell that one is unused."""

from pt2check.rules.rule import reported_rule

UNUSED_SUPPRESSION = reported_rule(
    "policy/unused-suppression",
    """A suppression in the policy matches no violation.

    Why it matters:
        It would hide the fault if that came back, or its module or operator is misspelled and it hides nothing.

    How to fix:
        Remove or correct the suppression.

    Example:
        self.output = nn.Linear(8, 2)  # was self.head, which a [[suppress]] entry still names
    """,
    "warning",
    found_by=["report/collector.py"],
)
