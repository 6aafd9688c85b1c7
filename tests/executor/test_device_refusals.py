"""What a GPU cannot do is refused by name, before anything is launched."""

import numpy as np
import pytest
from support import assert_same_bits

import fastmath as fm

LAYER_NORM = fm.fuse(lambda x: (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True))
CALLS = {"sqrt": fm.sqrt, "cumsum": lambda x, **named: fm.cumsum(x, -1, **named), "rows": LAYER_NORM}


def view_of(device, offset, strides, dtype="f4"):
    memory = device.put(np.full(64, 4, dtype))
    return device.xp.ndarray((2, 4), dtype, memory.data + offset, strides)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(("offset", "strides"), [(2, (16, 4)), (0, (18, 4)), (0, (32, 6))])
def test_a_misaligned_array(device, call, offset, strides):
    aligned = view_of(device, 4, (16, 4))
    assert call(aligned).shape == (2, 4)
    with pytest.raises(ValueError, match="address or strides are not multiples of 4 bytes"):
        call(view_of(device, offset, strides))
    with pytest.raises(ValueError, match="address or strides are not multiples of 4 bytes"):
        call(aligned, out=view_of(device, offset, strides))


def test_the_stride_of_an_axis_of_one_element_may_be_anything(device):
    x = device.put(np.full(4, 4, "f4"))
    for stride in (0, 3):
        view = device.xp.ndarray((1, 4), "f4", x.data, (stride, 4))
        assert_same_bits(device.get(fm.add(view, 0, out=view)), np.full((1, 4), 4, "f4"))


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_broadcast_out(device, call):
    row = device.put(np.zeros(4))
    with pytest.raises(ValueError, match="cannot write to a broadcast GPU array"):
        call(device.put(np.arange(8.0).reshape(2, 4)), out=device.xp.broadcast_to(row, (2, 4)))
    assert not device.get(row).any()


def test_a_reduction_names_itself_when_host_and_device_arrays_mix(device):
    host, x = np.ones(3), device.put(np.ones(3))
    for function, first, named in [
        (fm.sum, x, {"where": host > 0}),
        (fm.sum, host, {"where": x > 0}),
        (fm.var, x, {"mean": host}),
        (fm.cumsum, x, {"out": host}),
        (fm.cumsum, host, {"out": x}),
    ]:
        with pytest.raises(TypeError, match=f"^{function.__name__} was given both host and GPU arrays"):
            function(first, **named)


def test_a_scan_into_another_gpu_launches_nothing(device, simulator):
    with device.xp.cuda.Device(1):
        out = device.put(np.ones(3))
    with pytest.raises(ValueError, match=r"^cumsum was given arrays on the GPUs \[0, 1\]"):
        fm.cumsum(device.put(np.ones(3)), out=out)
    assert not simulator.launches


def test_a_reduction_that_is_left_to_cupy_says_what_that_lacks(device):
    x, z = device.put(np.ones(3)), device.put(np.ones(3, complex))
    for function, name in ((fm.sum, "initial"), (fm.var, "ddof")):
        with pytest.raises(TypeError, match=f"^{function.__name__} needs a number for `{name}=`"):
            function(x, **{name: x[0]})
    with pytest.raises(TypeError, match="this var is CuPy's own, which takes no `where=`, because"):
        fm.var(z, where=x > 0)
    assert device.get(fm.var(z)) == 0
