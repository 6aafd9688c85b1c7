"""The pool of result buffers, the memory that a call needs, and the ends of arrays."""

import ctypes
import mmap
import sys
import tracemalloc

import numpy as np
import pytest
from numpy._core.multiarray import get_handler_name
from samples import special_values
from support import FLOATS, HALVES, INTEGERS, assert_same_bits, name_of, run_python

import fastmath as fm
from fastmath._backends import simd
from fastmath._dtypes import BOOL, kernel_name
from fastmath._executor.fastmath_core import buffer_pool_usage
from fastmath._executor.lowering import Lowering
from fastmath._graph import Graph
from fastmath._table import OPERATIONS
from fastmath._wrapper.launch import Plan

MIB = 1 << 20
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

# Indented as the scripts below are.
PRELUDE = """
        import resource, sys
        import numpy as np
        import fastmath as fm

        def kib(field):
            with open("/proc/self/status") as file:
                return int(file.read().partition(field + ":")[2].split()[0])
"""


@pytest.fixture
def pool():
    """Empty, with room for 20 MiB."""
    before = buffer_pool_usage()[1] // MIB
    fm.set_options(buffer_pool_mib=0)
    fm.set_options(buffer_pool_mib=20)
    yield
    fm.set_options(buffer_pool_mib=before)


def idle_mib():
    return buffer_pool_usage()[0] // MIB


def threes(mib):
    return fm.log2(np.broadcast_to(8.0, int(mib * MIB) // 8))


def test_a_freed_result_is_reused_and_a_live_one_is_not(pool):
    first = threes(4)
    address, view = first.ctypes.data, first[1:]
    del first
    second = threes(4)
    assert second.ctypes.data != address
    del view
    assert idle_mib() == 4
    assert threes(4).ctypes.data == address


def test_a_small_result_does_not_take_a_large_buffer(pool):
    threes(16)
    kept = threes(2), threes(0.5)
    assert idle_mib() == 16
    assert [get_handler_name(x) for x in kept] == ["fastmath", "default_allocator"]


def test_the_pool_keeps_the_newest_buffers_that_fit_its_limit(pool):
    results = [threes(8) for _ in range(5)]
    newest = {x.ctypes.data for x in results[:2]}
    while results:
        results.pop()
        assert idle_mib() <= 20
    threes(21)
    assert idle_mib() == 16
    assert {x.ctypes.data for x in (threes(8), threes(8))} == newest


def test_turning_the_pool_off_frees_it_and_outlives_its_results(pool):
    live = threes(4)
    threes(4)
    assert idle_mib() == 4
    fm.set_options(buffer_pool_mib=0)
    assert get_handler_name(threes(4)) == "default_allocator"
    assert (live == 3).all()
    del live
    assert buffer_pool_usage() == (0, 0)


def test_a_pooled_result_is_an_ordinary_array(pool):
    tracemalloc.start()
    try:
        result = threes(4)
        assert tracemalloc.get_traced_memory()[0] >= 4 * MIB
    finally:
        tracemalloc.stop()
    count = result.size
    assert (get_handler_name(result), result.base, result.flags.owndata) == ("fastmath", None, True)
    result.resize(3 * count, refcheck=False)
    assert np.array_equal(result, np.repeat([3, 0, 0], count))
    result.resize(5, refcheck=False)
    assert result.tolist() == [3] * 5
    assert get_handler_name() == "default_allocator"


def test_a_buffer_that_the_system_may_reclaim_is_whole_when_reused(pool):
    fm.set_options(buffer_pool_mib=64)
    address = threes(33).ctypes.data
    result = fm.log2(np.broadcast_to(4.0, 33 * MIB // 8))
    assert result.ctypes.data == address
    assert (result == 2).all()


@pytest.mark.parametrize("count", [1 << 55, (1 << 60) - 1])
def test_an_impossible_result_is_a_memory_error(pool, count):
    with pytest.raises(MemoryError):
        fm.log(np.broadcast_to(1.0, count))
    assert get_handler_name() == "default_allocator"


@linux
@pytest.mark.memory
def test_idle_buffers_are_given_up_before_an_allocation_fails():
    code = """
        threes = lambda mib: fm.log2(np.broadcast_to(8.0, mib << 17))
        threes(100)
        resource.setrlimit(resource.RLIMIT_AS, ((kib("VmSize") << 10) + (20 << 20), -1))
        print(threes(60).min())
        try:
            threes(200)
        except MemoryError:
            print(threes(60).min())
    """
    assert run_python(PRELUDE + code, FASTMATH_NUM_THREADS="1").stdout.split() == ["3.0", "3.0"]


@linux
@pytest.mark.memory
@pytest.mark.parametrize("backend", ["simd", "mkl", "generic"])
def test_awkward_calls_take_under_1_mib_a_thread(backend, request):
    if backend == "mkl":
        request.getfixturevalue("mkl")
    code = """
        def calls(side):
            x, out = np.full((side, side), 8.0), np.ones((side, side))
            twice, mask = np.full((side, 2 * side), 8.0), np.tri(side, dtype=bool)
            others = [x.astype(dtype) for dtype in ("i4", "f2", ">f8")]
            yield
            for source in (twice[:, ::2], x.T, x[0], *others):
                fm.log2(source, out=out)
            fm.log2(x, out=out, where=mask)
            fm.log2(x, out=out, req="add")
            fm.log2(x, out=x)
            yield out.min(), out.max()

        list(calls(9))  # loads the code
        steps = calls(1024)
        next(steps)
        with open("/proc/self/clear_refs", "w") as file:
            file.write("5")  # resets the peak
        before = kib("VmRSS")
        print(*next(steps), kib("VmHWM") - before)
    """
    *results, extra = run_python(PRELUDE + code, FASTMATH_NUM_THREADS="2", FASTMATH_BACKEND=backend).stdout.split()
    assert results == ["6.0", "6.0"]
    assert int(extra) < 2 * 1024


@linux
@pytest.mark.memory
def test_a_million_calls_leak_nothing():
    code = """
        x, out, square, large = np.ones(8), np.ones(8), np.ones((4, 4)), np.ones(1 << 18)
        mask, zero, scope = x > 0, np.zeros(8), fm.options(backend="simd")
        watched = (x, out, square, mask, x.dtype, np.dtype(np.float32), fm.log)

        def mixed(rounds):
            for round in range(rounds):
                for _ in range(41):
                    fm.log(x), fm.log(x, out=out)
                fm.log(2.0), fm.log(np.float32(2)), fm.log([1, 2]), fm.log(square.T), fm.log(x, dtype=np.float32)
                fm.log(x, out=out, where=mask), fm.log(x, out=out, req="add"), fm.log(x, out=out, req="null")
                out[:] = 9
                fm.log(out[1:], out=out[:-1]), fm.explain(fm.log, x), fm.log(x[::2]), fm.log(x.view(np.recarray))
                with scope, np.errstate(divide="raise"):
                    fm.log(x)
                    for arguments in ((zero,), (x, square), ("text",), (x, mask), ()):
                        try:
                            fm.log(*arguments)
                        except (FloatingPointError, ValueError, TypeError):
                            pass
                if round % 50 == 0:
                    fm.log(large)

        def usage():
            import gc
            gc.collect()
            return np.array([kib("VmRSS"), sys.getallocatedblocks(), *map(sys.getrefcount, watched)])

        mixed(200), usage()
        before = usage()
        mixed(10_000)
        print(*usage() - before)
    """
    kib, blocks, *references = map(int, run_python(PRELUDE + code).stdout.split())
    # The rarest kind of small call is made 10,000 times.
    assert kib < 512
    assert blocks < 1000
    assert not any(references)


class Guarded:
    """Memory between two pages that fault when touched."""

    size = 4 * mmap.PAGESIZE

    def __init__(self):
        whole = np.frombuffer(mmap.mmap(-1, self.size + 2 * mmap.PAGESIZE), np.uint8)
        for guard in (whole, whole[-mmap.PAGESIZE :]):
            assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard.ctypes.data), mmap.PAGESIZE, 0) == 0
        self.bytes = whole[mmap.PAGESIZE : -mmap.PAGESIZE]

    def holding(self, values, at_end):
        place = self.bytes[self.size - values.nbytes :] if at_end else self.bytes[: values.nbytes]
        place = place.view(values.dtype).reshape(values.shape)
        place[...] = values
        return place


@pytest.fixture(scope="module")
def guarded():
    return [Guarded() for _ in range(7)]


def assert_stays_within_guards(guarded, graph, backend, isa, columns):
    """A stray access ends the process, and pytest's fault handler names the test."""
    result = graph.dtype(graph.outputs[0])
    plan = Plan(Lowering(graph, backend, isa).program(), "test", [x.dtype for x in columns], [result])
    lanes = 64 // min(x.itemsize for x in (*columns, result))
    counts = sorted({1, 2, 3} | {lanes * k // 4 + step for k in (1, 2, 4, 8, 16, 20) for step in (-1, 0, 1)})
    # After the first case, each input in turn is a single element that stands for all.
    for single in range(-1, len(columns) if len(columns) > 1 else 0):
        inputs = [x[:1] if i == single else x for i, x in enumerate(columns)]
        (expected,) = plan(*inputs)
        for count in counts:
            for at_end in (False, True):
                operands = [memory.holding(x[:count], at_end) for memory, x in zip(guarded, inputs, strict=False)]
                out = guarded[-1].holding(np.zeros(count, result), at_end)
                plan(*operands, out=[out])
                if out.tobytes() != expected[:count].tobytes():
                    assert_same_bits(out, expected[:count])


def column(dtype, interval, seed, *, specials):
    random = np.random.default_rng(seed)
    x = random.uniform(*interval, 330)
    if specials and dtype in FLOATS:
        return np.where(random.random(x.size) < 0.5, x, random.choice(special_values(dtype), x.size)).astype(dtype)
    return x > np.median(x) if dtype == BOOL else x.astype(np.int64 if dtype.kind in "iu" else dtype).astype(dtype)


@pytest.mark.parametrize("row", OPERATIONS.values(), ids=name_of)
@np.errstate(all="ignore")
def test_no_kernel_touches_memory_beyond_its_arrays(guarded, engine, row):
    dtypes = [dtype for dtype in INTEGERS + FLOATS if kernel_name(dtype) in row.dtypes]
    assert dtypes
    for dtype in dtypes:
        loop = [BOOL if code == "?" else dtype for code in row.codes]
        loop[-1:-1] = [dtype] * len(row.parameters)
        graph = Graph(loop[:-1])
        graph.outputs.append(graph.apply(row, range(len(loop) - 1), loop))
        if engine.backend == "generic" and dtype.kind != "f":
            continue  # NumPy's own loops
        (chosen,) = Lowering(graph, *engine).selections
        if engine.backend == "mkl" and chosen.backend != "mkl":
            assert not row.mkl or dtype.kind != "f"
            continue
        assert (chosen.backend, chosen.isa) == engine
        for specials in {False, dtype.kind == "f"}:
            columns = [column(loop[i], row.typical[i], i, specials=specials) for i in range(row.input_count)]
            columns += [np.full(330, default).astype(dtype) for default in row.defaults]
            assert_stays_within_guards(guarded, graph, *engine, columns)


@pytest.mark.parametrize("isa", simd.available())
@pytest.mark.parametrize("source", [BOOL, *INTEGERS, *HALVES, *FLOATS], ids=name_of)
def test_no_cast_touches_memory_beyond_its_arrays(guarded, source, isa):
    for target in {*INTEGERS, *HALVES, *FLOATS} - {source}:
        graph = Graph([source])
        graph.outputs.append(graph.cast(0, target))
        assert_stays_within_guards(guarded, graph, "simd", isa, [column(source, (0, 100), 0, specials=False)])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("at_end", [False, True])
def test_gathering_and_scattering_touch_no_memory_beyond_their_arrays(guarded, dtype, at_end):
    views = [np.transpose, lambda x: x[:, ::2], lambda x: x[::-1, ::-1], lambda x: x[::2, ::2].T, lambda x: x[:, -1]]
    for shape in [(1, 33), (1, 129), (3, 3), (17, 17), (32, 33), (33, 32), (35, 41)]:
        exponents = (np.arange(np.prod(shape)).reshape(shape) % 15).astype(dtype)
        for view in views:
            x, expected = view(guarded[0].holding(2**exponents, at_end)), view(exponents)
            for where in (True, guarded[2].holding(expected != 0, at_end)):
                packed = guarded[1].holding(np.zeros(x.shape, dtype), at_end)
                assert np.array_equal(fm.log2(x, out=packed, where=where), expected)
                strided = view(guarded[1].holding(np.zeros(shape, dtype), at_end))
                assert np.array_equal(fm.log2(x.copy(), out=strided, where=where), expected)
