"""Any source that Python compiles is rewritten, with no warning of ours, in steps that grow only with its length."""

import ast
import importlib
import sys
import threading
import warnings
from pathlib import Path

import numpy as np
import pytest
from support.accelerated import code_of, namespace_of

import fastmath as fm
from fastmath._accelerate.rewriter.compiling import nested_code
from fastmath._core.originals import original_of


def defined_in(path, source):
    path.write_text(source)
    exec(compile(source, str(path), "exec"), namespace := {"np": np})
    return namespace


@pytest.mark.parametrize("module", ["argparse", "statistics", "fractions", "numpy.polynomial.legendre"])
def test_each_function_of_a_library_keeps_its_variables_and_its_original(module):
    source = Path(importlib.import_module(module).__file__).read_text()
    plain, rewritten = set(nested_code(code_of(source, False))), list(nested_code(code_of(source, True)))
    assert sum(original_of(code) is not code for code in rewritten) > 10
    for code in rewritten:
        if (original := original_of(code)) is not code:
            assert original in plain
            for names in ("co_qualname", "co_varnames", "co_cellvars", "co_freevars"):
                assert getattr(code, names) == getattr(original, names)


def test_lambdas_on_one_line_have_their_own_originals():
    functions = namespace_of("fs = lambda x: x * 2, lambda x: x * 3, (lambda: lambda x: x * 4)()", True)["fs"]
    assert [type(f)(original_of(f.__code__), {})(1) for f in functions] == [2, 3, 4]
    assert all(original_of(f.__code__) is not f.__code__ for f in functions)


@pytest.mark.parametrize(
    "dead", ["if False:", "while 0:", "if True: pass\nelse:", "if not __debug__:", "for _ in (): break\nif 0:"]
)
@pytest.mark.parametrize("inner", ["def g(y): return y * y", "g = lambda y: y * y", "[y * y for y in x]"])
def test_code_that_never_runs(dead, inner):
    assert namespace_of(f"x = np.ones(2)\n{dead}\n    {inner}\nz = x * x + 1", True)["z"].tolist() == [2, 2]


@pytest.mark.parametrize("head", ["with np.errstate():", "for _ in range(1):", "while not x is None:"])
def test_as_many_nested_blocks_as_python_allows(head):
    lines = ["def f(x):", *[head] * 20, "a = x * 2; b = a + 1; x += b * 2; return x"]
    source = "".join(" " * i + line + "\n" for i, line in enumerate(lines))
    assert namespace_of(source, True)["f"](np.ones(2)).tolist() == [7, 7]


@pytest.mark.parametrize("term", ["x", "g(x)"])
@pytest.mark.parametrize("count", [50, 200, 800])
def test_a_long_formula(term, count):
    source = f"def g(x): return x\ndef f(x): return {' + '.join([term] * count)}"
    assert namespace_of(source, True)["f"](np.ones(2)).tolist() == [count] * 2


def test_the_compilers_warnings_come_once(tmp_path):
    source = "def f(x):\n    return x * 2 + 1 if x is 1 else '\\d'\n"
    found = []
    for is_accelerated in (True, False):
        with warnings.catch_warnings(record=True, action="always") as caught:
            code_of(source, is_accelerated)
        found.append([str(each.message) for each in caught])
    assert found[0] == found[1] != []
    with warnings.catch_warnings(action="ignore"):
        f = defined_in(tmp_path / "warns.py", source)["f"]
    assert fm.accelerate(f)(1) == 3


def test_threads_that_accelerate_leave_the_filters_alone(tmp_path):
    def work(name):
        for turn in range(10):
            fm.accelerate(defined_in(tmp_path / f"{name}_{turn}.py", "def f(x): return x * 2 + 1")["f"])

    before, interval = (warnings.filters, list(warnings.filters)), sys.getswitchinterval()
    threads = [threading.Thread(target=work, args=[name]) for name in "abcd"]
    sys.setswitchinterval(1e-5)
    try:
        for action in ("start", "join"):
            for thread in threads:
                getattr(thread, action)()
    finally:
        sys.setswitchinterval(interval)
    assert warnings.filters is before[0]
    assert warnings.filters == before[1]


@pytest.mark.parametrize(
    ("old", "new"),
    [("{1, 2}", "{1, 7}"), ("0.0", "-0.0"), ("(1, 2)", "(1.0, 2)"), ("* 2", "* 3"), ("x, k", "x, /, k")],
)
def test_source_that_has_been_edited_since_is_not_used(tmp_path, old, new):
    source = "def f(x, k):\n    return x * 2 + 0.0 if k in {1, 2} else (1, 2)\n"
    f = defined_in(path := tmp_path / "edited.py", source)["f"]
    assert fm.accelerate(f).__code__ is not f.__code__
    path.write_text(source.replace(old, new) + "\n" * 9)
    with pytest.warns(RuntimeWarning, match="cannot find the source"):
        assert fm.accelerate(f).__code__ is f.__code__


def _nested(depth):
    lines = ["def target(x):", *(f"for i{i} in range(1):" for i in range(depth)), "a = x * 2; b = a + 1"]
    return "".join(" " * i + line + "\n" for i, line in enumerate(lines)) + " return b\n"


SOURCES = {
    "methods": lambda n: "class target:\n" + "".join(f" def m{i}(x):\n  a = x * 2\n  return a + 1\n" for i in range(n)),
    "assignments": lambda n: "def target(x0):\n" + "".join(f" x{i + 1} = x{i} * 2 + 1\n" for i in range(20 * n)),
    "names": lambda n: "def target(x):\n" + "".join(f" y{i} = x\n" for i in range(20 * n)),
    "branches": lambda n: "def target(x):\n" + "".join(f" if x: y{i} = x * 2\n z{i} = 1\n" for i in range(5 * n)),
    "terms": lambda n: f"def target(x): return {' + '.join(['x * 2'] * 4 * n)}",
    "calls": lambda n: f"def target(x): return {' + '.join(['target(x) * 2'] * 2 * n)}",
    "nested calls": lambda n: f"def target(x): return {'2 * target(' * n}x{')' * n}",
    "functions": lambda n: (
        "".join(f"def f{i}(x): return x * 2\n" for i in range(5 * n))
        + f"target = [{', '.join(f'f{i}' for i in range(5 * n))}]"
    ),
    "loops": _nested,
}


@pytest.mark.parametrize("kind", SOURCES)
def test_the_work_of_rewriting_is_in_proportion_to_the_source(tmp_path, kind):
    def calls_for(count):
        target = defined_in(tmp_path / f"source_{count}.py", source := SOURCES[kind](count))["target"]
        calls = []
        sys.setprofile(lambda frame, event, _: calls.append(None))
        try:
            for each in target if type(target) is list else [target]:
                fm.accelerate(each)
        finally:
            sys.setprofile(None)
        return len(calls) / len(list(ast.walk(ast.parse(source))))

    calls_for(1)
    assert calls_for(16) < 1.5 * calls_for(4)
