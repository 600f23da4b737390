import dataclasses
import gzip
import io
import json
import struct
import zipfile

import pytest
import torch

from harness.editing import EditableArchive
from harness.models import exported, save
from pt2check.archive.thin import ThinUpload
from pt2check.engine import check
from pt2check.limits import Limits
from pt2check.policy import default_policy, make_plan
from pt2check.readers.keeping import weightless_bundle
from pt2check.readers.thin import write_thin
from pt2check_schemas.options import Options
from tests.checking import DATA, other_release
from tests.compiled import NAMES, changed, members
from tools.compiled.editing import WEIGHT, zipped

PLAN = make_plan(Options(allow_compiled=True), default_policy())
# As a float32, a number whose bytes no description holds.
MARK = b"\xa7\xb3\xc9\x41"
SECRET = torch.frombuffer(bytearray(MARK), dtype=torch.float32).item()


class Marked(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.full((2,), SECRET))
        self.register_buffer("buffer", torch.full((2,), SECRET))
        self.constant = torch.full((2,), SECRET)

    def forward(self, x):
        return x * self.weight + self.buffer + self.constant


@pytest.fixture(scope="module")
def marked():
    program = torch.export.export(Marked(), (torch.full((2,), SECRET),))
    return save(program, extra_files={"card.txt": "confidential", "weights_config.json": '"confidential"'})


def bundle_of(content, folder, *, thin=False):
    source = folder / "model.pt2"
    source.write_bytes(content)
    if thin:
        with (folder / "upload").open("wb") as out:
            write_thin(source, out, Limits())
        source = ThinUpload(folder / "upload")
    kept = []
    check(source, PLAN, keep=lambda package: kept.append(weightless_bundle(package, Limits())))
    return kept[0]


def findings(source):
    report = check(source, PLAN)
    return report.verdict, [(found.rule, found.severity, found.fingerprint) for found in report.violations]


def kept_of(content, folder, *, thin=False):
    """The bundle's bytes, once a recheck of it has found all that a check of the file does."""
    (folder / "bundle").write_bytes(bundle_of(content, folder, thin=thin))
    assert findings(ThinUpload(folder / "bundle", stored=True)) == findings(content)
    return gzip.decompress((folder / "bundle").read_bytes())


@pytest.mark.parametrize("thin", [False, True])
def test_no_weight_sample_or_extra_file_is_kept(marked, tmp_path, thin):
    assert MARK in marked[:512]

    kept = gzip.decompress(bundle_of(marked, tmp_path, thin=thin))

    assert b"graph_module" in kept
    assert MARK not in kept
    assert b"confidential" not in kept


@pytest.mark.parametrize("stem", ["extra_files", "extra", "data"])
def test_the_name_of_the_root_folder_means_nothing(stem, tmp_path):
    torch.export.save(exported("mlp"), tmp_path / f"{stem}.pt2", extra_files={"card.txt": "confidential"})
    (tmp_path / "bundle").write_bytes(bundle_of((tmp_path / f"{stem}.pt2").read_bytes(), tmp_path))

    assert findings(ThinUpload(tmp_path / "bundle", stored=True)) == findings(tmp_path / f"{stem}.pt2")


def test_a_zip_that_was_compressed_again_keeps_no_samples(marked, tmp_path):
    content = EditableArchive(marked).bytes(zipfile.ZIP_DEFLATED)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        (samples,) = (info for info in archive.infolist() if "sample_inputs" in info.filename)
    start = samples.header_offset + len(samples.FileHeader())

    assert content[start : start + 32] not in gzip.decompress(bundle_of(content, tmp_path))


@pytest.mark.parametrize("path", sorted(DATA.glob("torch-*/*.pt2")), ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_the_bundle_gives_the_verdict_of_the_file(path, tmp_path):
    (tmp_path / "bundle").write_bytes(bundle_of(path.read_bytes(), tmp_path))

    assert findings(ThinUpload(tmp_path / "bundle", stored=True)) == findings(path)


def test_there_is_no_bundle_where_data_and_description_are_one(tmp_path):
    delegated = (DATA / "executorch-1.6" / "xnnpack.pt2").read_bytes()
    with_array = io.BytesIO()
    torch.save(((torch.ones(2).numpy(),), {}), with_array)
    archive = EditableArchive((DATA / "torch-2.16" / "mlp.pt2").read_bytes())
    archive.members["data/sample_inputs/model.pt"] = with_array.getvalue()

    assert [bundle_of(content, tmp_path) for content in (delegated, archive.bytes(), MARK * 200)] == [None] * 3


@pytest.mark.parametrize("thin", [False, True])
@pytest.mark.parametrize("release", ["torch-2.5", "torch-2.8", "torch-2.16"])
@pytest.mark.parametrize(
    "home", ["/home/lovelace/", "/Users/Ada lovelace/", "C:\\Users\\é lovelace\\", "/data/users/lovelace/"]
)
def test_no_home_folder_is_kept(home, release, thin, tmp_path):
    archive = EditableArchive(other_release(f"{release}/mlp"))
    for node in archive.program["graph_module"]["graph"]["nodes"]:
        node["metadata"]["stack_trace"] = f'File "{home}net.py", line 7, in forward\n    x = load("{home}table")'

    kept = kept_of(archive.bytes(), tmp_path, thin=thin)

    assert (b"lovelace" in kept, b"net.py" in kept) == (False, True)


def test_no_home_folder_is_kept_of_a_bare_program(tmp_path):
    archive = EditableArchive(other_release("torch-2.16/mlp"))
    archive.program["graph_module"]["graph"]["nodes"][0]["metadata"]["stack_trace"] = (
        'File "/home/lovelace/net.py", line 7, in forward'
    )

    assert b"lovelace" not in kept_of(json.dumps(archive.program).encode(), tmp_path)


def test_the_folder_of_a_ci_account_is_no_new_finding(tmp_path):
    archive = EditableArchive(other_release("torch-2.16/mlp"))
    archive.program["graph_module"]["graph"]["nodes"][0]["metadata"]["stack_trace"] = (
        'File "/home/runner/net.py", line 7, in forward'
    )

    assert b"/home/runner/" in kept_of(archive.bytes(), tmp_path)


@pytest.mark.parametrize("name", NAMES)
def test_no_home_folder_or_weight_is_kept_of_a_compiled_package(name, tmp_path):
    contents = changed(members(name), "", lambda data: data.replace(b"/" + b"_" * 15, b"/home/lovelace/_"))
    assert b"lovelace" in zipped(contents)

    kept = kept_of(zipped(contents) + b"left over", tmp_path, thin=True)

    assert [text for text in (b"lovelace", b"left over", WEIGHT, b"1.23456") if text in kept] == []


@dataclasses.dataclass
class Batch:
    x: torch.Tensor
    mode: str


torch.export.register_dataclass(Batch, serialized_type_name="tests.stored_bundles.Batch")


class TakesBatch(torch.nn.Module):
    def forward(self, batch, y, scale):
        return (batch.x + y) * scale if batch.mode == "quick" else y


@pytest.mark.parametrize("thin", [False, True])
def test_no_attribute_of_a_sample_is_kept(thin, tmp_path):
    batch, y = Batch(torch.ones(2), "quick"), torch.nn.Parameter(torch.ones(2))
    program = torch.export.export(TakesBatch(), (batch, y, 2.5))
    batch.x.patient = {"lovelace": ["lovelace", b"lovelace", 1815.1210], "where": "cpu"}
    y.patient = batch.patient = "Ada lovelace"
    batch.born = [1815.1210]
    program.example_inputs = ((batch, y, 2.5), {})
    content, born = save(program), struct.pack(">d", 1815.1210)
    assert (content.count(b"lovelace") > 1, content.count(born)) == (True, 2)

    kept = kept_of(content, tmp_path, thin=thin)

    assert (b"lovelace" in kept, born in kept) == (False, False)


@pytest.mark.parametrize("thin", [False, True])
@pytest.mark.parametrize("length", [0, 1, 3000])
def test_no_comment_and_nothing_behind_the_zip_is_kept(marked, length, thin, tmp_path):
    commented = io.BytesIO(marked)
    with zipfile.ZipFile(commented, "a") as archive:
        archive.comment = archive.infolist()[0].comment = b"confidential"

    kept = kept_of(commented.getvalue() + b"confidential" * length, tmp_path, thin=thin)

    assert (b"confidential" in kept, MARK in kept) == (False, False)


@pytest.mark.parametrize("name", ["extra_file", "compiled", "sources"])
def test_a_bundle_that_0_2_0_stored_can_be_rechecked(name):
    assert check(ThinUpload(DATA / "bundles-0.2.0" / f"{name}.gz", stored=True), PLAN).verdict == "passed"
