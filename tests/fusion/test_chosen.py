"""`fuse` computes on what a mask chooses. The elements that it leaves out neither warn nor get a gradient."""

import numpy as np
import pytest
from support.accelerated import assert_alike, behaviour

import fastmath as fm
from fastmath._table import OPERATIONS

X = np.array([[4.0, -1, 0.25], [0, np.inf, 16]])
MASK = np.array([[True, False, True], [False, False, True]])


def body_of(statements):
    names = {"np": np, "fm": fm}
    exec(f"def body(x, m):\n y = x.copy()\n {statements}\n return y", names)
    return names["body"]


def seen(function, *arguments):
    found = behaviour(function, *arguments)
    result = (found.result.kind, found.result.text) if hasattr(found.result, "frames") else found.result
    return result, [x.text for x in found.log]


TRACED = [
    *("y[m] = np.sqrt(x[m]) / x[m]", "y[m] += 1 / x[m]", "t = x[m]; t *= t; y[m] -= t", "y = fm.sqrt(x[m]).sum()"),
    *("y = np.mean(1 / x[m])", "y = (x[m] > 1).sum()", "y = np.any(x[m] < 0)", "y[m] = np.where(x[m] > 1, 2.0, 0)"),
    *("y[m] = np.clip(x[m] * 2, 1, 9)", "y = m * 1; y[m] += 2", "y = m * 1; y[m] = x[m] * 2", "y[m] = x[m] ** 2"),
    *("k = x > 1; y[k] = -y[k]", "k = m[:, 0]; y[k] = 2 * x[k]", "y = x.astype('f4'); y[m] = x[m] * 1e38"),
]
UNFUSED = [
    *("y = x[m] * 2", "y = x[m].max()", "y[m] = x[m[::-1]]", "y[m] = x[m] + x[0]", "y[m] = x[m][::-1]"),
    *("y = len(x[m]) * x", "y[m] = 1 / (x[m] > 0)", "y[m] = x[m] // 0", "y[m] = x[m].cumsum()", "y[0] = x[m]"),
    *("y = x[m].sum(0)", "t = x[m]; t[0] = 1; y[m] = t", "y[m] = x[m].astype(int)", "y[m] = abs(x[m] * 1j)"),
]


@pytest.mark.parametrize("statements", TRACED + UNFUSED)
@pytest.mark.parametrize("mask", [MASK, ~MASK, MASK & False, MASK | True, MASK[:1]], ids=range(5))
@pytest.mark.parametrize("order", ["C", "F"])
def test_it_behaves_as_its_body(statements, mask, order):
    fused, x = fm.fuse(body := body_of(statements)), X.copy(order)
    assert (fm.explain(fused, X, MASK).backend != "numpy") == (statements in TRACED)
    (result, warned), (expected, expected_warnings) = seen(fused, x, mask), seen(body, x, mask)
    assert_alike(result, expected)
    assert warned == expected_warnings or warned == expected_warnings[:1] == ["Mean of empty slice"]


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "?"])
@pytest.mark.parametrize("row", [x for x in OPERATIONS.values() if x.public and not x.parameters], ids=lambda x: x.name)
def test_no_function_warns_of_what_is_left_out(row, dtype):
    function, x = getattr(fm, row.public_name), np.array([0, 1, -1, 100]).astype(dtype)
    for others in ([0], [np.inf], [-2.5], [3]):
        fused = fm.fuse(lambda x, m, *others: np.any(function(x[m], *others)))
        assert behaviour(fused, x, np.zeros(4, bool), *others * (row.input_count - 1)).log == []


def test_only_what_is_chosen_passes_a_gradient():
    def body(x, m, scale):
        y = x.copy()
        y[m] = scale * np.sqrt(x[m])
        return y, (1 / x[m]).sum()

    _, pullback = fm.vjp(fm.fuse(body), X, MASK, 3.0)
    dx, _, dscale = pullback((np.ones_like(X), 2.0))
    assert dx.tolist() == [[3 / 4 - 2 / 16, 1, 3 - 32], [1, 1, 3 / 8 - 2 / 256]]
    assert dscale == 2 + 0.5 + 4


def test_a_gpu_has_the_cpus_result(device):
    fused = fm.fuse(body_of("y[m] += 1 / x[m]"))
    assert device.run(fused, X, MASK).tolist() == fused(X, MASK).tolist()
