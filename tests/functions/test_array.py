import operator
import pickle

import numpy as np
import pytest
from support import assert_same_bits, name_of

import fastmath as fm

NAMES = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
operators = pytest.mark.parametrize("apply", [getattr(operator, name) for name in NAMES], ids=name_of)
X = np.array([1.0, 2, 4])


@fm.options(backend="simd")
def backend_of(*call):
    return fm.explain(*call).backend


def test_it_is_a_view():
    a = fm.Array(X[::-1])
    assert isinstance(a, np.ndarray)
    assert np.shares_memory(a, X)
    assert a.strides == (-8,)


@operators
@pytest.mark.parametrize("other", [2, 0.5 + 1.5, [1, 2, 3], X, fm.Array(X)], ids=lambda x: type(x).__name__)
def test_operators_run_on_fastmath_on_either_side(apply, other):
    for form, operands in (("", (fm.Array(X), other)), ("r", (other, fm.Array(X)))):
        assert backend_of(getattr(fm.Array(X), f"__{form}{apply.__name__}__"), other) == "simd"
        result = apply(*operands)
        assert type(result) is fm.Array
        assert_same_bits(result, apply(*(np.asarray(x) for x in operands)))


@pytest.mark.parametrize("name", NAMES)
def test_in_place_operators(name):
    apply, memory = getattr(operator, f"i{name}"), X.copy()
    a = fm.Array(memory)
    assert backend_of(getattr(a, f"__i{name}__"), 2) == "simd"
    assert apply(a, np.float32(2)) is a
    assert_same_bits(memory, apply(X.copy(), 2))
    with pytest.raises(TypeError, match="Cannot cast"):
        apply(fm.Array([1, 2]), 0.5)


def test_default_float_applies():
    with fm.options(default_float="float32"):
        assert_same_bits(1 / fm.Array([2, 4]), np.float32([0.5, 0.25]))


def test_round_and_functions_return_arrays():
    a = fm.Array([0.25, 2000000000000001.0])
    for result in (a.round(1), np.round(a, 1), fm.round(a, 1), fm.clip(a.round(1), 0, np.inf)):
        assert type(result) is fm.Array
        assert result.tolist() == [0.2, 2000000000000001.0]
    assert a.round(1, ties="away")[0] == 0.3
    assert backend_of(fm.log, a) == backend_of(a.round, 1) == "simd"
    assert type(fm.log(a)) is type(fm.Array(1.0) + 1) is fm.Array
    assert type(fm.log(a, subok=False)) is np.ndarray
    assert fm.negative(X[:2], out=a) is fm.round(a, out=a) is a
    assert a.tolist() == [-1, -2]


def test_in_all_else_it_is_an_ndarray():
    a = fm.Array(X)
    assert (a @ a, a.sum(), (a > 1).tolist()) == (21, 7, [False, True, True])
    assert type(pickle.loads(pickle.dumps(a))) is fm.Array
    assert (fm.Array(["a"]) + ["b"]).tolist() == ["ab"]  # noqa: RUF005
    assert (a + np.ma.array(X, mask=[0, 1, 0])).tolist() == [2, None, 8]

    class Proud:
        __array_ufunc__ = None

        def __radd__(self, other):
            return "mine"

    assert a + Proud() == "mine"


@pytest.mark.parametrize(
    "reduce",
    [np.sum, np.mean, np.std, np.max, np.prod, np.any, np.ptp, np.median, np.nanmean, np.average, np.add.reduce],
    ids=name_of,
)
def test_a_reduction_to_one_number_is_a_scalar(reduce):
    result = reduce(fm.Array(X))
    assert (type(result), result) == (type(reduce(X)), reduce(X))
    assert type(fm.Array(X[None]).sum(axis=0)) is fm.Array
