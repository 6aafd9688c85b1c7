"""What a release has pickled opens whole. Each file in `released/` is named for the commit that wrote it."""

import io
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from support import assert_same_bits, run_python

import fastmath as fm
from fastmath._released import _MOVED

FOLDER = Path(__file__).parent / "released"
#: How many functions each holds.
RELEASES = {"42a3e43": {"functions": 94}, "ea28852": {"functions": 157, "special": 20}}
X = np.arange(1.0, 9)


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def stored(release):
    return pickle.loads((FOLDER / f"{release}.pickle").read_bytes())


def test_every_file_and_every_entry_is_tested(release, stored):
    assert {path.stem for path in FOLDER.iterdir()} == RELEASES.keys()
    assert stored.keys() == {*RELEASES[release], "array", "histogram", "explanation", "fused"}


def test_each_function_is_todays(release, stored):
    for key, count in RELEASES[release].items():
        module = fm.special if key == "special" else fm
        assert len(stored[key]) == count
        assert [name for name, function in stored[key].items() if function is not getattr(module, name)] == []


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


def test_no_old_name_is_kept_that_no_release_needs():
    named = set()

    class Recording(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module, name))
            return super().find_class(module, name)

    for path in FOLDER.glob("*.pickle"):
        Recording(io.BytesIO(path.read_bytes())).load()
    assert {(f"fastmath.{old}", name) for old, homes in _MOVED.items() for name in homes} <= named
    with pytest.raises(AttributeError, match="format_number"):
        pickle.loads(b"cfastmath._config\nformat_number\n.")


def test_new_pickles_name_no_old_module(stored):
    pickled = pickle.dumps(stored, protocol=2)
    assert b"Explanation\n" in pickled
    assert [old for old in _MOVED if f"fastmath.{old}\n".encode() in pickled] == []


def test_a_fused_function(stored):
    assert "log1p(" in fm.explain(stored["fused"], X).program
    assert_same_bits(stored["fused"](X), fm.log1p(X))


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="it holds the bytecode of Python 3.11")
def test_an_accelerated_function_that_was_stored_by_value():
    """It has an expression, a run, an update, both loops, a power and two namesakes."""
    pytest.importorskip("cloudpickle")
    y = X * 2
    z = y + X**3
    z[1:] += 300 * (y - X)[1:]
    code = f"""
        import cloudpickle, pickle, pathlib, numpy as np
        f = pickle.loads(pathlib.Path({str(FOLDER / "ea28852.cloudpickle")!r}).read_bytes())
        x = np.arange(1.0, 9)
        print({{float(f(x)) for _ in range(40)}}, pickle.loads(cloudpickle.dumps(f))(x))
    """
    wanted = float((z + 2).sum() + 1)
    assert run_python(code).stdout == f"{{{wanted}}} {wanted}\n"
