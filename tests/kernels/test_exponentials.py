import math

import numpy as np
import pytest
from support import FLOATS, assert_same_bits, errors_raised, name_of
from support.oracles import assert_within_bound

import fastmath as fm
from fastmath._table import OPERATIONS

pytest.importorskip("gmpy2")

from tools.accuracy.references import exact_error, exact_value

floats = pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
inf, nan = math.inf, math.nan


def neighbours(x, dtype, count):
    return dtype.type(x) + np.spacing(dtype.type(x)) * np.arange(-count, count + 1, dtype=dtype)


@floats
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("exp", [1, 1, inf, 0, nan]),
        ("exp2", [1, 1, inf, 0, nan]),
        ("expm1", [0, -0.0, inf, -1, nan]),
        ("sinh", [0, -0.0, inf, -inf, nan]),
        ("cosh", [1, 1, inf, inf, nan]),
        ("tanh", [0, -0.0, 1, -1, nan]),
    ],
)
def test_c99_values_are_exact_and_do_not_warn(engine, dtype, name, expected):
    result, errors = errors_raised(lambda: engine.run(getattr(fm, name), np.array([0, -0.0, inf, -inf, nan], dtype)))
    assert_same_bits(result, np.array(expected, dtype))
    assert not errors


@pytest.mark.parametrize("dtype", [np.dtype(np.float16), *FLOATS], ids=name_of)
def test_exp2_of_every_whole_number_is_exact_and_does_not_underflow(engine, dtype):
    info = np.finfo(dtype)
    exponents = np.arange(info.minexp - info.nmant, info.maxexp)
    result, errors = errors_raised(lambda: engine.run(fm.exp2, exponents.astype(dtype)))
    assert_same_bits(result, np.ldexp(1.0, exponents).astype(dtype))
    assert not errors


@floats
@pytest.mark.parametrize("name", ["expm1", "sinh", "tanh"])
def test_a_tiny_number_is_its_own_result(engine, dtype, name):
    info = np.finfo(dtype)
    x = np.array([info.smallest_subnormal, info.smallest_normal / 3, info.smallest_normal, info.eps / 5], dtype)
    x = np.concatenate([x, -x])
    assert_same_bits(engine.run(getattr(fm, name), x), x)


@floats
@pytest.mark.parametrize("name", ["expm1", "sinh"])
def test_a_subnormal_result_underflows(engine, dtype, name):
    normal, function = np.finfo(dtype).smallest_normal, getattr(fm, name)
    assert not errors_raised(lambda: engine.run(function, np.array([normal, -2 * normal, 0])))[1]
    if engine.backend != "generic":  # its wider type holds the result exactly
        assert errors_raised(lambda: engine.run(function, np.array([1, -normal / 3], dtype)))[1] == {"underflow"}


@floats
@pytest.mark.parametrize(("name", "sign"), [("exp", 1), ("exp2", 1), ("expm1", 1), ("sinh", -1), ("cosh", -1)])
def test_overflow_begins_at_the_right_float(engine, dtype, name, sign):
    row, exponent = OPERATIONS[name], np.finfo(dtype).maxexp
    edge = sign * (exponent if name == "exp2" else (exponent + name.endswith("h")) * math.log(2))
    outcomes = set()
    for x in neighbours(edge, dtype, 3):
        result, errors = errors_raised(lambda x=x: engine.run(row, x))
        overflows = abs(exact_value(row, [x])) >= 2**exponent
        assert (np.isinf(result), errors) == (overflows, {"overflow"} if overflows else set())
        assert exact_error(row, [x], result) <= 1
        outcomes.add(overflows)
    assert outcomes == {False, True}


@floats
@pytest.mark.parametrize("name", ["exp", "exp2"])
def test_underflow_begins_at_the_right_float(engine, dtype, name):
    row, info = OPERATIONS[name], np.finfo(dtype)
    edge = info.minexp * (1 if name == "exp2" else math.log(2))
    for x in [*neighbours(edge, dtype, 3), *np.array([round(1.3 * edge), 2 * edge, -1e10, -info.max], dtype)]:
        result, errors = errors_raised(lambda x=x: engine.run(row, x))
        assert errors == ({"underflow"} if exact_value(row, [x]) < float(info.smallest_normal) else set()), x
        assert exact_error(row, [x], result) <= 1


@floats
@pytest.mark.parametrize("name", ["exp", "expm1", "sinh", "cosh", "tanh"])
def test_the_whole_range_is_accurate(engine, dtype, name):
    reach = 200 if dtype == np.float32 else 800
    assert_within_bound(engine, OPERATIONS[name], np.linspace(-reach, reach, 20_001, dtype=dtype))


@floats
def test_expm1_is_accurate_on_both_sides_of_its_steps(engine, dtype):
    x = np.concatenate([neighbours(math.log(y), dtype, 500) for y in (0.75, 1.5)])
    assert_within_bound(engine, OPERATIONS["expm1"], x)


@floats
def test_tanh_never_passes_one(engine, dtype):
    result = engine.run(fm.tanh, np.linspace(7, 22, 20_000, dtype=dtype))
    assert result.max() == result[-1] == 1


@floats
def test_logaddexp_is_relatively_accurate_where_nothing_cancels(engine, dtype):
    random, info = np.random.default_rng(0), np.finfo(dtype)
    lowest = math.log(info.smallest_subnormal) - 2
    smaller = np.append(random.uniform(lowest, 0, 5000), [-50, -1e30]).astype(dtype)
    row = OPERATIONS["logaddexp"]._replace(absolute_below=0)
    assert_within_bound(engine, row, np.zeros_like(smaller), smaller)
    # As large as the other term, and lost from a rounded difference.
    larger = (np.exp(smaller.astype(np.longdouble)) * random.uniform(0, 4, smaller.size)).astype(dtype)
    if engine.backend != "generic":
        assert_within_bound(engine, row, smaller, larger)


@floats
def test_logaddexp_of_distant_huge_and_infinite_operands(engine, dtype):
    huge = np.finfo(dtype).max
    cases = [
        (huge, huge, huge),
        (huge, -huge, huge),
        (-huge, -huge, -huge),
        (1, -1e30, 1),
        (0, -inf, 0),
        (-3, -inf, -3),
    ]
    cases += [(inf, inf, inf), (inf, -inf, inf), (-inf, -inf, -inf), (inf, 2, inf)]
    x, y, expected = np.array(cases, dtype).T
    for operands in ((x, y), (y, x)):
        result, errors = errors_raised(lambda operands=operands: engine.run(fm.logaddexp, *operands))
        assert_same_bits(result, expected)
        assert not errors or (engine.backend, errors) == ("generic", {"underflow"})
