import itertools

import numpy as np
import pytest
from support import FLOATS, HALVES, INTEGERS, assert_same_bits, edge_values, errors_raised, name_of

import fastmath as fm

reals = pytest.mark.parametrize("dtype", INTEGERS + FLOATS, ids=name_of)


@reals
def test_where_and_clip_are_numpys(engine, dtype):
    x, y, z = (each.ravel() for each in np.meshgrid(*[edge_values(dtype)] * 3))
    with np.errstate(all="raise"):
        assert_same_bits(engine.run(fm.clip, x, y, z) + 0, np.clip(x, y, z) + 0)
        assert_same_bits(fm.where(z > 0, x, y), np.where(z > 0, x, y))
    assert fm.explain(fm.where, z > 0, x, y).backend == engine.backend


@pytest.mark.parametrize("dtype", HALVES + FLOATS, ids=name_of)
@pytest.mark.parametrize(("function", "choose"), [(fm.fmin, min), (fm.fmax, max)], ids=name_of)
def test_fmin_and_fmax_pass_over_nan_in_silence(engine, function, choose, dtype):
    values = np.concatenate([edge_values(dtype), -edge_values(dtype)[-1:]])
    numbers = values.astype(float).tolist()
    expected = np.array([[b if a != a else a if b != b else choose(a, b) for b in numbers] for a in numbers], dtype)
    with np.errstate(all="raise"):
        result = engine.run(function, values[:, None], values)
    two_zeros = (values[:, None] == 0) & (values == 0)
    assert np.all(result[two_zeros] == 0)
    assert_same_bits(result[~two_zeros], expected[~two_zeros])


@pytest.mark.parametrize("dtype", HALVES + FLOATS, ids=name_of)
@pytest.mark.parametrize("function", [fm.fmin, fm.fmax], ids=name_of)
def test_of_two_zeros_fmin_and_fmax_give_the_second_wherever_they_lie(engine, function, dtype):
    # NumPy's choice changes along the array.
    for size, signs in itertools.product([1, 3, 17, 300], itertools.product([0.0, -0.0], repeat=2)):
        x, y = (np.full(size, zero, dtype) for zero in signs)
        for operands in ((x, y), (x[0], y), (x, y[0])):
            assert_same_bits(engine.run(function, *operands), y)


def test_where_and_clip_promote_as_numpys():
    arrays = [np.array([0, 1, 5], dtype) for dtype in "?bBlefdgD"]
    for x, y in itertools.product(arrays, [*arrays, 2, 2.5, True, np.float32(2), [1, 2, 3]]):
        assert_same_bits(fm.where([1, 0, 2], x, y), np.where([1, 0, 2], x, y))
        assert_same_bits(fm.where(x, y, 1), np.where(x, y, 1))
        assert_same_bits(fm.clip(x, 1, y), np.clip(x, 1, y))
        assert_same_bits(fm.clip(x, y, y), np.clip(x, y, y))


@pytest.mark.parametrize("shape", [(), (1,)])
def test_where_and_clip_give_numpys_type_on_repeated_calls_too(shape):
    forms = [np.full(shape, 1.5), np.array(2.5), np.float64(2), np.float32(2), 2.0]
    for operands, name, _ in itertools.product(itertools.product(forms, repeat=3), ("where", "clip"), range(3)):
        assert type(getattr(fm, name)(*operands)) is type(getattr(np, name)(*operands))


def test_the_other_forms_of_where():
    x = np.array([[0, 1], [2, 0]])
    assert_same_bits(fm.where(x), np.where(x))
    assert type(fm.where(True, 1, 2.0)) is np.ndarray
    assert fm.where(x, "a", "b").tolist() == [["b", "a"], ["a", "b"]]
    assert fm.where(x, x, None).tolist() == [[None, 1], [2, None]]
    assert fm.where(x, x, 1, out=np.ones((2, 2)), req="add").tolist() == [[2, 2], [3, 2]]
    with pytest.raises(ValueError, match="both or neither"):
        fm.where(x, 1)


def test_the_other_forms_of_clip():
    x = np.uint8([0, 5, 255])
    assert fm.clip(x, min=3).tolist() == fm.clip(x, 3, None).tolist() == fm.clip(x, 3, 999).tolist() == [3, 5, 255]
    assert fm.clip(x, max=7).tolist() == fm.clip(x, -1, 7).tolist() == [0, 5, 7]
    assert fm.clip(x).tolist() == x.tolist()
    assert fm.clip(9, 1, 2) == 2
    assert fm.clip(np.ma.array(x, mask=[0, 1, 0]), 1, 2).tolist() == [1, None, 2]
    assert fm.clip(x, 1, 2, x, where=x > 0) is x
    assert x.tolist() == [0, 2, 2]
    with pytest.raises(TypeError, match="a_max"):
        fm.clip(x, 1)
    with pytest.raises(ValueError, match="either"):
        fm.clip(x, 1, 2, min=0)
    with pytest.raises(TypeError, match="Cannot cast"):
        fm.clip(x, 0.5, 2, x)


@pytest.mark.parametrize("dtype", HALVES + FLOATS, ids=name_of)
@pytest.mark.many_kernels
def test_the_piecewise_activations(place, dtype):
    x = edge_values(dtype)
    wide = x.astype(np.promote_types(dtype, np.float32))
    with np.errstate(all="ignore"):
        expected = {
            fm.relu: np.where(wide < 0, 0, wide),
            fm.relu6: np.where(wide < 0, 0, np.where(wide > 6, 6, wide)),
            fm.leaky_relu: np.where(wide > 0, wide, 0.01 * wide),
        }
        expected = {function: values.astype(dtype) for function, values in expected.items()}
    for function, values in expected.items():
        result, errors = errors_raised(lambda function=function: place.run(function, x))
        assert_same_bits(result, values)
        assert errors <= {"underflow"}


def test_parameters_are_positional_or_named():
    x = np.array([-2, 3])
    assert fm.leaky_relu(x, 0.5).tolist() == fm.leaky_relu(x, negative_slope=0.5).tolist() == [-1, 3]
    assert_same_bits(fm.relu(x), [0, 3])
    with pytest.raises(TypeError, match="multiple values"):
        fm.leaky_relu(x, 0.5, negative_slope=0.5)
