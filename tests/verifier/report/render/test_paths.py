import pytest

from pt2check.report.render.paths import Repository


@pytest.fixture
def checkout(tmp_path):
    top = tmp_path / "checkout"
    for name in (".git", "net.py", "utils.py", "models/net.py", "src/acme/layers.py", "dist/net.pt2", "../secret.py"):
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).touch()
    (top / "linked").symlink_to("src/acme")
    (top / "outside.py").symlink_to("../secret.py")
    return top


@pytest.mark.parametrize(
    ("exported", "found"),
    [
        ("/build/job/models/net.py", "models/net.py"),
        ("/build/job/net.py", "net.py"),
        ("C:\\Users\\runner\\job\\models\\net.py", "models/net.py"),
        ("./models/net.py", "models/net.py"),
        ("/build/job/linked/layers.py", "src/acme/layers.py"),
        ("/venv/lib/site-packages/acme/layers.py", "src/acme/layers.py"),
        ("/venv/lib/site-packages/transformers/utils.py", None),
        ("/build/job/missing.py", None),
        ("/build/job/models", None),
        ("../secret.py", None),
        ("outside.py", None),
        ("<stdin>", None),
        ("", None),
        ("net\0.py", None),
        pytest.param("n" * 5000, None, id="too long"),
    ],
)
def test_source_is_the_longest_tail_in_the_repository(checkout, exported, found):
    assert Repository(checkout).find(exported) == found


def test_paths_count_from_the_top_of_the_repository(checkout):
    repository = Repository(checkout / "src")

    assert repository.find("/build/models/net.py") == "models/net.py"
    assert repository.find("/app/acme/layers.py") == "src/acme/layers.py"
    assert repository.model("../dist/net.pt2") == "dist/net.pt2"
    assert repository.model(str(checkout / "dist/net.pt2")) == "dist/net.pt2"


def test_outside_git_the_working_directory_is_the_top(checkout):
    (checkout / ".git").unlink()

    assert Repository(checkout / "models").find("/build/models/net.py") == "net.py"


def test_without_a_root_the_disk_has_no_say(checkout, monkeypatch):
    monkeypatch.chdir(checkout)
    repository = Repository(None)

    assert repository.find(str(checkout / "net.py")) is None
    assert repository.model("dist/net.pt2") == "net.pt2"
    assert repository.model("") == "model.pt2"
