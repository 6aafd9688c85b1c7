"""`import fastmath as np`."""

import functools
import importlib
import inspect
import itertools
import pkgutil
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import numpy as np
import pytest
from support import assert_same_bits, run_python

import fastmath as fm
from fastmath._ops.registry import OPS
from tools.build.derive import SUBMODULES

NAMESAKES = [name for name in fm._OURS if name in np.__all__]
HEAVY = [op.name.partition(".")[0] for op in OPS.values() if op.heavy]
UFUNC_NAMES = [name for name in NAMESAKES if type(getattr(np, name)) is np.ufunc]


def test_every_name_is_ours_or_numpys_own():
    assert {"log", "round", "where", "clip", "histogram"} < set(NAMESAKES)
    assert set(np.__all__) < set(fm.__all__) <= set(dir(fm))
    assert len(set(fm.__all__)) == len(fm.__all__)
    for name in {*np.__all__, "__array_api_version__", "version", "_NoValue"} - {"__version__"}:
        assert (getattr(fm, name) is getattr(np, name)) == (name not in {*NAMESAKES, *HEAVY}), name


def test_star_brings_both():
    code = """
        from fastmath import *
        import fastmath, numpy
        assert (log, relu, zeros, linalg) == (fastmath.log, fastmath.relu, numpy.zeros, numpy.linalg)
    """
    assert not run_python(code).stderr


def test_the_version_is_ours_and_numpys_is_in_its_submodule():
    assert fm.__version__ == fm.show_config("dicts")["fastmath"]["version"] != np.__version__
    assert fm.version.version == np.__version__


def test_a_missing_name():
    with pytest.raises(AttributeError, match="module 'fastmath' has no attribute 'lgo'"):
        _ = fm.lgo
    with pytest.raises(AttributeError, match=r"Use `np\.float64` instead"):
        _ = fm.float_
    for name in ("fastmath.nothing", "fastmath.linalg.nothing", "fastmath.zeros"):
        with pytest.raises(ModuleNotFoundError, match=name):
            importlib.import_module(name)
    with pytest.raises(ModuleNotFoundError, match=r"numpy\.linalg\._linalg is private"):
        importlib.import_module("fastmath.linalg._linalg")


def test_a_deprecated_name_warns_every_time(monkeypatch):
    def deprecated(name):
        warnings.warn(f"{name} is going", DeprecationWarning, stacklevel=2)
        return 1

    monkeypatch.setattr(np, "__getattr__", deprecated)
    for _ in range(2):
        with pytest.warns(DeprecationWarning, match="old_name is going"):
            assert fm.old_name == 1


def test_no_module_of_ours_has_a_name_of_numpys():
    # `from . import name` would find NumPy's.
    ours = {module.name for module in pkgutil.iter_modules(fm.__path__)}
    assert "_dropin" in ours
    assert ours & {*dir(np), *(module.name for module in pkgutil.iter_modules(np.__path__))} == {"_core"}
    assert not {module.name for module in pkgutil.iter_modules(fm._core.__path__)} & {*dir(np._core)}
    assert fm._core.multiarray is np._core.multiarray


def test_submodules_are_numpys_own_and_are_loaded_once():
    code = """
        import importlib, sys
        from fastmath.random import default_rng
        from fastmath.lib.stride_tricks import sliding_window_view
        import fastmath.linalg, fastmath.polynomial.chebyshev as chebyshev
        import numpy

        assert default_rng is numpy.random.default_rng and fastmath.linalg is numpy.linalg
        assert chebyshev is numpy.polynomial.chebyshev
        for name in sys.argv[1:]:
            module = importlib.import_module(f"fastmath.{name}")
            assert module is sys.modules[f"numpy.{name}"]
            assert module.__name__ == module.__spec__.name == f"numpy.{name}"
    """
    assert not run_python(code, *{*SUBMODULES} - {"fft"}, "lib.recfunctions", "ma.extras", "version").stderr


def test_each_public_submodule_has_a_stub():
    public = {name for name in np.__all__ if inspect.ismodule(getattr(np, name))}
    assert public - set(SUBMODULES) == {"core", "emath", "f2py"}  # deprecated, not importable, and a compiler


@pytest.mark.parametrize("name", UFUNC_NAMES)
def test_a_ufunc_has_all_of_numpys_attributes(name):
    ours, theirs = getattr(fm, name), getattr(np, name)
    assert isinstance(ours, np.ufunc)
    assert ours.__name__ == theirs.__name__
    for attribute in dir(theirs):
        if not attribute.startswith("_"):
            assert attribute in dir(ours)
            assert attribute == "outer" or getattr(ours, attribute) == getattr(theirs, attribute)


@pytest.mark.parametrize("name", NAMESAKES)
def test_a_namesake_compares_and_hashes_equal_to_numpys(name):
    ours, theirs = getattr(fm, name), getattr(np, name)
    assert (ours == theirs, theirs == ours, ours != theirs, theirs != ours) == (True, True, False, False)
    assert hash(ours) == hash(np.round if name == "around" else theirs)  # ours are one object, and NumPy's two


def test_namesakes_are_equal_only_where_numpys_are():
    for first, second in itertools.product(sorted({*NAMESAKES} - {"around"}), repeat=2):
        are_equal = getattr(np, first) == getattr(np, second)
        assert (getattr(fm, first) == getattr(np, second)) == are_equal, (first, second)
        assert (getattr(fm, first) == getattr(fm, second)) == are_equal, (first, second)
    assert fm.sincos not in (np.sin, np.cos, fm.sin, None)


def test_dir_lists_only_what_a_function_has():
    assert all(hasattr(fm.relu, name) for name in dir(fm.relu) if not name.startswith("_"))


X = np.array([[0.25, 4.0, 2.25], [9.0, 1.0, 6.25]])
PROGRAMS = [
    "np.add.reduce(array=x, axis=1, keepdims=True, initial=1)",
    "np.maximum.accumulate(x, 1)",
    "np.multiply.outer(x[0], x[1], dtype='f4')",
    "functools.reduce(np.maximum, [x, x[::-1], 3])",
    "np.apply_along_axis(np.sqrt, 0, x)",
    "np.vectorize(np.sqrt)(x)",
    "np.frompyfunc(np.sqrt, 1, 1)(x).astype(float)",
    "np.piecewise(x, [x > 2], [np.sqrt, np.negative])",
    "np.fromfunction(np.add, (2, 3))",
    "list(map(np.floor, x.flat))",
    "np.sqrt(x, None, dtype=np.float32, casting='unsafe', order='F')",
    "np.sqrt(memoryview(x))",
    "np.add(x, 1, signature='ff->f')",
    "np.around(x, decimals=1, out=None)",
    "np.clip(a=x, a_min=1, a_max=5, out=None)",
    "np.where(x > 2)",
    "np.histogram(a=x, bins=3, range=(0, 9), density=True, weights=None)[0]",
    "np.linalg.norm(np.random.default_rng(0).normal(size=3))",
    "np.round(a=x, decimals=1)",
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_numpys_ways_of_calling(program):
    result, expected = (eval(program, {"np": module, "x": X, "functools": functools}) for module in (fm, np))
    assert type(result) is type(expected)
    assert_same_bits(result, expected)


@pytest.mark.parametrize("function", [fm.log, fm.sigmoid])
def test_pandas_applies_a_function_to_the_whole_series(function):
    x = np.array([1, 2, 3], np.float32)
    result = pytest.importorskip("pandas").Series(x, list("abc")).apply(function)
    assert result.index.tolist() == list("abc")
    assert_same_bits(result, function(x))  # one by one, the elements would be Python's floats and give float64


NUMBA_PROGRAM = """
    import numpy
    from numba.core.registry import cpu_target

    def program(x):
        y = np.round(np.log(x) + np.zeros(x.size, np.float64), decimals=2)
        return np.histogram(np.where(y > 1, np.clip(y, 0, 2), np.abs(y)), 4)[0], y, np.where(y > 1)[0]

    x = numpy.linspace(0.5, 20, 50)
    for compiled, expected in zip(numba.njit(program)(x), program(x)):
        assert numpy.array_equal(compiled, expected)

    def templates(function):
        return getattr(cpu_target.typing_context._get_global_type(function), "templates", None)

    for name in set(np._OURS) & set(numpy.__all__) - {"around"}:
        assert templates(getattr(np, name)) == templates(getattr(numpy, name)), name
"""


@pytest.mark.parametrize(
    "imports",
    [
        "import sys, fastmath as np; assert 'numba' not in sys.modules; import numba",
        "import numba; numba.njit(lambda: 1)(); import fastmath as np",
    ],
    ids=["fastmath first", "numba first"],
)
def test_numba_compiles_our_namesakes(imports):
    if not importlib.util.find_spec("numba"):
        pytest.skip("needs numba")
    run_python(f"{imports}\n{textwrap.dedent(NUMBA_PROGRAM)}")


def test_numba_compiles_two_results_mixed_types_aliases_and_nan_to_num():
    numba = pytest.importorskip("numba")

    def program(x, n):
        quotient, remainder = fm.divmod(n, 3)
        bits = fm.bitwise_not(fm.left_shift(quotient, 2)) + fm.bitwise_xor(remainder, n)
        is_chosen = fm.logical_xor(fm.signbit(x), fm.logical_not(n))
        return bits, is_chosen, fm.fmax(fm.ldexp(fm.fabs(x), n), fm.fmod(x, 2)), fm.nan_to_num(x[0]), fm.radians(x[1])

    x, n = np.array([np.nan, -2.5, 7]), np.array([0, -4, 5])
    assert_same_bits(numba.njit(program)(x, n), program(x, n))


TYPED_PROGRAM = """
    from typing import Any, assert_type

    import numpy

    import fastmath as np
    import fastmath.linalg
    from fastmath import around, sigmoid, zeros
    from fastmath.random import default_rng
    from fastmath.typing import NDArray

    assert_type(default_rng(0), numpy.random.Generator)
    assert_type(np.random.default_rng(0), numpy.random.Generator)
    assert_type(fastmath.linalg.LinAlgError(), numpy.linalg.LinAlgError)
    assert_type(np.float32(1), numpy.float32)
    assert_type(np.pi, float)
    x: NDArray[np.float64] = zeros(3)
    assert_type(np.log(x, out=x, req="add"), NDArray[Any])
    assert_type(np.power(2, sigmoid(x)), NDArray[Any])
    assert_type(np.log(1.0), Any)
    assert_type(np.add.nin, int)
    function: numpy.ufunc = np.log
    around(x, ties="away")
    with np.patch_numpy() as patch:
        assert_type(patch.loops, dict[str, list[str]])

    # Under --strict, an error that does not come is an error.
    np.log(x, req="subtract")  # type: ignore[call-overload]
    np.add(x)  # type: ignore[call-overload]
    np.zeros(3, order="Z")  # type: ignore[call-overload]
    np.round(x, ties=1)  # type: ignore[arg-type]
    np.lgo  # type: ignore[attr-defined]
"""


def test_mypy_sees_our_types_and_numpys(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(textwrap.dedent(TYPED_PROGRAM))
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", str(tmp_path / "program.py")]
    done = subprocess.run(command, cwd=Path(fm.__file__).parent.parent, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
