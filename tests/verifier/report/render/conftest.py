import json
import os
from pathlib import Path

import pytest
from jsonschema import Draft7Validator, validators


@pytest.fixture
def repository(tmp_path):
    """A checkout that holds the source file and the model of the hand-built reports."""
    (tmp_path / ".git").mkdir()
    (tmp_path / "models").mkdir()
    (tmp_path / "models/resnet.py").write_text("\n" * 60 + "        out += identity\n" + "pass\n" * 60)
    (tmp_path / "resnet.pt2").touch()
    return tmp_path


@pytest.fixture(scope="session")
def sarif_validator():
    if "SARIF_SCHEMA" not in os.environ:
        pytest.skip("SARIF_SCHEMA does not name a copy of the SARIF 2.1.0 schema")
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text())
    return validators.validator_for(schema)(schema, format_checker=Draft7Validator.FORMAT_CHECKER)
