"""The loops that convert float16 and bfloat16 as they go, on every input."""

import functools

import numpy as np
import pytest
from support import HALVES, assert_same_bits, errors_raised, every_half, name_of
from support.plans import graph_of_row, settings_for

import fastmath as fm
from fastmath._backends import simd
from fastmath._bench.errors import ulp_errors, wide_reference
from fastmath._executor.lowering import Lowering
from fastmath._functions.ufunc import UFUNCS
from fastmath._table import OPERATIONS

pytest.importorskip("gmpy2")

from tools.accuracy.references import WIDE

ROWS = [row for row in OPERATIONS.values() if row.has_half_loops]
halves = pytest.mark.parametrize("dtype", HALVES, ids=name_of)


def run(row, x, isa, **keywords):
    with fm.options(backend="simd", isa=isa):
        return errors_raised(functools.partial(UFUNCS[row.name], x, **keywords))


@halves
@pytest.mark.parametrize("row", ROWS, ids=name_of)
def test_every_input_is_nearly_correctly_rounded_and_the_same_on_each_instruction_set(row, dtype):
    x = every_half(dtype)
    expected, expected_errors = run(row, x, "scalar")
    assert ulp_errors(expected, wide_reference(row, [x], dtype, WIDE)).max() < 0.56
    order = np.random.default_rng(0).permutation(x.size)
    for isa in simd.available():
        assert len(Lowering(graph_of_row(row, dtype), settings_for(isa=isa)).steps) == 1
        y, errors = run(row, x, isa)
        assert_same_bits(y, expected)
        assert errors == expected_errors
        in_place = x[order]
        run(row, in_place, isa, out=in_place)
        assert_same_bits(in_place, expected[order])


@pytest.mark.parametrize("isa", simd.available())
@pytest.mark.parametrize(
    ("value", "error"),
    [(11.086, None), (11.094, "overflow"), (-9.703, None), (-9.711, "underflow"), (-30, "underflow"), (np.inf, None)],
)
def test_one_result_that_leaves_float16s_range_is_reported_wherever_it_is(isa, value, error):
    for count, at in [(1, 0), (63, 62), (64, 0), (64, 63), (65, 64), (2000, 31), (2000, 32), (2000, 700), (2000, 1999)]:
        x = np.zeros(count, np.float16)
        x[at] = value
        y, errors = run(OPERATIONS["exp"], x, isa)
        assert errors == {error} - {None}
        with np.errstate(all="ignore"):
            assert_same_bits(y, np.exp(x.astype(np.float64)).astype(np.float16))


@pytest.mark.parametrize("isa", simd.available())
def test_an_overflow_is_still_seen_after_an_underflow(isa):
    x = np.full(3000, -12, np.float16)
    x[2500] = 12
    assert run(OPERATIONS["exp"], x, isa)[1] == {"underflow", "overflow"}


@halves
def test_sincos_has_the_bits_of_sin_and_cos(engine, dtype):
    x = every_half(dtype)
    with np.errstate(all="ignore"):
        assert_same_bits(engine.run(fm.sincos, x), (fm.sin(x), fm.cos(x)))


@halves
@pytest.mark.many_kernels
def test_a_gpu_has_the_bits_of_the_cpu(device, dtype):
    def all_of_them(x):
        return tuple(UFUNCS[row.name](x) for row in ROWS if row.short)

    x = every_half(dtype)
    with np.errstate(all="ignore"), fm.options(backend="simd"):
        assert_same_bits(tuple(y.get() for y in fm.fuse(all_of_them)(device.xp.asarray(x))), all_of_them(x))
