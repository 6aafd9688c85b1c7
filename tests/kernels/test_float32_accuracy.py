"""`float32_accuracy="correct"`: the nearest float by MPFR, wherever a covered function runs, and no other change."""

import functools

import numpy as np
import pytest
from support import (
    APPROXIMATE,
    FLOATS,
    HALVES,
    assert_same_bits,
    errors_raised,
    every_half,
    hardest_to_round,
    kernel_operands,
    name_of,
    run_python,
)

import fastmath as fm
from fastmath._backends import simd
from fastmath._bench.errors import ulp_errors, wide_reference
from fastmath._functions.ufunc import UFUNCS
from fastmath._table import OPERATIONS

pytest.importorskip("gmpy2")

from tools.accuracy import correct_rounding
from tools.accuracy.references import WIDE, nearest
from tools.accuracy.samples import every_float32, special_values

FLOAT32, FLOAT64 = FLOATS
COVERED = [row for row in OPERATIONS.values() if row.correct]
OURS = [row for row in COVERED if not row.scipy_loops]
covered = pytest.mark.parametrize("row", COVERED, ids=name_of)
correct = fm.options(float32_accuracy="correct")


@functools.cache
def hard_cases(name):
    """Inputs, and their results by MPFR."""
    row = OPERATIONS[name]
    x = np.concatenate([hardest_to_round(row), special_values(FLOAT32), kernel_operands(row, FLOAT32, 300)[0]])
    return x, np.array([nearest(row, each, FLOAT32)[0] for each in x], FLOAT32)


@functools.cache
def half_cases(name, dtype):
    """Every input. A float64 reference decides, and MPFR where that is near a midpoint."""
    row, x = OPERATIONS[name], every_half(dtype)
    wide = wide_reference(row, [x], dtype, WIDE)
    with np.errstate(all="ignore"):
        expected = wide.astype(dtype)
        for at in np.flatnonzero(ulp_errors(expected, wide) > 0.4999):
            expected[at] = nearest(row, x[at], dtype)[0]
    return x, expected


def run(engine, row, x):
    """Asserts that the call is covered, and that MKL has no part in it."""
    with correct:
        explanation = fm.explain(UFUNCS[row.name], x)
        assert explanation.backend == ("simd" if engine.backend == "mkl" else engine.backend)
        assert engine.backend != "simd" or explanation.isa == engine.isa
        assert "correctly rounded: " in explanation.why
        return errors_raised(lambda: UFUNCS[row.name](x))


@covered
def test_the_hardest_inputs_and_the_special_ones(engine, row):
    x, expected = hard_cases(row.name)
    assert_same_bits(run(engine, row, x)[0], expected)
    # Each is then the only rare lane among its neighbours.
    spread = np.full((x.size, 67), 0.7 if row.name != "arccosh" else 1.7, FLOAT32)
    spread[:, 0] = x
    assert_same_bits(run(engine, row, spread)[0][:, 0], expected)


@pytest.mark.parametrize("row", OURS, ids=name_of)
def test_a_stride_through_every_float(row):
    found = correct_rounding.check(row, every_float32(1 << 14 | 1), simd.available())
    assert not found.wrong


def test_the_sweep_sees_a_wrong_last_bit():
    uncovered = OPERATIONS["silu"]
    assert correct_rounding.check(uncovered, [np.linspace(1, 2, 1000, dtype=FLOAT32)], simd.available()[:1]).wrong


def test_rounding_the_float64_result_would_not_do():
    x, expected = hard_cases("log")
    with np.errstate(all="ignore"):
        assert (fm.log(x.astype(FLOAT64)).astype(FLOAT32)[:24] != expected[:24]).any()


@covered
def test_the_errors_are_those_of_the_default(engine, row):
    for value in [*special_values(FLOAT32), *np.float32(row.hard), *hardest_to_round(row)[:3]]:
        x = np.full(3, value)
        with fm.options(backend="simd"):
            expected = errors_raised(functools.partial(UFUNCS[row.name], x))[1]
        assert run(engine, row, x)[1] == expected, value


@pytest.mark.parametrize("dtype", HALVES, ids=name_of)
@pytest.mark.parametrize("row", OURS, ids=name_of)
def test_every_half_is_rounded_once(engine, row, dtype):
    x, expected = half_cases(row.name, dtype)
    assert_same_bits(run(engine, row, x)[0], expected)


@pytest.mark.parametrize(("name", "same_as"), [("expit", "sigmoid"), ("erf", "erf")])
def test_a_special_function_that_is_asked_for_a_half_rounds_once(place, name, same_as):
    x, expected = half_cases(same_as, HALVES[0])
    function = getattr(fm.special, name)
    with np.errstate(all="ignore"):
        assert_same_bits(place.run(function, x, dtype=x.dtype), function(x.astype(FLOAT32)).astype(x.dtype))
        with correct:
            assert_same_bits(place.run(function, x, dtype=x.dtype), expected)


def test_rounding_the_float32_result_would_not_do_for_a_half():
    x, expected = half_cases("exp", HALVES[0])
    with np.errstate(all="ignore"), correct:
        assert (fm.exp(x.astype(FLOAT32)).astype(x.dtype) != expected)[~np.isnan(x)].any()


def test_sincos_is_covered(engine):
    for position, name in enumerate(("sin", "cos")):
        for x, expected in (hard_cases(name), *(half_cases(name, dtype) for dtype in HALVES)):
            assert_same_bits(run(engine, OPERATIONS["sincos"], x)[0][position], expected)


@pytest.mark.parametrize("dtype", [*HALVES, *FLOATS], ids=name_of)
def test_nothing_else_changes(dtype):
    x = np.random.default_rng(0).uniform(0.01, 0.99, (3000, 3)).astype(dtype)
    rows = [row for row in APPROXIMATE if dtype == FLOAT64 or not row.correct]
    inputs = [[x + 1 if row.name == "arccosh" else x] * row.input_count for row in rows]
    calls = [functools.partial(UFUNCS[row.name], *xs, *row.defaults) for row, xs in zip(rows, inputs, strict=True)]
    calls += [functools.partial(each, x, axis=1) for each in (fm.softmax, fm.log_softmax, fm.logsumexp)]
    calls += [functools.partial(fm.logsumexp, x, 1, x), functools.partial(fm.exp, x.astype(FLOAT32) * 1j)]
    for call in calls:
        with correct:
            result = call()
        assert_same_bits(result, call())


def each_of(*inputs):
    return tuple(UFUNCS[row.name](x) for row, x in zip(OURS, inputs, strict=True))


def test_a_fused_function_follows_the_option_on_any_device(place):
    cases = [[np.resize(each, 400) for each in hard_cases(row.name)] for row in OURS]
    fused, inputs = fm.fuse(each_of), [place.xp.asarray(x) for x, _ in cases]
    with np.errstate(all="ignore"), correct:
        assert_same_bits(tuple(map(place.get, fused(*inputs))), tuple(y for _, y in cases))


@pytest.mark.parametrize("dtype", HALVES, ids=name_of)
@pytest.mark.many_kernels
def test_halves_on_a_gpu(device, dtype):
    cases = [half_cases(row.name, dtype) for row in OURS]
    with correct:
        results = fm.fuse(each_of)(*[device.xp.asarray(x) for x, _ in cases])
    assert_same_bits(tuple(map(device.get, results)), tuple(y for _, y in cases))


def test_a_reduction_and_sincos_on_a_gpu(device):
    x, expected = (each[:24] for each in hard_cases("sin"))
    with correct:
        assert_same_bits(device.get(fm.sincos(device.xp.asarray(x))[0]), expected)
        greatest = fm.fuse(lambda x: fm.max(fm.sin(x), axis=1))(device.xp.asarray(x[:, None]))
    assert_same_bits(device.get(greatest), expected)


def doubled_log(x):
    return 2 * np.log(x)


@pytest.mark.parametrize("count", [1, 24, 100_000])
@pytest.mark.parametrize("wrap", [fm.fuse, fm.accelerate])
def test_a_function_that_has_already_run_follows_a_change_of_the_option(wrap, count):
    x, expected = (np.resize(each[:24], count) for each in hard_cases("log"))
    function = wrap(doubled_log)
    for _ in range(3):
        assert_same_bits(function(x), 2 * fm.log(x))
        with correct:
            assert_same_bits(function(x), 2 * expected)


def test_the_patch_replaces_every_covered_loop(engine):
    with correct:
        patch = fm.patch_numpy()
    with patch, np.errstate(all="ignore"):
        for row in (row for row in COVERED if not row.promotes_like):
            assert {"e->e", "f->f"} <= set(patch.loops[row.name])
            for x, expected in (hard_cases(row.name), half_cases(row.name, HALVES[0])):
                assert_same_bits(getattr(np, row.name)(x), expected)
                assert_same_bits(getattr(np, row.name)(x[::-3]), expected[::-3])


def test_a_dask_task_keeps_the_option_of_the_call():
    x, expected = hard_cases("tan")
    with correct, np.errstate(all="ignore"):
        lazy = fm.tan(pytest.importorskip("dask.array").from_array(x, 100))
    assert_same_bits(lazy.compute(), expected)


def test_the_environment_sets_it():
    x, expected = (each[:24].tolist() for each in hard_cases("exp"))
    code = f"import fastmath as fm; print(fm.exp(fm.float32({x})).tolist())"
    assert run_python(code, FASTMATH_FLOAT32_ACCURACY="correct").stdout.strip() == str(expected)
    with pytest.raises(ValueError, match="float32_accuracy must be one of '1ulp', 'correct', not 'exact'"):
        fm.options(float32_accuracy="exact")


def test_explain_says_what_is_covered():
    x = np.ones(3, FLOAT32)
    assert "round" not in fm.explain(fm.exp, x).why
    with correct:
        assert fm.explain(fm.exp, x).why.endswith("; correctly rounded: exp")
        assert fm.explain(fm.exp, x.astype(FLOAT64)).why.endswith("; not covered by float32_accuracy: exp of float64")
        assert fm.explain(fm.add, x, x).why.endswith("; float32_accuracy changes nothing here")
        mixed = fm.explain(fm.fuse(lambda x: np.hypot(np.exp(x) + 1, np.log(x))), x)
        assert "; correctly rounded: exp, log; not covered by float32_accuracy: hypot" in mixed.why


@pytest.mark.parametrize(
    ("body", "covered", "left"),
    [
        (lambda x: x**1.5 + np.exp(x).sum(), "exp", "power"),
        (lambda x: (np.exp(x), fm.gelu(x[1:])), "exp", "gelu"),
        (lambda x: np.deg2rad(x) - np.log(np.exp(x).sum()), "exp, log", "deg2rad"),
        (lambda x: np.exp(fm.log_softmax(x)), "exp", "the softmax family"),
    ],
)
def test_explain_speaks_for_every_pass(body, covered, left):
    with correct:
        why = fm.explain(fm.fuse(body), np.ones(3, FLOAT32)).why
    assert why.endswith(f"; correctly rounded: {covered}; not covered by float32_accuracy: {left}")
    assert why.count("float32_accuracy") == 1
