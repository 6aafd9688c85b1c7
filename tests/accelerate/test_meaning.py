"""Accelerated code does what the plain code does. Each example is a function `f` of two arrays, in exact arithmetic."""

import gc
import sys

import numpy as np
import pytest
from support.accelerated import AS_WRITTEN, LARGE, SMALL, assert_alike, behaviour, forced, namespace_of, outcomes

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
def made(x):
    log.append("made")
    return x.copy()
class Reader:
    # Each read refills one buffer, as a reader of frames does.
    def __init__(self, size): self.buffer = np.zeros(size)
    def __getitem__(self, i): self.buffer[:] = i; return self.buffer
    first, second = property(lambda self: self[1]), property(lambda self: self[2])
class Peeker:
    def __getitem__(self, name): return sys._getframe(1).f_locals[name]
    def __enter__(self): pass
    def __exit__(self, *error): log.append(sorted(sys._getframe(1).f_locals))
class Logged:
    def __setattr__(self, name, value): log.append(name); self.__dict__[name] = value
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
    "a cast with no copy": "return a.astype(a.dtype, copy=False) is a, a.astype(float, copy=False) * b",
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
    "an item that refills an operand": "r = Reader(len(a)); return r[4].max() - r[2].max(), r[2] * a + r[4] * b",
    "a property that refills an operand": "r = Reader(len(a)); c = r.first * a + r.second; d = c * r.first; return d",
    "a method's positional out": "z, w = a + 1j, b + 0j; return w + w + z.conj(w), a + b + a.max(0, np.array(0.0))",
    "an item that reads the frame": "p = Peeker()\na = a * 2\nc = a + 1\nif c.size: return p['a'] + np.r_['c']",
    "an exit that reads the frame": "with Peeker():\n  c = a * b\n  d = c + 1\n  return d * 2, log",
    "an update that is stored by a setter": "o = Logged(); o.u = a; o.u += b * 2; o.u *= b + 1; return a, log",
    "an update of a tuple's item": "t = (a,)\ntry: t[0] += b * 2\nexcept TypeError: return a",
    "items and attributes": "d, box.u = {1: [a]}, b; d[1][0] *= b + 1; box.u /= a + 1; a[2] **= 2; return a, b",
    "a part is computed once": "return made(a) / 0 * 2 + made(b) * made(a)[::-1], log",
    "a part is computed once before an error": "return made(a) * 2 + made(b)[1:] * 3",
    "a name that has no value, after a warning": "if len(a) < 0: c = 1\nreturn a / 0 * b + c",
    "a cell that has no value, after a warning": "g = lambda: a / 0 * b + c\ng()\nc = 1",
    "warnings on several lines": "return (a / 0\n  + np.sqrt(-b)\n  + (b * 1e308\n     * 10))",
    "a store that warns on several lines": "a[:] = (b * 2\n  + b / 0)\nb += (b * 2\n  + b / 0)\nreturn a, b",
    "a chain of methods that warns": "return ((a * 1e300)\n  .clip(0, None)\n  .astype('f4')\n  .max())",
    "an error in a chain of methods": "return ((a * 2)\n  .clip(0, 9)\n  .astype('no such type'))",
    "the short cuts of powers": "return (-b) ** 0.5 * 2, (a * 0) ** -1 + 1, (b * 1e200) ** 2 - 1, (a * -0.0) ** 0.5",
    "a number that overflows a half": "h = b.astype('f2')\nc = np.where(a > 2, h, 1e300)\nreturn c, np.fmin(h, 10**6)",
    "a finaliser between two assignments": """
        import weakref
        c, d = Spy('s'), a.copy()
        weakref.finalize(c, b.fill, 7), weakref.finalize(d, b.fill, 9)
        c = a * 2 + b
        d = c * b + 1
        e = d * b
        return c, d, e""",
    "a dtype's metadata": "c = a.astype(np.dtype('f8', metadata={1: 1})); return dict((c * c + c).dtype.metadata), -a",
    "the mean of nothing": "return a[a * 2 < 0].mean()",
    "byte orders": "return (a * 2).astype('>u2'), a.astype('>f8') * 2 + 1, 2 * a.astype('>f8') / b",
    "a target that overlaps itself": """
        w = np.lib.stride_tricks.sliding_window_view(a, 3, writeable=True)
        w += b[2:, None] * 2
        c = a.copy()
        w[:] = b[2:, None] * a[:3] + 1
        return a, c""",
    "lambdas on one line": "return [(lambda v: v * k + 1)(a) for k in (1, 2)], (lambda: a * 2)(), (lambda: -b)()",
    "a class's body": "class C:\n  k = a * 2 + 1\n  k *= k + b\n  m = [b * i + 1 for i in (1, 2)]\nreturn C.k, C.m",
    "an underscore": "_ = a * 2; c = _ + 1; d = c * _; return d, _",
    "shadowed names of numbers": "len = float = lambda x: x; z = a + len(a) * 2 + float(b) * len(b); return z",
    "arguments that only NumPy takes": "return a.clip(3) * 2, a.clip(max=3) + 1, np.sum([a, b], 0) * 2",
    "arguments that NumPy refuses": "return (a * 2).clip(1, 2, 3, 4, 5)",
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


def _behaviour(module, size):
    module["log"].clear()
    return behaviour(module["f"], *_arrays(size), log=module["log"])


@pytest.mark.parametrize(("way", "size"), [(None, SMALL), (None, LARGE), ("tiles", SMALL), ("written", LARGE)])
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_behaves_as_its_plain_self(name, way, size):
    ours, theirs = (_module(EXAMPLES[name], each) for each in (True, False))
    assert original_of(ours["f"].__code__) is not ours["f"].__code__
    with forced(way), outcomes() as seen:
        for _ in range(2 if size == LARGE else 6):
            assert_alike(_behaviour(ours, size), _behaviour(theirs, size))
    words = {word for word, _ in seen}
    if way == "written":
        assert words <= AS_WRITTEN
    elif way == "tiles" or size == LARGE:
        assert words - AS_WRITTEN
    else:
        assert not words & {"fused", "kernel"}


def test_most_examples_are_fused_on_small_arrays_when_that_is_forced():
    fused = 0
    for body in EXAMPLES.values():
        with forced("tiles"), outcomes() as seen:
            _behaviour(_module(body, True), SMALL)
        fused += any(word == "fused" for word, _ in seen)
    assert fused > len(EXAMPLES) // 2


@pytest.mark.parametrize("size", [SMALL, LARGE])
def test_no_reference_is_kept(size):
    a, b = _arrays(size)
    before = sys.getrefcount(a), sys.getrefcount(b)
    for name in EXAMPLES.keys() - {"a read-only target"}:
        module = _module(EXAMPLES[name], True)
        behaviour(module["f"], a, b)
        module.clear()
    gc.collect()
    assert (sys.getrefcount(a), sys.getrefcount(b)) == before
