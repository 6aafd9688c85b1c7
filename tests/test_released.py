"""What a release has pickled opens whole. Each file in `released/` is named for the commit that wrote it."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from support import assert_same_bits

import fastmath as fm

X = np.arange(1.0, 9)


@pytest.fixture(params=["42a3e43"])
def stored(request):
    return pickle.loads((Path(__file__).parent / "released" / f"{request.param}.pickle").read_bytes())


def test_each_function_is_todays(stored):
    assert len(stored["functions"]) > 80
    for name, function in stored["functions"].items():
        assert function is getattr(fm, name), name


def test_an_array(stored):
    assert type(stored["array"]) is fm.Array
    assert_same_bits(stored["array"], X)


def test_a_histogram(stored):
    assert type(stored["histogram"]) is type(fm.self_binning_histogram(X, num_bins=2))
    assert stored["histogram"].counts.tolist() == [4, 4, 0]
    np.testing.assert_allclose(stored["histogram"].edges, [1, 4.50035, 8.0007], rtol=1e-15)


def test_an_explanation(stored):
    explanation = stored["explanation"]
    assert type(explanation) is type(fm.explain(fm.log, X))
    assert (explanation.backend, explanation.threads, explanation.dtype) == ("simd", 1, np.float64)
    assert str(explanation).startswith("float64 on simd")


def test_a_fused_function(stored):
    assert "log1p(" in fm.explain(stored["fused"], X).program
    assert_same_bits(stored["fused"](X), fm.log1p(X))
