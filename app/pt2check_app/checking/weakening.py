"""Whether a pass with a caller's options says as much as a pass under the policy alone."""

from collections.abc import Callable

from pt2check.plan.plan import Plan
from pt2check_schemas.report import Verdict


def weakened_by(verdict: Verdict, asked: Plan, granted: Plan, passes_alone: Callable[[], bool]) -> list[str]:
    """The options that may have let through what `granted`, the plan without them, would not.

    `passes_alone` makes a static check under that plan. It is called only where the plans cannot tell.
    """
    accepted = asked.placement.accepted if asked.placement else None
    weakens = {
        "allow_global": not asked.allowed_globals <= granted.allowed_globals,
        "allow_compiled": asked.allow_compiled and not granted.allow_compiled,
        "accepted": accepted is not None and not accepted.by_policy,
    }
    # Under a locked policy, the report also holds all that the policy alone finds.
    if asked.settings.locked:
        return _named(weakens)
    dialects, required = ({dialect.name for dialect in plan.dialects} for plan in (asked, granted))
    weakens |= {
        "dialect": not required <= dialects,
        "target_torch": granted.target_torch not in (None, asked.target_torch),
        "target_device": granted.target_device not in (None, asked.target_device),
    }
    if verdict != "passed" or any(weakens.values()):
        return _named(weakens)
    # Even one that replaces nothing can: a release chooses the operators' tags, and a dialect vouches for custom ones.
    added = _named({"dialect": dialects != required, "target_torch": asked.target_torch != granted.target_torch})
    return added if added and not passes_alone() else []


def _named(options: dict[str, bool]) -> list[str]:
    return [option for option, applies in options.items() if applies]
