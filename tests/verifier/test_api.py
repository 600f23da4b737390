import gc

from pt2check import verify
from tests.models import saved


def test_the_library_leaves_the_garbage_collector_alone(monkeypatch):
    data, switched = saved("mlp"), []
    monkeypatch.setattr(gc, "disable", lambda: switched.append(True))
    assert (verify(data).verdict, switched) == ("passed", [])
