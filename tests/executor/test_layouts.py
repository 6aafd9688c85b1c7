"""Properties over shapes, strides and overlap."""

import itertools

import numpy as np
import pytest
from support import assert_same_bits

import fastmath as fm

pytest.importorskip("hypothesis")

from hypothesis import given, settings
from hypothesis import strategies as st

LENGTHS = st.sampled_from([0, 1, 1, 2, 3, 5, 17, 40, 70])
DTYPES = st.sampled_from(["f4", "f8", "i4", "i2", ">f8", "f2"])


@st.composite
def views(draw, shape, may_broadcast):
    """A function that finds an array of this shape, or of one that broadcasts to it, in a block of bytes."""
    if may_broadcast:
        shape = [draw(st.sampled_from([n, n, 1])) for n in shape[draw(st.integers(0, len(shape))) :]]
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, -1, 2])) for _ in shape]
    padded = [n * abs(step) + draw(st.integers(0, 1)) for n, step in zip(shape, steps, strict=True)]
    start = draw(st.sampled_from([0, 0, 1, 7]))

    def find(flat):
        whole = flat[start : start + np.prod(padded, dtype=int)].reshape([padded[axis] for axis in order])
        cut = whole.transpose(np.argsort(order))[(*(slice(None, None, step) for step in steps), ...)]
        return cut[(*(slice(n) for n in shape), ...)]

    return find


@settings(max_examples=400)
@given(st.data(), st.lists(LENGTHS, max_size=3), st.booleans(), st.booleans(), st.sampled_from([1, 3]))
def test_any_views_of_any_memory_give_numpys_result(data, shape, shares_memory, masked, threads):
    size = 8 + np.prod([2 * n + 1 for n in shape], dtype=int)
    dtypes = [data.draw(DTYPES)] * 3 if shares_memory else [data.draw(DTYPES) for _ in range(3)]
    finders = [data.draw(views(shape, may_broadcast)) for may_broadcast in (True, True, False)]
    where = data.draw(views(shape, True))(np.arange(size) % 3 > 0) if masked else True
    outcomes = []
    for subtract in (fm.subtract, np.subtract):
        blocks = [(np.arange(size) * (i + 3) % 101).astype(dtype) for i, dtype in enumerate(dtypes)]
        blocks = blocks[:1] * 3 if shares_memory else blocks
        x, y, out = (find(block) for find, block in zip(finders, blocks, strict=True))
        with fm.options(threads=threads):
            new = np.asarray(subtract(x, y))
            assert subtract(x, y, out, where=where, casting="unsafe") is out
        outcomes.append(
            (new, blocks[-1], [s for s, n in zip(new.strides, new.shape, strict=True) if n > 1 and new.size])
        )
    (new, memory, strides), (expected, expected_memory, expected_strides) = outcomes
    assert_same_bits(new, expected)
    assert_same_bits(memory, expected_memory)
    assert strides == expected_strides


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_column_is_repeated_along_rows_of_any_length(dtype):
    for rows in (1, 2, 5, 1031):
        for width in (*range(2, 36), 64, 65, 511):
            table = np.arange(rows * width, dtype=dtype).reshape(rows, width)
            column = np.arange(2 * rows, dtype=dtype)[::-2, None]
            assert np.array_equal(fm.subtract(table, column), table - column)


@pytest.mark.parametrize("shape", [(3, 4), (2, 3, 4), (1, 5), (256, 256), (257, 256)])
@pytest.mark.parametrize("orders", ["".join(x) for x in itertools.product("CF", repeat=3)])
def test_a_repeated_call_heeds_the_order_of_each_array(shape, orders):
    """The last two shapes are the largest that has the short path, and one that is larger."""
    x, y, out = (np.arange(np.prod(shape)).reshape(shape).copy(order) + i for i, order in enumerate(orders))
    for _ in range(2):
        for found, expected in zip((fm.subtract(x, 2 * y), *fm.divmod(x, y)), (x - y * 2, *divmod(x, y)), strict=True):
            assert (found == expected).all()
            assert found.flags.f_contiguous == np.add(x, y).flags.f_contiguous
        assert (fm.add(x, y, out=out) == x + y).all()
        assert (fm.add(3, 4, out=out) == 7).all()
