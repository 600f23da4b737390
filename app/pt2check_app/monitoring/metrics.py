"""The Prometheus metrics of one process. No label holds text from a file or a caller."""

from prometheus_client import Counter, Gauge, Histogram

from pt2check_schemas.report import Report

SECONDS = (0.005, 0.02, 0.1, 0.5, 2, 10, 60, 300, 1800)

REQUESTS = Counter("pt2check_requests", "HTTP requests answered.", ["route", "status"])
REQUEST_SECONDS = Histogram("pt2check_request_seconds", "Time to answer a request.", ["route"], buckets=SECONDS)
UPLOADS = Gauge("pt2check_uploads_in_flight", "Requests that hold an upload slot.")
CHECKS_WAITING = Gauge("pt2check_checks_waiting", "Checks that wait for a worker process.")
CHECKS_RUNNING = Gauge("pt2check_checks_running", "Checks that a worker process has been given.")
CHECK_SECONDS = Histogram("pt2check_check_seconds", "Time of a check in its worker.", ["kind"], buckets=SECONDS)
WORKERS_REPLACED = Counter("pt2check_workers_replaced", "Worker processes that died or were stopped.")
VERDICTS = Counter("pt2check_verdicts", "Reports, by verdict.", ["verdict"])
RULES_HIT = Counter("pt2check_rules_hit", "Reports that name a rule.", ["rule"])
REPORTS_WAITING = Gauge("pt2check_reports_waiting", "Reports that are answered, and not yet in the database.")
JOBS = Gauge("pt2check_jobs", "Stored jobs of all processes. Those `queued` are the queue's depth.", ["state"])


def count(report: Report) -> None:
    VERDICTS.labels(report.verdict).inc()
    for rule in {violation.rule for violation in report.violations}:
        RULES_HIT.labels(rule).inc()
