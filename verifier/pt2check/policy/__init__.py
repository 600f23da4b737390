"""What a team writes: policy and dialect files, read and merged with a caller's options into a plan."""

from pt2check.policy.loading import default_policy, discover_policy, load_policy
from pt2check.policy.placing import plan_for
from pt2check.policy.planning import Policy, make_plan

__all__ = ["Policy", "default_policy", "discover_policy", "load_policy", "make_plan", "plan_for"]
