"""The decorator, the import hook, the command, the notebook and the profile."""

import functools
import pickle
import sys
import textwrap

import numpy as np
import pytest
from support import assert_same_bits, run_python
from support.accelerated import LARGE, outcomes

import fastmath as fm

X = np.linspace(0, 1, LARGE)
REPORTING = """
import numpy as np
from fastmath._core.originals import original_of
def f(x): return x * 2 + 1
print(__name__, original_of(f.__code__) is not f.__code__, f(np.ones(1)))
"""


def is_fused(function, *arguments):
    with outcomes() as seen:
        function(*arguments)
    return ("fused", 2) in seen


@fm.accelerate
def scaled(x, /, factor=2, *, offset: float = 1):
    """Its docstring."""
    return x * factor + offset


def _passing(function):
    return functools.wraps(function)(lambda *arguments: function(*arguments))


def test_a_function_keeps_what_it_had():
    assert (scaled.__name__, scaled.__doc__, scaled.__annotations__) == ("scaled", "Its docstring.", {"offset": float})
    assert pickle.loads(pickle.dumps(scaled)) is scaled
    assert is_fused(scaled, X)
    assert_same_bits(scaled(X, 3, offset=2), X * 3 + 2)
    assert is_fused(fm.accelerate(scaled), X)


def test_closures_lambdas_and_wrapped_functions():
    factor = 2

    def plain(x):
        assert x.size
        return x * factor + 1

    @_passing
    def wrapped(x):
        return x * factor + 1

    fast = fm.accelerate(plain)
    factor = 3
    assert_same_bits(fast(X), X * 3 + 1)
    assert (is_fused(fast, X), is_fused(plain, X)) == (True, False)
    assert is_fused(fm.accelerate(wrapped), X)
    assert is_fused(fm.accelerate(lambda x: x * factor + 1), X)


def test_every_kind_of_member_of_a_class():
    class Base:
        def method(self):
            return X

    @fm.accelerate
    class Model(Base):
        def method(self):
            return super().method() * 2 + 1

        @staticmethod
        def static():
            return X * 2 + 1

        @classmethod
        def of_class(cls):
            return X * 2 + 1

        @property
        def value(self):
            return X * 2 + 1

    assert all(map(is_fused, (Model().method, Model.static, Model.of_class, lambda: Model().value)))


def test_without_its_source_a_function_warns_and_runs(tmp_path):
    path = tmp_path / "changed.py"
    path.write_text("def f(x): return x * 3 + 1")
    for filename in ("<string>", str(path)):
        namespace = {}
        exec(compile("def f(x): return x * 2 + 1", filename, "exec"), namespace)
        with pytest.warns(RuntimeWarning, match="cannot find the source of f") as caught:
            assert fm.accelerate(namespace["f"])(1) == 3
        assert len(caught) == 1
    with pytest.raises(TypeError, match="takes a function or a class, not int"):
        fm.accelerate(3)
    with pytest.raises(ValueError, match="named as it is imported"):
        fm.accelerate_imports("a/b")


def test_fuse_numba_and_cloudpickle_take_an_accelerated_function():
    numba, cloudpickle = pytest.importorskip("numba"), pytest.importorskip("cloudpickle")

    @fm.accelerate
    def f(x):
        y = x * 2
        for _ in range(2):
            y = np.sqrt(y) ** 4 + 1
        return y

    assert fm.explain(fm.fuse(f), X).program
    assert_same_bits(fm.fuse(f)(X), f(X))
    assert_same_bits(pickle.loads(cloudpickle.dumps(f))(X), f(X))
    np.testing.assert_allclose(f(X), numba.njit(f)(X))


@pytest.fixture
def project(tmp_path):
    (tmp_path / "site-packages").mkdir()
    for name in ("mine.py", "site-packages/installed.py"):
        (tmp_path / name).write_text(REPORTING)
    (tmp_path / "main.py").write_text(f"import mine, installed\n{REPORTING}")
    return tmp_path


@pytest.mark.parametrize(
    ("options", "wanted"),
    [([], "True False True"), (["--include", "installed"], "True True True"), (["--no-rewrite"], "False False False")],
)
@pytest.mark.parametrize("target", ["script", "module"])
def test_what_the_command_rewrites(project, options, target, wanted):
    paths = {"PYTHONPATH": f"{project}:{project / 'site-packages'}", "PYTHONDONTWRITEBYTECODE": ""}
    words = [str(project / "main.py")] if target == "script" else ["-m", "main"]
    printed = run_python("", "-m", "fastmath", "run", *options, *words, **paths).stdout
    assert " ".join(line.split()[1] for line in printed.splitlines()) == wanted
    assert "True" not in run_python("", *words, **paths).stdout


def test_the_hook_ends_with_its_block(project, monkeypatch, capsys):
    monkeypatch.syspath_prepend(project)
    with fm.accelerate_imports():
        __import__("mine")
    del sys.modules["mine"]
    __import__("mine")
    del sys.modules["mine"]
    assert capsys.readouterr().out == "mine True [3.]\nmine False [3.]\n"


def test_processes_pytest_and_pdb_work_under_the_command(project):
    (project / "work.py").write_text(
        textwrap.dedent("""
            import multiprocessing, numpy as np, pdb, io, sys
            def f(x):
                y = x * 2
                z = y + 1
                return z.sum()
            if __name__ == "__main__":
                for method in ("fork", "spawn"):
                    with multiprocessing.get_context(method).Pool(1) as pool:
                        print(pool.map(f, [np.ones(300_000)]))
                debugger = pdb.Pdb(stdin=io.StringIO("n\\nn\\np y[0]\\nc\\n"), stdout=sys.stdout, readrc=False)
                debugger.runcall(f, np.ones(300_000))
        """)
    )
    printed = run_python("", "-m", "fastmath", "run", str(project / "work.py")).stdout
    assert printed.count("[np.float64(900000.0)]") == 2
    assert "np.float64(2.0)" in printed
    (project / "test_it.py").write_text("import mine\ndef test(): assert mine.f(1) == 4")
    printed = run_python("", "-m", "fastmath", "run", "-m", "pytest", "-n0", str(project / "test_it.py"), check=False)
    assert "assert 3 == 4" in printed.stdout


PROFILED = """
import numpy as np, time
def work(x, m, order=np.random.default_rng(0).permutation(1_000_000)):
    for _ in range(40):
        x = x * 0.5 + np.sin(x)
        y = np.sort(x[::-1])
        z = m * 2 + 1
        w = x[order]
    for i in range(300_000):
        x[i] = x[i - 1] * 0.5
work(np.random.default_rng(0).random(1_000_000), np.ma.ones(1_000_000))
"""


def test_the_profile_says_what_ran_each_line(tmp_path):
    (tmp_path / "work.py").write_text(PROFILED)
    lines = run_python("", "-m", "fastmath", "run", "--profile", str(tmp_path / "work.py")).stderr.splitlines()
    verdicts = {
        line.split()[2]: f"{line.split()[1]}: {why.strip()}" for line, why in zip(lines[1::2], lines[2::2], strict=True)
    }
    assert verdicts["work.py:5"].startswith(("fused: 3 operations", "fused: 5 operations"))
    assert verdicts["work.py:6"].startswith("numpy: fastmath has no np.sort")
    assert "MaskedArray" in verdicts["work.py:7"]
    assert verdicts["work.py:8"].startswith("numpy: it indexes")
    assert "slices" in verdicts["work.py:10"]


def test_a_shell_that_has_the_extension_ends_quietly():
    pytest.importorskip("IPython")
    assert not run_python("", "-m", "IPython", "--HistoryManager.enabled=False", "-c", "%load_ext fastmath").stderr


def test_a_notebook_in_a_real_kernel():
    manager = pytest.importorskip("jupyter_client.manager")
    pytest.importorskip("ipykernel")
    kernel, client = manager.start_new_kernel(kernel_name="python3")

    def run(cell):
        shown = []

        def note(message):
            content = message["content"]
            shown.append(
                content.get("text") or content.get("data", {}).get("text/plain") or content.get("evalue") or ""
            )

        client.execute_interactive(cell, output_hook=note, timeout=100)
        return "".join(shown)

    try:
        assert run("%load_ext fastmath") == ""
        assert run(REPORTING) == "__main__ True [3.]\n"
        assert run("x = np.ones(1_000_000)\nx[1:] = x[:-1] * 2 + 1") == ""
        assert run("x[:2] * 2 + 1") == "array([3., 7.])"
        assert "Wall time" in run("%time y = x * 2 + 1")
        assert "fused" in run("%%fastmath_profile\nfor _ in range(100):\n    y = np.sin(x) * 2 + 1")
        assert run("import fastmath\n@fastmath.accelerate\ndef g(x): return x * 2 + 1\ng(1)") == "3"
        assert run("%unload_ext fastmath") == ""
        assert run(REPORTING) == "__main__ False [3.]\n"
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)


def test_a_librarys_own_tests_pass_with_its_source_accelerated():
    pytest.importorskip("scipy")
    included = ["--include", "scipy.signal.windows", "--include", "scipy.optimize._lsq"]
    tests = ["--pyargs", "scipy.optimize.tests.test_lsq_common", "scipy.signal.tests.test_windows"]
    words = [*included, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-c", "/dev/null", *tests]
    assert " passed" in run_python("", "-m", "fastmath", "run", *words, PYTEST_ADDOPTS="").stdout
