"""The comparison that the other tests rely on tells apart all that a program can."""

import warnings

import numpy as np
import pytest
from support.accelerated import assert_alike, behaviour, namespace_of

#: Two bodies of a function of one array, which differ in one thing.
PAIRS = {
    "a last bit": ("return x + 1", "return np.nextafter(x + 1, 9)"),
    "the sign of a zero": ("return x * 0.0", "return x * -0.0"),
    "that of an imaginary zero": ("return x + 0j", "return np.conj(x + 0j)"),
    "that of Python's zero": ("return 0.0", "return -0.0"),
    "a NaN": ("return x * np.nan", "return x * np.inf"),
    "the byte of a bool": ("return np.uint8([1]).view(bool)", "return np.uint8([2]).view(bool)"),
    "a scalar's type": ("return 1.0", "return np.float64(1)"),
    "byte order": ("return np.zeros(2, '<f8')", "return np.zeros(2, '>f8')"),
    "strides": ("return x.copy('C')", "return x.copy('F')"),
    "ownership": ("return x.copy()", "return x.copy()[:]"),
    "writeability": ("return x[:]", "return np.broadcast_to(x, x.shape)"),
    "identity with an input": ("return x", "return x.copy()"),
    "identity of results": ("y = x[:]; return y, y", "return x[:], x[:]"),
    "shared memory": ("return x[:]", "return x.copy()[:]"),
    "a place in shared memory": ("x[:] = 0; return x[0]", "x[:] = 0; return x[1]"),
    "a write to an input": ("pass", "x[0, 0] = 9"),
    "a length": ("return [x]", "return [x, x]"),
    "the order of keys": ("return dict(a=1, b=1)", "return dict(b=1, a=1)"),
    "a repeated warning": ("warn('w')", "warn('w'); warn('w')"),
    "a warning's line": ("warn('w')", "\n    warn('w')"),
    "a warning's category": ("warn('w')", "warn('w', RuntimeWarning)"),
    "a warning's turn": ("warn('w'); log.append(1)", "log.append(1); warn('w')"),
    "an error's text": ("x[5]", "x[6]"),
    "an error's columns": ("(x + x[:, :2]) + x", "x + (x + x[:, :2])"),
}


def _behaviour_of(body):
    log = []
    f = namespace_of(f"def f(x):\n    {body}", False, log=log, warn=warnings.warn)["f"]
    return behaviour(f, np.arange(1.0, 7).reshape(2, 3).copy(), log=log)


@pytest.mark.parametrize("name", PAIRS)
def test_a_difference_is_seen(name):
    first, second = PAIRS[name]
    assert_alike(_behaviour_of(first), _behaviour_of(first))
    with pytest.raises(AssertionError):
        assert_alike(_behaviour_of(first), _behaviour_of(second))


def test_any_nan_matches_any_other():
    assert_alike((np.full(2, np.nan), np.nan), (np.full(2, -np.nan), -np.nan))
