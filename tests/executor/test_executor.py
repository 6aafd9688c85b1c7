"""The executor's programs, apart from any public function."""

import ctypes
import math
import sys
import threading
import time

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from support import assert_same_bits, errors_raised
from support.plans import runner_of

import fastmath as fm
from fastmath._backends import Loop
from fastmath._executor import fastmath_core
from fastmath._graph.folding import Folding
from fastmath._graph.loop_graph import LoopGraph
from fastmath._graph.nodes import Reduce
from fastmath._table import FOLDS, OPERATIONS, Operation

F32, F64, I16 = np.dtype(np.float32), np.dtype(np.float64), np.dtype(np.int16)
LOG2 = OPERATIONS["log2"]
# With no kernel it runs NumPy's own loop, so NumPy is the oracle bit for bit.
SUBTRACT = Operation("subtract", "", "", "TT->T", dtypes=(), ulp=0.5)
DIVIDE_BY_ZERO, INVALID = 1, 8


def apply(graph, row, *operands, dtype):
    return graph.apply(row, operands, [dtype] * (len(operands) + 1))[0]


def two_step_graph(*, outputs=1):
    """`log2(x) - k` in float64, from float32 and int16. Its further outputs are `log2(x)`, and the first as float32."""
    graph = LoopGraph([F32, I16])
    logarithm = apply(graph, LOG2, graph.inputs[0], dtype=F32)
    difference = apply(graph, SUBTRACT, logarithm, graph.inputs[1], dtype=F64)
    graph.outputs += [difference, logarithm][:outputs]
    if outputs == 3:
        graph.store(difference, F32)
    return graph


def subtraction(dtype):
    graph = LoopGraph([dtype, dtype])
    graph.outputs.append(apply(graph, SUBTRACT, *graph.inputs, dtype=dtype))
    return runner_of(graph)


def two_steps_of_one_dtype():
    """`log2(x) - k`, as the C entry takes it."""
    graph = LoopGraph([F64, F64])
    graph.outputs.append(
        apply(graph, SUBTRACT, apply(graph, LOG2, graph.inputs[0], dtype=F64), graph.inputs[1], dtype=F64)
    )
    return graph


def two_step_inputs(count):
    random = np.random.default_rng(count)
    exponents = random.integers(-149, 128, count)
    return np.ldexp(1.0, exponents).astype(F32), random.integers(-999, 999, count).astype(I16), exponents


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("count", [0, 1, 1023, 1024, 1025, 300_007])
def test_a_program_of_two_inputs_two_steps_and_three_outputs(count, threads):
    x, k, exponents = two_step_inputs(count)
    with fm.options(threads=threads):
        difference, logarithm, narrowed = runner_of(two_step_graph(outputs=3))(x, k)
    assert_same_bits(difference, (exponents - k).astype(F64))
    assert_same_bits(logarithm, exponents.astype(F32))
    assert_same_bits(narrowed, (exponents - k).astype(F32))


@pytest.mark.parametrize("over", [1, 2])
def test_any_output_may_be_written_over_an_input(over):
    x, k, exponents = two_step_inputs(5000)
    out = [None] * 3
    out[over] = x
    results = runner_of(two_step_graph(outputs=3))(x, k, out=out)
    assert results[over] is x
    for result, expected in zip(results, (exponents - k, exponents, exponents - k), strict=True):
        assert np.array_equal(result, expected)


def test_one_program_takes_any_value_of_a_run_time_parameter():
    x, _, exponents = two_step_inputs(5000)
    plan = runner_of(two_step_graph())
    for parameter in (0, 7, -32768):
        assert_same_bits(plan(x, parameter)[0], exponents - float(parameter))
    with pytest.raises(OverflowError):
        plan(x, 32768)


def test_a_step_whose_inputs_are_all_parameters_fills_its_outputs():
    k = np.arange(5000, dtype=I16)
    difference, logarithm = runner_of(two_step_graph(outputs=2))(8.0, k)
    assert_same_bits(difference, 3.0 - k)
    assert_same_bits(logarithm, np.full(5000, 3, F32))


def test_a_long_chain_reuses_its_tiles_without_losing_a_live_value():
    random = np.random.default_rng(0)
    for _ in range(50):
        graph = LoopGraph([F32, F64, I16])
        inputs = [random.integers(-99, 99, 2500).astype(dtype) for dtype in graph.input_dtypes]
        inputs[0] = np.broadcast_to(inputs[0][0], 2500) if random.random() < 0.5 else inputs[0]
        known = dict(zip(graph.inputs, inputs, strict=True))
        for _ in range(20):
            a, b = random.choice(list(known)[-6:], 2)
            dtype = (F32, F64)[random.integers(2)]
            known[apply(graph, SUBTRACT, a, b, dtype=dtype)] = known[a].astype(dtype) - known[b].astype(dtype)
        graph.outputs += list(random.choice(list(known)[3:], 3))
        for result, node in zip(runner_of(graph)(*inputs), graph.outputs, strict=True):
            assert_same_bits(result, known[node])


def test_the_errors_of_every_step_are_reported():
    graph = two_steps_of_one_dtype()
    graph.store(graph.outputs.pop(), F32)
    x, y = np.ones(5000), np.zeros(5000)
    x[0], y[-1] = 0, 1e300
    assert errors_raised(lambda: runner_of(graph)(x, y))[1] == {"divide by zero", "overflow"}


@pytest.mark.parametrize(
    ("values", "steps", "outputs", "message"),
    [
        (1, [], [0], "needs a step"),
        (3, [[0]], [1], "one value for each"),
        (2, [[0]], [0], "results of its steps"),
        (2, [[0]], [2], "results of its steps"),
        (2, [[1]], [1], "earlier steps"),
        (2, [[0] * 7], [1], "at most 6 inputs"),
    ],
)
def test_a_malformed_program_is_refused(values, steps, outputs, message):
    steps = [(Loop(0), inputs) for inputs in steps]
    with pytest.raises(ValueError, match=message):
        fastmath_core.Program([(4, 4, slot) for slot in range(values)], 1, steps, outputs)


def c_entry(program, *arrays, count=None):
    """ctypes gives up the GIL for the call."""
    execute = ctypes.CDLL(fastmath_core.__file__).fastmath_execute
    data = (ctypes.c_void_p * len(arrays))(*(x.ctypes.data for x in arrays))
    strides = (ctypes.c_ssize_t * len(arrays))(*(x.strides[0] for x in arrays))
    count = ctypes.c_ssize_t(len(arrays[0]) if count is None else count)
    return execute(ctypes.c_void_p(program.address), data, strides, count)


@pytest.mark.parametrize("count", [5, 300_007])
def test_the_c_entry_takes_strides_and_returns_error_bits(count):
    program = runner_of(two_steps_of_one_dtype()).plan.program
    x, k, exponents = two_step_inputs(2 * count)
    x, k, exponents, out = x.astype(F64)[::2], k.astype(F64)[::-2], exponents[::2], np.zeros((count, 3))
    assert c_entry(program, x, k, out[:, 1], count=0) == 0
    assert not out.any()
    assert c_entry(program, x, k, out[:, 1]) == 0
    assert_same_bits(out, np.outer((exponents - k).astype(int), [0, 1, 0]).astype(F64))
    x[-1] = 0
    assert c_entry(program, x, k, out[:, 1]) == DIVIDE_BY_ZERO
    x[0] = -1
    assert c_entry(program, x, k, out[:, 1]) == DIVIDE_BY_ZERO | INVALID


def test_the_c_entry_finishes_while_another_thread_keeps_the_gil():
    x, k, out = np.full(1 << 22, 8.0), np.ones(1 << 22), np.zeros(1 << 22)
    thread = threading.Thread(target=c_entry, args=(runner_of(two_steps_of_one_dtype()).plan.program, x, k, out))
    watched, interval, deadline = memoryview(out)[1023::1024], sys.getswitchinterval(), time.monotonic() + 60
    sys.setswitchinterval(600)
    try:
        thread.start()
        while not (finished := all(watched)) and time.monotonic() < deadline:
            pass
    finally:
        sys.setswitchinterval(interval)
        thread.join()
    assert finished
    assert (out == 2).all()


@pytest.mark.parametrize("view", [np.ravel, np.transpose, lambda x: x[::-1, 1::2]], ids=["flat", "transposed", "gaps"])
def test_a_reduction_ignores_the_thread_count(view):
    random = np.random.default_rng(0)
    x = view((random.normal(size=(2003, 1999)) * np.exp2(random.uniform(-40, 40, 1999))).astype(F32))
    graph, results = LoopGraph([F32]), []
    graph.fold(Reduce, Folding(FOLDS["sum"]), [graph.convert(graph.inputs[0], F64)])
    total = runner_of(graph)
    for threads in (1, 2, 3, 7):
        assert total.plan.program.threads_for(x.size, threads) == threads
        with fm.options(threads=threads):
            results += total(x)
        assert_same_bits(results[-1], results[0])
    assert results[0] == pytest.approx(math.fsum(x.sum(axis=-1, dtype=np.longdouble).flat), rel=1e-9)


def random_shape(random):
    lengths = [1, 2, 3, 5, 8, 31, 32, 33, 70, 511, 513, 1025, 2049, 70_001]
    shape = []
    for _ in range(random.integers(1, 6)):
        shape.append(random.choice([n for n in lengths if n * math.prod(shape) < 150_000]))
    return tuple(random.permutation(shape).tolist())


def random_view(random, shape, dtype, *, broadcasts):
    """A view with any order of axes, gaps, direction and alignment, and the bytes that it lies in."""
    if broadcasts:
        shape = tuple(1 if random.random() < 0.2 else length for length in shape)
    strides, reach, offset = [0] * len(shape), dtype.itemsize, int(random.random() < 0.1)
    for axis in random.permutation(len(shape)) if random.random() < 0.6 else reversed(range(len(shape))):
        step = reach * (random.choice([2, 3]) if random.random() < 0.15 else 1)
        strides[axis], reach = step, step * shape[axis] + dtype.itemsize * (random.random() < 0.2)
        if random.random() < 0.15:
            strides[axis], offset = -step, offset + step * (shape[axis] - 1)
    memory = np.full(reach + 1, 0x55, np.uint8)
    return np.ndarray(shape, dtype, memory, offset, strides), memory


@pytest.mark.parametrize("dtype", ["i1", "i2", "f4", "f8", "c16", "G"])
def test_random_layouts_of_one_step_match_numpy(dtype):
    dtype = np.dtype(dtype)
    random, plan = np.random.default_rng(dtype.itemsize), subtraction(dtype)
    for _ in range(100):
        shape = random_shape(random)
        a, b = (random_view(random, shape, dtype, broadcasts=True)[0] for _ in range(2))
        a[...], b[...] = random.integers(-100, 100, a.shape), random.integers(-100, 100, b.shape)
        out, memory = random_view(random, shape, dtype, broadcasts=False)
        with fm.options(threads=random.integers(1, 4)):
            plan(a, b, out=[out])
        assert np.array_equal(out, np.broadcast_to(a - b, shape)), (shape, a.strides, b.strides, out.strides)
        out[..., None].view(np.uint8)[...] = 0x55
        assert (memory == 0x55).all()


def test_random_layouts_of_several_steps_and_outputs_match_numpy():
    random, plan = np.random.default_rng(0), runner_of(two_step_graph(outputs=3))
    for _ in range(200):
        shape = random_shape(random)
        x, k = (random_view(random, shape, dtype, broadcasts=True)[0] for dtype in (F32, I16))
        exponents = random.integers(-149, 128, x.shape)
        x[...], k[...] = np.ldexp(1.0, exponents), random.integers(-999, 999, k.shape)
        outputs = [random_view(random, shape, dtype, broadcasts=False)[0] for dtype in (F64, F32, F32)]
        with fm.options(threads=random.integers(1, 4)):
            plan(x, k, out=outputs)
        for out, expected in zip(outputs, (exponents - k, exponents, exponents - k), strict=True):
            assert np.array_equal(out, np.broadcast_to(expected, shape)), (shape, x.strides, k.strides, out.strides)


@pytest.mark.parametrize("req", ["write", "add"])
def test_random_layouts_under_a_mask_match_numpy(req):
    random = np.random.default_rng(1)
    for _ in range(200):
        shape = random_shape(random)
        x, mask = (random_view(random, shape, np.dtype(dtype), broadcasts=True)[0] for dtype in "f?")
        exponents = random.integers(-149, 128, x.shape)
        x[...], mask[...] = np.ldexp(1.0, exponents), random.random(mask.shape) < random.choice([0.001, 0.5, 0.999])
        out = random_view(random, shape, np.dtype(random.choice(["f4", "f8"])), broadcasts=False)[0]
        out[...] = before = random.integers(200, 300, shape)
        with fm.options(threads=random.integers(1, 4)):
            fm.log2(x, out=out, where=mask, req=req)
        expected = np.where(mask, exponents + before * (req == "add"), before)
        assert np.array_equal(out, expected), (shape, x.strides, mask.strides, out.strides)


def test_the_most_dimensions_that_numpy_allows():
    a = np.arange(2.0**14).reshape((2,) * 14 + (1,) * 50)
    b = np.arange(2.0**14).reshape((1,) * 50 + (2,) * 14).T
    assert np.array_equal(subtraction(F64)(a, b)[0], a - b)


def test_an_output_that_repeats_keeps_the_last_value():
    out = np.zeros(1)
    x = np.append(np.ones(1 << 20), 8)
    with fm.options(threads=4):
        fm.log2(x, out=as_strided(out, x.shape, (0,)))
    assert out[0] == 3


@pytest.mark.parametrize("offset", [0, 1, 5])
def test_an_output_too_large_for_the_caches_is_written_whole_and_no_further(offset):
    x, _, exponents = two_step_inputs(1009)
    count = (25 << 20) // 4 + offset
    memory = np.full(count + 16, 0.5, F32)
    fm.log2(np.resize(x, count), out=memory[offset : offset + count])
    assert np.array_equal(memory[offset : offset + count], np.resize(exponents.astype(F32), count))
    assert np.count_nonzero(memory == 0.5) == 16
