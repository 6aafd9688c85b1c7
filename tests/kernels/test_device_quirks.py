"""Where NVRTC or a GPU's arithmetic is not as a CPU's: absolute values of bytes, and the bits of a NaN."""

import numpy as np
import pytest
from support import FLOATS, HALVES, assert_same_bits, name_of

import fastmath as fm


def absolute_values(x):
    return abs(x), np.maximum(x, -x), np.where(x < 0, 0 - x, x), np.maximum(x, x * -1), np.maximum(x, ~x + 1)


def through_absolute_values(x):
    return np.bitwise_count(x), x // 7, x % -7, np.fmod(x, 5), np.minimum(x, -x), (x ^ (x >> 7)) - (x >> 7)


@pytest.mark.parametrize("formulas", [absolute_values, through_absolute_values])
def test_every_int8_has_its_absolute_value_however_it_is_written(device, formulas):
    x = np.random.default_rng(0).permutation(np.arange(-128, 128, dtype=np.int8))
    assert_same_bits(device.run(fm.fuse(formulas), x), formulas(x))


def signs(x):
    negative, casts = np.copysign(x, -1), [x.astype(dtype) for dtype in "efd"]
    return np.copysign(1, -x), *map(np.signbit, [-x, abs(x), negative, *casts])


@pytest.mark.parametrize("dtype", [*HALVES, *FLOATS], ids=name_of)
def test_a_nan_has_the_sign_that_it_is_given(device, simulator, dtype):
    x = np.array([np.nan, -np.nan] * 8).astype(dtype)
    assert_same_bits(device.run(fm.fuse(signs), x), signs(x))
    # PTX leaves their NaN open, so the simulator's may not be a GPU's.
    assert not [name for name in simulator.launches[-1].opcodes if name.startswith(("neg.f", "abs.f"))]


@pytest.mark.parametrize("dtype", HALVES, ids=name_of)
def test_a_short_formula_keeps_a_nan(device, dtype):
    assert np.isnan(device.run(fm.sigmoid, np.array([np.nan, -np.nan] * 8).astype(dtype))).all()
