"""Merging a policy with a caller's options."""

from pathlib import Path

from msgspec import Struct

from pt2check.catalog.releases import Release, parse_release
from pt2check.errors import UsageError
from pt2check.plan.host import host_of
from pt2check.plan.placement import Placement
from pt2check.plan.plan import Plan
from pt2check.plan.ruleset import RuleSet
from pt2check.policy.accepted import AcceptedFile
from pt2check.policy.dialects import DialectRegistry
from pt2check_schemas.options import Options
from pt2check_schemas.policy import PolicyDocument, Target


class Policy(Struct, frozen=True, eq=False):
    name: str
    # Of its content, dialects, plug-ins and accepted findings, whatever their line endings.
    sha256: str
    document: PolicyDocument
    dialects: DialectRegistry
    rules: RuleSet
    # Where its globs start.
    folder: Path = Path()
    accepted: AcceptedFile | None = None
    # Set once `policy.placing` has fitted it to one file.
    placement: Placement | None = None


def make_plan(options: Options, policy: Policy) -> Plan:
    document = policy.document
    target = document.target or Target.model_construct()
    asked_torch, policy_torch = target_release(options.target_torch), target_release(target.torch)
    asked_globals, policy_globals = _globals(options.allow_global), _globals(document.allow_global)
    dialects = [document.dialect, options.dialect] if document.locked else [options.dialect or document.dialect]
    if document.locked:
        weakened = {
            "allow_global": not asked_globals <= policy_globals,
            "allow_compiled": options.allow_compiled and not document.allow_compiled,
            "target_torch": policy_torch and asked_torch not in (None, policy_torch),
            "target_device": target.device and options.target_device not in (None, target.device),
        }
        if option := next((option for option, weakens in weakened.items() if weakens), None):
            raise UsageError(f"the policy `{policy.name}` is locked, and `{option}` would weaken it")
    backends = (*target.backends, *options.target_backend)
    run = options.run or document.run
    return Plan(
        policy_name=policy.name,
        policy_sha256=policy.sha256,
        settings=document,
        rules=policy.rules,
        dialects=tuple(dict.fromkeys(policy.dialects.find(name) for name in dialects if name)),
        deep=options.deep or document.deep or run,
        run=run,
        strict=options.strict or document.strict,
        preset=options.preset or document.preset,
        allow_compiled=options.allow_compiled or document.allow_compiled,
        allowed_globals=asked_globals | policy_globals,
        target_torch=asked_torch or policy_torch,
        target_device=options.target_device or target.device,
        target_backends=tuple(dict.fromkeys(map(policy.dialects.find_backend, backends))),
        target=target,
        host=host_of(target),
        placement=policy.placement,
        floor=make_plan(Options(), policy) if document.locked and options != Options() else None,
    )


def target_release(text: str | None) -> Release | None:
    release = None if text is None else parse_release(text)
    if text is not None and release is None:
        raise UsageError(f"`{text}` is no torch release: write it as X.Y, such as 2.13")
    return release


def _globals(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(name.strip().replace(":", ".") for name in names)
