"""How severe a rule is in one check: by its own default, the preset, the policy and `strict`, in that order."""

from pt2check.plan.plan import Plan
from pt2check.plan.ruleset import Rule
from pt2check_schemas.policy import Level

# A warning means wrong results, or a failure for an input that the program admits. These few mean something else,
# so `serving` does not fail on them.
NOT_ABOUT_RESULTS = frozenset(
    {
        "archive/unknown-field",
        "compat/compiled-need",
        "compat/new-need",
        "metadata/torch-fn",
        "module-call/duplicate",
        "module-call/submodule-leaf-count",
        "policy/unused-suppression",
        "security/library-import",
        "shapes/inconsistent-hint",
        "shapes/missing-range",
        "shapes/unbound-symbol",
        "weights/hidden-data",
        "weights/hidden-sample-data",
    }
)


def level_of(name: str, plan: Plan) -> Level:
    rule = plan.rules[name]
    level = plan.settings.rules.get(name) or (_when_serving(rule) if plan.preset == "serving" else rule.severity)
    return "error" if level == "warning" and plan.strict else level


def _when_serving(rule: Rule) -> Level:
    if rule.name.startswith("serving/"):
        return "warning"
    if rule.severity == "warning" and rule.plugin is None and rule.name not in NOT_ABOUT_RESULTS:
        return "error"
    return rule.severity


def can_be_accepted(name: str, plan: Plan) -> bool:
    """An error of `security/*` needs a decision of its own, such as `allow_global`."""
    return not name.startswith("security/") or "error" not in (plan.rules[name].severity, level_of(name, plan))
