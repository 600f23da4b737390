from pathlib import Path

import pytest

from pt2check.reference import rule_infos

SNAPSHOTS = "".join(path.read_text(encoding="utf-8") for path in (Path(__file__).parent / "__snapshots__").iterdir())


@pytest.mark.parametrize("info", rule_infos(), ids=lambda info: info.name)
def test_each_rule_has_a_manual_page_and_a_snapshot(info):
    assert all(text.endswith(".") for text in (info.summary, info.why, info.fix))
    assert f"[{info.name}]" in SNAPSHOTS
