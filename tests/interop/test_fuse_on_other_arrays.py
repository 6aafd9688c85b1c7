"""A fused function on another library's arrays equals its body, where that library has rules of its own too."""

import itertools
import math
import pickle
import types

import numpy as np
import pytest
from support import assert_same_bits
from support.bodies import outcome

import fastmath as fm


def updates(a, b):
    c = alias = a * 1
    c += b
    return alias - c


BODIES = [
    lambda a, b: a * b + a,
    lambda a, b: b - a * 2,
    lambda a, b: (a > 0) | (b > 0),
    lambda a, b: (a > 5) & (b > 0),
    lambda a, b: ~(a == b),
    lambda a, b: a // b,
    lambda a, b: a % b + 1,
    lambda a, b: a / b > 1,
    lambda a, b: a**2 + b**0,
    lambda a, b: (a + b) * np.float64(0.1),
    lambda a, b: np.float64(0.1) * (a - b),
    lambda a, b: (a + b) * 2.5,
    lambda a, b: (a - b) * np.inf,
    lambda a, b: fm.sqrt(abs(a)) / b,
    lambda a, b: fm.maximum(a, b) + fm.log2(abs(b) * 0),
    lambda a, b: fm.clip(a + b, np.nan, 3),
    lambda a, b: fm.clip(a + b, 3, 1),
    lambda a, b: (a + b) * (2 if isinstance(a, np.ndarray) else 3),
    lambda a, b: a + b if str(a.dtype) in ("float64", "float32") else a - b,
    lambda a, b: a.abs() + b,
    lambda a, b: a.astype("int32") + b,
    lambda a, b: a * 1e-8 * 1e5 + b,
    updates,
    lambda a, b: divmod(a, b)[0],
    lambda a, b: fm.divmod(a, b)[1],
    lambda a, b: (a + b) & True,
    lambda a, b: fm.bitwise_xor(a > 0, b) | (a > 2),
    lambda a, b: ~(a + b) & 6,
    lambda a, b: fm.logical_or(a, fm.logical_not(b)),
    lambda a, b: fm.left_shift(a, b) + fm.bitwise_count(a),
    lambda a, b: fm.fmax(a, 1) + b,
    lambda a, b: fm.fmin(a, b),
    lambda a, b: fm.heaviside(a, b) + fm.fmod(a, b),
    lambda a, b: fm.modf(a / 4)[0] + fm.sincos(b)[1],
    lambda a, b: fm.ldexp(*fm.frexp(a - b)),
    lambda a, b: fm.signbit(a - b),
    lambda a, b: fm.deg2rad(a) + fm.spacing(b),
]
A, B = [7, -3, 0, 2], [0, 2, 0, 1]


def assert_all_equal_their_bodies(pairs, assert_equal):
    compared = 0
    for (a, b), body in itertools.product(pairs, BODIES):
        try:
            expected, should_warn = outcome(lambda: body(a, b))  # noqa: B023
        except (RuntimeError, AttributeError):
            continue
        if should_warn is not None:
            result, warned = outcome(lambda: fm.fuse(body)(a, b))  # noqa: B023
            print(body.__code__.co_firstlineno, a, b)  # pytest shows it on a failure
            assert warned == should_warn
            assert_equal(result, expected)
            compared += 1
    assert compared > len(pairs) * 3


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "u1", "Float64", "Float32", "Int64", "float64[pyarrow]"])
def test_pandas(dtype):
    pd = pytest.importorskip("pandas")
    pytest.importorskip("pyarrow")
    a, b = (pd.Series(np.abs(x) if dtype == "u1" else x, list("wxyz")).astype(dtype) for x in (A, B))
    gappy = b.where([True, False, True, True]) if dtype[0] not in "iu" else b
    pairs = [(a, b), (a, gappy), (gappy, a), (a, b[1:]), (a, b[::-1]), (a.iloc[[0, 0, 1]], b.iloc[[0, 0]]), (a, 2)]
    frames = [(pd.DataFrame({"p": a.astype(float), "q": a}), pd.DataFrame({"p": b, "q": b}))]
    assert_all_equal_their_bodies(pairs, lambda *x: pd.testing.assert_series_equal(*x, check_exact=True))
    assert_all_equal_their_bodies(frames, lambda *x: pd.testing.assert_frame_equal(*x, check_exact=True))


@pytest.mark.parametrize("join", ["inner", "outer"])
def test_xarray(join):
    xr = pytest.importorskip("xarray")
    a, b = (xr.DataArray(np.array(x, "f4"), {"t": range(4)}) for x in (A, B))
    pairs = [
        (a, b),
        (a, b[1:]),
        (a, b[::-1]),
        (a, b.rename(t="u")),
        (a.astype(int), b.astype(int)[:2]),
        (a, 0.0),
        (a.rename("a").assign_attrs(units="m"), b.rename("b").assign_attrs(units="s")),
    ]
    with xr.set_options(arithmetic_join=join):
        assert_all_equal_their_bodies(pairs, xr.testing.assert_identical)


@pytest.mark.parametrize("kind", ["csr_matrix", "csr_array"])
def test_sparse(kind):
    sparse = pytest.importorskip("scipy.sparse")
    a, b = (getattr(sparse, kind)(np.reshape(x, (2, 2)).astype(float)) for x in (A, B))

    def assert_equal(*pair):
        np.testing.assert_array_equal(*(x.toarray() if sparse.issparse(x) else np.asarray(x) for x in pair))

    assert_all_equal_their_bodies([(a, b), (a, b.toarray()), (a.toarray(), b)], assert_equal)


def test_tensors():
    torch = pytest.importorskip("torch")
    a, b = torch.tensor(A), torch.tensor(B) + 1
    pairs = [
        (a, b),
        (a.float(), b),
        (a.float(), b.double()[0]),
        (a.double(), b.double()),
        (a.int(), b[0]),
        (a.half(), b.half()),
    ]

    def assert_equal(result, expected):
        torch.testing.assert_close(result, expected, equal_nan=True)

    assert_all_equal_their_bodies(pairs, assert_equal)


def test_masked_arrays_and_matrices_beside_a_plain_array():
    plain = np.reshape(A, (2, 2)).astype(float)
    others = [np.ma.array(np.reshape(B, (2, 2)), mask=[0, 1, 0, 0]), np.reshape(B, (2, 2)).view(np.matrix)]

    def assert_equal(result, expected):
        assert type(result) is type(expected)
        np.testing.assert_equal(result.tolist(), expected.tolist())

    assert_all_equal_their_bodies([(plain, other) for other in others], assert_equal)


@pytest.mark.parametrize(("library", "kind"), [("pandas", "Series"), ("xarray", "DataArray")])
def test_nan_to_num_drops_labels_as_numpys_does(library, kind):
    x = getattr(pytest.importorskip(library), kind)([1, np.nan])
    result = fm.fuse(lambda x: fm.nan_to_num(x * 2))(x)
    assert type(result) is np.ndarray
    assert_same_bits(result, [2.0, 0])


def test_a_body_that_the_library_refuses_is_applied_to_the_elements():
    pd, sparse = pytest.importorskip("pandas"), pytest.importorskip("scipy.sparse")
    assert fm.fuse(lambda x: x * x + 1)(sparse.csr_array([[0.0, 2]])).tolist() == [[1, 5]]
    assert fm.fuse(lambda a, b: a < b)(pd.Series([1, 5], ["x", "y"]), pd.Series([2, 3], ["y", "x"])).tolist() == [1, 0]


def test_pandas_still_refuses_to_make_an_integer_of_a_missing_value():
    pd = pytest.importorskip("pandas")
    with pytest.raises(ValueError, match="non-finite"):
        fm.fuse(lambda a: a.astype(int))(pd.Series([1, np.nan]))


def test_a_tensors_gradient_ignores_an_unused_result_and_a_python_number():
    torch = pytest.importorskip("torch")
    x = torch.tensor([1.0, 4], requires_grad=True)
    fm.fuse(lambda x, d: (x * math.sqrt(d), fm.sqrt(x - 1)))(x, 4.0)[0].sum().backward()
    assert x.grad.tolist() == [2, 2]


SCALE = 2.0


def test_a_lazy_task_reads_what_was_there_at_the_call(monkeypatch):
    da = pytest.importorskip("dask.array")
    x, settings, table, zero_d = da.ones(4, chunks=2), types.SimpleNamespace(scale=2.0), [2.0], np.array(2.0)
    edges, noise = np.array([0.0, 1.5, 2]), np.random.default_rng(0)
    results = [
        fm.fuse(lambda x: x * SCALE)(x),
        fm.fuse(lambda x: x * settings.scale)(x),
        fm.fuse(lambda x: x * sum(table))(x),
        fm.fuse(lambda x, held: x * held.scale)(x, settings),
        fm.fuse(lambda x: x * vars(settings)["scale"])(x),
        fm.fuse(lambda x, s: x * s)(x, zero_d),
        fm.multiply(x, zero_d),
    ]
    noisy, counts = fm.fuse(lambda x: x * noise.random())(x), fm.histogram(x, edges, density=True)[0]
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    settings.scale = table[0] = zero_d[...] = 3.0
    edges[1] = 0.5
    for lazy in results:
        assert_same_bits(lazy.compute(), np.full(4, 2.0))
    assert_same_bits(pickle.loads(pickle.dumps(results[0])).compute(), np.full(4, 2.0))
    assert_same_bits(noisy.compute(), np.full(4, np.random.default_rng(0).random()))
    assert counts.compute().tolist() == [1 / 1.5, 0]
