"""The softmax family, against MPFR."""

import itertools

import gmpy2
import numpy as np
import pytest
from support import ENGINES, FLOATS, HALVES, assert_same_bits, exact, name_of

import fastmath as fm

NAMES = ["softmax", "log_softmax", "logsumexp"]
BOUND = 4
INF, NAN = np.inf, np.nan


def worst_errors(row):
    """In ULP. That of logsumexp is in the ULP of the larger of its two parts, which can cancel."""
    info = exact.info_of(row.dtype)
    with gmpy2.context(precision=200):
        x = [gmpy2.mpfr(float(each)) for each in row]
        top = max(x)
        rest = gmpy2.log1p(gmpy2.fsum([gmpy2.exp(each - top) for each in sorted(x)[:-1]]))

        def error(found, right, size=None):
            exponent = gmpy2.get_exp(size or right) - 1 if size or right else info.minexp
            return float(abs(float(found) - right) / gmpy2.exp2(max(exponent, info.minexp) - info.nmant))

        logs = [each - top - rest for each in x]
        return (
            max(map(error, fm.softmax(row), map(gmpy2.exp, logs))),
            max(map(error, fm.log_softmax(row), logs)),
            error(fm.logsumexp(row), top + rest, max(abs(top), rest, abs(top + rest))),
        )


@pytest.mark.parametrize("dtype", [*FLOATS, *HALVES], ids=name_of)
def test_the_error_is_within_the_bound(dtype):
    random = np.random.default_rng(0)
    for length, scale, offset, _ in itertools.product((1, 2, 3, 20, 300), (0.01, 1, 10, 100), (0, -1, 1000), range(4)):
        assert max(worst_errors((offset + scale * random.normal(size=length)).astype(dtype))) <= BOUND


def test_the_greatest_term_does_not_swallow_the_rest():
    assert fm.log_softmax([45.0, 0])[0] == pytest.approx(-2.8625185805493937e-20, rel=1e-15, abs=0)
    assert fm.logsumexp([0.0, -200]) == pytest.approx(1.3838965267367376e-87, rel=1e-15, abs=0)


def test_masked_terms_give_no_warning():
    assert_same_bits(fm.logsumexp([[-INF, -INF], [-INF, 2], [INF, 0], [NAN, 0]], 1), [-INF, 2, INF, NAN])
    assert_same_bits(fm.softmax([-INF, 3, 3]), [0, 0.5, 0.5])
    assert fm.log_softmax([-INF, 3]).tolist() == [-INF, 0]
    assert fm.logsumexp([]) == -INF


def test_a_softmax_of_masked_terms_alone_is_invalid():
    for function in (fm.softmax, fm.log_softmax):
        with pytest.warns(RuntimeWarning, match="invalid value"):
            assert np.isnan(function([-INF, -INF])).all()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i4", "u8"])
def test_the_arguments_and_dtypes_are_scipys(name, dtype):
    scipys = getattr(pytest.importorskip("scipy.special"), name)
    x = np.random.default_rng(0).uniform(0, 5, (3, 4, 5)).astype(dtype)
    more = [{"keepdims": True}, {"b": x[0] + 1}, {"b": 2.0}, {"b": 2 - x[0].astype("f8"), "return_sign": True}]
    for axis, keywords in itertools.product((None, 0, -1, (0, 2)), [{}, *more * (name == "logsumexp")]):
        found = np.asarray(getattr(fm, name)(x, axis, **keywords))
        expected = np.asarray(scipys(x.astype("f8") if dtype == "u8" else x, axis, **keywords))
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(found, expected, *[{"f2": 1e-2, "f4": 1e-5}.get(dtype, 1e-12)] * 2)


def test_no_weight_is_too_large_or_small():
    assert fm.logsumexp(np.float32([0, 0]), b=np.float32([3e38, 3e38])) == pytest.approx(np.log(6e38), rel=2e-7)
    assert fm.logsumexp([0.0, -750], b=[1e-300, 1e300]) == pytest.approx(np.log(1e300) - 750, rel=1e-14)
    assert fm.logsumexp([0.0], b=[5e-324]) == pytest.approx(np.log(5e-324), rel=1e-15)


def test_a_weight_of_zero_has_its_gradient():
    _, pullback = fm.vjp(lambda a, b: fm.logsumexp(a, b=b), np.array([1.0, 2, INF]), np.array([1.0, 0, 0]))
    np.testing.assert_allclose(pullback(1.0), [[1, 0, 0], [1, np.e, 0]], 1e-15)


def test_a_subclass_is_taken_for_its_numbers():
    assert_same_bits(fm.softmax(np.zeros(2).view(np.recarray)), [0.5, 0.5])


def test_a_weight_of_zero_hides_any_term():
    assert fm.logsumexp([INF, 1, NAN], b=[0, 1, 0]) == 1
    assert fm.logsumexp([1.0, 1], b=[1, -1], return_sign=True) == (-INF, 0)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_the_bits_are_the_same_everywhere(place, name, dtype):
    function, x = getattr(fm, name), np.random.default_rng(0).normal(0, 9, (40, 130)).astype(dtype)
    expected = function(x, 1)
    assert_same_bits(place.run(function, x, 1), expected)
    assert_same_bits(function(x.T.copy(), 0).T, expected)
    assert_same_bits(fm.fuse(lambda x: function(x, 1))(x), expected)
    for engine in (each for each in ENGINES if each.backend == "simd"):
        with fm.options(backend="simd", isa=engine.isa):
            assert_same_bits(engine.run(function, x, 1), expected)


@pytest.mark.parametrize("name", NAMES)
def test_bad_input_names_its_cause(name):
    function = getattr(fm, name)
    with pytest.raises(TypeError, match=r"real numbers.*complex128"):
        function([1j])
    with pytest.raises(TypeError, match="not a plain array"):
        function(np.ma.array([1.0]))
    with pytest.raises(TypeError, match="unexpected keyword"):
        function([1.0], out=None)
    with pytest.raises(np.exceptions.AxisError):
        function([1.0], 1)
