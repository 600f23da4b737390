"""The report that Python callers get."""

from pt2check.errors import VerificationError
from pt2check.report.render import render
from pt2check_schemas import report


class Report(report.Report):
    """The result of verifying one program."""

    def raise_for_errors(self) -> None:
        """Raise `VerificationError`, with the report as text, unless the verdict is `passed`."""
        __tracebackhide__ = True
        if self.verdict != "passed":
            raise VerificationError(render([self], "text"))
