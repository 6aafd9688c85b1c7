"""Bodies that slice, transpose, reshape, assign to elements or ask for a shape, beside NumPy running them."""

import operator

import numpy as np
import pytest
from support import assert_same_bits

import fastmath as fm

X = np.random.default_rng(0).integers(-9, 10, (4, 6, 3)) * 0.5
MASK = X[0] > 0


def assigns_through_a_mask(x):
    y = x * 2
    y[y < 0] = 0
    y[x[:, 0, 0] > 0] = -1
    y[x.sum() > 1000] = 5
    return y


def assigns_to_the_interior(x):
    y = x.copy()
    y[1:-1, 1:-1] = x[2:, 1:-1] + x[:-2, 1:-1] - 2 * x[1:-1, 1:-1]
    y[0], y[:, -1] = 7, x[:, 0]
    return y


def reads_what_it_then_changes(x):
    y = x + 1
    before = y * 2
    y[1:] = y[:-1]
    y[0] = y[2]
    return before + y


def updates_a_slice(x):
    y = np.zeros_like(x)
    y[1:] += x[:-1]
    y[..., 0] *= x[..., 1]
    return y


def a_view_follows_its_array(x):
    y = x * 1
    view, element = y.T[1], y[0, 0, 0]
    y += x
    return view * element


def an_array_follows_its_view(x):
    y = x * 1
    view = y[1:].T[::2]
    view *= 3
    view[view > 4] = 4
    return y


def unpacks(x):
    red, green, blue = x.T
    return red + green * blue


BODIES = [
    lambda x: x[1:] - x[:-1],
    lambda x: x[::-2, 1, ..., None] * 2,
    lambda x: x[1:],
    lambda x: x[3, -1, 0] * x,
    lambda x: x[2:2] + 1,
    lambda x: (x * x)[1:, ::2] + (x * x)[:-1, 1::2],
    lambda x: x.T * 2,
    lambda x: (x + 1).transpose(1, 2, 0) * x[:, 0, 0],
    lambda x: np.moveaxis(x, 0, -1) + np.swapaxes(x, 0, 2).swapaxes(0, 1),
    lambda x: (x * 2).reshape(-1, 3) - x.reshape((24, 3)),
    lambda x: x.T.ravel() + x.flatten(),
    lambda x: x / len(x) / x.size * x.ndim * x.shape[-1] * np.size(x[0], 1) * (x[1:] * 2).shape[0],
    lambda x: np.diff(x) + np.diff(x * x, 1, -1),
    lambda x: np.diff(x, 2, axis=1),
    lambda x: np.expand_dims(x, (0, 2)).squeeze() * np.flip(x, 1),
    lambda x: x - x.sum(1)[:, None] + x.max()[None],
    lambda x: ((x[0][:, None] - x[1][None]) ** 2).sum(-1),
    lambda x: np.roll(x, 1, 0) + np.roll(x * 2, (-1, 7, 0), (1, 1, 2)) + np.roll(x, 5),
    lambda x: np.flipud(x) - np.fliplr(x),
    assigns_through_a_mask,
    assigns_to_the_interior,
    reads_what_it_then_changes,
    updates_a_slice,
    a_view_follows_its_array,
    an_array_follows_its_view,
    unpacks,
]


@pytest.mark.parametrize("body", BODIES)
def test_it_is_fused_and_gives_numpys_new_array(place, body):
    fused = fm.fuse(body)
    for x in (X, X, np.asfortranarray(X[::-1]), X.astype("f4")):
        kept = x.copy()
        found = place.run(fused, x)
        assert_same_bits(found, body(x))
        assert_same_bits(x, kept)
        assert not np.may_share_memory(found, x)
    assert fm.explain(fused, X).backend != "numpy"


@pytest.mark.parametrize("body", BODIES)
def test_the_gradient_is_the_slope(body):
    x, step = X + np.random.default_rng(1).uniform(0.1, 0.2, X.shape), 2.0**-20
    y, pullback = fm.vjp(body, x)
    dy = np.random.default_rng(2).normal(size=y.shape)
    slopes = [((body(x + d) - body(x - d)) * dy).sum() / 2 / step for d in step * np.eye(x.size).reshape(-1, *x.shape)]
    for _ in range(2):
        np.testing.assert_allclose(pullback(dy)[0].ravel(), slopes, 1e-6, 1e-6)


def test_what_is_sliced_away_or_overwritten_adds_zero_to_a_gradient():
    def overwrites(x):
        y = np.sqrt(x)
        y[0] = 1
        return y

    for body in (lambda x: np.sqrt(x)[1:], overwrites):
        assert fm.vjp(body, np.array([0.0, 4]))[1](1.0)[0].tolist() == [0, 0.25]


@pytest.mark.parametrize("length", [3, 63, 64, 65, 300, 511, 513, 700])
def test_a_stencil_with_rows_of_any_length_into_its_own_input(length):
    def laplacian(u):
        return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]

    u = np.random.default_rng(0).normal(size=(400, length + 2))
    expected = laplacian(u)
    assert_same_bits(fm.fuse(laplacian)(u), expected)
    assert_same_bits(fm.fuse(laplacian)(u, out=u[1:-1, 1:-1]), expected)


def test_a_new_shape_or_index_is_seen():
    def body(x, k):
        return x[k:] / (x * 2).shape[0]

    fused = fm.fuse(body)
    for length, k in [(5, 1), (6, 1), (5, 2), (5, 1), *((n, 0) for n in range(1, 12)), (5, 1)]:
        assert_same_bits(fused(np.arange(1.0, length + 1), k), body(np.arange(1.0, length + 1), k))


def _assigning(key, value, dtype="f8"):
    def body(x):
        y = x.astype(dtype)
        y[key(x)] = value
        return y

    return body


@pytest.mark.parametrize(
    "body",
    [
        lambda x: x[4],
        lambda x: (x[4], x)[1],
        lambda x: x[0, 0, 0, 0],
        lambda x: x[..., ...],
        lambda x: x[1.5],
        lambda x: x[::0],
        lambda x: x.reshape(5, -1),
        lambda x: x.transpose(0, 0, 1),
        lambda x: x.squeeze(0),
        lambda x: len(x.sum()),
        lambda x: np.diff(x, axis=3),
        _assigning(lambda x: x[:1] > 0, 0),
        _assigning(lambda x: x[1:] > 0, 0),
        _assigning(lambda x: 0, np.ones(2)),
        _assigning(lambda x: x > 0, 300, "i1"),
        _assigning(lambda x: x > 0, np.nan, "i4"),
    ],
)
def test_numpys_error(body):
    with pytest.raises((IndexError, TypeError, ValueError, OverflowError)) as numpys:
        body(X)
    with pytest.raises(numpys.type):
        fm.fuse(body)(X)


@pytest.mark.parametrize("dtype", ["i1", "?", "f2", "f4"])
@pytest.mark.parametrize("value", [1.9, -3, True, np.float64(2.5), np.array(4.0)])
def test_an_assigned_number_is_cast_as_by_numpy(dtype, value):
    for key in (lambda x: x > 0, lambda x: slice(1, None)):
        assert_same_bits(fm.fuse(_assigning(key, value, dtype))(X), _assigning(key, value, dtype)(X))


def test_a_sum_stays_a_scalar():
    assert_same_bits(fm.fuse(lambda x: operator.iadd(np.squeeze(x.sum()).T.reshape(()), x))(X), X.sum() + X)


def test_an_assigned_list_runs_unfused():
    def body(x):
        y = x * 2
        y[:2] = [x[1], x[0]]
        return y

    assert_same_bits(fm.fuse(body)(X), body(X))
    assert "assigns a list" in fm.explain(fm.fuse(body), X).why


def test_a_change_through_a_reshape_runs_unfused():
    def body(x):
        y = x * 1
        y.reshape(-1)[0] = 99
        return y

    for x in (X, X.T):
        assert_same_bits(fm.fuse(body)(x), body(x))
        assert "reshaped" in fm.explain(fm.fuse(body), x).why


def test_other_libraries_keep_their_own_indexing():
    pd, torch, da = map(pytest.importorskip, ("pandas", "torch", "dask.array"))
    steps, series = fm.fuse(lambda x: (x[1:] - x[:-1]) / len(x)), pd.Series([1.0, 2, 4])
    assert steps(series).equals((series[1:] - series[:-1]) / 3)
    assert_same_bits(steps(da.from_array(X, 2)).compute(), steps(X))
    assert fm.fuse(lambda x: x.transpose(0, 1))(torch.ones(2, 3)).shape == (3, 2)


@pytest.mark.parametrize("name", ["erf", "expit", "log_expit", "cbrt", "exp2", "expm1", "log1p"])
@pytest.mark.parametrize("dtype", ["?", "i1", "i4", "f2", "f4", "f8"])
def test_scipys_ufuncs_are_ours_with_scipys_dtypes_and_silence(name, dtype):
    scipys = getattr(pytest.importorskip("scipy.special"), name)
    x, fused = np.array([-1, 0, 2, 100], float).astype(dtype), fm.fuse(lambda x: scipys(x))
    unfused = fm.fuse(lambda x: (hasattr(x, "T"), scipys(x))[1])
    assert fm.explain(fused, x).backend != "numpy" == fm.explain(unfused, x).backend
    assert fused(x).dtype == scipys(x).dtype
    np.testing.assert_allclose(fused(x), scipys(x), 4 * np.finfo(fused(x).dtype).eps, 1e-40)
    assert_same_bits(unfused(x), fused(x))
