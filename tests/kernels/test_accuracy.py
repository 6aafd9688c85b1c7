"""Every approximate row against a wider float and MPFR, on each backend and instruction set."""

import functools
import math

import numpy as np
import pytest
from support import APPROXIMATE, FLOATS, HALVES, assert_same_bits, errors_raised, every_half, name_of

from fastmath._bench.errors import absolute_floor, stored_defaults, ulp_errors, wide_reference
from fastmath._core.dtypes import computed_in, kernel_name
from fastmath._functions.ufunc import UFUNCS
from fastmath._table import OPERATIONS

gmpy2 = pytest.importorskip("gmpy2")

from tools.accuracy import worst  # noqa: E402
from tools.accuracy.references import WIDE, exact_error, exact_value, is_pole  # noqa: E402
from tools.accuracy.samples import aimed_inputs, special_inputs  # noqa: E402


def each_row(dtypes):
    cases = [(row, x) for row in APPROXIMATE for x in dtypes if kernel_name(computed_in(x)) in row.dtypes]
    # As in SciPy, a special function computes no half.
    cases = [(row, x) for row, x in cases if x in FLOATS or not row.scipy_loops]
    return pytest.mark.parametrize(("row", "dtype"), cases, ids=name_of)


@functools.lru_cache(maxsize=512)
def sample(row, dtype):
    if dtype in HALVES:
        every = every_half(dtype)
        inputs = [every, *(np.random.default_rng(i).permutation(every) for i in range(1, row.input_count))]
    else:
        inputs = aimed_inputs(row, dtype, 30_000)
    return inputs, wide_reference(row, inputs, dtype, WIDE)


@each_row(HALVES + FLOATS)
def test_error_is_within_the_bound(engine, row, dtype):
    inputs, reference = sample(row, dtype)
    with np.errstate(all="ignore"):
        result = engine.run(row, *inputs)
    assert result.dtype == dtype
    # The wider float finds the worst, and MPFR judges them.
    for at in np.argsort(-ulp_errors(result, reference, absolute_floor(row, inputs[0])))[:20]:
        point = [x[at] for x in inputs]
        assert exact_error(row, point, result[at]) <= row.bound(dtype.itemsize), [float(x).hex() for x in point]


@each_row(FLOATS)
def test_the_worst_inputs_ever_found_are_within_the_bound(engine, row, dtype):
    points = worst.kept_points(row, dtype.name)
    assert points, "run python -m tools.accuracy.functions --record"
    with np.errstate(all="ignore"):
        results = engine.run(row, *np.array(points, dtype).T)
    for point, result in zip(points, results, strict=True):
        assert exact_error(row, point, result) <= row.bound(dtype.itemsize), worst.spelt(point)


def test_the_manual_and_the_headers_give_the_errors_at_those_inputs():
    for path, text in worst.files_with_errors().items():
        assert path.read_text() == text, f"{path.name}: run python -m tools.accuracy.functions --record"


def errors_by_c99(row, point, dtype):
    """What an exact evaluation says must be raised. Underflow is left to each function's own tests."""
    if row.scipy_loops:
        return set()
    point = [*point, *stored_defaults(row, dtype)]
    exact = exact_value(row, point)
    if gmpy2.is_nan(exact):
        return set() if np.isnan(point).any() else {"invalid value"}
    if not np.isfinite(point).all() or math.isfinite(dtype.type(float(exact))):
        return set()
    return {"divide by zero" if is_pole(row, point) else "overflow"}


@each_row(FLOATS)
def test_special_values_and_their_errors(engine, row, dtype):
    for point in zip(*special_inputs(row, dtype), strict=True):
        result, errors = errors_raised(functools.partial(engine.run, row, *point))
        assert exact_error(row, point, result) <= row.bound(dtype.itemsize), point
        if (engine.backend, row.name) == ("generic", "logaddexp") and np.isnan(point).any():
            errors.discard("invalid value")  # NumPy's loop compares the NaN, and warns of that
        if (engine.backend, row.name) == ("generic", "power") and point == (0, -np.inf):
            errors.discard("divide by zero")  # C99 allows it here, and NumPy's loop for AVX-512 raises it
        with np.errstate(over="ignore"):
            assert errors - {"underflow"} == errors_by_c99(row, point, dtype), point


@each_row(FLOATS)
def test_a_result_depends_on_the_value_alone(engine, row, dtype):
    order = np.random.default_rng(0).permutation(30_000)[:1500]
    inputs = [x[order] for x in sample(row, dtype)[0]]
    with np.errstate(all="ignore"):
        whole = engine.run(row, *inputs)
        assert_same_bits(engine.run(row, *sample(row, dtype)[0])[order], whole)
        assert_same_bits(engine.run(row, *(x[::-3] for x in inputs)), whole[::-3])
        for count in (1, 2, 3, 7, 8, 9, 15, 17, 33, 63, 65, 127):
            part = slice(7 * count, 8 * count)
            assert_same_bits(engine.run(row, *(x[part] for x in inputs)), whole[part])


def test_the_measure_of_error_sees_a_wrong_last_bit_and_a_wrong_special_value():
    log, two = OPERATIONS["log"], np.float32([2])
    off = np.nextafter(np.nextafter(np.float32([math.log(2)]), 1), 1)
    assert 1.5 < exact_error(log, two, off[0]) < 2.5
    assert 1.5 < ulp_errors(off, wide_reference(log, [two], two.dtype))[0] < 2.5
    for x, wrong in ((1, -0.0), (0, np.inf), (-1, 0), (2, np.nan), (np.inf, 3e38)):
        assert exact_error(log, [x], np.float32(wrong)) == np.inf
        assert ulp_errors(np.float32([wrong]), wide_reference(log, [[x]], two.dtype))[0] == np.inf


@each_row(FLOATS)
def test_flushing_subnormals_changes_only_what_is_near_them(row, dtype):
    least = 2.0**-90 if dtype == np.float32 else 2.0**-960
    torch = pytest.importorskip("torch")
    inputs = aimed_inputs(row, dtype, 20_000)
    with np.errstate(all="ignore"):
        expected = UFUNCS[row.name](*inputs, *row.defaults)
        assert torch.set_flush_denormal(True)
        try:
            flushed = UFUNCS[row.name](*inputs, *row.defaults)
        finally:
            torch.set_flush_denormal(False)
        is_clear = (np.abs([*inputs, expected]) > least).all(axis=0)
    assert is_clear.sum() > 5000
    assert_same_bits(flushed[is_clear], expected[is_clear])
