"""A backend's line in a program's summary."""

from pt2check.analysis.backends.outlook import Outlook
from pt2check.common.text import clip
from pt2check_schemas.report import BackendSummary


def summarise_backend(outlook: Outlook) -> BackendSummary:
    blocked = [site.op for site, obstacle in outlook.obstacles if obstacle.effect == "fails"]
    blocked += [callee.name for callee in outlook.custom]
    misbehaving = [site.op for site, obstacle in outlook.obstacles if obstacle.effect != "fails"]
    converter = outlook.backend.converter
    return BackendSummary(
        name=outlook.backend.name.lower(),
        versions=converter.versions if converter else {},
        blocked=list(dict.fromkeys(map(clip, blocked))),
        misbehaving=list(dict.fromkeys(map(clip, misbehaving))),
        not_measured=list(map(clip, outlook.unmeasured)),
    )
