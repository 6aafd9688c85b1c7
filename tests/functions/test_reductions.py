"""The reductions beside NumPy's: their arguments, dtypes, layouts, warnings and errors."""

import copy
import inspect
import itertools
import operator
import pickle
import warnings
from fractions import Fraction

import numpy as np
import pytest
from support import FLOATS, HALVES, INTEGERS, assert_same_bits, name_of, run_python

import fastmath as fm
from fastmath._functions.reductions import AS_METHODS, REDUCTIONS

PATHS = [path for path, x in REDUCTIONS.items() if x._op.library and path != "linalg.norm"]
DTYPES = [np.dtype(bool), *INTEGERS, np.dtype("f2"), *FLOATS, np.dtype(">f8"), np.dtype(">i2")]
SHAPE = (3, 4, 5)
MASK = np.arange(20).reshape(4, 5) % 3 != 1

each_function = pytest.mark.parametrize("path", PATHS)


def both(path):
    return operator.attrgetter(path)(fm), operator.attrgetter(path)(np)


def small_numbers(dtype, shape=SHAPE):
    return np.random.default_rng(0).integers(0, 4, shape).astype(dtype)


def outcome(function, *arguments, **keywords):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        try:
            result = function(*arguments, **keywords)
        except (TypeError, ValueError, IndexError, OverflowError) as error:
            return type(error), None
    return result, {str(each.message).rstrip(".") for each in seen if "invalid value" not in str(each.message)}


def assert_like_numpys(path, x, *arguments, **keywords):
    """Plainly, again by the short path, and fused."""
    ours, numpys = both(path)
    expected, warned = outcome(numpys, x, *arguments, **keywords)
    fused = fm.fuse(lambda x: numpys(x, *arguments, **keywords))
    plain = [outcome(ours, x, *arguments, **keywords) for _ in range(2)]
    for found, found_warned in (*plain, *[outcome(fused, x)] * (type(x) is np.ndarray)):
        assert found_warned == warned, (found, expected, keywords)
        if isinstance(expected, type):
            assert found is expected
            continue
        assert np.shape(found) == np.shape(expected)
        assert np.asarray(found).dtype.newbyteorder("=") == np.asarray(expected).dtype.newbyteorder("=")
        tolerance = 8 * np.finfo(found.dtype).eps if np.asarray(found).dtype.kind == "f" else 0
        np.testing.assert_allclose(found, expected, tolerance) if tolerance else np.testing.assert_equal(
            found, expected
        )
    if not isinstance(expected, type):
        assert isinstance(plain[0][0], np.ndarray) == isinstance(expected, np.ndarray)
        assert repr(plain[1][0]) == repr(plain[0][0])


def parameters_of(path):
    return inspect.signature(both(path)[0]).parameters


@each_function
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_each_dtype_runs_on_our_kernels_and_gives_numpys(path, dtype):
    x = small_numbers(dtype)
    assert_like_numpys(path, x, 1)
    assert (path, dtype.kind) == ("ptp", "b") or fm.explain(both(path)[0], x, 1).backend in ("simd", "generic")


@each_function
def test_any_axis_and_numpys_error_for_one_that_is_not_there(path):
    for x in (small_numbers("f8"), small_numbers("f4", 7), np.array(2.0)):
        for axis in (None, 0, -1, 3, -4, (), (0, 2), (1, 1), (0,), np.int8(0), 1.0, True, [0], "0"):
            assert_like_numpys(path, x, axis=axis)
            if "keepdims" in parameters_of(path):
                assert_like_numpys(path, x, axis=axis, keepdims=True)


@each_function
def test_every_keyword(path):
    choices = {
        "dtype": [None, "f4", np.float64, "f2", "i1", bool, complex],
        "initial": [2, -0.0, 1.5, np.nan, None, 300, np.float32(1)],
        "where": [True, False, MASK, MASK[:, :1], np.ones((2, *SHAPE), bool), MASK.astype(int)],
        "ddof": [1, 0.5],
        "correction": [1],
    }
    given = [(name, values) for name, values in choices.items() if name in parameters_of(path)]
    for dtype in ("f8", "u1"):
        x = small_numbers(dtype)
        for name, values in given:
            for value in values:
                if not (name == "where" and value is False and path.endswith(("var", "std"))):
                    assert_like_numpys(path, x, axis=1, **{name: value})
        if "initial" in parameters_of(path):
            assert_like_numpys(path, x, axis=(0, 2), initial=1, where=MASK, keepdims=True)
        if "mean" in parameters_of(path):
            assert_like_numpys(path, x, axis=1, mean=x.mean(1, keepdims=True) + 1, ddof=1)
            assert_like_numpys(path, x, axis=1, mean=np.float32(2))
            assert_like_numpys(path, x.astype("f4"), axis=1, mean=np.ones(1))
            assert_like_numpys(path, x, axis=1, ddof=1, correction=1)
    assert_like_numpys(path, x, unknown=1)


@each_function
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_nan_and_slices_of_nothing_else(path, dtype):
    x = small_numbers(dtype, (40, 21))
    x[::3, ::4] = np.nan
    for _ in range(2):
        for axis in (0, 1, None):
            assert_like_numpys(path, x, axis)
            if "where" in parameters_of(path):
                initial = {"initial": 2} if "initial" in parameters_of(path) else {}
                assert_like_numpys(path, x, axis, where=np.arange(21) % 8 != 4 if axis else np.True_, **initial)
        x[17], x[:, 20] = np.nan, np.nan


@each_function
def test_no_elements(path):
    for shape, axis, dtype in itertools.product([(0,), (0, 3), (3, 0)], (None, 0, -1), ("f4", "i1")):
        assert_like_numpys(path, np.zeros(shape, dtype), axis)
        if "initial" in parameters_of(path):
            assert_like_numpys(path, np.zeros(shape, dtype), axis, initial=3)


@pytest.mark.parametrize("path", ["var", "std", "nanvar", "nanstd"])
def test_no_degrees_of_freedom(path):
    for x, ddof in itertools.product((np.array([[1.0, 2], [3, 3]]), np.ones((2, 1))), (1, 2, 5)):
        assert_like_numpys(path, x, 1, ddof=ddof)


@each_function
def test_what_has_no_kernel_is_numpys(path):
    for x in ([[1, 2], [3, 4]], (1.5, 2), 3, range(4), ["a", "b"], [2**70, 1], np.array([1j, 2]), np.ones(2, "g")):
        assert_like_numpys(path, x)
    assert_like_numpys(path, np.array([1, 2], "m8[s]"))


class One:
    def __index__(self):
        return 1


UNUSUAL = {
    "dtype": [
        # No dates or durations: given such a dtype, NumPy's own scans write past the end of their result.
        *(object, "U5", "i4,f4", ">f8", ">i4", "g", "G", "nonsense"),
        *(np.dtypes.Float32DType, np.dtypes.ObjectDType),
    ],
    "axis": [One(), (One(),), np.array(1), np.array([1]), np.True_, range(2), 2**70, (None,)],
    "initial": [np.array(2), np.array([2]), (1,), "2", 1j, np.complex64(1), Fraction(1, 2), 2**70, 1e300, np.inf],
    "where": [np.True_, 1, 1.0, [1, 1, 0], [True, False, True], range(3), [], np.ones(3, object), "a"],
    "keepdims": [1, 2, None, np.True_, np.array(True), One(), 1.0],
    "ddof": [True, np.float16(1), np.uint8(1), np.array(1), Fraction(1, 2), None],
    "mean": [1, [[1], [2]], np.ones((2, 1), object), np.ones((3, 2, 3)), np.ones(5), Fraction(1, 2)],
}


def assert_gives_what_numpys_does(path, x, **keywords):
    """Twice, since the second call may take a short path. Each has its own copy of the keywords."""
    ours, numpys = both(path)
    expected, warned = outcome(numpys, x, **copy.deepcopy(keywords))
    for _ in range(2):
        found, found_warned = outcome(ours, x, **copy.deepcopy(keywords))
        assert (type(found), found_warned) == (type(expected), warned), (found, expected, keywords)
        if isinstance(expected, type):
            assert found is expected, keywords
            continue
        found, wanted = np.asarray(found), np.asarray(expected)
        assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape), keywords
        if found.dtype.kind in "fc":
            np.testing.assert_allclose(found, wanted, 8 * np.finfo(found.dtype).eps + 1e-6, err_msg=str(keywords))
        else:
            assert found.tolist() == wanted.tolist(), keywords


@each_function
@pytest.mark.parametrize("dtype", ["f4", "i8", "?"])
def test_arguments_of_unusual_types(path, dtype):
    x = (np.arange(6).reshape(2, 3) % 4).astype(dtype)
    for name in UNUSUAL.keys() & parameters_of(path):
        initial = {"initial": 1} if name == "where" and "initial" in parameters_of(path) else {}
        for value in UNUSUAL[name]:
            assert_gives_what_numpys_does(path, x, **{"axis": 1, name: value, **initial})


@each_function
def test_arrays_and_outs_that_hold_no_numbers(path):
    x = np.arange(6).reshape(2, 3) % 4
    for dtype in ("O", "U3", "S3", "m8[s]", "M8[D]"):
        assert_gives_what_numpys_does(path, x.astype(dtype), axis=1)
    if "out" in parameters_of(path):
        out = both(path)[1](x, axis=1)
        # NumPy's `any` and `all` crash on an `out` of objects.
        for each in ((out,), out.tolist(), np.ma.array(out), *[out.astype(object)] * (path not in ("any", "all"))):
            assert_gives_what_numpys_does(path, x, axis=1, out=each)


def test_integers_are_summed_as_objects_without_overflow():
    x = np.full(3, 2**62)
    for total in (fm.sum(x, dtype=object), fm.Array(x).sum(dtype=object), fm.cumsum(x, dtype=object)[-1]):
        assert (type(total), total) == (int, 3 * 2**62)
    assert fm.fuse(lambda x: np.cumsum(x + 1, dtype=object))(x).tolist() == [n * (2**62 + 1) for n in (1, 2, 3)]


def test_one_arrays_metadata_does_not_reach_the_results_of_another():
    run_python("""
        import numpy as np, fastmath as fm
        for function in fm.exp, fm.cumsum, lambda x: fm.max(x, 1), fm.fuse(lambda x: x * 2 + 1):
            function(np.ones((2, 3), np.dtype("f8", metadata={"unit": "m"})))
            assert function(np.ones((2, 3))).dtype.metadata is None, function
    """)


@each_function
def test_out(path):
    ours, numpys = both(path)
    if "out" not in parameters_of(path):
        return
    x = small_numbers("f4")
    expected = numpys(x, 1)
    for dtype in (expected.dtype, "f8", "f2", "i8"):
        outs = [np.zeros((*expected.shape, 2), dtype)[..., 0] for _ in range(2)]
        found, wanted = (
            outcome(function, x, 1, out=out)[0] for function, out in zip((ours, numpys), outs, strict=True)
        )
        assert found is (outs[0] if wanted is outs[1] else wanted)
        np.testing.assert_allclose(*outs, 2e-3)
    with pytest.raises(ValueError, match=r"shape|dimension|does not match"):
        ours(x, 1, out=np.zeros((2, *expected.shape), expected.dtype))
    if expected.dtype == x.dtype:
        before, inside = ours(x, 1), x if expected.shape == x.shape else x[:, 0]
        assert_same_bits(ours(x, 1, out=inside), before)


def test_a_wider_out_is_what_the_sum_is_rounded_to():
    assert fm.sum(np.array([1, 2**-40], "f4"), out=np.zeros(())) == 1 + 2**-40


@each_function
def test_a_result_has_numpys_layout(path):
    ours, numpys = both(path)
    for axes, axis in itertools.product(itertools.permutations(range(3)), range(3)):
        x = small_numbers("f8").transpose(axes)
        assert ours(x, axis).strides == numpys(x, axis).strides


@each_function
def test_it_stands_in_for_numpys_and_pickles_by_its_name(path):
    ours, numpys = both(path)
    assert ours is not numpys
    assert ours == numpys == ours
    assert {numpys: path}[ours] == path
    assert pickle.loads(pickle.dumps(ours)) is ours
    assert b"fastmath._" not in pickle.dumps(ours)
    assert "." in path or [*parameters_of(path)] == [*inspect.signature(numpys).parameters]


def test_a_warning_is_at_the_callers_line():
    for _ in range(2):
        with pytest.warns(RuntimeWarning, match="All-NaN") as seen:
            fm.nanmax(np.full(3, np.nan))
        assert seen[0].filename == __file__


@pytest.mark.parametrize("dtype", [*FLOATS, *HALVES], ids=name_of)
@pytest.mark.parametrize("length", [2, 9, 100, 3000])
def test_minus_zero_is_less_than_zero_wherever_it_is(engine, dtype, length):
    for place in (0, length // 2, length - 1):
        x = np.zeros(length, dtype)
        x[place] = -0.0
        for least, greatest in ((fm.min, fm.max), (fm.nanmin, fm.nanmax)):
            assert_same_bits((engine.run(least, x), engine.run(greatest, -x)), (dtype.type(-0.0), dtype.type(0)))
        assert engine.run(fm.argmin, x) == 0
    assert_same_bits((fm.min(abs(x), initial=-0.0), fm.min(-abs(x), initial=0.0)), (dtype.type(-0.0),) * 2)


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
@pytest.mark.parametrize("shape", [(1, 5000), (3, 1030), (70, 40)])
def test_the_first_extreme_is_found_wherever_it_and_its_rivals_lie(engine, dtype, shape):
    rng, huge = np.random.default_rng(0), np.finfo(dtype).max
    rivals = [[2], [2, 2], [2, 3, 3], [np.nan], [np.nan, np.inf, np.nan], [np.inf, -np.inf] * 200, [huge] * 400]
    for values, ground, _ in itertools.product(rivals, ("noise", "rising", "zeros"), range(4)):
        x = rng.random(shape) if ground != "zeros" else rng.choice([0.0, -0.0], shape)
        x = (np.sort(x) if ground == "rising" else x).astype(dtype)
        x.flat[rng.choice(x.size, len(values), replace=False)] = values
        for (name, y), axis in itertools.product([("argmax", x), ("argmin", -x), ("argmin", x)], (None, 0, 1)):
            assert_same_bits(engine.run(getattr(fm, name), y, axis), getattr(np, name)(y, axis))


@pytest.mark.parametrize("dtype", INTEGERS, ids=name_of)
def test_integers_at_their_limits_wrap_and_compare_as_numpys(dtype):
    info = np.iinfo(dtype)
    x = np.random.default_rng(0).choice(np.array([info.min, info.max, info.max - 1, 1], dtype), (30, 50))
    for name, axis in itertools.product(("sum", "cumsum", "min", "max", "ptp", "argmin", "argmax"), (0, 1)):
        assert_same_bits(getattr(fm, name)(x, axis), getattr(np, name)(x, axis))
    assert_same_bits(fm.sum(x, 1, dtype), np.sum(x, 1, dtype))


@pytest.mark.parametrize("name", ["any", "all", "argmin", "argmax", "count_nonzero", "sum", "max"])
@pytest.mark.parametrize("length", [256, 257])
def test_any_byte_but_zero_is_true(name, length):
    x = np.resize(np.array([2, 0, 255, 1], "u1"), length).view(bool)
    assert getattr(fm, name)(x) == getattr(np, name)(x.view("u1") != 0)


@pytest.mark.parametrize("name", AS_METHODS)
def test_an_arrays_methods_are_ours(name):
    class Subclass(fm.Array):
        pass

    x = np.array([[1e100, 1, -1e100], [1, 2, 4]])
    method, expected = getattr(fm.Array(x), name), getattr(fm, name)(x, 1)
    assert fm.explain(method, 1).backend != "numpy"
    assert type(method(1)) is type(getattr(fm, name)(fm.Array(x), 1)) is fm.Array
    assert_same_bits((method(axis=1), getattr(np, name)(fm.Array(x), 1)), (expected, expected))
    assert isinstance(method(), np.ndarray) == (name == "cumsum")
    assert_same_bits(getattr(fm, name)(x.view(Subclass), 1), getattr(np, name)(x, 1))


@pytest.mark.parametrize("path", ["min", "nanargmax", "any", "var", "ptp", "maximum.accumulate", "count_nonzero"])
def test_on_the_gpu(device, path):
    x, ours = small_numbers("f4", (3, 70, 40)), both(path)[0]
    for view, axis in itertools.product((x, x.T), (0, 1, 2)):
        assert_same_bits(device.run(ours, view, axis), ours(view, axis))


def test_on_the_gpu_a_place_among_nothing_but_nan_is_an_error(device):
    with pytest.raises(ValueError, match="All-NaN"):
        device.run(fm.nanargmax, np.array([[1, np.nan], [np.nan, np.nan]], "f4"), 1)


@pytest.mark.parametrize("name", ["sum", "argmax", "min", pytest.param("nanstd", marks=pytest.mark.many_kernels)])
@pytest.mark.parametrize("dtype", ["f4", "f8", "f2", "i1"])
@pytest.mark.parametrize("shape", [(15,), (16,), (1003,), (3, 64), (3, 66)])
def test_the_gpus_wide_loads_and_the_terms_that_they_leave(device, name, dtype, shape):
    x = np.random.default_rng(0).integers(-100, 100, shape).astype(dtype)
    assert_same_bits(device.run(getattr(fm, name), x, -1), getattr(fm, name)(x, -1))


@pytest.mark.parametrize("length", [256, 257])
def test_numpy_counts_a_few_elements(length):
    x = small_numbers("f8", length)
    assert fm.count_nonzero(x) == np.count_nonzero(x)
    assert (fm.explain(fm.count_nonzero, x).backend == "numpy") == (length <= 256)


@pytest.mark.parametrize("path", ["sum", "mean", "max", "var", "any"])
def test_a_repeated_call_sees_its_new_arguments(path):
    ours, numpys = both(path)
    initials = [{"initial": value} for value in (0.0, -0.0, 1, True, 7.0)] if path in ("sum", "max") else [{}]
    for length, initial in itertools.product((3, 4096, 4097, 2), initials):
        x = np.random.default_rng(length).integers(-4, 4, (4, length)) * 1.0
        chosen = np.vstack([np.ones((1, length), bool), x[1:] > 0])
        for keywords in ({}, {"where": chosen}, {"where": chosen[:, :1]}):
            expected = numpys(x, 0, **keywords, **initial)
            out = np.empty_like(expected)
            assert ours(x, 0, out=out, **keywords, **initial) is out
            for found in (out, ours(x, 0, **keywords, **initial), ours(x.tolist(), 0, **keywords, **initial)):
                np.testing.assert_allclose(found, expected, 1e-15)
        with pytest.raises(ValueError, match=r"output|shape"):
            ours(x, 0, out=np.empty(length + 1, expected.dtype), **initial)
        out.flags.writeable = False
        with pytest.raises(ValueError, match="read-only"):
            ours(x, 0, out=out, **initial)


@pytest.mark.parametrize(
    "name", ["sum", "cumsum", "nansum", "nanmean", "nanvar", "nanmax", "nancumsum", "count_nonzero"]
)
def test_the_result_of_a_broadcast_view_has_numpys_layout(name):
    x = np.arange(84.0).reshape(4, 3, 7)
    for view in (x, np.broadcast_to(x[:1], x.shape), x, np.broadcast_to(x[:, :1], x.shape)):
        assert fm.nan_to_num(view).strides == np.nan_to_num(view).strides
        for axis in range(3):
            assert getattr(fm, name)(view, axis).strides == getattr(np, name)(view, axis).strides


@pytest.mark.parametrize("keywords", [{}, {"axis": 0}, {"keepdims": True}])
@pytest.mark.parametrize("x", [[[1.0]], [[1.0], [2.0]], [[1.0], [2.0], [np.inf]]])
def test_a_variance_warns_in_numpys_words(x, keywords):
    found = []
    for library in (fm, np):
        with warnings.catch_warnings(record=True, action="always") as caught:
            library.var(np.array(x), ddof=2, **keywords)
        found.append([str(each.message) for each in caught])
    assert found[0] == found[1]


@pytest.mark.parametrize("name", ["sum", "max", "argmin", "any"])
@pytest.mark.parametrize("shape", [(2, 3, 4), (16, 32, 32), (5, 29, 113)])
def test_a_repeated_call_heeds_its_axis_and_layout(name, shape):
    """The last two shapes are the largest that has a short path, and one element more."""
    x, ours, theirs = small_numbers("i8", shape), getattr(fm, name), getattr(np, name)
    views = x, x.T, x[:, ::-1], x.swapaxes(0, 1), np.broadcast_to(x[:1], shape)
    for view, axis, _ in itertools.product(views, range(-3, 3), range(2)):
        for found in (ours(view, axis), ours(view, axis=axis)):
            assert_same_bits(found, theirs(view, axis))
            assert found.strides == theirs(view, axis).strides
        assert_same_bits(ours(view, keepdims=axis % 2), theirs(view, keepdims=axis % 2))
    for axis in (3, -4, 31, 32, -32, -33, 64, 65, -63):
        with pytest.raises(np.exceptions.AxisError):
            ours(x, axis)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("name", ["sum", "mean"])
@pytest.mark.parametrize("rows", [1, 2, 31, 32, 33, 1 << 14, (1 << 14) + 1])
def test_a_complex_array_that_is_packed_or_small_takes_one_pass(name, dtype, rows):
    parts = np.random.default_rng(rows).normal(size=(2, rows, 2)) * [1e8, 1]
    z, function = (parts[0] + 1j * parts[1]).astype(dtype), getattr(fm, name)
    expected = dtype(complex(function(z.real.copy()), function(z.imag.copy())))
    for x, pass_count in (z, 1), (z.T, 1), (z[:, ::-1], 3 if rows > 1 << 14 else 1):
        explanation = fm.explain(function, x)
        assert (len(explanation.passes), explanation.dtype) == (pass_count, dtype)
        assert_same_bits((function(x), function(x), function(a=x)), (expected,) * 3)
