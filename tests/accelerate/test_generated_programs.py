"""Random programs behave alike in each way of running them, on both sides of each limit, and after any history."""

import contextlib
import functools
import random

import pytest
from support import assert_same_bits
from support.accelerated import AS_WRITTEN, WAYS, Raised, assert_alike, behaviour, code_of, forced, outcomes, showing
from support.programs import program
from support.programs.inputs import LIMITS, inputs, shape_near

import fastmath as fm
from fastmath._accelerate.attempts import LEAST_FUSED

#: Runs on small arrays, after which Python has specialised its bytecode and our regions are resting.
HOT_REPEATS = 60
#: Runs on large arrays, after which most regions have done enough work to repay their programs.
WARMING_REPEATS = 9


def _seeds(request, batch, count):
    count *= 40 if request.config.getoption("--long") else 1
    return range(1_000_000 * batch, 1_000_000 * batch + count)


def _small_shape(seed):
    return shape_near(seed, random.Random(seed).choice([5, 17, 64, 600]), True)


def _history(seed, size):
    """The seed of the inputs and their shape, for each run of one compiled program. The first has the size's name."""
    small = _small_shape(seed)
    if size == "small":
        return [(seed, small), (seed, small), (seed + 1, _small_shape(seed + 1))]
    if size == "hot":
        return [(seed, small)] * HOT_REPEATS + [(seed, shape_near(seed, LEAST_FUSED, True)), (seed + 1, small)]
    limit = random.Random(seed).choices(LIMITS, [6, 1, 2, 4, 1, 1])[0]
    above, below = (shape_near(seed, limit, is_above) for is_above in (True, False))
    return [(seed, above), (seed, small), (seed, below)]


def _run(code, seed, shape, turn):
    """The program's behaviour, with its inputs and its globals as the arguments."""
    log, given = [], inputs(seed, shape)
    names = given | {"log": log, "caught": lambda error: log.append(Raised.of(error)), "turn": turn}
    found = behaviour(lambda: exec(code, names) or names["result"], log=log)
    names.pop("__warningregistry__", None)
    return found._replace(arguments=(given, {name: names[name] for name in given}, list(names)))


class _Way:
    """A program that is accelerated, and always runs in one way."""

    def __init__(self, source, way, is_patched=False):
        self.code, self.way, self.is_patched = code_of(source, True), way, is_patched
        #: What its regions have been seen to do.
        self.words = set()

    def run(self, seed, shape, turn):
        patch = fm.patch_numpy() if self.is_patched else contextlib.nullcontext()
        # Odd turns are not watched, since an observer may itself change the path.
        with patch, forced(self.way), contextlib.nullcontext([]) if turn % 2 else outcomes() as seen:
            found = _run(self.code, seed, shape, turn % 2)
        self.words |= {word for word, _ in seen}
        return found


def _check_each_way(source, seed, size, expected_of):
    """Compare each run of each way with what is expected of it, and return what the regions did in each way."""
    ways = [_Way(source, way, is_patched=seed % 4 == 3) for way in WAYS]
    expected_of = functools.lru_cache(2)(expected_of)
    for turn, (data, shape) in enumerate(_history(seed, size)):
        with showing(source, seed=seed, turn=turn, shape=shape):
            expected = expected_of(data, shape, turn % 2)
        for each in ways:
            is_warming_up = each.way is None and size == "large" and turn == 0
            for _ in range(WARMING_REPEATS if is_warming_up else 1):
                with showing(source, seed=seed, turn=turn, shape=shape, way=each.way):
                    assert_alike(each.run(data, shape, turn), expected)
    return {each.way: each.words for each in ways}


def _check_exact(seed, size):
    source = program(seed)
    return _check_each_way(source, seed, size, functools.partial(_run, code_of(source, False)))


def _check_inexact(seed, size):
    source = program(seed, "inexact")
    plain, calls = code_of(source, False), code_of(program(seed, "calls"), False)

    def first_run(*arguments):
        """That of the program as written, with no history. It has NumPy's layouts, and the bits of plain calls."""
        ours = _Way(source, "written").run(*arguments)
        by_numpy, by_calls = _run(plain, *arguments), _run(calls, *arguments)
        assert_alike(ours._replace(log=[]), by_numpy._replace(log=[]), compares_elements=False)
        assert type(ours.result) is type(by_calls.result)
        if type(ours.result) is not Raised:
            assert_same_bits(_native(ours.result), _native(by_calls.result))
        return ours

    return _check_each_way(source, seed, size, first_run)


def _native(arrays):
    """A call does not reuse a temporary as an operator does, and so may not have its byte order."""
    return tuple(x.astype(x.dtype.newbyteorder("=")) for x in arrays)


def _assert_that_the_ways_ran(words, size):
    def share_fused(way):
        return sum("fused" in each[way] for each in words) / len(words)

    for each in words:
        assert not each["written"] - AS_WRITTEN
        assert each["tiles"] - AS_WRITTEN
    assert share_fused("tiles") >= 0.5
    if size == "large":
        assert share_fused(None) >= 0.25
    elif size == "small":
        assert share_fused(None) < 0.1  # a few make a large grid of their small inputs


@pytest.mark.parametrize(("size", "count"), [("small", 40), ("large", 12), ("hot", 2)])
@pytest.mark.parametrize("batch", range(2))
def test_an_exact_program_behaves_as_its_plain_self(request, batch, size, count):
    _assert_that_the_ways_ran([_check_exact(seed, size) for seed in _seeds(request, batch, count)], size)


@pytest.mark.parametrize(("size", "count"), [("small", 20), ("large", 6), ("hot", 2)])
@pytest.mark.parametrize("batch", range(2))
def test_an_inexact_program_has_the_bits_of_plain_calls(request, batch, size, count):
    pytest.importorskip("scipy.special")
    _assert_that_the_ways_ran([_check_inexact(seed, size) for seed in _seeds(request, batch, count)], size)


@pytest.mark.parametrize("style", ["exact", "inexact"])
def test_most_programs_run_to_their_end_and_some_do_not(style):
    if style == "inexact":
        pytest.importorskip("scipy.special")
    results = [_run(code_of(program(seed, style), False), seed, _small_shape(seed), 0).result for seed in range(100)]
    assert 85 <= sum(type(result) is not Raised for result in results) < 100
