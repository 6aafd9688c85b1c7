"""Generated bodies against their plain twins, from 1 to past every internal limit. `--long` tries many more."""

import random

import numpy as np
import pytest
from support import assert_same_bits, bodies
from support.bodies import COUNTS, DIMENSIONS, THRESHOLDS, assert_same_layout, outcome

import fastmath as fm
from fastmath._backends import simd


@pytest.fixture
def seeds(request):
    """Takes how many the short form tries."""
    start = random.Random(request.node.name).randrange(1 << 30)
    return lambda count: range(start, start + count * (40 if request.config.getoption("--long") else 1))


#: In elements. Beyond it, one body serves for all thresholds.
LONG = 1 << 18


def as_tuple(x):
    return x if type(x) is tuple else (x,)


#: The only reasons for which a generated body may run unfused.
EXCUSES = (
    "nan_to_num has no loop",
    "not in the machine's byte order",
    "does not fit",
    "has no loop for",
    "an empty result",
)


def counted(messages):
    """A Python number that overflows a narrow float is converted, and so warns, once in each pass that reads it."""
    return {x: 1 if x == "overflow encountered in cast" else messages.count(x) for x in messages}


def assert_same_outcome(actual, expected, case):
    (results, warned), (wanted, should_warn) = actual, expected
    if warned is None or should_warn is None:
        assert type(results) is type(wanted), case.source
        return
    assert counted(warned) == counted(should_warn), case.source
    for result, each in zip(as_tuple(results), as_tuple(wanted), strict=True):
        try:
            assert_same_bits(result, np.asarray(each)[()])  # a scalar is in the machine's byte order
            assert_same_layout(result, each)
        except AssertionError as error:
            raise AssertionError(case.source) from error


def check(case):
    """On first and repeated calls, fused and not. Returns whether it was fused."""
    others = [x[::-1] if np.ndim(x) else x if isinstance(x, (bool, np.ndarray)) else x * 2 for x in case.arguments]
    calls = [(x, outcome(lambda x=x: case.twin(*x))) for x in (case.arguments, others)]
    fused = fm.fuse(case.body)
    for function in (fused, fm.fuse(case.opaque)):
        for arguments, expected in (*calls, calls[0]):
            actual = outcome(lambda: function(*arguments))  # noqa: B023
            assert_same_outcome(actual, expected, case)
            arrays = [x for x in (*as_tuple(actual[0]), *arguments) if isinstance(x, np.ndarray)]
            for position, result in enumerate(arrays[: len(arrays) - sum(type(x) is np.ndarray for x in arguments)]):
                assert not any(np.may_share_memory(result, x) for x in arrays[position + 1 :]), case.source
    if calls[0][1][1] is None:
        return False
    explanation, _ = outcome(lambda: fm.explain(fused, *case.arguments))
    assert explanation.backend != "numpy" or any(x in explanation.why for x in EXCUSES), (explanation, case.source)
    assert "unfused" in fm.explain(fm.fuse(case.opaque), *case.arguments).why
    return explanation.backend != "numpy"


def check_all(cases):
    """The few that are not fused raise an error, or have one of the `EXCUSES`."""
    were_fused = [check(case) for case in cases]
    assert sum(were_fused) >= len(were_fused) * 0.85


@pytest.mark.parametrize("backend", ["simd", "mkl", "generic"])
@pytest.mark.parametrize("default_float", ["float64", "float32"])
def test_short_bodies(backend, default_float, request, seeds):
    if backend == "mkl":
        request.getfixturevalue("mkl")
    with fm.options(backend=backend, default_float=default_float):
        check_all(bodies.case(seed, results=1 + seed % 2, dimensions=seed % 4) for seed in seeds(100))


@pytest.mark.parametrize("isa", simd.available())
@pytest.mark.parametrize("jit", ["always", "never"])
def test_compiled_or_not_on_each_instruction_set(isa, jit, seeds):
    pytest.importorskip("llvmlite")
    with fm.options(isa=isa, jit=jit):
        cases = [bodies.case(seed, constants=3, results=1 + seed % 3, steps=12, size=70) for seed in seeds(40)]
        check_all(cases)
        explanations = [outcome(lambda x=x: fm.explain(fm.fuse(x.body), *x.arguments))[0] for x in cases]
    assert any(getattr(each, "compiled_steps", None) for each in explanations) == (jit == "always")


@pytest.mark.parametrize("what", ["operands", "constants", "results", "steps"])
@pytest.mark.parametrize("is_plain", [True, False])
def test_any_count(what, is_plain, seeds):
    fewest = {"operands": 2, "steps": 2 * (not is_plain), "is_plain": is_plain}
    check_all(bodies.case(seed + count, **fewest | {what: count}) for count in COUNTS for seed in seeds(2))


def test_many_of_everything(seeds):
    def many(seed):
        counts = random.Random(seed).choices(COUNTS, k=4)
        return bodies.case(seed, **dict(zip(("operands", "constants", "results", "steps"), counts, strict=True)))

    were_fused = [check(many(seed)) for seed in seeds(12)]
    assert sum(were_fused) >= len(were_fused) / 2  # a hundred steps often have one that raises


def test_any_dimensions(seeds):
    check_all(bodies.case(seed + n, dimensions=n, operands=2 + seed % 9) for n in DIMENSIONS for seed in seeds(6))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("is_plain", [True, False])
def test_sizes_beside_each_threshold(threads, is_plain, seeds):
    sizes = sorted({threshold + step for threshold in THRESHOLDS if threshold <= LONG for step in (-1, 0, 1)})
    with fm.options(threads=threads):
        check_all(
            bodies.case(seed + size, size=size, dimensions=1 + size % 2, steps=3, constants=seed % 9, is_plain=is_plain)
            for size in sizes
            for seed in seeds(1)
        )


@pytest.mark.parametrize("threshold", [x for x in THRESHOLDS if LONG < x <= 1 << 23])
def test_sizes_beside_the_largest_thresholds(threshold):
    fused, whole = fm.fuse(lambda x: (x * 3 - 1, x.max())), np.arange(threshold + 1.0)
    expected = whole * 3 - 1
    for size in (threshold - 1, threshold, threshold + 1):
        result, largest = fused(whole[:size])
        assert np.array_equal(result, expected[:size])
        assert largest == size - 1
    assert fm.explain(fused, whole).backend != "numpy"


def _targets(choose, results, arguments, earlier):
    """For each result, a function from the arguments and the earlier targets to its `out`."""
    for result in map(np.asarray, results):
        like = [i for i, x in enumerate(arguments) if type(x) is np.ndarray and x.shape == result.shape and x.ndim]
        like = [i for i in like if arguments[i].dtype == result.dtype]
        wide = np.result_type(result.dtype, "f8")
        forms = [
            lambda x, outs, result=result: np.ones_like(result),
            lambda x, outs, result=result, wide=wide: np.ones(result.shape, wide.newbyteorder(), order="F"),
            lambda x, outs, result=result: np.ones((2, *result.shape), result.dtype),
            lambda x, outs, result=result: np.ones(result.shape, object),
            *[lambda x, outs: None] * bool(earlier),
            *(lambda x, outs, i=i: x[i] for i in like),
            *(lambda x, outs, i=i: x[i][::-1] for i in like),
        ]
        if earlier and (earlier[-1].shape, earlier[-1].dtype) == (result.shape, result.dtype):
            forms += [lambda x, outs: outs[-1]] * 3
        earlier.append(result)
        yield choose.choice(forms)


def _stored_one_by_one(twin, arguments, outs, req):
    results = [np.array(x) for x in as_tuple(twin(*arguments))]
    for result, out in zip(results, outs, strict=True):
        if out is not None and req != "null":
            out[...] = result if req == "write" else fm.add(out, result)
    return tuple(result if out is None else out for result, out in zip(results, outs, strict=True))


@pytest.mark.parametrize("req", ["write", "add", "null"])
@pytest.mark.parametrize("form", ["body", "opaque"])
def test_out_req_and_named_arguments(req, form, seeds):
    compared = 0
    for seed in seeds(60):
        choose = random.Random(seed)
        counts = {name: choose.choice([1, 1, 2, 2, 3, 16, 33]) for name in ("operands", "results")}
        case = bodies.case(seed, **counts, steps=3, is_plain=seed % 2, size=choose.choice([5, 1500]))
        results, warned = outcome(lambda: case.twin(*case.arguments))  # noqa: B023
        if warned is None:
            continue
        forms = list(_targets(choose, as_tuple(results), case.arguments, []))

        def operands(case=case, forms=forms):
            arguments, outs = [x.copy() if type(x) is np.ndarray else x for x in case.arguments], []
            for make in forms:
                outs.append(make(arguments, outs))
            return arguments, tuple(outs)

        fused, first_named = fm.fuse(getattr(case, form)), choose.randint(0, len(case.arguments))
        with np.errstate(all="ignore"):
            expected = _stored_one_by_one(case.twin, *operands(), req)
            for _ in range(2):
                arguments, outs = operands()
                named = {f"a{i}": x for i, x in enumerate(arguments) if i >= first_named}
                actual = fused(*arguments[:first_named], **named, out=outs if len(outs) > 1 else outs[0], req=req)
                for result, out, wanted in zip(as_tuple(actual), outs, expected, strict=True):
                    assert out is None or result is out
                    if out is not None or req != "null":
                        assert_same_bits(*(np.asarray(x).astype("c16") for x in (result, wanted)))
        compared += 1
    assert compared > 40
