"""What only calls on CuPy's arrays have."""

import collections
import contextlib

import numpy as np
import pytest
from support import (
    COMPLEXES,
    FLOATS,
    HALVES,
    INTEGERS,
    assert_same_bits,
    kernel_operands,
    run_python,
)

import fastmath as fm
from fastmath._core.dtypes import computed_in, kernel_name
from fastmath._core.protocol import map_results
from fastmath._functions.ufunc import UFUNCS
from fastmath._table import KERNELS


def assert_same_as_cpu(device, row, dtype):
    with np.errstate(invalid="ignore"):
        function, inputs = UFUNCS[row.name], kernel_operands(row, dtype, 20_001)[: row.input_count]
    if row.name == "power" and dtype.kind == "i":
        inputs[1] &= np.iinfo(dtype).max
    if row.name == "power" and dtype.kind == "c":
        inputs[1] = np.resize(np.arange(-9, 10), inputs[1].size).astype(dtype)
    with np.errstate(all="ignore"), fm.options(backend="simd"):
        assert fm.explain(function, *inputs, *row.defaults).backend == "simd"
        expected = function(*inputs, *row.defaults)
    moved = [device.put(x) for x in inputs]
    assert_same_bits(device.get(device.call(function, *moved, *row.defaults)), expected)
    backwards = device.get(device.call(function, *(x[::-1] for x in moved), *row.defaults))
    assert_same_bits(backwards, map_results(np.flip, expected))


def kernels_and_dtypes():
    """Without --all-gpu: all in float32, which CuPy would flush, and one of each family in each other dtype."""
    families = collections.defaultdict(list)
    for row in KERNELS:
        for dtype in [np.dtype(bool), *INTEGERS, *HALVES, *FLOATS, *COMPLEXES]:
            if row.name != "from_parts" and {kernel_name(dtype), kernel_name(computed_in(dtype))} & {*row.dtypes}:
                families[row.kernel.partition("/")[0], dtype].append(row)
    for turn, ((_, dtype), rows) in enumerate(families.items()):
        for row in rows:
            is_usual = dtype == np.float32 or row is rows[turn % len(rows)]
            yield pytest.param(row, dtype, id=f"{row.name}-{dtype}", marks=() if is_usual else pytest.mark.many_kernels)


@pytest.mark.parametrize(("row", "dtype"), list(kernels_and_dtypes()))
def test_every_kernel_has_the_cpus_bits(device, row, dtype):
    assert_same_as_cpu(device, row, dtype)


def test_host_and_device_arrays_do_not_mix(device):
    host, x = np.ones(3), device.put(np.ones(3))
    for call in (
        lambda: fm.add(x, host),
        lambda: fm.add([1, 2, 3], x),
        lambda: fm.log(x, out=host),
        lambda: fm.log(host, out=x),
        lambda: fm.log(x, out=x, where=host > 0),
        lambda: fm.log(host, out=host, where=x > 0),
        lambda: fm.add(x, host + 1j),
        lambda: fm.add(x, fm.Array(host)),
    ):
        with pytest.raises(TypeError, match=r"both host and GPU arrays.*cupy\.asarray.*\.get\(\)"):
            call()
    assert host.tolist() == device.get(x).tolist() == [1, 1, 1]


def test_work_runs_on_the_arrays_device_and_two_do_not_mix(device, simulator):
    with device.xp.cuda.Device(1):
        elsewhere = device.put(np.ones(3))
    assert fm.sqrt(elsewhere).data.device_id == 1
    assert [(launch.name, launch.device) for launch in simulator.launches] == [("fastmath_sqrt_wide", 1)]
    with pytest.raises(ValueError, match=r"GPUs \[0, 1\]: move them"):
        fm.add(elsewhere, device.put(np.ones(3)))


@pytest.mark.parametrize("size", [9, 5000])
def test_overlap_is_found_between_separate_imports_of_one_memory(device, size):
    """As are views of one of PyTorch's tensors."""
    x = np.arange(float(size))
    calls = [(fm.negative, lambda x: -x), (fm.fuse(lambda x: x * 2 + 1), lambda x: x * 2 + 1)]
    for source, target in [(np.s_[:-1], np.s_[1:]), (np.s_[1:], np.s_[:-1]), (np.s_[::-1], np.s_[:])]:
        for function, formula in calls:
            memory, expected = device.put(x), x.copy()
            expected[target] = formula(x[source])
            function(device.xp.from_dlpack(memory[source]), out=device.xp.from_dlpack(memory[target]))
            assert_same_bits(device.get(memory), expected)
    memory = device.put(x)
    a, b = device.xp.from_dlpack(memory), device.xp.from_dlpack(memory)
    fm.fuse(lambda a: (a + 1, a.sum() + a))(a, out=(b, None))
    fm.fuse(lambda a: (a, a))(device.put(x), out=(a, b), req="add")
    assert_same_bits(device.get(memory), 3 * x + 1)


@pytest.mark.parametrize("count", [5, 110, 140])
def test_more_arrays_than_a_kernel_takes_run_unfused(device, count):
    fused, arrays = fm.fuse(lambda *x: sum(x[1:], x[0])), [device.put(np.ones(3))] * count
    assert fm.explain(fused, *arrays).backend == ("cuda" if count < 120 else "numpy")
    assert device.get(fused(*arrays)).tolist() == [count] * 3


def test_an_older_cupy_refuses_only_what_it_gets_wrong(device, monkeypatch):
    def ones(*shape, dtype="f4"):
        return device.xp.broadcast_to(device.put(np.ones(shape[-1], dtype)), shape)

    def explained(rows):
        """The checks come before any memory is allocated."""
        return fm.explain(fm.add, ones(rows, 2**16), ones(2**16)).backend

    refused_before = {
        "14.1": [lambda: explained(2**15 + 1), lambda: fm.explain(fm.fuse(lambda x: x.sum()), ones(2**15 + 1, 2**16))],
        "14.0": [
            lambda: fm.less(ones(2, dtype="i8"), ones(2, dtype="u8")),
            *(lambda half=half: fm.fuse(lambda x: x.astype(half))(ones(2)) for half in HALVES[1:]),
        ],
    }
    for version in ("13.6.0", "14.0.1", "14.1.0"):
        monkeypatch.setattr(device.xp, "__version__", version)
        assert explained(2**15) == "cuda"
        assert device.get(fm.sqrt(ones(2))).tolist() == [1, 1]
        for least, calls in refused_before.items():
            for call in calls:
                if version < least:
                    with pytest.raises(RuntimeError, match=f"needs CuPy {least} or later, and this is {version}"):
                        call()
                else:
                    call()


def test_cupys_own_function_gets_no_keyword_that_it_lacks(device):
    x = device.put(np.array([8 + 0j]))
    assert np.allclose(device.get(fm.log2(x, order="K", subok=True, where=True)), 3)
    for keyword in ({"order": "F"}, {"signature": "D->D"}, {"where": x == x, "out": x}):
        with pytest.raises(TypeError, match=f"CuPy's own, which takes no `{next(iter(keyword))}=`"):
            fm.log2(x, **keyword)


def test_a_result_of_no_dimensions_stays_on_the_device(device):
    assert device.run(fm.sqrt, np.array(4.0)) == 2


def test_a_complex_function_with_no_kernel_goes_to_cupys_own(device):
    x = device.put(np.array([8 + 0j]))
    assert "CuPy" in fm.explain(fm.log2, x).why
    assert np.allclose(device.get(fm.log2(x)), 3)


def test_work_goes_to_the_current_stream_and_waits_for_nothing(device):
    cupy = device.xp
    x = cupy.full(1000, 4.0)
    out = fm.sqrt(x)
    cupy.cuda.Device().synchronize()
    # A capture fails if anything synchronises or copies to the host, and records only this stream's work.
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        fm.sqrt(out, out=out)
        graph = stream.end_capture()
        assert (out.get() == 2).all()
        graph.launch(stream)
        assert (out.get() == np.sqrt(2)).all()


@pytest.mark.many_kernels
def test_more_than_2_to_the_31_elements(device):
    cupy, count = device.xp, 2**31 + 5
    if cupy.cuda.Device().mem_info[0] < 3 * count:
        pytest.skip("needs 6 GiB on the GPU")
    x = cupy.ones(count + 1, np.int8)
    for view in (x[:-1], x[1:]):
        result = fm.add(view, 2)
        assert int(result.min()) == int(result.max()) == 3
        del result


def test_cupy_is_not_imported_for_those_who_have_not():
    run_python(
        "import sys, fastmath as fm; fm.round(fm.log([2.0]), 1); fm.add('a', 'b'); assert 'cupy' not in sys.modules"
    )


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_every_function_of_halves_that_has_a_loop_has_a_gpu_kernel(device, dtype):
    host = np.ones(2, dtype)
    for function in (f for f in UFUNCS.values() if f.nin < 3 and f._namesake is not None):
        with contextlib.suppress(TypeError):
            is_ours = fm.explain(function, *[host] * function.nin).backend != "numpy"
            assert (fm.explain(function, *[device.put(host)] * function.nin).backend == "cuda") == is_ours, function
