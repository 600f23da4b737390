"""A policy, a caller's options and a file's path, resolved into the plan of one check."""

from pathlib import Path

from msgspec import structs

from pt2check.errors import UsageError
from pt2check.plan.files import GivenFiles
from pt2check.plan.host import Host, host_of
from pt2check.plan.placement import Placement
from pt2check.plan.plan import Plan
from pt2check.policy.accepted import AcceptedFile
from pt2check.policy.documents import digest
from pt2check.policy.files import files_named
from pt2check.policy.loading import Policy
from pt2check.policy.merging import differing, granted, merged, refuse_weakening, setting, target_release, weakening
from pt2check.policy.placing import place
from pt2check_schemas.options import FILE_OPTIONS, OPTIONS, Options
from pt2check_schemas.policy import PolicyDocument, Target

_BARE = Target.model_construct()


def make_plan(options: Options, policy: Policy, uploads: GivenFiles | None = None) -> Plan:
    """For a file that has no path, unless the options give it one. No path in the options is opened."""
    uploads = uploads or {}
    if lacking := [option for option in FILE_OPTIONS if getattr(options, option) and option not in uploads]:
        raise UsageError(f"`{lacking[0]}` names files, which did not come with the check")
    return _planned(None, options, uploads, policy, None)


def plan_for(file: Path | None, options: Options, policy: Policy, accepted: AcceptedFile | None = None) -> Plan:
    """`accepted` comes from `callers_accepted`, and takes the place of the policy's."""
    return _planned(file, options, files_named(options), policy, accepted)


def _planned(
    file: Path | None, options: Options, files: GivenFiles, policy: Policy, accepted: AcceptedFile | None
) -> Plan:
    settings, placement = place(policy, file, options.path, accepted)
    own = granted(settings)
    # Under a lock, the caller's dialect is checked beside the policy's, and so replaces nothing.
    second_dialect = options.dialect if settings.locked else None
    resolved = merged(own, options.model_copy(update={"dialect": None}) if second_dialect else options)
    plan = _plan(policy, settings, placement, options, files, resolved, second_dialect)
    if options.convert and not plan.target_backends:
        raise UsageError("`convert` needs a backend to convert for: name one with `target_backend`, such as `onnx`")

    weakened_by = weakening(own, resolved)
    if "dialect" in weakened_by and plan.dialects == (policy.dialects.find(own.dialect or ""),):
        weakened_by.remove("dialect")
    if placement.accepted and not placement.accepted.by_policy:
        weakened_by.append("accepted")
    if weakened_by and settings.locked:
        refuse_weakening(policy.name, weakened_by[0])

    reinterpreted_by = [name for name in differing(own, resolved, "reinterprets") if name not in weakened_by]
    reinterpreted_by += ["dialect"] if second_dialect else []
    # A team's own backend is a dialect too, which can vouch for custom operators.
    if any(policy.dialects.find_backend(name).definition for name in options.target_backend):
        reinterpreted_by.append("target_backend")
    alone = _plan(policy, settings, placement, Options(), {}, own) if reinterpreted_by else None
    return structs.replace(
        plan, weakened_by=tuple(weakened_by), reinterpreted_by=tuple(reinterpreted_by), policy_alone=alone
    )


def _plan(
    policy: Policy,
    settings: PolicyDocument,
    placement: Placement,
    given: Options,
    given_files: GivenFiles,
    options: Options,
    second_dialect: str | None = None,
) -> Plan:
    target = settings.target or _BARE
    required_sha256 = digest([policy.sha256, placement.sha256])
    asked = {name: value for name, value in given.given().items() if name != "path"}
    asked |= {option: [file.sha256 for file in files] for option, files in given_files.items()}
    callers = placement.accepted.sha256 if placement.accepted and not placement.accepted.by_policy else None
    return Plan(
        policy_name=policy.name,
        policy_sha256=policy.sha256,
        settings=settings,
        rules=policy.rules,
        given=given,
        options=options,
        files=_with_the_policys(given_files, policy, settings),
        dialects=tuple(dict.fromkeys(policy.dialects.find(name) for name in (options.dialect, second_dialect) if name)),
        target_torch=target_release(options.target_torch),
        target_backends=tuple(dict.fromkeys(map(policy.dialects.find_backend, options.target_backend))),
        target=target,
        host=host_of(target) if settings.target else Host(),
        placement=placement,
        required_sha256=required_sha256,
        sha256=digest([required_sha256, asked, callers]),
    )


def _with_the_policys(given: GivenFiles, policy: Policy, settings: PolicyDocument) -> GivenFiles:
    files = {}
    for option in FILE_OPTIONS:
        paths = setting(settings, key) if (key := OPTIONS[option].key) else ()
        files[option] = (*(file for path in paths for file in policy.files[option, path]), *given.get(option, ()))
    return {option: named for option, named in files.items() if named}


def callers_accepted(path: Path | None, policy: Policy) -> AcceptedFile | None:
    if path is None:
        return None
    if policy.document.locked:
        refuse_weakening(policy.name, "accepted")
    return AcceptedFile.read(path)
