from hypothesis import given
from hypothesis import strategies as st

from tools.backends import keys


def site(**traits):
    return frozenset((name.replace("_", "."), value) for name, value in traits.items())


def test_a_key_is_what_differs_from_the_nearest_site_that_worked():
    worked = [site(mode="nearest", x_rank="4"), site(mode="nearest", x_rank="3")]
    assert keys.telling_traits(site(mode="bicubic", x_rank="4"), worked) == site(mode="bicubic")


def test_a_key_grows_until_nothing_that_worked_has_it():
    worked = [site(mode="nearest", x_rank="5"), site(mode="linear", x_rank="4")]
    assert keys.telling_traits(site(mode="linear", x_rank="5"), worked) == site(mode="linear", x_rank="5")


def test_the_advice_lists_every_dtype_that_worked():
    worked = [site(self_dtype=dtype, result_dtype=dtype) for dtype in ("float32", "float16")]
    failed = site(self_dtype="int16", result_dtype="int16")
    key = keys.telling_traits(failed, worked)
    assert key == failed
    assert keys.alternatives(key, failed, worked) == {"self.dtype": ("float16", "float32")}


values = st.sampled_from(["1", "2", "absent"])
sites = st.builds(site, x=values, x_rank=values, result_rank=values, mode=values)


@given(st.sets(sites, min_size=1), st.sets(sites, min_size=1))
def test_every_failure_has_a_key_and_no_success_has_one(failed, worked):
    failed, worked = sorted(failed - worked, key=sorted), sorted(worked, key=sorted)
    found = [keys.telling_traits(common, worked) for common, _ in keys.shared_traits(failed, worked)]
    assert all(any(key <= bad for key in found) for bad in failed)
    assert not any(key <= good for key in found for good in worked)
