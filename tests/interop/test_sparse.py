import numpy as np
import pytest
from support import assert_same_bits
from support.interop import X, Y, on_our_kernels

import fastmath as fm

sparse = pytest.importorskip("scipy.sparse")
A, B = (np.where(x > 3, x, 0).reshape(20, 30) for x in (X, Y))


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
def test_a_function_that_keeps_zero_keeps_the_format(layout, kind):
    x = getattr(sparse, f"{layout}_{kind}")(A)
    for function, arguments in [
        (fm.log1p, ()),
        (fm.gelu, ()),
        (fm.multiply, (3,)),
        (fm.round, (1,)),
        (fm.clip, (0, 3.5)),
        (fm.greater, (3.5,)),
        (fm.fuse(lambda x, s: s * fm.tanh(x)), (2.0,)),
    ]:
        result = on_our_kernels(function, x, *arguments)
        assert type(result) is type(x)
        assert_same_bits(result.toarray(), function(A, *arguments))


def test_any_other_gives_a_dense_result():
    x = sparse.csr_matrix(A)
    with pytest.warns(RuntimeWarning, match="divide by zero"):
        result = fm.log(x)
    assert type(result) is np.ndarray
    assert np.isneginf(result[A == 0]).all()
    for function, arguments in [(fm.exp, ()), (fm.add, (1,)), (fm.power, (0,)), (fm.clip, (1, 2)), (fm.add, (B,))]:
        assert_same_bits(function(x, *arguments), function(A, *arguments))


def test_zero_times_infinity_is_not_zero():
    with np.errstate(invalid="ignore"):
        assert_same_bits(fm.multiply(sparse.csr_array([[0.0, 1]]), np.inf), [[np.nan, np.inf]])


def test_two_operands():
    a, b = sparse.csr_array(A), sparse.coo_array(B)
    for function, y, dense in [(fm.hypot, b, B), (fm.subtract, b, B), (fm.add, a, A), (fm.multiply, B[0], B[0])]:
        result = on_our_kernels(function, a, y)
        assert type(result) is sparse.csr_array
        assert_same_bits(result.toarray(), function(A, dense))
    assert_same_bits(fm.equal(a, b), A == B)
    assert_same_bits(fm.add(a, a[[0]]), A + A[0])


def test_duplicates_are_summed_first_and_the_input_is_untouched():
    coo = sparse.coo_array(([1.0, 3], ([0, 0], [1, 1])), shape=(1, 2))
    csr = sparse.csr_array(([1.0, 3], [1, 1], [0, 2]), shape=(1, 2))
    for x in (coo, csr):
        assert fm.sqrt(x).toarray().tolist() == [[0, 2]]
        assert x.data.tolist() == [1, 3]


def test_a_huge_array_is_never_made_dense():
    x = sparse.coo_array(([4.0], ([5], [10**9 - 1])), shape=(10**9, 10**9))
    result = fm.hypot(fm.sqrt(x), x * 0)
    assert (result.data.tolist(), result.row.tolist(), result.col.tolist()) == ([2], [5], [10**9 - 1])


def test_small_integers_give_float32_because_scipy_has_no_float16():
    assert_same_bits(fm.sqrt(sparse.csr_array(np.int8([[0, 2]]))).toarray(), np.sqrt(np.float32([[0, 2]])))


def test_out_and_fused_reductions():
    x, out = sparse.csr_array([[0.0, 4]]), np.ones((1, 2))
    assert fm.sqrt(x, out=out, req="add").tolist() == [[1, 3]]
    assert fm.fuse(lambda x: fm.sqrt(x).mean())(x) == 1
    with pytest.raises(TypeError, match="out cannot be a sparse"):
        fm.sqrt(x, out=x)
