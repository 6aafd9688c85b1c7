"""Accelerated code does what the plain code does. Each example is a function `f` of two arrays, in exact arithmetic."""

import gc
import sys
import threading
import traceback
import tracemalloc
import warnings

import numpy as np
import pytest
from support import assert_same_bits
from support.accelerated import LARGE, SMALL, assert_alike, behaviour, namespace_of, outcomes

import fastmath as fm
from fastmath._core.originals import original_of

HELPERS = """
import sys
log = []
class box: pass
box = box()
box.__dict__ = globals()
class Spy:
    __array_ufunc__ = None
    def __init__(self, name): self.name = name
    def __getattr__(self, name): log.append(f"{self.name}.{name}"); return 2.0
    def __getitem__(self, key): log.append(f"{self.name}[{key}]"); return 3.0
    def __setitem__(self, key, value): log.append(f"{self.name}[{key}] =")
    def __add__(self, other): log.append(f"{self.name} +"); return self
    def __rmul__(self, other): log.append(f"* {self.name}"); return other
def spoil(x):
    x[...] = -1
    return 1.0
def peek(name):
    return sys._getframe(1).f_locals.get(name)
"""

EXAMPLES = {
    "an alias sees an update": "c = a; a += b * 2 + 1; return c, c is a",
    "an assignment makes a new array": "c = a; a = a * 2 + b; d = a + 1; return c, a, d",
    "equal results are two arrays": "c = a * b + 1; d = a * b + 1; c[0] = 9; return c, d",
    "one result with two names": "c = a * b + 1; d = c; e = d * 2; c[0] = 9; return d, e, c is d",
    "a store that overlaps its operands": "a[1:] = a[:-1] * 2 + b[1:]; a[:-1] += a[1:] * b[1:]; return a",
    "a reversed store": "a[::-1] = a * 2 + 1; return a",
    "a store casts": "n = np.zeros(len(a), np.int8); n[:] = a * b / 1e9; return n",
    "an update refuses a cast": "n = np.zeros(len(a), int); n += a * b; return n",
    "an update rounds once": "h = np.ones(len(a), np.float32); h += a * 1e-3 / b; return h",
    "a store broadcasts": "m = np.zeros((2, len(a))); m[:] = a * b + 1; m[1:] *= b - 3; return m",
    "a store of the wrong shape": "a[2:] = a * b + 1",
    "an update of the wrong shape": "a += b[None] * 2 + 1",
    "a read-only target": "a.flags.writeable = False; a[:] = b * 2 + 1",
    "shapes that do not fit": "c = a * 2; d = c + b[1:]; return d",
    "masks and lists": "a[a * 2 > 5] = 0; a[[0, 0, 1]] += b[:3] * 2; return a, b[(a > 1) & (b < 4)] + 1",
    "a call changes an operand": "return a * b + spoil(a) + a * 2, b + spoil(b)",
    "out changes an operand": "return a * b + np.add(a, 1, out=a) + np.multiply(b, 2, b) + b",
    "a method changes an operand": "return a * 2 + b.clip(0, 1, a) + a",
    "the order of foreign operators": "s, t = Spy('s'), Spy('t'); c = (s + t.x + s[1]).y + a * b * t; return c, log",
    "a foreign store": "s = Spy('s'); s[0] = a * b + s.x; s[1] += a * 2; return log",
    "a property in a run": "s = Spy('s'); c = a * b; d = c + s.x; e = d * s[0]; return e, log",
    "a warning comes before an error": "return a / 0 * b + {}['missing']",
    "a missing global": "return a / 0 * b + missing",
    "a missing attribute": "c = a / 0; d = c * b.missing; return d",
    "each line has its warning": "c = a / 0\nd = c * 0\ne = b * 1e308 * 10\nreturn d + e",
    "a cast warns": "c = (a * 1e300).astype('f4')\nreturn c + (b * 1e300).astype(dtype='f2')",
    "a dropped variable still warns": "c = a / 0 + 1\nd = a + b\nreturn d * 2",
    "an error leaves the target alone": """
        try:
            with np.errstate(all='raise'):
                a[:] = a * 2 + b / 0
        except FloatingPointError as error:
            return a, str(error)""",
    "a handler sees the earlier variables": """
        try:
            c = a * b
            d = c + 1
            e = d + b[1:]
        except ValueError:
            return c, d, sorted(locals())""",
    "a callee reads the frame": "c = a * b; d = c + 1; return peek('c'), d",
    "locals has every variable and no other": "c = a * b; d = c + 1; return list(locals()), locals()['c']",
    "a later turn reads a variable": """
        c = a
        for i in range(3):
            e = peek('d') if i else c
            d = c * 2
            c = d + b
        return e""",
    "a closure sees a variable": "g = lambda: c; c = a * b; d = c + 1; return g() + d",
    "a variable that may have no value": "if len(a) < 0: c = 1\nd = a / 0\ne = d + c\nreturn e",
    "a deleted variable": "c = a * b; d = c + 1; del c; e = d * 2; g = e + c; return g",
    "a swap": "a, b = b * 2, a + b; a, b = b - a, a * b; return a, b",
    "views of what is put off": "c = a * b; d = c[1:] - c[:-1]; e = (d * 2).reshape(-1, 1).T + d.size; return e",
    "a temporary that has a name": "c = a.copy(); d = (lambda: c)() * 2 + 1; return c, d",
    "a temporary that is a view": "return (lambda: a[:])() * 2 + 1, a",
    "reductions give scalars": "m = (a - b).max(); c = a / m; return m * 2, c, (a > b).any(), (a * 2).argmin() + 1",
    "options of reductions": "m = a[:, None] * b[:2]; return (m * 2).max(axis=0), np.min(m + 1, 1, keepdims=True)",
    "choices and casts": "return np.where(a > b, a, 0) + np.clip(b, None, 3), (a * 1.5).astype('i4') // 2 % 3",
    "a cast with no copy": "return a.astype(a.dtype, copy=False) is a",
    "integers": "n = a.astype('i2'); return -n * 300 + (n >> 1) ^ ~n, n**2, (n > 3) + (n < 5)",
    "an integer that does not fit": "n = a.astype('u1'); return n * 2 + 300",
    "a negative power": "n = a.astype(int); return (n + 1) ** -1",
    "bools to a power": "c = a > b; return c**2, c**2 + 1",
    "other dtypes": "t = a[:5].astype('m8[s]'); o = a[:5].astype(object); return t * 2 + t, o * 2 + 1",
    "lists, strings and no dimensions": "z = np.array(2.0); return [1] * 2 + [3], 'a%s' % 1, a * z + z, z * 2 + 1",
    "an empty array": "return a[:0] * 2 + b[:0], (a[:0] * 2).max()",
    "a subclass": "m = np.ma.masked_greater(a, 3); return (m * 2 + b).filled(0) + 0",
    "abs of a number": "h = a.astype('f4'); c = h * abs(-0.5); n = abs(-(2**40)) * 2**40; d = c + 1; return d, n",
    "a global in a run": "global G; G = b; G = a * 5; c = G + box.G; return c * 2",
    "several warnings in one program": "return a / 0 + np.sqrt(-b), a * 2 + 1 / (a * 0).sum()",
    "nan_to_num": "a[0] = np.nan; return np.nan_to_num(a * 2) + 1, a * 2 + np.nan_to_num(a, False)",
    "a number that only where takes": "n = a.astype('i2'); return np.where(n > 3, n, 100_000) + 1",
    "a walrus": "return (c := a * 2) + c * b + (c := 1) + c",
    "a generator": """
        def steps(x):
            for i in range(3):
                x = x * 2 + (yield x + i)
        g = steps(a)
        return next(g), g.send(b), g.send(1)""",
    "a nonlocal that a call rebinds": """
        def change():
            nonlocal a
            a = b
            return 1
        return a + change() + a * 2""",
    "private names": """
        class C:
            __k = 2
            def f(self, __x):
                __y = __x * self.__k
                __z = __y + 1
                self.__k += __z * 2
                return self.__k
        return C().f(a)""",
    "loops that end in every way": """
        seen = []
        for n in (3, 700):
            items = iter(range(n))
            for i, j in zip(items, range(600)):
                if i * 2 == 900: continue
                j = j * 2 + 1
            else:
                seen.append((i, j, next(items, None)))
            for i in range(n):
                if (j := i * 2 + 1) == 801: break
            else:
                seen.append('ended')
            while i < n * 2:
                i += 1
                if i == 1300: break
            seen.append((i, j))
        return seen""",
}


def _module(body, is_accelerated):
    indented = body if body.startswith("\n") else "".join(f"\n        {line}" for line in body.splitlines())
    return namespace_of(f"{HELPERS}\ndef f(a, b):{indented}\n", is_accelerated)


def _arrays(size):
    return np.arange(size, dtype=float), np.arange(size, dtype=float) % 5 + 1


@pytest.mark.parametrize("size", [SMALL, LARGE])
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_behaves_as_its_plain_self(name, size):
    ours, theirs = (_module(EXAMPLES[name], each)["f"] for each in (True, False))
    assert original_of(ours.__code__) is not ours.__code__
    for _ in range(3):
        assert_alike(behaviour(ours, *_arrays(size)), behaviour(theirs, *_arrays(size)))


@pytest.mark.parametrize("name", EXAMPLES)
def test_it_still_does_once_its_small_arrays_are_fused(name):
    ours, theirs = (_module(EXAMPLES[name], each) for each in (True, False))
    for _ in range(20 if "loops" in name else 1100):
        behaviour(ours["f"], *_arrays(SMALL))
    ours["log"].clear()
    assert_alike(behaviour(ours["f"], *_arrays(SMALL)), behaviour(theirs["f"], *_arrays(SMALL)))


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("return a * b + np.exp(-a)", [4]),
        ("c = a * b; d = c + 1; return np.sqrt(d).sum()", [4]),
        ("a[1:] = b[1:] * 2 + b[:-1]", [2]),
        ("a += b * 2", [2]),
        ("return a * b + 1 + spoil(b) * a * 2", [2, 3]),
        ("return a * b + np.roll(a, 1) * len(b)", [3]),
        ("return a[:600, None] * b[:600] + 1", [2]),
    ],
)
def test_what_is_one_program(body, wanted):
    with outcomes() as seen, np.errstate(all="ignore"):
        _module(body, True)["f"](*_arrays(LARGE))
    assert seen == [("fused", count) for count in wanted]


def test_the_values_are_fastmaths_at_every_size_and_after_any_history():
    special = pytest.importorskip("scipy.special")
    source = "def f(x, y): return np.tan(x) ** 1.7 + y.sum() + ndtr(x)"
    x = np.random.default_rng(0).uniform(0, 1.5, LARGE).astype(np.float32)
    f = namespace_of(source, True, ndtr=special.ndtr)["f"]
    for part in (x, x[:SMALL], x[:1000], *[x[0]] * 50, x[:1000]):
        power = fm.power(fm.tan(part), 1.7) if part.ndim else fm.tan(part) ** 1.7
        assert_same_bits(f(part, part), power + fm.sum(part) + fm.special.ndtr(part))


def test_code_that_meets_only_numbers_leaves_its_sites_and_comes_back():
    f = namespace_of("def f(x, spy): return x * 2 + spy", True)["f"]

    class Spy:
        def __radd__(self, other):
            return other

    with outcomes() as seen:
        for _ in range(1000):
            f(1.0, Spy())
        assert 8 <= len(seen) < 100
        x = np.ones(LARGE)
        for _ in range(200):
            f(x, 1.0)
    assert seen[-1] == ("fused", 2)


@pytest.mark.parametrize("size", [SMALL, LARGE])
def test_a_traceback_has_the_users_frames_alone(size):
    for body in (
        "c = a + 1\nd = c * b[1:]\nreturn d",
        "for i in 3: a = a + 1",
        "return a * 2 + Spy(1) * 2",
        "a[1:] += b * 2",
    ):
        found = []
        for is_accelerated in (True, False):
            with pytest.raises((ValueError, TypeError)) as caught:
                _module(body, is_accelerated)["f"](*_arrays(size))
            assert caught.value.__context__ is None
            found.append([(x.filename, x.lineno, x.name) for x in traceback.extract_tb(caught.tb)])
        assert found[0] == found[1]


def test_a_warning_that_is_an_error_leaves_the_target_alone():
    a, b = _arrays(LARGE)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(RuntimeWarning):
            _module("a += b / 0 + 1", True)["f"](a, b)
    assert_same_bits(a, _arrays(LARGE)[0])


def test_a_tracer_sees_each_line_and_each_variable():
    def lines_of(function):
        seen = []

        def tracer(frame, event, _):
            if frame.f_code.co_filename == "example.py":
                seen.append((frame.f_lineno, *frame.f_locals))
                return tracer
            return None

        earlier = sys.gettrace()
        sys.settrace(tracer)
        try:
            function(*_arrays(LARGE))
        finally:
            sys.settrace(earlier)
        return list(dict.fromkeys(seen))

    body = "c = a * b\nd = c + 1\ne = d * 2\nreturn e"
    assert lines_of(_module(body, True)["f"]) == lines_of(_module(body, False)["f"])


@pytest.mark.parametrize(
    "body",
    [
        "c = a * b; d = c + 1; e = d * c; return e - 1",
        "return (lambda: a + 1)() * 2 + 1",
        "return np.roll(a, 1) + np.roll(a, 2) + np.roll(a, 3) + np.roll(a, 4) + np.roll(a, 5)",
        "i = b > 0; return a[i] + a[i] + a[i] + a[i] + a[i] + a[i]",
        "c = a * 2; c = c + np.roll(a, 1); c = c + np.roll(a, 2); c = c + np.roll(a, 3); return c + np.roll(a, 4)",
        "a[1:] = a[:-1] * 2 + a[1:] * b[1:]",
    ],
)
def test_the_peak_of_memory_is_no_higher(body):
    def peak(function):
        arrays = _arrays(LARGE)
        function(*arrays)
        tracemalloc.start()
        function(*arrays)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(_module(body, True)["f"]) < peak(_module(body, False)["f"]) + LARGE


@pytest.mark.parametrize("size", [SMALL, LARGE])
def test_no_reference_is_kept(size):
    a, b = _arrays(size)
    before = sys.getrefcount(a), sys.getrefcount(b)
    for name in ("an alias sees an update", "shapes that do not fit", "a swap", "a missing global", "a generator"):
        behaviour(_module(EXAMPLES[name], True)["f"], a, b)
    gc.collect()
    assert (sys.getrefcount(a), sys.getrefcount(b)) == before


def test_threads_share_a_site_and_deep_recursion_needs_no_stack():
    source = """
        def f(x):
            for i in range(600):
                x = x * 1 + 1
            return x
        def depth(n): return 1 + depth(n - 1) if n else 0
    """
    module, results = namespace_of(source, True), {}
    starts = [0.0, 1, np.zeros(3), np.ones(40_000)]
    threads = [threading.Thread(target=lambda i=i: results.update({i: module["f"](starts[i])})) for i in range(4)]
    for action in ("start", "join"):
        for thread in threads:
            getattr(thread, action)()
    assert all(np.all(results[i] == x + 600) for i, x in enumerate(starts))
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(400_000)
    try:
        assert module["depth"](300_000) == 300_000
    finally:
        sys.setrecursionlimit(limit)


def test_cupys_arrays_are_fused_too(device):
    x = np.linspace(0, 1, 50)
    f = namespace_of("def f(x):\n    y = np.exp(x) * 2\n    y = y[1:] + x[:-1] * 3\n    return y", True)["f"]
    with outcomes() as seen:
        for _ in range(10):
            result = f(device.put(x))
    assert ("fused", 2) in seen
    assert_same_bits(device.get(result), f(x))
