"""Under the patch, stacks of tiny matrix products have the bits and the warnings of NumPy's own."""

import itertools

import numpy as np
import pytest
from support.accelerated import assert_alike, behaviour

import fastmath as fm
from fastmath._backends import simd
from fastmath._executor.fastmath_core import tiny_stack_count

pytestmark = pytest.mark.skipif(simd.available()[0] == "scalar", reason="nothing is patched on this CPU")

LAYOUTS = {
    "packed": lambda x: x,
    "transposed": lambda x: x.mT.copy().mT,
    "inside": lambda x: np.pad(x, ((0, 0), (1, 0), (0, 1)))[:, 1:, :-1],
    "stack last": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1],
    "one matrix": lambda x: x[3],
}


def is_ours(a, b):
    """It also compares the two."""
    expected, before = behaviour(np.matmul, a, b), tiny_stack_count()
    with fm.patch_numpy():
        found = behaviour(np.matmul, a, b)
    assert_alike(found, expected)
    return tiny_stack_count() > before


def stacks(count, m, k, n, dtype="f8"):
    random = np.random.default_rng(count)
    made = [random.normal(size=(count, *x)) * 10.0 ** random.integers(-3, 3, (count, *x)) for x in ((m, k), (k, n))]
    return [np.where(random.random(x.shape) < 0.2, x * 0, x).astype(dtype) for x in made]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_shape_has_numpys_bits(layout, dtype):
    served = 0
    for lengths in itertools.product(range(1, 6), repeat=3):
        (a, b), form = stacks(600, *lengths, dtype), LAYOUTS[layout]
        ours = [is_ours(form(a), b), is_ours(a, form(b))]
        assert not any(ours) or (max(lengths) <= 4 and lengths[1] > 1)
        served += sum(ours)
    assert served > 20 or layout in ("stack last", "reversed")


@pytest.mark.parametrize("count", [511, 512, 100_001])
def test_a_short_stack_is_numpys(count):
    assert is_ours(*stacks(count, 3, 3, 3)) == (count >= 512)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300, 1e-300])
@pytest.mark.parametrize("place", [0, 19_999])
def test_an_unusual_result_is_numpys(value, place):
    a, b = stacks(20_000, 3, 3, 3)
    a[place] = b[place] = value
    with np.errstate(all="warn"):
        assert not is_ours(a, b)


def test_a_matrix_times_its_own_transpose_is_numpys():
    a, _ = stacks(1000, 3, 3, 3)
    assert not is_ours(a, a.mT)
    assert not is_ours(a, a[999].T)
    assert is_ours(a, a.copy().mT)
