import ast
from pathlib import Path

import pytest

import pt2check
from pt2check.errors import UsageError
from pt2check.plan.ruleset import rule_set
from pt2check.rules import MODULES, built_in_rules
from pt2check.rules.rule import rules_in

SNAPSHOTS = "".join(path.read_text(encoding="utf-8") for path in Path(__file__).parents[2].rglob("*.ambr"))
each_rule = pytest.mark.parametrize("rule", built_in_rules(), ids=lambda rule: rule.name)


@each_rule
def test_each_rule_has_a_manual_page_and_a_snapshot(rule):
    manual = rule.manual
    assert all(text.endswith(".") for text in (manual.summary, manual.why, manual.fix))
    assert manual.example
    ast.parse(manual.example)
    assert f"[{rule.name}]" in SNAPSHOTS


@each_rule
def test_a_rule_has_a_check_or_says_where_its_faults_are_found(rule):
    assert bool(rule.check) != bool(rule.found_by)
    assert all(Path(pt2check.__file__).parent.joinpath(path).is_file() for path in rule.found_by)


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_a_rule_is_found_by_its_name(module):
    category = module.__name__.split(".")[2].replace("_", "-")
    assert {rule.name.partition("/")[0] for rule in rules_in(module)} == {category}


def test_a_second_rule_of_one_name_is_refused():
    with pytest.raises(UsageError, match="two rules are named `archive/not-a-program`"):
        rule_set(built_in_rules, lambda: built_in_rules()[:1])
