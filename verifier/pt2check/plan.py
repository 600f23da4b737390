"""A policy and a caller's options, merged into what one check holds a file to."""

from msgspec import Struct

from pt2check.catalog.releases import Release, format_release, parse_release
from pt2check.dialects.dialect import Dialect
from pt2check.dialects.registry import Registry
from pt2check.errors import UsageError
from pt2check_schemas.options import Options
from pt2check_schemas.policy import PolicyDocument, Target


class Policy(Struct, frozen=True, eq=False):
    name: str
    # Of its content and its dialects', whatever their comments and line endings.
    sha256: str
    document: PolicyDocument
    dialects: Registry


class Plan(Struct, frozen=True, eq=False):
    policy: Policy
    # Required beside those that the file declares.
    dialects: tuple[Dialect, ...]
    deep: bool
    strict: bool
    allowed_globals: frozenset[str]
    target_torch: Release | None
    target_device: str | None
    # What the target has beyond a bare torch.
    target: Target

    @property
    def target_name(self) -> str | None:
        torch = self.target_torch and f"torch {format_release(self.target_torch)}"
        return ", ".join(filter(None, [torch, self.target_device])) or None

    @property
    def names_software(self) -> bool:
        """Whether the target's software is described, so that a need which it lacks is an error."""
        return bool(self.target_torch or self.target.ops or self.target.pytree_types or self.target.imports)


def make_plan(options: Options, policy: Policy) -> Plan:
    document = policy.document
    target = document.target or Target.model_construct()
    asked_torch, policy_torch = target_release(options.target_torch), target_release(target.torch)
    asked_globals, policy_globals = _globals(options.allow_global), _globals(document.allow_global)
    dialects = [document.dialect, options.dialect] if document.locked else [options.dialect or document.dialect]
    if document.locked:
        weakened = {
            "allow_global": not asked_globals <= policy_globals,
            "target_torch": policy_torch and asked_torch not in (None, policy_torch),
            "target_device": target.device and options.target_device not in (None, target.device),
        }
        if option := next((option for option, weakens in weakened.items() if weakens), None):
            raise UsageError(f"the policy `{policy.name}` is locked, and `{option}` would weaken it")
    return Plan(
        policy,
        tuple(dict.fromkeys(policy.dialects.find(name) for name in dialects if name)),
        options.deep or document.deep,
        options.strict or document.strict,
        asked_globals | policy_globals,
        asked_torch or policy_torch,
        options.target_device or target.device,
        target,
    )


def target_release(text: str | None) -> Release | None:
    release = None if text is None else parse_release(text)
    if text is not None and release is None:
        raise UsageError(f"`{text}` is no torch release: write it as X.Y, such as 2.13")
    return release


def _globals(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(name.strip().replace(":", ".") for name in names)
