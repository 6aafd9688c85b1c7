"""A pullback is that of the inputs as they were when `vjp` was called."""

import tracemalloc

import numpy as np
import pytest
from support import assert_same_bits

import fastmath as fm

BODIES = {
    "a product": lambda w, v: (w * w * v).sum(),
    "views": lambda w, v: w[::-1] * w.T * v[None],
    "a reduction that is returned": lambda w, v: (w * v).var(0, keepdims=True),
    "a view of a result": lambda w, v: (total := w.cumsum(), total[1:] * total[:-1] * v[0]),
    "an assignment": lambda w, v: (y := w * v, y.__setitem__(0, w[1]), y, y * y)[2:],
    "an argument that is returned": lambda w, v: (w, fm.exp(w) * v),
}


def seed_for(y):
    return (1.0,) * len(y) if type(y) is tuple else 1.0


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.parametrize("is_closed_over", [False, True])
def test_inputs_outside_arrays_and_results_may_change(name, is_closed_over):
    w, v, body = np.array([1.0, 2, 4]), np.array([3.0, 5, 7]), BODIES[name]
    call = (lambda w: body(w, v), w) if is_closed_over else (body, w, v)
    y, at_once = fm.vjp(*call)
    expected = at_once(seed_for(y))
    y, pullback = fm.vjp(*call)
    for x in (w, v, *(y if type(y) is tuple else [y])):
        x -= 9
    for _ in range(2):
        gradients = pullback(seed_for(y))
        assert_same_bits(gradients, expected)
        gradients[0][:] = 0


def test_a_step_of_descent_in_place():
    w, scale = np.array([1.0, 2.0]), np.array(3.0)
    _, pullback = fm.vjp(lambda w, scale: (w * w).sum() * scale, w, scale)
    for _ in range(2):
        pullback(-1.0, out=(w, scale), req="add")
    assert (w.tolist(), scale) == ([1 - 12, 2 - 24], 3 - 10)


def peak_of(call):
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_broadcast_input_is_copied_at_its_own_size():
    row = np.arange(1000.0)
    wide = np.broadcast_to(row, (1000, 1000))
    assert peak_of(lambda: fm.vjp(lambda x: (x * x).sum(), wide)) < wide.nbytes / 8
    _, pullback = fm.vjp(lambda x: (x * x).sum(), wide)
    row[:] = 0
    assert_same_bits(pullback(1.0)[0], np.tile(2 * np.arange(1000.0), (1000, 1)))


def test_autograd_watches_tensors_and_we_keep_the_other_arrays():
    torch = pytest.importorskip("torch")
    outside, given = np.array([2.0, 3.0]), np.array([5.0, 7.0])
    fused = fm.fuse(lambda x, given: x * x * outside * given)
    x = torch.ones(2, dtype=torch.float64, requires_grad=True)
    y = fused(x, given)
    assert "Fastmath" in type(y.grad_fn).__name__
    outside[:] = given[:] = 0
    y.sum().backward()
    assert x.grad.tolist() == [20, 42]

    y = fused(x, given)
    with torch.no_grad():
        x += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()

    large = torch.ones(1 << 20, dtype=torch.float64, requires_grad=True)
    assert peak_of(lambda: fm.sum(large)) < 1 << 20
