"""SARIF, GitHub annotations, GitLab Code Quality, JUnit and Markdown."""

import json
from xml.etree import ElementTree

import pytest

from pt2check.report.render import render, sarif
from tests.verifier.report.render.reports import failed, hostile, incomplete, node, passed, violation


def quality(reports, root=None):
    return json.loads(render(reports, "gitlab", root=root))


def runs(reports, root=None):
    return json.loads(render(reports, "sarif", root=root))["runs"]


def strings(value):
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in strings(item)]
    return [value] if isinstance(value, str) else []


@pytest.mark.parametrize("format", ["github", "junit", "markdown"])
def test_document(format, repository, snapshot):
    assert render([passed(), failed(), incomplete()], format, root=repository) == snapshot


@pytest.mark.parametrize("mapped", [True, False])
def test_sarif_follows_the_published_schema(sarif_validator, repository, mapped):
    reports = [failed(), passed(), incomplete(), hostile(), failed("a b/é%.pt2")]

    log = json.loads(render(reports, "sarif", root=repository if mapped else None))

    sarif_validator.validate(log)
    assert "" not in strings(log)


def test_sarif_has_a_result_with_a_region_for_each_line(repository):
    (run,) = runs([failed()], repository)

    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    assert [(place["artifactLocation"]["uri"], place["region"]["startLine"]) for place in places] == [
        ("models/resnet.py", 61),
        ("models/resnet.py", 104),
        ("resnet.pt2", 1),
        ("resnet.pt2", 1),
    ]
    assert places[0]["region"] == {"startLine": 61, "startColumn": 9, "endLine": 61, "endColumn": 24}
    assert [result["level"] for result in run["results"]] == ["error", "error", "warning", "note"]
    for result in run["results"]:
        rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
        assert rule["id"] == result["ruleId"]
        assert rule["shortDescription"] == rule["fullDescription"] == {"text": failed().rules[rule["id"]]}
        assert rule["id"] in rule["help"]["text"]
        assert list(result["partialFingerprints"]) == ["pt2check/v1"]


@pytest.mark.parametrize("names", [["a.pt2"], [f"{number}.pt2" for number in range(21)], ["a.pt2", "./a.pt2"]])
def test_sarif_has_one_run_whose_category_does_not_depend_on_the_models(names):
    (run,) = runs([failed(name) for name in names])

    assert (len(run["results"]), "automationDetails" in run) == (4 * len(names), False)


def test_sarif_drops_the_mildest_results_past_its_limit(monkeypatch):
    monkeypatch.setattr(sarif, "MOST_RESULTS", 2)
    report = failed()
    report.violations.reverse()

    (run,) = runs([report])

    assert [result["level"] for result in run["results"]] == ["error", "error"]
    assert run["properties"]["omittedResults"] == 2


def test_sarif_message_holds_no_link_or_placeholder():
    (run,) = runs([passed(violations=[violation(message="[a](https://example.com) {0}")])])

    message = run["results"][0]["message"]["text"]
    assert message.startswith("[a] (https://example.com) {{0}}\n")
    assert "run_decompositions({})" in message


def test_gitlab_findings(repository, snapshot):
    assert quality([failed(), incomplete()], repository) == snapshot


def test_a_line_outside_the_repository_is_anchored_to_the_model_and_still_named():
    first = quality([failed("/downloads/resnet.pt2")])[0]

    assert first["location"] == {"path": "resnet.pt2", "lines": {"begin": 1}}
    assert "/build/checkout/models/resnet.py:61" in first["description"]


def test_fingerprints_are_unique_and_survive_moved_code():
    def fingerprints(folder, shift):
        places = [node("n", "block", line + shift, "x += 1", f"{folder}/net.py") for line in (5, 9)]
        reports = [passed(name, violations=[violation(locations=places)]) for name in ("a/m.pt2", "b/m.pt2")]
        return [finding["fingerprint"] for finding in quality(reports)]

    assert len(set(fingerprints("/build/1", 0))) == 4
    assert fingerprints("/build/1", 0) == fingerprints("/build/2", 30)


def test_github_escapes_its_own_syntax():
    report = passed("a,b:c%.pt2", violations=[violation(message="100%0A")])

    assert render([report], "github").startswith(
        "::error file=a%2Cb%3Ac%25.pt2,line=1,title=pt2check op/mutates-input::100%250A%0Ahelp: "
    )


def test_junit_keeps_violations_with_one_message_apart():
    report = passed(verdict="failed", violations=[violation(), violation(help="another fix")])

    suites = ElementTree.fromstring(render([report], "junit"))

    assert len({case.get("name") for case in suites.iterfind(".//testcase[failure]")}) == 2
    assert suites.get("failures") == "2"


def test_markdown_fits_a_comment_and_keeps_every_verdict():
    long = passed("long.pt2", verdict="failed", violations=[violation(message=f"fault {n}") for n in range(1000)])

    document = render([passed(), long], "markdown")

    assert 60_000 < len(document) <= 65_536
    assert "`good.pt2`: PASSED" in document
    assert document.count("```") % 2 == 0
    assert document.endswith("The html and json formats have the rest.\n")
