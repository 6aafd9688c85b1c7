"""Random loops behave alike in plain Python, as written, on tiles and in machine code."""

import collections
import contextlib
import functools
import gc

import numpy as np
import pytest
from support.accelerated import Raised, assert_alike, behaviour, code_of, forced, outcomes, showing
from support.programs import loops

import fastmath as fm
from fastmath._accelerate.compiler.entry import Examples
from fastmath._accelerate.compiler.values import Value


@functools.cache
def _helpers(is_accelerated):
    return code_of(loops.HELPERS, is_accelerated)


def _run(code, is_accelerated, seed, owner):
    log = []
    names = loops.inputs(seed, owner) | {"log": log, "caught": lambda error: log.append(Raised.of(error))}
    exec(_helpers(is_accelerated), names)
    with np.errstate(all=("warn", "warn", "ignore", "raise")[seed % 4], under="ignore"):
        return behaviour(lambda: exec(code, names) or loops.state_of(names), log=log)


def check(seed):
    """Returns the words for what machine code did."""
    is_exact, words = seed % 2, set()
    source = loops.program(seed, is_exact)
    ours = code_of(source, True)
    with fm.patch_numpy() if seed % 8 == 2 else contextlib.nullcontext():
        # The second inputs meet the code that was made for the first.
        for data in (seed // 2, seed // 2 + 20)[: 1 + (seed % 7 == 0)]:
            with showing(source, seed=seed, data=data):
                with forced("written"):
                    expected = _run(code_of(source, False) if is_exact else ours, not is_exact, data, "expected")
                for way in ("compiled", "tiles", "written")[: 3 if seed % 10 == 1 else 1]:
                    with forced(way), outcomes() as seen:
                        found = _run(ours, True, data, "found")
                    assert_alike(found, expected)
                    assert way == "compiled" or not {"compiled", "undone"} & {word for word, _ in seen}
                    words |= {word for word, _ in seen}
    return words


@pytest.mark.parametrize("batch", range(4))
def test_a_loop_behaves_as_written(request, batch):
    count = 25_000 if request.config.getoption("--long") else 50
    ran = collections.Counter(word for seed in range(count) for word in check(1_000_000 * batch + seed))
    assert ran["compiled"] >= count / 2
    assert ran["undone"]


def test_compiling_leaves_none_of_the_programs_objects_in_a_cycle():
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        words = {word for seed in range(9_000_000, 9_000_040) for word in check(seed)}
        gc.collect()
        kept = collections.Counter(type(x).__name__ for x in gc.garbage if isinstance(x, (Value, Examples)))
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert "compiled" in words
    assert not kept
