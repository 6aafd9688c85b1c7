"""The wrapper on the host: NumPy's arguments, attributes and methods, and what goes to NumPy."""

import copy
import inspect
import pickle
import warnings
from fractions import Fraction

import numpy as np
import pytest
from support import assert_same_bits, errors_raised

import fastmath as fm
from fastmath._functions.ufunc import UFUNCS


@pytest.mark.parametrize("dtype", list("?bBhHiIlLqQefdgFDG"))
def test_the_result_has_numpys_dtype(dtype):
    x = np.ones(3, dtype)
    assert_same_bits(fm.log(x), np.log(x))
    assert type(fm.log(x[0])) is type(np.log(x[0]))


@pytest.mark.parametrize(
    "x", [1, 1.0, True, 1 + 0j, 2**63, [1, 1], (1.0,), range(1, 2), [[1], [True]], [], np.array(1.0)]
)
def test_scalars_and_sequences(x):
    result, expected = fm.log2(x), np.log2(x)
    assert type(result) is type(expected)
    assert_same_bits(result, expected)


@pytest.mark.parametrize("dtype", ["i4", "f2", "f4", "f8", "c16"])
def test_any_alignment_and_byte_order(dtype):
    x = np.arange(5000).astype(dtype)
    expected = np.sqrt(x)
    for source_order, target_order, offset in ("<>0", "><1", ">>1", "<<1"):
        source, target = (
            np.zeros(model.nbytes + 1, "u1")[int(offset) :][: model.nbytes].view(model.dtype.newbyteorder(order))
            for model, order in ((x, source_order), (expected, target_order))
        )
        source[:] = x
        assert fm.explain(fm.sqrt, source, out=target).backend != "numpy"
        assert_same_bits(fm.sqrt(source), expected)
        assert_same_bits(fm.sqrt(source, out=target).astype(expected.dtype), expected)


def test_sixty_four_dimensions():
    x = np.arange(8.0).reshape((2, 2, 2) + (1,) * 61)
    assert np.array_equal(fm.add(x, x.T), x + x.T)


def test_errstate_has_numpys_effects_and_words():
    x = np.array([0.0, -1])
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        fm.log(x)
    assert [str(w.message) for w in seen] == ["divide by zero encountered in log", "invalid value encountered in log"]
    assert {(w.category, w.filename) for w in seen} == {(RuntimeWarning, __file__)}
    with np.errstate(all="ignore"):
        fm.log(x)
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError, match="divide by zero"):
        fm.log(x)


def test_an_earlier_error_is_not_reported_again():
    with np.errstate(all="ignore"):
        fm.divide(np.ones(100), 0)
    assert not errors_raised(lambda: fm.add(np.ones(100), 1))[1]


def test_a_read_only_out_is_refused():
    for size in (3, 10_000):
        out = np.zeros(size)
        out.flags.writeable = False
        with pytest.raises(ValueError, match="read-only"):
            fm.log(np.ones(size), out=out)


@pytest.mark.parametrize("function", [fm.log, fm.relu])
@pytest.mark.parametrize("x", ["1", np.array(["1"]), None, [1, None], np.array([1], "M8[s]")], ids=repr)
def test_what_is_not_a_number_is_a_type_error(function, x):
    with pytest.raises(TypeError):
        function(x)


@pytest.mark.parametrize("function", [fm.log, fm.relu])
def test_out_must_be_an_array(function):
    for req in ("write", "add"):
        with pytest.raises(TypeError, match=r"(?i)array"):
            function(np.ones(2), out=[0.0, 0.0], req=req)


def test_what_has_no_kernel_goes_to_numpy():
    for x, y in (
        (np.array([Fraction(1, 3)]), 1),
        (np.array(["a"]), "b"),
        (np.array(["2000-01-01"], "M8[D]"), np.timedelta64(1, "D")),
    ):
        assert fm.explain(fm.add, x, y).backend == "numpy"
        assert fm.add(x, y).tolist() == np.add(x, y).tolist()


def test_subclasses_keep_their_meaning():
    masked = np.ma.array([1.0, -3, 4], mask=[0, 0, 1])
    with np.errstate(invalid="ignore"):
        assert fm.log(masked).mask.tolist() == [False, True, True]
    assert fm.relu(masked).tolist() == [1, 0, None]
    assert fm.round(masked / 3, 1).tolist() == [0.3, -1, None]
    assert type(fm.relu(masked, subok=False)) is np.ndarray
    out = np.ma.array([1.0, 1, 1])
    assert fm.absolute(masked, out=out, req="add").tolist() == [2, 4, None]


def test_an_override_is_asked():
    class Duck:
        def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
            return ufunc.__name__, method, len(inputs)

    assert fm.add(np.ones(2), Duck()) == ("add", "__call__", 2)
    assert fm.relu(Duck()) == ("relu", "__call__", 1)


def test_attributes_are_numpys():
    for name in ("__name__", "nin", "nout", "nargs", "signature", "identity", "types", "ntypes"):
        for function in (fm.log, fm.add, fm.maximum):
            assert getattr(function, name) == getattr(getattr(np, function.__name__), name)
            assert name in dir(function)
    assert not hasattr(fm.log, "no_such_thing")


def test_methods_are_numpys():
    x = np.arange(1.0, 7).reshape(2, 3)
    assert_same_bits(fm.add.reduce(x, axis=1), x.sum(1))
    assert_same_bits(fm.multiply.accumulate(x), x.cumprod(0))
    assert_same_bits(fm.add.reduceat(x[0], [0, 2]), [3.0, 3])
    assert_same_bits(fm.subtract.outer(x, [1, 2]), np.subtract.outer(x, [1, 2]))
    fm.add.at(x, (0, [1, 1]), 1)
    assert x[0, 1] == 4
    with pytest.raises(ValueError, match="binary"):
        fm.log.outer(x, x)


def test_every_public_function_pickles_and_has_a_signature_and_a_docstring():
    for name in fm._OURS:
        function = getattr(fm, name)
        assert pickle.loads(pickle.dumps(function)) is copy.deepcopy(function) is function
        assert inspect.signature(function) is not None
        assert function.__doc__
    assert all(pickle.loads(pickle.dumps(function)) is function for function in UFUNCS.values())
    assert str(inspect.signature(fm.log)) == (
        "(x, /, out=None, *, where=True, casting='same_kind', order='K', dtype=None, subok=True, req='write')"
    )
