"""What generated programs are made of: for each symbol, its forms and their weights.

In a form, ``{one|other}`` is either text, and ``{symbol}`` is a form of that symbol. The writer fills in these itself:

=====================  ===========================================================================================
``{x}``, ``{y}``       Two float variables, the same ones throughout the form
``{block}``            A few statements
``{part}``             Nothing, or in a ``{stencil}`` a slice that is one shorter than an axis
``{stencil}``          A ``{float}`` whose every operand has such a slice
``{rest}``             A slice of a target that fits the form's stencil
``{same}``             The symbol that is being written, in the forms that several kinds share
``{outer}``            ``global`` or ``nonlocal``
``{break}``            Sometimes a new line, which must be inside brackets
=====================  ===========================================================================================

``{float}``, ``{int}``, ``{bool}`` and ``{complex}`` are arrays of the program's one shape, and their plurals are
anything that broadcasts to it. Each variable keeps its kind, so a program fails only by a ``{mistake}`` or a warning.
"""

VARIABLES = {"float": "abc", "int": "ij", "bool": "pq", "complex": "zw"}

PRELUDE = """\
def note(label, x):
    log.append(f"{label} {x.flat[:2].tolist() if isinstance(x, np.ndarray) else x}")
    return x
def spoil(x):
    x[0] = x[-1]
    return note("spoil", x)
def doubled(x):
    return x + x
def blend(x, y=0.5, *, gain=None):
    t = x * y
    if gain is not None and gain:
        t += gain
    return t - doubled(x)
def pair(x, y):
    return x - y, y
def offset(x):
    return x + a
def shift(x, y):
    x[1:] = y[:-1] * 2 + 1
def damp(x, y):
    x *= 0.5
    x += y
    return x
def swapped(x):
    return x.astype(x.dtype.newbyteorder())
def peek(name):
    return sys._getframe(1).f_locals[name]
def steps(x):
    for n in range(2):
        x = x + note("step", n) - 0.5
        yield x
class Plain:
    gain = 0.25
    def scaled(self, x):
        __y = x * self.gain
        __z = __y - 1
        return __z + __y
    def mixed(self, x):
        return blend(x, self.gain) + x
    def advance(self, x):
        self.held += x * self.gain
class Spy:
    "Each use of it is logged, and changes an array that the program may be reading."
    __array_ufunc__ = None
    def __init__(self, held, victim):
        self.held, self.victim = held, victim
    def touch(self, label, x):
        spoil(self.victim)
        return note(label, x)
    @property
    def value(self):
        return self.touch("get", self.held)
    @value.setter
    def value(self, x):
        self.held = self.touch("set", x)
    def __getattr__(self, name):
        return self.touch(name, 1.5)
    def __getitem__(self, key):
        return self.touch(f"get {key}", self.held)
    def __setitem__(self, key, x):
        self.held = self.touch(f"set {key}", x)
    def __add__(self, x):
        return self.touch("+", x)
    def __rsub__(self, x):
        return self.touch("-", x)
    def __enter__(self):
        self.touch("enter", None)
    def __exit__(self, kind, error, traceback):
        self.touch("exit", kind)
plain, spy, table = Plain(), Spy(c.copy(), a), dict(held=b, gain=1.25)
plain.held = c
"""

#: What an array expression is at the greatest depth.
LEAVES = {
    "float": {
        "{x}{part}": 60,
        "{x}{[::-1]|[..., ::-1]}{part}": 3,
        "{plain.held|table['held']}{part}": 5,
        "{spy.value|spy[0]|spoil(a)|spoil(b)}{part}": 3,
        "peek('{x}'){part}": 1,
    },
    "int": {"{i|j}{part}": 1},
    "bool": {"{p|q}{part}": 1},
    "complex": {"{z|w}{part}": 1},
}

_OF_EVERY_KIND = {
    "np.where({bool}, {same},{break} {same})": 3,
    "{same}{[::-1]|[..., ::-1]|[None][0]|.copy()|.copy('F')|.T.copy().T}": 2,
    "np.{roll|flip}({same}, -1)": 1,
    "swapped({same})": 0.5,
    "note('note', {same})": 0.5,
    "({same} if turn % 2 else {same})": 0.5,
}

#: Forms for which fastmath's bits are NumPy's. NumPy makes `square`, `sqrt` and `reciprocal` of the powers among them.
EXACT = {
    "float": _OF_EVERY_KIND
    | {
        "({float}{break} {+|-|*} {floats})": 36,
        "({floats} {+|-|*}{break} {float})": 12,
        "({float}{break} {/|/|/|//|%} {floats})": 6,
        "({float} {+|-|*} {int})": 2,
        "({float} * {bool})": 1,
        "({int} {*|/|-} {0.5|k|2.5})": 1,
        "({-|-|+}{float})": 3,
        "({float} ** {2|2|0.5|-1})": 3,
        "{abs|np.abs|np.floor|np.rint|np.square|np.sign|np.negative|np.nan_to_num}({float})": 5,
        "np.sqrt({abs|abs|abs|}({float}))": 2,
        "np.{add|subtract|multiply}({float},{break} {floats})": 2,
        "np.{minimum|maximum}({float}, {0.75|-1.5|k})": 1,
        "np.clip({float}, {-1|0.5|None}, 2.5)": 1,
        "np.where({bool}, {float}, {floats})": 2,
        "({float}{break}.astype({float dtype}))": 3,
        "{int}.astype({float dtype})": 1,
        "{complex}.{real|imag}": 1,
        "({float} - abs({float}).{max|min}({axes}))": 2,
        "({float} + {int}.{sum|max|argmin}({axes}))": 1,
        "({float} * {bool}.{any|all|sum}({axes}))": 1,
        "({float} - np.{ones_like|zeros_like|copy|asarray|ascontiguousarray}({float}))": 1,
        "({float} + np.diff({float}, axis={0|-1}, prepend=0))": 0.5,
        "({float}.T {+|*} {float}.T).T": 1,
        "({float}.ravel() * {number} + 1).reshape({x}{part}.shape)": 0.5,
        "({float} * {float}{[0]|[..., :1]|[-1:]|.flat[0]})": 2,
        "{doubled|plain.scaled|plain.mixed}({float})": 3,
        "blend({float}{|, k|, y=2|, gain=k|, 3, gain=0})": 3,
        "pair({float}, {float})[{0|1}]": 1,
        "{next|sum}(steps({float}))": 0.5,
        "(spy + {float})": 0.5,
        "({float} - spy)": 0.5,
        "((u := {float}) * u)": 0.5,
        "(lambda v: v * {x}{part} + 1)({float})": 0.5,
        "[{x}{part} * n - {y}{part} for n in range(2)][1]": 0.5,
        "sum({x}{part} * n + {y}{part} for n in (1, 2))": 0.5,
    },
    "int": _OF_EVERY_KIND
    | {
        "({int}{break} {+|-|*} {ints})": 14,
        "({ints} {+|-|*} {int})": 3,
        "({int} {//|%} {ints})": 3,
        "({int} {bitwise} {ints})": 4,
        "({int} {<<|>>} {1|3})": 2,
        "({int} ** {2|3})": 1,
        "({int} + {bool})": 1,
        "({-|~|abs|np.sign}({int}))": 3,
        "np.{minimum|maximum}({int}, {ints})": 1,
        "np.where({bool}, {int}, {ints})": 1,
        "np.clip({int}, {1|None}, {7|300})": 0.5,
        "{int}.astype(i.dtype)": 0.5,
        "np.nan_to_num({float} % 100).astype(i.dtype)": 1,
    },
    "bool": _OF_EVERY_KIND
    | {
        "({float}{break} {<|<=|>|>=|==|!=} {floats})": 20,
        "({int} {<|>=|==} {ints})": 4,
        "({complex} {==|!=} {complexes})": 1,
        "({bool} {bitwise} {bool})": 6,
        "({bool} {+|*} {bool})": 1,
        "({~|np.logical_not}({bool}))": 2,
        "np.{isnan|isfinite}({float})": 2,
    },
    "complex": _OF_EVERY_KIND
    | {
        "({complex}{break} {+|-} {complexes})": 16,
        "({float} {+|-} {1j|np.complex64(2 - 1j)})": 2,
        "({-|np.conj}({complex}))": 3,
        "{complex}.astype({np.complex64|complex|'>c16'})": 2,
    },
    "floats": {"{float}": 10, "{number}": 8, "{broadcast}": 3},
    "ints": {"{int}": 10, "{1|2|3|7|True}": 10, "{0|127|i.flat[0]|np.uint8(5)}": 2},
    "complexes": {"{complex}": 3, "{floats}": 2, "{1j|(0.5 - 2j)}": 1},
    "number": {
        "{2|3|0.5|0.1|(-3)|k|k}": 20,
        "{0|0.0|(-0.0)|True|1e300}": 2,
        "{np.float32(0.3)|np.float64(1.7)|np.int8(3)|np.array(2.5)}": 3,
        "{plain.gain|table['gain']|len(a)|a.ndim|b.flat[1]|(k * 2)|abs(-k)}": 4,
        "({c.flat[0]|np.float32(3e38)} {*|/} {0|10|k})": 0.5,
        "{spy.gain|note('number', 2)|rebind()}": 1.5,
    },
    "broadcast": {"{fixed|row|column}": 1},
    "bitwise": {"&": 1, "|": 1, "^": 1},
    "axes": {"{|0|axis=0|-1, keepdims=True}": 1},
    "float dtype": {"{np.float32|np.float64|float|a.dtype}": 6, "{'f2'|'>f8'|'>f4'|'f8', copy=False|'f4', 'F'}": 3},
    "statement": {"{assignment}": 14, "{update}": 5, "{store}": 5, "{scope}": 1.5, "{mistake}": 0.1},
    "assignment": {
        "{x} = {float}": 20,
        "{i|j} = {int}": 3,
        "{p|q} = {bool}": 3,
        "{z|w} = {complex}": 2,
        "t = {float}\n{x} = t {+|-|*} {floats}": 4,
        "t = {float}\nu = t * {floats}\n{x} = u - t\n{del t|del u|pass}": 2,
        "{x}, {y} = {float}, {x}": 2,
        "{x}, {y} = pair({float}, {float})": 1,
        "{x} = {float}\n{y} = offset({float}) * 2": 1,
        "{x} = damp({float}, {floats})": 1,
        "{x} = {y} = {float}": 1,
        "{x} = {y}{|[::-1]|[...]}": 1,
        "t: np.ndarray = {float}\n{x} = t": 0.5,
        "{float}": 0.5,
    },
    "update": {
        "{x} {+|-|*|/}= {floats}": 10,
        "{x} {//|%}= {floats}": 1,
        "{x} **= {2|0.5|-1}": 0.5,
        "{x}{rest} {+|-|*}= {stencil}": 4,
        "{x}[{p|q}] {+|*}= {number}": 1,
        "{i|j} {+|-|*|//|%|<<|>>}= {ints}": 3,
        "{i|j} {bitwise}= {ints}": 1,
        "{i|j} **= 2": 0.3,
        "{p|q} {bitwise}= {bool}": 1,
        "{z|w} {+|-}= {complexes}": 1,
        "{plain.held|table['held']|spy.value|spy[1]} {+|-|*}= {float}": 3,
        "t = np.ones((2, 2))\nt @= t * k + 1\nnote('product', t)": 0.2,
    },
    "store": {
        "{x}{[:]|[...]|[::-1]} = {floats}": 6,
        "{x}{rest} = {stencil}": 6,
        "{x}[...] = {int}": 1,
        "t = {float}\n{x}[...] = t * {floats}\n{y} {+|-}= t": 2,
        "{x} += {float}\n{y} -= {float}\n{x} *= {floats}": 2,
        "{t = |}{shift|damp}({x}, {float})": 1,
        "{t = |}plain.advance({float})": 1,
        "{x}[{0|-1|..., 0|:0}] {=|+=} {float}.flat[0] * 2 + 1": 0.5,
        "{x}[{:|...}] {=|-=} {float}[{0|:1}] * 2 + 1": 1,
        "{x}[:] = {y} = {float}": 0.5,
        "{i|j}[:] = {bool}": 0.5,
        "{p|q}[:] = {float}": 0.5,
        "{z|w}{[:]|.real|.imag} = {float}": 1,
        "{x}[{bool}] = {number}": 1,
        "{x}[p] = {y}[p] * {number} + 1": 1,
        "{x}[[0, -1, 0]] {=|+=} {y}[[-1, 0, 0]] * 2 - 1": 1,
        "{plain.held|table['held']|spy.value|spy[1]} = {float}": 3,
        "np.{add|multiply}({float}, {floats}, {out=|}{x})": 1,
    },
    "scope": {
        "def local(v, start={float}):\n    t = v * {x} + start\n    return t - {y}\n{x} = local({float})": 2,
        "def later():\n    return {x} * 2 + {y}\n{x} = {float}\n{y} = later()": 2,
        "class Table:\n    first = {x} * 2 + 1\n    second = first - {y}\n{x} = Table.second": 1,
        "def echo(v):\n    while True:\n        v = v * 0.5 + (yield v - {x})\n"
        "t = echo({float})\nnext(t)\n{y} = t.send({float})": 1,
        "total = 0.0\nfor n in range({3|40}):\n    total += {x}.flat[n % 2] * 2 - n\n{y} = {y} + total": 1,
        "def step():\n    {outer} {x}\n    {x} = {x} * 0.5 + {y}\n    {x} -= 1\nstep()": 1,
    },
    "mistake": {
        "{x} = {float} + np.ones(a.shape[-1] + 2) * 2": 1,
        "{x} = {float} * {missing|plain.missing|table['missing']|a[len(a)]|None} + {float}": 3,
        "t = {float}\ndel t\n{x} = {float} + t": 1,
        "{i|j} {+|*}= {float}": 1,
        "{i|j} = {int} * 2 + 2**70": 1,
        "{x} = ({int} + 1) ** -1 * 0.5": 1,
        "{p|q} = {bool} - {bool}": 1,
        "{x}[1:] {=|+=} np.stack([{y}, {y}]) * 2 + 1": 1,
        "fixed{[...] =| +=} {float}": 1,
    },
    "compound": {
        "for n in range({2|2|3}):\n    {block}": 5,
        "for t in steps({float}):\n    {x} = t * {floats}\n    {block}\n    {break|continue}\nelse:\n    {block}": 1,
        "count = 0\nwhile count < 2:\n    count += 1\n    {assignment}\n    {update}": 1,
        "if {condition}:\n    {block}\nelse:\n    {block}": 3,
        "with np.errstate(all='ignore'):\n    {block}": 3,
        "with np.errstate(divide='call', invalid='call', call=note):\n    {block}": 1,
        "with spy:\n    {block}": 1,
        "try:\n    {block}\n    {mistake}\nexcept Exception as error:\n    caught(error)\n    {assignment}": 2,
        "try:\n    {block}\nfinally:\n    note('finally', {x})": 1,
    },
    "condition": {"turn % 2": 1},
}

#: More of those, which make a last bit or a layout decide other values, and so suit only exact programs.
SENSITIVE = {
    "store": {
        "t = np.lib.stride_tricks.sliding_window_view({x}, 2, -1, writeable=True)\n"
        "t{[...] =| +=} t * 0.5 + {y}[..., 1:, None]": 0.5,
    },
    "condition": {"{bool}.{any|all}()": 1, "{float}.flat[1] > 1": 1},
    "compound": {
        "try:\n    with np.errstate(all='raise', under='ignore'):\n        {block}\n"
        "except FloatingPointError as error:\n    caught(error)": 2,
        "try:\n    with warnings.catch_warnings(action='error'):\n        {block}\n"
        "except RuntimeWarning as error:\n    caught(error)": 1,
    },
}

#: Forms whose bits are fastmath's. In a pair, the second does the same by calls, with the first one's fields.
INEXACT = {
    "float": {
        "np.{exp|sin|cos|tanh|arctan|expm1|cbrt}({float} * 0.25)": 12,
        "np.{log|log1p|log2}(abs({float}){| + 1| + 1})": 4,
        "np.{hypot|arctan2|minimum|maximum|fmax}({float}, {floats})": 4,
        "special.{erf|expit|ndtr|gammaln}({float})": 4,
        "({float} * np.{exp|log}({k|2.5}))": 1,
        "({float} - np.{sum|mean|std|var|max|min}({float}, {axes}))": 4,
        "np.cumsum({float}, axis={0|-1})": 1,
        "np.{abs|angle}({complex})": 2,
        ("abs({complex})", "np.abs({0})"): 1,
        "np.round({float}, {1|2})": 1,
        ("({float} - {float}.{sum|mean|std|var|max|min}({axes}))", "({0} - np.{2}({1}, {3}))"): 6,
        ("{float}.cumsum({0|-1})", "np.cumsum({0}, {1})"): 1,
        ("({abs|abs|}({float}){break} ** {1.7|3|-2|k})", "np.power({0}({1}), {3})"): 8,
        ("({2|1.5} ** {float})", "np.power({0}, {1})"): 2,
        ("(abs({float}) ** {float})", "np.power(abs({0}), {1})"): 1,
    },
    "complex": {
        "np.{exp|sqrt|square|log}({complex})": 4,
        ("({complex}{break} * {complexes})", "np.multiply({0}, {2})"): 12,
        ("({complexes} * {complex})", "np.multiply({0}, {1})"): 3,
        ("({complex} / {complexes})", "np.divide({0}, {1})"): 6,
        ("({complex} ** {2|3|0.5|-1})", "np.power({0}, {1})"): 3,
        ("({complex} - {complex}.{sum|mean}({axes}))", "({0} - np.{2}({1}, {3}))"): 2,
    },
    "assignment": {"{z|w} = {complex}": 5},
    "update": {
        ("{x} **= {1.7|3|k}", "{0} = in_place(np.power, {0}, {1})"): 3,
        ("{z|w} *= {complexes}", "{0} = in_place(np.multiply, {0}, {1})"): 3,
        ("{z|w} /= {complexes}", "{0} = in_place(np.divide, {0}, {1})"): 2,
    },
}
