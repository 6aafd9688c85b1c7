"""`fuse` knows a function by its identity, and what it writes to by its whole signature."""

import functools
import inspect
import math
import operator
import textwrap

import numpy as np
import pytest
from support import assert_same_bits, run_python

import fastmath as fm
from fastmath._fusion import reads
from fastmath._ops.registry import OPS

X = np.array([0.25, 0.5, 0.75])


def signature_of(function):
    try:
        return inspect.signature(function)
    except ValueError:
        return inspect.Signature()


def place_of_out(function):
    names = list(signature_of(function).parameters)
    return min((names.index(name) for name in ("out", "overwrite_input") if name in names), default=math.inf)


def test_every_listed_function_is_trusted_only_up_to_its_out():
    places = [
        (np, path) for op in OPS.values() if op.library == "numpy" and (op.build or not op.home) for path in op.paths
    ]
    for listed in reads._OF_PYTHON.values():
        places += [(module, name) for module, names in listed.items() for name in names.split()]
    for module, name in places:
        if callable(function := operator.attrgetter(name)(module)) and not name.startswith("_"):
            assert reads.trust_in(function), name
            assert reads.arguments_before_out(function) <= place_of_out(function), name


def test_every_harmless_method_is_so_only_up_to_its_out():
    for name, count in reads.HARMLESS_ATTRIBUTES.items():
        if callable(method := getattr(np.ndarray, name, None)):
            assert count <= place_of_out(method) - 1, name
            assert not hasattr(np, name) or count <= place_of_out(getattr(np, name)) - 1, name


WRITES = [
    "z.conj(z)",
    "(z + 1).conjugate(z)",
    "(w + 1).round(0, w)",
    "(w + 1).take([2, 1, 0], None, w)",
    "np.ones((3, 3)).dot(w + 1, w)",
    "np.ones((2, 3)).sum(0, None, w)",
    "np.ones((2, 3)).max(0, w)",
    "np.ones((2, 2, 3)).trace(0, 0, 1, None, w)",
    "np.ndarray.fill(w, w[0] + 1)",
    "np.dot(np.ones((3, 3)), w + 1, w)",
    "np.concatenate([w + 1], 0, w)",
    "np.stack([w[0] + 1, w[1], w[2]], 0, w)",
    "np.add.reduce(np.ones((2, 3)), 0, None, w)",
    "np.add.at(w, 0, 1)",
    "np.median(w, overwrite_input=True)",
    "np.quantile(w, 0.5, overwrite_input=True)",
    "np.percentile(w, 50, None, None, True)",
    "np.nan_to_num(w, False)",
    "np.add(w, 1, **named)",
    "fm.where(w > 0, w + 1, w, **named)",
    "list(map(w.fill, [w[0] + 1]))",
    "list(map(np.add, [w], [1], [w]))",
    "functools.reduce(operator.iadd, [w, 1])",
    "functools.partial(np.add, w, 1)(w)",
    "y = np.round(n); y += 1",
    "y = w.astype(float, copy=False); y += 1",
    "y = np.array(w, copy=False); y += 1",
]


@pytest.mark.parametrize("statement", WRITES)
def test_a_write_to_an_outside_array_happens_once_a_call(statement):
    """After it comes a step that cannot be traced, so a body that was tried first would write twice."""

    def make():
        names = {"w": np.array([3.0, 2, 1]), "z": np.full(3, 1j), "n": np.arange(3)}
        names |= {"np": np, "fm": fm, "functools": functools, "operator": operator, "named": {"out": names["w"]}}
        exec(f"def body(x):\n {statement}\n return np.sort(x)", names)
        return names

    ours, plain = make(), make()
    fused = fm.fuse(ours["body"])
    assert "may change an array from outside" in fm.explain(fused, X).why
    for _ in range(3):
        fused(X), plain["body"](X)
        assert_same_bits(*(tuple(names[name] for name in "wzn") for names in (ours, plain)))


def test_a_method_of_a_tracer_takes_its_out_too():
    a, b = np.full(3, 1j), np.ones(3, complex)
    assert fm.fuse(lambda a, b: b * 2 + a.conj(b))(a, b).tolist() == [2 - 1j] * 3
    assert b.tolist() == [-1j] * 3


@pytest.mark.parametrize("is_first", [True, False])
def test_a_function_that_a_user_has_put_in_a_library_is_the_users(is_first):
    pytest.importorskip("scipy")
    run_python(f"""
        import functools, math, numpy as np, scipy.special
        {"" if is_first else "import fastmath as fm; fm.fuse(lambda x: np.sum(x))(1.0)"}
        def replace(module, name):
            calls = []
            @functools.wraps(getattr(module, name))
            def replacement(x):
                calls.append(x)
                return len(calls)
            replacement.__module__ = "mine"
            setattr(module, name, replacement)
        paths = (np, "linspace"), (np, "sum"), (np, "sqrt"), (math, "erf"), (scipy.special, "logit")
        for path in paths:
            replace(*path)
        import fastmath as fm
        for module, name in paths:
            fused = fm.fuse(eval(f"lambda x: x * module.{{name}}(2.0)"))
            assert [fused(np.ones(1))[0] for _ in range(3)] == [1, 2, 3], name
    """)


def test_another_ufunc_under_numpys_name_is_not_numpys(monkeypatch):
    special = pytest.importorskip("scipy.special")
    monkeypatch.setattr(np, "log1p", special.log1p)  # which does not warn
    for body in (lambda x: np.log1p(x), lambda x: hash(0) + np.log1p(x)):
        assert fm.fuse(body)(np.array([-1.0])) == -np.inf


def test_numpys_ufunc_is_known_behind_a_replacement(monkeypatch):
    original = np.sin
    monkeypatch.setattr(np, "sin", lambda x: original(x) * 2)
    fused = fm.fuse(eval("lambda x: np.sin(x)"))
    assert_same_bits(fused(X), fm.sin(X) * 2)
    assert fm.explain(fused, X).backend != "numpy"


def test_scipys_errstate_is_honoured():
    special = pytest.importorskip("scipy.special")

    def sets_it(x):
        with special.errstate(singular="raise"):
            return special.gammaln(x)

    fused, poles, x = fm.fuse(lambda x: special.gammaln(x) + 1), np.array([0.0, 1.0]), np.linspace(0.1, 9, 500)
    for _ in range(3):
        assert fused(poles)[0] == np.inf
    expected = fused(x)
    with special.errstate(singular="raise"):
        for call in (lambda: fused(poles), lambda: fm.vjp(fused, poles)):
            with pytest.raises(special.SpecialFunctionError):
                call()
        assert_same_bits(fused(x), expected)
    with special.errstate(singular="warn"), pytest.warns(special.SpecialFunctionWarning) as seen:
        fused(poles)
    assert len(seen) == 1
    assert fm.explain(fused, poles).backend != "numpy"
    with pytest.raises(special.SpecialFunctionError):
        fm.fuse(sets_it)(poles)


def test_we_never_call_what_a_program_has_put_into_numpy(tmp_path):
    program = """
        import numpy as np, fastmath as fm
        from unittest import mock

        @fm.accelerate
        def fast(a):
            return a.sum(), a.mean(), a.std(), a.max(), a.cumsum(), (a * a + a / 3).sum(), a ** 1.5, fm.softmax(a)

        arrays = [np.linspace(1, 2, size) for size in (4, 200_000)]
        kinds = (np.ufunc, type(np.sum), type(np.empty), type(np.ones))
        names = [name for name, value in vars(np).items() if type(value) in kinds and name[0] != "_"] + ["errstate"]
        with mock.patch.multiple(np, **dict.fromkeys(names, mock.DEFAULT)) as mocks:
            during = [fast(a) for a in arrays]
        assert len(mocks) > 300 and [name for name in mocks if mocks[name].called] == []
        for a, results in zip(arrays, during):
            assert results[0] == fm.sum(a) and results[1] == fm.mean(a) and type(results[1]) is np.float64
            assert all(np.array_equal(x, y) for x, y in zip(results, fast(a)))
    """
    (tmp_path / "program.py").write_text(textwrap.dedent(program))
    run_python("", tmp_path / "program.py")
