"""A fused result has the byte order that NumPy gives for the same body."""

import numpy as np
import pytest
from support import assert_same_bits

import fastmath as fm
from fastmath._executor.batches import LEAST_SIZE


def updated(x):
    y = x.copy()
    y += 1
    return y


def with_a_new_part(x):
    y = (x * 1j).astype(">c16")
    part = y.real
    part += 2
    return y, part


def read_by_a_later_pass(x):
    y = (x + 1).astype(">i4")
    return y[::-1] * 2, y.T


BODIES = {
    "astype": lambda x: (x * 255).astype(">u2"),
    "astype back": lambda x: x.astype(x.dtype.newbyteorder()),
    "astype with no copy": lambda x: x.astype(x.dtype, copy=False),
    "argument": lambda x: x,
    "copy": lambda x: (x.copy(), np.copy(x)),
    "like": lambda x: (np.zeros_like(x), np.ones_like(x), np.ones_like(x, ">i2"), np.ones_like(x, np.dtype("f4"))),
    "views": lambda x: (x[::-1], x.T, x.ravel(), x[0], x[0, 0], x.flatten()),
    "parts": lambda x: (x.real, x.imag, x.conj(), x.astype(">c8").real, x.astype(">c8").imag),
    "arithmetic": lambda x: (x + 1, -x, np.where(x > 2, x, x), x.clip(1, 2)),
    "reductions": lambda x: (x.max(0), x.max(), x.max(0).astype(">f4"), np.copy(x.max().astype(">f4"))),
    "update": updated,
    "update of a part": with_a_new_part,
    "later pass": read_by_a_later_pass,
}


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.parametrize("dtype", ["<f8", ">f8", ">f4", ">f2", ">i2"])
@pytest.mark.parametrize("columns", [1, 7, LEAST_SIZE])
def test_each_result_has_numpys_dtype(name, dtype, columns):
    x = (np.arange(2 * columns).reshape(2, columns) % 5).astype(dtype)
    fused = fm.fuse(BODIES[name])
    assert fm.explain(fused, x).backend != "numpy"
    for _ in range(3):
        assert_same_bits(fused(x), BODIES[name](x))


@pytest.mark.parametrize("result", ["<f4", ">f4"])
@pytest.mark.parametrize("target", ["<f4", ">f4", ">f8"])
@pytest.mark.parametrize("req", ["write", "add"])
def test_out_gets_the_values(result, target, req):
    fused, x = fm.fuse(lambda x: (x * 3).astype(result)), np.arange(40.0)
    for _ in range(3):
        out = np.ones(40, target)
        assert fused(x, out=out, req=req) is out
        assert_same_bits(out, (x * 3 + (req == "add")).astype(target))


def test_compiled_steps_end_in_the_byte_order_too():
    pytest.importorskip("llvmlite")
    fused, x = fm.fuse(lambda x: (x * 3 + 1).astype(">f4")), np.arange(400.0)
    with fm.options(jit="always"):
        assert_same_bits(fused(x), (x * 3 + 1).astype(">f4"))
        assert fm.explain(fused, x).compiled_steps
