"""Runs source as it is and accelerated, and tells what its sites did."""

import contextlib
import textwrap
import warnings

import numpy as np

from fastmath._accelerate import sites
from fastmath._accelerate.imports import code_of_file

#: Elements that are fused at a line's first run, and elements that go one operation at a time.
LARGE, SMALL = 300_000, 7


def namespace_of(source, is_accelerated, **names):
    text, namespace = textwrap.dedent(source), {"np": np, "__name__": "example", **names}
    exec(
        code_of_file(text.encode(), "example.py") if is_accelerated else compile(text, "example.py", "exec"), namespace
    )
    return namespace


@contextlib.contextmanager
def outcomes():
    """Each is a word, with a count of operations or else a reason."""
    seen = []
    earlier = sites.observe(lambda word, _, detail: seen.append((word, detail[0] if type(detail) is tuple else detail)))
    try:
        yield seen
    finally:
        sites.observe(earlier)


def behaviour(function, *arguments):
    """What it returns or raises, and the messages and lines of its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*arguments)
        except Exception as error:
            result = f"{type(error).__name__}: {error}"
    return result, sorted({(str(each.message), each.lineno) for each in caught})


def assert_alike(ours, theirs):
    assert type(ours) is type(theirs), (ours, theirs)
    if type(ours) in (tuple, list):
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair)
    elif isinstance(ours, (np.ndarray, np.generic)):
        assert (ours.dtype, ours.shape, ours.flags.owndata) == (theirs.dtype, theirs.shape, theirs.flags.owndata)
        np.testing.assert_array_equal(ours, theirs)
    else:
        assert ours == theirs or (ours != ours and theirs != theirs), (ours, theirs)
