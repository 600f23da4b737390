"""The question at deploy time, answered by a server's record. The file stays here."""

from pt2check.engine import unfinished
from pt2check.policy import default_policy, make_plan
from pt2check_app import client
from pt2check_app.checking.files import StoredFile
from pt2check_schemas.options import Options
from pt2check_schemas.report import Report


def recorded_report(file: StoredFile, server: str, *, model: str | None, policy: str | None) -> Report:
    try:
        record = client.find_record(server, file.sha256, model=model, policy=policy)
    except client.ServerError as error:
        return client.no_answer(file.name, error)
    if record.report is None:
        why = (
            f"the server has no record of these bytes under the policy `{record.policy}` that this token may see; "
            "send it the whole file, with no option that weakens the policy"
        )
        plan = make_plan(Options(), default_policy())
        report = unfinished(plan, name=file.name, size=file.size, code="no-record", why=why)
        report.checked.policy = record.policy
        return report
    # The record may have been made under another name.
    record.report.artifact.name = file.name
    return record.report
