"""Code that runs as written has our bits every time, knows functions by identity, and is Python's in all else."""

import functools
import sys
import warnings

import numpy as np
import pytest
from support import assert_same_bits
from support.accelerated import LARGE, SMALL, WAYS, forced, namespace_of, outcomes

import fastmath as fm
from fastmath._accelerate.rewriter.spellings import FUSING
from fastmath._functions import elementwise, reductions, special

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(0.1, 1.5, LARGE).astype(np.float32)
Z, W = RANDOM.normal(size=(2, 2 * LARGE)).view(complex)
#: Each returns what the call beside it does, given a real array and two complex ones.
BODIES = {
    "return z * w, z / w, z ** 2, z ** 0.5, z ** w": lambda x, z, w: (
        *(fm.multiply(z, w), fm.divide(z, w), fm.square(z), fm.sqrt(z), fm.power(z, w)),
    ),
    "return x ** 1.7, 2 ** x, abs(z), x.sum(), np.tan(x)": lambda x, z, w: (
        *(fm.power(x, 1.7), fm.power(2, x), fm.absolute(z), fm.sum(x), fm.tan(x)),
    ),
    "y = x.copy(); y **= 1.7; c = z.copy(); c /= w; c *= w; return y, c": lambda x, z, w: (
        *(fm.power(x, 1.7), fm.multiply(fm.divide(z, w), w)),
    ),
    "box.c, d = z.copy(), [z.copy()]; box.c /= w; d[0][:] *= w; return box.c, d[0]": lambda x, z, w: (
        *(fm.divide(z, w), fm.multiply(z, w)),
    ),
    "for _ in range(300 if len(x) < 9 else 1): y = np.exp(x) * (z / w)\n return y,": lambda x, z, w: (
        fm.multiply(fm.exp(x), fm.divide(z, w)),
    ),
    "return np.max(x * -0.0 * (x > 1) + x * 0 * (x > 1) * -1), (x.max() * 1e36).round(3)": lambda x, z, w: (
        *(fm.max(x * -0.0 * (x > 1) + x * 0 * (x > 1) * -1), fm.round(fm.max(x) * 1e36, 3)),
    ),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("body", BODIES)
def test_the_values_are_fastmaths_at_every_size_and_after_any_history(body, way):
    f = namespace_of(f"def f(x, z, w):\n {body}", True, box=type("Box", (), {})())["f"]
    with forced(way):
        for size in (LARGE, LARGE, *[SMALL] * 30, 1000, LARGE):
            operands = X[:size], Z[:size], W[:size]
            assert_same_bits(f(*operands), BODIES[body](*operands))


def test_a_line_that_has_met_numbers_still_gives_our_quotients():
    f = namespace_of("def f(a, b): return a / b", True)["f"]
    for _ in range(5):
        for _ in range(100):
            f(1.0, 2.0)
        assert_same_bits(f(Z[:1000], W[:1000]), fm.divide(Z[:1000], W[:1000]))


def test_the_rewriter_knows_the_name_of_each_function():
    ours = {*elementwise.PUBLIC, *special.PUBLIC, *reductions.PUBLIC}
    assert ours <= FUSING


@pytest.mark.parametrize("size", [SMALL, LARGE])
@pytest.mark.parametrize("name", ["logit", "softmax", "exp", "sum", "roll"])
def test_a_function_that_has_been_put_in_a_librarys_place_is_called(monkeypatch, name, size):
    library = np if hasattr(np, name) else pytest.importorskip("scipy.special")
    f = namespace_of(f"def f(x): return library.{name}(x) * 2 + 1", True, library=library)["f"]

    @functools.wraps(getattr(library, name))
    def replacement(x):
        return x

    with monkeypatch.context() as patch:
        patch.setattr(library, name, replacement)
        found = f(X[:size])
    assert_same_bits(found, X[:size] * 2 + 1)


@pytest.mark.parametrize("size", [SMALL, LARGE])
def test_scipys_errstate_is_honoured(size):
    scipys = pytest.importorskip("scipy.special")
    f = namespace_of("def f(x): return special.gammaln(x - x) + 1", True, special=scipys)["f"]
    with outcomes() as seen:
        assert np.isinf(f(X[:size])).all()
    assert {"fused", "call"} & {word for word, _ in seen}
    with scipys.errstate(singular="raise"), pytest.raises(scipys.SpecialFunctionError):
        f(X[:size])


@pytest.mark.parametrize(
    "statement", ["t['a'][t['b'] > 0] = k * 2", "t['a'][0] *= k + 1", "t['a'].clip(0, k * 2, inplace=True)"]
)
def test_pandas_still_sees_a_chained_assignment(statement):
    pd = pytest.importorskip("pandas")
    found = []
    for is_accelerated in (True, False):
        with warnings.catch_warnings(record=True, action="always") as caught:
            namespace_of(f"def f(t, k): {statement}", is_accelerated)["f"](pd.DataFrame({"a": [1.0], "b": [1]}), 4.0)
        found.append([each.category for each in caught])
    assert found[0] == found[1] != []


def test_a_string_grows_in_place():
    source = """
        def f(rows):
            text, places = "x" * 1000, set()
            for row in rows:
                text += "%d" % (row * 2).sum()
                places.add(id(text))
            return len(places)
    """
    assert namespace_of(source, True)["f"](np.ones((500, 2))) < 100


def test_deep_recursion_needs_no_stack():
    source = """
        class Node:
            def __init__(self, rest):
                self.value, self.rest = np.ones(3), rest
            def sum(self):
                return self.value * 2 + self.rest.sum() if self.rest else self.value
        def depth(n): return 1 + 1 * depth(n - 1) if n else 0
    """
    module, limit, nodes = namespace_of(source, True), sys.getrecursionlimit(), [None]
    for _ in range(50_000):
        nodes.append(module["Node"](nodes[-1]))
    sys.setrecursionlimit(400_000)
    try:
        assert module["depth"](300_000) == 300_000
        assert nodes[-1].sum().tolist() == [99_999] * 3
    finally:
        sys.setrecursionlimit(limit)
        while len(nodes) > 1:
            nodes.pop()


@pytest.mark.parametrize(
    "body",
    [
        *(f"np.{name}(x, axis=0)" for name in reductions.PUBLIC if hasattr(np, name)),
        *(f"x.{name}(1)" for name in reductions.AS_METHODS),
        *("x.mean()", "np.tan(x)", "x ** 1.7", "2 ** x", "x * 1j / (x + 1j)", "abs(x)", "x.round(1)", "np.angle(x)"),
        *("np.clip(x, 1, 2)", "np.where(x > 1, x, 0)", "np.nan_to_num(x)", "np.linalg.norm(x, axis=0)"),
        *("np.tan(x, out=x)", "x; y **= 1.7"),
    ],
)
def test_a_memory_map_gives_the_bits_of_an_array_and_the_types_of_numpy(tmp_path, body):
    np.save(path := tmp_path / "x.npy", X[:4000].reshape(-1, 4))
    ours, theirs = (namespace_of(f"def f(x): y = {body}; return y", each)["f"] for each in (True, False))
    found = ours(np.load(path, mmap_mode="c"))
    assert type(found) is type(theirs(np.load(path, mmap_mode="c")))
    assert_same_bits(found, ours(np.load(path)))


@pytest.mark.parametrize(
    ("shape", "dtype", "is_ours"),
    [
        *(((1023, 32), "f4", False), ((1024, 32), "f4", True), ((1024, 33), "f4", False), ((), "f4", False)),
        *((((1 << 18) - 1,), "f4", False), ((1 << 18,), "f4", True), ((1 << 18,), "?", False), ((1024, 32), "?", True)),
    ],
)
@pytest.mark.parametrize(
    "call", ["x.argmax()", "np.argmin(x)", "x.any(0)", "np.all(x, axis=0)", "np.count_nonzero(x)", "fm.argmax(x)"]
)
def test_a_reduction_that_cannot_round_is_numpys_own_where_that_is_faster(call, shape, dtype, is_ours):
    ours, theirs = (namespace_of(f"def f(x): return {call}", each, fm=fm)["f"] for each in (True, False))
    for first in (1, np.nan, -0.0):
        x = np.resize(np.append([first, 0], X), shape).astype(dtype)
        with forced("written"), outcomes() as seen:
            found = ours(x)
        assert_same_bits(found, theirs(x))
        assert type(found) is type(theirs(x))
        assert bool(seen) == (is_ours or call.startswith("fm"))


def test_one_line_tells_apart_all_the_functions_and_owners_that_it_meets():
    """Each is met again, once it has been remembered."""
    call = namespace_of("def f(exp, x): return exp(x)", True)["f"]
    total = namespace_of("def f(x): return x.sum()", True)["f"]
    functions = [f for f in vars(np).values() if type(f) is np.ufunc and f.nin == 1 and "f->f" in f.types]
    terms = np.array([1e100, 1, -1e100])
    owners = [(terms, 1), (terms.astype(object), 0), (terms.astype(np.dtype(float, metadata={"a": 1})), 0)]
    for _ in range(3):
        for function in functions:
            with np.errstate(all="ignore"):
                assert_same_bits(call(function, X[:99]), getattr(fm, function.__name__)(X[:99]))
            assert call([7].index, 7) == call(lambda x: 0, 7) == 0
        for owner, expected in (*owners, (np.ma.array(terms), 0)):
            assert total(owner) == expected
