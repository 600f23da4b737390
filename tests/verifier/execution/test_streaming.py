"""Large weights are scanned on several threads."""

import io
import itertools
import math
import struct
import threading
import zipfile

import pytest
import torch
from torch.export import export

from harness.models import save
from pt2check import verify
from pt2check.execution import streaming
from pt2check.execution.streaming import Streaming


class Endless:
    name, size = "endless", 1 << 40

    def chunks(self):
        return itertools.repeat(b"\0")


def deflated(data):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name))
    return out.getvalue()


@pytest.fixture
def four_threads(monkeypatch):
    monkeypatch.setattr(streaming, "_BYTES_FOR_A_THREAD", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 4)


def faults_in(source):
    report = verify(source, deep=True)
    return [(found.rule, place.value) for found in report.violations for place in found.locations]


def test_threads_find_each_fault_in_the_order_of_the_file(four_threads, tmp_path):
    widths = [300, 900, 400, 1200, 500, 1000]
    model = torch.nn.Sequential(*(torch.nn.Linear(*pair) for pair in itertools.pairwise(widths)))
    with torch.no_grad():
        model[0].weight[-1, -1] = model[3].weight[-1, -1] = math.nan
        model[2].weight[-1, -2:] = 1.5
    program = export(model, (torch.ones(300),))
    data, path = save(program), tmp_path / "damaged.pt2"
    path.write_bytes(data.replace(struct.pack("<2f", 1.5, 1.5), struct.pack("<2f", 1.5, -1.5)))
    nans = [("weights/non-finite", "0.weight"), ("weights/non-finite", "3.weight")]

    assert faults_in(program) == faults_in(data) == faults_in(deflated(data)) == nans
    assert faults_in(path) == faults_in(path.read_bytes()) == [("weights/checksum", "2.weight"), *nans]


def test_a_weight_past_a_limit_hides_no_fault_of_another(monkeypatch):
    model = torch.nn.Sequential(torch.nn.Linear(2, 300), torch.nn.Linear(300, 300))
    torch.nn.init.constant_(model[0].bias, math.nan)
    data = deflated(save(export(model, (torch.ones(2),))))
    monkeypatch.setenv("PT2CHECK_MAX_INFLATED_BYTES", "100000")
    assert faults_in(data) == [("weights/non-finite", "0.bias")]
    report = verify(data, deep=True)
    assert (report.verdict, [gap.code for gap in report.skipped if gap.incomplete]) == ("incomplete", ["limit"])


def test_an_interrupt_ends_the_threads():
    def interrupt(done, total):
        assert threading.current_thread() is caller
        raise KeyboardInterrupt

    caller, before = threading.current_thread(), set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        Streaming([Endless(), Endless()], lambda *_: None).run(2, interrupt)
    assert set(threading.enumerate()) <= before


def test_an_error_in_another_thread_reaches_the_caller():
    caller, failed = threading.current_thread(), threading.Event()

    class UnreadableElsewhere(Endless):
        def chunks(self):
            if threading.current_thread() is not caller:
                failed.set()
                raise OSError("the disk is gone")
            assert failed.wait(60)
            return iter(())

    with pytest.raises(OSError, match="the disk is gone"):
        Streaming([UnreadableElsewhere(), UnreadableElsewhere()], lambda *_: None).run(2, None)


def test_the_scan_is_whole_where_no_thread_can_start(four_threads, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    model = torch.nn.Linear(2, 2)
    torch.nn.init.constant_(model.bias, math.nan)
    data = save(export(model, (torch.ones(2),)))
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert faults_in(data) == [("weights/non-finite", "bias")]
