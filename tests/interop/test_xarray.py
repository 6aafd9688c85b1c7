import numpy as np
import pytest
from support import assert_same_bits
from support.interop import X, Y, apply, both, centred, every_function, expected, kl, on_our_kernels

import fastmath as fm

xr = pytest.importorskip("xarray")


def labelled(x):
    coordinates = {"t": np.arange(200), "site": list("abc"), "height": ("site", [1, 2, 3])}
    return xr.DataArray(x.reshape(200, 3), coordinates, ("t", "site"), "rain", {"units": "mm"})


@every_function
def test_an_array_keeps_its_labels(name):
    result = apply(name, labelled(X), labelled(Y).T)
    xr.testing.assert_identical(result, labelled(expected(name)))
    assert_same_bits(result.data.ravel(), expected(name))


@every_function
def test_a_dataset_keeps_its_labels(name):
    result = apply(name, labelled(X).to_dataset(), labelled(Y).to_dataset())
    xr.testing.assert_identical(result, labelled(expected(name)).to_dataset())


@pytest.mark.parametrize("keep_attrs", ["default", False])
def test_the_result_is_labelled_as_under_numpy(keep_attrs):
    x = labelled(X)
    x.encoding["scale_factor"] = 0.01
    with xr.set_options(keep_attrs=keep_attrs):
        for operand in (x, x.variable, x[0, 0], x.t):
            result = on_our_kernels(fm.sqrt, operand)
            xr.testing.assert_identical(result, np.sqrt(operand))
            assert not result.encoding
    del fm.sqrt(x).coords["height"]
    assert "height" in x.coords
    assert x.encoding
    assert x.attrs


@pytest.mark.parametrize("join", ["inner", "outer"])
def test_arrays_align_and_broadcast_by_name(join):
    a = xr.DataArray([1.0, 2, 3], {"x": [0, 1, 2]})
    b = xr.DataArray([[1.0, 2], [4, 8]], {"y": [0, 1], "x": [2, 1]})
    with xr.set_options(arithmetic_join=join):
        xr.testing.assert_identical(on_our_kernels(fm.divide, a, b), a / b)
        xr.testing.assert_allclose(on_our_kernels(kl, a, b), a * np.log(a / b) - a + b)


def test_where_as_a_keyword_and_as_a_function():
    x, out = xr.DataArray([4.0, -1], dims="x"), np.zeros(2)
    assert fm.sqrt(x, out=out, where=x > 0).data.tolist() == out.tolist() == [2, 0]
    assert_same_bits(fm.where(x > 0, x, 0), np.where(x > 0, x, 0))
    with pytest.raises(NotImplementedError, match="out"):
        fm.sqrt(x, out=x)


def test_fused_functions_with_two_results_or_a_reduction():
    x = xr.DataArray([1.0, np.nan, 3], dims="x")
    for other in (2.0, x * 0 + 2):
        for actual, wanted in zip(both(x, other), (np.log(x) + other, x > other), strict=True):
            xr.testing.assert_allclose(actual, wanted)
    xr.testing.assert_identical(centred(x), x - 2)


@every_function
def test_a_chunked_array_stays_lazy(name):
    pytest.importorskip("dask.array")
    result = apply(name, labelled(X).chunk(t=50), labelled(Y).chunk(t=50))
    assert result.chunks == ((50,) * 4, (3,))
    assert_same_bits(result.to_numpy().ravel(), expected(name))
