"""What a release has pickled opens whole. Each file in `released/` is named for the commit that wrote it."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from support import assert_same_bits

import fastmath as fm
from fastmath._released import _MOVED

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


def test_a_block_of_options():
    # It had no reducer, so this is its class and its attributes.
    pickled = b"\x80\x02cfastmath._wrapper.options\nscope\n)\x81}V_named\n}Vdefault_float\nVfloat32\nssb."
    with pickle.loads(pickled):
        assert_same_bits(fm.sqrt(np.arange(4)), np.sqrt(np.arange(4, dtype=np.float32)))


@pytest.mark.parametrize(
    ("name", "arguments", "wanted"),
    [
        ("where", (X > 4, X, 0), np.where(X > 4, X, 0)),
        ("clip", (X, 2, 5), np.clip(X, 2, 5)),
        ("leaky_relu", (-X, 0.5), -X / 2),
        ("bitwise_and", (12, 10), 8),
    ],
)
def test_a_ufunc_that_had_no_public_name(name, arguments, wanted):
    function = pickle.loads(f"cfastmath._wrapper.ufunc\nprivate_ufunc\n(V{name}\ntR.".encode())
    assert_same_bits(function(*arguments), wanted)


def test_a_dask_task_of_round():
    pytest.importorskip("dask.array")
    # A task, whose attributes are a call of four fields, the count of its inputs, and the caller's options.
    pickled = (
        b"\x80\x02cfastmath._interop.dask\n_Task\n)\x81}("
        b"Vcall\ncfastmath._interop.calls\nCall\n("
        b"cfastmath._functions.rounding\n_Rounding\n)\x81}(Vdecimals\nK\x00Vties\nVaway\nVexact\n\x89ub))}t\x81"
        b"Vinput_count\nK\x01"
        b"Voptions\ncfastmath._interop.dask\nCallersOptions\n)\x81}(Voptions\n}Vthreads\nK\x01sVerrors\n}ubub."
    )
    assert_same_bits(pickle.loads(pickled)(X + 0.5, True), X + 1)


def test_an_old_module_has_only_the_names_that_were_pickled():
    with pytest.raises(AttributeError, match="read_environment"):
        pickle.loads(b"cfastmath._wrapper.options\nread_environment\n.")


def test_new_pickles_name_no_old_module(stored):
    pickled = pickle.dumps((stored, fm.options(threads=1)), protocol=2)
    assert b"fastmath._core.explanation\n" in pickled
    assert [old for old in _MOVED if f"fastmath.{old}\n".encode() in pickled] == []


def test_a_fused_function(stored):
    assert "log1p(" in fm.explain(stored["fused"], X).program
    assert_same_bits(stored["fused"](X), fm.log1p(X))
