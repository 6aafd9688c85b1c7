"""What the tests of other libraries' arrays share."""

import functools

import numpy as np
import pytest

import fastmath as fm

#: NumPy's float32 functions differ from ours on many of these, so equal bits show whose kernel ran.
X = np.random.default_rng(0).uniform(0.1, 4, 600).astype(np.float32)
Y = np.random.default_rng(1).uniform(0.1, 4, 600).astype(np.float32)


def _kl(a, b):
    return a * fm.log(a / b) - a + b


kl = fm.fuse(_kl)
both = fm.fuse(lambda a, b: (fm.log(a) + b, a > b))
centred = fm.fuse(lambda a: a - a.mean())

#: Each takes two arrays, and has one result of their shape.
FUNCTIONS = {
    "log": lambda x, y, call: call(fm.log, x),
    "add": lambda x, y, call: call(fm.add, x, y),
    "power": lambda x, y, call: call(fm.power, x, y),
    "reflected": lambda x, y, call: call(fm.subtract, 2, x),
    "floor_divide": lambda x, y, call: call(fm.floor_divide, x, y),
    "less": lambda x, y, call: call(fm.less, x, y),
    "round": lambda x, y, call: call(fm.round, x, 2, ties="away", exact=True),
    "clip": lambda x, y, call: call(fm.clip, x, 1, 2),
    "clip above": lambda x, y, call: call(fm.clip, x, max=2),
    "sigmoid": lambda x, y, call: call(fm.sigmoid, x),
    "softplus": lambda x, y, call: call(fm.softplus, x, beta=2),
    "gelu": lambda x, y, call: call(fm.gelu, x, approximate="tanh"),
    "fused": lambda x, y, call: call(kl, x, y),
}
every_function = pytest.mark.parametrize("name", FUNCTIONS)


def on_our_kernels(function, *arguments, **keywords):
    assert fm.explain(function, *arguments, **keywords).backend != "numpy"
    return function(*arguments, **keywords)


def apply(name, x, y):
    return FUNCTIONS[name](x, y, on_our_kernels)


@functools.cache
def expected(name):
    """On plain arrays, whose values the other tests check."""
    return apply(name, X, Y)
