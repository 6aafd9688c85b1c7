"""The special functions, in the places where they are usually wrong. test_accuracy.py has their bounds."""

import itertools
import pickle
import sys

import numpy as np
import pytest
from support import FLOATS, assert_same_bits, errors_raised, name_of, run_python
from support.oracles import assert_within_bound

import fastmath as fm
from fastmath import special
from fastmath._functions.special import ROWS
from fastmath._table import OPERATIONS
from tools.accuracy.references import exact_value
from tools.accuracy.samples import special_inputs


@pytest.fixture
def scipys():
    return pytest.importorskip("scipy.special")


@pytest.mark.parametrize(
    ("name", "arguments", "wanted", "digits"),
    [
        ("erfc", [27.0], 5.237e-319, 4),
        ("ndtr", [-38.0], 2.885e-316, 4),
        ("log_ndtr", [30.0], -4.906713927148187e-198, 16),
        ("gammaln", [1 - 1e-9], 5.7721565e-10, 8),
        ("logit", [0.5 + 3e-10], 1.2000001e-9, 8),
    ],
)
def test_tails_and_zeros_keep_their_digits(engine, name, arguments, wanted, digits):
    assert engine.run(getattr(special, name), *arguments) == pytest.approx(wanted, rel=10.0 ** (1 - digits), abs=0)


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_familiar_points_are_exact(dtype):
    points = {
        "erfc": (0, 1),
        "erfcx": (0, 1),
        "ndtr": (0, 0.5),
        "ndtri": (0.5, 0),
        "logit": (0.5, 0),
        "expit": (0, 0.5),
    }
    for name, (x, y) in [*points.items(), ("gammaln", (1, 0)), ("gammaln", (2, 0)), ("erfinv", (-0.0, -0.0))]:
        assert_same_bits(getattr(special, name)(dtype.type(x)), dtype.type(y))
    assert_same_bits(
        special.xlogy(dtype.type(0), np.array([np.nan, 0, np.inf], dtype)), np.array([np.nan, 0, 0], dtype)
    )


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
@pytest.mark.parametrize(
    ("name", "edges"),
    [
        ("erfc", np.r_[2:4:0.5, 4:8, 8:16:2, 16:33:4] - 2),
        ("erfcx", np.r_[2:4:0.5, 4:8, 8:16:2, 16:33:4, 31.5, 28.5] - 2),
        ("ndtr", np.r_[3:4:0.5, 4:8, 8:16:2, 16:32:4, 32, 40, 40.5] - 3),
        ("log_ndtr", np.r_[3:4:0.5, 4:8, 8:16:2, 16:32:4, 32, 40, 40.5] - 3),
        ("erfinv", np.sqrt(-np.expm1(4 - np.r_[4:8, 8:16:2, 16:32:4, 32.0]))),
        ("ndtri", np.exp(4 - np.r_[8:16:2, 16:32:4, 32:64:8, 64:128:16, 128:256:32, 256:512:64, 512, 640.0]) / 4),
        ("gammaln", np.r_[0.5:1:0.125, 1:2:0.25, 2:4:0.5, 4:8] - 0.5),
        ("digamma", np.r_[0.5:1:0.125, 1:2:0.25, 2:4:0.5, 4:8] - 0.5),
    ],
)
def test_both_sides_of_each_piece(engine, name, edges, dtype):
    edges = np.concatenate([edges, -edges]).astype(dtype)[:, None]
    assert_within_bound(engine, OPERATIONS[name], (edges + np.spacing(edges) * np.arange(-3, 4, dtype=dtype)).ravel())


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_the_relative_entropy_of_neighbouring_numbers(engine, dtype):
    random, info = np.random.default_rng(0), np.finfo(dtype)
    y = np.exp2(random.uniform(info.minexp, info.maxexp - 1, 2000)).astype(dtype)
    assert_within_bound(
        engine, OPERATIONS["rel_entr"], y + np.spacing(y) * random.integers(-9, 9, 2000).astype(dtype), y
    )


@pytest.mark.parametrize("row", ROWS, ids=name_of)
def test_the_references_agree_with_mpmath(row):
    mp = pytest.importorskip("mpmath")
    formulas = {
        "erfcx": lambda x: mp.erfc(x) * mp.exp(x * x),
        "ndtr": mp.ncdf,
        "log_ndtr": lambda x: mp.log(mp.ncdf(x)),
        "ndtri": lambda p: mp.sqrt(2) * mp.erfinv(2 * p - 1),
        "gammaln": mp.loggamma,
        "logit": lambda p: mp.log(p / (1 - p)),
        "expit": mp.sigmoid,
        "log_expit": lambda x: mp.log(mp.sigmoid(x)),
        "xlogy": lambda x, y: x * mp.log(y),
        "xlog1py": lambda x, y: x * mp.log(1 + y),
        "entr": lambda x: -x * mp.log(x),
        "rel_entr": lambda x, y: x * mp.log(x / y),
    }
    random = np.random.default_rng(0)
    with mp.workprec(200):
        for point in zip(*(random.uniform(*row.typical[i], 20) for i in range(row.input_count)), strict=True):
            wanted = (formulas.get(row.name) or getattr(mp, row.public_name))(*map(mp.mpf, point))
            assert abs(mp.mpf(str(exact_value(row, point))) / wanted - 1) < 1e-45


@pytest.mark.parametrize("row", ROWS, ids=name_of)
def test_zeros_infinities_and_nan_are_scipys(scipys, row):
    inputs = special_inputs(row, np.float64)
    chosen = np.isin(np.abs(inputs), [0, 1, 2, np.inf]).all(axis=0) | np.isnan(inputs).any(axis=0)
    inputs = [x[chosen] for x in inputs]
    ours, errors = errors_raised(lambda: getattr(special, row.public_name)(*inputs))
    np.testing.assert_allclose(ours, getattr(scipys, row.public_name)(*inputs), rtol=1e-14)
    assert not errors


@pytest.mark.parametrize("row", ROWS, ids=name_of)
def test_the_dtypes_are_scipys(scipys, row):
    operands = [
        *(np.ones(2, code) for code in "?bBhiqQefd"),
        np.float32(1),
        np.int8(1),
        np.ones(2, ">f4"),
        True,
        1,
        1.0,
    ]
    for arguments in itertools.product(operands, repeat=row.input_count):
        ours, theirs = (getattr(module, row.public_name)(*arguments) for module in (special, scipys))
        assert (type(ours), ours.dtype) == (type(theirs), theirs.dtype), arguments
        assert fm.explain(getattr(special, row.public_name), *arguments).backend != "numpy"


def test_what_we_lack_is_scipys(scipys):
    assert special.gamma is scipys.gamma
    assert {*scipys.__all__} == {*special.__all__} <= {*dir(special)}
    z = np.array([1 + 2j, -0.5j])
    for name, *arguments in (("erf", z), ("psi", z), ("xlogy", 2, z), ("logit", np.longdouble(0.3)), ("logsumexp", z)):
        assert_same_bits(getattr(special, name)(*arguments), getattr(scipys, name)(*arguments))
    assert special.xlogy.reduce([2.0, 3.0]) == scipys.xlogy(2.0, 3.0)
    with pytest.raises(AttributeError, match="no_such_function"):
        special.no_such_function  # noqa: B018


def test_without_scipy_ours_work_and_the_rest_say_what_they_need():
    code = """
        import sys
        sys.modules["scipy"] = None
        from fastmath.special import *
        from fastmath import special
        print(ndtr(0), softmax([0, 0]), hasattr(ndtr, "types"), hasattr(special, "gamma"))
        for line in ("special.gamma", "from fastmath.special import gamma", "erf(1j)", "softmax([1j])"):
            try:
                exec(line)
            except AttributeError if line == "special.gamma" else ModuleNotFoundError as error:
                print(error)
    """
    first, *messages = run_python(code).stdout.splitlines()
    assert first == "0.5 [0.5 0.5] False False"
    for message, cause in zip(messages, ("gamma", "gamma", "complex", "complex"), strict=True):
        assert "needs SciPy" in message
        assert cause in message


def test_importing_fastmath_leaves_the_pickles_of_scipys_functions_alone():
    pytest.importorskip("scipy")
    code = "import pickle, fastmath, scipy.special; print(pickle.dumps(scipy.special.gamma), fastmath.special.ndtr(0))"
    printed = run_python(code).stdout
    assert "fastmath" not in printed
    assert printed.endswith(" 0.5\n")


def test_an_error_names_the_function_that_was_called():
    with pytest.raises(TypeError, match="ufunc 'ndtr'"):
        special.ndtr(np.ones(3), out=np.zeros(3, int))


def test_each_pickles_by_its_public_name():
    for name in ("erf", "psi", "xlogy", "softmax"):
        function = getattr(special, name)
        assert b"fastmath.special" in (pickled := pickle.dumps(function))
        assert pickle.loads(pickled) is function
    assert sys.modules["fastmath.special"] is fm.special


@pytest.mark.parametrize("row", ROWS, ids=name_of)
def test_in_a_fused_body_scipys_function_is_ours(scipys, row):
    ours, theirs = (getattr(module, row.public_name) for module in (special, scipys))
    others = [0.75] * (row.input_count - 1)
    for dtype in (np.float32, np.float64, np.int16):
        x = np.linspace(0, 3, 40).astype(dtype)
        for function in (ours, theirs):
            fused = fm.fuse((lambda x, f=function: -f(x, 0.75)) if others else (lambda x, f=function: -f(x)))
            assert fm.explain(fused, x).program
            assert_same_bits(fused(x), -ours(x, *others))
