"""How element-wise calls read CuPy's arrays, and that a repeated call is launched as rightly as a first one."""

import itertools

import numpy as np
import pytest
from support import HALVES, assert_same_bits, name_of

import fastmath as fm
from fastmath._backends.cuda import headers, kernels


def numbered(*shape, dtype=np.float32):
    return (np.arange(np.prod(shape)) % 101).astype(dtype).reshape(shape)


@pytest.mark.parametrize("columns", [64, 63])
@pytest.mark.parametrize("other", ["row", "column"])
def test_a_matrix_beside_a_row_or_a_column_has_wide_loads_and_no_division(device, simulator, other, columns):
    matrix, line = numbered(32, columns), numbered(columns) if other == "row" else numbered(32, 1)
    assert_same_bits(device.run(fm.subtract, matrix, line), matrix - line)
    (launch,) = simulator.launches
    is_line_wide = other == "row" and columns % 4 == 0
    assert launch.loads.by_width[16] == matrix.nbytes * (1 + is_line_wide)
    assert launch.stores.by_width == {16: matrix.nbytes}
    assert launch.integer_divisions == 0


def test_only_dense_aligned_outputs_take_wide_stores(device, simulator):
    x, out = device.put(np.ones((8, 6))), device.put(np.ones((8, 6)))
    for view in (np.s_[:], np.s_[1:], np.s_[:, 1:], np.s_[:, ::2]):
        fm.sqrt(x[view])
        fm.sqrt(x[view], out=out[view])
    fm.sqrt(x.T)
    fm.sqrt(x.reshape(-1)[1:], out=out.reshape(-1)[1:])
    assert [max(launch.stores.by_width) for launch in simulator.launches] == [16, 16, 16, 16, 16, 8, 16, 8, 16, 8]


VIEWS = [
    lambda x: x[:2, :3, :8],
    lambda x: x[1:3, 2:5, 4:12],
    lambda x: x[1:3, 1:4, 1:9],
    lambda x: x[3:1:-1, :6:2, 15:7:-1],
    lambda x: x.transpose(2, 1, 0)[:2, :3, :8],
    lambda x: x[0, 0, 4:12],
    lambda x: x[0, 0, 3:11],
    lambda x: x[0, :3, :1],
    lambda x: x[:2, :1, 5:6],
    lambda x: x[:2, :1, :8],
    lambda x: x[1, 2, 3:4],
    lambda x: x[1, 2, 3, ...],
]


@pytest.mark.parametrize(
    "dtype",
    [np.float32, *(pytest.param(x, marks=pytest.mark.many_kernels) for x in (np.int8, np.float16, np.complex128))],
)
@pytest.mark.parametrize("columns", [8, pytest.param(7, marks=pytest.mark.many_kernels)])
def test_views_of_every_kind_are_read_rightly_twice(device, dtype, columns):
    host, first = numbered(8, 6, 16, dtype=dtype), numbered(2, 3, columns, dtype=dtype)
    x, a = device.put(host), device.put(first)
    for view, _ in itertools.product(VIEWS, range(2)):
        cut = np.s_[..., :columns] if view(host).ndim else ...
        assert_same_bits(device.get(fm.subtract(a, view(x)[cut])), first - view(host)[cut])


def test_indices_are_right_around_2_to_the_32(device):
    """The kernel's own arithmetic, at places that only a huge array has."""
    body = "const InnerAxis axes[] = {{}, {length, reciprocal}}; Indices<2> at(place, axes);"
    body += "row = at.along[0], column = at.along[1];"
    names = ["uint64 place", "uint64 length", "uint64 reciprocal"]
    kernel = kernels.elementwise_kernel(
        "indices", names, ["int64 row", "int64 column"], body, headers.inlined(["indices.hpp"])
    )
    for length in (2, 3, 7, 1 << 16, 1_000_003, (1 << 31) - 1):
        last = min((2**64 - 1) // length, 1 << 40)
        places = np.array([max(n - back, 0) for n in (1 << 32, last, last - last % length) for back in range(3)])
        row, column = device.xp.empty((2, places.size), np.int64)
        kernel(device.put(places.astype("u8")), np.uint64(length), np.uint64(-(-(2**64) // length)), row, column)
        assert_same_bits(device.get((row, column)), np.divmod(places, length))


def test_a_repeated_call_heeds_each_overlap_and_alignment(device):
    """All these calls have the same shapes and strides."""
    host = numbered(64)
    for source, target in itertools.product([32, 0, 12, 16, 20, 1, 31], [16, 17]):
        memory, expected = device.put(host), host.copy()
        expected[target : target + 16] = -host[source : source + 16]
        fm.negative(memory[source : source + 16], out=memory[target : target + 16])
        assert_same_bits(device.get(memory), expected)
    for source in (40, 31, 16, 12, 13):
        memory, expected = device.put(host), host.copy()
        expected[16:32].reshape(4, 4)[:] = host[48:].reshape(4, 4) - host[source : source + 4]
        fm.subtract(memory[48:].reshape(4, 4), memory[source : source + 4], out=memory[16:32].reshape(4, 4))
        assert_same_bits(device.get(memory), expected)


def test_a_repeated_call_heeds_its_scalars_order_and_mask(device):
    host = numbered(4, 4, dtype=np.int8)
    x = device.put(host)
    for number in (1, 2):
        assert_same_bits(device.get(fm.add(x, number)), host + number)
    with pytest.raises(OverflowError):
        fm.add(x, 300)
    assert [fm.add(x, 1, order=order).flags.f_contiguous for order in "KFCF"] == [False, True, False, True]
    out = fm.add(x, 1, out=device.put(host))
    assert_same_bits(device.get(fm.add(x, 2, out=out, where=False)), host + 1)


def test_a_repeated_call_runs_on_the_arrays_device(device, simulator):
    arrays = []
    for number in (0, 1):
        with device.xp.cuda.Device(number):
            arrays.append(device.put(np.ones(4)))
    for current, x in itertools.product((0, 1, 0), arrays * 2):
        with device.xp.cuda.Device(current):
            assert fm.sqrt(x).data.device_id == simulator.launches[-1].device == x.data.device_id


def test_a_repeated_fused_call_is_one_launch_with_its_own_arguments(device, simulator):
    fused = fm.fuse(lambda x, y, scale: x * y + scale)
    for rows, scale in itertools.product((2, 3), (1.0, 2.0)):
        x, y = numbered(rows, 4), numbered(4) + scale
        simulator.log.clear()
        assert_same_bits(device.get(fused(device.put(x), device.put(y), scale)), x * y + scale)
        assert (len(simulator.launches), len(simulator.allocations)) == (1, 3)


@pytest.mark.parametrize("dtype", HALVES, ids=name_of)
def test_a_half_scalar_may_come_from_the_host(device, dtype):
    x = numbered(9, dtype=dtype)
    assert_same_bits(device.run(fm.add, x, dtype.type(2)), x + dtype.type(2))
