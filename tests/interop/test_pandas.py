import numpy as np
import pytest
from support import assert_same_bits
from support.interop import X, Y, apply, both, centred, every_function, expected, kl, on_our_kernels

import fastmath as fm

pd = pytest.importorskip("pandas")
INDEX = pd.date_range("2020-01-01", periods=len(X), name="day")


def assert_equal(actual, wanted):
    assert type(actual) is type(wanted)
    if isinstance(wanted, pd.api.extensions.ExtensionArray):
        pd.testing.assert_extension_array_equal(actual, wanted, rtol=1e-6)
    elif isinstance(wanted, np.ndarray):
        assert_same_bits(actual, wanted)
    else:
        kind = "frame" if wanted.ndim == 2 else "series" if isinstance(wanted, pd.Series) else "index"
        inexact = {"check_exact": False} if kind == "index" else {}  # the others compare floats so by default
        getattr(pd.testing, f"assert_{kind}_equal")(actual, wanted, rtol=1e-6, **inexact)


def test_the_sample_tells_our_kernels_from_numpys():
    assert any((getattr(fm, name)(X) != getattr(np, name)(X)).any() for name in ("log", "exp", "sin", "tanh"))


@every_function
def test_a_series_keeps_its_labels(name):
    result = apply(name, pd.Series(X, INDEX, name="price"), pd.Series(Y, INDEX, name="price"))
    assert result.name == "price"
    assert result.index.equals(INDEX)
    assert_same_bits(result.to_numpy(), expected(name))


@every_function
def test_a_frame_keeps_its_labels(name):
    x, y = (pd.DataFrame(z.reshape(-1, 3), INDEX[::3], ["a", "b", "a"]) for z in (X, Y))
    result = apply(name, x, y)
    assert result.index.equals(x.index)
    assert result.columns.equals(x.columns)
    assert_same_bits(result.to_numpy().ravel(), expected(name))


@every_function
@pytest.mark.parametrize("dtype", ["Float32", "float32[pyarrow]"])
def test_na_stays_na(name, dtype):
    if "pyarrow" in dtype:
        pytest.importorskip("pyarrow")
    x, y = pd.Series(X, dtype=dtype), pd.Series(Y, dtype=dtype)
    x[[0, 7]] = y[[0, 7]] = pd.NA
    result = apply(name, x, y)
    assert isinstance(result.dtype, pd.ArrowDtype) == ("pyarrow" in dtype)
    assert np.flatnonzero(result.isna()).tolist() == [0, 7]
    assert_same_bits(result.dropna().to_numpy(result.dtype.numpy_dtype), np.delete(expected(name), [0, 7]))


def operands():
    return {
        "series": pd.Series([1.0, 2, np.nan], list("abc"), name="n"),
        "other labels": pd.Series([3.0, 0, 5], list("dcb"), name="m"),
        "repeated labels": pd.Series([3.0, 1, 5], list("aab"), name="n"),
        "integers": pd.Series([7, 0, 2], list("abc")),
        "nullable": pd.Series([1, None, 0], list("abc"), dtype="Int64"),
        "nullable floats": pd.Series([None, 0, 2.5], list("abc"), dtype="Float64"),
        "objects": pd.Series([1, 2.5, 3], list("abc"), dtype=object),
        "index": pd.Index([1.0, 2, 4], name="n"),
        "array": np.array([2.0, 1, 3]),
        "list": [2, 1, 3],
        "scalar": 2,
    }


@pytest.mark.parametrize("name", ["add", "divide", "floor_divide", "remainder", "power", "less", "hypot", "maximum"])
def test_two_operands_combine_as_under_numpy(name):
    compared = 0
    for x in operands().values():
        for y in operands().values():
            if not any(type(z).__module__.startswith("pandas") for z in (x, y)):
                continue
            with np.errstate(all="ignore"):
                try:
                    wanted = getattr(np, name)(x, y)
                except (TypeError, AttributeError):
                    continue  # a pair that pandas cannot take
                except (ValueError, ZeroDivisionError) as error:
                    with pytest.raises(type(error)):
                        getattr(fm, name)(x, y)
                    continue
                assert_equal(getattr(fm, name)(x, y), wanted)
            compared += 1
    assert compared > 50


def test_operators_do_not_warn_and_other_functions_do():
    assert fm.divide(pd.Series([1.0]), 0).tolist() == [np.inf]
    with pytest.warns(RuntimeWarning, match="divide by zero"):
        fm.log(pd.Series([0.0]))


def test_what_lies_under_na_raises_nothing():
    x = pd.Series(pd.arrays.FloatingArray(np.array([-5.0, 0.5]), np.array([True, False])))
    for function in (fm.log, fm.arctanh):
        assert function(x).isna().tolist() == [True, False]
        assert function(x[:1]).isna().tolist() == [True]


def test_each_column_keeps_its_own_kind():
    frame = pd.DataFrame({"f": X[:3], "i": [1, 2, 4], "n": pd.array([1, None, 8]), "d": [0.5, 1, 2]}, index=list("xyz"))
    assert_equal(on_our_kernels(fm.log2, frame), np.log2(frame))
    assert_equal(on_our_kernels(fm.multiply, frame, frame[::-1]), frame * frame[::-1])
    assert_equal(on_our_kernels(fm.add, frame[["i", "d"]], np.array([1, 2])), frame[["i", "d"]] + np.array([1, 2]))


def test_a_series_beside_a_frame_is_a_row():
    frame, row = pd.DataFrame({"a": [1.0, 2], "b": [3.0, 4]}), pd.Series({"c": 1.0, "b": 2.0})
    assert_equal(on_our_kernels(fm.subtract, frame, row), frame - row)
    assert_equal(on_our_kernels(fm.subtract, row, frame), row - frame)


def test_round_passes_over_columns_that_are_not_numbers():
    frame = pd.DataFrame({"x": [0.25, 1.26], "s": ["a", "b"], "b": [True, False], "t": INDEX[:2]})
    assert_equal(fm.round(frame, 1, ties="away"), frame.assign(x=[0.3, 1.3]))
    assert_equal(fm.round(frame, {"x": 1}), frame.round({"x": 1}))


def test_clip_keeps_pandas_rules():
    x = pd.Series([1, 5, 9])
    for bounds in [(2, 6), (6, 2), (np.nan, 6), (2.0, 6.0), (2.5, None), (pd.Series([np.nan, 6, 0]), None)]:
        assert_equal(fm.clip(x, *bounds), np.clip(x, *bounds))


def test_where_ignores_labels_as_numpys_does():
    x = pd.Series([1.0, -2], ["b", "a"])
    assert_equal(on_our_kernels(fm.where, x > 0, x, x.sort_index()), np.array([1.0, 1]))
    assert fm.where(x > 0, "up", "down").tolist() == ["up", "down"]


def test_what_is_not_numbers_is_left_to_pandas():
    days = pd.Series(INDEX[:2])
    assert_equal(fm.subtract(days, days[0]), days - days[0])
    assert_equal(fm.add(pd.Series(["a"]), "b"), pd.Series(["ab"]))
    assert fm.add(pd.Series([1], dtype="Int64"), pd.NA).isna().all()
    with pytest.raises(TypeError, match="sigmoid takes numbers"):
        fm.sigmoid(pd.Series(["a"]))


def test_indexes_and_bare_arrays():
    for x in (pd.Index([1.0, 4], name="n"), pd.RangeIndex(1, 3), pd.array([4, None])):
        assert_equal(on_our_kernels(fm.sqrt, x), np.sqrt(x))
        assert_equal(on_our_kernels(fm.isnan, x), np.isnan(x))


def test_a_subclass_and_attrs_survive():
    class Prices(pd.Series):
        _constructor = property(lambda self: Prices)

    x = Prices([1.0])
    x.attrs["source"] = "exchange"
    assert (type(fm.log(x)), fm.log(x).attrs) == (Prices, x.attrs)


def test_out_where_and_req():
    x, out = pd.Series([1.0, -1, 4]), np.zeros(3)
    assert fm.sqrt(x, out=out, where=x > 0).tolist() == out.tolist() == [1, 0, 2]
    total = pd.Series([10.0, 10, 10])
    assert fm.relu(x, out=total, req="add") is total
    assert total.tolist() == [11, 10, 14]
    assert fm.sqrt(x, out=total, where=x > 0).tolist() == [1, 10, 2]
    assert fm.sqrt(x, out=total, req="null").tolist() == [1, 10, 2]
    frame = pd.DataFrame({"a": [4.0, -1], "b": [-1.0, 9]})
    view = frame[:]
    assert fm.sqrt(frame, out=frame, where=frame > 0) is frame
    assert (frame.to_numpy().tolist(), view.to_numpy().tolist()) == ([[2, -1], [-1, 3]], [[4, -1], [-1, 9]])


def test_a_fused_function_aligns_all_its_arguments():
    a, b, c = (pd.Series([1.0, 2], list(labels)) for labels in ("xy", "yz", "wy"))
    assert_equal(on_our_kernels(fm.fuse(lambda a, b, c: a * b + c), a, b, c), a * b + c)
    assert_equal(kl(a, 1.0), a * np.log(a) - a + 1)


def test_a_fused_function_with_two_results():
    frame = pd.DataFrame({"a": [1.0, 4], "b": [2, 1]})
    for x in (frame, frame["a"], frame.astype(float), frame.astype("Float64")):
        for actual, wanted in zip(both(x, 1.5), (np.log(x) + 1.5, x > 1.5), strict=True):
            assert_equal(actual, wanted)


def test_a_fused_reduction_skips_missing_values_as_pandas_does():
    x = pd.Series([1.0, np.nan, 3], list("abc"))
    assert_equal(centred(x), x - 2)


def test_a_fused_function_that_closes_over_a_row():
    scales, frame = np.array([10.0, 100]), pd.DataFrame({"a": [1.0, 4], "b": [2, 1]})
    assert_equal(fm.fuse(lambda x: x * scales)(frame), frame * scales)
