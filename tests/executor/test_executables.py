"""One executable serves every call whose lengths have one pattern, and `explain` tells its passes and stages."""

import numpy as np
import pytest
from support import assert_same_bits

import fastmath as fm
from fastmath._executor import computation


@pytest.fixture
def assemblies(monkeypatch):
    """Has an entry for each executable that is made."""
    seen, assembly = [], computation.Assembly
    monkeypatch.setattr(computation, "Assembly", lambda *arguments: seen.append(1) or assembly(*arguments))
    return seen


def values(*shape):
    return np.arange(float(np.prod(shape))).reshape(shape) % 8


@pytest.mark.parametrize(
    "body",
    [
        lambda x: x * 2 + 1,
        lambda x: (x * x).sum(),
        lambda x: x[1:] - x[:-1],
        lambda x: x - x.max(),
        lambda x: x.cumsum(),
    ],
)
def test_lengths_that_change_at_every_call_need_no_new_executable(assemblies, body):
    fused = fm.fuse(body)
    for length in range(5000, 5200):
        assert_same_bits(fused(values(length)), body(values(length)))
    assert len(assemblies) == 1


def test_a_pattern_tells_the_lengths_that_broadcast_from_those_that_do_not(assemblies):
    fused = fm.fuse(lambda a, b: (a + 1) * b)
    for _ in range(2):
        for first, second in [(5, 5), (1, 5), (5, 1), (0, 1), (1, 1), (6, 6), (0, 0)]:
            assert_same_bits(fused(values(first), values(second)), (values(first) + 1) * values(second))
        for first, second in [(5, 6), (0, 5)]:
            with pytest.raises(ValueError, match=rf"\({first},\) \({second},\)"):
                fused(values(first), values(second))
    assert 0 < len(assemblies) <= 6


def test_an_error_that_depends_on_a_length_is_raised_after_calls_that_had_none():
    row, square = fm.fuse(lambda x: (x + 1)[5] * 2), fm.fuse(lambda x: (x + 1).reshape(3, -1).sum(0))
    assert_same_bits(row(values(6, 2)), (values(6, 2) + 1)[5] * 2)
    assert_same_bits(square(values(6)), (values(3, 2) + 1).sum(0))
    with pytest.raises(IndexError):
        row(values(5, 2))
    with pytest.raises(ValueError, match="reshape"):
        square(values(7))


def test_a_call_has_one_pass():
    (only,) = fm.explain(fm.exp, values(10)).passes
    assert (only.kind, only.size, only.steps, only.threads) == ("map", 10, ("exp",), 1)


def test_the_passes_of_a_fused_function_are_data():
    found = fm.explain(fm.fuse(lambda x: np.cumsum(np.exp(x - x.max(1, keepdims=True)), 0)), values(4, 5))
    assert [(each.kind, each.size, each.steps) for each in found.passes] == [
        ("reduce", 20, ("max",)),
        ("scan", 20, ("subtract", "exp", "running_sum")),
    ]


def test_each_stage_can_be_printed():
    stages = fm.explain(fm.fuse(lambda x: np.exp(x) - x.sum()), values(10)).stages
    assert all("exp" in text and "sum" in text for text in (stages.graph, stages.passes, stages.loops))
    assert stages.executable.count("loop") == stages.loops.count("loop") == 2
    assert [line for line in str(stages).splitlines() if line.startswith("==")] == [
        f"== {x} ==" for x in stages._fields
    ]
