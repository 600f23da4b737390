"""The policy itself. Only the engine, which applies suppressions, can tell that one is unused."""

from pt2check.rule import reported_rule

UNUSED_SUPPRESSION = "policy/unused-suppression"

reported_rule(
    UNUSED_SUPPRESSION,
    """A suppression in the policy matches no violation.

    Why it matters:
        It would hide the fault if that came back, or its module or operator is misspelled and it hides nothing.

    How to fix:
        Remove or correct the suppression.
    """,
    "warning",
)
