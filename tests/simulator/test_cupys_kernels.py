"""CuPy's own kernels, which are known to be right on a GPU, give NumPy's results on the simulator."""

import numpy as np
import pytest
from support import COMPLEXES, FLOATS, HALVES, INTEGERS, assert_same_bits, random_bits

MANY = pytest.mark.many_kernels
REALS = [np.dtype(bool), *INTEGERS, *HALVES, *FLOATS]


def some_of(dtypes, *usual):
    return [pytest.param(dtype, id=dtype.name, marks=() if dtype.name in usual else MANY) for dtype in dtypes]


@pytest.fixture(autouse=True)
def _only_simulated(simulator):
    """Nothing here is about fastmath."""


def both(device, function, *inputs):
    with np.errstate(all="ignore"):
        return device.get(function(device.xp, *device.put(inputs))), function(np, *inputs)


def operands(dtype):
    """Floats are of moderate size, since CuPy flushes subnormals."""
    if dtype.kind in "biu":
        return [random_bits(dtype, 1000, seed) for seed in (0, 1)]
    parts = np.random.default_rng(0).normal(0, 5, (2, 2, 1000))
    return list((parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0]).astype(dtype))


@pytest.mark.parametrize("dtype", some_of(REALS, "int8", "uint64", "float16", "float32"))
def test_exact_ufuncs(device, dtype):
    x, y = operands(dtype)
    names = ["add", "multiply", "maximum", "less"]
    if dtype.kind in "iu":
        names, y = [*names, "subtract", "floor_divide", "bitwise_xor"], np.where(y < 1, 1, y)
    elif dtype.kind != "b":
        names += ["subtract", "divide", "copysign"]
    for name in names:
        assert_same_bits(*both(device, lambda xp, x, y: getattr(xp, name)(x, y), x, y))  # noqa: B023


@pytest.mark.parametrize("dtype", some_of(REALS, "int64", "float64"))
def test_casts(device, dtype):
    x = operands(dtype)[0]
    for target in map(np.dtype, ("?", "i1", "i8", "f2", "f4", "f8")):
        assert_same_bits(*both(device, lambda xp, x: x.astype(target), x))  # noqa: B023


@pytest.mark.parametrize("dtype", some_of(FLOATS + COMPLEXES, "float64"))
@pytest.mark.parametrize("name", ["exp", "log", "sin", "tanh", "sqrt", "arctan"])
def test_approximate_ufuncs(device, name, dtype):
    x = operands(dtype)[0]
    if name == "sin" and dtype.kind == "f":
        x[::2] *= 1e20  # which takes the long reduction, with its table and its array in local memory
    np.testing.assert_allclose(*both(device, lambda xp, x: getattr(xp, name)(x), x), rtol=16 * np.finfo(dtype).eps)


WHOLE_ARRAYS = {
    "sum": lambda xp, x: x.sum(),
    "sum of columns": lambda xp, x: x.sum(axis=0),
    "max of rows": lambda xp, x: x.max(axis=1),
    "argmin": lambda xp, x: x.argmin(),
    "cumsum": lambda xp, x: x.cumsum(),
    "cumsum of rows": lambda xp, x: x.cumsum(axis=1),
    "transpose": lambda xp, x: x.T[::-2].copy(),
    "mask": lambda xp, x: x[x > 3],
    "nonzero": lambda xp, x: xp.nonzero(x > 3)[1].copy(),
    "concatenate": lambda xp, x: xp.concatenate([x, x[:5]]),
    "bincount": lambda xp, x: xp.bincount(x.ravel().astype(np.int32)),
}


@pytest.mark.parametrize("dtype", some_of([INTEGERS[1], INTEGERS[3], *FLOATS], "float32"))
@pytest.mark.parametrize("function", WHOLE_ARRAYS.values(), ids=WHOLE_ARRAYS)
def test_reductions_scans_and_indexing(device, function, dtype):
    """Of small whole numbers, whose sums are exact in any order."""
    assert_same_bits(*both(device, function, np.random.default_rng(0).integers(0, 9, (37, 301)).astype(dtype)))
