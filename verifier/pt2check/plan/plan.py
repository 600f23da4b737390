"""A policy and a caller's options, merged into what one check holds a file to."""

from msgspec import Struct, structs

from pt2check.catalog.releases import Release, format_release
from pt2check.plan.dialect import Dialect, built_in_backends
from pt2check.plan.host import Host
from pt2check.plan.placement import Placement
from pt2check.plan.ruleset import RuleSet
from pt2check_schemas.options import Preset
from pt2check_schemas.policy import PolicyDocument, Target


class Plan(Struct, frozen=True, eq=False):
    policy_name: str
    policy_sha256: str
    # The policy as it was written. For a setting that an option can change, read the fields below instead.
    settings: PolicyDocument
    rules: RuleSet
    # Required beside those that the file declares.
    dialects: tuple[Dialect, ...]
    deep: bool
    run: bool
    strict: bool
    preset: Preset | None
    allow_compiled: bool
    allowed_globals: frozenset[str]
    target_torch: Release | None
    target_device: str | None
    target_backends: tuple[Dialect, ...]
    # What the target has beyond a bare torch.
    target: Target
    host: Host
    # Under a locked policy, the plan without the caller's options. What it finds is reported, whatever they are.
    floor: "Plan | None" = None
    # Backends to describe in each program's summary, without holding the program to them.
    described_backends: tuple[Dialect, ...] = ()
    # None for a file with no path.
    placement: Placement | None = None

    @property
    def target_name(self) -> str | None:
        torch = self.target_torch and f"torch {format_release(self.target_torch)}"
        return ", ".join(filter(None, [torch, self.target_device])) or None

    @property
    def names_software(self) -> bool:
        """Whether the target's software is described, so that a need which it lacks is an error."""
        return bool(self.target_torch or self.target.ops or self.target.pytree_types or self.target.imports)


def describing_backends(plan: Plan) -> Plan:
    """The plan, with a line for each built-in backend in the summary of each program."""
    return structs.replace(plan, described_backends=tuple(built_in_backends().values()))
