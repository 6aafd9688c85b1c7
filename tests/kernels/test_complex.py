"""The complex kernels, against MPC and C99's Annex G."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from support import COMPLEXES, assert_same_bits, errors_raised, name_of

import fastmath as fm
from fastmath._core.dtypes import part_of
from fastmath._functions.ufunc import UFUNCS
from fastmath._table import OF_COMPLEX
from tools.accuracy.samples import from_parts

gmpy2 = pytest.importorskip("gmpy2")

from tools.accuracy import complex_numbers as oracle  # noqa: E402

pytestmark = pytest.mark.parametrize("dtype", COMPLEXES, ids=name_of)
INF, NAN = math.inf, math.nan


def every_kind(dtype):
    return from_parts(*np.meshgrid(*[[0.0, -0.0, 1, -2.5, INF, -INF, NAN]] * 2), dtype).ravel()


@pytest.mark.parametrize("name", [*oracle.WHOLE, *oracle.BY_PARTS])
def test_error_is_within_the_bound(engine, name, dtype):
    inputs = oracle.inputs_for(name, dtype, 1600)
    with np.errstate(all="ignore"):
        found = oracle.errors(name, inputs, engine.run(UFUNCS[name], *inputs))
    assert max(found) <= OF_COMPLEX[name].ulp, [x[np.argmax(found)] for x in inputs]


@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "absolute", "angle"])
def test_special_values_and_branch_cuts_are_those_of_the_c_library(name, dtype):
    z = every_kind(dtype)
    with np.errstate(all="ignore"):
        ours, theirs = getattr(fm, name)(z), getattr(np, name)(z.astype(np.clongdouble))
    for part in (np.real, np.imag):
        np.testing.assert_allclose(part(ours), part(theirs), rtol=1e-6)
        is_specified = np.isfinite(z.imag) & ~np.isnan(part(theirs))
        assert np.array_equal(*(np.signbit(part(y))[is_specified] for y in (ours, theirs)))


def test_the_cases_that_others_get_wrong(dtype):
    info = np.finfo(dtype)
    for z in (info.max * 0.7 * (1 + 1j), info.smallest_subnormal * 61 + 0j, 3 - 7j):
        assert errors_raised(lambda z=z: fm.divide(dtype.type(z), dtype.type(z))) == (1, set())
    assert_same_bits(fm.sqrt(dtype.type(complex(-9, -0.0))), dtype.type(complex(0, -3)))
    assert fm.abs(dtype.type(complex(NAN, -INF))) == INF
    root = np.sqrt(info.max)
    product, errors = errors_raised(lambda: fm.square(dtype.type(complex(1.05 * root, 0.45 * root))))
    assert np.isfinite(product)
    assert not errors


def test_infinite_products_and_quotients_follow_annex_g(dtype):
    a, b = (x.ravel() for x in np.meshgrid(every_kind(dtype), every_kind(dtype)))
    with np.errstate(all="ignore"):
        product, quotient = fm.multiply(a, b), fm.divide(a, b)
    is_nonzero = lambda z: np.isinf(z) | (np.isfinite(z) & (z != 0))  # noqa: E731
    assert np.isinf(product[(np.isinf(a) & is_nonzero(b)) | (np.isinf(b) & is_nonzero(a))]).all()
    assert np.isinf(quotient[(np.isinf(a) & np.isfinite(b)) | (is_nonzero(a) & (b == 0))]).all()
    assert (quotient[np.isfinite(a) & np.isinf(b)] == 0).all()
    assert np.isnan(quotient[((a == 0) & (b == 0)) | (np.isinf(a) & np.isinf(b))]).all()


def test_errors_are_those_of_the_result(dtype):
    huge = float(np.finfo(dtype).max)
    cases = [
        (fm.multiply, [huge, 2j], "overflow"),
        (fm.multiply, [INF, 0], "invalid value"),
        (fm.divide, [1 + 1j, 0], "divide by zero"),
        (fm.divide, [0, 0], "invalid value"),
        (fm.divide, [huge, 0.25j], "overflow"),
        (fm.add, [huge * 1j, huge * 1j], "overflow"),
        (fm.exp, [800 + 1j], "overflow"),
        (fm.exp, [-800 + 1j], "underflow"),
        (fm.exp, [complex(1, INF)], "invalid value"),
        (fm.log, [0], "divide by zero"),
        (fm.abs, [complex(huge, huge)], "overflow"),
    ]
    for function, operands, error in cases:
        arrays = [np.array([1, x, 2j], dtype) for x in operands]
        assert errors_raised(lambda: function(*arrays))[1] == {error}, (function, operands)  # noqa: B023


def test_a_real_or_an_imaginary_divisor_divides_each_part(dtype):
    random = np.random.default_rng(0)
    z, x = from_parts(*random.normal(size=(2, 500)), dtype), random.normal(size=500).astype(part_of(dtype))
    assert_same_bits(fm.divide(z, x), from_parts(z.real / x, z.imag / x, dtype))
    assert_same_bits(fm.divide(z, from_parts(0, x, dtype)), from_parts(z.imag / x, -z.real / x, dtype))


def test_a_pure_phase_has_the_same_bits_beside_other_numbers(engine, dtype):
    phase = np.linspace(-50, 50, 600, dtype=part_of(dtype))
    z = from_parts(0, phase, dtype)
    assert_same_bits(engine.run(fm.exp, z), from_parts(*fm.sincos(phase)[::-1], dtype) if engine.isa else fm.exp(z))
    mixed = np.stack([z, z + 1], axis=-1).ravel()
    assert_same_bits(engine.run(fm.exp, mixed)[::2], engine.run(fm.exp, z))


def test_whole_powers_are_ours_and_the_others_numpys(engine, dtype):
    random = np.random.default_rng(0)
    z = (np.exp(1j * random.uniform(-4, 4, 40)) * random.uniform(0.7, 1.4, 40)).astype(dtype)
    exponents = np.array([0, 1, 2, 3, -1, -2, 7, 99, -99, 0.5, 100, -100, 2.5, -0.5, 2 + 1j], dtype)
    together = engine.run(fm.power, z[:, None], exponents)
    for n, column in zip(exponents.tolist(), together.T, strict=True):
        assert_same_bits(engine.run(fm.power, z, n), column)
        if n == 0.5:
            assert_same_bits(column, fm.sqrt(z))
        elif n.imag or n.real % 1 or abs(n) >= 100:
            assert_same_bits(column, np.power(z, np.full_like(z, n)))
        else:
            with gmpy2.context(precision=256):
                exact = [gmpy2.mpc(x) ** int(n.real) for x in z.tolist()]
                worst = max(oracle.error_of((y.real, y.imag), got, False) for y, got in zip(exact, column, strict=True))
            assert worst <= 3 * abs(n)
    tiny = float(np.finfo(dtype).smallest_subnormal) * 64
    with np.errstate(over="ignore"):
        overflowed = fm.power(np.array([tiny + 2j * tiny, tiny + 2j * tiny, tiny], dtype), [-3, -2, -3], dtype=dtype)
    assert overflowed.tolist() == [complex(-INF, INF), complex(-INF, -INF), INF]
    assert fm.power(dtype.type(2.0**70 if dtype.itemsize == 8 else 2.0**530), -2) > 0


@pytest.mark.parametrize(
    "name", ["add", "subtract", "negative", "positive", "conjugate", "equal", "not_equal", "isnan", "isinf", "isfinite"]
)
def test_the_exact_kernels_have_numpys_bits(engine, name, dtype):
    inputs = [x.ravel() for x in np.meshgrid(every_kind(dtype), every_kind(dtype))][: UFUNCS[name].nin]
    with np.errstate(invalid="ignore"):
        assert_same_bits(engine.run(UFUNCS[name], *inputs), getattr(np, name)(*inputs))


def test_every_length_and_alignment(engine, dtype):
    """An array of complex numbers need be aligned only as their parts are."""
    parts = np.random.default_rng(0).normal(size=400).astype(part_of(dtype))
    for start, count in itertools.product((0, 1, 2, 5), (*range(1, 20), 33, 64, 65, 150)):
        z, out = (x[start : start + 2 * count].view(dtype) for x in (parts, np.zeros_like(parts)))
        assert_same_bits(engine.run(fm.add, z, 1 - 2j, out=out), z + (1 - 2j))
        assert_same_bits(engine.run(fm.where, z.real > 0, z, -z), np.where(z.real > 0, z, -z))
        assert_same_bits(engine.run(fm.abs, z), fm.hypot(z.real, z.imag) if engine.isa else fm.abs(z[::-1])[::-1])


def test_an_output_that_is_streamed_may_be_misaligned(dtype):
    out = np.zeros((26 << 20) // part_of(dtype).itemsize + 1, part_of(dtype))[1:].view(dtype)
    z = np.full(out.size, 1 + 2j, dtype)
    assert (fm.conj(z, out=out) == 1 - 2j).all()


@pytest.mark.many_kernels
def test_sums_and_means_are_exact_in_each_part(place, dtype):
    random = np.random.default_rng(0)
    z = from_parts(*random.normal(size=(2, 30, 70)) * 10.0 ** random.integers(-8, 8, (2, 30, 70)), dtype)
    exact = [float(sum(map(Fraction, part.ravel().tolist()))) for part in (z.real, z.imag)]
    assert_same_bits(place.get(fm.sum(place.put(z))), dtype.type(complex(*exact)))
    for function, keywords in itertools.product((fm.sum, fm.mean), ({"axis": 0}, {"axis": 1, "keepdims": True})):
        wanted = from_parts(function(z.real, **keywords), function(z.imag, **keywords), dtype)
        assert_same_bits(place.get(function(place.put(z), **keywords)), wanted)
    assert fm.sum(np.array([1j, 2, 4], dtype), initial=1 + 1j, where=np.array([True, True, False])) == 3 + 2j


def _mixed(z, x):
    w = z.conj() * np.exp(1j * x) / (2 + x)
    return w.real * x - np.imag(w), np.angle(w), abs(w) ** 2, np.where(x > 0, w, 1j), x.real + x.imag, w.sum().real


@pytest.mark.many_kernels
def test_parts_and_mixed_operands_are_fused(place, dtype):
    random = np.random.default_rng(0)
    z, x = from_parts(*random.normal(size=(2, 300)), dtype), random.uniform(-1, 1, 300).astype(part_of(dtype))
    w = fm.divide(fm.multiply(fm.conj(z), fm.exp(fm.multiply(1j, x))), 2 + x)
    wanted = w.real * x - w.imag, fm.angle(w), fm.abs(w) ** 2, np.where(x > 0, w, 1j), x + 0, fm.sum(w).real
    fused = fm.fuse(_mixed)
    assert fm.explain(fused, place.put(z), place.put(x)).program
    assert_same_bits(tuple(map(place.get, fused(place.put(z), place.put(x)))), wanted)


def test_a_part_is_a_view_in_a_fused_body(dtype):
    def body(z):
        w = z * 2
        before = w.real
        w += 1
        parts = w.imag
        parts *= 3
        return before + 0, w

    z = from_parts(np.arange(5), 1, dtype)
    assert_same_bits(fm.fuse(body)(z), body(z))


def test_angle_takes_what_numpys_does(dtype):
    for x in ([1, -1], 2j, -1.0, True, np.float32([-2, 3]), np.int8([-1]), dtype.type(-1j), np.clongdouble([1j])):
        for deg in (False, True):
            ours, theirs = fm.angle(x, deg), np.angle(x, deg)
            assert (type(ours), ours.dtype) == (type(theirs), theirs.dtype)
            np.testing.assert_allclose(ours, theirs, rtol=1e-6)
