"""Shifts, bit counts and logic."""

import itertools

import numpy as np
import pytest
from support import FLOATS, HALVES, INTEGERS, assert_same_bits, edge_values, name_of, random_bits

import fastmath as fm

integers = pytest.mark.parametrize("dtype", INTEGERS, ids=name_of)
LOGIC = [fm.logical_and, fm.logical_or, fm.logical_xor]


def integers_of(dtype):
    """Every byte, or else enough for several blocks of the widest vectors."""
    if dtype.itemsize == 1:
        return np.arange(555).astype(dtype)
    return np.concatenate([edge_values(dtype), random_bits(dtype, 200, 0)])


def shifted_exactly(function, x, count):
    """In Python's integers. A negative count is as one too large."""
    width = 8 * x.itemsize
    count = count if 0 <= count < width else width
    exact = [n << count if function is fm.left_shift else n >> count for n in x.tolist()]
    return np.array([n % 2**64 for n in exact], np.uint64).astype(x.dtype)


@integers
@pytest.mark.parametrize("function", [fm.left_shift, fm.right_shift], ids=name_of)
def test_a_shift_by_every_count(engine, function, dtype):
    info, x = np.iinfo(dtype), integers_of(dtype)
    # The hardware reads only some of a count's bits, so each of the others is set beside a small count.
    stray = [sign * 2**bit + 1 for bit in range(3, 64) for sign in (1, -1)]
    counts = [n for n in (*range(-2, info.bits + 2), *stray, info.min, info.max) if info.min <= n <= info.max]
    expected = np.stack([shifted_exactly(function, x, count) for count in counts])
    each_lane_its_own = np.tile(np.array(counts, dtype), (x.size, 1))
    assert_same_bits(engine.run(function, np.repeat(x[:, None], len(counts), 1), each_lane_its_own), expected.T)
    assert_same_bits(np.stack([function(x, count) for count in counts]), expected)
    assert_same_bits(np.stack([function(x[:3], count) for count in counts]), expected[:, :3])
    for at in range(0, x.size, 37):
        assert_same_bits(function(x[at], each_lane_its_own[0]), expected[:, at])


@integers
def test_bitwise_count_is_that_of_the_magnitude(engine, dtype):
    one_bit = np.uint64(1) << np.arange(64, dtype=np.uint64)
    patterns = np.concatenate([one_bit, one_bit - 1, ~one_bit]).astype(dtype)
    x = np.concatenate([integers_of(dtype), patterns, np.arange(1 << 16 if dtype.itemsize == 2 else 0).astype(dtype)])
    expected = np.array([n.bit_count() for n in x.tolist()], np.uint8)
    assert_same_bits(engine.run(fm.bitwise_count, x), expected)
    for size in (1, 7, 9, 17, 33, 65):  # the result is narrower than the vector that makes it
        memory = np.full(size + 64, 99, np.uint8)
        fm.bitwise_count(x[:size], out=memory[:size])
        assert memory.tolist() == [*expected[:size], *[99] * 64]


ODD_BYTES = np.array([0, 1, 2, 4, 127, 128, 254, 255], np.uint8)
OF_TWO_BOOLS = [*LOGIC, fm.bitwise_and, fm.bitwise_or, fm.bitwise_xor, fm.left_shift, fm.right_shift]


@pytest.mark.parametrize("function", [*OF_TWO_BOOLS, fm.logical_not, fm.invert, fm.bitwise_count], ids=name_of)
def test_any_byte_but_zero_is_true_and_a_result_is_zero_or_one(engine, function):
    pairs = [np.tile(x.ravel(), 9) for x in np.meshgrid(ODD_BYTES, ODD_BYTES)]
    cases = [pairs[: function.nin]]
    if function.nin == 2:
        for byte in ODD_BYTES:
            cases += itertools.permutations([pairs[0], np.array(byte)])
    for operands in cases:
        expected = getattr(np, function.__name__)(*[x != 0 for x in operands])
        result = engine.run(function, *[x.view(bool) for x in operands])
        assert (result.dtype, result.tobytes()) == (expected.dtype, expected.tobytes())


@pytest.mark.parametrize("dtype", INTEGERS + HALVES + FLOATS, ids=name_of)
def test_any_one_bit_makes_a_number_true_except_a_floats_sign(engine, dtype):
    width = 8 * dtype.itemsize
    x = np.array([0, *(1 << bit for bit in range(width))], f"u{dtype.itemsize}").view(dtype)
    truths = np.array([False, *[True] * (width - 1), dtype.kind in "iu"])
    assert_same_bits(engine.run(fm.logical_not, x), ~truths)
    for function in LOGIC:
        assert_same_bits(engine.run(function, x[:, None], x), getattr(np, function.__name__)(truths[:, None], truths))


@pytest.mark.parametrize("function", LOGIC, ids=name_of)
def test_operands_of_different_dtypes_keep_their_truth(function):
    # Each would be zero in the other's dtype.
    cases = [(np.float64([1e-300, 0]), np.float16), (np.int64([1 << 32, 0]), np.int8), (np.float32([0.5, 0]), np.int8)]
    for x, dtype in cases:
        y = np.array([[0], [1]], dtype)
        for operands in ((x, y), (y, x), (y, x[0].item()), (x[0], y)):
            assert fm.explain(function, *operands).backend != "numpy"
            assert_same_bits(function(*operands), getattr(np, function.__name__)(*operands))
