"""A step whose operands are smaller than the result is computed once, in a pass of its own."""

import numpy as np
import pytest
from support import assert_same_bits
from support.bodies import outcome

import fastmath as fm
from fastmath._passes.smaller import LEAST_WORK_SAVED, rough_length


def sizes_of_passes(fused, *arguments):
    return [each.size for each in fm.explain(fused, *arguments).passes]


@pytest.mark.parametrize(("rows", "is_apart"), [(15, False), (16, False), (63, False), (64, True)])
def test_it_takes_a_pass_once_that_saves_enough(place, rows, is_apart):
    fused, row, column = fm.fuse(lambda a, b: (a + 1) * b), np.arange(64.0), np.arange(float(rows))[:, None]
    assert (rough_length(64) * (rough_length(rows) - 1) >= LEAST_WORK_SAVED) == is_apart
    assert sizes_of_passes(fused, row, column) == [64] * is_apart + [64 * rows]
    assert_same_bits(place.run(fused, row, column), (row + 1) * column)


@pytest.mark.parametrize("length", [2, 20, 100])
def test_steps_of_several_sizes_give_their_values_and_warn_once(length):
    def body(a, b, c):
        small = np.log(a)
        middle = np.sqrt(small * b)
        return middle * c + small, small, (np.exp(b) * c).sum(0)

    a, b, c = (np.linspace(0, 2, length).reshape(-1, *[1] * n) for n in range(3))
    fused = fm.fuse(body)
    small = outcome(lambda: fm.log(a))[0]
    for _ in range(2):
        found, warned = outcome(lambda: fused(a, b, c))
        assert warned == outcome(lambda: body(a, b, c))[1]
        with np.errstate(all="ignore"):
            assert_same_bits(found, (fm.sqrt(small * b) * c + small, small, fm.sum(fm.exp(b) * c, 0)))
    assert (sizes_of_passes(fused, a, b, c).count(length**2) > 1) == (length > 2)


def test_out_may_be_what_a_smaller_step_reads():
    x = np.random.default_rng(0).uniform(size=(300, 300))
    expected = fm.exp(x[0]) * x
    assert_same_bits(fm.fuse(lambda row, x: np.exp(row) * x)(x[0], x, out=x), expected)
