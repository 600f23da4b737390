import os
from pathlib import Path

import pytest

from pt2check.errors import UsageError
from pt2check_app.cli.folders import files_in


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("models/a.pt2", "models/v3/b.PT2", "models/.venv/c.pt2", "elsewhere/d.pt2"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def found():
    return [path.as_posix() for path in files_in([Path("models")])]


def test_linked_folders_and_files_are_followed():
    Path("models/shared").symlink_to("../elsewhere")
    Path("models/e.pt2").symlink_to("../elsewhere/d.pt2")
    assert found() == ["models/a.pt2", "models/e.pt2", "models/shared/d.pt2", "models/v3/b.PT2"]


def test_a_folder_is_visited_once_by_its_own_name_despite_loops():
    Path("models/latest").symlink_to("v3")
    Path("models/v3/up").symlink_to("..")
    Path("models/here").symlink_to(".")
    assert found() == ["models/a.pt2", "models/v3/b.PT2"]


@pytest.mark.parametrize("target", ["absent.pt2", "link.pt2"])
def test_a_link_to_no_model_fails(target):
    Path("models/link.pt2").symlink_to(target)
    with pytest.raises(UsageError, match=f"link.pt2: is a link to {target}, which leads to no file"):
        found()


def test_another_dangling_link_is_named(capsys):
    Path("models/mounted").symlink_to("absent")
    assert found() == ["models/a.pt2", "models/v3/b.PT2"]
    assert "mounted: is a link to absent" in capsys.readouterr().err


def test_a_pipe_with_a_models_name_fails():
    os.mkfifo("models/pipe.pt2")
    with pytest.raises(UsageError, match="not a regular file"):
        found()


def test_a_folder_that_cannot_be_listed_fails(monkeypatch):
    listed = Path.iterdir

    # Permissions do not stop root, who runs the tests in CI.
    def iterdir(folder):
        if folder.name == "v3":
            raise PermissionError(13, "Permission denied", str(folder))
        return listed(folder)

    monkeypatch.setattr(Path, "iterdir", iterdir)
    with pytest.raises(UsageError, match="v3: cannot be read: Permission denied"):
        found()
