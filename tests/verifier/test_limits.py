import pytest

from pt2check import UsageError
from pt2check.limits import Limits, variable


@pytest.mark.parametrize("name", Limits.__struct_fields__)
def test_a_variable_is_used_when_set_ignored_when_empty_and_named_when_wrong(name, monkeypatch):
    monkeypatch.setenv(variable(name), " 12 ")
    assert getattr(Limits.from_environment(), name) == 12
    monkeypatch.setenv(variable(name), "")
    assert Limits.from_environment() == Limits()
    for wrong in ("0", "-1", "2GB", "1.5"):
        monkeypatch.setenv(variable(name), wrong)
        with pytest.raises(UsageError, match=f"^{variable(name)} must be a positive whole number, not '{wrong}'"):
            Limits.from_environment()
