"""Whether a pass with a caller's options says as much as a pass under the policy alone."""

from pt2check.plan.plan import Plan


def weakened_by(asked: Plan, granted: Plan) -> list[str]:
    """The options with which a file can pass that `granted`, the plan without them, would fail."""
    accepted = asked.placement.accepted if asked.placement else None
    weakens = {
        "allow_global": not asked.allowed_globals <= granted.allowed_globals,
        "allow_compiled": asked.allow_compiled and not granted.allow_compiled,
        "accepted": accepted is not None and not accepted.by_policy,
    }
    # Under a locked policy, the report also holds all that the policy alone finds.
    if not asked.settings.locked:
        required = {dialect.name for dialect in granted.dialects}
        dropped = required - {dialect.name for dialect in asked.dialects}
        # A dialect's custom operators count as present on the target.
        vouching = [dialect for dialect in asked.dialects if dialect.name not in required and dialect.custom_ops]
        weakens |= {
            "dialect": bool(dropped or vouching),
            "target_torch": granted.target_torch not in (None, asked.target_torch),
            "target_device": granted.target_device not in (None, asked.target_device),
        }
    return [option for option, weaker in weakens.items() if weaker]
