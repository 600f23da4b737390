"""The question at deploy time, answered by an attestation alone."""

from collections.abc import Sequence

from pydantic import ValidationError
from securesystemslib.dsse import Envelope
from securesystemslib.signer import Key

from pt2check_app.attestations.signing import is_signed_by
from pt2check_app.checking.files import StoredFile
from pt2check_schemas.attestation import Admission, Predicate, Statement


def admit(file: StoredFile, envelopes: Sequence[Envelope], keys: Sequence[Key], policy_sha256: str | None) -> Admission:
    """One attestation that holds is enough. Nothing is read from an envelope before its signature is verified."""

    def answer(refusals: list[str], predicate: Predicate | None = None) -> Admission:
        return Admission(passed=not refusals, file=file.name, sha256=file.sha256, refusals=refusals, attested=predicate)

    signed = [envelope for envelope in envelopes if is_signed_by(envelope, keys)]
    statements = [statement for envelope in signed if (statement := _statement(envelope))]
    about_file = [each.predicate for each in statements if each.subject[0].digest.sha256 == file.sha256]
    if about_file:
        best = min(reversed(about_file), key=lambda predicate: len(_refusals(predicate, policy_sha256)))
        return answer(_refusals(best, policy_sha256), best)
    if len(signed) < len(envelopes):
        return answer(["the signature does not hold: the attestation was edited, or signed with another key"])
    if not statements:
        return answer(["the attestation is not a verdict of pt2check, or is one of a newer kind"])
    subject = statements[0].subject[0]
    other = f"`{subject.name}`, with the SHA-256 {subject.digest.sha256}"
    return answer([f"the attestation is for other bytes ({other}): verify this file"])


def _statement(envelope: Envelope) -> Statement | None:
    try:
        return Statement.model_validate_json(envelope.payload)
    except ValidationError:
        return None


def _refusals(predicate: Predicate, policy_sha256: str | None) -> list[str]:
    refusals = []
    if predicate.verdict != "passed":
        refusals.append(f"the verdict is `{predicate.verdict}`")
    for option in predicate.weakened_by:
        refusals.append(f"the option `{option}` weakened the check: verify without it, or put it in the policy")
    policy = predicate.policy
    if policy_sha256 not in (None, policy.digest.sha256):
        refusals.append(
            f"the check was under another policy: `{policy.name}` had the digest {policy.digest.sha256}, "
            f"and this one has {policy_sha256}"
        )
    return refusals
