"""A body that calls CuPy's functions is fused as if it called NumPy's."""

import numpy as np
import pytest
from support import assert_same_bits

import fastmath as fm

BODIES = [
    "xp.exp(-x * x) + xp.divide(x, 3) * xp.abs(x)",
    "xp.where(x > 0, xp.sqrt(scale) * x, xp.clip(x, -1, 0))",
    "xp.exp(x - xp.max(x, axis=1, keepdims=True)) / xp.sum(x, 1, keepdims=True)",
    "(x - xp.mean(x)) * xp.std(x) + xp.var(x, ddof=1) - xp.min(x)",
]


def body_of(xp, source, **names):
    return eval(f"lambda x, scale: {source}", {"xp": xp, **names})


@pytest.mark.parametrize("source", BODIES)
def test_the_bits_are_the_cpus(device, source):
    x = np.array([[-10, 1e-40, 2], [0.5, -0.25, 9.7]], "f4")
    fused = fm.fuse(body_of(device.xp, source))
    for scale in (2.0, 3.0):
        with np.errstate(all="ignore"), fm.options(backend="simd"):
            expected = fm.fuse(body_of(np, source))(x, scale)
        assert_same_bits(device.run(fused, x, scale), expected)


def test_host_arrays_are_still_refused(device):
    with pytest.raises(TypeError, match="Unsupported type"):
        fm.fuse(body_of(device.xp, "xp.exp(x)"))(np.ones(3), 1.0)


@pytest.mark.parametrize(
    "source", ["xp.add(total, 1, total) + x", "xp.add(total, 1, out=total) + x", "(xp.add.at(total, ..., 1), x)[1]"]
)
def test_a_write_to_an_outside_array_happens_at_every_call(device, source):
    total, x = device.put(np.zeros(3)), device.put(np.ones(3))
    fused = fm.fuse(body_of(device.xp, source, total=total))
    assert fm.explain(fused, x, 1.0).backend == "numpy"
    for _ in range(3):
        fused(x, 1.0)
    assert device.get(total).tolist() == [3, 3, 3]


def test_a_kernel_of_the_users_is_not_taken_for_its_namesake(device):
    double = device.xp._core.create_ufunc("cupy_exp", ("d->d",), "out0 = 2 * in0")
    fused = fm.fuse(body_of(device.xp, "double(x)", double=double))
    assert device.get(fused(device.put(np.ones(3)), 1.0)).tolist() == [2, 2, 2]
