import logging

import pytest

from pt2check.errors import UsageError
from pt2check_app.checking.policies import Policies
from pt2check_app.settings import Settings


@pytest.mark.parametrize("name", ["default.toml", "default.TOML", "Default.Toml"])
def test_the_default_is_found_in_any_case_and_the_log_names_each_policy(tmp_path, write_policy, caplog, name):
    write_policy("strict = true", name)
    write_policy("", "Edge.TOML")
    write_policy("", "old.toml.txt")
    (tmp_path / f"._{name}").write_bytes(b"\0\5\26\7")

    with caplog.at_level(logging.INFO):
        policies = Policies(Settings(policy_dir=tmp_path))

    assert policies.for_caller(None).document.strict
    assert "old.toml.txt is not loaded" in caplog.messages[0]
    assert [(record.message, record.file) for record in caplog.records[1:]] == [
        ("policy default", str(tmp_path / name)),
        ("policy Edge", str(tmp_path / "Edge.TOML")),
    ]


def test_two_files_for_one_name_stop_the_start(tmp_path, write_policy):
    write_policy("", "default.toml")
    write_policy("", "default.TOML")
    with pytest.raises(UsageError, match="would both be the policy `default`"):
        Policies(Settings(policy_dir=tmp_path))


def test_a_policy_may_ask_for_a_trial_run_only_where_that_is_allowed(tmp_path, write_policy):
    write_policy("run = true")
    with pytest.raises(UsageError, match=r"team\.toml.*PT2CHECK_ALLOW_RUN"):
        Policies(Settings(policy_dir=tmp_path))
    assert Policies(Settings(policy_dir=tmp_path, allow_run=True)).named("team").document.run


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        ("prod-*", ["prod-a", "team::prod-a"]),
        ("team*", []),
        ("team::*", ["team::prod-a", "team::b"]),
        ("default::prod-*", ["prod-a"]),
    ],
)
def test_a_pattern_holds_in_every_workspace_unless_it_names_one(tmp_path, write_policy, pattern, matched):
    write_policy("strict = true")
    policies = Policies(Settings(policy_dir=tmp_path, model_policies=f"{pattern}=team"))
    models = ["prod-a", "team::prod-a", "team::b"]
    assert [model for model in models if policies.for_model(model).document.strict] == matched
