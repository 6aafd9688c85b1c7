"""What holds for every other library, and the programs in docs/examples."""

import re

import pytest
from support import assert_same_bits, run_python

import fastmath as fm
from tools import ROOT


def test_none_is_imported_unless_its_arrays_are_used():
    run_python("""
        import sys
        import numpy as np
        import fastmath as fm

        x = np.ones(3).view(type("Subclass", (np.ndarray,), {}))
        fm.log(x), fm.round(x), fm.histogram(x), fm.fuse(lambda x: x + 1)(x)
        loaded = {"pandas", "xarray", "dask", "distributed", "torch", "scipy", "pint", "astropy"} & set(sys.modules)
        assert not loaded, loaded
    """)


def test_importing_leaves_what_is_slow_until_it_is_used():
    run_python("""
        import sys
        import numpy

        before = set(sys.modules)
        import fastmath

        slow = {"fractions", "dataclasses", "numpy.typing", "numpy.ma", "numba", "ml_dtypes", "cupy", "threadpoolctl"}
        slow |= {"fastmath._fusion.fused"}
        loaded = slow & (set(sys.modules) - before)
        assert not loaded, loaded
    """)


def test_round_takes_numpys_name_for_its_argument():
    assert_same_bits(fm.round(a=[1.26], decimals=1), [1.3])
    assert_same_bits(fm.round(x=[1.26], decimals=1), [1.3])
    for keywords in ({}, {"x": 1.0, "a": 1.0}):
        with pytest.raises(TypeError, match="exactly one array"):
            fm.round(**keywords)


@pytest.mark.parametrize(
    ("name", "size", "library"),
    [("log_returns", 10, "pandas"), ("loss_and_gradients", 10, "numpy"), ("trip_distances", 10000, "distributed")],
)
def test_an_example_agrees_with_numpy_and_prints_both_times(name, size, library):
    pytest.importorskip(library)
    # Each compares its own results.
    printed = run_python("", str(ROOT / "docs" / "examples" / f"{name}.py"), f"--size={size}").stdout
    assert re.findall(r"^(\w+): [\d.]+ s$", printed, re.MULTILINE) == ["numpy", "fastmath"]
